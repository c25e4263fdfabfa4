#include "session/rdf_graph.h"

#include <fmt/format.h>

#include <mutex>

#include "base/access.h"
#include "base/file.h"
#include "rdf/r2rml.h"
#include "sparql/unfold_quads.h"

namespace sheaf {
namespace {

/// Writes the encoded terms of its four arguments as a line for each row, so quads leave as the pipeline makes them.
class QuadWriter final : public Kernel {
 public:
  explicit QuadWriter(OutputFile& file) : file_(file) {}

  [[nodiscard]] KernelTraits traits() const override { return {.deterministic = false}; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    std::vector<Decoded> terms;
    for (const VectorPtr& argument : call.arguments) terms.push_back(decode(argument, call.rows));
    std::string lines;
    call.rows.for_each([&](std::size_t row) {
      for (std::size_t at = 0; at < sparql::quad_size; ++at) {
        const std::string_view term = terms[at].at<StringView>(row).view();
        if (at == sparql::graph_at && term == rdf::default_graph) continue;
        rdf::append_ntriples(lines, rdf::TermView(term));
        lines += ' ';
      }
      lines += ".\n";
    });
    const std::scoped_lock lock(mutex_);
    file_.write(lines);
    written_ += call.rows.size();
    return make_constant(TypeId::Bool, true, call.size);
  }

  [[nodiscard]] std::uint64_t written() const { return written_; }

 private:
  OutputFile& file_;
  mutable std::mutex mutex_;
  mutable std::uint64_t written_ = 0;
};

}  // namespace

std::shared_ptr<const sparql::MappedGraph> open_mapped_graph(const VirtualDefinition& definition,
                                                             virt::Workspace& workspace, const WorkContext& work) {
  return std::make_shared<sparql::MappedGraph>(definition, workspace, work);
}

void check_mapping(const VirtualDefinition& definition, virt::Workspace& workspace, const WorkContext& work) {
  open_mapped_graph(definition, workspace, work);
}

std::uint64_t write_nquads(const VirtualDefinition& definition, virt::Workspace& workspace, const WorkContext& work,
                           const Settings& settings, const std::string& path) {
  if (!path.ends_with(".nq")) {
    throw Error(status::not_supported, fmt::format("cannot write a graph to '{}'", path), std::nullopt,
                "the format is N-Quads, so the name must end in .nq");
  }
  const sparql::MappedGraph mapped(definition, workspace, work);
  check_writable_path(path);
  OutputFile file(path);
  const auto writer = std::make_shared<QuadWriter>(file);
  std::vector<std::string> reasons;
  for (const sparql::Arm& arm : sparql::distinct_arms(mapped.lake, mapped.rules, sparql::every_quad, reasons)) {
    logical::Query query;
    sparql::RowGraph graph(mapped.lake, query);
    logical::Match match;
    std::vector<ExprPtr> terms;
    for (const rdf::Shape& shape : sparql::add_arm(graph, match, arm)) terms.push_back(shape.term());
    const Slot count = graph.add_slot("quads", TypeId::Int64);
    const ExprPtr write = make_kernel_call(ExprKind::Call, "write_quad", TypeId::Bool, writer, std::move(terms));
    query.clauses.emplace_back(std::move(match));
    query.clauses.emplace_back(
        logical::Aggregate{.calls = {{.slot = count, .kind = AggregateKind::Count, .argument = write}}});
    query.outputs.push_back({"quads", graph.column(count)});
    graph.run(settings, true);
  }
  file.commit();
  return writer->written();
}

}  // namespace sheaf

#include "graph/element_contents.h"

#include <algorithm>
#include <utility>

#include "function/list_rows.h"
#include "graph/element_functions.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

/// Sorted, since the order of a table's columns depends on the history of its writes.
Value property_record(std::span<const Value> elements) {
  Record properties = elements[0].as<Element>().properties;
  std::ranges::sort(properties, {}, &Record::value_type::first);
  return properties;
}

Value property_names(std::span<const Value> elements) {
  const Value properties = property_record(elements);
  List names;
  for (const auto& property : properties.as<Record>()) names.emplace_back(property.first);
  return names;
}

class PathKernel final : public Kernel {
 public:
  PathKernel() : sources_(end_point_kernel(Direction::Forward)), destinations_(end_point_kernel(Direction::Backward)) {}

  [[nodiscard]] KernelTraits traits() const override { return {.fallible = true, .reads_graph = true}; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const MutableVectorPtr paths = make_flat(Type::path(), call.size);
    paths->children = {flatten(call.arguments[0], call.rows),
                       flatten(widen(call.arguments[1], call.rows, Type::list(TypeId::Edge)), call.rows)};
    const ListRows nodes(paths->children[0], call.rows);
    const ListRows edges(paths->children[1], call.rows);
    const VectorPtr stops = nodes.elements();
    const auto refuse = [&](std::size_t row, const char* why) {
      if (!paths->is_null(row)) call.errors.add(row, {status::malformed_path, why});
      paths->set_null(row);
    };
    call.rows.for_each([&](std::size_t row) {
      for (Row i = 0; i < nodes[row].size; ++i) {
        if (stops->is_null(nodes[row].offset + i)) refuse(row, "a node of a path cannot be null");
      }
    });
    edges.for_each_run([&](const ElementRun& run) {
      const VectorPtr steps = edges.elements_of(run);
      const Selection all = Selection::all(run.size);
      const KernelCall of_steps{{&steps, 1}, all, run.size, call.errors, call.graph, call.now};
      const VectorPtr sources = flatten(sources_->apply(of_steps));
      const VectorPtr destinations = flatten(destinations_->apply(of_steps));
      for (Row i = 0; i < run.size; ++i) {
        const Row row = run.owners.as<Row>()[i];
        const ElementId* ends =
            stops->data<ElementId>() + nodes[row].offset + (run.places.as<Row>()[i] - edges[row].offset);
        const std::pair stored{sources->data<ElementId>()[i], destinations->data<ElementId>()[i]};
        if (sources->is_null(i)) {
          refuse(row, "an edge of a path cannot be null");
        } else if (stored != std::pair(ends[0], ends[1]) && stored != std::pair(ends[1], ends[0])) {
          refuse(row, "an edge of this path does not join the nodes beside it");
        }
      }
    });
    return paths;
  }

 private:
  static KernelPtr end_point_kernel(Direction from) {
    return make_end_point(make_column(0, TypeId::Edge, {}), from)->kernel;
  }

  KernelPtr sources_;
  KernelPtr destinations_;
};

}  // namespace

ExprPtr make_properties(ExprPtr element, bool names_only, const TableSet& tables, const GraphSchema& schema) {
  const Type type = names_only ? Type::list(TypeId::String) : TypeId::Any;
  return make_kernel_call(ExprKind::Call, names_only ? "keys" : "properties", type,
                          make_value_kernel(type, {}, names_only ? property_names : property_record),
                          {make_loaded(std::move(element), &tables, schema)});
}

ExprPtr make_checked_path(ExprPtr nodes, ExprPtr edges, Span span) {
  return make_kernel_call(ExprKind::Call, "path", Type::path(), std::make_shared<PathKernel>(),
                          {std::move(nodes), std::move(edges)}, span);
}

}  // namespace sheaf

#include "session/sparql_runner.h"

#include <fmt/format.h>

#include <utility>

#include "session/query_runner.h"
#include "session/rdf_graph.h"
#include "session/reports.h"
#include "session/virtual_graphs.h"
#include "sparql/document_writer.h"
#include "sparql/parser.h"
#include "sparql/translate.h"

namespace sheaf {
namespace {

using sparql::ast::Form;
using sparql::ast::Mode;

/// A plan depends on what unfolding finds in the tables, so it is made for each run. What is costly to find is cached
/// by the tables' versions.
class SparqlRun {
 public:
  SparqlRun(StatementContext& context, const sparql::ast::Query& query, bool as_terms)
      : context_(context),
        query_(query),
        unfolding_(sparql::unfold_options(query)),
        translation_{.as_terms = as_terms, .now = context.now()} {
    definition_ = context.virtual_definition(context.graph_name);
    if (!definition_ || !definition_->r2rml) {
      throw Error(
          status::not_supported,
          fmt::format("SPARQL reads the session's graph, and no R2RML mapping defines '{}'", context.graph_name),
          std::nullopt, "run CREATE VIRTUAL GRAPH g FROM R2RML 'mapping.ttl' TABLES 'folder', and SESSION SET GRAPH g");
    }
    graph_ = open_mapped_graph(*definition_, context.workspace(), context.work);
  }

  Result run() {
    while (true) {
      try {
        if (std::optional<Result> result = attempt()) return *std::move(result);
        unfolding_.may_read_part = false;
      } catch (const Error& error) {
        if (error.gqlstatus() != status::numeric_out_of_range || std::exchange(translation_.unbounded_sums, true))
          throw;
      }
    }
  }

 private:
  /// Nothing if it read only a part of the graph, and that did not fill the LIMIT.
  std::optional<Result> attempt() {
    const Settings& settings = context_.session.settings;
    logical::Query logical;
    sparql::Unfolder unfolder(*graph_, logical, settings, unfolding_);
    sparql::translate(query_, unfolder, logical, translation_);
    const std::shared_ptr<const GraphSnapshot> snapshot = unfolder.finish();
    const auto plan = std::make_shared<const Plan>(
        plan_query(std::move(logical), snapshot->schema(), settings, {.profile = query_.mode == Mode::Profile}));
    if (query_.mode != Mode::Explain) {
      Result result = run_to_result(context_, plan, snapshot);
      if (unfolder.is_partial() && std::cmp_less(result.row_count(), query_.select.limit.value_or(0)))
        return std::nullopt;
      if (query_.mode == Mode::Run) return result;
    }

    std::vector<PlanLine> lines = plan->lines;
    std::vector<std::string> declined = unfolder.declined();
    declined.append_range(plan->declined);
    if (query_.mode == Mode::Explain) return report_plan(lines, declined);
    lines.push_back({.pipeline = lines.back().pipeline,
                     .name = "Mint",
                     .detail = "terms whose text was put together",
                     .counters = std::make_shared<Counters>()});
    lines.back().counters->rows = unfolder.minted()->load();
    return with_decoding(report_plan(lines, declined), *snapshot);
  }

  StatementContext& context_;
  const sparql::ast::Query& query_;
  sparql::UnfoldOptions unfolding_;
  sparql::TranslateOptions translation_;
  std::shared_ptr<const VirtualDefinition> definition_;
  std::shared_ptr<const sparql::MappedGraph> graph_;
};

Result answer(const Request& request, const sparql::ast::Query& query, bool as_terms) {
  StatementContext context(request.session, request.store, request.resources, request.cancellation, request.parameters);
  return context.atomically(request.session.graph, [&] { return SparqlRun(context, query, as_terms).run(); });
}

void write_rows(const Result& result, sparql::DocumentWriter& writer, Cancellation& cancellation) {
  std::vector<std::string_view> terms(result.columns().size());
  for (std::size_t row = 0; terms.empty() && row < result.row_count(); ++row) {
    cancellation.check();
    writer.add({});
  }
  for (std::size_t index = 0; !terms.empty() && index < result.chunk_count(); ++index) {
    cancellation.check();
    std::vector<ColumnChunk> columns;
    while (columns.size() < terms.size()) columns.push_back(result.chunk(index, columns.size()));
    for (std::size_t row = 0; row < columns[0].size(); ++row) {
      for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = columns[i].is_null(row) ? "" : columns[i].text(row);
      writer.add(terms);
    }
  }
}

}  // namespace

SparqlFormat parse_sparql_format(std::string_view name) {
  if (name == "json") return SparqlFormat::Json;
  if (name == "xml") return SparqlFormat::Xml;
  if (name == "csv") return SparqlFormat::Csv;
  if (name == "tsv") return SparqlFormat::Tsv;
  if (name == "ntriples") return SparqlFormat::NTriples;
  if (name == "rdfxml") return SparqlFormat::RdfXml;
  throw Error(status::data_exception, fmt::format("unknown SPARQL format '{}'", name), std::nullopt,
              "the formats are json, xml, csv, tsv, ntriples and rdfxml");
}

Result run_sparql(const Request& request) { return answer(request, sparql::parse(request.text), false); }

void write_sparql(const Request& request, SparqlFormat format, const TextSink& write) {
  const sparql::ast::Query query = sparql::parse(request.text);
  if (query.mode != Mode::Run) {
    throw Error(status::not_supported, "EXPLAIN and PROFILE give a table, which has no SPARQL format");
  }
  const bool is_for_graphs = format == SparqlFormat::NTriples || format == SparqlFormat::RdfXml;
  if (is_for_graphs && query.form != Form::Construct && query.form != Form::Describe) {
    throw Error(status::not_supported, "only CONSTRUCT and DESCRIBE give triples", std::nullopt,
                "write this answer as JSON, XML, CSV or TSV");
  }
  const Result result = answer(request, query, true);
  if (query.form == Form::Ask) return write(sparql::boolean_document(format, result.rows()[0][0].as<bool>()));
  std::vector<std::string> variables;
  for (const Field& column : result.columns()) variables.push_back(column.name);
  sparql::DocumentWriter writer(format, std::move(variables), write);
  write_rows(result, writer, request.cancellation);
  writer.finish();
}

}  // namespace sheaf

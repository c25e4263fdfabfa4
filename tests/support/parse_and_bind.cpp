#include "support/parse_and_bind.h"

#include "gql/parser.h"
#include "gql/stages.h"
#include "gql/statement.h"

namespace sheaf::testing {
namespace {

/// Has the labels and properties that the query files use most.
GraphSchema make_schema(bool closed) {
  GraphSchema schema{.closed = closed};
  for (const char* label : {"P", "Person"}) {
    NodeTable& table = schema.nodes.emplace_back();
    table.labels = {label};
    table.columns = {{.name = "id", .type = TypeId::Int64},
                     {.name = "age", .type = schema.nodes.size() == 1 ? TypeId::Int64 : TypeId::Float64},
                     {.name = "name", .type = TypeId::String},
                     {.name = "tags", .type = Type::list(TypeId::String)},
                     {.name = "Admin", .type = TypeId::Bool, .is_label = true}};
    table.key = {0};
  }
  for (const char* label : {"K", "KNOWS"}) {
    EdgeTable& table = schema.edges.emplace_back();
    table.labels = {label};
    table.columns = {{.name = "w", .type = TypeId::Int64}, {.name = "since", .type = TypeId::Date}};
    table.undirected = schema.edges.size() == 2;
    table.destination = table.undirected ? 1 : 0;
  }
  return schema;
}

/// Every graph exists, and has the same tables.
class QueryBinding final : public gql::GraphSource {
 public:
  QueryBinding(const GraphSchema& schema, std::span<const gql::ParameterInfo> parameters)
      : schema_(schema), parameters_(parameters) {}

  std::string resolve(const gql::ast::GraphExpr& graph) override {
    return graph.path.names.empty() ? "home" : graph.path.names.back();
  }
  const GraphSchema& schema_of(const std::string& /*graph*/) override { return schema_; }

  void bind(const gql::Query& query) {
    bind(gql::StagedQuery(query.clauses).block(), {.working_graph = "home", .element_graph = "home"});
  }

 private:
  /// Returns the columns that the block gives.
  std::vector<gql::Carried> bind(const gql::Block& block, gql::Handover variables) {
    for (const gql::Step& step : block.steps) {
      if (step.kind == gql::Step::Kind::Call) {
        const std::vector<gql::Carried> results = bind(*step.body, gql::enter_call(block, step, variables).handover);
        variables = gql::leave_call(block, step, std::move(variables), results);
      } else {
        variables = gql::bind_stage(block, step, variables, *this, parameters_).next;
      }
    }
    if (block.steps.back().kind != gql::Step::Kind::Result || !variables.columns) return {};
    return *variables.columns;
  }

  const GraphSchema& schema_;
  std::span<const gql::ParameterInfo> parameters_;
};

void bind_statement(const gql::ast::Statement& statement, const GraphSchema& schema) {
  std::vector<gql::ParameterInfo> parameters{{.name = "n", .type = TypeId::Int64},
                                             {.name = "name", .type = TypeId::String},
                                             {.name = "ids", .type = Type::list(TypeId::Int64)},
                                             {.name = "v", .type = TypeId::Null},
                                             {.name = "t", .is_stream = true}};
  for (const gql::ast::ReferenceValue& reference : statement.references) {
    parameters.push_back({.name = reference.parameter, .type = TypeId::String});
  }
  const gql::BoundStatement bound = gql::bind(statement, parameters);
  if (const auto* query = std::get_if<gql::Query>(&bound)) QueryBinding(schema, parameters).bind(*query);
  if (const auto* copy = std::get_if<gql::CopyTo>(&bound)) QueryBinding(schema, parameters).bind(copy->query);
}

template <class Body>
bool succeeds(std::string_view text, Body body) {
  try {
    body();
    return true;
  } catch (Error& error) {
    if (error.gqlstatus() == status::internal_error || error.span().value_or(Span{}).end > text.size()) throw;
    error.quote(text);
    return false;
  }
}

}  // namespace

bool parse_and_bind(std::string_view text) {
  static const GraphSchema schemas[] = {make_schema(false), make_schema(true)};
  std::vector<gql::ast::Statement> statements;
  if (!succeeds(text, [&] { statements = gql::parse(text); })) return false;
  bool accepted = false;
  for (const GraphSchema& schema : schemas) {
    accepted |= succeeds(text, [&] {
      for (const gql::ast::Statement& statement : statements) bind_statement(statement, schema);
    });
  }
  return accepted;
}

}  // namespace sheaf::testing

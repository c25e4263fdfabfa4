#include "session/statement_runner.h"

#include <fmt/format.h>

#include "expr/evaluator.h"
#include "gql/parser.h"
#include "lake/source.h"
#include "lake/writer.h"
#include "session/reports.h"

namespace sheaf {
namespace {

Result no_table() { return make_table({}, {}); }

IfExists policy_of(gql::IfExists written) {
  switch (written) {
    case gql::IfExists::Fail:
      return IfExists::Fail;
    case gql::IfExists::Keep:
      return IfExists::Keep;
    case gql::IfExists::Replace:
      return IfExists::Replace;
  }
  std::unreachable();
}

/// Makes an error about a name that the catalog reports point at that name.
template <class Body>
decltype(auto) about(const gql::ast::Name& name, Body body) {
  try {
    return body();
  } catch (const Error& error) {
    throw Error(error.gqlstatus(), error.message(), name.span, error.hint());
  }
}

std::string path_of(const Value& value) {
  if (value.is_null()) throw Error(status::null_not_allowed, "a path cannot be null");
  return value.as<std::string>();
}

}  // namespace

StatementRunner::StatementRunner(SessionState& session, Store& store, const std::shared_ptr<Resources>& resources,
                                 Cancellation& cancellation, const Parameters& parameters)
    : session_(session),
      store_(store),
      resources_(resources),
      work_{.scheduler = resources->scheduler, .cancellation = cancellation},
      parameters_(parameters) {
  for (const Parameter& parameter : parameters) {
    const auto* value = std::get_if<Value>(&parameter.value);
    values_.push_back(value != nullptr ? *value : Value());
  }
}

Result StatementRunner::run(std::string_view text) {
  if (auto result = run_cached(text)) return *std::move(result);
  const std::vector<gql::ast::Statement> statements = gql::parse(text);
  if (statements.size() == 1) cache_key_ = text;
  Result result = no_table();
  for (const gql::ast::Statement& statement : statements) {
    work_.cancellation.check();
    result = run(statement);
  }
  return result;
}

std::optional<Result> StatementRunner::run_cached(std::string_view text) {
  const auto query = session_.plans.find(text, parameters_);
  if (!query) return std::nullopt;
  catalog_ = store_.catalog();
  const auto current = catalog_->graphs.find(query->graph_name);
  if (current == catalog_->graphs.end() || current->second != query->graph.lock()) return std::nullopt;
  const auto data = try_plan(query);
  return data ? std::optional(Result(data)) : std::nullopt;
}

Result StatementRunner::run(const gql::ast::Statement& statement) {
  catalog_ = store_.catalog();
  graph_name_ = session_.graph;
  if (statement.use) {
    const auto& name = statement.use->graph;
    graph_name_ = name ? name->text : home_graph;
    if (name) about(*name, [&] { return graph(); });
  }
  // Other statements work even if the session's graph has been dropped.
  const bool reads_graph = std::holds_alternative<gql::ast::Query>(statement.body) ||
                           std::holds_alternative<gql::ast::CopyTo>(statement.body);
  const GraphSchema no_tables;
  return std::visit(
      [&](const auto& bound) { return perform(bound); },
      gql::bind(statement, reads_graph ? graph()->schema() : no_tables, describe_parameters(parameters_)));
}

std::shared_ptr<const PreparedQuery> StatementRunner::prepare(const logical::Query& query, PlanMode mode) const {
  return std::make_shared<PreparedQuery>(plan_query(query, graph()->schema(), session_.settings, mode), graph_name_,
                                         graph(), describe_parameters(parameters_));
}

std::shared_ptr<const ResultData> StatementRunner::try_plan(const std::shared_ptr<const PreparedQuery>& query) {
  const Plan& plan = query->plan;
  const auto& snapshot = catalog_->graph(query->graph_name);
  try {
    std::vector<Chunk> chunks = run_plan(plan, *snapshot, values(), work_);
    if (plan.fields.empty()) chunks.clear();
    return std::make_shared<ResultData>(
        snapshot, resources_, std::shared_ptr<const std::vector<Field>>(query, &plan.fields), std::move(chunks));
  } catch (const Error& error) {
    if (!plan.speculative || !error.gqlstatus().starts_with("22")) throw;
    speculation_failed_ = true;
    return nullptr;
  }
}

StatementRunner::Answer StatementRunner::answer(const logical::Query& query, bool profile) {
  Answer found;
  while (!found.data) {
    found.query = prepare(query, {.cautious = speculation_failed_, .profile = profile});
    found.data = try_plan(found.query);
  }
  speculation_failed_ = false;
  return found;
}

Result StatementRunner::perform(const gql::Query& query) {
  if (query.mode == gql::QueryMode::Explain) return report_plan(prepare(query.query, {})->plan);
  const bool profile = query.mode == gql::QueryMode::Profile;
  const Answer found = answer(query.query, profile);
  if (profile) return report_plan(found.query->plan);
  if (!cache_key_.empty()) session_.plans.add(cache_key_, found.query);
  return Result(found.data);
}

Record StatementRunner::options_of(const ExprPtr& options) const {
  const Value record = options ? evaluate_constant(*options, values()) : Value();
  return record.is_null() ? Record() : record.as<Record>();
}

Result StatementRunner::perform(const gql::CopyFrom& copy) {
  std::unique_ptr<TableSource> source;
  if (copy.stream) {
    const Parameter& parameter = parameters_[*copy.stream];
    auto* stream = std::get<ArrowArrayStream*>(parameter.value);
    if (stream == nullptr || stream->release == nullptr) {
      throw Error(status::data_exception, fmt::format("the table ${} has been read already", parameter.name),
                  std::nullopt, "run each COPY in a call of its own");
    }
    source = open_stream(stream, "$" + parameter.name, options_of(copy.options));
  } else {
    const Value location = evaluate_constant(*copy.location, values());
    std::vector<std::string> patterns;
    for (const Value& path : location.type_id() == TypeId::List ? location.as<List>() : List{location}) {
      patterns.push_back(path_of(path));
    }
    source = open_files(patterns, options_of(copy.options));
  }
  const CopyCounts counts = store_.copy(graph_name_, copy.spec, *source, work_);
  if (!copy.spec.edges) return make_table({{"loaded", TypeId::Int64}}, {{static_cast<std::int64_t>(counts.loaded)}});
  return make_table({{"loaded", TypeId::Int64}, {"skipped", TypeId::Int64}},
                    {{static_cast<std::int64_t>(counts.loaded), static_cast<std::int64_t>(counts.skipped)}});
}

Result StatementRunner::perform(const gql::CopyTo& copy) {
  const std::string path = path_of(evaluate_constant(*copy.path, values()));
  const auto data = answer(copy.query, false).data;
  write_table(path, *data->fields, data->chunks, options_of(copy.options), work_);
  return make_table({{"written", TypeId::Int64}}, {{static_cast<std::int64_t>(Result(data).row_count())}});
}

Result StatementRunner::perform(const gql::CreateGraph& create) {
  const GraphType* type = std::get_if<GraphType>(&create.type);
  if (const auto* name = std::get_if<gql::ast::Name>(&create.type)) {
    type = about(*name, [&] { return catalog_->graph_type(name->text).get(); });
  }
  about(create.name, [&] { store_.create_graph(create.name.text, type, policy_of(create.if_exists), work_); });
  return no_table();
}

Result StatementRunner::perform(const gql::CreateGraphType& create) {
  about(create.name,
        [&] { store_.create_graph_type(create.name.text, create.type, policy_of(create.if_exists), work_); });
  return no_table();
}

Result StatementRunner::perform(const gql::DropGraph& drop) {
  about(drop.name,
        [&] { store_.drop_graph(drop.name.text, drop.if_exists ? IfMissing::Ignore : IfMissing::Fail, work_); });
  return no_table();
}

Result StatementRunner::perform(const gql::DropGraphType& drop) {
  about(drop.name,
        [&] { store_.drop_graph_type(drop.name.text, drop.if_exists ? IfMissing::Ignore : IfMissing::Fail, work_); });
  return no_table();
}

Result StatementRunner::perform(const gql::SessionSetGraph& set) {
  if (set.keep_current) return no_table();
  if (set.name) about(*set.name, [&] { return catalog_->graph(set.name->text); });
  session_.graph = set.name ? set.name->text : home_graph;
  session_.plans.clear();
  return no_table();
}

Result StatementRunner::perform(const gql::SessionSetOption& set) {
  session_.settings.set(set.name.text, set.value, set.name.span);
  session_.plans.clear();
  return no_table();
}

Result StatementRunner::perform(const gql::Show& show) {
  switch (show.what) {
    case gql::Show::What::Graphs:
      return report_graphs(*catalog_);
    case gql::Show::What::GraphTypes:
      return report_graph_types(*catalog_);
    case gql::Show::What::Tables:
      return report_tables(graph()->schema());
    case gql::Show::What::Functions:
      return report_functions();
    case gql::Show::What::Options:
      return report_options(session_.settings);
  }
  std::unreachable();
}

Result StatementRunner::perform(const gql::Describe& describe) {
  const auto snapshot =
      describe.graph ? about(*describe.graph, [&] { return catalog_->graph(describe.graph->text); }) : graph();
  if (!describe.label) return report_properties(snapshot->schema(), std::nullopt);
  return about(*describe.label, [&] { return report_properties(snapshot->schema(), describe.label->text); });
}

}  // namespace sheaf

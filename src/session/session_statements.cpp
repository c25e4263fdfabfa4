#include "session/session_statements.h"

#include <fmt/format.h>

#include <algorithm>

#include "gql/literal.h"
#include "session/connection_limits.h"
#include "session/query_runner.h"
#include "session/references.h"
#include "vector/conform.h"
#include "vector/exact_value.h"
#include "vector/temporal_text.h"

namespace sheaf {
namespace {

/// A list with a record for each row.
Value as_binding_table(const Result& result) {
  List table;
  for (std::vector<Value>& row : result.rows()) {
    Record record;
    for (const Field& column : result.columns()) record.emplace_back(column.name, std::move(row[record.size()]));
    table.emplace_back(std::move(record));
  }
  return table;
}

bool is_binding_table(const Value& value) {
  return value.type_id() == TypeId::List &&
         std::ranges::all_of(value.as<List>(), [](const Value& row) { return row.type_id() == TypeId::Record; });
}

Value evaluate_query(StatementContext& context, const gql::SessionSetParameter& set, const gql::Query& query) {
  if (gql::ast::writes(query.clauses)) throw Error(status::semantic_error, "a session command cannot write", set.span);
  const Result result = perform(context, query, {});
  if (set.is_table) return as_binding_table(result);
  if (result.columns().size() != 1 || result.row_count() > 1) {
    throw Error(status::semantic_error, "the query for a value must return one column and at most one row", set.span,
                "to keep a table, write SESSION SET BINDING TABLE");
  }
  return result.row_count() == 0 ? Value() : result.rows()[0][0];
}

Value evaluate(StatementContext& context, const gql::SessionSetParameter& set) {
  Value value = std::visit(
      Overloaded{[&](const gql::ast::ExprPtr& expression) { return evaluate_standalone(context, expression); },
                 [&](const gql::ast::GraphExpr& graph) { return Value('/' + resolve_existing(context, graph)); },
                 [&](const gql::Query& query) { return evaluate_query(context, set, query); }},
      set.source);
  if (set.is_table && !is_binding_table(value)) {
    throw Error(status::invalid_value_type, fmt::format("expected a binding table, found {}", value.type().to_string()),
                set.span, "write a query in braces, or a list of records");
  }
  if (!set.type) return value;
  if (std::optional<Value> fitted = about(set, [&] { return assign_value(value, *set.type); }))
    return *std::move(fitted);
  throw Error(status::invalid_value_type,
              fmt::format("expected {}, found {}", set.type->to_string(), value.type().to_string()), set.span);
}

}  // namespace

Result perform(StatementContext& context, const gql::SessionSetSchema& set) {
  std::string schema = resolve(context, set.schema);
  about(set.schema, [&] { context.catalog()->require_schema(schema); });
  context.session.schema = std::move(schema);
  context.session.plans.clear();
  return no_table();
}

Result perform(StatementContext& context, const gql::SessionSetGraph& set) {
  context.session.graph = resolve_existing(context, set.graph);
  context.session.plans.clear();
  return no_table();
}

Result perform(StatementContext& context, const gql::SessionSetTimeZone& set) {
  const Value value = evaluate_standalone(context, set.zone);
  if (value.type_id() != TypeId::String) {
    throw Error(status::invalid_value_type, "expected a time zone such as '+01:00' or 'UTC'", set.zone->span);
  }
  const auto& zone = value.as<std::string>();
  const bool is_utc = gql::lower_case(zone) == "utc";
  if (!is_utc && !parse_offset(zone)) {
    // The offset of a named zone depends on the date, and a session has one offset for all values.
    throw Error(
        "22009", fmt::format("a session's time zone is 'UTC' or an offset such as '+01:00', not {}", show_value(value)),
        set.zone->span, "name a zone for each value: at_time_zone(DATETIME '2024-07-01T12:00', 'Europe/Paris')");
  }
  context.session.time_zone = is_utc ? "" : zone;
  context.session.plans.clear();
  return no_table();
}

Result perform(StatementContext& context, const gql::SessionSetParameter& set) {
  Parameters& parameters = context.session.parameters;
  const auto known = std::ranges::find(parameters, set.name.text, &Parameter::name);
  if (known != parameters.end() && set.if_not_exists) return no_table();
  Value value = evaluate(context, set);
  require_room(context.session, set.name.text, value, set.span);
  if (known == parameters.end()) {
    parameters.push_back({.name = set.name.text, .value = std::move(value)});
  } else {
    known->value = std::move(value);
  }
  return no_table();
}

Result perform(StatementContext& context, const gql::SessionReset& reset) {
  using What = gql::SessionReset::What;
  SessionState& session = context.session;
  const auto resets = [&](What what) { return reset.what == what || reset.what == What::All; };
  if (resets(What::Schema)) session.schema.clear();
  if (resets(What::Graph)) session.graph = home_graph;
  if (resets(What::TimeZone)) session.time_zone.clear();
  if (resets(What::Parameters)) session.parameters.clear();
  const auto is_named = [&](const Parameter& parameter) { return parameter.name == reset.parameter.text; };
  if (reset.what == What::Parameter && std::erase_if(session.parameters, is_named) == 0) {
    throw Error(status::invalid_reference, fmt::format("the session has no parameter '{}'", reset.parameter.text),
                reset.parameter.span);
  }
  session.plans.clear();
  return no_table();
}

Result perform(StatementContext& context, const gql::SessionClose& /*close*/) {
  context.session.transaction.reset();
  context.session.parameters.clear();
  context.session.plans.clear();
  context.session.closed = true;
  return no_table();
}

Result perform(StatementContext& context, const gql::SessionSetOption& set) {
  set_option(context.session, set.name.text, set.value, set.name.span);
  context.session.plans.clear();
  return no_table();
}

Result perform(StatementContext& context, const gql::StartTransaction& start) {
  SessionState& session = context.session;
  if (session.transaction) {
    throw Error(status::active_transaction, "a transaction is open already", std::nullopt, "COMMIT or ROLLBACK first");
  }
  using Mode = gql::StartTransaction::Mode;
  if (start.mode == Mode::ReadWrite) require_writable(session);
  const bool only_reads = start.mode == Mode::ReadOnly || session.limits.read_only;
  AnyTransaction transaction =
      context.store.begin(only_reads ? Access::ReadOnly : Access::ReadWrite, session.settings.write_timeout);
  if (start.mode == Mode::ReadWrite) transaction.start_writing(context.work);
  // A reader sees the database as it is now, not as it will be at its first read.
  if (only_reads) std::ignore = transaction.catalog();
  session.transaction = std::move(transaction);
  return no_table();
}

Result perform(StatementContext& context, const gql::EndTransaction& end) {
  std::optional<AnyTransaction> transaction = std::exchange(context.session.transaction, std::nullopt);
  if (!transaction) {
    throw Error(status::no_transaction, "no transaction is open", std::nullopt,
                "without START TRANSACTION, each statement commits by itself");
  }
  end.commit ? transaction->commit(context.work) : transaction->rollback();
  return no_table();
}

Result perform(StatementContext& context, const gql::Checkpoint& /*checkpoint*/) {
  if (context.session.transaction) {
    throw Error(status::active_transaction, "CHECKPOINT cannot run inside a transaction", std::nullopt,
                "COMMIT or ROLLBACK first");
  }
  context.store.checkpoint(context.work, context.session.settings.write_timeout);
  return no_table();
}

}  // namespace sheaf

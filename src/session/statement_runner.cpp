#include "session/statement_runner.h"

#include <algorithm>
#include <boost/scope/scope_fail.hpp>
#include <ranges>

#include "gql/parser.h"
#include "session/catalog_statements.h"
#include "session/connection_limits.h"
#include "session/copy_statements.h"
#include "session/database_transfer.h"
#include "session/describe.h"
#include "session/forwarding.h"
#include "session/query_runner.h"
#include "session/references.h"
#include "session/schema_statements.h"
#include "session/session_statements.h"
#include "session/virtual_graphs.h"

namespace sheaf {
namespace {

using gql::ast::Statement;
using Joint = Statement::Joint;

/// The caller's parameters, then those of the session that they do not hide and that the text may name.
Parameters all_parameters(const Request& request) {
  Parameters all = request.parameters;
  for (const Parameter& parameter : request.session.parameters) {
    const bool may_be_named =
        request.text.contains(parameter.name) || request.text.find_first_of("`\"") != std::string_view::npos;
    if (may_be_named && !std::ranges::contains(request.parameters, parameter.name, &Parameter::name))
      all.push_back(parameter);
  }
  return all;
}

std::optional<Result> run_cached(const Request& request, const Parameters& parameters) {
  PreparedQuery* query = request.session.plans.find(request.text, parameters);
  if (query == nullptr) return std::nullopt;
  StatementContext context(request.session, request.store, request.resources, request.cancellation, parameters);
  return context.atomically(query->graph_name, [&] { return Result(run_query(context, *query, request.sink)); });
}

bool changes_schemas(const Statement& statement) {
  const auto* drop = std::get_if<gql::Drop>(&statement.body);
  return std::holds_alternative<gql::CreateSchema>(statement.body) ||
         (drop != nullptr && drop->what == gql::Drop::What::Schema);
}

/// Statements that succeed or fail as one.
class AtomicStatements {
 public:
  explicit AtomicStatements(const Request& request)
      : request_(request),
        parameters_(all_parameters(request)),
        context_(request.session, request.store, request.resources, request.cancellation, parameters_) {}

  /// A query is cached under `cache_key` unless that is empty.
  Result run(std::span<Statement> statements, std::string_view cache_key) {
    if (const auto found = std::ranges::find_if(statements, changes_schemas);
        found != statements.end() && std::ranges::contains(statements, Joint::Next, &Statement::joint)) {
      throw Error(status::semantic_error, "a statement that creates or drops a schema cannot be combined with NEXT",
                  found->span, "separate the statements with ';'");
    }
    return context_.atomically(context_.session.graph, [&] {
      if (statements.size() > 1) context_.start_writing();  // One of them changes the catalog.
      Result result = no_table();
      for (Statement& statement : statements) result = run(std::move(statement), cache_key);
      return result;
    });
  }

 private:
  Result run(Statement statement, std::string_view cache_key) {
    context_.work.cancellation.check();
    if (may_write(statement)) require_writable(context_.session, statement.span);
    if (context_.store.is_remote() && needs_the_files(statement)) return forward(context_, request_.text, statement);
    // Only a text of one statement has a key, and only its rows are sure to be the answer.
    const ResultSink* sink = cache_key.empty() ? nullptr : request_.sink;
    const std::size_t given = parameters_.size();
    const boost::scope::scope_exit forget_references([&] { parameters_.resize(given); });
    context_.read_parameters();
    context_.graph_name = context_.session.graph;
    for (const gql::ast::CatalogPath& schema : statement.schemas) {
      about(schema, [&] { context_.catalog()->require_schema(resolve(context_, schema)); });
    }
    const std::optional<gql::ast::GraphExpr> use = statement.use;
    if (!statement.schemas.empty() || !statement.references.empty() || (use && !is_fixed(*use))) cache_key = {};
    // The references inside the USE come first, and only they do not see its graph.
    const auto later = std::ranges::find_if(statement.references, [&](const gql::ast::ReferenceValue& reference) {
      return !use || reference.schema.span.begin >= use->span.end;
    });
    add_references({statement.references.begin(), later});
    if (use) context_.graph_name = resolve(context_, *use);
    add_references({later, statement.references.end()});
    try {
      gql::BoundStatement bound = gql::bind(std::move(statement), describe_parameters(parameters_));
      if (const auto* copy = std::get_if<gql::CopyTo>(&bound))
        refuse_to_replace_table(context_, context_.path_of(*copy->path));
      return std::visit(Overloaded{[&](gql::Query& query) { return run_query(std::move(query), cache_key, sink); },
                                   [&](auto& other) { return perform(context_, other); }},
                        bound);
    } catch (const Error& error) {
      if (!use || error.span() || error.subject_kind() != "graph") throw;
      throw placed_at(error, use->span);
    }
  }

  Result run_query(gql::Query query, std::string_view cache_key, const ResultSink* sink) {
    const bool profiles = query.mode == gql::QueryMode::Profile;
    const StorageTraffic traffic = storage_traffic();
    Result result = perform(context_, std::move(query), cache_key, sink);
    if (!profiles) return result;
    for (const auto& opened : context_.opened_graphs()) result = with_decoding(result, *opened.snapshot);
    return context_.store.is_remote() ? with_traffic(result, traffic) : result;
  }

  void add_references(std::span<const gql::ast::ReferenceValue> references) {
    for (const gql::ast::ReferenceValue& reference : references) {
      const std::string key =
          reference.graph ? resolve_existing(context_, *reference.graph) : resolve(context_, reference.schema);
      parameters_.push_back({.name = reference.parameter, .value = Value('/' + key)});
      context_.read_parameters();
    }
  }

  const Request& request_;
  Parameters parameters_;
  StatementContext context_;
};

/// Its result is that of its procedure, if it has one.
Result run_program(const Request& request, std::span<Statement> program, std::string_view cache_key) {
  const auto is_end = [](const Statement& statement) {
    return std::holds_alternative<gql::EndTransaction>(statement.body);
  };
  const bool owns_transaction =
      !request.session.transaction && std::ranges::any_of(program | std::views::drop(1), is_end);
  if (owns_transaction && !std::holds_alternative<gql::StartTransaction>(program.front().body)) {
    request.session.transaction =
        request.store.begin(request.session.limits.read_only ? Access::ReadOnly : Access::ReadWrite,
                            request.session.settings.write_timeout);
  }
  const boost::scope::scope_fail roll_back([&] {
    if (owns_transaction) request.session.transaction.reset();
  });
  Result result = no_table();
  const auto is_chained = [](const Statement& /*before*/, const Statement& next) {
    return next.joint != Joint::Command;
  };
  for (const auto statements : program | std::views::chunk_by(is_chained)) {
    if (request.session.closed) throw Error(status::connection_closed, "the session is closed");
    Result own = AtomicStatements(request).run(statements, cache_key);
    if (!own.columns().empty()) result = std::move(own);
  }
  return result;
}

}  // namespace

Result run_statement(const Request& request, Statement& statement) {
  return AtomicStatements(request).run({&statement, 1}, {});
}

Result run_statements(const Request& request) {
  std::optional<Result> cached = request.session.parameters.empty() ? run_cached(request, request.parameters)
                                                                    : run_cached(request, all_parameters(request));
  if (cached) return *std::move(cached);
  std::vector<Statement> statements = gql::parse(request.text);
  const std::string_view cache_key = statements.size() == 1 ? request.text : std::string_view();
  Result result = no_table();
  const auto is_joined = [](const Statement& /*before*/, const Statement& next) {
    return next.joint != Joint::Semicolon;
  };
  for (const auto program : statements | std::views::chunk_by(is_joined))
    result = run_program(request, program, cache_key);
  return result;
}

}  // namespace sheaf

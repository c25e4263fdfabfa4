#include "session/describe.h"

#include <algorithm>
#include <set>

#include "expr/call_names.h"
#include "gql/cursor.h"
#include "gql/literal.h"
#include "gql/parser.h"
#include "session/parameter_types.h"
#include "session/query_runner.h"
#include "session/references.h"
#include "sparql/parser.h"

namespace sheaf {
namespace {

namespace ast = gql::ast;

template <class... Kinds>
bool is_any(const ast::Statement& statement) {
  return (std::holds_alternative<Kinds>(statement.body) || ...);
}

bool may_return_table(const ast::Statement& statement) {
  return is_any<ast::Query, ast::CopyFrom, ast::CopyTo, ast::CopyGraph, ast::TransferDatabase, ast::Show,
                ast::Describe>(statement);
}

struct Mentions {
  std::vector<std::string> parameters;
  bool reads_table = false;
};

/// Of a text that parses.
Mentions mentions_of(std::string_view text, const SessionState& session, std::span<const ast::Statement> statements) {
  std::set<std::string> known;
  for (const Parameter& parameter : session.parameters) known.insert(parameter.name);
  for (const ast::Statement& statement : statements) {
    if (const auto* set = std::get_if<ast::SessionSetParameter>(&statement.body)) known.insert(set->name.text);
    if (const auto* reset = std::get_if<ast::SessionReset>(&statement.body)) known.insert(reset->parameter.text);
  }
  Mentions mentions;
  gql::Lexer lexer(text);
  for (bool has_more = true; has_more;) {
    gql::Cursor in(text, lexer);
    while (!in.at_end()) {
      if (in.peek().kind != gql::TokenKind::Parameter) {
        mentions.reads_table |= in.at("(", 1) && gql::lower_case(in.peek().text) == call_names::read;
        in.next();
      } else if (std::string name = in.parameter().text; known.insert(name).second) {
        mentions.parameters.push_back(std::move(name));
      }
    }
    has_more = in.peek().kind != gql::TokenKind::End;
  }
  return mentions;
}

/// A write shapes the schema by which what follows it is bound, so only the lack of columns is sure then.
std::optional<std::vector<Field>> columns_of(StatementContext& context, const ast::Query& query) {
  PreparedQuery prepared = prepare_query(context, query.clauses);
  plan_stages(context, prepared);
  const gql::Step& last = prepared.query.block().steps.back();
  if (last.kind != gql::Step::Kind::Result) return std::vector<Field>();
  const std::vector<Field>& fields = prepared.stages[last.stage]->plan->fields;
  if (prepared.query.writes() && !fields.empty()) return std::nullopt;
  return fields;
}

}  // namespace

bool may_write(const ast::Statement& statement) {
  if (const auto* query = std::get_if<ast::Query>(&statement.body)) {
    return query->mode != ast::QueryMode::Explain && ast::writes(query->clauses);
  }
  return !is_any<ast::SessionSetSchema, ast::SessionSetGraph, ast::SessionSetTimeZone, ast::SessionSetParameter,
                 ast::SessionSetOption, ast::SessionReset, ast::SessionClose, ast::Show, ast::Describe,
                 ast::StartTransaction, ast::EndTransaction>(statement);
}

Description describe_statements(const Request& request) {
  const std::vector<ast::Statement> statements = gql::parse(request.text);
  const Mentions mentions = mentions_of(request.text, request.session, statements);
  Description description{.parameters = mentions.parameters,
                          .parameter_types = std::vector<Type>(mentions.parameters.size(), TypeId::Null),
                          .writes = std::ranges::any_of(statements, may_write)};
  if (std::ranges::none_of(statements, may_return_table)) description.columns.emplace();
  // What an earlier statement does, or a reference stands for, is known only by running it.
  if (statements.size() != 1) return description;
  const ast::Statement& statement = statements.front();
  const auto* query = std::get_if<ast::Query>(&statement.body);
  if (query == nullptr || !statement.references.empty() || (statement.use && !is_fixed(*statement.use))) {
    return description;
  }

  Parameters parameters = request.parameters;
  const auto add = [&](const Parameter& parameter) {
    const bool is_new = !std::ranges::contains(request.parameters, parameter.name, &Parameter::name);
    if (is_new) parameters.push_back(parameter);
    return is_new;
  };
  for (const Parameter& parameter : request.session.parameters) add(parameter);
  bool has_stand_ins = false;
  for (const std::string& name : mentions.parameters) has_stand_ins |= add({.name = name, .value = Value()});

  StatementContext context(request.session, request.store, request.resources, request.cancellation, parameters);
  context.atomically(request.session.graph, [&] {
    if (statement.use) context.graph_name = resolve_existing(context, *statement.use);
    description.parameter_types = guess_parameter_types(request.text, mentions.parameters, context.graph()->schema());
    try {
      if (query->mode == ast::QueryMode::Run && !mentions.reads_table)
        description.columns = columns_of(context, *query);
    } catch (const Error& error) {
      // The real value may suit where null does not.
      if (!has_stand_ins || error.ends_statement() || error.gqlstatus() == status::invalid_reference) throw;
    }
    return no_table();
  });
  return description;
}

SparqlForm sparql_form(std::string_view query) {
  switch (sparql::parse(query).form) {
    case sparql::ast::Form::Select:
      return SparqlForm::Select;
    case sparql::ast::Form::Ask:
      return SparqlForm::Ask;
    case sparql::ast::Form::Construct:
      return SparqlForm::Construct;
    case sparql::ast::Form::Describe:
      break;
  }
  return SparqlForm::Describe;
}

}  // namespace sheaf

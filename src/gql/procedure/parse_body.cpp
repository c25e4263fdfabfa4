// The statements of a procedure.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gql/grammar.h"
#include "gql/limits.h"
#include "gql/literal.h"
#include "gql/parse_call.h"
#include "gql/parse_query.h"
#include "gql/parse_reference.h"
#include "gql/procedure/parse.h"

namespace sheaf::gql {
namespace {

constexpr std::pair<std::string_view, std::string_view> log_levels[] = {{"LOG_DEBUG", "debug"},
                                                                        {"LOG_INFO", "info"},
                                                                        {"LOG_WARN", "warning"},
                                                                        {"LOG_ERROR", "error"},
                                                                        {"LOG_FATAL", "fatal"}};

[[noreturn]] void refuse_change(Span span) {
  throw_unsupported("changing the graph in a procedure", span,
                    "return the values, and write them in the caller: CALL p() YIELD node, x SET node.x = x");
}

bool at_clause(const Cursor& in) {
  return in.at_any(
      {"MATCH", "OPTIONAL", "FOR", "LET", "FILTER", "CALL", "ORDER", "OFFSET", "SKIP", "LIMIT", "RETURN", "FINISH"});
}

class StatementParser {
 public:
  explicit StatementParser(Cursor& in) : in_(in) {}

  ast::Body parse_braces() {
    const Cursor::Nested nested(in_);
    in_.expect("{");
    ast::Body body = parse_body();
    in_.expect("}");
    return body;
  }

  ast::Body parse_body() {
    ast::Body body;
    for (skip_separators(); at_declaration(in_); skip_separators()) {
      const std::size_t begin = in_.offset();
      body.declarations.push_back(parse_declaration(in_));
      if (in_block_ && body.declarations.back().kind != ast::Declaration::Kind::Scalar) {
        throw Error(status::syntax_error, "a PER block can declare only plain values", in_.since(begin),
                    "declare it before the MATCH");
      }
    }
    for (; !at_end_of_query(in_) && !in_.at_any({"}", ")"}); skip_separators()) parse_statement(body.statements);
    return body;
  }

 private:
  void skip_separators() {
    while (in_.peek().kind == TokenKind::Separator) in_.next();
  }

  void add(std::vector<ast::BodyStatement>& statements, std::size_t begin, ast::BodyStatement statement) {
    in_.count_clause();
    statement.span = in_.since(begin);
    statements.push_back(std::move(statement));
  }

  void parse_statement(std::vector<ast::BodyStatement>& statements) {
    const std::size_t begin = in_.offset();
    if (in_.at("SET")) return parse_assignments(statements);
    add(statements, begin, parse_other());
  }

  ast::BodyStatement parse_other() {
    if (in_.accept("IF")) return parse_if();
    if (in_.accept("WHILE")) return parse_while();
    if (in_.at_any({"BREAK", "CONTINUE"})) return parse_jump();
    if (in_.accept("EXPORT")) return parse_export();
    for (const auto& [word, level] : log_levels) {
      if (!in_.accept(word)) continue;
      in_.expect("(");
      return ast::Log{.level = std::string(level), .values = parse_items(in_, ")")};
    }
    if (at_write(in_)) refuse_change(in_.peek().span());
    if (at_declaration(in_)) in_.fail("a statement", "declarations come first within their braces");
    if (in_.at("USE")) throw_unsupported("USE in a procedure", in_.peek().span(), "it runs on its caller's graph");
    if (!at_clause(in_) && !in_.at("SELECT")) {
      refuse_foreign_clause(in_);
      const bool assigns = in_.at("@") || in_.at_any({"=", ".", "+ =", "| ="}, 1);
      in_.fail("a statement such as SET, IF, WHILE or MATCH", assigns ? "an assignment starts with SET" : "");
    }
    if (in_block_) {
      throw Error(status::syntax_error, "a PER block cannot hold a query", in_.peek().span(),
                  "match all that it needs before PER, or keep values in aggregators for a later step");
    }
    if (in_.at("RETURN") && (in_.at("}", 1) || in_.peek(1).kind == TokenKind::Separator)) {
      in_.next();
      return ast::Jump{.returns = true};
    }
    return parse_clauses();
  }

  void parse_assignments(std::vector<ast::BodyStatement>& statements) {
    in_.expect("SET");
    do {
      const std::size_t begin = in_.offset();
      add(statements, begin, parse_assignment());
    } while (in_.accept(","));
  }

  ast::Assignment parse_assignment() {
    using Kind = ast::Assignment::Kind;
    ast::Assignment assignment{.target = parse_postfix(in_)};
    const auto calls = [&](std::string_view name) {
      return assignment.target->kind == ast::ExprKind::Call && assignment.target->name.text == name;
    };
    if (calls(".clear") && assignment.target->arguments.size() == 1) {
      assignment = {.kind = Kind::Clear, .target = assignment.target->arguments[0]};
    }
    const ast::Expr& target = *assignment.target;
    if (target.kind == ast::ExprKind::Property || in_.at_any({":", "IS"})) refuse_change(target.span);
    if (target.kind != ast::ExprKind::Variable && !calls("@")) {
      throw Error(status::syntax_error, "only a variable or an aggregator can be assigned", target.span);
    }
    if (assignment.kind == Kind::Clear) return assignment;
    if (in_.accept_arrow("+=")) {
      assignment.kind = Kind::Combine;
    } else if (in_.accept_arrow("|=")) {
      assignment.kind = Kind::Add;
    } else if (!in_.accept("=")) {
      in_.fail("'=', '+=' or '|='");
    }
    assignment.value = parse_expression(in_);
    return assignment;
  }

  ast::ExprPtr parse_condition() {
    ast::ExprPtr condition = parse_expression(in_);
    in_.expect("THEN");
    return condition;
  }

  ast::If parse_if() {
    ast::If choice;
    do {
      in_.count_clause();
      choice.conditions.push_back(parse_condition());
      choice.bodies.push_back(parse_braces());
    } while (in_.accept_any({"ELSEIF", "ELSE IF"}));
    if (in_.accept("ELSE")) choice.bodies.push_back(parse_braces());
    return choice;
  }

  ast::While parse_while() {
    ast::While loop{.condition = parse_condition()};
    const bool outer = std::exchange(in_loop_, true);
    loop.body = parse_braces();
    in_loop_ = outer;
    return loop;
  }

  ast::Jump parse_jump() {
    const bool breaks = in_.at("BREAK");
    const Span span = in_.next().span();
    if (in_loop_) return {breaks};
    throw Error(status::syntax_error,
                fmt::format("{} must be in a WHILE{}", breaks ? "BREAK" : "CONTINUE",
                            in_block_ ? " of the same PER block" : ""),
                span);
  }

  ast::Export parse_export() {
    ast::Export rows;
    do {
      limits::items.check(rows.values.size() + 1, in_.peek().span());
      rows.values.push_back(parse_expression(in_));
    } while (in_.accept(","));
    in_.expect("INTO");
    rows.table = in_.variable("a table");
    return rows;
  }

  ast::BodyStatement parse_clauses() {
    if (in_.at("SELECT")) return finished(parse_query(in_));
    const std::size_t start = in_.position();
    ast::Clauses clauses;
    while (at_clause(in_)) {
      if (!parse_clause(in_, clauses) || in_.accept("NEXT")) continue;
      if (!in_.at_any({"UNION", "EXCEPT", "INTERSECT", "OTHERWISE"})) return finished(std::move(clauses));
      in_.rewind(start);
      return finished(parse_query(in_));
    }
    if (in_.at_any({"PER", "FINALLY"})) return parse_compute(std::move(clauses));
    if (std::holds_alternative<ast::NamedCall>(clauses.back()) || std::holds_alternative<ast::Call>(clauses.back())) {
      append_clause(in_, clauses, clauses.back().span.begin, ast::Finish{});
      return finished(std::move(clauses));
    }
    if (at_write(in_) && !in_.at("@", 1) && !in_.at("@", 3)) refuse_change(in_.peek().span());
    refuse_foreign_clause(in_);
    in_.fail("PER PATH, PER NODE, FINALLY or RETURN", "statements for each match go in PER PATH { ... }");
  }

  static void refuse_changes(const ast::Clauses& clauses) {
    for (const ast::Clause& clause : clauses) {
      if (ast::writes(clause)) refuse_change(clause.span);
    }
  }

  static ast::BodyQuery finished(ast::Clauses clauses) {
    refuse_changes(clauses);
    const bool returns = !std::holds_alternative<ast::Finish>(clauses.back());
    return {.clauses = std::move(clauses), .returns = returns};
  }

  ast::Body parse_block() {
    StatementParser inner(in_);
    inner.in_block_ = true;
    return inner.parse_braces();
  }

  ast::MatchCompute parse_compute(ast::Clauses clauses) {
    refuse_changes(clauses);
    append_clause(in_, clauses, in_.offset(), ast::Finish{});
    ast::MatchCompute step{.clauses = std::move(clauses)};
    if (in_.accept("PER PATH")) step.per_path = parse_block();
    while (in_.accept("PER NODE")) {
      in_.count_clause();
      in_.expect("(");
      ast::Name node = in_.variable("a node variable");
      in_.expect(")");
      step.per_node.push_back({.node = std::move(node), .body = parse_block()});
    }
    if (in_.accept("PER")) in_.fail("NODE", "a step has at most one PER PATH, and then any number of PER NODE (v)");
    if (!in_.accept("FINALLY")) return step;
    in_.expect("{");
    for (skip_separators(); !in_.accept("}"); skip_separators()) {
      if (!in_.at("SET")) in_.fail("SET or '}'", "FINALLY assigns active sets, as in SET front = t");
      parse_assignments(step.finally);
    }
    return step;
  }

  Cursor& in_;
  bool in_block_ = false;
  bool in_loop_ = false;
};

bool may_be_block(const Cursor& in) {
  const std::size_t first = (in.at("CALL {") ? 1 : 0) + (in.at_any({"CALL {", "{"}) ? 1 : 0);
  const auto logs = [&](const auto& level) { return in.at(level.first, first); };
  if (in.at_any({"VALUE", "NODE VALUE", "TABLE", "IF", "WHILE"}, first) || std::ranges::any_of(log_levels, logs)) {
    return true;
  }
  for (std::size_t ahead = first; !in.peek(ahead).ends_statement(); ++ahead) {
    if (in.peek(ahead).kind != TokenKind::Word) continue;
    if (in.at_any({"PER PATH", "PER NODE", "FINALLY {"}, ahead)) return true;
    if (in.at_any({"NEXT CREATE", "NEXT DROP"}, ahead)) break;
  }
  return false;
}

/// Whether it is no more than definitions and a query, which plain GQL has too.
bool is_plain(const ast::Body& body) {
  const auto defines = [](const ast::Declaration& declared) {
    return declared.kind == ast::Declaration::Kind::Scalar && declared.value;
  };
  if (!std::ranges::all_of(body.declarations, defines)) return false;
  if (body.statements.empty()) return true;
  const auto* query = std::get_if<ast::BodyQuery>(&body.statements.front());
  return query != nullptr && (query->returns || body.statements.size() == 1);
}

/// Nothing for plain GQL.
std::optional<ast::Clauses> parse_block(Cursor& in) {
  const std::size_t begin = in.offset();
  if (in.at("CALL {")) in.next();
  StatementParser parser(in);
  auto block = std::make_shared<ast::ProcedureDefinition>();
  block->body = in.at("{") ? parser.parse_braces() : parser.parse_body();
  if (is_plain(block->body)) return std::nullopt;
  const Span span = in.since(begin);
  block->source = std::string(in.text(span));
  block->offset = begin;
  ast::Clauses clauses;
  append_clause(in, clauses, begin, ast::NamedCall{.procedure = {"", span}, .block = std::move(block)});
  parse_query_after_call(in, clauses);
  return clauses;
}

}  // namespace

ast::Name parse_stored_name(Cursor& in) {
  ast::Name name = parse_procedure_name(in);
  if (name.text.contains('/')) {
    throw Error(status::syntax_error, "a procedure belongs to no schema", name.span, "leave out the path");
  }
  name.text = lower_case(name.text);
  return name;
}

ast::ProcedureDefinition parse_definition(Cursor& in) {
  ast::ProcedureDefinition definition{.name = parse_stored_name(in)};
  parse_signature(in, definition);
  in.accept("AS");
  definition.body = StatementParser(in).parse_braces();
  return definition;
}

std::shared_ptr<const ast::ProcedureDefinition> parse_source(std::string_view source) {
  Lexer lexer(source);
  Cursor in(source, lexer);
  in.expect("CREATE PROCEDURE");
  auto definition = std::make_shared<ast::ProcedureDefinition>(parse_definition(in));
  definition->source = source;
  return definition;
}

/// A block may begin as a query does. If neither parses, the one that got further has the better error.
ast::Clauses parse_query_or_block(Cursor& in) {
  if (!may_be_block(in)) return parse_query(in);
  const std::size_t start = in.position();
  const std::size_t clauses = in.clause_count();
  std::optional<Error> as_block;
  try {
    if (std::optional<ast::Clauses> block = parse_block(in)) return *std::move(block);
  } catch (const Error& error) {
    as_block = error;
  }
  in.rewind(start, clauses);
  try {
    return parse_query(in);
  } catch (const Error& as_query) {
    if (!as_block || as_query.span().value_or(Span{}).begin >= as_block->span().value_or(Span{}).begin) throw;
  }
  throw Error(*as_block);
}

}  // namespace sheaf::gql

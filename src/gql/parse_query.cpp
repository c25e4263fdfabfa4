// How statements combine: bodies, NEXT, set operators, braces and SELECT.

#include "gql/parse_query.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "gql/grammar.h"
#include "gql/parse_reference.h"

namespace sheaf::gql {
namespace {

/// The planner's work on a sequence of clauses grows with the square of its length.
constexpr Limit sequence_limit{1000, "clauses in a row"};

struct Conjunction {
  ast::Composite::Kind kind;
  bool all = false;
  bool operator==(const Conjunction&) const = default;
};

bool at_conjunction(const Cursor& in) { return in.at_any({"UNION", "EXCEPT", "INTERSECT", "OTHERWISE"}); }

Conjunction parse_conjunction(Cursor& in) {
  using enum ast::Composite::Kind;
  if (in.accept("OTHERWISE")) return {Otherwise};
  const Conjunction conjunction{in.at("UNION") ? Union : (in.at("EXCEPT") ? Except : Intersect), in.at("ALL", 1)};
  in.next();
  in.accept_any({"ALL", "DISTINCT"});
  return conjunction;
}

bool at_end_of_statement(const Cursor& in) {
  return at_end_of_query(in) || in.at_any({"NEXT", ")", "}"}) || at_conjunction(in);
}

/// Whether it only undoes what a query in braces has declared.
bool closes_braces(const ast::Clause& clause) {
  return std::holds_alternative<ast::Undefine>(clause) || std::holds_alternative<ast::Use>(clause);
}

/// Takes those clauses off the end. Returns the one that goes back to the outer graph, if there is one.
std::optional<ast::Clause> trim_end(ast::Clauses& clauses) {
  std::optional<ast::Clause> use;
  for (; clauses.size() > 1 && closes_braces(clauses.back()); clauses.pop_back()) {
    if (!use && std::holds_alternative<ast::Use>(clauses.back())) use = std::move(clauses.back());
  }
  return use;
}

ast::ReturnItem item_for(Cursor& in, const ast::YieldItem& yielded) {
  const auto variable = make_node(in, ast::ExprKind::Variable, yielded.column.span.begin);
  variable->name = yielded.column;
  variable->span = yielded.column.span;
  return {variable, yielded.variable};
}

/// The result of a statement that ends in a CALL which only reads.
ast::Clause result_of_call(Cursor& in, const ast::Clause& last) {
  if (const auto* call = std::get_if<ast::Call>(&last)) {
    if (std::holds_alternative<ast::Finish>(call->body.back())) return ast::Finish{};
    return ast::Return{.star = true};
  }
  const auto& call = std::get<ast::NamedCall>(last);
  ast::Return result{.of_call = call.yields.empty()};
  for (const ast::YieldItem& item : call.yields) result.items.push_back(item_for(in, {item.variable, item.variable}));
  return result;
}

/// Appends the clauses of one body to a sequence.
class BodyParser {
 public:
  /// The body of an EXISTS or a COUNT needs no result.
  BodyParser(Cursor& in, ast::Clauses& clauses, bool needs_result)
      : in_(in), clauses_(clauses), needs_result_(needs_result) {}

  void parse() {
    const ast::GraphExpr outer_graph = in_.catalog.scope.graph;
    const CatalogScope scope(in_);
    std::size_t definitions = 0;
    while (true) {
      if (accept_graph_variable(in_)) continue;
      if (!parse_definition()) break;
      ++definitions;
    }
    parse_statements();
    if (definitions != 0) append(in_.offset(), ast::Undefine{definitions});
    go_back_to(outer_graph);
  }

  /// The sequence holds a NamedCall, with which the first statement starts.
  void parse_after_call() {
    const CatalogScope scope(in_);
    has_started_ = true;
    parse_statements();
  }

 private:
  void parse_statements() {
    while (parse_composite() && !at_end_of_query(in_) && in_.accept("NEXT")) parse_next_yield();
    refuse_stray_clause();
  }

  void append(std::size_t begin, ast::Clause clause) { append_clause(in_, clauses_, begin, std::move(clause)); }

  void go_back_to(const ast::GraphExpr& graph) {
    if (in_.catalog.scope.graph.span.end == graph.span.end) return;
    in_.catalog.scope.graph = graph;
    append(in_.offset(), ast::Use{graph});
  }

  bool parse_definition() {
    const std::size_t begin = in_.offset();
    const bool is_table = in_.accept_any({"BINDING TABLE", "TABLE"});
    if (!is_table && (in_.at("{", 1) || !in_.accept("VALUE"))) return false;
    ast::Define define{parse_variable_head(in_), is_table};
    define.value = is_table && in_.at("{") ? parse_table_query() : parse_expression(in_);
    append(begin, std::move(define));
    return true;
  }

  ast::ExprPtr parse_table_query() {
    const std::size_t begin = in_.offset();
    const std::uint32_t tallest_outside = in_.exchange_tallest(0);
    ast::Clauses body = parse_call_body(in_);
    const std::uint32_t height = in_.exchange_tallest(tallest_outside) + subquery_levels;
    const auto query = make_node(in_, ast::ExprKind::Subquery, begin);
    query->name = {"table", query->span};
    query->body = std::move(body);
    query->height = height;
    in_.count_height(height, query->span);
    return query;
  }

  void parse_next_yield() {
    const std::size_t begin = in_.offset();
    if (!in_.accept("YIELD")) return;
    ast::Return result;
    for (const ast::YieldItem& item : parse_yield_items(in_)) result.items.push_back(item_for(in_, item));
    append(begin, std::move(result));
  }

  /// Tells whether it ends in a result.
  bool parse_composite() {
    const std::size_t begin = in_.offset();
    const auto first = has_started_ ? 0 : std::ssize(clauses_);
    if (!parse_linear()) return false;
    if (!at_conjunction(in_)) return true;

    ast::Clauses arm(std::move_iterator(clauses_.begin() + first), std::move_iterator(clauses_.end()));
    clauses_.erase(clauses_.begin() + first, clauses_.end());
    const std::size_t position = in_.position();
    const Conjunction conjunction = parse_conjunction(in_);
    in_.rewind(position);
    ast::Composite composite{.kind = conjunction.kind, .all = conjunction.all};
    std::optional<ast::Clause> use = add_arm(composite, std::move(arm));
    while (at_conjunction(in_)) {
      const std::size_t at = in_.offset();
      if (parse_conjunction(in_) != conjunction) {
        throw Error(status::syntax_error, "one query cannot mix different set operators", in_.since(at),
                    "group them with braces: { a UNION b } EXCEPT c");
      }
      arm.clear();
      if (use) arm.push_back(std::move(*use));
      BodyParser(in_, arm, true).parse_linear();
      use = add_arm(composite, std::move(arm));
    }
    append(begin, std::move(composite));
    if (use) clauses_.push_back(std::move(*use));
    return true;
  }

  static std::optional<ast::Clause> add_arm(ast::Composite& composite, ast::Clauses arm) {
    std::optional<ast::Clause> use = trim_end(arm);
    for (const ast::Clause& clause : arm) {
      if (!ast::writes(clause)) continue;
      throw Error(status::syntax_error, "a query that is combined with another cannot write", clause.span,
                  "put the writes one after another, with NEXT between them");
    }
    if (std::holds_alternative<ast::Finish>(arm.back())) {
      throw Error(status::semantic_error, "FINISH gives no table to combine", arm.back().span, "end it with RETURN");
    }
    composite.arms.push_back(std::move(arm));
    return use;
  }

  /// Tells whether it ends in a result.
  bool parse_linear() {
    if (std::exchange(has_started_, false) && at_end_of_statement(in_)) {
      append(clauses_.back().span.begin, result_of_call(in_, clauses_.back()));
      return true;
    }
    while (parse_use()) {
    }
    if (in_.accept("SELECT")) {
      parse_select();
      return true;
    }
    if (in_.at("{")) return parse_braces(needs_result_);
    while (!parse_clause(in_, clauses_)) {
      if (parse_use() || !at_end_of_statement(in_)) continue;
      if (!needs_result_ && in_.at_any({"}", ")"})) return false;
      const ast::Clause& last = clauses_.back();
      if (ast::writes(last)) {
        append(last.span.begin, ast::Finish{});
        break;
      }
      if (std::holds_alternative<ast::Call>(last) || std::holds_alternative<ast::NamedCall>(last)) {
        append(last.span.begin, result_of_call(in_, last));
        break;
      }
    }
    return true;
  }

  bool parse_use() {
    const std::size_t begin = in_.offset();
    if (!in_.accept("USE")) return false;
    append(begin, ast::Use{parse_working_graph(in_)});
    return true;
  }

  bool parse_braces(bool needs_result) {
    const Cursor::Nested nested(in_, subquery_levels);
    in_.expect("{");
    BodyParser(in_, clauses_, needs_result).parse();
    in_.expect("}");
    const auto last = std::ranges::find_if_not(clauses_.rbegin(), clauses_.rend(), closes_braces);
    return std::holds_alternative<ast::Return>(*last) || std::holds_alternative<ast::Finish>(*last) ||
           std::holds_alternative<ast::Composite>(*last);
  }

  void parse_select() {
    const std::size_t begin = in_.offset();
    const ast::GraphExpr outer_graph = in_.catalog.scope.graph;
    ast::Return result = parse_return_items(in_);
    const Span span = in_.since(begin);
    if (in_.accept("FROM")) parse_from();
    if (const std::size_t at = in_.offset(); in_.accept("WHERE")) append(at, ast::Filter{parse_expression(in_)});
    parse_group_by(in_, result);
    if (in_.accept("HAVING")) result.having = parse_expression(in_);
    result.order = parse_order_and_page(in_);
    append(begin, std::move(result));
    clauses_.back().span = span;
    go_back_to(outer_graph);
  }

  void parse_from() {
    do {
      const std::size_t begin = in_.offset();
      if (!in_.at_any({"{", "MATCH", "OPTIONAL"})) append(begin, ast::Use{parse_working_graph(in_)});
      if (in_.at("{")) {
        const auto first = static_cast<std::ptrdiff_t>(clauses_.size());
        parse_braces(true);
        const auto write = std::find_if(clauses_.begin() + first, clauses_.end(),
                                        [](const ast::Clause& clause) { return ast::writes(clause); });
        if (write == clauses_.end()) return;
        throw Error(status::syntax_error, "a query inside SELECT cannot write", write->span);
      }
      if (!in_.at_any({"MATCH", "OPTIONAL"})) {
        in_.fail("MATCH or '{'", "FROM takes a graph and a pattern: SELECT p.name FROM CURRENT_GRAPH MATCH (p:Person)");
      }
      parse_match(in_, clauses_);
    } while (in_.accept(","));
  }

  void refuse_stray_clause() const {
    refuse_foreign_clause(in_);
    if (in_.at_any({"MATCH", "OPTIONAL", "FILTER", "WHERE", "LET", "FOR", "RETURN", "CALL", "SELECT", "USE"}) ||
        at_write(in_)) {
      in_.fail("the end of the query", "write NEXT to pass the result on, or ';' to start another statement");
    }
  }

  Cursor& in_;
  ast::Clauses& clauses_;
  bool needs_result_;
  bool has_started_ = false;
};

ast::Clauses parse_body(Cursor& in, bool needs_result) {
  ast::Clauses clauses;
  BodyParser(in, clauses, needs_result).parse();
  trim_end(clauses);
  return clauses;
}

}  // namespace

void append_clause(Cursor& in, ast::Clauses& clauses, std::size_t begin, ast::Clause clause) {
  in.count_clause();
  clause.span = in.since(begin);
  sequence_limit.check(clauses.size() + 1, clause.span);
  clauses.push_back(std::move(clause));
}

bool at_next_graph_match(const Cursor& in) {
  if (!in.at(",")) return false;
  std::size_t ahead = 1;
  while (in.at_variable(ahead) || in.peek(ahead).kind == TokenKind::Parameter || in.at_any({"/", ".", ".."}, ahead)) {
    ++ahead;
  }
  return ahead > 1 && in.at_any({"MATCH", "OPTIONAL"}, ahead);
}

ast::Clauses parse_query(Cursor& in) { return parse_body(in, true); }

void parse_query_after_call(Cursor& in, ast::Clauses& clauses) {
  BodyParser(in, clauses, true).parse_after_call();
  trim_end(clauses);
}

ast::Clauses parse_call_body(Cursor& in) {
  const Cursor::Nested nested(in, subquery_levels);
  in.expect("{");
  ast::Clauses body = parse_body(in, true);
  in.expect("}");
  return body;
}

ast::Clauses parse_exists_body(Cursor& in) {
  const bool at_pattern = (in.peek().kind == TokenKind::Symbol && !in.at("{")) || in.at("=", 1) ||
                          in.at_any({"DIFFERENT", "REPEATABLE", "WALK", "TRAIL", "SIMPLE", "ACYCLIC", "ALL", "ANY",
                                     "SHORTEST", "CHEAPEST"});
  if (!at_pattern) return parse_body(in, false);
  ast::Clauses body;
  const std::size_t begin = in.offset();
  append_clause(in, body, begin, parse_graph_pattern(in));
  return body;
}

}  // namespace sheaf::gql

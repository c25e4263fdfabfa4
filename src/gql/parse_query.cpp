#include <string>
#include <utility>
#include <vector>

#include "base/check.h"
#include "gql/grammar.h"
#include "gql/limits.h"
#include "gql/literal.h"

namespace sheaf::gql {
namespace {

constexpr Refusal foreign_clauses[] = {
    {"WITH", "write LET x = ... to name a value, or RETURN ... NEXT to pass columns on"},
    {"UNWIND", "write FOR x IN list"},
    {"CREATE (", "write INSERT (:Person {id: 1})"},
    {"MERGE", "write INSERT OR IGNORE or INSERT OR UPDATE"},
    {"FOREACH", "write FOR x IN list"},
    {"LOAD CSV", "write COPY NODES Label FROM 'file.csv' KEY id"},
    {"HAVING", "write RETURN ... NEXT FILTER condition RETURN *"},
};

constexpr Refusal unbuilt_clauses[] = {
    {"CALL", "CALL"},
    {"OPTIONAL CALL", "CALL"},
    {"SELECT", "SELECT"},
    {"USE", "USE after the start of a statement"},
    {"YIELD", "YIELD"},
    {"AT", "schemas"},
    {"VALUE", "variable definitions"},
    {"GRAPH", "variable definitions"},
    {"PROPERTY GRAPH", "variable definitions"},
    {"TABLE", "variable definitions"},
    {"BINDING TABLE", "variable definitions"},
    {"{", "nested queries"},
    {"CREATE", "catalog statements inside a query"},
    {"DROP", "catalog statements inside a query"},
};

constexpr Refusal set_operators[] = {
    {"UNION", "UNION"}, {"EXCEPT", "EXCEPT"}, {"INTERSECT", "INTERSECT"}, {"OTHERWISE", "OTHERWISE"}};

template <class Body>
void add_clause(Cursor& in, ast::Clauses& clauses, std::size_t begin, Body body) {
  in.count_clause();
  clauses.emplace_back(std::move(body)).span = in.since(begin);
}

void parse_match(Cursor& in, ast::Clauses& clauses) {
  const std::size_t begin = in.offset();
  if (!in.accept("OPTIONAL")) {
    in.expect("MATCH");
    add_clause(in, clauses, begin, parse_graph_pattern(in));
    return;
  }
  const Cursor::Nested nested(in, subquery_levels);
  ast::Optional optional;
  const bool braces = in.at("{");
  if (in.accept_any({"{", "("})) {
    do {
      parse_match(in, optional.body);
    } while (in.at_any({"MATCH", "OPTIONAL"}));
    in.expect(braces ? "}" : ")");
  } else {
    if (!in.at("MATCH")) in.fail("MATCH or '{'");
    parse_match(in, optional.body);
  }
  add_clause(in, clauses, begin, std::move(optional));
}

void parse_let(Cursor& in, ast::Clauses& clauses) {
  do {
    const std::size_t begin = in.offset();
    if (in.at("VALUE") && in.at_variable(1)) in.next();
    ast::Let let;
    let.variable = in.variable("a variable");
    if (in.at_any({"::", "TYPED"})) throw_unsupported("typed variables", in.peek().span(), "use CAST on the value");
    in.expect("=");
    let.value = parse_expression(in);
    add_clause(in, clauses, begin, std::move(let));
  } while (in.accept(","));
}

ast::For parse_for(Cursor& in) {
  ast::For loop;
  loop.variable = in.variable("a variable");
  in.expect("IN");
  loop.list = parse_expression(in);
  loop.first_position = in.at("WITH ORDINALITY") ? 1 : 0;
  if (in.accept_any({"WITH ORDINALITY", "WITH OFFSET"})) loop.position = in.variable("a variable for the position");
  return loop;
}

ast::SortKey parse_sort_key(Cursor& in) {
  ast::SortKey key;
  key.value = parse_expression(in);
  key.descending = !in.accept_any({"ASC", "ASCENDING"}) && in.accept_any({"DESC", "DESCENDING"});
  key.nulls_first = key.descending;
  if (in.accept("NULLS")) {
    key.nulls_first = in.at("FIRST");
    if (!in.accept_any({"FIRST", "LAST"})) in.fail("FIRST or LAST");
  }
  return key;
}

template <class Item>
std::vector<Item> parse_items(Cursor& in, Item (*parse_item)(Cursor&)) {
  std::vector<Item> items;
  do {
    limits::items.check(items.size() + 1, in.peek().span());
    items.push_back(parse_item(in));
  } while (in.accept(","));
  return items;
}

ast::OrderAndPage parse_order_and_page(Cursor& in) {
  ast::OrderAndPage order;
  if (in.accept("ORDER")) {
    in.expect("BY");
    order.keys = parse_items(in, parse_sort_key);
  }
  if (in.accept_any({"OFFSET", "SKIP"})) order.offset = parse_expression(in);
  if (in.accept("LIMIT")) order.limit = parse_expression(in);
  // As two clauses this would be legal, and would not mean what it does in SQL.
  if (order.limit && in.at_any({"OFFSET", "SKIP"})) in.fail("the next clause", "OFFSET comes before LIMIT");
  return order;
}

ast::ReturnItem parse_return_item(Cursor& in) {
  ast::ReturnItem item;
  item.value = parse_expression(in);
  if (in.accept("AS")) {
    item.name = in.variable("an alias");
  } else if (item.value->kind == ast::ExprKind::Variable) {
    item.name = item.value->name;
  } else {
    item.name = {std::string(in.text(item.value->span)), item.value->span};
  }
  return item;
}

ast::Return parse_return(Cursor& in) {
  ast::Return result;
  result.distinct = in.accept("DISTINCT");
  if (!result.distinct) in.accept("ALL");
  in.refuse_unbuilt("NO BINDINGS", "RETURN NO BINDINGS");
  result.star = in.accept("*");
  if (!result.star || in.accept(",")) result.items = parse_items(in, parse_return_item);
  if (in.accept("GROUP")) {
    in.expect("BY");
    result.group_by = in.accept("( )") ? std::vector<ast::ExprPtr>{} : parse_items(in, parse_expression);
  }
  result.order = parse_order_and_page(in);
  return result;
}

[[noreturn]] void fail_at_clause(const Cursor& in) {
  constexpr std::string_view expected = "a clause such as MATCH, FILTER or RETURN";
  if (in.at_end()) in.fail("RETURN", "a query ends with RETURN, FINISH or a write");
  if (in.at("WHERE")) in.fail(expected, "WHERE belongs to a pattern; elsewhere write FILTER");
  if (in.at("GROUP")) in.fail(expected, "GROUP BY comes after RETURN's items");
  const std::vector<std::string> keywords{"match",  "optional", "where",   "filter",  "return",  "order",    "limit",
                                          "copy",   "create",   "explain", "profile", "session", "describe", "insert",
                                          "delete", "detach",   "remove",  "commit",  "rollback"};
  in.fail(expected, in.peek().kind == TokenKind::Word ? suggest_nearest(lower_case(in.peek().text), keywords) : "");
}

/// Adds the next clause, and tells whether it gives a result.
bool parse_clause(Cursor& in, ast::Clauses& clauses) {
  const std::size_t begin = in.offset();
  in.refuse_foreign(foreign_clauses);
  in.refuse_unbuilt(unbuilt_clauses);
  if (in.accept("RETURN")) {
    add_clause(in, clauses, begin, parse_return(in));
    return true;
  }
  if (in.accept("FINISH")) {
    add_clause(in, clauses, begin, ast::Finish{});
    return true;
  }
  if (at_write(in)) {
    add_clause(in, clauses, begin, parse_write(in));
    if (!in.at_end() && !in.at_any({"NEXT", ")", "}"})) return false;
    add_clause(in, clauses, begin, ast::Finish{});
    return true;
  }
  if (in.at_any({"MATCH", "OPTIONAL"})) {
    parse_match(in, clauses);
  } else if (in.accept_any({"FILTER WHERE", "FILTER"})) {
    add_clause(in, clauses, begin, ast::Filter{parse_expression(in)});
  } else if (in.accept("LET")) {
    parse_let(in, clauses);
  } else if (in.accept("FOR")) {
    add_clause(in, clauses, begin, parse_for(in));
  } else if (in.at_any({"ORDER", "OFFSET", "SKIP", "LIMIT"})) {
    add_clause(in, clauses, begin, parse_order_and_page(in));
  } else {
    fail_at_clause(in);
  }
  return false;
}

ast::Clauses parse_clauses(Cursor& in, bool needs_result) {
  ast::Clauses clauses;
  while (true) {
    const bool has_result = parse_clause(in, clauses);
    in.refuse_unbuilt(set_operators);
    if (has_result && !in.accept("NEXT")) break;
    if (!has_result && !needs_result && in.at_any({"}", ")"})) break;
  }
  in.refuse_foreign(foreign_clauses);
  if (in.at_any({"MATCH", "OPTIONAL", "FILTER", "WHERE", "LET", "FOR", "RETURN"}) || at_write(in)) {
    in.fail("the end of the query", "write NEXT to pass the result on, or ';' to start another statement");
  }
  return clauses;
}

}  // namespace

ast::Clauses parse_query(Cursor& in) { return parse_clauses(in, true); }

ast::Clauses parse_exists_body(Cursor& in) {
  const bool at_pattern =
      in.peek().kind == TokenKind::Symbol || in.at("=", 1) ||
      in.at_any({"DIFFERENT", "REPEATABLE", "WALK", "TRAIL", "SIMPLE", "ACYCLIC", "ALL", "ANY", "SHORTEST"});
  if (!at_pattern) return parse_clauses(in, false);
  ast::Clauses body;
  const std::size_t begin = in.offset();
  add_clause(in, body, begin, parse_graph_pattern(in));
  return body;
}

}  // namespace sheaf::gql

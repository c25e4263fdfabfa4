#include <string>
#include <utility>
#include <vector>

#include "base/check.h"
#include "gql/grammar.h"
#include "gql/limits.h"
#include "gql/literal.h"
#include "gql/parse_query.h"
#include "gql/parse_reference.h"

namespace sheaf::gql {
namespace {

constexpr Refusal foreign_clauses[] = {
    {"WITH", "write LET x = ... to name a value, RETURN ... NEXT to pass columns on, or CALL (x) { ... } to pass x in"},
    {"UNWIND", "write FOR x IN list"},
    {"CREATE (", "write INSERT (:Person {id: 1})"},
    {"MERGE", "write INSERT OR IGNORE or INSERT OR UPDATE"},
    {"ON CREATE", "write INSERT OR IGNORE (:Person {id: 1, name: 'Ann'}), which sets properties only on a new node"},
    {"ON MATCH", "write INSERT OR UPDATE (:Person {id: 1, name: 'Ann'}), which sets properties on an old node too"},
    {"FOREACH", "write CALL { FOR x IN list SET ... }"},
    {"LOAD CSV", "write COPY NODES Label FROM 'file.csv' KEY id, or FOR row IN read('file.csv')"},
    {"HAVING", "write RETURN ... NEXT FILTER condition RETURN *, or SELECT ... FROM ... HAVING condition"},
    {"USING", "leave it out; the planner chooses indexes and joins, and EXPLAIN shows how"},
};

constexpr Refusal batching[] = {
    {"IN TRANSACTIONS", "leave it out: a statement is one transaction, and COPY loads large files"},
    {"IN CONCURRENT", "leave it out: a statement is one transaction, and COPY loads large files"},
};

void parse_let(Cursor& in, ast::Clauses& clauses) {
  do {
    const std::size_t begin = in.offset();
    if (in.at("VALUE") && in.at_variable(1) && !in.at("TYPED", 1)) in.next();
    ast::Let let = parse_variable_head(in);
    let.value = parse_expression(in);
    append_clause(in, clauses, begin, std::move(let));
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

[[noreturn]] void fail_at_clause(const Cursor& in) {
  constexpr std::string_view expected = "a clause such as MATCH, FILTER or RETURN";
  if (at_end_of_query(in) || in.at_any({"}", ")", "NEXT", "UNION", "EXCEPT", "INTERSECT", "OTHERWISE"})) {
    in.fail("RETURN", "a query ends with RETURN, FINISH or a write");
  }
  if (in.at_any({"VALUE", "TABLE", "BINDING TABLE", "GRAPH", "PROPERTY GRAPH", "AT"})) {
    in.fail(expected, "AT and definitions come first in a query or in its braces; elsewhere write LET");
  }
  if (in.at("{")) in.fail(expected, "write CALL { ... } to run a query for each row");
  if (in.at("SELECT")) in.fail(expected, "SELECT is a whole statement; write RETURN, or put NEXT before it");
  if (in.at("YIELD")) in.fail(expected, "YIELD follows NEXT, a pattern or CALL name(...)");
  if (in.at("CREATE") && in.at("=", 2)) in.fail(expected, "write INSERT (:Person {id: 1})");
  if (in.at_any({"CREATE", "DROP"})) {
    throw_unsupported("catalog statements inside a query", in.peek().span(), "separate statements with ';'");
  }
  if (in.at("WHERE")) in.fail(expected, "WHERE belongs to a pattern; elsewhere write FILTER");
  if (in.at("GROUP")) in.fail(expected, "GROUP BY comes after RETURN's items");
  const std::vector<std::string> keywords{"match",    "optional", "where",  "filter",  "return",  "order",
                                          "limit",    "copy",     "create", "explain", "profile", "session",
                                          "describe", "insert",   "delete", "detach",  "remove",  "commit",
                                          "rollback", "call",     "select", "union",   "next"};
  in.fail(expected, in.peek().kind == TokenKind::Word ? suggest_nearest(lower_case(in.peek().text), keywords) : "");
}

ast::Name parse_scope_variable(Cursor& in) {
  if (in.at("*")) in.fail("a variable", "CALL { ... } without a list sees every variable");
  return in.variable("a variable");
}

ast::YieldItem parse_yield_item(Cursor& in) {
  const ast::Name column = in.name("a column's name");
  return {column, in.accept("AS") ? in.variable("an alias") : column};
}

/// What follows the word CALL.
ast::Clause parse_call(Cursor& in, bool optional) {
  if (!in.at_any({"(", "{"})) {
    ast::NamedCall call{.optional = optional, .procedure = parse_procedure_name(in)};
    in.expect("(");
    if (!in.at(")")) call.arguments = parse_items(in, parse_expression);
    in.expect(")");
    if (in.accept("YIELD") && !in.accept("*")) call.yields = parse_yield_items(in);
    return call;
  }
  ast::Call call{.optional = optional};
  if (in.accept("(")) {
    call.scope = in.at(")") ? std::vector<ast::Name>() : parse_items(in, parse_scope_variable);
    in.expect(")");
  }
  call.body = parse_call_body(in);
  in.refuse_foreign(batching);
  return call;
}

ast::Return parse_return(Cursor& in) {
  ast::Return result = parse_return_items(in);
  parse_group_by(in, result);
  result.order = parse_order_and_page(in);
  return result;
}

}  // namespace

void refuse_foreign_clause(const Cursor& in) { in.refuse_foreign(foreign_clauses); }

ast::Name parse_procedure_name(Cursor& in) {
  const std::size_t begin = in.offset();
  std::string name = in.accept("/") ? "/" : "";
  name += in.name("a procedure's name or '{'").text;
  while (in.at_any({".", "/"})) {
    name += in.next().text;
    name += in.name("a procedure's name").text;
  }
  return {std::move(name), in.since(begin)};
}

void parse_match(Cursor& in, ast::Clauses& clauses) {
  const std::size_t begin = in.offset();
  if (!in.accept("OPTIONAL")) {
    in.expect("MATCH");
    append_clause(in, clauses, begin, parse_graph_pattern(in));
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
    if (!in.at("MATCH")) in.fail("MATCH, CALL or '{'");
    parse_match(in, optional.body);
  }
  append_clause(in, clauses, begin, std::move(optional));
}

ast::Let parse_variable_head(Cursor& in) {
  ast::Let let{.variable = in.variable("a variable")};
  if (in.at_any({"::", "TYPED"}) || in.peek().kind == TokenKind::Word) {
    const ValueType declared = parse_value_type(in);
    let.type = declared.not_null ? declared.type.with_not_null() : declared.type;
  }
  in.expect("=");
  return let;
}

ast::Return parse_return_items(Cursor& in) {
  ast::Return result;
  result.distinct = in.accept("DISTINCT");
  if (!result.distinct && !(in.at("ALL (") && in.at("IN", 3))) in.accept("ALL");
  result.star = in.accept("*");
  if (!result.star || in.accept(",")) result.items = parse_items(in, parse_return_item);
  return result;
}

void parse_group_by(Cursor& in, ast::Return& result) {
  if (!in.accept("GROUP")) return;
  in.expect("BY");
  result.group_by = in.accept("( )") ? std::vector<ast::ExprPtr>{} : parse_items(in, parse_expression);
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

std::vector<ast::YieldItem> parse_yield_items(Cursor& in) { return parse_items(in, parse_yield_item); }

bool parse_clause(Cursor& in, ast::Clauses& clauses) {
  const std::size_t begin = in.offset();
  refuse_foreign_clause(in);
  if (in.accept_any({"FINISH", "RETURN NO BINDINGS"})) {
    append_clause(in, clauses, begin, ast::Finish{});
    return true;
  }
  if (in.accept("RETURN")) {
    append_clause(in, clauses, begin, parse_return(in));
    return true;
  }
  if (at_write(in)) {
    append_clause(in, clauses, begin, parse_write(in));
  } else if (const bool optional = in.at("OPTIONAL CALL"); in.accept_any({"OPTIONAL CALL", "CALL"})) {
    append_clause(in, clauses, begin, parse_call(in, optional));
  } else if (in.at_any({"MATCH", "OPTIONAL"})) {
    parse_match(in, clauses);
  } else if (in.accept_any({"FILTER WHERE", "FILTER"})) {
    append_clause(in, clauses, begin, ast::Filter{parse_expression(in)});
  } else if (in.accept("LET")) {
    parse_let(in, clauses);
  } else if (in.accept("FOR")) {
    append_clause(in, clauses, begin, parse_for(in));
  } else if (in.at_any({"ORDER", "OFFSET", "SKIP", "LIMIT"})) {
    append_clause(in, clauses, begin, parse_order_and_page(in));
  } else {
    fail_at_clause(in);
  }
  return false;
}

}  // namespace sheaf::gql

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "gql/grammar.h"
#include "gql/limits.h"
#include "gql/literal.h"
#include "gql/parse_call.h"
#include "gql/parse_query.h"
#include "gql/parse_reference.h"
#include "gql/typed_literal.h"

namespace sheaf::gql {
namespace {

using ast::ExprKind;
using ast::ExprPtr;

[[noreturn]] void refuse_repeated(const ast::Name& name) {
  throw Error(status::semantic_error, fmt::format("'{}' is given twice", name.text), name.span);
}

ExprPtr make_cast_node(Cursor& in, const ExprPtr& value, const ValueType& target, std::size_t begin,
                       std::string_view manner) {
  auto cast = make_node(in, ExprKind::Cast, begin, {value});
  cast->name.text = manner;
  cast->type = target.type;
  cast->not_null = target.not_null;
  return cast;
}

ExprPtr parse_parameter(Cursor& in) {
  ast::Name name = in.parameter();
  auto parameter = make_node(in, ExprKind::Parameter, name.span.begin);
  parameter->name = std::move(name);
  return parameter;
}

ExprPtr parse_variable(Cursor& in) {
  ast::Name name = in.variable("a variable");
  auto variable = make_node(in, ExprKind::Variable, name.span.begin);
  variable->name = std::move(name);
  return variable;
}

ExprPtr parse_record(Cursor& in, std::size_t begin) {
  std::vector<std::string> names;
  std::vector<ExprPtr> values;
  for (auto& [name, value] : parse_fields(in)) {
    names.push_back(std::move(name.text));
    values.push_back(std::move(value));
  }
  auto record = make_node(in, ExprKind::Record, begin, std::move(values));
  record->fields = std::move(names);
  return record;
}

/// `MAP {key: value, ...}`, whose keys are expressions too.
ExprPtr parse_map(Cursor& in, std::size_t begin) {
  std::vector<ExprPtr> keys;
  std::vector<ExprPtr> values;
  while (!in.accept("}")) {
    if (!keys.empty()) in.expect(",");
    keys.push_back(parse_operand(in));
    in.expect(":");
    values.push_back(parse_expression(in));
  }
  return make_call_node(in, "map", begin,
                        {make_call_node(in, "list", begin, keys), make_call_node(in, "list", begin, values)});
}

bool at_projection(const Cursor& in) {
  return in.at("{ .") || (in.at("{") && in.at_variable(1) && in.at_any({":", ",", "}"}, 2));
}

/// `x {.name, .*, key: value, variable}`: a record, or null if `x` is.
ExprPtr parse_projection(Cursor& in, const ExprPtr& owner) {
  const std::size_t begin = owner->span.begin;
  std::vector<std::string> names;
  std::vector<ExprPtr> values;
  bool everything = false;
  in.expect("{");
  do {
    if (in.accept(". *")) {
      everything = true;
      continue;
    }
    const std::size_t item = in.offset();
    const bool is_property = in.accept(".");
    const ast::Name name = in.name("a name");
    limits::items.check(names.size() + 1, name.span);
    if (std::ranges::contains(names, name.text)) refuse_repeated(name);
    names.push_back(name.text);
    if (!is_property && in.accept(":")) {
      values.push_back(parse_expression(in));
      continue;
    }
    auto value =
        is_property ? make_node(in, ExprKind::Property, item, {owner}) : make_node(in, ExprKind::Variable, item);
    value->name = name;
    values.push_back(std::move(value));
  } while (in.accept(","));
  in.expect("}");
  auto record = make_node(in, ExprKind::Record, begin, std::move(values));
  record->fields = std::move(names);
  if (everything)
    return make_call_node(in, "record_merge", begin, {make_call_node(in, "properties", begin, {owner}), record});
  return make_node(in, ExprKind::Case, begin,
                   {make_call_node(in, "is_null", begin, {owner}), make_literal_node(in, {}, begin), record});
}

/// One definition of `LET a = 1, b = a IN ... END`, around all that follows it.
ExprPtr parse_let(Cursor& in, std::size_t begin) {
  const Cursor::Nested nested(in);
  if (in.at_variable(1)) in.accept("VALUE");
  ast::Let head = parse_variable_head(in);
  ExprPtr value = parse_expression(in, EndsAt::In);
  if (head.type)
    value = make_cast_node(in, value, {*head.type, head.type->limits().not_null}, value->span.begin, "assign");
  ExprPtr body;
  if (in.accept(",")) {
    body = parse_let(in, in.offset());
  } else {
    in.expect("IN");
    body = parse_expression(in);
    in.expect("END");
  }
  auto let = make_node(in, ExprKind::Let, begin, {value, body});
  let->name = std::move(head.variable);
  return let;
}

/// Whether the parenthesis that comes next closes just before an edge pattern.
bool at_path_pattern(const Cursor& in) {
  std::size_t ahead = in.at_variable(1) ? 2 : 1;
  if (!in.at_any({")", ":", "{"}, ahead)) return false;
  while (!in.at_any({"(", ")"}, ahead) && !in.peek(ahead).ends_statement()) ++ahead;
  return std::ranges::any_of(std::initializer_list<std::string_view>{"-[", "->", "--", "<-[", "<--", "<->", "~", "<~"},
                             [&](std::string_view arrow) { return in.at_arrow(arrow, ahead + 1); });
}

ExprPtr parse_parenthesized(Cursor& in) {
  const std::size_t begin = in.offset();
  if (at_path_pattern(in)) {
    throw Error(status::syntax_error, "a pattern is not a value", in.peek().span(),
                "test for a match with EXISTS { (a)-[]->(b) }");
  }
  in.next();
  // Nothing else holds the inner expression yet. Its span takes in the parentheses, which operators start from.
  auto inner = std::const_pointer_cast<ast::Expr>(parse_expression(in));
  if (in.at(",")) in.fail("')'", "a list has square brackets: [1, 2]");
  in.expect(")");
  inner->span = in.since(begin);
  return inner;
}

/// Whether each WHEN of a simple CASE may evaluate its operand anew. For nested ones, that would be exponential.
bool can_repeat(const ast::Expr& operand) {
  const ExprKind kind = operand.kind;
  if (kind == ExprKind::Case || kind == ExprKind::Let || !operand.body.empty()) return false;
  if (kind == ExprKind::Call && operand.name.text == "random") return false;
  return std::ranges::all_of(operand.arguments, [](const ExprPtr& argument) { return can_repeat(*argument); });
}

/// `operand` is null in a searched CASE.
ExprPtr parse_branches(Cursor& in, const ExprPtr& operand, std::size_t begin) {
  std::vector<ExprPtr> arguments;
  in.expect("WHEN");
  do {
    const std::size_t when = in.offset();
    std::vector<ExprPtr> tests{operand ? parse_when_operand(in, operand) : parse_expression(in)};
    while (operand && in.accept(",")) tests.push_back(parse_when_operand(in, operand));
    arguments.push_back(tests.size() == 1 ? tests.front() : make_node(in, ExprKind::Or, when, tests));
    in.expect("THEN");
    arguments.push_back(parse_expression(in));
  } while (in.accept("WHEN"));
  arguments.push_back(in.accept("ELSE") ? parse_expression(in) : make_literal_node(in, {}, begin));
  in.expect("END");
  return make_node(in, ExprKind::Case, begin, std::move(arguments));
}

ExprPtr parse_case(Cursor& in, std::size_t begin) {
  if (in.at("WHEN")) return parse_branches(in, nullptr, begin);
  const auto operand = std::const_pointer_cast<ast::Expr>(parse_expression(in));
  operand->shared = can_repeat(*operand);
  if (operand->shared) return parse_branches(in, operand, begin);
  const auto variable = make_node(in, ExprKind::Variable, operand->span.begin);
  variable->name = {"(operand)", operand->span};
  auto let = make_node(in, ExprKind::Let, begin, {operand, parse_branches(in, variable, begin)});
  let->name = variable->name;
  return let;
}

ExprPtr parse_cast(Cursor& in, std::size_t begin, std::string_view manner) {
  const ExprPtr value = parse_expression(in);
  in.expect("AS");
  const ValueType target = parse_value_type(in);
  in.expect(")");
  return make_cast_node(in, value, target, begin, manner);
}

/// EXISTS, VALUE, COUNT, COLLECT or TABLE, and a body in brackets.
ExprPtr parse_subquery(Cursor& in, std::size_t begin) {
  const std::string word = lower_case(in.next().text);
  const Cursor::Nested nested(in, subquery_levels);
  const bool braces = in.at("{");
  if (!in.accept_any({"{", "("})) in.fail("'{'");
  if (in.at(".", 1)) in.fail("a pattern or MATCH", "test for a property with x.name IS NOT NULL");
  const std::uint32_t tallest_outside = in.exchange_tallest(0);
  ast::Clauses body = parse_exists_body(in);
  in.expect(braces ? "}" : ")");
  const std::uint32_t height = in.exchange_tallest(tallest_outside) + subquery_levels;
  auto subquery = make_node(in, word == "exists" ? ExprKind::Exists : ExprKind::Subquery, begin);
  subquery->name = {word, subquery->span};
  subquery->body = std::move(body);
  subquery->height = height;
  in.count_height(height, subquery->span);
  return subquery;
}

ExprPtr parse_property_exists(Cursor& in, std::size_t begin) {
  const ExprPtr element = parse_variable(in);
  in.expect(",");
  ast::Name name = in.name("a property name");
  in.expect(")");
  auto test = make_node(in, ExprKind::PropertyExists, begin, {element});
  test->name = std::move(name);
  return test;
}

/// Whether `TABLE` starts a reference to a binding table. It is not reserved, so it may also be a variable.
bool at_table_reference(const Cursor& in) {
  if (!in.at("TABLE")) return false;
  if (in.peek(1).kind == TokenKind::Parameter || (in.at("{", 1) && !in.at(".", 2))) return true;
  return in.at_variable(1) &&
         !in.at_any({"ASC",        "ASCENDING", "CALL",      "COMMIT",   "CONTAINS", "COST",     "DELETE", "DESC",
                     "DESCENDING", "DETACH",    "END",       "ENDS",     "EXCEPT",   "FROM",     "GROUP",  "HAVING",
                     "ILIKE",      "INSERT",    "INTERSECT", "LIKE",     "NEXT",     "NODETACH", "NULLS",  "OFFSET",
                     "ORDER",      "OTHERWISE", "REMOVE",    "ROLLBACK", "SELECT",   "SESSION",  "SET",    "SKIP",
                     "STARTS",     "USE",       "WITH",      "YIELD"},
                    1);
}

ExprPtr parse_word(Cursor& in) {
  const std::size_t begin = in.offset();
  if (in.accept("NULL")) return make_literal_node(in, {}, begin);
  if (in.accept("TRUE")) return make_literal_node(in, true, begin);
  if (in.accept("FALSE")) return make_literal_node(in, false, begin);
  if (in.accept("UNKNOWN")) {
    auto unknown = make_node(in, ExprKind::Cast, begin, {make_literal_node(in, {}, begin)});
    unknown->type = TypeId::Bool;
    return unknown;
  }
  if (in.accept("CASE")) return parse_case(in, begin);
  if (in.accept("CAST (")) return parse_cast(in, begin, {});
  if (in.accept("TRY_CAST (")) return parse_cast(in, begin, "try");
  if (in.at("LET") && in.at_variable(1) && in.accept("LET")) return parse_let(in, begin);
  if (in.at_any({"EXISTS", "VALUE {", "COUNT {", "COLLECT {"})) return parse_subquery(in, begin);
  if ((in.at("BINDING TABLE") && in.accept("BINDING")) || at_table_reference(in)) {
    if (in.at("{", 1)) return parse_subquery(in, begin);
    in.next();
    return in.peek().kind == TokenKind::Parameter ? parse_parameter(in) : parse_variable(in);
  }
  if (in.accept("PROPERTY_EXISTS (")) return parse_property_exists(in, begin);
  if (in.accept_any({"LIST [", "ARRAY ["})) return parse_list(in, begin);
  if (in.accept("PATH [")) return make_call_node(in, "path", begin, parse_items(in, "]"));
  if (in.at("RECORD {") && in.accept("RECORD")) return parse_record(in, begin);
  if (in.at("MAP {") && !in.at(".", 2) && in.accept("MAP {")) return parse_map(in, begin);
  if (!in.at("(", 1) && in.at_any({"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCAL_TIME", "LOCAL_TIMESTAMP",
                                   "SESSION_USER"})) {
    return make_call_node(in, lower_case(in.next().text), begin, {});
  }
  if (auto literal = parse_typed_literal(in)) return make_literal_node(in, std::move(*literal), begin);
  if (ExprPtr reference = accept_reference_value(in)) return reference;
  if (!in.at_variable()) in.fail("an expression");
  if (at_call(in)) return parse_call(in);
  const ExprPtr variable = parse_variable(in);
  return at_projection(in) ? parse_projection(in, variable) : variable;
}

}  // namespace

ExprPtr parse_primary(Cursor& in) {
  const std::size_t begin = in.offset();
  switch (in.peek().kind) {
    case TokenKind::Word:
      return parse_word(in);
    case TokenKind::Number:
      return make_literal_node(in, read_number(in.next(), false), begin);
    case TokenKind::SingleQuoted:
    case TokenKind::DoubleQuoted:
      return make_literal_node(in, unquote(in.next()), begin);
    case TokenKind::AccentQuoted:
      return parse_variable(in);
    case TokenKind::Parameter:
      return parse_parameter(in);
    default:
      if (in.at("(")) return parse_parenthesized(in);
      if (in.accept("[")) return parse_list(in, begin);
      if (in.at("{")) return parse_record(in, begin);
      in.fail("an expression", in.at("!") ? "write NOT" : "");
  }
}

std::vector<ast::PropertyTest> parse_fields(Cursor& in) {
  std::vector<ast::PropertyTest> fields;
  in.expect("{");
  if (in.accept("}")) return fields;
  do {
    ast::Name name = in.name("a name");
    limits::items.check(fields.size() + 1, name.span);
    if (std::ranges::any_of(fields, [&](const ast::PropertyTest& field) { return field.name.text == name.text; })) {
      refuse_repeated(name);
    }
    in.expect(":");
    fields.push_back({std::move(name), parse_expression(in)});
  } while (in.accept(","));
  in.expect("}");
  return fields;
}

}  // namespace sheaf::gql

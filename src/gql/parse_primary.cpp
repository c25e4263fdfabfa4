#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "gql/grammar.h"
#include "gql/limits.h"
#include "gql/literal.h"
#include "vector/scalar_text.h"

namespace sheaf::gql {
namespace {

using ast::ExprKind;
using ast::ExprPtr;

constexpr Refusal unbuilt_values[] = {
    {"VALUE {", "VALUE subqueries"},
    {"LET", "LET expressions"},
    {"SESSION_USER", "SESSION_USER"},
    {"CURRENT_TIME", "times of day"},
    {"LOCAL_TIME", "times of day"},
    {"ZONED_TIME (", "times of day"},
    {"LOCAL TIME", "times of day"},
    {"ZONED TIME", "times of day"},
    {"DURATION (", "durations"},
    {"DURATION_BETWEEN (", "durations"},
    {"CURRENT_GRAPH", "graphs as values"},
    {"CURRENT_PROPERTY_GRAPH", "graphs as values"},
    {"HOME_GRAPH", "graphs as values"},
    {"HOME_PROPERTY_GRAPH", "graphs as values"},
    {"PROPERTY GRAPH", "graphs as values"},
    {"BINDING TABLE", "binding tables as values"},
    {"PATH [", "path values"},
    {"PATH_LENGTH (", "path values"},
    {"ELEMENTS (", "path values"},
    {"NODES (", "path values"},
    {"ELEMENT_ID (", "ELEMENT_ID"},
    {"NORMALIZE (", "NORMALIZE"},
    {"STDDEV_SAMP (", "STDDEV_SAMP"},
    {"STDDEV_POP (", "STDDEV_POP"},
    {"PERCENTILE_CONT (", "PERCENTILE_CONT"},
    {"PERCENTILE_DISC (", "PERCENTILE_DISC"},
};

constexpr Refusal foreign_values[] = {
    {"COUNT {", "count the matches with OPTIONAL MATCH and count(x), or test for one with EXISTS { ... }"},
    {"TYPE (", "write labels(e), or test with e:LABEL"},
    {"TOINTEGER (", "write CAST(x AS INT)"},
    {"TOFLOAT (", "write CAST(x AS FLOAT)"},
    {"TOSTRING (", "write CAST(x AS STRING)"},
    {"TOUPPER (", "write upper(x)"},
    {"TOLOWER (", "write lower(x)"},
};

ExprPtr parse_parameter(Cursor& in) {
  const Token& token = in.next();
  if (token.text.starts_with("$$")) throw_unsupported("substituted parameters", token.span());
  std::string name(token.text.substr(1));
  if (name.starts_with('`') || name.starts_with('"')) name = unquote(token);
  if (name.empty()) throw Error(status::syntax_error, "expected a parameter's name after '$'", token.span());
  auto parameter = make_node(in, ExprKind::Parameter, token.offset);
  parameter->name = {std::move(name), token.span()};
  return parameter;
}

ExprPtr parse_variable(Cursor& in) {
  ast::Name name = in.variable("a variable");
  auto variable = make_node(in, ExprKind::Variable, name.span.begin);
  variable->name = std::move(name);
  return variable;
}

/// A type's keywords and a string, such as `DATE '2024-01-31'`; null if something else comes next.
ExprPtr parse_typed_literal(Cursor& in) {
  const std::size_t begin = in.offset();
  const bool local = in.at("LOCAL DATETIME");
  const bool zoned = in.at("ZONED DATETIME");
  if (local || zoned) in.next();
  if (!in.at_string(1)) {
    if (local || zoned) in.fail("a datetime literal");
    return nullptr;
  }
  const Span span{begin, in.peek(1).span().end};
  if (in.at("X")) throw_unsupported("byte strings", span);
  if (in.at("TIME")) throw_unsupported("times of day", span);
  if (in.at_any({"DURATION", "INTERVAL"})) throw_unsupported("durations", span);
  if (!in.at_any({"DATE", "DATETIME", "TIMESTAMP"})) return nullptr;

  const bool date = in.at("DATE");
  in.next();
  const std::string text = unquote(in.next());
  if (date) {
    if (const auto value = parse_date(text)) return make_literal_node(in, *value, begin);
    throw Error(status::invalid_datetime_format, "this is not a date", span, "write DATE '2024-01-31'");
  }
  if (const auto value = parse_local_datetime(text); value && !zoned) return make_literal_node(in, *value, begin);
  if (const auto value = parse_zoned_datetime(text); value && !local) return make_literal_node(in, *value, begin);
  throw Error(status::invalid_datetime_format, "this is not a datetime of that kind", span,
              "a local one is '2024-01-31T13:45:00'; a zoned one adds Z or an offset such as +01:00");
}

ExprPtr parse_list(Cursor& in, std::size_t begin) {
  std::vector<ExprPtr> elements;
  if (!in.at("]")) {
    do {
      elements.push_back(parse_expression(in));
    } while (in.accept(","));
  }
  if (in.at_any({"|", "WHERE"})) throw_unsupported("list comprehensions", in.since(begin));
  in.expect("]");
  return make_call_node(in, "list", begin, std::move(elements));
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

ExprPtr parse_case(Cursor& in, std::size_t begin) {
  ExprPtr operand;
  if (!in.at("WHEN")) {
    auto shared = std::const_pointer_cast<ast::Expr>(parse_expression(in));
    shared->shared = true;
    operand = shared;
  }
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

ExprPtr parse_cast(Cursor& in, std::size_t begin) {
  const ExprPtr value = parse_expression(in);
  in.expect("AS");
  const ValueType target = parse_value_type(in);
  in.expect(")");
  auto cast = make_node(in, ExprKind::Cast, begin, {value});
  cast->type = target.type;
  cast->not_null = target.not_null;
  return cast;
}

ExprPtr parse_exists(Cursor& in, std::size_t begin) {
  const Cursor::Nested nested(in, subquery_levels);
  const bool braces = in.at("{");
  if (!in.accept_any({"{", "("})) in.fail("'{'");
  if (in.at(".", 1)) in.fail("a pattern or MATCH", "test for a property with x.name IS NOT NULL");
  const std::uint32_t tallest_outside = in.exchange_tallest(0);
  ast::Clauses body = parse_exists_body(in);
  in.expect(braces ? "}" : ")");
  const std::uint32_t height = in.exchange_tallest(tallest_outside) + subquery_levels;
  auto exists = make_node(in, ExprKind::Exists, begin);
  exists->body = std::move(body);
  exists->height = height;
  in.count_height(height, exists->span);
  return exists;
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

/// `TRIM([[LEADING | TRAILING | BOTH] [character] FROM] text)`, or `TRIM(list, count)`.
ExprPtr parse_trim(Cursor& in, std::size_t begin) {
  std::string_view function = "btrim";
  const bool has_side = in.at_any({"LEADING", "TRAILING", "BOTH"}) && !in.at_any({")", "."}, 1);
  if (has_side && !in.at("BOTH")) function = in.at("LEADING") ? "ltrim" : "rtrim";
  if (has_side) in.next();

  std::vector<ExprPtr> arguments;
  if (!in.at("FROM") || in.at_any({")", "."}, 1)) arguments.push_back(parse_expression(in));
  if (in.accept("FROM")) {
    arguments.insert(arguments.begin(), parse_expression(in));
  } else if (has_side) {
    in.fail("FROM");
  } else if (in.at(",")) {
    throw_unsupported("TRIM of a list", in.since(begin), "to trim characters from a string, write btrim(text, 'xy')");
  }
  in.expect(")");
  if (arguments.size() == 2 && arguments[1]->value.type_id() == TypeId::String) {
    const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80; };
    if (std::ranges::count_if(arguments[1]->value.as<std::string>(), starts_character) != 1) {
      throw Error(status::trim_error, "TRIM takes exactly one character", arguments[1]->span,
                  "btrim, ltrim and rtrim take several");
    }
  }
  return make_call_node(in, function, begin, std::move(arguments));
}

ExprPtr parse_call(Cursor& in) {
  const Token& word = in.next();
  std::string name = lower_case(word.text);
  if (name == "collect") name = "collect_list";
  in.expect("(");
  std::vector<ExprPtr> arguments;
  const bool distinct = in.accept("DISTINCT");
  const bool quantified = distinct || (!in.at_any({")", ".", ","}, 1) && in.accept("ALL"));
  const bool counts = name == "count";
  if (quantified || !(counts ? in.accept("*") : in.at(")"))) {
    if (counts && in.at(")")) in.fail("an expression", "count rows with count(*)");
    do {
      arguments.push_back(parse_expression(in));
    } while (in.accept(","));
  }
  if (in.at("WHERE")) throw_unsupported("predicates over a list's elements", in.since(word.offset));
  in.expect(")");
  auto call = make_call_node(in, name, word.offset, std::move(arguments));
  call->name.span = word.span();
  call->distinct = distinct;
  return call;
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
  if (in.accept("CAST (")) return parse_cast(in, begin);
  if (in.accept("EXISTS")) return parse_exists(in, begin);
  if (in.accept("PROPERTY_EXISTS (")) return parse_property_exists(in, begin);
  if (in.accept("TRIM (")) return parse_trim(in, begin);
  if (in.accept_any({"LIST [", "ARRAY ["})) return parse_list(in, begin);
  if (in.at("RECORD {") && in.accept("RECORD")) return parse_record(in, begin);
  if (in.accept_any({"CURRENT_DATE ( )", "CURRENT_DATE", "DATE ( )"})) {
    return make_call_node(in, "current_date", begin, {});
  }
  if (in.accept_any({"CURRENT_TIMESTAMP ( )", "CURRENT_TIMESTAMP", "ZONED_DATETIME ( )"})) {
    return make_call_node(in, "current_timestamp", begin, {});
  }
  if (in.accept_any({"LOCAL_TIMESTAMP ( )", "LOCAL_TIMESTAMP", "LOCAL_DATETIME ( )"})) {
    return make_call_node(in, "local_timestamp", begin, {});
  }
  if (ExprPtr literal = parse_typed_literal(in)) return literal;
  in.refuse_unbuilt(unbuilt_values);
  in.refuse_foreign(foreign_values);
  if (!in.at_variable()) in.fail("an expression");
  return in.at("(", 1) ? parse_call(in) : parse_variable(in);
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
      throw Error(status::semantic_error, fmt::format("'{}' is given twice", name.text), name.span);
    }
    in.expect(":");
    fields.push_back({std::move(name), parse_expression(in)});
  } while (in.accept(","));
  in.expect("}");
  return fields;
}

}  // namespace sheaf::gql

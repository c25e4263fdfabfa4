// What a procedure declares: parameters, columns and variables.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gql/assignment.h"
#include "gql/limits.h"
#include "gql/literal.h"
#include "gql/parse_catalog.h"
#include "gql/procedure/parse.h"

namespace sheaf::gql {
namespace {

using procedure::AggregatorKind;
using procedure::AggregatorType;
using Kind = ast::Declaration::Kind;

Type parse_type(Cursor& in) {
  const ValueType written = parse_value_type(in);
  return written.type.with_not_null(written.not_null);
}

Field& parse_field(Cursor& in, std::vector<Field>& fields) {
  ast::Name name = in.name("a name");
  limits::items.check(fields.size() + 1, name.span);
  if (std::ranges::contains(fields, name.text, &Field::name)) {
    throw Error(status::semantic_error, fmt::format("'{}' is declared twice", name.text), name.span);
  }
  return fields.emplace_back(std::move(name.text), parse_type(in));
}

std::vector<Field> parse_columns(Cursor& in) {
  std::vector<Field> fields;
  do {
    parse_field(in, fields);
  } while (in.accept(","));
  return fields;
}

std::optional<Value> accept_default(Cursor& in, const Type& type) {
  if (!in.accept_any({"DEFAULT", "="})) return std::nullopt;
  const std::size_t begin = in.offset();
  const Value written = parse_default(in);
  const ExprPtr value = make_assignment(make_literal(written), type, in.since(begin));
  if (value->kind == ExprKind::Constant) return value->value;
  throw Error(status::invalid_value_type, fmt::format("this default does not fit {}", type.to_string()),
              in.since(begin));
}

ast::ProcedureParameter parse_parameter(Cursor& in) {
  ast::ProcedureParameter parameter{.name = in.variable("a parameter's name")};
  parameter.is_options = in.accept("OPTIONS");
  if (!parameter.is_options) {
    parameter.type = parse_type(in);
    parameter.otherwise = accept_default(in, parameter.type);
    return parameter;
  }
  std::vector<Field> keys;
  Record defaults;
  in.expect("{");
  do {
    const Field& key = parse_field(in, keys);
    defaults.emplace_back(key.name, accept_default(in, key.type).value_or(Value()));
  } while (in.accept(","));
  in.expect("}");
  parameter.type = Type::record(std::move(keys));
  parameter.otherwise = std::move(defaults);
  return parameter;
}

std::optional<AggregatorKind> aggregator_at(const Cursor& in) {
  return in.peek().kind == TokenKind::Word ? procedure::find_aggregator_kind(in.peek().text) : std::nullopt;
}

void parse_top_k(Cursor& in, AggregatorType& type) {
  constexpr std::int64_t most = 1 << 20;
  const Value count = in.peek().kind == TokenKind::Number ? read_number(in.peek(), false) : Value();
  if (count.type_id() != TypeId::Int64 || count.as<std::int64_t>() < 1 || count.as<std::int64_t>() > most) {
    in.fail(fmt::format("how many to keep, from 1 to {}", most));
  }
  in.next();
  type.capacity = static_cast<std::uint32_t>(count.as<std::int64_t>());
  std::vector<Field> fields;
  in.expect(",");
  do {
    parse_field(in, fields);
    type.descending.push_back(!in.accept_any({"ASC", "ASCENDING"}) && in.accept_any({"DESC", "DESCENDING"}));
  } while (in.accept(","));
  type.element = Type::record(std::move(fields));
}

/// It leaves a closing `>=`, which is one token, to the caller.
AggregatorType parse_aggregator_type(Cursor& in) {
  const Cursor::Nested nested(in);
  const std::size_t begin = in.offset();
  const std::optional<AggregatorKind> kind = aggregator_at(in);
  if (!kind) in.fail("an aggregator such as SumAgg<INT64>, MinAgg<DOUBLE> or OrAgg");
  in.next();
  AggregatorType type{.kind = *kind};
  if (kind == AggregatorKind::And || kind == AggregatorKind::Or) return type;
  in.expect("<");
  if (kind == AggregatorKind::TopK) {
    parse_top_k(in, type);
  } else {
    type.element = parse_type(in);
  }
  if (kind == AggregatorKind::Map) {
    in.expect(",");
    type.mapped = std::make_shared<AggregatorType>(parse_aggregator_type(in));
  }
  if (!in.at(">=")) in.expect(">");
  procedure::validate(type, in.since(begin));
  return type;
}

ast::Declaration parse_aggregator(Cursor& in, Kind kind, ast::Name name) {
  ast::Declaration declared{.kind = kind, .name = std::move(name), .aggregator = parse_aggregator_type(in)};
  if (in.accept_any({"=", ">="})) declared.value = parse_expression(in);
  if (declared.aggregator.is_plain() && !declared.value) {
    throw Error(status::syntax_error, fmt::format("{} needs a start value", declared.aggregator.to_string()),
                in.since(declared.name.span.begin), "write it after '='");
  }
  if (!declared.aggregator.is_plain() && declared.value) {
    throw Error(status::syntax_error, fmt::format("{} starts empty", declared.aggregator.to_string()),
                declared.value->span, "add to it with SET and +=");
  }
  return declared;
}

ast::Declaration parse_table(Cursor& in) {
  ast::Declaration table{.kind = Kind::Table, .name = in.variable("a name for the table")};
  in.accept_any({"TYPED", "::"});
  in.accept_any({"BINDING TABLE", "TABLE"});
  if (!in.accept("{")) in.fail("the table's columns", "write TABLE t TYPED TABLE {id INT64}, and fill it with EXPORT");
  table.type = Type::record(parse_columns(in));
  in.expect("}");
  return table;
}

}  // namespace

bool at_declaration(const Cursor& in) {
  return in.at_any({"VALUE", "NODE VALUE", "TABLE", "BINDING TABLE", "FILE", "GRAPH"});
}

ast::Declaration parse_declaration(Cursor& in) {
  in.count_clause();
  if (in.at("FILE")) throw_unsupported("FILE", in.peek().span(), "return the rows, and write COPY (CALL ...) TO");
  if (in.at("GRAPH")) throw_unsupported("GRAPH in a procedure", in.peek().span(), "it runs on its caller's graph");
  if (in.accept_any({"BINDING TABLE", "TABLE"})) return parse_table(in);
  const bool per_node = in.accept("NODE");
  in.expect("VALUE");
  ast::Name name = in.variable("a variable");
  in.accept_any({"TYPED", "::"});
  if (per_node || aggregator_at(in)) return parse_aggregator(in, per_node ? Kind::PerNode : Kind::Global, name);
  if (in.accept("ACTIVE_SET")) return {.kind = Kind::Set, .name = std::move(name)};
  ast::Declaration scalar{.name = std::move(name)};
  if (!in.at("=")) scalar.type = parse_type(in);
  if (in.accept("=")) scalar.value = parse_expression(in);
  return scalar;
}

void parse_signature(Cursor& in, ast::ProcedureDefinition& definition) {
  std::vector<ast::ProcedureParameter>& parameters = definition.parameters;
  in.expect("(");
  while (!in.accept(")")) {
    if (!parameters.empty()) in.expect(",");
    ast::ProcedureParameter next = parse_parameter(in);
    limits::items.check(parameters.size() + 1, next.name.span);
    if (std::ranges::contains(parameters, next.name.text, [](const auto& earlier) { return earlier.name.text; })) {
      throw Error(status::semantic_error, fmt::format("'{}' is declared twice", next.name.text), next.name.span);
    }
    if (!next.otherwise && !parameters.empty() && parameters.back().otherwise) {
      throw Error(status::semantic_error, "this parameter needs a default, as the one before it has one",
                  next.name.span);
    }
    parameters.push_back(std::move(next));
  }
  if (!in.accept("RETURNS") || in.accept("( )")) return;
  const bool bracketed = in.accept("(");
  definition.results = parse_columns(in);
  if (bracketed) in.expect(")");
}

}  // namespace sheaf::gql

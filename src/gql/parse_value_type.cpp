#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gql/grammar.h"
#include "gql/limits.h"

namespace sheaf::gql {
namespace {

// A spelling comes before those that it starts with.
constexpr std::pair<std::string_view, TypeId> simple_types[] = {
    {"BOOL", TypeId::Bool},
    {"BOOLEAN", TypeId::Bool},
    {"INT", TypeId::Int64},
    {"INT64", TypeId::Int64},
    {"INTEGER", TypeId::Int64},
    {"INTEGER64", TypeId::Int64},
    {"BIGINT", TypeId::Int64},
    {"BIG INTEGER", TypeId::Int64},
    {"FLOAT", TypeId::Float64},
    {"FLOAT64", TypeId::Float64},
    {"DOUBLE PRECISION", TypeId::Float64},
    {"DOUBLE", TypeId::Float64},
    {"STRING", TypeId::String},
    {"VARCHAR", TypeId::String},
    {"DATE", TypeId::Date},
    {"ZONED DATETIME", TypeId::ZonedDateTime},
    {"TIMESTAMP WITH TIME ZONE", TypeId::ZonedDateTime},
    {"TIMESTAMP WITHOUT TIME ZONE", TypeId::LocalDateTime},
    {"TIMESTAMP", TypeId::LocalDateTime},
    {"LOCAL DATETIME", TypeId::LocalDateTime},
    {"DATETIME", TypeId::LocalDateTime},
    {"NULL", TypeId::Null},
};

[[noreturn]] void refuse_type(const Cursor& in) {
  const auto refuse = [&](std::string_view hint) {
    throw_unsupported(fmt::format("the type {}", in.peek().text), in.peek().span(), hint);
  };
  if (in.at_any({"INT8",      "INT16",     "INT32",      "INT128",     "INT256",  "SMALLINT", "SMALL",  "INTEGER8",
                 "INTEGER16", "INTEGER32", "INTEGER128", "INTEGER256", "UINT",    "UINT8",    "UINT16", "UINT32",
                 "UINT64",    "UINT128",   "UINT256",    "USMALLINT",  "UBIGINT", "UNSIGNED"})) {
    refuse("the one integer type is INT64");
  }
  if (in.at_any({"FLOAT16", "FLOAT32", "FLOAT128", "FLOAT256", "REAL", "DECIMAL", "DEC"})) {
    refuse("the one type for fractions is FLOAT64");
  }
  if (in.at_any({"ZONED TIME", "LOCAL TIME", "TIME"})) throw_unsupported("times of day", in.peek().span());
  if (in.at_any({"CHAR", "BYTES", "BINARY", "VARBINARY", "DURATION", "PATH", "GRAPH", "PROPERTY GRAPH", "TABLE",
                 "BINDING TABLE"})) {
    refuse("");
  }
  in.fail("a type such as INT64, FLOAT64, STRING, BOOL, DATE or LIST<STRING>");
}

Type nullable(const ValueType& part, Span span) {
  if (part.not_null) throw_unsupported("NOT NULL inside a list or record type", span);
  return part.type;
}

Type parse_part(Cursor& in) {
  const std::size_t begin = in.offset();
  const ValueType part = parse_value_type(in);
  return nullable(part, in.since(begin));
}

Type parse_record_type(Cursor& in) {
  if (!in.accept("{")) throw_unsupported("record types without fields", in.peek().span());
  std::vector<Field> fields;
  while (!in.accept("}")) {
    if (!fields.empty()) in.expect(",");
    ast::Name name = in.name("a field name");
    limits::items.check(fields.size() + 1, name.span);
    if (std::ranges::contains(fields, name.text, &Field::name)) {
      throw Error(status::semantic_error, fmt::format("field '{}' is declared twice", name.text), name.span);
    }
    fields.push_back({std::move(name.text), parse_part(in)});
  }
  return Type::record(std::move(fields));
}

Type parse_element_type(Cursor& in, TypeId kind) {
  if (in.at_any({":", "{", "TYPE"})) throw_unsupported("closed node and edge types as value types", in.peek().span());
  return kind;
}

Type parse_base_type(Cursor& in) {
  const std::size_t begin = in.offset();
  const bool any = in.accept("ANY");
  if (in.accept_any({"NODE", "VERTEX"})) return parse_element_type(in, TypeId::Node);
  if (in.accept_any({"EDGE", "RELATIONSHIP"})) return parse_element_type(in, TypeId::Edge);
  if (in.accept("RECORD") || (!any && in.at("{"))) return parse_record_type(in);
  if (in.accept("PROPERTY VALUE")) return TypeId::Any;
  if (any && !in.at_any({"GRAPH", "PROPERTY GRAPH"})) {
    in.accept("VALUE");
    in.refuse_unbuilt("<", "union types");
    return TypeId::Any;
  }
  if (in.accept_any({"LIST", "ARRAY"})) {
    if (!in.accept("<")) return Type::list(TypeId::Any);
    Type list = Type::list(parse_part(in));
    in.expect(">");
    return list;
  }
  in.accept("SIGNED");
  for (const auto& [spelling, id] : simple_types) {
    if (!in.accept(spelling)) continue;
    if (in.at("(")) throw_unsupported("types with a length or precision", in.since(begin), "leave the parentheses out");
    return id;
  }
  refuse_type(in);
}

}  // namespace

ValueType parse_value_type(Cursor& in) {
  const Cursor::Nested nested(in);
  in.accept_any({"::", "TYPED"});
  const std::size_t begin = in.offset();
  if (in.accept("NOTHING")) return {.type = TypeId::Null, .not_null = true};
  ValueType result{.type = parse_base_type(in), .not_null = false};
  for (int suffixes = 0;; ++suffixes) {
    in.refuse_unbuilt("[", "list types with a length");
    result.not_null = in.accept("NOT NULL");
    in.refuse_unbuilt("|", "union types");
    if (!in.at_any({"LIST", "ARRAY"})) return result;
    if (suffixes > 0) throw_unsupported("a repeated LIST suffix", in.peek().span(), "write LIST<LIST<type>>");
    result.type = Type::list(nullable(result, in.since(begin)));
    in.next();
  }
}

}  // namespace sheaf::gql

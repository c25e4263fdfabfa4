#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gql/grammar.h"
#include "gql/limits.h"
#include "gql/literal.h"
#include "gql/parse_catalog.h"
#include "vector/conform.h"
#include "vector/conversion.h"
#include "vector/type_name.h"

namespace sheaf::gql {
namespace {

Type parse_type(Cursor& in);

Type open_record() { return Type::any_of({TypeId::Record}); }

std::optional<std::string_view> scalar_name_at(const Cursor& in, std::size_t ahead) {
  if (in.peek(ahead).kind != TokenKind::Word) return std::nullopt;
  for (const std::string_view name : scalar_type_names()) {
    if (in.at(name, ahead)) return name;
  }
  return std::nullopt;
}

std::uint64_t parse_size(Cursor& in) {
  if (in.peek().kind != TokenKind::Number) in.fail("a whole number");
  const Value size = read_number(in.peek(), false);
  if (size.type_id() != TypeId::Int64) in.fail("a whole number");
  in.next();
  return static_cast<std::uint64_t>(size.as<std::int64_t>());
}

Type parse_scalar_type(Cursor& in, std::string_view name) {
  const std::size_t begin = in.offset();
  in.expect(name);
  std::vector<std::uint64_t> numbers;
  if (in.accept("(")) {
    if (name == "DURATION") in.fail("DAY TO SECOND or YEAR TO MONTH");
    numbers.push_back(parse_size(in));
    if (in.accept(",")) numbers.push_back(parse_size(in));
    in.expect(")");
  }
  try {
    return named_scalar_type(name, numbers);
  } catch (const Error& error) {
    throw Error(error.gqlstatus(), error.message(), in.since(begin));
  }
}

Type parse_field_types(Cursor& in) {
  in.expect("{");
  std::vector<Field> fields;
  while (!in.accept("}")) {
    if (!fields.empty()) in.expect(",");
    ast::Name name = in.name("a field name");
    limits::items.check(fields.size() + 1, name.span);
    if (std::ranges::contains(fields, name.text, &Field::name)) {
      throw Error(status::semantic_error, fmt::format("field '{}' is declared twice", name.text), name.span);
    }
    in.accept_any({"::", "TYPED"});
    fields.push_back({std::move(name.text), parse_type(in)});
  }
  return Type::record(std::move(fields));
}

void parse_labels(Cursor& in, std::vector<std::string>& labels) {
  // An IS that goes on with a predicate belongs to the expression around the type.
  if (in.at_any({"IS NOT", "IS NULL", "IS TRUE", "IS FALSE", "IS UNKNOWN", "IS TYPED", "IS ::"})) return;
  if (!in.accept_any({":", "IS", "LABELS", "LABEL"})) return;
  do {
    limits::items.check(labels.size() + 1, in.peek().span());
    labels.push_back(in.name("a label").text);
  } while (in.accept("&"));
}

/// The labels and properties of a node or an edge type.
Type parse_filler(Cursor& in, TypeId kind) {
  std::vector<std::string> labels;
  parse_labels(in, labels);
  if (in.accept_any({"=>", "IMPLIES"})) parse_labels(in, labels);
  return Type::reference(kind, std::move(labels), in.at("{") ? parse_field_types(in) : Type());
}

Type parse_node_pattern(Cursor& in) {
  in.expect("(");
  if (in.at_variable()) in.next();
  Type node = parse_filler(in, TypeId::Node);
  in.expect(")");
  return node;
}

/// A node type in parentheses, or an edge type between two.
Type parse_element_pattern(Cursor& in) {
  const std::size_t begin = in.offset();
  Type node = parse_node_pattern(in);
  for (const auto& [open, close] : {std::pair("-[", "]->"), std::pair("<-[", "]-"), std::pair("~[", "]~")}) {
    if (!in.accept_arrow(open)) continue;
    Type edge = parse_filler(in, TypeId::Edge);
    if (!in.accept_arrow(close)) in.fail(fmt::format("'{}'", close));
    if (is_constrained(parse_node_pattern(in)) || is_constrained(node)) {
      throw_unsupported("end point types in the type of an edge value", in.since(begin),
                        "write EDGE :Label, and test the end points on their own");
    }
    return edge;
  }
  return node;
}

/// What follows NODE or EDGE.
Type parse_element_phrase(Cursor& in, TypeId kind) {
  // The type's name tells nothing outside a graph type.
  if (in.accept("TYPE") && in.at_variable()) in.next();
  return in.at("(") ? parse_element_pattern(in) : parse_filler(in, kind);
}

Type union_of(std::span<const Type> parts) {
  if (parts.size() == 1) return parts[0];
  const bool not_null = std::ranges::none_of(parts, [](const Type& part) { return conforms({}, part); });
  std::vector<Type> members;
  for (const Type& part : parts) {
    if (part.id() != TypeId::Any || part.members().empty()) {
      members.push_back(part.with_not_null(false));
    } else {
      members.append_range(part.members());
    }
  }
  return Type::any_of(std::move(members)).with_not_null(not_null);
}

Type parse_list_length(Cursor& in, const Type& list) {
  if (!in.at("[") || in.peek(1).kind != TokenKind::Number) return list;
  const std::size_t begin = in.next().offset;
  const std::uint64_t length = parse_size(in);
  in.expect("]");
  if (length == 0 || length > TypeLimits::unbounded) {
    throw Error(status::semantic_error, "a list type takes a length of 1 to 2^32 - 1", in.since(begin));
  }
  return list.with({.max_length = static_cast<std::uint32_t>(length)});
}

bool accept_list(Cursor& in) { return in.accept_any({"LIST", "ARRAY", "GROUP LIST", "GROUP ARRAY"}); }

Type parse_enclosed(Cursor& in) {
  Type type = parse_type(in);
  in.expect(">");
  return type;
}

Type parse_map_type(Cursor& in) {
  if (!in.accept("<")) return Type::map(TypeId::Any, TypeId::Any);
  const Type key = parse_type(in);
  in.expect(",");
  return Type::map(key.with_not_null(false), parse_enclosed(in));
}

Type parse_base_type(Cursor& in) {
  if (const auto name = scalar_name_at(in, 0)) return parse_scalar_type(in, *name);
  if (accept_list(in)) return parse_list_length(in, Type::list(in.accept("<") ? parse_enclosed(in) : TypeId::Any));
  if (in.accept("MAP")) return parse_map_type(in);
  if (in.accept("PATH")) return Type::path();
  if (in.at("{")) return parse_field_types(in);
  if (in.at("(")) return parse_element_pattern(in);
  // As a value, a binding table is a list of records.
  if (in.accept_any({"BINDING TABLE", "TABLE"})) return Type::list(in.at("{") ? parse_field_types(in) : open_record());
  const bool any = in.accept("ANY");
  if (in.accept_any({"NODE", "VERTEX"})) return parse_element_phrase(in, TypeId::Node);
  if (in.at_any({"EDGE", "RELATIONSHIP"}, 1)) in.accept_any({"DIRECTED", "UNDIRECTED"});
  if (in.accept_any({"EDGE", "RELATIONSHIP"})) return parse_element_phrase(in, TypeId::Edge);
  if (in.accept("RECORD")) return in.at("{") ? parse_field_types(in) : open_record();
  if (in.accept("PROPERTY VALUE")) return Type(TypeId::Any).with({.property_value = true});
  if (in.accept_any({"PROPERTY GRAPH", "GRAPH"})) {
    if (in.at("{")) parse_graph_type(in);
    return TypeId::String;  // A reference to a graph is its path.
  }
  if (any) {
    in.accept("VALUE");
    return in.accept("<") ? parse_enclosed(in) : TypeId::Any;
  }
  if (in.at_any({"FLOAT128", "FLOAT256"})) {
    throw_unsupported(fmt::format("the type {}", in.peek().text), in.peek().span(),
                      "the widest float is FLOAT64; DECIMAL has up to 76 digits");
  }
  in.fail("a type such as INT64, FLOAT64, STRING, BOOL, DATE or LIST<STRING>");
}

Type parse_member(Cursor& in) {
  Type type = parse_base_type(in);
  for (std::uint32_t lists = 1;; ++lists) {
    if (in.accept("NOT NULL")) type = type.with_not_null();
    if (!accept_list(in)) return type;
    const Cursor::Nested nested(in, lists);
    type = parse_list_length(in, Type::list(std::move(type)));
  }
}

/// In `[x IN list WHERE x IS TYPED INT | date(x)]` the bar is not the type's.
bool at_next_member(const Cursor& in) {
  if (!in.at("|")) return false;
  if (in.at_any({"LIST", "ARRAY", "GROUP", "PATH", "ANY", "NODE", "VERTEX", "EDGE", "RELATIONSHIP", "RECORD",
                 "PROPERTY", "MAP <"},
                1)) {
    return true;
  }
  if (in.at("{", 1)) return !in.at(":", 3);
  if (!scalar_name_at(in, 1) || in.at_string(2)) return false;
  return !in.at("(", 2) || in.peek(3).kind == TokenKind::Number || in.at_any({"DAY TO", "YEAR TO"}, 3);
}

Type parse_type(Cursor& in) {
  const Cursor::Nested nested(in);
  std::vector<Type> parts{parse_member(in)};
  while (at_next_member(in)) {
    limits::items.check(parts.size() + 1, in.next().span());
    parts.push_back(parse_member(in));
  }
  return union_of(parts);
}

/// Only the binder can test labels and properties, and it does so for a whole value.
bool holds_closed_reference(const Type& type) {
  const auto is_or_holds = [](const Type& part) {
    return part.is_element() ? is_constrained(part.with_not_null(false)) : holds_closed_reference(part);
  };
  if (type.id() == TypeId::List || type.id() == TypeId::Map) return is_or_holds(type.element());
  return std::ranges::any_of(type.members(), is_or_holds) ||
         std::ranges::any_of(type.fields(), is_or_holds, &Field::type);
}

}  // namespace

ValueType parse_value_type(Cursor& in) {
  in.accept_any({"::", "TYPED"});
  const std::size_t begin = in.offset();
  const Type type = parse_type(in);
  if (holds_closed_reference(type)) {
    throw_unsupported("node and edge types with labels or properties inside another type", in.since(begin),
                      "write NODE or EDGE there, and test each element");
  }
  return {.type = type.with_not_null(false), .not_null = type.limits().not_null};
}

}  // namespace sheaf::gql

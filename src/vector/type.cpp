#include "sheaf/type.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "vector/scalar_text.h"

namespace sheaf {
namespace {

std::vector<Field> path_fields(Type node, Type edge) {
  return {{.name = "nodes", .type = Type::list(std::move(node))},
          {.name = "edges", .type = Type::list(std::move(edge))}};
}

std::string spell_exact(const Type& type) {
  const TypeLimits& limits = type.limits();
  const std::string_view integer = limits.is_unsigned ? "UINT" : "INT";
  if (!type.is_integer()) {
    return limits.precision == 0 ? "DECIMAL" : fmt::format("DECIMAL({}, {})", limits.precision, limits.scale);
  }
  if (limits.precision > 0) return fmt::format("{}({})", integer, limits.precision);
  return fmt::format("{}{}", integer, limits.bits == 0 ? 64 : limits.bits);
}

std::string spell_length(std::string_view varying, std::string_view fixed, const TypeLimits& limits) {
  if (limits.min_length == limits.max_length) return fmt::format("{}({})", fixed, limits.max_length);
  if (limits.min_length > 0) return fmt::format("{}({}, {})", varying, limits.min_length, limits.max_length);
  if (limits.max_length == TypeLimits::unbounded) return std::string(varying);
  return fmt::format("{}({})", varying, limits.max_length);
}

std::string spell_fields(std::span<const Field> fields) {
  std::string text = "{";
  for (const char* separator = ""; const Field& field : fields) {
    text += std::exchange(separator, ", ");
    append_name(text, field.name);
    text += " " + field.type.to_string();
  }
  return text + "}";
}

std::string spell_reference(const Type& type) {
  std::string text = type.id() == TypeId::Node ? "NODE" : "EDGE";
  for (const char* separator = " :"; const std::string& label : type.labels()) {
    text += std::exchange(separator, "&");
    append_name(text, label);
  }
  return type.members().empty() ? text : text + " " + spell_fields(type.members()[0].fields());
}

std::string spell_union(const Type& type) {
  if (type.members().empty()) return type.limits().property_value ? "ANY PROPERTY VALUE" : "ANY";
  if (type.members().size() == 1) return type.members()[0].to_string();
  return fmt::format("ANY<{}>", fmt::join(type.members() | std::views::transform(&Type::to_string), " | "));
}

std::string spell_nullable(const Type& type) {
  static constexpr std::array temporal_names{
      "DATE",       "LOCAL DATETIME",          "ZONED DATETIME",         "LOCAL TIME",
      "ZONED TIME", "DURATION(DAY TO SECOND)", "DURATION(YEAR TO MONTH)"};
  const TypeLimits& limits = type.limits();
  switch (type.id()) {
    case TypeId::Null:
      return "NULL";
    case TypeId::Bool:
      return "BOOL";
    case TypeId::Int64:
    case TypeId::Decimal:
      return spell_exact(type);
    case TypeId::Float64:
      return fmt::format("FLOAT{}", limits.bits == 0 ? 64 : limits.bits);
    case TypeId::String:
      return spell_length("STRING", "CHAR", limits);
    case TypeId::Bytes:
      return spell_length("BYTES", "BINARY", limits);
    case TypeId::List:
      return fmt::format("LIST<{}>{}", type.element().to_string(),
                         limits.max_length == TypeLimits::unbounded ? "" : fmt::format("[{}]", limits.max_length));
    case TypeId::Record:
      return type == Type(TypeId::Record).with(limits) ? "RECORD" : "RECORD " + spell_fields(type.fields());
    case TypeId::Map:
      return fmt::format("MAP<{}, {}>", type.element().fields()[0].type.to_string(),
                         type.element().fields()[1].type.to_string());
    case TypeId::Any:
      return spell_union(type);
    case TypeId::Node:
    case TypeId::Edge:
      return spell_reference(type);
    case TypeId::Path:
      return "PATH";
    default:
      return temporal_names[static_cast<std::size_t>(type.id()) - static_cast<std::size_t>(TypeId::Date)];
  }
}

}  // namespace

struct Type::Detail {
  std::vector<Field> fields;  // A list or a map has one, without a name.
  std::vector<ElementKind> kinds;
  std::vector<Type> members;
  std::vector<std::string> labels;
  bool operator==(const Detail&) const = default;
};

Type::Type(TypeId id, Detail detail) : id_(id), detail_(std::make_shared<const Detail>(std::move(detail))) {}

Type Type::integer(unsigned bits, bool is_unsigned) {
  if (bits == 64 && !is_unsigned) return TypeId::Int64;
  return Type(bits < 64 ? TypeId::Int64 : TypeId::Decimal)
      .with({.bits = static_cast<std::uint16_t>(bits), .is_unsigned = is_unsigned});
}

Type Type::floating(unsigned bits) {
  return Type(TypeId::Float64).with({.bits = static_cast<std::uint16_t>(bits == 64 ? 0 : bits)});
}

Type Type::decimal(unsigned precision, unsigned scale) {
  return Type(TypeId::Decimal)
      .with({.precision = static_cast<std::uint8_t>(precision), .scale = static_cast<std::uint8_t>(scale)});
}

Type Type::list(Type element) { return {TypeId::List, {.fields = {{.name = {}, .type = std::move(element)}}}}; }

Type Type::record(std::vector<Field> fields) { return {TypeId::Record, {.fields = std::move(fields)}}; }

Type Type::map(Type key, Type value) {
  Type entry = record({{.name = "key", .type = std::move(key)}, {.name = "value", .type = std::move(value)}});
  return {TypeId::Map, {.fields = {{.name = {}, .type = std::move(entry)}}}};
}

Type Type::any_of(std::vector<Type> members) {
  if (members.empty()) return TypeId::Any;
  return {TypeId::Any, {.members = std::move(members)}};
}

Type Type::path(Type node, Type edge) {
  if (!node.is_loaded_element() && !edge.is_loaded_element()) return path();
  return {TypeId::Path, {.fields = path_fields(std::move(node), std::move(edge))}};
}

Type Type::reference(TypeId id, std::vector<std::string> labels, Type properties) {
  Detail detail{.labels = std::move(labels)};
  if (properties.id() == TypeId::Record) detail.members.push_back(std::move(properties));
  if (detail.labels.empty() && detail.members.empty()) return id;
  return {id, std::move(detail)};
}

Type Type::loaded_element(TypeId id, std::vector<Field> fields, std::vector<ElementKind> kinds) {
  Type type(id, {.fields = std::move(fields), .kinds = std::move(kinds)});
  type.loaded_ = true;
  return type;
}

Type Type::with(const TypeLimits& limits) const {
  Type type = *this;
  type.limits_ = limits;
  return type;
}

Type Type::with_not_null(bool not_null) const {
  Type type = *this;
  type.limits_.not_null = not_null;
  return type;
}

Type Type::unconstrained() const {
  if (id_ == TypeId::Decimal || id_ == TypeId::Path || loaded_) return with_not_null(false);
  if (!detail_ || detail_->fields.empty()) return id_ == TypeId::Record ? with({}) : Type(id_);
  const auto is_free = [](const Field& field) { return field.type.unconstrained() == field.type; };
  // Only one level is looked at twice, or deep types would take exponential time.
  const auto is_flat = [](const Field& field) { return !field.type.is_nested(); };
  if (std::ranges::all_of(detail_->fields, is_flat) && std::ranges::all_of(detail_->fields, is_free)) return with({});
  std::vector<Field> fields = detail_->fields;
  for (Field& field : fields) field.type = field.type.unconstrained();
  return {id_, {.fields = std::move(fields)}};
}

const Type& Type::element() const {
  if ((id_ == TypeId::List || id_ == TypeId::Map) && detail_) return detail_->fields[0].type;
  static const Type any(TypeId::Any);
  static const Type any_map = map(any, any);
  return id_ == TypeId::Map ? any_map.element() : any;
}

std::span<const Field> Type::fields() const {
  if (id_ == TypeId::Path && !detail_) {
    static const std::vector<Field> references = path_fields(TypeId::Node, TypeId::Edge);
    return references;
  }
  if (!detail_ || id_ == TypeId::List || id_ == TypeId::Map) return {};
  return detail_->fields;
}

std::span<const ElementKind> Type::kinds() const {
  if (!detail_) return {};
  return detail_->kinds;
}

std::span<const Type> Type::members() const {
  if (!detail_) return {};
  return detail_->members;
}

std::span<const std::string> Type::labels() const {
  if (!detail_) return {};
  return detail_->labels;
}

std::string Type::to_string() const {
  if (!limits_.not_null) return spell_nullable(*this);
  return id_ == TypeId::Null ? "NOTHING" : spell_nullable(*this) + " NOT NULL";
}

bool Type::operator==(const Type& other) const {
  return id_ == other.id_ && loaded_ == other.loaded_ && limits_ == other.limits_ &&
         (detail_ == other.detail_ || (detail_ && other.detail_ && *detail_ == *other.detail_));
}

}  // namespace sheaf

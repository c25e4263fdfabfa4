#include "lake/iceberg/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "vector/arrow_decimal.h"
#include "vector/exact_value.h"
#include "vector/scalar_text.h"
#include "vector/vector.h"

namespace sheaf::lake::iceberg {
namespace {

constexpr std::int64_t day_micros = 86'400'000'000;

/// Of `decimal(9, 2)`.
Type decimal_type(std::string text) {
  constexpr std::int64_t most_digits = 38;
  std::erase(text, ' ');
  const std::size_t open = text.find('(') + 1;
  const std::size_t comma = std::min(text.find(','), text.size() - 1);
  const std::int64_t precision = parse_integer(text.substr(open, comma - open)).value_or(0);
  const std::int64_t scale = parse_integer(text.substr(comma + 1, text.size() - comma - 2)).value_or(-1);
  if (precision < 1 || precision > most_digits || scale < 0 || scale > precision || !text.ends_with(')')) {
    throw Malformed{fmt::format("{} is not a valid type", show_value(text))};
  }
  return Type::decimal(static_cast<unsigned>(precision), static_cast<unsigned>(scale));
}

void set_primitive(SchemaField& field, const std::string& name) {
  constexpr auto plain = std::to_array<std::pair<std::string_view, TypeId>>({{"boolean", TypeId::Bool},
                                                                             {"long", TypeId::Int64},
                                                                             {"double", TypeId::Float64},
                                                                             {"date", TypeId::Date},
                                                                             {"time", TypeId::LocalTime},
                                                                             {"timestamp", TypeId::LocalDateTime},
                                                                             {"timestamp_ns", TypeId::LocalDateTime},
                                                                             {"timestamptz", TypeId::ZonedDateTime},
                                                                             {"timestamptz_ns", TypeId::ZonedDateTime},
                                                                             {"string", TypeId::String},
                                                                             {"uuid", TypeId::String},
                                                                             {"binary", TypeId::Bytes},
                                                                             {"unknown", TypeId::Null}});
  field.is_uuid = name == "uuid";
  field.counts_nanos = name.ends_with("_ns");
  const auto* found = std::ranges::find(plain, name, &std::pair<std::string_view, TypeId>::first);
  if (found != plain.end()) {
    field.type = found->second;
  } else if (name == "int") {
    field.type = Type::integer(32);
  } else if (name == "float") {
    field.type = Type::floating(32);
  } else if (name.starts_with("fixed[")) {
    field.type = TypeId::Bytes;
  } else if (name.starts_with("decimal(")) {
    field.type = decimal_type(name);
  } else {
    refuse(fmt::format("the type {} of field '{}' is not supported", show_value(name), field.name));
  }
}

SchemaField typed_field(const Json& id, std::string name, const Json& type) {
  SchemaField field{.id = id.id(), .name = std::move(name)};
  if (type.is_text() || !type) {
    set_primitive(field, type.text());
    return field;
  }
  const std::string kind = type["type"].text();
  if (kind == "list") {
    field.children.push_back(typed_field(type["element-id"], "element", type["element"]));
    field.type = Type::list(field.children[0].type);
  } else if (kind == "map") {
    field.children.push_back(typed_field(type["key-id"], "key", type["key"]));
    field.children.push_back(typed_field(type["value-id"], "value", type["value"]));
    field.type = Type::map(field.children[0].type, field.children[1].type);
  } else if (kind == "struct") {
    std::vector<Field> members;
    for (const Json& member : type["fields"].items()) {
      const SchemaField& child = field.children.emplace_back(parse_field(member));
      if (std::ranges::contains(members, child.name, &Field::name)) {
        throw Malformed{fmt::format("two fields are called '{}'", child.name)};
      }
      members.push_back({child.name, child.type});
    }
    field.type = Type::record(std::move(members));
  } else {
    set_primitive(field, kind);
  }
  return field;
}

std::optional<Value> float_value(double number, const Type& type) {
  return type.limits().bits == 32 ? static_cast<double>(static_cast<float>(number)) : number;
}

std::optional<Value> json_scalar(const Json& json, const SchemaField& field) {
  switch (field.type.id()) {
    case TypeId::Float64:
      return parse_float(json.value().to_string()).and_then([&](double x) { return float_value(x, field.type); });
    case TypeId::Bytes:
      return parse_hex(json.text());
    default:
      return convert_value(json.value(), field.type);
  }
}

/// A value in Iceberg's JSON form.
Value json_value(const Json& json, const SchemaField& field) {
  if (!json) return {};
  const auto all = [](const Json& items, const SchemaField& item) {
    List values;
    for (const Json& each : items.items()) values.push_back(json_value(each, item));
    return values;
  };
  std::optional<Value> value;
  if (field.type.id() == TypeId::List) {
    value = all(json, field.children[0]);
  } else if (field.type.id() == TypeId::Record) {
    Record members;
    for (const SchemaField& child : field.children) {
      const Json given = json[std::to_string(child.id)];
      members.emplace_back(child.name, given ? json_value(given, child) : child.initial_default);
    }
    value = std::move(members);
  } else if (field.type.id() == TypeId::Map) {
    const List keys = all(json["keys"], field.children[0]);
    const List values = all(json["values"], field.children[1]);
    Map entries;
    for (std::size_t i = 0; i < std::min(keys.size(), values.size()); ++i) entries.emplace_back(keys[i], values[i]);
    if (keys.size() == values.size() && std::ranges::none_of(keys, &Value::is_null)) value = std::move(entries);
  } else {
    value = json_scalar(json, field);
  }
  if (value) return *std::move(value);
  throw Malformed{fmt::format("the default of field '{}' is not a valid {}", field.name, field.type.to_string())};
}

std::optional<Value> integer_value(std::int64_t number, const SchemaField& field) {
  const TypeId id = field.type.id();
  if (field.counts_nanos) return std::nullopt;
  if ((id == TypeId::Date || field.type.limits().bits == 32) && !std::in_range<std::int32_t>(number))
    return std::nullopt;
  if (id == TypeId::LocalTime && (number < 0 || number >= day_micros)) return std::nullopt;
  if (id != TypeId::Int64 && !field.type.is_temporal()) return std::nullopt;
  return value_of_word(id, number);
}

std::string uuid_text(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    if (text.size() == 8 || text.size() == 13 || text.size() == 18 || text.size() == 23) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return text;
}

template <class T>
T little_endian(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

}  // namespace

SchemaField parse_field(const Json& json) {
  SchemaField field = typed_field(json["id"], json["name"].text(), json["type"]);
  field.initial_default = json_value(json["initial-default"], field);
  return field;
}

std::optional<Value> binary_value(std::string_view bytes, const SchemaField& field) {
  constexpr std::size_t widest_number = 16;
  const TypeId id = field.type.id();
  if (id == TypeId::Bytes) return Bytes{std::string(bytes)};
  if (field.is_uuid && bytes.size() == widest_number) return uuid_text(bytes);
  if (id == TypeId::String && is_utf8(bytes)) return bytes;
  if (id == TypeId::Bool && bytes.size() == 1) return bytes[0] != 0;
  if (id == TypeId::Decimal) {
    if (bytes.empty() || bytes.size() > widest_number) return std::nullopt;
    const std::vector<unsigned char> reversed(bytes.rbegin(), bytes.rend());
    return convert_value(read_arrow_decimal(reversed, field.type.limits().scale), field.type);
  }
  if (id == TypeId::Float64 && bytes.size() == 4) return static_cast<double>(little_endian<float>(bytes));
  if (id == TypeId::Float64 && bytes.size() == 8) return little_endian<double>(bytes);
  if (bytes.size() == 8) return integer_value(little_endian<std::int64_t>(bytes), field);
  if (bytes.size() == 4 && (id == TypeId::Int64 || id == TypeId::Date)) {
    return integer_value(little_endian<std::int32_t>(bytes), field);
  }
  return std::nullopt;
}

std::optional<Value> avro_value(const Datum& datum, const SchemaField& field) {
  using Kind = AvroType::Kind;
  const TypeId id = field.type.id();
  switch (datum.kind()) {
    case Kind::Null:
      return Value();
    case Kind::Boolean:
      return id == TypeId::Bool ? std::optional<Value>(datum.number != 0) : std::nullopt;
    case Kind::Integer:
      return integer_value(datum.number, field);
    case Kind::Float:
    case Kind::Double:
      return id == TypeId::Float64 ? float_value(datum.real, field.type) : std::nullopt;
    case Kind::Bytes:
    case Kind::String:
    case Kind::Fixed:
      return has_string_layout(id) ? binary_value(datum.data, field) : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace sheaf::lake::iceberg

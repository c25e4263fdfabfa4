#include <algorithm>
#include <cmath>

#include "sheaf/value.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

/// For a value that is neither null nor nested.
void append_scalar(std::string& out, const Value& value) {
  switch (value.type_id()) {
    case TypeId::Bool:
      out += value.as<bool>() ? "true" : "false";
      return;
    case TypeId::Int64:
      return append_text(out, value.as<std::int64_t>());
    case TypeId::Float64:
      return append_text(out, value.as<double>());
    case TypeId::Date:
      return append_text(out, value.as<Date>());
    case TypeId::LocalDateTime:
      return append_text(out, value.as<LocalDateTime>());
    case TypeId::ZonedDateTime:
      return append_text(out, value.as<ZonedDateTime>());
    default:
      out += value.as<std::string>();
  }
}

bool is_temporal(TypeId id) { return id >= TypeId::Date && id <= TypeId::ZonedDateTime; }

template <class Items, class AppendItem>
void append_each(std::string& out, const Items& items, std::string_view separator, AppendItem append_item) {
  for (std::string_view before; const auto& item : items) {
    out += std::exchange(before, separator);
    append_item(out, item);
  }
}

void append_fields(std::string& out, const Record& fields) {
  out += '{';
  append_each(out, fields, ", ", [](std::string& text, const Record::value_type& field) {
    append_name(text, field.first);
    text += ": ";
    append_literal(text, field.second);
  });
  out += '}';
}

void append_element(std::string& out, const Element& element) {
  out += element.is_edge ? '[' : '(';
  if (!element.labels.empty()) out += ':';
  append_each(out, element.labels, "&", append_name);
  if (!element.properties.empty()) {
    if (!element.labels.empty()) out += ' ';
    append_fields(out, element.properties);
  }
  out += element.is_edge ? ']' : ')';
}

void append_json(std::string& out, const Value& value);

void append_json_object(std::string& out, const Record& fields) {
  out += '{';
  append_each(out, fields, ",", [](std::string& text, const Record::value_type& field) {
    append_json_string(text, field.first);
    text += ':';
    append_json(text, field.second);
  });
  out += '}';
}

Record describe(const Element& element) {
  Record fields{{"id", static_cast<std::int64_t>(element.id)}};
  if (element.is_edge) {
    fields.emplace_back("source", static_cast<std::int64_t>(element.source));
    fields.emplace_back("destination", static_cast<std::int64_t>(element.destination));
  }
  fields.emplace_back("labels", List(element.labels.begin(), element.labels.end()));
  fields.emplace_back("properties", element.properties);
  return fields;
}

void append_json(std::string& out, const Value& value) {
  const TypeId id = value.type_id();
  if (id == TypeId::Null) {
    out += "null";
  } else if (id == TypeId::String) {
    append_json_string(out, value.as<std::string>());
  } else if (id == TypeId::List) {
    out += '[';
    append_each(out, value.as<List>(), ",", append_json);
    out += ']';
  } else if (id == TypeId::Record) {
    append_json_object(out, value.as<Record>());
  } else if (id == TypeId::Node || id == TypeId::Edge) {
    append_json_object(out, describe(value.as<Element>()));
  } else {
    // JSON has no number for NaN and the infinities.
    const bool quoted = is_temporal(id) || (id == TypeId::Float64 && !std::isfinite(value.as<double>()));
    if (quoted) out += '"';
    append_scalar(out, value);
    if (quoted) out += '"';
  }
}

}  // namespace

void append_name(std::string& out, std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_plain = [&](char c) {
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || static_cast<unsigned char>(c) >= 0x80;
  };
  if (name.empty() || is_digit(name.front()) || !std::ranges::all_of(name, is_plain)) {
    return append_quoted(out, name, '`');
  }
  out += name;
}

void append_literal(std::string& out, const Value& value) {
  const TypeId id = value.type_id();
  if (id == TypeId::Null) {
    out += "NULL";
  } else if (id == TypeId::String) {
    append_quoted(out, value.as<std::string>(), '\'');
  } else if (id == TypeId::List) {
    out += '[';
    append_each(out, value.as<List>(), ", ", append_literal);
    out += ']';
  } else if (id == TypeId::Record) {
    append_fields(out, value.as<Record>());
  } else if (id == TypeId::Node || id == TypeId::Edge) {
    append_element(out, value.as<Element>());
  } else {
    if (is_temporal(id)) out += id == TypeId::Date ? "DATE '" : "DATETIME '";
    append_scalar(out, value);
    if (is_temporal(id)) out += '\'';
  }
}

std::string Value::to_string() const {
  std::string text;
  if (type_id() == TypeId::String || is_temporal(type_id())) {
    append_scalar(text, *this);
  } else {
    append_literal(text, *this);
  }
  return text;
}

std::string Value::to_json() const {
  std::string text;
  append_json(text, *this);
  return text;
}

}  // namespace sheaf

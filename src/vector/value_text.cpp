#include <algorithm>
#include <cmath>

#include "sheaf/value.h"
#include "vector/scalar_text.h"
#include "vector/temporal_text.h"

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
    case TypeId::LocalTime:
      return append_text(out, value.as<LocalTime>());
    case TypeId::ZonedTime:
      return append_text(out, value.as<ZonedTime>());
    case TypeId::Duration:
      return append_text(out, value.as<Duration>());
    case TypeId::MonthDuration:
      return append_text(out, value.as<MonthDuration>());
    case TypeId::Bytes:
      return append_hex(out, value.as<Bytes>().data);
    case TypeId::Decimal:
      out += value.as<Decimal>().text;
      return;
    default:
      out += value.as<std::string>();
  }
}

/// What a literal has before the quote that its text is in; empty if it has no such text.
std::string_view literal_prefix(TypeId id) {
  switch (id) {
    case TypeId::Bytes:
      return "X";
    case TypeId::Date:
      return "DATE ";
    case TypeId::LocalDateTime:
    case TypeId::ZonedDateTime:
      return "DATETIME ";
    case TypeId::LocalTime:
    case TypeId::ZonedTime:
      return "TIME ";
    case TypeId::Duration:
    case TypeId::MonthDuration:
      return "DURATION ";
    default:
      return {};
  }
}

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

void append_map(std::string& out, const Map& entries) {
  out += "MAP {";
  append_each(out, entries, ", ", [](std::string& text, const Map::value_type& entry) {
    append_literal(text, entry.first);
    text += ": ";
    append_literal(text, entry.second);
  });
  out += '}';
}

void append_path(std::string& out, const Path& path) {
  for (std::size_t i = 0; i < path.nodes.size(); ++i) {
    append_literal(out, path.nodes[i]);
    if (i == path.edges.size()) break;
    const auto& edge = path.edges[i].as<Element>();
    const bool forward = edge.source == path.nodes[i].as<Element>().id;
    out += edge.undirected ? "~" : forward ? "-" : "<-";
    append_element(out, edge);
    out += edge.undirected ? "~" : forward ? "->" : "-";
  }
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

void append_json_element(std::string& out, const Element& element) {
  append_text(out += R"({"id":)", static_cast<std::int64_t>(element.id));
  if (element.is_edge) {
    append_text(out += R"(,"source":)", static_cast<std::int64_t>(element.source));
    append_text(out += R"(,"destination":)", static_cast<std::int64_t>(element.destination));
    if (element.undirected) out += R"(,"undirected":true)";
  }
  append_each(out += R"(,"labels":[)", element.labels, ",", append_json_string);
  append_json_object(out += R"(],"properties":)", element.properties);
  out += '}';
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
    append_json_element(out, value.as<Element>());
  } else if (id == TypeId::Path) {
    append_json_object(out, {{"nodes", value.as<Path>().nodes}, {"edges", value.as<Path>().edges}});
  } else if (id == TypeId::Map) {
    out += '[';
    append_each(out, value.as<Map>(), ",", [](std::string& text, const Map::value_type& entry) {
      append_json_object(text, {{"key", entry.first}, {"value", entry.second}});
    });
    out += ']';
  } else {
    // JSON has no number for NaN and the infinities.
    const bool quoted = !literal_prefix(id).empty() || (id == TypeId::Float64 && !std::isfinite(value.as<double>()));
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
  } else if (id == TypeId::Path) {
    append_path(out, value.as<Path>());
  } else if (id == TypeId::Map) {
    append_map(out, value.as<Map>());
  } else if (const std::string_view prefix = literal_prefix(id); !prefix.empty()) {
    out.append(prefix) += '\'';
    append_scalar(out, value);
    out += '\'';
  } else {
    append_scalar(out, value);
    if (id == TypeId::Decimal && !value.as<Decimal>().is_integer) out += 'M';
  }
}

std::string Value::to_string() const {
  std::string text;
  if (!is_null() && type_id() < TypeId::List) {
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

#include "support/rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <ranges>
#include <string_view>

namespace sheaf::testing {
namespace {

std::string render_string(std::string_view text) {
  std::string out = "'";
  for (const char c : text) {
    switch (c) {
      case '\n':
        out += "\\n";
        break;
      case '\r':
        out += "\\r";
        break;
      case '\t':
        out += "\\t";
        break;
      case '\\':
        out += "\\\\";
        break;
      default:
        out += c;
    }
  }
  return out + "'";
}

std::string render_record(Record record, Detail detail) {
  std::ranges::sort(record, {}, &Record::value_type::first);
  Lines fields;
  for (const auto& [name, value] : record) fields.push_back(name + ": " + render(value, detail));
  return fmt::format("{{{}}}", fmt::join(fields, ", "));
}

std::string render_element(const Element& element, Detail detail) {
  std::string inside = fmt::format(":{}", fmt::join(element.labels, "&"));
  if (!element.properties.empty()) inside += " " + render_record(element.properties, detail);
  if (element.undirected) return "~[" + inside + "]~";
  return element.is_edge ? "[" + inside + "]" : "(" + inside + ")";
}

Lines render_each(const List& values, Detail detail) {
  Lines texts;
  for (const Value& value : values) texts.push_back(render(value, detail));
  return texts;
}

std::string render_path(const Path& path, Detail detail) {
  std::string text = "<" + render(path.nodes.at(0), detail);
  for (std::size_t i = 0; i < path.edges.size(); ++i) {
    text += " " + render(path.edges[i], detail) + " " + render(path.nodes.at(i + 1), detail);
  }
  return text + ">";
}

std::string render_map(const Map& map, Detail detail) {
  Lines entries;
  for (const auto& [key, value] : map) entries.push_back(render(key, detail) + ": " + render(value, detail));
  std::ranges::sort(entries);
  return fmt::format("MAP {{{}}}", fmt::join(entries, ", "));
}

std::string without_trailing_zeros(std::string number) {
  while (number.contains('.') && (number.back() == '0' || number.back() == '.')) number.pop_back();
  return number;
}

std::string excerpt(std::string_view title, const Lines& lines) {
  constexpr std::size_t shown = 12;
  std::string text;
  for (const std::string& line : lines | std::views::take(shown)) text += fmt::format("  {}: {}\n", title, line);
  if (lines.size() > shown) text += fmt::format("  {}: {} more\n", title, lines.size() - shown);
  return text;
}

}  // namespace

std::string render(const Value& value, Detail detail) {
  switch (value.type_id()) {
    case TypeId::Bool:
      return value.as<bool>() ? "true" : "false";
    case TypeId::Float64:
      return detail == Detail::Exact ? value.to_string() : fmt::format("{:.11e}", value.as<double>() + 0.0);
    case TypeId::Decimal:
      return detail == Detail::Exact ? value.to_string() : without_trailing_zeros(value.to_string());
    case TypeId::Path:
      return render_path(value.as<Path>(), detail);
    case TypeId::Map:
      return detail == Detail::Exact ? value.to_string() : render_map(value.as<Map>(), detail);
    case TypeId::String:
      return render_string(value.as<std::string>());
    case TypeId::List: {
      Lines elements = render_each(value.as<List>(), detail);
      if (detail == Detail::Portable) std::ranges::sort(elements);
      return fmt::format("[{}]", fmt::join(elements, ", "));
    }
    case TypeId::Record:
      return render_record(value.as<Record>(), detail);
    case TypeId::Node:
    case TypeId::Edge:
      return render_element(value.as<Element>(), detail);
    default:
      return value.to_string();
  }
}

Lines render_rows(const std::vector<std::vector<Value>>& rows, Detail detail) {
  Lines lines;
  for (const auto& row : rows) lines.push_back(fmt::format("{}", fmt::join(render_each(row, detail), " | ")));
  return lines;
}

Lines bag_difference(Lines left, Lines right) {
  std::ranges::sort(left);
  std::ranges::sort(right);
  Lines rest;
  std::ranges::set_difference(left, right, std::back_inserter(rest));
  return rest;
}

std::string describe_difference(const Lines& expected, const Lines& actual, bool ordered) {
  if (expected == actual) return {};
  const std::string changes =
      excerpt("missing", bag_difference(expected, actual)) + excerpt("surplus", bag_difference(actual, expected));
  if (!changes.empty()) return fmt::format("expected {} rows, got {}\n{}", expected.size(), actual.size(), changes);
  if (!ordered) return {};
  const auto [wanted, found] = std::ranges::mismatch(expected, actual);
  return fmt::format("wrong order at row {}\n  expected: {}\n  got: {}\n", wanted - expected.begin() + 1, *wanted,
                     *found);
}

}  // namespace sheaf::testing

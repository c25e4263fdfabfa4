#include "oracle/operations.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

namespace sheaf::oracle {
namespace {

std::weak_ordering order_lists(const List& left, const List& right) {
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(), order);
}

bool precedes(const Value& left, const Value& right) { return std::is_lt(order(left, right)); }

/// What a nested value is made of, in an order that does not depend on how it was written.
List parts(const Value& value) {
  if (value.type_id() == TypeId::List) return value.as<List>();
  if (value.type_id() == TypeId::Path) return {value.as<Path>().nodes, value.as<Path>().edges};
  List entries;
  if (value.type_id() == TypeId::Record) {
    for (const auto& [name, part] : value.as<Record>()) entries.emplace_back(List{name, part});
  } else {
    for (const auto& [key, part] : value.as<Map>()) entries.emplace_back(List{key, part});
  }
  std::ranges::sort(entries, precedes);
  return entries;
}

bool is_nested(const Value& value) {
  return std::ranges::contains(std::array{TypeId::List, TypeId::Record, TypeId::Map, TypeId::Path}, value.type_id());
}

template <class T>
std::weak_ordering order_as(const Value& left, const Value& right) {
  return left.as<T>() <=> right.as<T>();
}

Value total(const List& values) {
  Value sum = values.front();
  for (std::size_t i = 1; i < values.size(); ++i) sum = arithmetic('+', sum, values[i]);
  return sum;
}

Value deviation(const List& values, bool of_sample) {
  const auto count = static_cast<double>(values.size());
  if (of_sample && values.size() == 1) return {};
  const double mean = real(total(values)) / count;
  double squares = 0;
  for (const Value& value : values) squares += (real(value) - mean) * (real(value) - mean);
  return std::sqrt(squares / (of_sample ? count - 1 : count));
}

double interpolate(const List& sorted, double fraction) {
  const double place = fraction * static_cast<double>(sorted.size() - 1);
  const double below = real(sorted[static_cast<std::size_t>(std::floor(place))]);
  const double above = real(sorted[static_cast<std::size_t>(std::ceil(place))]);
  return below + ((above - below) * (place - std::floor(place)));
}

/// The first value that has at least this fraction of all at or before it.
const Value& first_beyond(const List& sorted, double fraction) {
  const double count = std::ceil(fraction * static_cast<double>(sorted.size()));
  return sorted[static_cast<std::size_t>(std::max(count, 1.0)) - 1];
}

}  // namespace

bool are_comparable(const Value& left, const Value& right) {
  return left.type_id() == right.type_id() || (is_number(left) && is_number(right));
}

std::weak_ordering order(const Value& left, const Value& right) {
  if (left.is_null() || right.is_null()) return left.is_null() <=> right.is_null();
  if (!are_comparable(left, right)) return left.type_id() <=> right.type_id();
  if (is_number(left)) return order_numbers(left, right);
  switch (left.type_id()) {
    case TypeId::Bool:
      return order_as<bool>(left, right);
    case TypeId::String:
      return order_as<std::string>(left, right);
    case TypeId::Bytes:
      return order_as<Bytes>(left, right);
    case TypeId::Date:
      return order_as<Date>(left, right);
    case TypeId::LocalDateTime:
      return order_as<LocalDateTime>(left, right);
    case TypeId::ZonedDateTime:
      return order_as<ZonedDateTime>(left, right);
    case TypeId::LocalTime:
      return order_as<LocalTime>(left, right);
    case TypeId::ZonedTime:
      return order_as<ZonedTime>(left, right);
    case TypeId::Duration:
      return order_as<Duration>(left, right);
    case TypeId::MonthDuration:
      return order_as<MonthDuration>(left, right);
    case TypeId::Node:
    case TypeId::Edge:
      return left.as<Element>().id <=> right.as<Element>().id;
    default:
      return order_lists(parts(left), parts(right));
  }
}

bool ListLess::operator()(const List& left, const List& right) const { return std::is_lt(order_lists(left, right)); }

bool is_true(const Value& value) { return !value.is_null() && value.as<bool>(); }

Value equal(const Value& left, const Value& right) {
  if (left.is_null() || right.is_null()) return {};
  if (!is_nested(left) || left.type_id() != right.type_id()) return std::is_eq(order(left, right));
  const List first = parts(left);
  const List second = parts(right);
  if (first.size() != second.size()) return false;
  Value answer = true;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const Value same = equal(first[i], second[i]);
    if (same.is_null()) {
      answer = {};
    } else if (!is_true(same)) {
      return false;
    }
  }
  return answer;
}

const Value& field(const Record& record, std::string_view name) {
  static const Value null;
  const auto found = std::ranges::find(record, name, &Record::value_type::first);
  return found == record.end() ? null : found->second;
}

Value cast(const Value& value, const Type& type) {
  if (value.is_null() || value.type_id() == type.id() || type == TypeId::Any) return value;
  if (is_number(value) && type == TypeId::Float64) return real(value);
  if (value.type_id() == TypeId::Int64) {
    const std::string digits = std::to_string(value.as<std::int64_t>());
    if (type == TypeId::String) return digits;
    if (type == TypeId::Decimal) return Decimal{digits, type.is_integer()};
  }
  throw std::logic_error("the oracle cannot cast " + value.to_string());
}

bool is_aggregate(std::string_view name) {
  constexpr auto names =
      std::to_array<std::string_view>({"count", "sum", "avg", "min", "max", "collect_list", "stddev_samp", "stddev_pop",
                                       "percentile_cont", "percentile_disc", "bool_and", "bool_or", "string_agg"});
  return std::ranges::contains(names, name);
}

Value aggregate(std::string_view name, bool distinct, List values, const Value& setting) {
  std::erase_if(values, [](const Value& value) { return value.is_null(); });
  // A horizontal aggregate collects in the order of the path.
  if (name == "collect_list" && !distinct) return values;
  std::ranges::sort(values, precedes);
  if (distinct) {
    const auto same = [](const Value& left, const Value& right) { return std::is_eq(order(left, right)); };
    values.erase(std::ranges::unique(values, same).begin(), values.end());
  }
  if (name == "count") return std::ssize(values);
  if (name == "collect_list") return values;
  if (values.empty()) return {};
  if (name == "min" || name == "bool_and") return values.front();
  if (name == "max" || name == "bool_or") return values.back();
  if (name == "sum") return total(values);
  if (name == "avg") return real(total(values)) / static_cast<double>(values.size());
  if (name.starts_with("stddev")) return deviation(values, name == "stddev_samp");
  if (name == "percentile_cont") return interpolate(values, real(setting));
  if (name == "percentile_disc") return first_beyond(values, real(setting));
  std::string joined = values.front().as<std::string>();
  for (std::size_t i = 1; i < values.size(); ++i) joined += setting.as<std::string>() + values[i].as<std::string>();
  return joined;
}

}  // namespace sheaf::oracle

#include "vector/order.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace sheaf {
namespace {

constexpr double two_to_63 = 9223372036854775808.0;

template <class T>
int three_way(const T& left, const T& right) {
  return static_cast<int>(left > right) - static_cast<int>(left < right);
}

template <class T>
int compare_as(const Value& left, const Value& right) {
  return three_way(left.as<T>(), right.as<T>());
}

template <class Sequence, class Compare>
int compare_sequences(const Sequence& left, const Sequence& right, Compare compare) {
  for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (const int order = compare(left[i], right[i]); order != 0) return order;
  }
  return three_way(left.size(), right.size());
}

Record sorted_by_name(Record record) {
  std::ranges::sort(record, {}, &Record::value_type::first);
  return record;
}

}  // namespace

int compare_numbers(std::int64_t left, double right) {
  if (std::isnan(right) || right >= two_to_63) return -1;
  if (right < -two_to_63) return 1;
  const auto whole = static_cast<std::int64_t>(right);
  return left != whole ? three_way(left, whole) : three_way(static_cast<double>(whole), right);
}

int compare_values(const Value& left, const Value& right) {
  const TypeId id = left.type_id();
  const TypeId other = right.type_id();
  if (id != other) {
    if (id == TypeId::Null || other == TypeId::Null) return id == TypeId::Null ? 1 : -1;
    if (id == TypeId::Int64 && other == TypeId::Float64) {
      return compare_numbers(left.as<std::int64_t>(), right.as<double>());
    }
    if (id == TypeId::Float64 && other == TypeId::Int64) {
      return -compare_numbers(right.as<std::int64_t>(), left.as<double>());
    }
    return three_way(id, other);
  }
  switch (id) {
    case TypeId::Bool:
      return compare_as<bool>(left, right);
    case TypeId::Int64:
      return compare_as<std::int64_t>(left, right);
    case TypeId::Float64:
      return compare_numbers(left.as<double>(), right.as<double>());
    case TypeId::String:
      return compare_as<std::string>(left, right);
    case TypeId::Date:
      return compare_as<Date>(left, right);
    case TypeId::LocalDateTime:
      return compare_as<LocalDateTime>(left, right);
    case TypeId::ZonedDateTime:
      return compare_as<ZonedDateTime>(left, right);
    case TypeId::List:
      return compare_sequences(left.as<List>(), right.as<List>(), compare_values);
    case TypeId::Record:
      return compare_sequences(
          sorted_by_name(left.as<Record>()), sorted_by_name(right.as<Record>()), [](const auto& a, const auto& b) {
            return a.first != b.first ? three_way(a.first, b.first) : compare_values(a.second, b.second);
          });
    case TypeId::Node:
    case TypeId::Edge:
      return three_way(left.as<Element>().id, right.as<Element>().id);
    default:
      return 0;
  }
}

std::uint64_t hash_value(const Value& value) {
  std::uint64_t hash = 0;
  switch (value.type_id()) {
    case TypeId::Bool:
      return hash_integer(value.as<bool>() ? 1 : 0);
    case TypeId::Int64:
      return hash_integer(value.as<std::int64_t>());
    case TypeId::Float64: {
      const double number = value.as<double>();
      if (std::isnan(number)) return 1;
      const bool whole = number >= -two_to_63 && number < two_to_63 && std::trunc(number) == number;
      return hash_integer(whole ? static_cast<std::int64_t>(number) : std::bit_cast<std::int64_t>(number));
    }
    case TypeId::String:
      return hash_bytes(value.as<std::string>());
    case TypeId::Date:
      return hash_integer(value.as<Date>().days);
    case TypeId::LocalDateTime:
      return hash_integer(value.as<LocalDateTime>().micros);
    case TypeId::ZonedDateTime:
      return hash_integer(value.as<ZonedDateTime>().micros);
    case TypeId::List:
      for (const Value& item : value.as<List>()) hash = hash_integer(combine_hashes(hash + 1, hash_value(item)));
      return hash;
    case TypeId::Record:  // A sum, because the order of fields does not matter.
      for (const auto& [name, field] : value.as<Record>()) hash += hash_integer(hash_bytes(name) ^ hash_value(field));
      return hash;
    case TypeId::Node:
    case TypeId::Edge:
      return hash_integer(value.as<Element>().id);
    default:
      return 2;
  }
}

std::uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace sheaf

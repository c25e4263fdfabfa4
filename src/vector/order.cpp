#include "vector/order.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "vector/calendar.h"
#include "vector/conversion.h"
#include "vector/decimal.h"
#include "vector/vector.h"

namespace sheaf {
namespace {

constexpr double two_to_63 = 9223372036854775808.0;

template <class T>
int three_way(const T& left, const T& right) {
  return static_cast<int>(left > right) - static_cast<int>(left < right);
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

/// The types differ, and that of `left` comes later.
int compare_unlike_numbers(const Value& left, const Value& right) {
  if (left.type_id() == TypeId::Float64) return -compare_numbers(right.as<std::int64_t>(), left.as<double>());
  if (right.type_id() == TypeId::Float64) return compare_numbers(left.as<Decimal>(), right.as<double>());
  return compare_numbers(left.as<Decimal>(), to_decimal(right.as<std::int64_t>()));
}

/// A date comes just before its midnight, so that the two stay apart in groups and keys.
int compare_days(Date date, LocalDateTime time) { return date.days <= day_of(time.micros) ? -1 : 1; }

std::uint64_t hash_list(const List& list) {
  std::uint64_t hash = 0;
  for (const Value& item : list) hash = hash_integer(combine_hashes(hash + 1, hash_value(item)));
  return hash;
}

}  // namespace

Map sorted_by_key(Map map) {
  std::ranges::sort(map, [](const auto& a, const auto& b) { return compare_values(a.first, b.first) < 0; });
  return map;
}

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
    if (id == TypeId::Date && other == TypeId::LocalDateTime)
      return compare_days(left.as<Date>(), right.as<LocalDateTime>());
    if (id == TypeId::LocalDateTime && other == TypeId::Date)
      return -compare_days(right.as<Date>(), left.as<LocalDateTime>());
    if (!Type(id).is_numeric() || !Type(other).is_numeric()) return three_way(id, other);
    return id > other ? compare_unlike_numbers(left, right) : -compare_unlike_numbers(right, left);
  }
  switch (id) {
    case TypeId::Null:
      return 0;
    case TypeId::Float64:
      return compare_numbers(left.as<double>(), right.as<double>());
    case TypeId::Decimal:
      return compare_numbers(left.as<Decimal>(), right.as<Decimal>());
    case TypeId::String:
      return left.as<std::string>().compare(right.as<std::string>());
    case TypeId::Bytes:
      return left.as<Bytes>().data.compare(right.as<Bytes>().data);
    case TypeId::List:
      return compare_sequences(left.as<List>(), right.as<List>(), compare_values);
    case TypeId::Record:
      return compare_sequences(
          sorted_by_name(left.as<Record>()), sorted_by_name(right.as<Record>()), [](const auto& a, const auto& b) {
            return a.first != b.first ? three_way(a.first, b.first) : compare_values(a.second, b.second);
          });
    case TypeId::Map:
      return compare_sequences(sorted_by_key(left.as<Map>()), sorted_by_key(right.as<Map>()),
                               [](const auto& a, const auto& b) {
                                 const int order = compare_values(a.first, b.first);
                                 return order != 0 ? order : compare_values(a.second, b.second);
                               });
    case TypeId::Path: {
      const int order = compare_sequences(left.as<Path>().nodes, right.as<Path>().nodes, compare_values);
      return order != 0 ? order : compare_sequences(left.as<Path>().edges, right.as<Path>().edges, compare_values);
    }
    default:
      return three_way(word_of(left), word_of(right));
  }
}

std::uint64_t hash_value(const Value& value) {
  std::uint64_t hash = 0;
  switch (value.type_id()) {
    case TypeId::Null:
      return 2;
    case TypeId::Float64: {
      const double number = value.as<double>();
      if (std::isnan(number)) return 1;
      const bool whole = number >= -two_to_63 && number < two_to_63 && std::trunc(number) == number;
      return hash_integer(whole ? static_cast<std::int64_t>(number) : std::bit_cast<std::int64_t>(number));
    }
    case TypeId::String:
      return hash_bytes(value.as<std::string>());
    case TypeId::Bytes:
      return hash_bytes(value.as<Bytes>().data);
    case TypeId::Decimal: {
      const std::optional<std::int64_t> integer = exact_integer(value.as<Decimal>());
      return integer ? hash_integer(*integer) : hash_value(to_float(value.as<Decimal>()));
    }
    case TypeId::List:
      return hash_list(value.as<List>());
    case TypeId::Path:
      return combine_hashes(hash_list(value.as<Path>().nodes), hash_list(value.as<Path>().edges));
    case TypeId::Map:
      for (const auto& [key, member] : value.as<Map>()) {
        hash += hash_integer(combine_hashes(hash_value(key), hash_value(member)));
      }
      return hash;
    case TypeId::Record:  // A sum, because the order of fields does not matter.
      for (const auto& [name, field] : value.as<Record>()) hash += hash_integer(hash_bytes(name) ^ hash_value(field));
      return hash;
    default:
      return hash_integer(word_of(value));
  }
}

std::uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace sheaf

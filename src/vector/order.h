#pragma once

#include <cstdint>
#include <string_view>

#include "sheaf/value.h"

namespace sheaf {

// The one total order that sorting, grouping, MIN and MAX follow. Numbers compare by exact value across their
// types, NaN is the largest number and equals itself, -0.0 equals 0.0, strings go by code point, lists element by
// element, records by field name and then value, nodes and edges by identity, unlike types by TypeId. Null is largest.

int compare_numbers(std::int64_t left, double right);
inline int compare_numbers(double left, double right) {
  if (left < right) return -1;
  if (left > right) return 1;
  return static_cast<int>(__builtin_isnan(left) != 0) - static_cast<int>(__builtin_isnan(right) != 0);
}

/// Negative, zero or positive.
int compare_values(const Value& left, const Value& right);
/// Equal for values that compare equal.
std::uint64_t hash_value(const Value& value);

/// Stored key indexes rely on these two, so changing either changes the file format.
constexpr std::uint64_t hash_integer(std::uint64_t value) {
  value = (value ^ (value >> 32U)) * 0x9E3779B97F4A7C15ULL;
  value = (value ^ (value >> 29U)) * 0xBF58476D1CE4E5B9ULL;
  return value ^ (value >> 32U);
}
std::uint64_t hash_bytes(std::string_view bytes);

constexpr std::uint64_t combine_hashes(std::uint64_t seed, std::uint64_t hash) {
  return (seed * 0xD6E8FEB86659FD93ULL) ^ hash;
}

}  // namespace sheaf

#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "vector/order.h"
#include "vector/vector.h"

namespace sheaf {

// The order of order.h, for loops that know the type of their values.

inline bool is_primitive(const Type& type) { return !type.is_nested() && type.id() != TypeId::Null; }

/// Calls `body(T{})` with the flat value type if `type` is primitive, and with Value otherwise.
template <class Body>
decltype(auto) dispatch_ordered(const Type& type, Body&& body) {
  if (!is_primitive(type)) return body(Value{});
  return dispatch_primitive(type.id(), body);
}

template <class T>
bool precedes(const T& left, const T& right) {
  return left < right;
}
inline bool precedes(double left, double right) { return !(left >= right) && __builtin_isnan(left) == 0; }
/// Short decimals nearly always share the prefix by which strings are told apart, so inline bytes go as one number.
inline bool precedes(const StringView& left, const StringView& right) {
  if (!left.is_inline() || !right.is_inline()) return left < right;
  __extension__ using Wide = unsigned __int128;
  const auto number = [](const StringView& text) {
    const std::uint32_t prefix = std::byteswap(static_cast<std::uint32_t>(text.head() >> 32U));
    return (Wide{prefix} << 96U) | (Wide{std::byteswap(text.tail())} << 32U) | text.size();
  };
  return number(left) < number(right);
}
inline bool precedes(const Value& left, const Value& right) { return compare_values(left, right) < 0; }

/// An integer with the same order and equality as the value.
template <std::integral T>
std::int64_t ordinal(T value) {
  return value;
}
inline std::int64_t ordinal(double value) {
  constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
  const auto bits = std::bit_cast<std::int64_t>(value);
  if (__builtin_isnan(value) != 0) return largest;
  return bits < 0 ? -(bits & largest) : bits;
}

}  // namespace sheaf

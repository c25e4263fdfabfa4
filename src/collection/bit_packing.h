#pragma once

#include <cstdint>

namespace sheaf {

inline constexpr unsigned word_bits = 64;

constexpr std::uint64_t low_mask(unsigned bits) { return bits >= word_bits ? ~0ULL : (1ULL << bits) - 1; }

/// `to - from`, which wraps around if it is negative.
constexpr std::uint64_t distance(std::int64_t from, std::int64_t to) {
  return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

}  // namespace sheaf

#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "vector/selection.h"

namespace sheaf::algo {

/// SplitMix64. It is cheap to make, so each piece of work gets its own, and no result depends on which thread ran it.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// An independent generator for each `key`.
  [[nodiscard]] Random fork(std::uint64_t key) const { return Random(mix(mix(state_ + step) + (key * step))); }

  std::uint64_t next() { return mix(state_ += step); }
  std::uint64_t below(std::uint64_t bound) { return static_cast<std::uint64_t>((__uint128_t{next()} * bound) >> 64U); }
  /// From 0 up to 1.
  double fraction() { return static_cast<double>(next() >> 11U) * 0x1p-53; }

  void shuffle(std::span<Row> items) {
    for (std::size_t size = items.size(); size > 1; --size) std::swap(items[size - 1], items[below(size)]);
  }

 private:
  static constexpr std::uint64_t step = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t state_;
};

}  // namespace sheaf::algo

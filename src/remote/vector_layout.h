#pragma once

#include <cstdint>

// What the encoder and the decoder of vectors agree on.

namespace sheaf::remote {

enum class Form : std::uint8_t {
  Flat,
  Constant,         ///< One flat row.
  Dictionary,       ///< The number of entries, the flat entries, and the indices.
  NewDictionary,    ///< The same after the place in the stream's memory that the entries take.
  KnownDictionary,  ///< Such a place, and the indices.
  Concat,           ///< The number of parts, and for each its size and a form other than this.
};

struct FlatFlag {
  static constexpr unsigned has_nulls = 1;
  static constexpr unsigned ascii = 2;
  static constexpr unsigned all = has_nulls | ascii;
};

inline constexpr std::uint32_t most_recurring_entries = 1U << 16U;

/// A long string, in Arrow's view layout. A short one is its StringView.
struct WireString {
  std::uint32_t size = 0;
  std::uint32_t prefix = 0;
  std::uint32_t buffer = 0;
  std::uint32_t offset = 0;
};

}  // namespace sheaf::remote

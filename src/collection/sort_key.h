#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vector/vector.h"

namespace sheaf {

struct OrderBy {
  std::size_t column = 0;
  bool descending = false;
  bool nulls_first = false;
};

/// A row being sorted, with one word of its key.
struct __attribute__((packed, aligned(4))) SortEntry {
  std::uint64_t word;
  Row row;
};

/// The sort keys of a chunk's rows as sequences of 64-bit words that compare as the rows do.
/// Numbers share words, in as many bits as their ranges need. A string takes a word for every seven bytes.
/// Words are made on demand, since only rows that tie need the later ones.
class SortKeys {
 public:
  /// Names one word of a key.
  struct Cursor {
    std::uint32_t part = 0;
    std::uint32_t byte = 0;
  };

  SortKeys(const Chunk& rows, std::span<const OrderBy> order);

  [[nodiscard]] bool at_end(Cursor cursor) const { return cursor.part == parts_.size(); }
  /// Sets the word of each entry.
  void load(Cursor cursor, std::span<SortEntry> entries) const;
  /// The next word of rows that all have `word` at `cursor`.
  [[nodiscard]] Cursor next(Cursor cursor, std::uint64_t word) const;

 private:
  struct BitField {
    VectorPtr values;           ///< Flat.
    bool is_null_flag = false;  ///< The field is 1 for null, and not the value.
    bool inverted = false;
    std::int64_t base = 0;
    unsigned bits = 0;
  };
  /// One word of fields, or one string.
  struct Part {
    std::vector<BitField> fields;
    unsigned bits = 0;
    VectorPtr strings;
    bool descending = false;
  };

  void add_field(BitField field);
  static void load_field(const BitField& field, std::span<SortEntry> entries);

  std::vector<Part> parts_;
};

}  // namespace sheaf

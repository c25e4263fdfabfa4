#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "vector/vector.h"

namespace sheaf {

/// One property value of any type, in 16 bytes. It does not own its bytes. `Cell{}` is null.
struct Cell {
  /// Stands for the scale of a number of an integer type.
  static constexpr std::uint8_t integer_scale = 0xFF;

  TypeId type;         ///< Never Any, Node, Edge or Path.
  std::uint8_t scale;  ///< Of a Decimal.
  /// Of the bytes of a string or a packed number, or of a nested value as ByteWriter encodes it. A zoned value has its
  /// offset here.
  std::uint32_t size;
  std::uint64_t bits;  ///< The address of those bytes, or else the value: an integer, or the bits of a float.

  static Cell of_bytes(TypeId type, std::string_view bytes) {
    return {.type = type,
            .size = static_cast<std::uint32_t>(bytes.size()),
            .bits = std::bit_cast<std::uint64_t>(bytes.data())};
  }
  [[nodiscard]] bool is_null() const { return type == TypeId::Null; }
  [[nodiscard]] bool is_nested() const { return type >= TypeId::List; }
  [[nodiscard]] bool has_bytes() const { return has_string_layout(type) || is_nested(); }
  [[nodiscard]] std::string_view bytes() const { return {std::bit_cast<const char*>(bits), size}; }
  [[nodiscard]] Value value() const;

  /// The same type and the same bits or bytes, whatever the scale or offset.
  bool operator==(const Cell& other) const {
    return type == other.type && (has_bytes() ? bytes() == other.bytes() : bits == other.bits);
  }
  /// A cell that is equal for all numbers that are not distinct.
  [[nodiscard]] Cell canonical() const;
};

std::uint64_t hash_cells(std::span<const Cell> cells);

/// Append-only memory for the bytes of cells. A copy keeps alive all that was added before it was made, and copies may
/// go on adding, on any threads.
class CellHeap {
 public:
  /// The same value, with its bytes in this heap.
  Cell keep(const Cell& cell);
  /// Throws for a value that no property can hold.
  Cell keep(const Value& value);
  /// Keeps alive all that was added so far.
  [[nodiscard]] Buffer owner() const;

 private:
  struct Block;
  std::shared_ptr<Block> newest_;
  Block* open_ = nullptr;  // The one that small values share.
};

/// The selected rows of a vector as cells, at the same positions. It keeps their bytes alive.
class Cells {
 public:
  /// Throws for a value that no property can hold.
  Cells(const VectorPtr& vector, const Selection& rows);

  const Cell& operator[](std::size_t row) const { return cells_[row]; }
  void replace(std::size_t row, const Value& value) { cells_[row] = heap_.keep(value); }

 private:
  VectorPtr base_;
  CellHeap heap_;
  Array<Cell> cells_;
};

/// A flat vector of `cells`, which fit `type`. It may borrow their bytes, and then holds `owner`.
VectorPtr vector_of_cells(const Type& type, std::span<const Cell> cells, Buffer owner = {});

}  // namespace sheaf

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/check.h"
#include "base/memory.h"
#include "sheaf/value.h"
#include "vector/selection.h"
#include "vector/string_view.h"

namespace sheaf {

/// The identity of a node or an edge within its graph: the table in the high half, the row in the low half.
using ElementId = std::uint64_t;
using TableId = std::uint32_t;
constexpr ElementId element_id(TableId table, Row row) { return (ElementId{table} << 32U) | row; }
constexpr TableId table_of(ElementId id) { return static_cast<TableId>(id >> 32U); }
constexpr Row row_of(ElementId id) { return static_cast<Row>(id); }

/// A list: a run of rows of the vector's one child.
struct ListRef {
  Row offset;
  Row size;
};
/// A value of an ANY vector: a row, never null, of one of its typed children. No child is ANY itself.
struct AnyRef {
  std::uint32_t child;
  Row row;
};

/// Validity bitmaps have Arrow's layout: a set bit is a value, a clear bit is null.
constexpr std::size_t bitmap_words(std::size_t bits) { return (bits + 63) / 64; }
constexpr bool test_bit(const std::uint64_t* bits, std::size_t index) {
  return (bits[index / 64] >> (index % 64)) & 1U;
}
constexpr void set_bit(std::uint64_t* bits, std::size_t index) { bits[index / 64] |= std::uint64_t{1} << (index % 64); }
constexpr void clear_bit(std::uint64_t* bits, std::size_t index) {
  bits[index / 64] &= ~(std::uint64_t{1} << (index % 64));
}

enum class Encoding : std::uint8_t {
  Flat,
  Constant,    ///< Every row is row 0 of `children[0]`, which is flat.
  Dictionary,  ///< Row i is row `data<Row>()[i]` of `children[0]`.
  Slice,       ///< Row i is row `offset + i` of `children[0]`.
  Concat,      ///< The rows of `children`, one after another.
};

struct Vector;
using VectorPtr = std::shared_ptr<const Vector>;
using MutableVectorPtr = std::shared_ptr<Vector>;

/// A column of one logical type. Immutable once it is a VectorPtr.
///
/// A vector made for a selection has meaning at the selected rows only: other rows, their dictionary indices
/// included, and the values of null rows, hold arbitrary bytes.
///
/// The flat layouts:
///   Null: all rows invalid      Bool: std::uint8_t, 0 or 1      Date: std::int32_t      Float64: double
///   Int64, LocalDateTime, LocalTime, Duration, MonthDuration: std::int64_t
///   ZonedDateTime, ZonedTime: std::int64_t in UTC, and an Int64 child of offsets unless all are 0
///   String: StringView, always valid UTF-8      Bytes: StringView      Decimal: StringView, packed (decimal.h)
///   List: ListRef and one child                 Map: ListRef and one child, a record of `key` and `value`
///   Record, Path: a child per field             Any: AnyRef and typed children
///   Node, Edge: ElementId, and when loaded a child per field
/// Children of a flat vector are flat.
struct Vector {
  Type type;
  Encoding encoding = Encoding::Flat;
  /// Strings: every row is known to be ASCII.
  bool ascii = false;
  /// A flat vector in which all rows have meaning and that many batches use as their dictionary, so what is worked
  /// out from it is worth keeping. Hold the pointer for as long as it is the key of such a memo.
  bool recurring = false;
  Row size = 0;
  Row offset = 0;
  Buffer values;
  Buffer validity;  ///< Flat only. Absent when no row is null.
  std::vector<VectorPtr> children;
  std::vector<Buffer> heap;  ///< Keeps long strings alive.

  template <class T>
  [[nodiscard]] const T* data() const {
    return values.as<T>();
  }
  template <class T>
  [[nodiscard]] T* data() {
    return values.as<T>();
  }
  [[nodiscard]] const std::uint64_t* valid_bits() const { return validity.as<std::uint64_t>(); }
  /// Flat only.
  [[nodiscard]] bool is_null(std::size_t row) const { return validity && !test_bit(valid_bits(), row); }
  /// The bitmap, made all valid on first use.
  std::uint64_t* mutable_valid_bits();
  void set_null(std::size_t row) { clear_bit(validity ? validity.as<std::uint64_t>() : mutable_valid_bits(), row); }

  /// Flat and zoned only: the offset of each row in seconds, or null if all are 0.
  [[nodiscard]] const std::int64_t* zone_offsets() const {
    return children.empty() ? nullptr : children[0]->data<std::int64_t>();
  }
  [[nodiscard]] std::int32_t zone_offset(std::size_t row) const {
    return children.empty() ? 0 : static_cast<std::int32_t>(zone_offsets()[row]);
  }
  /// The offsets, made all 0 on first use.
  std::int64_t* mutable_zone_offsets() {
    if (children.empty()) add_zone_offsets();
    return children[0]->values.as<std::int64_t>();
  }
  void set_zone_offset(std::size_t row, std::int32_t seconds) {
    if (seconds != 0 || !children.empty()) mutable_zone_offsets()[row] = seconds;
  }

 private:
  void add_zone_offsets();
};

constexpr bool has_string_layout(TypeId id) { return id >= TypeId::Decimal && id <= TypeId::Bytes; }
constexpr bool has_list_layout(TypeId id) { return id == TypeId::List || id == TypeId::Map; }
constexpr bool is_zoned(TypeId id) { return id == TypeId::ZonedDateTime || id == TypeId::ZonedTime; }

/// Bytes for each row in `values` of a flat vector; 0 for Null, Record and Path.
std::size_t value_width(TypeId id);

/// Calls `body(T{})` with the flat value type of `id`, which is neither Null nor nested. The values alone order and
/// tell apart the rows, but whoever copies those of a zoned type must copy their offsets too.
template <class Body>
decltype(auto) dispatch_primitive(TypeId id, Body&& body) {
  switch (id) {
    case TypeId::Bool:
      return body(std::uint8_t{});
    case TypeId::Date:
      return body(std::int32_t{});
    case TypeId::Float64:
      return body(double{});
    case TypeId::Decimal:
    case TypeId::String:
    case TypeId::Bytes:
      return body(StringView{});
    case TypeId::Int64:
    case TypeId::LocalDateTime:
    case TypeId::ZonedDateTime:
    case TypeId::LocalTime:
    case TypeId::ZonedTime:
    case TypeId::Duration:
    case TypeId::MonthDuration:
    case TypeId::Node:  // Tables stay below 2^31, so identities are also non-negative integers.
    case TypeId::Edge:
      return body(std::int64_t{});
    default:
      fail_internally("not a primitive type");
  }
}

/// A flat vector with uninitialized values, no nulls (unless the type is Null) and no children yet.
MutableVectorPtr make_flat(Type type, Row size);
/// A flat vector over existing values.
MutableVectorPtr make_flat(Type type, Row size, Buffer values);
/// `value` must be null or of `type`, or `type` ANY.
VectorPtr make_constant(const Type& type, const Value& value, Row size);
/// Repeats the one row of `single`.
VectorPtr make_constant(const VectorPtr& single, Row size);
VectorPtr make_dictionary(VectorPtr base, Buffer indices, Row size);
VectorPtr make_slice(VectorPtr base, Row offset, Row size);
/// All rows of every part must have meaning.
VectorPtr make_concat(Type type, std::vector<VectorPtr> parts);

/// Any encoding reduced to a flat base and at most one level of indices.
struct Decoded {
  VectorPtr base;
  Buffer indices;         ///< Row of `base` for each selected row; absent when flat or constant.
  bool constant = false;  ///< Every row is row 0 of `base`.

  [[nodiscard]] bool is_flat() const { return !constant && !indices; }
  [[nodiscard]] Row index(std::size_t row) const {
    if (indices) return indices.as<Row>()[row];
    return constant ? 0 : static_cast<Row>(row);
  }
  [[nodiscard]] bool may_have_nulls() const { return static_cast<bool>(base->validity); }
  [[nodiscard]] bool is_null(std::size_t row) const { return base->is_null(index(row)); }
  template <class T>
  [[nodiscard]] const T& at(std::size_t row) const {
    return base->data<T>()[index(row)];
  }
};
Decoded decode(const VectorPtr& vector, const Selection& rows);

/// The same rows at the same positions, flat. Free if the vector is flat already.
VectorPtr flatten(const VectorPtr& vector, const Selection& rows);
inline VectorPtr flatten(const VectorPtr& vector) { return flatten(vector, Selection::all(vector->size)); }
/// A flat vector whose row i is row `rows[i]` of `vector`. Long strings and list elements are shared, not copied.
VectorPtr gather(const VectorPtr& vector, std::span<const Row> rows);
/// The selected rows, moved to the front of a vector of `rows.size()` in which all rows have meaning. A constant stays
/// one, as does a dictionary over a recurring or a smaller base; anything else comes out flat.
VectorPtr compact(const VectorPtr& vector, const Selection& rows);
/// The selected rows that are not null.
Selection not_null(const VectorPtr& vector, const Selection& rows);

/// One row of any encoding, the slow way.
Value value_at(const Vector& vector, Row row);

/// The 64-bit word of a BOOL, an INT64, a temporal value, a node or an edge, as vectors hold it.
std::int64_t word_of(const Value& value);
/// The reverse, for a BOOL, an INT64 or a temporal value.
Value value_of_word(TypeId id, std::int64_t word, std::int32_t zone_offset = 0);

/// Columns of equal length in which all rows have meaning: how tables enter and leave the engine.
struct Chunk {
  Row size = 0;
  std::vector<VectorPtr> columns;
};

}  // namespace sheaf

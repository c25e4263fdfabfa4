#pragma once

#include <span>
#include <vector>

#include "vector/vector.h"

namespace sheaf {

/// Builds a flat vector by appending. It copies long strings and list elements, so it keeps no input alive.
///
/// What is appended must fit the builder's type: the same family, Null, or anything if the type is ANY, and so on
/// inside lists and records, whose fields go by name.
class VectorBuilder {
 public:
  explicit VectorBuilder(Type type);

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] Row size() const { return size_; }

  void append_nulls(Row count);
  void append(const Value& value);
  void append(const VectorPtr& vector, const Selection& rows);
  /// `rows` may repeat and come in any order.
  void append(const VectorPtr& vector, std::span<const Row> rows);

  /// The rows so far, without a copy. Valid until the next append.
  [[nodiscard]] VectorPtr peek() const;
  /// Hands the rows over and leaves the builder empty.
  VectorPtr finish();

 private:
  template <class T>
  T* grow(std::size_t count);
  void mark_null(Row row);
  void append_flat(const VectorPtr& flat, std::span<const Row> rows);
  void append_zone_offsets(const Vector& flat, std::span<const Row> rows);
  VectorBuilder& zone_offsets(Row rows);
  void append_lists(const Vector& flat, std::span<const Row> rows);
  void append_fields(const Vector& flat, std::span<const Row> rows);
  std::uint32_t alternative(const Type& type);
  [[nodiscard]] MutableVectorPtr describe() const;

  Type type_;
  Row size_ = 0;
  bool ascii_ = true;
  Array<std::uint64_t> words_;     // The values.
  Array<std::uint64_t> validity_;  // Empty until the first null; bits past `size_` are set.
  StringHeap heap_;
  std::vector<VectorBuilder> children_;
};

/// The narrowest type that holds values of both types unchanged: INT64 with FLOAT64 gives ANY.
Type common_type(const Type& left, const Type& right);

/// The selected rows, at the same positions, as a type that they fit (see VectorBuilder).
VectorPtr widen(const VectorPtr& vector, const Selection& rows, const Type& type);

/// Rows worked out apart: `vector` has meaning at `rows`.
struct Piece {
  Selection rows;
  VectorPtr vector;
};
/// One vector of `size` rows from disjoint pieces that fit `type`. Rows in no piece are null.
VectorPtr assemble(const Type& type, Row size, std::span<const Piece> pieces);

}  // namespace sheaf

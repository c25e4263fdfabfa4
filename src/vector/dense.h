#pragma once

#include <algorithm>
#include <cstddef>

#include "vector/vector.h"

namespace sheaf {

/// The values of the selected rows side by side, so that one plain loop serves every encoding and selection.
/// It copies only if they are not side by side already.
template <class T>
class Dense {
 public:
  /// `by_row` may be null, and then so is `data()`. It must outlive this object.
  Dense(const T* by_row, const Selection& rows) {
    if (by_row != nullptr) read(by_row, rows);
  }

  Dense(const Decoded& decoded, const Selection& rows) : base_(decoded.base) {
    const T* values = base_->data<T>();
    if (decoded.constant) {
      std::fill_n(make_room(rows), rows.size(), values[0]);
    } else if (const Row* indices = decoded.indices.as<Row>()) {
      T* __restrict out = make_room(rows);
      rows.for_each([&](std::size_t row) { *out++ = values[indices[row]]; });
    } else {
      read(values, rows);
    }
  }

  [[nodiscard]] const T* data() const { return data_; }

 private:
  void read(const T* by_row, const Selection& rows) {
    if (rows.is_dense()) {
      data_ = by_row + rows.begin_row();
    } else {
      T* __restrict out = make_room(rows);
      rows.for_each([&](std::size_t row) { *out++ = by_row[row]; });
    }
  }
  T* make_room(const Selection& rows) {
    copy_ = Buffer::of<T>(rows.size());
    data_ = copy_.as<T>();
    return copy_.as<T>();
  }

  VectorPtr base_;
  Buffer copy_;
  const T* data_ = nullptr;
};

}  // namespace sheaf

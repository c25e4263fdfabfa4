#pragma once

#include "vector/vector.h"

namespace sheaf {

/// Compares rows of two flat vectors of one type by the order of vector/order.h, in which null is largest.
class RowOrder {
 public:
  /// The vectors must outlive it.
  RowOrder(const Vector& left, const Vector& right);

  /// Negative, zero or positive.
  int operator()(Row left, Row right) const {
    const bool left_null = left_.is_null(left);
    const bool right_null = right_.is_null(right);
    if (left_null || right_null) return static_cast<int>(left_null) - static_cast<int>(right_null);
    return compare_(left_, left, right_, right);
  }

 private:
  const Vector& left_;
  const Vector& right_;
  int (*compare_)(const Vector&, Row, const Vector&, Row);
};

}  // namespace sheaf

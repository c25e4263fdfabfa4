#include "function/row_order.h"

#include "vector/typed_order.h"

namespace sheaf {
namespace {

template <class T>
int compare_rows(const Vector& left, Row i, const Vector& right, Row j) {
  if constexpr (std::is_same_v<T, Value>) {
    return compare_values(value_at(left, i), value_at(right, j));
  } else {
    const T& first = left.data<T>()[i];
    const T& second = right.data<T>()[j];
    return precedes(first, second) ? -1 : static_cast<int>(precedes(second, first));
  }
}

}  // namespace

RowOrder::RowOrder(const Vector& left, const Vector& right)
    : left_(left),
      right_(right),
      compare_(dispatch_ordered(left.type, []<class T>(const T& /*tag*/) { return &compare_rows<T>; })) {}

}  // namespace sheaf

#pragma once

#include "function/aggregate_states.h"
#include "function/numbers.h"
#include "procedure/kernel/aggregator_type.h"
#include "procedure/kernel/cells.h"

namespace sheaf::procedure {

/// `+=` of a plain aggregator, by the rules of GROUP BY's aggregates. It has no branch, so loops over it vectorize: a
/// sum out of range sets `failed`, for `throw_sum_overflow`. Truth values are 0 and 1, so And is Min and Or is Max.
template <AggregatorKind Kind, class T>
SHEAF_INLINE T combined(T held, T value, Word& failed) {
  if constexpr (Kind == AggregatorKind::Min) {
    return precedes(value, held) ? value : held;
  } else if constexpr (Kind == AggregatorKind::Max) {
    return precedes(held, value) ? value : held;
  } else if constexpr (std::is_floating_point_v<T>) {
    const T sum = held + value;
    failed |= static_cast<Word>(overflowed(sum, held, value));
    return sum;
  } else {
    const auto sum = static_cast<T>(static_cast<std::uint64_t>(held) + static_cast<std::uint64_t>(value));
    failed |= static_cast<Word>(((held ^ sum) & (value ^ sum)) < 0);
    return sum;
  }
}

[[noreturn]] inline void throw_sum_overflow() { aggregate_states::throw_overflow("the total of a SumAgg"); }

/// Calls `body.operator()<Kind, T>()` for a plain aggregator, with a kind that `combined` takes.
template <class Body>
decltype(auto) dispatch_plain(const AggregatorType& type, Body&& body) {
  using enum AggregatorKind;
  if (type.kind == And) return body.template operator()<Min, std::uint8_t>();
  if (type.kind == Or) return body.template operator()<Max, std::uint8_t>();
  const auto of = [&]<class T>(T /*tag*/) -> decltype(auto) {
    if (type.kind == Sum) return body.template operator()<Sum, T>();
    return type.kind == Min ? body.template operator()<Min, T>() : body.template operator()<Max, T>();
  };
  return type.element.id() == TypeId::Float64 ? of(double{}) : of(std::int64_t{});
}

}  // namespace sheaf::procedure

#pragma once

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <type_traits>

#include "function/aggregate.h"
#include "vector/decimal.h"
#include "vector/typed_order.h"
#include "vector/weight.h"

namespace sheaf::aggregate_states {

// What one group remembers, for each aggregate. A state takes values of its `Input` type, alone or with a weight, and
// other states with a weight.

[[noreturn]] inline void throw_overflow(std::string_view what) {
  throw Error(status::numeric_out_of_range, fmt::format("{} is out of range", what));
}
[[noreturn]] inline void throw_too_many_rows() { throw_overflow("the number of rows to aggregate"); }

/// Numbers of any type, or an ANY that holds them, as FLOAT64. None of `rows` is null.
VectorPtr as_floats(const VectorPtr& numbers, const Selection& rows);
/// Throws if the value is no number.
double as_float(const Value& number);

/// The input of a state that reads no value.
struct Nothing {};

struct Count {
  using Input = Nothing;
  Weight rows = 0;

  // Unweighted rows can still land on a count that weights have saturated.
  void add(Nothing /*value*/, Weight weight = 1) { rows = add_weights(rows, weight); }
  void merge(const Count& other, Weight weight) { add({}, multiply_weights(other.rows, weight)); }
  [[nodiscard]] static bool empty() { return false; }
  [[nodiscard]] std::int64_t result() const {
    if (rows > std::numeric_limits<std::int64_t>::max()) throw_overflow("the INT64 result of count");
    return static_cast<std::int64_t>(rows);
  }
};

__extension__ using Int128 [[gnu::aligned(8)]] = __int128;

/// `term` is `value`, or a multiple of it.
inline void add_float(double& total, double value, double term) {
  const double sum = total + term;
  if (std::isinf(sum)) [[unlikely]] {
    if (std::isfinite(total) && std::isfinite(value)) throw_overflow("the total of the floats");
  }
  total = sum;
}

inline void add_product(Int128& total, Int128 value, Weight weight) {
  __extension__ __int128 product = 0;
  if (weight == saturated_weight && value != 0) throw_too_many_rows();
  if (__builtin_mul_overflow(value, weight, &product) || __builtin_add_overflow(total, product, &product)) {
    throw_overflow("the total of the integers");
  }
  total = product;
}
inline void add_product(double& total, double value, Weight weight) {
  if (weight == saturated_weight && value != 0 && std::isfinite(value)) throw_too_many_rows();
  add_float(total, value, value * static_cast<double>(weight));
}

inline double mean(long double total, Weight rows) {
  if (rows == saturated_weight && total != 0) throw_too_many_rows();
  return static_cast<double>(total / static_cast<long double>(rows));
}

/// What values of a type are added up in.
template <class T>
struct Wide {
  using Number = double;
};
template <>
struct Wide<std::int64_t> {
  using Number = Int128;
};

template <class T>
struct Total {
  using Input = T;
  Wide<T>::Number total = 0;
  Weight rows = 0;

  void add(T value) {
    if constexpr (std::is_integral_v<T>) {
      __extension__ __int128 sum = 0;
      if (__builtin_add_overflow(total, value, &sum)) [[unlikely]] {
        throw_overflow("the total of the integers");
      }
      total = sum;
    } else {
      add_float(total, value, value);
    }
    rows = add_weights(rows, 1);
  }
  void add(T value, Weight weight) {
    add_product(total, value, weight);
    rows = add_weights(rows, weight);
  }
  void merge(const Total& other, Weight weight) {
    add_product(total, other.total, weight);
    rows = add_weights(rows, multiply_weights(other.rows, weight));
  }
  [[nodiscard]] bool empty() const { return rows == 0; }
  [[nodiscard]] T sum() const {
    if constexpr (std::is_integral_v<T>) {
      if (total != static_cast<T>(total)) throw_overflow("the INT64 result of sum");
    }
    return static_cast<T>(total);
  }
  [[nodiscard]] double average() const { return mean(static_cast<long double>(total), rows); }
};

/// Durations, in the unit of their type.
struct DurationTotal : Total<std::int64_t> {
  [[nodiscard]] Value result(AggregateKind kind, TypeId id) const;
};

/// Numbers of the Decimal family.
struct ExactTotal {
  DecimalSum total;
  Weight rows = 0;

  void add(std::string_view packed, unsigned scale, Weight weight) {
    if (weight == saturated_weight) throw_too_many_rows();
    total.add(packed, scale, weight);
    rows = add_weights(rows, weight);
  }
  void merge(const ExactTotal& other, Weight weight) {
    if (other.rows == 0) return;
    if (weight == saturated_weight) throw_too_many_rows();
    total.merge(other.total, weight);
    rows = add_weights(rows, multiply_weights(other.rows, weight));
  }
  /// As a value of `type`.
  [[nodiscard]] Decimal result(const Type& type, bool averages) const;
};

/// Values of an ANY. Each family is added up apart, so that exact numbers stay exact.
template <>
struct Total<Value> {
  using Input = Value;
  Total<std::int64_t> integers;
  Total<double> floats;
  ExactTotal decimals;
  DurationTotal durations;
  TypeId duration_type = TypeId::Null;

  void add(const Value& value, Weight weight = 1);
  void merge(const Total& other, Weight weight);
  [[nodiscard]] bool empty() const {
    return integers.empty() && floats.empty() && decimals.rows == 0 && durations.empty();
  }
  [[nodiscard]] Value sum() const { return outcome(false); }
  [[nodiscard]] Value average() const { return outcome(true); }

 private:
  void note_durations(TypeId id);
  [[nodiscard]] Value outcome(bool averages) const;
};

template <class T>
struct Sum : Total<T> {
  [[nodiscard]] T result() const { return this->sum(); }
};
template <class T>
struct Average : Total<T> {
  [[nodiscard]] auto result() const { return this->average(); }
};

/// The mean, and the sum of squared distances from it, which unlike a plain sum of squares loses no digits.
struct Spread {
  using Input = double;
  double rows = 0;
  double mean = 0;
  double squares = 0;

  void add(double value, Weight weight = 1) { merge({.rows = 1, .mean = value}, weight); }
  void merge(const Spread& other, Weight weight) {
    if (other.rows == 0 || weight == 0) return;
    if (weight == saturated_weight) throw_too_many_rows();
    const double added = other.rows * static_cast<double>(weight);
    const double distance = other.mean - mean;
    const double step = distance * (added / (rows + added));
    squares += (other.squares * static_cast<double>(weight)) + (rows * distance * step);
    mean += step;
    rows += added;
  }
  [[nodiscard]] Value result(AggregateKind kind, TypeId /*id*/) const;
};

struct Product {
  using Input = double;
  long double product = 1;
  bool seen = false;
  bool has_infinity = false;

  void add(double value, Weight weight = 1) { merge({value, true, std::isinf(value)}, weight); }
  void merge(const Product& other, Weight weight) {
    if (!other.seen || weight == 0) return;
    if (weight == saturated_weight) throw_too_many_rows();
    const long double factor = weight == 1 ? other.product : std::pow(other.product, static_cast<long double>(weight));
    has_infinity |= other.has_infinity;
    seen = true;
    // Zero times what has merely overflowed is still zero.
    const bool is_zero = !has_infinity && (product == 0 || factor == 0) && !std::isnan(product + factor);
    product = is_zero ? 0 : product * factor;
  }
  [[nodiscard]] bool empty() const { return !seen; }
  [[nodiscard]] double result() const {
    if (!has_infinity && std::abs(product) > std::numeric_limits<double>::max()) throw_overflow("the product");
    return static_cast<double>(product);
  }
};

/// Throws if one is a temporal value and the other is not on the same scale, so that neither is the earlier.
void require_same_scale(const Value& left, const Value& right);

template <class T, bool Largest>
struct Extreme {
  using Input = T;
  T best = worst();
  bool seen = false;
  bool borrowed = false;  ///< `best` is a string whose bytes belong to someone else.

  static T worst() {
    if constexpr (std::is_integral_v<T>) {
      return Largest ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
    } else {
      return T{};
    }
  }
  void add(const T& value) {
    if constexpr (std::is_same_v<T, Value>) {
      if (seen) require_same_scale(best, value);
    }
    if constexpr (std::is_integral_v<T>) {
      best = Largest ? std::max(best, value) : std::min(best, value);
    } else if (!seen || (Largest ? precedes(best, value) : precedes(value, best))) {
      best = value;
      borrowed = true;
    }
    seen = true;
  }
  void merge(const Extreme& other, Weight /*weight*/) {
    if (other.seen) add(other.best);
  }
  [[nodiscard]] bool empty() const { return !seen; }
  [[nodiscard]] T result() const { return best; }
};

}  // namespace sheaf::aggregate_states

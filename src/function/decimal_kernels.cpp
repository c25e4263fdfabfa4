#include "function/decimal_kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "vector/exact_number.h"
#include "vector/packed_number.h"
#include "vector/short_decimal.h"

namespace sheaf {
namespace {

/// Of the Decimal family, but with no scale of its own.
bool is_free(const Type& type) { return !type.is_integer() && type.limits().precision == 0; }

/// It has no more than 38 digits unless an argument or its scale asks for that, since many tools take no more.
Type decimal_of(unsigned whole, unsigned scale, bool wide) {
  const unsigned most = wide || scale > quick_digits / 2 ? TypeLimits::most_digits : quick_digits;
  return Type::decimal(std::clamp(whole + scale, 1U, most), scale);
}

Type result_type(char symbol, const Type& left, const Type& right) {
  if (is_free(left) || is_free(right)) return TypeId::Decimal;
  if (left.is_integer() && right.is_integer()) {
    const auto needs = [](const Type& type) { return type.limits().bits + (type.limits().is_unsigned ? 1 : 0); };
    const int bits = std::max(needs(left), needs(right));
    return Type::integer(bits <= 128 ? 128 : 256, bits > 256);
  }
  const unsigned first = left.limits().scale;
  const unsigned second = right.limits().scale;
  const unsigned scale = std::max(first, second);
  const bool wide = std::max(whole_digits(left) + first, whole_digits(right) + second) > quick_digits;
  if (symbol == '*') {
    return decimal_of(whole_digits(left) + whole_digits(right), std::min(first + second, std::max(scale, quick_digits)),
                      wide);
  }
  if (symbol == '/') return decimal_of(whole_digits(left) + second, std::max(scale, quotient_scale), wide);
  return decimal_of(std::max(whole_digits(left), whole_digits(right)) + (symbol == '%' ? 0 : 1), scale, wide);
}

Decimal exact_of(const Value& number) {
  return number.type_id() == TypeId::Int64 ? to_decimal(number.as<std::int64_t>()) : number.as<Decimal>();
}

/// Sets `out[row]` to the count of 10^-9 of each of `rows`, none null. False unless all are whole and fit.
bool read_fixed(const Decoded& numbers, const Selection& rows, std::int64_t* __restrict out) {
  bool fits = true;
  const auto read = [&](const auto& fixed_at) {
    if (numbers.constant) {
      std::fill(out + rows.begin_row(), out + rows.end_row(), fixed_at(0));
    } else if (const Row* indices = numbers.indices.as<Row>()) {
      rows.for_each([&](std::size_t row) { out[row] = fixed_at(indices[row]); });
    } else {
      rows.for_each([&](std::size_t row) { out[row] = fixed_at(row); });
    }
  };
  if (numbers.base->type.id() == TypeId::Decimal) {
    read([&fits, packed = numbers.base->data<StringView>()](std::size_t row) {
      const Units fixed = unpack_fixed(packed[row]);
      fits &= packed[row].is_inline() & (fixed == static_cast<std::int64_t>(fixed));
      return static_cast<std::int64_t>(fixed);
    });
  } else {
    read([&fits, integers = numbers.base->data<std::int64_t>()](std::size_t row) {
      std::int64_t fixed = 0;
      fits &= !__builtin_mul_overflow(integers[row], fixed_one, &fixed);
      return fixed;
    });
  }
  return fits;
}

class DecimalOperator final : public Kernel {
 public:
  DecimalOperator(char symbol, const Type& left, const Type& right)
      : symbol_(symbol), type_(result_type(symbol, left, right)) {
    const TypeLimits& limits = type_.limits();
    const unsigned scale = limits.scale;
    left_scale_ = symbol == '*' ? left.limits().scale : scale;
    right_scale_ = symbol == '*' || symbol == '/' ? right.limits().scale : scale;
    if (symbol == '/') left_scale_ += right_scale_;
    is_quick_ = !is_free(type_) && !limits.is_unsigned && left_scale_ <= quick_digits && right_scale_ <= quick_digits &&
                (symbol != '*' || left_scale_ + right_scale_ == scale);
    limit_ = power_of_ten(type_.is_integer() ? quick_digits : std::min<unsigned>(limits.precision, quick_digits));
    if (is_quick_ && symbol != '/' && symbol != '%' && scale <= fixed_scale) {
      short_limit_ = std::min(fixed_limit, std::min(limit_, fixed_limit) * power_of_ten(fixed_scale - scale));
    }
  }

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] KernelTraits traits() const override { return {.fallible = true}; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const Decoded left = decode(call.arguments[0], call.rows);
    const Decoded right = decode(call.arguments[1], call.rows);
    const MutableVectorPtr result = make_flat(type_, call.size);
    if (short_limit_ != 0 && apply_to_short(call, left, right, *result)) return result;
    auto* out = result->data<StringView>();
    StringHeap heap;
    call.rows.for_each([&](std::size_t row) {
      if (left.is_null(row) || right.is_null(row)) return result->set_null(row);
      if (const std::optional<Units> units = is_quick_ ? quickly(left, right, row) : std::nullopt) {
        out[row] = pack_units(*units, type_.limits().scale, heap);
      } else if (const std::optional<Decimal> exact = slowly(call, row)) {
        out[row] = heap.add(pack_decimal(*exact));
      } else {
        result->set_null(row);
      }
    });
    result->heap = heap.blocks();
    return result;
  }

 private:
  /// The whole batch in plain loops. False if some number is past about 9 billion, or a result is out of range.
  bool apply_to_short(const KernelCall& call, const Decoded& left, const Decoded& right, Vector& result) const {
    const Selection rows = not_null(call.arguments[1], not_null(call.arguments[0], call.rows));
    const Buffer firsts = Buffer::of<std::int64_t>(call.size);
    const Buffer seconds = Buffer::of<std::int64_t>(call.size);
    auto* first = firsts.as<std::int64_t>();
    auto* second = seconds.as<std::int64_t>();
    if (!read_fixed(left, rows, first) || !read_fixed(right, rows, second)) return false;
    const auto combine = [&](const auto& operation) {
      bool fits = true;
      rows.for_each(
          [&fits, operation, first, second, limit = short_limit_, out = result.data<StringView>()](std::size_t row) {
            const Units fixed = operation(first[row], second[row]);
            fits &= (fixed < limit) & (fixed > -limit);
            out[row] = pack_fixed(fixed);
          });
      return fits;
    };
    // The scales add up to no more than 9, so between them the two counts have a factor of 10^9 to spare.
    const auto multiply = [one = ExactDivisor(right_scale_), other = ExactDivisor(fixed_scale - right_scale_)](
                              std::int64_t a, std::int64_t b) { return Units{one.divide(a)} * other.divide(b); };
    const bool fits = symbol_ == '*'   ? combine(multiply)
                      : symbol_ == '+' ? combine([](std::int64_t a, std::int64_t b) { return Units{a} + b; })
                                       : combine([](std::int64_t a, std::int64_t b) { return Units{a} - b; });
    if (fits && rows.size() != call.rows.size()) {
      call.rows.without(rows).for_each([&](std::size_t row) { result.set_null(row); });
    }
    return fits;
  }

  static std::optional<Units> units_at(const Decoded& numbers, std::size_t row, unsigned scale) {
    if (numbers.base->type.id() == TypeId::Decimal) return unpack_units(numbers.at<StringView>(row).view(), scale);
    Units units = 0;
    if (__builtin_mul_overflow(numbers.at<std::int64_t>(row), power_of_ten(scale), &units)) return std::nullopt;
    return units;
  }

  /// Nothing if the numbers are too large for it, or the operation fails.
  [[nodiscard]] std::optional<Units> quickly(const Decoded& left, const Decoded& right, std::size_t row) const {
    const std::optional<Units> first = units_at(left, row, left_scale_);
    const std::optional<Units> second = units_at(right, row, right_scale_);
    if (!first || !second) return std::nullopt;
    Units result = 0;
    if (symbol_ == '/' || symbol_ == '%') {
      if (*second == 0) return std::nullopt;
      const Units rest = *first % *second;
      const auto size = [](Units units) { return units < 0 ? -units : units; };
      const bool rounds_out = !type_.is_integer() && size(rest) >= size(*second) - size(rest);
      const int outward = (*first < 0) == (*second < 0) ? 1 : -1;
      result = symbol_ == '%' ? rest : (*first / *second) + (rounds_out ? outward : 0);
    } else if (symbol_ == '*' ? __builtin_mul_overflow(*first, *second, &result)
                              : __builtin_add_overflow(*first, symbol_ == '+' ? *second : -*second, &result)) {
      return std::nullopt;
    }
    return result > -limit_ && result < limit_ ? std::optional(result) : std::nullopt;
  }

  [[nodiscard]] Decimal evaluate(const Decimal& left, const Decimal& right) const {
    if (symbol_ == '+') return add(left, right);
    if (symbol_ == '-') return subtract(left, right);
    if (symbol_ == '*') return multiply(left, right);
    if (symbol_ == '%') return remainder(left, right);
    if (type_.is_integer()) return divide(left, right, 0, Rounding::TowardZero);
    return divide(left, right, std::max<unsigned>(type_.limits().scale, quotient_scale));
  }

  /// Records the error if there is no result.
  [[nodiscard]] std::optional<Decimal> slowly(const KernelCall& call, std::size_t row) const {
    const Decimal left = exact_of(value_at(*call.arguments[0], static_cast<Row>(row)));
    const Decimal right = exact_of(value_at(*call.arguments[1], static_cast<Row>(row)));
    if ((symbol_ == '/' || symbol_ == '%') && sign_of(right) == 0) {
      call.errors.add(row, {status::division_by_zero, "division by zero"});
      return std::nullopt;
    }
    std::optional<Decimal> result = fit_decimal(evaluate(left, right), type_);
    if (!result) {
      call.errors.add(row, {status::numeric_out_of_range, fmt::format("{} {} {} is out of range for {}", left.text,
                                                                      symbol_, right.text, type_.to_string())});
    }
    return result;
  }

  char symbol_;
  Type type_;
  unsigned left_scale_;  // In which the quick way reads each side.
  unsigned right_scale_;
  bool is_quick_;
  Units limit_;
  Units short_limit_ = 0;  // Of a result, in 10^-9; 0 unless short numbers give short results.
};

/// `body` gives a Decimal for the arguments.
template <class Body>
BoundFunction bind_exact(const Type& type, Body body) {
  const auto fitted = [type, body](std::span<const Value> arguments) -> Value {
    const Decimal exact = body(arguments);
    if (std::optional<Decimal> result = fit_decimal(exact, type)) return *std::move(result);
    throw Error(status::numeric_out_of_range, fmt::format("{} is out of range for {}", exact.text, type.to_string()));
  };
  return {make_value_kernel(type, {.fallible = true}, fitted), type};
}

/// With room for the digit that rounding may carry.
Type rounded_type(const Type& type, unsigned scale) {
  if (type.is_integer() || is_free(type)) return type.unconstrained();
  return decimal_of(whole_digits(type) + 1, scale, type.limits().precision > quick_digits);
}

std::string comparable_float(double number) {
  constexpr double beyond = 1e90;  // Every exact number is smaller than this, and larger than its inverse.
  if (std::isnan(number)) number = beyond;
  if (number != 0) number = std::copysign(std::clamp(std::abs(number), 1 / beyond, beyond), number);
  return pack_decimal(to_decimal(number).value_or(Decimal{}));
}

}  // namespace

BoundFunction bind_decimal_operator(char symbol, const Type& left, const Type& right) {
  const auto kernel = std::make_shared<DecimalOperator>(symbol, left, right);
  return {kernel, kernel->type()};
}

BoundFunction bind_decimal_negation(std::span<const Type> types) {
  const Type& type = types[0];
  const Type result =
      type.limits().is_unsigned ? Type::integer(type.limits().bits == 64 ? 128 : 256) : type.unconstrained();
  return bind_exact(result, [](std::span<const Value> values) { return negate(values[0].as<Decimal>()); });
}

BoundFunction bind_decimal_magnitude(std::span<const Type> types) {
  return bind_exact(types[0].unconstrained(), [](std::span<const Value> values) {
    const auto& number = values[0].as<Decimal>();
    return sign_of(number) < 0 ? negate(number) : number;
  });
}

BoundFunction bind_decimal_sign(std::span<const Type> /*types*/) {
  const auto sign = [](std::span<const Value> values) -> Value { return sign_of(values[0].as<Decimal>()); };
  return {make_value_kernel(TypeId::Int64, {}, sign), TypeId::Int64};
}

BoundFunction bind_decimal_rounding(const Type& type, Rounding rounding) {
  return bind_exact(rounded_type(type, 0), [rounding](std::span<const Value> values) {
    return rescale(values[0].as<Decimal>(), 0, rounding);
  });
}

BoundFunction bind_decimal_places(std::span<const Type> types) {
  return bind_exact(rounded_type(types[0], types[0].limits().scale), [](std::span<const Value> values) {
    constexpr std::int64_t before_every_digit = -80;
    const auto& number = values[0].as<Decimal>();
    const auto places = std::clamp<std::int64_t>(values[1].as<std::int64_t>(), before_every_digit, scale_of(number));
    return rescale(number, static_cast<int>(places));
  });
}

KernelPtr decimal_to_float_kernel() {
  return make_kernel({}, [](const KernelCall& call) {
    const Decoded numbers = decode(call.arguments[0], call.rows);
    const Type& type = numbers.base->type;
    const MutableVectorPtr result = make_flat(TypeId::Float64, call.size);
    call.rows.for_each([&, scale = type.limits().scale](std::size_t row) {
      if (numbers.is_null(row)) return result->set_null(row);
      const std::string_view packed = numbers.at<StringView>(row).view();
      const std::optional<Units> units = unpack_units(packed, scale);
      const bool is_word = units && *units == static_cast<std::int64_t>(*units);
      const auto quick = is_word ? short_decimal(static_cast<std::int64_t>(*units), scale) : std::nullopt;
      result->data<double>()[row] = quick ? *quick : to_float(unpack_decimal(packed, type));
    });
    return result;
  });
}

VectorPtr comparable_packed(const VectorPtr& numbers, const Selection& rows) {
  if (numbers->type.id() == TypeId::Decimal) return numbers;
  if (numbers->encoding == Encoding::Constant) {
    return make_constant(comparable_packed(numbers->children[0], Selection::all(1)), numbers->size);
  }
  const Decoded from = decode(numbers, rows);
  const MutableVectorPtr result = make_flat(TypeId::Bytes, numbers->size);
  StringHeap heap;
  rows.for_each([&, is_integer = numbers->type.is_integer()](std::size_t row) {
    if (from.is_null(row)) return result->set_null(row);
    result->data<StringView>()[row] =
        is_integer ? pack_units(from.at<std::int64_t>(row), 0, heap) : heap.add(comparable_float(from.at<double>(row)));
  });
  result->heap = heap.blocks();
  return result;
}

}  // namespace sheaf

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <limits>

#include "function/decimal_kernels.h"
#include "function/library.h"
#include "function/numbers.h"

namespace sheaf {
namespace {

using Integer = std::int64_t;
using Bits = std::uint64_t;  // Wraps around, where signed overflow is undefined.
constexpr Integer smallest = std::numeric_limits<Integer>::min();

Error explain_failure(const Value& left, char symbol, const Value& right) {
  if ((symbol == '/' || symbol == '%') && right == Value(0)) return {status::division_by_zero, "division by zero"};
  return {status::numeric_out_of_range, fmt::format("{} {} {} is out of range for {}", left.to_string(), symbol,
                                                    right.to_string(), left.type().to_string())};
}

template <class T, char Symbol>
struct Operator {
  static constexpr ScalarTraits traits{.vectorizes = true};
  static Error explain(T left, T right) { return explain_failure(left, Symbol, right); }
};

/// Whether either needs more than 32 bits. Wider numbers have no fast multiplication or division in vector registers.
bool is_wide(Integer left, Integer right) {
  constexpr Bits half = Bits{1} << 31U;
  return ((static_cast<Bits>(left) + half) | (static_cast<Bits>(right) + half)) >> 32U != 0;
}

struct AddIntegers : Operator<Integer, '+'> {
  static Checked<Integer> call(Integer left, Integer right) {
    const auto sum = static_cast<Integer>(static_cast<Bits>(left) + static_cast<Bits>(right));
    return {sum, ((left ^ sum) & (right ^ sum)) < 0};
  }
};

struct SubtractIntegers : Operator<Integer, '-'> {
  static Checked<Integer> call(Integer left, Integer right) {
    const auto difference = static_cast<Integer>(static_cast<Bits>(left) - static_cast<Bits>(right));
    return {difference, ((left ^ right) & (left ^ difference)) < 0};
  }
};

struct MultiplyIntegers : Operator<Integer, '*'> {
  static Checked<Integer> call(Integer left, Integer right) {
    Integer product = 0;
    const bool failed = __builtin_mul_overflow(left, right, &product);
    return {product, failed};
  }
  static Checked<Integer> call_fast(Integer left, Integer right) {
    return {Integer{static_cast<std::int32_t>(left)} * static_cast<std::int32_t>(right), is_wide(left, right)};
  }
};

struct DivideIntegers : Operator<Integer, '/'> {
  static Checked<Integer> call(Integer left, Integer right) {
    if (right == 0 || (right == -1 && left == smallest)) return {.failed = true};
    return {left / right};
  }
  /// A float quotient of 32-bit integers truncates to the exact one. The divisors 0 and -1 are replaced, and fail.
  static Checked<Integer> call_fast(Integer left, Integer right) {
    const auto divisor = static_cast<std::int32_t>(right);
    const auto awkward = static_cast<std::int32_t>(static_cast<std::uint32_t>(divisor) + 1 < 2);
    const double quotient = static_cast<double>(static_cast<std::int32_t>(left)) / (divisor + (2 * awkward));
    return {static_cast<std::int32_t>(quotient),
            static_cast<bool>(is_wide(left, right) | (static_cast<Bits>(right) + 1 < 2))};
  }
};

struct RemainderOfIntegers : Operator<Integer, '%'> {
  static Checked<Integer> call(Integer left, Integer right) {
    if (right == 0) return {.failed = true};
    return {right == -1 ? 0 : left % right};
  }
  static Checked<Integer> call_fast(Integer left, Integer right) {
    auto [quotient, failed] = DivideIntegers::call_fast(left, right);
    const auto whole = static_cast<std::uint32_t>(quotient) * static_cast<std::uint32_t>(right);
    return {static_cast<std::int32_t>(static_cast<std::uint32_t>(left) - whole), failed};
  }
};

template <char Symbol>
struct FloatOperator : Operator<double, Symbol> {
  static Checked<double> call(double left, double right) {
    const double result = Symbol == '+'   ? left + right
                          : Symbol == '-' ? left - right
                          : Symbol == '*' ? left * right
                                          : left / right;
    return {result, static_cast<bool>(overflowed(result, left, right) | (Symbol == '/' && right == 0))};
  }
};

struct RemainderOfFloats : Operator<double, '%'> {
  static constexpr ScalarTraits traits{};
  static Checked<double> call(double left, double right) { return {std::fmod(left, right), right == 0}; }
};

struct NegateInteger {
  static constexpr ScalarTraits traits{.vectorizes = true};
  static Checked<Integer> call(Integer value) { return SubtractIntegers::call(0, value); }
  static Error explain(Integer value) {
    return {status::numeric_out_of_range, fmt::format("the opposite of {} is out of range for INT64", value)};
  }
};

struct AbsoluteInteger : NegateInteger {
  static Checked<Integer> call(Integer value) {
    auto [opposite, failed] = NegateInteger::call(value);
    return {value < 0 ? opposite : value, failed};
  }
};

struct NegateFloat {
  static constexpr ScalarTraits traits{.vectorizes = true};
  static double call(double value) { return -value; }
};

struct AbsoluteFloat : NegateFloat {
  static double call(double value) { return std::abs(value); }
};

template <char Symbol, class OnIntegers, class OnFloats = FloatOperator<Symbol>>
void add_operator(Library& library, std::string_view name, std::string_view description = {}) {
  const auto exact = [](TypeId left, TypeId right) {
    return decimal_overload(
        [](std::span<const Type> types) { return bind_decimal_operator(Symbol, types[0], types[1]); }, {left, right});
  };
  library.add(name, description,
              {overload_of<OnIntegers>(), exact(TypeId::Decimal, TypeId::Decimal),
               exact(TypeId::Decimal, TypeId::Int64), exact(TypeId::Int64, TypeId::Decimal), overload_of<OnFloats>()});
}

}  // namespace

void add_arithmetic(Library& library) {
  add_operator<'+', AddIntegers>(library, "+");
  add_operator<'-', SubtractIntegers>(library, "-");
  add_operator<'*', MultiplyIntegers>(library, "*");
  add_operator<'/', DivideIntegers>(library, "/");
  add_operator<'%', RemainderOfIntegers, RemainderOfFloats>(library, "%");
  add_operator<'%', RemainderOfIntegers, RemainderOfFloats>(library, "mod",
                                                            "The remainder, with the sign of the dividend.");
  library.add("negate", {},
              {overload_of<NegateInteger>(), decimal_overload(bind_decimal_negation), overload_of<NegateFloat>()});
  library.add("abs", "The absolute value.",
              {overload_of<AbsoluteInteger>(), decimal_overload(bind_decimal_magnitude), overload_of<AbsoluteFloat>()});
}

}  // namespace sheaf

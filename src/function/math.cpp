#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

#include "function/decimal_kernels.h"
#include "function/library.h"
#include "function/numbers.h"

namespace sheaf {
namespace {

struct Unchanged {
  static std::int64_t call(std::int64_t value) { return value; }
};

template <class T>
struct Sign {
  static std::int64_t call(T value) { return static_cast<int>(value > 0) - static_cast<int>(value < 0); }
};

/// A function that has a result for every float.
template <auto Body>
struct Total {
  static double call(double value) { return Body(value); }
};

/// A function that fails where the C library would turn a number into NaN, or a finite one into an infinity.
template <auto Body, const std::string_view& Status = status::numeric_out_of_range>
struct Partial {
  static Checked<double> call(double value) {
    const double result = Body(value);
    return {result, overflowed(result, value) || (std::isnan(result) && !std::isnan(value))};
  }
  static Error explain(double value) {
    return {Status, fmt::format("the function has no finite result for {}", Value(value).to_string())};
  }
};

struct RoundToDigits {
  static Checked<double> call(double value, std::int64_t digits) {
    const double scale = std::pow(10.0, std::abs(static_cast<double>(digits)));
    if (digits >= 0) return {std::abs(value * scale) < 0x1p52 ? std::round(value * scale) / scale : value};
    if (!std::isfinite(value)) return {value};
    const double result = std::isinf(scale) ? 0 : std::round(value / scale) * scale;
    return {result, overflowed(result, value)};
  }
  static Error explain(double value, std::int64_t /*digits*/) {
    return {status::numeric_out_of_range, fmt::format("{} rounds to a number that is out of range", value)};
  }
};

struct RoundInteger {
  static Checked<std::int64_t> call(std::int64_t value, std::int64_t digits) {
    if (digits >= 0) return {value};
    if (digits < -19) return {0};
    __int128 unit = 1;
    for (; digits < 0; ++digits) unit *= 10;
    const __int128 rounded = (value + (value < 0 ? -unit / 2 : unit / 2)) / unit * unit;
    return {static_cast<std::int64_t>(rounded), rounded != static_cast<std::int64_t>(rounded)};
  }
  static Error explain(std::int64_t value, std::int64_t /*digits*/) {
    return {status::numeric_out_of_range, fmt::format("{} rounds to a number that is out of range", value)};
  }
};

struct Power {
  static bool is_undefined(double base, double exponent) {
    return (base == 0 && exponent < 0) || (base < 0 && std::abs(exponent - std::trunc(exponent)) > 0);
  }
  static Checked<double> call(double base, double exponent) {
    const double result = std::pow(base, exponent);
    return {result, is_undefined(base, exponent) || overflowed(result, base, exponent)};
  }
  static Error explain(double base, double exponent) {
    const bool undefined = is_undefined(base, exponent);
    return {undefined ? status::invalid_power : status::numeric_out_of_range,
            fmt::format("{} to the power of {} is {}", base, exponent, undefined ? "not defined" : "out of range")};
  }
};

struct Logarithm {
  static Checked<double> call(double base, double value) {
    // Powers of 10 and of 2 come out exact.
    return {base == 10 ? std::log10(value) : std::log2(value) / std::log2(base), base <= 0 || base == 1 || value <= 0};
  }
  static Error explain(double base, double value) {
    return {status::invalid_logarithm, fmt::format("{} has no logarithm to base {}", value, base)};
  }
};

struct Angle {
  static double call(double y, double x) { return std::atan2(y, x); }
};

struct Pi {
  static double call() { return std::numbers::pi; }
};

struct Random {
  static constexpr ScalarTraits traits{.deterministic = false};
  static double call() {
    thread_local std::mt19937_64 engine{std::random_device()()};
    return static_cast<double>(engine() >> 11U) * 0x1p-53;
  }
};

template <Rounding How, auto OnFloats>
void add_rounding(Library& library, std::string_view name, std::string_view description) {
  const auto bind = [](std::span<const Type> types) { return bind_decimal_rounding(types[0], How); };
  library.add(name, description, {overload_of<Unchanged>(), decimal_overload(bind), overload_of<Total<OnFloats>>()});
}

constexpr double degrees_per_radian = 180 / std::numbers::pi;

}  // namespace

void add_math_functions(Library& library) {
  library.add("sign", "-1, 0 or 1.",
              {overload_of<Sign<std::int64_t>>(),
               {.parameters = {TypeId::Decimal}, .result = TypeId::Int64, .bind = bind_decimal_sign},
               overload_of<Sign<double>>()});
  add_rounding<Rounding::Down, [](double x) { return std::floor(x); }>(library, "floor", "Rounds down.");
  add_rounding<Rounding::Up, [](double x) { return std::ceil(x); }>(library, "ceil", "Rounds up.");
  library.add_alias("ceiling", "ceil");
  add_rounding<Rounding::TowardZero, [](double x) { return std::trunc(x); }>(library, "trunc", "Rounds towards zero.");
  add_rounding<Rounding::HalfAwayFromZero, [](double x) { return std::round(x); }>(
      library, "round", "Rounds to a whole number, or to some decimal places. Halves go away from zero.");
  library.add("round", {},
              {overload_of<RoundInteger>(), decimal_overload(bind_decimal_places, {TypeId::Decimal, TypeId::Int64}),
               overload_of<RoundToDigits>()});
  library.add<Partial<[](double x) { return std::sqrt(x); }, status::invalid_power>>("sqrt", "The square root.");
  library.add<Power>("power", "The first argument to the power of the second.");
  library.add<Partial<[](double x) { return std::exp(x); }>>("exp", "e to the power of the argument.");
  library.add<Partial<[](double x) { return std::log(x); }, status::invalid_logarithm>>("ln", "The natural logarithm.");
  library.add<Partial<[](double x) { return std::log10(x); }, status::invalid_logarithm>>("log10",
                                                                                          "The logarithm to base 10.");
  library.add<Logarithm>("log", "The logarithm of the second argument, to the first as its base.");
  library.add<Partial<[](double x) { return std::sin(x); }>>("sin", "The sine of an angle in radians.");
  library.add<Partial<[](double x) { return std::cos(x); }>>("cos", "The cosine of an angle in radians.");
  library.add<Partial<[](double x) { return std::tan(x); }>>("tan", "The tangent of an angle in radians.");
  library.add<Partial<[](double x) { return 1 / std::tan(x); }>>("cot", "The cotangent of an angle in radians.");
  library.add<Partial<[](double x) { return std::asin(x); }>>("asin", "The inverse sine, in radians.");
  library.add<Partial<[](double x) { return std::acos(x); }>>("acos", "The inverse cosine, in radians.");
  library.add<Total<[](double x) { return std::atan(x); }>>("atan", "The inverse tangent, in radians.");
  library.add<Angle>("atan2", "The angle of the point with the given y and x, in radians.");
  library.add<Partial<[](double x) { return std::sinh(x); }>>("sinh", "The hyperbolic sine.");
  library.add<Partial<[](double x) { return std::cosh(x); }>>("cosh", "The hyperbolic cosine.");
  library.add<Total<[](double x) { return std::tanh(x); }>>("tanh", "The hyperbolic tangent.");
  library.add<Partial<[](double x) { return x * degrees_per_radian; }>>("degrees", "Radians as degrees.");
  library.add<Total<[](double x) { return x / degrees_per_radian; }>>("radians", "Degrees as radians.");
  library.add<Pi>("pi", "The number pi.");
  library.add<Random>("random", "A new number from 0 up to 1 for each row.");
}

}  // namespace sheaf

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "function/row_function.h"
#include "function/topics.h"

namespace sheaf {
namespace {

/// Fails where the C library would turn a finite number into NaN or an infinity.
void add_real(Library& library, std::string_view name, std::string_view description, double (*body)(double),
              std::string_view failure = status::numeric_out_of_range) {
  add_row_function(library, name, description, {{TypeId::Float64}}, TypeId::Float64, Fails::Sometimes,
                   [=](RowCall& row) {
                     const double result = body(row.real(0));
                     if (!std::isfinite(result) && std::isfinite(row.real(0))) {
                       throw Error(failure, fmt::format("{} has no finite result for {}", name, row.real(0)));
                     }
                     row.give_real(result);
                   });
}

void add_test(Library& library, std::string_view name, std::string_view description, bool (*body)(double)) {
  add_row_function(library, name, description, {{TypeId::Float64}}, TypeId::Bool, Fails::Never,
                   [=](RowCall& row) { row.give_bool(body(row.real(0))); });
}

std::uint64_t magnitude(std::int64_t value) {
  return value < 0 ? -static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

void give_product(RowCall& row, std::uint64_t left, std::uint64_t right) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) {
    throw Error(status::numeric_out_of_range, "the result is out of range for INT64");
  }
  row.give_integer(product);
}

std::uint64_t common_divisor(const RowCall& row) {
  return std::gcd(magnitude(row.integer(0)), magnitude(row.integer(1)));
}

}  // namespace

void add_number_functions(Library& library) {
  using enum TypeId;
  add_real(
      library, "log2", "The logarithm to base 2.", [](double x) { return std::log2(x); }, status::invalid_logarithm);
  add_real(library, "cbrt", "The cube root.", [](double x) { return std::cbrt(x); });
  add_real(library, "asinh", "The inverse hyperbolic sine.", [](double x) { return std::asinh(x); });
  add_real(library, "acosh", "The inverse hyperbolic cosine.", [](double x) { return std::acosh(x); });
  add_real(library, "atanh", "The inverse hyperbolic tangent.", [](double x) { return std::atanh(x); });
  add_real(library, "haversin", "Half of 1 less the cosine.", [](double x) { return (1 - std::cos(x)) / 2; });
  add_test(library, "isnan", "Whether it is NaN.", [](double x) { return std::isnan(x); });
  add_test(library, "isinf", "Whether it is infinite.", [](double x) { return std::isinf(x); });
  add_test(library, "isfinite", "Whether it is neither NaN nor infinite.", [](double x) { return std::isfinite(x); });
  library.add("e", "The base of the natural logarithm.",
              {{.result = Float64, .kernel = make_constant_kernel(Float64, std::numbers::e)}});
  add_row_function(library, "gcd", "The greatest common divisor.", {{Int64, Int64}}, Int64, Fails::Sometimes,
                   [](RowCall& row) { give_product(row, common_divisor(row), 1); });
  add_row_function(library, "lcm", "The least common multiple.", {{Int64, Int64}}, Int64, Fails::Sometimes,
                   [](RowCall& row) {
                     const std::uint64_t divisor = std::max<std::uint64_t>(common_divisor(row), 1);
                     give_product(row, magnitude(row.integer(0)) / divisor, magnitude(row.integer(1)));
                   });
  library.add_alias("rand", "random");
  library.add_alias("pow", "power");
}

}  // namespace sheaf

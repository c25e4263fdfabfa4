#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>

#include "oracle/operations.h"

namespace sheaf::oracle {
namespace {

__extension__ using Wide = __int128;

/// A count of units of 10^-scale. The generators keep well within 38 digits.
struct Exact {
  Wide units = 0;
  std::size_t scale = 0;
  bool is_integer = true;

  [[nodiscard]] Wide at_scale(std::size_t finer) const {
    Wide result = units;
    for (std::size_t i = scale; i < finer; ++i) result *= 10;
    return result;
  }
};

Exact exact(const Value& value) {
  if (value.type_id() == TypeId::Int64) return {.units = value.as<std::int64_t>()};
  const std::string& text = value.as<Decimal>().text;
  Exact number{.is_integer = value.as<Decimal>().is_integer};
  for (const char digit : text) {
    if (digit >= '0') number.units = (number.units * 10) + (digit - '0');
  }
  if (text.starts_with('-')) number.units = -number.units;
  if (text.contains('.')) number.scale = text.size() - text.find('.') - 1;
  return number;
}

Decimal decimal(const Exact& number) {
  std::string text;
  for (Wide rest = number.units < 0 ? -number.units : number.units; rest > 0 || text.size() <= number.scale;
       rest /= 10) {
    text.insert(text.begin(), static_cast<char>('0' + (rest % 10)));
  }
  if (number.scale > 0) text.insert(text.size() - number.scale, ".");
  return {(number.units < 0 ? "-" : "") + text, number.is_integer};
}

Value exact_arithmetic(char symbol, const Exact& left, const Exact& right) {
  const bool is_integer = left.is_integer && right.is_integer;
  if (symbol == '*') return decimal({left.units * right.units, left.scale + right.scale, is_integer});
  if (symbol != '+' && symbol != '-') throw std::logic_error("the oracle cannot divide decimals");
  const std::size_t scale = std::max(left.scale, right.scale);
  return decimal({left.at_scale(scale) + ((symbol == '+' ? 1 : -1) * right.at_scale(scale)), scale, is_integer});
}

Value integer_arithmetic(char symbol, std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  bool overflow = false;
  switch (symbol) {
    case '+':
      overflow = __builtin_add_overflow(left, right, &result);
      break;
    case '-':
      overflow = __builtin_sub_overflow(left, right, &result);
      break;
    case '*':
      overflow = __builtin_mul_overflow(left, right, &result);
      break;
    case '/':
      return right == -1 ? integer_arithmetic('-', 0, left) : Value(left / right);
    default:
      return right == -1 ? 0 : left % right;
  }
  if (overflow) throw DataError("integer overflow");
  return result;
}

double float_arithmetic(char symbol, double left, double right) {
  switch (symbol) {
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '*':
      return left * right;
    case '/':
      return left / right;
    default:
      return std::fmod(left, right);
  }
}

/// The generators use no day that some month lacks.
Date add_months(Date date, std::int64_t months) {
  namespace chrono = std::chrono;
  const chrono::year_month_day day{chrono::sys_days(chrono::days(date.days))};
  return {static_cast<std::int32_t>(chrono::sys_days(day + chrono::months(months)).time_since_epoch().count())};
}

/// The right operand is a duration, or an integer to multiply one by.
Value temporal_arithmetic(char symbol, const Value& left, const Value& right) {
  constexpr std::int64_t day = 86'400'000'000;
  const auto applied_to = [&](std::int64_t amount) {
    const std::int64_t other = right.type_id() == TypeId::Int64      ? right.as<std::int64_t>()
                               : right.type_id() == TypeId::Duration ? right.as<Duration>().micros
                                                                     : right.as<MonthDuration>().months;
    return integer_arithmetic(symbol, amount, other).as<std::int64_t>();
  };
  switch (left.type_id()) {
    case TypeId::Date:
      return add_months(left.as<Date>(), applied_to(0));
    case TypeId::LocalDateTime:
      return LocalDateTime{applied_to(left.as<LocalDateTime>().micros)};
    case TypeId::ZonedDateTime:
      return ZonedDateTime{applied_to(left.as<ZonedDateTime>().micros), left.as<ZonedDateTime>().offset};
    case TypeId::LocalTime:
      return LocalTime{((applied_to(left.as<LocalTime>().micros) % day) + day) % day};
    case TypeId::Duration:
      return Duration{applied_to(left.as<Duration>().micros)};
    case TypeId::MonthDuration:
      return MonthDuration{applied_to(left.as<MonthDuration>().months)};
    default:
      throw DataError("arithmetic needs numbers");
  }
}

bool has(TypeId type, const Value& left, const Value& right) {
  return left.type_id() == type || right.type_id() == type;
}

}  // namespace

bool is_number(const Value& value) {
  return value.type_id() == TypeId::Int64 || value.type_id() == TypeId::Float64 || value.type_id() == TypeId::Decimal;
}

double real(const Value& number) {
  if (number.type_id() == TypeId::Decimal) return std::stod(number.as<Decimal>().text);
  return number.type_id() == TypeId::Int64 ? static_cast<double>(number.as<std::int64_t>()) : number.as<double>();
}

std::weak_ordering order_numbers(const Value& left, const Value& right) {
  if (has(TypeId::Float64, left, right)) return std::weak_order(real(left), real(right));
  const Exact first = exact(left);
  const Exact second = exact(right);
  return first.at_scale(second.scale) <=> second.at_scale(first.scale);
}

Value arithmetic(char symbol, const Value& left, const Value& right) {
  if (!is_number(left)) return temporal_arithmetic(symbol, left, right);
  if (!is_number(right)) throw DataError("arithmetic needs numbers");
  if ((symbol == '/' || symbol == '%') && real(right) == 0) throw DataError("division by zero");
  if (has(TypeId::Float64, left, right)) return float_arithmetic(symbol, real(left), real(right));
  if (has(TypeId::Decimal, left, right)) return exact_arithmetic(symbol, exact(left), exact(right));
  return integer_arithmetic(symbol, left.as<std::int64_t>(), right.as<std::int64_t>());
}

}  // namespace sheaf::oracle

#include "vector/type_name.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "vector/packed_number.h"

namespace sheaf {
namespace {

/// What numbers in parentheses mean.
enum class Takes : std::uint8_t { Nothing, Digits, DigitsAndScale, Bits, Lengths, MaxLength, FixedLength };

struct Spelling {
  std::string name;
  Type type;
  Takes takes = Takes::Nothing;
};

void add_integers(std::vector<Spelling>& all, const std::string& short_prefix, const std::string& word,
                  bool is_unsigned) {
  const auto integer = [&](unsigned bits) { return Type::integer(bits, is_unsigned); };
  for (unsigned bits = 8; bits <= 256; bits *= 2) {
    all.push_back({fmt::format("{}INT{}", short_prefix, bits), integer(bits)});
    all.push_back({fmt::format("{}INTEGER{}", word, bits), integer(bits)});
  }
  all.push_back({short_prefix + "INT", integer(64), Takes::Digits});
  all.push_back({word + "INTEGER", integer(64), Takes::Digits});
  all.push_back({short_prefix + "SMALLINT", integer(16)});
  all.push_back({word + "SMALL INTEGER", integer(16)});
  all.push_back({short_prefix + "BIGINT", integer(64)});
  all.push_back({word + "BIG INTEGER", integer(64)});
}

const std::vector<Spelling>& spellings() {
  static const std::vector<Spelling> table = [] {
    const TypeLimits single{.min_length = 1, .max_length = 1};
    std::vector<Spelling> all{
        {"STRING", TypeId::String, Takes::Lengths},
        {"VARCHAR", TypeId::String, Takes::MaxLength},
        {"CHAR", Type(TypeId::String).with(single), Takes::FixedLength},
        {"BYTES", TypeId::Bytes, Takes::Lengths},
        {"VARBINARY", TypeId::Bytes, Takes::MaxLength},
        {"BINARY", Type(TypeId::Bytes).with(single), Takes::FixedLength},
        {"BOOL", TypeId::Bool},
        {"BOOLEAN", TypeId::Bool},
        {"FLOAT", TypeId::Float64, Takes::Bits},
        {"FLOAT16", Type::floating(16)},
        {"FLOAT32", Type::floating(32)},
        {"FLOAT64", TypeId::Float64},
        {"REAL", Type::floating(32)},
        {"DOUBLE PRECISION", TypeId::Float64},
        {"DOUBLE", TypeId::Float64},
        {"DECIMAL", Type::decimal(quick_digits, quotient_scale), Takes::DigitsAndScale},
        {"DEC", Type::decimal(quick_digits, quotient_scale), Takes::DigitsAndScale},
        {"DATE", TypeId::Date},
        {"ZONED DATETIME", TypeId::ZonedDateTime},
        {"TIMESTAMP WITH TIME ZONE", TypeId::ZonedDateTime},
        {"TIMESTAMP WITHOUT TIME ZONE", TypeId::LocalDateTime},
        {"TIMESTAMP", TypeId::LocalDateTime},
        {"LOCAL DATETIME", TypeId::LocalDateTime},
        {"DATETIME", TypeId::LocalDateTime},
        {"ZONED TIME", TypeId::ZonedTime},
        {"TIME WITH TIME ZONE", TypeId::ZonedTime},
        {"TIME WITHOUT TIME ZONE", TypeId::LocalTime},
        {"LOCAL TIME", TypeId::LocalTime},
        {"TIME", TypeId::LocalTime},
        {"DURATION ( DAY TO SECOND )", TypeId::Duration},
        {"DURATION ( YEAR TO MONTH )", TypeId::MonthDuration},
        {"DURATION", Type::any_of({TypeId::Duration, TypeId::MonthDuration})},
        {"NULL", TypeId::Null},
        {"NOTHING", Type().with_not_null()},
    };
    add_integers(all, "", "", false);
    add_integers(all, "SIGNED ", "SIGNED ", false);
    add_integers(all, "U", "UNSIGNED ", true);
    return all;
  }();
  return table;
}

void require(bool holds, std::string_view name, std::string_view rule) {
  if (!holds) throw Error(status::semantic_error, fmt::format("{} {}", name, rule));
}

Type integer_of_digits(unsigned digits, bool is_unsigned) {
  constexpr unsigned in_word = 18;
  const unsigned bits = digits <= in_word ? 0 : digits <= quick_digits ? 128 : 256;
  return Type(bits == 0 ? TypeId::Int64 : TypeId::Decimal)
      .with({.bits = static_cast<std::uint16_t>(bits),
             .precision = static_cast<std::uint8_t>(digits),
             .is_unsigned = is_unsigned});
}

/// `numbers` are the bits of the significand, and perhaps of the exponent.
Type float_of_bits(std::span<const std::uint64_t> numbers) {
  const std::uint64_t exponent = numbers.size() == 2 ? numbers[1] : 0;
  require(numbers[0] > 0, "FLOAT", "needs a precision of 1 or more");
  if (numbers[0] > 53 || exponent > 11) throw Error(status::not_supported, "no float is wider than FLOAT64");
  return Type::floating(numbers[0] <= 24 && exponent <= 8 ? 32 : 64);
}

}  // namespace

std::span<const std::string_view> scalar_type_names() {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all;
    for (const Spelling& spelling : spellings()) all.emplace_back(spelling.name);
    return all;
  }();
  return names;
}

Type named_scalar_type(std::string_view name, std::span<const std::uint64_t> numbers) {
  const Spelling& spelling = *std::ranges::find(spellings(), name, &Spelling::name);
  const Takes takes = spelling.takes;
  if (numbers.empty()) return spelling.type;
  require(takes != Takes::Nothing, name, "takes no length or precision");
  const bool takes_two = takes == Takes::DigitsAndScale || takes == Takes::Bits || takes == Takes::Lengths;
  require(numbers.size() <= (takes_two ? 2U : 1U), name, "has too many numbers in its parentheses");
  if (takes == Takes::Bits) return float_of_bits(numbers);
  if (takes == Takes::Digits || takes == Takes::DigitsAndScale) {
    require(numbers[0] >= 1 && numbers[0] <= TypeLimits::most_digits, name, "takes a precision of 1 to 76 digits");
    const auto digits = static_cast<unsigned>(numbers[0]);
    if (takes == Takes::Digits) return integer_of_digits(digits, spelling.type.limits().is_unsigned);
    require(numbers.back() <= digits, name, "cannot have a scale above its precision");
    return Type::decimal(digits, numbers.size() == 2 ? static_cast<unsigned>(numbers[1]) : 0);
  }
  // Short values are padded up to the least length.
  constexpr std::uint64_t most_padding = 65'535;
  const std::uint64_t least = numbers.size() == 2 || takes == Takes::FixedLength ? numbers[0] : 0;
  require(numbers.back() >= 1 && numbers.back() <= TypeLimits::unbounded, name, "takes a length of 1 to 2^32 - 1");
  require(least <= numbers.back(), name, "cannot have a least length above its greatest");
  require(least <= most_padding, name, "takes a least or fixed length of at most 65,535");
  return spelling.type.with(
      {.min_length = static_cast<std::uint32_t>(least), .max_length = static_cast<std::uint32_t>(numbers.back())});
}

}  // namespace sheaf

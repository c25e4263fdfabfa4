#include "remote/checks.h"

#include <utility>

#include "vector/packed_number.h"
#include "vector/short_decimal.h"

namespace sheaf::remote {

bool is_valid_word(TypeId id, std::int64_t word, std::int64_t zone_offset) {
  constexpr std::int64_t day = 86'400'000'000;
  if (zone_offset < -ZonedTime::largest_offset || zone_offset > ZonedTime::largest_offset) return false;
  switch (id) {
    case TypeId::Bool:
      return word == 0 || word == 1;
    case TypeId::Date:
    case TypeId::MonthDuration:
      return std::in_range<std::int32_t>(word);
    case TypeId::LocalTime:
      return word >= 0 && word < day;
    case TypeId::ZonedTime:
      return is_valid_word(TypeId::LocalTime, ZonedTime{word, static_cast<std::int32_t>(zone_offset)}.local().micros,
                           0);
    default:
      return true;
  }
}

bool is_packed_decimal(std::string_view packed) {
  constexpr std::size_t most_digit_bytes = 64;
  if (packed.size() < short_decimal_bytes) return false;
  const Units fixed = unpack_fixed(packed);
  if (packed.size() == short_decimal_bytes) return fixed > -fixed_limit && fixed < fixed_limit;
  const std::string_view digits = packed.substr(short_decimal_bytes);
  const PackedNumber number(digits);
  if (digits.size() < (number.is_negative() ? 3U : 2U) || digits.size() > most_digit_bytes) return false;
  for (std::size_t index = 0; index < number.size(); ++index) {
    if (number[index] > 99) return false;
  }
  return number[0] != 0 && number[number.size() - 1] != 0;
}

}  // namespace sheaf::remote

#pragma once

#include <bit>
#include <cstdint>

namespace sheaf {

// The proleptic Gregorian calendar. std::chrono's years end at 32767, and a stored date may lie beyond that.

inline constexpr std::int64_t micros_per_second = 1'000'000;
inline constexpr std::int64_t micros_per_minute = 60 * micros_per_second;
inline constexpr std::int64_t micros_per_hour = 60 * micros_per_minute;
inline constexpr std::int64_t micros_per_day = 24 * micros_per_hour;

/// Rounds down, so a time before 1970 belongs to its own day. It divides floats, which vectorizes, and is exact: a day
/// is an odd number times 2^13 microseconds, and what remains after that shift fits a float with bits to spare.
constexpr std::int32_t day_of(std::int64_t micros) {
  constexpr std::int64_t units_per_day = micros_per_day >> 13U;
  constexpr std::int32_t days_to_be_positive = 1 << 27U;
  constexpr double whole_numbers = 0x1p52;  // Its low bits count in ones.
  const std::int64_t units = (micros >> 13U) + (days_to_be_positive * units_per_day);
  const double exact = std::bit_cast<double>(std::bit_cast<std::int64_t>(whole_numbers) + units) - whole_numbers;
  return static_cast<std::int32_t>(exact / units_per_day) - days_to_be_positive;
}
constexpr std::int64_t time_of_day(std::int64_t micros) {
  const std::int64_t rest = micros % micros_per_day;
  return rest < 0 ? rest + micros_per_day : rest;
}

struct CivilDate {
  std::int32_t year;
  std::uint32_t month;
  std::uint32_t day;
};

namespace calendar {
// Years here start in March, which puts the leap day last, and are counted from so long ago that none is negative.
inline constexpr std::uint64_t days_per_400_years = 146'097;
inline constexpr std::uint64_t days_per_4_years = 1461;
inline constexpr std::int64_t years_before_zero = 400 * 15'000LL;
inline constexpr std::int64_t days_before_1970 = (15'000 * days_per_400_years) + 719'468;
}  // namespace calendar

/// 32 bits, which vectorize, are enough for the day of any datetime.
template <class Word = std::uint64_t>
constexpr CivilDate civil_date(std::int32_t days) {
  using namespace calendar;
  constexpr std::int64_t eras_left_out = sizeof(Word) == 4 ? 14'000 : 0;
  constexpr auto first_day = static_cast<Word>(days_before_1970 - (eras_left_out * days_per_400_years));
  constexpr auto first_year = static_cast<Word>(years_before_zero - (eras_left_out * 400));
  const Word quarter_days = (4 * (static_cast<Word>(days) + first_day)) + 3;
  const Word century = quarter_days / Word{days_per_400_years};
  const auto in_century = static_cast<std::uint32_t>(quarter_days % Word{days_per_400_years}) | 3U;
  const std::uint32_t year = in_century / std::uint32_t{days_per_4_years};
  const std::uint32_t in_year = in_century % std::uint32_t{days_per_4_years} / 4;
  const std::uint32_t month = ((5 * in_year) + 2) / 153;
  const bool next_year = month >= 10;
  return {.year = static_cast<std::int32_t>((100 * century) + year + static_cast<Word>(next_year) - first_year),
          .month = next_year ? month - 9 : month + 3,
          .day = in_year - (((153 * month) + 2) / 5) + 1};
}

constexpr std::int32_t days_since_1970(CivilDate date) {
  using namespace calendar;
  const auto year = static_cast<std::uint64_t>(date.year + years_before_zero - static_cast<int>(date.month <= 2));
  const std::uint32_t month = date.month <= 2 ? date.month + 9 : date.month - 3;
  const std::uint64_t days_before_year = (year * days_per_4_years / 4) - (year / 100) + (year / 400);
  return static_cast<std::int32_t>(days_before_year + (((153 * month) + 2) / 5) + date.day - 1 - days_before_1970);
}

constexpr std::uint32_t days_in_month(std::int32_t year, std::uint32_t month) {
  if (month != 2) return 30 + ((month + (month / 8)) % 2);
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
}

}  // namespace sheaf

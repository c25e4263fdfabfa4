#include "vector/scalar_text.h"

#include <gtest/gtest.h>

#include <bit>
#include <chrono>
#include <cmath>
#include <limits>
#include <random>

#include "vector/calendar.h"

namespace sheaf {
namespace {

TEST(ScalarText, NumbersTakeTheWholeTextWithinRange) {
  EXPECT_EQ(parse_integer("+007"), 7);
  EXPECT_EQ(parse_integer("-9223372036854775808"), std::numeric_limits<std::int64_t>::min());
  for (const char* text : {"", "+", "-", "+-1", "1 ", " 1", "1.0", "9223372036854775808", "18446744073709551617"}) {
    EXPECT_FALSE(parse_integer(text)) << text;
  }
  EXPECT_EQ(parse_float("+.5e1"), 5.0);
  EXPECT_EQ(parse_float("-Infinity"), -std::numeric_limits<double>::infinity());
  for (const char* text : {"", ".", "1e", "1e999", "0x10", "nan(1)", "++1"}) EXPECT_FALSE(parse_float(text)) << text;
  EXPECT_EQ(parse_bool("tRUE"), true);
  EXPECT_FALSE(parse_bool("1"));
}

TEST(ScalarText, FloatsReadBackAsTheyWere) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 10'000; ++i) {
    const auto value = std::bit_cast<double>(random());
    if (!std::isnan(value)) {
      ASSERT_EQ(parse_float(Value(value).to_string()), value);
    }
  }
  EXPECT_EQ(Value(List{1.0, -0.0, 1e100, std::nan("")}).to_string(), "[1.0, -0.0, 1e+100, NaN]");
}

TEST(ScalarText, TheCalendarAgreesWithChrono) {
  for (std::int32_t days = -1'000'000; days < 3'000'000; days += 11) {
    const std::chrono::year_month_day wanted{std::chrono::sys_days(std::chrono::days(days))};
    const CivilDate date = civil_date(days);
    ASSERT_EQ(std::chrono::year(date.year) / date.month / date.day, wanted);
    ASSERT_EQ(std::chrono::day(days_in_month(date.year, date.month)),
              (wanted.year() / wanted.month() / std::chrono::last).day());
    ASSERT_EQ(days_since_1970(date), days);
  }
  for (const std::int32_t days : {std::numeric_limits<std::int32_t>::min(), std::numeric_limits<std::int32_t>::max()}) {
    EXPECT_EQ(days_since_1970(civil_date(days)), days);
  }
}

TEST(ScalarText, Datetimes) {
  EXPECT_EQ(parse_local_datetime("1969-12-31 23:59:59.500000000"), LocalDateTime{-500'000});
  EXPECT_EQ(Value(LocalDateTime{-500'000}).to_string(), "1969-12-31T23:59:59.5");
  for (const char* text : {"1900-02-29", "2024-1-01", "2024-01-01T", "2024-01-01T24:00", "2024-01-01T00:00:60",
                           "2024-01-01T00:00:00.", "2024-01-01T00:00:00.0000001", "2024-01-01T00:00Z"}) {
    EXPECT_FALSE(parse_local_datetime(text)) << text;
  }
  for (const char* text :
       {"1970-01-01T00:00Z", "1970-01-01T01:00+01", "1970-01-01T01:30+0130", "1969-12-31T22:30-01:30"}) {
    EXPECT_EQ(parse_zoned_datetime(text), ZonedDateTime{0}) << text;
  }
  for (const char* text :
       {"1970-01-01T00:00", "1970-01-01T00:00+1", "1970-01-01T00:00+01:", "1970-01-01T00:00+01:60"}) {
    EXPECT_FALSE(parse_zoned_datetime(text)) << text;
  }
}

TEST(ScalarText, Utf8IsCheckedAcrossBlocks) {
  for (std::size_t before = 60; before < 68; ++before) {
    const std::string prefix(before, 'a');
    EXPECT_TRUE(is_utf8(prefix + "😀é"));
    for (const char* bad : {"\xF0\x9F\x98", "\x80", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80"}) {
      EXPECT_FALSE(is_utf8(prefix + bad));
    }
  }
}

TEST(ValueText, NestedValues) {
  const Value value = Record{{"a b", List{"it's\n", Value(), Date{0}}},
                             {"n", Element{.id = 5, .labels = {"A", "B"}, .properties = {{"x", true}}}}};
  EXPECT_EQ(value.to_string(), R"({`a b`: ['it\'s\n', NULL, DATE '1970-01-01'], n: (:A&B {x: true})})");
  EXPECT_EQ(value.to_json(),
            R"({"a b":["it's\n",null,"1970-01-01"],"n":{"id":5,"labels":["A","B"],"properties":{"x":true}}})");
}

}  // namespace
}  // namespace sheaf

#include "oracle/typed_properties.h"

#include "oracle/evaluator.h"

namespace sheaf::oracle {
namespace {

/// Nothing says which of two offsets stands for a group, so no two zoned values are one instant, or one of the
/// durations apart. The order of their instants is not that of their clocks.
std::vector<TypedProperty> without_values() {
  return {
      {"tiny", Kind::Integer, "INT8", {"-128", "0", "1", "2", "127"}},
      {"port", Kind::Integer, "UINT16", {"0", "1", "3", "65535"}},
      {"half", Kind::Float, "FLOAT32", {"-0.5", "0.25", "1.5", "1024.75"}},
      {"price",
       Kind::Decimal,
       "DECIMAL(12,2)",
       {"-1.50M", "0.00M", "0.10M", "1.00M", "1.25M", "10.00M", "9999999999.99M"}},
      {"wide",
       Kind::WideInteger,
       "INT128",
       {"-100000000000000000000000", "CAST(-1 AS INT128)", "CAST(2 AS INT128)", "9223372036854775808",
        "100000000000000000000000", "100000000000000000000001"}},
      {"blob", Kind::Bytes, "", {"X''", "X'00'", "X'0000'", "X'7F'", "X'FF'", "X'0102030405060708090A0B0C0D'"}},
      {"born", Kind::Date, "DATE", {"DATE '1969-12-28'", "DATE '1970-01-01'", "DATE '2024-02-28'"}},
      {"opens", Kind::LocalTime, "LOCAL TIME", {"TIME '00:00:00'", "TIME '09:30:00.000001'", "TIME '23:59:59'"}},
      {"calls", Kind::ZonedTime, "ZONED TIME", {"TIME '09:00:00Z'", "TIME '10:00:00+02:00'", "TIME '08:00:00-03:30'"}},
      {"seen",
       Kind::LocalDateTime,
       "LOCAL DATETIME",
       {"DATETIME '1969-12-31T23:59:59.5'", "DATETIME '2024-02-29T00:00:00'", "DATETIME '2024-02-29T01:30:00'"}},
      {"sent",
       Kind::ZonedDateTime,
       "ZONED DATETIME",
       {"DATETIME '2024-03-01T00:07:00+02:00'", "DATETIME '2024-02-29T23:00:00Z'",
        "DATETIME '2024-02-29T20:11:00-05:00'", "DATETIME '1960-01-01T00:00:00+05:45'"}},
      {"took",
       Kind::Duration,
       "DURATION(DAY TO SECOND)",
       {"DURATION '-PT1S'", "DURATION 'PT0S'", "DURATION 'PT90M'", "DURATION 'P1D'", "DURATION 'PT24H'"}},
      {"term",
       Kind::MonthDuration,
       "DURATION(YEAR TO MONTH)",
       {"DURATION '-P1M'", "DURATION 'P2M'", "DURATION 'P1Y'", "DURATION 'P12M'"}},
      {"marks", Kind::IntegerList, "", {"[]", "[0]", "[1]", "[1, 2]", "[1, NULL]", "[2, 1, 2]", "[3, 0, -1, 4]"}},
      {"grid", Kind::NestedList, "", {"[[1]]", "[[1], []]", "[[1], [2, 3]]", "[[1, 2], [3]]", "[NULL, [0]]"}},
      {"spot", Kind::Record, "", {"{a: 1, b: 'red'}", "{b: 'red', a: 1}", "{a: 2, b: ''}", "{a: NULL, b: 'red'}"}},
      {"stock",
       Kind::Map,
       "",
       {"map(['a'], [1])", "map(['a', 'b'], [1, 2])", "map(['b', 'a'], [2, 1])", "map(['a', 'b'], [2, 1])"}},
  };
}

}  // namespace

const std::vector<TypedProperty>& typed_properties() {
  static const std::vector<TypedProperty> all = [] {
    constexpr std::size_t steps = 1000;
    std::vector<TypedProperty> properties = without_values();
    for (TypedProperty& property : properties) {
      property.values = evaluate("RETURN " + joined(property.literals), {}, {}, steps).value().at(0);
    }
    return properties;
  }();
  return all;
}

}  // namespace sheaf::oracle

#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "sheaf/type.h"

namespace sheaf {

/// An exact number of the Decimal family.
struct Decimal {
  /// An optional minus, digits without leading zeros, and as many after a point as its scale is: `-0.50`.
  std::string text = "0";
  bool is_integer = false;  ///< It is of an integer type, and not a DECIMAL.
};
struct Bytes {
  std::string data;
  auto operator<=>(const Bytes&) const = default;
};

struct Date {
  std::int32_t days = 0;  ///< Since 1970-01-01.
  auto operator<=>(const Date&) const = default;
};
struct LocalDateTime {
  std::int64_t micros = 0;  ///< Since 1970-01-01T00:00, in no zone.
  auto operator<=>(const LocalDateTime&) const = default;
};
struct LocalTime {
  std::int64_t micros = 0;  ///< Since midnight.
  auto operator<=>(const LocalTime&) const = default;
};

/// An instant, and the offset at which it is shown. Only the instant counts in comparisons.
template <class Local>
struct Zoned {
  static constexpr std::int32_t largest_offset = 18 * 3600;

  std::int64_t micros = 0;  ///< The local value less the offset. For a time, that may fall outside the day.
  std::int32_t offset = 0;  ///< Seconds east of UTC.

  static constexpr Zoned at(Local local, std::int32_t offset) {
    return {local.micros - (offset * 1'000'000LL), offset};
  }
  /// What a clock at the offset reads.
  [[nodiscard]] constexpr Local local() const {
    return {static_cast<std::int64_t>(static_cast<std::uint64_t>(micros) + (offset * 1'000'000LL))};
  }
  constexpr bool operator==(const Zoned& other) const { return micros == other.micros; }
  constexpr auto operator<=>(const Zoned& other) const { return micros <=> other.micros; }
};
using ZonedDateTime = Zoned<LocalDateTime>;
using ZonedTime = Zoned<LocalTime>;

/// Days, hours, minutes and seconds. A day is 24 hours.
struct Duration {
  std::int64_t micros = 0;
  auto operator<=>(const Duration&) const = default;
};
/// Years and months. Their number fits in 32 bits.
struct MonthDuration {
  std::int64_t months = 0;
  auto operator<=>(const MonthDuration&) const = default;
};

class Value;
struct Element;
struct Path;
using List = std::vector<Value>;
using Record = std::vector<std::pair<std::string, Value>>;
/// Keys are distinct and not null. Their order is kept, but does not count in comparisons.
using Map = std::vector<std::pair<Value, Value>>;

/// One value of any type, for parameters, constants and reading results. Bulk data never takes this form.
class SHEAF_API Value {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Value() = default;
  template <std::same_as<bool> B>
  Value(B value) : data_(value) {}
  template <std::signed_integral I>
  Value(I value) : data_(static_cast<std::int64_t>(value)) {}
  Value(double value) : data_(value) {}
  Value(std::string value) : data_(std::move(value)) {}
  Value(std::string_view value) : data_(std::string(value)) {}
  Value(const char* value) : data_(std::string(value)) {}
  Value(Date value) : data_(value) {}
  Value(LocalDateTime value) : data_(value) {}
  Value(ZonedDateTime value) : data_(value) {}
  Value(LocalTime value) : data_(value) {}
  Value(ZonedTime value) : data_(value) {}
  Value(Duration value) : data_(value) {}
  Value(MonthDuration value) : data_(value) {}
  Value(Decimal value);
  Value(Bytes value);
  Value(List value);
  Value(Record value);
  Value(Map value);
  Value(Element value);
  Value(Path value);
  // NOLINTEND(google-explicit-constructor)

  /// Never `TypeId::Any`.
  [[nodiscard]] TypeId type_id() const;
  /// The narrowest type that holds this value unchanged; a list of mixed types is `LIST<ANY>`.
  [[nodiscard]] Type type() const;
  [[nodiscard]] bool is_null() const { return data_.index() == 0; }

  /// `T` is bool, std::int64_t, double, std::string, or one of the types of this file.
  template <class T>
  [[nodiscard]] const T& as() const {
    if constexpr (std::same_as<T, Decimal> || std::same_as<T, Bytes> || std::same_as<T, List> ||
                  std::same_as<T, Record> || std::same_as<T, Map> || std::same_as<T, Element> ||
                  std::same_as<T, Path>) {
      return *get<std::shared_ptr<const T>>();
    } else {
      return get<T>();
    }
  }

  /// Text for people: a string as it is, `NULL`, ISO 8601 dates, and GQL literals inside lists and records.
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] std::string to_json() const;

  /// "Not distinct": null equals null, NaN equals NaN, and 1 equals 1.0.
  bool operator==(const Value& other) const;

 private:
  template <class T>
  [[nodiscard]] const T& get() const {
    if (const T* held = std::get_if<T>(&data_)) return *held;
    throw_wrong_type();
  }
  [[noreturn]] void throw_wrong_type() const;

  // Up to Map, the alternatives stand in TypeId's order.
  std::variant<std::monostate, bool, std::int64_t, double, std::shared_ptr<const Decimal>, std::string,
               std::shared_ptr<const Bytes>, Date, LocalDateTime, ZonedDateTime, LocalTime, ZonedTime, Duration,
               MonthDuration, std::shared_ptr<const List>, std::shared_ptr<const Record>, std::shared_ptr<const Map>,
               std::shared_ptr<const Element>, std::shared_ptr<const Path>>
      data_;
};

/// A node or an edge. Identities tell elements of one result apart; they are not the user's keys.
struct Element {
  bool is_edge = false;
  bool undirected = false;  ///< Edges only.
  std::uint64_t id = 0;
  std::uint64_t source = 0;       ///< Edges only.
  std::uint64_t destination = 0;  ///< Edges only.
  std::vector<std::string> labels;
  Record properties;  ///< Those that are not null.
};

/// Edge i joins nodes i and i + 1, in either direction.
struct Path {
  List nodes;
  List edges;
};

}  // namespace sheaf

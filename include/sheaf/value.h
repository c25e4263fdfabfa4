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

struct Date {
  std::int32_t days = 0;
  auto operator<=>(const Date&) const = default;
};
struct LocalDateTime {
  std::int64_t micros = 0;
  auto operator<=>(const LocalDateTime&) const = default;
};
struct ZonedDateTime {
  std::int64_t micros = 0;
  auto operator<=>(const ZonedDateTime&) const = default;
};

class Value;
struct Element;
using List = std::vector<Value>;
using Record = std::vector<std::pair<std::string, Value>>;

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
  Value(List value);
  Value(Record value);
  Value(Element value);
  // NOLINTEND(google-explicit-constructor)

  /// Never `TypeId::Any`.
  [[nodiscard]] TypeId type_id() const;
  /// The narrowest type that holds this value unchanged; a list of mixed types is `LIST<ANY>`.
  [[nodiscard]] Type type() const;
  [[nodiscard]] bool is_null() const { return data_.index() == 0; }

  /// `T` is bool, std::int64_t, double, std::string, a temporal type, List, Record or Element.
  template <class T>
  [[nodiscard]] const T& as() const {
    if constexpr (std::same_as<T, List> || std::same_as<T, Record> || std::same_as<T, Element>) {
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

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Date, LocalDateTime, ZonedDateTime,
               std::shared_ptr<const List>, std::shared_ptr<const Record>, std::shared_ptr<const Element>>
      data_;
};

/// A node or an edge. Identities tell elements of one result apart; they are not the user's keys.
struct Element {
  bool is_edge = false;
  std::uint64_t id = 0;
  std::uint64_t source = 0;       ///< Edges only.
  std::uint64_t destination = 0;  ///< Edges only.
  std::vector<std::string> labels;
  Record properties;  ///< Those that are not null.
};

}  // namespace sheaf

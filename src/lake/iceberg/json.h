#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sheaf/value.h"

namespace sheaf::lake::iceberg {

/// What is wrong with the metadata that is being read. `reading` turns it into an Error that names the file.
struct Malformed {
  std::string problem;
  std::string_view gqlstatus = status::data_exception;
};
[[noreturn]] inline void refuse(std::string problem) { throw Malformed{std::move(problem), status::not_supported}; }
void reading(std::string_view location, const std::function<void()>& body);

/// A part of a JSON document. What is absent is null. Asking for the wrong kind of value throws Malformed.
class Json {
 public:
  Json() = default;
  static Json parse(std::string_view text);

  explicit operator bool() const { return !value_.is_null(); }
  [[nodiscard]] const Value& value() const { return value_; }
  [[nodiscard]] bool is_text() const { return value_.type_id() == TypeId::String; }
  [[nodiscard]] bool is_list() const { return value_.type_id() == TypeId::List; }

  Json operator[](std::string_view key) const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::int64_t integer() const;
  /// An integer of 32 bits.
  [[nodiscard]] std::int32_t id() const;
  /// None if it is null.
  [[nodiscard]] std::vector<Json> items() const;
  /// The item whose member `key` is `wanted`, or null.
  [[nodiscard]] Json item_with(std::string_view key, const Value& wanted) const;

 private:
  Json(Value value, std::string name) : value_(std::move(value)), name_(std::move(name)) {}
  void expect(TypeId id, std::string_view wanted) const;

  Value value_;
  std::string name_;
};

}  // namespace sheaf::lake::iceberg

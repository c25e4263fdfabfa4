#include "lake/json_value.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "vector/decimal.h"
#include "vector/exact_number.h"

namespace sheaf {
namespace {

/// Takes the events of nlohmann's parser, which alone come with the digits of a number.
class ValueReader {
 public:
  bool null() { return add({}); }
  bool boolean(bool truth) { return add(truth); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) {
    if (std::in_range<std::int64_t>(number)) return add(static_cast<std::int64_t>(number));
    return add(Decimal{.text = std::to_string(number), .is_integer = true});
  }
  bool number_float(double number, const std::string& text) {
    const bool is_integer = text.find_first_of(".eE") == std::string::npos;
    std::optional<Decimal> exact = !is_integer && exact_float(text) ? std::nullopt : parse_decimal(text);
    if (!exact) return add(number);
    exact->is_integer = is_integer;
    return add(*std::move(exact));
  }
  bool string(std::string& text) { return add(std::move(text)); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_array(std::size_t /*size*/) { return open(); }
  bool start_object(std::size_t /*size*/) { return open(); }
  bool key(std::string& name) {
    std::vector<std::string>& names = open_.back().names;
    if (std::ranges::contains(names, name)) return false;
    names.push_back(std::move(name));
    return true;
  }
  bool end_array() { return add(close().items); }
  bool end_object() {
    Open object = close();
    Record fields;
    for (std::string& name : object.names) fields.emplace_back(std::move(name), object.items[fields.size()]);
    return add(std::move(fields));
  }
  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const std::exception& /*error*/) {
    return false;
  }

  [[nodiscard]] Value result() const { return open_[0].items[0]; }

 private:
  struct Open {
    List items;
    std::vector<std::string> names;
  };

  bool add(Value value) {
    open_.back().items.push_back(std::move(value));
    return true;
  }
  bool open() {
    constexpr std::size_t deepest = 64;
    open_.emplace_back();
    return open_.size() <= deepest;
  }
  Open close() {
    Open last = std::move(open_.back());
    open_.pop_back();
    return last;
  }

  std::vector<Open> open_ = std::vector<Open>(1);
};

}  // namespace

std::optional<Value> parse_json_value(std::string_view text) {
  ValueReader reader;
  if (!nlohmann::json::sax_parse(text, &reader)) return std::nullopt;
  return reader.result();
}

}  // namespace sheaf

#include "sheaf/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "session/result_data.h"
#include "vector/cell_text.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

using Json = nlohmann::json;

class ValueReader final : public Json::json_sax_t {
 public:
  Value result;

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override {
    return std::in_range<std::int64_t>(value) ? add(static_cast<std::int64_t>(value))
                                              : add_integer(fmt::to_string(value));
  }
  bool number_float(double value, const std::string& text) override {
    return text.find_first_not_of("-0123456789") == std::string::npos ? add_integer(text) : add(value);
  }
  bool string(std::string& text) override { return add(std::move(text)); }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool key(std::string& name) override {
    open_.back().names.push_back(std::move(name));
    return true;
  }
  bool end_array() override { return add(close().values); }
  bool end_object() override {
    Container object = close();
    std::vector<std::string_view> sorted(object.names.begin(), object.names.end());
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      throw Error(status::data_exception, fmt::format("a JSON object has the name '{}' twice", *twice));
    }
    Record record;
    for (std::size_t i = 0; i < object.names.size(); ++i) {
      record.emplace_back(std::move(object.names[i]), std::move(object.values[i]));
    }
    return add(std::move(record));
  }
  bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    throw Error(status::data_exception, fmt::format("the JSON is malformed at byte {}", position));
  }

 private:
  static constexpr std::size_t most_levels = 64;
  static constexpr std::size_t most_values = 5'000'000;

  struct Container {
    std::vector<std::string> names;
    List values;
  };

  static void require(bool fits, std::size_t most, std::string_view what) {
    if (!fits) throw Error(status::limit_exceeded, fmt::format("JSON can have at most {} {}", most, what));
  }

  bool add(Value value) {
    require(++values_ <= most_values, most_values, "values");
    (open_.empty() ? result : open_.back().values.emplace_back()) = std::move(value);
    return true;
  }
  bool add_integer(std::string text) {
    const std::size_t digits = text.size() - (text.starts_with('-') ? 1 : 0);
    require(digits <= TypeLimits::most_digits, TypeLimits::most_digits, "digits in an integer");
    return add(Decimal{.text = std::move(text), .is_integer = true});
  }
  bool open() {
    require(open_.size() < most_levels, most_levels, "levels");
    open_.emplace_back();
    return true;
  }
  Container close() {
    Container closed = std::move(open_.back());
    open_.pop_back();
    return closed;
  }

  std::vector<Container> open_;
  std::size_t values_ = 0;
};

}  // namespace

Value parse_json(std::string_view text) {
  ValueReader reader;
  Json::sax_parse(text, static_cast<Json::json_sax_t*>(&reader));
  return std::move(reader.result);
}

void for_each_json_row(const Result& result, JsonRow shape, const std::function<void(std::string_view)>& visit) {
  const bool is_object = shape == JsonRow::Object;
  std::vector<std::string> prefixes;
  for (const Field& column : result.columns()) {
    std::string prefix = prefixes.empty() ? "" : ",";
    if (is_object) append_json_string(prefix, column.name);
    prefixes.push_back(is_object ? prefix + ':' : prefix);
  }
  std::string line(1, is_object ? '{' : '[');
  std::vector<VectorPtr> columns(prefixes.size());
  for (const StoredChunk& chunk : result.data().chunks) {
    for (std::size_t column = 0; column < columns.size(); ++column) columns[column] = flatten(chunk.column(column));
    for (Row row = 0; row < chunk.size(); ++row) {
      line.resize(1);
      for (std::size_t column = 0; column < columns.size(); ++column) {
        append_json_cell(line += prefixes[column], *columns[column], row);
      }
      visit(line += is_object ? '}' : ']');
    }
  }
}

}  // namespace sheaf

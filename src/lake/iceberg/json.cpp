#include "lake/iceberg/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "lake/json_value.h"

namespace sheaf::lake::iceberg {

void reading(std::string_view location, const std::function<void()>& body) {
  try {
    body();
  } catch (const Malformed& fault) {
    throw Error(fault.gqlstatus, fmt::format("cannot read '{}' as Iceberg: {}", location, fault.problem));
  }
}

Json Json::parse(std::string_view text) {
  std::optional<Value> value = parse_json_value(text);
  if (!value) throw Malformed{"it holds invalid JSON"};
  return {*std::move(value), "document"};
}

void Json::expect(TypeId id, std::string_view wanted) const {
  if (value_.type_id() == id) return;
  throw Malformed{value_.is_null() ? fmt::format("'{}' is missing", name_)
                                   : fmt::format("'{}' is not {}", name_, wanted)};
}

Json Json::operator[](std::string_view key) const {
  if (value_.is_null()) return {{}, std::string(key)};
  expect(TypeId::Record, "an object");
  const auto& members = value_.as<Record>();
  const auto found = std::ranges::find(members, key, &Record::value_type::first);
  return {found == members.end() ? Value() : found->second, std::string(key)};
}

std::string Json::text() const {
  expect(TypeId::String, "a string");
  return value_.as<std::string>();
}

std::int64_t Json::integer() const {
  expect(TypeId::Int64, "an integer");
  return value_.as<std::int64_t>();
}

std::int32_t Json::id() const {
  if (!std::in_range<std::int32_t>(integer())) throw Malformed{fmt::format("'{}' is out of range", name_)};
  return static_cast<std::int32_t>(integer());
}

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  if (value_.is_null()) return items;
  expect(TypeId::List, "an array");
  for (const Value& item : value_.as<List>()) items.push_back({item, name_});
  return items;
}

Json Json::item_with(std::string_view key, const Value& wanted) const {
  for (const Json& item : items()) {
    if (item[key].value() == wanted) return item;
  }
  return {{}, name_};
}

}  // namespace sheaf::lake::iceberg

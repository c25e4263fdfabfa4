#include "vector/exact_value.h"

#include <fmt/format.h>

#include <algorithm>

#include "vector/exact_number.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

constexpr std::int64_t micros_per_day = 86'400'000'000;

std::optional<Value> parse_value(std::string_view text, TypeId id) {
  switch (id) {
    case TypeId::Bool:
      return parse_bool(text);
    case TypeId::Int64:
      return parse_integer(text);
    case TypeId::Float64:
      return exact_float(text);
    case TypeId::Date:
      return parse_date(text);
    case TypeId::LocalDateTime:
      return parse_local_datetime(text);
    case TypeId::ZonedDateTime:
      return parse_zoned_datetime(text);
    default:
      return std::nullopt;
  }
}

std::optional<Value> convert_list(const List& list, const Type& element) {
  List items;
  for (const Value& item : list) {
    std::optional<Value> converted = convert_value(item, element);
    if (!converted) return std::nullopt;
    items.push_back(*std::move(converted));
  }
  return items;
}

std::optional<Value> convert_record(const Record& record, std::span<const Field> fields) {
  Record members;
  for (const auto& [name, member] : record) {
    if (member.is_null()) continue;
    const auto field = std::ranges::find(fields, name, &Field::name);
    std::optional<Value> converted = field == fields.end() ? std::nullopt : convert_value(member, field->type);
    if (!converted) return std::nullopt;
    members.emplace_back(name, *std::move(converted));
  }
  return members;
}

}  // namespace

std::optional<Value> convert_value(const Value& value, const Type& type) {
  const TypeId from = value.type_id();
  const TypeId to = type.id();
  if (from == TypeId::Null || to == TypeId::Any) return value;
  if (from == TypeId::List) return to == from ? convert_list(value.as<List>(), type.element()) : std::nullopt;
  if (from == TypeId::Record) return to == from ? convert_record(value.as<Record>(), type.fields()) : std::nullopt;
  if (from == to) return value;
  if (to == TypeId::String) return value.to_string();
  if (from == TypeId::String) return parse_value(value.as<std::string>(), to);
  if (from == TypeId::Int64 && to == TypeId::Float64) return exact_float(value.as<std::int64_t>());
  if (from == TypeId::Float64 && to == TypeId::Int64) return exact_integer(value.as<double>());
  if (from == TypeId::Date && to == TypeId::LocalDateTime) {
    LocalDateTime midnight;
    if (!__builtin_mul_overflow(value.as<Date>().days, micros_per_day, &midnight.micros)) return midnight;
  }
  if (from == TypeId::LocalDateTime && to == TypeId::Date) {
    const std::int64_t micros = value.as<LocalDateTime>().micros;
    if (micros % micros_per_day == 0) return Date{static_cast<std::int32_t>(micros / micros_per_day)};
  }
  return std::nullopt;
}

std::string show_value(const Value& value) {
  constexpr std::size_t longest = 80;
  std::string text = value.to_string();
  if (text.size() > longest) {
    std::size_t end = longest;
    while (!is_utf8(std::string_view(text).substr(0, end)) && end > 0) --end;
    text.replace(end, std::string::npos, "...");
  }
  return value.type_id() == TypeId::String ? fmt::format("'{}'", text) : text;
}

}  // namespace sheaf

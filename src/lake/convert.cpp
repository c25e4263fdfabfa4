#include "lake/convert.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "vector/arrow_import.h"
#include "vector/builder.h"
#include "vector/exact_number.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

constexpr std::int64_t micros_per_day = 86'400'000'000;

std::optional<Value> convert_value(const Value& value, const Type& type);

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

std::string describe(const Value& value) {
  constexpr std::size_t longest = 80;
  std::string text = value.to_string();
  if (text.size() > longest) {
    std::size_t end = longest;
    while (!is_utf8(std::string_view(text).substr(0, end)) && end > 0) --end;
    text.replace(end, std::string::npos, "...");
  }
  return value.type_id() == TypeId::String ? fmt::format("'{}'", text) : text;
}

[[noreturn]] void reject(const Vector& vector, Row row, const Type& type) {
  const Value value = value_at(vector, row);
  std::string_view gqlstatus = status::invalid_value_type;
  if (value.type().is_numeric() && type.is_numeric()) gqlstatus = status::numeric_out_of_range;
  if (value.type_id() == TypeId::String && !type.is_nested()) {
    gqlstatus = type.is_numeric() || type.id() == TypeId::Bool ? status::invalid_cast : status::invalid_datetime_format;
  }
  throw BadValue{row,
                 gqlstatus,
                 fmt::format("the {} {} cannot be read unchanged as {}", value.type().to_string(), describe(value),
                             type.to_string()),
                 {}};
}

/// `convert` gives an optional `To` for a `From`.
template <class From, class To, class Convert>
MutableVectorPtr convert_flat(const VectorPtr& vector, const Type& type, Convert convert) {
  const VectorPtr flat = flatten(vector);
  MutableVectorPtr out = make_flat(type, flat->size);
  out->validity = flat->validity;
  const From* from = flat->data<From>();
  To* to = out->data<To>();
  for (Row row = 0; row < flat->size; ++row) {
    const std::optional<To> value = flat->is_null(row) ? To{} : convert(from[row]);
    if (!value) reject(*flat, row, type);
    to[row] = *value;
  }
  return out;
}

VectorPtr integers_to_text(const VectorPtr& vector) {
  StringHeap heap;
  MutableVectorPtr out = convert_flat<std::int64_t, StringView>(vector, TypeId::String, [&](std::int64_t value) {
    const fmt::format_int digits(value);
    return std::optional(heap.add({digits.data(), digits.size()}));
  });
  out->heap = heap.blocks();
  out->ascii = true;
  return out;
}

}  // namespace

VectorPtr convert_exactly(const VectorPtr& vector, const Type& type) {
  if (vector->type == type) return vector;
  if (vector->type.id() == TypeId::Null || type.id() == TypeId::Any) {
    return flatten(widen(vector, Selection::all(vector->size), type));
  }
  // Keys and end points often need these, so they have loops of their own.
  const auto is = [&](TypeId from, TypeId to) { return vector->type.id() == from && type.id() == to; };
  if (is(TypeId::Int64, TypeId::String)) return integers_to_text(vector);
  if (is(TypeId::Int64, TypeId::Float64)) {
    return convert_flat<std::int64_t, double>(vector, type, [](std::int64_t value) { return exact_float(value); });
  }
  if (is(TypeId::Float64, TypeId::Int64)) {
    return convert_flat<double, std::int64_t>(vector, type, [](double value) { return exact_integer(value); });
  }
  if (is(TypeId::String, TypeId::Int64)) {
    return convert_flat<StringView, std::int64_t>(vector, type,
                                                  [](const StringView& text) { return parse_integer(text.view()); });
  }
  VectorBuilder builder(type);
  for (Row row = 0; row < vector->size; ++row) {
    const std::optional<Value> value = convert_value(value_at(*vector, row), type);
    if (!value) reject(*vector, row, type);
    builder.append(*value);
  }
  return builder.finish();
}

}  // namespace sheaf

#include "lake/convert.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "vector/arrow_import.h"
#include "vector/builder.h"
#include "vector/conform.h"
#include "vector/conversion.h"
#include "vector/exact_number.h"
#include "vector/exact_value.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

[[noreturn]] void reject(const Vector& vector, Row row, const Type& type) {
  const Value value = value_at(vector, row);
  const auto converted = convert(value, type, Conversion::Load);
  throw BadValue{row,
                 converted ? status::invalid_value_type : converted.error().gqlstatus,
                 fmt::format("the {} {} cannot be read unchanged as {}", value.type().to_string(), show_value(value),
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

VectorPtr convert_exactly(const VectorPtr& vector, const Type& type, Conversion how) {
  if (vector->type == type) return vector;
  if (vector->type.id() == TypeId::Null || always_conforms(vector->type, type)) {
    return flatten(widen(vector, Selection::all(vector->size), type));
  }
  if (vector->type.id() == TypeId::Int64 && type.id() == TypeId::Int64) {
    return convert_flat<std::int64_t, std::int64_t>(
        vector, type, [range = range_of_integers(type)](std::int64_t value) {
          return value >= range.least && value <= range.most ? std::optional(value) : std::nullopt;
        });
  }
  // Keys and end points often need these, so they have loops of their own.
  const auto is = [&](TypeId from, TypeId to) { return vector->type.id() == from && type == Type(to); };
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
    const auto value = convert(value_at(*vector, row), type, how);
    if (!value) reject(*vector, row, type);
    builder.append(*value);
  }
  return builder.finish();
}

}  // namespace sheaf

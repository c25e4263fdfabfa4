#include "function/cast.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "function/adapter.h"
#include "function/decimal_kernels.h"
#include "function/dynamic.h"
#include "function/logic.h"
#include "vector/builder.h"
#include "vector/calendar.h"
#include "vector/conform.h"
#include "vector/conversion.h"
#include "vector/scalar_text.h"

// vector/conversion.h says what every CAST does. The usual ones also have a typed loop here.

namespace sheaf {
namespace {

using Integer = std::int64_t;

/// Takes the usual spelling, and leaves all others to the general rules.
template <class T, std::optional<T> (*Parse)(std::string_view)>
struct FromText {
  static auto convert_text(std::string_view text) { return convert(text, adapter::Layout<T>::id, Conversion::Cast); }
  static Checked<T> call(std::string_view text) {
    if (const std::optional<T> value = Parse(text)) return {*value};
    const auto value = convert_text(text);
    return {value ? value->template as<T>() : T{}, !value};
  }
  static Error explain(std::string_view text) { return convert_text(text).error().error(); }
};

template <class T>
struct ToText {
  static StringView call(StringHeap& heap, T value) {
    std::string text;
    append_text(text, value);
    return heap.add(text);
  }
};

template <class From, class To>
struct Convert {
  static constexpr ScalarTraits traits{.vectorizes = true};
  static To call(From value) { return static_cast<To>(value); }
};

/// Towards zero.
struct FloatToInteger {
  static Checked<Integer> call(double value) {
    if (!(value >= -0x1p63 && value < 0x1p63)) return {.failed = true};
    return {static_cast<Integer>(value)};
  }
  static Error explain(double value) { return Misfit{status::numeric_out_of_range, value, TypeId::Int64}.error(); }
};

struct Midnight {
  static Checked<LocalDateTime> call(Date date) {
    Integer micros = 0;
    const bool failed = __builtin_mul_overflow(Integer{date.days}, micros_per_day, &micros);
    return {{micros}, failed};
  }
  static Error explain(Date date) { return Misfit{status::datetime_overflow, date, TypeId::LocalDateTime}.error(); }
};

struct DayOfLocal {
  static Date call(LocalDateTime time) { return {day_of(time.micros)}; }
};
struct DayOfZoned {
  static Date call(ZonedDateTime time) { return {day_of(time.local().micros)}; }
};
struct WithoutZone {
  static LocalDateTime call(ZonedDateTime time) { return time.local(); }
};

/// The one of `Casts` that goes from one type to the other, or null.
template <class... Casts>
KernelPtr find_among(TypeId from, TypeId to) {
  KernelPtr found;
  const auto consider = [&]<class Cast> {
    if (ScalarKernel<Cast>::parameters[0] == from && ScalarKernel<Cast>::result_type == to)
      found = scalar_kernel<Cast>();
  };
  (consider.template operator()<Casts>(), ...);
  return found;
}

KernelPtr find_typed_cast(TypeId from, TypeId to) {
  if (from == TypeId::Decimal && to == TypeId::Float64) return decimal_to_float_kernel();
  return find_among<FromText<Integer, parse_integer>, FromText<double, parse_float>, FromText<Date, parse_date>,
                    FromText<LocalDateTime, parse_local_datetime>, FromText<ZonedDateTime, parse_zoned_datetime>,
                    ToText<Integer>, ToText<double>, ToText<Date>, ToText<LocalDateTime>, Convert<Integer, double>,
                    Convert<bool, Integer>, Convert<Integer, bool>, FloatToInteger, Midnight, DayOfLocal, DayOfZoned,
                    WithoutZone>(from, to);
}

KernelPtr make_widening(const Type& to) {
  return make_kernel({}, [to](const KernelCall& call) { return widen(call.arguments[0], call.rows, to); });
}

/// A row at a time.
VectorPtr cast_values(const KernelCall& call, const Type& to) {
  VectorBuilder results(to.with_not_null(false));
  call.rows.for_each([&](std::size_t row) {
    const auto value = convert(value_at(*call.arguments[0], static_cast<Row>(row)), to, Conversion::Cast,
                               call.now ? call.now->offset : 0);
    if (!value) return call.errors.add(row, value.error().error());
    results.append_nulls(static_cast<Row>(row) - results.size());
    results.append(*value);
  });
  results.append_nulls(call.size - results.size());
  return results.finish();
}

/// Only a batch with a value out of range goes a row at a time.
VectorPtr narrow_integers(const KernelCall& call, const Type& to) {
  const Decoded integers = decode(call.arguments[0], call.rows);
  const Selection outside =
      not_null(call.arguments[0], call.rows).filter([&, range = range_of_integers(to)](std::size_t row) {
        return integers.at<Integer>(row) < range.least || integers.at<Integer>(row) > range.most;
      });
  return outside.empty() ? widen(call.arguments[0], call.rows, to) : cast_values(call, to);
}

bool holds_zoned(const Type& type) {
  if (has_list_layout(type.id())) return holds_zoned(type.element());
  return is_zoned(type.id()) || std::ranges::any_of(type.members(), holds_zoned) ||
         std::ranges::any_of(type.fields(), holds_zoned, &Field::type);
}

/// Whether a local value may take the session's offset, which a cached plan must not keep.
bool reads_time_zone(const Type& from, const Type& to) {
  return holds_zoned(to) && from.id() != TypeId::String && !is_zoned(from.id());
}

}  // namespace

KernelPtr bind_cast(const Type& from, const Type& to) {
  if (always_conforms(from, to)) return make_widening(to);
  if (!can_cast(from, to)) {
    throw Error(from.is_element() && to.is_element() ? status::invalid_base_type : status::invalid_value_type,
                fmt::format("cannot cast {} to {}", from.to_string(), to.to_string()));
  }
  const bool takes_null = conforms({}, to);
  const KernelTraits traits{
      .deterministic = !reads_time_zone(from, to), .fallible = true, .propagates_null = takes_null};
  if (from.id() == TypeId::Any && to.id() != TypeId::Any && takes_null) {
    return make_dynamic_kernel(to, traits, [to](std::span<const Type> types) { return bind_cast(types[0], to); });
  }
  if (KernelPtr typed = is_constrained(to) ? nullptr : find_typed_cast(from.id(), to.id())) return typed;
  const bool narrows = from.id() == TypeId::Int64 && to.id() == TypeId::Int64 && takes_null;
  return make_kernel(
      traits, [to, run = narrows ? narrow_integers : cast_values](const KernelCall& call) { return run(call, to); });
}

KernelPtr bind_condition(const Type& from) {
  if (from.id() == TypeId::Bool || from.id() == TypeId::Null) return make_widening(TypeId::Bool);
  if (from.id() == TypeId::Any) {
    return make_dynamic_kernel(TypeId::Bool, {.fallible = true},
                               [](std::span<const Type> types) { return bind_condition(types[0]); });
  }
  throw Error(status::invalid_value_type, fmt::format("expected a condition, found {}", from.to_string()), std::nullopt,
              "compare the value with something, or test it with IS NOT NULL");
}

KernelPtr bind_type_test(const Type& given, const Type& wanted) {
  constexpr KernelTraits traits{.propagates_null = false};
  if (always_conforms(given, wanted)) return make_constant_kernel(TypeId::Bool, true);
  if (given.id() == TypeId::Any) {
    return make_dynamic_kernel(TypeId::Bool, traits,
                               [wanted](std::span<const Type> types) { return bind_type_test(types[0], wanted); });
  }
  const bool may_conform =
      given.id() == wanted.id() || wanted.id() == TypeId::Any || (given.is_numeric() && wanted.is_integer());
  if (!may_conform) return conforms({}, wanted) ? is_null_kernel() : make_constant_kernel(TypeId::Bool, false);
  return make_value_kernel(TypeId::Bool, traits,
                           [wanted](std::span<const Value> values) { return conforms(values[0], wanted); });
}

}  // namespace sheaf

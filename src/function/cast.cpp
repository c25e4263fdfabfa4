#include "function/cast.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "function/adapter.h"
#include "function/dynamic.h"
#include "function/logic.h"
#include "function/text.h"
#include "vector/builder.h"
#include "vector/calendar.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

using Integer = std::int64_t;

template <class T>
std::string type_name() {
  return Type(adapter::Layout<T>::id).to_string();
}

std::string_view without_spaces(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

/// Whether text that did not parse as a `T` is spelled like one, and so must be too large.
template <class T>
bool is_out_of_range(std::string_view text) {
  // With zeros for digits, the same spelling is within range.
  std::string zeros(text);
  std::ranges::replace_if(zeros, [](char c) { return c >= '1' && c <= '9'; }, '0');
  return std::same_as<T, Integer> ? parse_integer(zeros).has_value() : std::same_as<T, double> && parse_float(zeros);
}

template <class T, std::optional<T> (*Parse)(std::string_view)>
struct FromText {
  static Checked<T> call(std::string_view text) {
    const std::optional<T> value = Parse(without_spaces(text));
    return {value.value_or(T{}), !value};
  }
  static Error explain(std::string_view text) {
    constexpr std::size_t most_shown = 80;
    const std::size_t shown = text::bytes_of_first(text, most_shown);
    std::string quoted;
    append_quoted(quoted, text.substr(0, shown), '\'');
    if (shown < text.size()) quoted += "...";
    if (is_out_of_range<T>(without_spaces(text))) {
      return {status::numeric_out_of_range, fmt::format("{} is out of range for {}", quoted, type_name<T>())};
    }
    return {std::is_arithmetic_v<T> ? status::invalid_cast : status::invalid_datetime_format,
            fmt::format("cannot read {} as {}", quoted, type_name<T>())};
  }
};

template <class T>
struct ToText {
  static StringView call(StringHeap& heap, T value) {
    if constexpr (std::same_as<T, bool>) {
      return StringView(value ? "true" : "false");
    } else {
      std::string text;
      append_text(text, value);
      return heap.add(text);
    }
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
  static Error explain(double value) {
    return {status::numeric_out_of_range, fmt::format("{} is out of range for INT64", Value(value).to_string())};
  }
};

template <class DateTime>
struct Midnight {
  static Checked<DateTime> call(Date date) {
    Integer micros = 0;
    const bool failed = __builtin_mul_overflow(Integer{date.days}, micros_per_day, &micros);
    return {{micros}, failed};
  }
  static Error explain(Date date) {
    return {status::datetime_overflow,
            fmt::format("{} is out of range for {}", Value(date).to_string(), type_name<DateTime>())};
  }
};

template <class DateTime>
struct DayOf {
  static Date call(DateTime time) { return {day_of(time.micros)}; }
};

template <class From, class To>
struct InUtc {
  static To call(From time) { return {time.micros}; }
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

KernelPtr find_scalar_cast(TypeId from, TypeId to) {
  return find_among<FromText<bool, parse_bool>, FromText<Integer, parse_integer>, FromText<double, parse_float>,
                    FromText<Date, parse_date>, FromText<LocalDateTime, parse_local_datetime>,
                    FromText<ZonedDateTime, parse_zoned_datetime>, ToText<bool>, ToText<Integer>, ToText<double>,
                    ToText<Date>, ToText<LocalDateTime>, ToText<ZonedDateTime>, Convert<Integer, double>,
                    Convert<bool, Integer>, Convert<Integer, bool>, FloatToInteger, Midnight<LocalDateTime>,
                    Midnight<ZonedDateTime>, DayOf<LocalDateTime>, DayOf<ZonedDateTime>,
                    InUtc<LocalDateTime, ZonedDateTime>, InUtc<ZonedDateTime, LocalDateTime>>(from, to);
}

KernelPtr make_widening(const Type& to) {
  return make_kernel({}, [to](const KernelCall& call) { return widen(call.arguments[0], call.rows, to); });
}

/// Records a row's first error, and makes the row null.
void fail_row(const KernelCall& call, Vector& result, Row row, const Error& error) {
  if (result.is_null(row)) return;
  call.errors.add(row, error);
  result.set_null(row);
}

/// A flat vector of `type` that is null where the argument is, and whose validity may be changed.
MutableVectorPtr start_nested(const Type& type, const KernelCall& call, const Selection& present) {
  MutableVectorPtr result = make_flat(type, call.size);
  call.rows.without(present).for_each([&](std::size_t row) { result->set_null(row); });
  return result;
}

VectorPtr cast_lists(const KernelCall& call, const Type& to, const Kernel& cast_element) {
  const Decoded lists = decode(call.arguments[0], call.rows);
  const Selection present = not_null(call.arguments[0], call.rows);
  const MutableVectorPtr result = start_nested(to, call, present);
  // The child may hold elements of other rows, which must not be converted.
  Array<Row> elements;
  Array<Row> owners;
  present.for_each([&](std::size_t row) {
    const ListRef list = lists.at<ListRef>(row);
    result->data<ListRef>()[row] = {.offset = static_cast<Row>(elements.size()), .size = list.size};
    for (Row i = 0; i < list.size; ++i) elements.push_back(list.offset + i);
    owners.resize(elements.size(), static_cast<Row>(row));
  });
  check(elements.size() == static_cast<Row>(elements.size()), "too many elements for one vector");
  if (elements.empty()) {
    result->children.push_back(VectorBuilder(to.element()).finish());
    return result;
  }
  const VectorPtr wanted = gather(lists.base->children[0], elements);
  const Selection all = Selection::all(wanted->size);
  RowErrors errors;
  result->children.push_back(flatten(cast_element.apply({{&wanted, 1}, all, all.size(), errors})));
  for (std::size_t i = 0; i < errors.rows().size(); ++i)
    fail_row(call, *result, owners[errors.rows()[i]], errors.errors()[i]);
  return result;
}

struct FieldCast {
  std::size_t source;
  KernelPtr kernel;
};

VectorPtr cast_records(const KernelCall& call, const Type& to, std::span<const FieldCast> casts) {
  const VectorPtr records = flatten(call.arguments[0], call.rows);
  const Selection present = not_null(records, call.rows);
  if (present.empty()) return make_constant(to, {}, call.size);
  const MutableVectorPtr result = start_nested(to, call, present);
  RowErrors errors;
  for (const FieldCast& cast : casts) {
    const Piece piece{.rows = present,
                      .vector = cast.kernel->apply({{&records->children[cast.source], 1}, present, call.size, errors})};
    result->children.push_back(assemble(piece.vector->type, call.size, {&piece, 1}));
  }
  for (std::size_t i = 0; i < errors.rows().size(); ++i) fail_row(call, *result, errors.rows()[i], errors.errors()[i]);
  return result;
}

/// Fields go by name. Null unless both have the same names.
KernelPtr bind_record_cast(const Type& from, const Type& to) {
  if (from.fields().size() != to.fields().size()) return nullptr;
  std::vector<FieldCast> casts;
  bool fallible = false;
  for (const Field& field : to.fields()) {
    const auto source = std::ranges::find(from.fields(), field.name, &Field::name);
    if (source == from.fields().end()) return nullptr;
    casts.push_back({static_cast<std::size_t>(source - from.fields().begin()), bind_cast(source->type, field.type)});
    fallible = fallible || casts.back().kernel->traits().fallible;
  }
  return make_kernel({.fallible = fallible},
                     [to, casts](const KernelCall& call) { return cast_records(call, to, casts); });
}

bool has_type(const Value& value, const Type& type) {
  if (value.is_null() || type.id() == TypeId::Any) return true;
  if (value.type_id() != type.id()) return false;
  if (type.id() == TypeId::List) {
    return std::ranges::all_of(value.as<List>(), [&](const Value& item) { return has_type(item, type.element()); });
  }
  if (type.id() != TypeId::Record) return true;
  return value.as<Record>().size() == type.fields().size() &&
         std::ranges::all_of(value.as<Record>(), [&](const auto& field) {
           const auto found = std::ranges::find(type.fields(), field.first, &Field::name);
           return found != type.fields().end() && has_type(field.second, found->type);
         });
}

}  // namespace

KernelPtr bind_cast(const Type& from, const Type& to) {
  if (from == to || from.id() == TypeId::Null || to.id() == TypeId::Any) return make_widening(to);
  if (from.id() == TypeId::Any) {
    return make_dynamic_kernel(to, {.fallible = true},
                               [to](std::span<const Type> types) { return bind_cast(types[0], to); });
  }
  if (from.id() == TypeId::List && to.id() == TypeId::List) {
    const KernelPtr element = bind_cast(from.element(), to.element());
    return make_kernel({.fallible = element->traits().fallible},
                       [to, element](const KernelCall& call) { return cast_lists(call, to, *element); });
  }
  const bool records = from.id() == TypeId::Record && to.id() == TypeId::Record;
  if (KernelPtr kernel = records ? bind_record_cast(from, to) : find_scalar_cast(from.id(), to.id())) return kernel;
  throw Error(status::invalid_value_type, fmt::format("cannot cast {} to {}", from.to_string(), to.to_string()));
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
  if (given == wanted || wanted.id() == TypeId::Any) return make_constant_kernel(TypeId::Bool, true);
  if (given.id() == TypeId::Any) {
    return make_dynamic_kernel(TypeId::Bool, traits,
                               [wanted](std::span<const Type> types) { return bind_type_test(types[0], wanted); });
  }
  if (given.id() != wanted.id()) return is_null_kernel();
  return make_kernel(traits, [wanted](const KernelCall& call) {
    return tabulate_truth(
        call, [&](std::size_t row) { return has_type(value_at(*call.arguments[0], static_cast<Row>(row)), wanted); });
  });
}

}  // namespace sheaf

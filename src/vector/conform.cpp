#include "vector/conform.h"

#include <algorithm>
#include <limits>

#include "vector/builder.h"
#include "vector/conversion.h"
#include "vector/decimal.h"

namespace sheaf {
namespace {

bool has_length(std::size_t length, const Type& type) {
  return length >= type.limits().min_length && length <= type.limits().max_length;
}

bool exact_conforms(const Decimal& number, const Type& type) {
  if (number.is_integer != type.is_integer()) return false;
  const std::optional<Decimal> fitted = fit_decimal(number, type);
  return fitted && (fitted->text == number.text || compare_numbers(*fitted, number) == 0);
}

bool record_conforms(const Record& record, const Type& type) {
  return is_open_record(type) ||
         (record.size() == type.fields().size() && std::ranges::all_of(record, [&](const auto& member) {
            const auto field = std::ranges::find(type.fields(), member.first, &Field::name);
            return field != type.fields().end() && conforms(member.second, field->type);
          }));
}

bool can_cast_scalar(TypeId from, TypeId to) {
  const auto is_number = [](TypeId id) { return Type(id).is_numeric(); };
  const auto is_datetime = [](TypeId id) { return id == TypeId::LocalDateTime || id == TypeId::ZonedDateTime; };
  const auto is_time = [](TypeId id) { return id == TypeId::LocalTime || id == TypeId::ZonedTime; };
  if (from == to || from == TypeId::String || to == TypeId::String) return true;
  if (is_number(from) || from == TypeId::Bool) return is_number(to) || to == TypeId::Bool;
  if (is_datetime(from)) return is_datetime(to) || is_time(to) || to == TypeId::Date;
  return from == TypeId::Date ? is_datetime(to) : is_time(from) && is_time(to);
}

}  // namespace

bool is_open_record(const Type& type) {
  return type.id() == TypeId::Record && type.fields().empty() && type == Type(TypeId::Record).with(type.limits());
}

bool holds_element(const Value& value) {
  switch (value.type_id()) {
    case TypeId::List:
      return std::ranges::any_of(value.as<List>(), holds_element);
    case TypeId::Record:
      return std::ranges::any_of(value.as<Record>(), holds_element, &Record::value_type::second);
    case TypeId::Map:
      return std::ranges::any_of(
          value.as<Map>(), [](const auto& entry) { return holds_element(entry.first) || holds_element(entry.second); });
    default:
      return value.type_id() >= TypeId::Node;
  }
}

bool is_constrained(const Type& type) {
  if (type.limits() != TypeLimits{} || !type.members().empty() || !type.labels().empty()) return true;
  if (type.id() == TypeId::List || type.id() == TypeId::Map) return is_constrained(type.element());
  return type.id() == TypeId::Record && std::ranges::any_of(type.fields(), is_constrained, &Field::type);
}

std::int32_t zone_offset_of(const Value& value) {
  if (value.type_id() == TypeId::ZonedTime) return value.as<ZonedTime>().offset;
  return value.type_id() == TypeId::ZonedDateTime ? value.as<ZonedDateTime>().offset : 0;
}

std::size_t count_characters(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

bool conforms(const Value& value, const Type& type) {
  const TypeId id = value.type_id();
  if (id == TypeId::Null) {
    const auto admits_null = [](const Type& member) { return conforms({}, member); };
    return !type.limits().not_null &&
           (type.id() != TypeId::Any || type.members().empty() || std::ranges::any_of(type.members(), admits_null));
  }
  if (type.id() == TypeId::Any) {
    if (type.members().empty()) return !type.limits().property_value || !holds_element(value);
    return std::ranges::any_of(type.members(), [&](const Type& member) { return conforms(value, member); });
  }
  if (id == TypeId::Decimal) {
    return (type.is_integer() || type.id() == id) && exact_conforms(value.as<Decimal>(), type);
  }
  if (id == TypeId::Int64 && type.id() == TypeId::Decimal) {
    return exact_conforms(to_decimal(value.as<std::int64_t>()), type);
  }
  if (id != type.id()) return false;
  switch (id) {
    case TypeId::Int64: {
      const auto [least, most] = range_of_integers(type);
      return value.as<std::int64_t>() >= least && value.as<std::int64_t>() <= most;
    }
    case TypeId::Float64:
      return Value(round_to_float(value.as<double>(), type.limits().bits)) == value;
    case TypeId::String:
      return has_length(count_characters(value.as<std::string>()), type);
    case TypeId::Bytes:
      return has_length(value.as<Bytes>().data.size(), type);
    case TypeId::List:
      return has_length(value.as<List>().size(), type) &&
             std::ranges::all_of(value.as<List>(), [&](const Value& item) { return conforms(item, type.element()); });
    case TypeId::Record:
      return record_conforms(value.as<Record>(), type);
    case TypeId::Map:
      return std::ranges::all_of(value.as<Map>(), [parts = type.element().fields()](const auto& entry) {
        return conforms(entry.first, parts[0].type) && conforms(entry.second, parts[1].type);
      });
    default:
      return true;
  }
}

// The limits of `from` are not trusted: a function may hand on the type of its argument for a longer result.
bool always_conforms(const Type& from, const Type& to) {
  if (from.id() == TypeId::Null) return conforms({}, to);
  return !is_constrained(to) && common_type(to, from.unconstrained()) == to;
}

bool can_cast(const Type& from, const Type& to) {
  const TypeId id = from.id();
  if (id == TypeId::Null || id == TypeId::Any) return true;
  if (to.id() == TypeId::Any) {
    return to.members().empty() ||
           std::ranges::any_of(to.members(), [&](const Type& member) { return can_cast(from, member); });
  }
  if (to.id() == TypeId::Null) return false;
  if (id < TypeId::List && to.id() < TypeId::List) return can_cast_scalar(id, to.id());
  if (id == TypeId::List && to.id() == id) return can_cast(from.element(), to.element());
  const auto is_keyed = [](TypeId one) { return one == TypeId::Record || one == TypeId::Map; };
  return id == to.id() || (is_keyed(id) && is_keyed(to.id()));
}

IntegerRange range_of_integers(const Type& type) {
  const TypeLimits& limits = type.limits();
  IntegerRange range{std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
  if (limits.precision > 0) {
    range.most = static_cast<std::int64_t>(power_of_ten(limits.precision)) - 1;
    range.least = -range.most;
  } else if (limits.bits > 0) {
    range.most = (std::int64_t{1} << (limits.bits - (limits.is_unsigned ? 0 : 1))) - 1;
    range.least = -range.most - 1;
  }
  if (limits.is_unsigned) range.least = 0;
  return range;
}

double round_to_float(double value, unsigned bits) {
  if (bits == 16) return static_cast<double>(static_cast<_Float16>(value));
  return bits == 32 ? static_cast<double>(static_cast<float>(value)) : value;
}

}  // namespace sheaf

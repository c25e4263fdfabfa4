#include "vector/conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "vector/calendar.h"
#include "vector/conform.h"
#include "vector/decimal.h"
#include "vector/exact_number.h"
#include "vector/exact_value.h"
#include "vector/scalar_text.h"
#include "vector/temporal_text.h"

namespace sheaf {
namespace {

using Outcome = std::expected<Value, Misfit>;

std::string_view without_spaces(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

/// Whether text that did not parse as a number is spelled like one, and so must be too large.
bool is_spelled_as_number(std::string_view text) {
  // With zeros for digits, the same spelling is within range.
  std::string zeros(text);
  std::ranges::replace_if(zeros, [](char c) { return c >= '1' && c <= '9'; }, '0');
  return parse_float(zeros).has_value();
}

/// Whether a float still prints as it did before it became a narrower one, as 0.1 does.
bool keeps_digits(double rounded, double real) {
  return Value(rounded) == Value(real) || parse_float(fmt::to_string(static_cast<float>(rounded))) == real;
}

bool has_distinct_keys(const Map& entries) {
  const Map sorted = sorted_by_key(entries);
  return std::ranges::adjacent_find(sorted, {}, &Map::value_type::first) == sorted.end();
}

/// One value on its way to one type.
class Converter {
 public:
  Converter(const Value& value, const Type& type, Conversion how, std::int32_t zone_offset)
      : value_(value), type_(type), from_(value.type_id()), how_(how), zone_offset_(zone_offset) {}

  [[nodiscard]] Outcome run() const {
    if (from_ == TypeId::Null) return conforms(value_, type_) ? Outcome(value_) : fail(status::null_not_allowed);
    const TypeId to = type_.id();
    if (to == TypeId::Any) return to_union();
    if (to == TypeId::List && from_ == to) return to_list();
    if (to == TypeId::Record) return to_record();
    if (to == TypeId::Map) return to_map();
    if (from_ >= TypeId::List || to >= TypeId::List || to == TypeId::Null) {
      if (from_ == to) return value_;
      return fail(Type(from_).is_element() && type_.is_element() ? status::invalid_base_type
                                                                 : status::invalid_value_type);
    }
    if (!is_allowed()) return fail(status::invalid_value_type);
    if (to == TypeId::String) return to_string();
    if (to == TypeId::Bytes) return to_bytes();
    if (from_ == TypeId::String) return from_text();
    if (to == TypeId::Bool) return Value(from_ == to ? value_.as<bool>() : value_ != Value(0));
    if (type_.is_numeric()) return to_number(from_ == TypeId::Bool ? Value(value_.as<bool>() ? 1 : 0) : value_);
    return from_ == to ? Outcome(value_) : to_temporal();
  }

 private:
  [[nodiscard]] Outcome fail(std::string_view gqlstatus) const {
    return std::unexpected(Misfit{gqlstatus, value_, type_});
  }
  [[nodiscard]] Outcome part(const Value& value, const Type& type) const {
    return convert(value, type, how_, zone_offset_);
  }
  /// ISO's CAST has statuses of its own for a part that does not fit.
  [[nodiscard]] Outcome fail_within(Misfit inner, std::string_view gqlstatus) const {
    if (how_ == Conversion::Cast) inner.gqlstatus = gqlstatus;
    return std::unexpected(std::move(inner));
  }

  /// For scalars.
  [[nodiscard]] bool is_allowed() const {
    const TypeId to = type_.id();
    if (from_ == to || (Type(from_).is_numeric() && type_.is_numeric())) return true;
    if (how_ != Conversion::Load) return how_ == Conversion::Cast && can_cast(from_, type_);
    const auto is_calendar = [](TypeId id) { return id == TypeId::Date || id == TypeId::LocalDateTime; };
    return from_ == TypeId::String || to == TypeId::String || (is_calendar(from_) && is_calendar(to));
  }

  [[nodiscard]] Outcome to_union() const {
    if (conforms(value_, type_)) return value_;
    // A member of the value's own kind comes first, and then one that changes it least.
    for (const Conversion how : {Conversion::Assign, how_}) {
      for (const Type& member : type_.members()) {
        if (Outcome converted = convert(value_, member, how, zone_offset_)) return converted;
      }
      if (how_ == Conversion::Assign) break;
    }
    const bool wants_duration = std::ranges::contains(type_.members(), TypeId::Duration, &Type::id);
    const bool reads_text = from_ == TypeId::String && how_ != Conversion::Assign;
    return fail(wants_duration && reads_text ? status::invalid_duration_format : status::invalid_value_type);
  }

  [[nodiscard]] Outcome to_list() const {
    const List& list = value_.as<List>();
    if (list.size() > type_.limits().max_length) return fail(status::list_truncation);
    List items;
    items.reserve(list.size());
    for (const Value& item : list) {
      Outcome converted = part(item, type_.element());
      if (!converted) return fail_within(std::move(converted.error()), status::list_element_error);
      items.push_back(*std::move(converted));
    }
    return Value(std::move(items));
  }

  [[nodiscard]] Outcome to_record() const {
    if (from_ == TypeId::Record) return to_fields(value_.as<Record>());
    if (from_ != TypeId::Map || how_ == Conversion::Assign) return fail(status::invalid_value_type);
    Record record;
    for (const auto& [key, member] : value_.as<Map>()) {
      if (key.type_id() != TypeId::String) return fail(status::invalid_value_type);
      record.emplace_back(key.as<std::string>(), member);
    }
    return to_fields(record);
  }

  /// Outside CAST, a null field and a missing one are the same.
  [[nodiscard]] Outcome to_fields(const Record& record) const {
    if (is_open_record(type_)) return Value(record);
    Record members;
    for (const Field& field : type_.fields()) {
      const auto found = std::ranges::find(record, field.name, &Record::value_type::first);
      if (found == record.end() && how_ == Conversion::Cast) return fail(status::field_missing);
      Outcome converted = part(found == record.end() ? Value() : found->second, field.type);
      if (!converted) return fail_within(std::move(converted.error()), status::field_unassignable);
      members.emplace_back(field.name, *std::move(converted));
    }
    for (const auto& [name, member] : record) {
      if (member.is_null() && how_ != Conversion::Cast) continue;
      if (!std::ranges::contains(type_.fields(), name, &Field::name)) return fail(status::record_fields_mismatch);
    }
    return Value(std::move(members));
  }

  /// Files spell a map as a list of records of `key` and `value`.
  [[nodiscard]] std::optional<Map> entries() const {
    if (from_ == TypeId::Map) return value_.as<Map>();
    if (from_ == TypeId::Record) return Map(value_.as<Record>().begin(), value_.as<Record>().end());
    if (from_ != TypeId::List || how_ != Conversion::Load) return std::nullopt;
    Map map;
    for (const Value& item : value_.as<List>()) {
      static const Type entry = Type(TypeId::Map).element();
      const Outcome pair = part(item, entry);
      if (!pair || pair->is_null()) return std::nullopt;
      map.emplace_back(pair->as<Record>()[0].second, pair->as<Record>()[1].second);
    }
    return map;
  }

  [[nodiscard]] Outcome to_map() const {
    std::optional<Map> map = entries();
    if (!map) return fail(status::invalid_value_type);
    const std::span<const Field> parts = type_.element().fields();
    for (auto& [key, member] : *map) {
      Outcome new_key = part(key, parts[0].type.with_not_null());
      Outcome new_member = part(member, parts[1].type);
      if (!new_key || !new_member) return new_key ? new_member : new_key;
      key = *std::move(new_key);
      member = *std::move(new_member);
    }
    return has_distinct_keys(*map) ? Outcome(Value(*std::move(map))) : fail(status::data_exception);
  }

  /// Pads or cuts `text`, of `length` characters or bytes, but cuts off nothing except padding.
  [[nodiscard]] bool fit_length(std::string& text, std::size_t length, char padding) const {
    const TypeLimits& limits = type_.limits();
    if (length < limits.min_length) text.append(limits.min_length - length, padding);
    if (length <= limits.max_length) return true;
    const std::size_t kept = text.size() - (length - limits.max_length);
    if (text.find_first_not_of(padding, kept) != std::string::npos) return false;
    text.resize(kept);
    return true;
  }

  [[nodiscard]] Outcome to_string() const {
    const bool decodes = from_ == TypeId::Bytes && how_ == Conversion::Cast;
    std::string text = decodes ? value_.as<Bytes>().data : value_.to_string();
    if (decodes && !is_utf8(text)) return fail(status::invalid_cast);
    if (!fit_length(text, count_characters(text), ' ')) return fail(status::string_truncation);
    return Value(std::move(text));
  }

  [[nodiscard]] Outcome to_bytes() const {
    std::optional<Bytes> bytes;
    if (from_ == TypeId::Bytes) {
      bytes = value_.as<Bytes>();
    } else {
      bytes = how_ == Conversion::Cast ? Bytes{value_.as<std::string>()} : parse_hex(value_.as<std::string>());
    }
    if (!bytes) return fail(status::invalid_cast);
    if (!fit_length(bytes->data, bytes->data.size(), '\0')) return fail(status::string_truncation);
    return Value(*std::move(bytes));
  }

  [[nodiscard]] Outcome from_text() const {
    std::string_view text = value_.as<std::string>();
    if (how_ == Conversion::Cast) text = without_spaces(text);
    if (type_.is_numeric()) return number_from_text(text);
    if (type_.id() == TypeId::Bool) {
      if (const std::optional<bool> truth = parse_bool(text)) return Value(*truth);
      const bool is_unknown = how_ == Conversion::Cast && (text == "unknown" || text == "UNKNOWN");
      return is_unknown ? part({}, type_) : fail(status::invalid_cast);
    }
    if (std::optional<Value> parsed = parse_temporal(text, type_.id())) return *std::move(parsed);
    return fail(type_.id() >= TypeId::Duration ? status::invalid_duration_format : status::invalid_datetime_format);
  }

  [[nodiscard]] Outcome number_from_text(std::string_view text) const {
    if (type_.id() == TypeId::Float64) {
      const std::optional<double> real = how_ == Conversion::Cast ? parse_float(text) : exact_float(text);
      if (real) return to_number(*real);
    } else if (const std::optional<std::int64_t> integer = parse_integer(text)) {
      return to_number(*integer);
    } else if (type_.is_integer() && text.find_first_of(".eE") != std::string_view::npos && how_ != Conversion::Cast) {
      return fail(status::invalid_cast);
    } else if (const std::optional<Decimal> exact = parse_decimal(text)) {
      return to_number(*exact);
    }
    return fail(is_spelled_as_number(text) ? status::numeric_out_of_range : status::invalid_cast);
  }

  [[nodiscard]] Outcome to_number(const Value& number) const {
    const TypeId id = number.type_id();
    if (type_.id() == TypeId::Float64) return to_real(number);
    if (id == TypeId::Int64 && type_.id() == id) {
      return conforms(number, type_) ? Outcome(number) : fail(status::numeric_out_of_range);
    }
    std::optional<Decimal> exact;
    if (id == TypeId::Decimal) exact = number.as<Decimal>();
    if (id == TypeId::Int64) exact = to_decimal(number.as<std::int64_t>());
    if (id == TypeId::Float64) exact = to_decimal(number.as<double>());
    if (exact) exact = fit_decimal(type_.is_integer() ? rescale(*exact, 0, Rounding::TowardZero) : *exact, type_);
    const bool may_round = how_ == Conversion::Cast || (how_ == Conversion::Assign && !type_.is_integer());
    if (!exact || (!may_round && Value(*exact) != number)) return fail(status::numeric_out_of_range);
    return type_.id() == TypeId::Int64 ? Value(exact_integer(*exact).value_or(0)) : Value(*std::move(exact));
  }

  [[nodiscard]] Outcome to_real(const Value& number) const {
    const TypeId id = number.type_id();
    const double real = id == TypeId::Float64 ? number.as<double>()
                        : id == TypeId::Int64 ? static_cast<double>(number.as<std::int64_t>())
                                              : to_float(number.as<Decimal>());
    const double rounded = round_to_float(real, type_.limits().bits);
    const bool overflows = std::isinf(rounded) && !std::isinf(real);
    if (overflows || (how_ != Conversion::Cast && Value(real) != number)) return fail(status::numeric_out_of_range);
    if (how_ == Conversion::Load && !keeps_digits(rounded, real)) return fail(status::numeric_out_of_range);
    return Value(rounded);
  }

  [[nodiscard]] Outcome to_temporal() const {
    std::int64_t local = 0;
    std::int32_t offset = zone_offset_;
    if (from_ == TypeId::Date) {
      if (__builtin_mul_overflow(value_.as<Date>().days, micros_per_day, &local)) {
        return fail(status::datetime_overflow);
      }
    } else if (from_ == TypeId::ZonedDateTime) {
      local = value_.as<ZonedDateTime>().local().micros;
      offset = value_.as<ZonedDateTime>().offset;
    } else if (from_ == TypeId::ZonedTime) {
      local = value_.as<ZonedTime>().local().micros;
    } else {
      local = from_ == TypeId::LocalTime ? value_.as<LocalTime>().micros : value_.as<LocalDateTime>().micros;
    }
    switch (type_.id()) {
      case TypeId::Date:
        if (how_ == Conversion::Load && time_of_day(local) != 0) return fail(status::invalid_value_type);
        return Value(Date{day_of(local)});
      case TypeId::LocalDateTime:
        return Value(LocalDateTime{local});
      case TypeId::LocalTime:
        return Value(LocalTime{time_of_day(local)});
      case TypeId::ZonedTime:
        return Value(ZonedTime::at({time_of_day(local)}, offset));
      default:
        if (__builtin_sub_overflow(local, offset * micros_per_second, &local)) return fail(status::datetime_overflow);
        return Value(ZonedDateTime{local, offset});
    }
  }

  const Value& value_;
  const Type& type_;
  TypeId from_;
  Conversion how_;
  std::int32_t zone_offset_;
};

}  // namespace

Error Misfit::error() const {
  const std::string shown = show_value(value);
  const std::string name = type.to_string();
  const auto say = [&](std::string_view verb) { return Error(gqlstatus, fmt::format("{} {} {}", shown, verb, name)); };
  if (value.is_null()) return {gqlstatus, fmt::format("a value of type {} cannot be null", name)};
  if (gqlstatus == status::numeric_out_of_range || gqlstatus == status::datetime_overflow) {
    return say("is out of range for");
  }
  if (gqlstatus == status::string_truncation || gqlstatus == status::list_truncation) return say("is too long for");
  if (gqlstatus == status::field_missing) return say("lacks a field of");
  if (gqlstatus == status::record_fields_mismatch) return say("has a field that is not in");
  if (gqlstatus == status::data_exception) return say("would have a key twice as");
  if (value.type_id() == TypeId::String) return {gqlstatus, fmt::format("cannot read {} as {}", shown, name)};
  return {gqlstatus, fmt::format("cannot cast {} to {}", value.type().to_string(), name)};
}

std::expected<Value, Misfit> convert(const Value& value, const Type& type, Conversion how, std::int32_t zone_offset) {
  return Converter(value, type, how, zone_offset).run();
}

Value cast_value(const Value& value, const Type& type) {
  Outcome converted = convert(value, type, Conversion::Cast);
  if (!converted) throw converted.error().error();
  return *std::move(converted);
}

std::optional<Value> assign_value(const Value& value, const Type& type) {
  Outcome converted = convert(value, type, Conversion::Assign);
  if (converted) return *std::move(converted);
  if (converted.error().gqlstatus == status::invalid_value_type) return std::nullopt;
  throw converted.error().error();
}

}  // namespace sheaf

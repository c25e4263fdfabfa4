#include "python/values.h"

#include <datetime.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string>

namespace sheaf::python {
namespace {

namespace chrono = std::chrono;
using Instant = chrono::sys_time<chrono::microseconds>;

constexpr int max_depth = 64;
constexpr std::int64_t micros_per_second = 1'000'000;
constexpr std::int64_t micros_per_day = 86'400 * micros_per_second;

// Never released: they are needed until the interpreter is gone.
nb::handle node_class;
nb::handle edge_class;
nb::handle path_class;
nb::handle duration_class;
nb::handle decimal_class;
nb::handle make_map;

chrono::year_month_day python_calendar_day(chrono::sys_days day, const Value& value) {
  constexpr chrono::sys_days first = chrono::year(1) / 1 / 1;
  constexpr chrono::sys_days last = chrono::year(9999) / 12 / 31;
  if (day >= first && day <= last) return day;
  throw Error(status::datetime_overflow, fmt::format("{} is outside Python's years 1 to 9999", value.to_string()),
              std::nullopt, "read it with to_arrow(), or CAST it to STRING");
}

nb::object date_to_python(const Value& value) {
  const auto date = python_calendar_day(chrono::sys_days(chrono::days(value.as<Date>().days)), value);
  return checked(PyDate_FromDate(int{date.year()}, unsigned{date.month()}, unsigned{date.day()}));
}

nb::object datetime_to_python(std::int64_t micros, PyObject* zone, const Value& value) {
  const Instant instant{chrono::microseconds(micros)};
  const auto day = chrono::floor<chrono::days>(instant);
  const auto date = python_calendar_day(day, value);
  const chrono::hh_mm_ss time(instant - day);
  return checked(PyDateTimeAPI->DateTime_FromDateAndTime(
      int{date.year()}, unsigned{date.month()}, unsigned{date.day()}, time.hours().count(), time.minutes().count(),
      time.seconds().count(), time.subseconds().count(), zone, PyDateTimeAPI->DateTimeType));
}

nb::object time_to_python(LocalTime value, PyObject* zone) {
  const chrono::hh_mm_ss time{chrono::microseconds(value.micros)};
  return checked(PyDateTimeAPI->Time_FromTime(time.hours().count(), time.minutes().count(), time.seconds().count(),
                                              time.subseconds().count(), zone, PyDateTimeAPI->TimeType));
}

nb::object duration_to_python(std::int64_t micros) {
  return checked(PyDelta_FromDSU(micros / micros_per_day, micros % micros_per_day / micros_per_second,
                                 micros % micros_per_second));
}

nb::object zone_to_python(std::int32_t offset) {
  if (offset == 0) return nb::borrow(PyDateTime_TimeZone_UTC);
  return checked(PyTimeZone_FromOffset(duration_to_python(offset * micros_per_second).ptr()));
}

nb::object decimal_to_python(const Decimal& number) {
  if (number.is_integer) return checked(PyLong_FromString(number.text.c_str(), nullptr, 10));
  return decimal_class(to_python(std::string_view(number.text)));
}

nb::list list_to_python(const List& items) {
  nb::list list;
  for (const Value& item : items) list.append(to_python(item));
  return list;
}

nb::object map_to_python(const Map& map) {
  nb::list entries;
  for (const auto& [key, value] : map) entries.append(nb::make_tuple(to_python(key), to_python(value)));
  return make_map(entries);
}

nb::object record_to_python(const Record& record) {
  nb::dict dict;
  for (const auto& [name, value] : record) dict[to_python(std::string_view(name))] = to_python(value);
  return dict;
}

nb::object element_to_python(const Element& element) {
  nb::list names;
  for (const std::string_view label : element.labels) names.append(to_python(label));
  const nb::tuple labels(names);
  const nb::object properties = record_to_python(element.properties);
  return element.is_edge
             ? edge_class(element.id, labels, properties, element.source, element.destination, !element.undirected)
             : node_class(element.id, labels, properties);
}

Value integer_from_python(nb::handle object) {
  int overflow = 0;
  const std::int64_t integer = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return integer;
  const nb::object magnitude = overflow > 0 ? nb::borrow(object) : checked(PyNumber_Invert(object.ptr()));
  if (nb::cast<std::size_t>(magnitude.attr("bit_length")()) > (overflow > 0 ? 256U : 255U)) {
    throw Error(status::numeric_out_of_range, "an integer parameter does not fit in 256 bits");
  }
  return Decimal{.text = std::string(text_of(checked(PyNumber_ToBase(object.ptr(), 10)))), .is_integer = true};
}

Value decimal_from_python(nb::handle object) {
  const nb::object plain = import_attribute("sheafdb._adapt", "decimal_text")(object);
  if (PyFloat_Check(plain.ptr())) return PyFloat_AS_DOUBLE(plain.ptr());
  return Decimal{.text = std::string(text_of(plain))};
}

Duration duration_from_python(PyObject* delta) {
  const std::int64_t rest =
      (PyDateTime_DELTA_GET_SECONDS(delta) * micros_per_second) + PyDateTime_DELTA_GET_MICROSECONDS(delta);
  __extension__ const __int128 micros = (__int128{PyDateTime_DELTA_GET_DAYS(delta)} * micros_per_day) + rest;
  if (micros != static_cast<std::int64_t>(micros)) {
    throw Error(status::interval_overflow, "a timedelta parameter is longer than 292,000 years");
  }
  return {static_cast<std::int64_t>(micros)};
}

Value months_from_python(nb::handle object) {
  std::int32_t months = 0;
  if (nb::try_cast(object.attr("months"), months)) return MonthDuration{months};
  throw Error(status::interval_overflow, "the months of a Duration must be an integer of 32 bits");
}

/// `local` as it is, or at the offset of `object` if that has one.
template <class Local>
Value with_zone_of(nb::handle object, Local local) {
  const nb::object offset = object.attr("utcoffset")();
  if (offset.is_none()) return local;
  const std::int64_t micros = duration_from_python(offset.ptr()).micros;
  if (micros % micros_per_second != 0 || std::abs(micros) > Zoned<Local>::largest_offset * micros_per_second) {
    throw Error(status::datetime_overflow, "an offset from UTC must be whole seconds, and at most 18 hours");
  }
  return Zoned<Local>::at(local, static_cast<std::int32_t>(micros / micros_per_second));
}

Value time_from_python(nb::handle object) {
  PyObject* time = object.ptr();
  const chrono::microseconds micros =
      chrono::hours(PyDateTime_TIME_GET_HOUR(time)) + chrono::minutes(PyDateTime_TIME_GET_MINUTE(time)) +
      chrono::seconds(PyDateTime_TIME_GET_SECOND(time)) + chrono::microseconds(PyDateTime_TIME_GET_MICROSECOND(time));
  return with_zone_of(object, LocalTime{micros.count()});
}

chrono::sys_days day_from_python(PyObject* date) {
  return chrono::year(PyDateTime_GET_YEAR(date)) / PyDateTime_GET_MONTH(date) / PyDateTime_GET_DAY(date);
}

Value datetime_from_python(nb::handle object) {
  PyObject* time = object.ptr();
  const Instant instant = day_from_python(time) + chrono::hours(PyDateTime_DATE_GET_HOUR(time)) +
                          chrono::minutes(PyDateTime_DATE_GET_MINUTE(time)) +
                          chrono::seconds(PyDateTime_DATE_GET_SECOND(time)) +
                          chrono::microseconds(PyDateTime_DATE_GET_MICROSECOND(time));
  return with_zone_of(object, LocalDateTime{instant.time_since_epoch().count()});
}

/// A record if all keys are strings, and otherwise a map.
Value dict_from_python(nb::handle dict, int depth) {
  Map map;
  for (const nb::handle item : nb::borrow<nb::dict>(dict).items()) {
    map.emplace_back(adapt_from_python(item[0], depth + 1), adapt_from_python(item[1], depth + 1));
    if (map.back().first.is_null()) throw Error(status::null_not_allowed, "the key of a map cannot be None");
  }
  const auto has_name = [](const Map::value_type& entry) { return entry.first.type_id() == TypeId::String; };
  if (!std::ranges::all_of(map, has_name)) return map;
  Record record;
  for (auto& [name, value] : map) record.emplace_back(name.as<std::string>(), std::move(value));
  return record;
}

}  // namespace

void initialize_values() {
  PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) nb::raise_python_error();
  node_class = import_attribute("sheafdb._elements", "Node").release();
  edge_class = import_attribute("sheafdb._elements", "Edge").release();
  path_class = import_attribute("sheafdb._elements", "Path").release();
  duration_class = import_attribute("sheafdb._values", "Duration").release();
  make_map = import_attribute("sheafdb._values", "make_map").release();
  decimal_class = import_attribute("decimal", "Decimal").release();
}

nb::object to_python(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

nb::object to_python(const Value& value) {
  switch (value.type_id()) {
    case TypeId::Null:
    case TypeId::Any:
      break;
    case TypeId::Bool:
      return nb::bool_(value.as<bool>());
    case TypeId::Int64:
      return checked(PyLong_FromLongLong(value.as<std::int64_t>()));
    case TypeId::Float64:
      return checked(PyFloat_FromDouble(value.as<double>()));
    case TypeId::String:
      return to_python(std::string_view(value.as<std::string>()));
    case TypeId::Date:
      return date_to_python(value);
    case TypeId::LocalDateTime:
      return datetime_to_python(value.as<LocalDateTime>().micros, Py_None, value);
    case TypeId::ZonedDateTime: {
      const ZonedDateTime zoned = value.as<ZonedDateTime>();
      return datetime_to_python(zoned.local().micros, zone_to_python(zoned.offset).ptr(), value);
    }
    case TypeId::LocalTime:
      return time_to_python(value.as<LocalTime>(), Py_None);
    case TypeId::ZonedTime:
      return time_to_python(value.as<ZonedTime>().local(), zone_to_python(value.as<ZonedTime>().offset).ptr());
    case TypeId::Duration:
      return duration_to_python(value.as<Duration>().micros);
    case TypeId::MonthDuration:
      return duration_class(value.as<MonthDuration>().months);
    case TypeId::Decimal:
      return decimal_to_python(value.as<Decimal>());
    case TypeId::Bytes:
      return nb::bytes(value.as<Bytes>().data.data(), value.as<Bytes>().data.size());
    case TypeId::List:
      return list_to_python(value.as<List>());
    case TypeId::Map:
      return map_to_python(value.as<Map>());
    case TypeId::Path:
      return path_class(nb::tuple(list_to_python(value.as<Path>().nodes)),
                        nb::tuple(list_to_python(value.as<Path>().edges)));
    case TypeId::Record:
      return record_to_python(value.as<Record>());
    case TypeId::Node:
    case TypeId::Edge:
      return element_to_python(value.as<Element>());
  }
  return nb::none();
}

std::string_view text_of(nb::handle text) {
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (data == nullptr) nb::raise_python_error();
  return {data, static_cast<std::size_t>(size)};
}

std::optional<Value> from_python(nb::handle object, int depth) {
  PyObject* pointer = object.ptr();
  if (object.is_none()) return Value();
  if (PyBool_Check(pointer)) return Value(pointer == Py_True);
  if (PyLong_Check(pointer)) return integer_from_python(object);
  if (PyUnicode_Check(pointer)) return Value(text_of(object));
  if (PyFloat_Check(pointer)) return Value(PyFloat_AS_DOUBLE(pointer));
  // Subclasses are left to the adapter: pandas' NaT is a datetime that means null.
  if (PyDateTime_CheckExact(pointer)) return datetime_from_python(object);
  if (PyDate_CheckExact(pointer)) {
    return Value(Date{static_cast<std::int32_t>(day_from_python(pointer).time_since_epoch().count())});
  }
  if (PyTime_Check(pointer)) return time_from_python(object);
  if (PyDelta_CheckExact(pointer)) return Value(duration_from_python(pointer));
  if (PyBytes_Check(pointer)) return Value(Bytes{{PyBytes_AS_STRING(pointer), nb::len(object)}});
  if (nb::isinstance(object, decimal_class)) return decimal_from_python(object);
  if (nb::isinstance(object, duration_class)) return months_from_python(object);
  if (depth > max_depth) throw Error(status::limit_exceeded, "a parameter is nested too deeply");
  if (PyDict_Check(pointer)) return dict_from_python(object, depth);
  if (!PyList_Check(pointer) && !PyTuple_Check(pointer)) return std::nullopt;
  List list;
  list.reserve(nb::len(object));
  for (const nb::handle element : object) list.push_back(adapt_from_python(element, depth + 1));
  return Value(std::move(list));
}

Value adapt_from_python(nb::handle object, int depth) {
  if (std::optional<Value> value = from_python(object, depth)) return *std::move(value);
  return adapt_from_python(import_attribute("sheafdb._adapt", "plain_value")(object), depth + 1);
}

}  // namespace sheaf::python

#include "python/values.h"

#include <datetime.h>
#include <fmt/format.h>

#include <chrono>

namespace sheaf::python {
namespace {

namespace chrono = std::chrono;
using Instant = chrono::sys_time<chrono::microseconds>;

constexpr int max_depth = 64;

// Never released: they are needed until the interpreter is gone.
nb::handle node_class;
nb::handle edge_class;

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
  return element.is_edge ? edge_class(element.id, labels, properties, element.source, element.destination)
                         : node_class(element.id, labels, properties);
}

Value integer_from_python(nb::handle object) {
  int overflow = 0;
  const std::int64_t integer = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow != 0) throw Error(status::numeric_out_of_range, "an integer parameter does not fit INT64");
  return integer;
}

chrono::sys_days day_from_python(PyObject* date) {
  return chrono::year(PyDateTime_GET_YEAR(date)) / PyDateTime_GET_MONTH(date) / PyDateTime_GET_DAY(date);
}

Value datetime_from_python(nb::handle object) {
  PyObject* time = object.ptr();
  Instant instant = day_from_python(time) + chrono::hours(PyDateTime_DATE_GET_HOUR(time)) +
                    chrono::minutes(PyDateTime_DATE_GET_MINUTE(time)) +
                    chrono::seconds(PyDateTime_DATE_GET_SECOND(time)) +
                    chrono::microseconds(PyDateTime_DATE_GET_MICROSECOND(time));
  const nb::object offset = object.attr("utcoffset")();
  if (offset.is_none()) return LocalDateTime{instant.time_since_epoch().count()};
  instant -= chrono::days(PyDateTime_DELTA_GET_DAYS(offset.ptr())) +
             chrono::seconds(PyDateTime_DELTA_GET_SECONDS(offset.ptr())) +
             chrono::microseconds(PyDateTime_DELTA_GET_MICROSECONDS(offset.ptr()));
  return ZonedDateTime{instant.time_since_epoch().count()};
}

Value record_from_python(nb::handle dict, int depth) {
  Record record;
  for (const nb::handle item : nb::borrow<nb::dict>(dict).items()) {
    const nb::object key = item[0];
    if (!nb::isinstance<nb::str>(key)) throw Error(status::invalid_value_type, "the keys of a record must be strings");
    record.emplace_back(text_of(key), adapt_from_python(item[1], depth + 1));
  }
  return record;
}

}  // namespace

void initialize_values() {
  PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) nb::raise_python_error();
  node_class = import_attribute("sheafdb._elements", "Node").release();
  edge_class = import_attribute("sheafdb._elements", "Edge").release();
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
    case TypeId::ZonedDateTime:
      return datetime_to_python(value.as<ZonedDateTime>().micros, PyDateTime_TimeZone_UTC, value);
    case TypeId::List: {
      nb::list list;
      for (const Value& element : value.as<List>()) list.append(to_python(element));
      return list;
    }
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
  if (depth > max_depth) throw Error(status::limit_exceeded, "a parameter is nested too deeply");
  if (PyDict_Check(pointer)) return record_from_python(object, depth);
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

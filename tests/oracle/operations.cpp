#include "oracle/operations.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

namespace sheaf::oracle {
namespace {

bool is_integer(const Value& value) { return value.type_id() == TypeId::Int64; }
bool is_number(const Value& value) { return is_integer(value) || value.type_id() == TypeId::Float64; }
std::int64_t integer(const Value& value) { return value.as<std::int64_t>(); }
const std::string& text(const Value& value) { return value.as<std::string>(); }

bool alike(const Value& left, const Value& right) {
  return left.type_id() == right.type_id() || (is_number(left) && is_number(right));
}

std::weak_ordering order_lists(const List& left, const List& right) {
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(), order);
}

Value negation(const Value& truth) { return truth.is_null() ? truth : Value(!truth.as<bool>()); }

Value integer_arithmetic(char symbol, std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  bool overflow = false;
  switch (symbol) {
    case '+':
      overflow = __builtin_add_overflow(left, right, &result);
      break;
    case '-':
      overflow = __builtin_sub_overflow(left, right, &result);
      break;
    case '*':
      overflow = __builtin_mul_overflow(left, right, &result);
      break;
    case '/':
      return right == -1 ? integer_arithmetic('-', 0, left) : Value(left / right);
    default:
      return right == -1 ? 0 : left % right;
  }
  if (overflow) throw DataError("integer overflow");
  return result;
}

Value arithmetic(char symbol, const Value& left, const Value& right) {
  if (!is_number(left) || !is_number(right)) throw DataError("arithmetic needs numbers");
  if ((symbol == '/' || symbol == '%') && real(right) == 0) throw DataError("division by zero");
  if (is_integer(left) && is_integer(right)) return integer_arithmetic(symbol, integer(left), integer(right));
  switch (symbol) {
    case '+':
      return real(left) + real(right);
    case '-':
      return real(left) - real(right);
    case '*':
      return real(left) * real(right);
    case '/':
      return real(left) / real(right);
    default:
      return std::fmod(real(left), real(right));
  }
}

template <char Symbol>
Value arithmetic(const List& arguments) {
  return arithmetic(Symbol, arguments[0], arguments[1]);
}

template <bool (*Holds)(std::partial_ordering)>
Value comparison(const List& arguments) {
  if (!alike(arguments[0], arguments[1])) return {};
  return Holds(order(arguments[0], arguments[1]));
}

Value membership(const List& arguments) {
  if (arguments[1].is_null()) return {};
  Value answer = false;
  for (const Value& element : arguments[1].as<List>()) {
    const Value same = equal(arguments[0], element);
    if (is_true(same)) return true;
    if (same.is_null()) answer = {};
  }
  return answer;
}

Value coalesce(const List& arguments) {
  const auto found = std::ranges::find_if_not(arguments, &Value::is_null);
  return found == arguments.end() ? Value() : *found;
}

/// Letter case is mapped for ASCII only.
Value map_case(std::string letters, bool upper) {
  for (char& c : letters) {
    const auto byte = static_cast<unsigned char>(c);
    c = static_cast<char>(upper ? std::toupper(byte) : std::tolower(byte));
  }
  return letters;
}

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

Value left_part(const List& arguments) {
  std::string part;
  std::int64_t wanted = integer(arguments[1]);
  for (const char byte : text(arguments[0])) {
    if (starts_character(byte) && wanted-- == 0) break;
    part += byte;
  }
  return part;
}

Value all_different(const List& arguments) {
  return integer(aggregate("count", true, arguments)) == std::ssize(arguments);
}

using Functions = std::map<std::string_view, Value (*)(const List&)>;

const Functions& functions_that_see_null() {
  static const Functions functions{
      {"list", [](const List& a) -> Value { return a; }},
      {"is_null", [](const List& a) -> Value { return a[0].is_null(); }},
      {"is_unknown", [](const List& a) -> Value { return a[0].is_null(); }},
      {"is_true", [](const List& a) -> Value { return is_true(a[0]); }},
      {"is_false", [](const List& a) -> Value { return is_true(negation(a[0])); }},
      {"nullif", [](const List& a) { return is_true(equal(a[0], a[1])) ? Value() : a[0]; }},
      {"coalesce", coalesce},
      {"in", membership},
  };
  return functions;
}

const Functions& functions_null_on_null() {
  static const Functions functions{
      {"=", [](const List& a) { return equal(a[0], a[1]); }},
      {"<>", [](const List& a) { return negation(equal(a[0], a[1])); }},
      {"<", comparison<std::is_lt>},
      {"<=", comparison<std::is_lteq>},
      {">", comparison<std::is_gt>},
      {">=", comparison<std::is_gteq>},
      {"+", arithmetic<'+'>},
      {"-", arithmetic<'-'>},
      {"*", arithmetic<'*'>},
      {"/", arithmetic<'/'>},
      {"%", arithmetic<'%'>},
      {"mod", arithmetic<'%'>},
      {"negate", [](const List& a) { return arithmetic('-', 0, a[0]); }},
      {"abs", [](const List& a) { return real(a[0]) < 0 ? arithmetic('-', 0, a[0]) : a[0]; }},
      {"not", [](const List& a) { return negation(a[0]); }},
      {"xor", [](const List& a) -> Value { return a[0].as<bool>() != a[1].as<bool>(); }},
      {"||", [](const List& a) -> Value { return text(a[0]) + text(a[1]); }},
      {"upper", [](const List& a) { return map_case(text(a[0]), true); }},
      {"lower", [](const List& a) { return map_case(text(a[0]), false); }},
      {"left", left_part},
      {"char_length", [](const List& a) -> Value { return std::ranges::count_if(text(a[0]), starts_character); }},
      {"size", [](const List& a) -> Value { return std::ssize(a[0].as<List>()); }},
      {"labels",
       [](const List& a) -> Value { return List(a[0].as<Element>().labels.begin(), a[0].as<Element>().labels.end()); }},
      {"all_different", all_different},
  };
  return functions;
}

}  // namespace

std::weak_ordering order(const Value& left, const Value& right) {
  if (left.is_null() || right.is_null()) return left.is_null() <=> right.is_null();
  if (!alike(left, right)) return left.type_id() <=> right.type_id();
  if (is_integer(left) && is_integer(right)) return integer(left) <=> integer(right);
  if (is_number(left)) return std::weak_order(real(left), real(right));
  switch (left.type_id()) {
    case TypeId::Bool:
      return left.as<bool>() <=> right.as<bool>();
    case TypeId::String:
      return text(left) <=> text(right);
    case TypeId::Date:
      return left.as<Date>() <=> right.as<Date>();
    case TypeId::List:
      return order_lists(left.as<List>(), right.as<List>());
    case TypeId::Node:
    case TypeId::Edge:
      return left.as<Element>().id <=> right.as<Element>().id;
    default:
      throw std::logic_error("the oracle cannot order " + left.to_string());
  }
}

bool ListLess::operator()(const List& left, const List& right) const { return std::is_lt(order_lists(left, right)); }

double real(const Value& value) { return is_integer(value) ? static_cast<double>(integer(value)) : value.as<double>(); }

bool is_true(const Value& value) { return !value.is_null() && value.as<bool>(); }

Value equal(const Value& left, const Value& right) {
  if (left.is_null() || right.is_null()) return {};
  if (left.type_id() == TypeId::List) throw std::logic_error("the oracle cannot test lists for equality");
  return std::is_eq(order(left, right));
}

const Value& field(const Record& record, std::string_view name) {
  static const Value null;
  const auto found = std::ranges::find(record, name, &Record::value_type::first);
  return found == record.end() ? null : found->second;
}

Value cast(const Value& value, const Type& type) {
  if (value.is_null() || value.type_id() == type.id() || type == TypeId::Any) return value;
  if (is_integer(value) && type == TypeId::Float64) return real(value);
  if (is_integer(value) && type == TypeId::String) return std::to_string(integer(value));
  throw std::logic_error("the oracle cannot cast " + value.to_string());
}

Value call(std::string_view name, const List& arguments) {
  if (const auto found = functions_that_see_null().find(name); found != functions_that_see_null().end()) {
    return found->second(arguments);
  }
  const auto found = functions_null_on_null().find(name);
  if (found == functions_null_on_null().end()) throw std::logic_error("the oracle lacks " + std::string(name));
  return std::ranges::any_of(arguments, &Value::is_null) ? Value() : found->second(arguments);
}

bool is_aggregate(std::string_view name) {
  return name == "count" || name == "sum" || name == "avg" || name == "min" || name == "max" || name == "collect_list";
}

Value aggregate(std::string_view name, bool distinct, List values, const Value& /*setting*/) {
  std::erase_if(values, [](const Value& value) { return value.is_null(); });
  std::ranges::sort(values, [](const Value& left, const Value& right) { return std::is_lt(order(left, right)); });
  if (distinct) {
    const auto same = [](const Value& left, const Value& right) { return std::is_eq(order(left, right)); };
    values.erase(std::ranges::unique(values, same).begin(), values.end());
  }
  if (name == "count") return std::ssize(values);
  if (name == "collect_list") return values;
  if (values.empty()) return {};
  if (name == "min") return values.front();
  if (name == "max") return values.back();
  Value sum = 0;
  for (const Value& value : values) sum = arithmetic('+', sum, value);
  return name == "sum" ? sum : arithmetic('/', sum, static_cast<double>(values.size()));
}

}  // namespace sheaf::oracle

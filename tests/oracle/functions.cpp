#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "oracle/operations.h"

namespace sheaf::oracle {
namespace {

std::int64_t integer(const Value& value) { return value.as<std::int64_t>(); }
const std::string& text(const Value& value) { return value.as<std::string>(); }
const List& list(const Value& value) { return value.as<List>(); }

Value negation(const Value& truth) { return truth.is_null() ? truth : Value(!truth.as<bool>()); }

template <char Symbol>
Value operation(const List& arguments) {
  return arithmetic(Symbol, arguments[0], arguments[1]);
}

template <bool (*Holds)(std::partial_ordering)>
Value comparison(const List& arguments) {
  if (!are_comparable(arguments[0], arguments[1])) return {};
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

using Characters = std::vector<std::string>;

Characters characters(const Value& value) {
  Characters all;
  for (const char byte : text(value)) {
    if ((static_cast<unsigned char>(byte) & 0xC0U) != 0x80U) all.emplace_back();
    all.back() += byte;
  }
  return all;
}

Value left_part(const List& arguments) {
  std::string part;
  for (std::int64_t wanted = integer(arguments[1]); const std::string& character : characters(arguments[0])) {
    if (wanted-- > 0) part += character;
  }
  return part;
}

/// A regular expression of characters and `.`, each perhaps followed by `*`, `+` or `?`, against all of the text.
bool matches(std::span<const std::string> rest, std::span<const std::string> pattern) {
  if (pattern.empty()) return rest.empty();
  const char quantifier = pattern.size() > 1 && pattern[1].find_first_of("*+?") == 0 ? pattern[1][0] : '1';
  const std::size_t fewest = quantifier == '*' || quantifier == '?' ? 0 : 1;
  const std::size_t most = quantifier == '*' || quantifier == '+' ? rest.size() : 1;
  for (std::size_t taken = 0; taken <= most; ++taken) {
    if (taken >= fewest && matches(rest.subspan(taken), pattern.subspan(quantifier == '1' ? 1 : 2))) return true;
    if (taken == rest.size() || (pattern[0] != "." && pattern[0] != rest[taken])) break;
  }
  return false;
}

Value matches_any_alternative(const List& arguments) {
  const Characters subject = characters(arguments[0]);
  const Characters pattern = characters(arguments[1]);
  for (auto begin = pattern.begin();; ++begin) {
    const auto end = std::find(begin, pattern.end(), "|");
    if (matches(subject, {begin, end})) return true;
    if (end == pattern.end()) return false;
    begin = end;
  }
}

Value all_different(const List& arguments) {
  return integer(aggregate("count", true, arguments)) == std::ssize(arguments);
}

Value concatenate(const List& arguments) {
  if (arguments[0].type_id() == TypeId::String) return text(arguments[0]) + text(arguments[1]);
  if (arguments[0].type_id() == TypeId::Bytes)
    return Bytes{arguments[0].as<Bytes>().data + arguments[1].as<Bytes>().data};
  List joined = list(arguments[0]);
  joined.insert(joined.end(), list(arguments[1]).begin(), list(arguments[1]).end());
  return joined;
}

/// Lists count from 0, and back from -1.
Value element(const List& arguments) {
  if (arguments[0].type_id() == TypeId::Map) {
    for (const auto& [key, value] : arguments[0].as<Map>()) {
      if (is_true(equal(key, arguments[1]))) return value;
    }
    return {};
  }
  const List& all = list(arguments[0]);
  const std::int64_t index = integer(arguments[1]) + (integer(arguments[1]) < 0 ? std::ssize(all) : 0);
  return index >= 0 && index < std::ssize(all) ? all[static_cast<std::size_t>(index)] : Value();
}

Value make_map(const List& arguments) {
  Map map;
  for (std::size_t i = 0; i < list(arguments[0]).size(); ++i) {
    map.emplace_back(list(arguments[0])[i], list(arguments[1]).at(i));
  }
  return map;
}

Value size(const List& arguments) {
  return arguments[0].type_id() == TypeId::Map ? std::ssize(arguments[0].as<Map>()) : std::ssize(list(arguments[0]));
}

Value range(const List& arguments) {
  List numbers;
  for (std::int64_t number = integer(arguments[0]); number <= integer(arguments[1]); ++number) {
    numbers.emplace_back(number);
  }
  return numbers;
}

Value elements(const List& arguments) {
  const auto& path = arguments[0].as<Path>();
  List all{path.nodes.front()};
  for (std::size_t i = 0; i < path.edges.size(); ++i) all.insert(all.end(), {path.edges[i], path.nodes[i + 1]});
  return all;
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
      {"+", operation<'+'>},
      {"-", operation<'-'>},
      {"*", operation<'*'>},
      {"/", operation<'/'>},
      {"%", operation<'%'>},
      {"mod", operation<'%'>},
      {"negate", [](const List& a) { return arithmetic('-', 0, a[0]); }},
      {"abs", [](const List& a) { return real(a[0]) < 0 ? arithmetic('-', 0, a[0]) : a[0]; }},
      {"not", [](const List& a) { return negation(a[0]); }},
      {"xor", [](const List& a) -> Value { return a[0].as<bool>() != a[1].as<bool>(); }},
      {"||", concatenate},
      {"upper", [](const List& a) { return map_case(text(a[0]), true); }},
      {"lower", [](const List& a) { return map_case(text(a[0]), false); }},
      {"left", left_part},
      {"char_length", [](const List& a) -> Value { return std::ssize(characters(a[0])); }},
      {"regexp_full_match", matches_any_alternative},
      {"octet_length", [](const List& a) -> Value { return std::ssize(a[0].as<Bytes>().data); }},
      {"size", size},
      {"element", element},
      {"map", make_map},
      {"range", range},
      {"reverse", [](const List& a) -> Value { return List(list(a[0]).rbegin(), list(a[0]).rend()); }},
      {"path_length", [](const List& a) -> Value { return std::ssize(a[0].as<Path>().edges); }},
      {"nodes", [](const List& a) -> Value { return a[0].as<Path>().nodes; }},
      {"edges", [](const List& a) -> Value { return a[0].as<Path>().edges; }},
      {"elements", elements},
      {"is_trail", [](const List& a) { return all_different(a[0].as<Path>().edges); }},
      {"is_acyclic", [](const List& a) { return all_different(a[0].as<Path>().nodes); }},
      {"labels",
       [](const List& a) -> Value { return List(a[0].as<Element>().labels.begin(), a[0].as<Element>().labels.end()); }},
      {"all_different", all_different},
  };
  return functions;
}

}  // namespace

Value call(std::string_view name, const List& arguments) {
  if (const auto found = functions_that_see_null().find(name); found != functions_that_see_null().end()) {
    return found->second(arguments);
  }
  const auto found = functions_null_on_null().find(name);
  if (found == functions_null_on_null().end()) throw std::logic_error("the oracle lacks " + std::string(name));
  return std::ranges::any_of(arguments, &Value::is_null) ? Value() : found->second(arguments);
}

}  // namespace sheaf::oracle

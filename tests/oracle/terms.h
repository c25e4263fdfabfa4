#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

namespace sheaf::oracle {

/// What a generator knows of an expression's values.
enum class Kind : std::uint8_t {
  Integer,
  Float,
  String,
  Bool,
  Mixed,
  Decimal,
  WideInteger,
  Bytes,
  Date,
  LocalTime,
  ZonedTime,
  LocalDateTime,
  ZonedDateTime,
  Duration,
  MonthDuration,
  IntegerList,
  NestedList,
  Node,  ///< Sorts by its `uid`. The kinds below do not sort.
  Edge,
  Record,
  Map,
  Path,
  NodeList,
  EdgeList,
  NodeGroup,  ///< A group variable.
  EdgeGroup,
  Average,     ///< Its last digits are open, so it is only passed on, like the kinds below.
  IntegerBag,  ///< A collected list, whose order is open.
  NodeBag,
};

/// A variable's name or any other expression.
struct Term {
  std::string text;
  Kind kind = Kind::Integer;
};
/// Variables, and expressions that stand in for variables whose values are open.
using Scope = std::vector<Term>;
using Names = std::vector<std::string>;

/// How often a query uses each part of the language, in percent of the places where it could.
struct Mix {
  std::size_t paths = 0;
  std::size_t composition = 0;
  std::size_t values = 0;  ///< Of types beyond numbers, strings and truth, and their functions.
};

inline bool is_comparable(const Term& term) { return term.kind < Kind::Average; }
inline bool has_sort_key(const Term& term) { return term.kind <= Kind::Node; }
/// The kind of a new variable with the value of one of this kind.
Kind copied(Kind kind);

/// The terms of one kind.
Names names_of(const Scope& scope, Kind kind);
/// Joins its parts. Unlike a function's arguments, a braced list is evaluated in order, so a seed replays under any
/// compiler.
std::string concat(std::initializer_list<std::string> parts);
std::string joined(const Names& items, const char* separator = ", ");

}  // namespace sheaf::oracle

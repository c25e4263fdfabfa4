#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "oracle/graph.h"
#include "oracle/random.h"

namespace sheaf::oracle {

enum class Kind : std::uint8_t {
  Integer,
  Float,
  String,
  Bool,
  Mixed,
  Node,
  Edge,
  Average,     ///< Its last digits are open, so it is only passed on.
  IntegerBag,  ///< A collected list. Its order is open, so it is never compared.
  NodeBag,
};

/// A variable's name or any other expression.
struct Term {
  std::string text;
  Kind kind = Kind::Integer;
};
using Scope = std::vector<Term>;

/// The variables of one kind.
std::vector<std::string> names_of(const Scope& scope, Kind kind);

/// Writes well-typed expressions over the variables of a scope and the properties of a generated graph.
class ExpressionGenerator {
 public:
  /// `subquery` writes an EXISTS, or declines.
  ExpressionGenerator(Random& random, const Graph& graph,
                      std::function<std::optional<std::string>(const Scope&)> subquery)
      : random_(&random), graph_(&graph), subquery_(std::move(subquery)) {}

  /// Of any scalar kind, mostly a plain property.
  Term scalar(const Scope& scope);
  std::string integer(const Scope& scope, int depth);
  std::string condition(const Scope& scope, int depth);
  /// A condition on the properties of one element, which cannot fail.
  std::string element_condition(const Term& element);
  Term aggregate(const Scope& scope);
  /// The value of a property that some node has, as a literal or a parameter.
  std::string existing(const std::string& property);
  /// Such values, with the odd repeat, null or stranger.
  std::string key_list();
  std::string labels(Kind element);
  /// A literal, or now and then a new parameter.
  std::string constant(const Value& value);

  [[nodiscard]] const Record& parameters() const { return parameters_; }
  /// Whether it has ordered a `mix` property, which is a type error if the tables in question agree on another type.
  [[nodiscard]] bool may_be_ill_typed() const { return may_be_ill_typed_; }

 private:
  std::string leaf(const Scope& scope, Kind kind);
  std::string literal(Kind kind);
  std::string real(const Scope& scope, int depth);
  std::string text(const Scope& scope, int depth);
  std::string division(const Scope& scope);
  std::string comparison(const Scope& scope, int depth);
  std::string element_test(const Scope& scope);
  std::string comparator();

  Random* random_;
  const Graph* graph_;
  std::function<std::optional<std::string>(const Scope&)> subquery_;
  Record parameters_;
  bool may_be_ill_typed_ = false;
};

/// Joins its parts. Unlike a function's arguments, a braced list is evaluated in order, so a seed replays under any
/// compiler.
std::string concat(std::initializer_list<std::string> parts);

}  // namespace sheaf::oracle

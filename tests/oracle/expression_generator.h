#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "oracle/graph.h"
#include "oracle/random.h"
#include "oracle/terms.h"

namespace sheaf::oracle {

/// Writes well-typed expressions over the variables of a scope and the properties of a generated graph.
class ExpressionGenerator {
 public:
  /// Writes a subquery that gives a Bool, an Integer or an IntegerList, or declines.
  using Subquery = std::function<std::optional<std::string>(const Scope&, Kind)>;

  ExpressionGenerator(Random& random, const Graph& graph, Mix mix, Subquery subquery)
      : random_(&random), graph_(&graph), mix_(mix), subquery_(std::move(subquery)) {}

  /// Of any comparable kind, mostly a plain property.
  Term scalar(const Scope& scope);
  /// The kind of some typed property.
  Kind typed_kind();
  /// `kind` is that of some property.
  std::string of_kind(const Scope& scope, Kind kind, int depth);
  std::string integer(const Scope& scope, int depth);
  std::string condition(const Scope& scope, int depth);
  /// One that raises no error, for places where GQL does not say which values it meets.
  std::string safe_condition(const Scope& scope, int depth);
  /// A condition on the properties of one element, which cannot fail.
  std::string element_condition(const Term& element);
  Term aggregate(const Scope& scope);
  /// A list of nodes or of edges, taken from a path or a variable, if the scope has one.
  std::optional<Term> element_list(const Scope& scope);
  /// The value of a property that some node has, as a literal or a parameter.
  std::string existing(const std::string& property);
  /// Such values, with the odd repeat, null or stranger.
  std::string key_list();
  std::string labels(Kind element);
  /// A literal, or now and then a new parameter.
  std::string constant(const Value& value);
  /// A name that the query does not have yet.
  std::string fresh(char prefix) { return prefix + std::to_string(next_name_++); }

  [[nodiscard]] const Record& parameters() const { return parameters_; }
  /// Whether it has ordered a `mix` property, which is a type error if the tables in question agree on another type.
  [[nodiscard]] bool may_be_ill_typed() const { return may_be_ill_typed_; }
  [[nodiscard]] bool has_bags() const { return has_bags_; }

 private:
  std::string leaf(const Scope& scope, Kind kind);
  std::string literal(Kind kind);
  std::string real(const Scope& scope, int depth);
  std::string text(const Scope& scope, int depth);
  std::string division(const Scope& scope);
  std::string comparison(const Scope& scope, int depth);
  std::string element_test(const Scope& scope);
  std::string comparator();

  // typed_expressions.cpp
  std::string typed_literal(Kind kind);
  std::string typed_operation(const Scope& scope, Kind kind, int depth);
  std::string integer_list(const Scope& scope, int depth);
  std::string integer_from_values(const Scope& scope, int depth);
  std::string integer_from_path(const Scope& scope);
  std::string value_test(const Scope& scope, int depth);
  std::string path_test(const Scope& scope);
  std::string regular_expression();
  Term typed_aggregate(const Scope& scope);

  /// A list, and a variable for its elements.
  struct Iteration {
    std::string list;
    std::string variable;
    Scope scope;  ///< With the variable.
  };
  Iteration iterate(const Scope& scope, int depth);

  Random* random_;
  const Graph* graph_;
  Mix mix_;
  Subquery subquery_;
  Record parameters_;
  int next_name_ = 0;
  bool may_fail_ = true;
  bool may_be_ill_typed_ = false;
  bool has_bags_ = false;
};

}  // namespace sheaf::oracle

#include "oracle/expression_generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "oracle/graph_generator.h"
#include "oracle/operations.h"
#include "oracle/typed_properties.h"

namespace sheaf::oracle {
namespace {

/// With repeats, as weights.
Names properties_of(Kind element, Kind value) {
  const bool node = element == Kind::Node;
  switch (value) {
    case Kind::Integer:
      return node ? Names{"n", "n", "n", "id", "uid"} : Names{"w"};
    case Kind::Float:
      return node ? Names{"x"} : Names{};
    case Kind::String:
      return node ? Names{"tag", "tag", "name"} : Names{"tag"};
    case Kind::Bool:
      return node ? Names{"flag"} : Names{};
    case Kind::Mixed:
      return {"mix"};
    default:
      return {};
  }
}

}  // namespace

std::string ExpressionGenerator::constant(const Value& value) {
  if (random_->percent(20)) {
    parameters_.emplace_back(fmt::format("p{}", parameters_.size()), value);
    return "$" + parameters_.back().first;
  }
  if (value.type_id() == TypeId::String) return "'" + value.as<std::string>() + "'";
  const std::string spelling = value.to_string();
  return spelling.starts_with('-') ? "(" + spelling + ")" : spelling;
}

std::string ExpressionGenerator::existing(const std::string& property) {
  return constant(field(random_->pick(graph_->nodes).as<Element>().properties, property));
}

std::string ExpressionGenerator::key_list() {
  Names keys;
  for (int i = random_->between(1, 4); i > 0; --i) keys.push_back(existing("id"));
  if (random_->percent(25)) keys.push_back(keys.front());
  if (random_->percent(20)) keys.emplace_back(random_->pick({"NULL", "-7"}));
  return fmt::format("[{}]", fmt::join(keys, ", "));
}

std::string ExpressionGenerator::labels(Kind element) {
  const auto label = [&] {
    return element == Kind::Node ? random_->pick({"A", "A", "A", "B", "B", "C", "D", "Nowhere"})
                                 : random_->pick({"R", "R", "R", "S", "S", "T", "U", "F", "Nowhere"});
  };
  switch (random_->weighted({3, 6, 3, 1, 1, 1})) {
    case 0:
      return label();
    case 1:
      return concat({label(), "|", label()});
    case 2:
      return concat({"!", label()});
    case 3:
      return concat({label(), "&", label()});
    case 4:
      return concat({"(", label(), "|", label(), ")&!", label()});
    default:
      return "%";
  }
}

std::string ExpressionGenerator::literal(Kind kind) {
  switch (kind) {
    case Kind::Float:
      return constant(random_->between(-2, 12) / 4.0);
    case Kind::String:
      return constant(random_tag(*random_));
    case Kind::Bool:
      return constant(random_->percent(70));
    case Kind::Integer:
    case Kind::Mixed:
      return constant(random_->between(-1, 4));
    default:
      return typed_literal(kind);
  }
}

std::string ExpressionGenerator::leaf(const Scope& scope, Kind kind) {
  Names choices;
  for (const Term& variable : scope) {
    if (variable.kind == kind) choices.insert(choices.end(), 3, variable.text);
    if (variable.kind != Kind::Node && variable.kind != Kind::Edge) continue;
    for (const std::string& name : properties_of(variable.kind, kind)) choices.push_back(variable.text + "." + name);
    if (variable.kind != Kind::Node || mix_.values == 0) continue;
    for (const TypedProperty& property : typed_properties()) {
      if (property.kind == kind) choices.push_back(variable.text + "." + property.name);
    }
  }
  return choices.empty() ? literal(kind) : random_->pick(choices);
}

std::string ExpressionGenerator::division(const Scope& scope) {
  const std::string divisor = leaf(scope, Kind::Integer);
  const std::string dividend = concat({random_->percent(50) ? "12" : leaf(scope, Kind::Integer), " / "});
  switch (random_->weighted({3, 3, may_fail_ ? 1U : 0U})) {
    case 0:
      return concat({"(", dividend, "NULLIF(", divisor, ", 0))"});
    case 1:
      return concat({"CASE WHEN ", divisor, " <> 0 THEN ", dividend, divisor, " END"});
    // Guarded, if at all, by the pattern and the filters before it.
    default:
      return concat({"(", dividend, divisor, ")"});
  }
}

std::string ExpressionGenerator::integer(const Scope& scope, int depth) {
  if (element_list(scope) && random_->percent(50)) return integer_from_path(scope);
  if (depth == 0) return leaf(scope, Kind::Integer);
  if (random_->percent(mix_.values)) return integer_from_values(scope, depth);
  if (random_->percent(mix_.composition)) {
    if (std::optional<std::string> subquery = subquery_(scope, Kind::Integer)) return *std::move(subquery);
  }
  const auto operand = [&] { return random_->percent(35) ? literal(Kind::Integer) : integer(scope, depth - 1); };
  const Names bags = names_of(scope, Kind::IntegerBag);
  switch (random_->weighted({8, 4, 2, 1, 2, 1, 1, 1, bags.empty() ? 0U : 6U})) {
    case 0:
      return leaf(scope, Kind::Integer);
    case 1:
      return concat({"(", integer(scope, depth - 1), random_->pick({" + ", " - "}), operand(), ")"});
    case 2:
      return division(scope);
    case 3:
      return concat({"COALESCE(", leaf(scope, Kind::Integer), ", ", leaf(scope, Kind::Integer), ", 7)"});
    case 4:
      return concat({"CASE WHEN ", condition(scope, depth - 1), " THEN ", operand(), " ELSE ", operand(), " END"});
    case 5:
      return concat({"(MOD(", operand(), ", 3) * ", operand(), ")"});
    case 6:
      return concat({random_->pick({"ABS(", "-("}), operand(), ")"});
    case 7:
      return concat({"CHAR_LENGTH(", text(scope, depth - 1), ")"});
    default:
      return concat({"SIZE(", random_->pick(bags), ")"});
  }
}

std::string ExpressionGenerator::real(const Scope& scope, int depth) {
  if (depth == 0 || random_->percent(60)) return leaf(scope, Kind::Float);
  return concat({"(", leaf(scope, Kind::Float), random_->pick({" + ", " - "}), integer(scope, depth - 1), ")"});
}

std::string ExpressionGenerator::text(const Scope& scope, int depth) {
  if (depth == 0) return leaf(scope, Kind::String);
  switch (random_->weighted({8, 2, 2, 1, 1, 1})) {
    case 0:
      return leaf(scope, Kind::String);
    case 1:
      return concat({"(", text(scope, depth - 1), " || ", text(scope, depth - 1), ")"});
    case 2:
      return concat({random_->pick({"UPPER(", "LOWER("}), text(scope, depth - 1), ")"});
    case 3:
      return concat({"LEFT(", text(scope, depth - 1), random_->pick({", 1)", ", 3)", ", 14)"})});
    case 4:
      return concat({"COALESCE(", leaf(scope, Kind::String), ", ", literal(Kind::String), ")"});
    default:
      return concat({"CAST(", leaf(scope, Kind::Integer), " AS STRING)"});
  }
}

Term ExpressionGenerator::scalar(const Scope& scope) {
  const int depth = random_->pick({0, 0, 0, 1, 2});
  if (random_->percent(mix_.values)) {
    const Kind kind = typed_kind();
    return {of_kind(scope, kind, depth), kind};
  }
  if ((element_list(scope) && random_->percent(25)) || random_->percent(mix_.composition / 4)) {
    return {integer_list(scope, 1), Kind::IntegerList};
  }
  switch (random_->weighted({10, 2, 5, 1, 2, 2})) {
    case 0:
      return {integer(scope, depth), Kind::Integer};
    case 1:
      return {real(scope, depth), Kind::Float};
    case 2:
      return {text(scope, depth), Kind::String};
    case 3:
      return {leaf(scope, Kind::Bool), Kind::Bool};
    case 4:
      return {concat({"(", condition(scope, 1), ")"}), Kind::Bool};
    default:
      return {leaf(scope, Kind::Mixed), Kind::Mixed};
  }
}

std::string ExpressionGenerator::comparator() {
  return random_->pick({" = ", " <> ", " <> ", " < ", " <= ", " > ", " >= "});
}

std::string ExpressionGenerator::comparison(const Scope& scope, int depth) {
  if (element_list(scope) && random_->percent(50)) return path_test(scope);
  if (random_->percent(mix_.values)) return value_test(scope, depth);
  switch (random_->weighted({8, 6, 2, 3, 2, 2, 1, 2, 1})) {
    case 0:
      return concat({integer(scope, depth), comparator(), literal(Kind::Integer)});
    case 1:
      return concat({integer(scope, depth), comparator(), integer(scope, depth)});
    case 2:
      return concat(
          {real(scope, depth), comparator(), random_->percent(50) ? literal(Kind::Float) : integer(scope, 0)});
    case 3:
      return concat({text(scope, depth), comparator(), random_->percent(60) ? literal(Kind::String) : text(scope, 0)});
    case 4:
      return concat({leaf(scope, static_cast<Kind>(random_->below(5))), random_->pick({" IS NULL", " IS NOT NULL"})});
    case 5:
      return concat({leaf(scope, Kind::Integer), " IN [", literal(Kind::Integer), ", ", literal(Kind::Integer), ", ",
                     random_->percent(30) ? "NULL" : leaf(scope, Kind::Integer), "]"});
    case 6:
      return leaf(scope, Kind::Bool);
    case 7:
      return concat({leaf(scope, Kind::Mixed), random_->pick({" = ", " <> "}),
                     leaf(scope, static_cast<Kind>(random_->below(5)))});
    default:
      may_be_ill_typed_ = true;
      return concat({leaf(scope, Kind::Mixed), random_->pick({" < ", " >= "}), literal(Kind::Integer)});
  }
}

std::string ExpressionGenerator::element_test(const Scope& scope) {
  Names nodes = names_of(scope, Kind::Node);
  Names edges = names_of(scope, Kind::Edge);
  if (nodes.empty()) return comparison(scope, 0);
  random_->shuffle(nodes);
  random_->shuffle(edges);
  const std::string& node = nodes.front();
  const std::size_t with_edges = edges.empty() ? 0 : 1;
  switch (random_->weighted({10, 3, 2, 2, 3, 1, 1, 2 * with_edges, with_edges, with_edges, with_edges})) {
    case 0:
      return concat({node, random_->percent(80) ? " <> " : " = ", nodes.back()});
    case 1:
      return concat({node, ".uid < ", nodes.back(), ".uid"});
    case 2:
      return concat({node, ".id = ", random_->percent(60) ? existing("id") : leaf(scope, Kind::Integer)});
    case 3:
      return concat({node, ".id IN ", key_list()});
    case 4:
      return concat({node, random_->pick({" IS LABELED ", " IS NOT LABELED "}), labels(Kind::Node)});
    case 5:
      return concat({node, random_->pick({" IS NULL", " IS NOT NULL"})});
    case 6:
      return concat({"PROPERTY_EXISTS(", node, random_->pick({", n)", ", tag)", ", absent)"})});
    case 7:
      return concat({edges.front(), random_->percent(70) ? " <> " : " = ", edges.back()});
    case 8:
      return concat({node, random_->pick({" IS SOURCE OF ", " IS DESTINATION OF "}), edges.front()});
    case 9:
      return concat({edges.front(), random_->pick({" IS DIRECTED", " IS NOT DIRECTED"})});
    default:
      return concat({edges.front(), " IS LABELED ", labels(Kind::Edge)});
  }
}

std::string ExpressionGenerator::condition(const Scope& scope, int depth) {
  const std::size_t nested = depth > 0 ? 1 : 0;
  const auto operand = [&] { return concat({"(", condition(scope, depth - 1), ")"}); };
  switch (random_->weighted({10, 7, 6, 4 * nested, 2 * nested, 2 * nested, nested, may_fail_ ? 1U : 0U})) {
    case 0:
      return comparison(scope, depth);
    case 1:
      return element_test(scope);
    case 2: {
      const std::optional<std::string> exists = subquery_(scope, Kind::Bool);
      return exists ? concat({random_->percent(50) ? "NOT " : "", *exists}) : comparison(scope, 0);
    }
    case 3:
      return concat({"(", operand(), random_->percent(85) ? " OR " : " XOR ", operand(), ")"});
    case 4:
      return concat({operand(), " AND ", operand()});
    case 5:
      return concat({"NOT ", operand()});
    case 6:
      return concat({operand(), random_->pick({" IS TRUE", " IS NOT TRUE", " IS NOT FALSE", " IS UNKNOWN"})});
    default: {
      const std::string divisor = leaf(scope, Kind::Integer);
      return concat({"(", divisor, random_->pick({" <> 0 AND ", " = 0 OR "}), "12 / ", divisor, " > 3)"});
    }
  }
}

std::string ExpressionGenerator::safe_condition(const Scope& scope, int depth) {
  const bool before = std::exchange(may_fail_, false);
  std::string safe = condition(scope, depth);
  may_fail_ = before;
  return safe;
}

std::string ExpressionGenerator::element_condition(const Term& element) {
  const Kind kind = random_->percent(70) ? Kind::Integer : Kind::String;
  return concat({leaf({element}, kind), comparator(), literal(kind)});
}

Term ExpressionGenerator::aggregate(const Scope& scope) {
  if (random_->percent(mix_.values / 2)) return typed_aggregate(scope);
  const auto call = [&](const char* name, const std::string& argument, Kind result) {
    has_bags_ = has_bags_ || result >= Kind::IntegerBag;
    return Term{concat({name, random_->percent(25) ? "(DISTINCT " : "(", argument, ")"}), result};
  };
  const int depth = random_->pick({0, 0, 1});
  const Names nodes = names_of(scope, Kind::Node);
  const Names edges = names_of(scope, Kind::Edge);
  switch (random_->weighted(
      {10, 2, 5, 1, 2, 4, 2, 1, nodes.empty() ? 0U : 4U, nodes.empty() ? 0U : 1U, edges.empty() ? 0U : 2U})) {
    case 0:
      return {"COUNT(*)", Kind::Integer};
    case 1:
      return call("COUNT", scalar(scope).text, Kind::Integer);
    case 2:
      return call("SUM", integer(scope, depth), Kind::Integer);
    case 3:
      return call("SUM", real(scope, depth), Kind::Float);
    case 4:
      return call("AVG", random_->percent(70) ? integer(scope, depth) : real(scope, depth), Kind::Average);
    case 5: {
      const Term argument = scalar(scope);
      if (!has_sort_key(argument)) return call("COUNT", argument.text, Kind::Integer);
      return call(random_->pick({"MIN", "MAX"}), argument.text, argument.kind);
    }
    case 6:
      return call("COLLECT_LIST", integer(scope, depth), Kind::IntegerBag);
    case 7:
      return {concat({"(COUNT(*) - ", call("COUNT", integer(scope, 0), Kind::Integer).text, ")"}), Kind::Integer};
    case 8:
      return call("COUNT", random_->pick(nodes), Kind::Integer);
    case 9:
      return call("COLLECT_LIST", random_->pick(nodes), Kind::NodeBag);
    default:
      return call("COUNT", random_->pick(edges), Kind::Integer);
  }
}

}  // namespace sheaf::oracle

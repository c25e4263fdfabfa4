// The expressions of ExpressionGenerator that work on lists, paths and the typed properties.

#include <algorithm>

#include "oracle/expression_generator.h"
#include "oracle/typed_properties.h"

namespace sheaf::oracle {

Kind ExpressionGenerator::typed_kind() { return typed_properties()[random_->below(typed_properties().size())].kind; }

std::string ExpressionGenerator::typed_literal(Kind kind) {
  const TypedProperty& property = *std::ranges::find(typed_properties(), kind, &TypedProperty::kind);
  const std::size_t index = random_->below(property.literals.size());
  if (random_->percent(80)) return "(" + property.literals[index] + ")";
  parameters_.emplace_back("p" + std::to_string(parameters_.size()), property.values[index]);
  return "$" + parameters_.back().first;
}

std::string ExpressionGenerator::of_kind(const Scope& scope, Kind kind, int depth) {
  if (kind == Kind::Integer) return integer(scope, depth);
  if (kind == Kind::Float) return real(scope, depth);
  if (kind == Kind::String) return text(scope, depth);
  if (depth == 0 || kind <= Kind::Mixed) return leaf(scope, kind);
  if (kind == Kind::IntegerList) return integer_list(scope, depth);
  switch (random_->weighted({6, 1, 1})) {
    case 0:
      return typed_operation(scope, kind, depth);
    case 1:
      return concat({"COALESCE(", leaf(scope, kind), ", ", leaf(scope, kind), ")"});
    default:
      return concat(
          {"CASE WHEN ", condition(scope, 0), " THEN ", leaf(scope, kind), " ELSE ", typed_literal(kind), " END"});
  }
}

std::string ExpressionGenerator::typed_operation(const Scope& scope, Kind kind, int depth) {
  const auto binary = [&](const char* symbol, Kind right) {
    return concat({"(", of_kind(scope, kind, depth - 1), symbol, leaf(scope, right), ")"});
  };
  const char* sign = random_->pick({" + ", " - "});
  switch (kind) {
    case Kind::Decimal:
    case Kind::WideInteger:
    case Kind::Duration:
    case Kind::MonthDuration:
      if (random_->percent(70))
        return binary(sign, kind <= Kind::WideInteger && random_->percent(30) ? Kind::Integer : kind);
      return concat({"(", leaf(scope, kind), " * ", literal(Kind::Integer), ")"});
    case Kind::Bytes:
      return binary(" || ", kind);
    case Kind::Date:
      return binary(sign, Kind::MonthDuration);
    case Kind::LocalTime:
    case Kind::LocalDateTime:
    case Kind::ZonedDateTime:
      return binary(sign, Kind::Duration);
    case Kind::NestedList:
      return concat({"[", integer_list(scope, depth - 1), ", ", leaf(scope, Kind::IntegerList), "]"});
    case Kind::Record:
      return concat({"{a: ", integer(scope, depth - 1), ", b: ", text(scope, 0), "}"});
    case Kind::Map:
      return concat({"map(['b', 'a'], [", integer(scope, 0), ", ", literal(Kind::Integer), "])"});
    default:
      return leaf(scope, kind);
  }
}

std::optional<Term> ExpressionGenerator::element_list(const Scope& scope) {
  Scope lists;
  for (const Term& term : scope) {
    if (term.kind == Kind::Path) {
      lists.emplace_back("NODES(" + term.text + ")", Kind::NodeList);
      lists.emplace_back("EDGES(" + term.text + ")", Kind::EdgeList);
    } else if (term.kind >= Kind::NodeList && term.kind <= Kind::EdgeGroup) {
      lists.emplace_back(term.text, copied(term.kind));
    }
  }
  if (lists.empty()) return std::nullopt;
  return random_->pick(lists);
}

ExpressionGenerator::Iteration ExpressionGenerator::iterate(const Scope& scope, int depth) {
  const std::optional<Term> elements = element_list(scope);
  Iteration iteration{.list = elements ? elements->text : integer_list(scope, depth), .variable = fresh('x')};
  const Kind kind = !elements ? Kind::Integer : elements->kind == Kind::NodeList ? Kind::Node : Kind::Edge;
  iteration.scope = {{iteration.variable, kind}};
  if (!scope.empty() && random_->percent(50)) iteration.scope.push_back(random_->pick(scope));
  return iteration;
}

std::string ExpressionGenerator::integer_list(const Scope& scope, int depth) {
  if (depth <= 0) {
    if (mix_.values > 0 && random_->percent(70)) return leaf(scope, Kind::IntegerList);
    return concat({"[", leaf(scope, Kind::Integer), ", ", leaf(scope, Kind::Integer), "]"});
  }
  switch (random_->weighted({8, 2, 1, 1, mix_.values > 0 ? 1U : 0U, mix_.composition > 0 ? 3U : 0U})) {
    case 0: {
      const Iteration each = iterate(scope, depth - 1);
      const std::string start = concat({"[", each.variable, " IN ", each.list});
      const std::string filter = random_->percent(40) ? " WHERE (" + condition(each.scope, 0) + ")" : "";
      return concat({start, filter, " | ", integer(each.scope, depth - 1), "]"});
    }
    case 1:
      return concat({"(", integer_list(scope, depth - 1), " || ", integer_list(scope, 0), ")"});
    case 2:
      return concat({"reverse(", integer_list(scope, depth - 1), ")"});
    case 3:
      return concat({"range(0, MOD(", leaf(scope, Kind::Integer), ", 4))"});
    case 4:
      return concat({leaf(scope, Kind::NestedList), random_->pick({"[0]", "[1]"})});
    default:
      return subquery_(scope, Kind::IntegerList).value_or("[1]");
  }
}

std::string ExpressionGenerator::integer_from_values(const Scope& scope, int depth) {
  switch (random_->weighted({3, 3, 3, 2, 1, 1, 1, 1})) {
    case 0:
      return concat({"SIZE(", integer_list(scope, depth), ")"});
    case 1:
      return concat({integer_list(scope, depth), random_->pick({"[0]", "[1]", "[-1]"})});
    case 2: {
      const Iteration each = iterate(scope, depth - 1);
      const std::string sum = fresh('x');
      return concat({"reduce(", sum, " = ", literal(Kind::Integer), ", ", each.variable, " IN ", each.list, " | MOD(",
                     sum, " * 2, 1000) + ", integer(each.scope, 0), ")"});
    }
    case 3: {
      Scope inner = scope;
      const std::string name = fresh('x');
      inner.insert(inner.end(), 3, {name, Kind::Integer});
      return concat({"LET ", name, " = (", integer(scope, depth - 1), ") IN ", integer(inner, depth), " END"});
    }
    case 4:
      return of_kind(scope, Kind::Record, depth - 1) + ".a";
    case 5:
      return concat({of_kind(scope, Kind::Map, depth - 1), random_->pick({"['a']", "['b']"})});
    case 6:
      return concat({"BYTE_LENGTH(", of_kind(scope, Kind::Bytes, depth - 1), ")"});
    default: {
      const Iteration each = iterate(scope, 0);
      return concat({"SIZE(list_filter(", each.list, ", ", each.variable, " -> ", condition(each.scope, 0), "))"});
    }
  }
}

std::string ExpressionGenerator::integer_from_path(const Scope& scope) {
  const Names paths = names_of(scope, Kind::Path);
  Names properties;
  for (const std::string& name : names_of(scope, Kind::EdgeGroup)) properties.push_back(name + ".w");
  for (const std::string& name : names_of(scope, Kind::NodeGroup))
    properties.push_back(name + random_->pick({".n", ".uid"}));
  const Term list = element_list(scope).value();
  switch (random_->weighted({paths.empty() ? 0U : 8U, paths.empty() ? 0U : 1U, properties.empty() ? 0U : 8U, 3, 2})) {
    case 0:
      return concat({"PATH_LENGTH(", random_->pick(paths), ")"});
    case 1:
      return concat({"SIZE(ELEMENTS(", random_->pick(paths), "))"});
    case 2:
      return concat({random_->pick({"SUM(", "SUM(", "SUM(1 + ", "MIN(", "MAX(", "COUNT(", "COUNT(DISTINCT "}),
                     random_->pick(properties), ")"});
    case 3:
      return "SIZE(" + list.text + ")";
    default:
      return concat({list.text, random_->pick({"[0]", "[1]", "[-1]"}), list.kind == Kind::NodeList ? ".uid" : ".w"});
  }
}

std::string ExpressionGenerator::regular_expression() {
  std::string pattern;
  for (int i = random_->between(1, 3); i > 0; --i) {
    pattern += random_->pick({".*", ".*", ".+", ".", "r", "R?", "e", "ed", "d+", "語", "more", "o*", "s", "|"});
  }
  return pattern;
}

std::string ExpressionGenerator::value_test(const Scope& scope, int depth) {
  const Kind kind = typed_kind();
  const bool has_order = kind < Kind::IntegerList;
  switch (random_->weighted({10, 2, 2, 2, 4, 3, 1})) {
    case 0:
      return concat({of_kind(scope, kind, depth), has_order ? comparator() : random_->pick({" = ", " <> "}),
                     random_->percent(60) ? literal(kind) : leaf(scope, kind)});
    case 1:
      return concat({leaf(scope, kind), " IN [", literal(kind), ", ", literal(kind), "]"});
    case 2:
      return concat({leaf(scope, random_->pick({Kind::Decimal, Kind::WideInteger})), comparator(),
                     leaf(scope, random_->pick({Kind::Integer, Kind::Float, Kind::Decimal}))});
    case 3:
      return concat({leaf(scope, Kind::Integer), " IN ", integer_list(scope, depth)});
    case 4: {
      const Iteration each = iterate(scope, depth);
      return concat({random_->pick({"all(", "any(", "none(", "single("}), each.variable, " IN ", each.list, " WHERE ",
                     condition(each.scope, 0), ")"});
    }
    case 5:
      return concat({text(scope, depth), " =~ ", constant(regular_expression())});
    default:
      // The instant of one of the property's values, at another offset.
      return concat({leaf(scope, Kind::ZonedDateTime), comparator(), "DATETIME '2024-03-01T00:00:00+01:00'"});
  }
}

std::string ExpressionGenerator::path_test(const Scope& scope) {
  const Names paths = names_of(scope, Kind::Path);
  const Names nodes = names_of(scope, Kind::Node);
  const Term list = element_list(scope).value();
  const bool may_hold_node = list.kind == Kind::NodeList && !nodes.empty();
  switch (random_->weighted({6, 3, paths.empty() ? 0U : 1U, may_hold_node ? 2U : 0U})) {
    case 0:
      return concat({integer_from_path(scope), comparator(), literal(Kind::Integer)});
    case 1: {
      const Iteration each = iterate(scope, 0);
      return concat({random_->pick({"all(", "any(", "none("}), each.variable, " IN ", each.list, " WHERE ",
                     element_condition(each.scope.front()), ")"});
    }
    case 2:
      return concat({random_->pick({"is_trail(", "is_acyclic("}), random_->pick(paths), ")"});
    default:
      return concat({random_->pick(nodes), random_->pick({" IN ", " NOT IN "}), list.text});
  }
}

Term ExpressionGenerator::typed_aggregate(const Scope& scope) {
  const auto call = [&](const char* name, Kind argument, const char* rest, Kind result) {
    return Term{concat({name, random_->percent(20) ? "(DISTINCT " : "(", of_kind(scope, argument, 0), rest, ")"}),
                result};
  };
  const Kind number = random_->pick({Kind::Integer, Kind::Float});
  const char* fraction = random_->pick({", 0", ", 0.25", ", 0.5", ", 1"});
  switch (random_->weighted({3, 2, 2, 2, 2, 1})) {
    case 0: {
      const Kind kind = random_->pick({Kind::Decimal, Kind::WideInteger});
      return call("SUM", kind, "", kind);
    }
    case 1:
      return call(random_->pick({"STDDEV_SAMP", "STDDEV_POP"}), number, "", Kind::Average);
    case 2:
      return call("PERCENTILE_CONT", number, fraction, Kind::Average);
    case 3:
      return call("PERCENTILE_DISC", number, fraction, number);
    case 4:
      return call(random_->pick({"bool_and", "bool_or"}), Kind::Bool, "", Kind::Bool);
    default:
      return {"CHAR_LENGTH(" + call("string_agg", Kind::String, ", '-'", Kind::String).text + ")", Kind::Integer};
  }
}

}  // namespace sheaf::oracle

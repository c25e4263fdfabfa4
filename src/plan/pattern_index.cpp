#include "plan/pattern_index.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "graph/indexes.h"
#include "plan/estimate.h"
#include "plan/lower_expression.h"
#include "plan/pattern_lowering.h"

namespace sheaf::planner {
namespace {

using Access = Pattern::IndexAccess;
using Condition = Access::Condition;
using Kind = Condition::Kind;

/// Of a range whose two bounds the statistics cannot place. Such ranges are mostly narrow.
constexpr double narrow_range = 0.005;
/// For a column that has been written since statistics were last gathered.
constexpr double unknown_rows_per_value = 10;

/// What `predicate` says of a property of `slot`, if an index could answer that.
std::optional<Condition> read_condition(const Expr& predicate, Slot slot, std::size_t side) {
  if (predicate.kind != ExprKind::Call || predicate.arguments.size() != 2 ||
      property_owner(*predicate.arguments[side]) != slot) {
    return std::nullopt;
  }
  const std::string& name = predicate.name;
  Condition condition{.property = predicate.arguments[side]->name, .value = predicate.arguments[1 - side]};
  const Type& type = condition.value->type;
  if (name == "=") return condition;
  if (name == "in" && side == 0 && type.id() == TypeId::List) {
    condition.kind = Kind::In;
    return condition;
  }
  const bool is_less = name == "<" || name == "<=";
  if ((!is_less && name != ">" && name != ">=") || type.is_nested() || type.is_element()) return std::nullopt;
  condition.kind = is_less == (side == 0) ? Kind::Upper : Kind::Lower;
  condition.inclusive = name.ends_with('=');
  return condition;
}

/// Finds the accesses to one node or edge.
class AccessFinder {
 public:
  /// `start` says which element it is, and has a source for each of its tables.
  AccessFinder(const Pattern& pattern, Context& context, Access start)
      : pattern_(pattern), context_(context), start_(std::move(start)) {
    for (std::size_t i = 0; i < pattern.predicates.size(); ++i) {
      for (const std::size_t side : {0, 1}) add_condition(i, side);
    }
    // Values that no other node decides can start a plan.
    std::ranges::stable_sort(conditions_, {}, [&](const Condition& condition) {
      return std::pair((condition.reads & ~pattern.given) != 0, condition.kind);
    });
  }

  void add_to(std::vector<Access>& accesses) const {
    for (const IndexDefinition& index : context_.schema.indexes) {
      Access access = start_;
      access.name = index.name;
      choose_conditions(index, access);
      if (access.conditions.empty() || !choose_sources(index, access)) continue;
      estimate(index, access);
      accesses.push_back(std::move(access));
    }
  }

 private:
  void add_condition(std::size_t predicate, std::size_t side) {
    std::optional<Condition> condition = read_condition(*pattern_.predicates[predicate].expr, start_.element, side);
    if (!condition) return;
    const Effects effects = context_.effects(*condition->value);
    if (effects.random || effects.subquery || (effects.fallible && context_.mode.cautious)) return;
    condition->predicate = predicate;
    for (const Slot slot : slots_read(*condition->value)) condition->reads |= pattern_.nodes_of(slot);
    if ((condition->reads & start_.nodes) == 0) conditions_.push_back(*std::move(condition));
  }

  /// Values for the first properties, of which one may come from a list, and then bounds for the next.
  void choose_conditions(const IndexDefinition& index, Access& access) const {
    for (const std::string& property : index.properties) {
      const auto choose = [&](auto is_wanted) {
        const auto found = std::ranges::find_if(conditions_, [&](const Condition& condition) {
          return condition.property == property && is_wanted(condition.kind);
        });
        if (found == conditions_.end()) return false;
        access.conditions.push_back(*found);
        access.reads |= found->reads;
        return true;
      };
      const bool has_list = std::ranges::contains(access.conditions, Kind::In, &Condition::kind);
      if (choose([&](Kind kind) { return kind == Kind::Equal || (kind == Kind::In && !has_list); })) continue;
      for (const Kind bound : {Kind::Lower, Kind::Upper}) choose([&](Kind kind) { return kind == bound; });
      return;
    }
  }

  /// Returns whether the index covers every table that could have a match.
  bool choose_sources(const IndexDefinition& index, Access& access) const {
    std::erase_if(access.sources, [&](const IndexLookupSpec::Source& source) {
      return !std::ranges::all_of(access.conditions, [&](const Condition& condition) {
        return table_of(source).find_column(condition.property).has_value();
      });
    });
    std::optional<std::string> lacking;
    bool some_have_it = false;
    for (IndexLookupSpec::Source& source : access.sources) {
      const ElementTable& table = table_of(source);
      const auto found = std::ranges::find(table.indexes, index.name, &IndexDescription::name);
      source.index = static_cast<std::size_t>(found - table.indexes.begin());
      if (found == table.indexes.end()) {
        lacking = table.name();
        continue;
      }
      some_have_it = true;
      for (Condition& condition : access.conditions) {
        // An index takes a null field of a record for a missing one, and `=` does not.
        const Type& sought = condition.kind == Kind::In ? condition.value->type.element() : condition.value->type;
        condition.is_loose |=
            sought.is_nested() && table.columns[*table.find_column(condition.property)].type.is_nested();
      }
    }
    if (lacking && some_have_it) {
      context_.decline(fmt::format("index_lookup: {} does not cover the table {} of {}", index.name, *lacking,
                                   context_.name_of(access.element)));
    }
    return some_have_it && !lacking;
  }

  void estimate(const IndexDefinition& index, Access& access) const {
    std::vector<double> bounds;
    std::size_t values = 0;
    for (const Condition& condition : access.conditions) {
      if (condition.kind == Kind::Lower || condition.kind == Kind::Upper) {
        bounds.push_back(selectivity(context_, *pattern_.predicates[condition.predicate].expr));
      } else {
        ++values;
      }
    }
    double share = bounds.empty() ? 1 : bounds[0];
    if (bounds.size() == 2) share = std::max(bounds[0] + bounds[1] - 1, narrow_range);

    for (const IndexLookupSpec::Source& source : access.sources) {
      const ElementTable& table = table_of(source);
      const double rows = std::max<double>(table.live_rows(), 1);
      double matches = rows * share;
      for (const Condition& condition : std::span(access.conditions).first(values)) {
        const auto distinct =
            static_cast<double>(table.columns[*table.find_column(condition.property)].statistics.distinct);
        matches /= distinct != 0 ? distinct : std::max(rows / unknown_rows_per_value, 1.0);
      }
      access.matches += index.unique && values == index.properties.size() ? std::min(matches, 1.0) : matches;
      access.search_cost += 100 + (std::log2(rows) * (8 + (3 * miss_cost(rows))));
    }
  }

  [[nodiscard]] const ElementTable& table_of(const IndexLookupSpec::Source& source) const {
    return context_.schema.table(start_.edge ? TypeId::Edge : TypeId::Node, source.table);
  }

  const Pattern& pattern_;
  Context& context_;
  Access start_;
  std::vector<Condition> conditions_;
};

}  // namespace

std::vector<Access> find_index_accesses(const Pattern& pattern, Context& context) {
  std::vector<Access> accesses;
  if (context.schema.indexes.empty() || !context.allows(Switch::IndexLookup)) return accesses;
  for_each_node(pattern.all & ~pattern.given, [&](std::size_t node) {
    Access start{.element = pattern.nodes[node].slot, .nodes = bit(node)};
    for (const TableId table : pattern.nodes[node].tables) start.sources.push_back({.table = table});
    AccessFinder(pattern, context, std::move(start)).add_to(accesses);
  });
  for (std::size_t i = 0; i < pattern.edges.size(); ++i) {
    const Pattern::Edge& edge = pattern.edges[i];
    if (!edge.read || edge.link || edge.ends[0] == edge.ends[1] || (edge.nodes() & pattern.given) != 0) continue;
    Access start{.element = edge.slot, .edge = i, .nodes = edge.nodes()};
    for (const Hop& hop : edge.ways[0].traversal.hops) start.sources.push_back({.table = hop.edges, .hop = hop});
    AccessFinder(pattern, context, std::move(start)).add_to(accesses);
  }
  return accesses;
}

void PatternLowering::search_index(const Access& access) {
  IndexLookupSpec spec{.kind = access.edge ? TypeId::Edge : TypeId::Node, .element = access.element};
  Slots values;
  for (const Condition& condition : access.conditions) {
    if (!condition.is_loose) remove(pending_predicates_, condition.predicate);
    if (condition.kind == Kind::In) {
      values.push_back(stream_.new_slot(condition.value->type.element(), [] { return "value"; }));
      lower_unnest(stream_, {.list = condition.value, .element = values.back(), .distinct = true});
    } else {
      values.push_back(lower_value(stream_, condition.value));
    }
    if (condition.kind == Kind::Lower || condition.kind == Kind::Upper) {
      (condition.kind == Kind::Lower ? spec.lower : spec.upper).emplace(values.back(), condition.inclusive);
    } else {
      spec.equal.push_back(values.back());
    }
    // The value is computed even if there is no element to compare it with.
    if (!stream_.is_sketch()) context_.plan.speculative |= context_.effects(*condition.value).fallible;
  }

  spec.level = stream_.unite(view(values));
  for_each_node(access.nodes, [&](std::size_t node) { spec.level = level_to_grow(node, spec.level); });
  const LevelId level = stream_.add_level(spec.level, access.matches);
  stream_.bind({.slot = access.element, .level = level});
  double cost_per_match = 3 + (1.5 * std::log2(1 + access.matches));
  if (access.edge) {
    const Pattern::Edge& edge = pattern_.edges[*access.edge];
    remove(pending_edges_, *access.edge);
    spec.from = pattern_.nodes[edge.ends[0]].slot;
    spec.to = pattern_.nodes[edge.ends[1]].slot;
    for (const Slot end : {spec.from, spec.to}) stream_.bind({.slot = end, .level = level});
    cost_per_match += 10 + (8 * miss_cost(count_rows(context_.schema, TypeId::Edge, context_.facts[edge.slot].tables)));
  }
  const double cost = (stream_.rows(spec.level) * access.search_cost) + (stream_.rows(level) * cost_per_match);
  stream_.emit(level, cost, [&] {
    spec.sources = access.sources;
    std::vector<std::string> tests;
    for (const Condition& condition : access.conditions) {
      tests.push_back(to_string(*pattern_.predicates[condition.predicate].expr));
    }
    const std::string found = access.edge ? describe(pattern_.edges[*access.edge].ways[0].traversal, spec.to)
                                          : fmt::format("({})", context_.name_of(access.element));
    return Stage{.name = "IndexLookup",
                 .detail = fmt::format("{} by {}: {}", found, access.name, fmt::join(tests, " AND ")),
                 .plan = make_operator(spec),
                 .adds_level = true};
  });
}

}  // namespace sheaf::planner

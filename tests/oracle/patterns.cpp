// Matches graph patterns as ISO defines them: list the path bindings of each path pattern, drop those that break a mode
// or a condition, count equal reduced bindings once, select, and join.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <ranges>
#include <span>
#include <utility>

#include "oracle/interpreter.h"
#include "oracle/operations.h"

namespace sheaf::oracle {
namespace {

using ast::PathTerm;
using Ids = std::vector<std::uint64_t>;
using Names = std::set<std::string>;

/// Says that a variable, or an operand of `|+|`, covers a stretch of a path. Node i is at 2i, and edge i at 2i + 1.
struct Mark {
  std::size_t first;
  std::size_t last;
  std::string name;
  auto operator<=>(const Mark&) const = default;
};

/// ISO's reduced path binding: all that tells two matches apart.
struct Reduced {
  Ids nodes;
  Ids edges;
  std::set<Mark> marks;
  auto operator<=>(const Reduced&) const = default;

  [[nodiscard]] std::size_t place() const { return 2 * edges.size(); }
};

/// The conditions of a term, put off because they read a variable that comes later.
struct Pending {
  const PathTerm* term;
  Value element;
  Row locals;  ///< The variables of the repetitions that it is in, once those have ended.
};

/// A match of some first part of a graph pattern.
struct Partial {
  Row row;
  Reduced path;  ///< Of the current path pattern.
  double cost = 0;
  std::vector<Pending> pending;
  Ids earlier_edges;  ///< Of the path patterns before it.
};
using Partials = std::vector<Partial>;

void append(Partials& all, Partials more) {
  if (all.empty()) std::swap(all, more);
  std::ranges::move(more, std::back_inserter(all));
}

bool all_distinct(std::span<const std::uint64_t> ids) {
  for (std::size_t i = 1; i < ids.size(); ++i) {
    if (std::ranges::contains(ids.first(i), ids[i])) return false;
  }
  return true;
}

/// Whether the path keeps to the mode from its node number `start` on.
bool keeps_to(PathMode mode, const Reduced& path, std::size_t start) {
  const auto nodes = std::span(path.nodes).subspan(start);
  switch (mode) {
    case PathMode::Walk:
      return true;
    case PathMode::Trail:
      return all_distinct(std::span(path.edges).subspan(start));
    case PathMode::Acyclic:
      return all_distinct(nodes);
    case PathMode::Simple:
      return all_distinct(nodes.subspan(1)) && all_distinct(nodes.first(nodes.size() - 1));
  }
  std::unreachable();
}

/// Adds the variables that `expr` names, and tells whether those are all.
bool add_names(const ast::Expr& expr, Names& names) {
  if (expr.kind == ast::ExprKind::Variable) names.insert(expr.name.text);
  bool known = true;
  const auto add = [&](const ast::ExprPtr& part) { known = add_names(*part, names) && known; };
  std::ranges::for_each(expr.arguments, add);
  for (const ast::Clause& clause : expr.body) {
    const auto* match = std::get_if<ast::Match>(&clause);
    if (match == nullptr) return false;
    ast::for_each_part(*match, [&](const ast::Name& name) { names.insert(name.text); }, add);
  }
  return known;
}

class Matcher {
 public:
  Matcher(Interpreter& state, const ast::Match& match) : state_(&state), match_(&match) {
    for (const ast::PathPattern& path : match.paths) {
      for (const auto& [name, is_group] : declarations(path.term)) {
        declared_.insert(name);
        if (is_group) state.group_variables.insert(name);
      }
    }
  }

  void add_matches(const Row& row, Table& output) {
    Partials partials(1);
    partials.front().row = row;
    for (const ast::PathPattern& path : match_->paths) {
      Partials joined;
      for (const Partial& partial : partials) append(joined, match_path(path, partial));
      partials = std::move(joined);
    }
    for (Partial& partial : partials) {
      if (different_edges() && !all_distinct(partial.earlier_edges)) continue;
      if (!settle(partial) || !state_->holds(match_->where, partial.row)) continue;
      state_->spend(partial.row.size());
      output.push_back(std::move(partial.row));
    }
  }

 private:
  [[nodiscard]] bool different_edges() const { return match_->mode == ast::Match::Mode::DifferentEdges; }
  [[nodiscard]] bool follows_routes() const {
    return path_->selector != PathSelector::All && state_->routes != nullptr;
  }
  [[nodiscard]] bool selects() const { return path_->selector != PathSelector::All && state_->routes == nullptr; }

  Partials match_path(const ast::PathPattern& path, const Partial& before) {
    path_ = &path;
    wanted_ = path.count ? static_cast<std::size_t>(state_->value(*path.count, {}).as<std::int64_t>()) : 1;
    modes_.clear();
    may_repeat_ = false;
    ast::walk(path.term,
              [&](const PathTerm& term) { may_repeat_ = may_repeat_ || term.kind > PathTerm::Kind::Sequence; });
    if (different_edges()) modes_.emplace_back(PathMode::Trail, 0);
    Partials all;
    for (const Value& node : state_->graph->nodes) {
      if (!may_start_at(path.term, before.row, node)) continue;
      Partial start = before;
      start.path.nodes = {node.as<Element>().id};
      Partials found = extend(path.term, std::move(start));
      if (path.selector != PathSelector::All) std::erase_if(found, [&](Partial& partial) { return !settle(partial); });
      if (may_repeat_) drop_repeats(found);
      if (selects()) select(found);
      if (follows_routes()) {
        std::erase_if(found, [&](const Partial& partial) { return !state_->routes->contains(partial.path.nodes); });
      }
      append(all, std::move(found));
    }
    for (Partial& partial : all) {
      if (different_edges()) std::ranges::copy(partial.path.edges, std::back_inserter(partial.earlier_edges));
      partial.path = {};
      partial.cost = 0;
    }
    return all;
  }

  /// Only saves time.
  bool may_start_at(const PathTerm& term, const Row& row, const Value& node) {
    if (term.kind == PathTerm::Kind::Sequence) return may_start_at(term.parts.front(), row, node);
    return term.kind != PathTerm::Kind::Node || fits(term, row, node);
  }

  /// Equal reduced bindings are one match. Their conditions may differ, so none may be pending.
  static void drop_repeats(Partials& partials) {
    if (partials.size() < 2) return;
    std::map<Reduced, bool> was_pending;
    std::erase_if(partials, [&](const Partial& partial) {
      const auto [entry, is_new] = was_pending.try_emplace(partial.path, !partial.pending.empty());
      if (!is_new && entry->second) throw TooMuchWork("equal bindings wait for a later path pattern");
      return !is_new;
    });
  }

  [[nodiscard]] double measure(const Partial& partial) const {
    return path_->selector == PathSelector::Cheapest ? partial.cost : static_cast<double>(partial.path.edges.size());
  }

  /// Whether paths with these measures leave no place for one more.
  [[nodiscard]] bool outdone(double measure, const std::multiset<double>& rivals) const {
    if (path_->selector == PathSelector::ShortestGroups) {
      return std::set(rivals.begin(), rivals.lower_bound(measure)).size() >= wanted_;
    }
    return std::cmp_greater_equal(std::distance(rivals.begin(), rivals.upper_bound(measure)), wanted_);
  }

  using Rivals = std::map<std::uint64_t, std::multiset<double>>;

  /// Keeps the best of the paths to each node, which all start alike, and adds them to `rivals`.
  void keep_best(Partials& partials, Rivals& rivals) const {
    std::ranges::stable_sort(partials, {}, [&](const Partial& partial) { return measure(partial); });
    std::erase_if(partials, [&](const Partial& partial) {
      std::multiset<double>& others = rivals[partial.path.nodes.back()];
      if (outdone(measure(partial), others)) return true;
      others.insert(measure(partial));
      return false;
    });
  }

  void select(Partials& partials) const {
    Rivals rivals;
    keep_best(partials, rivals);
  }

  /// Every way to go on through `term` from the node that `partial` ends at. `after` is the next term, if known, and
  /// only saves time.
  Partials extend(const PathTerm& term, Partial partial, const PathTerm* after = nullptr) {
    state_->spend(1 + ((partial.row.size() + partial.path.edges.size() + partial.path.marks.size()) / 4));
    Partials found;
    switch (term.kind) {
      case PathTerm::Kind::Node: {
        const Value& node = state_->graph->nodes[partial.path.nodes.back()];
        if (fits(term, partial.row, node) && take(term, partial, node, partial.path.place())) {
          found.push_back(std::move(partial));
        }
        return found;
      }
      case PathTerm::Kind::Edge:
        return step(term, partial, after);
      case PathTerm::Kind::Sequence:
        return sequence(term, std::move(partial));
      case PathTerm::Kind::Repeat:
        return repeat(term, partial);
      case PathTerm::Kind::Optional:
        found.push_back(partial);
        break;
      default:
        break;
    }
    for (const PathTerm& operand : term.parts) {
      for (Partial& match : extend(operand, partial)) {
        if (term.kind == PathTerm::Kind::Alternation) {
          match.path.marks.emplace(partial.path.place(), match.path.place(),
                                   "|+|" + std::to_string(operand.span.begin));
        }
        found.push_back(std::move(match));
      }
    }
    for (const auto& [name, is_group] : declarations(term)) {
      for (Partial& match : found) {
        if (state_->find(match.row, name) == nullptr) match.row.emplace_back(name, is_group ? Value(List()) : Value());
      }
    }
    return found;
  }

  Partials step(const PathTerm& term, const Partial& partial, const PathTerm* after) {
    const std::uint64_t from = partial.path.nodes.back();
    Partials found;
    for (const Value& value : state_->touching[from]) {
      const auto& edge = value.as<Element>();
      const bool leads_on = edge.undirected ? term.direction.undirected
                                            : (term.direction.right && edge.source == from) ||
                                                  (term.direction.left && edge.destination == from);
      if (!leads_on || !fits(term, partial.row, value)) continue;
      const std::uint64_t to = edge.source == from ? edge.destination : edge.source;
      if (after != nullptr && !may_start_at(*after, partial.row, state_->graph->nodes[to])) continue;
      Partial next = partial;
      next.path.edges.push_back(edge.id);
      next.path.nodes.push_back(to);
      if (!is_allowed(next.path) || !take(term, next, value, next.path.place() - 1)) continue;
      if (term.cost && path_->selector == PathSelector::Cheapest) next.cost += cost_of(term, next.row);
      found.push_back(std::move(next));
    }
    return found;
  }

  double cost_of(const PathTerm& edge, const Row& row) {
    const Value cost = state_->value(*edge.cost, row);
    if (!cost.is_null() && real(cost) >= 0) return real(cost);
    state_->failed = true;
    return 0;
  }

  [[nodiscard]] bool is_allowed(const Reduced& path) const {
    if (follows_routes()) {
      const auto route = state_->routes->lower_bound(path.nodes);
      if (route == state_->routes->end() || std::ranges::mismatch(path.nodes, *route).in1 != path.nodes.end()) {
        return false;
      }
    }
    return std::ranges::all_of(modes_, [&](const auto& mode) { return keeps_to(mode.first, path, mode.second); });
  }

  Partials sequence(const PathTerm& term, Partial partial) {
    const std::size_t start = partial.path.edges.size();
    const bool restricts = term.mode && *term.mode != PathMode::Walk;
    if (restricts) modes_.emplace_back(*term.mode, start);
    Partials partials;
    partials.push_back(std::move(partial));
    for (std::size_t i = 0; i < term.parts.size(); ++i) {
      const PathTerm* after = i + 1 < term.parts.size() ? &term.parts[i + 1] : nullptr;
      Partials longer;
      for (Partial& shorter : partials) append(longer, extend(term.parts[i], std::move(shorter), after));
      partials = std::move(longer);
    }
    if (restricts) modes_.pop_back();
    std::erase_if(partials, [&](Partial& match) {
      if (term.variable) {
        match.row.emplace_back(term.variable->text, path_value(match.path, start));
        match.path.marks.emplace(2 * start, match.path.place(), term.variable->text);
      }
      return !check_or_put_off(term, match, {}) || !settle(match, true);
    });
    return partials;
  }

  [[nodiscard]] Path path_value(const Reduced& path, std::size_t start) const {
    Path value;
    for (const std::uint64_t id : path.nodes | std::views::drop(start)) value.nodes.push_back(state_->graph->nodes[id]);
    for (const std::uint64_t id : path.edges | std::views::drop(start)) value.edges.push_back(state_->graph->edges[id]);
    return value;
  }

  /// Only a selector ends the repetition of a walk. Whatever can follow a match of the repeated part can follow any
  /// other that ends at the same node, as no condition may read its variables. So the best at each node are enough.
  Partials repeat(const PathTerm& term, const Partial& before) {
    const bool prunes = !term.max && modes_.empty() && selects();
    const Declarations variables = declarations(term.parts.front());
    Partials round{before};
    for (const auto& variable : variables) round.front().row.emplace_back(variable.first, List());
    Partials found;
    Rivals rivals;
    std::set<Reduced> seen;
    for (std::uint64_t count = 0; !round.empty(); ++count) {
      if (prunes && count >= term.min) {
        const auto waits = [&](const Partial& partial) { return partial.pending.size() > before.pending.size(); };
        if (std::ranges::any_of(round, waits)) throw TooMuchWork("a condition in a walk reads a later variable");
        std::erase_if(round, [&](const Partial& partial) { return !seen.insert(partial.path).second; });
        keep_best(round, rivals);
      }
      if (count >= term.min) append(found, round);
      if (count == term.max) break;
      Partials next;
      for (const Partial& partial : round) append(next, repeat_once(term.parts.front(), variables, partial));
      round = std::move(next);
    }
    return found;
  }

  /// The row of `partial` ends with a list for each of `variables`. In the body, they stand for single elements.
  Partials repeat_once(const PathTerm& body, const Declarations& variables, const Partial& partial) {
    const std::size_t outside = partial.row.size() - variables.size();
    Partial inner = partial;
    inner.row.resize(outside);
    inner.pending.clear();
    Partials found = extend(body, std::move(inner));
    for (Partial& match : found) {
      const Row locals(match.row.begin() + static_cast<std::ptrdiff_t>(outside), match.row.end());
      for (Pending& pending : match.pending) pending.locals.insert(pending.locals.end(), locals.begin(), locals.end());
      match.pending.insert(match.pending.begin(), partial.pending.begin(), partial.pending.end());
      match.row.resize(outside);
      for (const auto& [name, is_group] : variables) {
        List list = field(partial.row, name).as<List>();
        const Value& value = field(locals, name);
        if (is_group) {
          std::ranges::copy(value.as<List>(), std::back_inserter(list));
        } else if (!value.is_null()) {
          list.push_back(value);
        }
        match.row.emplace_back(name, std::move(list));
      }
    }
    return found;
  }

  bool fits(const PathTerm& term, const Row& row, const Value& element) {
    state_->spend();
    if (term.labels && !has_labels(element.as<Element>(), *term.labels)) return false;
    const Value* bound = term.variable ? state_->find(row, term.variable->text) : nullptr;
    return bound == nullptr || is_true(equal(*bound, element));
  }

  /// Binds an element that fits, and tells whether its conditions may hold.
  bool take(const PathTerm& term, Partial& partial, const Value& element, std::size_t place) {
    if (term.variable) {
      const std::string& name = term.variable->text;
      if (state_->find(partial.row, name) == nullptr) partial.row.emplace_back(name, element);
      if (may_repeat_) partial.path.marks.emplace(place, place, name);
    }
    return check_or_put_off(term, partial, element);
  }

  bool check_or_put_off(const PathTerm& term, Partial& partial, const Value& element) {
    if (!term.where && term.properties.empty()) return true;
    if (is_ready(term, partial.row)) return conditions_hold(term, element, partial.row);
    partial.pending.push_back({&term, element, {}});
    return true;
  }

  /// Checks the pending conditions: all, or those whose variables are bound by now.
  bool settle(Partial& partial, bool only_ready = false) {
    for (Pending& pending : std::exchange(partial.pending, {})) {
      Row row = pending.locals;
      row.insert(row.end(), partial.row.begin(), partial.row.end());
      if (only_ready && !is_ready(*pending.term, row)) {
        partial.pending.push_back(std::move(pending));
      } else if (!conditions_hold(*pending.term, pending.element, row)) {
        return false;
      }
    }
    return true;
  }

  bool is_ready(const PathTerm& term, const Row& row) {
    const auto [entry, is_new] = needs_.try_emplace(&term);
    Names& names = entry->second;
    if (is_new) {
      bool known = !term.where || add_names(*term.where, names);
      for (const ast::PropertyTest& test : term.properties) known = add_names(*test.value, names) && known;
      if (!known) names = declared_;
      std::erase_if(names, [&](const std::string& name) { return !declared_.contains(name); });
    }
    return std::ranges::all_of(names, [&](const std::string& name) { return state_->find(row, name) != nullptr; });
  }

  bool conditions_hold(const PathTerm& term, const Value& element, const Row& row) {
    const auto has_value = [&](const ast::PropertyTest& test) {
      return is_true(equal(field(element.as<Element>().properties, test.name.text), state_->value(*test.value, row)));
    };
    return std::ranges::all_of(term.properties, has_value) && state_->holds(term.where, row);
  }

  Interpreter* state_;
  const ast::Match* match_;
  Names declared_;
  std::map<const PathTerm*, Names> needs_;  ///< Which of those the conditions of a term read.

  const ast::PathPattern* path_ = nullptr;
  bool may_repeat_ = false;  ///< Whether it has a choice or a quantifier, and so may give one binding twice.
  std::size_t wanted_ = 1;   ///< The number in its selector.
  std::vector<std::pair<PathMode, std::size_t>> modes_;  ///< The restrictive ones in force, with their first nodes.
};

}  // namespace

bool has_labels(const Element& element, const ast::LabelExpr& test) {
  const auto holds = [&](const ast::LabelExpr& operand) { return has_labels(element, operand); };
  switch (test.kind) {
    case ast::LabelExpr::Kind::Label:
      return std::ranges::contains(element.labels, test.label.text);
    case ast::LabelExpr::Kind::Wildcard:
      return !element.labels.empty();
    case ast::LabelExpr::Kind::Not:
      return !holds(test.operands[0]);
    case ast::LabelExpr::Kind::And:
      return std::ranges::all_of(test.operands, holds);
    case ast::LabelExpr::Kind::Or:
      return std::ranges::any_of(test.operands, holds);
  }
  std::unreachable();
}

Declarations declarations(const PathTerm& term) {
  Declarations all;
  if (term.variable) all.emplace_back(term.variable->text, false);
  for (const PathTerm& part : term.parts) {
    for (const auto& [name, is_group] : declarations(part)) {
      if (std::ranges::contains(all, name, &Declarations::value_type::first)) continue;
      all.emplace_back(name, is_group || term.kind == PathTerm::Kind::Repeat);
    }
  }
  return all;
}

Table Interpreter::match(const ast::Match& pattern, const Table& input) {
  Matcher matcher(*this, pattern);
  Table output;
  for (const Row& row : input) matcher.add_matches(row, output);
  return output;
}

}  // namespace sheaf::oracle

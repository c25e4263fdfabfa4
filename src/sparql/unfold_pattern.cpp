#include "sparql/unfold_pattern.h"

#include <fmt/format.h>

#include <algorithm>

namespace sheaf::sparql {
namespace {

using rdf::Shape;

/// Keeps the rules of `quad` whose term at `at` may be that of some rule of `other` at `other_at`.
bool keep_partners(Quad& quad, std::size_t at, const Quad& other, std::size_t other_at) {
  const auto lacks_partner = [&](const Rule& rule) {
    if (&quad == &other) return !rdf::may_be_same(rule.terms[at], rule.terms[other_at]);
    return std::ranges::none_of(
        other.rules, [&](const Rule& partner) { return rdf::may_be_same(rule.terms[at], partner.terms[other_at]); });
  };
  return std::erase_if(quad.rules, lacks_partner) != 0;
}

}  // namespace

void prune_rules(std::span<Quad> quads, const Scope& scope) {
  std::map<std::string_view, std::vector<std::pair<Quad*, std::size_t>>> occurrences;
  for (Quad& quad : quads) {
    for (std::size_t at = 0; at < quad_size; ++at) {
      const std::string& variable = quad.terms[at].variable;
      if (variable.empty()) continue;
      occurrences[variable].emplace_back(&quad, at);
      if (const auto bound = scope.find(variable); bound != scope.end() && !bound->second.nullable) {
        std::erase_if(quad.rules,
                      [&](const Rule& rule) { return !rdf::may_be_same(rule.terms[at], bound->second.shape); });
      }
    }
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (const auto& [variable, places] : occurrences) {
      for (const auto& one : places) {
        for (const auto& other : places) {
          if (one != other) changed |= keep_partners(*one.first, one.second, *other.first, other.second);
        }
      }
    }
  }
}

ExprPtr unify(const PatternTerm& term, const Shape& shape, Scope& scope) {
  if (term.variable.empty()) return rdf::same_term(shape, Shape::constant(rdf::TermView(term.constant)));
  const auto [known, is_new] = scope.try_emplace(term.variable, Binding{.shape = shape});
  if (is_new) return nullptr;
  Binding& binding = known->second;
  ExprPtr same = rdf::same_term(binding.shape, shape);
  if (!binding.nullable) return same;
  const ExprPtr is_unbound = make_call("not", {binding.shape.is_bound()});
  binding = {.shape = shape};
  return make_form(ExprKind::Or, {is_unbound, std::move(same)});
}

std::size_t RowPattern::add_node(const Relation& rows, const PatternTerm& term) {
  nodes_.push_back({.rows = rows, .name = term.variable.empty() ? "row" : term.variable, .shared_with = nodes_.size()});
  return nodes_.size() - 1;
}

void RowPattern::add_use(const PatternTerm& term, std::size_t node, const Shape& shape) {
  std::vector<Use>& uses = variables_[term.variable];
  const auto bound = outer_.find(term.variable);
  if (uses.empty() && bound != outer_.end() && bound->second.origin && !bound->second.nullable) {
    const RowOrigin& origin = *bound->second.origin;
    const auto is_origin = [&](const Node& known) { return known.is_given && known.place->slot == origin.place.slot; };
    const auto given = static_cast<std::size_t>(std::ranges::find_if(nodes_, is_origin) - nodes_.begin());
    if (given == nodes_.size()) {
      nodes_.push_back({.rows = origin.place.rows, .shared_with = given, .place = origin.place, .is_given = true});
    }
    uses.push_back({given, origin.shape});
  }
  uses.push_back({node, shape});
}

void RowPattern::add(const Quad& quad, std::vector<Arm> arms) {
  Part& part = parts_.emplace_back(&quad, std::move(arms));
  if (part.arms.size() > 1) return;
  const Rule& rule = part.arms[0].rule;
  part.child = add_node(rule.rows, quad.terms[subject_at]);
  part.parent = rule.reference ? add_node(rule.reference->parent, quad.terms[object_at]) : part.child;
  for (std::size_t at = 0; at < quad_size; ++at) {
    const std::size_t node = at == object_at ? part.parent : part.child;
    if (!quad.terms[at].variable.empty()) {
      add_use(quad.terms[at], node, rule.terms[at]);
    } else if (at == subject_at && !rule.terms[at].is_constant()) {
      subjects_[quad.terms[at].constant].push_back({node, rule.terms[at]});
    }
  }
}

std::size_t RowPattern::root(std::size_t node) const {
  while (nodes_[node].shared_with != node) node = nodes_[node].shared_with;
  return node;
}

bool RowPattern::is_unique(const Use& use) const {
  return !use.shape.is_constant() && lake_.is_unique(nodes_[use.node].rows, use.shape.identified().values);
}

void RowPattern::share_rows(std::vector<std::string>& reasons) {
  const auto share = [&](const std::string& name, const std::vector<Use>& uses) {
    for (auto later = uses.begin(); later != uses.end(); ++later) {
      const auto earlier = std::find_if(uses.begin(), later, [&](const Use& use) {
        return same_relation(nodes_[use.node].rows, nodes_[later->node].rows) &&
               rdf::same_shape(use.shape, later->shape);
      });
      if (earlier == later) continue;
      std::size_t kept = root(earlier->node);
      std::size_t dropped = root(later->node);
      if (nodes_[dropped].is_given) std::swap(kept, dropped);
      if (kept == dropped || nodes_[dropped].is_given) continue;
      if (is_unique(*later)) {
        nodes_[dropped].shared_with = kept;
      } else {
        reasons.push_back(fmt::format("{} is not unique in {}", name, nodes_[kept].rows.table->name()));
      }
    }
  };
  for (const auto& [variable, uses] : variables_) share("?" + variable, uses);
  for (const auto& [constant, uses] : subjects_) share("a subject", uses);
}

bool RowPattern::is_in_place() const {
  return std::ranges::all_of(parts_, [&](const Part& part) {
    return part.arms.size() == 1 && !part.arms[0].rule.reference && nodes_[root(part.child)].is_given;
  });
}

const Place& RowPattern::place(std::size_t node, logical::Match& match) {
  Node& shared = nodes_[root(node)];
  if (!shared.place) shared.place = graph_.add_place(shared.rows, shared.name);
  if (!std::ranges::contains(match.nodes, shared.place->slot, &logical::PatternNode::slot)) {
    match.nodes.push_back({shared.place->slot, {shared.place->table}});
  }
  return *shared.place;
}

/// All uses are joined with one of them, the hub, which is unique if any is and then gives the variable its value.
void RowPattern::bind(const std::string& variable, std::vector<Use> uses, logical::Match& match, Scope& scope) {
  const bool is_given = nodes_[uses[0].node].is_given;
  std::vector<Use> others;
  for (Use& use : uses) {
    use.node = root(use.node);
    const auto is_same = [&](const Use& known) {
      return known.node == use.node && rdf::same_shape(known.shape, use.shape);
    };
    if (std::ranges::none_of(others, is_same)) others.push_back(std::move(use));
  }
  // The smallest table is the cheapest to check, and the likeliest to be the dimension.
  std::ranges::stable_sort(others, {}, [&](const Use& use) { return nodes_[use.node].rows.table->rows(); });
  auto chosen = std::ranges::find_if(others, [&](const Use& use) { return others.size() > 1 && is_unique(use); });
  const bool has_key = chosen != others.end();
  if (!has_key) chosen = others.begin();
  const Use hub = *chosen;
  others.erase(chosen);

  const Place& center = place(hub.node, match);
  const Shape shape = graph_.read(center, hub.shape);
  for (const Use& use : others) {
    const Place& other = place(use.node, match);
    Shape child = use.shape.identified();
    Shape parent = hub.shape.identified();
    if (!has_key || use.shape.is_constant() || use.shape.header != hub.shape.header || other.slot == center.slot) {
      match.predicates.push_back(rdf::same_term(graph_.read(other, use.shape), shape));
      continue;
    }
    if (!rdf::are_alike(child, parent)) {
      child = child.as_text();
      parent = parent.as_text();
    }
    graph_.add_edge(match, other, child.values, center, parent.values);
  }

  if (is_given) return;
  const auto outer = scope.find(variable);
  const bool keeps_binding = outer != scope.end() && !outer->second.nullable;
  if (ExprPtr condition = unify({.variable = variable}, shape, scope)) match.predicates.push_back(std::move(condition));
  if (!keeps_binding) scope[variable].origin = std::make_shared<RowOrigin>(center, hub.shape);
}

logical::Match RowPattern::build(Scope& scope) {
  logical::Match match;
  for (const Part& part : parts_) {
    if (part.arms.size() > 1) continue;
    const Place& child = place(part.child, match);
    graph_.offer_key(child, part.arms[0].rule.terms[subject_at].identified().values);
    connect_arm(graph_, match, part.arms[0], child, place(part.parent, match));
  }
  for (const auto& [variable, uses] : variables_) bind(variable, uses, match, scope);
  for (const Part& part : parts_) {
    if (part.arms.size() == 1) continue;
    const std::string& subject = part.quad->terms[subject_at].variable;
    const auto terms = add_arms(graph_, match, part.arms, part.quad->choice, subject.empty() ? "row" : subject);
    for (std::size_t at = 0; at < quad_size; ++at) {
      if (part.quad->terms[at].variable.empty()) continue;
      if (ExprPtr condition = unify(part.quad->terms[at], terms[at], scope))
        match.predicates.push_back(std::move(condition));
    }
  }
  return match;
}

}  // namespace sheaf::sparql

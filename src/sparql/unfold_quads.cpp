#include "sparql/unfold_quads.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

namespace sheaf::sparql {
namespace {

using rdf::Shape;

Shape shape_of(const rdf::Term& term) { return Shape::constant(rdf::TermView(term)); }

void add_conditions(const Relation& rows, const Shape& shape, const Choice& choice, std::vector<ExprPtr>& conditions) {
  if (shape.is_constant()) return;
  if (choice.among) {
    std::vector<ExprPtr> tests;
    for (const rdf::Term& term : *choice.among) tests.push_back(rdf::same_term(shape, shape_of(term)));
    conditions.push_back(make_form(ExprKind::Or, std::move(tests)));
  } else {
    for (const ExprPtr& value : shape.values) require_value(rows, value, conditions);
  }
  for (const rdf::Term& term : choice.except) {
    if (rdf::may_be_same(shape, shape_of(term))) {
      conditions.push_back(make_call("not", {rdf::same_term(shape, shape_of(term))}));
    }
  }
}

Arm arm_of(Rule rule, const QuadChoice& choice) {
  Arm arm{.rule = std::move(rule)};
  for (std::size_t at = 0; at < quad_size; ++at) {
    add_conditions(arm.rule.rows_of(at), arm.rule.terms[at], choice[at],
                   arm.rule.is_of_parent(at) ? arm.parent_conditions : arm.conditions);
  }
  return arm;
}

/// Some terms of a rule that are over one relation, with the keys of that side of its reference.
class Side {
 public:
  Side(Relation& rows, std::vector<Shape*> terms, std::vector<ExprPtr>* keys)
      : rows_(rows), terms_(std::move(terms)), keys_(keys) {}

  [[nodiscard]] bool has_unique_terms(const Lake& lake) const {
    std::vector<ExprPtr> key;
    for (const Shape* term : terms_) key.append_range(term->identified().values);
    return lake.is_unique(rows_, key);
  }

  /// Returns whether that took a derived table.
  bool make_distinct(const Lake& lake) {
    // The first term is often unique by itself, and then all patterns share that one check.
    if (!terms_[0]->is_constant() && lake.is_unique(rows_, terms_[0]->identified().values)) return false;
    std::vector<Shape> keyed;
    for (const Shape* term : terms_) keyed.push_back(term->identified());
    std::vector<ExprPtr*> values;
    for (Shape& shape : keyed) {
      for (ExprPtr& value : shape.values) values.push_back(&value);
    }
    if (keys_ != nullptr) {
      for (ExprPtr& key : *keys_) values.push_back(&key);
    }
    Relation distinct = lake.distinct(rows_, values);
    if (distinct.table == rows_.table) return false;
    rows_ = std::move(distinct);
    for (std::size_t i = 0; i < keyed.size(); ++i) *terms_[i] = std::move(keyed[i]);
    return true;
  }

 private:
  Relation& rows_;
  std::vector<Shape*> terms_;
  std::vector<ExprPtr>* keys_;
};

struct Reduction {
  bool derives = false;
  bool is_distinct = true;  ///< The rule now makes no quad twice.
};

/// Rids each side of a rule of the rows that add nothing to it.
Reduction reduce(const Lake& lake, Rule& rule) {
  auto& [subject, predicate, object, graph] = rule.terms;
  if (!rule.reference) {
    return {.derives = Side(rule.rows, {&subject, &predicate, &object, &graph}, nullptr).make_distinct(lake)};
  }
  Reference& reference = *rule.reference;
  Side child(rule.rows, {&subject, &predicate, &graph}, &reference.child_keys);
  Side parent(reference.parent, {&object}, &reference.parent_keys);
  Reduction done{.derives = child.make_distinct(lake)};
  if (lake.is_unique(reference.parent, reference.parent_keys)) {
    reference.keeps_min = false;
  } else {
    done.derives |= parent.make_distinct(lake);
  }
  // Either way a quad tells the key, and with it both rows.
  done.is_distinct = child.has_unique_terms(lake) || parent.has_unique_terms(lake);
  return done;
}

bool may_overlap(const Rule& left, const Rule& right, const QuadChoice& choice) {
  return std::ranges::all_of(std::array{predicate_at, subject_at, object_at, graph_at}, [&](std::size_t at) {
    return (at == graph_at && !choice[at].is_read) || rdf::may_be_same(left.terms[at], right.terms[at]);
  });
}

/// Rules in different groups never make the same quad.
std::vector<std::vector<Rule>> overlapping_groups(const Lake& lake, std::span<const Rule> rules,
                                                  const QuadChoice& choice) {
  std::vector<std::vector<Rule>> groups;
  for (const Rule& rule : rules) {
    lake.work.cancellation.check();
    std::vector<Rule> joined;
    for (std::vector<Rule>& group : groups) {
      if (std::ranges::none_of(group, [&](const Rule& other) { return may_overlap(rule, other, choice); })) continue;
      std::ranges::move(group, std::back_inserter(joined));
      group.clear();
    }
    std::erase_if(groups, [](const std::vector<Rule>& group) { return group.empty(); });
    joined.push_back(rule);
    groups.push_back(std::move(joined));
  }
  return groups;
}

void add_rule(TableKey& key, const Arm& arm) {
  key.add(arm.rule.rows);
  for (const Shape& term : arm.rule.terms) key.add(term);
  key.add(arm.conditions);
  if (!arm.rule.reference) return;
  key.add(arm.rule.reference->parent);
  key.add(arm.rule.reference->child_keys);
  key.add(arm.rule.reference->parent_keys);
  key.add(arm.parent_order());
  key.add(arm.parent_conditions);
}

/// Makes the arms' terms at one place alike, with values that decide identity if they are to be `keys`.
void align(std::span<Arm> arms, std::size_t at, bool keys) {
  std::vector<Shape> shapes;
  for (const Arm& arm : arms) shapes.push_back(keys ? arm.rule.terms[at].identified() : arm.rule.terms[at]);
  rdf::make_alike(shapes);
  for (std::size_t i = 0; i < arms.size(); ++i) arms[i].rule.terms[at] = std::move(shapes[i]);
}

}  // namespace

bool Choice::may_accept(const Shape& shape) const {
  if (shape.is_constant() && std::ranges::contains(except, shape.constant_term())) return false;
  return !among ||
         std::ranges::any_of(*among, [&](const rdf::Term& term) { return rdf::may_be_same(shape, shape_of(term)); });
}

ExprPtr Arm::parent_order() const {
  if (!rule.reference || !rule.reference->keeps_min) return nullptr;
  // All of these terms have one header, so an encoded term sorts as its text does.
  Shape object = rule.terms[object_at];
  object.minted = nullptr;
  return object.is_dynamic() ? object.term() : object.text();
}

virt::EndModel parent_end(const Arm& arm, TableId parents) {
  if (!arm.rule.reference) return {.nodes = parents};
  const ExprPtr order = arm.parent_order();
  return {.match = order ? virt::EndModel::Match::Least : virt::EndModel::Match::Every,
          .nodes = parents,
          .child = arm.rule.reference->child_keys,
          .parent = arm.rule.reference->parent_keys,
          .order = order ? std::vector{order} : std::vector<ExprPtr>()};
}

std::vector<Rule> rules_for(std::span<const Rule> rules, const QuadChoice& choice) {
  std::vector<Rule> found;
  std::ranges::copy_if(rules, std::back_inserter(found), [&](const Rule& rule) {
    return std::ranges::all_of(std::array{predicate_at, object_at, subject_at, graph_at},
                               [&](std::size_t at) { return choice[at].may_accept(rule.terms[at]); });
  });
  return found;
}

std::vector<Arm> distinct_arms(const Lake& lake, std::span<const Rule> rules, const QuadChoice& choice,
                               std::vector<std::string>& reasons) {
  const Choice& graphs = choice[graph_at];
  const bool merges_graphs = !graphs.is_read && (!graphs.among || graphs.among->size() > 1);
  std::vector<Arm> arms;
  for (const std::vector<Rule>& group : overlapping_groups(lake, rules, choice)) {
    Rule rule = group[0];
    if (group.size() > 1) {
      reasons.push_back(fmt::format("{} and {} may make the same triple", rule.map, group[1].map));
    } else if (merges_graphs && !rule.terms[graph_at].is_constant()) {
      reasons.push_back(fmt::format("{} may make a triple in several of the graphs", rule.map));
    } else {
      const Reduction done = reduce(lake, rule);
      if (done.derives || !done.is_distinct) reasons.push_back(fmt::format("rows of {} may repeat a triple", rule.map));
      if (done.is_distinct) {
        arms.push_back(arm_of(std::move(rule), choice));
        continue;
      }
    }
    arms.push_back(listed_arm(lake, group, choice, Listing::RawValues));
  }
  return arms;
}

Arm listed_arm(const Lake& lake, std::span<const Rule> rules, const QuadChoice& choice, Listing listing) {
  std::vector<Arm> arms;
  for (Rule rule : rules) {
    // Repeated keys on both sides of a join would multiply.
    if (rule.reference) reduce(lake, rule);
    Arm& arm = arms.emplace_back(arm_of(std::move(rule), choice));
    for (std::size_t at = 0; at < quad_size; ++at) {
      Shape& term = arm.rule.terms[at];
      if (!choice[at].is_read && !(arm.rule.is_of_parent(at) && arm.parent_order())) {
        term = shape_of(rdf::iri());
      } else if (listing == Listing::EncodedTerms) {
        term = term.as_dynamic();
      } else if (listing == Listing::Texts && !term.is_dynamic() && !term.type().is_literal()) {
        term = term.as_text();
      }
    }
  }
  // An object that is not read may have been kept for its order.
  const bool drops_object = !choice[object_at].is_read;
  for (std::size_t at = 0; at < quad_size; ++at) {
    if (choice[at].is_read) align(arms, at, true);
  }
  TableKey key(drops_object ? "quads without objects" : "quads");
  for (const Arm& arm : arms) add_rule(key, arm);

  const lake::TablePtr table = derive(lake, key, [&](RowGraph& graph, logical::Query& query) {
    std::vector<logical::SetOperation::Arm> branches;
    for (const Arm& arm : arms) {
      logical::Match match;
      const auto terms = add_arm(graph, match, arm);
      logical::SetOperation::Arm& branch = branches.emplace_back();
      branch.body.emplace_back(std::move(match));
      for (std::size_t at = 0; at < quad_size; ++at) {
        if (choice[at].is_read) branch.values.append_range(terms[at].values);
      }
    }
    output_distinct(graph, query, append_union(graph, query.clauses, std::move(branches)));
  });

  Rule listed{.map = rules[0].map, .rows = {.table = table}, .terms = arms[0].rule.terms};
  if (drops_object) listed.terms[object_at] = shape_of(rdf::iri());
  ColumnId column = 0;
  for (Shape& term : listed.terms) {
    for (ExprPtr& value : term.values) value = virt::column_of(*table, column++);
  }
  return {.rule = std::move(listed)};
}

void connect_arm(RowGraph& graph, logical::Match& match, const Arm& arm, const Place& child, const Place& parent) {
  const auto require = [&](const Place& place, const ExprPtr& condition) {
    ExprPtr read = graph.read(place, condition);
    if (std::ranges::none_of(match.predicates, [&](const ExprPtr& known) { return same_expr(*known, *read); })) {
      match.predicates.push_back(std::move(read));
    }
  };
  for (const ExprPtr& condition : arm.conditions) require(child, condition);
  for (const ExprPtr& condition : arm.parent_conditions) require(parent, condition);
  if (!arm.rule.reference) return;
  const Reference& reference = *arm.rule.reference;
  if (const ExprPtr order = arm.parent_order()) {
    graph.add_edge(match, child, reference.child_keys, parent, reference.parent_keys, order);
  } else {
    graph.join(match, child, reference.child_keys, parent, reference.parent_keys);
  }
}

std::array<Shape, quad_size> add_arm(RowGraph& graph, logical::Match& match, const Arm& arm) {
  const Rule& rule = arm.rule;
  const Place child = graph.add_place(rule.rows, "row");
  const Place parent = rule.reference ? graph.add_place(rule.reference->parent, "parent") : child;
  match.nodes.push_back({child.slot, {child.table}});
  if (rule.reference) match.nodes.push_back({parent.slot, {parent.table}});
  connect_arm(graph, match, arm, child, parent);
  std::array<Shape, quad_size> terms;
  for (std::size_t at = 0; at < quad_size; ++at)
    terms[at] = graph.read(at == object_at ? parent : child, rule.terms[at]);
  return terms;
}

std::array<Shape, quad_size> add_arms(RowGraph& graph, logical::Match& match, std::span<const Arm> arms,
                                      const QuadChoice& choice, const std::string& name) {
  std::vector<Arm> aligned(arms.begin(), arms.end());
  for (std::size_t at = 0; at < quad_size; ++at) {
    if (choice[at].is_read) align(aligned, at, false);
  }
  const auto property_name = [](std::size_t at, std::size_t index) { return fmt::format("{}{}", "spog"[at], index); };
  const bool has_edges = std::ranges::any_of(arms, [](const Arm& arm) { return arm.rule.reference.has_value(); });
  logical::PatternNode near{.slot = graph.add_slot(name, TypeId::Node)};
  logical::PatternNode far{.slot = has_edges ? graph.add_slot(name + " object", TypeId::Node) : near.slot};
  TableSet edges;
  for (std::size_t i = 0; i < arms.size(); ++i) {
    const Arm& arm = aligned[i];
    const TableId child = graph.add_table(virt::NodeModel{.rows = where(arm.rule.rows, arm.conditions)});
    const TableId parent = has_edges ? graph.add_table(virt::NodeModel{.rows = arm.rule.rows_of(object_at)}) : child;
    near.tables.push_back(child);
    far.tables.push_back(parent);
    if (has_edges) {
      // Not a filter of the table, which would come before the choice of the least parent.
      graph.add_property(parent, "chosen", make_form(ExprKind::And, arm.parent_conditions));
      edges.push_back(graph.add_table(virt::EdgeModel{
          .rows = arm.rule.rows, .source = {.nodes = child}, .destination = parent_end(arms[i], parent)}));
    }
    for (std::size_t at = 0; at < quad_size; ++at) {
      const std::vector<ExprPtr>& values = arm.rule.terms[at].values;
      for (std::size_t k = 0; choice[at].is_read && k < values.size(); ++k) {
        graph.add_property(at == object_at ? parent : child, property_name(at, k), values[k]);
      }
    }
  }
  match.nodes.push_back(near);
  if (has_edges) {
    match.nodes.push_back(far);
    match.edges.push_back(
        {.slot = graph.add_slot("", TypeId::Edge), .source = near.slot, .destination = far.slot, .tables = edges});
    match.predicates.push_back(graph.property(far.slot, far.tables, "chosen"));
  }
  std::array<Shape, quad_size> terms = aligned[0].rule.terms;
  for (std::size_t at = 0; at < quad_size; ++at) {
    const logical::PatternNode& node = at == object_at ? far : near;
    for (std::size_t k = 0; choice[at].is_read && k < terms[at].values.size(); ++k) {
      terms[at].values[k] = graph.property(node.slot, node.tables, property_name(at, k));
    }
  }
  return terms;
}

}  // namespace sheaf::sparql

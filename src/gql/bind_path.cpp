#include "gql/bind_path.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/check.h"
#include "expr/slot_reads.h"
#include "gql/cursor.h"
#include "gql/path_shape.h"

namespace sheaf::gql {
namespace {

using Kind = ast::PathTerm::Kind;
using logical::PathOutput;
using logical::PathTerm;

TypeId type_of(const ast::PathTerm& element) { return element.kind == Kind::Node ? TypeId::Node : TypeId::Edge; }

TableSet unite(const TableSet& left, const TableSet& right) {
  TableSet both;
  std::ranges::set_union(left, right, std::back_inserter(both));
  return both;
}

[[noreturn]] void refuse_variable(const ast::Name& name, std::string_view fault, std::string hint) {
  throw Error(status::invalid_reference, fmt::format("variable '{}' {}", name.text, fault), name.span, std::move(hint));
}

[[noreturn]] void refuse_conditional(const ast::Name& name) {
  refuse_variable(name, "is bound by only some of the paths, so its MATCH cannot name it again",
                  "compare it with another variable in a WHERE");
}

}  // namespace

TableSet PathBinder::tables_for(QueryBinder& binder, const ast::PathTerm& element) {
  const TypeId kind = type_of(element);
  TableSet tables = element.labels ? binder.tables_with(*element.labels, kind) : binder.schema_.all_tables(kind);
  if (kind == TypeId::Node) return tables;
  const ast::EdgeDirection direction = binder.direction_of(element);
  std::erase_if(tables, [&](TableId id) {
    return binder.schema_.edges[id].undirected ? !direction.undirected : !direction.left && !direction.right;
  });
  return tables;
}

void PathBinder::list_conditions(const ast::PathTerm& term, const ExprPtr& element,
                                 std::vector<PatternCondition>& out) {
  for (const auto& [name, value] : term.properties) out.push_back({value.get(), element, &name});
  if (term.where) out.push_back({.value = term.where.get()});
}

ExprPtr PathBinder::bind_condition(QueryBinder& binder, const PatternCondition& condition) {
  if (condition.property == nullptr) return binder.bind_condition(*condition.value);
  const Span span{condition.property->span.begin, condition.value->span.end};
  return make_call(
      "=", {binder.bind_property(condition.element, *condition.property, span), binder.bind_value(*condition.value)},
      span);
}

ExprPtr PathBinder::find_bound(QueryBinder& binder, const ast::PathTerm& element, logical::Clauses& out) {
  const Variable* variable = element.variable ? binder.find_variable(element.variable->text) : nullptr;
  if (variable == nullptr) return nullptr;
  const TypeId kind = type_of(element);
  const Span span = element.variable->span;
  const Type& type = variable->value->type;
  if (type.id() != kind && type.id() != TypeId::Any && type.id() != TypeId::Null) {
    refuse_variable(*element.variable,
                    fmt::format("has type {}, so it cannot stand for {}", type.to_string(),
                                kind == TypeId::Node ? "a node" : "an edge"),
                    "choose another name");
  }
  const ExprPtr value = type.id() == kind ? variable->value : make_cast(variable->value, kind, span);
  return binder.materialize(variable->name, binder.readable(value, span), span, out);
}

PathBinder::PathBinder(QueryBinder& binder, logical::Clauses& out, logical::PathLink link, Setting setting,
                       const ast::PathTerm& term, bool is_whole)
    : binder_(binder), out_(out), link_(std::move(link)), setting_(std::move(setting)) {
  link_.span = term.span;
  link_.ambiguous = is_ambiguous(term, [&](const ast::PathTerm& edge) { return tables_for(binder_, edge); });
  Region& top = regions_.emplace_back();
  for (const ast::PathTerm& part : is_whole ? std::span(term.parts) : std::span(&term, 1)) add(part, top, link_.term);
  for (const ast::Name* name : joined_) {
    if (!seen_.surely.contains(name->text)) refuse_conditional(*name);
  }
  if (!is_whole) return;
  list_conditions(term, nullptr, top.conditions);
  const bool has_cost = std::ranges::any_of(regions_, [](const Region& region) { return !region.costs.empty(); });
  if (link_.selector == PathSelector::Cheapest && !has_cost) {
    throw Error(status::semantic_error, "CHEAPEST needs an edge with a COST", term.span,
                "write -[e:Road COST e.length]->+, or use SHORTEST to count edges");
  }
}

ExprPtr PathBinder::add_output(PathOutput::Kind kind, std::uint32_t source, const std::string& name, const Type& type,
                               bool is_list, std::optional<TableSet> tables) {
  ExprPtr column = binder_.new_column(name, is_list ? Type::list(type) : type, link_.span, std::move(tables));
  binder_.existing_.insert(column->index);
  link_.outputs.push_back({.kind = kind, .slot = column->index, .source = source, .is_list = is_list});
  whole_.insert(column->index);
  if (in_endless_loop_ || (kind != PathOutput::Kind::Element && has_endless_loop_)) endless_.insert(column->index);
  return column;
}

ExprPtr PathBinder::path(const std::string& name) {
  if (!path_) path_ = add_output(PathOutput::Kind::Path, 0, name, Type::path(), false);
  return path_;
}

ExprPtr PathBinder::length() {
  if (!length_) length_ = add_output(PathOutput::Kind::Length, 0, "length", TypeId::Int64, false);
  return length_;
}

std::optional<Slot> PathBinder::edge_list() const {
  std::vector<Slot> edges;
  logical::for_each_term(link_.term, [&](const PathTerm& term) {
    if (term.kind == PathTerm::Kind::Edge) edges.push_back(term.slot);
  });
  const auto list = std::ranges::find_if(link_.outputs, [&](const PathOutput& output) {
    return output.kind == PathOutput::Kind::Element && output.is_list && edges == std::vector{output.source};
  });
  return list == link_.outputs.end() ? std::nullopt : std::optional(list->slot);
}

void PathBinder::add(const ast::PathTerm& term, Region& region, PathTerm& sequence) {
  switch (term.kind) {
    case Kind::Node:
    case Kind::Edge:
      if (!setting_.ends.contains(&term)) add_element(term, region, sequence);
      return;
    case Kind::Sequence:
      return add_sequence(term, region, sequence);
    case Kind::Union:
    case Kind::Alternation:
      return add_choice(term, region, sequence);
    case Kind::Repeat:
    case Kind::Optional:
      return add_repeat(term, region, sequence);
  }
}

void PathBinder::add_sequence(const ast::PathTerm& term, Region& region, PathTerm& sequence) {
  const PathMode mode = term.mode.value_or(PathMode::Walk);
  const bool is_marked = term.variable || mode != PathMode::Walk;
  const auto number = static_cast<std::uint32_t>(link_.sub_paths.size());
  if (is_marked) {
    link_.sub_paths.push_back(mode);
    sequence.parts.push_back({.kind = PathTerm::Kind::Open, .slot = number, .named = term.variable.has_value()});
  }
  const bool bounded = std::exchange(setting_.bounded, setting_.bounded || mode != PathMode::Walk);
  const bool says_walk = std::exchange(setting_.says_walk, setting_.says_walk || term.mode == PathMode::Walk);
  for (const ast::PathTerm& part : term.parts) add(part, region, sequence);
  setting_.bounded = bounded;
  setting_.says_walk = says_walk;
  if (is_marked) {
    sequence.parts.push_back({.kind = PathTerm::Kind::Close, .slot = number, .named = term.variable.has_value()});
  }
  if (term.variable) {
    const bool is_list = region.quantifier != nullptr;
    binder_.declare(*term.variable,
                    add_output(PathOutput::Kind::SubPath, number, term.variable->text, Type::path(), is_list));
    binder_.scope_.back().is_group = is_list;
  }
  list_conditions(term, nullptr, region.conditions);
}

ExprPtr PathBinder::earlier_value(const ast::PathTerm& element, const Region& region) {
  const ast::Name& name = *element.variable;
  const auto own = declared_.find(name.text);
  const bool is_own = own != declared_.end();
  if (is_own ? own->second.quantifier != region.quantifier
             : region.quantifier != nullptr && binder_.find_variable(name.text) != nullptr) {
    refuse_variable(name, "is declared both inside and outside a quantified pattern",
                    "choose another name, and compare the two in a WHERE");
  }
  if (!is_own) {
    ExprPtr bound = find_bound(binder_, element, out_);
    const Variable* variable = binder_.find_variable(name.text);
    if (bound && link_.selector != PathSelector::All && variable->value->index >= setting_.first_slot &&
        bound->index != link_.source && bound->index != link_.destination) {
      refuse_variable(name, "lies inside a pattern with a selector, so no other pattern of its MATCH may name it",
                      "give the other pattern a MATCH of its own, before or after this one");
    }
    if (bound && variable->value->index >= setting_.first_slot) {
      joined_.push_back(&name);
      seen_.surely.insert(name.text);
    }
    return bound;
  }
  if (own->second.column->type.id() != type_of(element)) {
    refuse_variable(name, "stands for both a node and an edge", "choose another name");
  }
  if (seen_.surely.contains(name.text)) return own->second.column;
  if (seen_.perhaps.contains(name.text)) refuse_conditional(name);
  return nullptr;
}

ExprPtr PathBinder::declare(const ast::PathTerm& element, const TableSet& tables, Region& region) {
  const ast::Name& name = *element.variable;
  seen_.surely.insert(name.text);
  seen_.perhaps.insert(name.text);
  Declared& declared = declared_[name.text];
  if (declared.column) {  // In another branch.
    for (const Slot slot : {declared.column->index, binder_.find_variable(name.text)->value->index}) {
      binder_.tables_[slot] = unite(binder_.tables_[slot], tables);
    }
    return declared.column;
  }
  declared = {binder_.new_column(name.text, type_of(element), name.span, tables), region.quantifier};
  if (region.quantifier == nullptr) {
    binder_.declare(name, declared.column);
    return declared.column;
  }
  binder_.declare(
      name, add_output(PathOutput::Kind::Element, declared.column->index, name.text, type_of(element), true, tables));
  binder_.scope_.back().is_group = true;
  return declared.column;
}

void PathBinder::add_element(const ast::PathTerm& element, Region& region, PathTerm& sequence) {
  const TableSet tables = tables_for(binder_, element);
  const bool is_end = setting_.end_names.contains(&element);
  const ExprPtr earlier = element.variable && !is_end ? earlier_value(element, region) : nullptr;
  const bool declares = element.variable && !is_end && !earlier;
  const ExprPtr column =
      declares ? declare(element, tables, region) : binder_.new_column("", type_of(element), element.span, tables);
  const Slot slot = column->index;
  binder_.existing_.insert(slot);
  if (inside_.insert(slot).second && region.quantifier == nullptr) {
    link_.outputs.push_back({.slot = slot, .source = slot});
  }
  // A branch reads its own end, so that the search does not have to know that node in advance.
  if (is_end) region.variables.push_back({element.variable->text, column});
  if (earlier) sequence.conditions.push_back(make_call("=", {column, earlier}));
  if (const ExprPtr test = element.labels ? binder_.label_test_by_row(column, *element.labels) : nullptr) {
    sequence.conditions.push_back(test);
  }
  list_conditions(element, column, region.conditions);
  if (element.cost) region.costs.emplace_back(sequence.parts.size(), element.cost.get());
  if (element.kind == Kind::Edge) edge_tables_ = unite(edge_tables_, tables);
  const ast::EdgeDirection direction = binder_.direction_of(element);
  sequence.parts.push_back({.kind = element.kind == Kind::Node ? PathTerm::Kind::Node : PathTerm::Kind::Edge,
                            .slot = slot,
                            .named = declares,
                            .tables = tables,
                            .forward = direction.right,
                            .backward = direction.left});
  // A variable that is bound already still tells matches apart by where it stands.
  if (earlier) sequence.parts.back().same_as = earlier->index;
}

PathBinder::Region& PathBinder::add_region(Region& outer, const PathTerm& sequence, std::size_t branch) {
  Region& region = regions_.emplace_back(&outer, outer.quantifier, outer.place);
  region.place.insert(region.place.end(), {sequence.parts.size(), branch});
  return region;
}

void PathBinder::add_choice(const ast::PathTerm& term, Region& region, PathTerm& sequence) {
  PathTerm choice{.kind = term.kind == Kind::Union ? PathTerm::Kind::Union : PathTerm::Kind::Alternation};
  const Seen before = seen_;
  Seen after;
  for (const ast::PathTerm& branch : term.parts) {
    seen_ = before;
    Region& inner = add_region(region, sequence, choice.parts.size());
    add(branch, inner, choice.parts.emplace_back());
    if (&branch == &term.parts.front()) after = seen_;
    std::erase_if(after.surely, [&](const std::string& name) { return !seen_.surely.contains(name); });
    after.perhaps.insert_range(seen_.perhaps);
  }
  seen_ = std::move(after);
  sequence.parts.push_back(std::move(choice));
}

void PathBinder::add_repeat(const ast::PathTerm& term, Region& region, PathTerm& sequence) {
  const bool endless = !term.max && !setting_.bounded;
  if (endless && link_.selector == PathSelector::All) {
    if (setting_.says_walk) {
      throw Error(status::syntax_error, "a walk with no upper bound can have infinitely many matches", term.span,
                  "give a bound, as in {1,5}, a mode such as TRAIL, or a selector such as ANY SHORTEST");
    }
    link_.must_be_finite = true;
  }
  has_endless_loop_ |= endless;
  const bool was_endless = std::exchange(in_endless_loop_, in_endless_loop_ || endless);
  PathTerm repeat{.kind = PathTerm::Kind::Repeat, .min = term.min, .max = term.max};
  Region& inner = add_region(region, sequence, 0);
  if (term.kind == Kind::Repeat) inner.quantifier = &term;
  std::set<std::string> surely = seen_.surely;
  add(term.parts[0], inner, repeat.parts.emplace_back());
  seen_.surely = std::move(surely);
  in_endless_loop_ = was_endless;
  for (const auto& [name, declared] : declared_) {
    if (declared.quantifier == &term) inner.variables.push_back({name, declared.column});
  }
  sequence.parts.push_back(std::move(repeat));
}

PathTerm& PathBinder::sequence_of(const Region& region) {
  PathTerm* term = &link_.term;
  for (const std::size_t part : region.place) term = &term->parts[part];
  return *term;
}

bool PathBinder::reads_inside(const Expr& expr) const { return reads_any(expr, inside_) || reads_whole_path(expr); }
bool PathBinder::reads_whole_path(const Expr& expr) const { return reads_any(expr, whole_); }

void PathBinder::place(const ExprPtr& condition, Region& region, Span span) {
  if (condition->kind == ExprKind::And) {
    for (const ExprPtr& conjunct : condition->arguments) place(conjunct, region, span);
    return;
  }
  PathTerm& sequence = sequence_of(region);
  if (!reads_whole_path(*condition)) return sequence.conditions.push_back(condition);
  if (region.quantifier != nullptr) {
    throw Error(status::semantic_error,
                "a condition inside a quantified pattern cannot read a path or a group variable", span,
                "move it to a WHERE around the quantified pattern");
  }
  if (link_.selector != PathSelector::All && reads_any(*condition, endless_)) {
    throw Error(status::semantic_error, "a condition before a selector cannot read a path or a list that has no bound",
                span, "give the quantifier an upper bound, or the pattern a mode such as TRAIL");
  }
  if (region.outer == nullptr) return link_.final_conditions.push_back(condition);
  if (!region.taken) {
    const ExprPtr node = binder_.new_column("", TypeId::Node, span);
    region.taken = node;
    sequence.parts.push_back(
        {.kind = PathTerm::Kind::Node, .slot = node->index, .tables = binder_.schema_.all_tables(TypeId::Node)});
    link_.outputs.push_back({.slot = node->index, .source = node->index});
  }
  link_.final_conditions.push_back(make_form(ExprKind::Or, {make_call("is_null", {region.taken}), condition}));
}

bool PathBinder::take_condition(const ExprPtr& condition, Span span) {
  if (!reads_inside(*condition)) return false;
  place(condition, regions_.front(), span);
  return true;
}

void PathBinder::bind_conditions(std::vector<ExprPtr>& outside) {
  for (Region& region : regions_) {
    const auto visible = static_cast<std::ptrdiff_t>(binder_.scope_.size());
    for (const Region* around = &region; around != nullptr; around = around->outer) {
      binder_.scope_.insert(binder_.scope_.begin() + visible, around->variables.begin(), around->variables.end());
    }
    std::ranges::stable_sort(region.conditions, {}, [](const PatternCondition& own) { return own.value->span.begin; });
    for (const PatternCondition& written : region.conditions) {
      const ExprPtr condition = bind_condition(binder_, written);
      if (region.outer == nullptr && !reads_inside(*condition)) {
        outside.push_back(condition);
        continue;
      }
      if (!is_deterministic(*condition)) throw_unsupported("a random value inside a path search", written.value->span);
      place(condition, region, written.value->span);
    }
    for (const auto& [part, written] : region.costs) {
      const ExprPtr cost = binder_.bind_value(*written);
      const TypeId id = cost->type.id();
      if (!cost->type.is_numeric() && id != TypeId::Any && id != TypeId::Null) {
        throw Error(status::invalid_value_type, fmt::format("COST needs a number, not {}", cost->type.to_string()),
                    written->span);
      }
      if (reads_whole_path(*cost) || !is_deterministic(*cost)) {
        throw Error(status::semantic_error, "COST cannot be random, or read a path or a list of it", written->span);
      }
      if (link_.selector != PathSelector::Cheapest) continue;
      sequence_of(region).parts[part].cost =
          id == TypeId::Int64 ? cost : make_cast(cost, TypeId::Float64, written->span);
    }
    binder_.scope_.erase(binder_.scope_.begin() + visible, binder_.scope_.end());
  }
}

}  // namespace sheaf::gql

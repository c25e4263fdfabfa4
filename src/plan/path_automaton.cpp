// Thompson's construction, and then the removal of the arcs that cross no edge.

#include "plan/path_automaton.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "vector/weight.h"

namespace sheaf::planner {
namespace {

using logical::PathOutput;
using logical::PathTerm;
using paths::Action;
using Kind = PathTerm::Kind;
using Place = Action::Place;
using Move = PathAutomaton::Move;

struct Lengths {
  std::uint64_t min = 0;
  std::uint64_t max = 0;
};

Lengths lengths_of(const PathTerm& term) {
  if (term.kind == Kind::Edge) return {1, 1};
  const bool chooses = term.kind == Kind::Union || term.kind == Kind::Alternation;
  Lengths all{.min = chooses ? paths::no_bound : 0};
  for (const PathTerm& part : term.parts) {
    const Lengths own = lengths_of(part);
    all = chooses ? Lengths{std::min(all.min, own.min), std::max(all.max, own.max)}
                  : Lengths{add_weights(all.min, own.min), add_weights(all.max, own.max)};
  }
  if (term.kind != Kind::Repeat) return all;
  return {multiply_weights(all.min, term.min), multiply_weights(all.max, term.max.value_or(paths::no_bound))};
}

bool varies(const PathTerm& term) {
  const Lengths lengths = lengths_of(term);
  return lengths.min != lengths.max;
}

std::set<Slot> slots_bound_in(const PathTerm& whole) {
  std::set<Slot> slots;
  logical::for_each_term(whole, [&](const PathTerm& term) {
    if (term.kind == Kind::Node || term.kind == Kind::Edge) slots.insert(term.slot);
  });
  return slots;
}

struct Arc {
  std::uint32_t to = 0;
  const PathTerm* element = nullptr;  ///< An edge to cross, or a node whose tables must fit.
  std::optional<Action> action;
  bool starts_round = false;
  std::vector<std::uint32_t> sub_paths;

  [[nodiscard]] bool crosses() const { return element != nullptr && element->kind == Kind::Edge; }
};

/// The automaton with arcs that cross no edge. It starts in state 0.
class Thompson {
 public:
  Thompson(const PathCompilation& compilation, std::vector<ExprPtr>& formulas)
      : compilation_(compilation), link_(compilation.link), formulas_(formulas) {
    logical::for_each_term(link_.term, [&](const PathTerm& term) {
      for (const ExprPtr& condition : term.conditions) read_.insert_range(slots_read(*condition));
      if (term.cost && compilation.has_costs) read_.insert_range(slots_read(*term.cost));
    });
    // If one repetition alone varies in length, the bound on the whole path's length bounds it.
    const std::vector<PathTerm>& parts = link_.term.parts;
    if (const auto only = std::ranges::find_if(parts, varies);
        std::ranges::count_if(parts, varies) == 1 && only->kind == Kind::Repeat && !varies(only->parts[0])) {
      bounded_by_length_ = &*only;
    }
    last = add(link_.term, new_state());
  }

  std::vector<std::vector<Arc>> arcs;
  std::vector<bool> loops_freely;
  std::uint32_t last = 0;

 private:
  std::uint32_t new_state() {
    check_automaton_size(arcs.size() / 4, link_.span);
    arcs.emplace_back();
    const bool is_restricted = link_.mode != PathMode::Walk || link_.different_edges || !open_.empty();
    loops_freely.push_back(in_endless_loop_ && !is_restricted);
    return static_cast<std::uint32_t>(arcs.size() - 1);
  }

  std::uint32_t add_arc(std::uint32_t from, Arc arc) {
    arc.to = new_state();
    return arcs[from].emplace_back(std::move(arc)).to;
  }

  void join(std::uint32_t from, std::uint32_t to) { arcs[from].push_back({.to = to}); }

  [[nodiscard]] bool is_output(PathOutput::Kind kind, std::uint32_t source) const {
    return std::ranges::any_of(
        compilation_.outputs, [&](const PathOutput& output) { return output.kind == kind && output.source == source; });
  }

  std::uint32_t add(const PathTerm& term, std::uint32_t from) {
    switch (term.kind) {
      case Kind::Node:
      case Kind::Edge:
        return add_element(term, from);
      case Kind::Open:
      case Kind::Close:
        return add_delimiter(term, from);
      case Kind::Sequence:
        return add_sequence(term, from);
      case Kind::Union:
      case Kind::Alternation:
        return add_choice(term, from);
      case Kind::Repeat:
        break;
    }
    return add_repeat(term, from);
  }

  std::uint32_t add_element(const PathTerm& term, std::uint32_t from) {
    Arc arc{.element = &term, .sub_paths = open_};
    Action bind{.place = term.kind == Kind::Edge ? Place::Edge : Place::From,
                .index = term.slot,
                .is_read = read_.contains(term.slot)};
    if (link_.ambiguous) bind.mark = term.named ? std::optional(term.slot) : term.same_as;
    if (bind.is_read || bind.mark || is_output(PathOutput::Kind::Element, term.slot)) arc.action = bind;
    return add_arc(from, std::move(arc));
  }

  std::uint32_t add_delimiter(const PathTerm& term, std::uint32_t from) {
    const bool opens = (term.kind == Kind::Open) != compilation_.reversed;
    const bool restricts = link_.sub_paths[term.slot] != PathMode::Walk;
    if (restricts && opens) open_.push_back(term.slot);
    if (restricts && !opens) open_.pop_back();
    Action action{.kind = opens ? Action::Kind::Open : Action::Kind::Close, .index = term.slot};
    if (link_.ambiguous && term.named) action.mark = term.slot;
    if (!restricts && !action.mark && !is_output(PathOutput::Kind::SubPath, term.slot)) return from;
    return add_arc(from, {.action = action});
  }

  /// Each formula comes right after the last part that binds a slot that it reads.
  std::uint32_t add_sequence(const PathTerm& term, std::uint32_t state) {
    std::vector<const PathTerm*> parts;
    for (const PathTerm& part : term.parts) parts.push_back(&part);
    if (compilation_.reversed) std::ranges::reverse(parts);
    std::map<Slot, std::size_t> bound_after;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      for (const Slot slot : slots_bound_in(*parts[i])) bound_after[slot] = i + 1;
    }
    std::vector<std::vector<Action>> due(parts.size() + 1);
    const auto schedule = [&](Action::Kind kind, const ExprPtr& formula, std::size_t position) {
      for (const Slot slot : slots_read(*formula)) position = std::max(position, bound_after[slot]);
      const auto index = static_cast<std::uint32_t>(std::ranges::find(formulas_, formula) - formulas_.begin());
      if (index == formulas_.size()) formulas_.push_back(formula);
      due[position].push_back({.kind = kind, .index = index});
      return position;
    };
    // Nothing that can fail comes before a condition that is written before it and may guard it.
    std::size_t latest = 0;
    for (const ExprPtr& condition : term.conditions) {
      latest = std::max(latest, schedule(Action::Kind::Test, condition, is_fallible(*condition) ? latest : 0));
    }
    for (std::size_t i = 0; i < parts.size() && compilation_.has_costs; ++i) {
      if (parts[i]->cost) schedule(Action::Kind::Cost, parts[i]->cost, std::max(i + 1, latest));
    }
    for (std::size_t i = 0; i <= parts.size(); ++i) {
      for (const Action& action : due[i]) state = add_arc(state, {.action = action});
      if (i < parts.size()) state = add(*parts[i], state);
    }
    return state;
  }

  /// Makes null the slots of `whole` that are read and that `taken` does not bind.
  std::uint32_t clear_others(const PathTerm& whole, const PathTerm& taken, std::uint32_t state) {
    const std::set<Slot> own = slots_bound_in(taken);
    for (const Slot slot : slots_bound_in(whole)) {
      if (own.contains(slot) || !read_.contains(slot)) continue;
      state = add_arc(state, {.action = Action{.place = Place::Nowhere, .index = slot, .is_read = true}});
    }
    return state;
  }

  std::uint32_t add_choice(const PathTerm& term, std::uint32_t from) {
    const std::uint32_t end = new_state();
    for (const PathTerm& branch : term.parts) {
      // An operand of an alternation is like a named sub-path: both of its ends tell matches apart.
      const auto delimiter = [&](std::uint32_t side) -> Arc {
        if (term.kind == Kind::Union || !link_.ambiguous) return {};
        const std::uint32_t number = (2 * branches_.emplace(&branch, branches_.size()).first->second) + side;
        return {.action = Action{.kind = Action::Kind::Branch, .index = number, .mark = number}};
      };
      const std::uint32_t last_state = add(branch, clear_others(term, branch, add_arc(from, delimiter(0))));
      join(add_arc(last_state, delimiter(1)), end);
    }
    return end;
  }

  std::uint32_t add_repeat(const PathTerm& term, std::uint32_t state) {
    const auto round = [&](std::uint32_t from) { return add(term.parts[0], add_arc(from, {.starts_round = true})); };
    const std::uint32_t end = new_state();
    if (term.max == 0 || (term.min == 0 && term.max == 1)) {
      if (term.max == 1) join(round(state), end);
      join(clear_others(term, {}, state), end);
      return end;
    }
    for (std::uint64_t done = 0; done < term.min; ++done) state = round(state);
    if (term.max && &term != bounded_by_length_) {
      for (std::uint64_t done = term.min; done < *term.max; ++done) {
        join(state, end);
        state = round(state);
      }
      join(state, end);
      return end;
    }
    const bool was_endless = std::exchange(in_endless_loop_, in_endless_loop_ || !term.max);
    const std::uint32_t loop = add_arc(state, {});
    join(round(loop), loop);
    in_endless_loop_ = was_endless;
    join(loop, end);
    return end;
  }

  const PathCompilation& compilation_;
  const logical::PathLink& link_;
  std::vector<ExprPtr>& formulas_;
  std::set<Slot> read_;
  const PathTerm* bounded_by_length_ = nullptr;
  std::vector<std::uint32_t> open_;  // The sub-paths with a mode around the state in hand.
  bool in_endless_loop_ = false;
  std::map<const PathTerm*, std::uint32_t> branches_;
};

/// Adds what an arc that crosses no edge does at one end of a move.
void absorb(const Arc& arc, Place place, Move& move) {
  TableSet& tables = place == Place::From ? move.from_tables : move.to_tables;
  if (arc.element != nullptr) tables = intersect(tables, arc.element->tables);
  if (!arc.action) return;
  Action& action = move.transition.actions.emplace_back(*arc.action);
  if (action.place == Place::From) action.place = place;
}

class Reducer {
 public:
  Reducer(const PathCompilation& compilation, PathAutomaton& automaton)
      : compilation_(compilation),
        automaton_(automaton),
        thompson_(compilation, automaton.formulas),
        all_tables_(compilation.schema.all_tables(TypeId::Node)) {}

  void run() {
    automaton_.states.resize(1);
    origins_.push_back(0);
    exits_.emplace_back();
    arrive({.from_tables = compilation_.from, .to_tables = compilation_.from}, 0);
    for (std::uint32_t state = 1; state < origins_.size(); ++state) leave(state);
    add_exits();
  }

 private:
  /// Ends a move. It takes along all that must follow within the same round, so that a condition on an edge and its two
  /// ends needs no register.
  void arrive(Move move, std::uint32_t state) {
    while (thompson_.arcs[state].size() == 1) {
      const Arc& arc = thompson_.arcs[state][0];
      if (arc.crosses() || arc.starts_round) break;
      absorb(arc, Place::To, move);
      state = arc.to;
    }
    const auto [known, added] = numbers_.emplace(state, origins_.size());
    if (added) {
      origins_.push_back(state);
      exits_.emplace_back();
      automaton_.states.push_back({.loops_freely = thompson_.loops_freely[state]});
    }
    move.to = known->second;
    add_move(std::move(move));
  }

  void add_move(Move move) {
    check_automaton_size(automaton_.moves.size(), compilation_.link.span);
    automaton_.moves.push_back(std::move(move));
  }

  void leave(std::uint32_t state) {
    std::vector<std::pair<std::uint32_t, Move>> pending;
    pending.emplace_back(origins_[state], Move{.from = state, .from_tables = all_tables_, .to_tables = all_tables_});
    while (!pending.empty()) {
      const auto [at, so_far] = std::move(pending.back());
      pending.pop_back();
      check_automaton_size(++steps_ / 16, compilation_.link.span);
      if (at == thompson_.last) exits_[state].push_back(so_far);
      for (const Arc& arc : thompson_.arcs[at]) {
        Move move = so_far;
        if (!arc.crosses()) {
          absorb(arc, Place::From, move);
          pending.emplace_back(arc.to, std::move(move));
          continue;
        }
        move.edge = arc.element;
        move.transition.sub_paths = arc.sub_paths;
        if (arc.action) move.transition.actions.push_back(*arc.action);
        arrive(std::move(move), arc.to);
      }
    }
  }

  /// A state accepts if it has one way out, which does nothing. Otherwise each move into it is repeated for each way
  /// out, with that way's actions, into a state that accepts and has no moves.
  void add_exits() {
    const auto final_state = static_cast<std::uint32_t>(automaton_.states.size());
    automaton_.states.push_back({.accepted = compilation_.to});
    for (std::size_t i = 0, count = automaton_.moves.size(); i < count; ++i) {
      const std::uint32_t state = automaton_.moves[i].to;
      const std::vector<Move>& exits = exits_[state];
      if (exits.size() == 1 && exits[0].transition.actions.empty()) {
        automaton_.states[state].accepted = intersect(exits[0].from_tables, compilation_.to);
        continue;
      }
      for (const Move& exit : exits) {
        Move move = automaton_.moves[i];
        move.to = final_state;
        move.to_tables = intersect(move.to_tables, exit.from_tables);
        for (const Action& action : exit.transition.actions) absorb({.action = action}, Place::To, move);
        add_move(std::move(move));
      }
    }
  }

  const PathCompilation& compilation_;
  PathAutomaton& automaton_;
  Thompson thompson_;
  TableSet all_tables_;
  std::map<std::uint32_t, std::uint32_t> numbers_;
  std::vector<std::uint32_t> origins_;  // For each state, Thompson's.
  std::vector<std::vector<Move>> exits_;
  std::size_t steps_ = 0;
};

}  // namespace

void check_automaton_size(std::size_t parts, Span span) {
  constexpr std::size_t most_parts = 20'000;
  if (parts <= most_parts) return;
  throw Error(status::limit_exceeded, "this path pattern is too large once its repetitions are written out", span,
              "lower bounds count in full, and so do upper bounds if the pattern has several quantifiers");
}

PathAutomaton::PathAutomaton(const PathCompilation& compilation) : max_length(lengths_of(compilation.link.term).max) {
  Reducer(compilation, *this).run();
}

}  // namespace sheaf::planner

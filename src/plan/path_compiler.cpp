// Turns an automaton into layers and steps over the tables of a graph.

#include "plan/path_compiler.h"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>
#include <set>

#include "plan/path_automaton.h"

namespace sheaf::planner {
namespace {

using paths::Action;
using paths::LayerId;
using paths::ProgramStep;
using Move = PathAutomaton::Move;

bool has_formula(const Action& action) {
  return action.kind == Action::Kind::Test || action.kind == Action::Kind::Cost;
}

class Compiler {
 public:
  explicit Compiler(const PathCompilation& compilation)
      : compilation_(compilation), automaton_(compilation), registers_(automaton_.states.size()) {
    logical::for_each_term(compilation.link.term, [&](const logical::PathTerm& term) {
      if (term.kind == logical::PathTerm::Kind::Edge) program_.edge_slots.push_back(term.slot);
      if (term.kind == logical::PathTerm::Kind::Edge || term.kind == logical::PathTerm::Kind::Node)
        own_.insert(term.slot);
    });
    std::ranges::sort(program_.edge_slots);
  }

  std::shared_ptr<const paths::Program> run() {
    find_registers();
    if (!registers_[0].empty()) return nullptr;
    explore();
    measure_ways_out();
    build();
    return std::make_shared<paths::Program>(std::move(program_));
  }

 private:
  struct Place {
    std::uint32_t state = 0;
    TableId table = 0;
    std::uint64_t to_go = paths::no_bound;
    std::vector<LayerId> origins;
  };

  /// A state's registers are the slots that some way on from it reads before it binds them.
  void find_registers() {
    for (bool changed = true; changed;) {
      changed = false;
      for (const Move& move : automaton_.moves | std::views::reverse) {
        std::set<Slot> live = registers_[move.to];
        for (const Action& action : move.transition.actions | std::views::reverse) {
          if (action.kind == Action::Kind::Bind) live.erase(action.index);
          if (!has_formula(action)) continue;
          for (const Slot slot : slots_read(*automaton_.formulas[action.index])) {
            if (own_.contains(slot)) live.insert(slot);
          }
        }
        for (const Slot slot : live) changed |= registers_[move.from].insert(slot).second;
      }
    }
  }

  LayerId place_of(std::uint32_t state, TableId table) {
    const auto [known, added] = numbers_.emplace(std::pair(state, table), places_.size());
    if (added) places_.push_back({.state = state, .table = table});
    return known->second;
  }

  [[nodiscard]] std::vector<Hop> hops_of(const logical::PathTerm& edge, TableId from) const {
    std::vector<Hop> hops;
    for (const TableId id : edge.tables) {
      const EdgeTable& table = compilation_.schema.edges[id];
      const bool both_ways = table.undirected || (edge.forward && edge.backward);
      for (const Direction way : {Direction::Forward, Direction::Backward}) {
        const bool as_written = (way == Direction::Forward) != compilation_.reversed ? edge.forward : edge.backward;
        if (table.rows == 0 || table.from(way) != from || (!both_ways && !as_written)) continue;
        const bool skips_loops = both_ways && way == Direction::Backward && table.self_loops != 0;
        hops.push_back({.edges = id, .direction = way, .from = from, .to = table.to(way), .skip_loops = skips_loops});
      }
    }
    return hops;
  }

  void explore() {
    std::vector<std::vector<std::uint32_t>> leaving(automaton_.states.size());
    for (std::uint32_t i = 0; i < automaton_.moves.size(); ++i) leaving[automaton_.moves[i].from].push_back(i);
    for (const TableId table : compilation_.from) place_of(0, table);
    for (LayerId from = 0; from < places_.size(); ++from) {
      const TableId table = places_[from].table;
      for (const std::uint32_t index : leaving[places_[from].state]) {
        const Move& move = automaton_.moves[index];
        if (!contains(move.from_tables, table)) continue;
        const auto add = [&](TableId far, std::optional<Hop> hop) {
          if (!contains(move.to_tables, far)) return;
          check_automaton_size(steps_.size() / 8, compilation_.link.span);
          const LayerId to = place_of(move.to, far);
          places_[to].origins.push_back(from);
          steps_.push_back(
              {.from = from, .to = to, .transition = index, .hop = hop, .edge_table = hop ? hop->edges : 0});
        };
        if (move.edge == nullptr) {
          add(table, std::nullopt);
          continue;
        }
        for (const Hop& hop : hops_of(*move.edge, table)) add(hop.to, hop);
      }
    }
  }

  void measure_ways_out() {
    std::deque<LayerId> queue;
    for (LayerId id = 0; id < places_.size(); ++id) {
      if (!contains(automaton_.states[places_[id].state].accepted, places_[id].table)) continue;
      places_[id].to_go = 0;
      queue.push_back(id);
    }
    for (; !queue.empty(); queue.pop_front()) {
      const Place& place = places_[queue.front()];
      for (const LayerId origin : place.origins) {
        if (places_[origin].to_go != paths::no_bound) continue;
        places_[origin].to_go = place.to_go + 1;
        queue.push_back(origin);
      }
    }
  }

  void build() {
    std::vector<LayerId> kept(places_.size());
    std::set<TableId> accepted;
    program_.starts.resize(compilation_.schema.nodes.size());
    for (LayerId id = 0; id < places_.size(); ++id) {
      const Place& place = places_[id];
      if (place.to_go == paths::no_bound) continue;
      kept[id] = static_cast<LayerId>(program_.layers.size());
      if (place.state == 0) program_.starts[place.table] = kept[id];
      const std::set<Slot>& registers = registers_[place.state];
      program_.layers.push_back({.table = place.table,
                                 .registers = {registers.begin(), registers.end()},
                                 .accepts = place.to_go == 0,
                                 .loops_freely = automaton_.states[place.state].loops_freely,
                                 .to_go = place.to_go});
      program_.has_registers |= !registers.empty();
      if (place.to_go == 0) program_.targets_repeat |= !accepted.insert(place.table).second || !registers.empty();
    }
    for (ProgramStep step : steps_) {
      if (places_[step.to].to_go == paths::no_bound) continue;
      step.from = kept[step.from];
      step.to = kept[step.to];
      const auto id = static_cast<paths::StepId>(program_.steps.size());
      program_.layers[step.from].steps.push_back(id);
      if (step.hop) program_.layers[step.to].arrivals.push_back(id);
      program_.layers[step.to].is_entered |= step.hop.has_value();
      program_.steps.push_back(step);
    }
    for (Move& move : automaton_.moves) {
      move.transition.evaluates = std::ranges::any_of(move.transition.actions, has_formula) ||
                                  !registers_[move.from].empty() || !registers_[move.to].empty();
      program_.transitions.push_back(std::move(move.transition));
    }
    program_.formulas = std::move(automaton_.formulas);
    program_.sub_paths = compilation_.link.sub_paths;
    program_.max_length = automaton_.max_length;
    program_.reversed = compilation_.reversed;
  }

  const PathCompilation& compilation_;
  PathAutomaton automaton_;
  std::set<Slot> own_;
  std::vector<std::set<Slot>> registers_;  // By state.
  std::map<std::pair<std::uint32_t, TableId>, LayerId> numbers_;
  std::vector<Place> places_;
  std::vector<ProgramStep> steps_;
  paths::Program program_;
};

}  // namespace

std::shared_ptr<const paths::Program> compile_path(const PathCompilation& compilation) {
  return Compiler(compilation).run();
}

}  // namespace sheaf::planner

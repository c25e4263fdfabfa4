#pragma once

#include "plan/path_compiler.h"

namespace sheaf::planner {

/// A link's term as an automaton whose every move but the first crosses one edge. State 0 is where the first start.
struct PathAutomaton {
  struct Move {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    const logical::PathTerm* edge = nullptr;
    TableSet from_tables;
    TableSet to_tables;
    paths::Transition transition;
  };
  struct State {
    TableSet accepted;
    bool loops_freely = false;
  };

  explicit PathAutomaton(const PathCompilation& compilation);

  std::vector<State> states;
  std::vector<Move> moves;
  std::vector<ExprPtr> formulas;
  std::uint64_t max_length = paths::no_bound;
};

/// Throws if a pattern has grown to more than a plan should hold.
void check_automaton_size(std::size_t parts, Span span);

}  // namespace sheaf::planner

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "exec/traversal.h"
#include "graph/path_modes.h"

/// Path searches run on the product of the graph and an automaton. A layer is the nodes of one table in one state, and
/// a step is one edge table followed in one transition, so without conditions a step's arcs are a stored adjacency.
namespace sheaf::paths {

using LayerId = std::uint32_t;
using StepId = std::uint32_t;
inline constexpr std::uint64_t no_bound = ~std::uint64_t{0};

/// Something that happens while a path crosses one edge.
struct Action {
  enum class Kind : std::uint8_t {
    Bind,    ///< Slot `index` holds the element at `place`.
    Test,    ///< Formula `index` must be true.
    Cost,    ///< Formula `index` is added to the cost.
    Open,    ///< Sub-path `index` starts at `place`.
    Close,   ///< It ends there.
    Branch,  ///< A branch of an alternation starts or ends; `index` tells which.
  };
  enum class Place : std::uint8_t { From, Edge, To, Nowhere };
  Kind kind = Kind::Bind;
  Place place = Place::From;
  std::uint32_t index = 0;
  /// If set, what tells a match with this action from one without it: a variable's slot, or else `index`.
  std::optional<std::uint32_t> mark;
  bool is_read = false;  ///< Some formula reads the slot.
};

struct Transition {
  std::vector<Action> actions;
  std::vector<std::uint32_t> sub_paths;  ///< Those with a mode that the edge lies in.
  bool evaluates = false;                ///< It has formulas, or registers at either end.
};

struct Layer {
  TableId table = 0;
  /// Slots that later formulas read. If there are any, a row of the layer is a node together with their values.
  std::vector<Slot> registers;
  bool accepts = false;
  bool loops_freely = false;  ///< It is in a loop that nothing bounds.
  bool is_entered = false;    ///< Some edge leads to it.
  std::uint64_t to_go = 0;    ///< The fewest edges to a layer that accepts.
  std::vector<StepId> steps;
  std::vector<StepId> arrivals;  ///< Those with an edge.
};

/// Every path begins with a step that has no edge, from a layer of `Program::starts`. No other step lacks one.
struct ProgramStep {
  LayerId from = 0;
  LayerId to = 0;
  std::uint32_t transition = 0;
  std::optional<Hop> hop;
  TableId edge_table = 0;  ///< The hop's.
};

struct Program {
  std::vector<Layer> layers;  ///< All lie on some way from a start to a layer that accepts.
  std::vector<ProgramStep> steps;
  std::vector<Transition> transitions;
  std::vector<std::optional<LayerId>> starts;  ///< By table.
  std::vector<ExprPtr> formulas;
  std::vector<Slot> edge_slots;  ///< Sorted. The other slots that actions bind hold nodes.
  std::vector<PathMode> sub_paths;
  std::uint64_t max_length = no_bound;  ///< Searches must keep to it: the automaton need not.
  bool reversed = false;                ///< It runs from the right end of the written pattern to the left.
  bool has_registers = false;
  bool targets_repeat = false;  ///< One node may be several vertices that accept.

  [[nodiscard]] const Transition& transition_of(StepId step) const { return transitions[steps[step].transition]; }
};

struct Vertex {
  LayerId layer = 0;
  Row row = 0;
  bool operator==(const Vertex&) const = default;
};

/// A step of a path and the node that it leads to. The first leg of a path has no edge.
struct Leg {
  StepId step = 0;
  Row edge = 0;
  ElementId node = 0;
};

inline ElementId edge_of(const Program& program, const Leg& leg) {
  return element_id(program.steps[leg.step].edge_table, leg.edge);
}

/// The position, among a path's nodes, of an action of leg number `leg`.
constexpr std::size_t position_of(const Action& action, std::size_t leg) {
  return action.place == Action::Place::From ? leg - 1 : leg;
}

}  // namespace sheaf::paths

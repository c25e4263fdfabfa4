#pragma once

#include <algorithm>

#include "exec/path/program.h"
#include "exec/relational.h"

namespace sheaf::paths {

enum class Algorithm : std::uint8_t {
  List,      ///< Every path, a batch at a time, depth first.
  Reach,     ///< Breadth first, each vertex once: the ends of paths, and one shortest path to each.
  Count,     ///< Breadth first, with the number of paths for each vertex and length.
  TwoSided,  ///< The shortest paths to a given node, from both ends.
  Cheapest,
  Ranked,  ///< Paths to each node in order of length or cost, whatever their modes and conditions.
};

/// What becomes of a shortest walk back to its source, when a search passes over a mode that all others keep to.
enum class ClosedWalks : std::uint8_t { Keep, Drop, SearchAgain };

struct Output {
  enum class Kind : std::uint8_t { Element, SubPath, Path, Length, Nodes };
  Kind kind = Kind::Element;
  TypedSlot column;
  std::uint32_t source = 0;  ///< A slot that actions bind, or a sub-path.
};

/// Computes a formula that has a subquery. It starts from one level with `row_number`, and ends in one with `value`
/// too.
struct FormulaPlan {
  std::vector<OperatorPlanPtr> operators;
  Slot row_number = 0;
  Slot value = 0;
};

/// Adds a level with a row for each selected path from the node in `source`. Paths that differ in nothing that is
/// bound may be one row with a weight.
struct SearchSpec {
  std::shared_ptr<const Program> program;
  Algorithm algorithm = Algorithm::List;
  LevelId level = root_level;
  Slot source = 0;
  std::optional<Slot> into;    ///< Keeps only the paths that end at this bound node.
  std::optional<Slot> target;  ///< Gets the node where the path ends.
  std::vector<Output> outputs;
  std::optional<Slot> found;  ///< As in ExpandSpec.
  bool counts_matter = true;
  /// The input is flat and none of it is read later, so one search serves all rows, and hangs from the first.
  bool merges_sources = false;

  PathSelector selector = PathSelector::All;
  ExprPtr count;  ///< Null means 1.
  PathMode mode = PathMode::Walk;
  bool different_edges = false;
  ClosedWalks closed_walks = ClosedWalks::Keep;
  bool must_be_finite = false;
  bool ambiguous = false;
  Span span;

  std::vector<Slot> imports;  ///< What formulas read of the input.
  /// The program's formulas, and then conditions on `checked`, which are values of whole paths.
  std::vector<ExprPtr> formulas;
  std::vector<std::optional<FormulaPlan>> formula_plans;
  std::vector<Output> checked;

  bool two_sided = false;
  bool multi_source = false;
  bool bottom_up = false;

  [[nodiscard]] bool lists_paths() const {
    return std::ranges::any_of(outputs, [](const Output& output) { return output.kind != Output::Kind::Length; });
  }
  /// It matters only whether a row has any path.
  [[nodiscard]] bool wants_one() const { return !counts_matter && !target && outputs.empty(); }
};

/// If `shared`, the pipeline's lanes share out the first edges of the paths, which only `Algorithm::List` can do.
OperatorPlanPtr make_search(std::shared_ptr<const SearchSpec> spec, bool shared);

}  // namespace sheaf::paths

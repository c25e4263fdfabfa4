#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/schema.h"
#include "procedure/kernel/reads.h"

// The bound form of a match-compute statement. Pattern variables and block-local values are columns, whose slots are
// distinct within a step. Everything else is read through reads.h.

namespace sheaf::procedure {

struct BlockStatement;
using Block = std::vector<BlockStatement>;

enum class Action : std::uint8_t {
  SetLocal,  ///< Slot `target` takes `values[0]`, which has the local's type. A declaration is one too.
  /// `+=`: aggregator `target` takes `values[0]`, from `make_operand`. It shows at once if `node` is the column of the
  /// PER NODE variable, after the block for any other node, and after the whole step for a global aggregator.
  Combine,
  Assign,    ///< `=`, likewise, but only in PER NODE and on its variable.
  Clear,     ///< Back to the start value, or to empty. Only in PER NODE and on its variable.
  If,        ///< `blocks[i]` runs where `values[i]` is the first that is true. One block more is the ELSE.
  While,     ///< `blocks[0]` runs while `values[0]` is true.
  Break,     ///< Only within a While of the same PER block.
  Continue,  ///< Likewise.
  Export,    ///< Appends `values`, which have the columns' types, to table `target`.
  Log,       ///< Writes the text of `values`, joined, at `level`. At `fatal`, the procedure fails with that text.
};

struct BlockStatement {
  Action action = Action::SetLocal;
  std::uint32_t target = 0;
  ExprPtr node;  ///< Whose aggregator changes: a NODE, or an INT64 id. Null for a global one.
  std::vector<ExprPtr> values;
  std::vector<Block> blocks;
  std::string level;
  std::optional<Span> span;
};

/// Runs once for each distinct node that `node` is bound to in a match, and reads no other pattern variable. It sees
/// its own changes through the variable at once, but through `NODE(x)` the values from before the block.
struct PerNode {
  Slot node = 0;
  Block block;
};

/// `SET set = v` or `SET set |= v` in FINALLY.
struct SetUpdate {
  SetId set = 0;
  Slot node = 0;
  bool adds = false;
};

struct StepNode {
  Slot slot = 0;
  TableSet tables;
};

/// One way to get from the first node to the second. A pattern of any direction has two for a table.
struct StepArc {
  TableId table = 0;
  Direction direction = Direction::Forward;
  bool skips_loops = false;  ///< The other direction has matched the self-loops already.
};

struct MatchStep {
  /// One node, or the two ends of an edge, with distinct slots. None if the matches come from outside.
  std::vector<StepNode> nodes;
  Slot edge = 0;
  /// Those whose ends are not in the nodes' tables are ignored.
  std::vector<StepArc> arcs;
  /// For matches from outside: the slot of each of their columns.
  std::vector<Slot> columns;

  /// A BOOL, or null: all of WHERE, property filters, and labels that the tables do not decide. A conjunct `v IN set`
  /// makes that set a frontier.
  ExprPtr condition;
  Block per_path;
  std::vector<PerNode> per_node;
  std::vector<SetUpdate> finally;
};

}  // namespace sheaf::procedure

#pragma once

#include "procedure/kernel/hop.h"

// The typed loops over an adjacency. `safe_magnitude` has ruled out NaN messages and overflow.
//
// Lists are short and of any length, so a loop over one ends in a branch that is mispredicted, and that keeps the
// processor from overlapping the misses in the cache. Hence the loops that read far nodes run flat over a run of edges,
// and those that know of lists touch only what is in the cache.

namespace sheaf::procedure {

/// The positions of one node's edges.
struct EdgeRange {
  Row begin;
  Row end;
};

/// What an edge must pass, by what is known of its far node.
struct Guard {
  enum class Kind : std::uint8_t { None, Integer, Float, Flag, Bit };
  Kind kind = Kind::None;
  /// By row of the far table: numbers, bytes or bits.
  const void* far_values = nullptr;
  Orders holds = 0;     ///< For numbers.
  bool wanted = false;  ///< For flags and bits.
};

/// Lists the edges of some nodes that pass a guard.
struct Push {
  EdgeRange* ranges;  ///< For each node. Those that are done in part are moved on.
  Row next;           ///< The first node that is not done.
  Row nodes;
  const Row* neighbors;
  Guard guard;
  const Word* sent;  ///< For each node.
  Weighting weighting;
  const Word* weights;
  Cell far_first;
  // For each edge that is listed, with a Buffer's padding.
  Row* parents;
  Row* positions;
  Cell* far;
  std::uint8_t* passes;
};
/// Gives the number listed, which is at most `room`.
Row push_edges(Push& push, Row room);
/// The messages of the edges that were listed last.
void make_messages(const Push& push, Row count, bool is_float, Word* messages);

enum class Reduction : std::uint8_t { Any, Count, Sum, Min, Max, List, LeastId, GreatestId };

/// Combines what comes over the edges of each of some nodes.
struct Pull {
  const NodeBatch& nodes;
  const Link& link;
  /// By row of the far table. Null if all nodes send.
  const std::uint64_t* senders;
  const Word* sent;  ///< By row of the far table.
  Weighting weighting;
  const Word* weights;
  // By row of the batch, and combined with what is there.
  Word* results;
  std::uint8_t* found;      ///< Whether anything came.
  bool needs_found = true;  ///< If not, `found` may be left as it is.
};

/// The lists of consecutive nodes, which are consecutive too.
struct ListRun {
  explicit ListRun(const Pull& pull)
      : row(pull.nodes.rows.begin_row()),
        nodes(pull.nodes.rows.end_row() - row),
        offsets(pull.link.adjacency.offsets + (pull.nodes.cells.first + row - pull.link.near_first)) {}

  /// Whether it pays to take the nodes between the selected ones too.
  static bool suits(const Pull& pull) {
    const Selection& rows = pull.nodes.rows;
    return pull.nodes.cells.list == nullptr && rows.size() >= (rows.end_row() - rows.begin_row()) / 2;
  }

  Row row;
  Row nodes;
  const Row* offsets;
};

/// Whether it takes every edge of consecutive nodes, and those only.
inline bool takes_run(const Pull& pull) {
  return pull.senders == nullptr && !pull.link.skips_loops && pull.nodes.cells.list == nullptr &&
         pull.nodes.rows.is_dense();
}

/// Writes the messages of the positions from `begin` up to `end` of a link that takes a run and is not weighted.
void fetch_words(const Pull& pull, std::size_t begin, std::size_t end, Word* messages);

/// What `results` start as.
Word identity_of(Reduction reduction, bool is_float);
/// Gives about how many edges it has read. `Any` has no results, and the ids are for all nodes only. Unless all
/// nodes send, no message of a Min or a Max is its identity.
std::uint64_t pull_edges(const Pull& pull, Reduction reduction, bool is_float);

/// Writes the messages of one batch's links, which are not weighted, to a Buffer's `elements`, node after node. The
/// results are the places of the nodes' first, and may change.
void list_messages(std::span<const Pull> pulls, Word* elements);

}  // namespace sheaf::procedure

#pragma once

#include <vector>

#include "procedure/kernel/node_scan.h"
#include "procedure/kernel/row_program.h"

namespace sheaf::procedure {

/// One adjacency that leads from one end of a pattern to the other.
struct Link {
  TableId edges = 0;
  Direction direction = Direction::Forward;
  TableId near = 0;
  TableId far = 0;
  Cell near_first = 0;
  Cell far_first = 0;
  bool skips_loops = false;
  Adjacency adjacency;  ///< As far as it has been pinned.
};

/// Sets the flag of each node that has an edge.
void flag_edges(const Link& link, Cells cells, std::size_t count, std::uint8_t* flags);

/// The edges of a one-hop pattern, as seen from one of its ends.
class Side {
 public:
  Side(Variables& variables, const MatchStep& step, End end);

  /// Those of the end's tables that have links.
  [[nodiscard]] const TableSet& tables() const { return tables_; }
  [[nodiscard]] std::span<const Link> links() const { return links_; }
  /// An estimate, which needs no adjacency.
  [[nodiscard]] std::uint64_t edges() const { return edges_; }
  [[nodiscard]] std::uint64_t nodes(const ActiveSet* among) const {
    return among != nullptr ? std::min<std::uint64_t>(nodes_, among->size()) : nodes_;
  }

  void pin(AdjacencyPart part);
  /// About how many edges leave the nodes of `among`, which may be null.
  std::uint64_t edges_of(ActiveSet* among);
  /// The rows whose node has an edge. The offsets are pinned.
  [[nodiscard]] Selection with_edges(const NodeBatch& nodes) const;

 private:
  Topology& topology_;
  TableSet tables_;
  std::vector<Link> links_;
  std::optional<AdjacencyPart> pinned_;
  std::uint64_t nodes_ = 0;
  std::uint64_t edges_ = 0;
  std::uint64_t most_degree_ = 0;
};

}  // namespace sheaf::procedure

#pragma once

#include <deque>

#include "virtual/link.h"
#include "virtual/nodes.h"

namespace sheaf::virt {

/// Finds the nodes at one end of an edge table's rows, for one statement.
class EdgeEnd {
 public:
  /// The node of each of some rows, or `no_row`.
  struct Found {
    const Row* by_row = nullptr;
    std::shared_ptr<const void> owner;
    bool may_have_gaps = true;
    /// If the rows lie close together: a range that holds them, all of which can be read.
    std::optional<RowRange> window;
  };

  /// The arguments but `work` must outlive it.
  EdgeEnd(const Relation& edges, const EndModel& model, const std::deque<Nodes>& nodes, IndexCache& cache,
          const WorkContext& work);

  [[nodiscard]] const Nodes& nodes() const { return nodes_; }
  [[nodiscard]] const std::string& name() const { return link_.key(); }
  [[nodiscard]] bool is_same_row() const { return keys_ == nullptr; }
  /// Every row is its own node.
  [[nodiscard]] bool is_identity() const { return is_same_row() && !nodes_.may_have_holes(); }
  /// No row finds two nodes.
  [[nodiscard]] bool is_to_one() const { return to_one_; }
  /// Null for the same row.
  [[nodiscard]] const Keys* keys() const { return keys_; }

  /// These give the first node where there are several. A row that is a hole has none.
  [[nodiscard]] Found find(const ElementRows& rows) const;
  [[nodiscard]] Found find_all(const Crew& crew) const;

  /// What has been worked out by earlier statements.
  struct Progress {
    bool has_keys = true;
    bool has_link = false;
    std::uint64_t uses = 0;
  };
  [[nodiscard]] Progress progress() const;
  [[nodiscard]] bool is_complete() const;
  void release() const;

 private:
  [[nodiscard]] std::string describe(const std::deque<Nodes>& nodes) const;
  [[nodiscard]] IndexCache::Tables tables(const std::deque<Nodes>& nodes) const;
  const Keys* find_keys(IndexCache& cache);
  void resolve(RowRange rows, Row* found) const;
  [[nodiscard]] Found find_few(const ElementRows& rows, RowRange window) const;
  void look_up(std::span<const VectorPtr> key, const Selection& rows, Row* found) const;

  const Relation& edges_;
  const EndModel& model_;
  const Nodes& nodes_;
  WorkContext work_;
  std::vector<const Nodes*> rivals_;
  std::vector<ExprPtr> child_;
  std::optional<Keys> own_keys_;
  const Keys* keys_;
  bool to_one_;
  /// Otherwise the link would take too much of the budget, and a scan works out each batch anew.
  bool keeps_link_;
  Lease<Link> link_;
};

}  // namespace sheaf::virt

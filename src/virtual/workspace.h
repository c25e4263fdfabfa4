#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "lake/table_cache.h"
#include "virtual/model.h"

namespace sheaf::virt {

class IndexCache;

/// What one database keeps about outside tables between statements: the open tables, and the indexes over them, which
/// last as long as their tables' versions do and no query needs their memory. Threads share it.
class Workspace {
 public:
  explicit Workspace(const std::shared_ptr<MemoryBudget>& budget);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  [[nodiscard]] lake::TableCache& tables() { return tables_; }
  /// As `tables().open`, but a table that was read into memory is kept too, until memory is short.
  lake::TablePtr open(std::span<const std::string> locations, const Record& options, const WorkContext& work);

  /// The graph for one statement, during which `work` builds the indexes that it turns out to need. Making it reads no
  /// data but to learn whether the parents of each `Match::Every` are unique, so give it only the joins that are
  /// wanted.
  ///
  /// Equal models over the same versions have the same shape, until an index or a column that a plan would have had to
  /// pay for is built or dropped.
  std::shared_ptr<const GraphSnapshot> snapshot(GraphModel model, const WorkContext& work);

  /// Whether no two rows that have no null in `key` are equal in it. Worked out once for each version of the table.
  bool is_unique(const Relation& rows, std::span<const ExprPtr> key, const WorkContext& work);

  /// A table in memory that is worked out from others, kept under `key`, which must name their versions. It is dropped
  /// when memory is short, or once one of `sources` is gone. `make` may use the workspace.
  lake::TablePtr derived(const std::string& key, const std::function<lake::TablePtr()>& make,
                         std::span<const lake::TablePtr> sources = {});

 private:
  lake::TableCache tables_;
  std::shared_ptr<IndexCache> indexes_;
};

}  // namespace sheaf::virt

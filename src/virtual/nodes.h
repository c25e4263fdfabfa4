#pragma once

#include "virtual/keys.h"

namespace sheaf::virt {

/// One node table of a virtual graph, for one statement.
class Nodes {
 public:
  /// `model` must outlive it.
  Nodes(const NodeModel& model, IndexCache& cache, const WorkContext& work);

  [[nodiscard]] const NodeModel& model() const { return model_; }
  [[nodiscard]] const lake::Table& table() const { return *model_.rows.table; }
  /// Null if the table has no key.
  [[nodiscard]] const Keys* keys() const { return keys_ ? &*keys_ : nullptr; }
  /// Tells its live rows from those of others.
  [[nodiscard]] std::string name() const;

  [[nodiscard]] bool may_have_holes() const { return keeps_min() || virt::may_have_holes(model_.rows); }
  [[nodiscard]] Selection without_holes(const ElementRows& rows) const;

  /// A small table has its key checked whenever it is read, since that costs next to nothing.
  void check_if_small() const;

 private:
  [[nodiscard]] bool keeps_min() const { return keys_ && !model_.keep_min.empty(); }

  const NodeModel& model_;
  std::optional<Keys> keys_;
  mutable std::atomic<bool> is_checked_{false};
};

}  // namespace sheaf::virt

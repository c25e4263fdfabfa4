#include "store/follower.h"

namespace sheaf {

Follower::Follower(const std::string& path, MemoryBudget* budget) : budget_(budget), directory_(path, true) {
  latest();
}

CatalogPtr Follower::latest() {
  const std::scoped_lock lock(mutex_);
  const BudgetScope scope(budget_);
  if (log_offset_ != 0 && !directory_.has_changed()) {
    const LoggedCommits commits = directory_.log().read_after(log_offset_);
    catalog_ = replay_commits(catalog_, commits);
    log_offset_ = commits.end;
    return catalog_;
  }
  log_offset_ = 0;
  const CatalogPtr checkpointed = catalog_of(*directory_.read(), catalog_.get());
  const LoggedCommits commits = directory_.log().read_all();
  catalog_ = replay_commits(checkpointed, commits);
  log_offset_ = commits.end;
  return catalog_;
}

}  // namespace sheaf

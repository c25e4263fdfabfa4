#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <vector>

#include "store/catalog.h"
#include "store/directory.h"

namespace sheaf {

/// Commits that share one sync.
struct CommitGroup {
  std::vector<GraphChanges> commits;
  CatalogPtr catalog;  ///< After the last of them.
  bool is_done = false;
  std::exception_ptr failure;
};
using CommitGroupPtr = std::shared_ptr<CommitGroup>;

/// What the next writer builds on. It may not be durable yet, and nothing built on it outlasts its failure.
struct Head {
  CatalogPtr catalog;
  CommitGroupPtr group;  ///< Null if it is known to be durable.
};

/// Takes a writable database from one state to the next, and shows readers only what is durable.
///
/// A writer hands in its commit, gives up its turn and then waits. Whoever waits while nobody syncs writes out all that
/// has been handed in, so writers that commit during one sync share the next.
class Committer {
 public:
  /// Creates or recovers the database. An empty `path` makes one in memory.
  Committer(const std::string& path, const StoreOptions& options);

  /// Where segments go; empty for memory.
  [[nodiscard]] const std::string& path() const { return path_; }

  // For any thread.
  [[nodiscard]] CatalogPtr latest() const;
  /// Returns when the group, which may be null, is durable, or throws its failure.
  void wait_for(const CommitGroupPtr& group);
  /// Waits as `wait_for` does, whatever the outcome.
  void settle(const CommitGroupPtr& group);
  /// Whether the changes since the last checkpoint have reached `share` of what makes the next one due.
  [[nodiscard]] bool is_checkpoint_due(double share = 1) const;

  // For the writer whose turn it is.
  [[nodiscard]] Head head() const;
  /// Whether `hand_in` may be used. If not, a commit must be a checkpoint.
  [[nodiscard]] bool has_usable_log() const;
  /// Numbers `next`, which is `base` with `changes`, and makes it the head.
  [[nodiscard]] CommitGroupPtr hand_in(const Head& base, std::shared_ptr<Catalog> next, GraphChanges changes);
  /// Commits `next`, which was built on `base`, as a checkpoint.
  void commit_as_checkpoint(const Head& base, Catalog next, const WorkContext& work);
  /// Does nothing if the log is empty. After a failure the next is not due until as much has changed again.
  void checkpoint(const WorkContext& work);
  void remove_unused_files() noexcept;

 private:
  void write_group(std::unique_lock<std::mutex>& lock);
  void write_checkpoint(const Catalog& catalog, const WorkContext& work);
  [[nodiscard]] std::uint64_t log_limit(const Manifest& manifest) const;

  StoreOptions options_;
  std::optional<Directory> directory_;
  std::string path_;
  std::uint64_t last_version_ = 0;  // A failed commit may have been seen, so its number is not used again.

  mutable std::mutex mutex_;
  std::condition_variable group_done_;
  CatalogPtr durable_;
  Head head_;
  CommitGroupPtr open_group_;  // Handed in, and not yet being written.
  bool is_writing_group_ = false;
  bool is_in_doubt_ = false;
  std::uint64_t log_bytes_ = 0;  // In memory, what a log would hold.
  std::uint64_t log_limit_ = 0;
  std::uint64_t failed_at_bytes_ = 0;  // Of the log, when a checkpoint last failed.
};

}  // namespace sheaf

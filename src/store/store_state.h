#pragma once

#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "store/committer.h"
#include "store/follower.h"
#include "store/writer_queue.h"

namespace sheaf {

/// What a store and its transactions share: the files, the queue of writers, and the thread that checkpoints.
class StoreState {
 public:
  StoreState(const std::string& path, const StoreOptions& options);
  /// Lets go of the files. From then on only `end_turn` works, and it alone may be running.
  void close() noexcept;

  /// Empty for a database in memory.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] CatalogPtr latest();
  [[nodiscard]] Committer& committer();

  void take_turn(const WorkContext& work, std::chrono::milliseconds timeout);
  /// `wrote_files` says that there may be files to remove.
  void end_turn(bool wrote_files) noexcept;

  void checkpoint(const WorkContext& work, std::chrono::milliseconds timeout);
  void checkpoint_if_due() noexcept;

 private:
  void require_open() const;
  void require_writable() const;
  void run_checkpoints();
  void try_checkpoint() noexcept;

  StoreOptions options_;
  std::string path_;
  pid_t process_;
  WriterQueue writers_;
  std::atomic<bool> is_closed_{false};
  std::unique_ptr<Follower> follower_;  // One of these two until the store is closed.
  std::unique_ptr<Committer> committer_;

  std::mutex mutex_;  // Also keeps `close` and `end_turn` apart.
  std::condition_variable checkpoint_due_;
  bool is_checkpoint_due_ = false;
  Cancellation stop_waiting_;
  std::thread checkpointer_;  // Started when first needed.
};

}  // namespace sheaf

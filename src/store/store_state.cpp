#include "store/store_state.h"

#include <unistd.h>

#include <boost/scope/scope_exit.hpp>

namespace sheaf {

StoreState::StoreState(const std::string& path, const StoreOptions& options) : options_(options), process_(::getpid()) {
  if (options.read_only && !path.empty()) {
    follower_ = std::make_unique<Follower>(path, options.budget);
    path_ = follower_->path();
  } else {
    committer_ = std::make_unique<Committer>(path, options);
    path_ = committer_->path();
  }
}

void StoreState::close() noexcept {
  if (::getpid() != process_) {
    // A forked child has a stale copy of the state and no copy of the thread.
    if (checkpointer_.joinable()) checkpointer_.detach();
    is_closed_ = true;
    return;
  }
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    stop_waiting_.request();
    checkpoint_due_.notify_one();
  }
  if (checkpointer_.joinable()) checkpointer_.join();

  // This needs no turn: a transaction that still has it can no longer commit.
  const std::scoped_lock lock(mutex_);
  if (committer_ && !path_.empty()) {
    constexpr double worth_sparing_the_next_open = 0.25;
    if (committer_->is_checkpoint_due(worth_sparing_the_next_open)) try_checkpoint();
    committer_->remove_unused_files();
  }
  committer_.reset();
  follower_.reset();
}

void StoreState::require_open() const {
  if (is_closed_) throw Error(status::connection_closed, "the database is closed");
}

void StoreState::require_writable() const {
  require_open();
  if (options_.read_only) throw Error(status::read_only, "the database is open read-only");
  if (!path_.empty() && ::getpid() != process_) {
    throw Error(status::locked, fmt::format("the database '{}' was opened for writing before a fork", path_),
                std::nullopt, "write in the parent process, and open the database read-only here");
  }
}

CatalogPtr StoreState::latest() {
  require_open();
  return follower_ ? follower_->latest() : committer_->latest();
}

Committer& StoreState::committer() {
  require_writable();
  return *committer_;
}

void StoreState::take_turn(const WorkContext& work, std::chrono::milliseconds timeout) {
  require_writable();
  writers_.enter(WriterQueue::Purpose::Transaction, work.cancellation, timeout);
}

void StoreState::end_turn(bool wrote_files) noexcept {
  if (wrote_files && ::getpid() == process_) {
    const std::scoped_lock lock(mutex_);
    if (committer_) committer_->remove_unused_files();
  }
  writers_.leave();
}

void StoreState::checkpoint(const WorkContext& work, std::chrono::milliseconds timeout) {
  require_writable();
  writers_.enter(WriterQueue::Purpose::Checkpoint, work.cancellation, timeout);
  const boost::scope::scope_exit turn([&] { end_turn(true); });
  committer_->checkpoint(work);
}

void StoreState::checkpoint_if_due() noexcept {
  if (!committer_->is_checkpoint_due()) return;
  const std::scoped_lock lock(mutex_);
  is_checkpoint_due_ = true;
  checkpoint_due_.notify_one();
  try {
    if (!checkpointer_.joinable()) checkpointer_ = std::thread([this] { run_checkpoints(); });
  } catch (const std::exception&) {
    // The commit that came before must stand. The next one tries again.
  }
}

void StoreState::run_checkpoints() {
  while (true) {
    {
      std::unique_lock lock(mutex_);
      checkpoint_due_.wait(lock, [&] { return is_checkpoint_due_ || is_closed_; });
      if (is_closed_) return;
      is_checkpoint_due_ = false;
    }
    if (!committer_->is_checkpoint_due()) continue;
    try {
      writers_.enter(WriterQueue::Purpose::Checkpoint, stop_waiting_, std::nullopt);
    } catch (const std::exception&) {
      continue;
    }
    const bool is_still_due = committer_->is_checkpoint_due();
    if (is_still_due) try_checkpoint();
    end_turn(is_still_due);
  }
}

void StoreState::try_checkpoint() noexcept {
  try {
    const BudgetScope scope(options_.budget);
    Scheduler this_thread(1);
    Cancellation never;
    committer_->checkpoint(
        {.scheduler = options_.scheduler != nullptr ? *options_.scheduler : this_thread, .cancellation = never});
  } catch (const std::exception&) {
    // The log still has every commit. A checkpoint that is asked for reports the cause.
  }
}

}  // namespace sheaf

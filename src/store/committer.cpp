#include "store/committer.h"

#include <algorithm>

namespace sheaf {
namespace {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;

std::size_t layer_bytes(const Catalog& catalog) {
  std::size_t bytes = 0;
  for (const auto& entry : catalog.graphs) bytes += static_cast<const GraphVersion&>(*entry.second).layer_bytes();
  return bytes;
}

/// All threads of a group get its failure, and whoever catches an Error may change it.
[[noreturn]] void throw_own_copy(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    throw Error(error);
  }
}

}  // namespace

Committer::Committer(const std::string& path, const StoreOptions& options) : options_(options) {
  const BudgetScope scope(options.budget);
  if (!path.empty()) path_ = directory_.emplace(path, false).path();
  std::optional<Manifest> manifest = directory_ ? directory_->read() : std::nullopt;
  LoggedCommits commits;
  if (manifest) {
    commits = directory_->log().recover();
    log_bytes_ = directory_->log().bytes();
  } else {
    manifest = Manifest{.version = 1, .graphs = {{std::string(home_graph), empty_graph(nullptr)}}};
    if (directory_) directory_->commit(*manifest);
  }
  remove_unused_files();
  durable_ = replay_commits(catalog_of(*manifest, nullptr), commits);
  head_ = {.catalog = durable_};
  last_version_ = durable_->version;
  log_limit_ = log_limit(*manifest);
}

/// A share of the stored size bounds what checkpoints write for each changed byte, and a cap the time of a recovery.
std::uint64_t Committer::log_limit(const Manifest& manifest) const {
  if (options_.checkpoint_bytes != 0) return options_.checkpoint_bytes;
  std::uint64_t stored = 0;
  for (const RegionPtr& region : encode_manifest(manifest).regions) stored += region->size();
  return std::clamp(stored / 4, mebibyte, 256 * mebibyte);
}

CatalogPtr Committer::latest() const {
  const std::scoped_lock lock(mutex_);
  return durable_;
}

Head Committer::head() const {
  const std::scoped_lock lock(mutex_);
  return head_;
}

bool Committer::has_usable_log() const {
  const std::scoped_lock lock(mutex_);
  return !is_in_doubt_;
}

bool Committer::is_checkpoint_due(double share) const {
  const std::scoped_lock lock(mutex_);
  if (log_limit_ == UINT64_MAX || log_bytes_ == 0) return false;
  if (static_cast<double>(log_bytes_ - failed_at_bytes_) >= share * static_cast<double>(log_limit_)) return true;
  // Short records can make a large layer, as when a hub is deleted.
  return options_.budget != nullptr && log_bytes_ > 2 * failed_at_bytes_ &&
         layer_bytes(*durable_) > options_.budget->limit() / 4;
}

CommitGroupPtr Committer::hand_in(const Head& base, std::shared_ptr<Catalog> next, GraphChanges changes) {
  next->version = ++last_version_;
  std::uint64_t bytes = 0;
  for (const auto& entry : changes) bytes += entry.second.size();

  // `base` keeps the catalog that this replaces alive, so nothing large is freed while readers are locked out.
  const std::scoped_lock lock(mutex_);
  if (base.group && base.group->failure) throw_own_copy(base.group->failure);
  if (directory_) {
    if (!open_group_) open_group_ = std::make_shared<CommitGroup>();
    open_group_->commits.push_back(std::move(changes));
    open_group_->catalog = next;
  } else {
    durable_ = next;
    log_bytes_ += bytes;
  }
  head_ = {.catalog = std::move(next), .group = open_group_};
  return open_group_;
}

void Committer::settle(const CommitGroupPtr& group) {
  if (!group) return;
  std::unique_lock lock(mutex_);
  while (!group->is_done) is_writing_group_ ? group_done_.wait(lock) : write_group(lock);
}

void Committer::wait_for(const CommitGroupPtr& group) {
  settle(group);
  if (group && group->failure) throw_own_copy(group->failure);
}

void Committer::write_group(std::unique_lock<std::mutex>& lock) {
  const CommitGroupPtr group = std::exchange(open_group_, nullptr);
  is_writing_group_ = true;
  lock.unlock();
  std::exception_ptr failure;
  try {
    directory_->log().append(std::exchange(group->commits, {}), group->catalog->version);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  CatalogPtr obsolete = std::move(group->catalog);
  group->is_done = true;
  group->failure = failure;
  if (failure) {
    if (const CommitGroupPtr built_on_it = std::exchange(open_group_, nullptr)) {
      built_on_it->is_done = true;
      built_on_it->failure = failure;
    }
    head_ = {.catalog = durable_};
    is_in_doubt_ = directory_->is_in_doubt();
  } else {
    durable_.swap(obsolete);
    log_bytes_ = directory_->log().bytes();
  }
  is_writing_group_ = false;
  group_done_.notify_all();
  lock.unlock();
  obsolete.reset();
  lock.lock();
}

void Committer::commit_as_checkpoint(const Head& base, Catalog next, const WorkContext& work) {
  wait_for(base.group);
  next.version = ++last_version_;
  write_checkpoint(next, work);
}

void Committer::checkpoint(const WorkContext& work) {
  settle(head().group);
  std::unique_lock lock(mutex_);
  if (log_bytes_ == 0 && !is_in_doubt_) return;
  failed_at_bytes_ = log_bytes_;  // Until it has succeeded.
  lock.unlock();
  write_checkpoint(*latest(), work);
}

void Committer::write_checkpoint(const Catalog& catalog, const WorkContext& work) {
  const Manifest manifest = fold_catalog(catalog, path_, work);
  CatalogPtr next = catalog_of(manifest, &catalog);
  const std::uint64_t limit = log_limit(manifest);
  work.cancellation.check();
  try {
    if (directory_) directory_->commit(manifest);
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    is_in_doubt_ = directory_->is_in_doubt();
    throw;
  }
  const std::scoped_lock lock(mutex_);
  head_ = {.catalog = next};
  durable_.swap(next);  // The old one is unmapped after the lock is released.
  is_in_doubt_ = false;
  log_bytes_ = failed_at_bytes_ = 0;
  log_limit_ = limit;
}

void Committer::remove_unused_files() noexcept {
  if (directory_) directory_->remove_unused();
}

}  // namespace sheaf

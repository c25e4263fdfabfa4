#pragma once

#include "remote/description.h"

namespace sheaf::remote {

/// The database of a storage service, for a query process. Any thread may call it.
class RemoteStore {
 public:
  struct Options {
    Dialer dial;
    std::shared_ptr<MemoryBudget> budget;
    std::size_t cache_limit = 0;
    bool read_only = false;
  };

  /// Throws if the service cannot be reached.
  explicit RemoteStore(Options options);
  ~RemoteStore();
  RemoteStore(const RemoteStore&) = delete;
  RemoteStore& operator=(const RemoteStore&) = delete;

  /// No earlier than any commit that was acknowledged before the call. Under a lease it takes no round trip.
  [[nodiscard]] CatalogPtr catalog();
  [[nodiscard]] View latest();
  /// The last view, however old, of a link that is not known to be lost. It connects again if need be.
  [[nodiscard]] View attached();

  void checkpoint(const WorkContext& work, std::chrono::milliseconds timeout);
  void require_writable() const;

 private:
  [[nodiscard]] bool has_lease() const;
  View refresh();
  std::optional<Error> connect();

  const Options options_;

  std::mutex mutex_;
  View view_;
  std::uint64_t lease_ = 0;
  std::chrono::nanoseconds lease_end_{};
  std::uint64_t view_refresh_ = 0;  // The one that gave `view_`.

  std::timed_mutex refreshing_;  // Before the other.
  std::atomic<std::uint64_t> refreshes_{0};
  /// The last attempt, under `mutex_`. It has its own thread, so that statements can share it and can stop waiting.
  std::shared_future<std::optional<Error>> connecting_;
};

}  // namespace sheaf::remote

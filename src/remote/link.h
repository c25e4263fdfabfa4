#pragma once

#include <future>
#include <set>
#include <thread>

#include "base/cancellation.h"
#include "remote/answer.h"
#include "remote/protocol.h"

namespace sheaf::remote {

/// Opens one more stream to the storage service.
using Dialer = std::function<std::unique_ptr<wire::Channel>()>;

/// A query process's streams to one run of a storage service. If any fails, the link is lost for good, and with it all
/// that was learned through it: snapshots, leases, transactions and cached pieces. Any thread may call it.
class Link {
 public:
  /// One stream. Its requests are answered in order.
  struct Line;
  using LinePtr = std::shared_ptr<Line>;
  using Write = std::function<void(Encoder&)>;

  /// Replies are charged to `budget`.
  Link(Dialer dial, std::shared_ptr<MemoryBudget> budget);
  ~Link();
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  /// The least busy of the lines that reads share.
  LinePtr shared_line();
  /// A line for requests that may wait for other writers. The service knows it is not abandoned until it is given back.
  LinePtr take_line();
  void give_back(LinePtr line) noexcept;

  /// If it throws, nothing was sent: `status::limit_exceeded` if the request is too large.
  wire::Channel::RequestId send(const LinePtr& line, Op op, const Write& write, const std::shared_ptr<Answer>& answer);

  /// What a caller does while it waits.
  struct Attendance {
    /// It is passed on to the service, whose reply still decides unless it has fallen silent. Null: the thread's.
    Cancellation* cancellation = nullptr;
    /// Makes the part of the request that the service wishes for. It does not throw.
    std::function<Message(std::size_t wish, std::size_t most_bytes)> grant;
    /// The request cannot be undone, so giving up on it is `status::connection_failure`.
    bool is_final = false;
  };
  /// Waits for the answer to a request that was sent, and throws its failure. The answer may still be read after this
  /// has thrown.
  void attend(const LinePtr& line, wire::Channel::RequestId request, Answer& answer, const Attendance& attendance);
  /// Both of the above. `read` runs on another thread, and must own what it touches.
  void call(const LinePtr& line, Op op, const Write& write, std::function<void(Decoder&)> read,
            Cancellation* cancellation = nullptr);

  [[nodiscard]] bool is_lost() const { return is_lost_.load(std::memory_order_acquire); }
  /// Throws `status::connection_failure` if it is lost.
  void check() const;
  /// `cause` is the failure of whatever is in flight.
  void lose(const Error& cause) noexcept;
  /// Gives up the leases first, so that no commit waits for them to run out.
  void close() noexcept;

  /// The number up to which leases are not to be trusted.
  [[nodiscard]] std::uint64_t revoked() const { return revoked_; }
  /// Tells of a lease that the service has given.
  void note_lease(std::uint64_t number);
  /// Stops trusting all leases that were noted, and returns `revoked()`.
  std::uint64_t give_up_leases();
  void unpin(std::uint64_t snapshot) noexcept;

 private:
  struct Inbound;
  class Watch;

  LinePtr open_line();
  LinePtr wait_for_new_line();
  [[nodiscard]] bool is_silent() const;
  void receive(Inbound& inbound, Answer& answer, Message message, bool counts) noexcept;
  void keep();
  void send_heartbeat(const std::shared_ptr<Answer>& answer);
  void tend_lines();

  const Dialer dial_;
  const std::shared_ptr<MemoryBudget> budget_;
  std::uint64_t key_ = 0;
  std::atomic<bool> is_lost_{false};
  std::atomic<unsigned> missed_beats_{0};
  std::atomic<std::uint64_t> revoked_{0};
  std::atomic<std::uint64_t> last_lease_{0};

  mutable std::mutex mutex_;
  std::condition_variable wake_keeper_;
  std::optional<Error> loss_;
  LinePtr control_;
  std::vector<LinePtr> lines_;  // All that are open.
  std::vector<LinePtr> shared_;
  std::size_t being_opened_ = 0;  // For `shared_`.
  std::vector<LinePtr> spare_;
  std::set<std::shared_ptr<Answer>> in_flight_;
  std::vector<std::uint64_t> unpinned_;
  bool has_news_ = false;
  std::thread keeper_;
  std::vector<std::future<void>> openers_;  // Last, as its end waits for them.
};

}  // namespace sheaf::remote

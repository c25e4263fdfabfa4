#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>

#include "remote/codec.h"

namespace sheaf::remote {

/// The reply to one request, on its way. It is read on the thread that receives it, so it must not own its Link. Once
/// it is done it never changes.
class Answer {
 public:
  virtual ~Answer() = default;

  [[nodiscard]] bool is_done() const { return is_done_.load(std::memory_order_acquire); }
  /// Null unless it is done and has failed.
  [[nodiscard]] const Error* failure() const { return is_done() && failure_ ? &*failure_ : nullptr; }

  /// Returns once it is done. Until then it throws NotReady if the thread has Retries, and else waits.
  void await();
  /// Waits until it is done or the service wants something, which is then returned.
  std::optional<std::size_t> wait_for(std::chrono::milliseconds time);

  // For the Link. Once one has thrown or settled, the others do nothing more.

  /// False if it was too late, and the message was not read.
  bool deliver(Decoder& in);
  void succeed() noexcept;
  void fail(const Error& error) noexcept;

 protected:
  /// Takes each part, and then the last.
  virtual void read(Decoder& in) = 0;
  /// Follows the last part.
  virtual void finish() {}
  /// For `wait_for`.
  void pass_on_wish(std::size_t wish);

 private:
  void settle();

  std::mutex delivering_;
  std::optional<Error> failure_;
  std::atomic<bool> is_done_{false};

  /// Shared with whoever is suspended.
  struct Waiting {
    std::mutex mutex;
    std::condition_variable changed;
    bool is_over = false;
    std::optional<std::size_t> wish;
    std::vector<std::function<void()>> wakers;
  };
  const std::shared_ptr<Waiting> waiting_ = std::make_shared<Waiting>();
};

/// `reader` may refer to the variables of a caller that stays until the answer is done.
class AnswerTo final : public Answer {
 public:
  explicit AnswerTo(std::function<void(Decoder&)> reader = nullptr) : read_(std::move(reader)) {}

 private:
  void read(Decoder& in) override {
    if (read_) read_(in);
  }
  std::function<void(Decoder&)> read_;
};

/// Behind `storage_traffic`.
struct Traffic {
  std::atomic<std::uint64_t> round_trips{0};
  std::atomic<std::uint64_t> bytes_sent{0};
  std::atomic<std::uint64_t> bytes_received{0};
  std::atomic<std::uint64_t> suspensions{0};

  static Traffic& of_process();
};

}  // namespace sheaf::remote

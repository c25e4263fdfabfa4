#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>

#include "server/service.h"
#include "server/sql/allowance.h"
#include "server/sql/batches.h"

namespace sheaf::server {

/// The batches of one statement, on their way from the thread that runs it to the call that sends them. The statement
/// waits while they fill the window.
class Answer {
 public:
  using Clock = ClientSession::Clock;

  Answer(std::size_t window_bytes, Allowance& allowance) : window_bytes_(window_bytes), allowance_(allowance) {}

  /// Adds the rows of `reader`. While another statement waits for `session`, they are kept instead of waited for, since
  /// the client may not read on until that one has run.
  void add(arrow::RecordBatchReader& reader, const ClientSession& session);
  /// `changes` stands in for the count of rows if there are no columns.
  void finish(std::exception_ptr failure, std::int64_t changes);

  /// Waits until the statement has ended or filled the window, and says whether it has. Throws its error.
  bool await(const Monitor& monitor, std::optional<Clock::duration> patience);
  /// Waits for it. Throws the statement's error.
  SchemaPtr await_schema(const Monitor& monitor);
  /// Null at the end. Throws the statement's error after the batches that came before it.
  Batch next(const Monitor& monitor);

  /// Drops the batches and stops the statement.
  void cancel();
  [[nodiscard]] bool is_cancelled() const { return cancelled_; }
  /// True for the first caller only.
  [[nodiscard]] bool claim() { return !claimed_.exchange(true); }
  /// How long it has waited to be claimed while it had something to give.
  [[nodiscard]] Clock::duration unclaimed_time() const;

  /// Null until it is known.
  [[nodiscard]] SchemaPtr schema() const;
  /// -1 until the statement has ended.
  [[nodiscard]] std::int64_t total_rows() const;

 private:
  struct Entry {
    Batch batch;
    std::size_t bytes = 0;
    Allowance::Hold hold;
  };

  void push(Batch batch, std::size_t bytes, const ClientSession& session);
  template <class Condition>
  bool wait(std::unique_lock<std::mutex>& lock, const Monitor& monitor, Clock::time_point until, Condition condition);

  std::size_t window_bytes_;
  Allowance& allowance_;
  std::atomic<bool> cancelled_{false};
  std::atomic<bool> claimed_{false};
  mutable std::mutex mutex_;
  std::condition_variable has_more_;
  std::condition_variable has_room_;
  SchemaPtr schema_;
  std::deque<Entry> queue_;
  std::size_t queued_bytes_ = 0;
  std::int64_t rows_ = 0;
  std::optional<Clock::time_point> ready_since_;  // When it first filled the window, or ended.
  bool has_reader_ = false;
  bool finished_ = false;
  std::exception_ptr failure_;
};

}  // namespace sheaf::server

#include "server/sql/answer.h"

#include <arrow/type.h>

namespace sheaf::server {
namespace {

constexpr std::chrono::milliseconds poll_period{20};

[[noreturn]] void throw_cancelled() { throw Error(status::cancelled, "the statement was cancelled"); }

}  // namespace

void Answer::add(arrow::RecordBatchReader& reader, const ClientSession& session) {
  {
    const std::scoped_lock lock(mutex_);
    if (!schema_) schema_ = reader.schema();
  }
  while (const Batch batch = value_of(reader.Next())) {
    for_each_message(batch, [&](Batch message, std::size_t bytes) { push(std::move(message), bytes, session); });
  }
}

void Answer::push(Batch batch, std::size_t bytes, const ClientSession& session) {
  Entry entry{.batch = std::move(batch), .bytes = bytes};
  std::unique_lock lock(mutex_);
  while (!cancelled_ && queued_bytes_ >= window_bytes_) {
    if (!ready_since_) {
      ready_since_ = Clock::now();
      has_more_.notify_all();
    }
    if (session.is_awaited()) {
      entry.hold = allowance_.take(bytes);
      break;
    }
    if (has_room_.wait_for(lock, poll_period) == std::cv_status::timeout) session.check();
  }
  if (cancelled_) throw_cancelled();
  rows_ += entry.batch->num_rows();
  queued_bytes_ += bytes;
  queue_.push_back(std::move(entry));
  // Until someone reads, only the end or a full window is worth waking for: a short answer then costs one wake-up.
  if (!has_reader_) return;
  lock.unlock();
  has_more_.notify_all();
}

void Answer::finish(std::exception_ptr failure, std::int64_t changes) {
  {
    const std::scoped_lock lock(mutex_);
    if (!schema_ && !failure) schema_ = arrow::schema(arrow::FieldVector());
    if (schema_ && schema_->num_fields() == 0) rows_ = changes;
    failure_ = std::move(failure);
    finished_ = true;
    if (!ready_since_) ready_since_ = Clock::now();
  }
  has_more_.notify_all();
}

template <class Condition>
bool Answer::wait(std::unique_lock<std::mutex>& lock, const Monitor& monitor, Clock::time_point until,
                  Condition condition) {
  while (!has_more_.wait_for(lock, poll_period, [&] { return cancelled_ || condition(); })) {
    if (!monitor(std::nullopt)) throw_cancelled();
    if (Clock::now() >= until) return false;
  }
  if (cancelled_) throw_cancelled();
  return true;
}

bool Answer::await(const Monitor& monitor, std::optional<Clock::duration> patience) {
  std::unique_lock lock(mutex_);
  const bool is_ready = wait(lock, monitor, patience ? Clock::now() + *patience : Clock::time_point::max(),
                             [&] { return ready_since_.has_value(); });
  if (failure_) std::rethrow_exception(failure_);
  return is_ready;
}

SchemaPtr Answer::await_schema(const Monitor& monitor) {
  std::unique_lock lock(mutex_);
  // A statement that ends soon is heard out, so that its error comes in place of the schema.
  if (!has_more_.wait_for(lock, poll_period, [&] { return cancelled_ || ready_since_; })) has_reader_ = true;
  wait(lock, monitor, Clock::time_point::max(), [&] { return finished_ || !queue_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
  has_reader_ = true;
  return schema_;
}

Batch Answer::next(const Monitor& monitor) {
  std::unique_lock lock(mutex_);
  wait(lock, monitor, Clock::time_point::max(), [&] { return finished_ || !queue_.empty(); });
  if (queue_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    return nullptr;
  }
  Batch batch = std::move(queue_.front().batch);
  queued_bytes_ -= queue_.front().bytes;
  queue_.pop_front();
  lock.unlock();
  has_room_.notify_one();
  return batch;
}

void Answer::cancel() {
  std::deque<Entry> dropped;
  {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    dropped.swap(queue_);
  }
  has_more_.notify_all();
  has_room_.notify_all();
}

Answer::Clock::duration Answer::unclaimed_time() const {
  const std::scoped_lock lock(mutex_);
  return ready_since_ && !claimed_ ? Clock::now() - *ready_since_ : Clock::duration();
}

SchemaPtr Answer::schema() const {
  const std::scoped_lock lock(mutex_);
  return schema_;
}

std::int64_t Answer::total_rows() const {
  const std::scoped_lock lock(mutex_);
  return finished_ ? rows_ : -1;
}

}  // namespace sheaf::server

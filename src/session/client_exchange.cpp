#include "session/client_exchange.h"

#include <algorithm>
#include <boost/scope/scope_exit.hpp>
#include <condition_variable>
#include <deque>

#include "remote/protocol.h"
#include "session/table_parts.h"

namespace sheaf::client {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t most_unread_messages = 4;

/// Takes messages from the channel's thread to the caller's. While it is full, the server is held back.
class Inbox {
 public:
  struct Arrival {
    wire::Reply message;
    bool is_last = false;
  };

  void push(Arrival arrival) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return arrivals_.size() < most_unread_messages || is_closed_; });
    if (is_closed_) return;
    arrivals_.push_back(std::move(arrival));
    lock.unlock();
    changed_.notify_all();
  }

  std::optional<Arrival> pop(Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_until(lock, deadline, [&] { return !arrivals_.empty(); })) return std::nullopt;
    Arrival arrival = std::move(arrivals_.front());
    arrivals_.pop_front();
    lock.unlock();
    changed_.notify_all();
    return arrival;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Arrival> arrivals_;
  bool is_closed_ = false;
};

/// Received bytes count against the budget for as long as any vector borrows them.
void charge(wire::Message& message, const std::shared_ptr<MemoryBudget>& budget) {
  if (message.buffers.empty()) return;
  const std::size_t bytes = remote::size_of(message);
  budget->charge(bytes);
  std::vector<std::shared_ptr<const void>> owners;
  for (wire::Buffer& buffer : message.buffers) owners.push_back(std::move(buffer.owner));
  const std::shared_ptr<const void> owner(
      budget.get(), [budget, bytes, owners = std::move(owners)](const void* /*unused*/) { budget->refund(bytes); });
  for (wire::Buffer& buffer : message.buffers) buffer.owner = owner;
}

class Exchange {
 public:
  Exchange(wire::Channel& channel, const Listeners& listeners, const std::shared_ptr<Resources>& resources)
      : channel_(channel), listeners_(listeners), resources_(resources) {
    outcome_.result = std::make_shared<ResultData>(ResultData{.resources = resources});
  }

  Outcome run(wire::Message request, const std::atomic<bool>& interrupted) {
    const auto inbox = std::make_shared<Inbox>();
    const boost::scope::scope_exit close([&] { inbox->close(); });
    id_ = channel_.send(std::move(request),
                        {.part = [inbox](wire::Message part) { inbox->push({.message = std::move(part)}); },
                         .done = [inbox](wire::Reply reply) { inbox->push({std::move(reply), true}); }});
    for (Clock::time_point next_look = Clock::now() + Cancellation::monitor_period;;) {
      if (std::optional<Inbox::Arrival> arrival = inbox->pop(next_look)) {
        const bool is_last = arrival->is_last;
        if (!take(*std::move(arrival)) || is_last) return std::move(outcome_);
      }
      if (interrupted) cancel();
      if (Clock::now() < next_look) continue;
      if (listeners_.monitor != nullptr && *listeners_.monitor && !is_cancelled_) {
        tell([&] {
          if (!(*listeners_.monitor)(fraction_)) cancel();
        });
      }
      next_look = Clock::now() + Cancellation::monitor_period;
    }
  }

 private:
  void cancel() {
    if (!std::exchange(is_cancelled_, true)) channel_.cancel(id_);
  }

  /// After a failure on this side, the rest of the answer is read only for its end.
  template <class Body>
  void tell(Body body) {
    try {
      if (!outcome_.thrown) body();
    } catch (...) {
      outcome_.thrown = std::current_exception();
      outcome_.result->chunks.clear();
      cancel();
    }
  }

  /// False if the answer cannot be followed any further.
  bool take(Inbox::Arrival arrival) {
    if (!arrival.message) {
      outcome_.failure = std::move(arrival.message).error();
      return false;
    }
    tell([&] { charge(*arrival.message, resources_->budget); });
    try {
      remote::Decoder in(*std::move(arrival.message), memory_);
      Item item = get(in, Item::End);
      for (; item < Item::More; item = get(in, Item::End)) read(item, in);
      remote::require(arrival.is_last == (item == Item::End), "an answer that ends out of turn");
      const bool in_transaction = arrival.is_last && in.flag();
      in.finish();
      if (arrival.is_last) outcome_.in_transaction = in_transaction;
    } catch (const Error& error) {
      outcome_.failure = Error(status::protocol_violation, error.message());
      return false;
    }
    if (!arrival.is_last) give_rows();
    return true;
  }

  void read(Item item, remote::Decoder& in) {
    switch (item) {
      case Item::Columns:
        remote::require(!std::exchange(has_columns_, true), "columns that come twice");
        outcome_.result->fields = std::make_shared<std::vector<Field>>(in.fields());
        break;
      case Item::Rows:
        return add_rows(in.chunk());
      case Item::Changes:
        outcome_.result->changes = in.number();
        break;
      case Item::Text:
        remote::require(listeners_.text != nullptr, "a document that was not asked for");
        return tell([&, text = in.text()] { (*listeners_.text)(text); });
      case Item::Description:
        outcome_.description = get_description(in);
        break;
      case Item::Log:
        return tell([&, level = in.string(), message = in.string()] {
          if (listeners_.log != nullptr && *listeners_.log) (*listeners_.log)(level, message);
        });
      case Item::Progress: {
        const std::uint32_t steps = in.below(static_cast<std::uint64_t>(progress_steps) + 2);
        fraction_ = steps == 0 ? std::nullopt : std::optional((steps - 1) / progress_steps);
        break;
      }
      case Item::WantTable:
        return send_table(in.below(listeners_.parameters != nullptr ? listeners_.parameters->size() : 0));
      case Item::Failure:
        outcome_.failure = in.error();
        break;
      case Item::More:
      case Item::End:
        break;
    }
  }

  void add_rows(Chunk chunk) {
    const auto fits = [&](const VectorPtr& column, const Field& field) {
      return column->type == field.type && column->size == chunk.size;
    };
    remote::require(has_columns_ && std::ranges::equal(chunk.columns, *outcome_.result->fields, fits),
                    "rows that do not fit their columns");
    if (!outcome_.thrown) outcome_.result->chunks.emplace_back(std::move(chunk));
  }

  void give_rows() {
    if (listeners_.rows == nullptr || outcome_.result->chunks.empty()) return;
    auto next = std::make_shared<ResultData>(ResultData{.resources = resources_, .fields = outcome_.result->fields});
    const Result part(std::exchange(outcome_.result, std::move(next)));
    outcome_.has_given_rows = true;
    tell([&] { (*listeners_.rows)(part); });
  }

  void send_table(std::size_t position) {
    if (is_cancelled_) return;
    if (!tables_) tables_.emplace(*listeners_.parameters);
    tell([&] { channel_.send_part(id_, tables_->next(position, channel_.largest_request() / 2)); });
  }

  wire::Channel& channel_;
  const Listeners& listeners_;
  const std::shared_ptr<Resources>& resources_;
  wire::Channel::RequestId id_ = 0;
  remote::StreamMemory memory_;
  Outcome outcome_;
  bool has_columns_ = false;
  bool is_cancelled_ = false;
  std::optional<double> fraction_;
  std::optional<TableSender> tables_;
};

}  // namespace

Outcome exchange(wire::Channel& channel, wire::Message request, const Listeners& listeners,
                 const std::shared_ptr<Resources>& resources, const std::atomic<bool>& interrupted) {
  return Exchange(channel, listeners, resources).run(std::move(request), interrupted);
}

}  // namespace sheaf::client

#include <fmt/format.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "wire/frame.h"

namespace sheaf::wire {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds poll_period{250};
/// How long a caller has to read why its stream ends.
constexpr std::chrono::seconds goodbye_time{1};
/// With this much waiting for the handler, no more is read.
constexpr std::size_t most_queued_bytes = std::size_t{8} << 20U;
constexpr std::size_t most_unread_parts = 4;

class StreamCall;

/// What calls need of their stream. They may outlive it.
struct Outlet {
  explicit Outlet(Link& open) : link(&open) {}

  void write(Frame frame) {
    const std::scoped_lock lock(write_mutex);
    if (link != nullptr && !link->write(pack(std::move(frame)))) link->hang_up();
  }

  std::mutex write_mutex;
  Link* link;  ///< Null once the stream has ended.
  std::mutex calls_mutex;
  std::map<std::uint64_t, std::weak_ptr<StreamCall>> calls;
};

class StreamCall final : public Call {
 public:
  StreamCall(std::shared_ptr<Outlet> outlet, std::uint64_t id) : outlet_(std::move(outlet)), id_(id) {}

  ~StreamCall() override {
    if (!is_finished_) finish(std::unexpected(Error(status::internal_error, "a request was left unanswered")));
  }
  StreamCall(const StreamCall&) = delete;
  StreamCall& operator=(const StreamCall&) = delete;

  void send(Message part) override {
    check_size(part, largest_message);
    const std::scoped_lock lock(order_mutex_);
    if (!is_finished_) outlet_->write({.kind = Kind::Part, .id = id_, .message = std::move(part)});
  }

  void finish(Reply reply) override {
    try {
      if (reply) check_size(*reply, largest_message);
    } catch (const Error& error) {
      reply = std::unexpected(error);
    }
    const std::scoped_lock lock(order_mutex_);
    if (std::exchange(is_finished_, true)) return;
    outlet_->write({.kind = reply ? Kind::Reply : Kind::Failure,
                    .id = id_,
                    .message = reply ? *std::move(reply) : encode_error(reply.error())});
    const std::scoped_lock calls_lock(outlet_->calls_mutex);
    outlet_->calls.erase(id_);
  }

  std::optional<Message> receive() override {
    std::unique_lock lock(parts_mutex_);
    arrived_.wait(lock, [&] { return !parts_.empty() || stop_.stop_requested(); });
    if (parts_.empty()) return std::nullopt;
    Message part = std::move(parts_.front());
    parts_.erase(parts_.begin());
    return part;
  }

  [[nodiscard]] std::stop_token stop_token() const override { return stop_.get_token(); }

  void stop() {
    stop_.request_stop();
    const std::scoped_lock lock(parts_mutex_);
    arrived_.notify_all();
  }

  void add(Message part) {
    const std::scoped_lock lock(parts_mutex_);
    if (parts_.size() == most_unread_parts)
      throw Error(status::protocol_violation, "parts came that were not asked for");
    parts_.push_back(std::move(part));
    arrived_.notify_one();
  }

 private:
  std::shared_ptr<Outlet> outlet_;
  std::uint64_t id_;
  std::stop_source stop_;
  std::mutex order_mutex_;
  bool is_finished_ = false;
  std::mutex parts_mutex_;
  std::condition_variable arrived_;
  std::vector<Message> parts_;
};

/// A thread of its own reads the link, so that a handler that blocks still learns of a cancel or of a lost caller.
class Stream {
 public:
  Stream(Link& link, const ServeOptions& options)
      : link_(link), options_(options), outlet_(std::make_shared<Outlet>(link)), reader_([this] { read_all(); }) {}

  ~Stream() {
    link_.hang_up();
    end(std::nullopt);
    reader_.join();
    const std::scoped_lock lock(outlet_->write_mutex);
    outlet_->link = nullptr;
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void serve(const std::function<std::unique_ptr<Handler>()>& open) {
    std::unique_ptr<Handler> handler;
    try {
      handler = open();
      outlet_->write({.kind = Kind::Hello, .id = protocol_version, .message = encode_number(options_.largest_request)});
      while (std::optional<Request> request = next(*handler)) handle(*handler, *std::move(request));
    } catch (const Error& error) {
      end(error);
    }
    // From here on the link has a deadline, as the handler's own threads may be stuck in a write.
    const std::jthread deadline([this] {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, goodbye_time, [&] { return is_closed_; });
      lock.unlock();
      link_.hang_up();
    });
    if (cause_) outlet_->write({.kind = Kind::Goodbye, .message = encode_error(*cause_)});
    handler.reset();
  }

 private:
  struct Request {
    Message message;
    std::shared_ptr<StreamCall> call;
  };

  [[nodiscard]] bool is_wanted() const { return !options_.keep_serving || options_.keep_serving(); }

  std::optional<Request> next(Handler& handler) {
    std::unique_lock lock(mutex_);
    for (Clock::time_point quiet_since = Clock::now();
         !changed_.wait_for(lock, poll_period, [&] { return has_ended_ || !queue_.empty(); });) {
      lock.unlock();
      if (!is_wanted()) throw Error(status::connection_closed, "the server is stopping");
      if (options_.abandon_time.count() == 0 || !handler.in_transaction()) {
        quiet_since = Clock::now();
      } else if (Clock::now() - quiet_since > options_.abandon_time) {
        throw Error(status::timed_out, fmt::format("a transaction was rolled back after {} ms without a request",
                                                   options_.abandon_time.count()));
      }
      lock.lock();
    }
    if (has_ended_) return std::nullopt;
    Request request = std::move(queue_.front());
    queue_.pop_front();
    if (queued_bytes_ > most_queued_bytes) changed_.notify_all();
    queued_bytes_ -= transport_size(request.message);
    return request;
  }

  static void handle(Handler& handler, Request request) {
    const auto fail = [&](const Error& error) { request.call->finish(std::unexpected(error)); };
    try {
      handler.handle(std::move(request.message), request.call);
    } catch (const Error& error) {
      fail(error);
    } catch (const std::bad_alloc&) {
      fail(Error(status::out_of_memory, "the server is out of memory"));
    } catch (const std::exception& error) {
      fail(Error(status::internal_error, error.what()));
    }
  }

  /// Reads until the link closes, also after the stream has ended: the caller hangs up once it has read why.
  void read_all() {
    while (std::expected<Message, Ending> message = link_.read()) {
      try {
        dispatch(unpack(*std::move(message)));
      } catch (const Error& error) {
        end(error);
      } catch (const std::bad_alloc&) {
        end(Error(status::out_of_memory, "the server is out of memory"));
      }
    }
    link_.hang_up();
    end(std::nullopt);
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
  }

  void dispatch(Frame frame) {
    check_size(frame.message, options_.largest_request);
    if (frame.kind == Kind::Request) return enqueue(std::move(frame));
    if (frame.kind > Kind::Cancel) throw Error(status::protocol_violation, "a reply came in place of a request");
    std::unique_lock lock(outlet_->calls_mutex);
    const auto found = outlet_->calls.find(frame.id);
    const std::shared_ptr<StreamCall> call = found != outlet_->calls.end() ? found->second.lock() : nullptr;
    lock.unlock();
    if (call) frame.kind == Kind::Cancel ? call->stop() : call->add(std::move(frame.message));
  }

  void enqueue(Frame frame) {
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, poll_period, [&] { return has_ended_ || queued_bytes_ <= most_queued_bytes; })) {
      if (!is_wanted()) throw Error(status::connection_closed, "the server is stopping");
    }
    if (has_ended_) return;
    queued_bytes_ += transport_size(frame.message);
    queue_.push_back({.message = std::move(frame.message), .call = std::make_shared<StreamCall>(outlet_, frame.id)});
    {
      const std::scoped_lock calls_lock(outlet_->calls_mutex);
      outlet_->calls[frame.id] = queue_.back().call;
    }
    lock.unlock();
    changed_.notify_all();
  }

  /// Only the first cause counts.
  void end(std::optional<Error> cause) {
    {
      const std::scoped_lock lock(mutex_);
      if (std::exchange(has_ended_, true)) return;
      cause_ = std::move(cause);
      changed_.notify_all();
    }
    std::unique_lock lock(outlet_->calls_mutex);
    const auto calls = std::exchange(outlet_->calls, {});
    lock.unlock();
    for (const auto& [id, weak] : calls) {
      if (const std::shared_ptr<StreamCall> call = weak.lock()) call->stop();
    }
  }

  Link& link_;
  const ServeOptions& options_;
  std::shared_ptr<Outlet> outlet_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Request> queue_;
  std::size_t queued_bytes_ = 0;
  bool has_ended_ = false;
  bool is_closed_ = false;
  std::optional<Error> cause_;
  std::thread reader_;
};

}  // namespace

void serve(Link& link, const std::function<std::unique_ptr<Handler>()>& open, const ServeOptions& options) {
  Stream(link, options).serve(open);
}

}  // namespace sheaf::wire

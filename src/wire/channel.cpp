#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "base/cancellation.h"
#include "wire/frame.h"

namespace sheaf::wire {
namespace {

constexpr std::chrono::seconds greeting_time{10};

class LinkChannel final : public Channel {
 public:
  LinkChannel(std::unique_ptr<Link> link, std::string peer)
      : link_(std::move(link)), peer_(std::move(peer)), reader_([this] { read_all(); }) {}

  ~LinkChannel() override {
    link_->hang_up();
    reader_.join();
  }
  LinkChannel(const LinkChannel&) = delete;
  LinkChannel& operator=(const LinkChannel&) = delete;

  void await_greeting() {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, greeting_time, [&] { return is_greeted_ || loss_; })) {
      throw Error(status::connection_failure,
                  fmt::format("{} did not answer within {} s", peer_, greeting_time.count()));
    }
    if (!is_greeted_) throw Error(*loss_);
  }

  RequestId send(Message request, Receiver receiver) override {
    const RequestId id = ++last_id_;
    try {
      check_size(request, largest_request_);
      const std::scoped_lock lock(mutex_);
      if (loss_) throw Error(*loss_);
      receivers_.emplace(id, std::move(receiver));
    } catch (const Error& error) {
      if (receiver.done) receiver.done(std::unexpected(error));  // NOLINT(bugprone-use-after-move)
      return id;
    }
    write({.kind = Kind::Request, .id = id, .message = std::move(request)});
    return id;
  }

  void send_part(RequestId request, Message part) override {
    check_size(part, largest_request_);
    write({.kind = Kind::RequestPart, .id = request, .message = std::move(part)});
  }

  void cancel(RequestId request) override { write({.kind = Kind::Cancel, .id = request}); }
  [[nodiscard]] bool is_lost() const override { return is_lost_; }
  [[nodiscard]] std::size_t largest_request() const override { return largest_request_; }

 private:
  /// The reader reports a failure, as it ends too.
  void write(Frame frame) {
    const std::scoped_lock lock(write_mutex_);
    if (!is_lost_ && !link_->write(pack(std::move(frame)))) link_->hang_up();
  }

  void read_all() {
    try {
      while (true) dispatch(read());
    } catch (const Error& error) {
      end(error);
    } catch (const std::exception& error) {
      end(Error(status::connection_failure, error.what()));
    }
  }

  Frame read() {
    std::expected<Message, Ending> message = link_->read();
    if (!message) throw Error(message.error().gqlstatus, std::move(message.error().reason));
    return unpack(*std::move(message));
  }

  void dispatch(Frame frame) {
    if (frame.kind == Kind::Goodbye) throw decode_error(std::move(frame.message));
    if (frame.kind == Kind::Hello && !is_greeted_) return greet(std::move(frame));
    std::unique_lock lock(mutex_);
    const auto found = receivers_.find(frame.id);
    if (frame.kind <= Kind::Hello || found == receivers_.end()) {
      throw Error(status::protocol_violation, "it answered what was not asked");
    }
    if (frame.kind == Kind::Part) {
      lock.unlock();  // Only this thread removes receivers.
      if (found->second.part) found->second.part(std::move(frame.message));
      return;
    }
    Reply reply = frame.kind == Kind::Reply ? Reply(std::move(frame.message))
                                            : std::unexpected(decode_error(std::move(frame.message)));
    const auto done = std::move(found->second.done);
    receivers_.erase(found);
    lock.unlock();
    if (done) done(std::move(reply));
  }

  void greet(Frame hello) {
    if (hello.id != protocol_version) {
      throw Error(status::protocol_violation,
                  fmt::format("it speaks version {} of the protocol, not {}", hello.id, protocol_version), std::nullopt,
                  "use the same version of Sheaf at both ends");
    }
    const std::scoped_lock lock(mutex_);
    largest_request_ = std::min<std::uint64_t>(decode_number(std::move(hello.message)), largest_message);
    is_greeted_ = true;
    changed_.notify_all();
  }

  /// A refusal keeps its own status. Once the stream is open, every cause is a failure of the connection.
  void end(const Error& cause) {
    link_->hang_up();
    const Error loss(
        is_greeted_ ? status::connection_failure : std::string_view(cause.gqlstatus()),
        fmt::format("{} {}: {}", is_greeted_ ? "lost the connection to" : "cannot connect to", peer_, cause.message()),
        std::nullopt, cause.hint());
    std::unique_lock lock(mutex_);
    loss_ = loss;
    is_lost_ = true;
    changed_.notify_all();
    const std::map<RequestId, Receiver> waiting = std::exchange(receivers_, {});
    lock.unlock();
    for (const auto& [id, receiver] : waiting) {
      if (receiver.done) receiver.done(std::unexpected(loss));
    }
  }

  std::unique_ptr<Link> link_;
  std::string peer_;
  std::atomic<RequestId> last_id_{0};
  std::atomic<bool> is_lost_{false};
  std::mutex write_mutex_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_greeted_ = false;
  std::size_t largest_request_ = 0;
  std::optional<Error> loss_;
  std::map<RequestId, Receiver> receivers_;
  std::thread reader_;
};

}  // namespace

Message Channel::call(Message request, const std::function<bool()>& keep_waiting) {
  struct Slot {
    std::mutex mutex;
    std::condition_variable filled;
    std::optional<Reply> reply;
  };
  // Shared, since `keep_waiting` may throw while the request is in flight.
  const auto slot = std::make_shared<Slot>();
  const RequestId id = send(std::move(request), {.done = [slot](Reply reply) {
                              std::unique_lock lock(slot->mutex);
                              slot->reply = std::move(reply);
                              lock.unlock();
                              slot->filled.notify_one();
                            }});
  const auto is_filled = [&] { return slot->reply.has_value(); };
  std::unique_lock lock(slot->mutex);
  for (bool is_watched = keep_waiting != nullptr;
       is_watched && !slot->filled.wait_for(lock, Cancellation::monitor_period, is_filled);) {
    lock.unlock();
    is_watched = keep_waiting();
    if (!is_watched) cancel(id);
    lock.lock();
  }
  slot->filled.wait(lock, is_filled);
  if (!*slot->reply) throw Error(slot->reply->error());
  return **std::move(slot->reply);
}

std::unique_ptr<Channel> open_channel(std::unique_ptr<Link> link, std::string peer) {
  auto channel = std::make_unique<LinkChannel>(std::move(link), std::move(peer));
  channel->await_greeting();
  return channel;
}

}  // namespace sheaf::wire

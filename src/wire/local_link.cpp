#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "wire/frame.h"

namespace sheaf::wire {
namespace {

constexpr std::size_t most_in_flight = 16;

struct Pipes {
  std::mutex mutex;
  std::condition_variable changed;
  std::array<std::deque<Message>, 2> to_end;
  bool is_closed = false;
};

class LocalLink final : public Link {
 public:
  LocalLink(std::shared_ptr<Pipes> pipes, std::size_t end, std::jthread peer = {})
      : pipes_(std::move(pipes)), end_(end), peer_(std::move(peer)) {}
  ~LocalLink() override { hang_up(); }
  LocalLink(const LocalLink&) = delete;
  LocalLink& operator=(const LocalLink&) = delete;

  bool write(Message message) override {
    std::deque<Message>& queue = pipes_->to_end[1 - end_];
    std::unique_lock lock(pipes_->mutex);
    pipes_->changed.wait(lock, [&] { return pipes_->is_closed || queue.size() < most_in_flight; });
    if (pipes_->is_closed) return false;
    queue.push_back(std::move(message));
    pipes_->changed.notify_all();
    return true;
  }

  std::expected<Message, Ending> read() override {
    std::deque<Message>& queue = pipes_->to_end[end_];
    std::unique_lock lock(pipes_->mutex);
    pipes_->changed.wait(lock, [&] { return pipes_->is_closed || !queue.empty(); });
    if (queue.empty()) return std::unexpected(Ending{.reason = "it hung up"});
    Message message = std::move(queue.front());
    queue.pop_front();
    pipes_->changed.notify_all();
    return message;
  }

  void hang_up() override {
    const std::scoped_lock lock(pipes_->mutex);
    pipes_->is_closed = true;
    pipes_->changed.notify_all();
  }

 private:
  std::shared_ptr<Pipes> pipes_;
  std::size_t end_;
  std::jthread peer_;
};

}  // namespace

std::unique_ptr<Channel> connect(std::unique_ptr<Handler> handler) {
  const auto pipes = std::make_shared<Pipes>();
  std::jthread server([pipes, handler = std::move(handler)]() mutable {
    LocalLink link(pipes, 1);
    serve(link, [&] { return std::move(handler); }, {});
  });
  return open_channel(std::make_unique<LocalLink>(pipes, 0, std::move(server)), "a service in this process");
}

}  // namespace sheaf::wire

#include "support/network.h"

#include <mutex>
#include <vector>

#include "session/any_store.h"

namespace sheaf::testing {

struct Network::State {
  /// A copy, since it may block or be replaced.
  template <class Member>
  Member read(Member State::* member) {
    const std::scoped_lock lock(mutex);
    return this->*member;
  }

  std::mutex mutex;
  std::optional<Database> service;
  RequestHook on_request;
  ReplyHook on_reply;
  std::vector<std::weak_ptr<std::shared_ptr<wire::Channel>>> streams;
};

namespace {

using State = Network::State;

Error cut_off() { return {status::connection_failure, "the network is cut"}; }
unsigned op_of(const wire::Message& request) {
  return request.header.empty() ? 0 : static_cast<unsigned char>(request.header[0]);
}

class WatchedHandler final : public wire::Handler {
 public:
  WatchedHandler(std::shared_ptr<State> state, std::unique_ptr<wire::Handler> handler)
      : state_(std::move(state)), handler_(std::move(handler)) {}

  void handle(wire::Message request, const std::shared_ptr<wire::Call>& call) override {
    if (const auto hook = state_->read(&State::on_request)) hook(op_of(request), request);
    handler_->handle(std::move(request), call);
  }

 private:
  std::shared_ptr<State> state_;
  std::unique_ptr<wire::Handler> handler_;
};

class WatchedChannel final : public wire::Channel {
 public:
  WatchedChannel(std::shared_ptr<State> state, std::shared_ptr<wire::Channel> channel)
      : state_(std::move(state)), channel_(std::make_shared<std::shared_ptr<wire::Channel>>(std::move(channel))) {
    const std::scoped_lock lock(state_->mutex);
    std::erase_if(state_->streams, [](const auto& stream) { return stream.expired(); });
    state_->streams.push_back(channel_);
  }

  RequestId send(wire::Message request, Receiver receiver) override {
    const std::shared_ptr<wire::Channel> channel = open();
    if (!channel) {
      receiver.done(std::unexpected(cut_off()));
      return 0;
    }
    const auto watch = [state = state_, op = op_of(request)](wire::Reply reply) {
      if (const auto hook = state->read(&State::on_reply)) hook(op, reply);
      return reply;
    };
    const auto part = [watch, next = receiver.part](wire::Message message) {
      if (wire::Reply reply = watch(std::move(message))) next(*std::move(reply));
    };
    const auto done = [watch, next = receiver.done](wire::Reply reply) { next(watch(std::move(reply))); };
    return channel->send(std::move(request), {.part = part, .done = done});
  }

  void send_part(RequestId request, wire::Message part) override {
    if (const auto channel = open()) channel->send_part(request, std::move(part));
  }
  void cancel(RequestId request) override {
    if (const auto channel = open()) channel->cancel(request);
  }
  [[nodiscard]] bool is_lost() const override { return !open(); }
  /// Small, so that tests meet it.
  [[nodiscard]] std::size_t largest_request() const override { return std::size_t{4} << 20U; }

 private:
  [[nodiscard]] std::shared_ptr<wire::Channel> open() const {
    const std::scoped_lock lock(state_->mutex);
    return *channel_;
  }

  std::shared_ptr<State> state_;
  std::shared_ptr<std::shared_ptr<wire::Channel>> channel_;
};

}  // namespace

Network::Network(const Database& service) : state_(std::make_shared<State>()) { state_->service = service; }

Database Network::open_query_process(Options options, const ConnectionOptions& rights) const {
  const DialerOverride dialer([state = state_, rights] {
    const std::optional<Database> service = state->read(&State::service);
    if (!service) throw cut_off();
    auto handler = std::make_unique<WatchedHandler>(state, service->serve(wire::Service::Storage, rights));
    return std::make_unique<WatchedChannel>(state, wire::connect(std::move(handler)));
  });
  options.storage = "the test's network";
  return Database("", options);
}

void Network::on_request(RequestHook hook) {
  const std::scoped_lock lock(state_->mutex);
  state_->on_request = std::move(hook);
}

void Network::on_reply(ReplyHook hook) {
  const std::scoped_lock lock(state_->mutex);
  state_->on_reply = std::move(hook);
}

void Network::cut(const std::optional<Database>& service) {
  std::vector<std::shared_ptr<wire::Channel>> channels;  // They end after the lock.
  const std::scoped_lock lock(state_->mutex);
  state_->service = service;
  for (const auto& stream : state_->streams) {
    if (const auto open = stream.lock()) channels.push_back(std::move(*open));
  }
}

}  // namespace sheaf::testing

#include "remote/link.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/scope/scope_exit.hpp>
#include <boost/scope/scope_fail.hpp>

#include "remote/waiting.h"

namespace sheaf::remote {
namespace {

constexpr std::chrono::milliseconds heartbeat_period{250};
/// Beats are counted and not time, so a process that was itself stopped does not blame the service.
constexpr unsigned most_missed_beats = 80;
/// From then on, a statement that has been stopped does not wait for the service to say so.
constexpr unsigned missed_beats_of_silence = 3;
constexpr std::size_t most_shared_lines = 16;
constexpr std::size_t most_spare_lines = 16;
constexpr std::size_t most_waiting_unpins = 256;

void raise_to(std::atomic<std::uint64_t>& number, std::uint64_t least) {
  for (std::uint64_t seen = number; seen < least && !number.compare_exchange_weak(seen, least);) {
  }
}

bool breaks_link(const Error& error) {
  return error.gqlstatus() == status::connection_failure || error.gqlstatus() == status::protocol_violation;
}

}  // namespace

/// What a line's receiving thread works with. That thread may not own the channel.
struct Link::Inbound {
  StreamMemory memory;
  /// A message was not read to its end, so `memory` cannot be trusted for later ones.
  std::optional<Error> failure;
  std::atomic<bool> is_spoiled{false};
  std::atomic<unsigned> outstanding{0};
};

struct Link::Line {
  [[nodiscard]] std::shared_ptr<wire::Channel> channel() const {
    const std::scoped_lock lock(channel_mutex);
    return open_channel;
  }
  void close() {
    std::shared_ptr<wire::Channel> closing;  // After the lock.
    const std::scoped_lock lock(channel_mutex);
    closing.swap(open_channel);
  }
  [[nodiscard]] bool is_usable() const {
    const std::scoped_lock lock(channel_mutex);
    return open_channel && !open_channel->is_lost() && !inbound->is_spoiled;
  }

  const std::shared_ptr<Inbound> inbound = std::make_shared<Inbound>();
  mutable std::mutex channel_mutex;
  std::shared_ptr<wire::Channel> open_channel;
  std::mutex sending;
  StreamMemory sent;
  bool is_taken = false;  // Under the link's mutex.
};

class Link::Watch final : public Answer {
 public:
  explicit Watch(Link& link) : link_(link) {}

 private:
  void read(Decoder& in) override {
    raise_to(link_.revoked_, in.number());
    const std::scoped_lock lock(link_.mutex_);
    link_.has_news_ = true;
    link_.wake_keeper_.notify_one();
  }
  Link& link_;
};

Link::Link(Dialer dial, std::shared_ptr<MemoryBudget> budget) : dial_(std::move(dial)), budget_(std::move(budget)) {
  const boost::scope::scope_fail hang_up([&] {
    for (const LinePtr& line : lines_) line->close();
  });
  control_ = open_line();
  send(control_, Op::Watch, nullptr, std::make_shared<Watch>(*this));
  // Until the service knows of the watch, it could only wait for a lease to run out.
  const auto beat = std::make_shared<AnswerTo>();
  send_heartbeat(beat);
  beat->wait_for(lease_time);
  keeper_ = std::thread([this] { keep(); });
}

Link::~Link() {
  close();
  keeper_.join();
}

void Link::close() noexcept {
  try {
    give_up_leases();
    const auto answer = std::make_shared<AnswerTo>();
    send_heartbeat(answer);
    answer->wait_for(lease_time);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The leases run out.
  }
  lose(Error(status::connection_failure, "the connection to the storage service is closed"));
}

void Link::check() const {
  if (!is_lost()) return;
  const std::scoped_lock lock(mutex_);
  throw Error(status::connection_failure, loss_->message(), std::nullopt, loss_->hint());
}

void Link::lose(const Error& cause) noexcept {
  std::unique_lock lock(mutex_);
  if (loss_) return;
  loss_ = cause;
  is_lost_.store(true, std::memory_order_release);
  const auto answers = std::exchange(in_flight_, {});
  wake_keeper_.notify_one();
  lock.unlock();
  for (const auto& answer : answers) answer->fail(cause);
}

Link::LinePtr Link::open_line() {
  const auto line = std::make_shared<Line>();
  try {
    check();
    line->open_channel = dial_();
    {
      const std::scoped_lock lock(mutex_);
      if (!loss_) lines_.push_back(line);
    }
    std::uint64_t key = 0;
    const auto answer = std::make_shared<AnswerTo>([&](Decoder& in) { key = in.number(); });
    send(line, Op::Hello, [&](Encoder& out) { out.number(storage_protocol_version).number(key_); }, answer);
    answer->wait_for(heartbeat_period * most_missed_beats);
    answer->fail(Error(status::connection_failure, "the storage service does not answer"));
    if (const Error* failure = answer->failure()) throw Error(*failure);
    if (key_ == 0) key_ = key;
  } catch (const Error& error) {
    line->close();
    if (breaks_link(error)) lose(error);
    throw;
  }
  return line;
}

bool Link::is_silent() const { return missed_beats_ >= missed_beats_of_silence && !is_lost(); }

/// Dialing cannot be interrupted, so another thread does it. A line that nobody waits for any more is closed as unused.
Link::LinePtr Link::wait_for_new_line() {
  for (; is_silent(); std::this_thread::sleep_for(Cancellation::monitor_period)) Interruption::check();
  std::packaged_task<LinePtr()> opening([this] { return open_line(); });
  std::future<LinePtr> line = opening.get_future();
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(openers_, [](const std::future<void>& opener) { return !opener.valid() || has_ended(opener); });
    openers_.emplace_back() =
        std::async(std::launch::async, [task = std::move(opening)]() mutable { std::exchange(task, {})(); });
  }
  wait_for_end(line);
  return line.get();
}

Link::LinePtr Link::shared_line() {
  std::unique_lock lock(mutex_);
  std::erase_if(shared_, [](const LinePtr& line) { return !line->is_usable(); });
  const auto least =
      std::ranges::min_element(shared_, {}, [](const LinePtr& line) { return +line->inbound->outstanding; });
  if (least != shared_.end() &&
      ((*least)->inbound->outstanding == 0 || is_silent() || shared_.size() + being_opened_ >= most_shared_lines)) {
    return *least;
  }
  LinePtr line = least != shared_.end() ? *least : nullptr;
  ++being_opened_;
  lock.unlock();
  LinePtr opened;
  const boost::scope::scope_exit add([&] {
    lock.lock();
    --being_opened_;
    if (opened) shared_.push_back(opened);
  });
  try {
    line = opened = wait_for_new_line();
  } catch (const Error&) {
    if (!line || is_lost()) throw;  // Else the service has no room for one more, and the request queues.
  }
  return line;
}

Link::LinePtr Link::take_line() {
  std::unique_lock lock(mutex_);
  LinePtr line;
  for (; !line && !spare_.empty(); spare_.pop_back()) {
    if (spare_.back()->is_usable()) line = spare_.back();
  }
  if (!line) {
    lock.unlock();
    line = wait_for_new_line();
    lock.lock();
  }
  line->is_taken = true;
  return line;
}

void Link::give_back(LinePtr line) noexcept {
  const std::scoped_lock lock(mutex_);
  line->is_taken = false;
  if (spare_.size() < most_spare_lines) spare_.push_back(std::move(line));
}

wire::Channel::RequestId Link::send(const LinePtr& line, Op op, const Write& write,
                                    const std::shared_ptr<Answer>& answer) {
  constexpr std::size_t framing_of_buffer = 64;
  const std::shared_ptr<wire::Channel> channel = line->channel();
  // The service would act on the request, and its reply could not be read.
  if (!channel || line->inbound->is_spoiled) {
    lose(Error(status::connection_failure, "a stream to the storage service has failed"));
  }
  check();
  const std::scoped_lock sending(line->sending);
  Encoder out(line->sent);
  Message request;
  {
    const boost::scope::scope_fail forget([&] { out.discard(); });
    out.number(static_cast<std::uint64_t>(op));
    if (write) write(out);
    request = out.finish();
    if (size_of(request) + (framing_of_buffer * (request.buffers.size() + 1)) > channel->largest_request()) {
      throw Error(status::limit_exceeded,
                  fmt::format("a request of {} bytes is larger than the storage service takes", size_of(request)));
    }
  }
  {
    const std::scoped_lock lock(mutex_);
    if (!loss_) in_flight_.insert(answer);
  }
  check();

  const bool counts = op > Op::KeepAlive;
  if (counts) {
    ++Traffic::of_process().round_trips;
    Traffic::of_process().bytes_sent += size_of(request);
  }
  const std::shared_ptr<Inbound>& inbound = line->inbound;
  ++inbound->outstanding;
  const auto part = [=, this](Message message) { receive(*inbound, *answer, std::move(message), counts); };
  const auto done = [=, this](wire::Reply reply) {
    if (reply) receive(*inbound, *answer, std::move(*reply), counts);
    // So the next statement knows of the loss as soon as this one fails.
    if (!reply && breaks_link(reply.error())) lose(reply.error());
    {
      const std::scoped_lock lock(mutex_);
      in_flight_.erase(answer);
    }
    const BudgetScope scope(budget_.get());
    reply ? answer->succeed() : answer->fail(reply.error());
    --inbound->outstanding;
  };
  return channel->send(std::move(request), {.part = part, .done = done});
}

void Link::receive(Inbound& inbound, Answer& answer, Message message, bool counts) noexcept {
  if (counts) Traffic::of_process().bytes_received += size_of(message);
  if (!inbound.failure) {
    try {
      const BudgetScope scope(budget_.get());
      Decoder in(std::move(message), inbound.memory);
      if (answer.deliver(in)) return;
      inbound.failure.emplace(status::connection_failure, "a reply of the storage service came too late");
    } catch (const Error& error) {
      inbound.failure = error;
    } catch (const std::bad_alloc&) {
      inbound.failure.emplace(status::out_of_memory, "the machine is out of memory");
    }
  }
  inbound.is_spoiled = true;
  if (breaks_link(*inbound.failure)) lose(*inbound.failure);
  answer.fail(*inbound.failure);
}

void Link::attend(const LinePtr& line, wire::Channel::RequestId request, Answer& answer, const Attendance& attendance) {
  std::exception_ptr stop;
  while (!answer.is_done()) {
    if (stop && is_silent()) {
      if (attendance.is_final) throw Error(status::connection_failure, "the storage service does not answer");
      std::rethrow_exception(stop);
    }
    const std::optional<std::size_t> wish = answer.wait_for(Cancellation::monitor_period);
    const std::shared_ptr<wire::Channel> channel = answer.is_done() ? nullptr : line->channel();
    if (!channel || stop) continue;
    try {
      if (wish && attendance.grant)
        channel->send_part(request, attendance.grant(*wish, channel->largest_request() / 2));
      attendance.cancellation != nullptr ? attendance.cancellation->check() : Interruption::check();
    } catch (...) {
      stop = std::current_exception();
      channel->cancel(request);
    }
  }
  const Error* failure = answer.failure();
  if (failure == nullptr) return;
  if (stop && !breaks_link(*failure) && failure->gqlstatus() != status::commit_in_doubt) std::rethrow_exception(stop);
  throw Error(*failure);
}

void Link::call(const LinePtr& line, Op op, const Write& write, std::function<void(Decoder&)> read,
                Cancellation* cancellation) {
  const auto answer = std::make_shared<AnswerTo>(std::move(read));
  attend(line, send(line, op, write, answer), *answer, {.cancellation = cancellation});
}

void Link::note_lease(std::uint64_t number) { raise_to(last_lease_, number); }

std::uint64_t Link::give_up_leases() {
  raise_to(revoked_, last_lease_);
  return revoked_;
}

void Link::unpin(std::uint64_t snapshot) noexcept {
  const std::scoped_lock lock(mutex_);
  if (loss_) return;
  unpinned_.push_back(snapshot);
  if (unpinned_.size() < most_waiting_unpins) return;
  has_news_ = true;
  wake_keeper_.notify_one();
}

void Link::send_heartbeat(const std::shared_ptr<Answer>& answer) {
  std::unique_lock lock(mutex_);
  const std::vector<std::uint64_t> unpinned = std::exchange(unpinned_, {});
  lock.unlock();
  const auto write = [&](Encoder& out) {
    out.number(revoked_).number(unpinned.size());
    for (const std::uint64_t snapshot : unpinned) out.number(snapshot);
  };
  send(control_, Op::Heartbeat, write, answer);
}

/// Closes the lines that nobody has any more, and keeps the service from giving up on the transactions of others.
void Link::tend_lines() {
  std::vector<LinePtr> unused;
  std::vector<LinePtr> quiet;
  std::unique_lock lock(mutex_);
  for (LinePtr& line : lines_) {
    if (line->inbound->outstanding != 0) continue;
    if (line->is_taken) quiet.push_back(line);
    if (line.use_count() == 1) unused.push_back(std::move(line));
  }
  std::erase(lines_, nullptr);
  lock.unlock();
  for (const LinePtr& line : quiet) send(line, Op::KeepAlive, nullptr, std::make_shared<AnswerTo>());
}

void Link::keep() {
  try {
    std::shared_ptr<Answer> beat;
    for (auto due = std::chrono::steady_clock::now() + heartbeat_period; !is_lost();) {
      std::unique_lock lock(mutex_);
      wake_keeper_.wait_until(lock, due, [&] { return has_news_ || loss_; });
      const bool has_news = std::exchange(has_news_, false);
      lock.unlock();
      if (has_news) send_heartbeat(std::make_shared<AnswerTo>());
      if (std::chrono::steady_clock::now() < due) continue;
      due = std::chrono::steady_clock::now() + heartbeat_period;
      if (!beat || beat->is_done()) {
        missed_beats_ = 0;
        send_heartbeat(beat = std::make_shared<AnswerTo>());
      } else if (++missed_beats_ == most_missed_beats) {
        throw Error(status::connection_failure, "the storage service has stopped answering");
      }
      tend_lines();
    }
  } catch (const Error& error) {
    lose(Error(status::connection_failure, error.message()));
  } catch (const std::bad_alloc&) {
    lose(Error(status::connection_failure, "the machine is out of memory"));
  }
  // The service frees what it held for this link once its streams end.
  std::unique_lock lock(mutex_);
  const std::vector<LinePtr> lines = std::exchange(lines_, {});
  lock.unlock();
  for (const LinePtr& line : lines) line->close();
}

}  // namespace sheaf::remote

#include "session/client_session.h"

#include <unistd.h>

#include <algorithm>
#include <boost/scope/scope_exit.hpp>

#include "gql/parser.h"
#include "session/client_exchange.h"
#include "session/connection_limits.h"
#include "session/describe.h"
#include "session/virtual_graphs.h"

namespace sheaf {
namespace {

using client::Ask;
using client::Listeners;
using client::Outcome;
namespace ast = gql::ast;

/// What a text would do to its session. One that does not parse does nothing.
struct Effects {
  bool may_commit = false;
  bool ends_transaction = false;
  bool sets_session = false;
  bool is_rollback = false;
  bool is_reset = false;
};

Effects effects_of(std::string_view text, bool in_transaction) {
  std::vector<ast::Statement> statements;
  try {
    statements = gql::parse(text);
  } catch (const Error&) {
    return {};
  }
  Effects effects;
  for (const ast::Statement& statement : statements) {
    const auto is = [&]<class... Kinds> { return (std::holds_alternative<Kinds>(statement.body) || ...); };
    const auto* end = std::get_if<ast::EndTransaction>(&statement.body);
    const auto* reset = std::get_if<ast::SessionReset>(&statement.body);
    effects.may_commit |= end != nullptr ? end->commit : !in_transaction && may_write(statement);
    in_transaction = end == nullptr && (in_transaction || is.operator()<ast::StartTransaction>());
    effects.ends_transaction |= is.operator()<ast::EndTransaction, ast::SessionClose>();
    effects.sets_session |= is.operator()<ast::SessionSetSchema, ast::SessionSetGraph, ast::SessionSetTimeZone,
                                          ast::SessionSetParameter, ast::SessionSetOption, ast::SessionClose>();
    effects.is_rollback = statements.size() == 1 && end != nullptr && !end->commit;
    effects.is_reset = statements.size() == 1 && reset != nullptr && reset->what == ast::SessionReset::What::All;
  }
  return effects;
}

/// Spares nearly every statement a second parse.
bool mentions_session(std::string_view text) {
  constexpr unsigned char lower_case_bit = 0x20;
  return std::ranges::contains_subrange(text, std::string_view("session"), {},
                                        [](char letter) { return static_cast<char>(letter | lower_case_bit); });
}

/// A session on a server. If the stream is lost, the next statement opens another, unless that would pass over the
/// loss of a transaction or of what the session had set.
class RemoteSession final : public SessionBackend {
 public:
  RemoteSession(Dialer dial, std::unique_ptr<wire::Channel> channel, std::shared_ptr<Resources> resources,
                const ConnectionOptions& options)
      : dial_(std::move(dial)), resources_(std::move(resources)), options_(options) {
    start(std::move(channel));
  }

  ~RemoteSession() override {
    // The channel's thread did not come through the fork, so it cannot be waited for.
    if (is_forked()) std::ignore = channel_.release();  // NOLINT(bugprone-unused-return-value)
  }
  RemoteSession(const RemoteSession&) = delete;
  RemoteSession& operator=(const RemoteSession&) = delete;

  Result execute(Language language, std::string_view text, const Parameters& parameters) override {
    return Result(run(ask_of(language), text, {.parameters = &parameters}).result);
  }

  void stream(Language language, std::string_view text, const Parameters& parameters, const ResultSink& take) override {
    const Outcome outcome = run(ask_of(language), text, {.rows = &take, .parameters = &parameters});
    const Result rest(outcome.result);
    if (!outcome.has_given_rows || rest.row_count() != 0 || rest.changes()) take(rest);
  }

  void write_document(std::string_view query, SparqlFormat format, const TextSink& write) override {
    const Parameters none;
    run(Ask::Document, query, {.text = &write, .parameters = &none}, format);
  }

  Description describe(std::string_view text, const Parameters& parameters) override {
    Outcome outcome = run(Ask::Describe, text, {.parameters = &parameters});
    if (!outcome.description) remote::refuse("an answer without its description");
    return *std::move(outcome.description);
  }

  void configure(const ConnectionOptions& options) override {
    const Turn turn(*this);
    require_open();
    options_ = combine(options_, options);
    // A stream that has not taken them must not be used.
    try {
      if (channel_) send_options(*channel_, options);
    } catch (const Error&) {
      lose();
      throw;
    }
  }

  void interrupt() noexcept override { interrupted_ = true; }

  bool in_transaction() override {
    const Turn turn(*this);
    return in_transaction_;
  }

  void roll_back() override {
    const Turn turn(*this);
    end_transaction();
  }

  void close() override {
    closed_ = true;
    interrupt();
    // From within a statement, the rest is left to that statement's end.
    if (has_turn() || is_forked()) return;
    const Turn turn(*this);
    hang_up();
  }

 private:
  static Ask ask_of(Language language) { return language == Language::Gql ? Ask::Gql : Ask::Sparql; }
  [[nodiscard]] bool is_forked() const { return getpid() != process_; }

  void require_open() const {
    if (closed_) throw Error(status::connection_closed, "the connection is closed");
    if (is_forked()) throw Error(status::not_supported, "a connection to a server cannot be used after a fork");
  }

  void start(std::unique_ptr<wire::Channel> channel) {
    send_options(*channel, options_);
    channel_ = std::move(channel);
  }

  void send_options(wire::Channel& channel, const ConnectionOptions& options) {
    remote::StreamMemory memory;
    remote::Encoder out(memory);
    client::put_options(client::put(out, Ask::Configure), options);
    const Outcome outcome = client::exchange(channel, out.finish(), {}, resources_, std::atomic(false));
    if (outcome.failure) throw Error(*outcome.failure);
  }

  /// It waits for the server, so that the writer's turn is free when it returns.
  void end_transaction() {
    const bool is_on_server = in_transaction_ && !has_lost_transaction_ && channel_ && !is_forked();
    in_transaction_ = has_lost_transaction_ = false;
    if (!is_on_server) return;
    remote::StreamMemory memory;
    remote::Encoder out(memory);
    const Outcome outcome =
        client::exchange(*channel_, client::put(out, Ask::RollBack).finish(), {}, resources_, std::atomic(false));
    if (outcome.in_transaction.value_or(true)) lose();
  }

  void hang_up() {
    end_transaction();
    channel_.reset();
  }

  void lose() {
    channel_.reset();
    has_lost_transaction_ = in_transaction_;
    has_lost_settings_ = has_settings_;
  }

  /// Lets through only the statement that accepts a loss, and returns whether that leaves nothing to run.
  bool accepts_loss(Ask ask, std::string_view text) {
    if (!has_lost_transaction_ && !has_lost_settings_) return false;
    const Effects effects = ask == Ask::Gql ? effects_of(text, in_transaction_) : Effects();
    if (has_lost_transaction_) {
      if (effects.ends_transaction) end_transaction();
      if (effects.is_rollback) return true;
      throw Error(status::connection_failure, "the transaction was lost, and the server has rolled it back",
                  std::nullopt, effects.ends_transaction ? "start it again" : "ROLLBACK, then start it again");
    }
    if (!effects.is_reset) {
      throw Error(status::connection_failure, "what SESSION SET had set was lost with the connection to the server",
                  std::nullopt, "SESSION RESET, or open a new connection");
    }
    has_settings_ = has_lost_settings_ = false;
    return true;
  }

  Outcome run(Ask ask, std::string_view text, Listeners listeners, SparqlFormat format = {}) {
    const Turn turn(*this);
    interrupted_ = false;
    require_open();
    const boost::scope::scope_exit idle([&] {
      if (closed_) hang_up();
    });
    if (channel_ && channel_->is_lost()) lose();
    if (accepts_loss(ask, text)) return {.result = std::make_shared<ResultData>()};
    if (!channel_) start(dial_());

    remote::StreamMemory memory;
    remote::Encoder out(memory);
    client::put_parameters(client::put(out, ask).text(text), *listeners.parameters);
    if (ask == Ask::Document) client::put(out, format);
    has_settings_ |= ask == Ask::Gql && mentions_session(text) && effects_of(text, in_transaction_).sets_session;
    listeners.monitor = &monitor();
    listeners.log = &log();
    Outcome outcome = client::exchange(*channel_, out.finish(), listeners, resources_, interrupted_);
    if (outcome.failure) fail(ask, text, std::move(outcome));
    in_transaction_ = outcome.in_transaction.value();
    if (outcome.thrown) std::rethrow_exception(outcome.thrown);
    return outcome;
  }

  [[noreturn]] void fail(Ask ask, std::string_view text, Outcome outcome) {
    Error error = *std::move(outcome.failure);
    const Effects effects = ask == Ask::Gql ? effects_of(text, in_transaction_) : Effects();
    const bool is_lost =
        !outcome.in_transaction && (channel_->is_lost() || error.gqlstatus() != status::limit_exceeded);
    if (is_lost) {
      if (effects.ends_transaction) in_transaction_ = false;
      lose();
      if (effects.may_commit) {
        throw Error(status::commit_in_doubt, "the commit may or may not have happened: " + error.message(),
                    std::nullopt, "look for its changes before you try again");
      }
    } else if (outcome.in_transaction) {
      // The server may end a transaction by itself. What follows must not then commit piece by piece.
      has_lost_transaction_ = in_transaction_ && !*outcome.in_transaction && !effects.ends_transaction;
      in_transaction_ = *outcome.in_transaction || has_lost_transaction_;
    }
    if (outcome.thrown) std::rethrow_exception(outcome.thrown);
    if (!may_hold_secret(text)) error.quote(text);
    throw Error(std::move(error));
  }

  const pid_t process_ = getpid();
  Dialer dial_;
  std::shared_ptr<Resources> resources_;
  ConnectionOptions options_;
  std::unique_ptr<wire::Channel> channel_;  // Null once lost.
  std::atomic<bool> interrupted_ = false;
  std::atomic<bool> closed_ = false;
  bool in_transaction_ = false;  // As the caller sees it: a lost one lasts until the caller ends it.
  bool has_settings_ = false;
  bool has_lost_transaction_ = false;
  bool has_lost_settings_ = false;
};

class RemoteDatabase final : public DatabaseBackend {
 public:
  RemoteDatabase(Dialer dial, const Options& options)
      : dial_(std::move(dial)),
        resources_(make_resources(options)),
        options_{.read_only = options.read_only, .max_threads = options.threads},
        spare_(dial_()) {
    if (options.write_timeout != Options().write_timeout) options_.write_timeout = options.write_timeout;
  }

  std::shared_ptr<SessionBackend> connect(const ConnectionOptions& options) override {
    std::unique_lock lock(mutex_);
    require_open();
    std::unique_ptr<wire::Channel> channel = std::move(spare_);
    lock.unlock();
    if (!channel || channel->is_lost()) channel = dial_();
    auto session = std::make_shared<RemoteSession>(dial_, std::move(channel), resources_, combine(options_, options));
    lock.lock();
    require_open();
    std::erase_if(sessions_, [](const auto& other) { return other.expired(); });
    sessions_.push_back(session);
    return session;
  }

  std::unique_ptr<wire::Handler> serve(wire::Service /*service*/, const ConnectionOptions& /*options*/) override {
    throw Error(status::not_supported, "a client cannot serve its server's database");
  }

  [[nodiscard]] MemoryUsage memory() const override {
    return {.used = resources_->budget->used(), .limit = resources_->budget->limit()};
  }

  void check(const Monitor& /*monitor*/) override { refuse_maintenance(); }
  void backup(const std::string& /*path*/, const Monitor& /*monitor*/) override { refuse_maintenance(); }

  void close() override {
    std::unique_lock lock(mutex_);
    closed_ = true;
    spare_.reset();
    std::vector<std::shared_ptr<SessionBackend>> open;
    for (const auto& weak : sessions_) {
      if (auto session = weak.lock()) open.push_back(std::move(session));
    }
    lock.unlock();
    // All at once, since one may be waiting for another's transaction.
    for (const auto& session : open) session->interrupt();
    for (const auto& session : open) session->close();
  }

 private:
  void require_open() const {
    if (closed_) throw Error(status::connection_closed, "the database is closed");
  }

  [[noreturn]] static void refuse_maintenance() {
    throw Error(status::not_supported, "check and backup need the database's files", std::nullopt,
                "run them on the server's machine, which may go on serving");
  }

  Dialer dial_;
  std::shared_ptr<Resources> resources_;
  ConnectionOptions options_;
  std::mutex mutex_;
  std::unique_ptr<wire::Channel> spare_;  // For the first connection.
  std::vector<std::weak_ptr<SessionBackend>> sessions_;
  bool closed_ = false;
};

}  // namespace

std::shared_ptr<DatabaseBackend> open_remote(Dialer dial, const Options& options) {
  return std::make_shared<RemoteDatabase>(std::move(dial), options);
}

}  // namespace sheaf

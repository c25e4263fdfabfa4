#include "server/sql/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/scope/scope_exit.hpp>
#include <boost/scope/scope_fail.hpp>
#include <ranges>

namespace sheaf::server {
namespace {

using Clock = ClientSession::Clock;

[[noreturn]] void throw_no_transaction() {
  throw Error(status::no_transaction, "there is no such transaction", std::nullopt,
              "it has ended, or belongs to another session");
}

void check_alive(const SqlTransaction& transaction) {
  if (transaction.failed) {
    throw Error(status::no_transaction, "the transaction has been rolled back after an error", std::nullopt,
                "roll it back to end it");
  }
  if (transaction.abandoned_before &&
      transaction.abandoned_before != transaction.lane->client->abandoned_transactions()) {
    throw Error(status::timed_out, "the transaction was rolled back because it was left unused", std::nullopt,
                "roll it back to end it; with autocommit on, a client can stay idle");
  }
}

Lease::Ending ending_of(std::string_view text) {
  if (starts_with_keyword(text, "COMMIT")) return Lease::Ending::Commit;
  return starts_with_keyword(text, "ROLLBACK") ? Lease::Ending::Rollback : Lease::Ending::None;
}

/// For a statement without a Flight SQL transaction. If the server has rolled back one that a statement started, what
/// follows must not commit piece by piece.
void run_plainly(Lane& lane, Lease::Ending ending, Connection& connection,
                 const std::function<void(Connection&)>& work) {
  if (lane.is_in_sql_transaction) {
    throw Error(status::active_transaction, "a transaction began while this statement waited for its turn");
  }
  bool is_settled = ending != Lease::Ending::None || !lane.client_has_transaction;
  const boost::scope::scope_exit note(
      [&] { lane.client_has_transaction = connection.in_transaction() || !is_settled; });
  if (lane.client_has_transaction && !connection.in_transaction()) {
    if (ending != Lease::Ending::Rollback) {
      throw Error(status::no_transaction,
                  "the transaction has been rolled back, after an error or for being left unused", std::nullopt,
                  is_settled ? "run it again from its start" : "ROLLBACK, then run it again");
    }
    connection.execute("START TRANSACTION");
  }
  work(connection);
  is_settled = true;
}

/// The news that a transaction was abandoned comes once, in place of the work. This is for work that finds out itself.
void run_despite_news(ClientSession& client, const Caller& caller, const std::function<void(Connection&)>& work) {
  bool has_begun = false;
  try {
    client.run(caller, [&](Connection& connection) {
      has_begun = true;
      work(connection);
    });
  } catch (const Error& error) {
    if (has_begun || error.gqlstatus() != status::timed_out || client.abandoned_transactions() == 0) throw;
    client.run(caller, work);
  }
}

}  // namespace

void Lease::run(const Caller& caller, const std::function<void(Connection&)>& work) const {
  run_despite_news(*lane->client, caller, [&](Connection& connection) {
    for (const std::string& statement : lane->setup) connection.execute(statement);
    lane->setup.clear();
    if (!transaction) return use == Use::Aside ? work(connection) : run_plainly(*lane, ending, connection, work);
    check_alive(*transaction);
    if (use == Use::Statement && !connection.in_transaction()) connection.execute("START TRANSACTION");
    const bool was_open = connection.in_transaction();
    lane->is_in_sql_transaction = true;
    transaction->may_have_written |= may_write;
    transaction->abandoned_before = lane->client->abandoned_transactions();
    // Starting anew after that would commit only the later part of its work.
    const boost::scope::scope_fail note_loss([&] { transaction->failed = was_open && !connection.in_transaction(); });
    work(connection);
  });
}

SqlSession::SqlSession(Service& service, Rights bearer) : rights(bearer), service_(service) { main_ = new_lane(); }

SqlSession::~SqlSession() { close(); }

std::unique_lock<std::mutex> SqlSession::lock_open() {
  std::unique_lock lock(mutex_);
  if (!main_) throw Error(status::connection_closed, "the session is closed");
  last_used_ = Clock::now();
  return lock;
}

std::string SqlSession::new_handle() { return id + std::to_string(++handles_); }

std::shared_ptr<Lane> SqlSession::new_lane() {
  return std::make_shared<Lane>(service_.open_session(rights, Protocol::FlightSql),
                                options_ | std::views::values | std::ranges::to<std::vector>());
}

void SqlSession::refuse_more(std::string_view what, std::string_view hint) {
  ++service_.metrics().refused;
  throw Error(status::limit_exceeded,
              fmt::format("a session can have at most {} {}", service_.config().limits.handles, what), std::nullopt,
              fmt::format("{}, or raise --max-handles", hint));
}

Lease SqlSession::lease_locked(const std::string& transaction, std::string_view text) {
  const bool may_set_state = may_have_keyword(text, "SESSION");
  if (!transaction.empty()) {
    const auto found = transactions_.find(transaction);
    if (found == transactions_.end()) throw_no_transaction();
    has_own_state_ |= may_set_state;
    // These choose how the transaction starts, or cannot run inside one.
    const bool stands_alone = starts_with_keyword(text, "START") || starts_with_keyword(text, "CHECKPOINT");
    return {found->second->lane, found->second, stands_alone ? Lease::Use::Aside : Lease::Use::Statement};
  }
  const bool is_taken = !main_transaction_.empty();
  if (main_.use_count() > 1 && !has_own_state_ && !may_set_state && !may_have_keyword(text, "START") &&
      (is_taken || !main_->client_has_transaction)) {
    return {new_lane()};
  }
  if (is_taken) {
    throw Error(status::active_transaction, "this statement needs the session's state, which is inside a transaction",
                std::nullopt, "run it in that transaction, or on another connection");
  }
  has_own_state_ |= may_set_state;
  return {.lane = main_, .ending = ending_of(text)};
}

Lease SqlSession::lease(const std::string& transaction, std::string_view text) {
  const auto lock = lock_open();
  return lease_locked(transaction, text);
}

Lease SqlSession::lease_current(Lease::Use use, const std::string& transaction) {
  const auto lock = lock_open();
  Lease lease = lease_locked(transaction.empty() ? main_transaction_ : transaction, {});
  lease.use = use;
  lease.may_write = use == Lease::Use::Statement;
  return lease;
}

std::string SqlSession::begin_transaction() {
  const auto lock = lock_open();
  const bool is_first = main_transaction_.empty();
  if (is_first ? main_->client_has_transaction.load() : has_own_state_) {
    throw Error(status::active_transaction, "a transaction is open already", std::nullopt, "commit or roll back first");
  }
  auto transaction = std::make_shared<SqlTransaction>(is_first ? main_ : new_lane());
  std::string handle = new_handle();
  transactions_.emplace(handle, std::move(transaction));
  if (is_first) main_transaction_ = handle;
  last_commit_failed_ = false;
  return handle;
}

void SqlSession::end_transaction(const std::string& handle, bool commit, const Caller& caller) {
  const Lease lease = this->lease(handle, {});
  SqlTransaction& transaction = *lease.transaction;
  bool has_ended = false;
  const auto end = [&](Connection& connection) {
    has_ended = true;
    lease.lane->is_in_sql_transaction = false;
    // One that only read has lost nothing, and ADBC cannot go on after a commit that fails.
    if (commit && transaction.may_have_written) check_alive(transaction);
    transaction.failed = true;  // For a statement that is still waiting for its turn.
    if (connection.in_transaction()) connection.execute(commit ? "COMMIT" : "ROLLBACK");
  };
  const boost::scope::scope_exit forget([&, failures = std::uncaught_exceptions()] {
    if (!has_ended) return;
    const std::scoped_lock lock(mutex_);
    transactions_.erase(handle);
    if (handle != main_transaction_) return;
    main_transaction_.clear();
    last_commit_failed_ = std::uncaught_exceptions() > failures;
  });
  run_despite_news(*lease.lane->client, caller, end);
}

/// The JDBC driver prepares every text that a Statement runs, and closes only the last.
void SqlSession::make_room_for_prepared() {
  if (prepared_.size() < service_.config().limits.handles) return;
  const auto age_if_spent = [](const auto& entry) {
    const Prepared& one = entry.second;
    return one.runs == 1 && one.statement.description->parameters.empty() ? one.number : ~std::uint64_t{0};
  };
  const auto oldest = std::ranges::min_element(prepared_, {}, age_if_spent);
  if (age_if_spent(*oldest) != oldest->second.number) refuse_more("prepared statements", "close some");
  prepared_.erase(oldest);
}

std::string SqlSession::add_prepared(Statement statement, std::string transaction, Allowance::Hold hold) {
  const auto lock = lock_open();
  make_room_for_prepared();
  std::string handle = new_handle();
  prepared_.emplace(handle, Prepared{std::move(statement), std::move(transaction), std::move(hold), handles_});
  return handle;
}

SqlSession::Prepared& SqlSession::find_prepared(const std::string& handle) {
  const auto found = prepared_.find(handle);
  if (found != prepared_.end()) return found->second;
  throw Error(status::invalid_reference, "there is no such prepared statement", std::nullopt, "prepare it again");
}

void SqlSession::bind(const std::string& handle, std::shared_ptr<const Binding> binding) {
  const auto lock = lock_open();
  find_prepared(handle).statement.binding = std::move(binding);
}

std::pair<Statement, Lease> SqlSession::use_prepared(const std::string& handle) {
  const auto lock = lock_open();
  Prepared& found = find_prepared(handle);
  ++found.runs;
  // Drivers keep a prepared statement across commits, and expect it to be part of whichever transaction is theirs now.
  const bool follows = !found.transaction.empty() && !transactions_.contains(found.transaction);
  if (follows && last_commit_failed_) throw_no_transaction();
  Lease lease = lease_locked(follows ? main_transaction_ : found.transaction, found.statement.text);
  lease.may_write = found.statement.description->writes;
  return {found.statement, std::move(lease)};
}

Statement SqlSession::prepared(const std::string& handle) {
  const auto lock = lock_open();
  return find_prepared(handle).statement;
}

void SqlSession::close_prepared(const std::string& handle) {
  const auto lock = lock_open();
  prepared_.erase(handle);
}

std::string SqlSession::add_answer(std::shared_ptr<Answer> answer) {
  const auto lock = lock_open();
  if (answers_.size() >= service_.config().limits.handles) refuse_more("unread results", "read or cancel some");
  return answers_.emplace(new_handle(), std::move(answer)).first->first;
}

std::shared_ptr<Answer> SqlSession::answer(const std::string& handle) {
  const auto lock = lock_open();
  const auto found = answers_.find(handle);
  return found != answers_.end() ? found->second : nullptr;
}

void SqlSession::drop_answer(const std::string& handle) {
  const std::scoped_lock lock(mutex_);
  last_used_ = Clock::now();
  if (const auto dropped = answers_.extract(handle)) dropped.mapped()->cancel();
}

void SqlSession::set_option(const std::string& option, const std::string& statement, const Caller& caller) {
  Lease lease{.use = Lease::Use::Aside};
  {
    const auto lock = lock_open();
    lease.lane = main_;
  }
  lease.run(caller, [&](Connection& connection) { connection.execute(statement); });
  const auto lock = lock_open();
  options_[option] = statement;
}

bool SqlSession::has_option(const std::string& option, const std::string& statement) {
  const auto lock = lock_open();
  const auto found = options_.find(option);
  return found != options_.end() && found->second == statement;
}

void SqlSession::drop_abandoned_answers() {
  const auto limit = service_.config().limits.abandon_time;
  const std::scoped_lock lock(mutex_);
  service_.metrics().abandoned += std::erase_if(answers_, [&](const auto& entry) {
    if (limit.count() == 0 || entry.second->unclaimed_time() <= limit) return false;
    entry.second->cancel();
    return true;
  });
}

Clock::duration SqlSession::idle_time() {
  const std::scoped_lock lock(mutex_);
  if (!main_ || !answers_.empty()) return {};
  return std::min(Clock::now() - last_used_, main_->client->idle_time());
}

void SqlSession::close() {
  // A lane ends, and so rolls back, as soon as its running statement lets go of it.
  const std::scoped_lock lock(mutex_);
  for (const auto& answer : answers_ | std::views::values) answer->cancel();
  for (const auto& transaction : transactions_ | std::views::values) transaction->lane->client->interrupt();
  if (main_) main_->client->interrupt();
  answers_.clear();
  prepared_.clear();
  transactions_.clear();
  main_ = nullptr;
}

}  // namespace sheaf::server

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/sql/answer.h"
#include "server/sql/statement.h"

namespace sheaf::server {

/// One of a session's connections to the database. The members after the first belong to whoever has its turn.
struct Lane {
  std::shared_ptr<ClientSession> client;
  std::vector<std::string> setup;  ///< Statements to run before any other.
  bool is_in_sql_transaction = false;
  /// A statement has started a transaction that its client has not ended, though the server may have. Any thread reads
  /// it.
  std::atomic<bool> client_has_transaction{false};
};

/// A Flight SQL transaction. It starts at its first statement, since drivers keep one open all the time.
struct SqlTransaction {
  std::shared_ptr<Lane> lane;
  std::optional<std::uint64_t> abandoned_before;  ///< The lane's count of abandoned transactions when it started.
  bool failed = false;                            ///< It has been rolled back, and its client has not ended it yet.
  bool may_have_written = false;
};

/// Where a statement runs.
struct Lease {
  std::shared_ptr<Lane> lane;
  std::shared_ptr<SqlTransaction> transaction;  ///< May be null.
  enum class Use : std::uint8_t {
    Statement,
    Aside,  ///< It starts no transaction, but sees the open one.
  } use = Use::Statement;
  bool may_write = true;
  /// What the statement starts with.
  enum class Ending : std::uint8_t { None, Commit, Rollback } ending = Ending::None;

  void run(const Caller& caller, const std::function<void(Connection&)>& work) const;
};

/// What a Flight client has on the server. Any thread may use it.
///
/// Its statements run on its main lane. While that is busy, one that depends on nothing but the session's options gets
/// a lane of its own, so a client that shares a connection among threads does not wait for itself.
class SqlSession {
 public:
  /// Each of its handles starts with its id.
  static constexpr std::size_t id_size = 64;

  SqlSession(Service& service, Rights bearer);
  ~SqlSession();
  SqlSession(const SqlSession&) = delete;
  SqlSession& operator=(const SqlSession&) = delete;

  /// For `text`, in the transaction with that handle, or in none if it is empty.
  Lease lease(const std::string& transaction, std::string_view text);
  /// In the transaction with that handle, or if it is empty, in the session's open one, if any.
  Lease lease_current(Lease::Use use, const std::string& transaction = {});

  std::string begin_transaction();
  void end_transaction(const std::string& handle, bool commit, const Caller& caller);

  std::string add_prepared(Statement statement, std::string transaction, Allowance::Hold hold);
  void bind(const std::string& handle, std::shared_ptr<const Binding> binding);
  /// The statement and where to run it: in the transaction that it was prepared in, or the one that has followed.
  std::pair<Statement, Lease> use_prepared(const std::string& handle);
  Statement prepared(const std::string& handle);
  void close_prepared(const std::string& handle);

  std::string add_answer(std::shared_ptr<Answer> answer);
  /// Null if there is none.
  std::shared_ptr<Answer> answer(const std::string& handle);
  /// Cancels it.
  void drop_answer(const std::string& handle);

  /// Runs `statement`, which replaces the one that last set `option`, on the main lane and on every later one.
  void set_option(const std::string& option, const std::string& statement, const Caller& caller);
  [[nodiscard]] bool has_option(const std::string& option, const std::string& statement);

  /// Drops the results that nobody has come for.
  void drop_abandoned_answers();
  [[nodiscard]] ClientSession::Clock::duration idle_time();
  /// Cancels and rolls back everything, without waiting.
  void close();

  const std::string id = random_secret();
  const Rights rights;
  std::atomic<Language> language{Language::Detect};

 private:
  struct Prepared {
    Statement statement;
    std::string transaction;
    Allowance::Hold hold;
    std::uint64_t number = 0;
    std::uint64_t runs = 0;
  };

  std::unique_lock<std::mutex> lock_open();
  std::string new_handle();
  std::shared_ptr<Lane> new_lane();
  Lease lease_locked(const std::string& transaction, std::string_view text);
  Prepared& find_prepared(const std::string& handle);
  void make_room_for_prepared();
  [[noreturn]] void refuse_more(std::string_view what, std::string_view hint);

  Service& service_;
  std::mutex mutex_;
  ClientSession::Clock::time_point last_used_ = ClientSession::Clock::now();
  std::shared_ptr<Lane> main_;  // Null once closed.
  std::string main_transaction_;
  bool last_commit_failed_ = false;
  bool has_own_state_ = false;  // A statement may have set something that `options_` would not repeat.
  std::map<std::string, std::string> options_;
  std::uint64_t handles_ = 0;
  std::map<std::string, std::shared_ptr<SqlTransaction>> transactions_;
  std::map<std::string, Prepared> prepared_;
  std::map<std::string, std::shared_ptr<Answer>> answers_;
};

}  // namespace sheaf::server

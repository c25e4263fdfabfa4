#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sheaf/result.h"

namespace sheaf {

struct Options {
  unsigned threads = 0;          ///< 0: one for each core.
  std::size_t memory_limit = 0;  ///< In bytes. 0: 80% of the machine's memory.
  bool read_only = false;
  /// How long a write waits for another transaction to end before it fails with `status::locked`.
  std::chrono::milliseconds write_timeout = std::chrono::seconds(30);

  std::string token;      ///< For a server or a storage service. Empty: the variable SHEAF_TOKEN.
  std::string tls_roots;  ///< A PEM file of the certificates to trust with `grpc+tls://`. Empty: the system's.
  /// The URL of a storage service. Queries then run in this process on its data, and the path must be empty.
  std::string storage;
  /// The most bytes of a storage service's data to keep. 0: none. If not given, half of the memory limit.
  std::optional<std::size_t> cache_size;
};

/// How one connection starts, and what it may do whatever its statements set. A ceiling of 0 is none.
struct ConnectionOptions {
  /// Bars changing the database, writing files, CHECKPOINT and taking the writer's turn.
  bool read_only = false;
  std::chrono::milliseconds max_timeout{};  ///< The ceiling of `timeout_ms`, which starts there.
  unsigned max_threads = 0;
  std::uint32_t max_batch_size = 0;
  std::size_t max_session_bytes = 0;  ///< Of the session's parameters, as text.
  /// These set `timeout_ms`, up to its ceiling, and `write_timeout_ms`.
  std::optional<std::chrono::milliseconds> timeout;
  std::optional<std::chrono::milliseconds> write_timeout;
};

/// Reads a size such as "512MB" or "1.5 GiB" as bytes.
SHEAF_API std::size_t parse_byte_size(std::string_view text);
SHEAF_API std::string_view version();

/// A value for `$name`, or a table wherever a path can stand. A statement that reads a stream takes it over, as
/// Arrow's rules for moving say; the caller releases a stream whose `release` is still set afterwards.
struct Parameter {
  std::string name;
  std::variant<Value, ArrowArrayStream*> value;
};
using Parameters = std::vector<Parameter>;

/// Called on the thread that runs `execute`, about 20 times a second during long work, with the share of the current
/// phase that is done, if known. Returning false cancels the statement.
using Monitor = std::function<bool(std::optional<double> fraction)>;
/// Takes what a procedure logs, on the thread that runs `execute`. `level` is `debug`, `info`, `warning`, `error` or
/// `fatal`.
using Log = std::function<void(std::string_view level, std::string_view message)>;
/// Takes an answer a part at a time. Throwing from it stops the statement.
using ResultSink = std::function<void(const Result& part)>;

/// What is known of a text before it runs.
struct Description {
  std::vector<std::string> parameters;  ///< Without `$`, in order of first use; none that the session has set.
  std::vector<Type> parameter_types;    ///< A guess for each, from how it is used; `TypeId::Null` if there is none.
  bool writes = false;                  ///< Whether it may change the database or write a file.
  /// Of the last statement; empty if it returns no table. Absent if only running it can tell.
  std::optional<std::vector<Field>> columns;
};

/// The W3C formats for SPARQL's answers. They keep the identity of every term, except for CSV. NTriples and RdfXml are
/// for the graphs of CONSTRUCT and DESCRIBE; the others show a graph as the variables `subject`, `predicate` and
/// `object`.
enum class SparqlFormat : std::uint8_t { Json, Xml, Csv, Tsv, NTriples, RdfXml };
/// Reads `json`, `xml`, `csv`, `tsv`, `ntriples` or `rdfxml`.
SHEAF_API SparqlFormat parse_sparql_format(std::string_view name);
/// Takes a document a piece at a time.
using TextSink = std::function<void(std::string_view)>;

enum class SparqlForm : std::uint8_t { Select, Ask, Construct, Describe };
/// Throws if `query` is not a SPARQL query.
SHEAF_API SparqlForm sparql_form(std::string_view query);

class DatabaseBackend;
class SessionBackend;
namespace wire {
class Handler;
enum class Service : std::uint8_t;
}  // namespace wire

/// A session: a current graph, settings, cached plans and at most one open transaction. Copies share it. Any thread
/// may call it; its statements run one at a time.
class SHEAF_API Connection {
 public:
  /// Runs one statement, or several separated by `;` and returns the last one's result.
  Result execute(std::string_view text, const Parameters& parameters = {});
  /// The same, but hands over the answer as it is made. `take` is called at least once, on this thread, with
  /// consecutive parts that have the same columns; while it runs the query waits. An error may follow some parts.
  void stream(std::string_view text, const Parameters& parameters, const ResultSink& take);
  /// Checks the text and runs nothing. `parameters` give their types; one that is missing counts as null.
  Description describe(std::string_view text, const Parameters& parameters = {});
  /// Answers a SPARQL query on the session's graph, which an R2RML mapping must define. IRIs come as strings, and
  /// literals as typed values.
  Result sparql(std::string_view query);
  void stream_sparql(std::string_view query, const ResultSink& take);
  /// Writes the answer as a document.
  void sparql(std::string_view query, SparqlFormat format, const TextSink& write);
  /// Cancels the running statement, if any. Safe in a signal handler.
  void interrupt() noexcept;
  void set_monitor(Monitor monitor);
  void set_log(Log log);
  /// Applies `options` on top of those that it has. What is barred stays barred, and no ceiling rises.
  void configure(const ConnectionOptions& options);
  [[nodiscard]] bool in_transaction() const;
  /// Cancels the running statement and rolls back the open transaction, as the end of the last copy does too.
  void close();

 private:
  friend class Database;
  friend class TransactionScope;
  explicit Connection(std::shared_ptr<SessionBackend> session) : session_(std::move(session)) {}
  std::shared_ptr<SessionBackend> session_;
};

/// Makes the statements that a connection runs during its life one transaction, which rolls back unless committed.
class SHEAF_API TransactionScope {
 public:
  enum class Mode : std::uint8_t { ReadWrite, ReadOnly };

  /// ReadWrite waits for the writer's turn at once, so no other commit can make the transaction fail.
  explicit TransactionScope(Connection& connection, Mode mode = Mode::ReadWrite);
  ~TransactionScope();
  TransactionScope(const TransactionScope&) = delete;
  TransactionScope& operator=(const TransactionScope&) = delete;

  /// Returns once the changes are on disk.
  void commit();

 private:
  std::shared_ptr<SessionBackend> session_;  // Null once committed.
};

struct MemoryUsage {
  std::size_t used = 0;
  std::size_t limit = 0;
};

/// An open database. Copies share it. It closes at `close()` or when its last handle and connection are gone.
class SHEAF_API Database {
 public:
  /// Opens the directory `path`, creating it if need be. An empty path makes a database in memory, and
  /// `grpc://HOST:PORT` or `grpc+tls://HOST:PORT` reaches a server's.
  explicit Database(const std::string& path = {}, const Options& options = {});

  [[nodiscard]] Connection connect(const ConnectionOptions& options = {}) const;
  /// The serving end of a new stream from a client or a query process; see sheaf/wire.h.
  [[nodiscard]] std::unique_ptr<wire::Handler> serve(wire::Service service, const ConnectionOptions& options) const;
  /// In bytes, of this process.
  [[nodiscard]] MemoryUsage memory() const;
  /// Reads all of the latest commit from its files, and throws `status::corrupt_database` at the first damage.
  void check(const Monitor& monitor = {}) const;
  /// Makes a database of the latest commit in the directory `path`, which must be missing or empty. Writers go on.
  void backup(const std::string& path, const Monitor& monitor = {}) const;
  /// Cancels running statements, waits for them, rolls back open transactions and lets go of the files. Later
  /// statements fail; results live on.
  void close();

 private:
  std::shared_ptr<DatabaseBackend> backend_;
};

/// A script cut at the semicolons that end statements. The views point into the script.
struct Script {
  std::vector<std::string_view> statements;  ///< Without their semicolons; none is blank.
  std::string_view unfinished;               ///< What follows the last semicolon, unless that is blank or comment.
};
SHEAF_API Script split_statements(std::string_view text);

}  // namespace sheaf

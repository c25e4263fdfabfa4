#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>

#include "sheaf/database.h"

namespace sheaf {

enum class Language : std::uint8_t { Gql, Sparql };

/// What stands behind a Connection: a session in this process, or one on a server.
class SessionBackend {
 public:
  virtual ~SessionBackend() = default;

  virtual Result execute(Language language, std::string_view text, const Parameters& parameters) = 0;
  virtual void stream(Language language, std::string_view text, const Parameters& parameters,
                      const ResultSink& take) = 0;
  virtual void write_document(std::string_view query, SparqlFormat format, const TextSink& write) = 0;
  virtual Description describe(std::string_view text, const Parameters& parameters) = 0;
  virtual void configure(const ConnectionOptions& options) = 0;
  virtual void interrupt() noexcept = 0;
  [[nodiscard]] virtual bool in_transaction() = 0;
  /// Unlike the statement, it cannot be cancelled and needs no open transaction.
  virtual void roll_back() = 0;
  virtual void close() = 0;

  void set_monitor(Monitor monitor);
  void set_log(Log log);

 protected:
  /// Calls take turns. One from within a callback of another is refused, as it would wait for ever.
  class Turn {
   public:
    explicit Turn(SessionBackend& session);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    SessionBackend& session_;
  };

  [[nodiscard]] bool has_turn() const { return holder_.load(std::memory_order_relaxed) == std::this_thread::get_id(); }
  [[nodiscard]] const Monitor& monitor() const { return monitor_; }
  [[nodiscard]] const Log& log() const { return log_; }

 private:
  std::mutex mutex_;
  std::atomic<std::thread::id> holder_;
  Monitor monitor_;
  Log log_;
};

/// What stands behind a Database.
class DatabaseBackend {
 public:
  virtual ~DatabaseBackend() = default;

  [[nodiscard]] virtual std::shared_ptr<SessionBackend> connect(const ConnectionOptions& options) = 0;
  [[nodiscard]] virtual std::unique_ptr<wire::Handler> serve(wire::Service service,
                                                             const ConnectionOptions& options) = 0;
  [[nodiscard]] virtual MemoryUsage memory() const = 0;
  virtual void check(const Monitor& monitor) = 0;
  virtual void backup(const std::string& path, const Monitor& monitor) = 0;
  virtual void close() = 0;
};

/// The serving end of a client's stream, with no limits but those of the session.
std::unique_ptr<wire::Handler> serve_client(Connection connection);

/// A database whose statements run in this process.
std::shared_ptr<DatabaseBackend> open_local(const std::string& path, const Options& options);

}  // namespace sheaf

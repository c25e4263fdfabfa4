#pragma once

#include <functional>
#include <memory>

#include "sheaf/database.h"
#include "sheaf/wire.h"

namespace sheaf {

/// The session that a server keeps for one of Sheaf's own clients, under whatever limits the server has.
class Host {
 public:
  virtual ~Host() = default;

  /// Runs `work` on this thread as one statement, watched by `monitor`.
  virtual void run(const Monitor& monitor, const std::function<void(Connection&)>& work) = 0;
  /// Runs `wait`, which blocks until the client reads or writes. Any thread may call it.
  virtual void wait_for_client(const std::function<void()>& wait) { wait(); }
  virtual void count_sent(std::size_t /*rows*/) {}
  /// Asked between statements.
  [[nodiscard]] virtual bool in_transaction() = 0;
};

/// The serving end of a stream of `wire::Service::Client`.
SHEAF_API std::unique_ptr<wire::Handler> serve_client(std::unique_ptr<Host> host);

}  // namespace sheaf

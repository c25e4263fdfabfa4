#pragma once

#include <functional>

#include "remote/describer.h"
#include "remote/exchange.h"
#include "remote/peers.h"

namespace sheaf::remote {

/// What the streams of one storage service share.
struct Service {
  Service(bool had_service, bool is_only_writer) : peers(had_service, is_only_writer) {}

  Peers peers;
  Describer describer;
};

/// The database that one stream is served from.
class Host {
 public:
  virtual ~Host() = default;

  [[nodiscard]] virtual Service& service() const = 0;
  [[nodiscard]] virtual Scheduler& scheduler() const = 0;
  /// Whether the stream's token can only read.
  [[nodiscard]] virtual bool is_read_only() const = 0;
  /// Keeps the store open and charges its budget while `body` runs. Closing it requests `cancellation`.
  virtual void use(Cancellation& cancellation, const std::function<void(Store&)>& body) = 0;

  /// Reads the rest of an Op::Run, and gives what runs its statement and makes the reply.
  using Statement = std::function<Message(Transaction&)>;
  virtual Statement read_statement(Exchange& exchange) = 0;
};

std::unique_ptr<wire::Handler> make_handler(std::unique_ptr<Host> host);

}  // namespace sheaf::remote

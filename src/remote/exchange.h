#pragma once

#include "base/scheduler.h"
#include "remote/protocol.h"

namespace sheaf::remote {

/// One request at the service, and its reply.
struct Exchange {
  Decoder in;
  wire::Call& call;
  StreamMemory& sent;
  WorkContext work;
  std::size_t request_bytes = 0;
  /// Until then a failure leaves the stream's memory behind the sender's, and so ends the stream.
  bool is_read = false;

  /// To be called before any work is done.
  void end_request() {
    in.finish();
    is_read = true;
  }
  /// `lender` is what its vectors borrow from.
  [[nodiscard]] Encoder reply(std::shared_ptr<const void> lender = nullptr) const {
    return Encoder(sent, std::move(lender));
  }
};

}  // namespace sheaf::remote

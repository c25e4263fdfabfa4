#pragma once

#include "remote/exchange.h"
#include "store/store.h"

namespace sheaf::remote {

/// The rows of one write, which may come in several requests.
class StagedRows {
 public:
  /// Reads a chunk, whose memory then counts against the budget.
  void read(Exchange& exchange);
  /// To be called once the request is read.
  void charge(const Exchange& exchange) { charges_.push_back(charge_for(exchange.request_bytes)); }
  [[nodiscard]] Chunk joined() const;

 private:
  std::vector<Chunk> chunks_;
  std::vector<std::shared_ptr<const void>> charges_;
};

/// Answers one of the requests from Op::InsertNodes to Op::Remove, whose flags have been read. Its rows follow
/// `staged`. `before_writing` runs once the request is read.
Message serve_write(Op op, Transaction& transaction, StagedRows staged, Exchange& exchange,
                    const std::function<void()>& before_writing);

}  // namespace sheaf::remote

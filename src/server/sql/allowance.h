#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "sheaf/error.h"

namespace sheaf::server {

/// Bounds what all clients together make the server keep between their calls. It outlives its holds.
class Allowance {
 public:
  /// Gives the bytes back at its end.
  using Hold = std::shared_ptr<const void>;

  explicit Allowance(std::size_t limit) : limit_(limit) {}

  [[nodiscard]] Hold take(std::size_t bytes) {
    const bool fits = (used_ += bytes) <= limit_;
    Hold hold(this, [bytes](Allowance* self) { self->used_ -= bytes; });
    if (fits) return hold;
    throw Error(status::out_of_memory,
                "prepared statements, their parameters and unread results may take only a quarter of the memory limit",
                std::nullopt, "close statements, and read or close a result before the next statement");
  }

 private:
  std::size_t limit_;
  std::atomic<std::size_t> used_{0};
};

}  // namespace sheaf::server

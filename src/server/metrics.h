#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "sheaf/database.h"

namespace sheaf::server {

enum class Protocol : std::uint8_t { FlightSql, Native, Http, Storage };
enum class Outcome : std::uint8_t { Succeeded, Failed, Cancelled, TimedOut };

/// The server's counters. They hold no text that a client sent.
class Metrics {
 public:
  using Count = std::atomic<std::uint64_t>;

  Count sessions{0};  ///< Open now.
  Count running{0};   ///< Statements, now.
  Count rows_sent{0};
  Count unauthenticated{0};  ///< Requests without a valid token.
  Count refused{0};          ///< Requests past a limit.
  Count abandoned{0};        ///< Transactions, results and sessions that were ended because their client fell silent.
  std::function<MemoryUsage()> memory;

  void count_statement(Protocol protocol, Outcome outcome, std::chrono::nanoseconds time);

  /// Prometheus's text format, version 0.0.4.
  [[nodiscard]] std::string text() const;

 private:
  static constexpr std::array bucket_seconds{0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0};

  std::array<std::array<Count, 4>, 4> statements_{};  // By protocol and outcome.
  std::array<Count, bucket_seconds.size() + 1> buckets_{};
  Count nanoseconds_{0};
};

}  // namespace sheaf::server

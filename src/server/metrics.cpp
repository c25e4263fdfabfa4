#include "server/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "sheaf/storage.h"

namespace sheaf::server {

void Metrics::count_statement(Protocol protocol, Outcome outcome, std::chrono::nanoseconds time) {
  ++statements_[std::to_underlying(protocol)][std::to_underlying(outcome)];
  const auto* bound = std::ranges::lower_bound(bucket_seconds, std::chrono::duration<double>(time).count());
  ++buckets_[static_cast<std::size_t>(bound - bucket_seconds.begin())];
  nanoseconds_ += static_cast<std::uint64_t>(time.count());
}

std::string Metrics::text() const {
  std::string text;
  const auto declare = [&](std::string_view name, std::string_view type, std::string_view help) {
    text += fmt::format("# HELP sheaf_{0} {1}\n# TYPE sheaf_{0} {2}\n", name, help, type);
  };
  const auto single = [&](std::string_view name, std::uint64_t value, std::string_view help) {
    declare(name, name.ends_with("_total") ? "counter" : "gauge", help);
    text += fmt::format("sheaf_{} {}\n", name, value);
  };
  single("sessions", sessions, "Open sessions.");
  single("running_statements", running, "Statements that are running.");
  single("rows_sent_total", rows_sent, "Rows sent to clients.");
  single("unauthenticated_total", unauthenticated, "Requests without a valid token.");
  single("refused_total", refused, "Requests past a limit.");
  single("abandoned_total", abandoned, "Transactions, results and sessions ended because their client fell silent.");
  if (memory) {
    const MemoryUsage usage = memory();
    single("memory_used_bytes", usage.used, "Memory in use under the limit.");
    single("memory_limit_bytes", usage.limit, "The memory limit.");
  }
  const StorageTraffic traffic = storage_traffic();
  single("storage_round_trips_total", traffic.round_trips, "Requests to the storage service.");
  single("storage_sent_bytes_total", traffic.bytes_sent, "Bytes sent to the storage service.");
  single("storage_received_bytes_total", traffic.bytes_received, "Bytes received from the storage service.");
  single("storage_suspensions_total", traffic.suspensions, "Times that a pipeline freed its thread to wait for it.");

  constexpr std::array protocols{"flight_sql", "native", "http", "storage"};
  constexpr std::array outcomes{"succeeded", "failed", "cancelled", "timed_out"};
  declare("statements_total", "counter", "Statements that have ended.");
  for (std::size_t protocol = 0; protocol < protocols.size(); ++protocol) {
    for (std::size_t outcome = 0; outcome < outcomes.size(); ++outcome) {
      text += fmt::format("sheaf_statements_total{{protocol=\"{}\",outcome=\"{}\"}} {}\n", protocols[protocol],
                          outcomes[outcome], statements_[protocol][outcome].load());
    }
  }

  declare("statement_seconds", "histogram", "How long statements took.");
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < buckets_.size(); ++i) {
    count += buckets_[i];
    text += fmt::format("sheaf_statement_seconds_bucket{{le=\"{}\"}} {}\n",
                        i < bucket_seconds.size() ? fmt::to_string(bucket_seconds[i]) : "+Inf", count);
  }
  return text + fmt::format("sheaf_statement_seconds_sum {}\nsheaf_statement_seconds_count {}\n",
                            static_cast<double>(nanoseconds_) / 1e9, count);
}

}  // namespace sheaf::server

#pragma once

#include <atomic>
#include <optional>

#include "session/client_protocol.h"
#include "session/result_data.h"

namespace sheaf::client {

/// Who gets what comes of a request. All run on the calling thread, and those that the request needs must be set.
struct Listeners {
  const Monitor* monitor = nullptr;
  const Log* log = nullptr;
  const ResultSink* rows = nullptr;  ///< If null, they are collected.
  const TextSink* text = nullptr;
  const Parameters* parameters = nullptr;  ///< Whose tables the server may read.
};

struct Outcome {
  std::shared_ptr<ResultData> result;  ///< The rows that no listener has had.
  bool has_given_rows = false;
  std::optional<Description> description;
  std::optional<Error> failure;
  /// What a listener threw. The request was cancelled then.
  std::exception_ptr thrown;
  /// Absent if the server's last word never came.
  std::optional<bool> in_transaction;
};

/// Sends the request and sees it to its end. It is cancelled once `interrupted` is set or the monitor says so. If the
/// outcome's failure is `status::protocol_violation`, the channel must be dropped.
Outcome exchange(wire::Channel& channel, wire::Message request, const Listeners& listeners,
                 const std::shared_ptr<Resources>& resources, const std::atomic<bool>& interrupted);

}  // namespace sheaf::client

#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "sheaf/sheaf.h"
#include "sheaf/wire.h"

namespace sheaf::testing {

/// Joins query processes to a storage service within this process, and lets a test watch, delay and break their
/// messages. `op` is a remote::Op.
class Network {
 public:
  /// Runs on the service's thread for the stream, before the request is handled. It may block.
  using RequestHook = std::function<void(unsigned op, wire::Message& request)>;
  /// Runs on the query process's thread for the stream, for each part of a reply too.
  using ReplyHook = std::function<void(unsigned op, wire::Reply& reply)>;

  explicit Network(const Database& service);

  /// `options.storage` is filled in.
  [[nodiscard]] Database open_query_process(Options options, const ConnectionOptions& rights = {}) const;
  void on_request(RequestHook hook);
  void on_reply(ReplyHook hook);
  /// Ends all streams. New ones reach `service`, or fail without one.
  void cut(const std::optional<Database>& service);

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace sheaf::testing

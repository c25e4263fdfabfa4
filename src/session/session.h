#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "session/backend.h"
#include "session/instance.h"
#include "session/plan_cache.h"

namespace sheaf {

/// What lasts from one statement of a connection to the next.
struct SessionState {
  std::string schema;  ///< Its key in the catalog, as for the graph.
  std::string graph{home_graph};
  std::string time_zone;  ///< Empty for UTC.
  Parameters parameters;
  bool closed = false;  ///< By SESSION CLOSE.
  ConnectionOptions limits;
  std::optional<std::uint64_t> changes;  ///< Of the call in hand; see `Result::changes`.
  Settings settings;
  PlanCache plans;
  virt::Workspace* workspace = nullptr;       ///< The database's.
  std::optional<AnyTransaction> transaction;  ///< From START TRANSACTION to COMMIT or ROLLBACK.
};

struct Request;

/// A session whose statements run in this process.
class Session final : public SessionBackend {
 public:
  Session(std::shared_ptr<Instance> instance, const ConnectionOptions& limits);
  ~Session() override;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  Result execute(Language language, std::string_view text, const Parameters& parameters) override;
  void stream(Language language, std::string_view text, const Parameters& parameters, const ResultSink& take) override;
  void write_document(std::string_view query, SparqlFormat format, const TextSink& write) override;
  Description describe(std::string_view text, const Parameters& parameters) override;
  void configure(const ConnectionOptions& options) override;
  void interrupt() noexcept override { cancellation_.request(); }
  [[nodiscard]] bool in_transaction() override;
  void roll_back() override;
  void close() override;

 private:
  Result run(std::string_view text, const Parameters& parameters, const ResultSink* sink,
             const std::function<Result(const Request&)>& body);

  std::shared_ptr<Instance> instance_;
  std::atomic<bool> closed_ = false;
  Cancellation cancellation_;
  SessionState state_;
};

}  // namespace sheaf

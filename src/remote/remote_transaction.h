#pragma once

#include "graph/writer.h"
#include "remote/remote_store.h"

namespace sheaf::remote {

/// As Transaction, for a query process. Until it writes, it is only the snapshots that it holds. From then on it is a
/// transaction of the service too, which ends with its stream.
///
/// Once its link is lost, every call but `rollback_to_savepoint` throws `status::connection_failure`.
class RemoteTransaction {
 public:
  /// `store` must outlive every call.
  RemoteTransaction(RemoteStore& store, Access access, std::chrono::milliseconds timeout);
  ~RemoteTransaction();
  RemoteTransaction(const RemoteTransaction&) = delete;
  RemoteTransaction& operator=(const RemoteTransaction&) = delete;

  [[nodiscard]] CatalogPtr catalog();
  /// Writes to graphs leave all else in the catalog as it was, so this needs no round trip after them.
  [[nodiscard]] std::shared_ptr<const VirtualDefinition> find_virtual(std::string_view name);
  void start_writing(const WorkContext& work);
  [[nodiscard]] GraphWriter& writer(std::string_view graph, const WorkContext& work);
  void set_savepoint();
  void rollback_to_savepoint() noexcept;
  /// Throws `status::commit_in_doubt` if the link is lost or given up on while it is in flight.
  void commit(const WorkContext& work);

  /// An Op::Run, which may change anything. The transaction is writing.
  void run(const Link::Write& write, const std::shared_ptr<Answer>& answer, const Link::Attendance& attendance);

 private:
  class Writer;
  /// How far `view_` is behind the service.
  enum class Lag : std::uint8_t { None, Elements, Anything };

  [[nodiscard]] Link& link() const { return view_.attachment->link; }
  void check() const;
  wire::Channel::RequestId send(Op op, const Link::Write& write, const std::shared_ptr<Answer>& answer);
  void call(Op op, const Link::Write& write, std::function<void(Decoder&)> read, Cancellation* cancellation);
  void begin_on(const View& base, std::uint64_t version_read, const WorkContext& work);

  RemoteStore& store_;
  Access access_;
  std::chrono::milliseconds timeout_;
  View view_;  // Empty before the first read.
  Lag lag_ = Lag::None;
  View saved_view_;
  Lag saved_lag_ = Lag::None;
  Link::LinePtr line_;  // Set while it has the writer's turn.
  unsigned flags_ = 0;  // The SavepointFlags that the service has yet to hear.
  std::vector<std::unique_ptr<Writer>> writers_;
};

}  // namespace sheaf::remote

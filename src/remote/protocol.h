#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "graph/pushdown.h"
#include "remote/codec.h"
#include "store/store.h"

// What a query process and a storage service say to each other. docs/storage-service.md describes it.

namespace sheaf::remote {

using CatalogPtr = std::shared_ptr<const Catalog>;

inline constexpr std::uint32_t storage_protocol_version = 1;

/// The first number of every request.
enum class Op : std::uint8_t {
  Hello,      ///< First on every stream. It starts a peer, whose stream this then is, or joins one by its key.
  Watch,      ///< Never finishes. Each part revokes the leases up to a number.
  Heartbeat,  ///< The number up to which the peer trusts no lease, and the snapshots that it has let go of.
  KeepAlive,  ///< The transaction of this stream is not abandoned.
  Latest,     ///< The latest commit, with a lease.

  // Each of these names a snapshot that the peer has pinned, a kind and a table.
  Gather,
  Select,
  Scan,
  Lists,
  EndPoints,
  FindKeys,
  FindRanges,

  Checkpoint,
  Begin,  ///< Takes the writer's turn for this stream.
  Rollback,
  // Each of these starts with SavepointFlags.
  Describe,
  Stage,  ///< The first rows of a write that is too large for one message.
  InsertNodes,
  InsertEdges,
  SetProperties,
  SetLabel,
  Remove,
  Run,  ///< A whole statement.
  Commit,
};

/// What happens before a request of a transaction, in this order.
struct SavepointFlags {
  static constexpr unsigned roll_back = 1;
  static constexpr unsigned set = 2;
  static constexpr unsigned all = roll_back | set;
};

/// How long a query process may take a commit for the latest, unless the service revokes that.
inline constexpr std::chrono::milliseconds lease_time{250};
/// It goes on while the machine sleeps, so a lease ends on time.
std::chrono::nanoseconds lease_clock();

/// Rows in one part of a reply.
inline constexpr Row rows_per_part = Row{1} << 16U;

/// The parts of a table that can be cached, after its columns. Nodes have only the first two.
enum class PieceKind : std::uint8_t { Holes, KeysOrEnds, Forward, Backward };
constexpr std::size_t pieces_after_columns(TypeId kind) { return kind == TypeId::Node ? 2 : 4; }

/// Rows of one table: a run, or a list in any order.
struct RowSet {
  Row first = 0;
  Row count = 0;
  Buffer list;  ///< Absent for a run.

  static RowSet of(const ElementRows& rows);
  /// Refuses a row that is not below `limit`.
  static RowSet read(Decoder& in, Row limit);
  void write(Encoder& out) const;

  Row operator[](Row index) const { return list ? list.as<Row>()[index] : first + index; }
};

void write_rows(Encoder& out, Array<Row> rows);
/// A view of `count` rows that are below `limit`.
struct ReceivedRows {
  Buffer buffer;
  std::span<const Row> rows;
};
ReceivedRows read_rows(Decoder& in, std::size_t count, std::uint64_t limit);

void write_condition(Encoder& out, const Condition& condition, std::span<const VectorPtr> operands);
struct BoundCondition {
  ExprPtr predicate;
  std::vector<Value> parameters;
};
BoundCondition read_condition(Decoder& in, TypeId kind, const GraphSchema& schema);

void write_range(Encoder& out, const IndexRange& range);
IndexRange read_range(Decoder& in, std::size_t columns);

Encoder& write_timeout(Encoder& out, std::chrono::milliseconds timeout);
std::chrono::milliseconds read_timeout(Decoder& in);

std::size_t size_of(const Message& message);

/// Bytes that count against the current budget although it did not allocate them.
std::shared_ptr<const void> charge_for(std::size_t bytes);

}  // namespace sheaf::remote

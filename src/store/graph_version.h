#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/scheduler.h"
#include "graph/writer.h"
#include "store/stored_graph.h"

namespace sheaf {

struct VersionState;
class GraphVersion;
using GraphVersionPtr = std::shared_ptr<const GraphVersion>;

/// One graph at one moment: segments, and a layer of changes in memory that shares structure with other versions.
class GraphVersion : public GraphSnapshot {
 public:
  /// With an empty layer. Reads no data.
  static GraphVersionPtr of(std::shared_ptr<const StoredGraph> stored);

  /// What is under the layer, with the version's own tables and columns. It is all of the graph only if `is_folded`.
  [[nodiscard]] virtual const std::shared_ptr<const StoredGraph>& stored() const = 0;
  /// Nothing has changed since `of`.
  [[nodiscard]] virtual bool is_folded() const = 0;
  /// About how much memory the changes since `of` hold. Takes constant time.
  [[nodiscard]] virtual std::size_t layer_bytes() const = 0;
  [[nodiscard]] virtual const VersionState& state() const = 0;
};

/// A GraphWriter that also describes its changes as bytes. Any number of them may start from one version.
class VersionWriter : public GraphWriter {
 public:
  /// `work` must outlive the writer.
  static std::unique_ptr<VersionWriter> create(GraphVersionPtr start, const WorkContext& work);

  /// As `snapshot`. It is `start` itself if nothing has changed.
  [[nodiscard]] virtual GraphVersionPtr version() = 0;
  /// The change records since the last call, or none. Those of successive calls and writers may be joined.
  [[nodiscard]] virtual std::string take_records() = 0;

  /// Goes on from `stored`, which holds the changes so far and more, as after a bulk load.
  virtual void continue_from(std::shared_ptr<const StoredGraph> stored) = 0;
  /// Whether `continue_from` was called. Records then do not describe the changes, and only a checkpoint commits them.
  [[nodiscard]] virtual bool wrote_segments() const = 0;
};

/// Applies change records to the version that they were made on, or to one with the same content that was folded or
/// replayed. Records that make no sense give `status::corrupt_database`.
GraphVersionPtr replay(const GraphVersionPtr& version, std::string_view records);

/// Writes what has changed into new segments in `directory`, or in memory if that is empty, and shares the rest. They
/// are synced but not committed. Every element keeps its identity. The result has a new stamp, unless `version` is
/// folded already. It may run beside readers and writers.
std::shared_ptr<const StoredGraph> fold(const GraphVersion& version, const std::string& directory,
                                        const WorkContext& work);

}  // namespace sheaf

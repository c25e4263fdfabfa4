#pragma once

#include <memory>
#include <span>

#include "store/column_parts.h"
#include "store/graph_version.h"

// The storage of secondary indexes. `StoredTable::indexes` has an entry for each index, and an IndexLayer covers the
// rows that have changed since that was written. Rows whose first column is null are in neither.

namespace sheaf {

/// What one index of one version adds to its stored part. Immutable once a version has it. Null when there is nothing.
struct IndexLayer;
using IndexLayerPtr = std::shared_ptr<const IndexLayer>;

struct IndexPlace {
  TypeId kind;
  TableId table;
  std::size_t index;
};

/// The layer that `version` has for an index.
const IndexLayerPtr& index_layer(const GraphVersion& version, const IndexPlace& place);

/// The index's layer for `version`, whose own is out of date for `rows`: those that were inserted, deleted or changed
/// in one of the index's columns. For a new index they are all that are live.
IndexLayerPtr update_index(const GraphVersion& version, const IndexPlace& place, std::span<const Row> rows);

/// Throws if one of `rows` breaks a unique index, in its own table or with another. All layers are up to date.
void check_unique(const GraphVersion& version, const IndexPlace& place, std::span<const Row> rows);

/// As `GraphSnapshot::find_indexed`.
void find_in_index(const GraphVersion& version, const IndexPlace& place, const IndexRange& range, Array<Row>& found);

/// The stored part of an index, for a folded version whose own entry for it is out of date.
StoredIndex write_index(const GraphVersion& version, const IndexPlace& place, SegmentWriter& segment,
                        const LoadContext& load);

/// Gives each table the indexes that `graph.schema.indexes` asks for. It keeps the stored parts that are not empty,
/// writes the others to `directory`, and throws if one of those breaks a unique index.
void complete_indexes(GraphData& graph, const std::string& directory, const LoadContext& load);

}  // namespace sheaf

#pragma once

#include <memory>
#include <span>

#include "store/column_parts.h"
#include "store/graph_version.h"

// The storage of secondary indexes. `StoredTable::indexes` has an entry for each index, and an IndexLayer covers the
// rows that have changed since that was written.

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

/// The index's layer for `after`, which still has the one of `before`. `rows` are sorted, and are those that were
/// inserted, deleted or changed in one of its columns in between. With `check`, it throws if a unique index is broken.
/// For a new index `before` is null, the stored part is empty, and `rows` are all that are live.
IndexLayerPtr update_index(const GraphVersion* before, const GraphVersion& after, const IndexPlace& place,
                           std::span<const Row> rows, bool check);

/// As `GraphSnapshot::find_indexed`.
void find_in_index(const GraphVersion& version, const IndexPlace& place, const IndexRange& range, Array<Row>& found);

/// The stored part of an index, for a folded version whose own entry for it is out of date. Throws if a unique index
/// is broken, as it may be by a bulk load.
StoredIndex write_index(const GraphVersion& version, const IndexPlace& place, SegmentWriter& segment,
                        const LoadContext& load);

}  // namespace sheaf

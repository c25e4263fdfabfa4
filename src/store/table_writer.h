#pragma once

#include <string>
#include <vector>

#include "store/csr.h"
#include "store/stored_graph.h"

// Appending writes a table anew, into one segment. Rows that were there keep their numbers, and holes stay.
// The graph is folded, and the table's secondary indexes are to be written afterwards (see fold.h).

namespace sheaf {

struct NewColumn {
  std::string name;
  /// The stored column, if there is one, fits this type (see VectorBuilder) and takes it on.
  Type type;
  std::vector<VectorPtr> parts;
};

struct NewRows {
  Row count = 0;
  std::vector<NewColumn> columns;  ///< Divided into parts alike.
};

/// Adds the columns of `rows` that the table lacks, as nulls, and returns where each of them is.
std::vector<ColumnId> add_columns(const NewRows& rows, ElementTable& table, StoredTable& stored);

/// `rows` has every key column, without nulls. Throws RepeatedKey.
void append_nodes(GraphData& graph, TableId table, NewRows rows, SegmentWriter& segment, const LoadContext& load);

/// `links` has the end points of `rows`, in order; their `edge` need not be set.
void append_edges(GraphData& graph, TableId table, NewRows rows, std::vector<LinkPiece> links, SegmentWriter& segment,
                  const LoadContext& load);

}  // namespace sheaf

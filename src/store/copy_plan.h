#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "graph/copy_spec.h"
#include "graph/table_source.h"
#include "store/graph_version.h"

namespace sheaf {

/// A column of the source, and where it is in each chunk.
///
/// If every table that its values may be for wants one type, the source converts them. Otherwise the source infers a
/// type and each table's rows are converted afterwards.
struct InputColumn {
  std::string name;
  std::size_t request = 0;
  /// The column again as text, for tables that want a string: as a number, `1.50` would lose its zero.
  std::optional<std::size_t> text_request;

  /// The values at `rows`, at the same positions, as `type`. Those that would change are null.
  [[nodiscard]] VectorPtr read_as(const Chunk& chunk, const Selection& rows, const Type& type) const;
  /// `name = value`, for a message.
  [[nodiscard]] std::string show(const Chunk& chunk, Row row) const;
};

struct PlannedProperty {
  std::string name;
  InputColumn input;
};

struct PlannedEndPoint {
  std::string nodes;  ///< For a message: `Person node`.
  TableSet tables;    ///< Where the key may be.
  std::vector<InputColumn> columns;
  bool by_row = false;
};

/// What a COPY reads and what it means, from the statement, the source's header and the graph.
struct CopyPlan {
  bool edges = false;
  std::vector<std::string> labels;
  std::optional<InputColumn> label_column;
  std::vector<PlannedProperty> properties;
  EdgeKey key;  ///< For nodes, only properties, and none if only the table can say.
  OnConflict on_conflict = OnConflict::Error;
  std::string id_space;
  std::array<PlannedEndPoint, 2> ends;  ///< The source and the destination.
  std::vector<ColumnRequest> requests;

  /// Whether the table of a row depends on its values.
  [[nodiscard]] bool routes_rows() const {
    return label_column || (edges && (ends[0].tables.size() > 1 || ends[1].tables.size() > 1));
  }
};

CopyPlan plan_copy(const GraphVersion& graph, const CopySpec& spec, const TableSource& source);

/// From the Neo4j-import header that the nodes were first loaded with.
const std::string& id_space_of(const GraphVersion& graph, TableId table);

/// Whether `type` has no NULL or ANY in it, so that values of another type must be converted to it.
bool is_settled(const Type& type);

}  // namespace sheaf

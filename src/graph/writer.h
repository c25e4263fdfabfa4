#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/snapshot.h"

namespace sheaf {

/// What an insert does with a row whose key an element has already, perhaps from an earlier row of the same call.
enum class OnConflict : std::uint8_t {
  Error,
  Ignore,
  Replace,  ///< The element keeps its identity and its edges. Properties that are not given take their defaults.
  Update,   ///< The given properties are set, to null too, and the others stay.
};

struct PropertyValues {
  std::string_view name;
  VectorPtr values;  ///< Of any type and encoding.
};

/// The rows of one insert. Every vector has meaning at `rows`, and no property is named twice.
struct InsertRows {
  Selection rows;
  std::span<const PropertyValues> properties;
  OnConflict on_conflict = OnConflict::Error;
  /// A row that breaks a key, a type or NOT NULL, or lacks an end point, is reported instead of failing the call.
  bool reject_bad_rows = false;
  /// Of edges. Which end is the source then means nothing, also to a key, which must name both ends or neither.
  bool undirected = false;
};

/// What makes two edges with the same labels the same, for one insert. Nulls are equal here. An empty key never
/// conflicts. Replace and Update apply to every edge that matches, and move it to the end points that are not in the
/// key.
struct EdgeKey {
  bool source = false;
  bool destination = false;
  std::vector<std::string> properties;

  [[nodiscard]] bool empty() const { return !source && !destination && properties.empty(); }
  bool operator==(const EdgeKey&) const = default;
};

enum class RowOutcome : std::uint8_t {
  Inserted,
  Updated,
  Unchanged,  ///< Ignored, or equal to what was there.
  Rejected,
};

struct RejectedRow {
  Row row;
  Error error;
};

/// By the positions of the input, with meaning at its rows.
struct InsertResult {
  VectorPtr elements;  ///< Flat: the element that was made or met. Null for a rejected row.
  Array<RowOutcome> outcomes;
  std::vector<RejectedRow> rejected;  ///< By row.
};

/// What a table is to become. Its rows stay.
struct TableChange {
  struct Column {
    PropertyColumn definition;  ///< The statistics are ignored.
    /// The column whose values it keeps, which must fit its type (see VectorBuilder). Without one, it is all null.
    std::optional<ColumnId> from;
  };

  TypeId kind = TypeId::Node;
  TableId table = 0;  ///< One past the last table of its kind makes a new one.
  std::vector<std::string> labels;
  std::vector<Column> columns;
  std::vector<IndexDescription> indexes;  ///< Here and in `key`, a ColumnId is a place in `columns`.
  std::vector<ColumnId> key;              ///< Nodes only.
  TableId source = 0;                     ///< New edge tables only.
  TableId destination = 0;
  bool undirected = false;

  /// The change that leaves a table as it is, to be edited.
  static TableChange of(const GraphSchema& schema, TypeId kind, TableId table);
};

/// Changes one graph, starting from a snapshot that it leaves as it is. One thread uses it, for one statement.
///
/// Each call sees the calls before it. After one throws, the writer is of no use, and dropping it undoes everything.
/// It never gives a row that it freed to a new element, so identities stay unambiguous while it lives.
///
/// An open graph gets a column when a value is first written to it, and a column's type grows to hold what is written.
/// In a closed graph, and for a key, values are converted to the column's type if that loses nothing, or else refused.
/// Writing the value that is there already changes nothing.
///
/// Element vectors may have any encoding and span tables. Where existing elements are changed, nulls are skipped, and
/// the last row wins for an element that repeats.
class GraphWriter {
 public:
  virtual ~GraphWriter() = default;

  /// Today's tables, columns and indexes, with stale counts and statistics. Valid until the next change.
  [[nodiscard]] virtual const GraphSchema& definitions() const = 0;
  /// The graph with the changes so far. Cheap, and the same object until the next change.
  [[nodiscard]] virtual std::shared_ptr<const GraphSnapshot> snapshot() = 0;

  /// `labels` are sorted. An open graph makes the table if it has none. Only a table with a key has conflicts.
  virtual InsertResult insert_nodes(std::span<const std::string> labels, const InsertRows& input) = 0;
  /// `sources` and `destinations` are nodes. One that is null or deleted makes a bad row.
  virtual InsertResult insert_edges(std::span<const std::string> labels, const VectorPtr& sources,
                                    const VectorPtr& destinations, const EdgeKey& key, const InsertRows& input) = 0;

  /// Null removes a property. With `clear_others`, so are all that are not given. Keys are checked once all rows are
  /// written, so they can be swapped. A deleted element is an error. Returns how many values changed.
  virtual std::uint64_t set_properties(const VectorPtr& elements, const Selection& rows,
                                       std::span<const PropertyValues> properties, bool clear_others) = 0;
  /// Adds or removes a label. Returns how many elements changed.
  virtual std::uint64_t set_label(const VectorPtr& elements, const Selection& rows, const std::string& label,
                                  bool present) = 0;

  struct Deleted {
    std::uint64_t nodes = 0;
    std::uint64_t edges = 0;
  };
  /// Skips what is deleted already. Without `detach`, a node that has an edge is an error.
  virtual Deleted remove(const VectorPtr& elements, const Selection& rows, bool detach) = 0;

  /// Also in a closed graph. It checks the rows against a new key, a new NOT NULL and a new unique index. To give a
  /// new column values, add it, set them, and then make it NOT NULL.
  virtual void change_table(const TableChange& change) = 0;
};

}  // namespace sheaf

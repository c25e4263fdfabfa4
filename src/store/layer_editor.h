#pragma once

#include <map>
#include <string>
#include <tuple>

#include "store/byte_codec.h"
#include "store/layer.h"

namespace sheaf {

struct TableRef {
  TypeId kind = TypeId::Null;
  TableId id = 0;
  auto operator<=>(const TableRef&) const = default;
};

/// Makes new versions by the smallest steps, each of which is one change record. The caller has checked them; the
/// editor keeps the layer, the facts that plans rely on, and the secondary indexes in step.
class LayerEditor {
 public:
  /// A replay neither writes records nor checks unique indexes.
  LayerEditor(GraphVersionPtr start, bool replays);

  [[nodiscard]] const VersionState& state() const { return state_; }
  [[nodiscard]] const TableLayer& layer(TableRef table) const { return state_.table(table.kind, table.id); }
  /// Valid until the next `define`.
  [[nodiscard]] const ElementTable& definition(TableRef table) const {
    return state_.definitions().table(table.kind, table.id);
  }

  /// A row for a new element: a hole that this editor did not make, or else the next one.
  Row free_row(TableRef table);
  /// The new element has no properties.
  void add_node(TableId table, Row row);
  void add_edge(TableId table, const Link& link);
  void move_edge(TableId table, const Link& old, Row source, Row destination);
  /// It has no edges.
  void remove_node(TableId table, Row row);
  void remove_edge(TableId table, const Link& link);
  /// `cell` fits the column. A key column may be set only between `add_node` or `drop_key`, and `add_key`.
  void set(TableRef table, ColumnId column, Row row, const Cell& cell);
  void drop_key(TableId table, Row row);
  void add_key(TableId table, Row row);
  /// Throws if the rows do not fit a new key. Unless it leaves every column and index in its place, call `version`
  /// before and after it.
  void define(TableChange change);

  /// Brings the secondary indexes up to date. Throws if a unique one is broken.
  void update_indexes();
  GraphVersionPtr version();
  std::string take_records();

 private:
  /// The numbers are part of the file format.
  enum class Step : std::uint8_t {
    NodeTable = 1,
    EdgeTable = 2,
    Add = 3,
    Move = 4,
    Remove = 5,
    Set = 6,
    DropKey = 7,
    AddKey = 8,
    Define = 9,
  };
  friend GraphVersionPtr replay(const GraphVersionPtr& version, std::string_view records);

  struct StaleIndex {
    bool is_new = false;
    Array<Row> rows;
  };
  /// The holes that a table had when this editor first touched it, and how far they are used up.
  struct FreeRows {
    Holes holes;
    Row next = 0;
  };

  void record(Step step, TableRef table, std::initializer_list<Row> numbers);
  void replay_step(Step step, TableRef table, ByteReader& in);
  template <class Part>
  Part& own(std::shared_ptr<Part>& part);
  std::shared_ptr<TableLayer>& slot(TableRef table);
  TableLayer& change(TableRef table, std::size_t bytes);
  FreeRows& free_rows(TableRef table);
  void reshape() { state_.shape = new_shape_id(); }
  void follow_size(TableLayer& layer);
  void mark_stale(TableRef table, Row row, std::optional<ColumnId> column);

  TableLayer& add_row(TableRef table, Row row);
  void remove_row(TableRef table, Row row);
  void put(TableRef table, TableLayer& layer, ColumnId column, Row row, const Cell& cell);
  [[nodiscard]] std::optional<KeyEntry> key_entry(TableId table, Row row) const;
  void toggle_link(TableLayer& layer, const Link& link, bool removed);
  void link(TableId table, TableLayer& layer, const Link& link);
  void uncover(DegreeStatistics& degrees);

  void redefine(const TableChange& change, GraphData& data, TableLayer& layer);
  void index_all_keys(TableId table);
  [[nodiscard]] Array<ElementId> live_ids(TableRef table) const;
  void publish();

  bool replays_;
  VersionState state_;
  std::uint64_t edit_;
  GraphVersionPtr published_;  // The latest version, whose indexes are up to date.
  bool edited_ = false;        // Since then.
  std::map<TableRef, FreeRows> free_;
  std::map<std::pair<TableRef, std::size_t>, StaleIndex> stale_;
  Array<Link> links_;
  std::string records_;
  TableRef recorded_table_;
};

/// `the key id = 7 of Person nodes`.
std::string describe_key(const NodeTable& table, std::span<const Cell> key);
/// `Person nodes`, or `KNOWS edges`.
std::string describe_elements(TypeId kind, std::span<const std::string> labels);

void write_change(ByteWriter& out, const TableChange& change);
TableChange read_change(ByteReader& in);

}  // namespace sheaf

#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "graph/writer.h"
#include "store/copy_plan.h"
#include "store/copy_rejects.h"
#include "store/table_writer.h"

namespace sheaf {

/// What the parts of one COPY share.
struct CopyContext {
  const GraphVersion& graph;  ///< As it was before.
  const CopyPlan& plan;
  const TableScan& scan;
  const LoadContext& load;
  Rejects& rejects;
};

/// Which table a row belongs in.
struct TableName {
  std::vector<std::string> labels;
  TableId source = 0;  ///< Edges only.
  TableId destination = 0;
  bool undirected = false;
  auto operator<=>(const TableName&) const = default;
};

/// The rows of one part of the input that belong in one table.
struct StagedRows {
  std::size_t part = 0;
  Selection rows;
  std::vector<VectorPtr> properties;  ///< One for each of the plan's, with just these rows.
  LinkPiece links;

  [[nodiscard]] Selection all() const { return Selection::all(rows.size()); }
  [[nodiscard]] InputRow input_row(Row index) const { return {.part = part, .row = rows[index]}; }
  /// `indexes` count the staged rows from 0.
  [[nodiscard]] StagedRows subset(const Selection& indexes, Scratch& scratch) const;
};

/// One table's share of a COPY: what the table demands of rows, and the rows that wait to go into it.
class CopyTarget {
 public:
  /// Throws if the table cannot take this input, whatever its rows are. `context` must outlive this object.
  CopyTarget(TableName name, const CopyContext& context);

  /// Checks and converts the properties of some rows, and leaves out the bad ones. Threads may call it at once.
  [[nodiscard]] StagedRows stage(const TableScan::Part& part, Selection rows) const;
  void add(StagedRows rows);

  [[nodiscard]] const TableName& name() const { return name_; }
  [[nodiscard]] InputRow first_row() const { return first_row_; }
  /// In the order of the input.
  [[nodiscard]] std::vector<StagedRows>& staged() { return staged_; }
  /// A vector for each part of the key, or none.
  [[nodiscard]] std::vector<VectorPtr> key_of(const StagedRows& rows) const;
  /// `the key id = 7 of Person nodes`.
  [[nodiscard]] std::string describe_key(const StagedRows& rows, Row index) const;

  /// Whether `write` will make all of the table, and so find any key that repeats.
  [[nodiscard]] bool is_first_load() const;
  /// Hands `writer` the rows that `write` is not to append. Their keys must not repeat.
  void insert(VersionWriter& writer, CopyCounts& counts);
  /// Whether `write` has anything to do.
  [[nodiscard]] bool needs_segments() const;
  /// Appends the rows to the table in the source's order, having created it if need be. Returns how many there were.
  Row write(GraphData& graph, const std::string& directory);

 private:
  enum class Rule : std::uint8_t { Optional, Required, Key, Undeclared };
  struct Property {
    Type type;
    Rule rule = Rule::Optional;
  };

  [[nodiscard]] TypeId kind() const { return plan_.edges ? TypeId::Edge : TypeId::Node; }
  [[nodiscard]] std::string describe() const;
  [[nodiscard]] std::optional<std::size_t> find_property(const std::string& name) const;
  [[nodiscard]] std::optional<TableId> find_table(const GraphSchema& schema) const;
  [[noreturn]] void refuse_table() const;
  void choose_types();
  void choose_key();
  [[nodiscard]] Error undeclared(const std::string& property) const;
  [[nodiscard]] Selection good_rows(std::size_t property, const TableScan::Part& part, const VectorPtr& values,
                                    Selection rows) const;

  // copy_apply.cpp
  [[nodiscard]] VectorPtr end_points(const StagedRows& rows, Direction from) const;
  [[nodiscard]] bool may_meet_stored_edges() const;
  [[nodiscard]] bool may_break_unique_index() const;
  /// Whether appending the rows as segments is worth it and, unless their keys are taken, right.
  [[nodiscard]] bool suits_segments() const;
  void fill_holes(VersionWriter& writer, CopyCounts& counts);
  void declare_nodes(VersionWriter& writer) const;
  [[nodiscard]] Selection stored_nodes(const StagedRows& rows) const;
  void insert(const StagedRows& rows, const Selection& indexes, VersionWriter& writer, CopyCounts& counts) const;
  InsertResult offer(const StagedRows& rows, const Selection& indexes, GraphWriter& writer) const;
  void insert_unique(const StagedRows& rows, const Selection& indexes, VersionWriter& writer, CopyCounts& counts) const;
  void tally(const StagedRows& rows, const Selection& indexes, const InsertResult& result, CopyCounts& counts) const;
  NewRows take_rows(const ElementTable* table);
  void create_table(GraphData& graph, const NewRows& rows);
  [[noreturn]] void report(const RepeatedKey& repeated, Row stored_rows) const;

  TableName name_;
  const CopyContext& context_;
  const GraphSchema& schema_;
  const CopyPlan& plan_;
  std::optional<TableId> table_;
  std::vector<Property> properties_;  // One for each of the plan's.
  std::vector<std::size_t> key_;      // Places among those.
  bool lacks_required_ = false;       // So its rows can update elements, but not make them.
  std::vector<StagedRows> staged_;
  InputRow first_row_{.part = SIZE_MAX, .row = no_row};
};

}  // namespace sheaf

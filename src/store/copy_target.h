#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "store/copy_plan.h"
#include "store/table_writer.h"

namespace sheaf {

/// Which table a row belongs in.
struct TableName {
  std::vector<std::string> labels;
  TableId source = 0;  ///< Edges only.
  TableId destination = 0;
  auto operator<=>(const TableName&) const = default;
};

/// The rows of one part of the input that belong in one table.
struct StagedRows {
  std::size_t part = 0;
  Selection rows;
  std::vector<VectorPtr> properties;  ///< One for each of the plan's, with just these rows.
  LinkPiece links;
};

/// One table's share of a COPY: what the table demands of rows, and the rows that wait to be appended to it.
class CopyTarget {
 public:
  /// Throws if the table cannot take this input, whatever its rows are. All arguments must outlive this object.
  CopyTarget(TableName name, GraphData& graph, const CopyPlan& plan, const TableScan& scan, const LoadContext& load);

  /// Checks and converts the properties of some rows. Threads may call it at once.
  [[nodiscard]] StagedRows stage(const TableScan::Part& part, const Selection& rows) const;
  void add(StagedRows rows);

  /// The part and row of the first row added.
  [[nodiscard]] std::pair<std::size_t, Row> first_row() const { return first_row_; }
  /// Appends the rows to the table in the source's order, having created it if need be. Returns how many there were.
  Row write(const std::string& directory);

 private:
  enum class Rule : std::uint8_t { Optional, Required, Key, Undeclared };
  struct Property {
    Type type;
    Rule rule = Rule::Optional;
  };

  [[nodiscard]] TypeId kind() const { return plan_.edges ? TypeId::Edge : TypeId::Node; }
  [[nodiscard]] std::string describe() const;
  [[nodiscard]] std::optional<std::size_t> find_property(const std::string& name) const;
  void find_table();
  void choose_types();
  void choose_key();
  [[noreturn]] void refuse_undeclared(const std::string& property, const std::string& place) const;
  void create_table(const NewRows& rows);
  [[noreturn]] void report(const RepeatedKey& repeated, Row stored_rows) const;

  TableName name_;
  GraphData& graph_;
  const CopyPlan& plan_;
  const TableScan& scan_;
  const LoadContext& load_;
  std::optional<TableId> table_;
  std::vector<Property> properties_;  // One for each of the plan's.
  std::vector<std::size_t> key_;      // Places among those.
  std::vector<StagedRows> staged_;
  std::pair<std::size_t, Row> first_row_{SIZE_MAX, no_row};
};

}  // namespace sheaf

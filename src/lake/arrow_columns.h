#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/table_source.h"
#include "lake/options.h"
#include "vector/arrow_import.h"
#include "vector/arrow_owner.h"

namespace sheaf {

/// Reads the Arrow arrays of one column of one input as a requested type. Threads may share it.
class ArrowColumnReader {
 public:
  /// `declared` is what the header or the options make the column, if anything. `input` is quoted for a message.
  ArrowColumnReader(const ArrowSchema& field, std::optional<Type> declared, std::optional<Type> requested,
                    std::string input);

  [[nodiscard]] const Type& type() const { return type_; }
  /// `first_row` is where `rows` start in the input. A bad value is an error, unless it can be added to `bad_rows`.
  [[nodiscard]] VectorPtr read(const ArrowRows& rows, std::uint64_t first_row, std::vector<BadRow>* bad_rows) const;

 private:
  std::string input_;
  std::string column_;
  std::unique_ptr<ArrowImporter> importer_;
  Type read_as_;  // Differs from `type_` only on the way to ANY.
  Type type_;
};

/// The columns of some inputs that have Arrow schemas, matched by name.
class ArrowColumns {
 public:
  struct Input {
    std::string name;  ///< Quoted for a message.
    Owned<ArrowSchema> schema;
  };
  /// `source` names all the inputs together.
  ArrowColumns(std::vector<Input> inputs, const ReadOptions& options, std::string_view source);

  [[nodiscard]] std::span<const SourceColumn> columns() const { return columns_; }
  [[nodiscard]] const std::optional<Type>& declared_type(std::size_t column) const { return cells_[column].type; }
  /// Which field of the input holds the column, if any does.
  [[nodiscard]] std::optional<std::size_t> field(std::size_t input, std::size_t column) const;
  /// The type that each request is read as, in every input. Throws if an input holds a type that cannot be read.
  [[nodiscard]] std::vector<Type> types(std::span<const ColumnRequest> requests) const;
  /// Absent if the input lacks the column.
  [[nodiscard]] std::optional<ArrowColumnReader> reader(std::size_t input, const ColumnRequest& request) const;

 private:
  std::vector<Input> inputs_;
  std::vector<std::vector<std::optional<std::size_t>>> fields_;  // By input and column; may stop short.
  std::vector<HeaderCell> cells_;
  std::vector<SourceColumn> columns_;
};

/// The most rows in one part of a scan.
inline constexpr Row arrow_part_rows = Row{1} << 16U;

}  // namespace sheaf

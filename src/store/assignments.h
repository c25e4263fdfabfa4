#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>

#include "store/layer_editor.h"

namespace sheaf {

/// Where the bad rows of one call go: into its result if it may reject rows, and otherwise up as an exception.
class BadRows {
 public:
  BadRows() = default;
  BadRows(const InsertRows& input, InsertResult& result) : result_(input.reject_bad_rows ? &result : nullptr) {}

  /// Only the first reason of a row is kept.
  void add(std::size_t row, Error error) const;
  [[nodiscard]] bool has(std::size_t row) const {
    return result_ != nullptr && result_->outcomes[row] == RowOutcome::Rejected;
  }

 private:
  InsertResult* result_ = nullptr;
};

/// Existing elements of one table, each with the input row that is to be written to it.
struct Updates {
  Array<Row> inputs;
  Array<ElementId> elements;

  void add(std::size_t input, ElementId element) {
    inputs.push_back(static_cast<Row>(input));
    elements.push_back(element);
  }
};

/// The properties of one call on their way into one table: checked and converted at first, and then written.
class Assignments {
 public:
  /// What an update does to the properties that it does not name.
  enum class Others : std::uint8_t { Keep, Clear, Default };

  Assignments(LayerEditor& editor, TableRef table, std::span<const PropertyValues> properties, const Selection& rows,
              BadRows bad);

  /// What a new element would get for a property.
  [[nodiscard]] Cell cell(std::string_view name, std::size_t input) const;
  /// The same, as its column would give it back.
  Cell cell_as_read(std::string_view name, std::size_t input);
  /// Makes the row bad, and returns false, unless it has all that a new element needs.
  [[nodiscard]] bool is_complete(std::size_t input) const;
  /// Gives a new element its properties.
  void fill(std::size_t input, Row row);
  /// Returns how many values changed, and marks the inputs that changed any as Updated in `outcomes`, if given.
  std::uint64_t update(const Updates& updates, Others others, RowOutcome* outcomes);

 private:
  struct Given {
    std::string_view name;
    std::optional<ColumnId> column;
    Type type;
    Cells cells;
  };
  struct Default {
    ColumnId column;
    Cell cell;
  };

  [[nodiscard]] const ElementTable& definition() const { return editor_.definition(table_); }
  [[nodiscard]] std::string describe() const { return describe_elements(table_.kind, definition().labels); }
  [[nodiscard]] bool is_key(ColumnId column) const;
  [[nodiscard]] bool is_given(ColumnId column) const;
  [[nodiscard]] bool is_required(ColumnId column) const;
  [[nodiscard]] Error null_error(ColumnId column) const;
  void check(Given& given, const Selection& rows) const;
  void check_declared(const Given& given, const Selection& rows) const;
  Cell make_room(Given& given, std::size_t input);
  void grow(Given& given, const Type& type);
  template <class CellOf>
  std::uint64_t update_column(ColumnId column, const Updates& updates, RowOutcome* outcomes, CellOf cell_of);
  void restore_keys();

  LayerEditor& editor_;
  TableRef table_;
  BadRows bad_;
  boost::container::small_vector<Given, 4> given_;
  boost::container::small_vector<Default, 2> defaults_;  // Of the columns that are not given.
  std::optional<ColumnId> missing_;                      // One that may not be null, and gets no value.
  CellHeap heap_;
  Holes keyless_;  // The nodes whose key an update is changing.
};

/// `elements` says whose property it is.
Error not_null_error(const PropertyColumn& column, std::string_view elements);

/// As `GraphWriter::set_label`, for live elements of one table.
std::uint64_t set_label(LayerEditor& editor, TableRef table, std::span<const ElementId> elements,
                        const std::string& label, bool present);

/// `find_stored_keys` for `count` keys, whose cells `cell_of(part, index)` gives.
Array<Row> find_stored_cells(const VersionState& state, TableId table, Row count,
                             const std::function<Cell(std::size_t, Row)>& cell_of);

}  // namespace sheaf

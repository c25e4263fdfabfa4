#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/scheduler.h"
#include "graph/snapshot.h"

namespace sheaf::lake {

struct RowRange {
  Row begin = 0;
  Row end = 0;

  [[nodiscard]] Row size() const { return end - begin; }
  bool operator==(const RowRange&) const = default;
};

/// What is certain about a column in some rows, holes included. The default claims nothing.
struct ValueBounds {
  /// No value but NaN is below `min` or above `max`, though none need equal them. Each is of the column's family, or
  /// null if it is unknown.
  Value min;
  Value max;
  std::optional<std::uint64_t> nulls;
  bool may_have_nan = true;  ///< Has meaning for floats only.
};

struct Block {
  RowRange rows;
  ValueBounds bounds;

  [[nodiscard]] bool is_all_null() const { return bounds.nulls == rows.size(); }
};

/// How fine blocks are. Each step reads more of the files' metadata; a table that has no finer blocks gives coarser.
enum class Grain : std::uint8_t { File, RowGroup, Page };

/// The values between two bounds, in the order of comparisons, where NaN is the largest number. Never null.
struct ValueRange {
  std::optional<IndexRange::Bound> lower;
  std::optional<IndexRange::Bound> upper;
};
/// False only if no row of the block has a value in `range`. A bound that cannot be compared rules nothing out.
bool may_hold(const Block& block, const Type& type, const ValueRange& range);

/// The work that a table has done since it was opened.
struct ReadCounters {
  std::uint64_t rows_decoded = 0;   ///< Summed over columns.
  std::uint64_t bytes_decoded = 0;  ///< After decompression.
  std::uint64_t bytes_read = 0;     ///< Of pages, from files.
};

/// One version of a table outside the database, with random access by row number. Threads share it. Only the pages
/// that a read touches are decoded, and they are cached for as long as no query needs the memory.
///
/// A vector that it gives owns all that it points into. A string is valid only while such a vector lives.
/// A read fails with `status::io_error` if it needs a file that has changed since the table was opened.
class Table {
 public:
  virtual ~Table() = default;
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  /// The location, quoted for a message.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// A number that no other table of this process has had.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] std::span<const Field> columns() const { return columns_; }
  [[nodiscard]] std::optional<ColumnId> find_column(std::string_view name) const;
  /// Holes included.
  [[nodiscard]] Row rows() const { return rows_; }

  /// Free. If it is false, `without_holes` need not be called.
  [[nodiscard]] virtual bool may_have_holes() const { return false; }
  /// The number of deleted rows. Works out the deletions of every file.
  [[nodiscard]] virtual Row holes() const { return 0; }
  /// Those of `rows.selected` that are not deleted. A hole can be read all the same.
  [[nodiscard]] virtual Selection without_holes(const ElementRows& rows) const { return rows.selected; }
  /// The live rows of a range, counted from its start.
  [[nodiscard]] Selection live_rows(RowRange range) const;

  /// A vector of `rows.size` with meaning at `rows.selected`: flat, constant, or a dictionary over a recurring base.
  /// The table half of the ids is ignored. Rows may come in any order, and are quickest when they rise.
  [[nodiscard]] virtual VectorPtr read(ColumnId column, const ElementRows& rows) const = 0;
  /// All rows of a range, for one pass over a column, such as builds an index. It uses the cache but does not fill it.
  /// Integers and temporal values come flat. Ranges of a few thousand rows stay in the processor's cache.
  [[nodiscard]] virtual VectorPtr read_once(ColumnId column, RowRange range) const = 0;
  /// Ranges that cover the table in order, and that threads can read without needing each other's pages. Reads no
  /// footer that has not been read, so a range may be a whole file.
  [[nodiscard]] virtual std::vector<RowRange> parts() const = 0;

  /// Blocks in order that cover `within`, and may reach past it.
  [[nodiscard]] virtual std::vector<Block> blocks(ColumnId column, Grain grain, RowRange within) const = 0;
  /// The parts of `within`, in order, that may have a value in `range`. Looks closer only at blocks that may.
  [[nodiscard]] std::vector<RowRange> rows_that_may_hold(ColumnId column, const ValueRange& range,
                                                         RowRange within) const;
  /// Of the whole table, from the blocks of files.
  [[nodiscard]] ValueBounds bounds(ColumnId column) const;
  /// Estimates, from metadata that is at hand.
  [[nodiscard]] virtual ColumnStatistics statistics(ColumnId column) const;

  /// Whether the live rows have no null in `key` and rise strictly by it, which proves it unique. One pass that stops
  /// at the first row out of order; the caller keeps the answer. False proves nothing.
  [[nodiscard]] bool is_increasing(std::span<const ColumnId> key, const WorkContext& work) const;

  [[nodiscard]] virtual ReadCounters counters() const { return {}; }

  struct Place {
    std::string_view input;  ///< A path or a parameter. It lasts as long as the table.
    Row row = 0;             ///< From 0.
  };
  [[nodiscard]] virtual Place place(Row row) const = 0;

 protected:
  /// Throws `status::limit_exceeded` if a Row cannot number the rows.
  Table(std::string name, std::vector<Field> columns, std::uint64_t rows);

 private:
  std::string name_;
  std::uint64_t version_;
  std::vector<Field> columns_;
  Row rows_;
};

using TablePtr = std::shared_ptr<const Table>;

}  // namespace sheaf::lake

#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/scheduler.h"
#include "vector/vector.h"

namespace sheaf {

/// What a Neo4j-import or Gremlin header says that a column is.
enum class ColumnRole : std::uint8_t { Property, Id, Label, Source, Destination, Ignored };

struct SourceColumn {
  std::string name;  ///< Without the header's markup: `dist:int` is `dist`, `~id` and a bare `:ID` are `id`.
  ColumnRole role = ColumnRole::Property;
  std::string id_space;  ///< `Person` in `:START_ID(Person)`.
};

struct ColumnRequest {
  std::size_t column = 0;
  /// The type to read it as; a value that does not convert unchanged is an error. If absent: the source's own type,
  /// or for text the narrowest that changes no value in the whole input, which is Null if all are empty.
  std::optional<Type> type;
};

/// A row of a part of a scan.
struct InputRow {
  std::size_t part = 0;
  Row row = 0;
  auto operator<=>(const InputRow&) const = default;
};

/// Where a row came from.
struct RowPlace {
  enum class Kind : std::uint8_t { Line, FileRow, StreamRow };
  Kind kind = Kind::Line;
  std::string_view input;    ///< A path or a parameter. It lasts as long as the scan.
  std::uint64_t number = 0;  ///< From 1.

  /// `'a.csv' line 12`, `'a.parquet' row 7` or `$t row 7`.
  [[nodiscard]] std::string to_string() const;
};

/// A row that could not be read. What was wrong with it is null in its chunk.
struct BadRow {
  Row row = 0;
  std::string reason;
};

/// One pass over some columns of a source, in parts that threads read independently.
class TableScan {
 public:
  virtual ~TableScan() = default;
  /// One for each request.
  [[nodiscard]] virtual std::span<const Type> types() const = 0;

  /// Reads the next part in the source's order, or gives nothing at the end. Threads call it at once; the slow work is
  /// done outside any lock. Parts are numbered from 0 without gaps, may be empty, and are small enough that one for
  /// each thread fits the memory budget. Reports progress.
  struct Part {
    std::size_t number = 0;
    Chunk chunk;                   ///< Columns are flat, or dictionaries over a recurring base.
    std::vector<BadRow> bad_rows;  ///< In no order. A row is there once for each of its faults.
  };
  virtual std::optional<Part> next() = 0;

  /// Where rows of parts that were read came from. `rows` is sorted. It may read the input again.
  [[nodiscard]] virtual Array<RowPlace> places(std::span<const InputRow> rows) const = 0;
  /// The place of one row, for a message.
  [[nodiscard]] std::string locate(std::size_t part, Row row) const;
};

/// A table outside the database: files or an Arrow stream. It can be scanned once.
class TableSource {
 public:
  virtual ~TableSource() = default;
  /// The path or parameter, quoted for a message.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::span<const SourceColumn> columns() const = 0;
  /// A column may be requested more than once.
  virtual std::unique_ptr<TableScan> scan(std::span<const ColumnRequest> requests, const WorkContext& work) = 0;

  /// Makes a later scan list the rows that have a bad value or the wrong number of fields, instead of failing.
  void list_bad_rows() { lists_bad_rows_ = true; }

 protected:
  [[nodiscard]] bool lists_bad_rows() const { return lists_bad_rows_; }

 private:
  bool lists_bad_rows_ = false;
};

}  // namespace sheaf

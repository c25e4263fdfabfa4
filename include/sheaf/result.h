#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sheaf/arrow_abi.h"
#include "sheaf/value.h"

namespace sheaf {

struct ResultData;
struct Vector;

/// One column of one chunk of a result. The typed readers need the matching column type and a row that is not null.
class SHEAF_API ColumnChunk {
 public:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool is_null(std::size_t row) const;
  [[nodiscard]] std::int64_t integer(std::size_t row) const;
  [[nodiscard]] double real(std::size_t row) const;
  [[nodiscard]] std::string_view text(std::size_t row) const;
  [[nodiscard]] Value value(std::size_t row) const;

 private:
  friend class Result;
  ColumnChunk(std::shared_ptr<const Vector> flat, std::shared_ptr<const ResultData> result);
  std::shared_ptr<const Vector> flat_;
  std::shared_ptr<const ResultData> result_;
};

/// The complete, immutable answer of a statement. Copies share it; it stays readable after its database closes.
class SHEAF_API Result {
 public:
  explicit Result(std::shared_ptr<const ResultData> data) : data_(std::move(data)) {}

  /// Empty for a statement that returns no table.
  [[nodiscard]] std::span<const Field> columns() const;
  [[nodiscard]] std::size_t row_count() const;
  [[nodiscard]] std::size_t chunk_count() const;
  [[nodiscard]] ColumnChunk chunk(std::size_t index, std::size_t column) const;
  [[nodiscard]] std::vector<std::vector<Value>> rows() const;
  /// Absent unless the call wrote to the database. Each element or assignment that an INSERT, SET, REMOVE or DELETE
  /// names counts once for each row, and COPY counts the rows that it loaded or updated.
  [[nodiscard]] std::optional<std::uint64_t> changes() const;

  /// Fills `out` with a stream over all rows, which the caller releases. May be called many times.
  void to_arrow(ArrowArrayStream* out) const;

  /// For the engine.
  [[nodiscard]] const ResultData& data() const { return *data_; }

 private:
  std::shared_ptr<const ResultData> data_;
};

/// Reads all of `stream`, as a table parameter would be read, and releases it.
SHEAF_API Result read_arrow(ArrowArrayStream* stream);

}  // namespace sheaf

#include <fmt/format.h>

#include "session/result_data.h"
#include "session/result_stream.h"
#include "vector/arrow_export.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

void check_index(std::string_view what, std::size_t index, std::size_t count) {
  if (index >= count) [[unlikely]] {
    throw Error(status::list_element_error, fmt::format("there is no {} {}, of {}", what, index, count));
  }
}

template <class T>
const T& read(const Vector& flat, std::size_t row, TypeId type) {
  check_index("row", row, flat.size);
  if (flat.type.id() != type || flat.is_null(row)) [[unlikely]] {
    throw Error(status::invalid_value_type,
                fmt::format("row {} of this {} column is not {}", row, flat.type.to_string(), Type(type).to_string()));
  }
  return flat.data<T>()[row];
}

}  // namespace

ColumnChunk::ColumnChunk(std::shared_ptr<const Vector> flat, std::shared_ptr<const ResultData> result)
    : flat_(std::move(flat)), result_(std::move(result)) {}

std::size_t ColumnChunk::size() const { return flat_->size; }

bool ColumnChunk::is_null(std::size_t row) const {
  check_index("row", row, size());
  return flat_->is_null(row);
}

std::int64_t ColumnChunk::integer(std::size_t row) const { return read<std::int64_t>(*flat_, row, TypeId::Int64); }
double ColumnChunk::real(std::size_t row) const { return read<double>(*flat_, row, TypeId::Float64); }
std::string_view ColumnChunk::text(std::size_t row) const {
  return read<StringView>(*flat_, row, TypeId::String).view();
}

Value ColumnChunk::value(std::size_t row) const {
  check_index("row", row, size());
  return value_at(*flat_, static_cast<Row>(row));
}

std::span<const Field> Result::columns() const { return *data_->fields; }
std::size_t Result::chunk_count() const { return data_->chunks.size(); }

std::optional<std::uint64_t> Result::changes() const { return data_->changes; }

std::size_t Result::row_count() const {
  std::size_t rows = 0;
  for (const StoredChunk& chunk : data_->chunks) rows += chunk.size();
  return rows;
}

ColumnChunk Result::chunk(std::size_t index, std::size_t column) const {
  check_index("chunk", index, chunk_count());
  check_index("column", column, columns().size());
  return {flatten(data_->chunks[index].column(column)), data_};
}

std::vector<std::vector<Value>> Result::rows() const {
  std::vector<std::vector<Value>> rows;
  rows.reserve(row_count());
  for (const StoredChunk& stored : data_->chunks) {
    const Chunk chunk = stored.load();
    for (Row row = 0; row < chunk.size; ++row) {
      std::vector<Value>& values = rows.emplace_back();
      for (const VectorPtr& column : chunk.columns) values.push_back(value_at(*column, row));
    }
  }
  return rows;
}

void Result::to_arrow(ArrowArrayStream* out) const {
  if (any_spilled(data_->chunks)) return stream_result(data_, out);
  Resources* resources = data_->resources.get();
  try {
    // All at once is quickest, since threads share the work.
    const BudgetScope scope(resources != nullptr ? resources->budget.get() : nullptr);
    export_arrow(columns(), load_all(data_->chunks), resources != nullptr ? &resources->scheduler : nullptr,
                 data_->lender, out);
  } catch (const Error& error) {
    if (resources == nullptr || error.gqlstatus() != status::out_of_memory) throw;
    stream_result(data_, out);
  }
}

Result make_table(std::vector<Field> fields, const std::vector<std::vector<Value>>& rows) {
  auto data = std::make_shared<ResultData>();
  if (!rows.empty()) {
    Chunk chunk{.size = static_cast<Row>(rows.size()), .columns = {}};
    for (std::size_t column = 0; column < fields.size(); ++column) {
      VectorBuilder builder(fields[column].type);
      for (const std::vector<Value>& row : rows) builder.append(row[column]);
      chunk.columns.push_back(builder.finish());
    }
    data->chunks.emplace_back(std::move(chunk));
  }
  data->fields = std::make_shared<std::vector<Field>>(std::move(fields));
  return Result(std::move(data));
}

}  // namespace sheaf

#include "lake/memory_table.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "lake/lazy.h"
#include "lake/table_parts.h"
#include "vector/builder.h"

namespace sheaf::lake {
namespace {

constexpr Row block_rows = 8192;

ValueBounds bounds_of(const VectorPtr& flat, RowRange rows) {
  const Selection present = not_null(flat, Selection::range(rows.begin, rows.end));
  ValueBounds bounds{.nulls = rows.size() - present.size(), .may_have_nan = false};
  if (present.empty() || flat->type.id() >= TypeId::List) return bounds;
  dispatch_primitive(flat->type.id(), [&]<class T>(T /*tag*/) {
    const T* values = flat->data<T>();
    const T* least = nullptr;
    const T* most = nullptr;
    present.for_each([&](std::size_t row) {
      if constexpr (std::same_as<T, double>) {
        if (std::isnan(values[row])) {
          bounds.may_have_nan = true;
          return;
        }
      }
      if (least == nullptr || values[row] < *least) least = values + row;
      if (most == nullptr || *most < values[row]) most = values + row;
    });
    if (least == nullptr) return;
    bounds.min = value_at(*flat, static_cast<Row>(least - values));
    bounds.max = value_at(*flat, static_cast<Row>(most - values));
  });
  return bounds;
}

class MemoryTable final : public Table {
 public:
  /// `values` are flat.
  MemoryTable(std::string name, std::vector<Field> columns, Row rows, std::vector<VectorPtr> values)
      : Table(std::move(name), std::move(columns), rows), values_(std::move(values)), blocks_(values_.size()) {}

  [[nodiscard]] VectorPtr read(ColumnId column, const ElementRows& rows) const override {
    const Selection& selected = rows.selected;
    if (rows.consecutive && selected.size() == rows.size && rows.size != 0) {
      return read_once(column, {row_of(rows.ids[0]), row_of(rows.ids[0]) + rows.size});
    }
    const Buffer indices = Buffer::of<Row>(rows.size);
    selected.for_each([&, out = indices.as<Row>(), first = selected.begin_row()](std::size_t row) {
      out[row] = rows.consecutive ? row_of(rows.ids[first]) + static_cast<Row>(row - first) : row_of(rows.ids[row]);
    });
    return flatten(make_dictionary(values_.at(column), indices, rows.size), selected);
  }

  [[nodiscard]] VectorPtr read_once(ColumnId column, RowRange range) const override {
    return flatten(make_slice(values_.at(column), range.begin, range.size()));
  }

  [[nodiscard]] std::vector<RowRange> parts() const override {
    std::vector<RowRange> parts;
    add_parts({0, rows()}, parts);
    return parts;
  }

  [[nodiscard]] std::vector<Block> blocks(ColumnId column, Grain grain, RowRange within) const override {
    if (within.size() == 0) return {};
    const std::vector<Block>& all = blocks_.at(column).get([&] {
      std::vector<Block> made;
      for (Row begin = 0; begin < rows(); begin = made.back().rows.end) {
        const RowRange range{begin, begin + std::min(block_rows, rows() - begin)};
        made.push_back({range, bounds_of(values_[column], range)});
      }
      return made;
    });
    if (grain == Grain::File) return {{{0, rows()}, merge_bounds(all)}};
    return {all.begin() + (within.begin / block_rows), all.begin() + ((within.end - 1) / block_rows) + 1};
  }

  [[nodiscard]] Place place(Row row) const override {
    std::string_view input = name();
    if (input.starts_with('\'')) input = input.substr(1, input.rfind('\'') - 1);
    return {input, row};
  }

 private:
  std::vector<VectorPtr> values_;
  std::vector<Lazy<std::vector<Block>>> blocks_;
};

/// Frees each part as soon as it is copied, if nothing else holds it.
VectorPtr join_parts(const Type& type, std::vector<Chunk>& chunks, std::size_t column) {
  VectorBuilder builder(type);
  for (Chunk& chunk : chunks) builder.append(std::exchange(chunk.columns[column], nullptr), Selection::all(chunk.size));
  return builder.finish();
}

Row count_rows(const std::vector<Chunk>& chunks) {
  std::uint64_t rows = 0;
  for (const Chunk& chunk : chunks) rows += chunk.size;
  if (rows >= no_row) throw Error(status::limit_exceeded, "a table has too many rows to be held in memory");
  return static_cast<Row>(rows);
}

}  // namespace

TablePtr make_memory_table(std::string name, std::vector<Field> columns, const std::vector<Chunk>& chunks) {
  const Row rows = count_rows(chunks);
  std::vector<Chunk> parts = chunks;
  std::vector<VectorPtr> values;
  for (const Field& column : columns) values.push_back(join_parts(column.type, parts, values.size()));
  return std::make_shared<MemoryTable>(std::move(name), std::move(columns), rows, std::move(values));
}

TablePtr load_table(TableSource& source, const WorkContext& work) {
  std::vector<ColumnRequest> requests;
  for (std::size_t column = 0; column < source.columns().size(); ++column) {
    if (source.columns()[column].role != ColumnRole::Ignored) requests.push_back({.column = column});
  }
  const std::unique_ptr<TableScan> scan = source.scan(requests, work);
  std::mutex mutex;
  std::vector<Chunk> chunks;
  work.parallel_for(work.threads(), [&](std::size_t /*index*/, unsigned /*lane*/) {
    while (std::optional<TableScan::Part> part = scan->next()) {
      const std::scoped_lock lock(mutex);
      chunks.resize(std::max(chunks.size(), part->number + 1));
      chunks[part->number] = std::move(part->chunk);
    }
  });
  std::erase_if(chunks, [](const Chunk& chunk) { return chunk.size == 0; });
  const Row rows = count_rows(chunks);
  std::vector<Field> columns;
  for (const ColumnRequest& request : requests) {
    columns.push_back({source.columns()[request.column].name, scan->types()[columns.size()]});
  }
  std::vector<VectorPtr> values(columns.size());
  work.parallel_for(columns.size(), [&](std::size_t column, unsigned /*lane*/) {
    values[column] = join_parts(columns[column].type, chunks, column);
  });
  return std::make_shared<MemoryTable>(source.name(), std::move(columns), rows, std::move(values));
}

}  // namespace sheaf::lake

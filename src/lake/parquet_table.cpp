#include "lake/parquet_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <deque>

#include "lake/parquet_chunk.h"
#include "lake/table_parts.h"

namespace sheaf::lake {
namespace {

std::uint64_t rows_in(const ParquetFile& file) {
  // It saturates, so that no sum of row groups can pass for a small one.
  return std::ranges::fold_left(file.row_groups(), std::uint64_t{0}, [](std::uint64_t sum, std::uint64_t rows) {
    return std::min<std::uint64_t>(sum + rows, no_row);
  });
}

std::vector<Field> fields_of(std::span<const TableColumn> columns) {
  std::vector<Field> fields;
  for (const TableColumn& column : columns) fields.push_back({column.name, column.type});
  return fields;
}

bool overlap(RowRange left, RowRange right) { return left.begin < right.end && right.begin < left.end; }

class ParquetTable final : public Table {
 public:
  /// Every file knows its rows, which are `rows` in all.
  ParquetTable(ParquetTableDescription description, std::uint64_t rows, std::shared_ptr<PageCache> cache)
      : Table(std::move(description.name), fields_of(description.columns), rows),
        file_system_(std::move(description.file_system)),
        described_(std::move(description.columns)),
        cache_(std::move(cache)),
        columns_(described_.size()) {
    Row next = 0;
    for (DataFile& data : description.files) {
      const auto size = static_cast<Row>(data.rows.value_or(0));
      if (size == 0) continue;
      check(data.columns.empty() || data.columns.size() == described_.size(), "a file describes the wrong columns");
      may_have_holes_ = may_have_holes_ || data.deleted;
      files_.emplace_back(std::move(data), RowRange{next, next + size});
      ends_.push_back(next += size);
    }
  }

  [[nodiscard]] bool may_have_holes() const override { return may_have_holes_; }

  [[nodiscard]] Row holes() const override {
    Row count = 0;
    for (const File& file : files_) count += file.data.deleted ? deletions(file).count : 0;
    return count;
  }

  [[nodiscard]] Selection without_holes(const ElementRows& rows) const override {
    if (!may_have_holes_ || rows.selected.empty()) return rows.selected;
    const Row first_position = rows.selected.begin_row();
    const Row first_row = row_of(rows.ids[first_position]);
    RowRange current;
    const std::uint64_t* deleted = nullptr;
    const auto move_to = [&](Row row) {
      const File& file = files_[file_of(row)];
      current = file.rows;
      deleted = file.data.deleted ? deletions(file).bits.as<std::uint64_t>() : nullptr;
    };
    move_to(first_row);
    if (rows.consecutive && deleted == nullptr && rows.selected.size() <= current.end - first_row) return rows.selected;
    return rows.selected.filter([&](std::size_t position) {
      const Row row =
          rows.consecutive ? first_row + static_cast<Row>(position - first_position) : row_of(rows.ids[position]);
      if (row - current.begin >= current.size()) move_to(row);
      return deleted == nullptr || !test_bit(deleted, row - current.begin);
    });
  }

  [[nodiscard]] VectorPtr read(ColumnId id, const ElementRows& rows) const override {
    return read_rows(column(id).pages, rows);
  }
  [[nodiscard]] VectorPtr read_once(ColumnId id, RowRange range) const override {
    return read_range_once(column(id).pages, range);
  }

  [[nodiscard]] std::vector<RowRange> parts() const override {
    std::vector<RowRange> parts;
    for (const File& file : files_) {
      if (!is_open(file)) {
        add_parts(file.rows, parts);
        continue;
      }
      Row next = file.rows.begin;
      for (const std::uint64_t rows : footer(file).file->row_groups()) {
        add_parts({next, next + static_cast<Row>(rows)}, parts);
        next += static_cast<Row>(rows);
      }
    }
    return parts;
  }

  [[nodiscard]] std::vector<Block> blocks(ColumnId id, Grain grain, RowRange within) const override {
    std::vector<Block> blocks;
    if (within.size() == 0) return blocks;
    for (std::size_t index = file_of(within.begin); index < files_.size(); ++index) {
      if (!overlap(files_[index].rows, within)) break;
      if (grain == Grain::File) {
        blocks.push_back({files_[index].rows, file_bounds(id, index)});
        continue;
      }
      const Chunks& all = chunks(id, index);
      for (auto chunk = chunk_from(all, within.begin); chunk != all.end(); ++chunk) {
        if (!overlap((*chunk)->block().rows, within)) break;
        for (const Block& block : grain == Grain::Page ? (*chunk)->page_blocks() : std::span(&(*chunk)->block(), 1)) {
          if (overlap(block.rows, within)) blocks.push_back(block);
        }
      }
    }
    return blocks;
  }

  [[nodiscard]] ColumnStatistics statistics(ColumnId id) const override {
    return column(id).statistics.get([&] {
      ColumnStatistics statistics = Table::statistics(id);
      // The only file of a table is about to be touched anyway.
      if (files_.empty() || (files_.size() > 1 && !is_open(files_[0]))) return statistics;
      if (is_constant(id, files_[0])) {
        statistics.distinct = std::min<std::uint64_t>(statistics.distinct, files_.size());
        return statistics;
      }
      ColumnChunk& first = *chunks(id, 0).front();
      if (const std::optional<Row> sampled = first.distinct_values()) {
        statistics.distinct = std::min(statistics.distinct, extrapolate(id, first.block(), *sampled));
      }
      return statistics;
    });
  }

  [[nodiscard]] ReadCounters counters() const override {
    return {counters_.rows_decoded, counters_.bytes_decoded, counters_.bytes_read};
  }

  [[nodiscard]] Place place(Row row) const override {
    const File& file = files_[file_of(row)];
    return {file.data.status.location, row - file.rows.begin};
  }

 private:
  struct Footer {
    std::shared_ptr<const ParquetFile> file;
    Owned<ArrowSchema> schema;
  };
  struct Deletions {
    Buffer bits;  // Absent if there are none.
    Row count = 0;
  };
  struct File {
    DataFile data;
    RowRange rows;
    Lazy<Footer> footer;
    Lazy<Deletions> deletions;
  };
  struct Column {
    Column(const ParquetTable& table, ColumnId id)
        : chunks(table.files_.size()),
          bounds(table.files_.size()),
          pages(
              table.described_[id].type, table.rows(),
              [&table, id](Row row) -> ColumnChunk& { return **chunk_from(table.chunks(id, table.file_of(row)), row); },
              table.cache_) {}

    std::vector<Lazy<Chunks>> chunks;  // By file.
    std::vector<Lazy<ValueBounds>> bounds;
    Lazy<ColumnStatistics> statistics;
    PagedColumn pages;
  };

  [[nodiscard]] std::size_t file_of(Row row) const {
    check(row < rows(), "a row is outside its table");
    return static_cast<std::size_t>(std::ranges::upper_bound(ends_, row) - ends_.begin());
  }

  static Chunks::const_iterator chunk_from(const Chunks& chunks, Row row) {
    return std::ranges::upper_bound(chunks, row, {}, [](const auto& chunk) { return chunk->block().rows.end; });
  }

  static bool is_open(const File& file) { return file.data.footer || file.footer.peek() != nullptr; }
  static bool is_constant(ColumnId id, const File& file) {
    return !file.data.columns.empty() && file.data.columns[id].constant;
  }

  const Footer& footer(const File& file) const {
    return file.footer.get([&] {
      auto opened = file.data.footer ? file.data.footer : ParquetFile::open(file_system_, file.data.status);
      if (rows_in(*opened) != file.rows.size()) {
        throw Error(status::data_exception, fmt::format("'{}' has {} rows, but {} says that it has {}", opened->path(),
                                                        rows_in(*opened), name(), file.rows.size()));
      }
      return Footer{opened, opened->schema()};
    });
  }

  const Deletions& deletions(const File& file) const {
    return file.deletions.get([&] {
      const Array<Row> positions = file.data.deleted(*this, file.rows);
      Deletions made;
      if (positions.empty()) return made;
      made.bits = Buffer::of_zeros<std::uint64_t>(bitmap_words(file.rows.size()));
      auto* bits = made.bits.as<std::uint64_t>();
      for (const Row position : positions) {
        if (position >= file.rows.size() || test_bit(bits, position)) continue;
        set_bit(bits, position);
        ++made.count;
      }
      return made;
    });
  }

  Column& column(ColumnId id) const {
    return *columns_.at(id).get([&] { return std::make_unique<Column>(*this, id); });
  }

  const Chunks& chunks(ColumnId id, std::size_t index) const {
    Column& state = column(id);
    return state.chunks[index].get([&] {
      const File& file = files_[index];
      const TableColumn& described = described_[id];
      Chunks one;
      if (is_constant(id, file)) {
        one.push_back(constant_chunk(state.pages, file.data.columns[id].constant.value_or(Value()), file.rows));
        return one;
      }
      const auto& [opened, schema] = footer(file);
      if (const std::optional<std::size_t> field = find_field(*schema, described.identity, described.name)) {
        return field_chunks({*opened, *schema->children[*field], *field, described, state.pages, counters_},
                            file.rows.begin);
      }
      one.push_back(constant_chunk(state.pages, described.identity.missing, file.rows));
      return one;
    });
  }

  [[nodiscard]] ValueBounds file_bounds(ColumnId id, std::size_t index) const {
    const File& file = files_[index];
    if (!is_constant(id, file) && !file.data.footer) {
      return file.data.columns.empty() ? ValueBounds{} : file.data.columns[id].bounds;
    }
    return column(id).bounds[index].get([&] { return merge_bounds(blocks(id, Grain::RowGroup, file.rows)); });
  }

  /// The distinct values of the table, from those of its first chunk.
  [[nodiscard]] std::uint64_t extrapolate(ColumnId id, const Block& first, Row distinct) const {
    constexpr Row repeats = 8;
    const ValueBounds all = bounds(id);
    const std::optional<double> part = word_span(first.bounds);
    const std::optional<double> whole = word_span(all);
    const double by_rows = static_cast<double>(rows()) / first.rows.size();
    // Values that repeat a lot have all been seen, unless the other chunks have other ranges.
    const double by_range = part && whole ? std::min(by_rows, *whole / *part) : 1;
    return static_cast<std::uint64_t>(
        std::max(1.0, distinct * (distinct > first.rows.size() / repeats ? by_rows : by_range)));
  }

  std::shared_ptr<const FileSystem> file_system_;
  std::vector<TableColumn> described_;
  std::shared_ptr<PageCache> cache_;
  std::deque<File> files_;  // Those that have rows.
  std::vector<Row> ends_;   // Of `files_`.
  bool may_have_holes_ = false;
  mutable SharedCounters counters_;
  std::vector<Lazy<std::unique_ptr<Column>>> columns_;
};

}  // namespace

TablePtr open_parquet_table(ParquetTableDescription description, std::shared_ptr<PageCache> cache) {
  std::uint64_t rows = 0;
  for (DataFile& file : description.files) {
    if (!file.rows) {
      if (!file.footer) file.footer = ParquetFile::open(description.file_system, file.status);
      file.rows = rows_in(*file.footer);
    }
    rows += std::min<std::uint64_t>(*file.rows, no_row);
  }
  return std::make_shared<ParquetTable>(std::move(description), rows,
                                        cache ? std::move(cache) : PageCache::unlimited());
}

}  // namespace sheaf::lake

#include "lake/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <ranges>

#include "base/reclaim.h"
#include "graph/column_names.h"
#include "lake/bad_rows.h"
#include "lake/csv_blocks.h"
#include "lake/csv_column.h"
#include "lake/csv_doubt.h"
#include "vector/builder.h"

namespace sheaf {
namespace csv {
namespace {

/// Files whose columns are matched by name.
struct Table {
  ReadOptions options;
  std::size_t block_bytes = 0;
  std::vector<Layout> files;
  std::vector<HeaderCell> columns;
  std::vector<std::size_t> keys;  ///< Columns, besides those that the header marks.
  /// For each file, the field that holds each of the table's columns that it has.
  std::vector<std::map<std::size_t, std::size_t>> fields;
  std::map<std::size_t, lake::Partition> partitions;  ///< By column. They have a text for each of `files`.
};

bool identifies(const SourceColumn& column) {
  return column.role == ColumnRole::Id || column.role == ColumnRole::Source || column.role == ColumnRole::Destination;
}

std::vector<std::string> names_of(std::span<const HeaderCell> cells) {
  std::vector<std::string> names;
  for (const HeaderCell& cell : cells) names.push_back(cell.column.name);
  return names;
}

std::size_t available_memory() {
  const MemoryBudget* budget = MemoryBudget::current();
  return budget == nullptr ? SIZE_MAX : obtainable(*budget);
}

/// Types must be known before the first part goes out, so inference takes a pass of its own. That pass converts each
/// block by the best guess so far and keeps the result while memory is plentiful. The second pass then reads again
/// only the blocks that were not kept or were guessed wrong.
class Scan final : public TableScan {
 public:
  Scan(std::shared_ptr<const Table> table, std::span<const ColumnRequest> requests, bool lists_bad_rows,
       const WorkContext& work)
      : table_(std::move(table)),
        cancellation_(work.cancellation),
        columns_(requests.size()),
        lists_bad_rows_(lists_bad_rows) {
    constexpr std::size_t kilobyte = 1024;
    // A block's field positions and vectors can take 14 times as much as its text.
    block_bytes_ = std::min(table_->block_bytes, std::max(available_memory() / 128 / work.threads(), 4 * kilobyte));
    longest_row_ = std::clamp(available_memory() / 32, 64 * kilobyte, 256 * kilobyte * kilobyte);
    for (const Layout& file : table_->files) stored_bytes_ += file.version.size;
    for (std::size_t i = 0; i < requests.size(); ++i) plan(requests[i], columns_[i]);
    reader_ = new_reader();
    if (std::ranges::any_of(columns_, [](const Column& column) { return !column.type; })) infer_types(work);
    for (const Column& column : columns_) types_.push_back(column.as_any ? TypeId::Any : *column.type);
  }

  [[nodiscard]] std::span<const Type> types() const override { return types_; }

  std::optional<Part> next() override {
    cancellation_.check();
    std::unique_lock lock(mutex_);
    const std::size_t number = next_part_;
    std::optional<Part> part;
    std::optional<Block> block;
    if (!inferred_) {
      block = next_block();
      if (!block) return std::nullopt;
    } else {
      if (number == parts_.size()) return std::nullopt;
      part = std::exchange(parts_[number].kept, std::nullopt);
      if (!part || !has_final_types(part->chunk)) block = reader_->read(parts_[number].place);
      cancellation_.report_progress(parts_.size() + number, 2 * parts_.size());
    }
    ++next_part_;
    lock.unlock();

    if (block) part = convert(*block, true);
    part->number = number;
    const Row size = part->chunk.size;
    for (std::size_t i = 0; i < types_.size(); ++i) {
      VectorPtr& vector = part->chunk.columns[i];
      if (vector->type == types_[i]) continue;
      const bool all_null = vector->type.id() == TypeId::Null;
      vector = all_null ? null_column(types_[i], size) : flatten(widen(vector, Selection::all(size), types_[i]));
    }
    return part;
  }

  [[nodiscard]] Array<RowPlace> places(std::span<const InputRow> rows) const override {
    const std::scoped_lock lock(mutex_);
    const std::unique_ptr<BlockReader> reader = new_reader();
    const auto file_of = [&](const InputRow& row) { return parts_.at(row.part).place.file; };
    const auto same_file = [&](const InputRow& one, const InputRow& next) { return file_of(one) == file_of(next); };
    const auto same_part = [](const InputRow& one, const InputRow& next) { return one.part == next.part; };
    Array<RowPlace> places;
    for (const auto in_file : rows | std::views::chunk_by(same_file)) {
      Array<std::uint64_t> numbers;
      for (const auto in_part : in_file | std::views::chunk_by(same_part)) {
        const Block block = reader->read(parts_[in_part.front().part].place);
        std::vector<BadRow> known;
        const Fields fields = split(block, known);
        for (const auto [part, row] : in_part) {
          numbers.push_back(block.place.position + (row < fields.rows() ? fields.column(0).offset(row) : 0));
        }
      }
      const Layout& file = table_->files[file_of(in_file.front())];
      number_lines(file.path, numbers, file.dialect.newline);
      for (const std::uint64_t line : numbers) places.push_back({RowPlace::Kind::Line, file.path.name(), line});
    }
    return places;
  }

 private:
  struct Column {
    std::size_t index = 0;
    std::optional<Type> type;  // Absent until it is inferred.
    bool declared = false;
    bool as_any = false;
    bool is_key = false;
    std::atomic<Candidates> candidates{all_candidates};
  };
  struct KnownPart {
    BlockPlace place;
    std::optional<Part> kept;
  };

  void plan(const ColumnRequest& request, Column& column) const {
    const std::optional<Type>& declared = table_->columns.at(request.column).type;
    const TypeId requested = request.type ? request.type->id() : TypeId::Null;
    column.index = request.column;
    column.as_any = request.type == Type(TypeId::Any);
    column.type = requested == TypeId::Null || (column.as_any && declared) ? declared : request.type;
    column.declared = declared && declared == column.type;
    const SourceColumn& named = table_->columns[request.column].column;
    column.is_key = identifies(named) || std::ranges::contains(table_->keys, request.column);
    if (column.is_key) column.candidates = key_candidates();
  }

  [[nodiscard]] std::unique_ptr<BlockReader> new_reader() const {
    return std::make_unique<BlockReader>(table_->files, block_bytes_, longest_row_);
  }

  /// Needs the lock.
  std::optional<Block> next_block(std::uint64_t passes = 1) {
    if (read_failure_) std::rethrow_exception(read_failure_);
    try {
      std::optional<Block> block = reader_->next();
      if (block) parts_.push_back({.place = block->place});
      cancellation_.report_progress(reader_->stored_bytes_read(), passes * stored_bytes_);
      return block;
    } catch (...) {
      read_failure_ = std::current_exception();  // The reader has lost its place, so no other thread may go on.
      throw;
    }
  }

  void infer_types(const WorkContext& work) {
    const std::size_t reserve = available_memory() / 4 * 3;
    std::map<std::size_t, std::exception_ptr> failures;  // By part, so that the first bad row is the one reported.
    work.parallel_for(work.threads(), [&](std::size_t /*index*/, unsigned /*lane*/) {
      std::unique_lock lock(mutex_, std::defer_lock);
      while (true) {
        cancellation_.check();
        lock.lock();
        const std::size_t number = parts_.size();
        try {
          const std::optional<Block> block = failures.empty() ? next_block(2) : std::nullopt;
          if (!block) return;
          lock.unlock();
          const bool keep = available_memory() > reserve;
          Part part = convert(*block, keep);
          lock.lock();
          if (keep) parts_[number].kept = std::move(part);
          lock.unlock();
        } catch (...) {
          if (!lock) lock.lock();
          failures.emplace(number, std::current_exception());
          return;
        }
      }
    });
    if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
    for (Column& column : columns_) {
      if (!column.type && is_doubtful(column.candidates)) refuse_unless_text(column);
      column.type = column.type.value_or(inferred_type(column.candidates));
    }
    reader_ = new_reader();
    inferred_ = true;
  }

  /// Numbers or dates must not become text for the sake of their spelling. This reads the files once more.
  void refuse_unless_text(const Column& column) const {
    const std::unique_ptr<BlockReader> reader = new_reader();
    Doubt doubt(table_->options, column.is_key);
    Fault fault;
    BlockPlace place;
    for (const KnownPart& part : parts_) {
      cancellation_.check();
      const auto& field_of = table_->fields[part.place.file];
      const auto field = field_of.find(column.index);
      if (field == field_of.end()) continue;
      const Block block = reader->read(part.place);
      std::vector<BadRow> known;
      if (std::optional<Fault> found = doubt.read(split(block, known).column(field->second))) {
        fault = *std::move(found);
        place = part.place;
      }
      if (doubt.is_plain_text()) return;
    }
    if (doubt.is_founded()) table_->files[place.file].fail(fault, place.position, name_of(column));
  }

  [[nodiscard]] bool has_final_types(const Chunk& chunk) const {
    return std::ranges::equal(chunk.columns, columns_, [](const VectorPtr& vector, const Column& column) {
      return vector->type == column.type || vector->type.id() == TypeId::Null;
    });
  }

  [[nodiscard]] Fields split(const Block& block, std::vector<BadRow>& bad_rows) const {
    const Layout& file = table_->files[block.place.file];
    try {
      return {block.text, file.dialect, file.columns.size(), lists_bad_rows_ ? &bad_rows : nullptr};
    } catch (const Fault& fault) {
      file.fail(fault, block.place.position);
    }
  }

  /// Unless `all_columns`, reads only those whose type is still open, for what they tell about it.
  Part convert(const Block& block, bool all_columns) {
    Part part;
    const Fields fields = split(block, part.bad_rows);
    const auto& field_of = table_->fields[block.place.file];
    part.chunk.size = fields.rows();
    for (Column& column : columns_) {
      if (!all_columns && (column.type || !is_open(column.candidates))) continue;
      if (const auto partition = table_->partitions.find(column.index); partition != table_->partitions.end()) {
        const Type type = column.type.value_or(TypeId::String);
        const Value value =
            partition->second.value(block.place.file, type, table_->files[block.place.file].path.name());
        part.chunk.columns.push_back(flatten(make_constant(type, value, fields.rows())));
        continue;
      }
      const auto field = field_of.find(column.index);
      try {
        part.chunk.columns.push_back(field == field_of.end() ? null_column(TypeId::Null, fields.rows())
                                                             : convert(fields.column(field->second), column));
      } catch (const Fault& fault) {
        if (!lists_bad_rows_) table_->files[block.place.file].fail(fault, block.place.position, name_of(column));
        part.chunk.columns.push_back(convert_good_rows(fields.column(field->second), column, part.bad_rows));
      }
    }
    return part;
  }

  VectorPtr convert(const Cells& cells, Column& column) const {
    if (column.type) return read_column(cells, *column.type, column.declared, table_->options);
    Candidates candidates = column.candidates;
    VectorPtr vector = infer_column(cells, candidates, table_->options);
    column.candidates &= candidates;
    return vector;
  }

  /// Where the type is open, the only bad values are those that are not even text. They say nothing about the type.
  VectorPtr convert_good_rows(const Cells& cells, Column& column, std::vector<BadRow>& bad_rows) const {
    const auto read = [&](Row first, Row count) -> std::expected<VectorPtr, std::string> {
      try {
        return convert(cells.slice(first, count), column);
      } catch (const Fault& fault) {
        return std::unexpected(fmt::format("column '{}': {}", name_of(column), fault.message));
      }
    };
    return read_around_bad_rows(cells.rows, read, column.type.value_or(TypeId::Any), bad_rows);
  }

  [[nodiscard]] const std::string& name_of(const Column& column) const {
    return table_->columns[column.index].column.name;
  }

  std::shared_ptr<const Table> table_;
  Cancellation& cancellation_;
  std::vector<Column> columns_;
  bool lists_bad_rows_;
  std::vector<Type> types_;
  std::size_t block_bytes_ = 0;
  std::size_t longest_row_ = 0;
  std::uint64_t stored_bytes_ = 0;
  bool inferred_ = false;  // If so, `parts_` is complete.

  mutable std::mutex mutex_;  // Guards what follows.
  std::unique_ptr<BlockReader> reader_;
  std::exception_ptr read_failure_;
  std::vector<KnownPart> parts_;
  std::size_t next_part_ = 0;
};

class Source final : public TableSource {
 public:
  Source(const lake::FileSet& set, std::size_t block_bytes) : name_(set.name()) {
    table_->options = parse_read_options(set.options, InputFormat::Csv);
    table_->block_bytes = block_bytes;
    std::map<std::string, std::size_t> column_by_name;
    std::vector<std::size_t> taken;
    for (std::size_t file = 0; file < set.files.size(); ++file) {
      Layout layout = read_layout({*set.file_system, set.files[file], table_->options.encoding}, table_->options);
      if (layout.columns.empty()) continue;
      if (!table_->files.empty()) respell_columns(layout);
      add_file(std::move(layout), column_by_name);
      taken.push_back(file);
    }
    if (table_->files.empty()) {
      throw Error(status::data_exception, fmt::format("{} has no header and no rows", name_));
    }
    for (const lake::Partition& partition : set.partitions) {
      if (column_by_name.contains(partition.name)) continue;
      lake::Partition& kept = table_->partitions[table_->columns.size()] = {.name = partition.name};
      for (const std::size_t file : taken) kept.texts.push_back(partition.texts[file]);
      table_->columns.push_back({.column = {.name = partition.name}, .type = kept.inferred_type()});
    }
    apply_types_option(table_->options, table_->columns, name_);
    for (const HeaderCell& cell : table_->columns) columns_.push_back(cell.column);
  }

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  std::unique_ptr<TableScan> scan(std::span<const ColumnRequest> requests, const WorkContext& work) override {
    return std::make_unique<Scan>(table_, requests, lists_bad_rows(), work);
  }
  void mark_keys(std::span<const std::string> names) {
    const std::vector<std::string> own = names_of(table_->columns);
    for (const std::string& name : names) {
      if (const std::optional<std::size_t> column = match_column(name, own)) table_->keys.push_back(*column);
    }
    for (Layout& file : table_->files) file.dialect.skips_empty_rows = true;
  }

 private:
  /// Gives the columns of a file the names that they have in earlier ones.
  void respell_columns(Layout& layout) const {
    const std::vector<std::string> known = names_of(table_->columns);
    const std::vector<std::string> own = names_of(layout.columns);
    if (own == known) return;
    for (std::size_t i = 0; i < own.size(); ++i) {
      const std::optional<std::size_t> match = match_column(own[i], known);
      if (match && match_column(known[*match], own) == i) layout.columns[i].column.name = known[*match];
    }
  }

  void add_file(Layout layout, std::map<std::string, std::size_t>& column_by_name) {
    auto& fields = table_->fields.emplace_back();
    for (const HeaderCell& cell : layout.columns) {
      const auto [entry, is_new] = column_by_name.emplace(cell.column.name, table_->columns.size());
      if (is_new) table_->columns.push_back(cell);
      HeaderCell& known = table_->columns[entry->second];
      const auto is_for_cell = [&](const Field& field) { return are_alike(field.name, cell.column.name); };
      if (known.column.role != cell.column.role || known.column.id_space != cell.column.id_space ||
          (known.type && cell.type && known.type != cell.type &&
           std::ranges::none_of(table_->options.types, is_for_cell))) {
        throw Error(status::data_exception, fmt::format("'{}' declares column '{}' differently from an earlier file",
                                                        layout.path.name(), cell.column.name));
      }
      if (cell.type) known.type = cell.type;
      fields.emplace(entry->second, fields.size());
    }
    table_->files.push_back(std::move(layout));
  }

  std::string name_;
  std::shared_ptr<Table> table_ = std::make_shared<Table>();
  std::vector<SourceColumn> columns_;
};

}  // namespace
}  // namespace csv

std::unique_ptr<TableSource> open_csv(const lake::FileSet& set, std::size_t block_bytes) {
  return std::make_unique<csv::Source>(set, block_bytes);
}

void mark_csv_keys(TableSource& source, std::span<const std::string> names) {
  if (auto* text = dynamic_cast<csv::Source*>(&source)) text->mark_keys(names);
}

}  // namespace sheaf

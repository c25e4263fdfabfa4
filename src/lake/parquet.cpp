#include "lake/parquet.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "lake/arrow_columns.h"
#include "lake/parquet_file.h"
#include "lake/rows_that_fit.h"
#include "lake/turns.h"

namespace sheaf {
namespace {

/// What the footers say. They are read again one by one as a scan reaches them, since there may be thousands.
struct ParquetTable {
  std::shared_ptr<const lake::FileSystem> file_system;
  std::vector<lake::FileStatus> files;
  std::uint64_t rows = 0;
  ArrowColumns columns;
};

std::string quoted_path(std::string_view path) { return fmt::format("'{}'", path); }

/// Reads one row group in parts. A column must be decoded in order, so threads follow each other through the columns.
class RowGroupReader {
 public:
  /// Every request has a type.
  RowGroupReader(const ParquetTable& table, std::size_t input, std::shared_ptr<const ParquetFile> file,
                 std::size_t group, std::span<const ColumnRequest> requests, unsigned threads)
      : table_(table), input_(input), file_(std::move(file)), group_(group), requests_(requests) {
    std::uint64_t bytes = 0;
    for (const ColumnRequest& request : requests) {
      const std::optional<std::size_t> field = table.columns.field(input, request.column);
      if (!field || std::ranges::contains(fields_, *field)) continue;
      fields_.push_back(*field);
      bytes += file_->decoded_bytes(group, *field);
    }
    const std::uint64_t most = rows_that_fit(bytes / rows(), threads, arrow_part_rows);
    parts_ = (rows() + most - 1) / most;
    part_rows_ = static_cast<Row>((rows() + parts_ - 1) / parts_);
  }

  [[nodiscard]] std::size_t parts() const { return parts_; }
  [[nodiscard]] Row size_of(std::size_t part) const {
    return static_cast<Row>(std::min<std::uint64_t>(part_rows_, rows() - (part * part_rows_)));
  }

  /// `first_row` is where the part starts in the file.
  Chunk read(std::size_t part, std::uint64_t first_row, std::vector<BadRow>* bad_rows) {
    Chunk chunk{.size = size_of(part)};
    std::vector<std::shared_ptr<Owned<ArrowArray>>> arrays;
    try {
      turns_.take(part, requests_.size(), [&] {
        if (part == 0) open();
      });
      for (std::size_t i = 0; i < fields_.size(); ++i) {
        turns_.take(part, i,
                    [&] { arrays.push_back(std::make_shared<Owned<ArrowArray>>(columns_[i]->read(chunk.size))); });
      }
    } catch (...) {
      turns_.abandon(part);
      throw;
    }
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      if (!outputs_[i]) {
        chunk.columns.push_back(flatten(make_constant(*requests_[i].type, {}, chunk.size)));
        continue;
      }
      const auto& array = arrays[outputs_[i]->column];
      chunk.columns.push_back(outputs_[i]->reader.read({**array, 0, chunk.size, array}, first_row, bad_rows));
    }
    return chunk;
  }

 private:
  struct Output {
    std::size_t column;
    ArrowColumnReader reader;
  };

  [[nodiscard]] std::uint64_t rows() const { return file_->row_groups()[group_]; }

  void open() {
    columns_ = file_->columns(group_, fields_, part_rows_);
    for (const ColumnRequest& request : requests_) {
      outputs_.push_back(table_.columns.field(input_, request.column).transform([&](std::size_t field) {
        const auto column = static_cast<std::size_t>(std::ranges::find(fields_, field) - fields_.begin());
        return Output{column,
                      ArrowColumnReader(columns_[column]->schema(), table_.columns.declared_type(request.column),
                                        request.type, quoted_path(table_.files[input_].location))};
      }));
    }
  }

  const ParquetTable& table_;
  std::size_t input_;
  std::shared_ptr<const ParquetFile> file_;
  std::size_t group_;
  std::span<const ColumnRequest> requests_;
  std::vector<std::size_t> fields_;  // Each is decoded once, however often it is requested.
  std::size_t parts_ = 0;
  Row part_rows_ = 0;
  Turns turns_{requests_.size() + 1};  // One for each column, and the last for opening them.
  std::vector<std::unique_ptr<ParquetColumn>> columns_;
  std::vector<std::optional<Output>> outputs_;  // By request; absent if the file lacks the column.
};

class ParquetScan final : public TableScan {
 public:
  ParquetScan(std::shared_ptr<const ParquetTable> table, std::span<const ColumnRequest> requests, bool lists_bad_rows,
              const WorkContext& work)
      : table_(std::move(table)),
        requests_(requests.begin(), requests.end()),
        types_(table_->columns.types(requests)),
        lists_bad_rows_(lists_bad_rows),
        work_(work) {
    for (std::size_t i = 0; i < requests_.size(); ++i) requests_[i].type = types_[i];
  }

  [[nodiscard]] std::span<const Type> types() const override { return types_; }

  std::optional<Part> next() override {
    work_.cancellation.check();
    std::unique_lock lock(mutex_);
    if (!find_rows()) return std::nullopt;
    const std::shared_ptr<RowGroupReader> reader = reader_;
    const std::size_t number = places_.size();
    const std::uint64_t first_row = file_rows_;
    places_.push_back({input_, first_row});
    const std::size_t part = next_part_++;
    file_rows_ += reader->size_of(part);
    rows_ += reader->size_of(part);
    work_.cancellation.report_progress(std::min(rows_, table_->rows), table_->rows);
    lock.unlock();
    Part read{.number = number};
    read.chunk = reader->read(part, first_row, lists_bad_rows_ ? &read.bad_rows : nullptr);
    return read;
  }

  [[nodiscard]] Array<RowPlace> places(std::span<const InputRow> rows) const override {
    const std::scoped_lock lock(mutex_);
    Array<RowPlace> places;
    for (const auto [part, row] : rows) {
      const Place& start = places_.at(part);
      places.push_back({RowPlace::Kind::FileRow, table_->files[start.input].location, start.first_row + row + 1});
    }
    return places;
  }

 private:
  struct Place {
    std::size_t input;
    std::uint64_t first_row;
  };

  /// Moves to a row group that has a part left. A step that fails is tried again by the next call, never skipped.
  bool find_rows() {
    while (!reader_ || next_part_ == reader_->parts()) {
      reader_ = nullptr;
      if (input_ == table_->files.size()) return false;
      if (!file_) open_file();
      if (next_group_ == file_->row_groups().size()) {
        file_ = nullptr;
        ++input_;
        continue;
      }
      if (file_->row_groups()[next_group_] != 0) {
        reader_ = std::make_shared<RowGroupReader>(*table_, input_, file_, next_group_, requests_, work_.threads());
      }
      next_part_ = 0;
      ++next_group_;
    }
    return true;
  }

  void open_file() {
    file_ = ParquetFile::open(table_->file_system, table_->files[input_]);
    next_group_ = 0;
    file_rows_ = 0;
  }

  std::shared_ptr<const ParquetTable> table_;
  std::vector<ColumnRequest> requests_;
  std::vector<Type> types_;
  bool lists_bad_rows_;
  WorkContext work_;

  mutable std::mutex mutex_;
  std::size_t input_ = 0;
  std::shared_ptr<const ParquetFile> file_;
  std::size_t next_group_ = 0;
  std::shared_ptr<RowGroupReader> reader_;
  std::size_t next_part_ = 0;  // Of `reader_`.
  std::uint64_t file_rows_ = 0;
  std::uint64_t rows_ = 0;
  std::vector<Place> places_;  // By part.
};

class ParquetSource final : public TableSource {
 public:
  ParquetSource(std::string name, ParquetTable table)
      : name_(std::move(name)), table_(std::make_shared<const ParquetTable>(std::move(table))) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::span<const SourceColumn> columns() const override { return table_->columns.columns(); }

  std::unique_ptr<TableScan> scan(std::span<const ColumnRequest> requests, const WorkContext& work) override {
    return std::make_unique<ParquetScan>(table_, requests, lists_bad_rows(), work);
  }

 private:
  std::string name_;
  std::shared_ptr<const ParquetTable> table_;
};

}  // namespace

std::unique_ptr<TableSource> open_parquet(const lake::FileSet& set) {
  const ReadOptions options = parse_read_options(set.options, InputFormat::Parquet);
  std::vector<ArrowColumns::Input> inputs;
  std::uint64_t rows = 0;
  for (const lake::FileStatus& status : set.files) {
    const std::shared_ptr<const ParquetFile> file = ParquetFile::open(set.file_system, status);
    inputs.push_back({quoted_path(status.location), file->schema()});
    rows = std::accumulate(file->row_groups().begin(), file->row_groups().end(), rows);
  }
  ParquetTable table{set.file_system, set.files, rows, ArrowColumns(std::move(inputs), options, set.name())};
  return std::make_unique<ParquetSource>(set.name(), std::move(table));
}

}  // namespace sheaf

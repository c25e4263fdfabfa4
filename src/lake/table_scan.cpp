#include "lake/table_scan.h"

#include <fmt/format.h>

#include <atomic>

#include "lake/bad_rows.h"
#include "lake/convert.h"
#include "lake/rows_that_fit.h"
#include "vector/arrow_import.h"

namespace sheaf::lake {
namespace {

class Scan final : public TableScan {
 public:
  Scan(TablePtr table, std::span<const ColumnRequest> requests, bool lists_bad_rows, const WorkContext& work)
      : table_(std::move(table)), lists_bad_rows_(lists_bad_rows), cancellation_(work.cancellation) {
    for (const ColumnRequest& request : requests) {
      columns_.push_back(static_cast<ColumnId>(request.column));
      types_.push_back(request.type.value_or(table_->columns()[request.column].type));
    }
    constexpr std::size_t usual_value_bytes = 64;
    constexpr Row most_rows = Row{1} << 16U;
    const Row step = rows_that_fit(usual_value_bytes * requests.size(), work.threads(), most_rows);
    for (RowRange rest : table_->parts()) {
      for (; rest.size() != 0; rest.begin = parts_.back().end) {
        parts_.push_back({rest.begin, rest.begin + std::min(step, rest.size())});
      }
    }
  }

  [[nodiscard]] std::span<const Type> types() const override { return types_; }

  std::optional<Part> next() override {
    cancellation_.check();
    const std::size_t number = next_++;
    if (number >= parts_.size()) return std::nullopt;
    cancellation_.report_progress(parts_[number].end, table_->rows());
    const Selection live = table_->live_rows(parts_[number]);
    Part part{.number = number, .chunk = {.size = live.size()}};
    std::vector<VectorPtr> read(table_->columns().size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      VectorPtr& values = read[columns_[i]];
      if (!values) values = compact(table_->read_once(columns_[i], parts_[number]), live);
      part.chunk.columns.push_back(convert(values, i, part));
    }
    return part;
  }

  [[nodiscard]] Array<RowPlace> places(std::span<const InputRow> rows) const override {
    Array<RowPlace> places;
    Selection live;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const RowRange range = parts_.at(rows[i].part);
      if (i == 0 || rows[i].part != rows[i - 1].part) live = table_->live_rows(range);
      const auto [input, row] = table_->place(range.begin + live[rows[i].row]);
      places.push_back({RowPlace::Kind::FileRow, input, std::uint64_t{row} + 1});
    }
    return places;
  }

 private:
  VectorPtr convert(const VectorPtr& values, std::size_t request, Part& part) const {
    const Type& type = types_[request];
    if (values->type == type) return values;
    const auto read = [&](Row first, Row count) -> std::expected<VectorPtr, std::string> {
      try {
        return convert_exactly(flatten(make_slice(values, first, count)), type);
      } catch (const BadValue& bad) {
        std::string reason = fmt::format("column '{}': {}", table_->columns()[columns_[request]].name, bad.problem);
        if (lists_bad_rows_) return std::unexpected(std::move(reason));
        throw Error(bad.gqlstatus, fmt::format("{}, {}", locate(part.number, first + bad.row), reason), std::nullopt,
                    bad.hint);
      }
    };
    if (auto all = read(0, values->size)) return *std::move(all);
    return read_around_bad_rows(values->size, read, type, part.bad_rows);
  }

  TablePtr table_;
  bool lists_bad_rows_;
  Cancellation& cancellation_;
  std::vector<ColumnId> columns_;
  std::vector<Type> types_;
  std::vector<RowRange> parts_;
  std::atomic<std::size_t> next_{0};
};

class Source final : public TableSource {
 public:
  explicit Source(TablePtr table) : table_(std::move(table)) {
    for (const Field& column : table_->columns()) columns_.push_back({.name = column.name});
  }

  [[nodiscard]] std::string name() const override { return table_->name(); }
  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  std::unique_ptr<TableScan> scan(std::span<const ColumnRequest> requests, const WorkContext& work) override {
    return std::make_unique<Scan>(table_, requests, lists_bad_rows(), work);
  }

 private:
  TablePtr table_;
  std::vector<SourceColumn> columns_;
};

}  // namespace

std::unique_ptr<TableSource> source_of(TablePtr table) { return std::make_unique<Source>(std::move(table)); }

}  // namespace sheaf::lake

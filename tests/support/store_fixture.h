#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <atomic>
#include <filesystem>
#include <numeric>

#include "base/file.h"
#include "store/store.h"
#include "vector/builder.h"

namespace sheaf::testing {

using Values = std::vector<Value>;

struct TestColumn {
  std::string name;
  Values values;
  ColumnRole role = ColumnRole::Property;
};

/// Columns of values as a source. It converts nothing: a requested type must be one that the values fit.
class TestSource final : public TableSource {
 public:
  TestSource(std::vector<TestColumn> columns, Row part_size) : data_(std::move(columns)), part_size_(part_size) {
    for (const TestColumn& column : data_) columns_.push_back({.name = column.name, .role = column.role});
  }
  [[nodiscard]] std::string name() const override { return "'test'"; }
  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  std::unique_ptr<TableScan> scan(std::span<const ColumnRequest> requests, const WorkContext& /*work*/) override {
    return std::make_unique<Scan>(*this, requests);
  }

 private:
  class Scan final : public TableScan {
   public:
    Scan(const TestSource& source, std::span<const ColumnRequest> requests) : source_(source) {
      for (const ColumnRequest& request : requests) {
        Type own;
        for (const Value& value : *values_.emplace_back(&source.data_[request.column].values)) {
          own = common_type(own, value.type());
        }
        types_.push_back(request.type.value_or(own));
      }
    }
    [[nodiscard]] std::span<const Type> types() const override { return types_; }
    std::optional<Part> next() override {
      Part part{.number = next_++};
      const std::size_t begin = part.number * source_.part_size_;
      const std::size_t end = std::min(source_.data_[0].values.size(), begin + source_.part_size_);
      if (begin >= end) return std::nullopt;
      part.chunk.size = static_cast<Row>(end - begin);
      for (std::size_t column = 0; column < types_.size(); ++column) {
        VectorBuilder builder(types_[column]);
        for (std::size_t row = begin; row < end; ++row) {
          const Value& value = (*values_[column])[row];
          builder.append(types_[column] == TypeId::String && !value.is_null() ? value.to_string() : value);
        }
        part.chunk.columns.push_back(builder.finish());
      }
      return part;
    }
    [[nodiscard]] Array<RowPlace> places(std::span<const InputRow> rows) const override {
      Array<RowPlace> places;
      for (const auto [part, row] : rows) {
        places.push_back({RowPlace::Kind::FileRow, "test", (part * source_.part_size_) + row});
      }
      return places;
    }

   private:
    const TestSource& source_;
    std::vector<const Values*> values_;
    std::vector<Type> types_;
    std::atomic<std::size_t> next_{0};
  };

  std::vector<TestColumn> data_;
  std::vector<SourceColumn> columns_;
  Row part_size_;
};

template <class ValueOf>
Values generate(std::int64_t count, ValueOf value_of) {
  Values values;
  for (std::int64_t i = 0; i < count; ++i) values.emplace_back(value_of(i));
  return values;
}

/// Every row of a table, in order.
struct AllRows {
  explicit AllRows(Row count) : ids(count), selected(Selection::all(count)) { std::ranges::iota(ids, 0); }
  [[nodiscard]] ElementRows rows(bool consecutive = true) const {
    return {.ids = ids.data(), .selected = selected, .size = selected.size(), .consecutive = consecutive};
  }
  std::vector<ElementId> ids;
  Selection selected;
};

inline Values read_all(const GraphSnapshot& graph, TypeId kind, TableId table, std::string_view property) {
  const ElementTable& elements = graph.schema().table(kind, table);
  const VectorPtr read =
      graph.read_column(kind, table, elements.find_column(property).value(), AllRows(elements.rows).rows());
  return generate(elements.rows, [&](Row row) { return value_at(*read, row); });
}

/// The report of the error that `action` throws; empty if there is none.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return fmt::format("{} {}", error.gqlstatus(), error.message());
  }
  return {};
}

class StoreFixture : public ::testing::Test {
 protected:
  ~StoreFixture() override { std::filesystem::remove_all(path); }

  static CopySpec nodes(std::string label, std::vector<std::string> key = {"id"}) {
    return {.labels = {std::move(label)}, .key = std::move(key)};
  }
  static CopySpec edges(std::string label, std::string source, std::string destination) {
    return {.edges = true,
            .labels = {std::move(label)},
            .source = EndPointSpec{.labels = {std::move(source)}, .columns = {"src"}},
            .destination = EndPointSpec{.labels = {std::move(destination)}, .columns = {"dst"}}};
  }
  CopyCounts copy(Store& store, const CopySpec& spec, std::vector<TestColumn> columns, Row part_size = 1000) {
    TestSource source(std::move(columns), part_size);
    return store.copy(std::string(home_graph), spec, source, work);
  }
  static std::shared_ptr<const GraphSnapshot> home(const Store& store) { return store.catalog()->graph(home_graph); }

  std::string path = fmt::format("{}sheaf-store-{:x}", ::testing::TempDir(), random_file_id());
  Scheduler scheduler{3};
  Cancellation cancellation;
  WorkContext work{.scheduler = scheduler, .cancellation = cancellation};
};

}  // namespace sheaf::testing

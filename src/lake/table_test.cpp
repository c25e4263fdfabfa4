#include "lake/table.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include "base/file.h"
#include "lake/file_set.h"
#include "lake/memory_table.h"
#include "lake/source.h"
#include "lake/table_cache.h"
#include "lake/table_scan.h"
#include "lake/writer.h"
#include "vector/builder.h"
#include "vector/order.h"

namespace sheaf::lake {
namespace {

namespace fs = std::filesystem;

std::string failure_of(const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.gqlstatus() + ' ' + error.message();
  }
  return "no error";
}

VectorPtr read_at(const Table& table, ColumnId column, const std::vector<ElementId>& rows, const Selection& selected) {
  return table.read(column, {.ids = rows.data(), .selected = selected, .size = static_cast<Row>(rows.size())});
}

Value cell(const Table& table, ColumnId column, Row row) {
  return value_at(*read_at(table, column, {row}, Selection::all(1)), 0);
}

class TableTest : public ::testing::Test {
 protected:
  TableTest() { fs::create_directory(folder_); }
  ~TableTest() override { fs::remove_all(folder_); }

  TablePtr open(const std::string& location, const Record& options = {}) {
    return cache_.open(folder_ / location, options, work_);
  }

  /// The columns are `id`, from `first` on, `kind`, with three values and null, and `text`, which is long and unique.
  std::string write(const std::string& name, Row rows, std::int64_t first = 0) {
    const std::vector<Field> fields{{"id", TypeId::Int64}, {"kind", TypeId::String}, {"text", TypeId::String}};
    std::vector<VectorBuilder> builders;
    for (const Field& field : fields) builders.emplace_back(field.type);
    for (std::int64_t id = first; id < first + rows; ++id) {
      builders[0].append(id);
      builders[1].append(id % 4 == 0 ? Value() : Value(fmt::format("kind {}", id % 4)));
      builders[2].append(text_of(id));
    }
    Chunk chunk{.size = rows};
    for (VectorBuilder& builder : builders) chunk.columns.push_back(builder.finish());
    const fs::path path = folder_ / name;
    fs::create_directories(path.parent_path());
    write_table(path, fields, {&chunk, 1}, {}, work_);
    return path;
  }
  static std::string text_of(std::int64_t id) { return fmt::format("the text of row {} is not short", id); }

  static void check_bounds(const Table& table, ColumnId column, const VectorPtr& expected) {
    for (const Grain grain : {Grain::File, Grain::RowGroup, Grain::Page}) {
      Row next = 0;
      for (const Block& block : table.blocks(column, grain, {0, table.rows()})) {
        ASSERT_EQ(block.rows.begin, std::exchange(next, block.rows.end));
        std::uint64_t nulls = 0;
        for (Row row = block.rows.begin; row < block.rows.end; ++row) {
          const Value value = value_at(*expected, row);
          nulls += value.is_null() ? 1 : 0;
          const IndexRange::Bound just{value};
          ASSERT_TRUE(value.is_null() || may_hold(block, expected->type, {just, just})) << value.to_string();
        }
        EXPECT_EQ(block.bounds.nulls.value_or(nulls), nulls);
      }
      EXPECT_EQ(next, table.rows());
    }
  }

  /// Reads the column in one pass, at scattered rows and at rising ones.
  void check_reads(const Table& table, ColumnId column, const VectorPtr& expected) {
    for (Row begin = 0, end = 0; begin < table.rows(); begin = end) {
      end = std::min(table.rows(), begin + 1 + static_cast<Row>(random_() % 3000));
      const VectorPtr read = table.read_once(column, {begin, end});
      for (Row row = begin; row < end; ++row) ASSERT_EQ(value_at(*read, row - begin), value_at(*expected, row)) << row;
    }
    for (int round = 0; round < 4 && table.rows() != 0; ++round) {
      std::vector<ElementId> rows(round == 0 ? 3 : 500);
      for (ElementId& row : rows) row = random_() % table.rows();
      if (round == 2) std::ranges::sort(rows);
      const Selection selected = Selection::all(static_cast<Row>(rows.size())).filter([&](std::size_t position) {
        return round == 1 || position % 7 != 0;
      });
      const VectorPtr read = read_at(table, column, rows, selected);
      ASSERT_EQ(read->type, expected->type);
      for (Row i = 0; i < selected.size(); ++i) {
        ASSERT_EQ(value_at(*read, selected[i]), value_at(*expected, row_of(rows[selected[i]]))) << rows[selected[i]];
      }
    }
  }

  /// Gives the number of columns that were compared.
  int compare_with_arrow(const std::string& path) {
    SCOPED_TRACE(path);
    TablePtr table;
    const std::string failure = failure_of([&] { table = cache_.open(path, {}, work_); });
    if (!table) {
      EXPECT_NE(failure_of([&] { load_table(*open_files({&path, 1}, {}), work_); }), "no error") << failure;
      return 0;
    }
    int compared = 0;
    for (ColumnId column = 0; column < table->columns().size(); ++column) {
      SCOPED_TRACE(table->columns()[column].name);
      VectorBuilder all(table->columns()[column].type);
      const std::string refusal = failure_of([&] {
        const auto scan = open_files({&path, 1}, {})->scan(std::array{ColumnRequest{.column = column}}, work_);
        while (const auto part = scan->next()) all.append(part->chunk.columns[0], Selection::all(part->chunk.size));
      });
      if (refusal != "no error") {
        EXPECT_TRUE(failure_of([&] { std::ignore = table->read_once(column, {0, table->rows()}); }).contains(path))
            << refusal;
        continue;
      }
      const VectorPtr expected = all.finish();
      EXPECT_EQ(table->rows(), expected->size);
      EXPECT_EQ(failure_of([&] {
                  check_reads(*table, column, expected);
                  check_bounds(*table, column, expected);
                  EXPECT_LE(table->statistics(column).distinct, table->rows());
                }),
                "no error");
      ++compared;
    }
    return compared;
  }

  fs::path folder_ = fs::temp_directory_path() / fmt::format("sheaf-{}", random_file_id());
  Scheduler scheduler_{3};
  Cancellation cancellation_;
  WorkContext work_{.scheduler = scheduler_, .cancellation = cancellation_};
  std::shared_ptr<MemoryBudget> budget_ = MemoryBudget::create(std::size_t{1} << 30U);
  TableCache cache_{budget_};
  std::mt19937 random_{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

/// tests/python/test_parquet_pages.py runs this on files that it makes, and on the public ones.
TEST_F(TableTest, AgreesWithArrowsReader) {
  EXPECT_EQ(compare_with_arrow(write("own.parquet", 30'000)), 3);
  const char* folder = std::getenv("SHEAF_PARQUET_FILES");  // NOLINT(concurrency-mt-unsafe)
  if (folder == nullptr) return;
  int compared = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() == ".parquet") compared += compare_with_arrow(file.path());
  }
  EXPECT_GT(compared, 100);
}

TEST_F(TableTest, DecodesOnlyWhatIsTouchedAndOnlyOnce) {
  write("t/1.parquet", 100'000);
  write("t/2.parquet", 100'000, 100'000);
  const TablePtr table = open("t");
  EXPECT_EQ(cell(*table, 2, 150'000), text_of(150'000));
  const std::uint64_t decoded = table->counters().rows_decoded;
  EXPECT_LT(decoded, 50'000U);
  EXPECT_EQ(cell(*open("t"), 2, 150'000), text_of(150'000));
  EXPECT_EQ(table->counters().rows_decoded, decoded);

  for (int pass = 1; pass <= 2; ++pass) {
    for (Row begin = 0; begin < table->rows(); begin += 1000) std::ignore = table->read_once(0, {begin, begin + 1000});
    EXPECT_EQ(table->counters().rows_decoded, decoded + (std::uint64_t{200'000} * pass));
  }
  const VectorPtr kinds = read_at(*table, 1, {199'999, 4, 1}, Selection::all(3));
  ASSERT_EQ(kinds->encoding, Encoding::Dictionary);
  EXPECT_TRUE(kinds->children[0]->recurring);
  EXPECT_EQ(kinds->children[0]->size, 4U);

  const IndexRange::Bound wanted{Value(123'456.0)};
  const std::vector<RowRange> rows = table->rows_that_may_hold(0, {wanted, wanted}, {0, table->rows()});
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_TRUE(rows[0].begin <= 123'456 && rows[0].end > 123'456 && rows[0].size() < 50'000);
  EXPECT_TRUE(table->is_increasing(std::array<ColumnId, 1>{0}, work_));
  EXPECT_FALSE(table->is_increasing(std::array<ColumnId, 1>{2}, work_));
  write("t/3.parquet", 1, 199'999);
  EXPECT_FALSE(open("t")->is_increasing(std::array<ColumnId, 1>{0}, work_));
}

TEST_F(TableTest, NeverAnswersFromAChangedFile) {
  for (const std::string name : {"t.parquet", "t.csv"}) {
    write(name, 10, 10);
    const TablePtr before = open(name);
    EXPECT_EQ(cell(*before, 0, 0), 10);
    EXPECT_EQ(open(name), before);
    write(name, 10, 20);
    EXPECT_EQ(cell(*open(name), 0, 0), 20);
    EXPECT_EQ(cell(*before, 0, 9), 19);
    if (name == "t.parquet") {
      EXPECT_TRUE(failure_of([&] { cell(*before, 2, 0); }).contains("t.parquet' changed"));
    }
  }
}

TEST_F(TableTest, ThreadsReadATableLargerThanTheBudget) {
  write("t.parquet", 500'000);
  const auto budget = MemoryBudget::create(std::size_t{24} << 20U);
  const BudgetScope scope(budget.get());
  TableCache cache(budget);
  const TablePtr table = cache.open(folder_ / "t.parquet", {}, work_);
  work_.parallel_for(9, [&](std::size_t task, unsigned /*lane*/) {
    std::vector<ElementId> rows(2000);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = ((task * 7919) + (i * 104'729)) % table->rows();
    const VectorPtr texts = read_at(*table, 2, rows, Selection::all(2000));
    for (Row i = 0; i < rows.size(); ++i) ASSERT_EQ(value_at(*texts, i), text_of(static_cast<std::int64_t>(rows[i])));
  });
  EXPECT_GT(table->counters().rows_decoded, 2 * table->rows());
  EXPECT_GT(budget->used(), budget->limit() / 4);
  EXPECT_NO_THROW(std::ignore = Buffer::of_bytes(budget->limit() / 8 * 7));
}

TEST_F(TableTest, DescribedFilesHaveConstantsAndHolesAndAreOpenedLate) {
  ParquetTableDescription description{.name = "'t'", .file_system = FileSystem::of(folder_, {})};
  description.columns = {{"key", TypeId::Int64, {.id = 1, .names = {"id"}}},
                         {"part", TypeId::String},
                         {"added", Type::list(TypeId::Int64), {.missing = List{1, 2}}}};
  description.files = {{.status = description.file_system->match(write("a.parquet", 5)).front(),
                        .rows = 5,
                        .columns = {{}, {.constant = "a"}, {}},
                        .deleted = [](const Table& /*table*/, RowRange /*rows*/) { return Array<Row>{3, 0, 3, 99}; }},
                       {.status = {.location = folder_ / "gone.parquet", .size = 100},
                        .rows = 2,
                        .columns = {{.bounds = {.min = 50, .max = 60}}, {.constant = Value()}, {}}}};
  const TablePtr table = open_parquet_table(description);
  EXPECT_EQ(table->holes(), 2U);
  EXPECT_EQ(table->live_rows({2, 7}).size(), 4U);
  EXPECT_EQ(cell(*table, 1, 4), "a");
  EXPECT_EQ(cell(*table, 1, 5), Value());
  EXPECT_EQ(cell(*table, 2, 4), (List{1, 2}));
  EXPECT_EQ(table->rows_that_may_hold(0, {.upper = {{50, false}}}, {0, 7}), (std::vector<RowRange>{{0, 5}}));
  EXPECT_TRUE(failure_of([&] { cell(*table, 0, 5); }).contains("gone.parquet"));

  description.files.pop_back();
  const TablePtr live = load_table(*source_of(open_parquet_table(description)), work_);
  ASSERT_EQ(live->rows(), 3U);
  EXPECT_EQ(cell(*live, 0, 2), 4);
}

TEST_F(TableTest, DamageIsAnErrorThatNamesTheFile) {
  const std::string good = File::open(write("good.parquet", 300)).value().read_all();
  int failures = 0;
  for (int round = 0; round < 400; ++round) {
    std::string bytes = good;
    for (int flips = 0; flips < 2; ++flips) bytes[random_() % bytes.size()] = static_cast<char>(random_());
    const std::string name = fmt::format("bad{}.parquet", round);
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    const std::string failure = failure_of([&] {
      const BudgetScope scope(budget_.get());
      const TablePtr table = open(name);
      for (ColumnId column = 0; column < table->columns().size(); ++column) {
        std::ignore = table->read_once(column, {0, std::min<Row>(table->rows(), 1000)});
        std::ignore = table->blocks(column, Grain::Page, {0, table->rows()});
      }
    });
    failures += failure.contains(name) ? 1 : 0;
    EXPECT_TRUE(failure == "no error" || failure.contains(name) || failure.starts_with("53000")) << failure;
  }
  EXPECT_GT(failures, 50);
}

}  // namespace
}  // namespace sheaf::lake

#include <arrow/array/array_dict.h>
#include <arrow/array/array_run_end.h>
#include <arrow/c/bridge.h>
#include <arrow/extension/uuid.h>
#include <arrow/io/file.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <parquet/arrow/writer.h>

#include <filesystem>
#include <fstream>
#include <mutex>

#include "base/file.h"
#include "lake/source.h"
#include "lake/writer.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using Columns = std::vector<std::pair<std::string, ArrayPtr>>;

ArrayPtr array(const std::shared_ptr<arrow::DataType>& type, std::string_view json) {
  return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
}

std::shared_ptr<arrow::RecordBatch> batch_of(const Columns& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const auto& [name, values] : columns) {
    fields.push_back(arrow::field(name, values->type()));
    arrays.push_back(values);
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), arrays[0]->length(), arrays);
}

std::unique_ptr<TableSource> stream_of(const arrow::RecordBatchVector& batches, const Record& options = {}) {
  ArrowArrayStream stream;
  EXPECT_TRUE(arrow::ExportRecordBatchReader(arrow::RecordBatchReader::Make(batches).ValueOrDie(), &stream).ok());
  return open_stream(&stream, "$t", options);
}

std::string failure_of(const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.gqlstatus() + ' ' + error.message();
  }
  return "no error";
}

struct Table {
  std::vector<Field> fields;
  std::vector<Chunk> chunks;

  Table& add(std::string name, const Type& type, const List& values) {
    VectorBuilder builder(type);
    for (const Value& value : values) builder.append(value);
    fields.push_back({std::move(name), type});
    chunks.resize(1, {.size = builder.size()});
    chunks[0].columns.push_back(builder.finish());
    return *this;
  }

  /// Each row as a JSON array.
  [[nodiscard]] std::vector<std::string> rows() const {
    std::vector<std::string> rows;
    for (const Chunk& chunk : chunks) {
      for (Row row = 0; row < chunk.size; ++row) {
        List values;
        for (const VectorPtr& column : chunk.columns) values.push_back(value_at(*column, row));
        rows.push_back(Value(values).to_json());
      }
    }
    return rows;
  }
};

class ArrowTest : public ::testing::Test {
 protected:
  ArrowTest() { std::filesystem::create_directory(folder_); }
  ~ArrowTest() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path(std::string_view name) const { return folder_ / name; }
  [[nodiscard]] std::string contents(std::string_view name) const { return File::open(path(name))->read_all(); }
  [[nodiscard]] std::unique_ptr<TableSource> open(std::vector<std::string> names, const Record& options = {}) const {
    for (std::string& name : names) name = path(name);
    Record as_parquet = options;
    as_parquet.emplace_back("format", "parquet");
    return open_files(names, as_parquet);
  }
  void write(std::string_view name, const Table& table, const Record& options = {}) {
    write_table(path(name), table.fields, table.chunks, options, work_);
  }
  void write_with_arrow(std::string_view name, const Columns& columns, std::int64_t group_rows, bool int96 = false) {
    parquet::ArrowWriterProperties::Builder properties;
    if (int96) properties.enable_deprecated_int96_timestamps();
    const auto file = arrow::io::FileOutputStream::Open(path(name)).ValueOrDie();
    ASSERT_TRUE(parquet::arrow::WriteTable(*arrow::Table::FromRecordBatches({batch_of(columns)}).ValueOrDie(),
                                           arrow::default_memory_pool(), file, group_rows,
                                           parquet::default_writer_properties(), properties.build())
                    .ok());
  }

  /// Reads every column on every thread. Unless `keep`, the chunks have sizes but no columns.
  Table read(const std::unique_ptr<TableSource>& source, const std::optional<Type>& type = {}, bool keep = true) {
    std::vector<ColumnRequest> requests;
    for (std::size_t i = 0; i < source->columns().size(); ++i) requests.push_back({i, type});
    const std::unique_ptr<TableScan> scan = source->scan(requests, work_);
    Table table;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      table.fields.push_back({source->columns()[i].name, scan->types()[i]});
    }
    std::mutex mutex;
    work_.parallel_for(work_.threads(), [&](std::size_t, unsigned) {
      while (auto part = scan->next()) {
        for (std::size_t i = 0; i < requests.size(); ++i) EXPECT_EQ(part->chunk.columns[i]->type, scan->types()[i]);
        if (!keep) part->chunk.columns.clear();
        const std::scoped_lock lock(mutex);
        table.chunks.resize(std::max(table.chunks.size(), part->number + 1));
        table.chunks[part->number] = std::move(part->chunk);
      }
    });
    return table;
  }

  /// The values as JSON with their type before them, or the error.
  std::string import(const ArrayPtr& values, const std::optional<Type>& type = {}) {
    std::string text;
    const std::string failure = failure_of([&] {
      const Table table = read(stream_of({batch_of({{"c", values}})}), type);
      text = table.fields[0].type.to_string();
      for (const std::string& row : table.rows()) text += ' ' + row.substr(1, row.size() - 2);
    });
    return text.empty() ? failure : text;
  }

  std::filesystem::path folder_ = std::filesystem::temp_directory_path() / fmt::format("sheaf-{}", random_file_id());
  Scheduler scheduler_{3};
  Cancellation cancellation_;
  WorkContext work_{scheduler_, cancellation_};
};

/// Ids from 0, a text for each, and a text that repeats.
Table numbered(std::int64_t rows) {
  List ids;
  List texts;
  List kinds;
  for (std::int64_t i = 0; i < rows; ++i) {
    ids.emplace_back(i);
    texts.push_back(i % 7 == 0 ? Value() : Value(fmt::format("a text of its own, number {}", i)));
    kinds.push_back(i % 11 == 0 ? Value() : Value(fmt::format("a kind that repeats {}", i % 5)));
  }
  return Table().add("id", TypeId::Int64, ids).add("text", TypeId::String, texts).add("kind", TypeId::String, kinds);
}

TEST_F(ArrowTest, ImportsEveryScalarLayoutFromAnOffset) {
  const auto sliced = [&](const std::shared_ptr<arrow::DataType>& type, std::string_view values) {
    return import(array(type, fmt::format("[null, null, null, {}, null]", values))->Slice(3));
  };
  for (const auto& type : {arrow::int8(), arrow::uint8(), arrow::int16(), arrow::uint16(), arrow::int32(),
                           arrow::uint32(), arrow::int64(), arrow::uint64()}) {
    const bool is_unsigned = type->name().starts_with('u');
    EXPECT_EQ(sliced(type, "0, 127"), fmt::format("{}INT{} 0 127 null", is_unsigned ? "U" : "", type->bit_width()));
  }
  for (const auto& type : {arrow::float16(), arrow::float32(), arrow::float64()}) {
    EXPECT_EQ(sliced(type, "-1.5, 2"), fmt::format("FLOAT{} -1.5 2.0 null", type->bit_width()));
  }
  for (const auto& type : {arrow::utf8(), arrow::large_utf8(), arrow::utf8_view()}) {
    EXPECT_EQ(sliced(type, R"("", "é", "longer than a view")"), R"(STRING "" "é" "longer than a view" null)") << *type;
  }
  for (const auto& type :
       {arrow::decimal32(5, 2), arrow::decimal64(12, 2), arrow::decimal128(30, 2), arrow::decimal256(50, 2)}) {
    EXPECT_THAT(sliced(type, R"("-0.05", "123.40")"),
                AllOf(StartsWith("DECIMAL("), HasSubstr(", 2) -0.05 123.40 null")));
  }
  for (const auto unit : arrow::TimeUnit::values()) {
    EXPECT_EQ(sliced(arrow::timestamp(unit), R"("1969-12-31 23:59:59")"),
              R"(LOCAL DATETIME "1969-12-31T23:59:59" null)");
    EXPECT_EQ(sliced(arrow::timestamp(unit, "+01:00"), "0"), R"(ZONED DATETIME "1970-01-01T01:00:00+01:00" null)");
    EXPECT_EQ(sliced(arrow::duration(unit), "0"), R"(DURATION(DAY TO SECOND) "PT0S" null)");
  }
  EXPECT_EQ(sliced(arrow::time32(arrow::TimeUnit::SECOND), "61"), R"(LOCAL TIME "00:01:01" null)");
  EXPECT_EQ(sliced(arrow::month_interval(), "14"), R"(DURATION(YEAR TO MONTH) "P1Y2M" null)");
  EXPECT_EQ(sliced(arrow::day_time_interval(), "[1, 500]"), R"(DURATION(DAY TO SECOND) "P1DT0.5S" null)");
  EXPECT_EQ(sliced(arrow::boolean(), "true, false"), "BOOL true false null");
  EXPECT_EQ(sliced(arrow::null(), "null"), "NULL null null");
  EXPECT_EQ(sliced(arrow::date32(), "-1"), R"(DATE "1969-12-31" null)");
  EXPECT_EQ(sliced(arrow::date64(), "86400000"), R"(DATE "1970-01-02" null)");
  EXPECT_EQ(import(arrow::ExtensionType::WrapArray(arrow::extension::uuid(),
                                                   array(arrow::fixed_size_binary(16), R"(["0123456789:;<=>?"])"))),
            R"(STRING "30313233-3435-3637-3839-3a3b3c3d3e3f")");
}

TEST_F(ArrowTest, ImportsEveryNestedLayoutFromAnOffset) {
  const auto& int8 = arrow::int8();
  for (const auto& type : {arrow::list(int8), arrow::large_list(int8), arrow::list_view(int8),
                           arrow::large_list_view(int8), arrow::fixed_size_list(int8, 2)}) {
    EXPECT_EQ(import(array(type, "[[9, 9], [1, null], null, [3, 4]]")->Slice(1)), "LIST<INT8> [1,null] null [3,4]");
  }
  const arrow::FieldVector members{arrow::field("i", int8), arrow::field("s", arrow::utf8())};
  for (const auto& type : {arrow::dense_union(members, {5, 2}), arrow::sparse_union(members, {5, 2})}) {
    EXPECT_EQ(import(array(type, R"([[5, 9], [2, "x"], [5, null], [5, 1]])")->Slice(1)), R"(ANY "x" null 1)");
  }
  EXPECT_THAT(import(array(arrow::struct_(members), R"([[9, "z"], null, [1, "x"]])")->Slice(1)),
              ::testing::EndsWith(R"( null {"i":1,"s":"x"})"));
  EXPECT_THAT(import(array(arrow::map(arrow::utf8(), int8), R"([[["z", 9]], [["a", 1]], []])")->Slice(1)),
              ::testing::EndsWith(R"( [{"key":"a","value":1}] [])"));
  const ArrayPtr words = array(arrow::utf8(), R"(["a", null, "c"])");
  EXPECT_EQ(import(arrow::DictionaryArray::FromArrays(array(int8, "[0, 2, null, 1, 0]"), words).ValueOrDie()->Slice(1)),
            R"(STRING "c" null null "a")");
  EXPECT_EQ(
      import(arrow::RunEndEncodedArray::Make(5, array(arrow::int16(), "[2, 3, 5]"), words).ValueOrDie()->Slice(1)),
      R"(STRING "a" null "c" "c")");
}

TEST_F(ArrowTest, ConvertsOnlyWhatStaysTheSame) {
  const auto int64 = [](std::string_view json) { return array(arrow::int64(), json); };
  const auto utf8 = [](std::string_view json) { return array(arrow::utf8(), json); };
  EXPECT_EQ(import(int64("[-3, null]"), TypeId::Float64), "FLOAT64 -3.0 null");
  EXPECT_EQ(import(int64("[-9223372036854775808]"), TypeId::String), R"(STRING "-9223372036854775808")");
  EXPECT_EQ(import(int64("[1, null]"), TypeId::Any), "ANY 1 null");
  EXPECT_EQ(import(array(arrow::float64(), "[2, null]"), TypeId::Int64), "INT64 2 null");
  EXPECT_EQ(import(utf8(R"(["12", null])"), TypeId::Int64), "INT64 12 null");
  EXPECT_EQ(import(utf8(R"(["2024-02-29"])"), TypeId::Date), R"(DATE "2024-02-29")");
  EXPECT_EQ(import(array(arrow::list(arrow::int8()), "[[1], []]"), Type::list(TypeId::Float64)),
            "LIST<FLOAT64> [1.0] []");
  EXPECT_EQ(import(array(arrow::null(), "[null]"), TypeId::Date), "DATE null");

  EXPECT_EQ(import(int64("[1, 9007199254740993]"), TypeId::Float64),
            "22003 $t row 2, column 'c': the INT64 9007199254740993 cannot be read unchanged as FLOAT64");
  EXPECT_THAT(import(array(arrow::float64(), "[1.5]"), TypeId::Int64), AllOf(StartsWith("22003"), HasSubstr("1.5")));
  EXPECT_THAT(import(utf8(R"(["x"])"), TypeId::Int64), AllOf(StartsWith("22018"), HasSubstr("'x'")));
  EXPECT_THAT(import(int64("[1, 128]"), Type::integer(8)), StartsWith("22003 $t row 2"));
  EXPECT_THAT(import(array(arrow::float64(), "[0.1, 0.123456789]"), Type::floating(32)), StartsWith("22003 $t row 2"));
  EXPECT_THAT(import(int64("[1]"), TypeId::Bool), StartsWith("22G03"));
  EXPECT_THAT(import(array(arrow::timestamp(arrow::TimeUnit::SECOND), "[0, 1]"), TypeId::Date), HasSubstr("row 2"));
}

TEST_F(ArrowTest, WhatHasNoCounterpartIsAnErrorOrText) {
  const ArrayPtr nanoseconds = array(arrow::timestamp(arrow::TimeUnit::NANO), "[-1]");
  EXPECT_THAT(import(nanoseconds), StartsWith("22008 $t row 1, column 'c': 1969-12-31T23:59:59.999999999"));
  EXPECT_EQ(import(nanoseconds, TypeId::String), R"(STRING "1969-12-31T23:59:59.999999999")");
  EXPECT_THAT(import(array(arrow::month_day_nano_interval(), "[[1, 1, 0]]")), StartsWith("22015"));
  EXPECT_THAT(import(array(arrow::map(arrow::int8(), arrow::int8()), "[[[1, 2], [1, 3]]]")), HasSubstr("key twice"));
  for (const auto& type : {arrow::binary(), arrow::fixed_size_binary(2)}) {
    EXPECT_EQ(import(array(type, R"(["ok"])")), R"(BYTES "6F6B")");
    EXPECT_THAT(import(array(type, "[\"ok\", \"\xFF\xFF\"]"), TypeId::String), HasSubstr("row 2, column 'c'"));
  }
}

TEST_F(ArrowTest, StreamsCountRowsAcrossBatchesAndTakeMarkup) {
  const auto batch = [](std::string_view json) { return batch_of({{"k:ID(P)", array(arrow::utf8(), json)}}); };
  const arrow::RecordBatchVector batches{batch(R"(["1", "2"])"), batch("[]"), batch(R"(["3", "x"])")};
  EXPECT_EQ(stream_of(batches)->columns()[0].id_space, "P");
  EXPECT_EQ(read(stream_of(batches)).rows().size(), 4U);
  EXPECT_THAT(failure_of([&] { read(stream_of(batches, {{"types", Record{{"k", "INT64"}}}})); }),
              HasSubstr("$t row 4"));
  const ArrayPtr one = array(arrow::int8(), "[1]");
  EXPECT_THAT(failure_of([&] { stream_of({batch_of({{"a", one}, {"a", one}})}); }), HasSubstr("two columns named 'a'"));
}

TEST_F(ArrowTest, AFailingStreamIsAnError) {
  const auto schema = arrow::schema({arrow::field("c", arrow::int8())});
  using Next = arrow::Result<std::shared_ptr<arrow::RecordBatch>>;
  auto batches = arrow::MakeFunctionIterator([] { return Next(arrow::Status::IOError("the producer gave up")); });
  ArrowArrayStream stream;
  const auto reader = arrow::RecordBatchReader::MakeFromIterator(std::move(batches), schema).ValueOrDie();
  ASSERT_TRUE(arrow::ExportRecordBatchReader(reader, &stream).ok());
  EXPECT_THAT(failure_of([&] { read(open_stream(&stream, "$t")); }), HasSubstr("the producer gave up"));
}

TEST_F(ArrowTest, ParquetFilesMatchTheirColumnsByName) {
  write_with_arrow("a", {{"id", array(arrow::int32(), "[1, 2, 3]")}, {"x", array(arrow::int8(), "[4, 5, 6]")}}, 2);
  write_with_arrow("b",
                   {{"x", array(arrow::utf8(), R"(["s"])")},
                    {"new", array(arrow::boolean(), "[true]")},
                    {"id", array(arrow::float64(), "[0.5]")}},
                   2);
  EXPECT_THAT(read(open({"a", "b"})).rows(),
              ElementsAre("[1.0,4,null]", "[2.0,5,null]", "[3.0,6,null]", R"([0.5,"s",true])"));
  EXPECT_THAT(failure_of([&] { read(open({"a", "b"}, {{"types", Record{{"id", "INT64"}}}})); }),
              HasSubstr("b' row 1, column 'id'"));

  const std::vector<ColumnRequest> twice{{0, TypeId::String}, {0, {}}};
  const auto scan = open({"a"})->scan(twice, work_);
  EXPECT_THAT((Table{.chunks = {scan->next()->chunk, scan->next()->chunk}}.rows()),
              ElementsAre(R"(["1",1])", R"(["2",2])", R"(["3",3])"));
  EXPECT_FALSE(scan->next());
  EXPECT_EQ(scan->locate(1, 0), fmt::format("'{}' row 3", path("a")));
  EXPECT_EQ(open({"a"})->scan({}, work_)->next()->chunk.size, 2U);
}

TEST_F(ArrowTest, Int96TimestampsAreNeverTruncated) {
  const auto type = arrow::timestamp(arrow::TimeUnit::NANO);
  write_with_arrow("exact", {{"t", array(type, "[-1000, null]")}}, 2, true);
  EXPECT_THAT(read(open({"exact"})).rows(), ElementsAre(R"(["1969-12-31T23:59:59.999999"])", "[null]"));
  write_with_arrow("inexact", {{"t", array(type, "[0, 0, null, 1001]")}}, 2, true);
  EXPECT_THAT(failure_of([&] { read(open({"inexact"})); }), AllOf(StartsWith("22008"), HasSubstr("row 4, column 't'")));
}

TEST_F(ArrowTest, ParquetKeepsEveryType) {
  const Type record = Type::record({{"l", Type::list(TypeId::String)}, {"d", TypeId::Date}});
  Table table;
  table.add("b", TypeId::Bool, {true, Value()}).add("f", TypeId::Float64, {-0.0, 0.1 + 0.2});
  table.add("s", TypeId::String, {"", Value()}).add("n", TypeId::Null, {Value(), Value()});
  table.add("l", TypeId::LocalDateTime, {LocalDateTime{-1}, Value()});
  table.add("z", TypeId::ZonedDateTime, {Value(), ZonedDateTime{1}});
  table.add("r", record, {Record{{"l", List{"x", Value()}}, {"d", Date{-1}}}, Value()});
  write("t.parquet", table);
  const Table back = read(open({"t.parquet"}));
  EXPECT_EQ(back.fields, table.fields);
  EXPECT_EQ(back.rows(), table.rows());

  table.chunks.clear();
  write("t.parquet", table);
  EXPECT_EQ(read(open({"t.parquet"})).fields, table.fields);
}

TEST_F(ArrowTest, ParquetIsWrittenAndReadInOrderWithinTheBudget) {
  const Table table = numbered(150'000);
  write("large_groups.parquet", table);
  EXPECT_TRUE(read(open({"large_groups.parquet"})).rows() == table.rows());

  const auto budget = MemoryBudget::create(std::size_t{8} << 20U);
  {
    const BudgetScope scope(budget.get());
    write("small_groups.parquet", table);
    EXPECT_GT(read(open({"large_groups.parquet"}), {}, false).chunks.size(), 50U);
  }
  EXPECT_TRUE(read(open({"small_groups.parquet"})).rows() == table.rows());

  const auto tiny = MemoryBudget::create(std::size_t{200} << 10U);
  const BudgetScope scope(tiny.get());
  EXPECT_THAT(failure_of([&] { read(open({"large_groups.parquet"}), {}, false); }), StartsWith("53000"));
}

TEST_F(ArrowTest, ADamagedParquetFileIsAnError) {
  write("t.parquet", numbered(100'000));
  std::string bytes = contents("t.parquet");
  std::ofstream(path("cut")) << bytes.substr(0, bytes.size() / 2);
  bytes[bytes.size() / 4] ^= 1;
  std::ofstream(path("flipped")) << bytes;
  const std::ofstream empty(path("empty"));
  for (const std::string name : {"cut", "flipped", "empty"}) {
    EXPECT_THAT(failure_of([&] { read(open({name})); }), AllOf(StartsWith("22000"), HasSubstr(name)));
  }
  EXPECT_THAT(failure_of([&] { read(open({"missing"})); }), StartsWith("58000"));
}

TEST_F(ArrowTest, CsvQuotesWhatCouldBeMisread) {
  write("t.csv",
        Table().add("a;b", TypeId::String,
                    {"plain", "", Value(), "a,\"b\"", "\r", "12", "007", "true", "2024-01-01", "#", " x", "=1"}));
  EXPECT_EQ(contents("t.csv"),
            "\"a;b\"\nplain\n\"\"\n\n\"a,\"\"b\"\"\"\n\"\r\"\n\"12\"\n007\n\"true\"\n\"2024-01-01\"\n"
            "\"#\"\n\" x\"\n=1\n");
  Table table;
  table.add("f", TypeId::Float64, {-2.0})
      .add("l", Type::list(TypeId::String), {Value(List{"x"})})
      .add("a", TypeId::Any, {"=1"});
  write("t.TSV", table);
  EXPECT_EQ(contents("t.TSV"), "f\tl\ta\n-2.0\t\"[\"\"x\"\"]\"\t=1\n");
  write("t", table, {{"format", "csv"}, {"delimiter", "."}, {"header", false}, {"escape_formulas", true}});
  EXPECT_EQ(contents("t"), "\"-2.0\".\"[\"\"x\"\"]\".\"'=1\"\n");
}

TEST_F(ArrowTest, CsvReadsBackTheSame) {
  Table table;
  table.add("id", TypeId::Int64, {1, Value(), -3}).add("f", TypeId::Float64, {2.0, 0.1 + 0.2, 1e300});
  table.add("digits", TypeId::String, {"12", "3", Value()}).add("zip", TypeId::String, {"007", "00", "010"});
  table.add("truth", TypeId::String, {"true", "FALSE", "true"}).add("a, b", TypeId::String, {"", Value(), " \"\r\n"});
  table.add("day", TypeId::Date, {Date{-1}, Date{0}, Value()}).add("b", TypeId::Bool, {true, false, Value()});
  table.add("at", TypeId::ZonedDateTime, {ZonedDateTime{1}, Value(), ZonedDateTime{0}});
  for (const std::string name : {"t.csv", "t.tsv"}) {
    write(name, table);
    const Table back = read(open_files(std::array{path(name)}, {}));
    EXPECT_EQ(back.fields, table.fields);
    EXPECT_EQ(back.rows(), table.rows());
  }
}

TEST_F(ArrowTest, CsvKeepsRowsOfNulls) {
  Table table;
  for (const char* name : {"a", "b"}) table.add(name, TypeId::String, {Value(), "", "x", Value(), Value()});
  write("t.csv", table);
  EXPECT_EQ(read(open_files(std::array{path("t.csv")}, {})).rows(), table.rows());
}

TEST_F(ArrowTest, JsonLinesAgreeWithValuesAndKeepTheirOrder) {
  const List values{true, 1, 2.0, HUGE_VAL, "\"\n", Date{1}, LocalDateTime{1}, ZonedDateTime{1}, List{1}, Value()};
  List column;
  std::string expected;
  for (std::size_t i = 0; i < 40'000; ++i) {
    column.push_back(i < values.size() ? values[i] : Value(static_cast<std::int64_t>(i)));
    expected += Value(Record{{"v\"", column.back()}}).to_json() + '\n';
  }
  write("t.jsonl", Table().add("v\"", TypeId::Any, column));
  EXPECT_TRUE(contents("t.jsonl") == expected);
}

TEST_F(ArrowTest, AFailedWriteLeavesTheOldFile) {
  const Table table = numbered(140'000);
  for (const std::string name : {"t.csv", "t.parquet"}) {
    std::ofstream(path(name)) << "old";
    for (const int good_writes : {0, 1, 2}) {
      std::atomic<int> writes = 0;
      const FileFaults faults([&](FileOperation operation, const std::string&) {
        return operation == FileOperation::Write && writes++ == good_writes ? ENOSPC : 0;
      });
      EXPECT_THAT(failure_of([&] { write(name, table); }), StartsWith("58000"));
    }
    EXPECT_THAT(failure_of([&] { write(name, table, {{"colour", 1}}); }), HasSubstr("no option 'colour'"));
    EXPECT_EQ(contents(name), "old");
  }
  cancellation_.request();
  EXPECT_THAT(failure_of([&] { write("new.csv", table); }), StartsWith("57000"));
  EXPECT_EQ(list_directory(folder_)->size(), 2U);
}

}  // namespace
}  // namespace sheaf

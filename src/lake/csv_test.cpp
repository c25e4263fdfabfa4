#include "lake/csv.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "lake/csv_scalar.h"
#include "lake/header.h"
#include "lake/source.h"

namespace sheaf {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Texts = std::vector<std::string>;

struct Loaded {
  Texts names;
  Texts types;
  std::vector<List> rows;
  Texts places;

  [[nodiscard]] std::string text() const {
    Texts lines{fmt::format("{}", fmt::join(names, " "))};
    for (const List& row : rows) lines.push_back(Value(row).to_string());
    return fmt::format("{}", fmt::join(lines, " "));
  }
};

class Csv : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "sheaf-csv-XXXXXX";
    folder_ = mkdtemp(pattern.data());
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string write(const std::string& name, std::string_view text) {
    const std::filesystem::path path = folder_ / name;
    std::filesystem::create_directories(path.parent_path());
    if (name.ends_with(".gz")) {
      gzFile file = gzopen(path.c_str(), "wb1");
      gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
      gzclose(file);
    } else {
      std::ofstream(path, std::ios::binary) << text;
    }
    return path;
  }

  /// Calls `use(part)` from several threads, one at a time.
  void drain(TableScan& scan, const std::function<void(TableScan::Part)>& use) {
    std::mutex mutex;
    work_.parallel_for(work_.threads(), [&](std::size_t /*index*/, unsigned /*lane*/) {
      while (auto part = scan.next()) {
        const std::scoped_lock lock(mutex);
        use(std::move(*part));
      }
    });
  }

  Loaded load(TableSource& source, const std::optional<Type>& type = std::nullopt, bool locate = false) {
    Loaded loaded;
    std::vector<ColumnRequest> requests;
    for (const SourceColumn& column : source.columns()) {
      requests.push_back({.column = requests.size(), .type = type});
      loaded.names.push_back(column.name);
    }
    const auto scan = source.scan(requests, work_);
    for (const Type& found : scan->types()) loaded.types.push_back(found.to_string());
    std::map<std::size_t, Chunk> parts;
    drain(*scan, [&](TableScan::Part part) { parts[part.number] = std::move(part.chunk); });
    for (std::size_t number = 0; number < parts.size(); ++number) {
      const Chunk& chunk = parts.at(number);
      for (std::size_t i = 0; i < requests.size(); ++i) EXPECT_EQ(chunk.columns[i]->type, scan->types()[i]);
      for (Row row = 0; row < chunk.size; ++row) {
        List& values = loaded.rows.emplace_back();
        for (const VectorPtr& column : chunk.columns) values.push_back(value_at(*column, row));
        if (locate) loaded.places.push_back(scan->locate(number, row).substr(folder_.string().size() + 2));
      }
    }
    return loaded;
  }

  /// The answer must not depend on where blocks end.
  Loaded read(std::string_view text, const Record& options = {}, const std::optional<Type>& type = std::nullopt) {
    const Texts paths{write("a.csv", text)};
    Loaded whole = load(*open_csv(lake::find_files(paths, options)), type);
    for (const std::size_t block_bytes : {1, 2, 3, 7, 16}) {
      const Loaded cut = load(*open_csv(lake::find_files(paths, options), block_bytes), type);
      EXPECT_EQ(cut.types, whole.types) << text;
      EXPECT_EQ(cut.text(), whole.text()) << text;
    }
    return whole;
  }

  static std::string error_of(const std::function<void()>& action) {
    try {
      action();
    } catch (const Error& error) {
      return fmt::format("{} {} {}", error.gqlstatus(), error.message(), error.hint());
    }
    return "no error";
  }
  std::string error(std::string_view text, const Record& options = {}, const std::optional<Type>& type = {}) {
    return error_of([&] { read(text, options, type); });
  }

  std::string inferred(const Texts& values) {
    return read(fmt::format("v\n{}\n", fmt::join(values, "\n"))).types.at(0);
  }

  std::filesystem::path folder_;
  Scheduler scheduler_{3};
  Cancellation cancellation_;
  WorkContext work_{.scheduler = scheduler_, .cancellation = cancellation_};
};

std::string name_of(TypeId id) { return Type(id).to_string(); }

TEST_F(Csv, RandomTextSurvivesAnyBlockSize) {
  std::mt19937 random(7);
  const Texts pieces{"a", "\"", ",", "\n", "\r\n", " ", "é", "#", "\"\"", "some longer words", std::string(70, 'x')};
  for (int round = 0; round < 60; ++round) {
    const std::string newline = round % 2 == 0 ? "\n" : "\r\n";
    std::string text = (round % 3 == 0 ? "\xEF\xBB\xBFid,s,t" : "id,s,t") + newline;
    std::vector<List> expected;
    Texts places;
    const std::string name = round % 5 == 0 ? "r.csv.gz" : "r.csv";
    for (int id = 0; id < 150; ++id) {
      places.push_back(fmt::format("{}' line {}", name, std::ranges::count(text, '\n') + 1));
      text += std::to_string(id);
      expected.push_back({id});
      for (int column = 0; column < 2; ++column) {
        std::string value;
        for (auto count = random() % 5; count > 0; --count) value += pieces[random() % pieces.size()];
        const bool quote =
            value.starts_with('"') || value.find_first_of(",\n") != std::string::npos || random() % 4 == 0;
        expected.back().push_back(value.empty() && !quote ? Value() : Value(value));
        text += quote ? ",\"" : ",";
        for (const char c : value) text.append(quote && c == '"' ? 2 : 1, c);
        text += quote ? "\"" : "";
      }
      if (id < 149 || round % 4 < 2) text += random() % 50 == 0 ? newline + newline : newline;
    }
    const Texts paths{write(name, text)};
    const Loaded loaded = load(*open_csv(lake::find_files(paths, {}), 1 + (random() % 4000)), std::nullopt, round < 6);
    ASSERT_TRUE(loaded.rows == expected) << "round " << round;
    if (round < 6) {
      EXPECT_EQ(loaded.places, places);
    }
  }
}

TEST_F(Csv, MalformedTextHasOneOutcomeAtAnyBlockSize) {
  std::mt19937 random(11);
  const Texts headers{"", "a\n", "a,b\n", "a, b\r\n", "a,b\r", "a:int[],b:string[]\n", "# a b\n1 2\n"};
  const Texts pieces{"1", "1", ",", ",", "\n", "\n", "\"", "\"", " ", "\r", "#", "-", ".", ";", "x", "\xC3", "\xA9"};
  int loaded = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = headers[random() % headers.size()];
    for (auto count = random() % 10; count > 0; --count) text += pieces[random() % pieces.size()];
    const Texts paths{write("a.csv", text)};
    const auto outcome = [&](std::size_t block_bytes) -> std::string {
      try {
        return load(*open_csv(lake::find_files(paths, {}), block_bytes)).text();
      } catch (const Error& error) {
        return error.gqlstatus();
      }
    };
    const std::string whole = outcome(1000);
    ASSERT_EQ(outcome(1 + (random() % 4)), whole) << testing::PrintToString(text);
    loaded += whole == status::data_exception ? 0 : 1;
  }
  EXPECT_GT(loaded, 500);
}

TEST_F(Csv, IntegersOfEveryLength) {
  std::mt19937_64 random(3);
  std::vector<List> expected{{INT64_MIN}, {INT64_MAX}, {0}};
  for (int i = 0; i < 2000; ++i) expected.push_back({static_cast<std::int64_t>(random()) >> (i % 64)});
  std::string text = "v\n";
  for (const List& row : expected) text += row[0].to_string() + "\n";
  const Loaded loaded = load(*open_files(Texts{write("a.csv", text)}, {}));
  EXPECT_EQ(loaded.types[0], name_of(TypeId::Int64));
  EXPECT_TRUE(loaded.rows == expected);
}

TEST(CsvScalar, FastDateTimesAgreeWithTheGeneralParser) {
  std::mt19937_64 random(5);
  constexpr std::string_view noise = "0123456789012345-:. T/\xB1";
  int fast = 0;
  for (int i = 0; i < 50'000; ++i) {
    std::string padded = fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:020}", random() % 10'000, random() % 14,
                                     random() % 33, random() % 25, random() % 61, random() % 61, random());
    if (i % 2 == 0) padded[random() % 27] = noise[random() % noise.size()];
    const std::string_view text(padded.data(), 17 + (random() % 12));
    std::int64_t micros = 0;
    if (!csv::read_usual_datetime(text, micros)) continue;
    ++fast;
    ASSERT_EQ(parse_local_datetime(text), LocalDateTime{micros}) << text;
  }
#ifdef __SSE4_1__
  EXPECT_GT(fast, 10'000);
#endif
}

TEST_F(Csv, InferenceChangesNoValue) {
  for (const char* odd : {"007", "+7", "1.", "1/", ":1", "12E3", "00.5", "1e999", "1e-999", "0x10",
                          "9223372036854775808", "-9223372036854775809", "99999999999999999999", "true", "Nan",
                          "1234567890123456x", "x2345678901234567", "3.14159265358979323846", "90071992547409.93"}) {
    EXPECT_EQ(inferred({"1", "2", odd, "3"}), name_of(TypeId::String)) << odd;
  }
  for (const char* real : {"1.5", "-0", ".5", "19.90", "1e5", "12e-3", "0.30000000000000004", "0.10000000000000001",
                           "NaN", "-Infinity", "5e-324", "0.0", "1.000000000000000056e-01"}) {
    EXPECT_EQ(inferred({"9007199254740992", "", real, "-3"}), name_of(TypeId::Float64)) << real;
  }
  EXPECT_EQ(inferred({"9007199254740993", "0.5"}), name_of(TypeId::String));
  EXPECT_EQ(inferred({"0.5", "-9007199254740993"}), name_of(TypeId::String));
  EXPECT_EQ(inferred({"TRUE", "false"}), name_of(TypeId::Bool));
  EXPECT_EQ(inferred({"2024-02-29"}), name_of(TypeId::Date));
  EXPECT_THAT(error("v\n2023-02-28\n2023-02-29\n"), HasSubstr("line 3, column 'v': '2023-02-29' is not a day"));
  EXPECT_EQ(inferred({"2024-02-29 12:00:00.5"}), name_of(TypeId::LocalDateTime));
  EXPECT_EQ(inferred({"2024-02-29T12:00:00+01:00"}), name_of(TypeId::ZonedDateTime));
  EXPECT_THAT(error("v\n2024-02-29T12:00:00\n2024-02-29\n"), HasSubstr("'LOCAL DATETIME'"));
  EXPECT_THAT(error("v\n2024-02-29T12:00:00\n2024-02-29T12:00:00Z\n"), HasSubstr("'ZONED DATETIME'"));
  EXPECT_THAT(read("a,b\n1,\n2,\n").types, ElementsAre(name_of(TypeId::Int64), name_of(TypeId::Null)));
}

TEST_F(Csv, OnlyPlainTextMakesAColumnOfNumbersText) {
  EXPECT_THAT(error("k;v\na;1\nb;2\nc;2,5\nd;NA\n"), HasSubstr("line 4, column 'v': '2,5'"));
  EXPECT_THAT(error("k;v\na;NA\nb;2\n"), HasSubstr("{null: 'NA'}"));
  EXPECT_EQ(read("k;v\na;1\nb;2,5\nc;NA\nd;x\n").types[1], name_of(TypeId::String));
  EXPECT_EQ(inferred({"NA", "-"}), name_of(TypeId::String));
  EXPECT_EQ(inferred({"\"1\"", "NA"}), name_of(TypeId::String));
  EXPECT_EQ(inferred({"1", "01/02/2024"}), name_of(TypeId::String));
}

TEST_F(Csv, QuotesMarkTextUnlessEverythingIsQuoted) {
  EXPECT_EQ(read("a,b,c\n1,\"2\",\"3\"\n4,\"5\",6\n").text(), "a b c [1, '2', 3] [4, '5', 6]");
  EXPECT_EQ(read("\"a\",\"b\"\n1,\"2\"\n").text(), "a b [1, '2']");
  EXPECT_EQ(read("\"a\",\"b\"\n\"1\",\"x\"\n").text(), "a b [1, 'x']");
}

TEST_F(Csv, DeclaredTypesConvertWhatStoredOnesRefuse) {
  EXPECT_EQ(read("a:int,b:double,c:boolean\n007,+1e1,1\n\"\", 2 ,False\n").text(),
            "a b c [7, 10.0, true] [NULL, 2.0, false]");
  EXPECT_EQ(read("a\n5.0\n 6\n", {}, TypeId::Int64).text(), "a [5] [6]");
  EXPECT_THAT(error("a\n1\n007\n", {}, TypeId::Int64),
              AllOf(HasSubstr("line 3, column 'a': '007'"), HasSubstr("types")));
  EXPECT_THAT(error("a\n9007199254740993\n", {}, TypeId::Float64), HasSubstr("would change"));
  EXPECT_EQ(read("a,b\n1,x\n", {}, TypeId::Any).text(), "a b [1, 'x']");
  EXPECT_EQ(read("a:int\n007\n", {{"types", Record{{"a", "STRING"}}}}).text(), "a ['007']");
}

TEST_F(Csv, Lists) {
  EXPECT_EQ(read("n:int[],s:string[]\n1;2,\"a,b;a rather long element\"\n,\"\"\n").text(),
            "n s [[1, 2], ['a,b', 'a rather long element']] [NULL, []]");
  EXPECT_EQ(read("i,n:int[]\n0,1|2\n", {{"list_delimiter", "|"}}).text(), "i n [0, [1, 2]]");
  EXPECT_THAT(error("i,n:int[]\n0,1;2\n1,3;x\n"), HasSubstr("line 3, column 'n': 'x'"));
}

TEST_F(Csv, FindsTheLayout) {
  for (const char* text :
       {"a,b\n1,2", "a\tb\n1\t2\n", "a|b\r\n1|2\r\n", "a;b\r1;2\r", "sep=;\na;b\n1;2\n", "a b\n1 2\n",
        "\n# one, two, three\na, b\n\n1,2\n \n", "# title\r\n# a\tb\r\n1\t2\r\n# end\r\n", "#a,b\n1,2\n",
        "# a b\n  1   2 \n", "# a b\n1\t2\n", "\"a\",\"b\"\n1,2\n"}) {
    EXPECT_EQ(read(text).text(), "a b [1, 2]") << text;
  }
  EXPECT_EQ(read("# an edge list\n1 2\n3 4\n").text(), "column1 column2 [1, 2] [3, 4]");
  EXPECT_EQ(read("\"1\",\"2\"\n3,4\n").text(), "1 2 [3, 4]");
  EXPECT_EQ(read(",tag\n#x,y\n").text(), "column1 tag ['#x', 'y']");
  EXPECT_EQ(read("full name\nAnn Lee\n\n5\" Bob\n\n\n").text(), "full name ['Ann Lee'] [NULL] ['5\" Bob']");
  EXPECT_EQ(read("price, net;b\n1,5;2,5\n", {{"delimiter", ";"}, {"decimal", ","}}).text(), "price, net b [1.5, 2.5]");
  EXPECT_EQ(read("a, b, c\nx, 1, \"y, z\"\n x, ,  w\n").text(), "a b c ['x', 1, 'y, z'] [' x', NULL, ' w']");
  EXPECT_THAT(read("a,b,,\n1,2,,\n").names, ElementsAre("a", "b", "column3", "column4"));
  EXPECT_THAT(read("\"a\nb\",c\n1,2\n").names, ElementsAre("a\nb", "c"));
}

TEST_F(Csv, NoRowPassesForAComment) {
  for (const char* text : {"# Ticket,Owner\nT-1,Ann\n", "#ff0000,red\n#00ff00,green\n", "#id,n\n1,5\n#2,6\n3,7\n",
                           "#1,5\n2,6\n", "#tag\nword\n", "# a\tb\n1\t2\n#3\t4\n", "#1\n2\n", "#a,x\n#b,y\n3,z\n"}) {
    EXPECT_THAT(error(text), HasSubstr("'comments'")) << text;
  }
  EXPECT_THAT(error("#f00,red\n#0f0,green", {{"header", false}, {"columns", List{"c", "n"}}}), HasSubstr("'comments'"));
  EXPECT_EQ(read("#id,n\n1,5\n#2,6\n", {{"comments", false}}).text(), "#id n ['1', 5] ['#2', 6]");
  EXPECT_EQ(read("# of items,name\n1,a\n").text(), "# of items name [1, 'a']");
  EXPECT_EQ(read("# of items\tprice\n1\t2\n#3\t4\n").text(), "# of items price ['1', 2] ['#3', 4]");
  EXPECT_EQ(read("#,n\n1,2\n").text(), "# n [1, 2]");
  EXPECT_EQ(read("# Graph\n# Nodes: 2\tEdges: 1\n# a\tb\n1\t2\n").text(), "a b [1, 2]");
}

TEST_F(Csv, EmptyQuotesAreNullUnlessTheColumnIsText) {
  EXPECT_EQ(read("\"p\",\"s\",\"e\"\n\"9\",\"\",\"\"\n\"\",\"x\",\"\"\n").text(),
            "p s e [9, '', NULL] [NULL, 'x', NULL]");
  EXPECT_EQ(read("i,p,e\n1,\"\",\"\"\n2,1.5,\"\"\n").text(), "i p e [1, NULL, ''] [2, 1.5, '']");
}

TEST_F(Csv, Options) {
  EXPECT_EQ(read("x,y\n", {{"header", false}, {"columns", List{"a", "b"}}}).text(), "a b ['x', 'y']");
  EXPECT_EQ(read("p,p\n1,2\n", {{"columns", List{"a:string", "b"}}}).text(), "a b ['1', 2]");
  EXPECT_EQ(read("Report\n\n1,2\n3,4\n", {{"skip", 2}, {"header", true}}).text(), "1 2 [3, 4]");
  EXPECT_EQ(read("a,b\nNA,NA\n1,\"NA\"\n", {{"null", "NA"}}).text(), "a b [NULL, NULL] [1, 'NA']");
  EXPECT_EQ(read("a,b\n\"x,y\n", {{"quote", ""}}).text(), "a b ['\"x', 'y']");
  EXPECT_EQ(read("#a\nx\n", {{"comments", false}}).text(), "#a ['x']");
  EXPECT_EQ(read("a\n#x\ny\n", {{"comments", true}}).text(), "a ['y']");
  EXPECT_THAT(error("a\n", {{"delimeter", ","}}), AllOf(HasSubstr("42000"), HasSubstr("delimeter")));
  EXPECT_THAT(error("a\n", {{"delimiter", "ab"}}), HasSubstr("one ASCII character"));
  EXPECT_THAT(error("a\n", {{"types", Record{{"b", "INT64"}}}}), HasSubstr("column 'b'"));
  EXPECT_THAT(error("a\n", {{"types", Record{{"a", "WHOLE"}}}}), HasSubstr("WHOLE"));
}

TEST_F(Csv, ErrorsNameThePlace) {
  EXPECT_THAT(error("t,n:int\n\"a\nb\",1\nc,many\n"), HasSubstr("a.csv' line 4, column 'n': 'many' is not a valid"));
  EXPECT_THAT(error("a,b\n1,2\n3,\"x\n4,y\n"), AllOf(HasSubstr("line 3"), HasSubstr("never closed")));
  EXPECT_THAT(error("a,b\n1,\"x\n2,\"y\"\n"), AllOf(HasSubstr("line 2"), HasSubstr("after its closing quote")));
  EXPECT_THAT(error("a,b\n1,2\n3\n4,5,6\n"), HasSubstr("line 3: expected 2 fields"));
  EXPECT_THAT(error("a,b\n1,caf\xE9\n"), HasSubstr("line 2, column 'b': 'caf\\xe9' is not valid UTF-8"));
  EXPECT_THAT(error("a\nends in half of \xC3\n\xA9 starts with the rest\n"), HasSubstr("line 2"));
  EXPECT_THAT(error("Report,,\n,,\na,b,c\n"), AllOf(HasSubstr("line 1"), HasSubstr("'skip'")));
  EXPECT_THAT(error("\xFF\xFEid"), HasSubstr("UTF-16"));
  EXPECT_THAT(error("a,a:int\n"), HasSubstr("two columns named 'a'"));
  EXPECT_THAT(error(""), HasSubstr("no header"));

  const Texts cut{write("cut.csv.gz", "id\n1\n2\n")};
  std::filesystem::resize_file(cut[0], std::filesystem::file_size(cut[0]) - 3);
  EXPECT_THAT(error_of([&] { load(*open_files(cut, {})); }), HasSubstr("cut short"));

  const auto source = open_files(Texts{write("moving.csv", "id\n1\n")}, {});
  write("moving.csv", "name\nAnn\n");
  EXPECT_THAT(error_of([&] { load(*source); }), HasSubstr("changed while"));
}

TEST_F(Csv, FilesAreOneTableByColumnName) {
  write("parts/1.csv", "id,v\n1,10\n");
  write("parts/2.csv", "v|w|id\nx|y|2\n");
  write("parts/3.csv", "");
  write("parts/deep/er/4.csv", "id\n4\n");
  const auto open = [&](const Texts& patterns) {
    Texts paths;
    for (const std::string& pattern : patterns) paths.push_back(folder_ / pattern);
    return load(*open_files(paths, {})).text();
  };
  EXPECT_EQ(open({"parts/*.csv", "parts/1.csv"}), "id v w [1, '10', NULL] [2, 'x', 'y']");
  EXPECT_EQ(open({"parts/**/[14].csv"}), "id v [1, 10] [4, NULL]");
  write("a[1].csv", "id\n5\n");
  EXPECT_EQ(open({"a[1].csv"}), "id [5]");
  EXPECT_THAT(error_of([&] { open({"parts/*.tsv"}); }), AllOf(HasSubstr("58000"), HasSubstr("no file matches")));
  EXPECT_EQ(open({"parts/deep"}), "id [4]");
  write("parts/5.parquet", "");
  EXPECT_THAT(error_of([&] { open({"parts/*"}); }), HasSubstr("different formats"));
}

TEST_F(Csv, InputMayOutgrowTheBudget) {
  constexpr std::int64_t rows = 400'000;
  std::string text = "id,late\n";
  for (std::int64_t id = 0; id < rows; ++id) text += fmt::format("{0},{0}\n", id);
  text += "0,0.5\n";
  for (const char* name : {"big.csv", "big.csv.gz"}) {
    const auto budget = MemoryBudget::create(std::size_t{2} << 20U);
    const BudgetScope scope(budget.get());
    const std::vector<ColumnRequest> requests{{.column = 0}, {.column = 1}};
    const auto scan = open_files(Texts{write(name, text)}, {})->scan(requests, work_);
    ASSERT_THAT(scan->types(), ElementsAre(Type(TypeId::Int64), Type(TypeId::Float64)));
    double sum = 0;
    drain(*scan, [&](const TableScan::Part& part) {
      for (Row row = 0; row < part.chunk.size; ++row) {
        sum += static_cast<double>(part.chunk.columns[0]->data<std::int64_t>()[row]);
        sum += part.chunk.columns[1]->data<double>()[row];
      }
    });
    EXPECT_EQ(sum, (rows * (rows - 1)) + 0.5);
  }
}

TEST_F(Csv, ANameThatARoleImpliesGivesWay) { EXPECT_THAT(read("~id,id:int\n").names, ElementsAre("~id", "id")); }

TEST(Header, Markup) {
  const auto describe = [](std::string_view text) {
    const HeaderCell cell = parse_header_cell(text);
    return std::tuple(cell.column.name, cell.column.role, cell.column.id_space, cell.type);
  };
  using testing::FieldsAre;
  EXPECT_THAT(describe("key:ID(Person)"), FieldsAre("key", ColumnRole::Id, "Person", std::nullopt));
  EXPECT_THAT(describe(":ID(A){label:B}"), FieldsAre("id", ColumnRole::Id, "A", std::nullopt));
  EXPECT_THAT(describe(":END_ID(City)"), FieldsAre(":END_ID", ColumnRole::Destination, "City", std::nullopt));
  EXPECT_THAT(describe("~from"), FieldsAre("~from", ColumnRole::Source, "", std::nullopt));
  EXPECT_THAT(describe("a:b:Long[]"), FieldsAre("a:b", ColumnRole::Property, "", Type::list(TypeId::Int64)));
  EXPECT_THAT(describe("n:Int(single)"), FieldsAre("n", ColumnRole::Property, "", Type(TypeId::Int64)));
  for (const char* plain : {"dc:title", "rdf:type", "weight (kg)", "~other"}) {
    EXPECT_THAT(describe(plain), FieldsAre(plain, ColumnRole::Property, "", std::nullopt));
  }
}

}  // namespace
}  // namespace sheaf

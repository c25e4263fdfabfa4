#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "function/cast.h"
#include "function/registry.h"
#include "support/random_columns.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

using testing::Random;

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

VectorPtr column_of(const Type& type, const List& values) {
  VectorBuilder builder(type);
  for (const Value& value : values) builder.append(value);
  return builder.finish();
}

/// Each row's result as a literal, or the status of its error.
std::vector<std::string> outcomes(const Kernel& kernel, std::span<const VectorPtr> arguments, const Selection& rows,
                                  Row size) {
  RowErrors errors;
  const VectorPtr result = kernel.apply({arguments, rows, size, errors});
  std::vector<std::string> texts(size);
  rows.for_each([&](std::size_t row) { append_literal(texts[row], value_at(*result, static_cast<Row>(row))); });
  for (std::size_t i = 0; i < errors.rows().size(); ++i) {
    EXPECT_EQ(texts[errors.rows()[i]], "NULL");
    texts[errors.rows()[i]] = errors.errors()[i].gqlstatus();
  }
  return texts;
}

std::string outcome(const Kernel& kernel, const List& values) {
  std::vector<VectorPtr> arguments;
  for (const Value& value : values) arguments.push_back(column_of(value.type(), {value}));
  return outcomes(kernel, arguments, Selection::all(1), 1).front();
}

std::string call(std::string_view name, const List& values) {
  std::vector<Type> types;
  for (const Value& value : values) types.push_back(value.type());
  try {
    return outcome(*bind_function(name, types).kernel, values);
  } catch (const Error& error) {
    return error.gqlstatus();
  }
}

struct Example {
  std::string_view name;
  List arguments;
  std::string_view expected;
};

void expect_examples(std::initializer_list<Example> examples) {
  for (const auto& [name, arguments, expected] : examples) {
    EXPECT_EQ(call(name, arguments), expected) << name << Value(arguments).to_string();
  }
}

TEST(Scalar, IntegerArithmeticAgreesWithWideIntegers) {
  List values;
  for (const std::int64_t edge : {std::int64_t{0}, std::int64_t{1} << 31, std::int64_t{1} << 32, most - 2}) {
    for (std::int64_t step = -2; step <= 2; ++step) values.insert(values.end(), {edge + step, -edge - step});
  }
  values.insert(values.end(), {least, 7, -7, 3'037'000'500});
  for (const std::string_view symbol : {"+", "-", "*", "/", "%"}) {
    for (const Value& first : values) {
      for (const Value& second : values) {
        const __int128 a = first.as<std::int64_t>();
        const __int128 b = second.as<std::int64_t>();
        std::string expected = "22012";
        if (b != 0 || (symbol != "/" && symbol != "%")) {
          const __int128 exact = symbol == "+"   ? a + b
                                 : symbol == "-" ? a - b
                                 : symbol == "*" ? a * b
                                 : symbol == "/" ? a / b
                                                 : a % b;
          expected = exact < least || exact > most ? "22003" : std::to_string(static_cast<std::int64_t>(exact));
        }
        // Enough rows to fill a register.
        constexpr Row size = 67;
        const std::array arguments{column_of(TypeId::Int64, List(size, first)),
                                   make_constant(TypeId::Int64, second, size)};
        const KernelPtr kernel = bind_function(symbol, std::array<Type, 2>{TypeId::Int64, TypeId::Int64}).kernel;
        ASSERT_THAT(outcomes(*kernel, arguments, Selection::all(size), size), ::testing::Each(expected))
            << first.to_string() << symbol << second.to_string();
      }
    }
  }
}

TEST(Scalar, Numbers) {
  expect_examples({{"/", {7, 2.0}, "3.5"},        {"/", {0.0, 0}, "22012"},
                   {"*", {1e308, 10}, "22003"},   {"+", {nan, 1}, "NaN"},
                   {"*", {7, Value()}, "NULL"},   {"abs", {least}, "22003"},
                   {"negate", {0.0}, "-0.0"},     {"floor", {most}, "9223372036854775807"},
                   {"round", {-2.5}, "-3.0"},     {"round", {1.2345, 2}, "1.23"},
                   {"round", {1250, -2}, "1300"}, {"round", {1e300, 400}, "1e+300"},
                   {"round", {0.0, 400}, "0.0"},  {"ln", {0}, "2201E"},
                   {"log", {10, 1000}, "3.0"},    {"log", {1, 2}, "2201E"},
                   {"sqrt", {-1}, "2201F"},       {"power", {-8, 0.5}, "2201F"},
                   {"power", {-2, 3}, "-8.0"},    {"exp", {1000}, "22003"},
                   {"asin", {2}, "22003"}});
}

TEST(Scalar, ComparisonsFollowTheTotalOrder) {
  const List numbers{least, -1,     -0.0,     0,  0.5, 9'007'199'254'740'992.0, 9'007'199'254'740'993,
                     most,  0x1p63, HUGE_VAL, nan};
  for (const Value& left : numbers) {
    for (const Value& right : numbers) {
      const int order = compare_values(left, right);
      const auto text = [](bool holds) { return holds ? "true" : "false"; };
      expect_examples({{"=", {left, right}, text(order == 0)},
                       {"<>", {left, right}, text(order != 0)},
                       {"<", {left, right}, text(order < 0)},
                       {"<=", {left, right}, text(order <= 0)},
                       {">", {left, right}, text(order > 0)},
                       {">=", {left, right}, text(order >= 0)}});
    }
  }
}

TEST(Scalar, ListsAndUnlikeTypes) {
  const Value null;
  expect_examples({{"=", {1, "1"}, "false"},
                   {"<", {1, "1"}, "22G04"},
                   {"=", {List{1, null}, List{1, null}}, "NULL"},
                   {"=", {List{null, 1}, List{2, 2}}, "false"},
                   {"<", {List{1, null}, List{2, 2}}, "true"},
                   {"<", {List{1}, List{1, 0}}, "true"},
                   {"=", {Record{{"a", 1}, {"b", 2}}, Record{{"b", 2.0}, {"a", 1}}}, "true"},
                   {"in", {null, List{}}, "false"},
                   {"in", {1, List{2, null}}, "NULL"},
                   {"in", {1, List{"a", 1.0}}, "true"},
                   {"in", {1, null}, "NULL"},
                   {"list", {1, null, "a"}, "[1, NULL, 'a']"},
                   {"list", {}, "[]"},
                   {"||", {List{1}, List{2.5}}, "[1, 2.5]"},
                   {"element", {List{1, 2}, -1}, "2"},
                   {"element", {List{1, 2}, 2}, "NULL"},
                   {"element", {List{1, 2}, least}, "NULL"},
                   {"range", {most - 1, most}, "[9223372036854775806, 9223372036854775807]"},
                   {"range", {1, 0}, "[]"},
                   {"range", {least, most}, "54000"}});
}

TEST(Scalar, Strings) {
  expect_examples({{"substring", {"añbc", 2, 2}, "'ñb'"},
                   {"substring", {"abc", 0, 2}, "'a'"},
                   {"substring", {"abc", least, most}, "'abc'"},
                   {"substring", {"abc", most, most}, "''"},
                   {"substring", {"abc", 1, -1}, "22011"},
                   {"substring", {"日本語", 2}, "'本語'"},
                   {"right", {"日本語", 2}, "'本語'"},
                   {"upper", {"aɐ@{"}, "'AⱯ@{'"},
                   {"char_length", {"日本語 and 😀"}, "9"},
                   {"||", {"123456789012", ""}, "'123456789012'"},
                   {"||", {"1234567", "890123"}, "'1234567890123'"},
                   {"ltrim", {"éèx", "é"}, "'èx'"},
                   {"replace", {"a.b.", ".", "--"}, "'a--b--'"},
                   {"replace", {"ab", "", "x"}, "'ab'"},
                   {"split_part", {"a,b,", ",", 3}, "''"},
                   {"split_part", {"a,b", ",", 3}, "''"}});
}

TEST(Scalar, SearchesAgreeWithTheStandardLibrary) {
  Random random(1);
  const auto letters = [&](Row bound) {
    std::string text(random.below(bound), 'a');
    for (char& c : text) c = random.pick(std::string_view("aab\0", 4));
    return text;
  };
  for (int i = 0; i < 5000; ++i) {
    const std::string whole = letters(60);
    const std::string part = letters(7);
    ASSERT_EQ(call("contains", {whole, part}) == "true", whole.contains(part));
    ASSERT_EQ(call("starts_with", {whole, part}) == "true", whole.starts_with(part));
    ASSERT_EQ(call("ends_with", {whole, part}) == "true", whole.ends_with(part));
  }
}

TEST(Scalar, CaseMappingTakesEveryLength) {
  for (std::size_t size = 0; size < 40; ++size) {
    const std::string upper = std::string("@AZ[`{QWERTYUIOP0123456789ASDFGHJKLZXCVB").substr(0, size);
    std::string lower = upper;
    for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c;
    EXPECT_EQ(call("lower", {upper}), call("||", {lower, ""}));
    EXPECT_EQ(call("upper", {lower + "é"}), call("||", {upper, "É"}));
  }
}

TEST(Scalar, Dates) {
  const Value time = *parse_local_datetime("1969-12-28T23:58:59.5");
  expect_examples({{"year", {time}, "1969"},
                   {"month", {time}, "12"},
                   {"day", {time}, "28"},
                   {"day_of_week", {time}, "7"},
                   {"hour", {time}, "23"},
                   {"minute", {time}, "58"},
                   {"second", {time}, "59"},
                   {"day_of_week", {Date{4}}, "1"},
                   {"date", {time}, "DATE '1969-12-28'"},
                   {"date", {"2023-02-29"}, "22007"},
                   {"local_datetime", {Date{2'000'000'000}}, "22008"}});
}

TEST(Scalar, Casts) {
  const auto cast = [](const Value& value, const Type& type) {
    return outcome(*bind_cast(value.type(), type), {value});
  };
  EXPECT_EQ(cast(" -7 ", TypeId::Int64), "-7");
  EXPECT_EQ(cast("1.x", TypeId::Int64), "22018");
  EXPECT_EQ(cast("9223372036854775808", TypeId::Int64), "22003");
  EXPECT_EQ(cast(-2.9, TypeId::Int64), "-2");
  EXPECT_EQ(cast(nan, TypeId::Int64), "22003");
  EXPECT_EQ(cast(List{"1", 2.0, Value()}, Type::list(TypeId::Int64)), "[1, 2, NULL]");
  EXPECT_EQ(cast(List{"x", "y"}, Type::list(TypeId::Int64)), "22G0C");
  EXPECT_EQ(cast(Record{{"a", 1}, {"b", "2"}}, Type::record({{"b", TypeId::Int64}, {"a", TypeId::String}})),
            "{b: 2, a: '1'}");
  EXPECT_THROW(cast(List{1}, TypeId::Int64), Error);
}

TEST(Scalar, TheRegistryExplainsWhatItRefuses) {
  expect_examples({{"uper", {"a"}, "42002"}, {"upper", {"a", "b"}, "42000"}, {"upper", {1}, "22G03"}});
  const std::vector<FunctionInfo> functions = list_functions();
  EXPECT_TRUE(std::ranges::is_sorted(functions, {}, &FunctionInfo::name));
  EXPECT_TRUE(std::ranges::contains(functions, "left(STRING, INT64) -> STRING", &FunctionInfo::signature));
  EXPECT_FALSE(std::ranges::contains(functions, "+", &FunctionInfo::name));
}

/// Whatever the encodings, the selection and the types inside ANY, a row gives what it gives alone.
TEST(Scalar, EveryLoopAgreesWithSingleRows) {
  constexpr auto names =
      std::to_array<std::string_view>({"+",    "-",         "*",     "/",        "%",          "abs",     "=",
                                       "<>",   "<",         ">=",    "not",      "xor",        "is_null", "is_true",
                                       "in",   "list",      "||",    "element",  "size",       "upper",   "char_length",
                                       "left", "substring", "btrim", "contains", "split_part", "year",    "sqrt"});
  Random random(2);
  for (int round = 0; round < 1500;) {
    const std::string_view name = random.pick(names);
    std::vector<Type> types(1 + random.below(3));
    for (Type& type : types) type = testing::random_type(random);
    BoundFunction function;
    try {
      function = bind_function(name, types);
    } catch (const Error&) {
      continue;
    }
    ++round;
    const Row size = 1 + random.below(150);
    const Selection rows = random.one_in(4) ? Selection::all(size).filter([](std::size_t row) { return row % 9 == 0; })
                                            : random.selection(size);
    if (rows.empty()) continue;
    std::vector<VectorPtr> arguments;
    for (const Type& type : types) arguments.push_back(testing::RandomColumn(random, type, 12).next(size));

    const auto actual = outcomes(*function.kernel, arguments, rows, size);
    rows.for_each([&](std::size_t row) {
      std::vector<VectorPtr> single;
      for (const VectorPtr& column : arguments)
        single.push_back(column_of(column->type, {value_at(*column, static_cast<Row>(row))}));
      ASSERT_EQ(actual[row], outcomes(*function.kernel, single, Selection::all(1), 1).front())
          << name << Value(testing::tuple_at(arguments, row)).to_string();
    });
    RowErrors errors;
    ASSERT_EQ(function.kernel->apply({arguments, rows, size, errors})->type, function.type) << name;
    ASSERT_TRUE(errors.empty() || function.kernel->traits().fallible) << name;
    if (function.type != TypeId::Bool) continue;
    for (const bool wanted : {true, false}) {
      const Selection selected = function.kernel->select({arguments, rows, size, errors}, wanted);
      const std::string text = Value(wanted).to_string();
      ASSERT_EQ(selected.size(), std::ranges::count(actual, text)) << name;
      selected.for_each([&](std::size_t row) { ASSERT_EQ(actual[row], text) << name; });
    }
  }
}

}  // namespace
}  // namespace sheaf

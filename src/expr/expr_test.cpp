#include "expr/expr.h"

#include <gtest/gtest.h>

#include "expr/evaluator.h"
#include "support/random_columns.h"

namespace sheaf {
namespace {

using testing::Random;
using testing::RandomColumn;

class Table final : public Inputs {
 public:
  explicit Table(std::vector<VectorPtr> vectors) : columns(std::move(vectors)) { size = columns.front()->size; }
  [[nodiscard]] VectorPtr column(Slot slot, const Selection& /*rows*/) const override { return columns[slot]; }
  std::vector<VectorPtr> columns;
};

VectorPtr column_of(const Type& type, const List& values, bool recurring = false) {
  VectorBuilder builder(type);
  for (const Value& value : values) builder.append(value);
  auto vector = std::make_shared<Vector>(*builder.finish());
  vector->recurring = recurring;
  return vector;
}

VectorPtr dictionary_of(const VectorPtr& base, Array<Row> indices) {
  const auto size = static_cast<Row>(indices.size());
  return make_dictionary(base, Buffer::adopt(std::move(indices)), size);
}

std::string evaluated(Evaluator& evaluator, const Table& table) {
  const VectorPtr result = evaluator.evaluate(table, Selection::all(table.size));
  List values;
  for (Row row = 0; row < table.size; ++row) values.push_back(value_at(*result, row));
  return Value(values).to_string();
}

/// A call that returns its argument and counts the rows that it sees.
ExprPtr counting(ExprPtr argument, Row& count, bool deterministic = true) {
  const KernelPtr kernel = make_kernel({.deterministic = deterministic}, [&count](const KernelCall& call) {
    count += call.rows.size();
    return call.arguments[0];
  });
  const Type type = argument->type;
  return make_kernel_call(ExprKind::Call, "counting", type, kernel, {std::move(argument)});
}

TEST(Expr, FoldingNeverAddsAnError) {
  EXPECT_EQ(make_call("+", {make_literal(1), make_literal(2.5)})->value, Value(3.5));
  const ExprPtr failing = make_call("/", {make_literal(1), make_literal(0)}, Span{3, 8});
  EXPECT_TRUE(is_fallible(*failing));
  EXPECT_EQ(evaluate_constant(*make_form(ExprKind::Case, {make_literal(true), make_literal(5), failing}), {}),
            Value(5));
  try {
    evaluate_constant(*failing, {});
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.gqlstatus(), status::division_by_zero);
    EXPECT_EQ(error.span().value_or(Span{}).end, 8U);
  }
  EXPECT_EQ(make_call("random", {})->kind, ExprKind::Call);
  EXPECT_EQ(make_call("current_date", {})->kind, ExprKind::Call);
}

TEST(Expr, FoldingStopsBeforeConstantsGrowLarge) {
  ExprPtr text = make_literal("0123456789");
  for (int i = 0; i < 22; ++i) text = make_call("||", {text, text});
  EXPECT_EQ(text->kind, ExprKind::Call);
}

TEST(Expr, ShapesAndText) {
  const ExprPtr x = make_column(0, TypeId::Int64, "x");
  const ExprPtr any = make_column(1, TypeId::Any, "v");
  const ExprPtr test =
      make_form(ExprKind::And, {make_call(">", {make_call("+", {x, make_literal(1)}), make_literal(2)}),
                                make_form(ExprKind::Or, {make_is_typed(any, TypeId::String), make_field(any, "f")})});
  EXPECT_EQ(to_string(*test), "(x + 1) > 2 AND (v IS TYPED STRING OR v.f)");
  EXPECT_EQ(slots_read(*test), (std::vector<Slot>{0, 1}));
  EXPECT_TRUE(same_expr(*test, *rewrite(test, [](const ExprPtr& part) {
    return part->kind == ExprKind::Column ? make_column(part->index, part->type, "renamed") : nullptr;
  })));
  EXPECT_FALSE(same_expr(*make_literal(List{1, "a"}), *make_literal(List{1.0, "a"})));
  EXPECT_FALSE(same_expr(*make_is_typed(any, TypeId::String), *make_is_typed(any, TypeId::Date)));
  EXPECT_FALSE(same_expr(*make_call("random", {}), *make_call("random", {})));
  EXPECT_EQ(make_form(ExprKind::Coalesce, {make_column(2, TypeId::Float64, "f"), make_literal(0)})->type,
            TypeId::Float64);
  EXPECT_EQ(make_form(ExprKind::Coalesce, {make_column(2, TypeId::Float64, "f"), x})->type, TypeId::Any);
}

TEST(Evaluator, ARecurringDictionaryIsWorkedOutOnce) {
  const Table table({dictionary_of(column_of(TypeId::String, {"a", Value(), "b"}, true), {2, 0, 1, 2})});
  for (const bool deterministic : {true, false}) {
    Row seen = 0;
    const ExprPtr expr = counting(make_call("upper", {make_column(0, TypeId::String, "s")}), seen, deterministic);
    Evaluator evaluator(*expr);
    for (int batch = 0; batch < 100; ++batch) ASSERT_EQ(evaluated(evaluator, table), "['B', 'A', NULL, 'B']");
    EXPECT_TRUE(deterministic ? seen < 20 : seen == 400) << seen;
  }
}

TEST(Evaluator, EntriesThatNoRowUsesRaiseNothing) {
  const VectorPtr base = column_of(TypeId::String, {"5", "five"}, true);
  const ExprPtr expr = make_cast(make_column(0, TypeId::String, "s"), TypeId::Int64);
  Evaluator evaluator(*expr);
  for (int batch = 0; batch < 3; ++batch)
    EXPECT_EQ(evaluated(evaluator, Table({dictionary_of(base, {0, 0, 0, 0})})), "[5, 5, 5, 5]");
  EXPECT_THROW(evaluated(evaluator, Table({dictionary_of(base, {0, 1})})), Error);
}

TEST(Evaluator, ParametersAreWorkedOnOnce) {
  Row seen = 0;
  const ExprPtr expr =
      make_call("+", {make_column(0, TypeId::Int64, "x"), counting(make_parameter(0, TypeId::Int64, "p"), seen)});
  const List parameters{10};
  Evaluator evaluator(*expr);
  for (const List& values : {List{1, 2}, List{1, 2, 3}}) {
    Table table({column_of(TypeId::Int64, values)});
    table.parameters = parameters;
    EXPECT_EQ(evaluated(evaluator, table), values.size() == 2 ? "[11, 12]" : "[11, 12, 13]");
  }
  EXPECT_EQ(seen, 1U);
}

const std::array<Type, 6> column_types{TypeId::Int64, TypeId::Float64, TypeId::String,
                                       TypeId::Bool,  TypeId::Any,     Type::list(TypeId::Int64)};

class Generator {
 public:
  explicit Generator(Random& random) : random_(random) {}

  ExprPtr condition(int depth) {
    if (depth == 0) return column(3);
    switch (random_.below(7)) {
      case 0:
        return make_form(ExprKind::And, {condition(depth - 1), condition(depth - 1), condition(depth - 1)});
      case 1:
        return make_form(ExprKind::Or, {condition(depth - 1), condition(depth - 1), condition(depth - 1)});
      case 2:
        return make_call("not", {condition(depth - 1)});
      case 3:
        return make_call("is_null", {value(depth - 1)});
      case 4:
        return make_call("in",
                         {value(depth - 1),
                          make_literal(random_.pick(std::array<Value, 4>{
                              List{}, List{0, 1, Value()}, List{-1.0, 0.5, 2, "", List{0}}, List{"ppppp", "a"}}))});
      case 5:
        return make_call("<>", {value(depth - 1), value(depth - 1)});
      default:
        return make_call("<=", {number(depth - 1), number(depth - 1)});
    }
  }

  ExprPtr value(int depth) {
    if (depth == 0) return column(random_.below(column_types.size()));
    switch (random_.below(8)) {
      case 0:
        return make_form(ExprKind::Case, {condition(depth - 1), value(depth - 1), condition(depth - 1),
                                          value(depth - 1), value(depth - 1)});
      case 1:
        return make_form(ExprKind::Case, {condition(depth - 1), make_literal("a"), condition(depth - 1), make_null({}),
                                          make_literal("ppppp")});
      case 2:
        return make_form(ExprKind::Coalesce, {value(depth - 1), value(depth - 1)});
      case 3:
        return make_call("||", {make_call("upper", {column(2)}), make_literal("!")});
      case 4:
        return make_field(
            make_form(ExprKind::Case, {condition(depth - 1), make_record({"f"}, {value(depth - 1)}), make_null({})}),
            "f");
      case 5:
        return make_call("element", {make_call("list", {value(depth - 1), value(depth - 1)}), column(0)});
      case 6:
        return number(depth);
      default:
        return condition(depth);
    }
  }

 private:
  static ExprPtr column(Slot slot) { return make_column(slot, column_types[slot], {}); }

  ExprPtr number(int depth) {
    if (depth == 0) return random_.one_in(3) ? make_literal(2) : column(random_.pick(std::array<Slot, 4>{0, 0, 1, 4}));
    const ExprPtr divisor = number(depth - 1);
    ExprPtr quotient = make_call("/", {number(depth - 1), divisor});
    if (random_.one_in(5)) return quotient;
    return make_form(ExprKind::Case, {make_call("<>", {divisor, make_literal(0)}), quotient, make_literal(1)});
  }

  Random& random_;
};

/// One row, with the forms spelled out and no kernel specialized.
Value evaluate_plainly(const Expr& expr, const testing::Tuple& row) {
  const auto argument = [&](std::size_t i) { return evaluate_plainly(*expr.arguments[i], row); };
  const std::size_t count = expr.arguments.size();
  switch (expr.kind) {
    case ExprKind::Constant:
      return expr.value;
    case ExprKind::Column:
      return row[expr.index];
    case ExprKind::And:
    case ExprKind::Or: {
      const bool decisive = expr.kind == ExprKind::Or;
      Value result = !decisive;
      for (std::size_t i = 0; i < count && result != decisive; ++i) {
        if (const Value truth = argument(i); truth != !decisive) result = truth;
      }
      return result;
    }
    case ExprKind::Case:
      for (std::size_t i = 0; i + 1 < count; i += 2) {
        if (argument(i) == true) return argument(i + 1);
      }
      return argument(count - 1);
    case ExprKind::Coalesce: {
      const Value first = argument(0);
      return first.is_null() ? argument(1) : first;
    }
    default: {
      std::vector<VectorPtr> arguments;
      for (std::size_t i = 0; i < count; ++i) arguments.push_back(column_of(expr.arguments[i]->type, {argument(i)}));
      RowErrors errors;
      const VectorPtr result = expr.kernel->apply({arguments, Selection::all(1), 1, errors});
      if (!errors.empty()) throw errors.errors().front();
      return value_at(*result, 0);
    }
  }
}

TEST(Evaluator, BatchesAgreeWithPlainRows) {
  Random random(3);
  for (int round = 0; round < 600; ++round) {
    const ExprPtr expr = random.one_in(2) ? Generator(random).value(3) : Generator(random).condition(3);
    SCOPED_TRACE(to_string(*expr));
    std::vector<RandomColumn> sources;
    for (const Type& type : column_types) sources.emplace_back(random, type, 7, RandomColumn::Numbers::Summable);
    Evaluator evaluator(*expr);
    for (int batch = 0; batch < 5; ++batch) {
      const Row size = 1 + random.below(80);
      std::vector<VectorPtr> columns;
      for (RandomColumn& source : sources) columns.push_back(source.next(size));
      const Table table(columns);
      const Selection rows = random.selection(size);
      List expected(size);
      const Selection sound = rows.filter([&](std::size_t row) {
        try {
          expected[row] = evaluate_plainly(*expr, testing::tuple_at(columns, row));
          return true;
        } catch (const Error&) {
          return false;
        }
      });
      // The conditions of a CASE may skip an error that cannot change the choice.
      if (sound.size() < rows.size() && !to_string(*expr).contains("CASE")) {
        ASSERT_THROW(evaluator.evaluate(table, rows), Error);
      }
      const VectorPtr result = evaluator.evaluate(table, sound);
      ASSERT_EQ(result->type, expr->type);
      ASSERT_EQ(result->size, size);
      sound.for_each([&](std::size_t row) {
        ASSERT_EQ(value_at(*result, static_cast<Row>(row)).to_json(), expected[row].to_json());
      });
      if (expr->type != TypeId::Bool) continue;
      const Selection selected = evaluator.select(table, sound);
      ASSERT_EQ(selected.size(), std::ranges::count(expected, Value(true)));
      selected.for_each([&](std::size_t row) { ASSERT_TRUE(expected[row] == true); });
    }
  }
}

}  // namespace
}  // namespace sheaf

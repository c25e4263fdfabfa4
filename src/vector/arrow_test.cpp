#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/random_columns.h"
#include "vector/arrow_export.h"
#include "vector/arrow_import.h"
#include "vector/arrow_owner.h"

namespace sheaf {
namespace {

using ::testing::ElementsAre;
using testing::Random;
using testing::RandomColumn;

struct Column {
  Type type;
  List values;
  std::size_t batches = 0;
};

/// Exports the vectors as the chunks of one column and imports them again, `step` rows at a time.
Column round_trip(const Type& type, std::vector<VectorPtr> vectors, Row step, AnyLayout layout = AnyLayout::Union) {
  std::vector<Chunk> chunks;
  for (VectorPtr& vector : vectors) chunks.push_back({vector->size, {std::move(vector)}});
  const Field field{"c", type};
  Scheduler scheduler(2);
  Owned<ArrowArrayStream> stream;
  export_arrow({&field, 1}, chunks, &scheduler, nullptr, stream.get(), layout);
  chunks.clear();

  Owned<ArrowSchema> schema;
  EXPECT_EQ(stream->get_schema(stream.get(), schema.get()), 0);
  const auto importer = ArrowImporter::create(*schema->children[0], false);
  Column column{.type = importer->type()};
  for (;; ++column.batches) {
    Owned<ArrowArray> batch;
    EXPECT_EQ(stream->get_next(stream.get(), batch.get()), 0);
    if (!batch) return column;
    // A consumer may keep a child and release its parent.
    const auto array = std::make_shared<Owned<ArrowArray>>(batch->children[0]);
    batch = Owned<ArrowArray>();
    for (std::int64_t begin = 0; begin < (*array)->length; begin += step) {
      const auto size = static_cast<Row>(std::min<std::int64_t>(step, (*array)->length - begin));
      const VectorPtr vector = importer->read({**array, begin, size, array});
      for (Row row = 0; row < size; ++row) column.values.push_back(value_at(*vector, row));
    }
  }
}

VectorPtr vector_of(const Type& type, const List& values) {
  VectorBuilder builder(type);
  for (const Value& value : values) builder.append(value);
  return builder.finish();
}

std::vector<std::string> texts(const List& values) {
  std::vector<std::string> result;
  for (const Value& value : values) result.push_back(value.to_json());
  return result;
}

/// Compares the text too, since 1 equals 1.0 and 0.0 equals -0.0.
void expect_round_trip(const Type& type, std::vector<VectorPtr> vectors, Row step) {
  List expected;
  for (const VectorPtr& vector : vectors) {
    for (Row row = 0; row < vector->size; ++row) expected.push_back(value_at(*vector, row));
  }
  const Column column = round_trip(type, std::move(vectors), step);
  EXPECT_EQ(column.type, type);
  EXPECT_EQ(texts(column.values), texts(expected)) << type.to_string();
  EXPECT_TRUE(column.values == expected) << type.to_string();
}

TEST(Arrow, EveryEncodingSurvivesARoundTrip) {
  const std::vector<Type> types{TypeId::Null,   TypeId::Bool, TypeId::Int64,         TypeId::Float64,
                                TypeId::String, TypeId::Date, TypeId::LocalDateTime, Type::list(TypeId::Int64),
                                TypeId::Any};
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    for (const Type& type : types) {
      const bool is_any = type == TypeId::Any;  // A list inside ANY would come back as JSON text.
      RandomColumn column(random, type, 40, is_any ? RandomColumn::Numbers::Summable : RandomColumn::Numbers::Extreme);
      expect_round_trip(
          type,
          {column.next(random.below(200)), flatten(column.next(70)), column.next(0),
           make_slice(column.dictionary(90), 5, 66), make_concat(type, {column.next(3), column.next(65)})},
          1 + random.below(150));
      expect_round_trip(type, {column.next(1 + random.below(130))}, 1000);
    }
  }
}

TEST(Arrow, NestedValuesSurviveARoundTrip) {
  const Type inner = Type::record({{"at", TypeId::ZonedDateTime}, {"tags", Type::list(TypeId::String)}});
  const Type type = Type::record({{"items", Type::list(inner)}, {"any", TypeId::Any}, {"none", TypeId::Null}});
  const Value item = Record{{"at", ZonedDateTime{-1}}, {"tags", List{"a tag that is not inline", Value(), ""}}};
  const VectorPtr flat = vector_of(type, {Record{{"items", List{item, Value(), item}}, {"any", Date{3}}}, Value(),
                                          Record{{"items", List{}}, {"any", "é"}}, Record{{"any", true}}});
  const VectorPtr picked = make_dictionary(flat, Buffer::adopt(Array<Row>{3, 0, 1, 0, 2}), 5);
  for (const Row step : {1U, 3U, 100U}) {
    expect_round_trip(type, {flat, picked, make_slice(flat, 1, 3), make_constant(flat, 3), make_constant(type, {}, 2)},
                      step);
  }
}

TEST(Arrow, LargeChunksSplitIntoBatchesInOrder) {
  constexpr Row size = 300'000;
  const MutableVectorPtr numbers = make_flat(TypeId::Int64, size);
  for (Row row = 0; row < size; ++row) numbers->data<std::int64_t>()[row] = row;
  const Column column = round_trip(TypeId::Int64, {numbers}, size);
  EXPECT_GT(column.batches, 1U);
  ASSERT_EQ(column.values.size(), size);
  for (Row row = 0; row < size; ++row) ASSERT_EQ(column.values[row].as<std::int64_t>(), row);
}

TEST(Arrow, AnyHoldsNestedValuesAsJson) {
  const VectorPtr any = vector_of(TypeId::Any, {1, "x", Value(), List{1, "y"}});
  EXPECT_TRUE(round_trip(TypeId::Any, {any}, 9).values == (List{1, "x", Value(), R"([1,"y"])"}));
  EXPECT_TRUE(round_trip(TypeId::Any, {any}, 9, AnyLayout::JsonText).values ==
              (List{"1", R"("x")", Value(), R"([1,"y"])"}));
}

TEST(Arrow, NodesBecomeStructsWithTheirLabels) {
  const Type type = Type::loaded_element(TypeId::Node, {{"_id", TypeId::String}}, {{{"A"}, {}}, {{"A", "B"}, {0}}});
  const MutableVectorPtr nodes = make_flat(type, 3, Buffer::adopt(Array<ElementId>{element_id(1, 2), ~0ULL, 7}));
  nodes->set_null(1);
  nodes->children = {vector_of(TypeId::String, {"own", Value(), Value()})};
  EXPECT_THAT(texts(round_trip(type, {nodes}, 2).values),
              ElementsAre(R"({"_id":4294967298,"_labels":["A","B"],"_id_":"own"})", "null",
                          R"({"_id":7,"_labels":["A"],"_id_":null})"));
}

TEST(Arrow, ReleasingAnExportReturnsItsMemory) {
  const auto budget = MemoryBudget::create(std::size_t{1} << 30U);
  Owned<ArrowArrayStream> stream;
  {
    const BudgetScope scope(budget.get());
    const Field field{"c", TypeId::String};
    const Chunk chunk{10'000, {make_constant(TypeId::String, "ten bytes.", 10'000)}};
    export_arrow({&field, 1}, {&chunk, 1}, nullptr, nullptr, stream.get());
  }
  EXPECT_GT(budget->used(), 100'000U);
  stream = Owned<ArrowArrayStream>();
  EXPECT_EQ(budget->used(), 0U);
}

}  // namespace
}  // namespace sheaf

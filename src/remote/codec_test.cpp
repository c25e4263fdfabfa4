#include "remote/codec.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/random_columns.h"
#include "vector/decimal.h"

namespace sheaf::remote {
namespace {

VectorPtr vector_of(const Type& type, const List& values) {
  VectorBuilder builder(type);
  for (const Value& value : values) builder.append(value);
  return builder.finish();
}

List values_of(const VectorPtr& vector) {
  List values;
  for (Row row = 0; row < vector->size; ++row) values.push_back(value_at(*vector, row));
  return values;
}

Message encode(const VectorPtr& vector) {
  StreamMemory memory;
  return Encoder(memory).vector(vector).finish();
}

VectorPtr round_trip(const VectorPtr& vector) {
  StreamMemory memory;
  Decoder in(encode(vector), memory);
  VectorPtr received = in.vector();
  in.finish();
  EXPECT_EQ(received->type, vector->type);
  EXPECT_EQ(Value(values_of(received)).to_json(), Value(values_of(vector)).to_json());
  return received;
}

bool is_shared(const Message& message, const void* data) {
  return std::ranges::contains(message.buffers, static_cast<const std::byte*>(data), &wire::Buffer::data);
}

List sample_values() {
  const std::string long_text = "a string that is too long to be inline: é";
  const Element node{.id = element_id(1, 2)};
  return {true,
          -7,
          2.5,
          *parse_decimal("-1.50"),
          *parse_decimal("123456789012345678901234567890.000000000001"),
          "short",
          long_text,
          Bytes{std::string("\0\xFF", 2)},
          Date{-3},
          LocalDateTime{5},
          ZonedDateTime{7'200'000'000, -3600},
          LocalTime{1},
          ZonedTime::at(LocalTime{1}, 3600),
          Duration{-9},
          MonthDuration{14},
          List{1, Value(), long_text, List{}},
          Record{{"a", 1}, {"b", List{"x"}}},
          Map{{"k", 1.5}},
          node,
          Path{.nodes = {node, node}, .edges = {Element{.is_edge = true, .id = 3}}}};
}

/// Loaded nodes of two tables, with a null among them.
VectorPtr sample_nodes() {
  const Type type = Type::loaded_element(TypeId::Node, {{"name", TypeId::String}},
                                         {{.labels = {"A"}, .fields = {0}}, {.labels = {"B"}, .fields = {}}});
  const MutableVectorPtr nodes = make_flat(type, 3);
  std::ranges::copy(std::array{element_id(0, 4), ~ElementId{0}, element_id(1, 0)}, nodes->data<ElementId>());
  nodes->set_null(1);
  nodes->children = {vector_of(TypeId::String, {"Ada", "of a row that is null", Value()})};
  return nodes;
}

std::vector<VectorPtr> sample_vectors() {
  std::vector<VectorPtr> vectors{sample_nodes(), vector_of(TypeId::Any, sample_values()), make_flat(TypeId::Null, 3)};
  for (const Value& value : sample_values()) vectors.push_back(vector_of(value.type(), {value, Value(), value}));
  return vectors;
}

TEST(Codec, EveryTypeArrivesInEveryEncoding) {
  for (const VectorPtr& flat : sample_vectors()) {
    SCOPED_TRACE(flat->type.to_string());
    const VectorPtr dictionary = make_dictionary(flat, Buffer::adopt(Array<Row>(40, 2)), 40);
    EXPECT_EQ(round_trip(flat)->encoding, Encoding::Flat);
    EXPECT_EQ(round_trip(make_constant(flat, 1000))->encoding, Encoding::Constant);
    EXPECT_EQ(round_trip(dictionary)->encoding, Encoding::Dictionary);
    EXPECT_EQ(round_trip(make_concat(flat->type, {dictionary, flat}))->encoding, Encoding::Concat);
    round_trip(make_slice(flat, 1, 2));
    round_trip(make_slice(flat, 1, 0));
    round_trip(gather(flat, std::array<Row, 4>{2, 0, 0, 1}));
  }
  testing::Random random(1);
  for (int round = 0; round < 300; ++round) {
    round_trip(
        testing::RandomColumn(random, testing::random_type(random), 1 + random.below(200)).next(random.below(300)));
  }
}

TEST(Codec, ValuesTypesAndErrorsArrive) {
  const std::array types{Type::any_of({Type::integer(8, true), Type(TypeId::Record)}), Type::decimal(30, 4),
                         Type::reference(TypeId::Node, {"P"}, Type::record({{"id", TypeId::Int64}})).with_not_null(),
                         Type::path(sample_nodes()->type, TypeId::Edge), Type::record({})};
  const Error error = Error(status::invalid_reference, "no such thing", Span{2, 5}, "look again").about("label", "X");
  StreamMemory sent;
  StreamMemory received;
  Encoder out(sent);
  for (const Type& type : types) out.type(type);
  Decoder in(out.value(sample_values()).error(error).finish(), received);
  for (const Type& type : types) EXPECT_EQ(in.type(), type);
  EXPECT_EQ(in.value().to_json(), Value(sample_values()).to_json());
  const Error arrived = in.error();
  EXPECT_STREQ(arrived.what(), error.what());
  EXPECT_EQ(arrived.subject(), "X");
  EXPECT_EQ(arrived.span().value_or(Span()).end, 5U);
}

TEST(Codec, BuffersAreSharedAndNotCopied) {
  VectorBuilder builder(
      Type::record({{"n", TypeId::Int64}, {"text", TypeId::String}, {"list", Type::list(TypeId::Date)}}));
  for (int i = 0; i < 1000; ++i) {
    builder.append(Record{{"n", i}, {"text", std::string(20, 'x')}, {"list", List{Date{i}, Date{0}}}});
  }
  VectorPtr records = builder.finish();
  const Message message = encode(make_slice(records, 0, 900));
  EXPECT_TRUE(is_shared(message, records->children[0]->data<char>()));
  EXPECT_TRUE(is_shared(message, records->children[1]->data<StringView>()[0].data()));
  EXPECT_TRUE(is_shared(message, records->children[2]->children[0]->data<char>()));
  EXPECT_LT(message.header.size(), 200U);

  const Value expected = value_at(*records, 899);
  const auto* numbers = std::exchange(records, nullptr)->children[0]->data<char>();
  StreamMemory memory;
  const VectorPtr received = Decoder(message, memory).vector();
  EXPECT_EQ(received->children[0]->data<char>(), numbers);
  EXPECT_EQ(value_at(*received, 899), expected);
}

TEST(Codec, AStreamCarriesTypesAndDictionariesOnce) {
  auto entries = std::make_shared<Vector>(
      *vector_of(Type::record({{"a_field", TypeId::String}}), {Record{{"a_field", "an entry"}}}));
  entries->recurring = true;
  const VectorPtr vector = make_dictionary(entries, Buffer::of_zeros<Row>(10), 10);
  StreamMemory sent;
  StreamMemory received;
  for (int round = 0; round < 4; ++round) {
    if (round == 2) Encoder(sent).type(Type::decimal(3, 1)).discard();
    const Message message = Encoder(sent).vector(vector).finish();
    EXPECT_EQ(message.header.contains("a_field"), round % 2 == 0);
    EXPECT_EQ(message.header.contains("an entry"), round % 2 == 0);
    EXPECT_EQ(values_of(Decoder(message, received).vector()), values_of(vector));
  }
}

/// Whatever is accepted must be safe to read in every way.
TEST(Codec, DamagedMessagesAreRefusedOrHarmless) {
  testing::Random random(2);
  std::size_t refused = 0;
  for (const VectorPtr& sample : sample_vectors()) {
    const VectorPtr dictionary = make_dictionary(sample, Buffer::adopt(Array<Row>(40, 2)), 40);
    const Message intact = encode(make_concat(sample->type, {dictionary, sample, flatten(dictionary)}));
    for (int round = 0; round < 1500; ++round) {
      Message message = intact;
      if (!message.buffers.empty() && random.one_in(2)) {
        wire::Buffer& buffer = message.buffers[random.below(message.buffers.size())];
        const auto bytes = std::make_shared<std::vector<std::byte>>(buffer.data, buffer.data + buffer.size);
        (*bytes)[random.below(bytes->size())] = static_cast<std::byte>(random.below(256));
        buffer = {.data = bytes->data(), .size = bytes->size(), .owner = bytes};
      } else {
        message.header[random.below(message.header.size())] =
            static_cast<char>(random.below(random.one_in(2) ? 24 : 256));
      }
      try {
        StreamMemory memory;
        const VectorPtr received = Decoder(std::move(message), memory).vector();
        if (received->size > 1000) continue;
        std::ignore = Value(values_of(flatten(received))).to_json();
      } catch (const Error& error) {
        ASSERT_EQ(error.gqlstatus(), status::protocol_violation) << error.what();
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 10'000U);
}

TEST(Codec, DeepNestingIsRefused) {
  Message message;
  for (int level = 0; level < 100'000; ++level) message.header += {static_cast<char>(TypeId::List), 1};
  StreamMemory memory;
  EXPECT_THROW(std::ignore = Decoder(message, memory).value(), Error);
}

}  // namespace
}  // namespace sheaf::remote

// The parts of a message that are in its header: numbers, text, types, values and errors.

#include "remote/codec.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "remote/checks.h"
#include "store/byte_codec.h"
#include "vector/conversion.h"
#include "vector/decimal.h"
#include "vector/element_labels.h"
#include "vector/scalar_text.h"

namespace sheaf::remote {
namespace {

constexpr std::uint64_t type_count = static_cast<std::uint64_t>(TypeId::Path) + 1;
constexpr std::size_t most_type_parts = std::size_t{1} << 17U;

// A type is a TypeId alone; or one of these, a place in the stream's memory and, for a new one, its description.
constexpr std::uint64_t known_type = type_count;
constexpr std::uint64_t new_type = type_count + 1;

enum TypeFlag : std::uint8_t {
  has_limits = 1,
  is_unsigned = 2,
  is_required = 4,
  property_value = 8,
  has_parts = 16,
  is_loaded = 32,
};

List all_of_type(List list, TypeId id) {
  require(std::ranges::all_of(list, [id](const Value& item) { return item.type_id() == id; }),
          "a path holds something else than nodes and edges");
  return list;
}

}  // namespace

void refuse(std::string_view what) {
  throw Error(status::protocol_violation, fmt::format("a message is malformed: {}", what));
}

Encoder& Encoder::number(std::uint64_t number) {
  ByteWriter(message_.header).number(number);
  return *this;
}

Encoder& Encoder::text(std::string_view text) {
  ByteWriter(message_.header).text(text);
  return *this;
}

Encoder& Encoder::strings(std::span<const std::string> strings) {
  number(strings.size());
  for (const std::string& string : strings) text(string);
  return *this;
}

Encoder& Encoder::type(const Type& type) {
  if (type == Type(type.id())) return number(static_cast<std::uint64_t>(type.id()));
  std::vector<Type>& types = memory_.types;
  if (const auto known = std::ranges::find(types, type); known != types.end()) {
    return number(known_type).number(known - types.begin());
  }
  const std::size_t place = memory_.types_sent++ % StreamMemory::places;
  (place < types.size() ? types[place] : types.emplace_back()) = type;
  number(new_type).number(place).describe(type);
  return *this;
}

void Encoder::describe(const Type& type) {
  const TypeId id = type.id();
  const TypeLimits& limits = type.limits();
  const bool limited = limits != TypeLimits{};
  const bool detailed = type != Type(id).with(limits);
  const auto flag = [](bool holds, TypeFlag bit) { return holds ? unsigned{bit} : 0U; };
  number(static_cast<std::uint64_t>(id));
  number(flag(limited, has_limits) | flag(limits.is_unsigned, is_unsigned) | flag(limits.not_null, is_required) |
         flag(limits.property_value, property_value) | flag(detailed, has_parts) |
         flag(type.is_loaded_element(), is_loaded));
  if (limited) {
    number(limits.min_length).number(limits.max_length).number(limits.bits);
    number(limits.precision).number(limits.scale);
  }
  if (!detailed) return;
  if (id == TypeId::List) return describe(type.element());
  if (id == TypeId::Record) return describe(type.fields());
  if (id == TypeId::Map) {
    for (const Field& part : type.element().fields()) describe(part.type);
  } else if (id == TypeId::Path) {
    for (const Field& part : type.fields()) describe(part.type.element());
  } else if (type.is_loaded_element()) {
    describe(type.fields());
    number(type.kinds().size());
    for (const ElementKind& kind : type.kinds()) {
      strings(kind.labels).number(kind.undirected ? 1 : 0).number(kind.fields.size());
      for (const std::uint32_t field : kind.fields) number(field);
    }
  } else {
    number(type.members().size());
    for (const Type& member : type.members()) describe(member);
    if (type.is_element()) strings(type.labels());
  }
}

void Encoder::describe(std::span<const Field> fields) {
  number(fields.size());
  for (const Field& field : fields) text(field.name).describe(field.type);
}

Encoder& Encoder::fields(std::span<const Field> fields) {
  number(fields.size());
  for (const Field& field : fields) text(field.name).type(field.type);
  return *this;
}

Encoder& Encoder::value(const Value& value) {
  const auto list = [&](const List& items) {
    number(items.size());
    for (const Value& item : items) this->value(item);
  };
  const auto record = [&](const Record& members) {
    number(members.size());
    for (const auto& [name, member] : members) text(name).value(member);
  };
  const TypeId id = value.type_id();
  number(static_cast<std::uint64_t>(id));
  switch (id) {
    case TypeId::Null:
      break;
    case TypeId::Float64:
      return number(std::bit_cast<std::uint64_t>(value.as<double>()));
    case TypeId::Decimal:
      return text(value.as<Decimal>().text).number(value.as<Decimal>().is_integer ? 1 : 0);
    case TypeId::String:
      return text(value.as<std::string>());
    case TypeId::Bytes:
      return text(value.as<Bytes>().data);
    case TypeId::List:
      list(value.as<List>());
      break;
    case TypeId::Record:
      record(value.as<Record>());
      break;
    case TypeId::Map:
      number(value.as<Map>().size());
      for (const auto& [key, member] : value.as<Map>()) this->value(key).value(member);
      break;
    case TypeId::Node:
    case TypeId::Edge: {
      const auto& element = value.as<Element>();
      number(element.undirected ? 1 : 0).number(element.id).number(element.source).number(element.destination);
      strings(element.labels);
      record(element.properties);
      break;
    }
    case TypeId::Path:
      list(value.as<Path>().nodes);
      list(value.as<Path>().edges);
      break;
    default:
      number(static_cast<std::uint64_t>(word_of(value)));
      if (is_zoned(id)) number(static_cast<std::uint64_t>(std::int64_t{zone_offset_of(value)}));
  }
  return *this;
}

Encoder& Encoder::error(const Error& error) {
  text(error.gqlstatus()).text(error.message()).text(error.hint());
  text(error.subject_kind()).text(error.subject()).text(error.schema());
  const std::optional<Span> span = error.span();
  return span ? number(1).number(span->begin).number(span->end) : number(0);
}

Encoder& Encoder::bytes(const Buffer& buffer, std::size_t size) {
  if (size <= inline_bytes) {
    if (size != 0) message_.header.append(buffer.as<char>(), size);
    return *this;
  }
  using Owners = std::pair<std::shared_ptr<const void>, std::shared_ptr<const void>>;
  message_.buffers.push_back({.data = buffer.as<std::byte>(),
                              .size = size,
                              .owner = lender_ ? std::make_shared<Owners>(lender_, buffer.owner()) : buffer.owner()});
  return *this;
}

Message Encoder::finish() { return std::exchange(message_, {}); }

void Encoder::discard() noexcept {
  message_ = {};
  memory_ = {};
}

std::string_view Decoder::take(std::uint64_t size) {
  require(size <= message_.header.size() - position_, "it ends too early");
  return std::string_view(message_.header).substr(std::exchange(position_, position_ + size), size);
}

std::uint64_t Decoder::number() {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take(1)[0]);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
  refuse("a number is too long");
}

std::uint32_t Decoder::below(std::uint64_t limit) {
  const std::uint64_t read = number();
  require(read < limit && std::in_range<std::uint32_t>(read), "a number is out of range");
  return static_cast<std::uint32_t>(read);
}

std::uint32_t Decoder::count() { return below(message_.header.size() - position_); }

std::string_view Decoder::text() { return take(number()); }

std::string Decoder::string() {
  const std::string_view read = text();
  require(is_utf8(read), "text is not valid UTF-8");
  return std::string(read);
}

std::vector<std::string> Decoder::strings() {
  std::vector<std::string> strings;
  for (std::uint32_t left = count(); left > 0; --left) strings.push_back(string());
  return strings;
}

Type Decoder::type() {
  const std::uint32_t tag = below(new_type + 1);
  if (tag < type_count) return static_cast<TypeId>(tag);
  std::vector<Type>& types = memory_.types;
  if (tag == known_type) return types[below(types.size())];
  const std::size_t place = below(StreamMemory::places);
  std::size_t parts = 0;
  types.resize(std::max(types.size(), place + 1));
  return types[place] = described(0, parts);
}

Type Decoder::described(unsigned depth, std::size_t& parts) {
  require(depth <= deepest_nesting && ++parts <= most_type_parts, "a type is too large");
  const auto id = static_cast<TypeId>(below(type_count));
  const unsigned flags = below(std::uint64_t{2} * is_loaded);
  TypeLimits limits{.is_unsigned = (flags & is_unsigned) != 0,
                    .not_null = (flags & is_required) != 0,
                    .property_value = (flags & property_value) != 0};
  if ((flags & has_limits) != 0) {
    limits.min_length = below(TypeLimits::unbounded);
    limits.max_length = below(std::uint64_t{TypeLimits::unbounded} + 1);
    limits.bits = static_cast<std::uint16_t>(below(id == TypeId::Decimal ? 257 : 65));
    limits.precision = static_cast<std::uint8_t>(below(TypeLimits::most_digits + 1));
    limits.scale = static_cast<std::uint8_t>(below(limits.precision + 1U));
    require(limits.bits == 0 || (limits.bits >= 8 && std::has_single_bit(limits.bits)), "a type has an odd width");
  }
  const bool is_element = id == TypeId::Node || id == TypeId::Edge;
  if ((flags & has_parts) == 0) return Type(id).with(limits);
  if ((flags & is_loaded) != 0) {
    require(is_element, "only a node or an edge can be loaded");
    return described_element(id, depth, parts).with(limits);
  }
  if (id == TypeId::List) return Type::list(described(depth + 1, parts)).with(limits);
  if (id == TypeId::Record) return Type::record(described_fields(depth, parts)).with(limits);
  if (id == TypeId::Map || id == TypeId::Path) {
    Type first = described(depth + 1, parts);
    Type second = described(depth + 1, parts);
    if (id == TypeId::Map) return Type::map(std::move(first), std::move(second)).with(limits);
    require(first.id() == TypeId::Node && second.id() == TypeId::Edge, "a path type is not of nodes and edges");
    return Type::path(std::move(first), std::move(second)).with(limits);
  }
  require(is_element || id == TypeId::Any, "a scalar type has parts");
  std::vector<Type> members;
  for (std::uint32_t left = count(); left > 0; --left) members.push_back(described(depth + 1, parts));
  if (!is_element) return Type::any_of(std::move(members)).with(limits);
  return Type::reference(id, strings(), members.empty() ? Type() : members[0]).with(limits);
}

Type Decoder::described_element(TypeId id, unsigned depth, std::size_t& parts) {
  std::vector<Field> fields = described_fields(depth, parts);
  require(
      id == TypeId::Node || (fields.size() >= 2 && fields[0].type == TypeId::Node && fields[1].type == TypeId::Node),
      "an edge type lacks its end points");
  require(fields.empty() || !fields.back().name.empty() || fields.back() == own_labels_field(),
          "labels are not a list of strings");
  std::vector<ElementKind> kinds;
  for (std::uint32_t left = count(); left > 0; --left) {
    require(++parts <= most_type_parts, "a type is too large");
    ElementKind& kind = kinds.emplace_back();
    kind.labels = strings();
    kind.undirected = flag();
    for (std::uint32_t own = count(); own > 0; --own) kind.fields.push_back(below(fields.size()));
  }
  return Type::loaded_element(id, std::move(fields), std::move(kinds));
}

std::vector<Field> Decoder::described_fields(unsigned depth, std::size_t& parts) {
  std::vector<Field> fields;
  for (std::uint32_t left = count(); left > 0; --left) {
    fields.push_back({.name = string(), .type = described(depth + 1, parts)});
  }
  return fields;
}

std::vector<Field> Decoder::fields() {
  std::vector<Field> fields;
  for (std::uint32_t left = count(); left > 0; --left) fields.push_back({.name = string(), .type = type()});
  return fields;
}

Value Decoder::value() { return value(0); }

List Decoder::list(unsigned depth) {
  List items;
  for (std::uint32_t left = count(); left > 0; --left) items.push_back(value(depth + 1));
  return items;
}

Record Decoder::record(unsigned depth) {
  Record members;
  for (std::uint32_t left = count(); left > 0; --left) {
    std::string name = string();
    members.emplace_back(std::move(name), value(depth + 1));
  }
  return members;
}

Value Decoder::value(unsigned depth) {
  require(depth <= deepest_nesting, "a value is nested too deeply");
  const auto id = static_cast<TypeId>(below(type_count));
  switch (id) {
    case TypeId::Null:
      return {};
    case TypeId::Any:
      refuse("a value has no type");
    case TypeId::Float64:
      return std::bit_cast<double>(number());
    case TypeId::Decimal: {
      const std::string_view digits = text();
      const bool is_integer = flag();
      constexpr std::size_t longest = 128;
      std::optional<Decimal> exact = digits.size() <= longest ? parse_decimal(digits) : std::nullopt;
      if (!exact) refuse("a decimal is no number");
      require(exact->text == digits && (!is_integer || scale_of(*exact) == 0), "a decimal is not in its plain form");
      exact->is_integer = is_integer;
      return *std::move(exact);
    }
    case TypeId::String:
      return string();
    case TypeId::Bytes:
      return Bytes{std::string(text())};
    case TypeId::List:
      return list(depth);
    case TypeId::Record:
      return record(depth);
    case TypeId::Map: {
      Map map;
      for (std::uint32_t left = count(); left > 0; --left) {
        Value key = value(depth + 1);
        require(!key.is_null(), "a key of a map is null");
        map.emplace_back(std::move(key), value(depth + 1));
      }
      return map;
    }
    case TypeId::Node:
    case TypeId::Edge:
      return Element{.is_edge = id == TypeId::Edge,
                     .undirected = flag(),
                     .id = number(),
                     .source = number(),
                     .destination = number(),
                     .labels = strings(),
                     .properties = record(depth)};
    case TypeId::Path: {
      Path path{.nodes = all_of_type(list(depth), TypeId::Node), .edges = all_of_type(list(depth), TypeId::Edge)};
      require(path.nodes.size() == path.edges.size() + 1, "a path has too many or too few nodes");
      return path;
    }
    default: {
      const auto word = static_cast<std::int64_t>(number());
      const auto zone_offset = static_cast<std::int64_t>(is_zoned(id) ? number() : 0);
      require(is_valid_word(id, word, zone_offset), "a value is out of range");
      return value_of_word(id, word, static_cast<std::int32_t>(zone_offset));
    }
  }
}

Error Decoder::error() {
  const std::string_view gqlstatus = text();
  const std::string_view message = text();
  const std::string_view hint = text();
  const std::string_view kind = text();
  const std::string_view subject = text();
  const std::string_view schema = text();
  std::optional<Span> span;
  if (flag()) span = Span{.begin = number(), .end = number()};
  require(gqlstatus.size() == status::data_exception.size() && (!span || span->begin <= span->end),
          "an error is not one");
  Error error = Error(gqlstatus, std::string(message), span, std::string(hint)).about(kind, subject);
  error.set_schema(std::string(schema));
  return error;
}

Buffer Decoder::bytes(std::size_t size) { return take_buffer(size, wire::buffer_alignment); }

Buffer Decoder::take_buffer(std::size_t size, std::size_t alignment) {
  const void* data = nullptr;
  if (size <= Encoder::inline_bytes) {
    data = take(size).data();
  } else {
    require(next_buffer_ < message_.buffers.size(), "a buffer is missing");
    const wire::Buffer& buffer = message_.buffers[next_buffer_++];
    require(buffer.size == size, "a buffer has the wrong size");
    data = buffer.data;
    if (std::bit_cast<std::uintptr_t>(data) % alignment == 0) return Buffer::borrow(data, buffer.owner);
  }
  Buffer copy = Buffer::of_bytes(size);
  std::memcpy(copy.as<char>(), data, size);
  return copy;
}

void Decoder::finish() const {
  require(position_ == message_.header.size() && next_buffer_ == message_.buffers.size(), "it goes on past its end");
}

}  // namespace sheaf::remote

#include "store/byte_codec.h"

#include <boost/scope/scope_exit.hpp>
#include <cstring>
#include <limits>

#include "vector/conversion.h"
#include "vector/decimal.h"

namespace sheaf {
namespace {

/// Types nest no deeper than statements do.
constexpr unsigned deepest_type = 256;

/// What follows the id of a type.
enum TypeFlag : std::uint8_t { has_limits = 1, is_unsigned = 2, is_required = 4, property_value = 8, open_record = 16 };

Cell word_cell(TypeId type, std::int64_t word, std::int32_t zone_offset = 0) {
  return {.type = type, .size = static_cast<std::uint32_t>(zone_offset), .bits = static_cast<std::uint64_t>(word)};
}

std::uint64_t zigzag(std::uint64_t bits) { return (bits << 1U) ^ (0 - (bits >> 63U)); }
std::uint64_t unzigzag(std::uint64_t number) { return (number >> 1U) ^ (0 - (number & 1U)); }

TypeLimits read_limits(ByteReader& in, unsigned flags) {
  TypeLimits limits{.is_unsigned = (flags & is_unsigned) != 0,
                    .not_null = (flags & is_required) != 0,
                    .property_value = (flags & property_value) != 0};
  if ((flags & has_limits) == 0) return limits;
  limits.min_length = in.below(TypeLimits::unbounded);
  limits.max_length = in.below(std::uint64_t{TypeLimits::unbounded} + 1);
  limits.bits = static_cast<std::uint16_t>(in.below(257));
  limits.precision = static_cast<std::uint8_t>(in.below(TypeLimits::most_digits + 1));
  limits.scale = static_cast<std::uint8_t>(in.below(limits.precision + 1U));
  return limits;
}

Type read_type(ByteReader& in, unsigned depth) {
  if (depth > deepest_type) ByteReader::refuse();
  const auto id = static_cast<TypeId>(in.below(static_cast<std::uint64_t>(TypeId::Node)));
  const unsigned flags = in.below(2 * open_record);
  const TypeLimits limits = read_limits(in, flags);
  Type type = id;
  if (id == TypeId::List) {
    type = Type::list(read_type(in, depth + 1));
  } else if (id == TypeId::Map) {
    Type key = read_type(in, depth + 1);
    type = Type::map(std::move(key), read_type(in, depth + 1));
  } else if (id == TypeId::Record && (flags & open_record) == 0) {
    std::vector<Field> fields;
    for (std::uint32_t left = in.count(); left > 0; --left) {
      fields.push_back({.name = std::string(in.text()), .type = read_type(in, depth + 1)});
    }
    type = Type::record(std::move(fields));
  } else if (id == TypeId::Any) {
    std::vector<Type> members;
    for (std::uint32_t left = in.count(); left > 0; --left) members.push_back(read_type(in, depth + 1));
    type = Type::any_of(std::move(members));
  }
  return type.with(limits);
}

}  // namespace

void ByteWriter::text(std::string_view text) {
  if (text.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw Error(status::limit_exceeded, "a property value may take at most 4 GB");
  }
  number(text.size());
  out_.append(text);
}

void ByteWriter::type(const Type& type) {
  number(static_cast<std::uint64_t>(type.id()));
  const TypeLimits& limits = type.limits();
  const bool limited = limits != TypeLimits{};
  const auto flag = [](bool holds, TypeFlag bit) { return holds ? unsigned{bit} : 0U; };
  number(flag(limited, has_limits) | flag(limits.is_unsigned, is_unsigned) | flag(limits.not_null, is_required) |
         flag(limits.property_value, property_value) | flag(is_open_record(type), open_record));
  if (limited) {
    number(limits.min_length);
    number(limits.max_length);
    number(limits.bits);
    number(limits.precision);
    number(limits.scale);
  }
  if (type.id() == TypeId::List) {
    this->type(type.element());
  } else if (type.id() == TypeId::Map) {
    for (const Field& part : type.element().fields()) this->type(part.type);
  } else if (type.id() == TypeId::Record && !is_open_record(type)) {
    number(type.fields().size());
    for (const Field& field : type.fields()) {
      text(field.name);
      this->type(field.type);
    }
  } else if (type.id() == TypeId::Any) {
    number(type.members().size());
    for (const Type& member : type.members()) this->type(member);
  }
}

void ByteWriter::cell(const Cell& cell) {
  number(static_cast<std::uint64_t>(cell.type));
  if (cell.type == TypeId::Decimal) number(cell.scale);
  if (is_zoned(cell.type)) number(zigzag(static_cast<std::uint64_t>(static_cast<std::int32_t>(cell.size))));
  if (cell.has_bytes()) {
    text(cell.bytes());
  } else if (cell.type == TypeId::Float64) {
    out_.append(reinterpret_cast<const char*>(&cell.bits), sizeof cell.bits);
  } else if (!cell.is_null()) {
    number(zigzag(cell.bits));
  }
}

void ByteWriter::value(const Value& value, unsigned depth) {
  constexpr unsigned deepest = 64;
  if (depth > deepest) throw Error(status::limit_exceeded, "a property can have at most 64 levels of nesting");
  const TypeId id = value.type_id();
  std::string members;
  ByteWriter inner(members);
  switch (id) {
    case TypeId::Null:
      return cell({});
    case TypeId::Float64:
      return cell(word_cell(id, std::bit_cast<std::int64_t>(value.as<double>())));
    case TypeId::Decimal:
      number(static_cast<std::uint64_t>(id));
      number(value.as<Decimal>().is_integer ? Cell::integer_scale : scale_of(value.as<Decimal>()));
      return text(pack_decimal(value.as<Decimal>()));
    case TypeId::Bytes:
      number(static_cast<std::uint64_t>(id));
      return text(value.as<Bytes>().data);
    case TypeId::String:
      number(static_cast<std::uint64_t>(id));
      return text(value.as<std::string>());
    case TypeId::List:
      for (const Value& item : value.as<List>()) inner.value(item, depth + 1);
      break;
    case TypeId::Record:
      for (const auto& [name, member] : value.as<Record>()) {
        inner.text(name);
        inner.value(member, depth + 1);
      }
      break;
    case TypeId::Map:
      for (const auto& [key, member] : value.as<Map>()) {
        inner.value(key, depth + 1);
        inner.value(member, depth + 1);
      }
      break;
    case TypeId::Node:
    case TypeId::Edge:
    case TypeId::Path:
      throw Error(status::invalid_value_type, "a property cannot hold a node or an edge", std::nullopt,
                  "store its key, or insert an edge to it");
    default:
      return cell(word_cell(id, word_of(value), zone_offset_of(value)));
  }
  number(static_cast<std::uint64_t>(id));
  text(members);
}

void ByteReader::refuse() { throw Error(status::corrupt_database, "a change record is malformed"); }

std::string_view ByteReader::take(std::uint64_t size) {
  if (size > rest_.size()) refuse();
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

std::uint64_t ByteReader::number() {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take(1)[0]);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
  refuse();
}

std::uint32_t ByteReader::below(std::uint64_t limit) {
  const std::uint64_t read = number();
  if (read >= limit) refuse();
  return static_cast<std::uint32_t>(read);
}

std::string_view ByteReader::text() { return take(number()); }

Type ByteReader::type() { return read_type(*this, 0); }

Cell ByteReader::cell() {
  Cell cell{.type = static_cast<TypeId>(below(static_cast<std::uint64_t>(TypeId::Any))), .size = 0, .bits = 0};
  if (cell.type == TypeId::Decimal) cell.scale = static_cast<std::uint8_t>(below(Cell::integer_scale + 1U));
  if (is_zoned(cell.type)) cell.size = static_cast<std::uint32_t>(unzigzag(number()));
  if (cell.has_bytes()) {
    const std::string_view bytes = text();
    if (cell.type == TypeId::Decimal && bytes.size() < StringView::inline_capacity) refuse();
    cell.size = static_cast<std::uint32_t>(bytes.size());
    cell.bits = std::bit_cast<std::uint64_t>(bytes.data());
  } else if (cell.type == TypeId::Float64) {
    std::memcpy(&cell.bits, take(sizeof cell.bits).data(), sizeof cell.bits);
  } else if (!cell.is_null()) {
    cell.bits = unzigzag(number());
  }
  return cell;
}

Value ByteReader::members(TypeId type) {
  // Each level has a reader of its own.
  thread_local unsigned depth = 0;
  if (depth == deepest_type) refuse();
  ++depth;
  const boost::scope::scope_exit leave([] { --depth; });
  if (type == TypeId::List) {
    List items;
    while (!at_end()) items.push_back(value());
    return items;
  }
  if (type == TypeId::Map) {
    Map map;
    while (!at_end()) {
      Value key = value();
      map.emplace_back(std::move(key), value());
    }
    return map;
  }
  Record record;
  while (!at_end()) {
    const std::string_view name = text();
    record.emplace_back(name, value());
  }
  return record;
}

}  // namespace sheaf

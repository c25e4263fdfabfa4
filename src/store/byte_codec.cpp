#include "store/byte_codec.h"

#include <cstring>
#include <limits>

namespace sheaf {
namespace {

Cell integer_cell(TypeId type, std::int64_t value) {
  return {.type = type, .size = 0, .bits = static_cast<std::uint64_t>(value)};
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
  if (type.id() == TypeId::List) this->type(type.element());
  if (type.id() != TypeId::Record) return;
  number(type.fields().size());
  for (const Field& field : type.fields()) {
    text(field.name);
    this->type(field.type);
  }
}

void ByteWriter::cell(const Cell& cell) {
  number(static_cast<std::uint64_t>(cell.type));
  if (cell.has_bytes()) {
    text(cell.bytes());
  } else if (cell.type == TypeId::Float64) {
    out_.append(reinterpret_cast<const char*>(&cell.bits), sizeof cell.bits);
  } else if (!cell.is_null()) {
    number((cell.bits << 1U) ^ (0 - (cell.bits >> 63U)));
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
    case TypeId::Bool:
      return cell(integer_cell(id, value.as<bool>() ? 1 : 0));
    case TypeId::Int64:
      return cell(integer_cell(id, value.as<std::int64_t>()));
    case TypeId::Float64:
      return cell(integer_cell(id, std::bit_cast<std::int64_t>(value.as<double>())));
    case TypeId::Date:
      return cell(integer_cell(id, value.as<Date>().days));
    case TypeId::LocalDateTime:
      return cell(integer_cell(id, value.as<LocalDateTime>().micros));
    case TypeId::ZonedDateTime:
      return cell(integer_cell(id, value.as<ZonedDateTime>().micros));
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
    default:
      throw Error(status::invalid_value_type, "a property cannot hold a node or an edge", std::nullopt,
                  "store its key, or insert an edge to it");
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

Type ByteReader::type() {
  const auto id = static_cast<TypeId>(below(static_cast<std::uint64_t>(TypeId::Node)));
  if (id == TypeId::List) return Type::list(type());
  if (id != TypeId::Record) return id;
  std::vector<Field> fields(count());
  for (Field& field : fields) field = {.name = std::string(text()), .type = type()};
  return Type::record(std::move(fields));
}

Cell ByteReader::cell() {
  Cell cell{.type = static_cast<TypeId>(below(static_cast<std::uint64_t>(TypeId::Any))), .size = 0, .bits = 0};
  if (cell.has_bytes()) return Cell::of_bytes(cell.type, text());
  if (cell.type == TypeId::Float64) {
    std::memcpy(&cell.bits, take(sizeof cell.bits).data(), sizeof cell.bits);
  } else if (!cell.is_null()) {
    const std::uint64_t zigzag = number();
    cell.bits = (zigzag >> 1U) ^ (0 - (zigzag & 1U));
  }
  return cell;
}

Value ByteReader::members(TypeId type) {
  if (type == TypeId::List) {
    List items;
    while (!at_end()) items.push_back(value());
    return items;
  }
  Record record;
  while (!at_end()) {
    const std::string_view name = text();
    record.emplace_back(name, value());
  }
  return record;
}

}  // namespace sheaf

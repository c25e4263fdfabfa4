#include <limits>

#include "lake/parquet_encoding.h"

// Page headers, which are in Thrift's compact protocol. Arrow reads them only together with their pages.

namespace sheaf::lake {
namespace {

constexpr std::string_view bad_header = "a page header is damaged";

enum class Wire : std::uint8_t { Stop, True, False, Byte, I16, I32, I64, Double, Binary, List, Set, Map, Struct, Uuid };

void skip(ByteCursor& in, Wire type, int depth);

/// `field(id, type)` reads a field's value, or gives false to have it skipped.
template <class Field>
void read_struct(ByteCursor& in, int depth, const Field& field) {
  std::uint64_t id = 0;
  for (std::uint8_t head = in.byte(); head != 0; head = in.byte()) {
    const auto type = static_cast<Wire>(head & 15U);
    id = (head >> 4U) != 0 ? id + (head >> 4U) : static_cast<std::uint64_t>(in.zigzag());
    if (!field(id, type)) skip(in, type, depth + 1);
  }
}

/// Unlike a field, an element that is a boolean takes a byte.
void skip_element(ByteCursor& in, unsigned bits, int depth) {
  const auto type = static_cast<Wire>(bits & 15U);
  skip(in, type == Wire::True || type == Wire::False ? Wire::Byte : type, depth + 1);
}

void skip(ByteCursor& in, Wire type, int depth) {
  constexpr int deepest = 16;
  if (depth > deepest) throw Damage{bad_header};
  switch (type) {
    case Wire::True:
    case Wire::False:
      return;
    case Wire::Byte:
      in.take(1);
      return;
    case Wire::I16:
    case Wire::I32:
    case Wire::I64:
      in.varint();
      return;
    case Wire::Double:
      in.take(8);
      return;
    case Wire::Uuid:
      in.take(16);
      return;
    case Wire::Binary:
      in.take(in.varint());
      return;
    case Wire::List:
    case Wire::Set: {
      const std::uint8_t head = in.byte();
      for (std::uint64_t left = (head >> 4U) == 15 ? in.varint() : head >> 4U; left != 0; --left) {
        skip_element(in, head, depth);
      }
      return;
    }
    case Wire::Map: {
      std::uint64_t left = in.varint();
      for (const unsigned types = left == 0 ? 0 : in.byte(); left != 0; --left) {
        skip_element(in, types >> 4U, depth);
        skip_element(in, types, depth);
      }
      return;
    }
    case Wire::Struct:
      read_struct(in, depth, [](std::uint64_t /*id*/, Wire /*type*/) { return false; });
      return;
    default:
      throw Damage{bad_header};
  }
}

std::uint32_t read_size(ByteCursor& in) {
  const std::int64_t size = in.zigzag();
  if (size < 0 || size > std::numeric_limits<std::int32_t>::max()) throw Damage{bad_header};
  return static_cast<std::uint32_t>(size);
}

PageEncoding read_encoding(ByteCursor& in) {
  return static_cast<PageEncoding>(std::min(read_size(in), std::uint32_t{std::to_underlying(PageEncoding::Unknown)}));
}

/// Only the newer pair of bounds has a defined order.
void read_statistics(ByteCursor& in, EncodedBounds& bounds) {
  constexpr std::size_t longest_kept = 64;
  read_struct(in, 2, [&](std::uint64_t id, Wire type) {
    if (id == 3 && type == Wire::I64) {
      if (const std::int64_t nulls = in.zigzag(); nulls >= 0) bounds.nulls = nulls;
      return true;
    }
    if ((id != 5 && id != 6) || type != Wire::Binary) return false;
    const std::string_view value = in.take(in.varint());
    if (value.size() <= longest_kept) (id == 5 ? bounds.max : bounds.min) = value;
    return true;
  });
}

/// The part of a header that depends on the kind of page.
void read_details(ByteCursor& in, PageHeader::Kind kind, PageHeader& header) {
  const bool is_v2 = kind == PageHeader::Kind::DataV2;
  read_struct(in, 1, [&](std::uint64_t id, Wire type) {
    if (is_v2 && id == 7 && type == Wire::False) header.is_compressed = false;
    if (type == Wire::Struct && id == (is_v2 ? 8U : 5U)) {
      read_statistics(in, header.bounds);
      return true;
    }
    if (type != Wire::I32) return false;
    if (id == 1) {
      header.values = read_size(in);
    } else if (id == (is_v2 ? 4U : 2U)) {
      header.encoding = read_encoding(in);
    } else if (kind == PageHeader::Kind::Data && id == 3) {
      header.level_encoding = read_encoding(in);
    } else if (is_v2 && (id == 5 || id == 6)) {
      (id == 5 ? header.definition_bytes : header.repetition_bytes) = read_size(in);
    } else {
      return false;
    }
    return true;
  });
}

}  // namespace

PageHeader read_page_header(ByteCursor& in) {
  using Kind = PageHeader::Kind;
  PageHeader header;
  Kind described = Kind::Other;
  unsigned seen = 0;
  read_struct(in, 0, [&](std::uint64_t id, Wire type) {
    if (type == Wire::Struct && (id == 5 || id == 7 || id == 8)) {
      described = id == 5 ? Kind::Data : id == 7 ? Kind::Dictionary : Kind::DataV2;
      read_details(in, described, header);
      return true;
    }
    if (type != Wire::I32 || id < 1 || id > 4) return false;
    seen |= 1U << id;
    if (id == 1) {
      const std::uint32_t kind = read_size(in);
      header.kind = kind == 0 ? Kind::Data : kind == 2 ? Kind::Dictionary : kind == 3 ? Kind::DataV2 : Kind::Other;
    } else if (id == 4) {
      header.checksum = static_cast<std::uint32_t>(in.zigzag());
    } else {
      (id == 2 ? header.plain_bytes : header.stored_bytes) = read_size(in);
    }
    return true;
  });
  constexpr unsigned required = 0b1110;
  if ((seen & required) != required || header.kind != described) throw Damage{bad_header};
  return header;
}

}  // namespace sheaf::lake

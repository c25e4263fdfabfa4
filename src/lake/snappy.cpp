#include "lake/snappy.h"

#include <array>
#include <cstdint>
#include <cstring>

#include "lake/page.h"
#include "lake/parquet_encoding.h"

namespace sheaf::lake {
namespace {

// An element starts with a tag, whose low two bits are its kind: a literal, or a copy of earlier output with an offset
// of 1, 2 or 4 bytes.

constexpr std::size_t short_length = 16;

struct Tag {
  std::uint32_t length;       ///< For a literal of more than 60, only that it is long.
  std::uint16_t offset;       ///< The part that is in the tag.
  std::uint16_t offset_mask;  ///< For the two bytes that follow; 0 unless it is a short copy.
};

constexpr auto tags = [] {
  std::array<Tag, 256> table{};
  for (unsigned bits = 0; bits < table.size(); ++bits) {
    const unsigned kind = bits & 3U;
    Tag& tag = table[bits];
    tag.length = kind == 1 ? 4 + ((bits >> 2U) & 7U) : 1 + (bits >> 2U);
    if (kind == 1) tag.offset = static_cast<std::uint16_t>((bits >> 5U) << 8U);
    if (kind == 1 || (kind == 2 && tag.length <= short_length)) tag.offset_mask = kind == 1 ? 0xFF : 0xFFFF;
  }
  return table;
}();

SHEAF_INLINE void copy_short(char* to, const char* from) { std::memmove(to, from, short_length); }

/// Any element. False if it is not valid.
bool decode_element(const char*& in, const char* in_end, char*& out, std::span<char> plain) {
  const auto tag = static_cast<unsigned char>(*in++);
  const unsigned kind = tag & 3U;
  const auto low_bytes = [next = load<std::uint32_t>(in)](std::size_t count) {
    return next & ((std::uint64_t{1} << (8 * count)) - 1);
  };
  const auto room = static_cast<std::size_t>(plain.data() + plain.size() - out);
  std::size_t length = tags[tag].length;
  if (kind == 0) {
    constexpr std::size_t longest_in_tag = 60;
    if (length > longest_in_tag) {
      const std::size_t bytes = length - longest_in_tag;
      length = low_bytes(bytes) + 1;
      in += bytes;
    }
    if (length > room || std::cmp_greater(length, in_end - in)) return false;
    std::memcpy(out, std::exchange(in, in + length), length);
  } else {
    const std::size_t bytes = kind == 3 ? 4 : kind;
    const std::size_t offset = tags[tag].offset + low_bytes(bytes);
    in += bytes;
    if (length > room || offset == 0 || std::cmp_greater(offset, out - plain.data())) return false;
    const char* from = out - offset;
    if (offset >= short_length) {
      for (std::size_t done = 0; done < length; done += short_length) copy_short(out + done, from + done);
    } else {
      for (std::size_t done = 0; done < length; ++done) out[done] = from[done];
    }
  }
  out += length;
  return true;
}

}  // namespace

bool decompress_snappy(std::string_view stored, std::span<char> plain) {
  ByteCursor header(stored);
  if (header.varint() != plain.size()) return false;
  const char* in = header.rest().data();
  const char* const in_end = in + header.rest().size();
  char* const start = plain.data();
  char* const out_end = start + plain.size();
  char* out = start;
  while (in < in_end && out < out_end) {
    // The usual step takes no branch: a short literal or none, and then a short copy.
    const std::uint64_t bytes = static_cast<unsigned char>(*in);
    const std::uint64_t has_literal = ((bytes & 3U) - 1) >> 63U;
    const std::size_t literal = ((bytes >> 2U) + 1) & (0 - has_literal);
    const std::size_t skipped = literal + has_literal;
    const auto copy = load<std::uint32_t>(in + skipped);
    const Tag& tag = tags[copy & 0xFFU];
    const std::size_t offset = tag.offset + ((copy >> 8U) & tag.offset_mask);
    char* to = out + literal;
    if (literal <= short_length && in + skipped < in_end && offset >= tag.length &&
        std::cmp_less_equal(offset, to - start)) [[likely]] {
      copy_short(out, in + 1);
      copy_short(to, to - offset);
      in += skipped + 1 + (copy & 3U);
      out = to + tag.length;
      continue;
    }
    const char* moved_in = in;
    char* moved_out = out;
    if (!decode_element(moved_in, in_end, moved_out, plain)) return false;
    in = moved_in;
    out = moved_out;
  }
  return in == in_end && out == out_end;
}

}  // namespace sheaf::lake

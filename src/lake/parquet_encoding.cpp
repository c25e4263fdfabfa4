#include "lake/parquet_encoding.h"

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "lake/page.h"

namespace sheaf::lake {
namespace {

/// Any width up to 64.
SHEAF_INLINE std::uint64_t packed_at(const char* bytes, std::size_t index, unsigned width) {
  __extension__ using Wide = unsigned __int128;
  const std::size_t bit = index * width;
  return static_cast<std::uint64_t>((load<Wide>(bytes + (bit / 8)) >> (bit % 8)) & ((Wide{1} << width) - 1));
}

/// Unpacks numbers of one width eight at a time, which is as many bytes as the width has bits.
class Unpacker {
 public:
  explicit Unpacker(unsigned width) : width_(width) {
    for (unsigned i = 0; i < 8; ++i) {
      const unsigned bit = i * width;
      const unsigned byte = (bit / 8) - (i < 4 ? 0 : width / 2);
      shuffles_[i] = (byte * 0x0101'0101U) + 0x0302'0100U;
      factors_[i] = 1U << (7 - (bit % 8));
    }
  }

  void unpack(const char* bytes, std::size_t groups, std::uint32_t* __restrict out) const {
    constexpr unsigned widest_in_lane = 25;
    const unsigned width = width_;
    if (width > widest_in_lane) {
      for (std::size_t i = 0; i < groups * 8; ++i) out[i] = static_cast<std::uint32_t>(packed_at(bytes, i, width));
      return;
    }
    // Each lane gets the four bytes that hold its number. A product lines them up, since SSE has no shift by lane.
    const auto vector = [](const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); };
    const __m128i mask = _mm_set1_epi32(static_cast<int>((1U << width) - 1));
    const auto half = [&](const char* from, std::size_t first, std::uint32_t* to) {
      const __m128i lanes = _mm_shuffle_epi8(vector(from), vector(&shuffles_[first]));
      const __m128i aligned = _mm_srli_epi32(_mm_mullo_epi32(lanes, vector(&factors_[first])), 7);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm_and_si128(aligned, mask));
    };
    for (std::size_t group = 0; group < groups; ++group, bytes += width, out += 8) {
      half(bytes, 0, out);
      half(bytes + (width / 2), 4, out + 4);
    }
  }

 private:
  unsigned width_;
  std::array<std::uint32_t, 8> shuffles_{};
  std::array<std::uint32_t, 8> factors_{};
};

/// Calls `repeated(first, count, value)` and `packed(first, count, bytes)` for the runs that hold `count` numbers.
template <class Repeated, class Packed>
void for_each_run(std::string_view bytes, unsigned width, std::size_t count, const Repeated& repeated,
                  const Packed& packed) {
  ByteCursor in(bytes);
  for (std::size_t done = 0; done < count;) {
    const std::uint64_t head = in.varint();
    std::size_t size = std::min<std::uint64_t>(head >> 1U, count - done);
    if ((head & 1U) != 0) {
      // A writer may leave out the unused end of the last run.
      size = std::min(size * 8, count - done);
      packed(done, size, in.take(((size * width) + 7) / 8).data());
    } else {
      const std::size_t value_bytes = (width + 7) / 8;
      repeated(done, size, static_cast<std::uint32_t>(packed_at(in.take(value_bytes).data(), 0, 8 * value_bytes)));
    }
    done += size;
  }
}

/// Sets in `bits`, from bit `first` on, those of the low `count` bits of `word` that are set. `count` is not 0.
void add_bits(std::uint64_t* bits, std::size_t first, std::uint64_t word, std::size_t count) {
  word &= ~std::uint64_t{0} >> (64 - count);
  bits[first / 64] |= word << (first % 64);
  if (first % 64 != 0) bits[(first / 64) + 1] |= word >> (64 - (first % 64));
}

std::size_t length_at(const Buffer& lengths, std::size_t index) {
  const auto length = static_cast<std::int32_t>(lengths.as<std::int64_t>()[index]);
  if (length < 0) throw Damage{"a string has a negative length"};
  return static_cast<std::size_t>(length);
}

/// Each string starts with a part of the one before it.
Buffer decode_front_coded(ByteCursor in, std::size_t count, StringView* out) {
  const Buffer prefixes = decode_deltas(in, count);
  const Buffer suffixes = decode_deltas(in, count);
  std::size_t total = 0;
  for (std::size_t i = 0, previous = 0, left = in.rest().size(); i < count; ++i) {
    if (length_at(prefixes, i) > previous) throw Damage{"a string shares more than the one before it has"};
    if (length_at(suffixes, i) > left) throw Damage{cut_short};
    left -= length_at(suffixes, i);
    previous = length_at(prefixes, i) + length_at(suffixes, i);
    total += previous;
  }
  Buffer joined = Buffer::of_bytes(total);
  char* next = joined.as<char>();
  const char* previous = next;
  for (std::size_t i = 0; i < count; ++i) {
    char* end = std::copy_n(previous, length_at(prefixes, i), next);
    end = std::ranges::copy(in.take(length_at(suffixes, i)), end).out;
    out[i] = StringView({next, end});
    previous = std::exchange(next, end);
  }
  return joined;
}

}  // namespace

std::uint64_t ByteCursor::varint() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const std::uint8_t next = byte();
    value |= std::uint64_t{next & 0x7FU} << shift;
    if (next < 0x80) return value;
  }
  throw Damage{"a number is too long"};
}

std::int64_t ByteCursor::zigzag() {
  const std::uint64_t value = varint();
  return static_cast<std::int64_t>((value >> 1U) ^ (0 - (value & 1U)));
}

std::string_view ByteCursor::take_sized() { return take(load<std::uint32_t>(take(4).data())); }

Buffer decode_runs(std::string_view bytes, unsigned width, std::size_t count) {
  if (width > 32) throw Damage{"dictionary indexes are wider than 32 bits"};
  Buffer numbers = Buffer::of<std::uint32_t>(count);
  auto* out = numbers.as<std::uint32_t>();
  const Unpacker unpacker(width);
  for_each_run(
      bytes, width, count,
      [&](std::size_t first, std::size_t size, std::uint32_t value) { std::fill_n(out + first, size, value); },
      [&](std::size_t first, std::size_t size, const char* packed) {
        unpacker.unpack(packed, (size + 7) / 8, out + first);
      });
  return numbers;
}

Presence decode_presence(std::string_view levels, PageEncoding encoding, std::size_t rows) {
  Presence presence{.validity = Buffer::of_zeros<std::uint64_t>(bitmap_words(rows))};
  auto* bits = presence.validity.as<std::uint64_t>();
  if (encoding == PageEncoding::BitPacked) {
    for (std::size_t row = 0; row < rows; ++row) {
      if (((static_cast<unsigned char>(levels[row / 8]) << (row % 8)) & 0x80U) != 0) set_bit(bits, row);
    }
  } else {
    const auto add = [&](std::size_t first, std::size_t size, const auto& word_at) {
      for (std::size_t done = 0; done < size; done += 64) {
        add_bits(bits, first + done, word_at(done / 64), std::min<std::size_t>(64, size - done));
      }
    };
    for_each_run(
        levels, 1, rows,
        [&](std::size_t first, std::size_t size, std::uint32_t level) {
          if (level > 1) throw Damage{"a definition level is too high"};
          if (level == 1) add(first, size, [](std::size_t /*word*/) { return ~std::uint64_t{0}; });
        },
        [&](std::size_t first, std::size_t size, const char* packed) {
          add(first, size, [&](std::size_t word) { return load<std::uint64_t>(packed, word); });
        });
  }
  for (std::size_t word = 0; word < bitmap_words(rows); ++word) {
    presence.count += static_cast<std::size_t>(std::popcount(bits[word]));
  }
  if (presence.count == rows) presence.validity = {};
  return presence;
}

Buffer decode_deltas(ByteCursor& in, std::size_t count) {
  const std::uint64_t block = in.varint();
  const std::uint64_t parts = in.varint();
  const std::uint64_t total = in.varint();
  auto value = static_cast<std::uint64_t>(in.zigzag());
  if (block == 0 || block > std::numeric_limits<std::uint32_t>::max() || parts == 0 || block % parts != 0 ||
      block / parts % 8 != 0 || total != count) {
    throw Damage{"the header of a delta-encoded page is damaged"};
  }
  const std::size_t part_size = block / parts;
  Buffer numbers = Buffer::of<std::uint64_t>(count);
  auto* __restrict out = numbers.as<std::uint64_t>();
  out[0] = value;
  for (std::size_t done = 1; done < count;) {
    const auto least = static_cast<std::uint64_t>(in.zigzag());
    for (const char part : in.take(parts)) {
      if (done == count) break;
      const unsigned width = static_cast<unsigned char>(part);
      if (width > 64) throw Damage{"deltas are wider than 64 bits"};
      const std::size_t size = std::min(part_size, count - done);
      const std::size_t padded = std::min(part_size * width / 8, in.rest().size());
      const char* packed = in.take(std::max(padded, ((size * width) + 7) / 8)).data();
      for (std::size_t i = 0; i < size; ++i) out[done + i] = value += least + packed_at(packed, i, width);
      done += size;
    }
  }
  return numbers;
}

Buffer join_byte_streams(std::string_view bytes, std::size_t width, std::size_t count) {
  if (bytes.size() != width * count) throw Damage{"the byte streams of a page have the wrong length"};
  Buffer plain = Buffer::of_bytes(bytes.size());
  const auto join = [in = bytes.data(), out = plain.as<char>(), count](auto streams) {
    const char* __restrict from = in;
    char* __restrict to = out;
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t stream = 0; stream < streams; ++stream) to[(i * streams) + stream] = from[(stream * count) + i];
    }
  };
  if (width == 4) {
    join(std::integral_constant<std::size_t, 4>());
  } else if (width == 8) {
    join(std::integral_constant<std::size_t, 8>());
  } else {
    join(width);
  }
  return plain;
}

Buffer decode_byte_arrays(std::string_view bytes, PageEncoding encoding, std::size_t fixed_length, std::size_t count,
                          StringView* out) {
  Buffer joined;
  if (encoding == PageEncoding::ByteStreamSplit && fixed_length != 0) {
    joined = join_byte_streams(bytes, fixed_length, count);
    bytes = {joined.as<char>(), bytes.size()};
    encoding = PageEncoding::Plain;
  }
  ByteCursor in(bytes);
  if (encoding == PageEncoding::Plain && fixed_length != 0) {
    for (std::size_t i = 0; i < count; ++i) out[i] = StringView(in.take(fixed_length));
  } else if (encoding == PageEncoding::Plain) {
    for (std::size_t i = 0; i < count; ++i) out[i] = StringView(in.take_sized());
  } else if (encoding == PageEncoding::DeltaLengthByteArray) {
    const Buffer lengths = decode_deltas(in, count);
    for (std::size_t i = 0; i < count; ++i) out[i] = StringView(in.take(length_at(lengths, i)));
  } else if (encoding == PageEncoding::DeltaByteArray) {
    return decode_front_coded(in, count, out);
  } else {
    throw Damage{"a page has an encoding that its type cannot have"};
  }
  return joined;
}

}  // namespace sheaf::lake

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "vector/vector.h"

// The byte formats of Parquet pages. Every input may be read, to no meaning, 64 bytes past its end.

namespace sheaf::lake {

/// Thrown for bytes that break the format. Whoever knows the file turns it into an Error.
struct Damage {
  std::string_view problem;
};
/// The input ends within a value.
inline constexpr std::string_view cut_short = "a page is cut short";

class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw Damage{cut_short};
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::uint8_t byte() { return static_cast<std::uint8_t>(take(1)[0]); }
  std::uint64_t varint();
  std::int64_t zigzag();
  /// Bytes after their number, which takes four.
  std::string_view take_sized();

 private:
  std::string_view rest_;
};

/// The numbers are the format's.
enum class PageEncoding : std::uint8_t {
  Plain = 0,
  PlainDictionary = 2,
  Rle = 3,
  BitPacked = 4,
  DeltaBinaryPacked = 5,
  DeltaLengthByteArray = 6,
  DeltaByteArray = 7,
  RleDictionary = 8,
  ByteStreamSplit = 9,
  Unknown = 255,
};

/// Statistics as a file has them: values in the plain encoding, without a length.
struct EncodedBounds {
  std::optional<std::string> min;
  std::optional<std::string> max;
  std::optional<std::uint64_t> nulls;
};

struct PageHeader {
  enum class Kind : std::uint8_t { Data, Dictionary, DataV2, Other };
  Kind kind = Kind::Other;
  PageEncoding encoding = PageEncoding::Plain;
  PageEncoding level_encoding = PageEncoding::Rle;
  bool is_compressed = true;
  std::uint32_t stored_bytes = 0;
  std::uint32_t plain_bytes = 0;
  std::uint32_t values = 0;  ///< Nulls included.
  /// Of a version 2 page, where they come first and are never compressed.
  std::uint32_t repetition_bytes = 0;
  std::uint32_t definition_bytes = 0;
  std::optional<std::uint32_t> checksum;
  EncodedBounds bounds;
};
PageHeader read_page_header(ByteCursor& in);

/// `count` numbers of `width` bits, in runs that are repeated or bit-packed.
Buffer decode_runs(std::string_view bytes, unsigned width, std::size_t count);

struct Presence {
  Buffer validity;  ///< Absent if no row is null.
  std::size_t count = 0;
};
/// From the definition levels of a column that is not nested.
Presence decode_presence(std::string_view levels, PageEncoding encoding, std::size_t rows);

/// As 64-bit integers. Those of a 32-bit column are right in their low halves.
Buffer decode_deltas(ByteCursor& in, std::size_t count);
/// BYTE_STREAM_SPLIT to plain.
Buffer join_byte_streams(std::string_view bytes, std::size_t width, std::size_t count);

/// Sets `count` views from a page of byte arrays, which have `fixed_length` unless that is 0. They point into `bytes`,
/// or else into the buffer that is returned.
Buffer decode_byte_arrays(std::string_view bytes, PageEncoding encoding, std::size_t fixed_length, std::size_t count,
                          StringView* out);

}  // namespace sheaf::lake

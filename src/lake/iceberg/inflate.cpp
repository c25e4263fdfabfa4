#include "lake/iceberg/inflate.h"

#include <arrow/result.h>
#include <arrow/util/compression.h>
#include <fmt/format.h>

#include <algorithm>

#include "lake/file_system.h"
#include "lake/iceberg/json.h"

namespace sheaf::lake::iceberg {
namespace {

[[noreturn]] void damaged() { throw Malformed{"its compressed data is damaged"}; }

[[noreturn]] void too_large() {
  throw Malformed{fmt::format("it inflates to more than {} MiB", largest_metadata >> 20U), status::limit_exceeded};
}

template <class T>
T take(arrow::Result<T> result) {
  if (!result.ok()) damaged();
  return std::move(result).ValueUnsafe();
}

const std::uint8_t* input_of(std::string_view bytes) { return reinterpret_cast<const std::uint8_t*>(bytes.data()); }
std::uint8_t* output_of(Array<char>& bytes) { return reinterpret_cast<std::uint8_t*>(bytes.data()); }

/// Snappy cannot stream, but starts with the length.
Array<char> inflate_snappy(std::string_view stored) {
  std::size_t size = 0;
  for (std::size_t at = 0; at < std::min<std::size_t>(stored.size(), 5); ++at) {
    size |= std::size_t{input_of(stored)[at] & 0x7FU} << (7 * at);
    if (input_of(stored)[at] < 0x80) break;
  }
  if (size > largest_metadata) too_large();
  Array<char> plain(size);
  const auto codec = take(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  const auto made = take(codec->Decompress(std::ssize(stored), input_of(stored), std::ssize(plain), output_of(plain)));
  if (made != std::ssize(plain)) damaged();
  return plain;
}

std::shared_ptr<arrow::util::Decompressor> stream_of(Codec codec) {
  if (codec == Codec::Zstandard) {
    return take(take(arrow::util::Codec::Create(arrow::Compression::ZSTD))->MakeDecompressor());
  }
  arrow::util::GZipCodecOptions options;
  options.gzip_format = codec == Codec::Gzip ? arrow::util::GZipFormat::GZIP : arrow::util::GZipFormat::DEFLATE;
  return take(take(arrow::util::Codec::Create(arrow::Compression::GZIP, options))->MakeDecompressor());
}

}  // namespace

Array<char> inflate(Codec codec, std::string_view stored) {
  if (codec == Codec::Snappy) return inflate_snappy(stored);
  const auto stream = stream_of(codec);
  Array<char> plain(std::min(largest_metadata, (4 * stored.size()) + 1024));
  std::size_t size = 0;
  while (true) {
    if (size == largest_metadata) too_large();
    if (size == plain.size()) plain.resize(std::min(largest_metadata, 2 * size));
    const auto step = take(stream->Decompress(std::ssize(stored), input_of(stored),
                                              static_cast<std::int64_t>(plain.size() - size), output_of(plain) + size));
    stored.remove_prefix(static_cast<std::size_t>(step.bytes_read));
    size += static_cast<std::size_t>(step.bytes_written);
    if (stream->IsFinished()) {
      // Some writers leave a part of zlib's checksum after raw deflate data. The others may have several frames.
      if (stored.empty() || codec == Codec::Deflate) break;
      if (!stream->Reset().ok()) damaged();
    } else if (step.bytes_read == 0 && step.bytes_written == 0) {
      damaged();
    }
  }
  plain.resize(size);
  return plain;
}

}  // namespace sheaf::lake::iceberg

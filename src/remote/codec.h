#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/check.h"
#include "sheaf/wire.h"
#include "vector/vector.h"

// Values, vectors and errors to a Message and back. docs/storage-service.md describes the format.

namespace sheaf::remote {

/// Throws `status::protocol_violation`.
[[noreturn]] void refuse(std::string_view what);

inline void require(bool holds, std::string_view what) {
  if (!holds) [[unlikely]] {
    refuse(what);
  }
}

/// What one direction of one stream has carried, and need not carry again: types and recurring dictionaries. Each end
/// keeps one. So messages must be decoded whole, in the order in which they were encoded, and none may be left out: a
/// message that fails to encode or decode ends the stream, unless `Encoder::discard` has taken it back.
struct StreamMemory {
  std::vector<Type> types;
  std::vector<VectorPtr> dictionaries;
};

/// Builds one message. Large buffers go in by shared ownership, so they must not change afterwards.
class Encoder {
 public:
  explicit Encoder(StreamMemory& memory);

  Encoder& number(std::uint64_t number);
  Encoder& text(std::string_view text);
  Encoder& type(const Type& type);
  Encoder& fields(std::span<const Field> fields);
  Encoder& value(const Value& value);
  Encoder& error(const Error& error);
  /// All of its rows must have meaning. Its encoding survives, but for a slice, which arrives as the rows that it
  /// covers, and a dictionary that is larger than its rows and does not recur.
  Encoder& vector(const VectorPtr& vector);
  Encoder& chunk(const Chunk& chunk);
  /// `buffer` keeps the bytes alive.
  Encoder& bytes(const Buffer& buffer, std::size_t size);

  [[nodiscard]] Message finish();
  /// Forgets all that was added, in `memory` too.
  void discard() noexcept;

 private:
  friend class VectorEncoder;
  void describe(const Type& type);

  StreamMemory& memory_;
  StreamMemory before_;
  Message message_;
};

/// Reads a message in the order in which it was built, and refuses whatever an Encoder does not make. Vectors borrow
/// the message's buffers, and are safe to read: every offset, index and table number in them is in range. Whether
/// the identities of nodes and edges are those of some graph is for the caller to check.
class Decoder {
 public:
  Decoder(Message message, StreamMemory& memory);

  std::uint64_t number();
  /// A number that must be below `limit`.
  std::uint32_t below(std::uint64_t limit);
  bool flag() { return below(2) != 0; }
  /// A number of items that follow, each of at least a byte.
  std::uint32_t count();
  /// Any bytes. They last as long as the decoder.
  std::string_view text();
  /// Valid UTF-8.
  std::string string();
  Type type();
  std::vector<Field> fields();
  Value value();
  Error error();
  VectorPtr vector();
  Chunk chunk();
  /// Exactly `size` bytes, aligned to 8.
  Buffer bytes(std::size_t size);

  /// Refuses a message that goes on.
  void finish() const;

 private:
  friend class VectorDecoder;
  Type described(unsigned depth);
  Value value(unsigned depth);

  StreamMemory& memory_;
  Message message_;
  std::size_t position_ = 0;
  std::size_t next_buffer_ = 0;
};

}  // namespace sheaf::remote

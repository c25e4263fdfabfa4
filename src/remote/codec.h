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

using wire::Message;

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
  static constexpr std::size_t places = 64;  ///< Of each kind. The oldest gives way.

  std::vector<Type> types;
  std::vector<VectorPtr> dictionaries;                         ///< At the receiving end.
  std::vector<std::weak_ptr<const Vector>> sent_dictionaries;  ///< At the sending end, which keeps none alive.
  std::size_t types_sent = 0;
  std::size_t dictionaries_sent = 0;
};

/// Builds one message. Large buffers go in by shared ownership, so they must not change afterwards.
class Encoder {
 public:
  /// Buffers up to this size are cheaper to copy into the header.
  static constexpr std::size_t inline_bytes = 64;

  /// The message keeps `lender` alive too: the snapshot or the result that its vectors borrow from.
  explicit Encoder(StreamMemory& memory, std::shared_ptr<const void> lender = nullptr)
      : memory_(memory), lender_(std::move(lender)) {}

  Encoder& number(std::uint64_t number);
  Encoder& text(std::string_view text);
  Encoder& strings(std::span<const std::string> strings);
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
  /// Forgets all that was added. The stream can go on, and will carry its types and dictionaries again.
  void discard() noexcept;

 private:
  friend class VectorEncoder;
  void describe(const Type& type);
  void describe(std::span<const Field> fields);

  StreamMemory& memory_;
  std::shared_ptr<const void> lender_;
  Message message_;
};

/// Reads a message in the order in which it was built, and refuses whatever an Encoder does not make. Vectors borrow
/// the message's buffers, and are safe to read: every offset, index and table number in them is in range. Whether
/// the identities of nodes and edges are those of some graph is for the caller to check.
class Decoder {
 public:
  Decoder(Message message, StreamMemory& memory) : memory_(memory), message_(std::move(message)) {}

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
  std::vector<std::string> strings();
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
  std::string_view take(std::uint64_t size);
  Buffer take_buffer(std::size_t size, std::size_t alignment);
  Type described(unsigned depth, std::size_t& parts);
  Type described_element(TypeId id, unsigned depth, std::size_t& parts);
  std::vector<Field> described_fields(unsigned depth, std::size_t& parts);
  Value value(unsigned depth);
  Record record(unsigned depth);
  List list(unsigned depth);

  StreamMemory& memory_;
  Message message_;
  std::size_t position_ = 0;
  std::size_t next_buffer_ = 0;
};

}  // namespace sheaf::remote

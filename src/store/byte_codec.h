#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/cell.h"

// The encoding of change records, and of the lists and records in cells. docs/storage.md describes it.

namespace sheaf {

class ByteWriter {
 public:
  explicit ByteWriter(std::string& out) : out_(out) {}

  void number(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7U) out_.push_back(static_cast<char>(number | 0x80U));
    out_.push_back(static_cast<char>(number));
  }
  void text(std::string_view text);
  void type(const Type& type);
  void cell(const Cell& cell);
  /// As its cell. Throws for a value that no property can hold.
  void value(const Value& value, unsigned depth = 0);

 private:
  std::string& out_;
};

/// Throws `status::corrupt_database` for bytes that ByteWriter does not make.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  std::uint64_t number();
  /// A number that must be below `limit`.
  std::uint32_t below(std::uint64_t limit);
  /// A number of items that follow, each of at least a byte.
  std::uint32_t count() { return below(rest_.size()); }
  std::string_view text();
  Type type();
  /// It borrows from the input.
  Cell cell();
  Value value() { return cell().value(); }
  /// The list or record that all the bytes make up.
  Value members(TypeId type);

  [[noreturn]] static void refuse();

 private:
  std::string_view take(std::uint64_t size);
  std::string_view rest_;
};

}  // namespace sheaf

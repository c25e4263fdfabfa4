#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/memory.h"

namespace sheaf {

/// A string in 16 bytes: Arrow's view layout, with a pointer in place of the buffer index and offset.
/// Up to 12 bytes are held inline and zero-padded; longer text lives in memory that the vector keeps alive.
class StringView {
 public:
  static constexpr std::uint32_t inline_capacity = 12;

  StringView() = default;  // Uninitialized, like a number; `StringView{}` is the empty string.
  /// It is put together in registers, since reading a word back from several smaller stores stalls.
  explicit StringView(std::string_view text) {
    const char* data = text.data();
    const std::uint64_t size = static_cast<std::uint32_t>(text.size());
    const auto four_at = [data](std::size_t place) {
      std::uint32_t bytes = 0;
      std::memcpy(&bytes, data + place, sizeof bytes);
      return std::uint64_t{bytes};
    };
    std::uint64_t prefix = 0;
    std::uint64_t rest = 0;
    if (size > inline_capacity) {
      prefix = four_at(0);
      rest = std::bit_cast<std::uint64_t>(data);
    } else if (size >= 8) {
      prefix = four_at(0);
      rest = four_at(4) | (four_at(size - 4) << (8 * (size - 8)));
    } else if (size >= 4) {
      prefix = four_at(0);
      rest = four_at(size - 4) >> (8 * (8 - size));
    } else if (size > 0) {
      const auto byte_at = [data](std::size_t place) {
        return std::uint64_t{static_cast<unsigned char>(data[place])} << (8 * place);
      };
      prefix = byte_at(0) | byte_at(size / 2) | byte_at(size - 1);
    }
    const std::uint64_t first = size | (prefix << 32U);
    std::memcpy(static_cast<void*>(this), &first, sizeof first);
    std::memcpy(bytes_ + 4, &rest, sizeof rest);
  }

  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool is_inline() const { return size_ <= inline_capacity; }
  /// Points into this object when inline, so never take it from a copy that is about to die.
  [[nodiscard]] const char* data() const& {
    // Without a branch, since a column's strings are often a mix of both kinds.
    const std::uint64_t outside = -static_cast<std::uint64_t>(!is_inline());
    return reinterpret_cast<const char*>((tail() & outside) | (reinterpret_cast<std::uint64_t>(bytes_) & ~outside));
  }
  [[nodiscard]] std::string_view view() const& { return {data(), size_}; }
  [[nodiscard]] const char* data() const&& = delete;
  [[nodiscard]] std::string_view view() const&& = delete;

  /// The size and first four bytes, and the rest of an inline string.
  [[nodiscard]] std::uint64_t head() const { return word(0); }
  [[nodiscard]] std::uint64_t tail() const { return word(8); }

  bool operator==(const StringView& other) const {
    if (head() != other.head()) return false;
    return tail() == other.tail() || (!is_inline() && std::memcmp(data(), other.data(), size_) == 0);
  }
  /// By bytes, which for UTF-8 is by code points.
  std::strong_ordering operator<=>(const StringView& other) const {
    const auto prefix = [](const StringView& text) { return __builtin_bswap32(text.head() >> 32U); };
    return prefix(*this) != prefix(other) ? prefix(*this) <=> prefix(other) : view() <=> other.view();
  }

 private:
  [[nodiscard]] std::uint64_t word(std::size_t offset) const {
    std::uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(this) + offset, sizeof value);
    return value;
  }

  alignas(8) std::uint32_t size_;
  char bytes_[inline_capacity];  // NOLINT(modernize-avoid-c-arrays)
};
static_assert(sizeof(StringView) == 16);

/// Append-only memory for the long strings of vectors. Addresses are stable.
class StringHeap {
 public:
  char* allocate(std::size_t bytes) {
    if (bytes > left_) grow(bytes);
    left_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }
  StringView add(std::string_view text) {
    if (text.size() <= StringView::inline_capacity) return StringView(text);
    char* copy = allocate(text.size());
    std::memcpy(copy, text.data(), text.size());
    return StringView({copy, text.size()});
  }
  /// A vector that points into this heap holds these.
  [[nodiscard]] const std::vector<Buffer>& blocks() const { return blocks_; }

 private:
  void grow(std::size_t bytes);
  std::vector<Buffer> blocks_;
  char* next_ = nullptr;
  std::size_t left_ = 0;
};

}  // namespace sheaf

#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

// Searching and measuring valid UTF-8.

namespace sheaf::text {

constexpr bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

inline std::size_t count_characters(std::string_view text) {
  constexpr std::uint64_t high_bits = 0x8080808080808080ULL;
  std::size_t continuations = 0;
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    continuations += std::popcount(word & ~(word << 1U) & high_bits);
  }
  for (; at < text.size(); ++at) continuations += static_cast<std::size_t>(!starts_character(text[at]));
  return text.size() - continuations;
}

/// The bytes in the first `count` characters, or in all if there are fewer.
inline std::size_t bytes_of_first(std::string_view text, std::uint64_t count) {
  std::size_t at = 0;
  for (; at < text.size(); ++at) {
    if (starts_character(text[at]) && count-- == 0) break;
  }
  return at;
}

inline std::size_t bytes_of_last(std::string_view text, std::uint64_t count) {
  std::size_t at = text.size();
  while (at > 0 && count > 0) count -= static_cast<std::uint64_t>(starts_character(text[--at]));
  return text.size() - at;
}

/// Tests 16 places at once for the first and the last byte of `part`, and compares the rest only where both match.
/// The library's searches spend longer on setting up than this does on a typical property.
inline bool contains(std::string_view text, std::string_view part) {
  if (part.empty() || part.size() > text.size()) return part.empty();
  using Block = char __attribute__((vector_size(16)));
  using Words = std::uint64_t __attribute__((vector_size(16)));
  const std::size_t places = text.size() - part.size() + 1;
  const char* firsts = text.data();
  const char* lasts = firsts + part.size() - 1;
  const auto matches = [&](std::size_t at) { return std::memcmp(firsts + at, part.data(), part.size()) == 0; };

  if (places < sizeof(Block)) {
    for (std::size_t at = 0; at < places; ++at) {
      if (((firsts[at] == part.front()) & (lasts[at] == part.back())) && matches(at)) return true;
    }
    return false;
  }
  for (std::size_t next = 0; next < places; next += sizeof(Block)) {
    const std::size_t at = next + sizeof(Block) <= places ? next : places - sizeof(Block);
    Block first;
    Block last;
    std::memcpy(&first, firsts + at, sizeof first);
    std::memcpy(&last, lasts + at, sizeof last);
    const auto hits = std::bit_cast<Words>((first == part.front()) & (last == part.back()));
    // Byte i of the first word becomes bit 8i, and byte i of the second bit 8i + 1.
    constexpr std::uint64_t low_bits = 0x0101010101010101ULL;
    for (std::uint64_t bits = (hits[0] & low_bits) | (hits[1] & (low_bits << 1U)); bits != 0; bits &= bits - 1) {
      const auto bit = static_cast<std::size_t>(std::countr_zero(bits));
      if (matches(at + (bit / 8) + (bit % 8 * 8))) return true;
    }
  }
  return false;
}

}  // namespace sheaf::text

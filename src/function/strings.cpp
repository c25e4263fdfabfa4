#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "function/library.h"
#include "function/text.h"

namespace sheaf {
namespace {

using Integer = std::int64_t;
using Text = std::string_view;

/// New text of `size` bytes, which `write(char*)` fills in.
template <class Write>
StringView make_text(StringHeap& heap, std::size_t size, Write write) {
  std::array<char, StringView::inline_capacity> small{};
  char* out = size <= small.size() ? small.data() : heap.allocate(size);
  write(out);
  return StringView({out, size});
}

struct CharLength {
  static Integer call(const StringView& text) { return static_cast<Integer>(text::count_characters(text.view())); }
  static Integer call_ascii(const StringView& text) { return text.size(); }
};

struct OctetLength {
  static Integer call(const StringView& text) { return text.size(); }
};

using Block = signed char __attribute__((vector_size(16)));
using Words = std::uint64_t __attribute__((vector_size(16)));

bool is_ascii_block(Block bytes) {
  const auto words = std::bit_cast<Words>(bytes);
  return ((words[0] | words[1]) & 0x8080808080808080ULL) == 0;
}

/// Maps each character to one character.
template <bool Upper>
struct MapCase {
  static Block map_ascii(Block bytes) {
    return bytes ^ ((bytes >= (Upper ? 'a' : 'A')) & (bytes <= (Upper ? 'z' : 'Z')) & 0x20);
  }

  /// Maps 16 bytes at a time as if they were ASCII, and starts again if they were not.
  SHEAF_INLINE static StringView call(StringHeap& heap, const StringView& text) {
    if (text.is_inline()) {
      // Neither the size nor the padding looks like a letter.
      const auto bytes = std::bit_cast<Block>(text);
      return is_ascii_block(bytes) ? std::bit_cast<StringView>(map_ascii(bytes)) : map_unicode(heap, text.view());
    }
    const std::size_t size = text.size();
    const char* in = text.data();
    char* out = heap.allocate(size);
    Block seen{};
    if (size < sizeof(Block)) {
      std::array<std::uint64_t, 2> halves{};
      std::memcpy(halves.data(), in, 8);
      std::memcpy(&halves[1], in + size - 8, 8);
      seen = std::bit_cast<Block>(Words{halves[0], halves[1]});
      halves = std::bit_cast<decltype(halves)>(map_ascii(seen));
      std::memcpy(out + size - 8, &halves[1], 8);
      std::memcpy(out, halves.data(), 8);
    } else {
      for (std::size_t next = 0; next < size; next += sizeof(Block)) {
        const std::size_t at = std::min(next, size - sizeof(Block));
        Block bytes;
        std::memcpy(&bytes, in + at, sizeof bytes);
        seen |= bytes;
        bytes = map_ascii(bytes);
        std::memcpy(out + at, &bytes, sizeof bytes);
      }
    }
    return is_ascii_block(seen) ? StringView({out, size}) : map_unicode(heap, text.view());
  }

  [[gnu::noinline]] static StringView map_unicode(StringHeap& heap, Text text) {
    std::size_t size = 0;
    for_each_mapped(text, [&](Text character) { size += character.size(); });
    return make_text(heap, size, [text](char* out) {
      for_each_mapped(text, [&](Text character) { out += character.copy(out, character.size()); });
    });
  }

  static void for_each_mapped(Text text, auto visit) {
    while (!text.empty()) {
      if (const char c = text.front(); static_cast<unsigned char>(c) < 0x80) {
        const char mapped = static_cast<unsigned char>(c - (Upper ? 'a' : 'A')) < 26 ? static_cast<char>(c ^ 0x20) : c;
        visit(Text(&mapped, 1));
        text.remove_prefix(1);
        continue;
      }
      utf8proc_int32_t code_point = 0;
      const auto length =
          utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code_point);
      check(length > 0, "a string is not valid UTF-8");
      text.remove_prefix(static_cast<std::size_t>(length));
      std::array<utf8proc_uint8_t, 4> bytes{};
      const auto size =
          utf8proc_encode_char(Upper ? utf8proc_toupper(code_point) : utf8proc_tolower(code_point), bytes.data());
      visit(Text(reinterpret_cast<const char*>(bytes.data()), static_cast<std::size_t>(size)));
    }
  }
};

struct Concatenate {
  static StringView call(StringHeap& heap, const StringView& left, const StringView& right) {
    const std::size_t size = std::size_t{left.size()} + right.size();
    if (size <= StringView::inline_capacity) {
      // Both are inline and zero-padded, so the result can be put together in registers.
      using Bits = unsigned __int128;
      const Bits appended = (std::bit_cast<Bits>(right) >> 32U) << (8 * left.size());
      return std::bit_cast<StringView>((std::bit_cast<Bits>(left) + right.size()) | (appended << 32U));
    }
    char* out = heap.allocate(size);
    std::memcpy(out, left.data(), left.size());
    std::memcpy(out + left.size(), right.data(), right.size());
    return StringView({out, size});
  }
};

Error negative_length(Integer length) {
  return {status::substring_error, fmt::format("the length of a substring cannot be {}", length)};
}

struct Left {
  static Checked<Text> call(Text text, Integer count) {
    return {text.substr(0, text::bytes_of_first(text, count)), count < 0};
  }
  static Checked<Text> call_ascii(Text text, Integer count) { return {text.substr(0, count), count < 0}; }
  static Error explain(Text /*text*/, Integer count) { return negative_length(count); }
};

struct Right : Left {
  static Checked<Text> call(Text text, Integer count) {
    return {text.substr(text.size() - text::bytes_of_last(text, count)), count < 0};
  }
  static Checked<Text> call_ascii(Text text, Integer count) {
    return {text.substr(text.size() - std::min<std::size_t>(count, text.size())), count < 0};
  }
};

/// A negative start counts from the end.
struct SubstringToEnd {
  static std::size_t skipped(Integer start) { return static_cast<std::size_t>(std::max<Integer>(start, 1) - 1); }
  static std::size_t from_end(Integer start) { return -static_cast<std::size_t>(start); }
  static Text call(Text text, Integer start) {
    return text.substr(start < 0 ? text.size() - text::bytes_of_last(text, from_end(start))
                                 : text::bytes_of_first(text, skipped(start)));
  }
  static Text call_ascii(Text text, Integer start) {
    return text.substr(start < 0 ? text.size() - std::min(from_end(start), text.size())
                                 : std::min(skipped(start), text.size()));
  }
};

/// As in SQL, place 0 is before the first character and counts towards the length.
struct Substring {
  static Integer kept(Integer start, Integer length) { return start == 0 && length > 0 ? length - 1 : length; }
  static Checked<Text> call(Text text, Integer start, Integer length) {
    return Left::call(SubstringToEnd::call(text, start), kept(start, length));
  }
  static Checked<Text> call_ascii(Text text, Integer start, Integer length) {
    return Left::call_ascii(SubstringToEnd::call_ascii(text, start), kept(start, length));
  }
  static Error explain(Text /*text*/, Integer /*start*/, Integer length) { return negative_length(length); }
};

template <bool Leading, bool Trailing>
struct TrimCharacters {
  static Text call(Text text, Text characters) {
    while (Leading && !text.empty()) {
      const Text first = text.substr(0, text::bytes_of_first(text, 1));
      if (!text::contains(characters, first)) break;
      text.remove_prefix(first.size());
    }
    while (Trailing && !text.empty()) {
      const Text last = text.substr(text.size() - text::bytes_of_last(text, 1));
      if (!text::contains(characters, last)) break;
      text.remove_suffix(last.size());
    }
    return text;
  }
};

template <bool Leading, bool Trailing>
struct TrimSpaces {
  static Text call(Text text) { return TrimCharacters<Leading, Trailing>::call(text, " "); }
};

struct Contains {
  /// An inline string is tested in a register for the first and the last byte of `part`, which rules most rows out.
  SHEAF_INLINE static bool call(const StringView& text, const StringView& part) {
    const Text wanted = part.view();
    if (text.is_inline() && wanted.size() - 1 < StringView::inline_capacity) {
      using Bits = unsigned __int128;
      const auto bytes = std::bit_cast<Block>(text);
      const auto firsts = std::bit_cast<Bits>(bytes == static_cast<signed char>(wanted.front()));
      const auto lasts = std::bit_cast<Bits>(bytes == static_cast<signed char>(wanted.back()));
      if ((firsts & (lasts >> (8 * (wanted.size() - 1)))) == 0) return false;
    }
    return text::contains(text.view(), wanted);
  }
};

struct StartsWith {
  /// Most rows are decided by the four bytes that every view holds inline.
  static bool call(const StringView& text, const StringView& start) {
    const std::uint64_t mask = (std::uint64_t{1} << (8 * std::min(start.size(), 4U))) - 1;
    const bool likely = (text.size() >= start.size()) & ((((text.head() ^ start.head()) >> 32U) & mask) == 0);
    if (start.size() <= 4) return likely;
    return likely && std::memcmp(text.data(), start.data(), start.size()) == 0;
  }
};

struct EndsWith {
  static bool call(Text text, Text end) {
    if (end.empty() || end.size() > text.size()) return end.empty();
    const char* tail = text.data() + text.size() - end.size();
    const bool likely = (tail[0] == end.front()) & (text.back() == end.back());
    if (end.size() <= 2) return likely;
    return likely && std::memcmp(tail, end.data(), end.size()) == 0;
  }
};

struct Replace {
  static StringView call(StringHeap& heap, Text text, Text old_part, Text new_part) {
    const auto for_each_piece = [&](auto visit) {
      Text rest = text;
      for (std::size_t at = 0; !old_part.empty() && (at = rest.find(old_part)) != Text::npos;) {
        visit(rest.substr(0, at));
        visit(new_part);
        rest.remove_prefix(at + old_part.size());
      }
      visit(rest);
    };
    std::size_t size = 0;
    for_each_piece([&](Text piece) { size += piece.size(); });
    return make_text(heap, size,
                     [&](char* out) { for_each_piece([&](Text piece) { out += piece.copy(out, piece.size()); }); });
  }
};

struct SplitPart {
  /// Takes the first part off `text`, and says whether another follows. With no separator, each character is a part.
  static bool take(Text& text, Text separator, Text& part) {
    part = text.substr(0, separator.empty() ? text::bytes_of_first(text, 1) : text.find(separator));
    if (part.size() == text.size()) return false;
    text.remove_prefix(part.size() + separator.size());
    return true;
  }
  static Text call(Text text, Text separator, Integer number) {
    Text part;
    if (number < 0) {
      number += 2;
      for (Text rest = text; take(rest, separator, part);) ++number;
    }
    for (bool more = true; more && number >= 1; --number) {
      more = take(text, separator, part);
      if (number == 1) return part;
    }
    return text.substr(0, 0);
  }
};

}  // namespace

void add_string_functions(Library& library) {
  library.add<Concatenate>("||");
  library.add<CharLength>("char_length", "The number of characters.");
  library.add_alias("character_length", "char_length");
  library.add<OctetLength>("octet_length", "The number of bytes; for a string, in UTF-8.");
  library.add_alias("byte_length", "octet_length");
  library.add<MapCase<true>>("upper", "In upper case.");
  library.add<MapCase<false>>("lower", "In lower case.");
  library.add_alias("toupper", "upper");
  library.add_alias("ucase", "upper");
  library.add_alias("tolower", "lower");
  library.add_alias("lcase", "lower");
  library.add<Left>("left", "The first n characters or bytes.");
  library.add<Right>("right", "The last n characters or bytes.");
  library.add<SubstringToEnd, Substring>(
      "substring",
      "The characters from a place, counted from 1, or from the end if negative, up to a length of 0 or more.");
  library.add<TrimSpaces<true, true>, TrimCharacters<true, true>>(
      "btrim", "Without spaces or zero bytes, or else any of those given, at either end.");
  library.add<TrimSpaces<true, false>, TrimCharacters<true, false>>(
      "ltrim", "Without spaces or zero bytes, or else any of those given, at the start.");
  library.add<TrimSpaces<false, true>, TrimCharacters<false, true>>(
      "rtrim", "Without spaces or zero bytes, or else any of those given, at the end.");
  library.add_alias("substr", "substring");
  library.add<TrimCharacters<true, true>>("trim");
  library.add<CharLength>("size");
  library.add<CharLength>("length");
  library.add<Contains>("contains", "Whether the second string occurs in the first.");
  library.add<StartsWith>("starts_with", "Whether the first string starts with the second.");
  library.add<EndsWith>("ends_with", "Whether the first string ends with the second.");
  library.add<Replace>("replace", "The first string, with the third in place of each occurrence of the second.");
  library.add<SplitPart>(
      "split_part",
      "The nth part between separators, counted from 1, or from the end if negative; empty if there is none.");
}

}  // namespace sheaf

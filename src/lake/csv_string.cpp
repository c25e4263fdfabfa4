#include "lake/csv_string.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "vector/scalar_text.h"

namespace sheaf::csv {
namespace {

constexpr std::uint64_t high_bits = 0x8080'8080'8080'8080;

template <class Word>
SHEAF_INLINE Word load(const void* from) {
  Word word{};
  std::memcpy(&word, from, sizeof word);
  return word;
}

/// As `StringView(text)`, without a branch on the size. Reads 12 bytes whatever the size.
SHEAF_INLINE StringView view_of_padded(std::string_view text) {
  constexpr std::size_t capacity = StringView::inline_capacity;
  static constexpr auto keep_first = [] {
    std::array<std::uint8_t, 2 * capacity> bytes{};
    std::fill_n(bytes.begin(), capacity, 0xFF);
    return bytes;
  }();
  const std::uint64_t is_long = static_cast<std::uint64_t>(static_cast<std::int64_t>(capacity - text.size()) >> 63);
  const std::uint8_t* keep = &keep_first[(capacity - text.size()) & ~is_long];
  const std::uint64_t prefix = load<std::uint32_t>(text.data()) & load<std::uint32_t>(keep);
  const std::uint64_t rest = load<std::uint64_t>(text.data() + 4) & load<std::uint64_t>(keep + 4);
  return std::bit_cast<StringView>(std::array{
      text.size() | (prefix << 32U), (rest & ~is_long) | (std::bit_cast<std::uint64_t>(text.data()) & is_long)});
}

/// Moves long strings out of the block's text, which can then be reused while it is still in the cache. A zero follows
/// each, so that the result is UTF-8 exactly if every one of them is.
std::string_view copy_long_strings(Vector& strings, std::span<const Row> rows) {
  if (rows.empty()) return {};
  auto* values = strings.data<StringView>();
  std::size_t bytes = rows.size();
  for (const Row row : rows) bytes += values[row].size();
  char* const start = strings.heap.emplace_back(Buffer::of_bytes(bytes)).as<char>();
  char* next = start;
  for (const Row row : rows) {
    const std::string_view text = values[row].view();
    for (std::size_t at = 0; at < text.size(); at += Buffer::padding) {
      std::memcpy(next + at, text.data() + at, Buffer::padding);
    }
    values[row] = std::bit_cast<StringView>(std::array{values[row].head(), std::bit_cast<std::uint64_t>(next)});
    next += text.size();
    *next++ = 0;
  }
  return {start, bytes};
}

/// Decodes only the runs of bytes outside ASCII. `text` is padded, and ends in ASCII.
bool is_mostly_ascii_utf8(std::string_view text, bool& ascii) {
  for (std::size_t at = 0; at < text.size();) {
    const std::uint64_t high = load<std::uint64_t>(text.data() + at) & high_bits;
    if (high == 0) {
      at += sizeof high;
      continue;
    }
    const std::size_t first = at + (static_cast<std::size_t>(std::countr_zero(high)) / 8);
    if (first >= text.size()) break;
    for (at = first; static_cast<unsigned char>(text[at]) >= 0x80;) ++at;
    ascii = false;
    if (!is_utf8(text.substr(first, at - first))) return false;
  }
  return true;
}

void check_utf8(const Cells& cells, Vector& strings, std::string_view long_strings) {
  strings.ascii = true;
  if (cells.ascii) return;
  const std::span values(strings.data<StringView>(), cells.rows);
  bool valid = is_mostly_ascii_utf8(long_strings, strings.ascii);
  for (const StringView& value : values) {
    const std::uint64_t if_inline = -static_cast<std::uint64_t>(value.is_inline());
    if ((((value.head() >> 32U) | value.tail()) & if_inline & high_bits) == 0) continue;
    strings.ascii = false;
    valid &= is_utf8(value.view());
  }
  if (valid) return;
  const auto bad = std::ranges::find_if_not(values, [](const StringView& value) { return is_utf8(value.view()); });
  throw Fault{.offset = cells.offset(static_cast<std::size_t>(bad - values.begin())),
              .message = fmt::format("{} is not valid UTF-8", excerpt(bad->view())),
              .hint = encoding_hint};
}

/// Points `out` into the cells' text, and lists the rows of long strings. Nulls, quotes and lengths follow no pattern,
/// so nothing branches on them. `Plain` promises no doubled quotes and no word for null.
template <bool Plain>
std::size_t view_cells(const Cells cells, std::string_view null, Vector& out, StringHeap& unescaped,
                       Row* __restrict long_rows) {
  auto* __restrict values = out.data<StringView>();
  std::size_t long_count = 0;
  for (std::size_t first = 0; first < cells.rows; first += 64) {
    std::uint64_t nulls = 0;
    for (std::size_t row = first; row < std::min<std::size_t>(first + 64, cells.rows); ++row) {
      std::string_view cell = cells[row];
      if (!Plain && cell == null) cell.remove_prefix(cell.size());
      nulls |= static_cast<std::uint64_t>(cell.empty()) << (row - first);
      const std::size_t quoted = static_cast<std::size_t>(*cell.data() == cells.quote) & (cell.size() > 1);
      std::string_view text(cell.data() + quoted, cell.size() - (2 * quoted));
      if (!Plain && quoted != 0 && text.contains(cells.quote)) {
        char* copy = unescaped.allocate(cell.size() + Buffer::padding);
        text = {copy, cells.unescape(cell, copy)};
      }
      values[row] = view_of_padded(text);
      long_rows[long_count] = static_cast<Row>(row);
      long_count += static_cast<std::size_t>(text.size() > StringView::inline_capacity);
    }
    if (nulls != 0) out.mutable_valid_bits()[first / 64] &= ~nulls;
  }
  return long_count;
}

}  // namespace

VectorPtr read_strings(const Cells& cells, std::string_view null) {
  const MutableVectorPtr out = make_flat(TypeId::String, cells.rows);
  StringHeap unescaped;
  Array<Row> long_rows(cells.rows);
  const auto view = null.empty() && !cells.has_doubled_quotes ? view_cells<true> : view_cells<false>;
  long_rows.resize(view(cells, null, *out, unescaped, long_rows.data()));
  check_utf8(cells, *out, copy_long_strings(*out, long_rows));
  return out;
}

}  // namespace sheaf::csv

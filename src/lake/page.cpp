#include "lake/page.h"

#include <algorithm>
#include <limits>

#include "vector/decimal.h"
#include "vector/short_decimal.h"

namespace sheaf::lake {
namespace {

SHEAF_VECTORIZED void store_distances(const char* __restrict words, std::size_t count, std::uint64_t least,
                                      std::size_t width, void* __restrict distances) {
  dispatch_width(width, [&]<class T>(T /*tag*/) __attribute__((always_inline)) {
    T* out = static_cast<T*>(distances);
    for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<T>(load<std::uint64_t>(words, i) - least);
  });
}

std::int64_t word_at(const Vector& flat, Row row) {
  switch (flat.type.id()) {
    case TypeId::Bool:
      return flat.data<std::uint8_t>()[row];
    case TypeId::Date:
      return flat.data<std::int32_t>()[row];
    case TypeId::Decimal: {
      const std::optional<Units> units = unpack_units(flat.data<StringView>()[row].view(), flat.type.limits().scale);
      check(units.has_value(), "a decimal has more digits than its type");
      return static_cast<std::int64_t>(units.value_or(0));
    }
    default:
      return load<std::int64_t>(flat.data<char>(), row);
  }
}

}  // namespace

Words Words::between(std::int64_t least, std::int64_t most, std::size_t count) {
  const std::uint64_t span = static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least);
  const std::size_t width = span == 0 ? 0 : std::bit_ceil((static_cast<std::size_t>(std::bit_width(span)) + 7) / 8);
  return {.distances = Buffer::of_bytes(count * width),
          .least = static_cast<std::uint64_t>(least),
          .mask = width == 0 ? 0 : ~std::uint64_t{0} >> (64 - (8 * width)),
          .width = width};
}

SHEAF_VECTORIZED WordRange range_of_words(const char* words, std::size_t count) {
  if (count == 0) return {};
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t most = std::numeric_limits<std::int64_t>::min();
  for (std::size_t i = 0; i < count; ++i) {
    const auto word = load<std::int64_t>(words, i);
    least = word < least ? word : least;
    most = word > most ? word : most;
  }
  return {least, most};
}

Words narrow_words(const char* words, std::size_t count, WordRange range, std::size_t room) {
  Words narrow = Words::between(range.least, range.most, room);
  if (narrow.width != 0) store_distances(words, count, narrow.least, narrow.width, narrow.distances.as<void>());
  return narrow;
}

Words look_up_words(const Words& dictionary, const std::uint32_t* indexes, std::size_t count, std::size_t room) {
  Words words = dictionary;
  if (words.width == 0) return words;
  words.distances = Buffer::of_bytes(room * words.width);
  dispatch_width(words.width, [&]<class T>(T /*tag*/) {
    const T* __restrict entries = dictionary.distances.as<T>();
    T* __restrict out = words.distances.as<T>();
    for (std::size_t i = 0; i < count; ++i) out[i] = entries[indexes[i]];
  });
  return words;
}

void spread_items(void* items, std::size_t width, std::size_t present, const std::uint64_t* valid, std::size_t rows) {
  const auto spread = [&]<class T>(T /*tag*/) {
    T* out = static_cast<T*>(items);
    for (std::size_t row = rows, next = present; row-- > 0;) {
      const bool is_valid = test_bit(valid, row);
      next -= is_valid ? 1 : 0;
      out[row] = is_valid ? out[next] : T{};
    }
  };
  if (width == sizeof(StringView)) {
    spread(StringView{});
  } else if (width != 0) {
    dispatch_width(width, spread);
  }
}

PageKind page_kind(const Type& type) {
  if (type.id() == TypeId::Decimal) {
    constexpr unsigned word_digits = 18;
    const TypeLimits& limits = type.limits();
    const bool is_short = limits.precision != 0 && limits.precision <= word_digits && limits.scale <= fixed_scale;
    return is_short ? PageKind::Words : PageKind::Texts;
  }
  if (has_string_layout(type.id())) return PageKind::Texts;
  return type.id() == TypeId::Null || type.id() >= TypeId::List ? PageKind::Other : PageKind::Words;
}

void Page::count_bytes(std::size_t entry_bytes) {
  const std::size_t count = rows.size();
  bytes = sizeof(Page) + entry_bytes + (count * words.width) + (validity ? count / 8 : 0) +
          (zone_offsets ? vector_bytes(*zone_offsets) : 0);
}

std::size_t vector_bytes(const Vector& flat) {
  std::size_t bytes = flat.size * value_width(flat.type.id());
  if (has_string_layout(flat.type.id())) {
    for (Row row = 0; row < flat.size; ++row) {
      const StringView& text = flat.data<StringView>()[row];
      if (!flat.is_null(row) && !text.is_inline()) bytes += text.size();
    }
  }
  for (const VectorPtr& child : flat.children) bytes += vector_bytes(*child);
  return bytes;
}

std::shared_ptr<Page> page_of(const VectorPtr& flat, RowRange rows) {
  auto page = std::make_shared<Page>();
  page->rows = rows;
  page->validity = flat->validity;
  if (page_kind(flat->type) != PageKind::Words) {
    page->entries = flat;
    page->count_bytes(vector_bytes(*flat));
    return page;
  }
  Array<std::int64_t> present;
  present.reserve(flat->size);
  for (Row row = 0; row < flat->size; ++row) {
    if (!flat->is_null(row)) present.push_back(word_at(*flat, row));
  }
  const auto* words = reinterpret_cast<const char*>(present.data());
  page->words = narrow_words(words, present.size(), range_of_words(words, present.size()), flat->size);
  if (flat->validity) {
    spread_items(page->words.distances.as<void>(), page->words.width, present.size(), flat->valid_bits(), flat->size);
  }
  if (!flat->children.empty()) page->zone_offsets = flat->children[0];
  page->count_bytes();
  return page;
}

std::shared_ptr<Page> constant_page(const VectorPtr& flat, RowRange rows) {
  std::shared_ptr<Page> page = page_of(flat, {0, 1});
  page->rows = rows;
  page->validity = flat->is_null(0) ? Buffer::of_zeros<std::uint64_t>(bitmap_words(rows.size())) : Buffer();
  if (page->entries) page->words = Words::between(0, 0, 0);
  if (page->zone_offsets) page->zone_offsets = flatten(make_constant(page->zone_offsets, rows.size()));
  page->count_bytes();
  return page;
}

}  // namespace sheaf::lake

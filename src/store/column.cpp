#include "store/column.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>

namespace sheaf {
namespace {

constexpr std::size_t prefetch_distance = 24;
/// A smaller array is likely to be in the cache, where prefetching only costs.
constexpr std::uint64_t prefetch_threshold = std::uint64_t{512} << 10U;

Row first_row(const ElementRows& wanted) { return row_of(wanted.ids[wanted.selected[0]]); }

/// Calls `body(at, row)` for each wanted row, having prefetched element `row` of `region`.
template <class T, class Body>
SHEAF_INLINE void for_each_row(const Region& region, const ElementRows& wanted, Body body) {
  const ElementId* ids = wanted.ids;
  const Selection& selected = wanted.selected;
  if (wanted.consecutive) {
    const std::size_t at = selected[0];
    const std::size_t row = first_row(wanted);
    for (std::size_t i = 0, count = selected.size(); i < count; ++i) body(at + i, row + i);
  } else if (region.size() < prefetch_threshold) {
    selected.for_each([&](std::size_t at) { body(at, row_of(ids[at])); });
  } else {
    const T* data = region.as<T>();
    const auto gather = [&](auto position) {
      const std::size_t last = selected.size() - 1;
      for (std::size_t i = 0; i <= last; ++i) {
        __builtin_prefetch(data + row_of(ids[position(std::min(i + prefetch_distance, last))]));
        body(position(i), row_of(ids[position(i)]));
      }
    };
    if (const Row* list = selected.rows()) return gather([list](std::size_t i) { return list[i]; });
    gather([first = selected[0]](std::size_t i) { return first + i; });
  }
}

template <class Narrow, class Wide>
SHEAF_VECTORIZED void widen_run(const Narrow* __restrict in, std::size_t count, Wide base, Wide* __restrict out) {
  for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<Wide>(base + in[i]);
}

SHEAF_VECTORIZED bool counts_up(const ElementId* ids, std::size_t count) {
  ElementId differences = 0;
  for (std::size_t i = 0; i < count; ++i) differences |= ids[i] ^ (ids[0] + i);
  return differences == 0;
}

/// Whether the rows are what a filter has left of a scan, and so many that reading all of the scan's is quicker.
bool is_most_of_a_run(const ElementRows& wanted) {
  constexpr Row sparsest = 8;
  const Row first = wanted.selected.begin_row();
  const Row count = wanted.selected.end_row() - first;
  return !wanted.consecutive && count / sparsest <= wanted.selected.size() &&
         wanted.ids[first + count - 1] - wanted.ids[first] == count - 1 && counts_up(wanted.ids + first, count);
}

SHEAF_VECTORIZED void copy_rows_of(const ElementId* ids, const Selection& selected, Row* __restrict rows) {
  for (std::size_t at = selected.begin_row(), end = selected.end_row(); at < end; ++at) rows[at] = row_of(ids[at]);
}

/// `Wide` is unsigned, and as wide as a value of the vector.
template <class Wide>
Buffer unpack(const PackedIntegers& packed, const ElementRows& wanted) {
  const auto base = static_cast<Wide>(packed.base);
  if (packed.width == 0) {
    Buffer values = Buffer::of<Wide>(wanted.size);
    std::fill_n(values.as<Wide>(), wanted.size, base);
    return values;
  }
  const Region& region = *packed.data;
  if (wanted.consecutive && packed.width == sizeof(Wide) && base == 0) {
    // The rows that are not selected mean nothing, but they too must lie inside the region.
    const std::int64_t start = std::int64_t{first_row(wanted)} - wanted.selected[0];
    if (start >= 0 && (start + wanted.size) * sizeof(Wide) <= region.size()) {
      verify_rows<Wide>(region, wanted);
      return Buffer::borrow(region.as<Wide>() + start, packed.data);
    }
  }
  Buffer values = Buffer::of<Wide>(wanted.size);
  dispatch_width(packed.width, [&]<class Narrow>(Narrow /*tag*/) {
    if constexpr (sizeof(Narrow) <= sizeof(Wide)) {
      verify_rows<Narrow>(region, wanted);
      const Narrow* in = region.as<Narrow>();
      Wide* out = values.as<Wide>();
      if (wanted.consecutive) {
        return widen_run(in + first_row(wanted), wanted.selected.size(), base, out + wanted.selected[0]);
      }
      for_each_row<Narrow>(region, wanted,
                           [=](std::size_t at, std::size_t row) { out[at] = static_cast<Wide>(base + in[row]); });
    }
  });
  return values;
}

Buffer read_validity(const Region& region, const ElementRows& wanted) {
  const auto* in = region.as<std::uint64_t>();
  Buffer bits = Buffer::of_zeros<std::uint64_t>(bitmap_words(wanted.size));
  auto* out = bits.as<std::uint64_t>();
  if (wanted.consecutive && wanted.selected[0] == 0) {
    const std::size_t first = first_row(wanted);
    region.verify<std::uint64_t>(first / 64, bitmap_words(first + wanted.selected.size()));
    in += first / 64;
    for (std::size_t word = 0; word < bitmap_words(wanted.selected.size()); ++word) {
      out[word] = (in[word] >> (first % 64)) | ((in[word + 1] << 1U) << (63 - (first % 64)));
    }
    return bits;
  }
  const ElementId* ids = wanted.ids;
  if (region.needs_checks(wanted.selected.size())) {
    wanted.selected.for_each(
        [&](std::size_t at) { region.verify<std::uint64_t>(row_of(ids[at]) / 64, (row_of(ids[at]) / 64) + 1); });
  }
  wanted.selected.for_each(
      [=](std::size_t at) { out[at / 64] |= std::uint64_t{test_bit(in, row_of(ids[at]))} << (at % 64); });
  return bits;
}

/// `StringView({text, size})` without a branch, since lengths are hard to predict. Reads 12 bytes whatever the size.
SHEAF_INLINE StringView padded_string(const char* text, std::uint32_t size) {
  struct Masks {
    std::uint64_t prefix, rest, pointer;
  };
  static constexpr auto masks = [] {
    std::array<Masks, StringView::inline_capacity + 2> table{};
    const auto bytes = [](unsigned count) { return count >= 8 ? ~0ULL : (1ULL << (8 * count)) - 1; };
    for (unsigned length = 0; length <= StringView::inline_capacity; ++length) {
      table[length] = {.prefix = bytes(length), .rest = bytes(length - std::min(length, 4U)), .pointer = 0};
    }
    table.back() = {.prefix = ~0ULL, .rest = 0, .pointer = ~0ULL};
    return table;
  }();
  const Masks& mask = masks[std::min<std::size_t>(size, masks.size() - 1)];
  std::uint32_t prefix = 0;
  std::uint64_t rest = 0;
  std::memcpy(&prefix, text, sizeof prefix);
  std::memcpy(&rest, text + sizeof prefix, sizeof rest);
  return std::bit_cast<StringView>(
      std::array<std::uint64_t, 2>{size | ((prefix & mask.prefix) << 32U),
                                   (rest & mask.rest) | (std::bit_cast<std::uint64_t>(text) & mask.pointer)});
}

template <class Offset>
void read_strings(const Region& offset_region, const Region& text_region, const ElementRows& wanted, StringView* out) {
  verify_rows<Offset>(offset_region, wanted, 2);
  const Offset* offsets = offset_region.as<Offset>();
  const char* text = text_region.as<char>();
  const Row count = wanted.selected.size();
  if (wanted.consecutive) {
    offsets += first_row(wanted);
    out += wanted.selected[0];
    text_region.verify<char>(offsets[0], offsets[count]);
    for (std::size_t i = 0; i < count; ++i) out[i] = padded_string(text + offsets[i], offsets[i + 1] - offsets[i]);
    return;
  }
  // Two passes, so that each has one level of cache misses to overlap.
  struct Extent {
    Offset begin, end;
  };
  Array<Extent> extents(count + prefetch_distance);
  Extent* next = extents.data();
  for_each_row<Offset>(offset_region, wanted,
                       [&](std::size_t /*at*/, std::size_t row) { *next++ = {offsets[row], offsets[row + 1]}; });
  std::fill_n(next, prefetch_distance, Extent{});
  if (text_region.needs_checks(count)) {
    for (Row i = 0; i < count; ++i) text_region.verify<char>(extents[i].begin, extents[i].end);
  }
  wanted.selected.for_each([=, extent = extents.data()](std::size_t at) mutable {
    __builtin_prefetch(text + extent[prefetch_distance].begin);
    out[at] = padded_string(text + extent->begin, extent->end - extent->begin);
    ++extent;
  });
}

/// The given rows, side by side and flat.
VectorPtr read_listed(const StoredColumn& column, const Array<ElementId>& rows) {
  const auto size = static_cast<Row>(rows.size());
  return flatten(column.read({.ids = rows.data(), .selected = Selection::all(size), .size = size}));
}

void read_lists(const StoredColumn& column, const ElementRows& wanted, Vector& out) {
  const VectorPtr starts = column.children[0]->read(wanted);
  const VectorPtr sizes = column.children[1]->read(wanted);
  Array<ElementId> items;
  wanted.selected.for_each([&](std::size_t at) {
    const std::int64_t size = sizes->data<std::int64_t>()[at];
    if (items.size() + size >= no_row) throw Error(status::limit_exceeded, "one batch of lists has too many items");
    out.data<ListRef>()[at] = {.offset = static_cast<Row>(items.size()), .size = static_cast<Row>(size)};
    items.resize(items.size() + size);
    std::iota(items.end() - size, items.end(), starts->data<ElementId>()[at]);
  });
  out.children.push_back(read_listed(*column.children[2], items));
}

void read_alternatives(const StoredColumn& column, const ElementRows& wanted, Vector& out) {
  const VectorPtr tags = column.children[0]->read(wanted);
  const VectorPtr places = column.children[1]->read(wanted);
  const auto alternatives = std::span(column.children).subspan(2);
  std::vector<Array<ElementId>> rows(alternatives.size());
  wanted.selected.for_each([&](std::size_t at) {
    if (out.is_null(at)) return;
    const auto tag = static_cast<std::uint32_t>(tags->data<std::int64_t>()[at]);
    out.data<AnyRef>()[at] = {.child = tag, .row = static_cast<Row>(rows[tag].size())};
    rows[tag].push_back(places->data<ElementId>()[at]);
  });
  for (std::size_t tag = 0; tag < rows.size(); ++tag)
    out.children.push_back(read_listed(*alternatives[tag], rows[tag]));
}

Buffer unpack_as(TypeId type, const PackedIntegers& packed, const ElementRows& wanted) {
  if (value_width(type) == 1) return unpack<std::uint8_t>(packed, wanted);
  if (value_width(type) == 4) return unpack<std::uint32_t>(packed, wanted);
  return unpack<std::uint64_t>(packed, wanted);
}

}  // namespace

ColumnPtr StoredColumn::of_nulls(Type type, Row rows) {
  auto column = std::make_shared<StoredColumn>();
  column->type = std::move(type);
  column->rows = rows;
  return column;
}

const VectorPtr& StoredColumn::dictionary() const {
  if (has_dictionary_.load(std::memory_order_acquire)) return dictionary_;
  const std::scoped_lock lock(dictionary_mutex_);
  if (!dictionary_) {
    const StoredColumn& source = layout == ColumnLayout::Dictionary ? *children[0] : *this;
    auto entries = std::make_shared<Vector>(*flatten(source.read(0, source.rows)));
    entries->recurring = true;
    dictionary_ = std::move(entries);
    has_dictionary_.store(true, std::memory_order_release);
  }
  return dictionary_;
}

bool StoredColumn::is_its_own_dictionary(const ElementRows& wanted) const {
  constexpr Row most_rows = Row{1} << 17U;
  if (rows > most_rows || wanted.consecutive) return false;
  if (has_dictionary_.load(std::memory_order_acquire)) return true;
  const MemoryBudget* budget = MemoryBudget::current();
  constexpr std::size_t share_of_budget = 64;
  return rows_gathered_.fetch_add(wanted.selected.size(), std::memory_order_relaxed) >= rows &&
         (budget == nullptr || rows * sizeof(StringView) * share_of_budget <= budget->available());
}

VectorPtr StoredColumn::read(const ElementRows& wanted) const {
  if (layout == ColumnLayout::AllNull || wanted.selected.empty()) return make_constant(type, {}, wanted.size);
  if ((layout == ColumnLayout::Packed || layout == ColumnLayout::Dictionary) && is_most_of_a_run(wanted)) {
    const Selection run = Selection::range(wanted.selected.begin_row(), wanted.selected.end_row());
    return read({.ids = wanted.ids, .selected = run, .size = wanted.size, .consecutive = true});
  }
  if (layout == ColumnLayout::Dictionary) {
    return make_dictionary(dictionary(), unpack<Row>(values, wanted), wanted.size);
  }
  if (layout == ColumnLayout::Strings && is_its_own_dictionary(wanted)) {
    Buffer indices = Buffer::of<Row>(wanted.size);
    copy_rows_of(wanted.ids, wanted.selected, indices.as<Row>());
    return make_dictionary(dictionary(), std::move(indices), wanted.size);
  }

  const MutableVectorPtr result = layout == ColumnLayout::Packed
                                      ? make_flat(type, wanted.size, unpack_as(type.id(), values, wanted))
                                      : make_flat(type, wanted.size);
  if (validity) result->validity = read_validity(*validity, wanted);
  if (layout == ColumnLayout::Strings) {
    result->ascii = ascii;
    result->heap.push_back(Buffer::borrow(text->as<char>(), text));
    const auto read_with = values.width == 4 ? read_strings<std::uint32_t> : read_strings<std::uint64_t>;
    read_with(*values.data, *text, wanted, result->data<StringView>());
  } else if (layout == ColumnLayout::List) {
    read_lists(*this, wanted, *result);
  } else if (layout == ColumnLayout::Any) {
    read_alternatives(*this, wanted, *result);
  } else {  // The fields of records, or the offsets of zoned values.
    for (const ColumnPtr& field : children) result->children.push_back(flatten(field->read(wanted), wanted.selected));
  }
  return result;
}

VectorPtr StoredColumn::read(Row begin, Row end) const {
  Array<ElementId> ids(end - begin);
  std::iota(ids.begin(), ids.end(), begin);
  return read({.ids = ids.data(), .selected = Selection::all(end - begin), .size = end - begin, .consecutive = true});
}

}  // namespace sheaf

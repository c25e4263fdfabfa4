// Vectors into a message, which shares their buffers. vector_decoder.cpp reads them.

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <cstring>

#include "remote/codec.h"
#include "remote/vector_layout.h"
#include "vector/builder.h"

namespace sheaf::remote {
namespace {

/// The rows of a child that its parent refers to.
struct Extent {
  Row first = 0;
  Row count = 0;

  /// Whether the rows come straight after those so far.
  bool extend(Row from, Row size) {
    if (count == 0 && size != 0) first = from;
    const bool follows = size == 0 || from == first + count;
    count += size;
    return follows;
  }
};
using Extents = boost::container::small_vector<Extent, 4>;

bool is_null_with(const Vector& child, const Vector& parent) {
  if (!parent.validity) return true;
  for (Row row = 0; row < parent.size; ++row) {
    if (parent.is_null(row) && !child.is_null(row)) return false;
  }
  return true;
}

/// One for each child of a flat vector. Nothing unless the children have the declared types, and each of those rows
/// has meaning and is referred to once, in order.
std::optional<Extents> extents_of(const Vector& flat) {
  const TypeId id = flat.type.id();
  Extents extents(flat.children.size());
  bool in_order = true;
  if (has_list_layout(id)) {
    if (flat.children.size() != 1 || flat.children[0]->type != flat.type.element()) return std::nullopt;
    for (Row row = 0; row < flat.size; ++row) {
      const ListRef& list = flat.data<ListRef>()[row];
      if (!flat.is_null(row)) in_order &= extents[0].extend(list.offset, list.size);
    }
  } else if (id == TypeId::Any) {
    for (Row row = 0; row < flat.size; ++row) {
      const AnyRef& ref = flat.data<AnyRef>()[row];
      if (!flat.is_null(row)) in_order &= extents[ref.child].extend(ref.row, 1);
    }
  } else {
    std::ranges::fill(extents, Extent{.first = 0, .count = flat.size});
    in_order = is_zoned(id) ||
               std::ranges::equal(flat.children, flat.type.fields(), [&](const VectorPtr& child, const Field& field) {
                 return child->type == field.type && is_null_with(*child, flat);
               });
  }
  return in_order ? std::optional(extents) : std::nullopt;
}

VectorPtr rebuilt(const VectorPtr& vector) {
  VectorBuilder builder(vector->type);
  builder.append(vector, Selection::all(vector->size));
  return builder.finish();
}

/// Long strings that lie one after another in memory, with at most the vector's own short ones between them.
struct Stretch {
  const char* begin;
  const char* end;
};

/// Nothing if the long strings are scattered.
std::optional<std::vector<Stretch>> stretches_of(const Vector& flat) {
  // A gap within a page is readable whatever lies there.
  constexpr std::size_t longest_gap = 4096;
  constexpr std::size_t bytes_worth_a_buffer = 1024;
  constexpr std::size_t few = 4;
  std::vector<Stretch> stretches;
  std::size_t gap = 0;
  std::size_t total = 0;
  for (Row row = 0; row < flat.size; ++row) {
    if (flat.is_null(row)) continue;
    const StringView& text = flat.data<StringView>()[row];
    if (text.is_inline()) {
      gap += text.size();
      continue;
    }
    const std::uintptr_t distance = stretches.empty() ? ~std::uintptr_t{0}
                                                      : std::bit_cast<std::uintptr_t>(text.data()) -
                                                            std::bit_cast<std::uintptr_t>(stretches.back().end);
    if (distance != 0 && (distance != gap || gap >= longest_gap)) {
      if (stretches.size() >= few + (total / bytes_worth_a_buffer)) return std::nullopt;
      stretches.push_back({.begin = text.data(), .end = nullptr});
    }
    stretches.back().end = text.data() + text.size();
    total += text.size();
    gap = 0;
  }
  return stretches;
}

}  // namespace

class VectorEncoder {
 public:
  explicit VectorEncoder(Encoder& out) : out_(out) {}

  /// The receiver knows its type and size.
  void write(const VectorPtr& vector, bool is_part) {
    if (vector->encoding == Encoding::Concat && !is_part) return write_concat(*vector);
    const Decoded decoded = decode(vector, Selection::all(vector->size));
    if (decoded.base->type != vector->type || vector->size == 0) return begin(Form::Flat).write_flat(rebuilt(vector));
    if (decoded.constant) return begin(Form::Constant).write_rows(decoded.base, {.first = 0, .count = 1});
    if (decoded.is_flat()) return begin(Form::Flat).write_rows(decoded.base, {.first = 0, .count = vector->size});
    if (write_recurring(decoded, vector->size)) return;
    if (decoded.base->size > vector->size) return begin(Form::Flat).write_flat(flatten(vector));
    write_dictionary(decoded, vector->size);
  }

 private:
  VectorEncoder& begin(Form form) {
    out_.number(static_cast<std::uint64_t>(form));
    return *this;
  }

  void write_concat(const Vector& vector) {
    begin(Form::Concat).out_.number(vector.children.size());
    for (const VectorPtr& part : vector.children) {
      out_.number(part->size);
      write(widen(part, Selection::all(part->size), vector.type), true);
    }
  }

  bool write_recurring(const Decoded& decoded, Row size) {
    // The receiver keeps it, and it must pay within a few batches.
    constexpr std::size_t entries_per_row = 16;
    const VectorPtr& base = decoded.base;
    if (!base->recurring) return false;
    StreamMemory& memory = out_.memory_;
    std::vector<std::weak_ptr<const Vector>>& sent = memory.sent_dictionaries;
    const auto known = std::ranges::find_if(sent, [&](const auto& other) { return other.lock() == base; });
    if (known != sent.end()) {
      begin(Form::KnownDictionary).out_.number(known - sent.begin());
    } else if (base->size <= std::min<std::size_t>(most_recurring_entries, entries_per_row * size)) {
      const std::size_t place = memory.dictionaries_sent++ % StreamMemory::places;
      (place < sent.size() ? sent[place] : sent.emplace_back()) = base;
      begin(Form::NewDictionary).out_.number(place).number(base->size);
      write_flat(base);
    } else {
      return false;
    }
    out_.bytes(decoded.indices, size * sizeof(Row));
    return true;
  }

  /// Entries that no row uses may have no meaning, so they stay behind.
  void write_dictionary(Decoded decoded, Row size) {
    const Row entries = decoded.base->size;
    const std::span indices(decoded.indices.as<const Row>(), size);
    Array<std::uint8_t> is_used(entries + Buffer::padding, 0);
    for (const Row index : indices) is_used[index] = 1;
    const Selection used = Selection::all(entries).where(is_used.data());
    if (used.size() != entries) {
      Array<Row> places(entries);
      used.for_each([&, next = Row{0}](std::size_t entry) mutable { places[entry] = next++; });
      Buffer renumbered = Buffer::of<Row>(size);
      std::ranges::transform(indices, renumbered.as<Row>(), [&](Row index) { return places[index]; });
      decoded = {.base = compact(decoded.base, used), .indices = std::move(renumbered)};
    }
    begin(Form::Dictionary).out_.number(used.size());
    write_flat(decoded.base);
    out_.bytes(decoded.indices, size * sizeof(Row));
  }

  void write_rows(const VectorPtr& flat, Extent rows) { write_flat(flatten(make_slice(flat, rows.first, rows.count))); }

  void write_flat(VectorPtr flat) {
    std::optional<Extents> extents = extents_of(*flat);
    if (!extents) {
      flat = rebuilt(flat);
      extents = extents_of(*flat);
    }
    if (!extents) fail_internally("a builder left a vector out of order");
    const TypeId id = flat->type.id();
    const bool has_nulls = static_cast<bool>(flat->validity);
    out_.number((has_nulls ? FlatFlag::has_nulls : 0U) | (flat->ascii && id == TypeId::String ? FlatFlag::ascii : 0U));
    if (has_nulls) lend(flat, flat->valid_bits(), bitmap_words(flat->size) * sizeof(std::uint64_t));
    if (has_string_layout(id)) return write_strings(flat);
    lend(flat, flat->data<char>(), flat->size * value_width(id));
    if (id == TypeId::Any || is_zoned(id)) out_.number(flat->children.size());
    for (std::size_t child = 0; child < extents->size(); ++child) {
      const Extent rows = (*extents)[child];
      if (id == TypeId::Any) out_.type(flat->children[child]->type);
      if (id == TypeId::Any || has_list_layout(id)) out_.number(rows.first).number(rows.count);
      write_rows(flat->children[child], rows);
    }
  }

  void write_strings(const VectorPtr& flat) {
    std::optional<std::vector<Stretch>> stretches = stretches_of(*flat);
    if (!stretches) return write_gathered_strings(*flat);
    out_.number(stretches->size());
    if (stretches->empty()) return lend(flat, flat->data<char>(), flat->size * sizeof(StringView));
    for (const Stretch& stretch : *stretches) {
      out_.number(stretch.end - stretch.begin);
      lend(flat, stretch.begin, stretch.end - stretch.begin);
    }
    std::uint32_t index = 0;
    const char* end_of_last = nullptr;
    write_views(*flat, [&](const StringView& text) {
      if (end_of_last == (*stretches)[index].end) ++index;
      end_of_last = text.data() + text.size();
      return std::pair(index, static_cast<std::uint32_t>(text.data() - (*stretches)[index].begin));
    });
  }

  void write_gathered_strings(const Vector& flat) {
    std::size_t total = 0;
    for (Row row = 0; row < flat.size; ++row) {
      const StringView& text = flat.data<StringView>()[row];
      if (!flat.is_null(row) && !text.is_inline()) total += text.size();
    }
    const Buffer bytes = Buffer::of_bytes(total);
    std::size_t filled = 0;
    for (Row row = 0; row < flat.size; ++row) {
      const StringView& text = flat.data<StringView>()[row];
      if (flat.is_null(row) || text.is_inline()) continue;
      std::memcpy(bytes.as<char>() + std::exchange(filled, filled + text.size()), text.data(), text.size());
    }
    out_.number(1).number(total).bytes(bytes, total);
    std::uint32_t offset = 0;
    write_views(flat,
                [&](const StringView& text) { return std::pair(0U, std::exchange(offset, offset + text.size())); });
  }

  /// Addresses mean nothing to the receiver. `place(text)` gives the buffer and the offset of each long string in turn.
  template <class Place>
  void write_views(const Vector& flat, Place place) {
    const Buffer views = Buffer::of<WireString>(flat.size);
    for (Row row = 0; row < flat.size; ++row) {
      const StringView& text = flat.data<StringView>()[row];
      WireString view = flat.is_null(row) ? WireString{} : std::bit_cast<WireString>(text);
      if (view.size > StringView::inline_capacity) std::tie(view.buffer, view.offset) = place(text);
      views.as<WireString>()[row] = view;
    }
    out_.bytes(views, flat.size * sizeof(WireString));
  }

  void lend(const VectorPtr& owner, const void* data, std::size_t size) {
    out_.bytes(Buffer::borrow(data, owner), size);
  }

  Encoder& out_;
};

Encoder& Encoder::vector(const VectorPtr& vector) {
  type(vector->type).number(vector->size);
  VectorEncoder(*this).write(vector, false);
  return *this;
}

Encoder& Encoder::chunk(const Chunk& chunk) {
  number(chunk.size).number(chunk.columns.size());
  for (const VectorPtr& column : chunk.columns) vector(make_slice(column, 0, chunk.size));
  return *this;
}

}  // namespace sheaf::remote

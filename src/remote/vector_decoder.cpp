// Vectors out of a message. Nothing in it is trusted.

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "remote/checks.h"
#include "remote/codec.h"
#include "remote/vector_layout.h"
#include "vector/scalar_text.h"

namespace sheaf::remote {
namespace {

constexpr Row row_limit = std::numeric_limits<Row>::max();

template <class Body>
SHEAF_INLINE void for_each_value(const Vector& flat, Body body) {
  if (!flat.validity) {
    for (Row row = 0; row < flat.size; ++row) body(row);
    return;
  }
  for (Row row = 0; row < flat.size; ++row) {
    if (test_bit(flat.valid_bits(), row)) body(row);
  }
}

bool has_nulls(const Vector& flat) {
  Row values = 0;
  for_each_value(flat, [&](Row /*row*/) { ++values; });
  return values != flat.size;
}

SHEAF_VECTORIZED Row largest_of(const Row* rows, std::size_t count) {
  Row largest = 0;
  for (std::size_t i = 0; i < count; ++i) largest = std::max(largest, rows[i]);
  return largest;
}

/// The bits of a short string's view that are its text, by its size.
constexpr auto text_masks = [] {
  std::array<std::array<std::uint64_t, 2>, StringView::inline_capacity + 1> masks{};
  const auto bytes = [](unsigned count) { return count >= 8 ? ~0ULL : (1ULL << (8 * count)) - 1; };
  for (unsigned size = 0; size < masks.size(); ++size) {
    masks[size] = {bytes(std::min(size, 4U)) << 32U, bytes(size - std::min(size, 4U))};
  }
  return masks;
}();

void check_words(const Vector& flat) {
  const TypeId id = flat.type.id();
  bool valid = true;
  if (id == TypeId::Bool) {
    for_each_value(flat, [&](Row row) { valid &= flat.data<std::uint8_t>()[row] <= 1; });
  } else if (id == TypeId::LocalTime || id == TypeId::MonthDuration || is_zoned(id)) {
    const std::int64_t* offsets = flat.zone_offsets();
    for_each_value(flat, [&](Row row) {
      valid &= is_valid_word(id, flat.data<std::int64_t>()[row], offsets != nullptr ? offsets[row] : 0);
    });
  } else if (flat.type.is_element()) {
    const std::size_t tables = flat.type.is_loaded_element() ? flat.type.kinds().size() : std::size_t{1} << 31U;
    for_each_value(flat, [&](Row row) { valid &= table_of(flat.data<ElementId>()[row]) < tables; });
  }
  require(valid, "a value is out of range");
}

void check_paths(const Vector& paths) {
  const Vector& nodes = *paths.children[0];
  const Vector& edges = *paths.children[1];
  bool valid = !has_nulls(*nodes.children[0]) && !has_nulls(*edges.children[0]);
  for_each_value(paths, [&](Row row) {
    valid &= !nodes.is_null(row) && !edges.is_null(row) &&
             nodes.data<ListRef>()[row].size == std::uint64_t{edges.data<ListRef>()[row].size} + 1;
  });
  require(valid, "a path is not one");
}

}  // namespace

class VectorDecoder {
 public:
  explicit VectorDecoder(Decoder& in) : in_(in) {}

  VectorPtr read(const Type& type, Row size, bool is_part) {
    const auto form = static_cast<Form>(in_.below(static_cast<std::uint64_t>(Form::Concat) + (is_part ? 0 : 1)));
    std::vector<VectorPtr>& kept = in_.memory_.dictionaries;
    switch (form) {
      case Form::Flat:
        return read_flat(type, size, 0);
      case Form::Constant:
        return make_constant(read_flat(type, 1, 0), size);
      case Form::Dictionary:
        return read_indices(read_flat(type, in_.below(row_limit), 0), size);
      case Form::NewDictionary: {
        const std::size_t place = in_.below(StreamMemory::places);
        const MutableVectorPtr entries = read_flat(type, in_.below(most_recurring_entries + 1), 0);
        entries->recurring = true;
        kept.resize(std::max(kept.size(), place + 1));
        return read_indices(kept[place] = entries, size);
      }
      case Form::KnownDictionary: {
        const VectorPtr& entries = kept[in_.below(kept.size())];
        require(entries && entries->type == type, "a dictionary is unknown");
        return read_indices(entries, size);
      }
      case Form::Concat:
        return read_concat(type, size);
    }
    std::unreachable();
  }

 private:
  VectorPtr read_concat(const Type& type, Row size) {
    std::vector<VectorPtr> parts;
    for (std::uint32_t left = in_.count(); left > 0; --left) {
      parts.push_back(read(type, in_.below(std::uint64_t{size} + 1), true));
      size -= parts.back()->size;
    }
    require(size == 0, "the parts of a vector do not add up");
    return make_concat(type, std::move(parts));
  }

  VectorPtr read_indices(VectorPtr entries, Row size) {
    Buffer indices = in_.take_buffer(size * sizeof(Row), alignof(Row));
    require(largest_of(indices.as<Row>(), size) < entries->size, "an index lies outside its dictionary");
    return make_dictionary(std::move(entries), std::move(indices), size);
  }

  MutableVectorPtr read_flat(const Type& type, Row size, unsigned depth) {
    require(depth <= 2 * deepest_nesting, "a vector is nested too deeply");
    const TypeId id = type.id();
    const unsigned flags = in_.below(FlatFlag::all + 1);
    Buffer validity;
    if ((flags & FlatFlag::has_nulls) != 0) validity = in_.bytes(bitmap_words(size) * sizeof(std::uint64_t));
    require(id != TypeId::Null || validity, "a vector of nulls has values");
    MutableVectorPtr flat = make_flat(type, size, {});
    if (id == TypeId::Null) return flat;
    flat->validity = std::move(validity);
    flat->ascii = id == TypeId::String && (flags & FlatFlag::ascii) != 0;
    if (has_string_layout(id)) {
      read_strings(*flat);
      return flat;
    }
    if (const std::size_t width = value_width(id); width != 0) flat->values = in_.take_buffer(size * width, width);
    if (has_list_layout(id)) {
      read_items(*flat, depth);
    } else if (id == TypeId::Any) {
      read_alternatives(*flat, depth);
    } else if (is_zoned(id) && in_.flag()) {
      flat->children.push_back(read_flat(TypeId::Int64, size, depth + 1));
    }
    for (const Field& field : type.fields()) flat->children.push_back(read_flat(field.type, size, depth + 1));
    id == TypeId::Path ? check_paths(*flat) : check_words(*flat);
    return flat;
  }

  /// Lists follow one another, so a small message cannot stand for a large value.
  void read_items(Vector& lists, unsigned depth) {
    const Row first = in_.below(row_limit);
    const Row count = in_.below(row_limit);
    const Vector& items = *lists.children.emplace_back(read_flat(lists.type.element(), count, depth + 1));
    const Buffer renumbered = Buffer::of_zeros<ListRef>(lists.size);
    std::uint64_t next = 0;
    bool valid = true;
    for_each_value(lists, [&](Row row) {
      const ListRef list = lists.data<ListRef>()[row];
      valid &= list.size == 0 || list.offset == first + next;
      renumbered.as<ListRef>()[row] = {.offset = static_cast<Row>(next), .size = list.size};
      next += list.size;
    });
    require(valid && next == count, "a list lies outside its items");
    require(lists.type.id() != TypeId::Map || (!has_nulls(items) && !has_nulls(*items.children[0])),
            "a key of a map is null");
    lists.values = renumbered;
  }

  void read_alternatives(Vector& any, unsigned depth) {
    std::vector<Row> firsts;
    for (std::uint32_t left = in_.count(); left > 0; --left) {
      const Type type = in_.type();
      require(type.id() != TypeId::Any, "an ANY holds an ANY");
      firsts.push_back(in_.below(row_limit));
      require(!has_nulls(*any.children.emplace_back(read_flat(type, in_.below(row_limit), depth + 1))),
              "an ANY holds a null");
    }
    const Buffer renumbered = Buffer::of_zeros<AnyRef>(any.size);
    std::vector<Row> used(firsts.size(), 0);
    for_each_value(any, [&](Row row) {
      const AnyRef ref = any.data<AnyRef>()[row];
      require(ref.child < used.size() && used[ref.child] < any.children[ref.child]->size &&
                  ref.row - firsts[ref.child] == used[ref.child],
              "a value lies outside its alternatives");
      renumbered.as<AnyRef>()[row] = {.child = ref.child, .row = used[ref.child]++};
    });
    any.values = renumbered;
  }

  void read_strings(Vector& flat) {
    std::vector<std::string_view> texts;
    for (std::uint32_t left = in_.count(); left > 0; --left) {
      const std::size_t size = in_.number();
      texts.emplace_back(flat.heap.emplace_back(in_.take_buffer(size, 1)).as<char>(), size);
    }
    const Buffer views = in_.bytes(flat.size * sizeof(WireString));
    flat.values = texts.empty() ? views : Buffer::of_zeros<StringView>(flat.size);

    constexpr std::uint64_t high_bits = 0x8080'8080'8080'8080;
    std::uint64_t padding = 0;
    std::uint64_t letters = 0;
    WireString previous;
    for_each_value(flat, [&](Row row) {
      const StringView& text = views.as<const StringView>()[row];
      if (text.is_inline()) {
        const auto& [head, tail] = text_masks[text.size()];
        padding |= ((text.head() & ~head) >> 32U) | (text.tail() & ~tail);
        letters |= (text.head() & head) | text.tail();
        if (!texts.empty()) flat.data<StringView>()[row] = text;
        return;
      }
      const auto view = std::bit_cast<WireString>(text);
      const bool follows =
          view.buffer > previous.buffer ||
          (view.buffer == previous.buffer && view.offset >= std::uint64_t{previous.offset} + previous.size);
      require(
          follows && view.buffer < texts.size() && std::uint64_t{view.offset} + view.size <= texts[view.buffer].size(),
          "a string lies outside its buffer");
      flat.data<StringView>()[row] = StringView({texts[view.buffer].data() + view.offset, view.size});
      previous = view;
    });
    require(padding == 0, "a short string is not padded with zeros");

    const TypeId id = flat.type.id();
    if (id == TypeId::Bytes) return;
    if (id == TypeId::String && (letters & high_bits) == 0 && std::ranges::all_of(texts, is_ascii)) return;
    bool (*const is_valid)(std::string_view) = id == TypeId::Decimal ? is_packed_decimal
                                               : flat.ascii          ? is_ascii
                                                                     : is_utf8;
    for_each_value(flat, [&](Row row) {
      require(is_valid(flat.data<StringView>()[row].view()), "a string or a decimal is not valid");
    });
  }

  Decoder& in_;
};

VectorPtr Decoder::vector() {
  const Type own = type();
  return VectorDecoder(*this).read(own, below(row_limit), false);
}

Chunk Decoder::chunk() {
  Chunk chunk{.size = below(row_limit), .columns = {}};
  for (std::uint32_t left = count(); left > 0; --left) {
    require(chunk.columns.emplace_back(vector())->size == chunk.size, "the columns of a chunk differ in length");
  }
  return chunk;
}

}  // namespace sheaf::remote

#include <algorithm>
#include <array>
#include <numeric>

#include "lake/paged_column.h"
#include "vector/builder.h"
#include "vector/short_decimal.h"

// Copies rows from the pages of a column into a vector.

namespace sheaf::lake {
namespace {

using Retention = PagedColumn::Retention;

/// Rows of a table, each with its position in the vector that is read: two lists, or else two ranges.
struct Wanted {
  const Row* rows = nullptr;
  const Row* positions = nullptr;
  Row first_row = 0;
  Row first_position = 0;
  Row count = 0;

  /// Calls `body(index in the page, position)`. The page has all the rows.
  template <class Body>
  SHEAF_INLINE void for_each(const Page& page, const Body& body) const {
    const Row begin = page.rows.begin;
    if (rows != nullptr) {
      for (Row i = 0, end = count; i < end; ++i) body(rows[i] - begin, positions[i]);
    } else {
      const Row index = first_row - begin;
      for (Row i = 0, position = first_position, end = count; i < end; ++i) body(index + i, position + i);
    }
  }
};

/// Fills one vector. The rows come page by page, or first one by one from whatever pages are at hand.
class Output {
 public:
  virtual ~Output() = default;
  /// False if this kind of output cannot take the page.
  virtual bool copy(const Page& page, const Wanted& wanted) = 0;
  /// Takes the rows that it can without decoding. Writes the indexes in `wanted` of the rest to `missed`, and counts
  /// them.
  virtual Row gather(PagedColumn& /*column*/, const Wanted& wanted, Row* missed) {
    std::iota(missed, missed + wanted.count, Row{0});
    return wanted.count;
  }
};

/// `take(page, index, position)` copies a value that is not null, or declines. Rows go in groups, whose values are
/// all asked for before any is waited for. The pages last until `finish()` has run.
template <class Take, class Finish>
SHEAF_INLINE Row gather_each(PagedColumn& column, const Wanted& wanted, Vector& vector, Row* __restrict missed,
                             const Take& take, const Finish& finish) {
  constexpr Row group = 64;
  std::uint64_t* valid = column.has_nulls() ? vector.mutable_valid_bits() : nullptr;
  const Row* __restrict rows = wanted.rows;
  const Row* __restrict positions = wanted.positions;
  std::array<const Page*, group> pages{};
  const PagedColumn::Finder finder(column);
  Row misses = 0;
  for (Row begin = 0, end = 0; begin < wanted.count; begin = end) {
    end = begin + std::min(group, wanted.count - begin);
    for (Row i = begin; i < end; ++i) {
      const Page* page = pages[i - begin] = finder.find(rows[i]);
      if (page != nullptr) __builtin_prefetch(page->address_of(rows[i] - page->rows.begin));
    }
    for (Row i = begin; i < end; ++i) {
      if (const Page* page = pages[i - begin]) [[likely]] {
        const Row index = rows[i] - page->rows.begin;
        if (!page->is_null(index)) [[likely]] {
          if (take(*page, index, positions[i])) continue;
        } else if (valid != nullptr) {
          clear_bit(valid, positions[i]);
          continue;
        }
      }
      missed[misses++] = i;
    }
  }
  finish();
  return misses;
}

void copy_nulls(const Page& page, const Wanted& wanted, Vector& vector) {
  if (!page.validity) return;
  wanted.for_each(page, [in = page.validity.as<std::uint64_t>(), out = vector.mutable_valid_bits()](Row index, Row to) {
    out[to / 64] &= ~(static_cast<std::uint64_t>(!test_bit(in, index)) << (to % 64));
  });
}

template <class Out>
SHEAF_INLINE void widen_words_to(const Words& words, std::size_t first, std::size_t count, Out* __restrict out) {
  const std::uint64_t least = words.least;
  if (words.width == 0) {
    std::fill_n(out, count, static_cast<Out>(least));
    return;
  }
  dispatch_width(words.width, [&]<class T>(T /*tag*/) __attribute__((always_inline)) {
    const T* __restrict in = words.distances.as<T>() + first;
    for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<Out>(least + in[i]);
  });
}
SHEAF_VECTORIZED void widen_words(const Words& words, std::size_t first, std::size_t count, std::uint64_t* out) {
  widen_words_to(words, first, count, out);
}
SHEAF_VECTORIZED void widen_words(const Words& words, std::size_t first, std::size_t count, std::uint32_t* out) {
  widen_words_to(words, first, count, out);
}

/// Decimals whose counts of 10^-9 are `words` times `factor`, and fit in 64 bits.
SHEAF_VECTORIZED void pack_words(const std::uint64_t* __restrict words, std::size_t count, std::uint64_t factor,
                                 std::uint64_t* __restrict out) {
  const std::uint64_t head = pack_fixed(0).head();
  const std::uint64_t sign = head ^ pack_fixed(-1).head();
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t fixed = words[i] * factor;
    out[2 * i] = head ^ (sign & (0 - (fixed >> 63U)));
    out[(2 * i) + 1] = std::byteswap(fixed);
  }
}

/// False if the words may be too large for this way.
bool widen_decimals(const Words& words, std::size_t first, std::size_t count, std::int64_t factor, StringView* out) {
  const Units least = static_cast<std::int64_t>(words.least);
  if (least * factor < INT64_MIN || (least + words.mask) * factor > INT64_MAX) return false;
  std::array<std::uint64_t, 512> wide;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (std::size_t done = 0; done < count; done += wide.size()) {
    const std::size_t size = std::min(wide.size(), count - done);
    widen_words(words, first + done, size, wide.data());
    pack_words(wide.data(), size, static_cast<std::uint64_t>(factor), reinterpret_cast<std::uint64_t*>(out + done));
  }
  return true;
}

/// `T` is the unsigned integer as wide as the vector's values, or StringView for decimals.
template <class T>
class WordOutput : public Output {
 public:
  explicit WordOutput(MutableVectorPtr vector) : vector_(std::move(vector)) {
    if (std::same_as<T, StringView>) {
      factor_ = static_cast<std::int64_t>(power_of_ten(fixed_scale - vector_->type.limits().scale));
    }
  }

  bool copy(const Page& page, const Wanted& wanted) override {
    copy_values(page, wanted);
    copy_nulls(page, wanted, *vector_);
    if (page.zone_offsets) {
      wanted.for_each(page, [in = page.zone_offsets->data<std::int64_t>(), out = vector_->mutable_zone_offsets()](
                                Row index, Row to) { out[to] = in[index]; });
    }
    return true;
  }

  Row gather(PagedColumn& column, const Wanted& wanted, Row* missed) override {
    return gather_if(column, wanted, missed, [](const Page& page) { return !page.zone_offsets; });
  }

 protected:
  template <class Fits>
  Row gather_if(PagedColumn& column, const Wanted& wanted, Row* missed, const Fits& fits) {
    return gather_each(
        column, wanted, *vector_, missed,
        [out = vector_->data<T>(), factor = factor_, &fits](const Page& page, Row index, Row to) {
          if (!fits(page)) return false;
          out[to] = convert(page.words[index], factor);
          return true;
        },
        [] {});
  }

 private:
  static SHEAF_INLINE T convert(std::int64_t word, std::int64_t factor) {
    if constexpr (std::same_as<T, StringView>) {
      return pack_fixed(Units{word} * factor);
    } else {
      return static_cast<T>(word);
    }
  }

  void copy_values(const Page& page, const Wanted& wanted) {
    T* out = vector_->data<T>();
    if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
      if (wanted.rows == nullptr) {
        widen_words(page.words, wanted.first_row - page.rows.begin, wanted.count, out + wanted.first_position);
        return;
      }
    }
    if constexpr (std::same_as<T, StringView>) {
      if (wanted.rows == nullptr && widen_decimals(page.words, wanted.first_row - page.rows.begin, wanted.count,
                                                   factor_, out + wanted.first_position))
        return;
    }
    // Copies of the fields stay in registers, whatever is stored.
    wanted.for_each(page, [out, in = page.words.distances.as<char>(), least = page.words.least, mask = page.words.mask,
                           width = page.words.width, factor = factor_](Row index, Row to) {
      out[to] = convert(static_cast<std::int64_t>(least + (load<std::uint64_t>(in + (index * width)) & mask)), factor);
    });
  }

  MutableVectorPtr vector_;
  std::int64_t factor_ = 1;
};

/// Codes of the shared dictionary.
class CodeOutput final : public WordOutput<Row> {
 public:
  using WordOutput::WordOutput;
  bool copy(const Page& page, const Wanted& wanted) override {
    return page.shares_entries && WordOutput::copy(page, wanted);
  }
  Row gather(PagedColumn& column, const Wanted& wanted, Row* missed) override {
    return gather_if(column, wanted, missed, [](const Page& page) { return page.shares_entries; });
  }
};

/// A few strings of a page are copied, so that a vector never keeps much more alive than it holds.
class TextOutput final : public Output {
 public:
  explicit TextOutput(Vector& vector) : vector_(vector) { vector_.ascii = vector.type.id() == TypeId::String; }

  bool copy(const Page& page, const Wanted& wanted) override {
    constexpr Row rows_worth_sharing = 1024;
    const Vector& entries = *page.entries;
    const auto* in = entries.data<StringView>();
    auto* out = vector_.data<StringView>();
    const Row span = wanted.rows == nullptr ? wanted.count : wanted.rows[wanted.count - 1] - wanted.rows[0] + 1;
    const bool is_dense = wanted.count >= std::min(rows_worth_sharing, page.rows.size()) && wanted.count >= span / 2;
    if (entries.heap.empty() || is_dense) {
      vector_.heap.append_range(entries.heap);
      wanted.for_each(page,
                      [&](Row index, Row to) { out[to] = page.is_null(index) ? StringView{} : in[page.entry(index)]; });
    } else {
      wanted.for_each(page, [&](Row index, Row to) {
        out[to] = page.is_null(index) ? StringView{} : heap_.add(in[page.entry(index)].view());
      });
    }
    vector_.ascii = vector_.ascii && entries.ascii;
    copy_nulls(page, wanted, vector_);
    return true;
  }

  Row gather(PagedColumn& column, const Wanted& wanted, Row* missed) override {
    constexpr std::size_t most_room = std::size_t{1} << 20U;
    const std::size_t room = std::min(most_room, column.text_bytes() * (wanted.count + 8) * 9 / 8);
    const Buffer copies = room == 0 ? Buffer() : vector_.heap.emplace_back(Buffer::of_bytes(room));
    const Buffer list = Buffer::of<Row>(wanted.count);
    auto* out = vector_.data<StringView>();
    Row* outside = list.as<Row>();  // The positions of strings that still point into pages.
    Row count = 0;
    std::size_t left = room;
    bool ascii = vector_.ascii;
    const auto take = [&](const Page& page, Row index, Row to) {
      const StringView& text = page.entries->data<StringView>()[page.entry(index)];
      const std::size_t size = text.is_inline() ? 0 : text.size();
      if (size > left) return false;
      __builtin_prefetch(text.data());
      out[to] = text;
      outside[count] = to;
      count += size != 0 ? 1 : 0;
      left -= size;
      ascii &= page.entries->ascii;
      return true;
    };
    const auto copy_outside = [&] {
      char* next = copies.as<char>();
      for (const Row to : std::span(outside, count)) {
        const std::size_t size = out[to].size();
        std::memcpy(next, out[to].data(), size);
        out[to] = std::bit_cast<StringView>(std::array{out[to].head(), std::bit_cast<std::uint64_t>(next)});
        next += size;
      }
    };
    const Row misses = gather_each(column, wanted, vector_, missed, take, copy_outside);
    vector_.ascii = ascii;
    return misses;
  }

  void finish() { vector_.heap.append_range(heap_.blocks()); }

 private:
  Vector& vector_;
  StringHeap heap_;
};

class NestedOutput final : public Output {
 public:
  NestedOutput(const Type& type, Row size) : values_(type), size_(size), places_(Buffer::of<Row>(size)) {}

  bool copy(const Page& page, const Wanted& wanted) override {
    Array<Row> entries;
    entries.reserve(wanted.count);
    wanted.for_each(page, [&](Row index, Row to) {
      places_.as<Row>()[to] = values_.size() + static_cast<Row>(entries.size());
      entries.push_back(page.entry(index));
    });
    values_.append(page.entries, entries);
    return true;
  }

  VectorPtr finish(const Selection& selected) {
    return flatten(make_dictionary(values_.finish(), places_, size_), selected);
  }

 private:
  VectorBuilder values_;
  Row size_;
  Buffer places_;
};

struct Shape {
  Row least;
  Row most;
  bool rises;
};
SHEAF_VECTORIZED Shape shape_of(const Row* rows, std::size_t count) {
  Row least = rows[0];
  Row most = rows[0];
  Row falls = 0;
  for (std::size_t i = 1; i < count; ++i) {
    least = rows[i] < least ? rows[i] : least;
    most = rows[i] > most ? rows[i] : most;
    falls |= static_cast<Row>(rows[i] < rows[i - 1]);
  }
  return {least, most, falls == 0};
}

/// One call of a read.
class Reader {
 public:
  Reader(PagedColumn& column, const Wanted& wanted, Retention retention)
      : column_(column), wanted_(wanted), retention_(retention) {}

  VectorPtr read(const Selection& selected, Row size) {
    const Type& type = column_.type();
    const PageKind kind = page_kind(type);
    if (kind == PageKind::Other) {
      NestedOutput output(type, size);
      fill(output);
      return output.finish(selected);
    }
    if (kind == PageKind::Texts && column_.all_share_entries()) {
      if (VectorPtr coded = read_codes(selected, size)) return coded;
    }
    MutableVectorPtr vector = make_flat(type, size);
    if (kind == PageKind::Texts) {
      TextOutput output(*vector);
      fill(output);
      output.finish();
    } else if (type.id() == TypeId::Decimal) {
      fill_words<StringView>(vector);
    } else if (type.id() == TypeId::Bool) {
      fill_words<std::uint8_t>(vector);
    } else if (type.id() == TypeId::Date) {
      fill_words<std::uint32_t>(vector);
    } else {
      fill_words<std::uint64_t>(vector);
    }
    return vector;
  }

 private:
  template <class T>
  void fill_words(const MutableVectorPtr& vector) {
    WordOutput<T> output(vector);
    fill(output);
  }

  /// Null if a page turns out to have entries of its own.
  VectorPtr read_codes(const Selection& selected, Row size) {
    const MutableVectorPtr codes = make_flat(TypeId::Date, size);
    CodeOutput output(codes);
    if (!fill(output)) return nullptr;
    VectorPtr entries = column_.dictionary().entries(static_cast<bool>(codes->validity));
    if (codes->validity) {
      selected.for_each([out = codes->data<Row>(), valid = codes->valid_bits(), null = entries->size - 1](
                            std::size_t row) { out[row] = test_bit(valid, row) ? out[row] : null; });
    }
    return make_dictionary(std::move(entries), codes->values, size);
  }

  bool fill(Output& output) {
    if (wanted_.rows == nullptr) return fill_range(output);
    const Shape shape = shape_of(wanted_.rows, wanted_.count);
    check(shape.most < column_.rows(), "a row is outside its table");
    if (shape.rises) return fill_rising(output, wanted_);
    if (const Page* first = pin({shape.least, shape.least}); shape.most < first->rows.end) {
      return output.copy(*first, wanted_);
    }

    const Buffer list = Buffer::of<Row>(wanted_.count);
    Row* missed = list.as<Row>();
    const Row misses = output.gather(column_, wanted_, missed);
    if (misses == 0) return true;
    Array<std::uint64_t> order(misses);
    for (Row i = 0; i < misses; ++i) {
      order[i] = (std::uint64_t{wanted_.rows[missed[i]]} << 32U) | wanted_.positions[missed[i]];
    }
    std::ranges::sort(order);
    Array<Row> positions(misses);
    for (Row i = 0; i < misses; ++i) {
      missed[i] = static_cast<Row>(order[i] >> 32U);
      positions[i] = static_cast<Row>(order[i]);
    }
    return fill_rising(output, {.rows = missed, .positions = positions.data(), .count = misses});
  }

  bool fill_range(Output& output) {
    check(std::uint64_t{wanted_.first_row} + wanted_.count <= column_.rows(), "a row is outside its table");
    const Row end = wanted_.first_row + wanted_.count;
    for (Wanted part = wanted_; part.first_row < end;) {
      const Page& page = *pin({part.first_row, end});
      part.count = std::min(end, page.rows.end) - part.first_row;
      if (!output.copy(page, part)) return false;
      part.first_row += part.count;
      part.first_position += part.count;
    }
    return true;
  }

  bool fill_rising(Output& output, const Wanted& wanted) {
    const Row* end = wanted.rows + wanted.count;
    for (Wanted part = wanted; part.rows != end;) {
      const Page& page = *pin({*part.rows, *part.rows});
      part.count = static_cast<Row>(std::lower_bound(part.rows, end, page.rows.end) - part.rows);
      if (!output.copy(page, part)) return false;
      part.rows += part.count;
      part.positions += part.count;
    }
    return true;
  }

  /// The page lasts until the next call.
  const Page* pin(RowRange rows) {
    if (!page_ || rows.begin < page_->rows.begin || rows.begin >= page_->rows.end) {
      page_ = nullptr;
      page_ = column_.pin(rows, retention_);
    }
    return page_.get();
  }

  PagedColumn& column_;
  Wanted wanted_;
  Retention retention_;
  PagePtr page_;
};

}  // namespace

VectorPtr read_rows(PagedColumn& column, const ElementRows& rows) {
  const Selection& selected = rows.selected;
  if (selected.empty()) return make_constant(column.type(), {}, rows.size);
  Wanted wanted{.count = selected.size()};
  Buffer list;
  Buffer positions;
  if (rows.consecutive) {
    wanted.first_position = selected.begin_row();
    wanted.first_row = row_of(rows.ids[wanted.first_position]);
  } else {
    list = Buffer::of<Row>(wanted.count);
    selected.for_each([out = list.as<Row>(), ids = rows.ids](std::size_t row) mutable { *out++ = row_of(ids[row]); });
    if (selected.is_dense()) positions = selected.to_buffer();
    wanted.rows = list.as<Row>();
    wanted.positions = selected.is_dense() ? positions.as<Row>() : selected.rows();
  }
  return Reader(column, wanted, Retention::Keep).read(selected, rows.size);
}

VectorPtr read_range_once(PagedColumn& column, RowRange range) {
  if (range.size() == 0) return VectorBuilder(column.type()).finish();
  const Wanted wanted{.first_row = range.begin, .count = range.size()};
  return Reader(column, wanted, Retention::Once).read(Selection::all(range.size()), range.size());
}

}  // namespace sheaf::lake

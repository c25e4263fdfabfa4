#include "store/column_writer.h"

#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "store/dictionary.h"
#include "vector/builder.h"
#include "vector/order.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

constexpr std::uint8_t width_for(std::uint64_t largest) {
  return largest == 0 ? 0 : std::bit_ceil((std::bit_width(largest) + 7U) / 8U);
}

template <class T>
std::uint64_t bits_of(T value) {
  if constexpr (std::same_as<T, double>) {
    return std::bit_cast<std::uint64_t>(value);
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

template <class T>
struct Range {
  using Limits = std::numeric_limits<T>;
  T min = Limits::has_infinity ? Limits::infinity() : Limits::max();
  T max = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  bool has_nan = false;

  SHEAF_INLINE void add(T value) {
    min = std::min(min, value);
    max = std::max(max, value);
    if constexpr (std::same_as<T, double>) has_nan |= std::isnan(value);
  }
};

template <class T>
Range<T> range_of(const Vector& flat) {
  Range<T> range;
  const T* values = flat.data<T>();
  if (!flat.validity) {
    for (Row row = 0; row < flat.size; ++row) range.add(values[row]);
  } else {
    for (Row row = 0; row < flat.size; ++row) {
      if (!flat.is_null(row)) range.add(values[row]);
    }
  }
  return range;
}

template <class T>
Value statistic(const Type& type, T value) {
  return type.id() == TypeId::Bool ? Value() : value_at(*make_flat(type, 1, Buffer::borrow(&value, nullptr)), 0);
}

/// Haas and Stokes's estimator, from how many values of a sample occur only once in it.
std::uint64_t estimate_distinct(const ColumnParts& parts, std::uint64_t present) {
  constexpr std::uint64_t sample_size = 4096;
  const std::uint64_t strata = std::min<std::uint64_t>(parts.rows(), sample_size);
  std::vector<std::uint64_t> hashes;
  for (std::uint64_t i = 0; i < strata; ++i) {
    const std::uint64_t begin = parts.rows() * i / strata;
    const std::uint64_t end = parts.rows() * (i + 1) / strata;
    const Value value = parts.value(static_cast<Row>(begin + (hash_integer(i) % (end - begin))));
    if (!value.is_null()) hashes.push_back(hash_value(value));
  }
  if (hashes.empty()) return present;
  std::ranges::sort(hashes);
  double distinct = 0;
  double once = 0;
  for (std::size_t begin = 0, end = 0; begin < hashes.size(); begin = end) {
    while (end < hashes.size() && hashes[end] == hashes[begin]) ++end;
    ++distinct;
    once += end - begin == 1 ? 1 : 0;
  }
  const auto sampled = static_cast<double>(hashes.size());
  const double estimate = sampled * distinct / (sampled - once + (once * sampled / static_cast<double>(present)));
  return std::min<std::uint64_t>(present, std::llround(estimate));
}

class ColumnWriter {
 public:
  ColumnWriter(const ColumnParts& parts, const Row* places, SegmentWriter& segment, const LoadContext& load)
      : parts_(parts), places_(places), segment_(segment), load_(load) {}

  WrittenColumn write(bool try_dictionary) {
    column_->type = parts_.type();
    column_->rows = parts_.rows();
    count_nulls();
    if (statistics_.nulls == parts_.rows()) return {.column = column_, .statistics = statistics_};

    const TypeId id = parts_.type().id();
    if (const auto coding = try_dictionary ? find_dictionary(parts_, load_) : std::nullopt) {
      write_dictionary(*coding);
      return {.column = column_, .statistics = statistics_};
    }
    statistics_.distinct = estimate_distinct(parts_, parts_.rows() - statistics_.nulls);
    if (statistics_.nulls > 0) write_validity();
    if (has_list_layout(id)) {
      write_lists();
    } else if (id == TypeId::Record) {
      write_records();
    } else if (id == TypeId::Any) {
      write_alternatives();
    } else {
      dispatch_primitive(id, [&]<class T>(T /*tag*/) {
        if constexpr (std::same_as<T, StringView>) {
          write_strings();
        } else {
          write_packed<T>();
        }
      });
      if (is_zoned(id)) write_zone_offsets();
    }
    return {.column = column_, .statistics = statistics_};
  }

 private:
  /// Calls `body(row, place)` for `count` rows, the first of which is row `first` of the column.
  template <class Body>
  SHEAF_INLINE void for_each_place(std::size_t first, std::size_t count, Body body) const {
    if (const Row* places = places_) {
      for (std::size_t row = 0; row < count; ++row) body(row, std::size_t{places[first + row]});
    } else {
      for (std::size_t row = 0; row < count; ++row) body(row, first + row);
    }
  }

  /// Calls `body(flat, part)` for every part, in parallel.
  void for_each_flat(const std::function<void(const Vector&, std::size_t)>& body) const {
    parts_.for_each(load_.work, [&](std::size_t part) { body(*flatten(parts_.vector(part)), part); });
  }

  void count_nulls() {
    std::atomic<std::uint64_t> nulls = 0;
    parts_.for_each(load_.work, [&](std::size_t part) {
      const VectorPtr& vector = parts_.vector(part);
      nulls += vector->size - not_null(vector, Selection::all(vector->size)).size();
    });
    statistics_.nulls = nulls;
  }

  void write_validity() {
    const std::size_t count = bitmap_words(parts_.rows());
    const Buffer buffer = load_.scratch.allocate<std::uint64_t>(count);
    auto* words = buffer.as<std::uint64_t>();
    std::fill_n(words, count, 0);
    parts_.for_each(load_.work, [&](std::size_t part) {
      // Parts can share a word, so each gathers the bits of one word and then adds them atomically.
      std::size_t word = 0;
      std::uint64_t bits = 0;
      const auto flush = [&] { std::atomic_ref(words[word]).fetch_or(bits, std::memory_order_relaxed); };
      const std::size_t first = parts_.first_row(part);
      not_null(parts_.vector(part), Selection::all(parts_.vector(part)->size)).for_each([&](std::size_t row) {
        const std::size_t place = places_ != nullptr ? places_[first + row] : first + row;
        if (place / 64 != word) {
          flush();
          word = place / 64;
          bits = 0;
        }
        bits |= std::uint64_t{1} << (place % 64);
      });
      flush();
    });
    column_->validity = segment_.write(words, count);
  }

  /// `fill(out)` sets every row's element, of whatever unsigned type `out` points to.
  template <class Fill>
  void write_values(std::uint64_t base, std::uint8_t width, Fill fill) {
    column_->values = {.base = base, .width = width};
    if (width == 0) return;
    dispatch_width(width, [&]<class Narrow>(Narrow /*tag*/) {
      const Buffer buffer = load_.scratch.allocate<Narrow>(parts_.rows());
      fill(buffer.as<Narrow>());
      column_->values.data = segment_.write(buffer.as<Narrow>(), parts_.rows());
    });
  }

  template <class T>
  void write_packed() {
    column_->layout = ColumnLayout::Packed;
    std::vector<Range<T>> ranges(parts_.count());
    for_each_flat([&](const Vector& flat, std::size_t part) { ranges[part] = range_of<T>(flat); });
    Range<T> range;
    for (const Range<T>& own : ranges) {
      range = {std::min(range.min, own.min), std::max(range.max, own.max), range.has_nan || own.has_nan};
    }
    if (!range.has_nan) {
      statistics_.min = statistic(parts_.type(), range.min);
      statistics_.max = statistic(parts_.type(), range.max);
    }
    const std::uint64_t spread = std::same_as<T, double> ? ~std::uint64_t{0} : bits_of(range.max) - bits_of(range.min);
    if (spread < statistics_.distinct) statistics_.distinct = spread + 1;
    const std::uint8_t width = width_for(spread);
    // At full width the values are stored as they are, so that a scan can borrow them.
    const std::uint64_t base = width == sizeof(T) ? 0 : bits_of(range.min);
    write_values(base, width, [&]<class Narrow>(Narrow* out) {
      if constexpr (sizeof(Narrow) == sizeof(T) || (sizeof(Narrow) < sizeof(T) && std::integral<T>)) {
        for_each_flat([&](const Vector& flat, std::size_t part) {
          const T* in = flat.data<T>();
          const std::uint64_t* valid = flat.valid_bits();
          for_each_place(parts_.first_row(part), flat.size, [=](std::size_t row, std::size_t place) {
            out[place] = valid == nullptr || test_bit(valid, row) ? static_cast<Narrow>(bits_of(in[row]) - base) : 0;
          });
        });
      }
    });
  }

  void write_dictionary(const DictionaryCoding& coding) {
    column_->layout = ColumnLayout::Dictionary;
    statistics_.distinct = coding.entries->size - (statistics_.nulls > 0 ? 1 : 0);
    ColumnParts entries(parts_.type());
    entries.add(coding.entries);
    column_->children.push_back(ColumnWriter(entries, nullptr, segment_, load_).write(false).column);
    write_values(0, width_for(coding.entries->size - 1), [&]<class Narrow>(Narrow* out) {
      if constexpr (sizeof(Narrow) <= sizeof(std::uint16_t)) {
        for_each_range(load_.work, parts_.rows(), [&](std::size_t begin, std::size_t end) {
          for_each_place(begin, end - begin,
                         [out, in = coding.codes.as<std::uint16_t>() + begin](std::size_t row, std::size_t place) {
                           out[place] = static_cast<Narrow>(in[row]);
                         });
        });
      }
    });
  }

  void write_strings() {
    column_->layout = ColumnLayout::Strings;
    const std::size_t count = std::size_t{parts_.rows()} + 1;
    const Buffer sizes = load_.scratch.allocate<std::uint32_t>(count);
    std::atomic<std::uint64_t> total = 0;
    for_each_flat([&](const Vector& flat, std::size_t part) {
      std::uint64_t bytes = 0;
      for_each_place(parts_.first_row(part), flat.size, [&](std::size_t row, std::size_t place) {
        const std::uint32_t size = flat.data<StringView>()[row].size() * std::uint32_t{!flat.is_null(row)};
        bytes += sizes.as<std::uint32_t>()[place] = size;
      });
      total += bytes;
    });
    sizes.as<std::uint32_t>()[count - 1] = 0;
    if (total <= std::numeric_limits<std::uint32_t>::max()) {
      write_text(sizes.as<std::uint32_t>(), sizes.as<std::uint32_t>(), total);
    } else {
      write_text(sizes.as<std::uint32_t>(), load_.scratch.allocate<std::uint64_t>(count).as<std::uint64_t>(), total);
    }
  }

  /// `offsets` is room for them, and may be `sizes`.
  template <class Offset>
  void write_text(const std::uint32_t* sizes, Offset* offsets, std::uint64_t total) {
    const std::size_t count = std::size_t{parts_.rows()} + 1;
    std::exclusive_scan(sizes, sizes + count, offsets, Offset{0});
    const Buffer buffer = load_.scratch.allocate<char>(total);
    char* text = buffer.as<char>();
    for_each_flat([&](const Vector& flat, std::size_t part) {
      const auto* in = flat.data<StringView>();
      for_each_place(parts_.first_row(part), flat.size, [=](std::size_t row, std::size_t place) {
        const Offset size = offsets[place + 1] - offsets[place];
        if (size > 0) std::memcpy(text + offsets[place], in[row].data(), size);
      });
    });
    std::atomic<bool> ascii = true;
    for_each_range(load_.work, parts_.rows(), [&](std::size_t begin, std::size_t end) {
      if (ascii && !is_ascii({text + offsets[begin], text + offsets[end]})) ascii = false;
    });
    column_->ascii = ascii;
    column_->values = {.base = 0, .width = sizeof(Offset), .data = segment_.write(offsets, count)};
    column_->text = segment_.write(text, total);
  }

  void add_child(const ColumnParts& parts, const Row* places) {
    column_->children.push_back(write_column(parts, places, segment_, load_).column);
  }

  /// A flat copy of a nested part, in which every row of every child has meaning and null rows are zero.
  [[nodiscard]] VectorPtr rebuilt(std::size_t part) const {
    load_.work.cancellation.check();
    VectorBuilder builder(parts_.type());
    builder.append(parts_.vector(part), Selection::all(parts_.vector(part)->size));
    return load_.scratch.keep(builder.finish());
  }

  template <class ValueOf>
  [[nodiscard]] VectorPtr integers(Row size, ValueOf value_of) const {
    auto vector = make_flat(TypeId::Int64, size, load_.scratch.allocate<std::int64_t>(size));
    for (Row row = 0; row < size; ++row) vector->data<std::int64_t>()[row] = value_of(row);
    return vector;
  }

  void write_zone_offsets() {
    std::atomic<bool> needed = false;
    for_each_flat([&](const Vector& flat, std::size_t /*part*/) {
      if (!flat.children.empty()) needed = true;
    });
    if (!needed) return;
    ColumnParts offsets(TypeId::Int64);
    for (std::size_t part = 0; part < parts_.count(); ++part) {
      const VectorPtr flat = flatten(parts_.vector(part));
      offsets.add(integers(flat->size, [&](Row row) { return flat->is_null(row) ? 0 : flat->zone_offset(row); }));
    }
    add_child(offsets, places_);
  }

  void write_lists() {
    column_->layout = ColumnLayout::List;
    ColumnParts starts(TypeId::Int64);
    ColumnParts sizes(TypeId::Int64);
    ColumnParts items(parts_.type().element());
    for (std::size_t part = 0; part < parts_.count(); ++part) {
      const VectorPtr flat = rebuilt(part);
      const auto* lists = flat->data<ListRef>();
      starts.add(integers(flat->size, [&](Row row) { return std::int64_t{items.rows()} + lists[row].offset; }));
      sizes.add(integers(flat->size, [&](Row row) { return lists[row].size; }));
      items.add(flat->children[0]);
    }
    add_child(starts, places_);
    add_child(sizes, places_);
    add_child(items, nullptr);
  }

  void write_records() {
    column_->layout = ColumnLayout::Record;
    std::vector<ColumnParts> fields;
    for (const Field& field : parts_.type().fields()) fields.emplace_back(field.type);
    for (std::size_t part = 0; part < parts_.count(); ++part) {
      const VectorPtr flat = rebuilt(part);
      for (std::size_t field = 0; field < fields.size(); ++field) fields[field].add(flat->children[field]);
    }
    for (const ColumnParts& field : fields) add_child(field, places_);
  }

  void write_alternatives() {
    column_->layout = ColumnLayout::Any;
    ColumnParts tags(TypeId::Int64);
    ColumnParts rows(TypeId::Int64);
    std::vector<ColumnParts> alternatives;
    for (std::size_t part = 0; part < parts_.count(); ++part) {
      const VectorPtr flat = rebuilt(part);
      std::vector<AnyRef> starts;  // Where each child's rows go.
      for (const VectorPtr& child : flat->children) {
        auto found = std::ranges::find(alternatives, child->type, &ColumnParts::type);
        if (found == alternatives.end()) found = alternatives.emplace(found, child->type);
        starts.push_back({.child = static_cast<std::uint32_t>(found - alternatives.begin()), .row = found->rows()});
        found->add(child);
      }
      const auto* refs = flat->data<AnyRef>();
      tags.add(integers(flat->size, [&](Row row) { return flat->is_null(row) ? 0 : starts[refs[row].child].child; }));
      rows.add(integers(flat->size,
                        [&](Row row) { return flat->is_null(row) ? 0 : starts[refs[row].child].row + refs[row].row; }));
    }
    add_child(tags, places_);
    add_child(rows, places_);
    for (const ColumnParts& alternative : alternatives) add_child(alternative, nullptr);
  }

  const ColumnParts& parts_;
  const Row* places_;
  SegmentWriter& segment_;
  const LoadContext& load_;
  std::shared_ptr<StoredColumn> column_ = std::make_shared<StoredColumn>();
  ColumnStatistics statistics_;
};

}  // namespace

WrittenColumn write_column(const ColumnParts& parts, const Row* places, SegmentWriter& segment,
                           const LoadContext& load) {
  return ColumnWriter(parts, places, segment, load).write(parts.type().id() == TypeId::String);
}

}  // namespace sheaf

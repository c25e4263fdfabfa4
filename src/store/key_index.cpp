#include "store/key_index.h"

#include <xxhash.h>

#include <array>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <limits>
#include <numeric>

#include "store/partition.h"
#include "vector/decimal.h"
#include "vector/order.h"

namespace sheaf {
namespace {

struct Bucket {
  static constexpr std::uint32_t slots = 5;
  /// On average. One key in twenty then overflows.
  static constexpr std::uint32_t keys = 3;

  std::array<std::uint64_t, slots> words{};
  std::array<Row, slots> rows{no_row, no_row, no_row, no_row, no_row};
  std::uint16_t size = 0;
  std::uint16_t overflowed = 0;

  [[nodiscard]] SHEAF_INLINE Row find(std::uint64_t word) const {
    Row row = no_row;  // All ones, like the row of an empty slot.
    for (std::uint32_t slot = 0; slot < slots; ++slot) row &= rows[slot] | -Row{words[slot] != word};
    return row;
  }
};
static_assert(sizeof(Bucket) == 64);

SHEAF_INLINE std::size_t partition_of(std::uint64_t hash, std::uint64_t partitions) {
  return ((hash >> 32U) * partitions) >> 32U;
}
SHEAF_INLINE std::size_t bucket_of(std::uint64_t hash, std::uint64_t buckets) {
  return (static_cast<std::uint32_t>(hash) * buckets) >> 32U;
}

using DecodedKey = boost::container::small_vector<Decoded, 2>;

bool is_hashed(const DecodedKey& key) { return key.size() > 1 || has_string_layout(key[0].base->type.id()); }

/// Equal for values that are not distinct.
template <class T>
SHEAF_INLINE std::uint64_t key_word(const T& value, std::uint64_t seed) {
  if constexpr (std::same_as<T, StringView>) {
    return XXH3_64bits_withSeed(value.data(), value.size(), seed);
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<std::uint64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value + 0.0);
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

/// Writes the words of the selected keys side by side.
void make_words(const DecodedKey& key, const Selection& rows, std::uint64_t seed, std::uint64_t* words) {
  for (const Decoded& column : key) {
    dispatch_primitive(column.base->type.id(), [&]<class T>(T /*tag*/) {
      std::uint64_t* out = words;
      if (&column != &key.front()) {
        rows.for_each([&](std::size_t row) {
          *out = hash_integer(hash_integer(*out ^ seed) + key_word(column.at<T>(row), seed));
          ++out;
        });
      } else if (column.is_flat()) {
        rows.for_each([&, in = column.base->data<T>()](std::size_t row) { *out++ = key_word(in[row], seed); });
      } else {
        rows.for_each([&](std::size_t row) { *out++ = key_word(column.at<T>(row), seed); });
      }
    });
  }
}

/// None of the selected integers is null.
VectorPtr pack_integers(const VectorPtr& integers, const Selection& rows) {
  const Decoded from = decode(integers, rows);
  const MutableVectorPtr packed = make_flat(TypeId::Decimal, integers->size);
  StringHeap heap;
  rows.for_each(
      [&](std::size_t row) { packed->data<StringView>()[row] = pack_units(from.at<std::int64_t>(row), 0, heap); });
  packed->heap = heap.blocks();
  return packed;
}

constexpr Row probe_batch = 512;

SHEAF_VECTORIZED void find_homes(const std::uint64_t* words, std::size_t count, std::uint64_t partitions,
                                 std::uint64_t buckets_per_partition, Row* __restrict homes) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t hash = hash_integer(words[i]);
    homes[i] = (partition_of(hash, partitions) * buckets_per_partition) + bucket_of(hash, buckets_per_partition);
  }
}

/// Sets `rows[i]` to the row that has `words[i]`. Goes in rounds, each over the words that the one before left open,
/// so that the loop has no branch to mispredict and the misses of overflow buckets overlap too.
void probe(const KeyIndex& index, const std::uint64_t* words, Row count, Row* rows) {
  constexpr Row prefetch_distance = 24;
  const Region& region = *index.buckets;
  const auto* buckets = region.as<Bucket>();
  std::array<Row, probe_batch> homes;
  std::array<Row, probe_batch> open;
  find_homes(words, count, index.partitions, index.buckets_per_partition, homes.data());
  std::iota(open.begin(), open.begin() + count, 0);
  while (count > 0) {
    if (region.needs_checks(count)) {
      for (Row i = 0; i < count; ++i) region.verify<Bucket>(homes[i], std::uint64_t{homes[i]} + 1);
    }
    for (Row i = 0; i < std::min(count, prefetch_distance); ++i) __builtin_prefetch(buckets + homes[i]);
    Row left = 0;
    for (Row i = 0; i < count; ++i) {
      __builtin_prefetch(buckets + homes[std::min(i + prefetch_distance, count - 1)]);
      const Row at = open[i];
      const Row home = homes[i];
      const Row row = rows[at] = buckets[home].find(words[at]);
      open[left] = at;
      homes[left] = home + 1;
      left += Row{row == no_row} & buckets[home].overflowed;
    }
    count = left;
    for (Row i = 0; i < count; ++i) {
      if (homes[i] % index.buckets_per_partition == 0) homes[i] -= index.buckets_per_partition;
    }
  }
}

/// A key that is not stored can share its hash with one that is.
void drop_false_matches(std::span<const ColumnPtr> columns, std::span<const ColumnId> key_columns,
                        const DecodedKey& key, const Selection& selected, Row* rows) {
  std::array<ElementId, probe_batch> ids;
  std::copy_n(rows, selected.size(), ids.begin());
  const Selection matched = Selection::all(selected.size()).filter([&](std::size_t i) { return rows[i] != no_row; });
  for (std::size_t part = 0; part < key.size(); ++part) {
    const StoredColumn& column = *columns[key_columns[part]];
    const Decoded stored =
        decode(column.read({.ids = ids.data(), .selected = matched, .size = selected.size()}), matched);
    dispatch_primitive(column.type.id(), [&]<class T>(T /*tag*/) {
      matched.for_each([&](std::size_t i) {
        const T& left = stored.at<T>(i);
        const T& right = key[part].at<T>(selected[static_cast<Row>(i)]);
        if (left != right && (!std::same_as<T, double> || key_word(left, 0) != key_word(right, 0))) rows[i] = no_row;
      });
    });
  }
}

struct __attribute__((packed, aligned(4))) Entry {
  std::uint64_t word;
  Row row;
};

/// What stopped the filling of one partition.
struct Obstacle {
  bool full = false;
  RepeatedKey same_word{.row = no_row, .earlier = no_row};
};

Obstacle fill_partition(std::span<const Entry> entries, std::span<Bucket> buckets) {
  std::ranges::fill(buckets, Bucket{});
  // Some bucket must stay short of overflowing, or a search would never end.
  std::size_t room = (buckets.size() * Bucket::slots) - 1;
  for (const Entry& entry : entries) {
    if (room-- == 0) return {.full = true};
    std::size_t at = bucket_of(hash_integer(entry.word), buckets.size());
    for (;; at = at + 1 == buckets.size() ? 0 : at + 1) {
      if (const Row earlier = buckets[at].find(entry.word); earlier != no_row) {
        return {.same_word = {.row = entry.row, .earlier = earlier}};
      }
      if (buckets[at].size < Bucket::slots) break;
      buckets[at].overflowed = 1;
    }
    Bucket& bucket = buckets[at];
    bucket.words[bucket.size] = entry.word;
    bucket.rows[bucket.size++] = entry.row;
  }
  return {};
}

Buffer words_of_all(std::span<const ColumnParts> key, std::uint64_t seed, const LoadContext& load) {
  Buffer words = load.scratch.allocate<std::uint64_t>(key[0].rows());
  key[0].for_each(load.work, [&](std::size_t part) {
    const Selection all = Selection::all(key[0].vector(part)->size);
    DecodedKey decoded;
    for (const ColumnParts& column : key) decoded.push_back(decode(column.vector(part), all));
    make_words(decoded, all, seed, words.as<std::uint64_t>() + key[0].first_row(part));
  });
  return words;
}

/// Gives the first two rows that share a word, if any do.
std::optional<RepeatedKey> write_buckets(KeyIndex& index, Buffer words, const Row* places, SegmentWriter& segment,
                                         const LoadContext& load) {
  const std::size_t rows = index.rows;
  const std::size_t count = std::clamp<std::size_t>(rows / entries_per_partition, 1, max_partitions);
  const auto partitions = partition_entries<Entry>(
      range_count(rows), rows, count, load,
      [rows, count, places, in = words.as<std::uint64_t>()](std::size_t piece, auto visit) {
        for (std::size_t row = piece * rows_per_range, end = std::min(rows, row + rows_per_range); row < end; ++row) {
          visit(partition_of(hash_integer(in[row]), count),
                Entry{.word = in[row], .row = places != nullptr ? places[row] : static_cast<Row>(row)});
        }
      });
  words = {};

  for (std::size_t each = (rows / count / Bucket::keys) + 1;; each *= 2) {
    if (count * each >= no_row) throw Error(status::limit_exceeded, "the keys are too many, or too alike, to index");
    const Buffer buckets = load.scratch.allocate<Bucket>(count * each);
    std::vector<Obstacle> obstacles(count);
    run_tasks(load.work, count, rows, [&](std::size_t partition) {
      obstacles[partition] = fill_partition(partitions[partition], {buckets.as<Bucket>() + (partition * each), each});
    });
    if (std::ranges::any_of(obstacles, &Obstacle::full)) continue;
    const Obstacle first = std::ranges::min(obstacles, {}, [](const Obstacle& one) { return one.same_word.row; });
    if (first.same_word.row != no_row) return first.same_word;
    index.partitions = static_cast<std::uint32_t>(count);
    index.buckets_per_partition = static_cast<std::uint32_t>(each);
    index.buckets = segment.write(buckets.as<Bucket>(), count * each);
    return std::nullopt;
  }
}

/// Key i is in row `places[i]`, which rises with i, or in row i if `places` is null.
KeyIndex index_keys(std::span<const ColumnParts> key, const Row* places, SegmentWriter& segment,
                    const LoadContext& load) {
  KeyIndex index{.rows = key[0].rows()};
  if (index.rows == 0) return index;
  for (;; index.seed = hash_integer(index.seed + 1)) {
    Buffer words = words_of_all(key, index.seed, load);
    const std::span all(words.as<std::uint64_t>(), index.rows);
    index.first_word = all[0];
    if (places == nullptr &&
        std::ranges::adjacent_find(all, [](auto word, auto next) { return next != word + 1; }) == all.end())
      return index;
    std::optional<RepeatedKey> same = write_buckets(index, std::move(words), places, segment, load);
    if (!same) return index;
    const auto number_of = [&](Row row) {
      return places != nullptr ? static_cast<Row>(std::lower_bound(places, places + index.rows, row) - places) : row;
    };
    const auto agrees = [&](const ColumnParts& column) {
      return column.value(number_of(same->row)) == column.value(number_of(same->earlier));
    };
    if (!std::ranges::all_of(key, agrees)) continue;
    for (const ColumnParts& column : key) same->key.push_back(column.value(number_of(same->row)));
    throw RepeatedKey(std::move(*same));
  }
}

}  // namespace

bool can_be_key(const Type& type) { return !type.is_nested() && !type.is_element(); }

void KeyIndex::find(std::span<const ColumnPtr> columns, std::span<const ColumnId> key_columns,
                    std::span<const VectorPtr> key, const Selection& selected, Row* found) const {
  if (rows == 0 || selected.empty()) return selected.for_each([found](std::size_t at) { found[at] = no_row; });
  DecodedKey decoded;
  for (const VectorPtr& column : key) {
    const TypeId stored = columns[key_columns[decoded.size()]]->type.id();
    const bool packs = stored == TypeId::Decimal && column->type.id() == TypeId::Int64;
    check(packs || column->type.id() == stored, "a key has another type than its column");
    decoded.push_back(decode(packs ? pack_integers(column, selected) : column, selected));
  }
  std::array<std::uint64_t, probe_batch> words;
  std::array<Row, probe_batch> matches;
  for (Row done = 0, count = 0; done < selected.size(); done += count) {
    count = std::min(probe_batch, selected.size() - done);
    const Selection batch = selected.slice(done, done + count);
    make_words(decoded, batch, seed, words.data());
    if (buckets) {
      probe(*this, words.data(), count, matches.data());
    } else {
      for (Row i = 0; i < count; ++i) matches[i] = words[i] - first_word < rows ? words[i] - first_word : no_row;
    }
    if (is_hashed(decoded)) drop_false_matches(columns, key_columns, decoded, batch, matches.data());
    batch.for_each([found, match = matches.data()](std::size_t at) mutable { found[at] = *match++; });
  }
}

KeyIndex write_key_index(std::span<const ColumnParts> key, Row holes, SegmentWriter& segment, const LoadContext& load) {
  if (holes == 0) return index_keys(key, nullptr, segment, load);
  std::vector<ColumnParts> live_key;
  for (const ColumnParts& column : key) live_key.emplace_back(column.type());
  const Buffer places = load.scratch.allocate<Row>(key[0].rows());
  Row* place = places.as<Row>();
  for (std::size_t part = 0; part < key[0].count(); ++part) {
    const Selection live = not_null(key[0].vector(part), Selection::all(key[0].vector(part)->size));
    if (live.empty()) continue;
    live.for_each([&](std::size_t row) { *place++ = key[0].first_row(part) + static_cast<Row>(row); });
    for (std::size_t i = 0; i < key.size(); ++i) live_key[i].add(load.scratch.keep(compact(key[i].vector(part), live)));
  }
  return index_keys(live_key, places.as<Row>(), segment, load);
}

}  // namespace sheaf

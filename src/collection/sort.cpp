#include "collection/sort.h"

#include <algorithm>
#include <array>
#include <bit>

#include "collection/tasks.h"

namespace sheaf {
namespace {

constexpr Row insertion_rows = 24;
constexpr int most_digit_bits = 11;

/// A radix sort from the most significant digit. Each digit is cut from the range that the words really span, and rows
/// that tie on a word go on with their next one. Every step is stable.
class Sorter {
 public:
  Sorter(const Chunk& rows, std::span<const OrderBy> order, Row begin, Row end, const WorkContext& work)
      : keys_(rows, order), work_(work), begin_(begin), end_(end), result_(end - begin) {
    sides_[0].resize(rows.size);
    if (rows.size > insertion_rows) sides_[1].resize(rows.size);
  }

  Array<Row> run() && {
    const auto size = static_cast<Row>(sides_[0].size());
    const std::size_t shares = share_count(size);
    run_tasks(work_, shares, size, [&](std::size_t share) {
      share_of(Selection::all(size), share, shares).for_each([&](std::size_t row) {
        sides_[0][row].row = static_cast<Row>(row);
      });
    });

    // All threads split each range that is too large to leave to one. Then they take whole ranges.
    const std::size_t large = std::max<std::size_t>(parallel_rows, size / (std::size_t{4} * work_.threads()));
    Pending pending;
    std::vector<Range> small;
    schedule({.begin = 0, .end = size}, pending);
    while (!pending.ranges.empty()) {
      const Range range = pending.pop();
      if (range.size() > large && !range.nearly_sorted) {
        refine(range, work_.threads(), pending);
      } else {
        small.push_back(range);
      }
    }
    const std::size_t tasks = std::min(small.size(), shares);
    run_tasks(work_, tasks, size, [&](std::size_t task) {
      Pending own;
      for (std::size_t i = small.size() * task / tasks; i < small.size() * (task + 1) / tasks; ++i) {
        own.ranges.push_back(small[i]);
      }
      while (!own.ranges.empty()) refine(own.pop(), 1, own);
    });
    return std::move(result_);
  }

 private:
  /// Places whose rows tie on all words before `cursor`.
  struct Range {
    Row begin = 0;
    Row end = 0;
    SortKeys::Cursor cursor;
    std::uint8_t side = 0;
    bool loaded = false;
    bool nearly_sorted = false;  ///< No entry is more than `insertion_rows` from its place.

    [[nodiscard]] Row size() const { return end - begin; }
  };
  /// One thread's work left, and its reusable memory.
  struct Pending {
    std::vector<Range> ranges;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> bounds;
    Array<Row> counts;

    Range pop() {
      const Range range = ranges.back();
      ranges.pop_back();
      return range;
    }
  };

  std::span<SortEntry> entries(const Range& range) { return {sides_[range.side].data() + range.begin, range.size()}; }

  void schedule(const Range& range, Pending& pending) {
    const Row begin = std::max(range.begin, begin_);
    const Row end = std::min(range.end, end_);
    if (begin >= end) return;
    if (range.size() > 1 && !keys_.at_end(range.cursor)) return pending.ranges.push_back(range);
    for (Row place = begin; place < end; ++place) result_[place - begin_] = sides_[range.side][place].row;
  }

  void schedule_tie(const Range& within, Row begin, Row end, Pending& pending) {
    const SortKeys::Cursor next = keys_.next(within.cursor, sides_[within.side][begin].word);
    schedule({.begin = begin, .end = end, .cursor = next, .side = within.side}, pending);
  }

  /// Calls `body(share, entries)` for even shares of a range.
  template <class Body>
  void for_each_share(const Range& range, std::size_t shares, Body body) {
    run_tasks(work_, shares, range.size(), [&](std::size_t share) {
      const std::size_t begin = range.size() * share / shares;
      body(share, entries(range).subspan(begin, (range.size() * (share + 1) / shares) - begin));
    });
  }

  void refine(const Range& range, std::size_t shares, Pending& pending) {
    if (!range.loaded) {
      for_each_share(range, shares, [&](std::size_t, std::span<SortEntry> part) { keys_.load(range.cursor, part); });
    }
    if (range.size() <= insertion_rows || range.nearly_sorted) return sort_by_insertion(range, pending);

    pending.bounds.resize(shares);
    for_each_share(range, shares, [&](std::size_t share, std::span<SortEntry> part) {
      std::uint64_t low = ~0ULL;
      std::uint64_t high = 0;
      for (const SortEntry& entry : part) {
        low = std::min(low, std::uint64_t{entry.word});
        high = std::max(high, std::uint64_t{entry.word});
      }
      pending.bounds[share] = {low, high};
    });
    auto [low, high] = pending.bounds[0];
    for (const auto& bound : pending.bounds) {
      low = std::min(low, bound.first);
      high = std::max(high, bound.second);
    }
    if (low == high) return schedule_tie(range, range.begin, range.end, pending);
    distribute(range, shares, low, high, pending);
  }

  void distribute(const Range& range, std::size_t shares, std::uint64_t low, std::uint64_t high, Pending& pending) {
    const int digit_bits = std::min(most_digit_bits, std::bit_width(range.size()));
    const auto shift = static_cast<unsigned>(std::max(0, std::bit_width(high - low) - digit_bits));
    const auto digit = [low, shift](std::uint64_t word) { return (word - low) >> shift; };
    const std::size_t buckets = digit(high) + 1;
    const std::size_t stride = buckets + 16;  // Keeps the shares' counts on separate cache lines.

    pending.counts.assign(shares * stride, 0);
    Row* counts = pending.counts.data();
    for_each_share(range, shares, [=](std::size_t share, std::span<SortEntry> part) {
      Row* own = counts + (share * stride);
      for (const SortEntry& entry : part) ++own[digit(entry.word)];
    });
    Row place = range.begin;
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
      for (std::size_t at = bucket; at < shares * stride; at += stride) place += std::exchange(counts[at], place);
    }
    const auto side = static_cast<std::uint8_t>(1 - range.side);
    for_each_share(range, shares, [=, out = sides_[side].data()](std::size_t share, std::span<SortEntry> part) {
      Row* own = counts + (share * stride);
      for (const SortEntry& entry : part) out[own[digit(entry.word)]++] = entry;
    });

    // Neighbouring small buckets are finished together, which spares a visit to each.
    const auto schedule_part = [&](Row begin, Row end, bool small) {
      schedule(
          {.begin = begin, .end = end, .cursor = range.cursor, .side = side, .loaded = true, .nearly_sorted = small},
          pending);
    };
    Row done = range.begin;
    Row begin = range.begin;
    for (const Row end : std::span(counts + ((shares - 1) * stride), buckets)) {
      if (end <= begin_) {
        done = end;
      } else if (end - begin > insertion_rows) {
        schedule_part(done, begin, true);
        schedule_part(begin, end, false);
        done = end;
      }
      begin = end;
      if (begin >= end_) break;
    }
    schedule_part(done, begin, true);
  }

  void sort_by_insertion(const Range& range, Pending& pending) {
    SortEntry* all = sides_[range.side].data();
    for (std::size_t place = range.begin + 1; place < range.end; ++place) {
      const SortEntry entry = all[place];
      std::size_t to = place;
      for (; to > range.begin && all[to - 1].word > entry.word; --to) all[to] = all[to - 1];
      all[to] = entry;
    }
    for (Row begin = range.begin, end = begin; begin < range.end; begin = end) {
      ++end;
      while (end < range.end && all[end].word == all[begin].word) ++end;
      if (end - begin > 1) {
        schedule_tie(range, begin, end, pending);
      } else if (begin >= begin_ && begin < end_) {
        result_[begin - begin_] = all[begin].row;
      }
    }
  }

  SortKeys keys_;
  const WorkContext& work_;
  Row begin_;
  Row end_;
  std::array<Array<SortEntry>, 2> sides_;  // A digit moves entries from one to the other.
  Array<Row> result_;
};

}  // namespace

Array<Row> sorted_rows(const Chunk& rows, std::span<const OrderBy> order, Row begin, Row end, const WorkContext& work) {
  if (begin >= end) return {};
  if (rows.size == 1) return {0};
  return Sorter(rows, order, begin, end, work).run();
}

}  // namespace sheaf

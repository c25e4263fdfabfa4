#include <algorithm>
#include <atomic>

#include "function/interruption.h"
#include "function/list_rows.h"
#include "procedure/kernel/aggregator.h"
#include "procedure/kernel/combine.h"

// Lists, sets, maps and top-ks are all runs of entries of one width. A cell's first entries are settled: in order, and
// merged as far as the kind allows. New ones are appended, and settled when they outnumber those, or before a read.

namespace sheaf::procedure {
namespace {

using aggregate_states::Average;

/// In a map, an average is kept as GROUP BY's state for it.
constexpr std::size_t average_words = 3;
static_assert(sizeof(Average<std::int64_t>) <= average_words * sizeof(Word));

template <class T>
Average<T> load_average(const Word* words) {
  Average<T> state;
  std::memcpy(static_cast<void*>(&state), words, sizeof state);
  return state;
}

/// Entries that lie side by side: all of a cell's, or those of one key.
struct Group {
  const Word* entries = nullptr;
  std::size_t count = 0;
};

class CollectionAggregator final : public Aggregator {
 public:
  CollectionAggregator(EntryCodec& codec, Cell cells)
      : codec_(codec),
        kind_(codec.leaf().kind),
        is_float_(codec.leaf().element.id() == TypeId::Float64),
        start_(codec.is_keyed() ? 1 : 0),
        width_(kind_ == AggregatorKind::Avg ? start_ + average_words : codec.width()),
        cells_(cells) {
    if (needs_settling()) settled_.resize(cells, 0);
    if (codec.leaf().is_plain()) {
      fold_ = dispatch_plain(codec.leaf(), []<AggregatorKind Kind, class T>() {
        return +[](Word held, Word value) {
          Word failed = 0;
          const T result = combined<Kind>(load_word<T>(&held, 0), load_word<T>(&value, 0), failed);
          if (failed != 0) throw_sum_overflow();
          return to_word(result);
        };
      });
    }
  }

  void copy_to(std::unique_ptr<Aggregator>& copy, const WorkContext& /*work*/) const override {
    copy.reset();
    copy = std::make_unique<CollectionAggregator>(*this);
  }

  [[nodiscard]] bool needs_settling() const override { return codec_.type().kind != AggregatorKind::List; }

  [[nodiscard]] bool is_untouched() const override { return !touched_; }

  void combine(const Updates& updates) override {
    std::atomic_ref(touched_).store(true, std::memory_order_relaxed);
    if (!needs_settling()) return append(updates);
    constexpr std::size_t least_unsettled = 32;
    const std::size_t given_width = codec_.width();
    Array<Word> entry(width_, 0);
    Room room;
    for (std::size_t i = 0; i < updates.count; ++i) {
      std::memcpy(entry.data(), updates.words + (updates.constant ? 0 : i * given_width), given_width * sizeof(Word));
      if (kind_ == AggregatorKind::Avg) start_average(entry.data() + start_);
      const Cell cell = updates.cells[i];
      if (absorb(cell, entry.data())) continue;
      Array<Word>& held = cells_[cell];
      for (const Word word : entry) held.push_back(word);
      if (held.size() > ((2 * std::size_t{settled_[cell]}) + least_unsettled) * width_) settle_cell(cell, room);
    }
  }

  void settle(const Updates& updates) override {
    if (!needs_settling()) return;
    Room room;
    for (std::size_t i = 0; i < updates.count; ++i) settle_cell(updates.cells[i], room);
  }

  void clear(Cells cells, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) {
      cells_[cells[i]].clear();
      if (!settled_.empty()) settled_[cells[i]] = 0;
    }
  }

  [[nodiscard]] VectorPtr read(ReadKind kind, Cells cells, const VectorPtr& key, const Selection& rows,
                               Row size) const override {
    const Selection asked = key ? not_null(key, rows) : rows;
    Array<Group> groups;
    groups.reserve(asked.size());
    asked.for_each([&](std::size_t row) {
      const Array<Word>& held = cells_[cells[row]];
      groups.push_back({.entries = held.data(), .count = width_ == 1 ? held.size() : held.size() / width_});
    });
    if (key && !asked.empty()) {
      Array<Word> room;
      const Decoded keys = decode(key, asked);
      const Word* wanted = codec_.column(0).encode(keys, asked, room);
      for (std::size_t i = 0; i < groups.size(); ++i) groups[i] = find_key(groups[i], load_word<Word>(wanted, i));
    }
    if (kind == ReadKind::Aggregator) {
      return spread_rows(codec_.is_keyed() ? read_maps(groups) : read_leaves(groups), asked, rows, size);
    }
    if (kind == ReadKind::Size || kind == ReadKind::Contains) {
      return spread_rows(measure(kind, groups), asked, rows, size);
    }
    const Selection found =
        asked.filter([&, next = std::size_t{0}](std::size_t /*row*/) mutable { return groups[next++].count != 0; });
    std::erase_if(groups, [](Group group) { return group.count == 0; });
    if (kind == ReadKind::Get) return spread_rows(read_leaves(groups), found, rows, size);
    for (Group& group : groups) group = {.entries = kind == ReadKind::Last ? last(group) : top(group), .count = 1};
    return spread_rows(kind == ReadKind::Last ? read_elements(groups) : read_column(groups, 0), found, rows, size);
  }

 private:
  struct Room {
    Array<const Word*> order;
    Array<Word> merged;
  };

  void append(const Updates& updates) {
    for (std::size_t begin = 0, end = 0; begin < updates.count; begin = end) {
      const Cell cell = updates.cells[begin];
      while (end < updates.count && updates.cells[end] == cell) ++end;
      Array<Word>& held = cells_[cell];
      const std::size_t before = held.size();
      held.resize(before + end - begin);
      for (std::size_t i = begin; i < end; ++i) {
        held[before + i - begin] = load_word<Word>(updates.words, updates.constant ? 0 : i);
      }
    }
  }

  template <class Body>
  auto with_average(const Word* words, Body body) const {
    return is_float_ ? body(load_average<double>(words)) : body(load_average<std::int64_t>(words));
  }

  void start_average(Word* words) const {
    const auto start = [&]<class T>(Average<T> state) {
      state.add(load_word<T>(words, 0));
      std::memcpy(words, &state, sizeof state);
    };
    is_float_ ? start(Average<double>{}) : start(Average<std::int64_t>{});
  }

  [[nodiscard]] double average(const Word* entry) const {
    return with_average(entry + start_, [](auto state) { return state.result(); });
  }

  /// Whether entries that `compare` finds equal become one.
  [[nodiscard]] bool merges() const { return kind_ != AggregatorKind::List && kind_ != AggregatorKind::TopK; }

  void merge(Word* held, const Word* entry) const {
    if (fold_ != nullptr) {
      held[start_] = fold_(held[start_], entry[start_]);
    } else if (kind_ == AggregatorKind::Avg) {
      with_average(held + start_, [&]<class T>(Average<T> state) {
        state.merge(load_average<T>(entry + start_), 1);
        std::memcpy(held + start_, &state, sizeof state);
      });
    }
  }

  [[nodiscard]] int compare_keys(const Word* left, const Word* right) const {
    return start_ == 0 ? 0 : first_column_.compare(left[0], right[0]);
  }

  [[nodiscard]] int compare(const Word* left, const Word* right) const {
    if (const int order = compare_keys(left, right); order != 0) return order;
    if (kind_ == AggregatorKind::Set) return codec_.column(start_).compare(left[start_], right[start_]);
    if (kind_ != AggregatorKind::TopK) return 0;
    const std::vector<bool>& descending = codec_.leaf().descending;
    for (std::size_t field = 0; field < descending.size(); ++field) {
      const int left_null = is_null_field(left, field) ? 1 : 0;
      const int right_null = is_null_field(right, field) ? 1 : 0;
      const std::size_t place = start_ + field;
      const int order = left_null + right_null != 0 ? left_null - right_null
                                                    : codec_.column(place).compare(left[place], right[place]);
      if (order != 0) return descending[field] ? -order : order;
    }
    return 0;
  }

  [[nodiscard]] bool is_null_field(const Word* entry, std::size_t field) const {
    return ((static_cast<std::uint64_t>(entry[width_ - 1]) >> field) & 1U) != 0;
  }

  /// The number of entries at the front of the group for which `holds`.
  template <class Predicate>
  [[nodiscard]] std::size_t count_leading(Group group, Predicate holds) const {
    std::size_t low = 0;
    for (std::size_t high = group.count; low < high;) {
      const std::size_t middle = (low + high) / 2;
      if (holds(group.entries + (middle * width_))) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /// Deals with an entry among the settled ones, if that needs no room.
  bool absorb(Cell cell, const Word* entry) {
    const Group settled{.entries = cells_[cell].data(), .count = settled_[cell]};
    if (kind_ == AggregatorKind::TopK && start_ == 0) {
      return settled.count == codec_.leaf().capacity && compare(entry, last(settled)) >= 0;
    }
    if (!merges()) return false;
    const std::size_t place = count_leading(settled, [&](const Word* held) { return compare(held, entry) < 0; });
    Word* held = cells_[cell].data() + (place * width_);
    if (place == settled.count || compare(held, entry) != 0) return false;
    merge(held, entry);
    return true;
  }

  void settle_cell(Cell cell, Room& room) {
    Array<Word>& held = cells_[cell];
    const Word* old = held.data();
    const Word* const old_end = old + (settled_[cell] * width_);
    const Word* const end = old + held.size();
    if (old_end == end) return;
    room.order.clear();
    for (const Word* entry = old_end; entry != end; entry += width_) room.order.push_back(entry);
    std::ranges::sort(room.order, [&](const Word* left, const Word* right) {
      const int order = compare(left, right);
      return order != 0 ? order < 0 : left < right;
    });

    room.merged.resize(held.size());
    Word* out = room.merged.data();
    std::size_t of_key = 0;
    const auto emit = [&](const Word* entry) {
      const bool is_first = out == room.merged.data();
      if (!is_first && merges() && compare(out - width_, entry) == 0) return merge(out - width_, entry);
      if (kind_ == AggregatorKind::TopK) {
        of_key = !is_first && compare_keys(out - width_, entry) == 0 ? of_key + 1 : 1;
        if (of_key > codec_.leaf().capacity) return;
      }
      for (std::size_t i = 0; i < width_; ++i) *out++ = entry[i];
    };
    for (const Word* entry : room.order) {
      for (; old != old_end && compare(old, entry) <= 0; old += width_) emit(old);
      emit(entry);
    }
    for (; old != old_end; old += width_) emit(old);
    held.assign(room.merged.data(), out);
    require_list_room(held.size() / width_);
    settled_[cell] = static_cast<Row>(held.size() / width_);
  }

  [[nodiscard]] Group find_key(Group all, Word key) const {
    const std::size_t begin = count_leading(all, [&](const Word* at) { return first_column_.compare(*at, key) < 0; });
    const std::size_t end = count_leading(all, [&](const Word* at) { return first_column_.compare(*at, key) <= 0; });
    return {.entries = all.entries + (begin * width_), .count = end - begin};
  }

  /// Calls `visit` for the group of each key of a map.
  template <class Visit>
  void for_each_key(Group all, Visit visit) const {
    for (std::size_t begin = 0, end = 0; begin < all.count; begin = end) {
      const Word* first = all.entries + (begin * width_);
      while (end < all.count && compare_keys(first, all.entries + (end * width_)) == 0) ++end;
      visit(Group{.entries = first, .count = end - begin});
    }
  }

  [[nodiscard]] const Word* last(Group group) const { return group.entries + ((group.count - 1) * width_); }

  /// The first entry with the greatest value.
  [[nodiscard]] const Word* top(Group group) const {
    const WordCodec& values = codec_.column(1);
    const Word* best = group.entries;
    for (std::size_t i = 1; i < group.count; ++i) {
      const Word* entry = group.entries + (i * width_);
      const bool is_better = kind_ == AggregatorKind::Avg ? precedes(average(best), average(entry))
                                                          : values.compare(best[1], entry[1]) < 0;
      if (is_better) best = entry;
    }
    return best;
  }

  [[nodiscard]] VectorPtr measure(ReadKind kind, std::span<const Group> groups) const {
    const MutableVectorPtr result =
        make_flat(kind == ReadKind::Size ? TypeId::Int64 : TypeId::Bool, static_cast<Row>(groups.size()));
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (kind == ReadKind::Contains) {
        result->data<std::uint8_t>()[i] = groups[i].count != 0 ? 1 : 0;
      } else if (start_ == 0 || kind_ <= AggregatorKind::Avg) {
        result->data<std::int64_t>()[i] = static_cast<std::int64_t>(groups[i].count);
      } else {
        result->data<std::int64_t>()[i] = 0;
        for_each_key(groups[i], [&](Group /*key*/) { ++result->data<std::int64_t>()[i]; });
      }
    }
    return result;
  }

  /// One word of every entry of the groups.
  [[nodiscard]] Array<Word> words_at(std::span<const Group> groups, std::size_t place) const {
    Interruption::check();
    std::size_t total = 0;
    for (const Group group : groups) total += group.count;
    require_list_room(total);
    Array<Word> words;
    words.reserve(total + (Buffer::padding / sizeof(Word)));
    words.resize(total);
    Word* __restrict out = words.data();
    const std::size_t width = width_;
    for (const Group group : groups) {
      for (std::size_t i = 0; i < group.count; ++i) *out++ = group.entries[(i * width) + place];
    }
    return words;
  }

  [[nodiscard]] VectorPtr read_column(std::span<const Group> groups, std::size_t place) const {
    Array<Word> words = words_at(groups, place);
    const Selection all = Selection::all(static_cast<Row>(words.size()));
    return codec_.column(place).decode(std::move(words), all);
  }

  /// The value or the record of every entry of the groups.
  [[nodiscard]] VectorPtr read_elements(std::span<const Group> groups) const {
    if (kind_ != AggregatorKind::TopK) return read_column(groups, start_);
    const Array<Word> nulls = words_at(groups, width_ - 1);
    const MutableVectorPtr records = make_flat(codec_.leaf().input_type(), static_cast<Row>(nulls.size()));
    for (std::size_t field = 0; start_ + field + 1 < width_; ++field) {
      const Selection present = Selection::all(records->size).filter([&](std::size_t row) {
        return ((static_cast<std::uint64_t>(nulls[row]) >> field) & 1U) == 0;
      });
      records->children.push_back(codec_.column(start_ + field).decode(words_at(groups, start_ + field), present));
    }
    return records;
  }

  /// A list for each group, of as many of `elements` as its count says.
  static VectorPtr make_lists(const Type& type, std::span<const Group> groups, VectorPtr elements) {
    const MutableVectorPtr lists = make_flat(type, static_cast<Row>(groups.size()));
    Row offset = 0;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      lists->data<ListRef>()[i] = {.offset = offset, .size = static_cast<Row>(groups[i].count)};
      offset += static_cast<Row>(groups[i].count);
    }
    lists->children.push_back(std::move(elements));
    return lists;
  }

  /// What the aggregator that is not a map reads as, for each group.
  [[nodiscard]] VectorPtr read_leaves(std::span<const Group> groups) const {
    if (kind_ > AggregatorKind::Avg) return make_lists(codec_.leaf().result_type(), groups, read_elements(groups));
    if (kind_ != AggregatorKind::Avg) return read_column(groups, start_);
    const MutableVectorPtr result = make_flat(TypeId::Float64, static_cast<Row>(groups.size()));
    for (std::size_t i = 0; i < groups.size(); ++i) result->data<double>()[i] = average(groups[i].entries);
    return result;
  }

  [[nodiscard]] VectorPtr read_maps(std::span<Group> maps) const {
    Array<Group> keys;
    for (Group& map : maps) {
      const std::size_t before = keys.size();
      for_each_key(map, [&](Group key) { keys.push_back(key); });
      map.count = keys.size() - before;
    }
    const Type type = codec_.type().result_type();
    const VectorPtr values = read_leaves(keys);
    for (Group& key : keys) key.count = 1;
    const MutableVectorPtr records = make_flat(type.element(), values->size);
    records->children = {read_column(keys, 0), values};
    return make_lists(type, maps, records);
  }

  EntryCodec& codec_;
  const WordCodec& first_column_ = codec_.column(0);
  AggregatorKind kind_;  ///< Of the leaf.
  bool is_float_;
  std::size_t start_;  ///< Of what follows the key.
  std::size_t width_;
  Word (*fold_)(Word, Word) = nullptr;
  bool touched_ = false;
  Array<Array<Word>> cells_;
  Array<Row> settled_;
};

}  // namespace

std::unique_ptr<Aggregator> make_collection_aggregator(EntryCodec& codec, Cell cells) {
  return std::make_unique<CollectionAggregator>(codec, cells);
}

}  // namespace sheaf::procedure

#include "store/secondary_index.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <numeric>
#include <set>

#include "collection/sort.h"
#include "graph/indexes.h"
#include "store/index_key.h"
#include "store/persistent_set.h"
#include "vector/exact_value.h"

namespace sheaf {

struct IndexLayer {
  struct Entry {
    StringView bytes;
    Row row;

    [[nodiscard]] const Entry& key() const { return *this; }
    bool operator<(const Entry& other) const {
      const auto order = bytes <=> other.bytes;
      return order != 0 ? order < 0 : row < other.row;
    }
  };
  struct ChangedRow {
    StringView bytes;  ///< Of its entry. Empty if it has none.
    Row row;

    [[nodiscard]] Row key() const { return row; }
  };

  PersistentSet<Entry> entries;
  /// The stored part says nothing of these rows.
  PersistentSet<ChangedRow> changed;
  CellHeap heap;
};

namespace {

/// The stored part of an index: its rows in order, their keys, and where each key starts unless all are equally long.
class SortedEntries {
 public:
  explicit SortedEntries(const StoredIndex& stored) : regions_(stored.regions) {
    if (regions_.empty()) return;
    size_ = regions_[rows]->size() / sizeof(Row);
    if (regions_.size() == starts) width_ = regions_[keys]->size() / size_;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] std::string_view key(std::size_t at) const {
    std::uint64_t begin = at * width_;
    std::uint64_t end = begin + width_;
    if (width_ == 0) {
      regions_[starts]->verify<std::uint64_t>(at, at + 2);
      begin = regions_[starts]->as<std::uint64_t>()[at];
      end = regions_[starts]->as<std::uint64_t>()[at + 1];
    }
    regions_[keys]->verify<char>(begin, end);
    return {regions_[keys]->as<char>() + begin, end - begin};
  }

  [[nodiscard]] std::span<const Row> rows_at(std::size_t begin, std::size_t end) const {
    if (begin >= end) return {};
    regions_[rows]->verify<Row>(begin, end);
    return {regions_[rows]->as<Row>() + begin, end - begin};
  }

  [[nodiscard]] std::span<const Row> rows_in(const KeyRange& range) const {
    const std::size_t begin = lower_bound(range.low, 0, size_);
    // Most ranges are short, so their end is sought in doubling steps.
    std::size_t reach = 1;
    while (begin + reach <= size_ && key(begin + reach - 1) < range.high) reach *= 2;
    return rows_at(begin, lower_bound(range.high, begin + (reach / 2), std::min(begin + reach - 1, size_)));
  }

 private:
  // Places in `regions_`.
  static constexpr std::size_t rows = 0;
  static constexpr std::size_t keys = 1;
  static constexpr std::size_t starts = 2;

  [[nodiscard]] std::size_t lower_bound(std::string_view wanted, std::size_t begin, std::size_t end) const {
    while (begin < end) {
      const std::size_t middle = std::midpoint(begin, end);
      key(middle) < wanted ? begin = middle + 1 : end = middle;
    }
    return begin;
  }

  std::span<const RegionPtr> regions_;
  std::size_t size_ = 0;
  std::uint64_t width_ = 0;
};

/// One table's part of an index, in one version.
class TableIndex {
 public:
  TableIndex(const GraphVersion& version, const IndexPlace& place)
      : version_(version), place_(place), table_(version.stored()->schema().table(place.kind, place.table)) {}

  /// The parts of the index of that name, for elements of one kind.
  static std::vector<TableIndex> all(const GraphVersion& version, TypeId kind, const std::string& name) {
    std::vector<TableIndex> parts;
    const GraphSchema& schema = version.stored()->schema();
    for (TableId table = 0; table < (kind == TypeId::Node ? schema.nodes.size() : schema.edges.size()); ++table) {
      const auto& indexes = schema.table(kind, table).indexes;
      if (const auto found = std::ranges::find(indexes, name, &IndexDescription::name); found != indexes.end()) {
        parts.emplace_back(version, IndexPlace{kind, table, static_cast<std::size_t>(found - indexes.begin())});
      }
    }
    return parts;
  }

  [[nodiscard]] const IndexDescription& description() const { return table_.indexes[place_.index]; }
  [[nodiscard]] const IndexDefinition& definition() const {
    return *std::ranges::find(version_.stored()->schema().indexes, description().name, &IndexDefinition::name);
  }
  [[nodiscard]] SortedEntries stored() const {
    return SortedEntries(version_.stored()->data().table(place_.kind, place_.table).indexes[place_.index]);
  }

  /// Calls `visit(row, key, has_null)` for each of `rows`, with an empty key if the row gets no entry.
  template <class Rows, class Visit>
  void for_each_key(const Rows& rows, Visit visit) const {
    std::string key;
    Array<ElementId> ids;
    for_each_part(Selection::all(static_cast<Row>(rows.size())), [&](const Selection& part) {
      ids.resize(part.size());
      for (Row i = 0; i < part.size(); ++i) ids[i] = element_id(place_.table, rows[part[i]]);
      const Selection all = Selection::all(part.size());
      const Selection live =
          version_.without_holes(place_.kind, place_.table, {.ids = ids.data(), .selected = all, .size = all.size()});
      const ElementRows wanted{.ids = ids.data(), .selected = live, .size = all.size()};
      boost::container::small_vector<Cells, 2> columns;
      for (const ColumnId column : ordering_columns(description(), table_)) {
        if (!live.empty()) columns.emplace_back(version_.read_column(place_.kind, place_.table, column, wanted), live);
      }
      Row next_live = 0;
      for (Row i = 0; i < part.size(); ++i) {
        const bool is_live = next_live < live.size() && live[next_live] == i;
        next_live += is_live ? 1 : 0;
        bool has_null = !is_live || columns[0][i].is_null();
        key.clear();
        for (const Cells& column : std::span(columns.data(), has_null ? 0 : columns.size())) {
          append_index_key(column[i], key);
          has_null |= column[i].is_null();
        }
        visit(row_of(ids[i]), std::string_view(key), has_null);
      }
    });
  }

  void find(const KeyRange& range, Array<Row>& found) const {
    const std::span<const Row> rows = stored().rows_in(range);
    const IndexLayer* layer = index_layer(version_, place_).get();
    if (layer == nullptr) return found.append_range(rows);
    std::ranges::copy_if(rows, std::back_inserter(found), [&](Row row) { return layer->changed.find(row) == nullptr; });
    const StringView high(range.high);
    layer->entries.scan({.bytes = StringView(range.low), .row = 0}, [&](const IndexLayer::Entry& entry) {
      if (entry.bytes >= high) return false;
      found.push_back(entry.row);
      return true;
    });
  }

  [[nodiscard]] bool has_label(Row row) const {
    const ColumnId last = description().columns.back();
    if (!table_.columns[last].is_label) return true;
    const Value stated = value(last, row);
    return stated.is_null() ? table_.has_label(table_.columns[last].name) : stated.as<bool>();
  }

  /// Throws for a row whose key another has too, unless there is a null in it.
  void refuse_repeat(Row row) const {
    std::vector<std::string> values;
    for (const ColumnId column : ordering_columns(description(), table_)) {
      const Value held = value(column, row);
      if (held.is_null()) return;
      values.push_back(fmt::format("{} = {}", table_.columns[column].name, show_value(held)));
    }
    throw Error(status::key_violation, fmt::format("two {} {} have {}, which the unique index '{}' forbids",
                                                   definition().label, place_.kind == TypeId::Node ? "nodes" : "edges",
                                                   fmt::join(values, ", "), definition().name));
  }

 private:
  [[nodiscard]] Value value(ColumnId column, Row row) const {
    const ElementId id = element_id(place_.table, row);
    const Selection one = Selection::all(1);
    return value_at(*version_.read_column(place_.kind, place_.table, column, {.ids = &id, .selected = one, .size = 1}),
                    0);
  }

  const GraphVersion& version_;
  IndexPlace place_;
  const ElementTable& table_;
};

/// Goes through the stored parts of a unique index side by side, in the order of their keys.
void check_stored_parts(const std::vector<TableIndex>& parts, const WorkContext& work) {
  struct Cursor {
    const TableIndex* part;
    SortedEntries entries;
    std::size_t at;
    std::string_view key;

    [[nodiscard]] Row row() const { return entries.rows_at(at, at + 1)[0]; }
  };
  std::vector<Cursor> heap;
  for (const TableIndex& part : parts) {
    if (const SortedEntries entries = part.stored(); entries.size() != 0)
      heap.emplace_back(&part, entries, 0, entries.key(0));
  }
  std::ranges::make_heap(heap, std::greater(), &Cursor::key);
  std::string_view previous;
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, std::greater(), &Cursor::key);
    Cursor& least = heap.back();
    if (least.at % rows_per_range == 0) work.cancellation.check();
    if (least.part->has_label(least.row()) && std::exchange(previous, least.key) == least.key) {
      least.part->refuse_repeat(least.row());
    }
    if (++least.at == least.entries.size()) {
      heap.pop_back();
    } else {
      least.key = least.entries.key(least.at);
      std::ranges::push_heap(heap, std::greater(), &Cursor::key);
    }
  }
}

}  // namespace

IndexLayerPtr update_index(const GraphVersion& version, const IndexPlace& place, std::span<const Row> rows) {
  const IndexLayer* old = index_layer(version, place).get();
  const auto layer = old != nullptr ? std::make_shared<IndexLayer>(*old) : std::make_shared<IndexLayer>();
  TableIndex(version, place).for_each_key(rows, [&](Row row, std::string_view key, bool /*has_null*/) {
    if (const IndexLayer::ChangedRow* known = layer->changed.find(row)) {
      if (known->bytes.view() == key) return;
      layer->entries.erase({.bytes = known->bytes, .row = row});
    }
    if (key.size() > StringView::inline_capacity) key = layer->heap.keep(Cell::of_bytes(TypeId::String, key)).bytes();
    layer->changed.put({.bytes = StringView(key), .row = row});
    if (!key.empty()) layer->entries.put({.bytes = StringView(key), .row = row});
  });
  return layer;
}

void check_unique(const GraphVersion& version, const IndexPlace& place, std::span<const Row> rows) {
  const TableIndex own(version, place);
  if (!own.description().unique) return;
  const std::vector<TableIndex> parts = TableIndex::all(version, place.kind, own.description().name);
  Array<Row> found;
  own.for_each_key(rows, [&](Row row, std::string_view key, bool has_null) {
    if (has_null || !own.has_label(row)) return;
    const KeyRange range = KeyRange::starting_with(key);
    std::ptrdiff_t holders = 0;
    for (const TableIndex& part : parts) {
      found.clear();
      part.find(range, found);
      holders += std::ranges::count_if(found, [&](Row other) { return part.has_label(other); });
    }
    if (holders > 1) own.refuse_repeat(row);
  });
}

void find_in_index(const GraphVersion& version, const IndexPlace& place, const IndexRange& range, Array<Row>& found) {
  if (const std::optional<KeyRange> keys = KeyRange::of(range)) TableIndex(version, place).find(*keys, found);
}

StoredIndex write_index(const GraphVersion& version, const IndexPlace& place, SegmentWriter& segment,
                        const LoadContext& load) {
  const Row limit = version.row_limit(place.kind, place.table);
  if (limit == 0) return {};
  const TableIndex index(version, place);
  const MutableVectorPtr keys = make_flat(TypeId::String, limit, load.scratch.allocate<StringView>(limit));
  StringView* const key_of = keys->data<StringView>();
  std::vector<Buffer> texts(range_count(limit));
  for_each_range(load.work, limit, [&](std::size_t begin, std::size_t end) {
    Array<char> text;
    Array<std::size_t> ends;
    index.for_each_key(Selection::range(static_cast<Row>(begin), static_cast<Row>(end)),
                       [&](Row row, std::string_view key, bool /*has_null*/) {
                         if (key.size() > StringView::inline_capacity) {
                           text.append_range(key);
                         } else {
                           key_of[row] = StringView(key);
                         }
                         ends.push_back(text.size());
                       });
    if (text.empty()) return;
    char* const kept = (texts[begin / rows_per_range] = load.scratch.allocate<char>(text.size())).as<char>();
    std::ranges::copy(text, kept);
    for (std::size_t i = 0, start = 0; i < ends.size(); start = ends[i++]) {
      if (ends[i] != start) key_of[begin + i] = StringView({kept + start, ends[i] - start});
    }
  });

  // Empty keys sort first, and are left out.
  const auto without_key = static_cast<Row>(std::ranges::count(key_of, key_of + limit, 0U, &StringView::size));
  if (without_key == limit) return {};
  const Array<Row> rows =
      sorted_rows({.size = limit, .columns = {keys}}, std::array{OrderBy{}}, without_key, limit, load.work);
  const Buffer start_buffer = load.scratch.allocate<std::uint64_t>(rows.size() + 1);
  auto* const starts = start_buffer.as<std::uint64_t>();
  starts[0] = 0;
  bool same_width = true;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    starts[i + 1] = starts[i] + key_of[rows[i]].size();
    same_width &= starts[i + 1] - starts[i] == starts[1];
  }
  const Buffer bytes = load.scratch.allocate<char>(starts[rows.size()]);
  for_each_range(load.work, rows.size(), [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) std::ranges::copy(key_of[rows[i]].view(), bytes.as<char>() + starts[i]);
  });

  StoredIndex stored{{segment.write(rows.data(), rows.size()), segment.write(bytes.as<char>(), starts[rows.size()])}};
  if (!same_width) stored.regions.push_back(segment.write(starts, rows.size() + 1));
  return stored;
}

void complete_indexes(GraphData& graph, const std::string& directory, const LoadContext& load) {
  std::vector<IndexPlace> missing;
  for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
    for (const TableId id : graph.schema.all_tables(kind)) {
      ElementTable& table = graph.schema.table(kind, id);
      const auto had = std::exchange(table.indexes, indexes_for(graph.schema.indexes, kind, table));
      std::vector<StoredIndex>& stored = graph.table(kind, id).indexes;
      const std::vector<StoredIndex> old = std::exchange(stored, std::vector<StoredIndex>(table.indexes.size()));
      for (std::size_t index = 0; index < stored.size(); ++index) {
        const auto known = static_cast<std::size_t>(std::ranges::find(had, table.indexes[index]) - had.begin());
        if (known < std::min(had.size(), old.size())) stored[index] = old[known];
        if (stored[index].regions.empty() && table.rows != 0) missing.push_back({kind, id, index});
      }
    }
  }
  if (missing.empty()) return;

  const GraphVersionPtr unindexed = GraphVersion::of(std::make_shared<StoredGraph>(graph));
  std::set<std::pair<TypeId, std::string>> unchecked;
  for (const IndexPlace& place : missing) {
    SegmentWriter segment(directory, load.work);
    graph.table(place.kind, place.table).indexes[place.index] = write_index(*unindexed, place, segment, load);
    segment.finish();
    const IndexDescription& index = graph.schema.table(place.kind, place.table).indexes[place.index];
    if (index.unique) unchecked.emplace(place.kind, index.name);
  }
  const GraphVersionPtr indexed = GraphVersion::of(std::make_shared<StoredGraph>(graph));
  for (const auto& [kind, name] : unchecked) check_stored_parts(TableIndex::all(*indexed, kind, name), load.work);
}

}  // namespace sheaf

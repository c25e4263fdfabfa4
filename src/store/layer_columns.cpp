// Reads of columns that have patches, or rows past the stored ones.

#include <numeric>

#include "store/column_writer.h"
#include "store/layer.h"
#include "store/memory_segment.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

struct FoundPatches {
  Array<Row> positions;
  Array<Cell> cells;

  void add(std::size_t position, const Patch& patch) {
    positions.push_back(static_cast<Row>(position));
    cells.push_back(patch.cell);
  }
};

FoundPatches find_patches(const PersistentSet<Patch>& patches, const ElementRows& rows,
                          const Array<std::uint64_t>* patched_rows) {
  FoundPatches found;
  if (patches.empty()) return found;
  if (rows.consecutive) {
    const Row first = row_of(rows.ids[rows.selected[0]]);
    patches.scan(first, [&](const Patch& patch) {
      if (patch.row - first >= rows.selected.size()) return false;
      found.add(rows.selected[0] + (patch.row - first), patch);
      return true;
    });
    return found;
  }
  const Selection candidates = patched_rows == nullptr ? rows.selected : rows.selected.filter([&](std::size_t at) {
    const Row row = row_of(rows.ids[at]);
    return row / 64 < patched_rows->size() && test_bit(patched_rows->data(), row);
  });
  candidates.for_each([&](std::size_t at) {
    if (const Patch* patch = patches.find(row_of(rows.ids[at]))) found.add(at, *patch);
  });
  return found;
}

std::shared_ptr<const Array<std::uint64_t>> mark_patches(const PersistentSet<Patch>& patches) {
  auto bits = std::make_shared<Array<std::uint64_t>>();
  patches.scan(0, [&](const Patch& patch) {
    bits->resize((patch.row / 64) + 1, 0);
    set_bit(bits->data(), patch.row);
    return true;
  });
  return bits;
}

/// In the layouts of a checkpoint, so that it reads as fast as a column without changes.
ColumnPtr merge_in_memory(const VersionState& state, TypeId kind, TableId table, ColumnId column) {
  MemorySegment segment;
  const ColumnParts parts =
      merge_column(state, kind, table, column, state.table(kind, table).rows, Holes(), segment.load);
  ColumnPtr merged = write_column(parts, nullptr, segment.writer, segment.load).column;
  segment.writer.finish();
  return merged;
}

}  // namespace

VectorPtr VersionState::read_column(TypeId kind, TableId id, ColumnId column, const ElementRows& rows,
                                    const Array<std::uint64_t>* patched_rows) const {
  const Type& type = definitions().table(kind, id).columns[column].type;
  if (rows.selected.empty()) return make_constant(type, {}, rows.size);
  const StoredColumn& base = *stored->data().table(kind, id).columns[column];
  const TableLayer& layer = table(kind, id);
  const Row limit = stored_rows(base);
  const Selection inside = limit >= layer.rows
                               ? rows.selected
                               : rows.selected.filter([&](std::size_t at) { return row_of(rows.ids[at]) < limit; });
  FoundPatches found = find_patches(layer.columns[column]->patches, rows, patched_rows);
  const auto count = static_cast<Row>(found.cells.size());
  VectorPtr patched = count > 0 ? vector_of_cells(type, found.cells, heap.owner()) : nullptr;
  if (count == rows.size) return patched;

  std::array<Piece, 2> pieces;
  pieces[0] = {
      .rows = inside,
      .vector = base.read({.ids = rows.ids, .selected = inside, .size = rows.size, .consecutive = rows.consecutive})};
  if (count == 0) {
    if (inside.size() == rows.selected.size() || inside.empty()) return widen(pieces[0].vector, inside, type);
    return assemble(type, rows.size, {pieces.data(), 1});
  }
  const Buffer indices = Buffer::of<Row>(rows.size);
  for (Row i = 0; i < count; ++i) indices.as<Row>()[found.positions[i]] = i;
  pieces[1] = {.rows = Selection::of(Buffer::adopt(std::move(found.positions)), count),
               .vector = make_dictionary(patched, indices, rows.size)};
  pieces[0].rows = inside.without(pieces[1].rows);
  return assemble(type, rows.size, pieces);
}

Cells VersionState::read_cells(TypeId kind, TableId id, ColumnId column, std::span<const ElementId> rows) const {
  const Selection all = Selection::all(static_cast<Row>(rows.size()));
  return {read_column(kind, id, column, {.ids = rows.data(), .selected = all, .size = all.size()}), all};
}

ColumnParts merge_column(const VersionState& state, TypeId kind, TableId table, ColumnId column, Row rows,
                         const Holes& nulled, const LoadContext& load) {
  const Type& type = state.definitions().table(kind, table).columns[column].type;
  std::vector<VectorPtr> vectors(range_count(rows));
  for_each_range(load.work, rows, [&](std::size_t begin, std::size_t end) {
    Array<ElementId> ids(end - begin);
    std::iota(ids.begin(), ids.end(), begin);
    const Selection all = Selection::all(static_cast<Row>(ids.size()));
    const ElementRows range{.ids = ids.data(), .selected = all, .size = all.size(), .consecutive = true};
    Piece live{.rows = nulled.others(range), .vector = state.read_column(kind, table, column, range)};
    if (live.rows.size() < all.size()) live.vector = assemble(type, all.size(), {&live, 1});
    vectors[begin / rows_per_range] = load.scratch.keep(std::move(live.vector));
  });
  ColumnParts parts(type);
  for (VectorPtr& vector : vectors) parts.add(std::move(vector));
  return parts;
}

VectorPtr read_cached_column(const VersionState& state, TypeId kind, TableId table, ColumnId column,
                             const ElementRows& rows) {
  const TableLayer& layer = state.table(kind, table);
  const ColumnLayer& own = *layer.columns[column];
  const StoredColumn& base = *state.stored->data().table(kind, table).columns[column];
  const Type& type = state.definitions().table(kind, table).columns[column].type;
  if (own.patches.empty() && base.type == type && (base.rows >= layer.rows || stored_rows(base) == 0)) {
    return base.read(rows);
  }
  // Versions that share this layer differ only in how many null rows follow, and perhaps in the column's type.
  ColumnPtr merged = own.merged.get();
  if (merged && merged->rows >= layer.rows && merged->type == type) return merged->read(rows);

  // In units of one row of a scan. One scan alone never pays for merging.
  constexpr std::uint64_t scattered_row = 4;
  constexpr std::uint64_t any_merge = 16384;
  const std::uint64_t cost = rows.selected.size() * (rows.consecutive ? 1 : scattered_row);
  merged = own.merged.spend(cost, any_merge + layer.rows + (layer.rows / 8),
                            [&] { return merge_in_memory(state, kind, table, column); });
  if (merged) return merged->read(rows);

  constexpr Row few = 16;
  if (rows.consecutive || rows.selected.size() < few) return state.read_column(kind, table, column, rows);
  auto marks = own.patched_rows.get();
  if (!marks) {
    marks = own.patched_rows.spend(rows.selected.size(), (own.patches.size() / 8) + (layer.rows / 2048),
                                   [&] { return mark_patches(own.patches); });
  }
  return state.read_column(kind, table, column, rows, marks.get());
}

}  // namespace sheaf

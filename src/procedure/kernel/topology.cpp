#include "procedure/kernel/topology.h"

#include <fmt/format.h>

#include <numeric>

#include "algo/lists.h"
#include "exec/path/formulas.h"

namespace sheaf::procedure {
namespace {

/// Whether all the ids are those of the `rows` nodes from `start` on, whose cells begin at `first`.
SHEAF_VECTORIZED bool find_in_table(const ElementId* __restrict ids, const Selection& selected, ElementId start,
                                    Row rows, Cell first, Cell* __restrict cells) {
  ElementId outside = 0;
  selected.for_each([&](std::size_t row) {
    const ElementId place = ids[row] - start;
    outside |= place | (ElementId{rows} - 1 - place);
    cells[row] = first + static_cast<Row>(place);
  });
  return outside >> 32U == 0;
}

}  // namespace

Topology::Topology(const Execution& execution)
    : execution_(execution),
      tables_(execution.graph.schema().nodes.size()),
      pins_(execution.graph.schema().edges.size()) {
  const GraphSchema& schema = execution.graph.schema();
  std::uint64_t size = 0;
  for (TableId id = 0; id < tables_.size(); ++id) {
    Table& table = tables_[id];
    await([&] { table.rows = execution.graph.row_limit(TypeId::Node, id); });
    table.first = static_cast<Cell>(size);
    table.may_have_holes = schema.lazy_provider != nullptr || schema.nodes[id].holes != 0;
    size += bitmap_words(table.rows) * 64;
    if (size >= no_row) {
      throw Error(status::limit_exceeded, fmt::format("a procedure runs on a graph of fewer than {} nodes", no_row));
    }
  }
  size_ = static_cast<Cell>(size);
}

void Topology::await(const std::function<void()>& call) const { paths::await(execution_, call); }

void Topology::read_holes(TableId table) const {
  constexpr Row block = 8192;
  const Row limit = rows(table);
  Array<std::uint64_t> live(bitmap_words(limit), 0);
  Array<ElementId> ids(block);
  Row found = 0;
  for (Row begin = 0, size = 0; begin < limit; begin += size) {
    execution_.work.cancellation.check();
    size = std::min(block, limit - begin);
    std::iota(ids.begin(), ids.begin() + size, element_id(table, begin));
    const Selection all = Selection::all(size);
    Selection kept;
    await([&] {
      kept = execution_.graph.without_holes(TypeId::Node, table,
                                            {.ids = ids.data(), .selected = all, .size = size, .consecutive = true});
    });
    kept.for_each([&](std::size_t row) { set_bit(live.data(), begin + row); });
    found += kept.size();
  }
  if (found < limit) tables_[table].live = std::move(live);
}

const std::uint64_t* Topology::live_rows(TableId table) const {
  const Table& held = tables_[table];
  if (!held.may_have_holes) return nullptr;
  std::call_once(held.holes_read, [&] { read_holes(table); });
  return held.live.empty() ? nullptr : held.live.data();
}

bool Topology::try_find_cells(const Vector& flat, const Selection& rows, Cell* cells) const {
  const auto* ids = flat.data<ElementId>();
  const TableId likely = table_of(ids[rows[0]]);
  return likely < tables() && live_rows(likely) == nullptr &&
         find_in_table(ids, rows, element_id(likely, 0), this->rows(likely), first(likely), cells);
}

Selection Topology::find_cells(const VectorPtr& nodes, const Selection& rows, Cell* cells) const {
  Selection present = not_null(nodes, rows);
  if (present.empty()) return present;
  const VectorPtr flat = flatten(nodes, present);
  if (try_find_cells(*flat, present, cells)) return present;
  const auto* ids = flat->data<ElementId>();
  present.for_each([&](std::size_t row) {
    const TableId table = table_of(ids[row]);
    bool exists = table < tables() && row_of(ids[row]) < this->rows(table);
    if (const std::uint64_t* live = exists ? live_rows(table) : nullptr) exists = test_bit(live, row_of(ids[row]));
    if (exists) {
      cells[row] = cell(ids[row]);
    } else if (nodes->type.id() == TypeId::Node) {
      throw Error(status::deleted_element, "the node is not in the graph that the procedure runs on");
    } else {
      throw Error(status::data_exception, fmt::format("{} is the number of no node", static_cast<Word>(ids[row])),
                  std::nullopt, "node_id(v) gives a node's number");
    }
  });
  return present;
}

Adjacency Topology::adjacency(TableId edges, Direction direction, AdjacencyPart part) {
  Pin& pin = pins_[edges][static_cast<std::size_t>(direction)];
  if (pin.part >= part) return pin.adjacency;
  const TableId from = execution_.graph.schema().edges[edges].from(direction);
  const ElementId start = element_id(from, 0);
  const Selection all = Selection::all(rows(from));
  // A provider checks its bytes on first use, which pieces share out among the threads.
  constexpr Row piece = 1U << 16U;
  if (all.size() > piece && execution_.graph.schema().lazy_provider == nullptr &&
      execution_.graph.has_whole_adjacency(edges, direction)) {
    const auto pin_piece = [&](Row begin, Row end, unsigned /*lane*/) {
      const ElementId id = start + begin;
      const Selection some = Selection::all(end - begin);
      await([&] {
        static_cast<void>(execution_.graph.pin_adjacency(
            edges, direction, part, {.ids = &id, .selected = some, .size = some.size(), .consecutive = true}));
      });
    };
    algo::for_ranges(execution_.work, all.size(), pin_piece, piece);
  }
  PinnedAdjacency pinned;
  if (!all.empty()) {
    await([&] {
      pinned = execution_.graph.pin_adjacency(
          edges, direction, part, {.ids = &start, .selected = all, .size = all.size(), .consecutive = true});
    });
  }
  if (pinned.offsets == nullptr) {
    pin.offsets.resize(std::size_t{all.size()} + 1);
    std::iota(pin.offsets.begin(), pin.offsets.end(), Row{0});
    pinned.offsets = pin.offsets.data();
  }
  owners_.push_back(pinned.owner);
  pin.adjacency = {.offsets = pinned.offsets, .neighbors = pinned.neighbors, .edges = pinned.edges};
  pin.part = part;
  return pin.adjacency;
}

}  // namespace sheaf::procedure

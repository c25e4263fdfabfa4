#include "procedure/kernel/frame.h"

namespace sheaf::procedure {
namespace {

/// Sets `out[i]` to `base` plus `rows[i]`, or without `rows` plus i.
SHEAF_VECTORIZED void make_ids(ElementId base, const Row* __restrict rows, std::size_t count,
                               ElementId* __restrict out) {
  if (rows != nullptr) {
    for (std::size_t i = 0; i < count; ++i) out[i] = base + rows[i];
  } else {
    for (std::size_t i = 0; i < count; ++i) out[i] = base + i;
  }
}

}  // namespace

Frame::Frame(const RowProgram& program) : program_(program), columns_(program.sources().size()) {
  const Environment& environment = program.variables().environment;
  parameters = environment.parameters;
  graph = &environment.graph;
  now = environment.now;
  evaluators_.reserve(program.formulas().size());
  for (const ExprPtr& formula : program.formulas()) evaluators_.emplace_back(*formula);
}

void Frame::start(Row rows) {
  size = rows;
  for (const SourceId source : kept_) columns_[source].reset();
  kept_.clear();
}

void Frame::start(End end, const NodeBatch& nodes) {
  start(nodes.size);
  bind_nodes(end, nodes.table, nodes.cells);
}

void Frame::bind_nodes(End end, TableId table, Cells cells) {
  Nodes& nodes = nodes_[end];
  nodes.table = table;
  nodes.cells = cells;
  nodes.parent = nullptr;
  nodes.has_cells = true;
}

void Frame::bind_parents(End end, Frame& nodes, const Buffer& parents) {
  Nodes& own = nodes_[end];
  own.table = nodes.nodes_[end].table;
  own.parent = &nodes;
  own.parents = &parents;
  own.has_cells = false;
}

void Frame::bind_edges(TableId table, const Adjacency& adjacency, const Row* positions) {
  edge_table_ = table;
  edge_rows_ = adjacency.edges;
  positions_ = positions;
}

void Frame::provide(SourceId source, VectorPtr values) { keep(source, std::move(values)); }

void Frame::keep(SourceId source, VectorPtr values) const {
  if (!columns_[source]) kept_.push_back(source);
  columns_[source] = std::move(values);
}

Cells Frame::cells(End end) const {
  Nodes& nodes = nodes_[end];
  if (nodes.has_cells) return nodes.cells;
  nodes.room.resize(size);
  const Cells from = nodes.parent->cells(end);
  const Row* __restrict parents = nodes.parents->as<Row>();
  Cell* __restrict out = nodes.room.data();
  for (std::size_t row = 0, count = size; row < count; ++row) out[row] = from[parents[row]];
  nodes.cells = {.list = out};
  nodes.has_cells = true;
  return nodes.cells;
}

VectorPtr Frame::evaluate(FormulaId formula, const Selection& rows) const {
  VectorPtr result;
  const auto run = [&] { result = evaluators_[formula].evaluate(*this, rows); };
  program_.variables().topology.await(std::cref(run));
  return result;
}

Selection Frame::select(FormulaId formula, const Selection& rows) const {
  Selection result;
  const auto run = [&] { result = evaluators_[formula].select(*this, rows); };
  program_.variables().topology.await(std::cref(run));
  return result;
}

VectorPtr Frame::attempt(FormulaId formula, const Selection& rows) const {
  try {
    return evaluate(formula, rows);
  } catch (const Error& error) {
    if (error.ends_statement()) throw;
    return nullptr;
  }
}

VectorPtr Frame::node_ids(const Source& source) const {
  const TableId table = nodes_[source.end].table;
  const Cells own = cells(source.end);
  const MutableVectorPtr ids = make_flat(source.type, size);
  make_ids(element_id(table, 0) - program_.variables().topology.first(table) + own.first, own.list, size,
           ids->data<ElementId>());
  return ids;
}

VectorPtr Frame::edge_ids(const Source& source) const {
  const MutableVectorPtr ids = make_flat(source.type, size);
  auto* out = ids->data<ElementId>();
  const ElementId base = element_id(edge_table_, 0);
  if (edge_rows_ == nullptr) {
    make_ids(base, positions_, size, out);
  } else {
    for (std::size_t row = 0, count = size; row < count; ++row) out[row] = base + edge_rows_[positions_[row]];
  }
  return ids;
}

VectorPtr Frame::hoisted(SourceId id, const Selection& rows) const {
  const Source& source = program_.sources()[id];
  const Nodes& nodes = nodes_[source.end];
  if (nodes.parent == nullptr) {
    if (source.by_cell) return read_cells(source.type, source.by_cell, cells(source.end), rows, size);
    return evaluate(source.formula, rows);
  }
  const Frame& parent = *nodes.parent;
  if (!std::ranges::contains(parent.kept_, id)) {
    const VectorPtr values = parent.attempt(source.formula, Selection::all(parent.size));
    parent.keep(id, values ? flatten(values) : nullptr);
  }
  if (!parent.columns_[id]) return evaluate(source.formula, rows);
  return make_dictionary(parent.columns_[id], *nodes.parents, size);
}

VectorPtr Frame::column(Slot slot, const Selection& rows) const {
  if (columns_[slot]) return columns_[slot];
  const Source& source = program_.sources()[slot];
  switch (source.kind) {
    case Source::Kind::Node:
    case Source::Kind::NodeId:
      keep(slot, node_ids(source));
      return columns_[slot];
    case Source::Kind::Edge:
      keep(slot, edge_ids(source));
      return columns_[slot];
    case Source::Kind::Aggregator: {
      const Aggregator& states =
          program_.layout().sees_own_changes ? *source.aggregator->current : source.aggregator->visible();
      return states.read(ReadKind::Aggregator, cells(source.end), nullptr, rows, size);
    }
    case Source::Kind::Membership: {
      const MutableVectorPtr result = make_flat(TypeId::Bool, size);
      rows.for_each([out = result->data<std::uint8_t>(), bits = source.set->bits(),
                     own = cells(source.end)](std::size_t row) { out[row] = test_bit(bits, own[row]) ? 1 : 0; });
      return result;
    }
    case Source::Kind::Hoisted:
      return hoisted(slot, rows);
    case Source::Kind::Given:
      check(source.written != nullptr, "a column of the matches is missing");
      return evaluate(source.formula, rows);
    case Source::Kind::Local:
      break;
  }
  fail_internally("a block reads a value that it has not declared");
}

}  // namespace sheaf::procedure

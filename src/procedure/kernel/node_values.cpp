#include "procedure/kernel/node_values.h"

#include <ranges>

#include "procedure/kernel/hop.h"

namespace sheaf::procedure {
namespace {

/// Whether `visit` holds for the parts of `rows`, which are its runs if it has few gaps. A kernel works through a gap,
/// and if it fails there it does all the rows again, one by one.
template <class Visit>
bool all_parts(Selection rows, Visit visit) {
  constexpr Row rows_per_gap = 512;
  const bool splits = rows.end_row() - rows.begin_row() - rows.size() <= rows.size() / rows_per_gap;
  if (rows.is_dense() || !splits) return rows.empty() || visit(rows);
  while (!rows.empty()) {
    const auto places = std::views::iota(Row{0}, rows.size());
    const auto size = static_cast<Row>(
        std::ranges::partition_point(places, [&](Row place) { return rows[place] == rows[0] + place; }) -
        places.begin());
    if (!visit(Selection::range(rows[0], rows[0] + size))) return false;
    rows = rows.slice(size, rows.size());
  }
  return true;
}

}  // namespace

NodeValues::NodeValues(Superstep& superstep, Slot node, const ExprPtr& expr, bool copies)
    : superstep_(superstep),
      program_(superstep.variables(), {.ends = {node}}),
      formula_(program_.add_formula(expr)),
      type_(expr->type),
      fallible_(is_fallible(*expr)),
      scan_(superstep.variables()),
      frames_(superstep.variables()) {
  const Read* read = read_of_column(expr, ReadKind::Aggregator, node);
  if (read == nullptr || copies) return;
  const AggregatorVariable& variable = superstep.variables().aggregator(read->variable);
  if (variable.type().is_plain()) shared_ = &variable;
}

bool NodeValues::compute(Side& side, ActiveSet* among, std::optional<Word> most) {
  const std::size_t width = value_width(type_.id());
  if (shared_ != nullptr) {
    by_cell_ = Buffer::borrow(shared_->current->values(), nullptr);
    if (!most) return true;
  } else if (!by_cell_) {
    by_cell_ = Buffer::of_bytes(superstep_.variables().topology.size() * width);
  }
  // A node without edges is the usual reason for an error: it has a degree of 0 to divide by.
  if (fallible_) side.pin(AdjacencyPart::Offsets);
  const std::uint64_t work = 2 * side.nodes(among);
  scan_.plan(side.tables(), among, work);
  std::atomic<bool> failed = false;
  const auto compute_rows = [&](const Frame& frame, const NodeBatch& nodes, const Selection& rows) {
    const VectorPtr values = frame.attempt(formula_, rows);
    if (!values || not_null(values, rows).size() < rows.size()) return false;
    const VectorPtr flat = flatten(values, rows);
    if (most && largest_magnitude(flat->data<Word>(), rows, type_.id() == TypeId::Float64) > *most) return false;
    if (shared_ != nullptr) return true;
    char* out = by_cell_.as<char>();
    if (nodes.cells.list == nullptr) {
      const std::size_t begin = rows.begin_row();
      std::memcpy(out + ((nodes.cells.first + begin) * width), flat->data<char>() + (begin * width),
                  (rows.end_row() - begin) * width);
    } else if (width == 1) {
      rows.for_each([&](std::size_t row) { out[nodes.cells.list[row]] = flat->data<char>()[row]; });
    } else {
      rows.for_each([&](std::size_t row) {
        std::memcpy(by_cell_.as<Word>() + nodes.cells.list[row], flat->data<Word>() + row, sizeof(Word));
      });
    }
    return true;
  };
  const auto compute_batch = [&](Frame& frame, const NodeBatch& nodes) {
    frame.start(0, nodes);
    if (!fallible_) return compute_rows(frame, nodes, nodes.rows);
    return all_parts(side.with_edges(nodes), [&](const Selection& rows) { return compute_rows(frame, nodes, rows); });
  };
  const auto run_morsel = [&](std::size_t morsel, unsigned lane, Effects& /*effects*/) {
    scan_.run(morsel, [&](const NodeBatch& nodes) {
      if (!failed.load(std::memory_order_relaxed) && !compute_batch(frames_.get(lane, program_), nodes)) failed = true;
    });
  };
  superstep_.run({.morsels = scan_.morsels(), .work = work, .in_waves = false}, std::cref(run_morsel));
  return !failed;
}

}  // namespace sheaf::procedure

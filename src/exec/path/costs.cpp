#include "exec/path/costs.h"

namespace sheaf::paths {

void append_legs(const SearchGraph& graph, std::span<const Label> labels, Row index, Side side,
                 std::vector<Leg>& legs) {
  const std::size_t first = legs.size();
  for (; index != no_row; index = labels[index].parent) {
    const Label& own = labels[index];
    if (side == Side::Backward && own.parent == no_row) return;
    const Vertex end = side == Side::Forward ? own.vertex : labels[own.parent].vertex;
    legs.push_back({.step = own.step, .edge = own.edge, .node = graph.node(end)});
  }
  std::reverse(legs.begin() + static_cast<std::ptrdiff_t>(first), legs.end());
}

void check_total_cost(const Task& task, double cost) {
  constexpr auto largest_exact = static_cast<double>(std::uint64_t{1} << 53U);
  if (cost < largest_exact) return;
  const auto is_float = [](const ExprPtr& formula) { return formula->type.id() == TypeId::Float64; };
  if (cost != no_cost && std::ranges::any_of(task.program.formulas, is_float)) return;
  throw Error(status::numeric_out_of_range, "the total COST of a path is too large", task.spec.span,
              "integer costs must add up to less than 2^53");
}

}  // namespace sheaf::paths

#include "procedure/kernel/node_pass.h"

namespace sheaf::procedure {
namespace {

Layout layout_of(Slot node, bool is_per_node) {
  Layout layout{.ends = {node}, .sees_own_changes = is_per_node};
  if (is_per_node) layout.owner = 0;
  return layout;
}

}  // namespace

NodePass::NodePass(Superstep& superstep, StepNode node, const ExprPtr& condition, const Block& block, bool is_per_node)
    : superstep_(superstep),
      tables_(std::move(node.tables)),
      program_(superstep.variables(), layout_of(node.slot, is_per_node)),
      scan_(superstep.variables()),
      runners_(superstep.variables()) {
  if (condition) condition_ = program_.add_formula(condition);
  program_.set_body(block);
  add_aggregators_read(condition, read_);
  add_aggregators_read(block, read_);
  work_per_node_ = std::clamp<std::uint64_t>(program_.formulas().size(), 1, 8);
  for_each_statement(block, [&](const BlockStatement& statement) {
    if (statement.action == Action::While) work_per_node_ = 32;
    // What other nodes add goes on top of what a node does to itself.
    if (is_per_node && changes_node(statement) && !is_column(statement.node, node.slot)) in_waves_ = false;
  });
  if (!is_per_node) return;
  add_aggregators_read(condition, frozen_, node.slot);
  add_aggregators_read(block, frozen_, node.slot);
  const AggregatorIds changed = aggregators_changed(block, node.slot);
  std::erase_if(frozen_, [&](AggregatorId id) { return !std::ranges::contains(changed, id); });
}

void NodePass::run(ActiveSet* among, ActiveSet* matched, bool is_last) {
  const std::uint64_t nodes = count_nodes(superstep_.variables().topology, tables_, among);
  if (nodes == 0) return;
  for (const AggregatorId id : frozen_) superstep_.freeze(id);
  scan_.plan(tables_, among, nodes * work_per_node_);
  const Marker marker(matched, scan_);
  const auto run_morsel = [&](std::size_t morsel, unsigned lane, Effects& effects) {
    BlockRunner& runner = runners_.get(lane, program_);
    scan_.run(morsel, [&](const NodeBatch& batch) {
      runner.frame.start(0, batch);
      const Selection rows = condition_ ? runner.frame.select(*condition_, batch.rows) : batch.rows;
      marker.mark(batch, rows, effects);
      runner.run(rows, effects);
    });
  };
  superstep_.run({.morsels = scan_.morsels(),
                  .work = nodes * work_per_node_,
                  .read = read_,
                  .in_waves = in_waves_,
                  .is_last = is_last},
                 std::cref(run_morsel));
  marker.finish();
}

}  // namespace sheaf::procedure

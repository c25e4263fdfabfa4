#include <deque>
#include <map>

#include "procedure/kernel/edge_pass.h"

namespace sheaf::procedure {
namespace {

AggregatorIds aggregators_read(const MatchStep& step) {
  AggregatorIds read;
  add_aggregators_read(step.condition, read);
  add_aggregators_read(step.per_path, read);
  for (const PerNode& each : step.per_node) add_aggregators_read(each.block, read);
  return read;
}

using MatchedNodes = std::map<Slot, ActiveSet>;

/// Runs PER PATH on matches that the planner has found.
class ChunkPass {
 public:
  ChunkPass(Superstep& superstep, const MatchStep& step, MatchedNodes& matched)
      : superstep_(superstep),
        program_(superstep.variables(), {.given = step.columns}),
        runners_(superstep.variables()) {
    if (step.condition) condition_ = program_.add_formula(step.condition);
    program_.set_body(step.per_path);
    add_aggregators_read(step.condition, read_);
    add_aggregators_read(step.per_path, read_);
    for (auto& [slot, set] : matched) {
      const auto column = std::ranges::find(step.columns, slot);
      check(column != step.columns.end(), "the matches have a column for each node that the step names");
      matched_.emplace_back(column - step.columns.begin(), &set);
    }
  }

  void run(const std::function<std::optional<Chunk>()>& next, bool is_last) {
    constexpr std::uint64_t rows_at_a_time = 1U << 18U;
    const Row batch_size = superstep_.variables().batch_size();
    for (std::optional<Chunk> coming = next(); coming;) {
      std::vector<Chunk> batches;
      std::uint64_t rows = 0;
      for (; coming && rows < rows_at_a_time; coming = next()) {
        rows += coming->size;
        for (Row begin = 0; begin < coming->size; begin += batches.back().size) {
          Chunk& batch = batches.emplace_back(Chunk{.size = std::min(batch_size, coming->size - begin)});
          for (const VectorPtr& column : coming->columns)
            batch.columns.push_back(make_slice(column, begin, batch.size));
        }
      }
      superstep_.run({.morsels = batches.size(),
                      .work = 4 * rows,
                      .read = read_,
                      .continues = coming.has_value(),
                      .is_last = is_last},
                     [&](std::size_t morsel, unsigned lane, Effects& effects) {
                       run_batch(runners_.get(lane, program_), batches[morsel], effects);
                     });
    }
  }

 private:
  void run_batch(BlockRunner& runner, const Chunk& batch, Effects& effects) const {
    runner.frame.start(batch.size);
    for (SourceId column = 0; column < batch.columns.size(); ++column)
      runner.frame.provide(column, batch.columns[column]);
    const Selection all = Selection::all(batch.size);
    const Selection rows = condition_ ? runner.frame.select(*condition_, all) : all;
    for (const auto& [column, set] : matched_) {
      Array<Cell> cells(batch.size);
      const Selection present = superstep_.variables().topology.find_cells(batch.columns[column], rows, cells.data());
      effects.mark(*set, {.list = cells.data()}, present);
    }
    runner.run(rows, effects);
  }

  Superstep& superstep_;
  RowProgram program_;
  std::optional<FormulaId> condition_;
  AggregatorIds read_;
  std::vector<std::pair<std::size_t, ActiveSet*>> matched_;
  PerLane<BlockRunner> runners_;
};

}  // namespace

class StepRunner::Parts {
 public:
  Parts(const MatchStep& step, Variables& variables) : step_(step), superstep_(variables, aggregators_read(step)) {
    // Where the pattern is one node, and nothing comes between, the first PER NODE runs as the nodes are found.
    const bool fuses = step.nodes.size() == 1 && step.per_path.empty() && !step.per_node.empty();
    per_node_ = std::span(step.per_node).subspan(fuses ? 1 : 0);
    for (const PerNode& each : per_node_) {
      matched_.try_emplace(each.node, variables.topology.size());
      const auto node = std::ranges::find(step.nodes, each.node, &StepNode::slot);
      const StepNode any{.slot = each.node, .tables = variables.environment.graph.schema().all_tables(TypeId::Node)};
      node_passes_.emplace_back(superstep_, node != step.nodes.end() ? *node : any, nullptr, each.block, true);
    }
    for (const SetUpdate& update : step.finally) matched_.try_emplace(update.node, variables.topology.size());

    if (step.nodes.empty()) {
      chunks_.emplace(superstep_, step, matched_);
    } else if (step.nodes.size() == 2) {
      edges_.emplace(superstep_, step, std::array{matched(0), matched(1)});
    } else {
      std::vector<ExprPtr> conjuncts = conjuncts_of(step.condition);
      if (const auto set = take_frontier(conjuncts, step.nodes[0].slot)) frontier_ = &variables.set(*set);
      nodes_.emplace(superstep_, step.nodes[0], conjunction_of(std::move(conjuncts)),
                     fuses ? step.per_node[0].block : step.per_path, fuses);
    }
  }

  void run(const std::function<std::optional<Chunk>()>* next) {
    check(chunks_.has_value() == (next != nullptr), "a step has a pattern or takes matches, and not both");
    for (auto& [slot, set] : matched_) set.clear();
    const bool is_last = per_node_.empty();
    bool is_done = false;
    if (chunks_) {
      chunks_->run(*next, is_last);
    } else if (edges_) {
      is_done = edges_->run(is_last);
    } else {
      nodes_->run(frontier_, matched(0), is_last);
    }
    for (std::size_t i = 0; i < per_node_.size() && !is_done; ++i) {
      node_passes_[i].run(&matched_.at(per_node_[i].node), nullptr, i + 1 == per_node_.size());
    }
    update_sets();
    superstep_.finish();
  }

 private:
  ActiveSet* matched(End end) {
    const auto found = matched_.find(step_.nodes[end].slot);
    return found != matched_.end() ? &found->second : nullptr;
  }

  void update_sets() {
    for (auto update = step_.finally.begin(); update != step_.finally.end(); ++update) {
      ActiveSet& set = superstep_.variables().set(update->set);
      ActiveSet& nodes = matched_.at(update->node);
      if (!update->adds && !std::ranges::contains(update + 1, step_.finally.end(), update->node, &SetUpdate::node)) {
        std::swap(set, nodes);
        continue;
      }
      if (!update->adds) set.clear();
      set.add(nodes);
    }
  }

  const MatchStep& step_;
  Superstep superstep_;
  MatchedNodes matched_;
  // One of these finds the matches.
  std::optional<ChunkPass> chunks_;
  std::optional<EdgePass> edges_;
  std::optional<NodePass> nodes_;
  ActiveSet* frontier_ = nullptr;
  std::span<const PerNode> per_node_;
  std::deque<NodePass> node_passes_;
};

StepRunner::StepRunner(const MatchStep& step, State& state)
    : parts_(std::make_unique<Parts>(step, state.variables())) {}

StepRunner::~StepRunner() = default;

void StepRunner::run() { parts_->run(nullptr); }

void StepRunner::run(const std::function<std::optional<Chunk>()>& next) { parts_->run(&next); }

}  // namespace sheaf::procedure

#include "exec/path/search.h"

#include <fmt/format.h>

#include "exec/path/finder.h"

namespace sheaf::paths {
namespace {

struct SearchPlan {
  std::shared_ptr<const SearchSpec> spec;
  bool shared = false;
};

SearchGraph::Needs needs_of(const SearchSpec& spec) {
  const bool ranks = spec.algorithm == Algorithm::Ranked || spec.closed_walks == ClosedWalks::SearchAgain;
  const bool checks = spec.mode == PathMode::Trail || spec.different_edges || spec.ambiguous || !spec.checked.empty() ||
                      !spec.program->sub_paths.empty();
  const bool one_each = spec.selector != PathSelector::ShortestGroups && spec.algorithm != Algorithm::List &&
                        spec.algorithm != Algorithm::Count;
  const bool gives_edges = std::ranges::any_of(spec.outputs, [](const Output& output) {
    return output.kind != Output::Kind::Length && output.kind != Output::Kind::Nodes;
  });
  return {.edges = gives_edges || ranks || (spec.algorithm == Algorithm::List && checks),
          .exact_arcs = ranks || !one_each};
}

std::uint64_t selector_count(const SearchSpec& spec, const Execution& execution) {
  if (!spec.count) return 1;
  const Value count = evaluate_constant(*spec.count, execution.parameters);
  if (count.is_null() || count.as<std::int64_t>() < 1) {
    throw Error(status::invalid_path_count, fmt::format("the number of paths cannot be {}", count.to_string()),
                spec.span);
  }
  return static_cast<std::uint64_t>(count.as<std::int64_t>());
}

class Search final : public Operator {
 public:
  Search(const SearchPlan& plan, Lane& lane)
      : spec_(*plan.spec),
        formulas_(spec_, lane),
        graph_(spec_, lane, formulas_, needs_of(spec_)),
        results_(spec_, lane.execution.batch_size),
        task_{.spec = spec_,
              .program = *spec_.program,
              .lane = lane,
              .formulas = formulas_,
              .graph = graph_,
              .results = results_,
              .count = selector_count(spec_, lane.execution)},
        finder_(make_finder(plan.shared)) {}

  void consume(Batch&& input) override {
    input_ = std::move(input);
    position_.reset();
    pauses_.reset();
  }

  Step produce(Batch& output) override {
    if (!results_.is_ready()) resume();
    if (!results_.is_ready()) return is_done() ? Step::NeedsInput : Step::Output;
    Results::Piece piece = results_.take();
    const bool is_last = !results_.is_ready() && is_done();
    output = is_last ? std::move(input_) : input_;
    if (spec_.merges_sources) output.levels[root_level].weights = {};
    const LevelId level = output.add_level(spec_.level, piece.size, std::move(piece.parents));
    output.levels[level].weights = std::move(piece.weights);
    if (spec_.target) output.columns[*spec_.target] = {.vector = std::move(piece.targets), .level = level};
    for (std::size_t i = 0; i < spec_.outputs.size(); ++i) {
      output.columns[spec_.outputs[i].column.slot] = {.vector = std::move(piece.outputs[i]), .level = level};
    }
    return is_last ? Step::LastOutput : Step::Output;
  }

 private:
  std::unique_ptr<Finder> make_finder(bool shared) {
    switch (spec_.algorithm) {
      case Algorithm::List:
        return make_lister(task_, shared);
      case Algorithm::Reach:
      case Algorithm::Count:
        return make_level_finder(task_);
      case Algorithm::TwoSided:
        return make_two_sided_finder(task_);
      case Algorithm::Cheapest:
        return make_cheapest_finder(task_);
      case Algorithm::Ranked:
        break;
    }
    return make_ranked_finder(task_);
  }

  [[nodiscard]] bool is_done() const { return position_ && *position_ == std::default_sentinel; }

  void resume() {
    if (!position_) {
      position_ = pauses_.emplace(search_input()).begin();
    } else if (!is_done()) {
      ++*position_;
    }
  }

  [[nodiscard]] bool imports_vary() const {
    return std::ranges::any_of(spec_.imports, [&](Slot slot) {
      const Column& column = input_.columns[slot];
      return column.vector->encoding != Encoding::Constant && input_.levels[column.level].active.size() > 1;
    });
  }

  Pauses search_input() {
    const Level& level = input_.levels[spec_.level];
    const VectorPtr sources = elements_at(input_, spec_.source, spec_.level);
    const VectorPtr targets = spec_.into ? elements_at(input_, *spec_.into, spec_.level) : nullptr;
    Selection rows = not_null(sources, level.active);
    if (targets) rows = not_null(targets, rows);
    if (rows.empty()) co_return;
    task_.sources = sources->data<ElementId>();
    task_.weights = level.weights.as<Weight>();

    const Decoded found = spec_.found ? decode(input_.column_at(*spec_.found, spec_.level, rows), rows) : Decoded();

    // Rows with other imports have other arcs. Registers are forgotten so that they do not pile up.
    const Row together = imports_vary() ? 1 : rows.size();
    for (Row first = 0; first < rows.size(); first += together) {
      if (!spec_.imports.empty() || task_.program.has_registers) graph_.forget();
      formulas_.import(input_, rows[first]);
      task_.targets = targets ? targets->data<ElementId>() : nullptr;
      if (first == 0 || spec_.closed_walks != ClosedWalks::Keep) results_.start(task_.sources, level.size, found);
      co_yield std::ranges::elements_of(finder_->find(rows.slice(first, first + together)));
      if (spec_.closed_walks == ClosedWalks::SearchAgain) co_yield std::ranges::elements_of(search_closed_walks());
    }
    results_.seal();
  }

  Pauses search_closed_walks() {
    task_.targets = task_.sources;
    for (const Row row : results_.keep_closed_walks()) {
      if (results_.has_enough(row)) continue;
      if (!ranked_) ranked_ = make_ranked_finder(task_);
      co_yield std::ranges::elements_of(ranked_->find(Selection::range(row, row + 1)));
    }
  }

  const SearchSpec& spec_;
  Batch input_;
  Formulas formulas_;
  SearchGraph graph_;
  Results results_;
  Task task_;
  std::unique_ptr<Finder> finder_;
  std::unique_ptr<Finder> ranked_;
  std::optional<Pauses> pauses_;
  std::optional<std::ranges::iterator_t<Pauses>> position_;
};

}  // namespace

OperatorPlanPtr make_search(std::shared_ptr<const SearchSpec> spec, bool shared) {
  return plan_of<Search>(SearchPlan{.spec = std::move(spec), .shared = shared});
}

}  // namespace sheaf::paths

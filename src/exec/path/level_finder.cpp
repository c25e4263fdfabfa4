// The finders that go breadth first from one source, or from both ends.

#include <boost/unordered/unordered_flat_map.hpp>

#include "exec/path/finder.h"
#include "exec/path/level_search.h"

namespace sheaf::paths {
namespace {

using Admit = LevelSearch::Admit;
using Keep = LevelSearch::Keep;

LevelSearch::Options options_for(const SearchSpec& spec, Side side) {
  LevelSearch::Options options{.side = side, .bottom_up = spec.bottom_up};
  const bool is_grouped = spec.selector == PathSelector::ShortestGroups;
  if (spec.algorithm == Algorithm::Count && spec.count) options.admit = is_grouped ? Admit::Lengths : Admit::Paths;
  if (spec.algorithm == Algorithm::Count && spec.selector == PathSelector::All) options.admit = Admit::Always;
  options.counts = spec.algorithm == Algorithm::Count || (spec.algorithm == Algorithm::TwoSided && is_grouped);
  if (spec.lists_paths()) options.keep = options.counts ? Keep::All : Keep::First;
  return options;
}

class LevelFinder final : public Finder {
 public:
  explicit LevelFinder(Task& task)
      : task_(task),
        options_(options_for(task.spec, Side::Forward)),
        search_(task.graph, options_),
        tracer_(search_),
        has_quota_(options_.admit != Admit::Always && (options_.admit != Admit::Once || task.program.targets_repeat)) {
    for (const ProgramStep& step : task.program.steps) {
      if (step.hop && task.program.layers[step.from].is_entered) {
        arcs_ += task.lane.execution.graph.row_limit(TypeId::Edge, step.hop->edges);
      }
    }
  }

  Pauses find(Selection rows) override {
    std::uint64_t work = 0;
    for (Row done = 0; done < rows.size();) {
      if (is_worth_sharing(work, done, rows.size() - done)) {
        if (!multi_source_) multi_source_ = make_multi_source_finder(task_);
        co_yield std::ranges::elements_of(multi_source_->find(rows.slice(done, rows.size())));
        co_return;
      }
      row_ = rows[done];
      search_.restart(task_.count);
      if (has_quota_) quotas_.clear();
      do {
        const Row row = rows[done++];
        const bool is_weighted = task_.spec.merges_sources && task_.weights != nullptr;
        search_.seed(task_.sources[row], is_weighted ? task_.weights[row] : 1);
      } while (task_.spec.merges_sources && done < rows.size());

      is_complete_ = false;
      do {
        if (options_.keep == Keep::Nothing) {
          report_ends();
        } else {
          co_yield std::ranges::elements_of(report_paths());
        }
        if (task_.results.is_ready()) co_yield true;
      } while (goes_on());
      work += search_.work();
    }
  }

 private:
  struct Quota {
    std::uint64_t used = 0;  ///< Paths, or lengths.
    std::uint64_t length = no_bound;
  };

  /// Searches that each cover much of the graph overlap, and are cheaper together.
  [[nodiscard]] bool is_worth_sharing(std::uint64_t work, Row done, Row left) const {
    constexpr Row least_sources = 15;
    constexpr std::uint64_t passes = 3;
    return task_.spec.multi_source && done != 0 && left >= least_sources &&
           work / done * std::min<Row>(left, 64) >= passes * arcs_;
  }

  bool goes_on() {
    const std::uint64_t left = task_.program.max_length - search_.depth();
    if (is_complete_ || left == 0 || task_.results.has_enough(row_)) return false;
    if (left == 1 && options_.admit == Admit::Always && !task_.spec.target && task_.targets == nullptr) {
      task_.results.add_count(row_, search_.depth() + 1, search_.count_next());
      return false;
    }
    const std::uint64_t before = search_.work();
    const bool found = search_.advance();
    task_.results.note_work(search_.work() - before);
    return found;
  }

  /// How many of an entry's paths are results.
  Weight take(LayerId layer, Row entry, ElementId node) {
    if (task_.targets != nullptr && node != task_.targets[row_]) return 0;
    Weight paths = search_.weight_of(layer, entry);
    std::uint64_t used = options_.admit == Admit::Always ? 0 : 1;
    if (has_quota_) {
      Quota& quota = quotas_[node];
      if (task_.spec.selector != PathSelector::ShortestGroups) {
        paths = std::min(paths, task_.count - quota.used);
        quota.used += paths;
      } else if (quota.length != search_.depth()) {
        if (quota.used == task_.count) return 0;
        quota = {.used = quota.used + 1, .length = search_.depth()};
      }
      used = quota.used;
    }
    is_complete_ |= task_.targets != nullptr && used == task_.count;
    return paths;
  }

  void report_ends() {
    for (LayerId id = 0; id < search_.layers(); ++id) {
      const Layer& layer = task_.program.layers[id];
      const auto [first, rows, weights] = search_.frontier(id);
      if (!layer.accepts || rows.empty()) continue;
      if (!has_quota_ && task_.targets == nullptr && layer.registers.empty()) {
        task_.results.add_all(row_, layer.table, rows, search_.depth(), weights);
        continue;
      }
      for (Row i = 0; i < rows.size(); ++i) {
        const ElementId node = task_.graph.node({id, rows[i]});
        if (const Weight paths = take(id, first + i, node)) task_.results.add(row_, node, search_.depth(), paths);
      }
    }
  }

  Pauses report_paths() {
    for (LayerId id = 0; id < search_.layers(); ++id) {
      const LevelSearch::Frontier frontier = search_.frontier(id);
      for (Row i = 0; task_.program.layers[id].accepts && i < frontier.rows.size(); ++i) {
        Weight paths = take(id, frontier.first + i, task_.graph.node({id, frontier.rows[i]}));
        if (paths == 0) continue;
        tracer_.start(id, frontier.first + i);
        do {
          legs_.clear();
          tracer_.append_legs(legs_);
          task_.results.add_path(row_, legs_);
          if (task_.results.is_ready()) co_yield true;
        } while (--paths != 0 && tracer_.next());
      }
    }
  }

  using Quotas = boost::unordered_flat_map<ElementId, Quota, boost::hash<ElementId>, std::equal_to<>,
                                           BudgetAllocator<std::pair<const ElementId, Quota>>>;

  Task& task_;
  LevelSearch::Options options_;
  LevelSearch search_;
  LevelSearch::Tracer tracer_;
  bool has_quota_;
  std::uint64_t arcs_ = 0;
  Row row_ = 0;
  bool is_complete_ = false;
  Quotas quotas_;
  std::unique_ptr<Finder> multi_source_;
  std::vector<Leg> legs_;
};

/// Grows whichever side has fewer arcs ahead. Every shortest path has exactly one vertex where the two first meet.
class TwoSidedFinder final : public Finder {
 public:
  explicit TwoSidedFinder(Task& task)
      : task_(task),
        forward_(task.graph, indexed(options_for(task.spec, Side::Forward))),
        backward_(task.graph, indexed(options_for(task.spec, Side::Backward))),
        first_half_(forward_),
        second_half_(backward_),
        wants_all_(task.spec.selector == PathSelector::ShortestGroups) {}

  Pauses find(Selection rows) override {
    for (Row i = 0; i < rows.size(); ++i) {
      const Row row = rows[i];
      meet(row);
      if (task_.spec.lists_paths()) {
        co_yield std::ranges::elements_of(report_paths(row));
      } else {
        report_count(row);
      }
      task_.results.note_work(forward_.work() + backward_.work());
      if (task_.results.is_ready()) co_yield true;
    }
  }

 private:
  LevelSearch::Options indexed(LevelSearch::Options options) const {
    options.indexed = options.counts || task_.spec.lists_paths();
    return options;
  }

  void meet(Row row) {
    meetings_.clear();
    forward_.restart();
    backward_.restart();
    forward_.seed(task_.sources[row]);
    backward_.seed(task_.targets[row]);
    std::uint64_t forward_arcs = 0;
    std::uint64_t backward_arcs = backward_.frontier_arcs();
    for (LevelSearch* grown = &forward_; !find_meetings(*grown);) {
      if (forward_.depth() + backward_.depth() == task_.program.max_length) return;
      if (forward_.depth() != 0) (grown == &forward_ ? forward_arcs : backward_arcs) = grown->frontier_arcs();
      grown = forward_arcs <= backward_arcs ? &forward_ : &backward_;
      if (!grown->advance()) return;
    }
  }

  bool find_meetings(const LevelSearch& grown) {
    const LevelSearch& other = &grown == &forward_ ? backward_ : forward_;
    for (LayerId layer = 0; layer < grown.layers(); ++layer) {
      for (const Row row : grown.frontier(layer).rows) {
        if (!other.has({layer, row})) continue;
        meetings_.push_back({layer, row});
        if (!wants_all_) return true;
      }
    }
    return !meetings_.empty();
  }

  void report_count(Row row) {
    Weight paths = 0;
    for (const Vertex vertex : meetings_) {
      const auto half = [&](const LevelSearch& side) {
        return wants_all_ ? side.weight_of(vertex.layer, side.entry_of(vertex)) : 1;
      };
      paths = add_weights(paths, multiply_weights(half(forward_), half(backward_)));
    }
    if (paths != 0) task_.results.add(row, task_.targets[row], forward_.depth() + backward_.depth(), paths);
  }

  Pauses report_paths(Row row) {
    for (const Vertex vertex : meetings_) {
      first_half_.start(vertex.layer, forward_.entry_of(vertex));
      do {
        legs_.clear();
        first_half_.append_legs(legs_);
        second_half_.start(vertex.layer, backward_.entry_of(vertex));
        do {
          legs_.resize(forward_.depth() + 1);
          second_half_.append_legs(legs_);
          task_.results.add_path(row, legs_);
          if (task_.results.is_ready()) co_yield true;
        } while (second_half_.next());
      } while (first_half_.next());
    }
  }

  Task& task_;
  LevelSearch forward_;
  LevelSearch backward_;
  LevelSearch::Tracer first_half_;
  LevelSearch::Tracer second_half_;
  bool wants_all_;
  Array<Vertex> meetings_;
  std::vector<Leg> legs_;
};

}  // namespace

std::unique_ptr<Finder> make_level_finder(Task& task) { return std::make_unique<LevelFinder>(task); }
std::unique_ptr<Finder> make_two_sided_finder(Task& task) { return std::make_unique<TwoSidedFinder>(task); }

}  // namespace sheaf::paths

// Lists paths depth first, a batch of them at a time, so that memory is bounded by the depth and loops stay long.

#include <boost/unordered/unordered_flat_set.hpp>

#include "exec/morsel_cursor.h"
#include "exec/path/checker.h"
#include "exec/path/finder.h"
#include "exec/path/level_search.h"

namespace sheaf::paths {
namespace {

/// The last leg of a path.
struct Entry {
  Vertex vertex;
  Row input;   ///< The row that the path starts from.
  Row parent;  ///< In the level before.
  StepId step;
  Row edge;
  std::uint64_t signature;  ///< A bit for each thing that the path may not repeat.
};

/// Paths of one length. Those from `next` up to `end` are still to be extended, the first from an arc of one step on.
struct PathLevel {
  Array<Entry> entries;
  Row next = 0;
  Row end = 0;
  std::size_t step = 0;
  Row arc = 0;
  bool is_indexed = false;
};

constexpr std::uint64_t signature_of(std::uint64_t thing) {
  return std::uint64_t{1} << ((thing * 0x9E3779B97F4A7C15U) >> 58U);
}

class Lister final : public Finder {
 public:
  Lister(Task& task, bool shared)
      : task_(task),
        program_(task.program),
        graph_(task.graph),
        checker_(task.spec, task.formulas),
        cursor_(task.lane, shared),
        shared_(shared),
        edges_differ_(task.spec.mode == PathMode::Trail || task.spec.different_edges),
        nodes_differ_(task.spec.mode == PathMode::Simple || task.spec.mode == PathMode::Acyclic),
        checks_modes_(std::ranges::any_of(program_.sub_paths, [](PathMode mode) { return mode != PathMode::Walk; })),
        is_checked_(edges_differ_ || nodes_differ_ || checks_modes_ || task.spec.must_be_finite || task.spec.into),
        is_selective_(checker_.is_selective()),
        needs_legs_(task.spec.lists_paths() || is_selective_) {
    if (task.spec.into && task.spec.two_sided) distances_.emplace(graph_);
  }

  Pauses find(Selection rows) override {
    // What is known of one target or of one row's matches is dropped before the next.
    const Row together = distances_ || task_.spec.ambiguous ? 1 : rows.size();
    for (Row first = 0; first < rows.size(); first += together) {
      checker_.forget_matches();
      if (distances_) distances_->measure(task_.targets[rows[first]]);
      start(rows.slice(first, first + together));
      cursor_.offer(1);
      if (cursor_.next()) {
        for (Row next = 0; next < levels_[0].end;) {
          next = report(0, next);
          if (task_.results.is_ready()) co_yield true;
        }
      }
      while (has_more(0)) {
        extend(0);
        co_yield std::ranges::elements_of(share_out());
      }
      if (shared_) task_.results.seal();
      if (task_.results.is_ready()) co_yield true;
    }
  }

 private:
  void start(const Selection& rows) {
    levels_.resize(std::max<std::size_t>(levels_.size(), 1));
    PathLevel& level = reset(0);
    rows.for_each([&](std::size_t row) {
      graph_.for_each_start(task_.sources[row], [&](StepId step, Vertex vertex) {
        const std::uint64_t signature = is_checked_ ? signature_of(place_of(vertex)) : 0;
        level.entries.push_back({vertex, static_cast<Row>(row), 0, step, 0, signature});
      });
    });
    take(0, 0, static_cast<Row>(level.entries.size()));
  }

  PathLevel& reset(std::size_t depth) {
    PathLevel& level = levels_[depth];
    level.entries.clear();
    level.is_indexed = false;
    return level;
  }

  /// Makes some entries of a level the ones to report and extend.
  void take(std::size_t depth, Row begin, Row end) {
    PathLevel& level = levels_[depth];
    level.next = begin;
    level.end = end;
    level.step = level.arc = 0;
    if (depth == program_.max_length) return;
    vertices_.resize(end - begin);
    for (Row i = begin; i < end; ++i) vertices_[i - begin] = level.entries[i].vertex;
    graph_.prepare(vertices_, Side::Forward);
  }

  [[nodiscard]] bool has_more(std::size_t depth) const {
    return depth < program_.max_length && levels_[depth].next < levels_[depth].end;
  }

  /// Goes through the paths that begin with those of one edge, as far as they are this lane's.
  Pauses share_out() {
    constexpr Row most_morsels = 64;
    const auto size = static_cast<Row>(levels_[1].entries.size());
    const Row morsel = shared_ ? (size / most_morsels) + 1 : size + 1;
    cursor_.offer((size + morsel - 1) / morsel);
    while (true) {
      if (shared_) task_.results.seal();  // What a morsel gave leaves before the next is claimed.
      if (task_.results.is_ready()) co_yield true;
      const auto claimed = cursor_.next();
      if (!claimed) co_return;
      take(1, static_cast<Row>(*claimed) * morsel, std::min((static_cast<Row>(*claimed) + 1) * morsel, size));
      for (std::size_t depth = 1; depth > 0;) {
        Row next = levels_[depth].next;
        do {
          next = report(depth, next);
          if (task_.results.is_ready()) co_yield true;
        } while (next < levels_[depth].end);
        while (depth > 0 && !has_more(depth)) --depth;
        if (depth == 0) break;
        extend(depth++);
        take(depth, 0, static_cast<Row>(levels_[depth].entries.size()));
      }
    }
  }

  /// What must not repeat about a vertex: its node under a mode, and otherwise itself, as that would be a cycle.
  [[nodiscard]] std::uint64_t place_of(Vertex vertex) const {
    return nodes_differ_ ? graph_.node(vertex) : element_id(vertex.layer, vertex.row);
  }

  /// Fills the next level with as many extensions as it has room for.
  void extend(std::size_t depth) {
    constexpr std::size_t full_levels = 16;
    task_.check_cancellation();
    if (levels_.size() == depth + 1) levels_.emplace_back();
    if (is_checked_) index_long_paths(depth);
    PathLevel& level = levels_[depth];
    Array<Entry>& out = reset(depth + 1).entries;
    const std::size_t batch = task_.lane.execution.batch_size;
    std::size_t room = std::max<std::size_t>(batch * full_levels / std::max(depth, full_levels), 2);
    if (depth != 0) room = std::min(room, first_listed + (listed_ / (depth + 1)));
    // The ends of the longest paths are all that is left of them.
    const bool reports_ends =
        depth + 1 == program_.max_length && !is_checked_ && !needs_legs_ && !program_.has_registers && depth != 0;
    std::size_t work = 0;
    for (; level.next < level.end; ++level.next, level.step = 0) {
      const Entry& entry = level.entries[level.next];
      if (task_.results.has_enough(entry.input) || is_closed(entry, depth)) continue;
      const std::span steps = graph_.steps(entry.vertex.layer, Side::Forward);
      for (; level.step < steps.size(); ++level.step, level.arc = 0) {
        const StepId step = steps[level.step];
        const LayerId far = program_.steps[step].to;
        if (depth + 1 + program_.layers[far].to_go > program_.max_length) continue;
        const Arcs& arcs = graph_.arcs(step, Side::Forward);
        const Row begin = arcs.begin(entry.vertex.row) + level.arc;
        const Row end = arcs.end(entry.vertex.row);
        // Arcs that lead nowhere near the target take no room.
        const std::size_t used = reports_ends ? work : out.size() + (work / 64);
        const auto stop = static_cast<Row>(std::min<std::size_t>(end, begin + (room - std::min(room, used))));
        work += stop - begin;
        listed_ += stop - begin;
        if (reports_ends) {
          task_.results.add_all(entry.input, program_.layers[far].table, {arcs.to + begin, stop - begin}, depth + 1,
                                nullptr);
        } else {
          append(depth, step, begin, stop, out);
        }
        level.arc += stop - begin;
        if (stop != end) return task_.results.note_work(work);
      }
    }
    task_.results.note_work(work);
  }

  /// A simple path that is back at its source goes no further.
  [[nodiscard]] bool is_closed(const Entry& entry, std::size_t depth) const {
    return nodes_differ_ && depth != 0 && graph_.node(entry.vertex) == task_.sources[entry.input];
  }

  void append(std::size_t depth, StepId step, Row begin, Row end, Array<Entry>& out) {
    const Row parent = levels_[depth].next;
    const Entry from = levels_[depth].entries[parent];
    const Arcs arcs = graph_.arcs(step, Side::Forward);
    const LayerId far = program_.steps[step].to;
    const ElementId edge_table = edge_of(program_, {.step = step});
    const bool places_differ = nodes_differ_ || (task_.spec.must_be_finite && program_.layers[far].loops_freely);
    const auto entry_at = [&](Row at) { return Entry{{far, arcs.to[at]}, from.input, parent, step, arcs.edge(at), 0}; };
    if (!is_checked_) {
      out.resize(out.size() + (end - begin));
      for (Entry* next = out.data() + out.size() - (end - begin); begin < end;) *next++ = entry_at(begin++);
      return;
    }
    if (task_.targets != nullptr && depth + 1 == program_.max_length && !program_.has_registers) {
      // Only the arcs to the target count, and a list is sorted.
      const auto into = std::ranges::equal_range(arcs.to + begin, arcs.to + end, row_of(task_.targets[from.input]));
      begin = static_cast<Row>(into.begin() - arcs.to);
      end = static_cast<Row>(into.end() - arcs.to);
    }
    for (Row at = begin; at < end; ++at) {
      if (distances_ && !distances_->allow({far, arcs.to[at]}, depth + 1)) continue;
      Entry entry = entry_at(at);
      const std::uint64_t own = (edges_differ_ ? signature_of(edge_table | entry.edge) : 0) |
                                (places_differ ? signature_of(place_of(entry.vertex)) : 0);
      if (((own & from.signature) != 0 && repeats(entry, depth, places_differ)) ||
          (checks_modes_ && !checker_.keeps_to_modes(legs_of(entry, depth + 1), false))) {
        continue;
      }
      entry.signature = from.signature | own;
      out.push_back(entry);
    }
  }

  /// Signatures fill up on long paths. There, a set of all that the levels have held spares most walks back.
  void index_long_paths(std::size_t depth) {
    if (depth < long_path) {
      if (held_.empty()) return;
      held_.clear();
      for (std::size_t i = 0; i < long_path; ++i) levels_[i].is_indexed = false;
      return;
    }
    for (std::size_t i = depth + 1; i-- > 0 && !std::exchange(levels_[i].is_indexed, true);) {
      for (const Entry& entry : levels_[i].entries) {
        if (edges_differ_ && i != 0) held_.insert(~edge_of(program_, {.step = entry.step, .edge = entry.edge}));
        held_.insert(place_of(entry.vertex));
      }
    }
  }

  bool repeats(const Entry& last, std::size_t depth, bool places_differ) {
    const ElementId edge = edge_of(program_, {.step = last.step, .edge = last.edge});
    const std::uint64_t place = place_of(last.vertex);
    if (depth >= long_path && !(edges_differ_ && held_.contains(~edge)) && !(places_differ && held_.contains(place))) {
      return false;
    }
    Row parent = last.parent;
    for (std::size_t i = depth + 1; i-- > 0;) {
      const Entry& entry = levels_[i].entries[parent];
      parent = entry.parent;
      if (edges_differ_ && i != 0 && entry.edge == last.edge &&
          edge_of(program_, {.step = entry.step, .edge = entry.edge}) == edge) {
        return true;
      }
      if (!places_differ || place_of(entry.vertex) != place) continue;
      if (nodes_differ_) return i != 0 || task_.spec.mode == PathMode::Acyclic;
      throw Error(status::syntax_error, "this pattern has no upper bound and runs into a cycle, so its walks never end",
                  task_.spec.span,
                  "give a bound, as in {1,5}, a mode such as TRAIL, or a selector such as ANY SHORTEST");
    }
    return false;
  }

  std::span<const Leg> legs_of(const Entry& last, std::size_t depth) {
    legs_.resize(depth + 1);
    const Entry* entry = &last;
    for (std::size_t i = depth;; entry = &levels_[--i].entries[entry->parent]) {
      legs_[i] = {.step = entry->step, .edge = entry->edge, .node = graph_.node(entry->vertex)};
      if (i == 0) return legs_;
    }
  }

  /// Adds the accepted paths from entry `next` on, and returns where it stopped.
  Row report(std::size_t depth, Row next) {
    const PathLevel& level = levels_[depth];
    Results& results = task_.results;
    Row parent = no_row;  // Of the path in `legs_`.
    while (next < level.end) {
      const Entry& entry = level.entries[next++];
      if (!program_.layers[entry.vertex.layer].accepts) continue;
      const ElementId node = graph_.node(entry.vertex);
      if (task_.targets != nullptr && node != task_.targets[entry.input]) continue;
      if (!needs_legs_) {
        results.add(entry.input, node, depth, 1);
        continue;
      }
      if (depth == 0 || std::exchange(parent, entry.parent) != entry.parent) legs_of(entry, depth);
      legs_.back() = {.step = entry.step, .edge = entry.edge, .node = node};
      if (!is_selective_ || checker_.accepts(entry.input, legs_)) results.add_path(entry.input, legs_);
      if (results.is_ready()) break;
    }
    return next;
  }

  static constexpr std::size_t long_path = 32;

  Task& task_;
  const Program& program_;
  SearchGraph& graph_;
  Checker checker_;
  MorselCursor cursor_;
  bool shared_;
  bool edges_differ_;
  bool nodes_differ_;
  bool checks_modes_;
  bool is_checked_;
  bool is_selective_;
  bool needs_legs_;
  std::size_t listed_ = 0;
  std::optional<Distances> distances_;
  Array<PathLevel> levels_;
  boost::unordered_flat_set<std::uint64_t, boost::hash<std::uint64_t>, std::equal_to<>, BudgetAllocator<std::uint64_t>>
      held_;
  Array<Vertex> vertices_;
  std::vector<Leg> legs_;
};

}  // namespace

std::unique_ptr<Finder> make_lister(Task& task, bool shared) { return std::make_unique<Lister>(task, shared); }

}  // namespace sheaf::paths

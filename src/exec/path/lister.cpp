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

/// Paths of one length. Those from `begin` up to `end` are extended, by one of `steps` after another.
struct PathLevel {
  Array<Entry> entries;
  Row begin = 0;
  Row end = 0;
  boost::container::small_vector<StepId, 4> steps;  ///< Those that are left; the last is in hand.
  Row next = 0;                                     ///< The entry that it has come to,
  Row arc = 0;                                      ///< and how many of its arcs are done.
  bool is_indexed = false;
};

constexpr std::uint64_t signature_of(std::uint64_t thing) {
  return std::uint64_t{1} << ((thing * 0x9E3779B97F4A7C15U) >> 58U);
}

/// What is left of a level in the making. Arcs that lead nowhere take no entry.
struct Room {
  Entry* next;
  std::size_t entries;
  std::size_t arcs;
};

/// What stays the same while one step is followed from a level.
struct Extension {
  std::size_t depth;
  StepId step;
  LayerId far;
  Arcs arcs;
  ElementId edge_table;
  bool places_differ;
  const std::uint64_t* near_target;
};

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
    level.next = level.begin = begin;
    level.end = end;
    level.arc = 0;
    level.steps.clear();
    if (depth == program_.max_length) return;
    vertices_.resize(end - begin);
    boost::container::small_vector<LayerId, 4> layers;
    for (Row i = begin; i < end; ++i) {
      const Vertex vertex = vertices_[i - begin] = level.entries[i].vertex;
      if ((layers.empty() || layers.back() != vertex.layer) && !std::ranges::contains(layers, vertex.layer)) {
        layers.push_back(vertex.layer);
      }
    }
    graph_.prepare(vertices_, Side::Forward);
    for (const LayerId layer : layers) {
      std::ranges::copy_if(graph_.steps(layer, Side::Forward), std::back_inserter(level.steps), [&](StepId step) {
        return depth + 1 + program_.layers[program_.steps[step].to].to_go <= program_.max_length;
      });
    }
  }

  [[nodiscard]] bool has_more(std::size_t depth) const { return !levels_[depth].steps.empty(); }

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
        Row next = levels_[depth].begin;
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
    constexpr std::size_t arcs_per_entry = 64;
    task_.check_cancellation();
    if (levels_.size() == depth + 1) levels_.emplace_back();
    if (is_checked_) index_long_paths(depth);
    PathLevel& level = levels_[depth];
    Array<Entry>& out = reset(depth + 1).entries;
    const std::size_t batch = task_.lane.execution.batch_size;
    std::size_t room = std::max<std::size_t>(batch * full_levels / std::max(depth, full_levels), 2);
    if (depth != 0) room = std::min(room, first_listed + (listed_ / (depth + 1)));
    out.resize(room);
    Room left{.next = out.data(), .entries = room, .arcs = room * arcs_per_entry};
    for (; !level.steps.empty() && follow(depth, level.steps.back(), left); level.steps.pop_back())
      level.next = level.begin;
    out.resize(static_cast<std::size_t>(left.next - out.data()));
    if (distances_ && program_.max_length - depth > full_levels) {
      // Going depth first would otherwise wander far before the first result.
      std::ranges::stable_sort(out, {}, [&](const Entry& entry) { return distances_->of(entry.vertex); });
    }
    listed_ += room - left.entries;
    task_.results.note_work((room * arcs_per_entry) - left.arcs);
  }

  /// Goes on with one step from the entries of a level. Returns false if it ran out of room.
  bool follow(std::size_t depth, StepId step, Room& room) {
    constexpr Row lead = 8;
    PathLevel& level = levels_[depth];
    const Entry* entries = level.entries.data();
    const Arcs arcs = graph_.arcs(step, Side::Forward);
    const LayerId near = program_.steps[step].from;
    const LayerId far = program_.steps[step].to;
    const bool is_last = depth + 1 == program_.max_length && !program_.has_registers;
    // The ends of the longest paths are all that is left of them.
    const bool reports_ends = is_last && !is_checked_ && !needs_legs_ && depth != 0;
    const bool may_skip = nodes_differ_ || task_.spec.wants_one() || task_.spec.found;
    const Extension extension{
        .depth = depth,
        .step = step,
        .far = far,
        .arcs = arcs,
        .edge_table = edge_of(program_, {.step = step}),
        .places_differ = nodes_differ_ || (task_.spec.must_be_finite && program_.layers[far].loops_freely),
        .near_target = distances_ ? distances_->candidates(far, depth + 1) : nullptr};
    Room left = room;
    Row done = level.arc;
    Row next = level.next;
    for (const Row last = level.end; next < last; ++next, done = 0) {
      if (next + (2 * lead) < last && arcs.begins != nullptr) {
        __builtin_prefetch(arcs.begins + entries[next + (2 * lead)].vertex.row);
        if (const Vertex ahead = entries[next + lead].vertex; ahead.layer == near) {
          __builtin_prefetch(arcs.to + arcs.begins[ahead.row]);
          if (arcs.edges != nullptr) __builtin_prefetch(arcs.edges + arcs.begins[ahead.row]);
        }
      }
      const Entry& from = entries[next];
      if (from.vertex.layer != near) continue;
      Row begin = arcs.begin(from.vertex.row);
      Row end = arcs.end(from.vertex.row);
      if (begin == end || (may_skip && is_finished(from, depth))) continue;
      if (is_last && task_.targets != nullptr) {
        const Row target = row_of(task_.targets[from.input]);
        begin += lower_bound_row(arcs.to + begin, end - begin, target);
        end = begin + lower_bound_row(arcs.to + begin, end - begin, target + 1);
      }
      begin += done;
      const auto stop = static_cast<Row>(std::min<std::size_t>(end, begin + std::min(left.entries, left.arcs)));
      left.arcs -= stop - begin;
      if (reports_ends) {
        task_.results.add_all(from.input, program_.layers[far].table, {arcs.to + begin, stop - begin}, depth + 1,
                              nullptr);
        left.entries -= stop - begin;
      } else {
        const Entry* before = std::exchange(left.next, append(extension, from, next, begin, stop, left.next));
        left.entries -= static_cast<std::size_t>(left.next - before);
      }
      if (stop == end) continue;
      done += stop - begin;
      break;
    }
    room = left;
    level.next = next;
    level.arc = done;
    return next == level.end;
  }

  /// A simple path that is back at its source goes no further.
  [[nodiscard]] bool is_finished(const Entry& entry, std::size_t depth) const {
    return task_.results.has_enough(entry.input) ||
           (nodes_differ_ && depth != 0 && graph_.node(entry.vertex) == task_.sources[entry.input]);
  }

  SHEAF_INLINE Entry* append(const Extension& way, const Entry& from, Row parent, Row begin, Row end, Entry* out) {
    const auto entry_at = [&](Row at) {
      return Entry{{way.far, way.arcs.to[at]}, from.input, parent, way.step, way.arcs.edge(at), 0};
    };
    if (!is_checked_) {
      while (begin < end) *out++ = entry_at(begin++);
      return out;
    }
    for (Row at = begin; at < end; ++at) {
      if (way.near_target != nullptr && !test_bit(way.near_target, way.arcs.to[at])) continue;
      Entry entry = entry_at(at);
      if (distances_ && !distances_->allow(entry.vertex, way.depth + 1)) continue;
      const std::uint64_t own = (edges_differ_ ? signature_of(way.edge_table | entry.edge) : 0) |
                                (way.places_differ ? signature_of(place_of(entry.vertex)) : 0);
      if (((own & from.signature) != 0 && repeats(entry, way.depth, way.places_differ)) ||
          (checks_modes_ && !checker_.keeps_to_modes(legs_of(entry, way.depth + 1), false))) {
        continue;
      }
      entry.signature = from.signature | own;
      *out++ = entry;
    }
    return out;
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

#include "plan/pattern_search.h"

#include <algorithm>
#include <limits>

#include "plan/pattern_lowering.h"
#include "plan/pattern_moves.h"

namespace sheaf::planner {
namespace {

struct Candidate {
  Progress progress;
  std::vector<Move> moves;
  double noise = 0;

  [[nodiscard]] double cost() const { return progress.stream.cost() + noise; }
  /// Rows that are in hand will cost something in every later move.
  [[nodiscard]] double rank() const {
    return cost() + progress.stream.rows(static_cast<LevelId>(progress.stream.level_count() - 1));
  }
  /// Candidates that agree in this are likely to go on alike.
  [[nodiscard]] auto key() const {
    return std::tuple(progress.done, progress.bound, moves.empty() ? 0 : moves[0].node);
  }
};

void offer(std::vector<Candidate>& beam, Candidate candidate) {
  const auto rival = std::ranges::find(beam, candidate.key(), &Candidate::key);
  if (rival == beam.end()) {
    beam.push_back(std::move(candidate));
  } else if (candidate.rank() < rival->rank()) {
    *rival = std::move(candidate);
  }
}

/// SplitMix64's output function, as a number below 1.
double scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return static_cast<double>(bits >> 11U) / static_cast<double>(std::uint64_t{1} << 53U);
}

}  // namespace

const Route& RouteFinder::route_to(const Goal& goal) {
  if (const auto known = routes_.find(goal); known != routes_.end()) return known->second;
  Route route = search(goal, {.stream = Stream(context_).sketch()});
  return routes_.emplace(goal, std::move(route)).first->second;
}

/// A narrow search comes first. A wide one follows if it could save more time than it takes.
Route RouteFinder::search(const Goal& goal, const Progress& start) {
  const auto edges = static_cast<double>(pattern_.edges.size());
  const double worth_a_wide_search = 5e4 + (1e3 * edges * edges * edges);
  constexpr std::size_t most_nodes_for_width = 12;
  const auto nodes = static_cast<std::size_t>(std::popcount(goal.scope));
  const bool small = pattern_.nodes.size() <= most_nodes_for_width;
  Route route = *search_with_beam(goal, start, small ? 3 : 2, std::numeric_limits<double>::infinity());
  if (small && nodes > 1 && route.cost > worth_a_wide_search && context_.settings.plan_seed == 0) {
    if (auto better = search_with_beam(goal, start, 48, route.cost)) route = std::move(*better);
  }
  return route;
}

std::optional<Route> RouteFinder::search_with_beam(const Goal& goal, const Progress& start, std::size_t width,
                                                   double to_beat) {
  const auto left = static_cast<std::size_t>(std::popcount(goal.scope & ~start.done));
  const std::uint64_t seed = context_.settings.plan_seed;
  std::vector<std::vector<Candidate>> beams(left + 1);  // By the number of nodes that are left.
  beams[left].push_back({.progress = start});
  std::optional<Candidate> best;
  for (std::size_t step = left + 1; step-- > 0;) {
    std::vector<Candidate>& beam = beams[step];
    std::vector<Candidate*> order;
    for (Candidate& candidate : beam) order.push_back(&candidate);
    std::ranges::stable_sort(order, {}, &Candidate::rank);
    if (step != 0 && order.size() > width) order.resize(width);
    for (Candidate* candidate : order) {
      if (step == 0) {
        Candidate read = *candidate;
        PatternLowering(*this, goal, read.progress).charge_for_reading();
        if (read.cost() >= to_beat) continue;
        to_beat = read.cost();
        best = std::move(read);
        continue;
      }
      std::vector<Move> moves = valid_moves(pattern_, goal, candidate->progress);
      if (!context_.allows(Switch::ReorderPatterns)) moves.resize(1);
      for (const Move& move : moves) {
        Candidate next = *candidate;
        PatternLowering(*this, goal, next.progress).apply(move);
        if (seed != 0) next.noise += 1e12 * scramble((seed << 32U) + ++draws_) * std::popcount(move.nodes);
        if (next.cost() >= to_beat) continue;
        next.moves.push_back(move);
        offer(beams[step - static_cast<std::size_t>(std::popcount(move.nodes))], std::move(next));
      }
    }
    beam.clear();
  }
  if (!best) return std::nullopt;
  const Stream& stream = best->progress.stream;
  const bool at_most_one = goal.has_root() && is_unweighted_scan(stream, pattern_.nodes[goal.root].slot);
  return Route{.moves = std::move(best->moves),
               .cost = stream.cost(),
               .flat_rows = stream.flat_rows(),
               .at_most_one = at_most_one,
               .exactly_one = at_most_one && stream.stage_count() == 1};
}

}  // namespace sheaf::planner

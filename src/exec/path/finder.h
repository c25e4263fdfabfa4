#pragma once

#include <generator>

#include "exec/path/results.h"
#include "exec/path/search_graph.h"

namespace sheaf::paths {

/// What one lane's algorithms work with.
struct Task {
  const SearchSpec& spec;
  const Program& program;
  Lane& lane;
  Formulas& formulas;
  SearchGraph& graph;
  Results& results;
  std::uint64_t count = 1;  ///< Of the selector; not 0.

  // By input row.
  const ElementId* sources = nullptr;
  const ElementId* targets = nullptr;  ///< Null unless paths must end at a given node.
  const Weight* weights = nullptr;     ///< Of merged sources; null for ones.

  void check_cancellation() const { lane.execution.work.cancellation.check(); }
};

/// A search in progress. It pauses whenever results are ready, and need never be resumed: that is how LIMIT stops it.
using Pauses = std::generator<bool>;

class Finder {
 public:
  virtual ~Finder() = default;
  /// Adds the results of some input rows, none of whose nodes is null.
  virtual Pauses find(Selection rows) = 0;
};

/// See MorselCursor for `shared`.
std::unique_ptr<Finder> make_lister(Task& task, bool shared);
/// For `Algorithm::Reach` and `Algorithm::Count`.
std::unique_ptr<Finder> make_level_finder(Task& task);
std::unique_ptr<Finder> make_two_sided_finder(Task& task);
std::unique_ptr<Finder> make_cheapest_finder(Task& task);
std::unique_ptr<Finder> make_ranked_finder(Task& task);
/// The ends and lengths of shortest paths, for 64 sources at a time.
std::unique_ptr<Finder> make_multi_source_finder(Task& task);

}  // namespace sheaf::paths

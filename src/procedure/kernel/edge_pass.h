#pragma once

#include "procedure/kernel/expansion.h"
#include "procedure/kernel/gather.h"

namespace sheaf::procedure {

/// Matches a one-hop pattern and runs PER PATH. Each time, it chooses by cost where to start, and whether to push from
/// there or to pull.
class EdgePass {
 public:
  /// `matched` has the sets that gain the nodes at each end of the matches, or null.
  EdgePass(Superstep& superstep, const MatchStep& step, std::array<ActiveSet*, 2> matched);

  /// Gives whether it has run the step's PER NODE blocks too.
  bool run(bool is_last);

 private:
  /// The nodes that one end may have in this run.
  struct Candidates {
    ActiveSet* among = nullptr;  ///< Null for all.
    bool narrowed = false;       ///< They meet the conjuncts that read that end alone.
    bool tried = false;
  };

  [[nodiscard]] End choose_start(const std::array<Candidates, 2>& candidates) const;
  bool narrow(End end, Candidates& candidates);

  Superstep& superstep_;
  OneHop hop_;
  End usual_start_ = 0;
  std::array<ExprPtr, 2> conditions_;
  std::array<std::optional<NodePass>, 2> narrowings_;
  std::array<std::optional<ActiveSet>, 2> narrowed_;
  std::optional<Gather> gather_;
  std::array<std::optional<Expansion>, 2> expansions_;
};

}  // namespace sheaf::procedure

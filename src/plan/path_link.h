#pragma once

#include <array>

#include "exec/path/search.h"
#include "plan/context.h"

namespace sheaf::planner {

/// A link of a pattern, analysed for the search for a plan.
class Link {
 public:
  /// Of one search. A selector's results are counted as `ends`.
  struct Estimate {
    double walks = 0;
    double walk_arcs = 0;
    double ends = 0;
    double reach_arcs = 0;  ///< Following each once.
    double count_arcs = 0;  ///< Following each once for each length.
    double all_arcs = 0;    ///< The same, from all sources at once.
    double targets = 0;     ///< Nodes at which a path could end.
    bool to_one = true;
  };

  /// `outputs` are those that something reads after the link.
  Link(const logical::PathLink& written, const std::array<TableSet, 2>& tables,
       std::vector<logical::PathOutput> outputs, bool counts_matter, Context& context);

  /// Side 0 is the source, and 1 the destination.
  [[nodiscard]] bool can_start_from(std::size_t side) const { return programs_[side] != nullptr; }
  [[nodiscard]] const Estimate& estimate(std::size_t side) const { return estimates_[side]; }
  [[nodiscard]] std::span<const Slot> imports() const { return imports_; }
  [[nodiscard]] std::span<const logical::PathOutput> outputs() const { return outputs_; }

  /// All but the slots and the formulas. `may_merge`: several sources arrive, and nothing reads them again.
  [[nodiscard]] paths::SearchSpec choose_search(std::size_t side, bool has_target, bool may_merge,
                                                Context& context) const;
  void add_formulas(paths::SearchSpec& spec, const Context& context) const;

 private:
  [[nodiscard]] bool is_plain() const;
  [[nodiscard]] std::optional<paths::ClosedWalks> closed_walks(const paths::Program& program) const;
  void choose_for_all(paths::SearchSpec& spec, const Estimate& estimate, bool may_merge, Context& context) const;
  void choose_for_selector(paths::SearchSpec& spec, bool has_target, Context& context) const;

  const logical::PathLink& written_;
  std::vector<logical::PathOutput> outputs_;
  std::vector<logical::PathOutput> checked_;
  std::vector<Slot> imports_;
  bool counts_matter_;
  bool only_ends_;
  bool as_written_ = false;  // It must meet only the edges that a search from its source does.
  std::array<std::shared_ptr<const paths::Program>, 2> programs_;
  std::array<Estimate, 2> estimates_;
};

}  // namespace sheaf::planner

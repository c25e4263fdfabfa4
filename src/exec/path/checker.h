#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "exec/path/formulas.h"
#include "exec/path/path_values.h"

namespace sheaf::paths {

/// Tests what a search cannot decide edge by edge, one path at a time.
class Checker {
 public:
  Checker(const SearchSpec& spec, Formulas& formulas);

  /// Whether a path keeps to the modes of the sub-paths, and if `whole_too` to the search's own. The legs may be the
  /// beginning or the end of a path, which then fails only if no more legs could mend it.
  [[nodiscard]] bool keeps_to_modes(std::span<const Leg> legs, bool whole_too) const;

  /// Whether `accepts` can refuse anything.
  [[nodiscard]] bool is_selective() const { return spec_.ambiguous || has_conditions(); }
  /// Whether a whole path meets the final conditions, and is not a match that the row has had.
  bool accepts(Row row, std::span<const Leg> legs);
  void forget_matches() { matches_.clear(); }

 private:
  using Words = Array<std::uint64_t>;

  [[nodiscard]] bool has_conditions() const { return spec_.formulas.size() > program_.formulas.size(); }
  /// Whether the last leg keeps to a mode that has held since the first.
  [[nodiscard]] bool may_end_so(std::span<const Leg> legs, PathMode mode) const;
  [[nodiscard]] Words match_of(Row row, std::span<const Leg> legs) const;

  const SearchSpec& spec_;
  const Program& program_;
  Formulas& formulas_;
  PathValues values_;
  boost::unordered_flat_set<Words, boost::hash<Words>, std::equal_to<>, BudgetAllocator<Words>> matches_;
};

}  // namespace sheaf::paths

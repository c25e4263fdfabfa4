#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sheaf/value.h"
#include "vector/selection.h"

namespace sheaf {

/// A rewrite or a fast path. None changes an answer.
enum class Switch : std::uint8_t {
  MergeClauses,
  PushFilters,
  ReorderPatterns,
  KeyLookup,
  IndexLookup,
  FoldCounts,
  NodeWeights,
  Intersect,
  ToOne,
  HashJoin,
  Factorize,
  Threshold,
  GroupByNode,
  LateValues,
  PathReach,
  PathCounts,
  TwoSidedSearch,
  MultiSourceSearch,
  BottomUpSearch,
  ShareProperties,
  BlockPruning,
  RowCorridor,
  FusedAggregate,
  FusedGather,
  PullFrontiers,
  NodeExpressions,
  RemotePushdown,
};

/// What `SESSION SET OPTION` sets.
struct Settings {
  unsigned threads = 1;
  Row batch_size = 4096;
  bool optimize = true;
  bool eager_parallelism = false;
  std::uint32_t plan_seed = 0;
  std::uint32_t switched_off = 0;
  std::chrono::milliseconds write_timeout{};
  std::chrono::milliseconds timeout{};  ///< Of one call. 0: none.

  [[nodiscard]] bool allows(Switch which) const {
    return optimize && ((switched_off >> static_cast<unsigned>(which)) & 1U) == 0;
  }

  /// Throws at `span` if there is no such option or the value does not suit it.
  void set(std::string_view name, const Value& value, Span span);

  struct Option {
    std::string name;
    Value value;
    std::string description;
  };
  [[nodiscard]] std::vector<Option> list() const;
};

}  // namespace sheaf

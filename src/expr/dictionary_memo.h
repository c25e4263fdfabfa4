#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "vector/vector.h"

namespace sheaf {

/// What one call gives for every entry of the recurring dictionaries that it meets.
///
/// A dictionary is worked out whole, and only once the call has seen twice as many rows as it has entries. So the work
/// grows by half at worst, and neither a point query nor a scan of unique values pays for it.
class DictionaryMemo {
 public:
  /// The results for all entries of `base`, a recurring vector itself, or null if the rows should be evaluated instead.
  /// `evaluate_all` is called at most once for a base, and gives null if any entry fails.
  VectorPtr results(const VectorPtr& base, Row rows, const std::function<VectorPtr()>& evaluate_all);

 private:
  struct Entry {
    VectorPtr base;
    std::uint64_t rows_seen = 0;
    bool evaluated = false;
    VectorPtr results;
  };
  Entry& entry_for(const VectorPtr& base);

  std::vector<Entry> entries_;
  std::size_t oldest_ = 0;
};

}  // namespace sheaf

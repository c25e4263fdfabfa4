#pragma once

// Tests on up to 16 neighbours at once, without a branch. Loops over short lists spend their time on mispredicted ends.

#include <emmintrin.h>

#include "algo/node_numbers.h"

namespace sheaf::algo {

inline constexpr Row short_list = 16;

SHEAF_INLINE __m128i four_nodes(const Node* nodes) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(nodes)); }
SHEAF_INLINE __m128i four_times(Node node) { return _mm_set1_epi32(static_cast<int>(node)); }

/// A bit for each of the first `size` nodes of a padded list. `test` takes the address of four and gives their masks.
template <class Test>
SHEAF_INLINE unsigned test_short_list(const Node* list, Row size, Test test) {
  const __m128i low = _mm_packs_epi32(test(list), test(list + 4));
  const __m128i high = _mm_packs_epi32(test(list + 8), test(list + 12));
  return static_cast<unsigned>(_mm_movemask_epi8(_mm_packs_epi16(low, high))) & ((1U << size) - 1);
}

}  // namespace sheaf::algo

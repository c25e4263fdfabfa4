#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "vector/selection.h"

namespace sheaf {

/// The number of a key that is not there.
inline constexpr Row absent = std::numeric_limits<Row>::max();

/// Numbers distinct keys from 0 in order of arrival, by linear probing. `Key` has `==` and `hash()`.
/// Keys come in batches, so that the cache misses of a block of them overlap.
template <class Key>
class IdTable {
 public:
  [[nodiscard]] Row size() const { return size_; }

  void reserve(std::size_t keys) {
    // A table that fits the cache is kept emptier, as there a collision costs more than the space does.
    constexpr std::size_t cached_keys = 4096;
    const std::size_t needed = keys <= cached_keys ? keys * 4 : keys + (keys / 2) + (keys / 8);
    if (needed > slots_.size()) rehash(std::bit_ceil(std::max<std::size_t>(needed, 8)));
  }

  /// Sets `ids[i]` for each `key_at(i)`. For a new key it stores `keep(i)`, an equal key that will stay valid.
  template <class KeyAt, class Keep>
  void insert(std::size_t count, KeyAt key_at, Row* ids, Keep keep) {
    for (std::size_t begin = 0; begin < count; begin += block) {
      const std::size_t end = std::min(count, begin + block);
      reserve(size_ + end - begin);
      probe(slots_.data(), begin, end, key_at, [&](std::size_t i, Entry& slot, std::uint32_t hash) {
        if (slot.id == absent) slot = {.key = keep(i), .id = size_++, .hash = hash};
        ids[i] = slot.id;
      });
    }
  }

  template <class KeyAt>
  void find(std::size_t count, KeyAt key_at, Row* ids) const {
    if (size_ == 0) return void(std::fill_n(ids, count, absent));
    for (std::size_t begin = 0; begin < count; begin += block) {
      probe(slots_.data(), begin, std::min(count, begin + block), key_at,
            [&](std::size_t i, const Entry& slot, std::uint32_t /*hash*/) { ids[i] = slot.id; });
    }
  }

 private:
  static constexpr std::size_t block = 128;
  struct Entry {
    Key key;
    Row id;
    std::uint32_t hash;
  };

  /// Calls `visit` with the slot that holds each key, or the empty one where it belongs.
  template <class SlotType, class KeyAt, class Visit>
  SHEAF_INLINE void probe(SlotType* slots, std::size_t begin, std::size_t end, KeyAt key_at, Visit visit) const {
    const unsigned shift = shift_;
    const std::size_t mask = slots_.size() - 1;
    std::array<std::uint32_t, block> hashes;
    for (std::size_t i = begin; i < end; ++i) {
      const auto hash = static_cast<std::uint32_t>(key_at(i).hash() >> 32U);
      hashes[i - begin] = hash;
      __builtin_prefetch(slots + (hash >> shift));
    }
    for (std::size_t i = begin; i < end; ++i) {
      const std::uint32_t hash = hashes[i - begin];
      std::size_t at = hash >> shift;
      while (slots[at].id != absent && (slots[at].hash != hash || slots[at].key != key_at(i))) at = (at + 1) & mask;
      visit(i, slots[at], hash);
    }
  }

  /// Slots go by the high bits of the hash, so this reads and writes memory in order.
  void rehash(std::size_t capacity) {
    Array<Entry> slots(capacity, Entry{.key = {}, .id = absent, .hash = 0});
    shift_ = 32 - static_cast<unsigned>(std::countr_zero(capacity));
    for (const Entry& slot : slots_) {
      if (slot.id == absent) continue;
      std::size_t at = slot.hash >> shift_;
      while (slots[at].id != absent) at = (at + 1) & (capacity - 1);
      slots[at] = slot;
    }
    slots_ = std::move(slots);
  }

  Array<Entry> slots_;
  unsigned shift_ = 0;
  Row size_ = 0;
};

}  // namespace sheaf

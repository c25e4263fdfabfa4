#pragma once

#include <cstdint>
#include <vector>

#include "collection/id_table.h"
#include "vector/order.h"

namespace sheaf {

/// Numbers keys of a fixed count of 64-bit words from 0, in order of arrival.
/// In a batch of `count` keys, word `w` of key `i` is `words[w * count + i]`.
class WordIndex {
 public:
  enum class Form : std::uint8_t {
    Hashed,
    Direct,  ///< An array indexed by the key, which is one word.
    Bitmap,  ///< The same, with a bit in place of the number: all keys that are there have the number 0.
  };

  WordIndex() = default;
  static WordIndex hashed(unsigned words, std::size_t expected_keys);
  /// For keys below 2^`bits`.
  static WordIndex indexed(Form form, unsigned bits);

  [[nodiscard]] Form form() const { return form_; }

  /// Lists the positions of the keys that are new in `fresh`, and returns how many they are.
  /// A bitmap leaves `ids` alone.
  Row insert(const std::uint64_t* words, Row count, Row* ids, Row* fresh);
  void find(const std::uint64_t* words, Row count, Row* ids) const;

 private:
  struct OneWord {
    std::uint64_t word;
    bool operator==(const OneWord&) const = default;
    [[nodiscard]] std::uint64_t hash() const { return hash_integer(word); }
  };
  struct TwoWords {
    std::uint64_t first;
    std::uint64_t second;
    bool operator==(const TwoWords&) const = default;
    [[nodiscard]] std::uint64_t hash() const { return hash_integer(combine_hashes(hash_integer(first), second)); }
  };

  static auto link_key(const std::uint64_t* words, std::size_t count, const Row* ids, std::size_t link);
  Row insert_direct(const std::uint64_t* words, Row count, Row* ids, Row* fresh);
  Row insert_bits(const std::uint64_t* words, Row count, Row* fresh);

  Form form_ = Form::Hashed;
  Row size_ = 0;
  bool filling_ = true;  // Much of the last batch was new.
  Array<Row> direct_;    // Numbers, or bits.
  IdTable<OneWord> narrow_;
  std::vector<IdTable<TwoWords>> chain_;  // Each link pairs one more word with the number from the link before.
};

}  // namespace sheaf

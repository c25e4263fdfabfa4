#pragma once

#include <mutex>
#include <span>
#include <unordered_set>

#include "procedure/kernel/cells.h"
#include "vector/typed_order.h"

namespace sheaf::procedure {

/// Turns the values of one type into words and back. A number, a truth value, a node and the like are their own bits.
/// Any other value is kept here once, and its word is its address. Threads may share a codec.
class WordCodec {
 public:
  explicit WordCodec(Type type);
  ~WordCodec();
  WordCodec(const WordCodec&) = delete;
  WordCodec& operator=(const WordCodec&) = delete;

  /// The words of the selected rows, none of which is null, side by side: in `values` itself, or else in `room`.
  const Word* encode(const Decoded& values, const Selection& rows, Array<Word>& room);
  /// A flat vector. The rows that are not in `present` are null.
  [[nodiscard]] VectorPtr decode(Array<Word> words, const Selection& present) const;

  /// By the order of vector/order.h: negative, zero or positive.
  [[nodiscard]] int compare(Word left, Word right) const {
    if (left == right) return 0;
    if (form_ == Form::Integer) return left < right ? -1 : 1;
    if (form_ == Form::Float) return compare_numbers(std::bit_cast<double>(left), std::bit_cast<double>(right));
    return compare_values(*std::bit_cast<const Value*>(left), *std::bit_cast<const Value*>(right));
  }

 private:
  enum class Form : std::uint8_t { Integer, Float, Address };
  struct Hash {
    std::size_t operator()(const Value& value) const { return hash_value(value); }
  };
  /// Unlike equality, it tells 1 from 1.0, and one time zone from another.
  struct Identical {
    bool operator()(const Value& left, const Value& right) const;
  };

  Word address_of(Value value);

  Type type_;
  Form form_;
  std::mutex mutex_;
  std::unordered_set<Value, Hash, Identical, BudgetAllocator<Value>> kept_;
  MemoryBudget* budget_ = MemoryBudget::current();
  std::size_t charged_ = 0;
};

}  // namespace sheaf::procedure

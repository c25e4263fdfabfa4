#pragma once

#include <deque>

#include "procedure/kernel/aggregator_type.h"
#include "procedure/kernel/word_codec.h"

namespace sheaf::procedure {

/// Turns the operands of one aggregator into entries of words: a map's key, then the value or the fields of a top-k,
/// and last, for a top-k, a bit for each field that is null. Threads may share it.
class EntryCodec {
 public:
  /// One thread's working memory.
  struct Room {
    Array<Cell> cells;
    Array<Word> words;
    VectorPtr lender;
  };

  explicit EntryCodec(AggregatorType type);

  [[nodiscard]] const AggregatorType& type() const { return type_; }
  [[nodiscard]] bool is_keyed() const { return type_.kind == AggregatorKind::Map; }
  /// What a map holds for each key, and otherwise the type itself.
  [[nodiscard]] const AggregatorType& leaf() const { return is_keyed() ? *type_.mapped : type_; }
  /// Words in an entry.
  [[nodiscard]] std::size_t width() const { return columns_.size() + (leaf().kind == AggregatorKind::TopK ? 1 : 0); }
  [[nodiscard]] WordCodec& column(std::size_t place) { return columns_[place]; }

  /// The entries of the selected rows of an operand, less nulls. They last until `room` is used again.
  Updates encode(const VectorPtr& operand, const Selection& rows, Cells cells, Room& room);

 private:
  struct Pending;
  void encode_entries(const AggregatorType& type, const VectorPtr& operand, Pending& pending, Room& room);
  void encode_column(std::size_t place, const VectorPtr& values, const Selection& rows, Room& room);

  AggregatorType type_;
  std::deque<WordCodec> columns_;
};

}  // namespace sheaf::procedure

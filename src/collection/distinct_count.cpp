#include "collection/distinct_count.h"

#include <algorithm>
#include <bit>

namespace sheaf {
namespace {

SHEAF_VECTORIZED std::int64_t count_bits(const std::uint64_t* words, std::size_t count) {
  std::int64_t total = 0;
  for (std::size_t i = 0; i < count; ++i) total += std::popcount(words[i]);
  return total;
}

class DistinctCount final : public Accumulator {
 public:
  explicit DistinctCount(const KeyShape& shape)
      : column_(KeyColumn::make(shape)), first_(shape.first), range_(shape.count) {}

  void resize(Row /*groups*/) override {}

  void add(const VectorPtr& values, Assignment to) override {
    const Selection rows = not_null(values, to.rows);
    if (!rows.empty()) insert({column_->look_up(values, rows, scratch_).values, rows.size()});
  }

  void merge(const Accumulator& other, const Row* /*sources*/, const Assignment& /*to*/) override {
    const auto& from = static_cast<const DistinctCount&>(other);
    if (from.bits_.empty()) return insert(from.listed_);
    start_bitmap();
    for (std::size_t i = 0; i < bits_.size(); ++i) bits_[i] |= from.bits_[i];
  }

  VectorPtr finish(const Selection& /*groups*/) override {
    std::ranges::sort(listed_);
    const std::int64_t listed = std::ranges::unique(listed_).begin() - listed_.begin();
    MutableVectorPtr result = make_flat(TypeId::Int64, 1);
    *result->data<std::int64_t>() = listed + count_bits(bits_.data(), bits_.size());
    return result;
  }

  VectorPtr save(Row /*groups*/) override { fail_internally("a count without keys is never spilled"); }
  void restore(const VectorPtr& /*states*/, const Assignment& /*to*/) override {
    fail_internally("a count without keys is never spilled");
  }

 private:
  void insert(std::span<const std::int64_t> codes) {
    constexpr std::uint64_t bits_per_listed_code = 2048;
    if (bits_.empty() && (listed_.size() + codes.size()) * bits_per_listed_code < range_) {
      listed_.insert(listed_.end(), codes.begin(), codes.end());
    } else {
      start_bitmap();
      mark(codes);
    }
  }
  void start_bitmap() {
    if (!bits_.empty()) return;
    bits_.assign(bitmap_words(range_), 0);
    mark(listed_);
    listed_.clear();
  }
  void mark(std::span<const std::int64_t> codes) {
    std::uint64_t* bits = bits_.data();
    const std::int64_t first = first_;
    const std::uint64_t range = range_;
    for (const std::int64_t code : codes) {
      const auto offset = static_cast<std::uint64_t>(code - first);
      check(offset < range, "an element is outside the tables planned for it");
      set_bit(bits, offset);
    }
  }

  std::unique_ptr<KeyColumn> column_;
  KeyScratch scratch_;
  std::int64_t first_;
  std::uint64_t range_;
  Array<std::int64_t> listed_;  // With repeats, until they are enough to pay for clearing the bitmap.
  Array<std::uint64_t> bits_;
};

}  // namespace

std::unique_ptr<Accumulator> make_distinct_count(const KeyShape& shape) {
  return std::make_unique<DistinctCount>(shape);
}

}  // namespace sheaf

#include "lake/shared_dictionary.h"

#include <algorithm>
#include <bit>

#include "vector/order.h"

namespace sheaf::lake {
namespace {

/// It cannot be evicted, so it stays small.
std::size_t most_bytes() {
  constexpr std::size_t most = std::size_t{2} << 20U;
  constexpr std::size_t share_of_budget = 256;
  const MemoryBudget* budget = MemoryBudget::current();
  return budget == nullptr ? most : std::min(most, budget->limit() / share_of_budget);
}

}  // namespace

SharedDictionary::SharedDictionary(Type type) : type_(std::move(type)) {}

Row& SharedDictionary::place_of(const StringView& text) {
  for (std::size_t at = hash_bytes(text.view());; ++at) {
    Row& place = places_[at & (places_.size() - 1)];
    if (place == no_row || texts_[place] == text) return place;
  }
}

std::optional<SharedDictionary::Joined> SharedDictionary::join(const Vector& texts) {
  const std::scoped_lock lock(joining_);
  if (bytes_ + vector_bytes(texts) > most_bytes()) return std::nullopt;
  if (const std::size_t needed = 2 * (texts_.size() + texts.size + 1); places_.size() < needed) {
    places_ = Array<Row>(std::bit_ceil(needed), no_row);
    for (Row code = 0; code < texts_.size(); ++code) place_of(texts_[code]) = code;
  }
  ascii_ = ascii_ && texts.ascii;
  Array<std::int64_t> codes(texts.size);
  for (Row row = 0; row < texts.size; ++row) {
    const StringView& text = texts.data<StringView>()[row];
    Row& place = place_of(text);
    if (place == no_row) {
      texts_.push_back(heap_.add(text.view()));
      place = static_cast<Row>(texts_.size() - 1);
      bytes_ += sizeof text + (text.is_inline() ? 0 : text.size());
    }
    codes[row] = place;
  }
  if (!entries_ || entries_->size != texts_.size()) publish();
  const auto* words = reinterpret_cast<const char*>(codes.data());
  return Joined{entries_, narrow_words(words, codes.size(), range_of_words(words, codes.size()), codes.size())};
}

void SharedDictionary::publish() {
  const auto size = static_cast<Row>(texts_.size());
  const Buffer values = Buffer::of_zeros<StringView>(size + 1);
  std::ranges::copy(texts_, values.as<StringView>());
  const auto version = [&](Row rows) {
    MutableVectorPtr vector = make_flat(type_, rows, values);
    vector->heap = heap_.blocks();
    vector->ascii = ascii_;
    vector->recurring = true;
    return vector;
  };
  MutableVectorPtr entries = version(size);
  MutableVectorPtr with_null = version(size + 1);
  with_null->set_null(size);
  const std::scoped_lock lock(mutex_);
  entries_ = std::move(entries);
  entries_with_null_ = std::move(with_null);
}

VectorPtr SharedDictionary::entries(bool with_null) const {
  const std::scoped_lock lock(mutex_);
  return with_null ? entries_with_null_ : entries_;
}

}  // namespace sheaf::lake

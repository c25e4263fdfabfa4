#include "collection/word_index.h"

namespace sheaf {
namespace {

constexpr std::size_t prefetch_distance = 32;
constexpr unsigned row_bits = 32;

}  // namespace

WordIndex WordIndex::hashed(unsigned words, std::size_t expected_keys) {
  WordIndex index;
  index.chain_.resize(words - 1);
  if (words == 1) {
    index.narrow_.reserve(expected_keys);
  } else {
    index.chain_.back().reserve(expected_keys);
  }
  return index;
}

WordIndex WordIndex::indexed(Form form, unsigned bits) {
  WordIndex index;
  index.form_ = form;
  const std::size_t keys = std::size_t{1} << bits;
  if (form == Form::Direct) {
    index.direct_.assign(keys, absent);
  } else {
    index.direct_.assign((keys / row_bits) + 1, 0);
  }
  return index;
}

auto WordIndex::link_key(const std::uint64_t* words, std::size_t count, const Row* ids, std::size_t link) {
  return [=, next = words + ((link + 1) * count)](std::size_t i) {
    return TwoWords{.first = link == 0 ? words[i] : ids[i], .second = next[i]};
  };
}

Row WordIndex::insert(const std::uint64_t* words, Row count, Row* ids, Row* fresh) {
  if (form_ == Form::Direct) return insert_direct(words, count, ids, fresh);
  if (form_ == Form::Bitmap) return insert_bits(words, count, fresh);
  Row added = 0;
  const auto insert_into = [&](auto& table, auto key_at) {
    added = 0;
    table.insert(count, key_at, ids, [&](std::size_t i) {
      fresh[added++] = static_cast<Row>(i);
      return key_at(i);
    });
  };
  if (chain_.empty()) insert_into(narrow_, [words](std::size_t i) { return OneWord{words[i]}; });
  for (std::size_t link = 0; link < chain_.size(); ++link) insert_into(chain_[link], link_key(words, count, ids, link));
  return added;
}

Row WordIndex::insert_direct(const std::uint64_t* words, Row count, Row* ids, Row* fresh) {
  Row* slots = direct_.data();
  const Row before = size_;
  Row size = size_;
  if (filling_) {  // A branch on "new" would be unpredictable.
    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(slots + words[std::min<std::size_t>(i + prefetch_distance, count - 1)]);
      const Row id = std::min(slots[words[i]], size);
      slots[words[i]] = id;
      ids[i] = id;
      fresh[size - before] = static_cast<Row>(i);
      size += static_cast<Row>(id == size);
    }
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      Row& slot = slots[words[i]];
      if (slot == absent) [[unlikely]] {
        fresh[size - before] = static_cast<Row>(i);
        slot = size++;
      }
      ids[i] = slot;
    }
  }
  size_ = size;
  filling_ = size - before > count / 32;
  return size - before;
}

Row WordIndex::insert_bits(const std::uint64_t* words, Row count, Row* fresh) {
  Row* bits = direct_.data();
  Row added = 0;
  for (std::size_t i = 0; i < count; ++i) {
    __builtin_prefetch(bits + (words[std::min<std::size_t>(i + prefetch_distance, count - 1)] / row_bits));
    const Row held = bits[words[i] / row_bits];
    const Row bit = Row{1} << (words[i] % row_bits);
    bits[words[i] / row_bits] = held | bit;
    fresh[added] = static_cast<Row>(i);
    added += static_cast<Row>((held & bit) == 0);
  }
  return added;
}

void WordIndex::find(const std::uint64_t* words, Row count, Row* ids) const {
  const Row* direct = direct_.data();
  if (form_ == Form::Direct) {
    for (std::size_t i = 0; i < count; ++i) ids[i] = direct[words[i]];
  } else if (form_ == Form::Bitmap) {
    for (std::size_t i = 0; i < count; ++i) ids[i] = ((direct[words[i] / row_bits] >> (words[i] % row_bits)) & 1U) - 1;
  } else if (chain_.empty()) {
    narrow_.find(count, [words](std::size_t i) { return OneWord{words[i]}; }, ids);
  }
  for (std::size_t link = 0; link < chain_.size(); ++link) {
    chain_[link].find(count, link_key(words, count, ids, link), ids);
  }
}

}  // namespace sheaf

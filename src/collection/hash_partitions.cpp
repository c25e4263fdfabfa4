#include "collection/hash_partitions.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "vector/typed_order.h"

namespace sheaf {
namespace {

template <class T>
std::uint64_t hash_at(const Decoded& values, std::size_t row) {
  if constexpr (std::is_same_v<T, Value>) {
    return hash_value(value_at(*values.base, values.index(row)));
  } else if constexpr (std::is_same_v<T, StringView>) {
    return hash_bytes(values.at<T>(row).view());
  } else {
    return static_cast<std::uint64_t>(ordinal(values.at<T>(row)));
  }
}

void mix_in(const VectorPtr& key, std::span<std::uint64_t> hashes) {
  const Decoded values = decode(key, Selection::all(static_cast<Row>(hashes.size())));
  dispatch_ordered(values.base->type, [&]<class T>(const T& /*tag*/) {
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      hashes[row] = hash_integer(combine_hashes(hashes[row], values.is_null(row) ? 0 : hash_at<T>(values, row)));
    }
  });
}

}  // namespace

void HashPartitions::add(const Chunk& chunk) {
  // Enough rows for each part to get a batch, unless their hashes would take much of a small budget.
  const auto step = static_cast<Row>(
      std::clamp<std::size_t>(MemoryBudget::current()->limit() / 256 / space_->threads(), 2048, parts.size() * 2048));
  const StoredChunk whole(chunk);
  for (const auto& block : cut_into_blocks({&whole, 1}, step)) add_rows(load_block(block)[0]);
}

void HashPartitions::add_rows(const Chunk& chunk) {
  Array<std::uint64_t> places(chunk.size, round_ + 1);
  for (const std::size_t key : keys_) mix_in(chunk.columns[key], places);
  std::vector<Row> ends(parts.size() + 1);
  for (std::uint64_t& place : places) {
    place = ((place >> 32U) * parts.size()) >> 32U;
    ++ends[place + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Array<Row> order(chunk.size);
  for (Row row = 0; row < chunk.size; ++row) order[ends[places[row]]++] = row;

  std::vector<VectorPtr> columns;
  for (const VectorPtr& column : chunk.columns) {
    columns.push_back(column->encoding == Encoding::Dictionary ? column : flatten(column));
  }
  Row begin = 0;
  for (std::size_t part = 0; part < parts.size(); begin = ends[part++]) {
    Chunk rows{.size = ends[part] - begin, .columns = {}};
    if (rows.size == 0) continue;
    for (const VectorPtr& column : columns) rows.columns.push_back(gather(column, {&order[begin], rows.size}));
    space_->write(rows, parts[part]);
  }
}

void HashPartitions::take_from(HashPartitions& other) {
  for (std::size_t part = 0; part < parts.size(); ++part) {
    std::ranges::move(other.parts[part], std::back_inserter(parts[part]));
    other.parts[part].clear();
  }
}

}  // namespace sheaf

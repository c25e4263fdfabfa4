#include "collection/chunk_list.h"

#include <algorithm>
#include <limits>

#include "collection/tasks.h"
#include "vector/dense.h"
#include "vector/typed_order.h"

namespace sheaf {
namespace {

constexpr Row small_chunk = 256;
constexpr Row full_chunk = 2048;

/// One column of many chunks.
struct Parts {
  std::span<const Chunk> chunks;
  std::size_t column;
  std::span<const Row> starts;  // One more than there are chunks.
  const WorkContext& work;

  [[nodiscard]] const VectorPtr& operator[](std::size_t index) const { return chunks[index].columns[column]; }
  [[nodiscard]] Row rows() const { return starts.back(); }

  /// Fills `out` from `values_of(index)`, which is Dense.
  template <class T, class ValuesOf>
  void copy(T* out, ValuesOf values_of) const {
    const std::size_t shares = std::min(chunks.size(), share_count(rows()));
    run_tasks(work, shares, rows(), [&](std::size_t share) {
      share_of(Selection::all(static_cast<Row>(chunks.size())), share, shares).for_each([&](std::size_t index) {
        std::copy_n(values_of(index).data(), chunks[index].size, out + starts[index]);
      });
    });
  }
};

bool share_a_dictionary(const Parts& parts) {
  return std::ranges::all_of(parts.chunks, [&](const Chunk& chunk) {
    const Vector& part = *chunk.columns[parts.column];
    return part.encoding == Encoding::Dictionary && part.children[0]->encoding == Encoding::Flat &&
           part.children[0] == parts[0]->children[0];
  });
}

VectorPtr concatenate_primitives(const Parts& parts, const Type& type) {
  MutableVectorPtr result = make_flat(type, parts.rows());
  result->ascii = type.id() == TypeId::String;
  std::vector<Decoded> decoded;
  decoded.reserve(parts.chunks.size());
  // One owner for all heaps, since every gather from the result copies its list of them.
  auto heaps = std::make_shared<std::vector<Buffer>>();
  for (std::size_t index = 0; index < parts.chunks.size(); ++index) {
    const Decoded& part = decoded.emplace_back(decode(parts[index], Selection::all(parts.chunks[index].size)));
    result->ascii = result->ascii && part.base->ascii;
    heaps->insert(heaps->end(), part.base->heap.begin(), part.base->heap.end());
    for (Row row = 0; is_zoned(type.id()) && !part.base->children.empty() && row < parts.chunks[index].size; ++row) {
      result->set_zone_offset(parts.starts[index] + row, part.base->zone_offset(part.index(row)));
    }
    for (Row row = 0; part.may_have_nulls() && row < parts.chunks[index].size; ++row) {
      if (part.is_null(row)) result->set_null(parts.starts[index] + row);
    }
  }
  if (!heaps->empty()) result->heap.push_back(Buffer::borrow(heaps.get(), heaps));
  dispatch_primitive(type.id(), [&]<class T>(T /*tag*/) {
    parts.copy(result->data<T>(),
               [&](std::size_t index) { return Dense<T>(decoded[index], Selection::all(parts.chunks[index].size)); });
  });
  return result;
}

VectorPtr concatenate_column(const Parts& parts, const Type& type) {
  if (!parts.chunks.empty() && share_a_dictionary(parts)) {
    Buffer indices = Buffer::of<Row>(parts.rows());
    parts.copy(indices.as<Row>(), [&](std::size_t index) {
      return Dense<Row>(parts[index]->data<Row>(), Selection::all(parts.chunks[index].size));
    });
    return make_dictionary(parts[0]->children[0], std::move(indices), parts.rows());
  }
  if (parts.chunks.size() == 1) return flatten(parts[0]);
  if (is_primitive(type)) return concatenate_primitives(parts, type);
  VectorBuilder builder(type);
  for (const Chunk& chunk : parts.chunks) {
    parts.work.cancellation.check();
    builder.append(chunk.columns[parts.column], Selection::all(chunk.size));
  }
  return builder.finish();
}

}  // namespace

void ChunkList::add(std::span<const VectorPtr> columns, const Selection& rows, std::uint64_t morsel) {
  if (rows.empty()) return;
  // The first addition is all that most small queries have.
  if (rows.size() >= small_chunk || entries_.empty()) {
    flush();
    Chunk chunk{.size = rows.size(), .columns = {}};
    chunk.columns.reserve(columns.size());
    for (const VectorPtr& column : columns) chunk.columns.push_back(compact(column, rows));
    entries_.push_back({.morsel = morsel, .chunk = StoredChunk(std::move(chunk))});
    return;
  }
  // No other lane can have rows between those of consecutive morsels.
  if (morsel > pending_morsel_ + 1 || pending_rows_ + rows.size() > full_chunk) flush();
  while (pending_.size() < types_.size()) pending_.emplace_back(types_[pending_.size()]);
  for (std::size_t column = 0; column < columns.size(); ++column) pending_[column].append(columns[column], rows);
  pending_rows_ += rows.size();
  pending_morsel_ = morsel;
}

void ChunkList::flush() {
  if (pending_rows_ == 0) return;
  Chunk chunk{.size = std::exchange(pending_rows_, 0), .columns = {}};
  for (VectorBuilder& builder : pending_) chunk.columns.push_back(builder.finish());
  entries_.push_back({.morsel = pending_morsel_, .chunk = StoredChunk(std::move(chunk))});
}

void ChunkList::spill(SpillSpace& space) {
  const auto first = entries_.begin() + static_cast<std::ptrdiff_t>(spilled_entries_);
  std::vector<Entry> held(std::move_iterator{first}, std::move_iterator{entries_.end()});
  entries_.erase(first, entries_.end());
  for (Entry& entry : held) {
    StoredChunks parts;
    space.write(std::move(entry.chunk).load(), parts);
    for (StoredChunk& part : parts) entries_.push_back({.morsel = entry.morsel, .chunk = std::move(part)});
  }
  spilled_entries_ = entries_.size();
}

std::vector<ChunkList::Entry> ChunkList::take() {
  flush();
  spilled_entries_ = 0;
  return std::exchange(entries_, {});
}

std::vector<Chunk> ChunkList::take_with_morsels() {
  std::vector<Chunk> chunks;
  for (Entry& entry : take()) {
    Chunk& chunk = chunks.emplace_back(std::move(entry.chunk).load());
    chunk.columns.push_back(make_constant(TypeId::Int64, static_cast<std::int64_t>(entry.morsel), chunk.size));
  }
  return chunks;
}

StoredChunks ChunkList::merge(std::span<ChunkList* const> lists) {
  for (ChunkList* list : lists) list->flush();
  std::vector<Entry> entries = std::move(lists[0]->entries_);
  for (ChunkList* list : lists.subspan(1)) std::ranges::move(list->entries_, std::back_inserter(entries));
  if (lists.size() > 1) std::ranges::stable_sort(entries, {}, &Entry::morsel);
  StoredChunks chunks;
  chunks.reserve(entries.size());
  for (Entry& entry : entries) chunks.push_back(std::move(entry.chunk));
  return chunks;
}

Chunk concatenate(std::span<const Chunk> chunks, std::span<const Type> types, const WorkContext& work) {
  std::vector<Row> starts{0};
  for (const Chunk& chunk : chunks) {
    if (chunk.size >= std::numeric_limits<Row>::max() - starts.back()) {
      throw Error(status::limit_exceeded, "a sort or a join cannot hold 2^32 or more rows");
    }
    starts.push_back(starts.back() + chunk.size);
  }
  Chunk result{.size = starts.back(), .columns = {}};
  for (std::size_t column = 0; column < types.size(); ++column) {
    result.columns.push_back(
        concatenate_column({.chunks = chunks, .column = column, .starts = starts, .work = work}, types[column]));
  }
  return result;
}

StoredChunks merge_small_chunks(StoredChunks chunks, std::span<const Type> types, const WorkContext& work) {
  const auto is_small = [&](std::size_t index) {
    return index < chunks.size() && chunks[index].size() < small_chunk && !chunks[index].is_spilled();
  };
  std::size_t kept = 0;
  for (std::size_t begin = 0, end = 0; begin < chunks.size(); begin = end, ++kept) {
    for (Row rows = 0; is_small(end) && rows + small_chunk <= full_chunk;) {
      rows += chunks[end++].size();
    }
    end = std::max(end, begin + 1);
    if (end - begin > 1) {
      std::vector<Chunk> small;
      for (std::size_t index = begin; index < end; ++index) small.push_back(std::move(chunks[index]).load());
      chunks[kept] = StoredChunk(concatenate(small, types, work));
    } else {
      std::swap(chunks[kept], chunks[begin]);
    }
  }
  chunks.resize(kept);
  return chunks;
}

}  // namespace sheaf

#include "collection/spill.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "base/file.h"
#include "base/reclaim.h"
#include "collection/spill_codec.h"
#include "sheaf/error.h"
#include "vector/order.h"

namespace sheaf {
namespace {

/// What a row holds outside the vector's own values.
std::size_t bytes_beyond(const Vector& flat, Row row) {
  if (flat.is_null(row)) return 0;
  const auto bytes_of = [](const VectorPtr& child, Row at) {
    return value_width(child->type.id()) + bytes_beyond(*child, at);
  };
  const TypeId id = flat.type.id();
  if (has_string_layout(id)) return flat.data<StringView>()[row].is_inline() ? 0 : flat.data<StringView>()[row].size();
  if (id == TypeId::Any) return bytes_of(flat.children[flat.data<AnyRef>()[row].child], flat.data<AnyRef>()[row].row);
  std::size_t bytes = 0;
  if (has_list_layout(id)) {
    const ListRef list = flat.data<ListRef>()[row];
    for (Row item = 0; item < list.size; ++item) bytes += bytes_of(flat.children[0], list.offset + item);
  } else {
    for (const VectorPtr& child : flat.children) bytes += bytes_of(child, row);
  }
  return bytes;
}

Chunk slice_of(const Chunk& chunk, Row begin, Row size) {
  Chunk slice{.size = size, .columns = {}};
  for (const VectorPtr& column : chunk.columns) slice.columns.push_back(make_slice(column, begin, size));
  return slice;
}

std::size_t used_without_caches(const MemoryBudget& budget) { return budget.limit() - obtainable(budget); }

}  // namespace

struct StoredChunk::Spilled {
  struct Column {
    std::uint64_t offset;
    std::uint64_t size;
    std::uint64_t checksum;
    std::vector<Type> types;
  };
  std::shared_ptr<const File> file;
  std::vector<Column> columns;
  std::size_t footprint = 0;
};

std::size_t StoredChunk::bytes() const { return spilled_ ? spilled_->footprint : footprint(chunk_); }

VectorPtr StoredChunk::column(std::size_t index) const {
  if (!spilled_) return chunk_.columns[index];
  const Spilled::Column& column = spilled_->columns[index];
  const std::string bytes = spilled_->file->read_at(column.offset, column.size);
  if (bytes.size() != column.size || hash_bytes(bytes) != column.checksum) {
    throw Error(status::io_error,
                "the temporary file '" + spilled_->file->path() + "' does not hold what was written to it");
  }
  return decode_vector(bytes, column.types);
}

Chunk StoredChunk::load() const& {
  Chunk chunk = chunk_;
  while (spilled_ && chunk.columns.size() < spilled_->columns.size()) {
    chunk.columns.push_back(column(chunk.columns.size()));
  }
  return chunk;
}

Chunk StoredChunk::load() && { return spilled_ ? std::as_const(*this).load() : std::move(chunk_); }

StoredChunk StoredChunk::with_columns(std::span<const std::size_t> columns) const {
  StoredChunk result(Chunk{.size = size(), .columns = {}});
  if (!spilled_) {
    result.chunk_.columns.reserve(columns.size());
    for (const std::size_t column : columns) result.chunk_.columns.push_back(chunk_.columns[column]);
    return result;
  }
  auto spilled = std::make_shared<Spilled>(Spilled{.file = spilled_->file, .footprint = spilled_->footprint});
  for (const std::size_t column : columns) spilled->columns.push_back(spilled_->columns[column]);
  result.spilled_ = std::move(spilled);
  return result;
}

StoredChunks in_memory(std::vector<Chunk> chunks) {
  StoredChunks stored;
  stored.reserve(chunks.size());
  for (Chunk& chunk : chunks) stored.emplace_back(std::move(chunk));
  return stored;
}

std::vector<Chunk> load_all(StoredChunks chunks) {
  std::vector<Chunk> loaded;
  loaded.reserve(chunks.size());
  for (StoredChunk& chunk : chunks) loaded.push_back(std::move(chunk).load());
  return loaded;
}

bool any_spilled(std::span<const StoredChunk> chunks) { return std::ranges::any_of(chunks, &StoredChunk::is_spilled); }

std::vector<std::vector<ChunkRange>> cut_into_blocks(std::span<const StoredChunk> chunks, Row block_rows) {
  std::vector<std::vector<ChunkRange>> blocks;
  Row room = 0;
  for (const StoredChunk& chunk : chunks) {
    for (Row begin = 0; begin < chunk.size();) {
      if (room == 0) {
        blocks.emplace_back();
        room = block_rows;
      }
      const Row size = std::min(room, chunk.size() - begin);
      blocks.back().push_back({.chunk = &chunk, .begin = begin, .size = size});
      begin += size;
      room -= size;
    }
  }
  return blocks;
}

std::vector<Chunk> load_block(std::span<const ChunkRange> block) {
  std::vector<Chunk> chunks;
  chunks.reserve(block.size());
  for (const ChunkRange& range : block) chunks.push_back(slice_of(range.chunk->load(), range.begin, range.size));
  return chunks;
}

std::size_t footprint(const VectorPtr& vector, const Selection& rows) {
  const TypeId id = vector->type.id();
  std::size_t bytes = rows.size() * std::max<std::size_t>(value_width(id), 1);
  if (rows.empty() || (!vector->type.is_nested() && !has_string_layout(id))) return bytes;
  const Decoded decoded = decode(vector, rows);
  if (decoded.constant) return bytes + (rows.size() * bytes_beyond(*decoded.base, 0));
  if (has_string_layout(decoded.base->type.id()) && !decoded.may_have_nulls()) {
    rows.for_each([&](std::size_t row) {
      const auto& text = decoded.at<StringView>(row);
      bytes += text.is_inline() ? 0 : text.size();
    });
  } else {
    rows.for_each([&](std::size_t row) { bytes += bytes_beyond(*decoded.base, decoded.index(row)); });
  }
  return bytes;
}

std::size_t footprint(const Chunk& chunk) {
  std::size_t bytes = 0;
  for (const VectorPtr& column : chunk.columns) bytes += footprint(column, Selection::all(chunk.size));
  return bytes;
}

SpillSpace::SpillSpace(std::string_view directory, unsigned threads)
    : directory_(directory),
      threads_(threads),
      chunk_bytes_(std::clamp<std::size_t>(MemoryBudget::current()->limit() / 128 / threads, 8U << 10U, 1U << 20U)) {}

std::uint64_t SpillSpace::bytes_written() const {
  const std::scoped_lock lock(mutex_);
  return written_;
}

std::pair<std::shared_ptr<const File>, std::uint64_t> SpillSpace::reserve(std::size_t bytes) {
  // Several files, so that the space of a finished step is freed during the next, but not so many as to run out of
  // descriptors.
  constexpr std::uint64_t least_file_size = std::uint64_t{256} << 20U;
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const File> file = file_.lock();
  if (!file || file_size_ > std::max(least_file_size, written_ / 16)) {
    file_ = file = std::make_shared<File>(File::create_temporary(std::string(directory_)));
    file_size_ = 0;
  }
  written_ += bytes;
  return {std::move(file), std::exchange(file_size_, file_size_ + bytes)};
}

StoredChunk SpillSpace::write(const Chunk& chunk) {
  auto spilled = std::make_shared<StoredChunk::Spilled>();
  spilled->footprint = footprint(chunk);
  spilled->columns.reserve(chunk.columns.size());
  Array<char> bytes;
  bytes.reserve(spilled->footprint + (chunk.columns.size() * ((chunk.size / 8) + 64)));
  for (const VectorPtr& vector : chunk.columns) {
    StoredChunk::Spilled::Column& column = spilled->columns.emplace_back();
    column.offset = bytes.size();
    encode_vector(make_slice(vector, 0, chunk.size), bytes, column.types);
    column.size = bytes.size() - column.offset;
    column.checksum = hash_bytes({bytes.data() + column.offset, column.size});
  }
  std::uint64_t offset = 0;
  try {
    std::tie(spilled->file, offset) = reserve(bytes.size());
    spilled->file->write_at(offset, {bytes.data(), bytes.size()});
  } catch (const Error& error) {
    throw Error(error.gqlstatus(), "the query does not fit in memory and cannot spill: " + error.message(),
                std::nullopt,
                directory_.empty() ? "make room there, point TMPDIR elsewhere, or raise the memory limit"
                                   : "make room there, or raise the memory limit");
  }
  for (StoredChunk::Spilled::Column& column : spilled->columns) column.offset += offset;
  StoredChunk stored(Chunk{.size = chunk.size, .columns = {}});
  stored.spilled_ = std::move(spilled);
  return stored;
}

void SpillSpace::write(const Chunk& chunk, StoredChunks& out, std::size_t chunk_bytes) {
  if (chunk.size == 0) return;
  if (chunk_bytes == 0) chunk_bytes = chunk_bytes_;
  const std::size_t parts = std::min<std::size_t>(chunk.size, (footprint(chunk) + (chunk_bytes / 2)) / chunk_bytes);
  if (parts <= 1) return out.push_back(write(chunk));
  for (std::size_t part = 0; part < parts; ++part) {
    const auto begin = static_cast<Row>(chunk.size * part / parts);
    // A part that has more than its share of long values is cut again.
    write(slice_of(chunk, begin, static_cast<Row>(chunk.size * (part + 1) / parts) - begin), out, chunk_bytes);
  }
}

Pressure::Pressure(const SpillSpace* space, double share) {
  if (space == nullptr) return;
  budget_ = MemoryBudget::current();
  threads_ = space->threads();
  // Asking the caches takes a lock, which a short query need not pay for.
  const std::size_t used = budget_->used() < budget_->limit() / 16 ? budget_->used() : used_without_caches(*budget_);
  allowance_ = static_cast<std::size_t>(share * static_cast<double>(budget_->limit() - used));
  first_mark_ = mark_ = used + allowance_;
}

bool Pressure::is_high_without_caches(std::size_t coming) const {
  // Only letting go of cached pages shows how many of them are held elsewhere too.
  const std::size_t eighth = budget_->limit() / 8;
  if (const std::size_t available = budget_->available(); available < eighth) {
    reclaim(*budget_, (2 * eighth) - available);
  }
  return used_without_caches(*budget_) + coming > mark_;
}

void Pressure::restart(std::size_t coming) {
  if (budget_ == nullptr) return;
  const std::size_t used = used_without_caches(*budget_) + coming;
  const std::size_t left = budget_->limit() - std::min(budget_->limit(), used);
  mark_ = std::max(first_mark_, used + (std::max(std::min(allowance_, left) / 4, budget_->limit() / 256) / threads_));
}

}  // namespace sheaf

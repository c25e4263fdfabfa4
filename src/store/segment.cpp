#include "store/segment.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>

#include "sheaf/error.h"

namespace sheaf {
namespace {

constexpr std::string_view segment_suffix = ".segment";
constexpr std::size_t id_digits = 16;
constexpr std::uint64_t region_alignment = 64;

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t step) { return (value + step - 1) / step * step; }
constexpr std::uint64_t block_count(std::uint64_t size) { return (size + Region::block_size - 1) / Region::block_size; }
constexpr std::uint64_t checksums_offset(std::uint64_t size) { return round_up(size, sizeof(std::uint64_t)); }

/// The seed ties the block to its place, so that intact bytes in the wrong place or file are damage too.
std::uint64_t checksum(std::uint64_t segment_id, std::uint64_t region_offset, std::string_view region,
                       std::uint64_t block) {
  const std::string_view bytes = region.substr(block * Region::block_size, Region::block_size);
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), segment_id + region_offset + (block * Region::block_size));
}

}  // namespace

void throw_damaged(const std::string& path, std::string_view how) {
  throw Error(status::corrupt_database, fmt::format("'{}' is damaged: {}", path, how), std::nullopt,
              "restore the database from a backup, or load it again");
}

std::string Segment::file_name(std::uint64_t id) { return fmt::format("{:0{}x}{}", id, id_digits, segment_suffix); }

std::optional<std::uint64_t> Segment::id_of(std::string_view name) {
  std::uint64_t id = 0;
  std::from_chars(name.data(), name.data() + name.size(), id, 16);
  return name == file_name(id) ? std::optional(id) : std::nullopt;
}

std::shared_ptr<const Segment> Segment::open(const std::string& directory, std::uint64_t id, std::uint64_t size) {
  const std::string path = directory + '/' + file_name(id);
  const std::optional<File> file = File::open(path);
  if (!file) throw_damaged(path, "the file is missing");
  if (file->size() != size) throw_damaged(path, fmt::format("it has {} bytes and should have {}", file->size(), size));
  return std::make_shared<Segment>(id, size, path, file->map(size));
}

Region::Region(std::shared_ptr<const Segment> segment, std::uint64_t offset, std::uint64_t size)
    : segment_(std::move(segment)),
      offset_(offset),
      size_(size),
      verified_(block_count(size)),
      unverified_(block_count(size)) {}

std::uint64_t Region::stored_size(std::uint64_t size) {
  const std::uint64_t checksums_end = checksums_offset(size) + (block_count(size) * sizeof(std::uint64_t));
  return round_up(std::max(checksums_end, size + Buffer::padding), region_alignment);
}

bool Region::still_needs_checks(std::uint64_t count) const {
  constexpr std::uint64_t bytes_per_check = 32;
  if (checks_.fetch_add(count, std::memory_order_relaxed) + count < size_ / bytes_per_check) return true;
  verify_all();
  return false;
}

void Region::verify_block(std::uint64_t block) const {
  const std::uint64_t stored = as<std::uint64_t>()[(checksums_offset(size_) / sizeof(std::uint64_t)) + block];
  if (checksum(segment_->id, offset_, {as<char>(), size_}, block) != stored) {
    throw_damaged(segment_->path,
                  fmt::format("the block at byte {} does not match its checksum", offset_ + (block * block_size)));
  }
  if (!verified_[block].exchange(true, std::memory_order_relaxed)) unverified_.fetch_sub(1, std::memory_order_relaxed);
}

struct SegmentWriter::OwnedSegment : Segment {
  bool in_memory = false;
  MemoryBudget* budget = nullptr;  // Charged with `size`, which also keeps it alive.

  ~OwnedSegment() {
    if (budget != nullptr && size > 0) budget->refund(size);
  }
};

SegmentWriter::SegmentWriter(const std::string& directory, const WorkContext& work)
    : work_(work), segment_(std::make_shared<OwnedSegment>()) {
  segment_->id = random_file_id();
  segment_->in_memory = directory.empty();
  segment_->path = (directory.empty() ? "" : directory + '/') + Segment::file_name(segment_->id);
  if (segment_->in_memory) segment_->budget = MemoryBudget::current();
}

RegionPtr SegmentWriter::write_bytes(std::string_view bytes) {
  if (!file_) file_ = segment_->in_memory ? File::create_in_memory() : File::create(segment_->path);
  const std::uint64_t offset = segment_->size;
  const std::uint64_t stored_size = Region::stored_size(bytes.size());
  if (segment_->budget != nullptr) segment_->budget->charge(stored_size);
  segment_->size += stored_size;

  // Everything after the data: padding, checksums and padding again. It starts with the word that holds the data's end.
  constexpr std::uint64_t word = sizeof(std::uint64_t);
  const std::uint64_t tail_offset = bytes.size() / word * word;
  std::vector<std::uint64_t> tail((stored_size - tail_offset) / word);
  std::uint64_t* checksums = tail.data() + ((checksums_offset(bytes.size()) - tail_offset) / word);

  constexpr std::uint64_t piece_size = 64 * Region::block_size;
  // Pieces end at round places in the file, so that the system can cache them in huge pages.
  const std::uint64_t lead = offset % piece_size;
  work_.parallel_for((lead + bytes.size() + piece_size - 1) / piece_size, [&](std::size_t index, unsigned /*lane*/) {
    const std::uint64_t start = std::max(index * piece_size, lead) - lead;
    const std::string_view piece = bytes.substr(start, ((index + 1) * piece_size) - lead - start);
    for (std::uint64_t block = block_count(start); block < block_count(start + piece.size()); ++block) {
      checksums[block] = checksum(segment_->id, offset, bytes, block);
    }
    file_->write_at(offset + start, piece);
    if (!segment_->in_memory && piece.size() > piece_size / 4) file_->start_sync(offset + start, piece.size());
  });
  const std::string_view tail_bytes(reinterpret_cast<const char*>(tail.data()), tail.size() * word);
  file_->write_at(offset + bytes.size(), tail_bytes.substr(bytes.size() - tail_offset));
  return std::make_shared<Region>(segment_, offset, bytes.size());
}

void SegmentWriter::finish() {
  if (!file_) return;
  file_->sync();
  segment_->bytes = file_->map(segment_->size);
  file_.reset();
}

}  // namespace sheaf

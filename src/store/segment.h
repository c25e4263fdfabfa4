#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/scheduler.h"

namespace sheaf {

/// An immutable file of regions, mapped whole. It stays readable after its file is removed.
struct Segment {
  std::uint64_t id = 0;
  std::uint64_t size = 0;
  std::string path;
  Buffer bytes;

  static std::string file_name(std::uint64_t id);
  /// Nothing if `name` is not a segment's.
  static std::optional<std::uint64_t> id_of(std::string_view name);
  /// Reads no data.
  static std::shared_ptr<const Segment> open(const std::string& directory, std::uint64_t id, std::uint64_t size);
};

[[noreturn]] void throw_damaged(const std::string& path, std::string_view how);

/// An array in a segment, followed there by a checksum for each of its blocks. A reader verifies bytes before it gives
/// them meaning. `Buffer::padding` bytes past the end may be read.
class Region {
 public:
  static constexpr std::uint64_t block_size = std::uint64_t{1} << 16U;

  Region(std::shared_ptr<const Segment> segment, std::uint64_t offset, std::uint64_t size);
  /// What a region of `size` bytes takes up in its segment.
  static std::uint64_t stored_size(std::uint64_t size);

  [[nodiscard]] const Segment& segment() const { return *segment_; }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  template <class T>
  [[nodiscard]] const T* as() const {
    return reinterpret_cast<const T*>(segment_->bytes.as<char>() + offset_);
  }

  /// Throws `status::corrupt_database` if a block that holds any of the elements from `begin` up to `end` is damaged.
  template <class T>
  void verify(std::uint64_t begin, std::uint64_t end) const {
    if (begin == end || is_verified()) return;
    const std::uint64_t last = ((end * sizeof(T)) - 1) / block_size;
    for (std::uint64_t block = begin * sizeof(T) / block_size; block <= last; ++block) {
      if (!verified_[block].load(std::memory_order_relaxed)) verify_block(block);
    }
  }
  void verify_all() const { verify<char>(0, size_); }

  /// Whether `count` scattered reads must each call `verify`. Once such calls have cost about as much as verifying the
  /// whole region, it does that instead, so that a few untouched blocks do not slow every later read.
  [[nodiscard]] bool needs_checks(std::uint64_t count) const { return !is_verified() && still_needs_checks(count); }

 private:
  [[nodiscard]] bool is_verified() const { return unverified_.load(std::memory_order_relaxed) == 0; }
  [[nodiscard]] bool still_needs_checks(std::uint64_t count) const;
  void verify_block(std::uint64_t block) const;

  std::shared_ptr<const Segment> segment_;
  std::uint64_t offset_;
  std::uint64_t size_;
  // The bytes never change, so these publish nothing and need no ordering.
  mutable std::vector<std::atomic<bool>> verified_;
  mutable std::atomic<std::uint64_t> unverified_;
  mutable std::atomic<std::uint64_t> checks_{0};
};
using RegionPtr = std::shared_ptr<const Region>;

/// Writes one segment. Its regions can be read once it is finished. An unfinished file is left for the store to remove.
class SegmentWriter {
 public:
  /// With an empty `directory` the segment is in memory, and charged to the current budget.
  SegmentWriter(const std::string& directory, const WorkContext& work);

  template <class T>
  RegionPtr write(const T* values, std::size_t count) {
    return write_bytes({reinterpret_cast<const char*>(values), count * sizeof(T)});
  }
  /// Makes the contents durable, but not yet the file's name.
  void finish();

 private:
  struct OwnedSegment;
  RegionPtr write_bytes(std::string_view bytes);

  const WorkContext& work_;
  std::shared_ptr<OwnedSegment> segment_;
  std::optional<File> file_;  // Made for the first region.
};

}  // namespace sheaf

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "lake/csv_layout.h"

namespace sheaf::csv {

/// Where a run of whole rows lies.
struct BlockPlace {
  std::size_t file = 0;
  std::uint64_t position = 0;
  std::size_t size = 0;
};

struct Block {
  BlockPlace place;
  PaddedText text;  ///< Ends with a line end, even if the file does not.
};

/// Cuts files into blocks of whole rows. Use either `next` or `read`, from one thread at a time.
class BlockReader {
 public:
  BlockReader(std::span<const Layout> files, std::size_t block_bytes, std::size_t longest_row)
      : files_(files), block_bytes_(block_bytes), longest_row_(longest_row) {}

  std::optional<Block> next();
  /// A block that `next` gave earlier. Going forwards is cheapest.
  Block read(const BlockPlace& place);
  /// The bytes of the files, as they are stored, that `next` has been through.
  [[nodiscard]] std::uint64_t stored_bytes_read() const;

 private:
  void open(std::size_t file);

  std::span<const Layout> files_;
  std::size_t block_bytes_;
  std::size_t longest_row_;
  std::size_t file_ = 0;
  std::optional<TextFile> input_;
  std::uint64_t position_ = 0;  // Of `rest_`.
  Array<char> rest_;            // Read, but not yet a whole row.
  std::uint64_t finished_bytes_ = 0;
};

}  // namespace sheaf::csv

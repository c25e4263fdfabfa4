#pragma once

#include <memory>
#include <vector>

#include "exec/operator.h"

namespace sheaf {

/// An operator's input, put aside in temporary files by the hash of some slots, to be taken up a part at a time.
///
/// Trees are flattened on the way out. They come back in their old shape, each row with one child in every level.
/// What comes back depends only on what went in, so lanes that repeat an operator still agree after it.
class DeferredRows {
 public:
  /// It holds about `buffer_bytes` in memory.
  DeferredRows(Lane& lane, std::vector<Slot> keys, std::size_t parts, std::size_t buffer_bytes);
  ~DeferredRows();
  DeferredRows(const DeferredRows&) = delete;
  DeferredRows& operator=(const DeferredRows&) = delete;

  void consume(Batch&& input);
  /// Puts aside some rows of that input, and returns whether there are more.
  bool store();
  /// Ends the input.
  void flush();

  [[nodiscard]] bool has_rows(std::size_t part) const;
  /// Starts to read a part. Reading it again gives the same batches.
  void rewind(std::size_t part);
  /// Returns false at the end of the part.
  bool read(Batch& output);
  /// Forgets all rows.
  void clear();

 private:
  struct Layout;
  void write(Layout& layout);
  [[nodiscard]] Row next_batch_size(const Layout& layout) const;

  Lane& lane_;
  std::optional<Slot> rising_;
  std::vector<Slot> keys_;
  std::size_t parts_;
  std::size_t buffer_bytes_;
  std::vector<std::unique_ptr<Layout>> layouts_;
  Layout* input_layout_ = nullptr;

  // Where reading stands.
  std::size_t part_ = 0;
  std::size_t layout_ = 0;
  std::size_t next_chunk_ = 0;
  Chunk chunk_;
  Row row_ = 0;
};

}  // namespace sheaf

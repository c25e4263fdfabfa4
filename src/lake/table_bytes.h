#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "base/memory.h"
#include "sheaf/arrow_abi.h"
#include "sheaf/error.h"

// An Arrow stream as the bytes of Arrow's IPC format, so that another process reads the very same types and values.

namespace sheaf {

struct ByteRange {
  Buffer buffer;
  std::size_t size = 0;
};

class TableBytes {
 public:
  /// Moves from `stream`, and reads it no further than `next` needs.
  static std::unique_ptr<TableBytes> of(ArrowArrayStream* stream);
  virtual ~TableBytes() = default;

  /// About `limit` bytes or fewer, mostly shared with the stream's arrays. None at the end. Throws if the stream fails.
  virtual std::vector<ByteRange> next(std::size_t limit) = 0;
};

/// Fills `out` with a stream that calls `next` as it needs bytes, and gives only arrays that are valid. An Error, also
/// from `next`, becomes the stream's failure, and is passed to `failed`.
void stream_of_bytes(std::function<std::vector<ByteRange>()> next, std::function<void(const Error&)> failed,
                     ArrowArrayStream* out);

}  // namespace sheaf

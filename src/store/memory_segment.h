#pragma once

#include "store/column_parts.h"
#include "store/scratch.h"
#include "store/segment.h"

namespace sheaf {

/// What it takes to write pieces in a segment's layouts to memory, on this thread and without being cancelled.
struct MemorySegment {
  Scheduler this_thread{1};
  Cancellation never;
  const WorkContext work{.scheduler = this_thread, .cancellation = never};
  Scratch scratch{""};
  const LoadContext load{.work = work, .scratch = scratch};
  SegmentWriter writer{"", work};
};

}  // namespace sheaf

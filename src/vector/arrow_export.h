#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/scheduler.h"
#include "sheaf/arrow_abi.h"
#include "vector/vector.h"

namespace sheaf {

/// What ANY becomes: a dense union, or JSON text for Parquet. That has no intervals either, so months become text too.
enum class AnyLayout : std::uint8_t { Union, JsonText };

/// Converts a whole table to Arrow record batches and fills `out` with a stream of them. Columns may have any encoding.
/// The batches own or share all that they point to, and also hold `owner`. `scheduler` may be null, and is used only
/// during the call.
void export_arrow(std::span<const Field> fields, std::span<const Chunk> chunks, Scheduler* scheduler,
                  const std::shared_ptr<const void>& owner, ArrowArrayStream* out,
                  AnyLayout any_layout = AnyLayout::Union);

}  // namespace sheaf

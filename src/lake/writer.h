#pragma once

#include <span>
#include <string>

#include "base/scheduler.h"
#include "vector/vector.h"

namespace sheaf {

/// Writes CSV, Parquet or JSON Lines, as the extension or the `format` option says. The file appears whole or not at
/// all.
void write_table(const std::string& path, std::span<const Field> fields, std::span<const Chunk> chunks,
                 const Record& options, const WorkContext& work);

}  // namespace sheaf

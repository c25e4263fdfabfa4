#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "collection/spill.h"

namespace sheaf {

/// Writes CSV, Parquet or JSON Lines, as the extension or the `format` option says. The file appears whole or not at
/// all.
void write_table(const std::string& path, std::span<const Field> fields, std::span<const Chunk> chunks,
                 const Record& options, const WorkContext& work);
/// The same for chunks that may be in temporary files, of which it reads a few at a time.
void write_stored_table(const std::string& path, std::span<const Field> fields, std::span<const StoredChunk> chunks,
                        const Record& options, const WorkContext& work);

/// As `write_table`, for a table that is never whole in memory. Threads call `read_block` at once, for the numbers
/// below `blocks`; each block becomes a row group.
void write_parquet(const std::string& path, std::span<const Field> fields, std::size_t blocks,
                   const std::function<std::vector<Chunk>(std::size_t)>& read_block, const WorkContext& work);

}  // namespace sheaf

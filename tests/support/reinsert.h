#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sheaf/sheaf.h"

namespace sheaf::testing {

/// Where a test's data is when it is queried.
enum class Storage : std::uint8_t {
  Memory,        ///< As it was loaded, in a database in memory.
  Loaded,        ///< As it was loaded, on disk, and opened again.
  Uncommitted,   ///< Written by statements, in a transaction that stays open.
  Logged,        ///< Written by statements, and recovered from the log after a crash.
  Checkpointed,  ///< Written by statements, moved to segments, and opened again.
};

std::string_view name_of(Storage storage);
inline bool is_on_disk(Storage storage) { return storage != Storage::Memory && storage != Storage::Uncommitted; }
inline bool is_written(Storage storage) { return storage != Storage::Memory && storage != Storage::Loaded; }

/// `:A&B {p: $v0, ...}`, for an INSERT. The values are added to `parameters`.
std::string filler(const Element& element, Parameters& parameters);
/// An edge of an INSERT, directed as `edge` is.
std::string edge_around(const Element& edge, const std::string& filler);

/// Deletes all that each small graph holds and inserts it again, which moves it from segments to the layer in memory.
void reinsert_graphs(Connection& connection);

}  // namespace sheaf::testing

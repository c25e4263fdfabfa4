#pragma once

#include <span>

#include "store/copy_target.h"

namespace sheaf {

/// Leaves one staged row for each key among `targets`, which have the same labels: the last for ON CONFLICT UPDATE, and
/// else the first. So each element is written once, and a second run finds nothing to change. The other rows are bad
/// for ON CONFLICT ERROR. Returns how many were dropped without being bad.
std::uint64_t drop_repeated_keys(std::span<CopyTarget* const> targets, const CopyContext& context);

}  // namespace sheaf

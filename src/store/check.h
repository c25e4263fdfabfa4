#pragma once

#include <span>
#include <string>

#include "store/segment.h"
#include "store/store.h"

// Each of these throws `status::corrupt_database` at the first damage.

namespace sheaf {

void verify_regions(std::span<const RegionPtr> regions, const WorkContext& work);

/// Checks that what is kept twice agrees: keys and their index, edges and both adjacencies, rows and their counts.
/// `place` names the database in a message.
void check_catalog(const Catalog& catalog, const std::string& place, const WorkContext& work);

/// Reads the latest commit from the files, beside any writer, with every checksum, and then checks its catalog.
void check_directory(const std::string& path, const WorkContext& work);

}  // namespace sheaf

#pragma once

#include <string>

#include "store/store.h"

namespace sheaf {

/// Makes a database of `catalog` in the directory `path`, which must be missing or empty. It verifies what it copies.
/// The copy is durable on return, and has no manifest, and so does not open, until it is whole.
void write_backup(const Catalog& catalog, const std::string& path, const WorkContext& work);

}  // namespace sheaf

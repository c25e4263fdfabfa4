#pragma once

#include <memory>
#include <vector>

#include "lake/iceberg/manifest.h"

namespace sheaf::lake::iceberg {

/// The data files among `entries`, which rise by sequence number, each able to tell its deleted rows. A file of deletes
/// is read once, when a data file that it may touch is first asked.
std::vector<DataFile> apply_deletes(std::vector<Entry> entries, const Metadata& metadata,
                                    const std::shared_ptr<const FileSystem>& system);

}  // namespace sheaf::lake::iceberg

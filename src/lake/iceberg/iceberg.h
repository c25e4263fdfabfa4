#pragma once

#include <string>

#include "lake/parquet_table.h"

namespace sheaf::lake {

/// Whether the options say so, or `location` is a metadata file or a folder with some in `metadata/`.
bool is_iceberg(const std::string& location, const Record& options);

/// The snapshot that is current now, or the one that the options choose. docs/iceberg.md lists them.
TableVersion iceberg_version(const std::string& location, const Record& options);

}  // namespace sheaf::lake

#pragma once

#include <cstdint>

#include "lake/iceberg/metadata.h"

namespace sheaf::lake::iceberg {

/// Adds to `column` what follows for the source of `field` from its `value` in the partition of a file of `rows`.
void apply_partition(const PartitionField& field, const Value& value, std::uint64_t rows, FileColumn& column);

}  // namespace sheaf::lake::iceberg

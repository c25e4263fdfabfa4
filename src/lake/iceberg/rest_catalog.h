#pragma once

#include <string>

#include "lake/iceberg/json.h"

namespace sheaf::lake::iceberg {

/// The current metadata of `namespace.table`, from the REST catalog that the options name. Requests go to that URL and
/// to `catalog_oauth_url` alone, whatever their replies say. Throws Malformed for a reply that makes no sense.
Json load_table(const std::string& name, const Record& options);

}  // namespace sheaf::lake::iceberg

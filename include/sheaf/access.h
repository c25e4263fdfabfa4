#pragma once

#include <string>
#include <vector>

#include "sheaf/error.h"

namespace sheaf {

/// The files and URLs that statements may name. A prefix is a folder, a file or a URL, and matches whole path segments
/// once `..` and symbolic links are resolved.
struct AccessPolicy {
  std::vector<std::string> readable;
  std::vector<std::string> writable;   ///< These can be read too.
  std::vector<std::string> forbidden;  ///< Folders that stay closed even inside an allowed prefix.
};

/// From now on, every statement in this process fails with `status::access_denied` if it reaches anything else. Call
/// it before any statement runs. A database's own files are not affected.
SHEAF_API void restrict_access(const AccessPolicy& policy);

}  // namespace sheaf

#pragma once

#include <atomic>
#include <cerrno>

#include "base/file.h"
#include "sheaf/database.h"

namespace sheaf::testing {

/// While it lives, syncs cost nothing. It must outlive the databases that use it.
class QuickDisk {
 public:
  /// Closes the database without letting it write, so its commits since the last checkpoint stay in the log.
  void crash(Database& database) {
    failing_ = true;
    database.close();
    failing_ = false;
  }

 private:
  std::atomic<bool> failing_ = false;
  FileFaults faults_{[this](FileOperation operation, const std::string& /*path*/) {
    if (failing_) return EIO;
    return operation == FileOperation::Sync ? FileFaults::skip : 0;
  }};
};

}  // namespace sheaf::testing

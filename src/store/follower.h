#pragma once

#include <mutex>

#include "store/catalog.h"
#include "store/directory.h"

namespace sheaf {

/// A read-only view of a database that another store may be writing. It takes no lock and changes no file.
class Follower {
 public:
  /// Replaying is charged to `budget`, which may be null.
  Follower(const std::string& path, MemoryBudget* budget);

  [[nodiscard]] const std::string& path() const { return directory_.path(); }
  /// Any thread may call it.
  CatalogPtr latest();

 private:
  MemoryBudget* budget_;
  std::mutex mutex_;
  Directory directory_;
  CatalogPtr catalog_;
  std::uint64_t log_offset_ = 0;  // How far `catalog_` reaches in the directory's log. 0 if it is not based on that.
};

}  // namespace sheaf

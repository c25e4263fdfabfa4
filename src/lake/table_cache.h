#pragma once

#include <memory>
#include <span>
#include <string>

#include "lake/table.h"

namespace sheaf::lake {

/// The open tables of one database, and their decoded pages. Threads share it. Tables may outlive it.
class TableCache {
 public:
  /// Pages are charged to `budget`, which can take them back.
  explicit TableCache(const std::shared_ptr<MemoryBudget>& budget);
  ~TableCache();
  TableCache(const TableCache&) = delete;
  TableCache& operator=(const TableCache&) = delete;

  /// The table as it is now; each statement asks again. It is the same object as before if the files, or the Iceberg
  /// snapshot, are the same, which takes a listing and a look at each file's status to tell.
  ///
  /// A location is a Parquet or CSV file, a glob, a folder of such files with or without Hive partitions, or an Iceberg
  /// table. `options` is the `WITH {...}` record of docs/files.md.
  TablePtr open(std::span<const std::string> locations, const Record& options, const WorkContext& work);
  TablePtr open(const std::string& location, const Record& options, const WorkContext& work) {
    return open({&location, 1}, options, work);
  }

  /// Forgets every table, so that the next `open` starts from nothing.
  void clear();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sheaf::lake

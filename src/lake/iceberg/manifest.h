#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lake/iceberg/metadata.h"
#include "lake/iceberg/storage.h"

namespace sheaf::lake::iceberg {

/// The reserved fields of a file of position deletes.
inline constexpr std::int32_t deleted_path_id = 2147483546;
inline constexpr std::int32_t deleted_position_id = 2147483545;

/// A live file of a snapshot.
struct Entry {
  /// The numbers are the format's.
  enum class Content : std::uint8_t { Data, PositionDeletes, EqualityDeletes };
  Content content = Content::Data;
  std::string path;  ///< As it is recorded, which is how position deletes name it.
  std::int64_t sequence = 0;
  /// Equal for files of one spec and one partition.
  std::string partition;
  bool is_unpartitioned = false;
  std::map<std::int32_t, Value> constants;  ///< By field, from identity partitions.
  DataFile file;
  std::vector<std::int32_t> equality_ids;
  std::string target;  ///< The one data file that position deletes are for, if that is known.
};

/// From the oldest to the newest.
std::vector<Entry> read_entries(const Metadata& metadata, const Storage& storage, const WorkContext& work);

}  // namespace sheaf::lake::iceberg

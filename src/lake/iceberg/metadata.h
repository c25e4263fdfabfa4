#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lake/iceberg/schema.h"
#include "lake/parquet_table.h"

namespace sheaf::lake::iceberg {

/// Which snapshot to read. At most one member is set; with none, it is the current one.
struct SnapshotChoice {
  Value id;
  std::optional<ZonedDateTime> as_of;
  std::string branch;
  std::string tag;
};

struct PartitionField {
  enum class Transform : std::uint8_t { Identity, Bucket, Truncate, Year, Month, Day, Hour, Void, Unknown };
  std::int32_t id = 0;
  std::string name;
  Transform transform = Transform::Unknown;
  std::int64_t width = 0;  ///< Of `Truncate`.
  std::optional<SchemaField> source;
};

using PartitionSpec = std::vector<PartitionField>;

/// A table's metadata file, as it describes one snapshot. Throws Malformed.
class Metadata {
 public:
  Metadata(Json json, const SnapshotChoice& choice);

  [[nodiscard]] const Json& json() const { return json_; }
  /// Null if the table has none yet.
  [[nodiscard]] const Json& snapshot() const { return snapshot_; }
  [[nodiscard]] const std::vector<SchemaField>& fields() const { return fields_; }
  [[nodiscard]] const PartitionSpec& spec(std::int64_t id) const;

  /// The field, even if it has been dropped, within the structs that lead to it, each cut down to that one member.
  [[nodiscard]] std::optional<SchemaField> path_to(std::int32_t id) const;
  [[nodiscard]] TableColumn column(const SchemaField& field) const;

 private:
  void choose(const SnapshotChoice& choice);
  void read_specs();
  [[nodiscard]] PartitionSpec parse_spec(const Json& fields) const;
  [[nodiscard]] FieldIdentity identity(const SchemaField& field) const;

  Json json_;
  Json snapshot_;
  std::vector<Json> schemas_;  // The snapshot's, then all, the newest first.
  std::vector<SchemaField> fields_;
  std::map<std::int64_t, PartitionSpec> specs_;
  std::map<std::int32_t, std::vector<std::string>> names_;  // For files without field ids.
};

}  // namespace sheaf::lake::iceberg

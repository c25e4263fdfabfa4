#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lake/iceberg/avro.h"
#include "lake/iceberg/json.h"

namespace sheaf::lake::iceberg {

struct SchemaField {
  std::int32_t id = 0;
  std::string name;
  Type type;
  bool is_uuid = false;       ///< Stored as 16 bytes, and read as text.
  bool counts_nanos = false;  ///< A timestamp that metadata holds in nanoseconds.
  /// The fields of a struct, the element of a list, or the key and the value of a map.
  std::vector<SchemaField> children;
  Value initial_default;
};

/// One member of the `fields` of a schema.
SchemaField parse_field(const Json& json);

/// A value in Iceberg's binary form, perhaps of a type that was promoted since. Nothing if it is not a valid one.
std::optional<Value> binary_value(std::string_view bytes, const SchemaField& field);
/// The same for a value of a partition.
std::optional<Value> avro_value(const Datum& datum, const SchemaField& field);

}  // namespace sheaf::lake::iceberg

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"

// Avro object container files, decoded by the schema that they carry. Damage throws Malformed.

namespace sheaf::lake::iceberg {

struct AvroType {
  enum class Kind : std::uint8_t {
    Null,
    Boolean,
    Integer,
    Float,
    Double,
    Bytes,
    String,
    Fixed,
    Record,
    Array,
    Map,
    Union
  };
  struct Member {
    const AvroType* type = nullptr;
    std::string name;
    std::optional<std::int32_t> id;  ///< Iceberg's `field-id`.
  };

  Kind kind = Kind::Null;
  std::size_t size = 0;  ///< Of a `Fixed`.
  /// The fields of a record, the branches of a union, or the one type in an array or a map.
  std::vector<Member> members;
};

/// A decoded value, with unions resolved. An enum is its number. It points into its file's current block.
struct Datum {
  const AvroType* type = nullptr;
  std::int64_t number = 0;
  double real = 0;
  std::string_view data;
  Array<Datum> children;  ///< Of a map: keys and values in turn.

  [[nodiscard]] AvroType::Kind kind() const { return type == nullptr ? AvroType::Kind::Null : type->kind; }
  explicit operator bool() const { return kind() != AvroType::Kind::Null; }

  /// The field of a record with that id, or else with that name and no id. Null if there is none.
  [[nodiscard]] const Datum& field(std::int32_t id, std::string_view name) const;
  // These throw if the value is of another kind, and call it `name`.
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] std::string_view bytes(std::string_view name) const;
  /// Of an array; none if it is null.
  [[nodiscard]] std::span<const Datum> items(std::string_view name) const;
};

class AvroFile {
 public:
  /// Reads the header. `bytes` must outlive the object.
  explicit AvroFile(std::string_view bytes);

  /// Empty if the header lacks it.
  [[nodiscard]] std::string_view property(std::string_view name) const;
  void for_each(const std::function<void(const Datum&)>& visit) const;

 private:
  std::map<std::string_view, std::string_view> properties_;
  std::string_view marker_;
  std::string_view blocks_;
};

}  // namespace sheaf::lake::iceberg

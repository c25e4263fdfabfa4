#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sheaf/error.h"

namespace sheaf {

enum class TypeId : std::uint8_t {
  Null,  ///< The type of a bare NULL: every value is null.
  Bool,
  Int64,
  Float64,
  String,
  Date,           ///< Days since 1970-01-01.
  LocalDateTime,  ///< Microseconds since 1970-01-01T00:00, in no zone.
  ZonedDateTime,  ///< Microseconds since 1970-01-01T00:00Z.
  List,
  Record,
  Any,
  Node,
  Edge,
};

struct Field;

/// The labels of one node or edge table, and which fields of its element type are that table's properties.
struct ElementKind {
  std::vector<std::string> labels;
  std::vector<std::uint32_t> fields;
  bool operator==(const ElementKind&) const = default;
};

/// A logical type. Immutable; copies share their description. Every type admits null.
class SHEAF_API Type {
 public:
  /// `TypeId::Node` and `TypeId::Edge` alone are references: an identity without labels or properties.
  Type(TypeId id = TypeId::Null) : id_(id) {}  // NOLINT(google-explicit-constructor)
  static Type list(Type element);
  static Type record(std::vector<Field> fields);
  /// Nodes or edges that carry their contents, as results do. `fields` is the union of the tables' properties;
  /// for edges it starts with `_source` and `_destination`. `kinds` is indexed by table.
  static Type loaded_element(TypeId id, std::vector<Field> fields, std::vector<ElementKind> kinds);

  [[nodiscard]] TypeId id() const { return id_; }
  [[nodiscard]] const Type& element() const;
  [[nodiscard]] std::span<const Field> fields() const;
  [[nodiscard]] std::span<const ElementKind> kinds() const;
  [[nodiscard]] bool is_numeric() const { return id_ == TypeId::Int64 || id_ == TypeId::Float64; }
  [[nodiscard]] bool is_element() const { return id_ == TypeId::Node || id_ == TypeId::Edge; }
  [[nodiscard]] bool is_loaded_element() const { return is_element() && detail_ != nullptr; }
  [[nodiscard]] bool is_nested() const { return detail_ != nullptr || id_ == TypeId::Any; }

  /// The GQL spelling, such as `LIST<INT64>`.
  [[nodiscard]] std::string to_string() const;
  bool operator==(const Type& other) const;

 private:
  struct Detail;
  TypeId id_;
  std::shared_ptr<const Detail> detail_;
};

struct Field {
  std::string name;
  Type type;
  bool operator==(const Field&) const = default;
};

}  // namespace sheaf

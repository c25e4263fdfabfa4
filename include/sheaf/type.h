#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sheaf/error.h"

namespace sheaf {

/// A family of types that share a layout. The numbers are part of the file format, and order unlike values.
enum class TypeId : std::uint8_t {
  Null,  ///< The type of a bare NULL: every value is null.
  Bool,
  Int64,    ///< Also the integer types that fit in it.
  Float64,  ///< Also the narrower floats.
  Decimal,  ///< DECIMAL, and the integer types that do not fit in INT64.
  String,
  Bytes,
  Date,
  LocalDateTime,
  ZonedDateTime,
  LocalTime,
  ZonedTime,
  Duration,       ///< DURATION(DAY TO SECOND).
  MonthDuration,  ///< DURATION(YEAR TO MONTH).
  List,
  Record,
  Map,
  Any,
  Node,
  Edge,
  Path,
};

struct Field;

/// The labels of one node or edge table, and which fields of its element type are that table's properties.
struct ElementKind {
  std::vector<std::string> labels;
  std::vector<std::uint32_t> fields;
  bool undirected = false;
  bool operator==(const ElementKind&) const = default;
};

/// What narrows a type within its family. CAST and writes check it; nothing else needs to.
struct TypeLimits {
  static constexpr std::uint32_t unbounded = std::numeric_limits<std::uint32_t>::max();
  static constexpr unsigned most_digits = 76;

  std::uint32_t min_length = 0;          ///< In characters or bytes.
  std::uint32_t max_length = unbounded;  ///< In characters, bytes or list elements.
  std::uint16_t bits = 0;                ///< Of an integer or a float; 0 for INT64, FLOAT64 and DECIMAL.
  std::uint8_t precision = 0;            ///< The most decimal digits of a DECIMAL or an INT(p); else 0.
  std::uint8_t scale = 0;                ///< How many of those follow the point.
  bool is_unsigned = false;
  bool not_null = false;
  bool property_value = false;  ///< ANY PROPERTY VALUE: no nodes, edges or paths, at any depth.
  bool operator==(const TypeLimits&) const = default;
};

/// A logical type. Immutable; copies share their description.
class SHEAF_API Type {
 public:
  /// The widest type of a family. `TypeId::Node`, `TypeId::Edge` and `TypeId::Path` alone hold references: identities
  /// without labels or properties.
  Type(TypeId id = TypeId::Null) : id_(id) {}  // NOLINT(google-explicit-constructor)
  /// `bits` is a power of two from 8 to 256.
  static Type integer(unsigned bits, bool is_unsigned = false);
  /// `bits` is 16, 32 or 64.
  static Type floating(unsigned bits);
  static Type decimal(unsigned precision, unsigned scale);
  static Type list(Type element);
  static Type record(std::vector<Field> fields);
  static Type map(Type key, Type value);
  /// A closed union. It is an ANY, whose values belong to one of `members`. There, `TypeId::Record` alone stands for
  /// every record.
  static Type any_of(std::vector<Type> members);
  static Type path() { return TypeId::Path; }
  /// Paths of the given node and edge types, which are both loaded or both references.
  static Type path(Type node, Type edge);
  /// References to the nodes or edges that have `labels` and, if `properties` is a record type, just those properties.
  static Type reference(TypeId id, std::vector<std::string> labels, Type properties = {});
  /// Nodes or edges that carry their contents, as results do. `fields` is the union of the tables' properties;
  /// for edges it starts with `_source` and `_destination`. `kinds` is indexed by table.
  static Type loaded_element(TypeId id, std::vector<Field> fields, std::vector<ElementKind> kinds);

  [[nodiscard]] Type with(const TypeLimits& limits) const;
  [[nodiscard]] Type with_not_null(bool not_null = true) const;
  /// Without limits, members and labels, at any depth. A type of the Decimal family keeps its digits.
  [[nodiscard]] Type unconstrained() const;

  [[nodiscard]] TypeId id() const { return id_; }
  [[nodiscard]] const TypeLimits& limits() const { return limits_; }
  /// Of a list; for a map, the record of `key` and `value`.
  [[nodiscard]] const Type& element() const;
  /// Of a record or a loaded element; for a path, the lists `nodes` and `edges`.
  [[nodiscard]] std::span<const Field> fields() const;
  [[nodiscard]] std::span<const ElementKind> kinds() const;
  /// Of a closed union; for a reference, the record of its properties if it declares them.
  [[nodiscard]] std::span<const Type> members() const;
  /// Those that a reference must have.
  [[nodiscard]] std::span<const std::string> labels() const;

  [[nodiscard]] bool is_numeric() const { return id_ >= TypeId::Int64 && id_ <= TypeId::Decimal; }
  [[nodiscard]] bool is_integer() const { return id_ == TypeId::Int64 || (id_ == TypeId::Decimal && limits_.bits > 0); }
  /// Dates, times, datetimes and durations.
  [[nodiscard]] bool is_temporal() const { return id_ >= TypeId::Date && id_ <= TypeId::MonthDuration; }
  [[nodiscard]] bool is_element() const { return id_ == TypeId::Node || id_ == TypeId::Edge; }
  [[nodiscard]] bool is_loaded_element() const { return is_element() && loaded_; }
  [[nodiscard]] bool is_nested() const { return id_ >= TypeId::List && (!is_element() || loaded_); }

  /// The GQL spelling, such as `LIST<INT64>`.
  [[nodiscard]] std::string to_string() const;
  bool operator==(const Type& other) const;
  /// Whether it is of that family, whatever its limits. A loaded element is not a reference.
  bool operator==(TypeId id) const { return id_ == id && !loaded_; }

 private:
  struct Detail;
  Type(TypeId id, Detail detail);

  TypeId id_;
  bool loaded_ = false;
  TypeLimits limits_;
  std::shared_ptr<const Detail> detail_;
};

struct Field {
  std::string name;
  Type type;
  bool operator==(const Field&) const = default;
};

}  // namespace sheaf

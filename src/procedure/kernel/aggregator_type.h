#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/expr.h"

namespace sheaf::procedure {

enum class AggregatorKind : std::uint8_t { Sum, Min, Max, And, Or, Avg, List, Set, Map, TopK };

/// By its name in any case, such as `SumAgg`.
std::optional<AggregatorKind> find_aggregator_kind(std::string_view name);

struct AggregatorType {
  AggregatorKind kind = AggregatorKind::Sum;
  /// The T of `SumAgg<T>` and the like, the key of a map, or the record of a top-k. Ignored for And and Or.
  Type element;
  std::shared_ptr<const AggregatorType> mapped;  ///< Map only.
  std::uint32_t capacity = 0;                    ///< TopK only.
  std::vector<bool> descending;                  ///< TopK only: for each field. All fields order, the first one most.

  /// Sum, Min, Max, And and Or: one number or truth value, never null, which needs a start value.
  [[nodiscard]] bool is_plain() const { return kind <= AggregatorKind::Or; }
  /// What `+=` takes. For a map, the record of `key` and `value`.
  [[nodiscard]] Type input_type() const;
  /// What a read gives. An average is a FLOAT64, and null when empty. A set is a sorted list, a map is a list of
  /// `key` and `value` sorted by key, and a top-k is a list of records, the best first.
  [[nodiscard]] Type result_type() const;
  [[nodiscard]] std::string to_string() const;
};

/// Throws at `span` if there can be no such aggregator.
void validate(const AggregatorType& type, std::optional<Span> span);

/// `value` as the right side of `+=` or `=`, or an error at `span`. A list, set, map or top-k takes one entry, or a
/// whole list of them. An entry of a map or a top-k is a record, whose fields go by name if it has the right
/// names and otherwise by position. `+=` ignores null. `=` empties the aggregator first, and a plain one refuses null.
ExprPtr make_operand(const AggregatorType& type, ExprPtr value, std::optional<Span> span);
/// `value` as a key of a map, or an element of a set.
ExprPtr make_key(const AggregatorType& type, ExprPtr value, std::optional<Span> span);

}  // namespace sheaf::procedure

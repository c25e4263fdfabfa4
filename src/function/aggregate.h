#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sheaf/type.h"

namespace sheaf {

/// What an accumulator computes. The other aggregates of the language are functions of these.
enum class AggregateKind : std::uint8_t {
  CountRows,
  Count,
  Sum,
  Avg,
  Min,
  Max,
  CollectList,
  StddevSamp,
  StddevPop,
  VarSamp,
  VarPop,
  Product,
  ArgMin,  ///< Of records of two fields: the first field of one whose second is least, and not null.
  ArgMax,
};

/// By lower-case name. `count` gives `Count`, and an aggregate without a kind of its own the one that it is made from.
std::optional<AggregateKind> find_aggregate(std::string_view name);
std::string_view aggregate_name(AggregateKind kind);
/// Throws if the aggregate does not take `argument`.
Type aggregate_type(AggregateKind kind, const Type& argument);

}  // namespace sheaf

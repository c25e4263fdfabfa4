#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sheaf/type.h"

namespace sheaf {

enum class AggregateKind : std::uint8_t { CountRows, Count, Sum, Avg, Min, Max, CollectList };

/// By lower-case name. `count` gives `Count`.
std::optional<AggregateKind> find_aggregate(std::string_view name);
std::string_view aggregate_name(AggregateKind kind);
/// Throws if the aggregate does not take `argument`.
Type aggregate_type(AggregateKind kind, const Type& argument);

}  // namespace sheaf

#include "function/aggregate.h"

#include <fmt/format.h>

#include <array>

namespace sheaf {
namespace {

/// In the order of AggregateKind.
constexpr std::array<std::string_view, 7> names{"count", "count", "sum", "avg", "min", "max", "collect_list"};

}  // namespace

std::optional<AggregateKind> find_aggregate(std::string_view name) {
  for (auto kind = static_cast<std::size_t>(AggregateKind::Count); kind < names.size(); ++kind) {
    if (names[kind] == name) return static_cast<AggregateKind>(kind);
  }
  return std::nullopt;
}

std::string_view aggregate_name(AggregateKind kind) { return names[static_cast<std::size_t>(kind)]; }

Type aggregate_type(AggregateKind kind, const Type& argument) {
  if (kind == AggregateKind::CountRows || kind == AggregateKind::Count) return TypeId::Int64;
  if (kind == AggregateKind::Min || kind == AggregateKind::Max) return argument;
  if (kind == AggregateKind::CollectList) return Type::list(argument);
  if (!argument.is_numeric() && argument.id() != TypeId::Any && argument.id() != TypeId::Null) {
    throw Error(status::invalid_value_type,
                fmt::format("{} takes numbers, not {}", aggregate_name(kind), argument.to_string()));
  }
  if (kind == AggregateKind::Avg) return TypeId::Float64;
  return argument.id() == TypeId::Null ? TypeId::Int64 : argument;
}

}  // namespace sheaf

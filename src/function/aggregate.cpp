#include "function/aggregate.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "function/topics.h"
#include "vector/decimal.h"

namespace sheaf {
namespace {

struct Named {
  std::string_view name;
  AggregateKind kind;
  std::string_view signature;
  std::string_view description;
};

using enum AggregateKind;

/// The first entry of a kind is that aggregate itself. The binder makes the later ones from it.
constexpr auto aggregates = std::to_array<Named>({
    {"count", Count, "count(ANY | *) -> INT64", "How many values are not null; with `*`, how many rows there are."},
    {"sum", Sum, "sum(number | DURATION) -> the same", "The total. Integers fail only if the total is out of range."},
    {"avg", Avg, "avg(number | DURATION) -> FLOAT64 | DECIMAL | DURATION", "The mean."},
    {"min", Min, "min(ANY) -> ANY",
     "The first value in the order of `ORDER BY`. Temporal values must be comparable (22G04)."},
    {"max", Max, "max(ANY) -> ANY",
     "The last value in the order of `ORDER BY`. Temporal values must be comparable (22G04)."},
    {"collect_list", CollectList, "collect_list(ANY) -> LIST", "The values; an empty list if there are none."},
    {"stddev_samp", StddevSamp, "stddev_samp(number) -> FLOAT64", "The standard deviation of a sample of two or more."},
    {"stddev_pop", StddevPop, "stddev_pop(number) -> FLOAT64", "The standard deviation of a population."},
    {"var_samp", VarSamp, "var_samp(number) -> FLOAT64", "The variance of a sample of two or more."},
    {"var_pop", VarPop, "var_pop(number) -> FLOAT64", "The variance of a population."},
    {"product", Product, "product(number) -> FLOAT64", "The product."},
    {"arg_min", ArgMin, "arg_min(ANY, ANY) -> ANY",
     "The first argument where the second is least; the least, in a tie."},
    {"arg_max", ArgMax, "arg_max(ANY, ANY) -> ANY",
     "The first argument where the second is largest; the least, in a tie."},
    {"percentile_cont", CollectList, "percentile_cont(number, FLOAT64) -> FLOAT64",
     "The value at a fraction from 0 to 1 of the way through the sorted values, interpolated."},
    {"percentile_disc", CollectList, "percentile_disc(ANY, FLOAT64) -> ANY",
     "The least value that at least that fraction of the values do not exceed."},
    {"median", CollectList, "median(number) -> FLOAT64", "The same as `percentile_cont(x, 0.5)`."},
    {"string_agg", CollectList, "string_agg(ANY [, STRING]) -> STRING",
     "The values as text, between commas or the separator."},
    {"count_if", Count, "count_if(BOOL) -> INT64", "How many values are true."},
    {"bool_and", Min, "bool_and(BOOL) -> BOOL", "Whether all values are true."},
    {"bool_or", Max, "bool_or(BOOL) -> BOOL", "Whether some value is true."},
    {"any_value", ArgMin, "any_value(ANY) -> ANY", "One of the values."},
});

Type total_type(AggregateKind kind, const Type& argument) {
  const TypeId id = argument.id();
  if (id == TypeId::Decimal) return kind == Sum ? sum_type(argument) : average_type(argument);
  if (kind == Avg && (id == TypeId::Int64 || id == TypeId::Null)) return TypeId::Float64;
  return id == TypeId::Null ? TypeId::Int64 : id;
}

}  // namespace

std::optional<AggregateKind> find_aggregate(std::string_view name) {
  const auto* found = std::ranges::find(aggregates, name, &Named::name);
  return found == aggregates.end() ? std::nullopt : std::optional(found->kind);
}

std::string_view aggregate_name(AggregateKind kind) {
  return std::ranges::find(aggregates, kind == CountRows ? Count : kind, &Named::kind)->name;
}

Type aggregate_type(AggregateKind kind, const Type& argument) {
  if (kind == CountRows || kind == Count) return TypeId::Int64;
  if (kind == Min || kind == Max) return argument.with_not_null(false);
  if (kind == ArgMin || kind == ArgMax) return argument.fields()[0].type.with_not_null(false);
  if (kind == CollectList) return Type::list(argument);
  const TypeId id = argument.id();
  const bool adds = kind == Sum || kind == Avg;
  const bool is_duration = id == TypeId::Duration || id == TypeId::MonthDuration;
  if (!argument.is_numeric() && id != TypeId::Any && id != TypeId::Null && !(adds && is_duration)) {
    throw Error(status::invalid_value_type,
                fmt::format("{} takes numbers, not {}", aggregate_name(kind), argument.to_string()));
  }
  return adds ? total_type(kind, argument) : TypeId::Float64;
}

void add_aggregates(Library& library) {
  for (const Named& each : aggregates) library.describe(each.name, each.signature, each.description);
  static constexpr std::pair<std::string_view, std::string_view> aliases[] = {
      {"collect", "collect_list"},
      {"array_agg", "collect_list"},
      {"mean", "avg"},
      {"stddev", "stddev_samp"},
      {"stdev", "stddev_samp"},
      {"stdevp", "stddev_pop"},
      {"variance", "var_samp"},
      {"min_by", "arg_min"},
      {"max_by", "arg_max"},
      {"percentilecont", "percentile_cont"},
      {"quantile_cont", "percentile_cont"},
      {"percentiledisc", "percentile_disc"},
      {"quantile_disc", "percentile_disc"},
      {"group_concat", "string_agg"},
      {"listagg", "string_agg"},
      {"countif", "count_if"},
      {"logical_and", "bool_and"},
      {"logical_or", "bool_or"},
  };
  for (const auto& [alias, name] : aliases) library.add_alias(alias, name);
}

}  // namespace sheaf

#include "plan/estimate.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "expr/call_names.h"

namespace sheaf::planner {
namespace {

constexpr double unknown_selectivity = 0.3;
constexpr double unknown_equality = 0.05;
constexpr double unknown_list_length = 16;

std::optional<double> as_number(const Value& value) {
  switch (value.type_id()) {
    case TypeId::Int64:
      return static_cast<double>(value.as<std::int64_t>());
    case TypeId::Float64:
      return std::isfinite(value.as<double>()) ? std::optional(value.as<double>()) : std::nullopt;
    case TypeId::Date:
      return value.as<Date>().days;
    case TypeId::LocalDateTime:
      return static_cast<double>(value.as<LocalDateTime>().micros);
    case TypeId::ZonedDateTime:
      return static_cast<double>(value.as<ZonedDateTime>().micros);
    default:
      return std::nullopt;
  }
}

/// The mean over a property's tables, by their rows, of `share(statistics, rows)`. A table without it counts as 0.
template <class Share>
std::optional<double> mean_share(const Context& context, const Expr& property, Share share) {
  const auto owner = property_owner(property);
  if (!owner) return std::nullopt;
  double total = 0;
  double rows = 0;
  for (const TableId id : context.facts[*owner].tables) {
    const ElementTable& table = context.schema.table(property.arguments[0]->type.id(), id);
    rows += table.rows;
    if (const auto column = table.find_column(property.name); column && table.rows != 0) {
      total += table.rows * share(table.columns[*column].statistics, static_cast<double>(table.rows));
    }
  }
  return total / std::max(rows, 1.0);
}

double equality(const Context& context, const Expr& left, const Expr& right) {
  const double one = distinct_values(context, left);
  const double other = distinct_values(context, right);
  if (std::isinf(one) && std::isinf(other)) return unknown_equality;
  const double known = std::max(std::isinf(one) ? 1 : one, std::isinf(other) ? 1 : other);
  return known > 1 || (!std::isinf(one) && !std::isinf(other)) ? 1 / known : unknown_equality;
}

double below(const Context& context, const Expr& low, const Expr& high) {
  const bool property_is_low = high.kind == ExprKind::Constant;
  const Expr& constant = property_is_low ? high : low;
  const auto bound = constant.kind == ExprKind::Constant ? as_number(constant.value) : std::nullopt;
  if (!bound) return unknown_selectivity;
  return mean_share(context, property_is_low ? low : high,
                    [&](const ColumnStatistics& statistics, double /*rows*/) {
                      const auto min = as_number(statistics.min);
                      const auto max = as_number(statistics.max);
                      if (!min || !max || !std::isfinite(*max - *min) || *max <= *min) return unknown_selectivity;
                      // Values are seldom spread evenly, so the extremes are not trusted.
                      const double share = std::clamp((*bound - *min) / (*max - *min), 0.02, 0.98);
                      return property_is_low ? share : 1 - share;
                    })
      .value_or(unknown_selectivity);
}

double call_selectivity(const Context& context, const Expr& call) {
  const auto& arguments = call.arguments;
  const std::string& name = call.name;
  if (name == "not") return std::max(1 - selectivity(context, *arguments[0]), unknown_equality);
  if (name == "=") return equality(context, *arguments[0], *arguments[1]);
  if (name == "<>") return std::max(1 - equality(context, *arguments[0], *arguments[1]), unknown_equality);
  if (name == "<" || name == "<=") return below(context, *arguments[0], *arguments[1]);
  if (name == ">" || name == ">=") return below(context, *arguments[1], *arguments[0]);
  if (name == "in") return list_length(*arguments[1]) * equality(context, *arguments[0], *arguments[0]);
  if (name == "is_null") {
    const auto present = mean_share(context, *arguments[0], [](const ColumnStatistics& statistics, double rows) {
      return 1 - (static_cast<double>(statistics.nulls) / rows);
    });
    return present ? 1 - *present : unknown_selectivity;
  }
  return unknown_selectivity;
}

}  // namespace

double count_rows(const GraphSchema& schema, TypeId kind, const TableSet& tables) {
  double rows = 0;
  for (const TableId table : tables) rows += schema.table(kind, table).live_rows();
  return rows;
}

double miss_cost(double rows) { return std::clamp(std::log2(std::max(rows, 1.0) / 32768), 0.4, 10.0); }

double selectivity(const Context& context, const Expr& predicate) {
  double share = unknown_selectivity;
  if (predicate.kind == ExprKind::Call) {
    share = call_selectivity(context, predicate);
  } else if (predicate.kind == ExprKind::Exists) {
    share = 0.5;
  } else if (predicate.kind == ExprKind::And || predicate.kind == ExprKind::Or) {
    const bool all = predicate.kind == ExprKind::And;
    share = all ? 1 : 0;
    for (const ExprPtr& argument : predicate.arguments) {
      const double part = selectivity(context, *argument);
      share = all ? share * part : share + part - (share * part);
    }
  }
  return std::clamp(share, 1e-9, 1.0);
}

double distinct_values(const Context& context, const Expr& expr) {
  if (expr.kind == ExprKind::Constant || expr.kind == ExprKind::Parameter) return 1;
  if (expr.kind == ExprKind::Column && expr.type.is_element()) {
    return std::max(count_rows(context.schema, expr.type.id(), context.facts[expr.index].tables), 1.0);
  }
  const auto distinct = mean_share(context, expr, [](const ColumnStatistics& statistics, double /*rows*/) {
    return static_cast<double>(statistics.distinct);
  });
  return distinct ? std::max(*distinct, 1.0) : std::numeric_limits<double>::infinity();
}

double list_length(const Expr& list) {
  if (list.kind == ExprKind::Constant && list.value.type_id() == TypeId::List) {
    return static_cast<double>(list.value.as<List>().size());
  }
  if (is_call(list, call_names::read)) return static_cast<double>(list.value.as<std::int64_t>());
  return is_call(list, "list") ? static_cast<double>(list.arguments.size()) : unknown_list_length;
}

double evaluation_cost(const Expr& expr) {
  double cost = 0;
  walk(expr, [&](const Expr& part) {
    if (part.kind == ExprKind::Exists) {
      cost += 20;
    } else if (!part.arguments.empty()) {
      const bool on_text = part.arguments[0]->type.id() == TypeId::String;
      const bool compares = part.name == "=" || part.name == "<>" || part.name == "in";
      cost += !on_text ? 0.4 : (compares ? 1.5 : 8);
    }
  });
  return cost;
}

}  // namespace sheaf::planner

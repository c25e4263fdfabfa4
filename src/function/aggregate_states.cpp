#include "function/aggregate_states.h"

#include <cstdlib>

#include "function/comparison.h"

namespace sheaf::aggregate_states {
namespace {

[[noreturn]] void refuse_mixture() {
  throw Error(status::invalid_value_type, "sum and avg take numbers, or else durations of one kind");
}

Decimal exact(Int128 number) { return *parse_decimal(fmt::format("{}", static_cast<Units>(number))); }

Decimal fitted(const Decimal& total, Weight rows, const Type& type, bool averages) {
  if (averages && rows == saturated_weight) throw_too_many_rows();
  const auto result = fit_decimal(averages ? divide(total, exact(rows), type.limits().scale) : total, type);
  if (!result) throw_overflow(fmt::format("the {} result of {}", type.to_string(), averages ? "avg" : "sum"));
  return *result;
}

}  // namespace

void require_same_scale(const Value& left, const Value& right) {
  const auto is_temporal = [](TypeId id) { return id >= TypeId::Date && id <= TypeId::MonthDuration; };
  const TypeId first = std::min(left.type_id(), right.type_id());
  const TypeId second = std::max(left.type_id(), right.type_id());
  if (first == second || is_date_and_datetime(first, second) || (!is_temporal(first) && !is_temporal(second))) return;
  throw Error(status::not_comparable,
              fmt::format("there is no order between {} and {}", Type(first).to_string(), Type(second).to_string()),
              std::nullopt, "convert the values to one type with CAST");
}

double as_float(const Value& number) {
  if (number.type_id() == TypeId::Float64) return number.as<double>();
  if (number.type_id() == TypeId::Int64) return static_cast<double>(number.as<std::int64_t>());
  if (number.type_id() == TypeId::Decimal) return to_float(number.as<Decimal>());
  throw Error(status::invalid_value_type,
              fmt::format("this aggregate takes numbers, not {}", number.type().to_string()));
}

VectorPtr as_floats(const VectorPtr& numbers, const Selection& rows) {
  if (numbers->type.id() == TypeId::Float64) return numbers;
  const Decoded decoded = decode(numbers, rows);
  const MutableVectorPtr floats = make_flat(TypeId::Float64, numbers->size);
  auto* out = floats->data<double>();
  if (numbers->type.id() == TypeId::Int64) {
    rows.for_each([&](std::size_t row) { out[row] = static_cast<double>(decoded.at<std::int64_t>(row)); });
  } else {
    rows.for_each([&](std::size_t row) { out[row] = as_float(value_at(*decoded.base, decoded.index(row))); });
  }
  return floats;
}

Value DurationTotal::result(AggregateKind kind, TypeId id) const {
  if (empty()) return {};
  Units amount = total;
  if (kind == AggregateKind::Avg) {
    if (rows == saturated_weight) throw_too_many_rows();
    const Units rest = amount % rows;
    amount = (amount / rows) + (2 * rest / rows);
  }
  const std::int64_t most =
      id == TypeId::MonthDuration ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::int64_t>::max();
  if (amount > most || amount < -most)
    throw Error(status::interval_overflow, "the total of the durations is out of range");
  return value_of_word(id, static_cast<std::int64_t>(amount));
}

Decimal ExactTotal::result(const Type& type, bool averages) const {
  return fitted(total.total(), rows, type, averages);
}

void Total<Value>::add(const Value& value, Weight weight) {
  const TypeId id = value.type_id();
  if (id == TypeId::Int64) return integers.add(value.as<std::int64_t>(), weight);
  if (id == TypeId::Float64) return floats.add(value.as<double>(), weight);
  if (id == TypeId::Decimal) {
    ExactTotal one;
    one.add(pack_decimal(value.as<Decimal>()), scale_of(value.as<Decimal>()), 1);
    return decimals.merge(one, weight);
  }
  if (id != TypeId::Duration && id != TypeId::MonthDuration) {
    throw Error(status::invalid_value_type, fmt::format("sum and avg take numbers, not {}", value.type().to_string()));
  }
  note_durations(id);
  durations.add(word_of(value), weight);
}

void Total<Value>::merge(const Total& other, Weight weight) {
  integers.merge(other.integers, weight);
  floats.merge(other.floats, weight);
  decimals.merge(other.decimals, weight);
  durations.merge(other.durations, weight);
  if (!other.durations.empty()) note_durations(other.duration_type);
}

void Total<Value>::note_durations(TypeId id) {
  if (duration_type != TypeId::Null && duration_type != id) refuse_mixture();
  duration_type = id;
}

Value Total<Value>::outcome(bool averages) const {
  const Weight numbers = add_weights(add_weights(integers.rows, floats.rows), decimals.rows);
  if (!durations.empty()) {
    if (numbers != 0) refuse_mixture();
    return durations.result(averages ? AggregateKind::Avg : AggregateKind::Sum, duration_type);
  }
  if (floats.empty() && decimals.rows != 0) {
    const Decimal total = sheaf::add(decimals.total.total(), exact(integers.total));
    return fitted(total, numbers, averages ? average_type(type_of(total)) : sum_type(type_of(total)), averages);
  }
  if (floats.empty() && !averages) return integers.sum();
  const long double total = static_cast<long double>(integers.total) + floats.total +
                            (decimals.rows == 0 ? 0 : to_float(decimals.total.total()));
  return averages ? mean(total, numbers) : static_cast<double>(total);
}

Value Spread::result(AggregateKind kind, TypeId /*id*/) const {
  const double divisor = kind == AggregateKind::StddevSamp || kind == AggregateKind::VarSamp ? rows - 1 : rows;
  if (divisor < 1) return {};
  const double variance = squares / divisor;
  if (std::isinf(variance) && std::isfinite(mean)) throw_overflow("the variance");
  return kind == AggregateKind::StddevSamp || kind == AggregateKind::StddevPop ? std::sqrt(variance) : variance;
}

}  // namespace sheaf::aggregate_states

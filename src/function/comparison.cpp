#include "function/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "function/decimal_kernels.h"
#include "function/dynamic.h"
#include "function/library.h"
#include "function/logic.h"
#include "vector/conversion.h"
#include "vector/order.h"
#include "vector/typed_order.h"

// Comparisons follow the total order of vector/order.h, so that they agree with joins, groups and sorting. That order
// lets `=` and `<` stand for all six, by swapping the arguments and negating the result.

namespace sheaf {
namespace {

enum class Relation : std::uint8_t { Equal, Less };

template <Relation Wanted, class T>
struct Compare {
  static constexpr ScalarTraits traits{.vectorizes = !std::same_as<T, StringView>};
  static bool call(const T& left, const T& right) {
    if constexpr (!std::same_as<T, double>) {
      return Wanted == Relation::Equal ? left == right : precedes(left, right);
    } else if constexpr (Wanted == Relation::Equal) {
      return (left == right) | (std::isnan(left) & std::isnan(right));
    } else {
      return !(left >= right) & !std::isnan(left);
    }
  }
};

/// One side is an integer and the other a float.
template <Relation Wanted, class Left, class Right>
struct CompareMixed {
  static constexpr ScalarTraits traits{.vectorizes = true};
  static bool may_round(double /*value*/) { return false; }
  static bool may_round(std::int64_t value) { return (static_cast<std::uint64_t>(value) + (1ULL << 53U)) >> 54U != 0; }
  static int order(std::int64_t left, double right) { return compare_numbers(left, right); }
  static int order(double left, std::int64_t right) { return -compare_numbers(right, left); }

  static Checked<bool> call_fast(Left left, Right right) {
    return {Compare<Wanted, double>::call(static_cast<double>(left), static_cast<double>(right)),
            may_round(left) || may_round(right)};
  }
  static bool call(Left left, Right right) {
    auto [holds, inexact] = call_fast(left, right);
    if (!inexact) return holds;
    return Wanted == Relation::Equal ? order(left, right) == 0 : order(left, right) < 0;
  }
};

bool is_number(TypeId id) { return Type(id).is_numeric(); }
bool has_order(TypeId id) { return id != TypeId::Record && id != TypeId::Map && id != TypeId::Path; }
bool alike(TypeId left, TypeId right) { return left == right || (is_number(left) && is_number(right)); }

bool is_map_and_record(TypeId left, TypeId right) {
  return std::min(left, right) == TypeId::Record && std::max(left, right) == TypeId::Map;
}

Value as_map(const Value& keyed) {
  if (keyed.type_id() == TypeId::Map) return keyed;
  return Map(keyed.as<Record>().begin(), keyed.as<Record>().end());
}

void refuse_date_and_datetime(TypeId left, TypeId right) {
  if (!is_date_and_datetime(left, right)) return;
  throw Error(status::not_comparable, "a DATE and a LOCAL DATETIME do not compare inside a list, a record or an ANY",
              std::nullopt, "CAST both to LOCAL DATETIME");
}

/// Negative, zero or positive; nothing if a null, a record or unlike types stand where the order is decided.
std::optional<int> order_values(const Value& left, const Value& right) {
  const TypeId id = left.type_id();
  refuse_date_and_datetime(id, right.type_id());
  if (id == TypeId::Null || !has_order(id) || !alike(id, right.type_id())) return std::nullopt;
  if (id != TypeId::List) return compare_values(left, right);
  const List& first = left.as<List>();
  const List& second = right.as<List>();
  for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    if (const auto order = order_values(first[i], second[i]); order != 0) return order;
  }
  return static_cast<int>(first.size() > second.size()) - static_cast<int>(first.size() < second.size());
}

template <Relation Wanted>
VectorPtr compare_nested(const KernelCall& call) {
  const auto holds = [&](std::size_t row) {
    const Value left = value_at(*call.arguments[0], static_cast<Row>(row));
    const Value right = value_at(*call.arguments[1], static_cast<Row>(row));
    if (Wanted == Relation::Equal) return values_equal(left, right);
    return order_values(left, right).transform([](int order) { return order < 0; });
  };
  return tabulate_truth(call, holds);
}

VectorPtr equate_unlike(const KernelCall& call) {
  const Decoded left = decode(call.arguments[0], call.rows);
  const Decoded right = decode(call.arguments[1], call.rows);
  return tabulate_truth(call, [&](std::size_t row) {
    return left.is_null(row) || right.is_null(row) ? std::nullopt : std::optional(false);
  });
}

/// One side is of the Decimal family, and the other is another number.
template <Relation Wanted>
VectorPtr compare_packed(const KernelCall& call) {
  const std::array packed{comparable_packed(call.arguments[0], call.rows),
                          comparable_packed(call.arguments[1], call.rows)};
  return scalar_kernel<Compare<Wanted, StringView>>()->apply(call.with(packed, call.rows));
}

template <Relation Wanted>
KernelPtr relation_kernel(std::span<const Type> types) {
  const TypeId left = types[0].id();
  const TypeId right = types[1].id();
  if (left == TypeId::Null || right == TypeId::Null) return make_constant_kernel(TypeId::Bool, {});
  if (left == TypeId::Any || right == TypeId::Any)
    return make_dynamic_kernel(TypeId::Bool, {}, relation_kernel<Wanted>);
  if (is_date_and_datetime(left, right) || is_map_and_record(left, right))
    return make_kernel({}, &compare_nested<Wanted>);
  if (!alike(left, right)) {
    return Wanted == Relation::Equal ? make_kernel({}, &equate_unlike) : make_constant_kernel(TypeId::Bool, {});
  }
  if (left != right) {
    if (left == TypeId::Decimal || right == TypeId::Decimal) return make_kernel({}, &compare_packed<Wanted>);
    return left == TypeId::Int64 ? scalar_kernel<CompareMixed<Wanted, std::int64_t, double>>()
                                 : scalar_kernel<CompareMixed<Wanted, double, std::int64_t>>();
  }
  switch (left) {
    case TypeId::List:
    case TypeId::Record:
    case TypeId::Map:
    case TypeId::Path:
      return make_kernel({}, &compare_nested<Wanted>);
    case TypeId::Bool:
      return scalar_kernel<Compare<Wanted, bool>>();
    case TypeId::Date:
      return scalar_kernel<Compare<Wanted, Date>>();
    case TypeId::Float64:
      return scalar_kernel<Compare<Wanted, double>>();
    case TypeId::Decimal:
    case TypeId::String:
    case TypeId::Bytes:
      return scalar_kernel<Compare<Wanted, StringView>>();
    default:  // Other temporal values, nodes and edges are integers too.
      return scalar_kernel<Compare<Wanted, std::int64_t>>();
  }
}

class DerivedComparison final : public Kernel {
 public:
  DerivedComparison(KernelPtr relation, bool swapped, bool negated)
      : relation_(std::move(relation)), swapped_(swapped), negated_(negated) {}

  [[nodiscard]] KernelTraits traits() const override { return relation_->traits(); }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const VectorPtr holds = relation_->apply(call.with(operands(call), call.rows));
    return negated_ ? not_kernel()->apply(call.with({&holds, 1}, call.rows)) : holds;
  }
  [[nodiscard]] Selection select(const KernelCall& call, bool wanted) const override {
    return relation_->select(call.with(operands(call), call.rows), wanted != negated_);
  }

 private:
  [[nodiscard]] std::array<VectorPtr, 2> operands(const KernelCall& call) const {
    return {call.arguments[swapped_ ? 1 : 0], call.arguments[swapped_ ? 0 : 1]};
  }

  KernelPtr relation_;
  bool swapped_;
  bool negated_;
};

class Fallible final : public Kernel {
 public:
  explicit Fallible(KernelPtr kernel) : kernel_(std::move(kernel)) {}
  [[nodiscard]] KernelTraits traits() const override {
    KernelTraits own = kernel_->traits();
    own.fallible = true;
    return own;
  }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override { return kernel_->apply(call); }
  [[nodiscard]] Selection select(const KernelCall& call, bool wanted) const override {
    return kernel_->select(call, wanted);
  }
  [[nodiscard]] KernelPtr specialize(std::span<const VectorPtr> constants) const override {
    return kernel_->specialize(constants);
  }

 private:
  KernelPtr kernel_;
};

bool may_hold(const Type& type, TypeId id) {
  if (type.id() == id || type.id() == TypeId::Any) return true;
  if (type.id() == TypeId::List || type.id() == TypeId::Map) return may_hold(type.element(), id);
  return type.id() == TypeId::Record &&
         std::ranges::any_of(type.fields(), [&](const Field& field) { return may_hold(field.type, id); });
}

void require_order(const Type& left, const Type& right) {
  const auto is_open = [](const Type& type) { return type.id() == TypeId::Null || type.id() == TypeId::Any; };
  if (is_open(left) || is_open(right) || (alike(left.id(), right.id()) && has_order(left.id()))) return;
  throw Error(status::not_comparable,
              fmt::format("there is no order between {} and {}", left.to_string(), right.to_string()), std::nullopt,
              left.id() == right.id() ? "compare their parts" : "convert one side with CAST");
}

void require_same_fields(const Type& left, const Type& right) {
  if (left.id() != TypeId::Record || right.id() != TypeId::Record) return;
  const auto is_shared = [&](const Field& field) {
    return std::ranges::contains(right.fields(), field.name, &Field::name);
  };
  if (left.fields().size() == right.fields().size() && std::ranges::all_of(left.fields(), is_shared)) return;
  throw Error(status::record_fields_mismatch,
              fmt::format("{} and {} have different fields", left.to_string(), right.to_string()));
}

template <Relation Wanted, bool Swapped, bool Negated>
BoundFunction bind_comparison(std::span<const Type> types) {
  require_same_fields(types[0], types[1]);
  if (Wanted == Relation::Less) require_order(types[0], types[1]);
  KernelPtr kernel = relation_kernel<Wanted>(std::array{types[Swapped ? 1 : 0], types[Swapped ? 0 : 1]});
  if (Swapped || Negated) kernel = std::make_shared<DerivedComparison>(std::move(kernel), Swapped, Negated);
  return {with_date_errors(std::move(kernel), types[0], types[1]), TypeId::Bool};
}

}  // namespace

KernelPtr with_date_errors(KernelPtr kernel, const Type& left, const Type& right) {
  const bool may_mix = (may_hold(left, TypeId::Date) && may_hold(right, TypeId::LocalDateTime)) ||
                       (may_hold(left, TypeId::LocalDateTime) && may_hold(right, TypeId::Date));
  return may_mix ? std::make_shared<Fallible>(std::move(kernel)) : std::move(kernel);
}

bool is_date_and_datetime(TypeId left, TypeId right) {
  return std::min(left, right) == TypeId::Date && std::max(left, right) == TypeId::LocalDateTime;
}

std::optional<bool> values_equal(const Value& left, const Value& right) {
  if (left.is_null() || right.is_null()) return std::nullopt;
  const TypeId id = left.type_id();
  refuse_date_and_datetime(id, right.type_id());
  if (is_map_and_record(id, right.type_id())) return values_equal(as_map(left), as_map(right));
  if (id != right.type_id() || id < TypeId::List || id > TypeId::Map) return compare_values(left, right) == 0;

  bool unknown = false;
  const auto differ = [&](const Value& first, const Value& second) {
    const std::optional<bool> equal = values_equal(first, second);
    unknown = unknown || !equal;
    return equal == false;
  };
  if (id == TypeId::List) {
    if (!std::ranges::equal(left.as<List>(), right.as<List>(), std::not_fn(differ))) return false;
  } else if (id == TypeId::Map) {
    const auto same_entry = [&](const auto& a, const auto& b) {
      return a.first == b.first && !differ(a.second, b.second);
    };
    if (!std::ranges::equal(sorted_by_key(left.as<Map>()), sorted_by_key(right.as<Map>()), same_entry)) return false;
  } else {
    const Record& others = right.as<Record>();
    if (left.as<Record>().size() != others.size()) return false;
    for (const auto& [name, value] : left.as<Record>()) {
      const auto other = std::ranges::find(others, name, &Record::value_type::first);
      if (other == others.end() || differ(value, other->second)) return false;
    }
  }
  return unknown ? std::nullopt : std::optional(true);
}

void add_comparisons(Library& library) {
  const auto add = [&](std::string_view symbol, decltype(Overload::bind) bind) {
    library.add(symbol, {}, {{.parameters = {TypeId::Any, TypeId::Any}, .result = TypeId::Bool, .bind = bind}});
  };
  add("=", bind_comparison<Relation::Equal, false, false>);
  add("<>", bind_comparison<Relation::Equal, false, true>);
  add("<", bind_comparison<Relation::Less, false, false>);
  add(">", bind_comparison<Relation::Less, true, false>);
  add("<=", bind_comparison<Relation::Less, true, true>);
  add(">=", bind_comparison<Relation::Less, false, true>);
}

}  // namespace sheaf

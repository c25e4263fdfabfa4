#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "vector/builder.h"
#include "vector/order.h"

namespace sheaf::testing {

using Tuple = std::vector<Value>;

struct TupleLess {
  bool operator()(const Tuple& left, const Tuple& right) const {
    return std::ranges::lexicographical_compare(
        left, right, [](const Value& a, const Value& b) { return compare_values(a, b) < 0; });
  }
};

/// Negative, zero or positive, as ORDER BY has it.
inline int compare_ordered(const Value& left, const Value& right, bool descending, bool nulls_first) {
  if (left.is_null() || right.is_null()) {
    const int nulls_last = static_cast<int>(left.is_null()) - static_cast<int>(right.is_null());
    return nulls_first ? -nulls_last : nulls_last;
  }
  return descending ? compare_values(right, left) : compare_values(left, right);
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}
  Row below(std::size_t bound) { return static_cast<Row>(engine_() % bound); }
  bool one_in(std::size_t chances) { return below(chances) == 0; }
  std::int64_t any_integer() { return static_cast<std::int64_t>(engine_()); }
  template <class Range>
  auto pick(const Range& choices) {
    return choices[below(choices.size())];
  }

  /// All of `size` rows, or a part of them.
  Selection selection(Row size) {
    const Selection all = Selection::all(size);
    if (one_in(3)) return all.filter([&](std::size_t) { return !one_in(3); });
    return one_in(3) ? all.slice(below(size), size) : all;
  }

 private:
  std::mt19937_64 engine_;
};

/// Random nodes are in this many tables of this many rows.
inline constexpr TableId random_tables = 3;
inline constexpr Row random_table_rows = 20000;

inline Type random_type(Random& random) {
  return random.pick(std::array<Type, 13>{TypeId::Int64, TypeId::Int64, TypeId::String, TypeId::String, TypeId::Node,
                                          TypeId::Node, TypeId::Float64, TypeId::Bool, TypeId::Date, TypeId::Any,
                                          TypeId::LocalDateTime, Type::list(TypeId::Int64), TypeId::Null});
}

/// Deals vectors, in every encoding, whose values come from one random pool.
class RandomColumn {
 public:
  enum class Numbers : std::uint8_t {
    Extreme,
    Summable,  ///< Their sums are exact in any order, and ANY holds numbers alone.
  };

  RandomColumn(Random& random, Type type, Row pool_size, Numbers numbers = Numbers::Extreme)
      : random_(random), type_(std::move(type)), numbers_(numbers), style_(random.below(4)) {
    const bool nullable = random.one_in(2);
    for (Row i = 0; i < pool_size; ++i) {
      pool_.push_back(nullable && random.one_in(6) ? Value() : make_value(type_.id(), pool_size));
    }
    for (VectorPtr& base : bases_) {
      VectorBuilder builder(type_);
      for (Row i = 0; i < pool_size; ++i) builder.append(random.pick(pool_));
      auto recurring = std::make_shared<Vector>(*builder.finish());
      recurring->recurring = true;
      base = recurring;
    }
  }

  [[nodiscard]] const Type& type() const { return type_; }
  /// Of a column of nodes.
  [[nodiscard]] std::vector<TableId> node_tables() const {
    return style_ < 2 ? std::vector<TableId>{1} : std::vector<TableId>{0, 2};
  }
  void share_values_with(const RandomColumn& other) {
    pool_ = other.pool_;
    bases_ = other.bases_;
  }

  VectorPtr next(Row size) {
    if (random_.one_in(8)) return make_constant(type_, random_.pick(pool_), size);
    return random_.one_in(2) ? dictionary(size) : make_slice(flatten(dictionary(size + 3)), random_.below(4), size);
  }
  VectorPtr dictionary(Row size) {
    const Buffer indices = Buffer::of<Row>(size);
    std::generate_n(indices.as<Row>(), size, [&] { return random_.below(pool_.size()); });
    return make_dictionary(random_.pick(bases_), indices, size);
  }

 private:
  Value make_value(TypeId id, Row spread) {
    const std::int64_t small = std::int64_t{random_.below(spread)} - (spread / 3);
    const bool extreme = numbers_ == Numbers::Extreme;
    switch (id) {
      case TypeId::Bool:
        return random_.one_in(2);
      case TypeId::Int64:
        return extreme ? make_integer(small) : small;
      case TypeId::Float64: {
        using Limits = std::numeric_limits<double>;
        if (!extreme || !random_.one_in(4)) return static_cast<double>(small) / 2;
        return random_.pick(std::array{-0.0, 0.0, Limits::quiet_NaN(), -Limits::quiet_NaN(), Limits::infinity(),
                                       -Limits::infinity(), Limits::denorm_min()});
      }
      case TypeId::String: {
        std::string text(random_.pick(std::array<std::size_t, 6>{0, 0, 5, 11, 13, 30}), 'p');
        for (Row left = random_.below(9); left != 0; --left)
          text += random_.pick(std::array<std::string, 4>{"a", "p", "é", {'\0'}});
        return text;
      }
      case TypeId::Date:
        return Date{static_cast<std::int32_t>(small)};
      case TypeId::LocalDateTime:
        return LocalDateTime{small * 1'000'003};
      case TypeId::Node:
        return Element{.id = element_id(random_.pick(node_tables()), random_.below(random_table_rows))};
      case TypeId::List: {
        List list;
        for (Row left = random_.below(3); left != 0; --left)
          list.push_back(random_.one_in(8) ? Value() : Value(small % 3));
        return list;
      }
      case TypeId::Any:
        return make_value(
            std::array{TypeId::Int64, TypeId::Float64, TypeId::String, TypeId::List}[random_.below(extreme ? 4 : 2)],
            spread);
      default:
        return {};
    }
  }

  std::int64_t make_integer(std::int64_t small) {
    using Limits = std::numeric_limits<std::int64_t>;
    if (style_ == 0) return random_.any_integer() >> random_.below(64);
    if (style_ == 1) return random_.one_in(2) ? Limits::max() - random_.below(3) : Limits::min() + random_.below(3);
    return style_ == 2 ? small : Limits::max() - std::abs(small);
  }

  Random& random_;
  Type type_;
  Numbers numbers_;
  Row style_;
  std::vector<Value> pool_;
  std::array<VectorPtr, 2> bases_;
};

template <class Vectors>
Tuple tuple_at(const Vectors& columns, std::size_t row) {
  Tuple tuple;
  for (const VectorPtr& column : columns) tuple.push_back(value_at(*column, static_cast<Row>(row)));
  return tuple;
}

}  // namespace sheaf::testing

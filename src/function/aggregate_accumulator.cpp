#include "function/aggregate_accumulator.h"

#include <array>
#include <cstring>
#include <numeric>

#include "function/aggregate_states.h"
#include "function/row_order.h"
#include "vector/builder.h"
#include "vector/dense.h"

namespace sheaf {
namespace {

using aggregate_states::Nothing;

Row group_of(const Assignment& to, std::size_t row) { return to.groups != nullptr ? to.groups[row] : 0; }

Weight weight_of(const Assignment& to, std::size_t row) { return to.weights != nullptr ? to.weights[row] : 1; }

// A saved state is BYTES.

template <class State>
  requires std::is_trivially_copyable_v<State>
void put(std::string& bytes, const State& state) {
  bytes.append(reinterpret_cast<const char*>(&state), sizeof state);
}
template <class State>
  requires std::is_trivially_copyable_v<State>
void get(std::string_view& bytes, State& state) {
  std::memcpy(static_cast<void*>(&state), bytes.data(), sizeof state);
  bytes.remove_prefix(sizeof state);
}

/// It takes the rest of the bytes.
void put(std::string& bytes, const aggregate_states::ExactTotal& state) {
  put(bytes, state.rows);
  if (state.rows == 0) return;
  const Decimal total = state.total.total();
  put(bytes, scale_of(total));
  bytes += pack_decimal(total);
}
void get(std::string_view& bytes, aggregate_states::ExactTotal& state) {
  get(bytes, state.rows);
  if (state.rows == 0) return;
  unsigned scale = 0;
  get(bytes, scale);
  state.total.add(bytes, scale);
}

void put(std::string& bytes, const aggregate_states::Total<Value>& state) {
  put(bytes, state.integers);
  put(bytes, state.floats);
  put(bytes, state.durations);
  put(bytes, state.duration_type);
  put(bytes, state.decimals);
}
void get(std::string_view& bytes, aggregate_states::Total<Value>& state) {
  get(bytes, state.integers);
  get(bytes, state.floats);
  get(bytes, state.durations);
  get(bytes, state.duration_type);
  get(bytes, state.decimals);
}

template <class State>
VectorPtr save_as_bytes(const Array<State>& states) {
  MutableVectorPtr saved = make_flat(TypeId::Bytes, static_cast<Row>(states.size()));
  auto* out = saved->data<StringView>();
  StringHeap heap;
  std::string bytes;
  for (const State& state : states) {
    bytes.clear();
    put(bytes, state);
    *out++ = heap.add(bytes);
  }
  saved->heap = heap.blocks();
  return saved;
}

template <class State>
void restore_from_bytes(const Vector& saved, const Assignment& to, Array<State>& states) {
  for (Row index = 0; index < to.rows.size(); ++index) {
    std::string_view bytes = saved.data<StringView>()[to.rows[index]].view();
    State state;
    get(bytes, state);
    states[group_of(to, to.rows[index])].merge(state, 1);
  }
}

/// An array of states, with the loops that feed them.
template <class State>
class StateArray final : public Accumulator {
 public:
  explicit StateArray(Type result, AggregateKind kind = {}) : result_(std::move(result)), kind_(kind) {}

  void resize(Row groups) override { states_.resize(groups); }

  void add(const VectorPtr& values, Assignment to) override {
    if (values) to.rows = not_null(values, to.rows);
    if (to.rows.empty()) return;
    if constexpr (std::is_same_v<Input, Nothing>) {
      if (to.groups == nullptr && to.weights == nullptr) return states_[0].add({}, to.rows.size());
      fold(to, [](std::size_t) { return Nothing{}; });
    } else if constexpr (std::is_same_v<Input, Value>) {
      const Decoded decoded = decode(values, to.rows);
      to.rows.for_each([&](std::size_t row) {
        feed(states_[group_of(to, row)], value_at(*decoded.base, decoded.index(row)), weight_of(to, row));
      });
    } else {
      const VectorPtr inputs = std::is_same_v<Input, double> ? aggregate_states::as_floats(values, to.rows) : values;
      const Dense<Input> dense(decode(inputs, to.rows), to.rows);
      fold(to, [data = dense.data()](std::size_t i) -> const Input& { return data[i]; });
      own_strings(to);
    }
  }

  void merge(const Accumulator& other, const Row* sources, const Assignment& to) override {
    const State* from = static_cast<const StateArray&>(other).states_.data();
    to.rows.for_each([&](std::size_t row) {
      states_[group_of(to, row)].merge(from[sources != nullptr ? sources[row] : row], weight_of(to, row));
    });
    own_strings(to);
  }

  VectorPtr finish(const Selection& groups) override {
    if constexpr (requires(State state) { state.result(kind_, result_.id()); }) {
      VectorBuilder builder(result_);
      groups.for_each([&](std::size_t group) { builder.append(states_[group].result(kind_, result_.id())); });
      return builder.finish();
    } else if constexpr (std::is_same_v<decltype(State().result()), Value>) {
      VectorBuilder builder(result_);
      groups.for_each(
          [&](std::size_t group) { builder.append(states_[group].empty() ? Value() : states_[group].result()); });
      return builder.finish();
    } else {
      using Result = decltype(State().result());
      MutableVectorPtr result = make_flat(result_, groups.size());
      auto* out = result->data<Result>();
      Row row = 0;
      groups.for_each([&](std::size_t group) {
        const State& state = states_[group];
        if (state.empty()) result->set_null(row);
        out[row++] = state.empty() ? Result{} : state.result();
      });
      result->heap = heap_.blocks();
      return result;
    }
  }

  VectorPtr save([[maybe_unused]] Row groups) override {
    if constexpr (is_own_result) {
      return finish(Selection::all(groups));
    } else {
      return save_as_bytes(states_);
    }
  }

  void restore(const VectorPtr& states, const Assignment& to) override {
    if constexpr (is_own_result) {
      add(states, to);
    } else {
      restore_from_bytes(*states, to, states_);
    }
  }

 private:
  using Input = State::Input;
  static constexpr bool is_own_result = requires(State state) { state.best; };
  static constexpr bool takes_weights = requires(State state, Input value) { state.add(value, Weight{}); };

  static void feed(State& state, const Input& value, [[maybe_unused]] Weight weight) {
    if constexpr (takes_weights) {
      state.add(value, weight);
    } else {
      state.add(value);
    }
  }

  template <class ValueAt>
  void fold(const Assignment& to, ValueAt value) {
    if (takes_weights && to.weights != nullptr) {
      const Dense<Weight> weights(to.weights, to.rows);
      visit(to, [value, data = weights.data()](State& state, std::size_t i) { feed(state, value(i), data[i]); });
    } else {
      visit(to, [value](State& state, std::size_t i) { state.add(value(i)); });
    }
  }

  /// Calls `step(state, i)` for the `i`th assigned row. A state that many rows in turn go to is held in registers.
  template <class Step>
  void visit(const Assignment& to, Step step) {
    const std::size_t count = to.rows.size();
    const Dense<Row> dense(to.groups, to.rows);
    const Row* groups = dense.data();
    State* states = states_.data();
    if (groups == nullptr) {
      states[0].merge(reduce(count, step), 1);
    } else if (to.long_runs) {
      for (std::size_t i = 0; i < count;) {
        const Row group = groups[i];
        State state = states[group];
        for (; i < count && groups[i] == group; ++i) step(state, i);
        states[group] = state;
      }
    } else {
      for (std::size_t i = 0; i < count; ++i) step(states[groups[i]], i);
    }
  }

  template <class Step>
  static State reduce(std::size_t count, Step step) {
    State first;
    std::size_t i = 0;
    if constexpr (takes_weights && std::is_same_v<Input, double>) {
      // The compiler may not reorder additions of floats, and one chain of them would wait on itself.
      std::array<State, 3> others;
      for (; i + 4 <= count; i += 4) {
        step(first, i);
        step(others[0], i + 1);
        step(others[1], i + 2);
        step(others[2], i + 3);
      }
      for (const State& other : others) first.merge(other, 1);
    }
    for (; i < count; ++i) step(first, i);
    return first;
  }

  /// Copying once per call, not once per improvement, keeps rising input from filling the heap.
  void own_strings([[maybe_unused]] const Assignment& to) {
    if constexpr (std::is_same_v<Input, StringView>) {
      (to.groups != nullptr ? to.rows : Selection::all(1)).for_each([&](std::size_t row) {
        State& state = states_[group_of(to, row)];
        if (std::exchange(state.borrowed, false)) state.best = heap_.add(state.best.view());
      });
    }
  }

  Type result_;
  AggregateKind kind_;  // For states that serve several aggregates.
  Array<State> states_;
  StringHeap heap_;
};

/// Keeps the elements of all groups in order of arrival, and sorts them by group at the end.
class ListCollector final : public Accumulator {
 public:
  explicit ListCollector(const Type& element) : elements_(element) {}

  void resize(Row groups) override { groups_ = groups; }

  void add(const VectorPtr& values, Assignment to) override {
    to.rows = not_null(values, to.rows);
    const auto weight = [&](std::size_t row) { return weight_of(to, row); };
    Weight total = 0;
    to.rows.for_each([&](std::size_t row) { total = add_weights(total, weight(row)); });
    check_room(total);
    Array<Row> picked(total);
    std::size_t next = 0;
    owners_.resize(owners_.size() + total);
    Row* owners = owners_.data() + elements_.size();
    to.rows.for_each([&](std::size_t row) {
      for (Weight left = weight(row); left != 0; --left, ++next) {
        picked[next] = static_cast<Row>(row);
        owners[next] = group_of(to, row);
      }
    });
    if (total != 0) elements_.append(values, picked);
  }

  void merge(const Accumulator& other, const Row* /*sources*/, const Assignment& to) override {
    const auto& from = static_cast<const ListCollector&>(other);
    Array<std::uint8_t> wanted(from.groups_, 0);
    to.rows.for_each([&](std::size_t row) { wanted[row] = 1; });
    const Selection moved =
        Selection::all(from.elements_.size()).filter([&](std::size_t i) { return wanted[from.owners_[i]]; });
    if (moved.empty()) return;
    check_room(moved.size());
    moved.for_each([&](std::size_t i) { owners_.push_back(group_of(to, from.owners_[i])); });
    elements_.append(from.elements_.peek(), moved);
  }

  VectorPtr finish(const Selection& groups) override {
    Array<Row> ends(groups_ + 1, 0);
    for (const Row owner : owners_) ++ends[owner + 1];
    for (Row group = 0; group < groups_; ++group) ends[group + 1] += ends[group];
    MutableVectorPtr lists = make_flat(Type::list(elements_.type()), groups.size());
    auto* out = lists->data<ListRef>();
    groups.for_each(
        [&](std::size_t group) { *out++ = {.offset = ends[group], .size = ends[group + 1] - ends[group]}; });

    VectorPtr elements = elements_.finish();
    if (!std::ranges::is_sorted(owners_)) {
      Array<Row> order(owners_.size());
      for (Row i = 0; i < order.size(); ++i) order[ends[owners_[i]]++] = i;
      elements = gather(elements, order);
    }
    lists->children.push_back(std::move(elements));
    return lists;
  }

  VectorPtr save(Row groups) override { return finish(Selection::all(groups)); }

  void restore(const VectorPtr& states, const Assignment& to) override {
    Array<Row> items;
    to.rows.for_each([&](std::size_t row) {
      const ListRef list = states->data<ListRef>()[row];
      owners_.insert(owners_.end(), list.size, group_of(to, row));
      items.resize(items.size() + list.size);
      std::iota(items.end() - list.size, items.end(), list.offset);
    });
    check_room(items.size());
    elements_.append(states->children[0], items);
  }

 private:
  void check_room(Weight more) const {
    if (more == saturated_weight) aggregate_states::throw_too_many_rows();
    if (more >= std::numeric_limits<Row>::max() - elements_.size()) {
      throw Error(status::limit_exceeded, "collect_list cannot hold 2^32 or more values");
    }
  }

  VectorBuilder elements_;
  Array<Row> owners_;  // The group of each element.
  Row groups_ = 0;
};

class DecimalTotals final : public Accumulator {
 public:
  DecimalTotals(const Type& argument, Type result, bool averages)
      : scale_(argument.limits().scale), result_(std::move(result)), averages_(averages) {}

  void resize(Row groups) override { states_.resize(groups); }

  void add(const VectorPtr& values, Assignment to) override {
    const Decoded decoded = decode(values, to.rows);
    not_null(values, to.rows).for_each([&](std::size_t row) {
      states_[group_of(to, row)].add(decoded.at<StringView>(row).view(), scale_, weight_of(to, row));
    });
  }

  void merge(const Accumulator& other, const Row* sources, const Assignment& to) override {
    const auto& from = static_cast<const DecimalTotals&>(other).states_;
    to.rows.for_each([&](std::size_t row) {
      states_[group_of(to, row)].merge(from[sources != nullptr ? sources[row] : row], weight_of(to, row));
    });
  }

  VectorPtr finish(const Selection& groups) override {
    VectorBuilder builder(result_);
    groups.for_each([&](std::size_t group) {
      builder.append(states_[group].rows == 0 ? Value() : states_[group].result(result_, averages_));
    });
    return builder.finish();
  }

  VectorPtr save(Row /*groups*/) override { return save_as_bytes(states_); }
  void restore(const VectorPtr& states, const Assignment& to) override { restore_from_bytes(*states, to, states_); }

 private:
  unsigned scale_;
  Type result_;
  bool averages_;
  Array<aggregate_states::ExactTotal> states_;
};

/// Keeps, for each group, the value that goes with the best key so far. A tie goes to the least value.
class BestValues final : public Accumulator {
 public:
  /// With `is_pair`, the argument is a record of the value and the key. Otherwise it is both.
  BestValues(const Type& argument, bool is_pair, bool largest)
      : argument_(argument),
        is_pair_(is_pair),
        direction_(largest ? -1 : 1),
        values_(is_pair ? argument.fields()[0].type : argument),
        keys_(is_pair ? argument.fields()[1].type : argument) {
    values_.append_nulls(1);
    keys_.append_nulls(1);
  }

  void resize(Row groups) override { states_.resize(groups, State{}); }

  void add(const VectorPtr& values, Assignment to) override {
    const VectorPtr flat = flatten(values, to.rows);
    const VectorPtr& keys = is_pair_ ? flat->children[1] : flat;
    to.rows = not_null(keys, not_null(flat, to.rows));
    offer(is_pair_ ? flat->children[0] : flat, keys, to, [](std::size_t row) { return static_cast<Row>(row); });
  }

  void merge(const Accumulator& other, const Row* sources, const Assignment& to) override {
    const auto& from = static_cast<const BestValues&>(other);
    const auto place = [&](std::size_t row) { return from.states_[sources != nullptr ? sources[row] : row].kept; };
    Assignment present = to;
    present.rows = to.rows.filter([&](std::size_t row) { return place(row) != 0; });
    offer(from.values_.peek(), from.keys_.peek(), present, place);
  }

  VectorPtr finish(const Selection& groups) override { return best_of(values_, groups); }

  VectorPtr save(Row groups) override {
    if (!is_pair_) return finish(Selection::all(groups));
    MutableVectorPtr pairs = make_flat(argument_, groups);
    pairs->children = {best_of(values_, Selection::all(groups)), best_of(keys_, Selection::all(groups))};
    return pairs;
  }

  void restore(const VectorPtr& states, const Assignment& to) override { add(states, to); }

 private:
  static constexpr Row none = std::numeric_limits<Row>::max();
  struct State {
    Row kept = 0;        ///< In the builders, whose row 0 is null.
    Row offered = none;  ///< The best row of the call in hand.
  };

  VectorPtr best_of(VectorBuilder& kept, const Selection& groups) const {
    Array<Row> rows;
    groups.for_each([&](std::size_t group) { rows.push_back(states_[group].kept); });
    return gather(kept.finish(), rows);
  }

  template <class Place>
  void offer(const VectorPtr& values, const VectorPtr& keys, const Assignment& to, Place place) {
    const auto beats = [&](const Vector& other_values, const Vector& other_keys) {
      return
          [this, by_key = RowOrder(*keys, other_keys), by_value = RowOrder(*values, other_values)](Row row, Row other) {
            const int order = direction_ * by_key(row, other);
            return order < 0 || (order == 0 && by_value(row, other) < 0);
          };
    };
    Array<Row> touched;
    to.rows.for_each([&, beats_offered = beats(*values, *keys)](std::size_t row) {
      Row& offered = states_[group_of(to, row)].offered;
      if (offered == none) touched.push_back(group_of(to, row));
      if (offered == none || beats_offered(place(row), offered)) offered = place(row);
    });
    const VectorPtr kept_values = values_.peek();
    const VectorPtr kept_keys = keys_.peek();
    const auto beats_kept = beats(*kept_values, *kept_keys);
    Array<Row> winners;
    for (const Row group : touched) {
      State& state = states_[group];
      const Row offered = std::exchange(state.offered, none);
      if (state.kept != 0 && !beats_kept(offered, state.kept)) continue;
      state.kept = values_.size() + static_cast<Row>(winners.size());
      winners.push_back(offered);
    }
    if (winners.empty()) return;
    values_.append(values, winners);
    keys_.append(keys, winners);
  }

  Type argument_;
  bool is_pair_;
  int direction_;
  VectorBuilder values_;
  VectorBuilder keys_;
  Array<State> states_;
};

template <class State>
std::unique_ptr<Accumulator> make_states(const Type& result, AggregateKind kind) {
  return std::make_unique<StateArray<State>>(result, kind);
}

template <template <class> class State, bool Averages>
std::unique_ptr<Accumulator> make_total(const Type& type, const Type& result) {
  const TypeId argument = type.id();
  if (argument == TypeId::Decimal) return std::make_unique<DecimalTotals>(type, result, Averages);
  if (argument == TypeId::Duration || argument == TypeId::MonthDuration) {
    return make_states<aggregate_states::DurationTotal>(result, Averages ? AggregateKind::Avg : AggregateKind::Sum);
  }
  if (argument == TypeId::Any) return std::make_unique<StateArray<State<Value>>>(result);
  if (argument == TypeId::Float64) return std::make_unique<StateArray<State<double>>>(result);
  return std::make_unique<StateArray<State<std::int64_t>>>(result);
}

template <bool Largest>
std::unique_ptr<Accumulator> make_extreme(const Type& type) {
  // The winner's offset goes with it.
  if (is_zoned(type.id())) return std::make_unique<BestValues>(type, false, Largest);
  const auto make = [&]<class T>(const T&) -> std::unique_ptr<Accumulator> {
    return std::make_unique<StateArray<aggregate_states::Extreme<T, Largest>>>(type);
  };
  return dispatch_ordered(type, make);
}

}  // namespace

std::unique_ptr<Accumulator> make_accumulator(AggregateKind kind, const Type& argument) {
  const Type result = aggregate_type(kind, argument);
  switch (kind) {
    case AggregateKind::CountRows:
    case AggregateKind::Count:
      return std::make_unique<StateArray<aggregate_states::Count>>(result);
    case AggregateKind::Sum:
      return make_total<aggregate_states::Sum, false>(argument, result);
    case AggregateKind::Avg:
      return make_total<aggregate_states::Average, true>(argument, result);
    case AggregateKind::Min:
      return make_extreme<false>(result);
    case AggregateKind::Max:
      return make_extreme<true>(result);
    case AggregateKind::CollectList:
      return std::make_unique<ListCollector>(argument);
    case AggregateKind::StddevSamp:
    case AggregateKind::StddevPop:
    case AggregateKind::VarSamp:
    case AggregateKind::VarPop:
      return make_states<aggregate_states::Spread>(result, kind);
    case AggregateKind::Product:
      return make_states<aggregate_states::Product>(result, kind);
    case AggregateKind::ArgMin:
    case AggregateKind::ArgMax:
      return std::make_unique<BestValues>(argument, true, kind == AggregateKind::ArgMax);
  }
  fail_internally("unknown aggregate");
}

}  // namespace sheaf

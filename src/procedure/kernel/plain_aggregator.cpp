#include <algorithm>
#include <array>

#include "algo/lists.h"
#include "procedure/kernel/aggregator.h"
#include "procedure/kernel/combine.h"
#include "vector/builder.h"

namespace sheaf::procedure {
namespace {

/// So many cells are filled or copied by one thread at a time.
constexpr Row cells_per_task = 1U << 18U;

void for_cell_ranges(const WorkContext& work, Cell cells, const algo::RangeBody& body) {
  if (cells <= cells_per_task) return body(0, cells, 0);
  algo::for_ranges(work, cells, body, cells_per_task);
}

/// Sets each cell of `updates` to `change(held, entry)`.
template <class T, class Change>
SHEAF_INLINE void change_cells(T* values, const Updates& updates, Change change) {
  const std::size_t count = updates.count;
  const Word* words = updates.words;
  const Cell* list = updates.cells.list;
  T* run = values + updates.cells.first;
  if (updates.constant) {
    const T value = load_word<T>(words, 0);
    if (list == nullptr) {
      for (std::size_t i = 0; i < count; ++i) run[i] = change(run[i], value);
    } else {
      for (std::size_t i = 0; i < count; ++i) values[list[i]] = change(values[list[i]], value);
    }
  } else if (list == nullptr) {
    for (std::size_t i = 0; i < count; ++i) run[i] = change(run[i], load_word<T>(words, i));
  } else {
    constexpr std::size_t distance = 32;
    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(values + list[std::min(i + distance, count - 1)]);
      values[list[i]] = change(values[list[i]], load_word<T>(words, i));
    }
  }
}

template <AggregatorKind Kind, class T>
SHEAF_VECTORIZED bool combine_cells(T* values, const Updates& updates) {
  Word failed = 0;
  change_cells(values, updates, [&](T held, T value) { return combined<Kind>(held, value, failed); });
  return failed == 0;
}

template <AggregatorKind Kind, class T>
SHEAF_VECTORIZED T reduce_words(const Word* words, std::size_t count, Word& failure) {
  Word failed = 0;
  T result = load_word<T>(words, 0);
  for (std::size_t i = 1; i < count; ++i) result = combined<Kind>(result, load_word<T>(words, i), failed);
  failure = failed;
  return result;
}

/// Without checks, which only a result that is not finite needs.
SHEAF_VECTORIZED double sum_floats(const Word* words, std::size_t count) {
  constexpr std::size_t lanes = 16;
  std::array<double, lanes> partial;
  partial.fill(-0.0);
  std::size_t next = 0;
  for (; next + lanes <= count; next += lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane) partial[lane] += load_word<double>(words, next + lane);
  }
  double sum = -0.0;
  for (; next < count; ++next) sum += load_word<double>(words, next);
  for (const double each : partial) sum += each;
  return sum;
}

template <class T>
SHEAF_VECTORIZED void assign_cells(T* values, const Updates& updates) {
  change_cells(values, updates, [](T /*held*/, T value) { return value; });
}

template <AggregatorKind Kind, class T>
class PlainAggregator final : public Aggregator {
 public:
  PlainAggregator(Type type, Cell cells, Word start)
      : type_(std::move(type)), cells_(cells), start_(start), values_(Buffer::of<T>(cells)) {}

  void copy_to(std::unique_ptr<Aggregator>& copy, const WorkContext& work) const override {
    if (!copy) copy = std::make_unique<PlainAggregator>(type_, cells_, start_);
    T* out = static_cast<PlainAggregator&>(*copy).data();
    for_cell_ranges(work, cells_, [&](Row begin, Row end, unsigned /*lane*/) {
      std::copy(data() + begin, data() + end, out + begin);
    });
  }

  void combine(const Updates& updates) override {
    if (!combine_cells<Kind>(data(), updates)) throw_sum_overflow();
  }
  void assign(const Updates& updates) override { assign_cells(data(), updates); }
  void clear(Cells cells, std::size_t count) override {
    assign({.cells = cells, .words = &start_, .count = count, .constant = true});
  }

  [[nodiscard]] Word reduce(const Updates& updates) const override {
    if (updates.constant) {
      if constexpr (Kind == AggregatorKind::Sum) {
        aggregate_states::Total<T> total;
        total.add(load_word<T>(updates.words, 0), updates.count);
        return to_word(total.sum());
      }
      return load_word<Word>(updates.words, 0);
    }
    if constexpr (Kind == AggregatorKind::Sum && std::is_floating_point_v<T>) {
      if (const double sum = sum_floats(updates.words, updates.count); std::isfinite(sum)) return to_word(sum);
    }
    Word failed = 0;
    const T result = reduce_words<Kind, T>(updates.words, updates.count, failed);
    if (failed != 0) throw_sum_overflow();
    return to_word(result);
  }

  [[nodiscard]] VectorPtr read(ReadKind /*kind*/, Cells cells, const VectorPtr& /*key*/, const Selection& rows,
                               Row size) const override {
    return read_cells(type_, values_, cells, rows, size);
  }
  [[nodiscard]] const void* values() const override { return data(); }

 private:
  [[nodiscard]] T* data() const { return values_.template as<T>(); }

  Type type_;
  Cell cells_;
  Word start_;
  Buffer values_;
};

template <class T>
class AverageAggregator final : public Aggregator {
 public:
  explicit AverageAggregator(Cell cells) : states_(cells) {}

  void copy_to(std::unique_ptr<Aggregator>& copy, const WorkContext& /*work*/) const override {
    copy = std::make_unique<AverageAggregator>(*this);
  }
  void combine(const Updates& updates) override {
    for (std::size_t i = 0; i < updates.count; ++i) {
      states_[updates.cells[i]].add(load_word<T>(updates.words, updates.constant ? 0 : i));
    }
  }
  void clear(Cells cells, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) states_[cells[i]] = {};
  }
  [[nodiscard]] VectorPtr read(ReadKind /*kind*/, Cells cells, const VectorPtr& /*key*/, const Selection& rows,
                               Row size) const override {
    const MutableVectorPtr result = make_flat(TypeId::Float64, size);
    rows.for_each([&](std::size_t row) {
      const auto& state = states_[cells[row]];
      if (state.empty()) return result->set_null(row);
      result->data<double>()[row] = state.result();
    });
    return result;
  }

 private:
  Array<aggregate_states::Average<T>> states_;
};

template <class T>
void gather_cells(const T* __restrict values, const Cell* __restrict cells, const Selection& rows, T* __restrict out) {
  rows.for_each([=](std::size_t row) { std::memcpy(out + row, values + cells[row], sizeof(T)); });
}

}  // namespace

std::unique_ptr<Aggregator> make_plain_aggregator(const AggregatorType& type, Cell cells, Word start,
                                                  const WorkContext& work) {
  if (type.kind == AggregatorKind::Avg) {
    if (type.element.id() == TypeId::Float64) return std::make_unique<AverageAggregator<double>>(cells);
    return std::make_unique<AverageAggregator<std::int64_t>>(cells);
  }
  auto aggregator = dispatch_plain(type, [&]<AggregatorKind Kind, class T>() -> std::unique_ptr<Aggregator> {
    return std::make_unique<PlainAggregator<Kind, T>>(type.result_type(), cells, start);
  });
  for_cell_ranges(work, cells,
                  [&](Row begin, Row end, unsigned /*lane*/) { aggregator->clear({.first = begin}, end - begin); });
  return aggregator;
}

VectorPtr read_cells(const Type& type, const Buffer& values, Cells cells, const Selection& rows, Row size) {
  const std::size_t width = value_width(type.id());
  if (cells.list == nullptr) return make_flat(type, size, values.from_byte(cells.first * width));
  const MutableVectorPtr result = make_flat(type, size);
  if (width == 1) {
    gather_cells(values.as<std::uint8_t>(), cells.list, rows, result->data<std::uint8_t>());
  } else {
    gather_cells(values.as<Word>(), cells.list, rows, result->data<Word>());
  }
  return result;
}

VectorPtr spread_rows(const VectorPtr& packed, const Selection& present, const Selection& rows, Row size) {
  if (present.size() == size) return packed;
  if (present.empty()) return make_constant(packed->type, {}, size);
  const Buffer places = Buffer::of<Row>(size);
  present.for_each([out = places.as<Row>(), next = Row{0}](std::size_t row) mutable { out[row] = next++; });
  const Piece piece{.rows = present, .vector = make_dictionary(packed, places, size)};
  return present.size() == rows.size() ? piece.vector : assemble(packed->type, size, {&piece, 1});
}

}  // namespace sheaf::procedure

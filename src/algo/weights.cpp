// Edge weights in the order of an adjacency.

#include <fmt/format.h>

#include <atomic>
#include <limits>

#include "algo/reading.h"
#include "exec/path/formulas.h"
#include "graph/table_groups.h"
#include "vector/decimal.h"

namespace sheaf::algo {
namespace {

SHEAF_INLINE bool is_weight(double value) {
  return (static_cast<int>(value >= 0) & static_cast<int>(value <= std::numeric_limits<double>::max())) != 0;
}

SHEAF_VECTORIZED bool are_weights(const double* values, std::size_t count) {
  std::uint64_t faults = 0;
  for (std::size_t i = 0; i < count; ++i) faults += static_cast<std::uint64_t>(!is_weight(values[i]));
  return faults == 0;
}

SHEAF_VECTORIZED void copy_numbers(const Vector& values, const Selection& rows, double* __restrict out) {
  if (values.type.id() == TypeId::Float64) {
    rows.for_each([out, in = values.data<double>()](std::size_t row) { out[row] = in[row]; });
  } else {
    rows.for_each(
        [out, in = values.data<std::int64_t>()](std::size_t row) { out[row] = static_cast<double>(in[row]); });
  }
}

class WeightReader {
 public:
  WeightReader(const Execution& execution, const Arcs& arcs, const std::string& property)
      : execution_(execution), schema_(execution.graph.schema()), arcs_(arcs), property_(property) {}

  /// The provider's own floats, if it lends them all as one array in the order of the arcs.
  [[nodiscard]] Buffer borrow() const {
    if (arcs_.ids != nullptr || arcs_.rows != nullptr || arcs_.size() <= block_size) return {};
    const auto blocks = std::make_shared<std::vector<VectorPtr>>((arcs_.size() / block_size) + 1);
    const auto lend = [&](Row begin, Row end) -> const double* {
      const VectorPtr edges = arcs_.edge_vector(begin, end);
      const VectorPtr values = read(*edges, group_by_table(edges, Selection::all(end - begin))[0]);
      (*blocks)[begin / block_size] = values;
      return values->type.id() == TypeId::Float64 && !values->validity ? values->data<double>() : nullptr;
    };
    const double* const first = lend(0, block_size);
    if (first == nullptr) return {};
    std::atomic<bool> is_whole{true};
    const auto check_block = [&](Row begin, Row end, unsigned /*lane*/) {
      if (!is_whole) return;
      const double* const own = begin == 0 ? first : lend(begin, end);
      const std::uintptr_t distance = std::bit_cast<std::uintptr_t>(own) - std::bit_cast<std::uintptr_t>(first);
      if (distance != begin * sizeof(double) || !are_weights(own, end - begin)) is_whole = false;
    };
    for_ranges(execution_.work, arcs_.size(), check_block, block_size);
    return is_whole ? Buffer::borrow(first, blocks) : Buffer();
  }

  [[nodiscard]] Buffer copy() const {
    const Buffer weights = Buffer::of<double>(arcs_.size());
    const auto copy_block = [&](Row begin, Row end, unsigned /*lane*/) {
      double* const out = weights.as<double>() + begin;
      const VectorPtr edges = arcs_.edge_vector(begin, end);
      for (const TableGroup& group : group_by_table(edges, Selection::all(end - begin))) {
        const VectorPtr values = read(*edges, group);
        const TypeId type = values->type.id();
        if ((type == TypeId::Float64 || type == TypeId::Int64) &&
            not_null(values, group.rows).size() == group.rows.size()) {
          copy_numbers(*values, group.rows, out);
        } else {
          group.rows.for_each([&](std::size_t row) { out[row] = to_number(value_at(*values, row), group.table); });
        }
      }
      if (are_weights(out, end - begin)) return;
      const auto at = static_cast<Row>(std::find_if_not(out, out + (end - begin), is_weight) - out);
      refuse(status::numeric_out_of_range, table_of(arcs_.edge(begin + at)), Value(out[at]));
    };
    for_ranges(execution_.work, arcs_.size(), copy_block, block_size);
    return weights;
  }

 private:
  static constexpr Row block_size = 16384;

  /// Flat.
  [[nodiscard]] VectorPtr read(const Vector& edges, const TableGroup& group) const {
    const std::optional<ColumnId> column = schema_.edges[group.table].find_column(property_);
    if (!column) refuse(status::null_not_allowed, group.table, {});
    VectorPtr values;
    paths::await(execution_, [&] {
      values = execution_.graph.read_column(TypeId::Edge, group.table, *column,
                                            {edges.data<ElementId>(), group.rows, edges.size, group.consecutive});
    });
    return flatten(values, group.rows);
  }

  [[nodiscard]] double to_number(const Value& value, TableId table) const {
    if (value.type_id() == TypeId::Int64) return static_cast<double>(value.as<std::int64_t>());
    if (value.type_id() == TypeId::Float64) return value.as<double>();
    if (value.type_id() == TypeId::Decimal) return to_float(value.as<Decimal>());
    refuse(value.is_null() ? status::null_not_allowed : status::invalid_value_type, table, value);
  }

  [[noreturn]] void refuse(std::string_view code, TableId table, const Value& value) const {
    const bool is_shown = value.is_null() || value.type_id() == TypeId::Float64;
    const std::string labels = schema_.edges[table].name();
    throw Error(
        code,
        fmt::format("the weight '{}' of an edge{} is {}", property_, labels.empty() ? "" : " labelled " + labels,
                    is_shown ? value.to_string() : "of type " + value.type().to_string()),
        std::nullopt, "each edge needs a weight that is a finite number and not negative");
  }

  const Execution& execution_;
  const GraphSchema& schema_;
  const Arcs& arcs_;
  const std::string& property_;
};

}  // namespace

Buffer read_weights(const Execution& execution, const Arcs& arcs, const std::string& property) {
  const WeightReader reader(execution, arcs, property);
  const Buffer borrowed = reader.borrow();
  return borrowed ? borrowed : reader.copy();
}

}  // namespace sheaf::algo

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "function/aggregate_accumulator.h"
#include "function/aggregate_mode.h"
#include "function/aggregate_states.h"
#include "function/list_rows.h"
#include "function/row_function.h"
#include "function/row_order.h"
#include "function/topics.h"

namespace sheaf {
namespace {

/// Each list is a group, numbered by its row.
VectorPtr aggregate_lists(const KernelCall& call, AggregateKind kind, const Type& type) {
  const ListRows lists(call.arguments[0], call.rows);
  if (lists.rows().empty()) return make_constant(type, {}, call.size);
  const auto accumulator = make_accumulator(kind, call.arguments[0]->type.element());
  accumulator->resize(lists.rows().end_row());
  lists.for_each_run([&](const ElementRun& run) {
    accumulator->add(lists.elements_of(run), {.rows = Selection::all(run.size),
                                              .groups = run.owners.as<Row>(),
                                              .long_runs = run.size / 8 >= run.rows.size()});
  });
  const Buffer places = Buffer::of<Row>(call.size);
  lists.rows().for_each([out = places.as<Row>(), next = Row{0}](std::size_t row) mutable { out[row] = next++; });
  return pick_or_null(accumulator->finish(lists.rows()), places, lists.rows(), call);
}

template <AggregateKind Kind>
BoundFunction bind_aggregate(std::span<const Type> types) {
  const Type& element = types[0].element();
  if ((Kind == AggregateKind::ArgMin || Kind == AggregateKind::ArgMax) && element.fields().size() != 2) {
    throw Error(status::invalid_value_type, "this takes a list of records of two fields");
  }
  const Type type = aggregate_type(Kind, element);
  const auto apply = [type](const KernelCall& call) {
    return fail_together(call, type, [&] { return aggregate_lists(call, Kind, type); });
  };
  constexpr bool is_extreme = Kind == AggregateKind::Min || Kind == AggregateKind::Max;
  const bool fallible = is_extreme ? element.id() == TypeId::Any : Kind != AggregateKind::Count;
  return {make_kernel({.fallible = fallible}, apply), type};
}

/// Calls `take(row, count, fraction, nth)` for each list that has values, and gives those rows. `nth(n)` is the place
/// of the nth smallest.
template <class Take>
Selection for_each_sample(const KernelCall& call, const ListRows& lists, Take take) {
  const VectorPtr elements = lists.elements();
  const Decoded fractions = decode(call.arguments[1], call.rows);
  const auto precedes = [order = RowOrder(*elements, *elements)](Row left, Row right) {
    return order(left, right) < 0;
  };
  Array<Row> places;
  return lists.rows().filter([&](std::size_t row) {
    const double fraction = fractions.at<double>(row);
    if (!(fraction >= 0 && fraction <= 1)) {
      throw Error(status::numeric_out_of_range, fmt::format("a percentile goes from 0 to 1, not {}", fraction));
    }
    places.clear();
    for (Row at = lists[row].offset, end = at + lists[row].size; at < end; ++at) {
      if (!elements->is_null(at)) places.push_back(at);
    }
    const auto nth = [&](std::size_t n) {
      std::nth_element(places.begin(), places.begin() + static_cast<std::ptrdiff_t>(n), places.end(), precedes);
      return places[n];
    };
    if (!places.empty()) take(row, places.size(), fraction, nth);
    return !places.empty();
  });
}

VectorPtr discrete_percentile(const KernelCall& call) {
  const ListRows lists(call.arguments[0], rows_without_null(call));
  const Buffer chosen = Buffer::of<Row>(call.size);
  const Selection found =
      for_each_sample(call, lists, [&](std::size_t row, std::size_t count, double fraction, auto nth) {
        auto rank = static_cast<std::size_t>(std::ceil(fraction * static_cast<double>(count)));
        // The product may have been rounded up past a whole number, as 0.28 times 25 is.
        if (rank > 0 && static_cast<double>(rank - 1) / static_cast<double>(count) >= fraction) --rank;
        chosen.as<Row>()[row] = nth(std::max<std::size_t>(rank, 1) - 1);
      });
  return pick_or_null(lists.elements(), chosen, found, call);
}

VectorPtr continuous_percentile(const KernelCall& call) {
  const ListRows lists(call.arguments[0], rows_without_null(call));
  const VectorPtr elements = lists.elements();
  const Buffer results = Buffer::of<double>(call.size);
  const Selection found =
      for_each_sample(call, lists, [&](std::size_t row, std::size_t count, double fraction, auto nth) {
        const auto number = [&](std::size_t n) { return aggregate_states::as_float(value_at(*elements, nth(n))); };
        if (elements->type.id() == TypeId::Any) {
          // Whatever is no number sorts first or last.
          number(0);
          number(count - 1);
        }
        const double place = fraction * static_cast<double>(count - 1);
        const auto below = static_cast<std::size_t>(place);
        const double share = place - static_cast<double>(below);
        const double low = number(below);
        const double high = share == 0 ? low : number(below + 1);
        results.as<double>()[row] = low == high ? low : std::lerp(low, high, share);
      });
  const MutableVectorPtr result = start_result(TypeId::Float64, call, found);
  result->values = results;
  return result;
}

template <bool Continuous>
BoundFunction bind_percentile(std::span<const Type> types) {
  const Type& element = types[0].element();
  if (Continuous && !element.is_numeric() && element.id() != TypeId::Any && element.id() != TypeId::Null) {
    throw Error(status::invalid_value_type, fmt::format("this aggregate takes numbers, not {}", element.to_string()));
  }
  const Type type = Continuous ? TypeId::Float64 : element;
  const auto apply = [type](const KernelCall& call) {
    return fail_together(call, type,
                         [&] { return Continuous ? continuous_percentile(call) : discrete_percentile(call); });
  };
  return {make_kernel({.fallible = true}, apply), type};
}

VectorPtr join_texts(const KernelCall& call, bool null_if_none) {
  const ListRows lists(call.arguments[0], rows_without_null(call));
  const VectorPtr elements = lists.elements();
  const Decoded separators = decode(call.arguments[1], call.rows);
  const MutableVectorPtr result = start_result(TypeId::String, call, lists.rows());
  StringHeap heap;
  Array<char> joined;
  const auto append = [&](std::string_view text) {
    require_text_room(joined.size() + text.size());
    joined.insert(joined.end(), text.begin(), text.end());
  };
  lists.rows().for_each([&](std::size_t row) {
    joined.clear();
    bool none = true;
    for (Row at = lists[row].offset, end = at + lists[row].size; at < end; ++at) {
      if (elements->is_null(at)) continue;
      if (!std::exchange(none, false)) append(separators.at<StringView>(row).view());
      if (elements->type.id() == TypeId::String) {
        append(elements->data<StringView>()[at].view());
      } else {
        append(value_at(*elements, at).to_string());
      }
    }
    result->data<StringView>()[row] = heap.add({joined.data(), joined.size()});
    if (none && null_if_none) result->set_null(row);
  });
  result->heap = heap.blocks();
  return result;
}

Overload joining(bool null_if_none) {
  return {.parameters = {TypeId::List, TypeId::String},
          .result = TypeId::String,
          .kernel = make_kernel({}, [=](const KernelCall& call) { return join_texts(call, null_if_none); })};
}

}  // namespace

void add_list_aggregates(Library& library) {
  using enum AggregateKind;
  const auto add = [&](std::string_view name, std::string_view description, TypeId result,
                       decltype(Overload::bind) bind) {
    library.add(name, description, {{.parameters = {TypeId::List}, .result = result, .bind = bind}});
  };
  add("list_count", "How many elements are not null.", TypeId::Int64, bind_aggregate<Count>);
  add("list_sum", "The `sum` of the elements.", TypeId::Any, bind_aggregate<Sum>);
  add("list_avg", "The `avg` of the elements.", TypeId::Any, bind_aggregate<Avg>);
  add("list_min", "The `min` of the elements.", TypeId::Any, bind_aggregate<Min>);
  add("list_max", "The `max` of the elements.", TypeId::Any, bind_aggregate<Max>);
  add("list_product", "The `product` of the elements.", TypeId::Float64, bind_aggregate<Product>);
  add("list_stddev_samp", "The `stddev_samp` of the elements.", TypeId::Float64, bind_aggregate<StddevSamp>);
  add("list_stddev_pop", "The `stddev_pop` of the elements.", TypeId::Float64, bind_aggregate<StddevPop>);
  add("list_var_samp", "The `var_samp` of the elements.", TypeId::Float64, bind_aggregate<VarSamp>);
  add("list_var_pop", "The `var_pop` of the elements.", TypeId::Float64, bind_aggregate<VarPop>);
  add("list_arg_min", {}, TypeId::Any, bind_aggregate<ArgMin>);
  add("list_arg_max", {}, TypeId::Any, bind_aggregate<ArgMax>);
  library.add(
      "list_percentile_cont", "The `percentile_cont` of the elements.",
      {{.parameters = {TypeId::List, TypeId::Float64}, .result = TypeId::Float64, .bind = bind_percentile<true>}});
  library.add("list_percentile_disc", "The `percentile_disc` of the elements.",
              {{.parameters = {TypeId::List, TypeId::Float64}, .result = TypeId::Any, .bind = bind_percentile<false>}});
  add_list_mode(library);
  library.add("list_join", "The elements that are not null, as text, with a separator between them.", {joining(false)});
  library.add_alias("array_to_string", "list_join");
  library.add("list_string_agg", {}, {joining(true)});
}

}  // namespace sheaf

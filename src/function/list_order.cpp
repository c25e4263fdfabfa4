#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "function/list_rows.h"
#include "function/moment.h"
#include "function/row_order.h"
#include "function/topics.h"
#include "vector/builder.h"

// Functions that reorder lists, thin them out or search them.

namespace sheaf {
namespace {

/// The places of one list's elements, to be reordered or thinned out.
class Places {
 public:
  Places(Array<Row>& picked, ListRef list, const Vector& elements, const RowOrder& order)
      : picked_(picked), first_(std::ssize(picked)), elements_(elements), order_(order) {
    picked.resize(picked.size() + list.size);
    std::iota(begin(), picked.end(), list.offset);
  }

  void reverse() { std::reverse(begin(), picked_.end()); }
  void drop_nulls() {
    picked_.erase(std::remove_if(begin(), picked_.end(), [&](Row at) { return elements_.is_null(at); }), picked_.end());
  }
  /// Equal elements keep their order, and nulls come last.
  void sort(int direction) {
    std::sort(begin(), picked_.end(), [&](Row left, Row right) {
      const int order = order_(left, right) * (elements_.is_null(left) || elements_.is_null(right) ? 1 : direction);
      return order != 0 ? order < 0 : left < right;
    });
  }
  void drop_repeats() {
    drop_nulls();
    sort(1);
    picked_.erase(std::unique(begin(), picked_.end(), [&](Row left, Row right) { return order_(left, right) == 0; }),
                  picked_.end());
    std::sort(begin(), picked_.end());
  }

 private:
  Array<Row>::iterator begin() { return picked_.begin() + first_; }

  Array<Row>& picked_;
  std::ptrdiff_t first_;
  const Vector& elements_;
  const RowOrder& order_;
};

/// `option` is the second argument, if there is one.
using Rearrange = void (*)(Places& places, std::string_view option);

VectorPtr rearrange(const KernelCall& call, Rearrange body) {
  const ListRows lists(call.arguments[0], rows_without_null(call));
  const VectorPtr elements = lists.elements();
  const RowOrder order(*elements, *elements);
  const Decoded options = call.arguments.size() == 2 ? decode(call.arguments[1], call.rows) : Decoded();
  return make_picked_lists(call, lists.rows(), elements, [&](std::size_t row, Array<Row>& picked) {
    Places places(picked, lists[row], *elements, order);
    body(places, options.base ? options.at<StringView>(row).view() : "asc");
  });
}

template <Rearrange Body>
BoundFunction bind_rearrangement(std::span<const Type> types) {
  const Type type = Type::list(types[0].element());
  const auto apply = [type](const KernelCall& call) {
    return fail_together(call, type, [&] { return rearrange(call, Body); });
  };
  return {make_kernel({.fallible = types.size() == 2}, apply), type};
}

void reversed(Places& places, std::string_view /*option*/) { places.reverse(); }
void compacted(Places& places, std::string_view /*option*/) { places.drop_nulls(); }
void distinct(Places& places, std::string_view /*option*/) { places.drop_repeats(); }
void sorted(Places& places, std::string_view option) {
  const std::string direction = plain_name(option);
  if (direction != "asc" && direction != "desc") {
    throw Error(status::data_exception, fmt::format("a list is sorted 'ASC' or 'DESC', not '{:.60}'", option));
  }
  places.sort(direction == "asc" ? 1 : -1);
}

BoundFunction bind_position(std::span<const Type> types) {
  const auto find = [type = common_type(types[0].element(), types[1])](const KernelCall& call) -> VectorPtr {
    const ListRows lists(call.arguments[0], rows_without_null(call));
    const VectorPtr wanted = flatten(widen(call.arguments[1], call.rows, type), call.rows);
    const Buffer places = Buffer::of_zeros<std::int64_t>(call.size);
    lists.for_each_run([&](const ElementRun& run) {
      const VectorPtr elements = flatten(widen(lists.elements_of(run), Selection::all(run.size), type));
      const RowOrder order(*elements, *wanted);
      Row first = 0;
      run.rows.for_each([&](std::size_t row) {
        Row i = 0;
        while (i < lists[row].size && order(first + i, static_cast<Row>(row)) != 0) ++i;
        if (i < lists[row].size) places.as<std::int64_t>()[row] = i + 1;
        first += lists[row].size;
      });
    });
    const MutableVectorPtr result = start_result(
        TypeId::Int64, call, lists.rows().filter([&](std::size_t row) { return places.as<std::int64_t>()[row] != 0; }));
    result->values = places;
    return result;
  };
  return {make_kernel({}, find), TypeId::Int64};
}

}  // namespace

void add_list_order(Library& library) {
  constexpr TypeId list = TypeId::List;
  const Type any_list = Type::list(TypeId::Any);
  library.add("reverse", {}, {{.parameters = {list}, .result = any_list, .bind = bind_rearrangement<reversed>}});
  library.add_alias("list_reverse", "reverse");
  library.add("list_sort", "In the order of `ORDER BY`, `'ASC'` or `'DESC'`, with nulls last.",
              {{.parameters = {list}, .result = any_list, .bind = bind_rearrangement<sorted>},
               {.parameters = {list, TypeId::String}, .result = any_list, .bind = bind_rearrangement<sorted>}});
  library.add("list_distinct", "The first of each value, in order, without nulls.",
              {{.parameters = {list}, .result = any_list, .bind = bind_rearrangement<distinct>}});
  library.add("list_compact", "Without nulls.",
              {{.parameters = {list}, .result = any_list, .bind = bind_rearrangement<compacted>}});
  library.add("list_position", "Where the value first occurs, counted from 1; null if it does not.",
              {{.parameters = {list, TypeId::Any}, .result = TypeId::Int64, .bind = bind_position}});
  library.add_alias("list_indexof", "list_position");
  library.describe("list_intersect", "list_intersect(LIST, LIST) -> LIST",
                   "The values of the first list that are in the second, once each.");
  library.describe("list_has_any", "list_has_any(LIST, LIST) -> BOOL", "Whether the lists share a value.");
  library.describe("list_has_all", "list_has_all(LIST, LIST) -> BOOL",
                   "Whether every value of the second list is in the first.");
}

}  // namespace sheaf

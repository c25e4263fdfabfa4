#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "function/library.h"
#include "function/list_rows.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

using Integer = std::int64_t;

VectorPtr make_lists(const Type& type, const KernelCall& call) {
  const auto length = static_cast<Row>(call.arguments.size());
  const Row count = call.rows.size();
  require_list_room(std::size_t{length} * count);
  VectorBuilder columns(type.element());
  for (const VectorPtr& argument : call.arguments) columns.append(argument, call.rows);

  const MutableVectorPtr result = make_flat(type, call.size);
  Array<Row> order(columns.size());
  for (Row i = 0; i < count; ++i) {
    result->data<ListRef>()[call.rows[i]] = {.offset = i * length, .size = length};
    for (Row place = 0; place < length; ++place) order[(i * length) + place] = (place * count) + i;
  }
  result->children.push_back(gather(columns.finish(), order));
  return result;
}

BoundFunction bind_list(std::span<const Type> types) {
  const Type type = Type::list(std::accumulate(types.begin(), types.end(), Type(), common_type));
  return {make_kernel({.propagates_null = false}, [type](const KernelCall& call) { return make_lists(type, call); }),
          type};
}

VectorPtr concatenate(const Type& type, const KernelCall& call) {
  const Selection rows = rows_without_null(call);
  const std::array sides{ListRows(call.arguments[0], rows), ListRows(call.arguments[1], rows)};
  VectorBuilder elements(type.element());
  std::array<Row, 2> next{};
  for (std::size_t side = 0; side < sides.size(); ++side) {
    next[side] = elements.size();
    sides[side].for_each_run([&](const ElementRun& run) {
      require_list_room(std::size_t{elements.size()} + run.size);
      elements.append(sides[side].elements(), {run.places.as<Row>(), run.size});
    });
  }
  return make_picked_lists(call, rows, elements.finish(), [&](std::size_t row, Array<Row>& picked) {
    for (std::size_t side = 0; side < sides.size(); ++side) {
      for (Row left = sides[side][row].size; left > 0; --left) picked.push_back(next[side]++);
    }
  });
}

BoundFunction bind_concatenation(std::span<const Type> types) {
  const Type type = common_type(types[0], types[1]);
  return {make_kernel({}, [type](const KernelCall& call) { return concatenate(type, call); }), type};
}

VectorPtr list_size(const KernelCall& call) {
  const VectorPtr lists = flatten(call.arguments[0], call.rows);
  const MutableVectorPtr result = make_flat(TypeId::Int64, call.size);
  result->validity = lists->validity;
  call.rows.for_each(
      [out = result->data<Integer>(), in = lists->data<ListRef>()](std::size_t row) { out[row] = in[row].size; });
  return result;
}

/// The integer arguments that follow the list; 0 for those that a function lacks.
class Numbers {
 public:
  Numbers(const KernelCall& call, const Selection& rows) {
    for (const VectorPtr& argument : call.arguments.subspan(1)) decoded_[count_++] = decode(argument, rows);
  }
  [[nodiscard]] Integer at(std::size_t i, std::size_t row) const {
    return i < count_ ? decoded_[i].at<Integer>(row) : 0;
  }

 private:
  std::array<Decoded, 2> decoded_;
  std::size_t count_ = 0;
};

Integer from_start(Integer place, Integer size) { return place < 0 ? place + size : place; }

/// Gives the place of an element from 0, which may lie outside the list.
using ChooseElement = Integer (*)(Integer size, Integer argument);

VectorPtr choose_elements(const KernelCall& call, ChooseElement choose) {
  const ListRows lists(call.arguments[0], rows_without_null(call));
  const Numbers numbers(call, call.rows);
  const Buffer places = Buffer::of<Row>(call.size);
  const Selection found = lists.rows().filter([&](std::size_t row) {
    const ListRef list = lists[row];
    const Integer place = choose(list.size, numbers.at(0, row));
    places.as<Row>()[row] = list.offset + static_cast<Row>(place);
    return place >= 0 && place < list.size;
  });
  return pick_or_null(lists.elements(), places, found, call);
}

template <ChooseElement Choose>
BoundFunction bind_element(std::span<const Type> types) {
  return {make_kernel({}, [](const KernelCall& call) { return choose_elements(call, Choose); }), types[0].element()};
}

Integer from_zero(Integer size, Integer place) { return from_start(place, size); }
Integer from_one(Integer size, Integer place) { return place < 0 ? place + size : place - 1; }
Integer last_of(Integer size, Integer /*unused*/) { return size - 1; }

/// Places from 0, the end left out. They may lie outside the list.
struct Part {
  Integer begin;
  Integer end;
};
using ChoosePart = Part (*)(Integer size, Integer first, Integer second);

/// The parts share the elements of their lists.
VectorPtr choose_parts(const KernelCall& call, ChoosePart choose) {
  const ListRows lists(call.arguments[0], rows_without_null(call));
  const Numbers numbers(call, call.rows);
  const MutableVectorPtr result = start_result(Type::list(call.arguments[0]->type.element()), call, lists.rows());
  lists.rows().for_each([&](std::size_t row) {
    const ListRef list = lists[row];
    const Part part = choose(list.size, numbers.at(0, row), numbers.at(1, row));
    const Integer begin = std::clamp<Integer>(part.begin, 0, list.size);
    const Integer end = std::clamp<Integer>(part.end, begin, list.size);
    result->data<ListRef>()[row] = {.offset = list.offset + static_cast<Row>(begin),
                                    .size = static_cast<Row>(end - begin)};
  });
  result->children.push_back(lists.elements());
  return result;
}

template <ChoosePart Choose, bool Fallible = false>
BoundFunction bind_part(std::span<const Type> types) {
  const Type type = Type::list(types[0].element());
  const auto apply = [type](const KernelCall& call) {
    return fail_together(call, type, [&] { return choose_parts(call, Choose); });
  };
  return {make_kernel({.fallible = Fallible}, apply), type};
}

Part half_open(Integer size, Integer begin, Integer end) { return {from_start(begin, size), from_start(end, size)}; }
Part inclusive(Integer size, Integer first, Integer last) {
  return {from_one(size, first), last < 0 ? last + size + 1 : last};
}
Part tail_of(Integer size, Integer /*unused*/, Integer /*unused*/) { return {1, size}; }
Part trimmed(Integer size, Integer count, Integer /*unused*/) {
  if (count >= 0 && count <= size) return {0, size - count};
  throw Error(status::list_element_error, fmt::format("cannot trim {} elements from a list of {}", count, size));
}

BoundFunction bind_flatten(std::span<const Type> types) {
  const Type& inner = types[0].element();
  if (inner.id() == TypeId::List) {
    const auto join = [](const KernelCall& call) {
      const ListRows outer(call.arguments[0], call.rows);
      const VectorPtr lists = outer.elements();
      return make_picked_lists(call, outer.rows(), lists->children[0], [&](std::size_t row, Array<Row>& picked) {
        for (Row at = outer[row].offset, end = at + outer[row].size; at < end; ++at) {
          const ListRef list = lists->is_null(at) ? ListRef{} : lists->data<ListRef>()[at];
          for (Row i = 0; i < list.size; ++i) picked.push_back(list.offset + i);
        }
      });
    };
    return {make_kernel({}, join), Type::list(inner.element())};
  }
  const auto join_values = [](std::span<const Value> arguments) {
    List joined;
    for (const Value& item : arguments[0].as<List>()) {
      if (item.type_id() == TypeId::List) {
        joined.insert(joined.end(), item.as<List>().begin(), item.as<List>().end());
      } else if (!item.is_null()) {
        joined.push_back(item);
      }
    }
    return Value(std::move(joined));
  };
  return {make_value_kernel(Type::list(inner), {}, join_values), Type::list(inner)};
}

VectorPtr integer_range(const KernelCall& call) {
  const Selection rows = rows_without_null(call);
  const MutableVectorPtr result = start_result(Type::list(TypeId::Int64), call, rows);
  const Decoded firsts = decode(call.arguments[0], call.rows);
  const Numbers numbers(call, call.rows);
  const auto step_at = [&](std::size_t row) { return call.arguments.size() == 3 ? numbers.at(1, row) : 1; };
  auto* lists = result->data<ListRef>();
  Row total = 0;
  rows.for_each([&](std::size_t row) {
    const Integer first = firsts.at<Integer>(row);
    const Integer last = numbers.at(0, row);
    const Integer step = step_at(row);
    const bool is_empty = step == 0 || (step > 0 ? last < first : last > first);
    const __int128 length = is_empty ? 0 : ((static_cast<__int128>(last) - first) / step) + 1;
    const bool fits = length < std::numeric_limits<Row>::max() - total;
    lists[row] = {.offset = total, .size = fits ? static_cast<Row>(length) : 0};
    total += lists[row].size;
    if (fits && step != 0) return;
    call.errors.add(
        row, fits ? Error(status::numeric_out_of_range, "the step of a range cannot be 0")
                  : Error(status::limit_exceeded, fmt::format("the range from {} to {} is too long", first, last)));
    result->set_null(row);
  });
  const MutableVectorPtr elements = make_flat(TypeId::Int64, total);
  rows.for_each([&](std::size_t row) {
    auto* out = elements->data<std::uint64_t>() + lists[row].offset;
    const auto first = firsts.at<std::uint64_t>(row);
    const auto step = static_cast<std::uint64_t>(step_at(row));
    for (Row i = 0, size = lists[row].size; i < size; ++i) out[i] = first + (i * step);
  });
  result->children.push_back(elements);
  return result;
}

}  // namespace

void add_list_functions(Library& library) {
  constexpr TypeId list = TypeId::List;
  constexpr TypeId integer = TypeId::Int64;
  constexpr TypeId any = TypeId::Any;
  const Type any_list = Type::list(any);
  library.add("list", {}, {{.parameters = {any}, .result = any_list, .bind = bind_list, .variadic = true}});
  const Overload joined{.parameters = {list, list}, .result = any_list, .bind = bind_concatenation};
  library.add("||", {}, {joined});
  library.add("list_concat", "Like `||`, but a null list counts as empty.", {joined});
  library.add_alias("array_concat", "list_concat");

  const KernelPtr size = make_kernel({}, &list_size);
  const Overload of_list{.parameters = {list}, .result = integer, .kernel = size};
  const Overload of_map{.parameters = {TypeId::Map}, .result = integer, .kernel = size};
  library.add("size", "The number of elements, entries or characters.", {of_list, of_map});
  library.add_alias("array_length", "size");
  library.add("length", "The number of elements or characters, or of edges in a path.", {of_list});
  library.add_alias("len", "length");
  library.add("cardinality", "The number of elements, entries or fields, or of nodes and edges in a path.",
              {of_list, of_map});

  library.add("element", {}, {{.parameters = {list, integer}, .result = any, .bind = bind_element<from_zero>}});
  library.add("head", "The first element; null if there is none.",
              {{.parameters = {list}, .result = any, .bind = bind_element<from_zero>}});
  library.add("last", "The last element; null if there is none.",
              {{.parameters = {list}, .result = any, .bind = bind_element<last_of>}});
  library.add("list_extract", "The nth element, counted from 1, or from the end if negative.",
              {{.parameters = {list, integer}, .result = any, .bind = bind_element<from_one>}});
  library.add("slice", {},
              {{.parameters = {list, integer, integer}, .result = any_list, .bind = bind_part<half_open>}});
  library.add("list_slice", "The elements from one place to another, both included and counted from 1.",
              {{.parameters = {list, integer, integer}, .result = any_list, .bind = bind_part<inclusive>}});
  library.add("tail", "All elements but the first.",
              {{.parameters = {list}, .result = any_list, .bind = bind_part<tail_of>}});
  library.add("trim", "A list without its last n elements. For strings, the same as `btrim`.",
              {{.parameters = {list, integer}, .result = any_list, .bind = bind_part<trimmed, true>}});
  library.add("flatten", "The elements of the lists in a list. Null lists are left out.",
              {{.parameters = {list}, .result = any_list, .bind = bind_flatten}});

  const KernelPtr range = make_kernel({.fallible = true}, &integer_range);
  library.add("range", "The integers from the first to the second, both included, in steps of 1 or of the third.",
              {{.parameters = {integer, integer}, .result = Type::list(integer), .kernel = range},
               {.parameters = {integer, integer, integer}, .result = Type::list(integer), .kernel = range}});
  library.add_alias("generate_series", "range");

  library.describe("list_contains", "list_contains(LIST, ANY) -> BOOL", "The same as `x IN list`.");
  library.describe("list_append", "list_append(LIST, ANY) -> LIST",
                   "With one more element at the end. A null list counts as empty.");
  library.describe("list_prepend", "list_prepend(ANY, LIST) -> LIST",
                   "With one more element at the start. A null list counts as empty.");
  library.describe("is_empty", "is_empty(ANY) -> BOOL", "Whether the size of a list, a map or a string is 0.");
  library.add_alias("array_contains", "list_contains");
  library.add_alias("array_slice", "list_slice");
  library.add_alias("array_reverse", "reverse");
  library.add_alias("array_append", "list_append");
  library.add_alias("array_prepend", "list_prepend");
  library.add_alias("isempty", "is_empty");
  library.describe("list_transform", "list_transform(LIST, x -> ANY) -> LIST", "The lambda's result for each element.");
  library.add_alias("list_apply", "list_transform");
  library.describe("list_filter", "list_filter(LIST, x -> BOOL) -> LIST", "The elements for which the lambda is true.");
  library.describe("list_reduce", "list_reduce(LIST, (so_far, x) -> ANY [, initial]) -> ANY",
                   "Folds the elements from the left. Without an initial value, it starts from the first element.");
  library.describe("all", "all(x IN LIST WHERE BOOL) -> BOOL", "Whether the condition holds for every element.");
  library.describe("any", "any(x IN LIST WHERE BOOL) -> BOOL", "Whether it holds for some element.");
  library.describe("none", "none(x IN LIST WHERE BOOL) -> BOOL", "Whether it holds for no element.");
  library.describe("single", "single(x IN LIST WHERE BOOL) -> BOOL", "Whether it holds for exactly one element.");
}

}  // namespace sheaf

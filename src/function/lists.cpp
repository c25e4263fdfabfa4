#include <fmt/format.h>

#include <limits>
#include <numeric>

#include "function/library.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

constexpr std::size_t most_elements = std::numeric_limits<Row>::max() - 1;

/// A list vector that is null where any argument is, and the rows that are left to fill in.
struct ListResult {
  MutableVectorPtr vector;
  Selection rows;

  ListResult(const Type& type, const KernelCall& call) : vector(make_flat(type, call.size)), rows(call.rows) {
    for (const VectorPtr& argument : call.arguments) rows = not_null(argument, rows);
    if (rows.size() < call.rows.size())
      call.rows.without(rows).for_each([&](std::size_t row) { vector->set_null(row); });
  }
};

void require_room(std::size_t elements) {
  if (elements > most_elements) {
    throw Error(status::limit_exceeded,
                fmt::format("the lists of one batch may hold at most {} values", most_elements));
  }
}

VectorPtr make_lists(const Type& type, const KernelCall& call) {
  const auto length = static_cast<Row>(call.arguments.size());
  const Row count = call.rows.size();
  require_room(std::size_t{length} * count);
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
  const ListResult result(type, call);
  VectorBuilder elements(type.element());
  std::array<Array<ListRef>, 2> copied;
  for (std::size_t side = 0; side < copied.size(); ++side) {
    const Decoded lists = decode(call.arguments[side], result.rows);
    Array<Row> rows;
    result.rows.for_each([&](std::size_t row) {
      const ListRef list = lists.at<ListRef>(row);
      require_room(elements.size() + rows.size() + list.size);
      copied[side].push_back({.offset = static_cast<Row>(elements.size() + rows.size()), .size = list.size});
      for (Row i = 0; i < list.size; ++i) rows.push_back(list.offset + i);
    });
    elements.append(lists.base->children[0], rows);
  }
  Array<Row> order;
  order.reserve(elements.size());
  for (Row i = 0; i < result.rows.size(); ++i) {
    result.vector->data<ListRef>()[result.rows[i]] = {.offset = static_cast<Row>(order.size()),
                                                      .size = copied[0][i].size + copied[1][i].size};
    for (const ListRef part : {copied[0][i], copied[1][i]}) {
      for (Row at = 0; at < part.size; ++at) order.push_back(part.offset + at);
    }
  }
  result.vector->children.push_back(gather(elements.finish(), order));
  return result.vector;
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
      [out = result->data<std::int64_t>(), in = lists->data<ListRef>()](std::size_t row) { out[row] = in[row].size; });
  return result;
}

VectorPtr list_element(const KernelCall& call) {
  const Decoded lists = decode(call.arguments[0], call.rows);
  const Decoded places = decode(call.arguments[1], call.rows);
  const Buffer indices = Buffer::of<Row>(call.size);
  const Selection found = call.rows.filter([&](std::size_t row) {
    if (lists.is_null(row) || places.is_null(row)) return false;
    const ListRef list = lists.at<ListRef>(row);
    const std::int64_t given = places.at<std::int64_t>(row);
    const std::int64_t place = given < 0 ? given + list.size : given;
    indices.as<Row>()[row] = list.offset + static_cast<Row>(place);
    return place >= 0 && place < list.size;
  });
  const Piece piece{.rows = found, .vector = make_dictionary(lists.base->children[0], indices, call.size)};
  return found.size() == call.rows.size() ? piece.vector : assemble(piece.vector->type, call.size, {&piece, 1});
}

BoundFunction bind_element(std::span<const Type> types) { return {make_kernel({}, &list_element), types[0].element()}; }

VectorPtr integer_range(const KernelCall& call) {
  const ListResult result(Type::list(TypeId::Int64), call);
  const Decoded firsts = decode(call.arguments[0], result.rows);
  const Decoded lasts = decode(call.arguments[1], result.rows);
  auto* lists = result.vector->data<ListRef>();
  Row total = 0;
  result.rows.for_each([&](std::size_t row) {
    const std::int64_t first = firsts.at<std::int64_t>(row);
    const std::int64_t last = lasts.at<std::int64_t>(row);
    const __int128 length = std::max<__int128>(static_cast<__int128>(last) - first + 1, 0);
    const bool fits = length <= most_elements - total;
    lists[row] = {.offset = total, .size = fits ? static_cast<Row>(length) : 0};
    total += lists[row].size;
    if (fits) return;
    call.errors.add(row, {status::limit_exceeded, fmt::format("the range from {} to {} is too long", first, last)});
    result.vector->set_null(row);
  });
  const MutableVectorPtr elements = make_flat(TypeId::Int64, total);
  result.rows.for_each([&](std::size_t row) {
    std::int64_t* out = elements->data<std::int64_t>() + lists[row].offset;
    const std::int64_t first = firsts.at<std::int64_t>(row);
    for (Row i = 0; i < lists[row].size; ++i) out[i] = first + i;
  });
  result.vector->children.push_back(elements);
  return result.vector;
}

}  // namespace

void add_list_functions(Library& library) {
  const Type any_list = Type::list(TypeId::Any);
  library.add("list", {}, {{.parameters = {TypeId::Any}, .result = any_list, .bind = bind_list, .variadic = true}});
  library.add("||", {}, {{.parameters = {TypeId::List, TypeId::List}, .result = any_list, .bind = bind_concatenation}});
  library.add("element", {},
              {{.parameters = {TypeId::List, TypeId::Int64}, .result = TypeId::Any, .bind = bind_element}});
  library.add("size", "The number of elements.",
              {{.parameters = {TypeId::List}, .result = TypeId::Int64, .kernel = make_kernel({}, &list_size)}});
  library.add_alias("cardinality", "size");
  library.add("range", "The integers from the first to the second, both included.",
              {{.parameters = {TypeId::Int64, TypeId::Int64},
                .result = Type::list(TypeId::Int64),
                .kernel = make_kernel({.fallible = true}, &integer_range)}});
}

}  // namespace sheaf

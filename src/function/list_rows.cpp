#include "function/list_rows.h"

#include <fmt/format.h>

#include <limits>

#include "function/interruption.h"
#include "vector/builder.h"

namespace sheaf {

VectorPtr ListRows::elements() const {
  return lists_.base ? lists_.base->children[0] : VectorBuilder(type_.element()).finish();
}

VectorPtr ListRows::elements_of(const ElementRun& run) const {
  return make_dictionary(elements(), run.places, run.size);
}

void ListRows::for_each_run(const std::function<void(const ElementRun&)>& visit) const {
  constexpr std::size_t run_size = 8192;
  for (Row begin = 0, end = 0; begin < rows_.size(); begin = end) {
    std::size_t size = 0;
    while (end < rows_.size() && (size == 0 || size + (*this)[rows_[end]].size <= run_size)) {
      size += (*this)[rows_[end++]].size;
    }
    if (size == 0) return;
    Interruption::check();
    const ElementRun run{.rows = rows_.slice(begin, end),
                         .size = static_cast<Row>(size),
                         .places = Buffer::of<Row>(size),
                         .owners = Buffer::of<Row>(size)};
    Row* places = run.places.as<Row>();
    Row* owners = run.owners.as<Row>();
    run.rows.for_each([&](std::size_t row) {
      const ListRef list = (*this)[row];
      for (Row i = 0; i < list.size; ++i) {
        *places++ = list.offset + i;
        *owners++ = static_cast<Row>(row);
      }
    });
    visit(run);
  }
}

void require_list_room(std::size_t elements) {
  constexpr std::size_t most = std::numeric_limits<Row>::max() - 1;
  if (elements > most) {
    throw Error(status::limit_exceeded, fmt::format("the lists of one batch may hold at most {} values", most));
  }
}

Selection rows_without_null(const KernelCall& call) {
  Selection rows = call.rows;
  for (const VectorPtr& argument : call.arguments) {
    if (!rows.empty()) rows = not_null(argument, rows);
  }
  return rows;
}

MutableVectorPtr start_result(const Type& type, const KernelCall& call, const Selection& present) {
  MutableVectorPtr result = make_flat(type, call.size);
  if (present.size() < call.rows.size()) {
    call.rows.without(present).for_each([&](std::size_t row) { result->set_null(row); });
  }
  return result;
}

VectorPtr pick_rows(const VectorPtr& values, const Buffer& rows, Row size) {
  if (values->encoding == Encoding::Constant) return make_constant(values, size);
  return make_dictionary(values, rows, size);
}

VectorPtr pick_or_null(const VectorPtr& values, const Buffer& places, const Selection& found, const KernelCall& call) {
  if (found.empty()) return make_constant(values->type, {}, call.size);
  const Piece piece{.rows = found, .vector = make_dictionary(values, places, call.size)};
  return found.size() == call.rows.size() ? piece.vector : assemble(values->type, call.size, {&piece, 1});
}

VectorPtr make_picked_lists(const KernelCall& call, const Selection& present, const VectorPtr& elements,
                            const std::function<void(std::size_t row, Array<Row>& picked)>& pick) {
  const MutableVectorPtr result = start_result(Type::list(elements->type), call, present);
  Array<Row> picked;
  present.for_each([&](std::size_t row) {
    const auto offset = static_cast<Row>(picked.size());
    pick(row, picked);
    require_list_room(picked.size());
    result->data<ListRef>()[row] = {.offset = offset, .size = static_cast<Row>(picked.size()) - offset};
  });
  result->children.push_back(gather(elements, picked));
  return result;
}

VectorPtr fail_together(const KernelCall& call, const Type& type, const std::function<VectorPtr()>& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (!error.gqlstatus().starts_with("22")) throw;
    call.errors.add(call.rows[0], error);
    return make_constant(type, {}, call.size);
  }
}

}  // namespace sheaf

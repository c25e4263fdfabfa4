#include "function/aggregate_mode.h"

#include <algorithm>
#include <bit>

#include "function/interruption.h"
#include "function/list_rows.h"
#include "function/row_order.h"

namespace sheaf {
namespace {

/// Up to this many, comparing all pairs in vector registers is quicker than hashing.
constexpr Row short_list = 16;

using Lanes = std::int64_t __attribute__((vector_size(32)));
constexpr Row lanes = 4;

/// `values` is readable for `Parts` registers, of which `size` elements count. No branch depends on them.
template <Row Parts>
SHEAF_INLINE std::int64_t mode_of_few(const std::int64_t* values, Row size) {
  Lanes own[Parts];
  Lanes counts[Parts] = {};
  std::memcpy(own, values, sizeof own);
  for (Row other = 0; other < Parts * lanes; ++other) {
    const Lanes value = Lanes{} + values[other];
    const Lanes counted = Lanes{} + static_cast<std::int64_t>(other < size);
    for (Row part = 0; part < Parts; ++part) counts[part] += (own[part] == value) & counted;
  }
  // A lane past the end counts only if it repeats one before, and then it is as good as that one.
  Lanes best = own[0];
  Lanes most = counts[0];
  const auto challenge = [&](const Lanes& value, const Lanes& count) __attribute__((always_inline)) {
    const auto wins = count - (value < best) > most;
    best = wins ? value : best;
    most = wins ? count : most;
  };
  for (Row part = 1; part < Parts; ++part) challenge(own[part], counts[part]);
  challenge(__builtin_shufflevector(best, best, 2, 3, 0, 1), __builtin_shufflevector(most, most, 2, 3, 0, 1));
  challenge(__builtin_shufflevector(best, best, 1, 0, 3, 2), __builtin_shufflevector(most, most, 1, 0, 3, 2));
  return best[0];
}

SHEAF_VECTORIZED std::int64_t mode_of_short(const std::int64_t* values, Row size) {
  return size <= 2 * lanes ? mode_of_few<2>(values, size) : mode_of_few<short_list / lanes>(values, size);
}

class Tally {
 public:
  std::int64_t mode(const std::int64_t* values, Row size) {
    Interruption::check();
    const unsigned bits = std::bit_width(std::size_t{size}) + 1;
    const std::size_t mask = (std::size_t{1} << bits) - 1;
    if (slots_.size() <= mask) slots_.assign(mask + 1, Slot{});
    ++list_;
    std::int64_t best = 0;
    Row most = 0;
    for (Row i = 0; i < size; ++i) {
      const std::int64_t value = values[i];
      std::size_t place = (static_cast<std::uint64_t>(value) * 0x9E3779B97F4A7C15ULL) >> (64 - bits);
      while ((slots_[place].list == list_) & (slots_[place].value != value)) place = (place + 1) & mask;
      Slot& slot = slots_[place];
      const Row count = (slot.list == list_ ? slot.count : 0) + 1;
      slot = {.value = value, .count = count, .list = list_};
      const bool leads = (count > most) | ((count == most) & (value < best));
      best = leads ? value : best;
      most = std::max(most, count);
    }
    return best;
  }

 private:
  /// It is empty unless `list` is the number of the list in hand, so the table needs no clearing.
  struct Slot {
    std::int64_t value = 0;
    Row count = 0;
    Row list = 0;
  };
  Array<Slot> slots_;
  Row list_ = 0;
};

VectorPtr integer_modes(const KernelCall& call, const ListRows& lists, const Vector& elements) {
  const Selection filled = lists.rows().filter([&](std::size_t row) { return lists[row].size != 0; });
  const MutableVectorPtr result = start_result(elements.type, call, filled);
  Tally tally;
  filled.for_each([&, out = result->data<std::int64_t>()](std::size_t row) {
    const ListRef list = lists[row];
    const std::int64_t* values = elements.data<std::int64_t>() + list.offset;
    const bool is_short = list.size <= short_list && elements.size - list.offset >= short_list;
    out[row] = is_short ? mode_of_short(values, list.size) : tally.mode(values, list.size);
  });
  return result;
}

VectorPtr modes(const KernelCall& call) {
  const ListRows lists(call.arguments[0], call.rows);
  const VectorPtr elements = lists.elements();
  if (elements->type.id() == TypeId::Int64 && !elements->validity) return integer_modes(call, lists, *elements);
  const RowOrder order(*elements, *elements);
  const Buffer chosen = Buffer::of<Row>(call.size);
  Array<Row> places;
  const Selection found = lists.rows().filter([&](std::size_t row) {
    Interruption::check();
    places.clear();
    for (Row at = lists[row].offset, end = at + lists[row].size; at < end; ++at) {
      if (!elements->is_null(at)) places.push_back(at);
    }
    std::ranges::sort(places, [&](Row left, Row right) { return order(left, right) < 0; });
    for (std::size_t begin = 0, end = 0, most = 0; begin < places.size(); begin = end) {
      while (end < places.size() && order(places[begin], places[end]) == 0) ++end;
      if (end - begin > most) chosen.as<Row>()[row] = places[begin];
      most = std::max(most, end - begin);
    }
    return !places.empty();
  });
  return pick_or_null(elements, chosen, found, call);
}

BoundFunction bind_mode(std::span<const Type> types) { return {make_kernel({}, &modes), types[0].element()}; }

}  // namespace

void add_list_mode(Library& library) {
  library.add("list_mode", "The commonest element that is not null, and the least of them on a tie.",
              {{.parameters = {TypeId::List}, .result = TypeId::Any, .bind = bind_mode}});
}

}  // namespace sheaf

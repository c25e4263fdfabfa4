#include "procedure/kernel/entry_codec.h"

#include "function/list_rows.h"

namespace sheaf::procedure {

/// Entries on their way down a nested operand. The arrays are parallel.
struct EntryCodec::Pending {
  Array<Row> rows;  ///< In the vector in hand.
  Array<Cell> cells;
  Array<Word> keys;  ///< Empty until a map's keys have been met.

  /// Keeps the entries at `places`, which may repeat, and gives them the rows `new_rows`.
  void pick(std::span<const Row> places, Array<Row> new_rows) {
    const auto pick_from = [&]<class T>(Array<T>& values) {
      if (values.empty()) return;
      Array<T> picked(places.size());
      for (std::size_t i = 0; i < places.size(); ++i) picked[i] = values[places[i]];
      values = std::move(picked);
    };
    pick_from(cells);
    pick_from(keys);
    rows = std::move(new_rows);
  }

  /// Drops the entries at which `flat` is null.
  void drop_nulls(const Vector& flat) {
    if (!flat.validity) return;
    Array<Row> places;
    Array<Row> kept;
    for (Row i = 0; i < rows.size(); ++i) {
      if (flat.is_null(rows[i])) continue;
      places.push_back(i);
      kept.push_back(rows[i]);
    }
    pick(places, std::move(kept));
  }

  /// Makes an entry of each element of the lists.
  void unnest(const Vector& lists) {
    Array<Row> places;
    Array<Row> elements;
    for (Row i = 0; i < rows.size(); ++i) {
      const ListRef list = lists.data<ListRef>()[rows[i]];
      require_list_room(elements.size() + list.size);
      for (Row at = 0; at < list.size; ++at) {
        places.push_back(i);
        elements.push_back(list.offset + at);
      }
    }
    pick(places, std::move(elements));
  }
};

namespace {

bool is_list_of_entries(const AggregatorType& type, const Type& operand) {
  if (operand.id() != TypeId::List || type.kind <= AggregatorKind::Avg) return false;
  if (type.kind >= AggregatorKind::Map) return true;
  return type.element.id() != TypeId::Any && (type.element.id() != TypeId::List || operand == type.result_type());
}

}  // namespace

EntryCodec::EntryCodec(AggregatorType type) : type_(std::move(type)) {
  if (is_keyed()) columns_.emplace_back(type_.element.with_not_null(false));
  const Type input = leaf().input_type();
  if (leaf().kind == AggregatorKind::TopK) {
    for (const Field& field : input.fields()) columns_.emplace_back(field.type);
  } else {
    columns_.emplace_back(input);
  }
}

Updates EntryCodec::encode(const VectorPtr& operand, const Selection& rows, Cells cells, Room& room) {
  const Selection present = not_null(operand, rows);
  if (present.empty()) return {};
  if (width() == 1 && !is_list_of_entries(type_, operand->type)) {
    Decoded values = decode(operand, present);
    const Word* words = columns_[0].encode(values, values.constant ? present.slice(0, 1) : present, room.words);
    room.lender = std::move(values.base);
    return {
        .cells = cells.at(present, room.cells), .words = words, .count = present.size(), .constant = values.constant};
  }
  Pending pending;
  pending.rows.reserve(present.size());
  pending.cells.reserve(present.size());
  present.for_each([&](std::size_t row) {
    pending.rows.push_back(static_cast<Row>(row));
    pending.cells.push_back(cells[row]);
  });
  encode_entries(type_, flatten(operand, present), pending, room);
  room.cells = std::move(pending.cells);
  return {.cells = {.list = room.cells.data()}, .words = room.words.data(), .count = room.cells.size()};
}

void EntryCodec::encode_entries(const AggregatorType& type, const VectorPtr& operand, Pending& pending, Room& room) {
  pending.drop_nulls(*operand);
  if (pending.rows.empty()) return;
  if (is_list_of_entries(type, operand->type)) {
    pending.unnest(*operand);
    return encode_entries(type, operand->children[0], pending, room);
  }
  if (type.kind == AggregatorKind::Map) {
    pending.drop_nulls(*operand->children[0]);
    if (pending.rows.empty()) return;
    const Decoded keys{.base = gather(operand->children[0], pending.rows)};
    const Word* words = columns_[0].encode(keys, Selection::all(keys.base->size), room.words);
    pending.keys.resize(pending.rows.size());
    std::memcpy(pending.keys.data(), words, pending.keys.size() * sizeof(Word));
    return encode_entries(*type.mapped, operand->children[1], pending, room);
  }

  const VectorPtr values = gather(operand, pending.rows);
  const Selection all = Selection::all(values->size);
  const std::size_t stride = width();
  const std::size_t start = is_keyed() ? 1 : 0;
  room.words.assign(values->size * stride, 0);
  for (std::size_t i = 0; i < pending.keys.size(); ++i) room.words[i * stride] = pending.keys[i];
  if (type.kind != AggregatorKind::TopK) return encode_column(start, values, all, room);
  for (std::size_t field = 0; field < values->children.size(); ++field) {
    const Selection present = not_null(values->children[field], all);
    encode_column(start + field, values->children[field], present, room);
    all.without(present).for_each([&](std::size_t row) { room.words[((row + 1) * stride) - 1] |= Word{1} << field; });
  }
}

void EntryCodec::encode_column(std::size_t place, const VectorPtr& values, const Selection& rows, Room& room) {
  if (rows.empty()) return;
  Array<Word> spare;
  const Word* words = columns_[place].encode({.base = values}, rows, spare);
  rows.for_each([&, stride = width(), next = std::size_t{0}](std::size_t row) mutable {
    room.words[(row * stride) + place] = load_word<Word>(words, next++);
  });
}

}  // namespace sheaf::procedure

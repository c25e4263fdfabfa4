#include "procedure/kernel/block_runner.h"

#include "function/interruption.h"
#include "vector/builder.h"

namespace sheaf::procedure {
namespace {

/// Whether a row is its bytes in `values` and nothing else.
bool is_fixed(const Type& type) { return is_primitive(type) && !has_string_layout(type.id()) && !is_zoned(type.id()); }

/// `rows` without `part`, which lies within them.
Selection rest_of(const Selection& rows, const Selection& part) {
  if (part.empty()) return rows;
  return part.size() == rows.size() ? Selection() : rows.without(part);
}

template <class T>
void copy_rows(const Decoded& from, const Selection& rows, Vector& to) {
  T* out = to.data<T>();
  const T* in = from.base->data<T>();
  if (from.is_flat()) {
    rows.for_each([=](std::size_t row) { std::memcpy(out + row, in + row, sizeof(T)); });
  } else {
    rows.for_each([&](std::size_t row) { std::memcpy(out + row, in + from.index(row), sizeof(T)); });
  }
}

/// The selected rows in a vector that shares nothing that could change: a column may be a view of an aggregator.
VectorPtr detached(const VectorPtr& values, const Selection& rows) {
  if (!is_fixed(values->type)) {
    VectorBuilder builder(values->type);
    builder.append(values, rows);
    return builder.finish();
  }
  const VectorPtr flat = flatten(values, rows);
  if (!rows.is_dense() || flat->validity) return gather(flat, {rows.to_buffer().as<Row>(), rows.size()});
  const MutableVectorPtr copy = make_flat(flat->type, rows.size());
  const std::size_t width = value_width(flat->type.id());
  std::memcpy(copy->data<char>(), flat->data<char>() + (rows.begin_row() * width), rows.size() * width);
  return copy;
}

}  // namespace

void BlockRunner::run(const Selection& rows, Effects& effects) {
  effects_ = &effects;
  Selection continued;
  run(frame.program().body(), rows, continued);
}

Selection BlockRunner::run(std::span<const Instruction> block, Selection rows, Selection& continued) {
  for (const Instruction& instruction : block) {
    if (rows.empty()) break;
    switch (instruction.action) {
      case Action::SetLocal:
        set_local(instruction, rows);
        break;
      case Action::Combine:
      case Action::Assign:
      case Action::Clear:
        update(instruction, rows);
        break;
      case Action::If:
        rows = branch(instruction, rows, continued);
        break;
      case Action::While:
        repeat(instruction, rows);
        break;
      case Action::Continue:
        continued = continued.merged(rows);
        return {};
      case Action::Break:
        return {};
      case Action::Export:
        export_rows(instruction, rows);
        break;
      case Action::Log:
        log(instruction, rows);
        break;
    }
  }
  return rows;
}

Selection BlockRunner::branch(const Instruction& instruction, const Selection& rows, Selection& continued) {
  Selection undecided = rows;
  Selection through;
  for (std::size_t i = 0; i < instruction.blocks.size() && !undecided.empty(); ++i) {
    const Selection chosen = i < instruction.values.size() ? frame.select(instruction.values[i], undecided) : undecided;
    const Selection ended = run(instruction.blocks[i], chosen, continued);
    if (instruction.may_leave) through = through.merged(ended);
    if (instruction.may_leave || i + 1 < instruction.blocks.size()) undecided = rest_of(undecided, chosen);
  }
  return instruction.may_leave ? through.merged(undecided) : rows;
}

// Every row that enters a loop goes on after it, so those that break out need only be dropped.
void BlockRunner::repeat(const Instruction& instruction, Selection rows) {
  while (!(rows = frame.select(instruction.values[0], rows)).empty()) {
    Interruption::check();
    Selection continued;
    rows = run(instruction.blocks[0], rows, continued);
    if (!continued.empty()) rows = rows.merged(continued);
  }
}

void BlockRunner::set_local(const Instruction& instruction, const Selection& rows) {
  const VectorPtr values = frame.evaluate(instruction.values[0], rows);
  const Type& type = frame.program().sources()[instruction.target].type;
  const VectorPtr& held = frame.provided(instruction.target);
  if (!is_fixed(type)) {
    std::vector<Piece> pieces{{.rows = rows, .vector = values}};
    if (Selection others = rest_of(Selection::all(frame.rows()), rows); held && !others.empty()) {
      pieces.push_back({.rows = std::move(others), .vector = held});
    }
    return frame.provide(instruction.target, assemble(type, frame.rows(), pieces));
  }
  // The vector is this local's alone, and changes in place, so that a loop costs only the rows that are still in it.
  if (!held) frame.provide(instruction.target, make_flat(type, frame.rows()));
  if (values == held) return;
  Vector& local = *std::const_pointer_cast<Vector>(held);
  const Selection present = not_null(values, rows);
  if (!present.empty()) {
    const Decoded from = decode(values, present);
    switch (value_width(type.id())) {
      case 1:
        copy_rows<std::uint8_t>(from, present, local);
        break;
      case sizeof(std::int32_t):
        copy_rows<std::int32_t>(from, present, local);
        break;
      default:
        copy_rows<Word>(from, present, local);
    }
  }
  if (local.validity) present.for_each([bits = local.mutable_valid_bits()](std::size_t row) { set_bit(bits, row); });
  rest_of(rows, present).for_each([&](std::size_t row) { local.set_null(row); });
}

void BlockRunner::update(const Instruction& instruction, const Selection& rows) {
  const AggregatorVariable& variable = *instruction.aggregator;
  const VectorPtr nodes = instruction.node ? frame.evaluate(*instruction.node, rows) : nullptr;
  const VectorPtr operand = instruction.values.empty() ? nullptr : frame.evaluate(instruction.values[0], rows);
  if (instruction.at_once) {
    return variable.update(instruction.action, operand, rows, frame.cells(*instruction.end), room_, instruction.span);
  }
  try {
    Updates updates;
    Word reduced = 0;
    if (instruction.end) {
      updates = variable.codec->encode(operand, rows, frame.cells(*instruction.end), room_);
    } else if (nodes) {
      cells_.resize(frame.rows());
      const Selection present = frame.program().variables().topology.find_cells(nodes, rows, cells_.data());
      updates = variable.codec->encode(operand, present, {.list = cells_.data()}, room_);
    } else if (variable.type().is_plain()) {
      updates = variable.codec->encode(operand, rows, {}, room_);
      if (updates.count == 0) return;
      reduced = variable.current->reduce(updates);
      updates = {.words = &reduced, .count = 1};
    } else {
      cells_.assign(frame.rows(), 0);
      updates = variable.codec->encode(operand, rows, {.list = cells_.data()}, room_);
    }
    effects_->combine(instruction.target, updates, variable.codec->width(), instruction.span);
  } catch (const Error& error) {
    throw located(error, instruction.span);
  }
}

void BlockRunner::export_rows(const Instruction& instruction, const Selection& rows) {
  Chunk chunk{.size = rows.size()};
  for (const FormulaId value : instruction.values) chunk.columns.push_back(detached(frame.evaluate(value, rows), rows));
  effects_->exports.push_back({.table = instruction.target, .rows = std::move(chunk)});
}

void BlockRunner::log(const Instruction& instruction, const Selection& rows) {
  std::vector<VectorPtr> parts;
  for (const FormulaId value : instruction.values) parts.push_back(frame.evaluate(value, rows));
  rows.for_each([&](std::size_t row) {
    std::string text;
    for (const VectorPtr& part : parts) text += value_at(*part, static_cast<Row>(row)).to_string();
    if (instruction.level == "fatal") throw Error(status::procedure_failed, std::move(text), instruction.span);
    effects_->messages.push_back({.level = instruction.level, .text = {text.begin(), text.end()}});
  });
}

}  // namespace sheaf::procedure

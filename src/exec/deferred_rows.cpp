#include "exec/deferred_rows.h"

#include <algorithm>

#include "collection/hash_partitions.h"
#include "exec/row_operators.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

struct Shape {
  struct Binding {
    Slot slot;
    LevelId level;
    Type type;
    bool operator==(const Binding&) const = default;
  };

  explicit Shape(const Batch& batch) {
    for (const Level& level : batch.levels) parents.push_back(level.parent);
    for (Slot slot = 0; slot < batch.columns.size(); ++slot) {
      const Column& column = batch.columns[slot];
      if (column.vector) bindings.push_back({.slot = slot, .level = column.level, .type = column.vector->type});
    }
  }
  bool operator==(const Shape&) const = default;

  [[nodiscard]] std::size_t column_of(Slot slot) const {
    return static_cast<std::size_t>(std::ranges::find(bindings, slot, &Binding::slot) - bindings.begin());
  }

  std::vector<LevelId> parents;
  std::vector<Binding> bindings;
};

VectorPtr weights_of(const Level& level) {
  if (level.weights) return make_flat(TypeId::Int64, level.size, level.weights);
  return make_constant(TypeId::Int64, std::int64_t{1}, level.size);
}

}  // namespace

/// The batches that bind the same slots to the same types. A filter may drop unused slots from some batches only.
struct DeferredRows::Layout {
  Shape shape;
  HashPartitions stored;  ///< A column for each binding, and the weights.
  OperatorPlanPtr flatten_plan;
  std::unique_ptr<Operator> flatten;
  std::vector<VectorBuilder> buffer;
  std::size_t buffered_bytes = 0;
};

DeferredRows::DeferredRows(Lane& lane, std::vector<Slot> keys, std::size_t parts, std::size_t buffer_bytes)
    : lane_(lane), rising_(lane.rising), keys_(std::move(keys)), parts_(parts), buffer_bytes_(buffer_bytes) {}

DeferredRows::~DeferredRows() = default;

void DeferredRows::consume(Batch&& input) {
  Shape shape(input);
  const auto known = std::ranges::find_if(layouts_, [&](const auto& layout) { return layout->shape == shape; });
  if (known != layouts_.end()) {
    input_layout_ = known->get();
  } else {
    std::vector<std::size_t> keys;
    for (const Slot key : keys_) keys.push_back(shape.column_of(key));
    auto layout =
        std::make_unique<Layout>(std::move(shape), HashPartitions(*lane_.execution.spill, std::move(keys), parts_));
    FlattenSpec flatten{.slots = {}, .keep_weights = true};
    for (const Shape::Binding& binding : layout->shape.bindings) {
      flatten.slots.push_back(binding.slot);
      layout->buffer.emplace_back(binding.type);
    }
    layout->buffer.emplace_back(TypeId::Int64);
    layout->flatten_plan = make_operator(std::move(flatten));
    layout->flatten = layout->flatten_plan->instantiate(lane_);
    input_layout_ = layouts_.emplace_back(std::move(layout)).get();
  }
  input_layout_->flatten->consume(std::move(input));
}

bool DeferredRows::store() {
  Layout& layout = *input_layout_;
  Batch flat;
  const Step step = layout.flatten->produce(flat);
  if (step != Step::NeedsInput && !flat.empty()) {
    const Level& level = flat.levels[root_level];
    for (std::size_t column = 0; column < layout.buffer.size(); ++column) {
      const VectorPtr values = column < layout.shape.bindings.size()
                                   ? flat.columns[layout.shape.bindings[column].slot].vector
                                   : weights_of(level);
      layout.buffer[column].append(values, level.active);
      layout.buffered_bytes += footprint(values, level.active);
    }
    if (layout.buffered_bytes >= buffer_bytes_) write(layout);
  }
  return step == Step::Output;
}

void DeferredRows::write(Layout& layout) {
  Chunk chunk{.size = layout.buffer.back().size(), .columns = {}};
  for (VectorBuilder& column : layout.buffer) chunk.columns.push_back(column.finish());
  layout.stored.add(chunk);
  layout.buffered_bytes = 0;
}

void DeferredRows::flush() {
  for (const auto& layout : layouts_) write(*layout);
}

bool DeferredRows::has_rows(std::size_t part) const {
  return std::ranges::any_of(layouts_, [&](const auto& layout) { return !layout->stored.parts[part].empty(); });
}

void DeferredRows::rewind(std::size_t part) {
  part_ = part;
  layout_ = next_chunk_ = row_ = 0;
  chunk_ = {};
}

Row DeferredRows::next_batch_size(const Layout& layout) const {
  const Row most = std::min(lane_.execution.batch_size, chunk_.size - row_);
  const std::size_t column = rising_ ? layout.shape.column_of(*rising_) : layout.shape.bindings.size();
  if (column == layout.shape.bindings.size()) return most;
  const auto* numbers = chunk_.columns[column]->data<std::int64_t>() + row_;
  return static_cast<Row>(std::is_sorted_until(numbers, numbers + most) - numbers);
}

bool DeferredRows::read(Batch& output) {
  while (row_ == chunk_.size) {
    if (layout_ == layouts_.size()) return false;
    const StoredChunks& chunks = layouts_[layout_]->stored.parts[part_];
    if (next_chunk_ == chunks.size()) {
      ++layout_;
      next_chunk_ = 0;
    } else {
      chunk_ = chunks[next_chunk_++].load();
      row_ = 0;
    }
  }
  const Shape& shape = layouts_[layout_]->shape;
  const Row size = next_batch_size(*layouts_[layout_]);
  const Row first = std::exchange(row_, row_ + size);
  output = Batch::of_rows(size, lane_.execution.slot_count);
  const Buffer same_rows = Selection::all(size).to_buffer();
  for (const LevelId parent : std::span(shape.parents).subspan(1)) output.add_level(parent, size, same_rows);
  for (std::size_t column = 0; column < shape.bindings.size(); ++column) {
    const Shape::Binding& binding = shape.bindings[column];
    output.columns[binding.slot] = {.vector = flatten(make_slice(chunk_.columns[column], first, size)),
                                    .level = binding.level};
  }
  const std::span weights(chunk_.columns.back()->data<Weight>() + first, size);
  if (std::ranges::any_of(weights, [](Weight weight) { return weight != 1; })) {
    output.levels[root_level].weights = chunk_.columns.back()->values.from_byte(first * sizeof(Weight));
  }
  return true;
}

void DeferredRows::clear() {
  layouts_.clear();
  rewind(0);
}

}  // namespace sheaf

#include "exec/path/results.h"

#include <numeric>
#include <utility>

#include "exec/path/search_graph.h"

namespace sheaf::paths {

Results::Results(const SearchSpec& spec, Row batch_size)
    : spec_(spec),
      batch_size_(batch_size),
      capacity_(spec.lists_paths() ? std::min(batch_size, first_listed) : batch_size),
      lists_paths_(spec.lists_paths()),
      wants_one_(spec.wants_one()),
      has_length_(!lists_paths_ && !spec.outputs.empty()),
      values_(*spec.program, lists_paths_ ? std::span(spec.outputs) : std::span<const Output>()) {}

void Results::start(const ElementId* sources, Row rows, Decoded found) {
  sources_ = sources;
  found_ = std::move(found);
  drops_closed_ = spec_.closed_walks != ClosedWalks::Keep;
  lost_closed_.clear();
  if (wants_one_) answered_.assign(rows, 0);
}

bool Results::drops(Row row, ElementId target, std::uint64_t length) {
  if (!drops_closed_ || length == 0 || target != sources_[row]) return false;
  if (lost_closed_.empty() || lost_closed_.back() != row) lost_closed_.push_back(row);
  return true;
}

Array<Row> Results::keep_closed_walks() {
  drops_closed_ = false;
  return std::exchange(lost_closed_, {});
}

Row Results::open(Row row) {
  constexpr std::size_t nodes_per_row = 32;
  if (size_ != 0 &&
      (size_ == room_ || row < parents_.as<Row>()[size_ - 1] || values_.nodes() > nodes_per_row * batch_size_)) {
    seal();
  }
  if (room_ == 0) {
    room_ = std::exchange(capacity_, std::min(2 * capacity_, batch_size_));
    parents_ = Buffer::of<Row>(room_);
    if (spec_.target) targets_ = Buffer::of<ElementId>(room_);
    if (has_length_) lengths_ = Buffer::of<std::uint64_t>(room_);
  }
  if (wants_one_) answered_[row] = 1;
  return room_ - size_;
}

void Results::add_path(Row row, std::span<const Leg> legs) {
  if (!lists_paths_) return add(row, legs.back().node, legs.size() - 1, 1);
  if (drops(row, legs.back().node, legs.size() - 1)) return;
  open(row);
  values_.add(legs);
  if (spec_.target) targets_.as<ElementId>()[size_] = legs.back().node;
  parents_.as<Row>()[size_++] = row;
}

void Results::add(Row row, ElementId target, std::uint64_t length, Weight weight) {
  if (drops(row, target, length)) return;
  if (!spec_.target && size_ != 0 && parents_.as<Row>()[size_ - 1] == row &&
      (!has_length_ || lengths_.as<std::uint64_t>()[size_ - 1] == length)) {
    // It differs from the last result in nothing that is read.
    --size_;
    weight = add_weights(weight, weighted_ ? weights_.as<Weight>()[size_] : 1);
  } else {
    open(row);
  }
  if (weight != 1 && !weighted_ && spec_.counts_matter) {
    weighted_ = true;
    weights_ = Buffer::of<Weight>(room_);
    std::fill_n(weights_.as<Weight>(), size_, 1);
  }
  if (weighted_) weights_.as<Weight>()[size_] = weight;
  if (spec_.target) targets_.as<ElementId>()[size_] = target;
  if (has_length_) lengths_.as<std::uint64_t>()[size_] = length;
  parents_.as<Row>()[size_++] = row;
}

void Results::add_count(Row row, std::uint64_t length, Weight weight) {
  if (weight != 0) add(row, 0, length, weight);
}

void Results::add_all(Row row, TableId table, std::span<const Row> targets, std::uint64_t length,
                      const Weight* weights) {
  const bool may_close = drops_closed_ && table == table_of(sources_[row]);
  if ((weights != nullptr && (spec_.target || may_close)) ||
      (may_close && std::ranges::contains(targets, row_of(sources_[row])))) {
    for (std::size_t i = 0; i < targets.size(); ++i) {
      add(row, element_id(table, targets[i]), length, weights != nullptr ? weights[i] : 1);
    }
    return;
  }
  if (!spec_.target) {
    const Weight total = weights != nullptr ? std::accumulate(weights, weights + targets.size(), Weight{0}, add_weights)
                                            : targets.size();
    if (total != 0) add(row, element_id(table, targets[0]), length, total);
    return;
  }
  while (!targets.empty()) {
    const auto count = static_cast<Row>(std::min<std::size_t>(open(row), targets.size()));
    widen_rows(targets.data(), count, table, targets_.as<ElementId>() + size_);
    std::fill_n(parents_.as<Row>() + size_, count, row);
    if (weighted_) std::fill_n(weights_.as<Weight>() + size_, count, 1);
    if (has_length_) std::fill_n(lengths_.as<std::uint64_t>() + size_, count, length);
    size_ += count;
    targets = targets.subspan(count);
  }
}

void Results::note_work(std::uint64_t amount) {
  constexpr std::uint64_t work_worth_a_batch = 1U << 18U;
  work_ += amount;
  if (work_ > work_worth_a_batch) seal();
}

void Results::seal() {
  work_ = 0;
  if (size_ == 0) return;
  Piece& piece = sealed_.emplace_back(size_, std::move(parents_), weighted_ ? std::move(weights_) : Buffer());
  if (spec_.target) piece.targets = make_flat(TypeId::Node, size_, std::move(targets_));
  if (lists_paths_) piece.outputs = values_.finish();
  if (has_length_) piece.outputs.assign(spec_.outputs.size(), make_flat(TypeId::Int64, size_, std::move(lengths_)));
  size_ = room_ = 0;
  weighted_ = false;
}

Results::Piece Results::take() {
  Piece piece = std::move(sealed_.front());
  sealed_.pop_front();
  return piece;
}

}  // namespace sheaf::paths

#include "exec/index_lookup.h"

#include <algorithm>

#include "graph/pushdown.h"

namespace sheaf {
namespace {

/// Searches once for each input row and source, and hands the elements out a batch at a time.
class IndexLookup final : public Operator {
 public:
  IndexLookup(const IndexLookupSpec& spec, Lane& lane) : spec_(spec), execution_(lane.execution) {}

  void consume(Batch&& input) override {
    input_ = std::move(input);
    const Selection& rows = input_.levels[spec_.level].active;
    const auto column = [&](Slot slot) { return input_.column_at(slot, spec_.level, rows); };
    equal_.clear();
    for (const Slot slot : spec_.equal) equal_.push_back(column(slot));
    if (spec_.lower) lower_ = column(spec_.lower->value);
    if (spec_.upper) upper_ = column(spec_.upper->value);
    searches_ = std::uint64_t{rows.size()} * spec_.sources.size();
    next_search_ = 0;
    ahead_.clear();
  }

  Step produce(Batch& output) override {
    const Row limit = execution_.batch_size;
    for (Row searched = 0; made_.parents.size() < limit && searched < limit && !is_used_up();) {
      if (taken_ < found_.size()) {
        take(static_cast<Row>(std::min(limit - made_.parents.size(), found_.size() - taken_)));
      } else {
        search();
        ++searched;
      }
    }
    const bool last = is_used_up();
    if (last && made_.parents.empty()) return Step::NeedsInput;

    Made made = std::exchange(made_, {});
    const auto size = static_cast<Row>(made.parents.size());
    output = last ? std::move(input_) : input_;
    const LevelId level = output.add_level(spec_.level, size, padded(std::move(made.parents)));
    const auto bind = [&](Slot slot, TypeId kind, Array<ElementId>& ids) {
      output.columns[slot] = {.vector = make_flat(kind, size, padded(std::move(ids))), .level = level};
    };
    bind(spec_.element, spec_.kind, made.elements);
    if (spec_.kind == TypeId::Edge) {
      bind(spec_.from, TypeId::Node, made.from);
      bind(spec_.to, TypeId::Node, made.to);
    }
    return last ? Step::LastOutput : Step::Output;
  }

 private:
  struct Made {
    Array<Row> parents;
    Array<ElementId> elements;
    Array<ElementId> from;
    Array<ElementId> to;
  };

  template <class T>
  static Buffer padded(Array<T> values) {
    Buffer buffer = Buffer::of<T>(values.size());
    std::ranges::copy(values, buffer.as<T>());
    return buffer;
  }

  [[nodiscard]] bool is_used_up() const { return next_search_ == searches_ && taken_ == found_.size(); }

  const IndexRange& range_of(Row parent) {
    range_.equal.clear();
    for (const VectorPtr& values : equal_) range_.equal.push_back(value_at(*values, parent));
    if (spec_.lower) range_.lower = {.value = value_at(*lower_, parent), .inclusive = spec_.lower->inclusive};
    if (spec_.upper) range_.upper = {.value = value_at(*upper_, parent), .inclusive = spec_.upper->inclusive};
    return range_;
  }

  /// Another process searches for many rows in one request.
  void search_there(const Pushdown& service, std::size_t source, const Selection& parents) {
    ahead_.resize(spec_.sources.size());
    std::vector<Array<Row>>& ahead = ahead_[source];
    if (ahead.empty()) {
      std::vector<IndexRange> ranges;
      parents.for_each([&](std::size_t parent) { ranges.push_back(range_of(static_cast<Row>(parent))); });
      ahead = service.find_ranges(spec_.kind, spec_.sources[source].table, spec_.sources[source].index, ranges);
      std::ranges::reverse(ahead);
    }
    spare_ = std::move(ahead.back());
    ahead.pop_back();
  }

  void search() {
    const Selection& parents = input_.levels[spec_.level].active;
    const auto position = static_cast<Row>(next_search_ / spec_.sources.size());
    const Row parent = parents[position];
    const IndexLookupSpec::Source& source = spec_.sources[next_search_ % spec_.sources.size()];
    spare_.clear();
    if (const Pushdown* service = execution_.graph.pushdown()) {
      search_there(*service, next_search_ % spec_.sources.size(), parents.slice(position, parents.size()));
    } else {
      execution_.graph.find_indexed(spec_.kind, source.table, source.index, range_of(parent), spare_);
    }
    // In the order of a scan, later reads go through memory one way.
    if (!std::ranges::is_sorted(spare_)) std::ranges::sort(spare_);
    found_.swap(spare_);
    taken_ = 0;
    parent_ = parent;
    source_ = &source;
    ++next_search_;
  }

  void take(Row count) {
    ids_.resize(count);
    for (Row i = 0; i < count; ++i) ids_[i] = element_id(source_->table, found_[taken_ + i]);
    if (spec_.kind == TypeId::Edge) {
      take_edges(count);
    } else {
      made_.elements.insert(made_.elements.end(), ids_.begin(), ids_.end());
    }
    made_.parents.resize(made_.elements.size(), parent_);
    taken_ += count;
  }

  void take_edges(Row count) {
    const Hop& hop = source_->hop;
    Array<Row> from(count);
    Array<Row> to(count);
    const Selection all = Selection::all(count);
    execution_.graph.read_end_points(hop.edges, {.ids = ids_.data(), .selected = all, .size = count}, from.data(),
                                     to.data());
    if (hop.direction == Direction::Backward) from.swap(to);
    for (Row i = 0; i < count; ++i) {
      if (hop.skip_loops && hop.from == hop.to && from[i] == to[i]) continue;
      made_.elements.push_back(ids_[i]);
      made_.from.push_back(element_id(hop.from, from[i]));
      made_.to.push_back(element_id(hop.to, to[i]));
    }
  }

  const IndexLookupSpec& spec_;
  Execution& execution_;

  Batch input_;
  std::vector<VectorPtr> equal_;
  VectorPtr lower_;
  VectorPtr upper_;
  std::uint64_t searches_ = 0;
  std::uint64_t next_search_ = 0;

  // The last search.
  Row parent_ = 0;
  const IndexLookupSpec::Source* source_ = nullptr;
  Array<Row> found_;
  std::size_t taken_ = 0;

  Made made_;                                   // It outlasts a call that meets NotReady.
  std::vector<std::vector<Array<Row>>> ahead_;  // By source, what is found for the next input rows, the last first.
  IndexRange range_;
  Array<Row> spare_;
  Array<ElementId> ids_;
};

}  // namespace

OperatorPlanPtr make_operator(IndexLookupSpec spec) { return plan_of<IndexLookup>(std::move(spec)); }

}  // namespace sheaf

#include "virtual/edge_end.h"

#include <fmt/ranges.h>

#include <numeric>

#include "vector/exact_value.h"
#include "virtual/csr.h"

namespace sheaf::virt {
namespace {

using Match = EndModel::Match;

constexpr std::size_t links_in_budget = 16;
/// Until this many statements have used a join, those that want few of its rows work out just those.
constexpr std::uint64_t uses_worth_a_link = 3;

/// A join without columns is one on a constant.
std::vector<ExprPtr> or_constant(const std::vector<ExprPtr>& key) {
  return key.empty() ? std::vector{make_literal(std::int64_t{0})} : key;
}

SHEAF_VECTORIZED RowRange span_of(const ElementId* ids, const Selection& selected) {
  Row least = no_row;
  Row greatest = 0;
  selected.for_each([&](std::size_t at) {
    least = std::min(least, row_of(ids[at]));
    greatest = std::max(greatest, row_of(ids[at]));
  });
  return {least, greatest + 1};
}

std::optional<RowRange> window_of(const ElementRows& rows) {
  constexpr std::size_t most_rows_between = 4;
  if (rows.selected.empty()) return RowRange{};
  const Row first = row_of(rows.ids[rows.selected[0]]);
  if (rows.consecutive) return RowRange{first, first + rows.selected.size()};
  const RowRange span = span_of(rows.ids, rows.selected);
  if (span.size() > most_rows_between * std::max(step_rows, rows.selected.size())) return std::nullopt;
  return span;
}

}  // namespace

EdgeEnd::EdgeEnd(const Relation& edges, const EndModel& model, const std::deque<Nodes>& nodes, IndexCache& cache,
                 const WorkContext& work)
    : edges_(edges),
      model_(model),
      nodes_(nodes[model.nodes]),
      work_(work),
      child_(or_constant(model.child)),
      keys_(find_keys(cache)),
      to_one_(model.match != Match::Every || keys_->is_unique()),
      keeps_link_(edges.table->rows() * sizeof(Row) <= cache.memory_limit() / links_in_budget),
      link_(cache, describe(nodes), tables(nodes)) {
  for (const TableId rival : model.rivals) rivals_.push_back(&nodes[rival]);
}

const Keys* EdgeEnd::find_keys(IndexCache& cache) {
  if (model_.match == Match::SameRow) {
    check(&nodes_.table() == edges_.table.get(), "an edge and its own node are in different tables");
    return nullptr;
  }
  const Keys* keys = nodes_.keys();
  if (model_.match != Match::Key) {
    check(nodes_.model().keep_min.empty(), "nodes that keep the least of each key are joined on other columns");
    KeySpec spec{.rows = nodes_.model().rows, .key = or_constant(model_.parent)};
    if (model_.match == Match::Least) spec.order = or_constant(model_.order);
    keys = &own_keys_.emplace(std::move(spec), std::nullopt, cache, work_);
  }
  check(keys != nullptr && keys->spec().key.size() == child_.size(), "the sides of a join differ in their columns");
  return keys;
}

std::string EdgeEnd::describe(const std::deque<Nodes>& nodes) const {
  if (is_same_row()) return fmt::format("link {} in {}", fingerprint(edges_), nodes_.name());
  std::string text = fmt::format("link {}{} to {}", fingerprint(edges_), fingerprint(child_), keys_->name());
  for (const TableId rival : model_.rivals) text += " not " + nodes[rival].keys()->name();
  return text;
}

IndexCache::Tables EdgeEnd::tables(const std::deque<Nodes>& nodes) const {
  IndexCache::Tables all{edges_.table, nodes_.model().rows.table};
  for (const TableId rival : model_.rivals) all.emplace_back(nodes[rival].model().rows.table);
  return all;
}

void EdgeEnd::resolve(RowRange rows, Row* found) const {
  work_.cancellation.check();
  const Selection live = live_rows(edges_, rows);
  if (live.size() != rows.size() || is_same_row()) std::fill_n(found, rows.size(), no_row);
  if (live.empty()) return;
  if (is_same_row()) {
    Array<ElementId> ids(rows.size());
    std::ranges::iota(ids, ElementId{rows.begin});
    nodes_.without_holes({.ids = ids.data(), .selected = live, .size = rows.size(), .consecutive = live.is_dense()})
        .for_each([&](std::size_t at) { found[at] = rows.begin + static_cast<Row>(at); });
    return;
  }
  std::vector<VectorPtr> key;
  for (const ExprPtr& part : child_) key.push_back(read_once(*edges_.table, *part, rows, live));
  look_up(key, live, found);
}

/// The other rows of the window are given no node.
EdgeEnd::Found EdgeEnd::find_few(const ElementRows& rows, RowRange window) const {
  const Selection live = live_rows(edges_, rows);
  const Buffer nodes = Buffer::of<Row>(window.size());
  std::fill_n(nodes.as<Row>(), window.size(), no_row);
  if (!live.empty()) {
    std::vector<VectorPtr> key;
    for (const ExprPtr& part : child_) {
      key.push_back(read(*edges_.table, *part, {.ids = rows.ids, .selected = live, .size = rows.size}));
    }
    Array<Row> found(rows.size);
    look_up(key, live, found.data());
    live.for_each([&](std::size_t at) { nodes.as<Row>()[row_of(rows.ids[at]) - window.begin] = found[at]; });
  }
  return {.by_row = indexed_from(nodes.as<Row>(), window.begin), .owner = nodes.owner(), .window = window};
}

void EdgeEnd::look_up(std::span<const VectorPtr> key, const Selection& rows, Row* found) const {
  keys_->find(key, rows, found);
  if (rivals_.empty()) return;
  const Selection matched = rows.filter([=](std::size_t at) { return found[at] != no_row; });
  Array<Row> twins(rows.end_row());
  for (const Nodes* rival : rivals_) {
    rival->keys()->find(key, matched, twins.data());
    const Selection both = matched.filter([&](std::size_t at) { return twins[at] != no_row; });
    if (both.empty()) continue;
    std::vector<std::string> parts;
    for (const VectorPtr& part : key) parts.push_back(show_value(value_at(*part, both[0])));
    throw Error(status::key_violation,
                fmt::format("{}: the key {} is ambiguous: {} and {} both have it", edges_.table->name(),
                            fmt::join(parts, ", "), nodes_.table().name(), rival->table().name()),
                std::nullopt, "give SOURCE and DESTINATION labels that only one of the tables has");
  }
}

EdgeEnd::Found EdgeEnd::find(const ElementRows& rows) const {
  const std::shared_ptr<Link> link = link_.get();
  if (link->is_full() && !link->has_gaps()) {
    return {.by_row = link->nodes().as<Row>(), .owner = link, .may_have_gaps = false};
  }
  const std::optional<RowRange> window = window_of(rows);
  if (window && !link->is_filled(*window)) {
    const Row blocks = std::max(window->size(), std::min(step_rows, edges_.table->rows()));
    const bool are_few = rows.selected.size() < blocks / rows_worth_a_block && !is_same_row() && !rows.consecutive;
    if (are_few && (!keeps_link_ || link->uses < uses_worth_a_link)) return find_few(rows, *window);
    if (!keeps_link_) {
      const Buffer nodes = Buffer::of<Row>(window->size());
      for_each_step(*window, [&](RowRange step) { resolve(step, nodes.as<Row>() + (step.begin - window->begin)); });
      return {.by_row = indexed_from(nodes.as<Row>(), window->begin),
              .owner = nodes.owner(),
              .may_have_gaps = has_gap(nodes.as<Row>(), window->size()),
              .window = window};
    }
  }
  link->open(edges_.table->rows(), work_);
  const Link::Fill fill = [this](RowRange range, Row* found) { resolve(range, found); };
  if (window) {
    link->fill(*window, fill);
  } else if (!link->is_full()) {
    link->fill(rows, fill);
  }
  return {.by_row = link->nodes().as<Row>(), .owner = link, .may_have_gaps = link->has_gaps(), .window = window};
}

EdgeEnd::Found EdgeEnd::find_all(const Crew& crew) const {
  const std::shared_ptr<Link> link = keeps_link_ ? link_.get() : std::make_shared<Link>();
  link->open(edges_.table->rows(), work_);
  link->fill_all(crew, [this](RowRange range, Row* found) { resolve(range, found); });
  return {.by_row = link->nodes().as<Row>(), .owner = link, .may_have_gaps = link->has_gaps()};
}

EdgeEnd::Progress EdgeEnd::progress() const {
  const std::shared_ptr<const Link> link = link_.peek();
  const bool has_link = is_same_row() || (link && link->is_mostly_full());
  return {.has_keys = has_link || keys_->is_built(), .has_link = has_link, .uses = link ? link->uses.load() : 0};
}

bool EdgeEnd::is_complete() const {
  const std::shared_ptr<const Link> link = link_.peek();
  return keeps_link_ && link && link->is_full() && !link->has_gaps();
}

void EdgeEnd::release() const {
  link_.release();
  if (own_keys_) own_keys_->release();
}

}  // namespace sheaf::virt

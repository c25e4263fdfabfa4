#include "virtual/edges.h"

#include <fmt/format.h>

#include "virtual/csr.h"

namespace sheaf::virt {

class WholeAdjacency final : public Index {
 public:
  SharedBuild build;
  Csr csr;
};

/// Each edge's row and nodes.
class Pairs final : public Index {
 public:
  SharedBuild build;
  Array<Row> rows;
  Array<Row> sources;
  Array<Row> destinations;
};

namespace {

/// The nodes that each row finds at one end.
class Matches {
 public:
  Matches(const EdgeEnd& end, const Crew& crew)
      : first_(end.find_all(crew)), chains_(end.is_to_one() ? nullptr : end.keys()->whole()) {}

  template <class Visit>
  void for_each(Row row, Visit visit) const {
    for (Row node = first_.by_row[row]; node != no_row; node = chains_ ? chains_->next(node) : no_row) visit(node);
  }
  [[nodiscard]] std::uint64_t count(Row row) const {
    std::uint64_t nodes = 0;
    for_each(row, [&](Row /*node*/) { ++nodes; });
    return nodes;
  }

 private:
  EdgeEnd::Found first_;
  std::shared_ptr<const KeyTable> chains_;
};

void gather_rows(const ElementRows& edges, const Row* by_edge, Row* out) {
  edges.selected.for_each([&](std::size_t at) { out[at] = by_edge[row_of(edges.ids[at])]; });
}

bool has_gap_at(const EdgeEnd::Found& found, const ElementRows& rows) {
  if (!found.may_have_gaps) return false;
  if (rows.consecutive && found.window) return has_gap(found.by_row + found.window->begin, found.window->size());
  Row greatest = 0;
  rows.selected.for_each([&](std::size_t at) { greatest = std::max(greatest, found.by_row[row_of(rows.ids[at])]); });
  return greatest == no_row;
}

}  // namespace

Edges::Edges(const EdgeModel& model, const std::deque<Nodes>& nodes, IndexCache& cache, const WorkContext& work)
    : model_(model),
      work_(work),
      memory_limit_(cache.memory_limit()),
      source_(model.rows, model.source, nodes, cache, work),
      destination_(model.rows, model.destination, nodes, cache, work),
      forward_(cache, fmt::format("from {} to {}{}", source_.name(), destination_.name(), is_listed() ? " >" : ""),
               tables()),
      backward_(cache, fmt::format("from {} to {}{}", destination_.name(), source_.name(), is_listed() ? " <" : ""),
                tables()),
      pairs_(cache, fmt::format("pairs {} and {}", source_.name(), destination_.name()), tables()) {}

IndexCache::Tables Edges::tables() const {
  return {model_.rows.table, source_.nodes().model().rows.table, destination_.nodes().model().rows.table};
}

std::shared_ptr<const Pairs> Edges::pairs() const {
  const std::shared_ptr<Pairs> pairs = pairs_.get();
  pairs->build.once(work_, [&](const Crew& crew) {
    const Matches sources(source_, crew);
    const Matches destinations(destination_, crew);
    const Row rows = model_.rows.table->rows();
    std::uint64_t total = 0;
    for_each_step({0, rows}, [&](RowRange step) {
      work_.cancellation.check();
      for (Row row = step.begin; row < step.end; ++row) {
        total += sources.count(row) * destinations.count(row);
        if (total < no_row) continue;
        throw Error(status::limit_exceeded,
                    fmt::format("a join of {} makes more than {} edges", model_.rows.table->name(), no_row - 1));
      }
    });
    for (Array<Row>* array : {&pairs->rows, &pairs->sources, &pairs->destinations}) {
      array->resize(total);
      pairs->bytes += total * sizeof(Row);
    }
    Row edge = 0;
    for_each_step({0, rows}, [&](RowRange step) {
      work_.cancellation.check();
      for (Row row = step.begin; row < step.end; ++row) {
        sources.for_each(row, [&](Row source) {
          destinations.for_each(row, [&](Row destination) {
            pairs->rows[edge] = row;
            pairs->sources[edge] = source;
            pairs->destinations[edge++] = destination;
          });
        });
      }
    });
  });
  return pairs;
}

Row Edges::row_limit() const {
  return is_listed() ? static_cast<Row>(pairs()->rows.size()) : model_.rows.table->rows();
}

Selection Edges::without_holes(const ElementRows& rows) const {
  if (is_listed()) return rows.selected;
  if (source_.is_identity() && destination_.is_identity()) return live_rows(model_.rows, rows);
  Selection live = rows.selected;
  for (const EdgeEnd* end : {&source_, &destination_}) {
    if (end->is_identity()) continue;
    const EdgeEnd::Found found = end->find(rows);
    if (!found.may_have_gaps) continue;
    live = live.filter([&](std::size_t at) { return found.by_row[row_of(rows.ids[at])] != no_row; });
  }
  return live;
}

VectorPtr Edges::read_column(ColumnId column, const ElementRows& rows) const {
  const Expr& value = *model_.properties[column].value;
  if (!is_listed()) return read(*model_.rows.table, value, rows);
  Array<ElementId> ids(rows.size);
  rows.selected.for_each([&, listed = pairs()](std::size_t at) { ids[at] = listed->rows[row_of(rows.ids[at])]; });
  return read(*model_.rows.table, value, {.ids = ids.data(), .selected = rows.selected, .size = rows.size});
}

void Edges::read_end_points(const ElementRows& edges, Row* sources, Row* destinations) const {
  if (is_listed()) {
    const std::shared_ptr<const Pairs> listed = pairs();
    gather_rows(edges, listed->sources.data(), sources);
    return gather_rows(edges, listed->destinations.data(), destinations);
  }
  const auto read_end = [&](const EdgeEnd& end, Row* nodes) {
    if (!end.is_same_row()) return gather_rows(edges, end.find(edges).by_row, nodes);
    edges.selected.for_each([&](std::size_t at) { nodes[at] = row_of(edges.ids[at]); });
  };
  read_end(source_, sources);
  read_end(destination_, destinations);
}

PinnedAdjacency Edges::pin(Direction way, const ElementRows& nodes) const {
  // A pin of a whole table names its holes too, which have no edge.
  const bool is_whole = nodes.consecutive && nodes.selected.size() == model_.rows.table->rows();
  if (!is_column(way) || (is_whole && !near(way).is_identity())) return pin_whole(way);
  const EdgeEnd::Found found = far(way).find(nodes);
  if (!has_gap_at(found, nodes)) return {{.neighbors = found.by_row}, found.owner};
  if (!found.window || is_whole) return pin_whole(way);
  const auto csr = std::make_shared<Csr>(Csr::of_own_edges(*found.window, found.by_row));
  return {csr->view(), csr};
}

PinnedAdjacency Edges::pin_whole(Direction way) const {
  const std::shared_ptr<WholeAdjacency> adjacency = whole(way).get();
  adjacency->build.once(work_, [&](const Crew& crew) {
    const Row nodes = near(way).nodes().table().rows();
    const Row rows = model_.rows.table->rows();
    if (is_listed()) {
      const std::shared_ptr<const Pairs> listed = pairs();
      const bool forward = way == Direction::Forward;
      adjacency->csr = Csr::of_edges(nodes, static_cast<Row>(listed->rows.size()),
                                     (forward ? listed->sources : listed->destinations).data(),
                                     (forward ? listed->destinations : listed->sources).data(), crew);
    } else if (near(way).is_identity()) {
      adjacency->csr = Csr::of_own_edges({0, rows}, far(way).find_all(crew).by_row);
    } else {
      const EdgeEnd::Found from = near(way).find_all(crew);
      const EdgeEnd::Found to = far(way).is_identity() ? EdgeEnd::Found() : far(way).find_all(crew);
      adjacency->csr = Csr::of_edges(nodes, rows, from.by_row, to.by_row, crew);
    }
    adjacency->bytes = adjacency->csr.bytes;
  });
  return {adjacency->csr.view(), adjacency};
}

bool Edges::is_built(Direction way) const {
  const std::shared_ptr<const WholeAdjacency> adjacency = whole(way).peek();
  return adjacency && adjacency->build.is_done();
}

bool Edges::has_whole_adjacency(Direction way) const {
  // Where a node's edges are not its own row, the first pin builds them all, whichever nodes it names.
  return !is_column(way) || (near(way).is_identity() && far(way).is_complete());
}

JoinCosts Edges::costs() const {
  const double rows = model_.rows.table->rows();
  JoinCosts costs;
  std::uint64_t uses = 0;
  for (const EdgeEnd* end : {&source_, &destination_}) {
    if (end->is_same_row()) continue;
    const EdgeEnd::Progress progress = end->progress();
    const bool is_integer = end->keys()->spec().is_one_integer();
    if (!progress.has_keys) costs.indexing += end->nodes().table().rows() * (is_integer ? 6.0 : 40.0);
    if (!progress.has_link) costs.resolving += rows * (is_integer ? 5.0 : 30.0);
    uses = std::max(uses, progress.uses);
  }
  // A join that many statements have used will be used by about as many more, which share the cost of an adjacency.
  // That is reckoned in few steps, since each makes plans anew.
  constexpr std::uint64_t step = 16;
  double sharers = 1;
  for (; uses >= step; uses /= step) sharers *= step;
  for (const Direction way : {Direction::Forward, Direction::Backward}) {
    if (is_column(way) || is_built(way)) continue;
    const bool sorts = !far(way).is_same_row();
    const bool fits = rows * (sorts ? 16 : 8) <= static_cast<double>(memory_limit_) / 4;
    costs.sorting[static_cast<std::size_t>(way)] =
        costs.indexing + costs.resolving + (rows * (sorts ? 30 : 15) * (fits ? 1 / sharers : 1000));
  }
  return costs;
}

void Edges::release() const {
  source_.release();
  destination_.release();
  forward_.release();
  backward_.release();
  pairs_.release();
}

}  // namespace sheaf::virt

#include "virtual/csr.h"

#include <algorithm>

#include "collection/tasks.h"

namespace sheaf::virt {
namespace {

RowRange share(Row rows, std::size_t index, std::size_t count) {
  return {static_cast<Row>(rows * index / count), static_cast<Row>(rows * (index + 1) / count)};
}

/// Fills in the neighbours, and puts each node's edges in their order.
void sort_lists(const Csr& csr, Row nodes, const Row* far, const Crew& crew) {
  const Row* offsets = csr.offsets.as<Row>();
  Row* neighbors = csr.neighbors.as<Row>();
  Row* edges = csr.edges.as<Row>();
  const std::size_t tasks = share_count(offsets[nodes]);
  crew.for_each(tasks, [&](std::size_t task) {
    const RowRange own = share(nodes, task, tasks);
    for (Row position = offsets[own.begin]; position < offsets[own.end]; ++position) {
      neighbors[position] = far[edges[position]];
    }
    Array<std::uint64_t> pairs;
    for (Row node = own.begin; node < own.end; ++node) {
      const Row begin = offsets[node];
      const Row end = offsets[node + 1];
      if (std::is_sorted(neighbors + begin, neighbors + end)) continue;
      pairs.resize(end - begin);
      for (Row i = 0; i < pairs.size(); ++i) pairs[i] = (std::uint64_t{neighbors[begin + i]} << 32U) | edges[begin + i];
      std::ranges::sort(pairs);
      for (Row i = 0; i < pairs.size(); ++i) {
        neighbors[begin + i] = static_cast<Row>(pairs[i] >> 32U);
        edges[begin + i] = static_cast<Row>(pairs[i]);
      }
    }
  });
}

}  // namespace

const Row* indexed_from(const Row* entries, Row first) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not be moved out of its array.
  return reinterpret_cast<const Row*>(reinterpret_cast<std::uintptr_t>(entries) - (std::size_t{first} * sizeof(Row)));
}

Csr Csr::of_own_edges(RowRange nodes, const Row* far) {
  const std::size_t size = nodes.size();
  Csr csr{.first_node = nodes.begin,
          .offsets = Buffer::of<Row>(size + 1),
          .neighbors = Buffer::of<Row>(size + 1),
          .edges = Buffer::of<Row>(size + 1),
          .bytes = 3 * size * sizeof(Row)};
  Row* __restrict offsets = csr.offsets.as<Row>();
  Row* __restrict neighbors = csr.neighbors.as<Row>();
  Row* __restrict edges = csr.edges.as<Row>();
  Row count = 0;
  for (Row node = nodes.begin; node < nodes.end; ++node) {
    *offsets++ = count;
    neighbors[count] = far[node];
    edges[count] = node;
    count += static_cast<Row>(far[node] != no_row);
  }
  *offsets = count;
  return csr;
}

/// A counting sort, in which each task has counters of its own for its share of the edges.
Csr Csr::of_edges(Row nodes, Row edges, const Row* near, const Row* far, const Crew& crew) {
  const std::size_t tasks =
      std::clamp<std::size_t>(edges / std::max<std::size_t>(nodes, parallel_rows), 1, crew.work.threads());
  std::vector<Array<Row>> places(tasks);
  const auto for_each_edge = [&](std::size_t task, auto body) {
    for_each_step(share(edges, task, tasks), [&, own = places[task].data()](RowRange step) {
      crew.work.cancellation.check();
      for (Row edge = step.begin; edge < step.end; ++edge) {
        if (near[edge] != no_row && (far == nullptr || far[edge] != no_row)) body(edge, own[near[edge]]);
      }
    });
  };
  crew.for_each(tasks, [&](std::size_t task) {
    places[task].assign(nodes, 0);
    for_each_edge(task, [](Row /*edge*/, Row& count) { ++count; });
  });

  Csr csr{.offsets = Buffer::of<Row>(std::size_t{nodes} + 1)};
  Row* offsets = csr.offsets.as<Row>();
  Row total = 0;
  for (Row node = 0; node < nodes; ++node) {
    offsets[node] = total;
    for (Array<Row>& own : places) total += std::exchange(own[node], total);
  }
  offsets[nodes] = total;

  csr.edges = Buffer::of<Row>(total);
  crew.for_each(tasks, [&](std::size_t task) {
    for_each_edge(task, [out = csr.edges.as<Row>()](Row edge, Row& place) { out[place++] = edge; });
  });
  places.clear();
  csr.neighbors = far == nullptr ? csr.edges : Buffer::of<Row>(total);
  if (far != nullptr) sort_lists(csr, nodes, far, crew);
  csr.bytes = (nodes + (std::size_t{total} * (far == nullptr ? 1 : 2))) * sizeof(Row);
  return csr;
}

}  // namespace sheaf::virt

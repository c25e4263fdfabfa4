#pragma once

#include <string>
#include <vector>

#include "oracle/graph.h"
#include "oracle/random.h"
#include "oracle/terms.h"

namespace sheaf::oracle {

/// A CSV file and the COPY that reads it, perhaps among statements that create indexes.
struct Load {
  std::string path;
  std::string csv;
  std::string statement;
};

/// Nodes have the labels A, B, A&B, C or D, and edges R, S, T, U, R&S or F. Edges labelled F form no cycle;
/// any others may be undirected. Properties, where present:
///   uid   INT64    nodes; unique in the graph, never null
///   id    INT64    nodes; the key, except of D. C reuses the ids of A and B
///   name  STRING   nodes; the key of D
///   n     INT64    nodes; a few small values, 0 among them
///   x     FLOAT64  nodes; multiples of 1/4, so that sums are exact in any order
///   flag  BOOL     nodes
///   w     INT64    edges; like n
///   tag   STRING   both; a few values
///   mix   both; of a type that differs from load to load
struct GeneratedGraph {
  Graph graph;
  std::vector<Load> loads;  ///< In order, they give the engine the same graph.
};

/// With `mix.values`, nodes also have the typed properties. With `mix.paths`, edges are more likely to form cycles.
GeneratedGraph generate_graph(Random& random, Mix mix = {});

/// A value of the `tag` property.
std::string random_tag(Random& random);

}  // namespace sheaf::oracle

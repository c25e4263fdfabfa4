#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "store/layer_editor.h"

// The inserts of GraphWriter. They take rows in order, so each sees what the rows before it did.

namespace sheaf {

/// Finds edges by a key that has properties, without going through a hub's edges for each row. It learns the edges at
/// the key's end points when it first meets those, and stays right for as long as inserts with one key are all that
/// happens.
struct EdgesByKey {
  using Bytes = std::basic_string<char, std::char_traits<char>, BudgetAllocator<char>>;
  using Edges = boost::container::small_vector<ElementId, 1>;
  using Ends = std::pair<ElementId, ElementId>;

  std::vector<std::string> labels;
  EdgeKey key;
  bool undirected = false;
  boost::unordered_flat_set<Ends, boost::hash<Ends>, std::equal_to<>, BudgetAllocator<Ends>> known_ends;
  boost::unordered_flat_map<Bytes, Edges, boost::hash<Bytes>, std::equal_to<>,
                            BudgetAllocator<std::pair<const Bytes, Edges>>>
      edges;
};

InsertResult insert_nodes(LayerEditor& editor, std::span<const std::string> labels, const InsertRows& input);

InsertResult insert_edges(LayerEditor& editor, std::span<const std::string> labels, const VectorPtr& sources,
                          const VectorPtr& destinations, const EdgeKey& key, const InsertRows& input,
                          std::unique_ptr<EdgesByKey>& by_key);

}  // namespace sheaf

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sheaf/value.h"

namespace sheaf {

struct PropertyType {
  std::string name;
  Type type;
  bool not_null = false;
  Value default_value;
};

struct NodeType {
  std::vector<std::string> labels;  ///< Sorted; no two node types have the same.
  std::vector<PropertyType> properties;
  std::vector<std::string> primary_key;
};

struct EdgeType {
  std::vector<std::string> labels;  ///< Sorted.
  std::vector<PropertyType> properties;
  std::size_t source = 0;  ///< Index of a node type.
  std::size_t destination = 0;
};

/// All that a closed graph may hold.
struct GraphType {
  std::vector<NodeType> nodes;
  std::vector<EdgeType> edges;
};

}  // namespace sheaf

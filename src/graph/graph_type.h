#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sheaf/value.h"

namespace sheaf {

struct PropertyType {
  std::string name;
  Type type;
  bool not_null = false;
  Value default_value;
  bool operator==(const PropertyType&) const = default;
};

struct NodeType {
  std::vector<std::string> labels;  ///< Sorted; no two node types have the same.
  std::vector<PropertyType> properties;
  std::vector<std::string> primary_key;
  std::optional<std::vector<std::string>> key_labels;  ///< Those before `=>`, if it was written.
  bool operator==(const NodeType&) const = default;
};

struct EdgeType {
  std::vector<std::string> labels;  ///< Sorted.
  std::vector<PropertyType> properties;
  std::size_t source = 0;  ///< Index of a node type.
  std::size_t destination = 0;
  bool undirected = false;  ///< `source` is then not above `destination`.
  std::optional<std::vector<std::string>> key_labels;
  bool operator==(const EdgeType&) const = default;
};

/// All that a closed graph may hold.
struct GraphType {
  std::vector<NodeType> nodes;
  std::vector<EdgeType> edges;
  bool operator==(const GraphType&) const = default;
};

struct GraphSchema;
/// A type for each table, in the same order.
GraphType type_of(const GraphSchema& schema);

}  // namespace sheaf

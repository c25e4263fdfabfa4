#pragma once

#include <cstddef>
#include <string_view>

#include "sheaf/error.h"

namespace sheaf::gql {

/// A bound on one statement, which keeps the stack, the memory and the time of every later stage in check.
struct Limit {
  std::size_t most;
  std::string_view what;
  std::string_view gqlstatus = status::limit_exceeded;

  void check(std::size_t count, Span span) const {
    if (count > most) refuse(span);
  }
  [[noreturn]] void refuse(Span span) const;
};

namespace limits {
inline constexpr Limit bytes{64U << 20U, "bytes in a statement"};
inline constexpr Limit tokens{500'000, "tokens in a statement"};
inline constexpr Limit depth{128, "levels of nesting"};
inline constexpr Limit clauses{10'000, "clauses in a statement"};
inline constexpr Limit items{4096, "items in one clause, record or type"};
inline constexpr Limit pattern_nodes{60, "nodes in one MATCH"};
inline constexpr Limit pattern_edges{60, "edges in one MATCH"};
inline constexpr Limit compared_elements{60, "arguments of SAME or ALL_DIFFERENT"};
inline constexpr Limit slots{30'000, "variables, pattern elements and aggregates in a statement"};
inline constexpr Limit terms{1'000'000, "terms in a statement's expressions"};
inline constexpr Limit type_parts{10'000, "parts in the type of a value"};
inline constexpr Limit graph_variables{64, "graph variables"};
// In an INSERT or a graph type.
inline constexpr Limit node_labels{255, "labels on a node", status::too_many_node_labels};
inline constexpr Limit edge_labels{255, "labels on an edge", status::too_many_edge_labels};
inline constexpr Limit node_key_labels{255, "key labels in a node type", status::too_many_node_key_labels};
inline constexpr Limit edge_key_labels{255, "key labels in an edge type", status::too_many_edge_key_labels};
inline constexpr Limit node_properties{4000, "properties on a node", status::too_many_node_properties};
inline constexpr Limit edge_properties{4000, "properties on an edge", status::too_many_edge_properties};
}  // namespace limits

}  // namespace sheaf::gql

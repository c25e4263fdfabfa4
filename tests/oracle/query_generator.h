#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "oracle/graph.h"
#include "oracle/random.h"

namespace sheaf::oracle {

/// A query whose answer GQL fixes, but for the order in collected lists.
struct GeneratedQuery {
  std::string text;
  Record parameters;
  bool ordered = false;
  /// A LIMIT, not yet in `text`, that may keep any of the rows.
  std::optional<std::size_t> loose_limit;
  bool may_be_ill_typed = false;
};

/// `graph` comes from `generate_graph`.
GeneratedQuery generate_query(Random& random, const Graph& graph);

}  // namespace sheaf::oracle

#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "oracle/graph.h"
#include "oracle/random.h"
#include "oracle/terms.h"

namespace sheaf::oracle {

/// A query whose answer GQL fixes, but for what its fields say.
struct GeneratedQuery {
  std::string text;
  Record parameters;
  bool ordered = false;
  bool has_bags = false;  ///< The order in its lists is open.
  /// A LIMIT, not yet in `text`, that may keep any of the rows.
  std::optional<std::size_t> loose_limit;
  /// This column is a path that a selector chose among ties, and the later ones depend on that choice.
  std::optional<std::size_t> chosen_path;
  bool may_be_ill_typed = false;
};

/// `graph` comes from `generate_graph`.
GeneratedQuery generate_query(Random& random, const Graph& graph, Mix mix = {});

}  // namespace sheaf::oracle

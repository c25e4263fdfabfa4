#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "oracle/graph.h"
#include "sheaf/value.h"

namespace sheaf::oracle {

/// The query takes more steps than its caller allowed, or cannot be answered by listing paths.
struct TooMuchWork : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Paths, each as the ids of its nodes.
using Routes = std::set<std::vector<std::uint64_t>>;

/// Answers a query as it is written: a clause at a time, a row at a time, by trying every way to match. It skips
/// no work, so it meets every data error that the engine may raise, and then gives no answer. No other variable of the
/// query may have the name of a group variable.
///
/// A selector breaks ties in its own way. To check another's choice, pass the chosen paths as `routes`: a pattern with
/// a selector, outside subqueries, then gives all its matches along those, and no others.
std::optional<std::vector<List>> evaluate(std::string_view query, const Graph& graph, const Record& parameters,
                                          std::size_t max_steps, const Routes* routes = nullptr);

}  // namespace sheaf::oracle

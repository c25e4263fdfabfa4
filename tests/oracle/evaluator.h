#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "oracle/graph.h"
#include "sheaf/value.h"

namespace sheaf::oracle {

/// The query takes more steps than its caller allowed.
struct TooMuchWork : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Answers a query as it is written: a clause at a time, a row at a time, by trying every way to match. It skips
/// no work, so it meets every data error that the engine may raise, and then gives no answer.
std::optional<std::vector<List>> evaluate(std::string_view query, const Graph& graph, const Record& parameters,
                                          std::size_t max_steps);

}  // namespace sheaf::oracle

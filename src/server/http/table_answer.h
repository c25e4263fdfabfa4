#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "server/http/query_call.h"

namespace sheaf::server::http {

/// Runs a statement, and hands the parts of its answer to the sink.
using Producer = std::function<void(const ResultSink&)>;

/// `{"columns": [...], "types": [...], "rows": [[...], ...], "row_count": N}`. If there are more than `max_rows`, it
/// stops the query and adds `"truncated": true`.
void write_json_table(QueryCall& call, std::optional<std::size_t> max_rows, const Producer& produce);
/// An Arrow IPC stream.
void write_arrow_table(QueryCall& call, std::optional<std::size_t> max_rows, const Producer& produce);

/// Reads the field `max_rows`.
[[nodiscard]] std::optional<std::size_t> parse_max_rows(const std::optional<std::string>& text);

}  // namespace sheaf::server::http

#include "server/sql/ingest.h"

#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "server/sql/catalog.h"
#include "server/sql/statement.h"

namespace sheaf::server {
namespace {

/// Whether a column's name marks it as the source of edges, as COPY reads names.
bool marks_source(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return name == "~from" || name.contains(":start_id");
}

/// From `Label(column, ...)`.
std::string end_point(std::string_view option, std::string_view text) {
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos || !text.ends_with(')')) {
    throw Error(status::semantic_error, fmt::format("the option '{}' is written as Label(column)", option));
  }
  return fmt::format(" {} {}({})", option, label_expression(text.substr(0, open)),
                     quoted_list(text.substr(open + 1, text.size() - open - 2), ','));
}

std::string clauses_of(const Ingest& ingest) {
  std::string clauses;
  for (const char* end : {"source", "destination"}) {
    if (const std::string text = ingest.option(end); !text.empty()) clauses += end_point(end, text);
  }
  if (const std::string key = ingest.option("key"); !key.empty())
    clauses += fmt::format(" KEY ({})", quoted_list(key, ','));
  const std::string on_conflict = ingest.option("on_conflict");
  if (on_conflict.empty()) return clauses;
  if (on_conflict == "error" || on_conflict == "skip" || on_conflict == "update")
    return clauses + " ON CONFLICT " + on_conflict;
  throw Error(status::semantic_error, "the option 'on_conflict' must be error, skip or update");
}

/// Tables have their labels in order.
std::string sorted_labels(std::string_view table) {
  std::vector<std::string_view> labels;
  for (const auto label : table | std::views::split('&')) labels.emplace_back(label);
  std::ranges::sort(labels);
  return fmt::format("{}", fmt::join(labels, "&"));
}

}  // namespace

std::int64_t Ingest::run(Connection& connection, const std::shared_ptr<arrow::RecordBatchReader>& rows) const {
  if (table.empty()) throw Error(status::semantic_error, "the table needs a name, which is its label");
  const bool has_edges = !option("source").empty() || std::ranges::any_of(rows->schema()->field_names(), marks_source);
  const std::string use = graph.empty() ? "" : fmt::format("USE {} ", graph_reference(graph));
  const std::string labels = label_expression(table);
  const std::string copy =
      fmt::format("{}COPY {} :{} FROM $rows{}", use, has_edges ? "EDGES" : "NODES", labels, clauses_of(*this));

  const auto check_mode = [&] {
    const std::string name = sorted_labels(table);
    const bool exists = std::ranges::any_of(
        tables_of(connection, graph.empty() ? "CURRENT_GRAPH" : graph_reference(graph)),
        [&](const LabelTable& known) { return known.name == name && known.has_edges == has_edges; });
    if (exists && if_exists == IfExists::Fail) {
      throw Error(status::key_violation, fmt::format("the table '{}' exists already", table), std::nullopt,
                  "use the mode append, create_append or replace");
    }
    if (!exists && !may_create) {
      throw Error(status::invalid_reference,
                  fmt::format("there is no table '{}' of {}", table, has_edges ? "edges" : "nodes"), std::nullopt,
                  "use the mode create or create_append");
    }
  };
  std::int64_t changes = 0;
  const auto load = [&] {
    ExportedStream stream(rows);
    changes = static_cast<std::int64_t>(
        connection.execute(copy, {{.name = "rows", .value = stream.get()}}).changes().value_or(0));
  };
  const auto work = [&] {
    if (!may_create || if_exists == IfExists::Fail) check_mode();
    if (if_exists == IfExists::Replace) {
      // Elements with further labels are in other tables. Without DETACH, so that no edge is lost unasked.
      connection.execute(fmt::format("{}MATCH {} FILTER size(labels(x)) = $count DELETE x", use,
                                     has_edges ? fmt::format("()-[x:{}]->()", labels) : fmt::format("(x:{})", labels)),
                         {{.name = "count", .value = Value(std::ranges::count(table, '&') + 1)}});
    }
    load();
  };
  // Inside a transaction, a single write that fails leaves the rest as it is.
  if (connection.in_transaction() && if_exists != IfExists::Replace) {
    work();
  } else {
    atomically(connection, TransactionScope::Mode::ReadWrite, work);
  }
  return changes;
}

}  // namespace sheaf::server

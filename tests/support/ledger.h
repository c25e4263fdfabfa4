#pragma once

#include <algorithm>

#include "graph/writer.h"
#include "store/check.h"
#include "support/store_fixture.h"

// A series of numbered transactions whose outcome is known after each, for tests of durability and isolation.
//
// Step 1 loads account 0. Every step n opens account n, with an edge to account 0, and moves n from 0 to it. It closes
// account n - 3, and gives its money back. Every fifth step also replaces a graph type, and so is a checkpoint.

namespace sheaf::testing::ledger {

inline constexpr std::int64_t open_accounts = 3;
inline constexpr std::int64_t steps_per_type = 5;

/// Of all lengths, some longer than a sector.
inline std::string text_of(std::int64_t step) {
  return std::string(step * step * 37 % 700, static_cast<char>('a' + (step % 26)));
}

inline std::int64_t balance_of_bank(std::int64_t step) {
  std::int64_t balance = 0;
  for (std::int64_t id = std::max<std::int64_t>(1, step - open_accounts + 1); id <= step; ++id) balance -= id;
  return balance;
}

inline VectorPtr single(const Value& value) { return make_constant(value.type(), value, 1); }

inline VectorPtr account(GraphWriter& writer, std::int64_t id) {
  const VectorPtr key = single(id);
  Row row = no_row;
  writer.snapshot()->find_keys(0, {&key, 1}, Selection::all(1), &row);
  if (row == no_row) throw std::logic_error(fmt::format("there is no account {}", id));
  const auto node = make_flat(TypeId::Node, 1);
  *node->data<ElementId>() = element_id(0, row);
  return node;
}

/// As two statements, and without committing.
inline void apply(Transaction& transaction, std::int64_t step, const WorkContext& work) {
  const Selection one = Selection::all(1);
  if (step == 1) {
    TestSource bank({{"id", {0}}, {"balance", {0}}, {"text", {"bank"}}}, 1);
    transaction.copy(std::string(home_graph), {.labels = {"A"}, .key = {"id"}}, bank, work);
  }
  transaction.set_savepoint();
  GraphWriter& opening = transaction.writer(home_graph, work);
  const std::vector<PropertyValues> values{
      {"id", single(step)}, {"balance", single(step)}, {"text", single(text_of(step))}};
  const VectorPtr opened =
      opening.insert_nodes(std::vector<std::string>{"A"}, {.rows = one, .properties = values}).elements;
  opening.insert_edges(std::vector<std::string>{"K"}, opened, account(opening, 0), {},
                       {.rows = one, .properties = std::span(values).first(1)});

  transaction.set_savepoint();
  GraphWriter& closing = transaction.writer(home_graph, work);
  if (step > open_accounts) closing.remove(account(closing, step - open_accounts), one, true);
  const PropertyValues balance{"balance", single(balance_of_bank(step))};
  closing.set_properties(account(closing, 0), one, {&balance, 1}, false);
  if (step % steps_per_type == 0) {
    transaction.create_graph_type("t", {.nodes = {{.labels = {fmt::format("T{}", step)}}}}, IfExists::Replace, work);
  }
}

inline void commit(Store& store, std::int64_t step, const WorkContext& work) {
  Transaction transaction = store.begin();
  apply(transaction, step, work);
  transaction.commit(work);
}

/// Calls `body` with each element of a table, by itself.
inline void for_each_element(const GraphSnapshot& graph, TypeId kind, TableId table,
                             const std::function<void(const ElementRows&)>& body) {
  const Selection one = Selection::all(1);
  for (Row row = 0; row < graph.schema().table(kind, table).rows; ++row) {
    const ElementId id = element_id(table, row);
    const ElementRows element{.ids = &id, .selected = one, .size = 1};
    if (!graph.without_holes(kind, table, element).empty()) body(element);
  }
}

/// The last step that `catalog` has. Throws `std::logic_error` unless it has exactly the outcome of that step.
inline std::int64_t step_of(const Catalog& catalog, const WorkContext& work) {
  const GraphSnapshot& graph = *catalog.graph(home_graph);
  const auto read = [&](TypeId kind, const ElementRows& element, std::string_view name) {
    const ColumnId column = graph.schema().table(kind, 0).find_column(name).value();
    return value_at(*graph.read_column(kind, 0, column, element), 0).to_string();
  };
  std::int64_t step = 0;
  std::vector<std::string> found;
  std::map<Row, std::string> ids;
  for (const TableId table : graph.schema().all_tables(TypeId::Node)) {
    for_each_element(graph, TypeId::Node, table, [&](const ElementRows& node) {
      const std::string id = ids[row_of(*node.ids)] = read(TypeId::Node, node, "id");
      step = std::max<std::int64_t>(step, std::stoll(id));
      found.push_back(
          fmt::format("{} {} {}", id, read(TypeId::Node, node, "balance"), read(TypeId::Node, node, "text")));
    });
  }
  for (const TableId table : graph.schema().all_tables(TypeId::Edge)) {
    for_each_element(graph, TypeId::Edge, table, [&](const ElementRows& edge) {
      Row source = no_row;
      Row destination = no_row;
      graph.read_end_points(table, edge, &source, &destination);
      found.push_back(fmt::format("{} -{}-> {}", ids[source], read(TypeId::Edge, edge, "id"), ids[destination]));
    });
  }
  for (const auto& entry : catalog.graph_types) found.push_back(entry.second->nodes[0].labels[0]);

  std::vector<std::string> expected;
  if (step > 0) expected.push_back(fmt::format("0 {} bank", balance_of_bank(step)));
  for (std::int64_t id = std::max<std::int64_t>(1, step - open_accounts + 1); id <= step; ++id) {
    expected.push_back(fmt::format("{0} {0} {1}", id, text_of(id)));
    expected.push_back(fmt::format("{0} -{0}-> 0", id));
  }
  if (step >= steps_per_type) expected.push_back(fmt::format("T{}", step / steps_per_type * steps_per_type));
  std::ranges::sort(found);
  std::ranges::sort(expected);
  if (found != expected) {
    throw std::logic_error(fmt::format("not the outcome of step {}: {}", step, ::testing::PrintToString(found)));
  }
  check_catalog(catalog, "the ledger", work);
  return step;
}

}  // namespace sheaf::testing::ledger

namespace sheaf::testing {

class LedgerFixture : public StoreFixture {
 protected:
  // In memory, since these tests make many thousands of files.
  LedgerFixture() { path = "/dev/shm/" + std::filesystem::path(path).filename().string(); }

  static constexpr StoreOptions no_checkpoints{.checkpoint_bytes = UINT64_MAX};

  static int skip_syncs(FileOperation operation, const std::string& /*path*/) {
    return operation == FileOperation::Sync ? FileFaults::skip : 0;
  }
  void commit(Store& store, std::int64_t step) { ledger::commit(store, step, alone); }
  void commit(Store& store, std::int64_t first, std::int64_t last) {
    for (std::int64_t step = first; step <= last; ++step) commit(store, step);
  }
  std::int64_t step_of(const Store& store) { return ledger::step_of(*store.catalog(), alone); }
  std::int64_t step_of(Transaction& transaction) { return ledger::step_of(*transaction.catalog(), alone); }

  Scheduler one_thread{1};
  WorkContext alone{.scheduler = one_thread, .cancellation = cancellation};
};

}  // namespace sheaf::testing

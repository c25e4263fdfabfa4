#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/logical.h"
#include "plan/settings.h"
#include "rdf/shape.h"
#include "virtual/workspace.h"

// The row graph, in which a node is a row and an edge is a join, and the tables that are derived by querying it.

namespace sheaf::sparql {

using virt::Relation;

bool same_relation(const Relation& left, const Relation& right);
/// `rows` with one more filter.
Relation where(Relation rows, std::span<const ExprPtr> conditions);
/// Appends what must be true for `value`, which is over `rows`, not to be null. Statistics may make that nothing.
void require_value(const Relation& rows, const ExprPtr& value, std::vector<ExprPtr>& conditions);

/// Text that tells a derived table from all others.
class TableKey {
 public:
  explicit TableKey(std::string_view purpose) { add(purpose); }
  void add(std::string_view text);
  void add(const ExprPtr& expr);
  void add(std::span<const ExprPtr> exprs);
  void add(const Relation& rows);
  void add(const rdf::Shape& shape);
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::span<const lake::TablePtr> sources() const { return sources_; }

 private:
  std::string text_;
  std::vector<lake::TablePtr> sources_;
};

/// The tables of one statement, and what can be learned or made from them.
struct Lake {
  virt::Workspace& workspace;
  WorkContext work;

  /// Rows with a null in `key` do not count.
  [[nodiscard]] bool is_unique(const Relation& rows, std::span<const ExprPtr> key) const;
  /// A relation that has each combination of `values` without a null once: `rows` itself, or else a derived table, in
  /// which case `values` become its columns.
  [[nodiscard]] Relation distinct(const Relation& rows, std::span<ExprPtr* const> values) const;
  /// The first rows of a table.
  [[nodiscard]] lake::TablePtr first_rows(const lake::TablePtr& table, Row count) const;
};

/// A node of a pattern, which stands for the rows of one relation.
struct Place {
  Slot slot = 0;
  TableId table = 0;
  Relation rows;
};

class RowGraph {
 public:
  /// It adds slots to `query`, which must outlive it.
  RowGraph(const Lake& lake, logical::Query& query) : lake_(lake), query_(query) {}

  Slot add_slot(std::string name, Type type);
  [[nodiscard]] ExprPtr column(Slot slot) const;

  TableId add_table(virt::NodeModel nodes);
  TableId add_table(virt::EdgeModel edges);
  void add_property(TableId table, std::string name, ExprPtr value);
  [[nodiscard]] ExprPtr property(Slot node, const TableSet& tables, const std::string& name) const;

  /// A new slot over the relation's one node table.
  Place add_place(const Relation& rows, std::string name);
  /// An expression over the place's table, as one over its slot.
  ExprPtr read(const Place& place, const ExprPtr& value);
  rdf::Shape read(const Place& place, const rdf::Shape& shape);

  /// Makes `values` the key of the place's table if they are columns that qualify, so that the planner can look a row
  /// up and group by it.
  void offer_key(const Place& place, std::span<const ExprPtr> values);

  /// Adds an edge from each row of `child` to the rows of `parent` with the same keys, or with an `order`, to the
  /// least.
  void add_edge(logical::Match& match, const Place& child, std::vector<ExprPtr> child_keys, const Place& parent,
                std::vector<ExprPtr> parent_keys, const ExprPtr& order = nullptr);
  /// Requires equal keys: by an edge if they are unique on one side, and else by conditions, for a hash join.
  void join(logical::Match& match, const Place& child, std::span<const ExprPtr> child_keys, const Place& parent,
            std::span<const ExprPtr> parent_keys);

  [[nodiscard]] const GraphSchema& schema() const { return schema_; }
  std::shared_ptr<const GraphSnapshot> finish();

  /// Runs the query, once, and gives its outputs.
  std::vector<Chunk> run(Settings settings, bool has_effects = false);

 private:
  const Lake& lake_;
  logical::Query& query_;
  virt::GraphModel model_;
  GraphSchema schema_;
  std::vector<TableId> shared_;  // The node tables of places.
};

/// The outputs of the query that `build` makes, kept under `key`.
lake::TablePtr derive(const Lake& lake, const TableKey& key,
                      const std::function<void(RowGraph&, logical::Query&)>& build);
/// Ends a query with the distinct rows of `values` as its outputs.
void output_distinct(RowGraph& graph, logical::Query& query, std::span<const ExprPtr> values);
/// Appends the rows of all arms, and returns their columns. There is at least one arm.
std::vector<ExprPtr> append_union(RowGraph& graph, logical::Clauses& out, std::vector<logical::SetOperation::Arm> arms);

}  // namespace sheaf::sparql

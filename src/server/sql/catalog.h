#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/sql/batches.h"
#include "sheaf/database.h"

// The database as SQL tools see it: one catalog, a schema for each graph, and a table for each set of labels.

namespace sheaf::server {

inline constexpr std::string_view catalog_name = "sheaf";

struct LabelTable {
  struct Column {
    std::string name;
    std::string type;
    bool is_key = false;
  };
  std::string name;  ///< The labels, joined by `&`.
  bool has_edges = false;
  std::vector<Column> columns;
};
/// `graph` is a reference to it in GQL.
std::vector<LabelTable> tables_of(Connection& connection, const std::string& graph);

/// What is absent matches everything.
struct CatalogFilter {
  std::optional<std::string> catalog;
  std::optional<std::string> schema;
  std::optional<std::string> table;
  std::vector<std::string> table_types;
};

// Each has the columns that Flight SQL prescribes, which `schema` gives.
Batch list_catalogs(const SchemaPtr& schema);
Batch list_table_types(const SchemaPtr& schema);
/// The filter's names are LIKE patterns, in these two.
Batch list_schemas(const SchemaPtr& schema, Connection& connection, const CatalogFilter& filter);
Batch list_tables(const SchemaPtr& schema, Connection& connection, const CatalogFilter& filter);
Batch list_primary_keys(const SchemaPtr& schema, Connection& connection, const CatalogFilter& filter);

}  // namespace sheaf::server

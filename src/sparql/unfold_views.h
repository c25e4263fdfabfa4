#pragma once

#include <map>
#include <string>
#include <vector>

#include "rdf/r2rml.h"
#include "rdf/sql.h"
#include "sparql/unfold_rows.h"

namespace sheaf::sparql {

/// A logical table: some rows of one table, and expressions over them.
struct View {
  Relation rows;
  std::vector<std::string> names;
  std::vector<ExprPtr> columns;
  /// Its table was named in quotes, so the mapping follows SQL's rules for letter case.
  bool folds_only = false;

  /// Throws unless there is exactly one.
  [[nodiscard]] const ExprPtr& column(const rdf::SqlName& name) const;
};

/// Opens the logical tables of one mapping. Each file is opened once, so a statement sees one version of it. A view
/// that joins or groups is computed whole.
class Views final : private rdf::SqlCatalog {
 public:
  Views(const Lake& lake, std::string folder, Record options)
      : lake_(lake), folder_(std::move(folder)), options_(std::move(options)) {}

  View open(const rdf::LogicalTable& logical);

 private:
  rdf::SqlTable table(std::span<const rdf::SqlName> name) override;
  rdf::SqlTable subquery(const rdf::SqlSelect& select) override;
  rdf::SqlTable add(View view);

  [[nodiscard]] std::string locate(std::span<const rdf::SqlName> name) const;
  View view_of(const rdf::SqlSelect& select);
  void compute(const rdf::SqlSelect& select, RowGraph& graph, logical::Query& query) const;

  const Lake& lake_;
  std::string folder_;
  Record options_;
  std::map<std::string, lake::TablePtr> tables_;
  std::vector<View> views_;
};

}  // namespace sheaf::sparql

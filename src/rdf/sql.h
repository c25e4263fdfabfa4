#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/expr.h"
#include "function/aggregate.h"
#include "rdf/sql_name.h"

// The SQL of `rr:sqlQuery`.

namespace sheaf::rdf {

/// A table or a subquery, as a catalog has opened it.
struct SqlTable {
  std::size_t number = 0;  ///< The catalog's own.
  std::vector<std::string> names;
  std::vector<Type> types;
};

/// Slots number the columns of all sources in order. With `grouped`, the keys and then the aggregates have the slots
/// from `width` on, and `having` and `values` read only those.
struct SqlSelect {
  struct Source {
    std::size_t table = 0;
    bool is_optional = false;  ///< A LEFT JOIN.
    ExprPtr condition;         ///< May be null, as `where` and `having` may.
  };
  struct Aggregate {
    AggregateKind kind = AggregateKind::CountRows;
    bool distinct = false;
    ExprPtr argument;
    Type type;
  };

  std::vector<Source> sources;
  Slot width = 0;
  ExprPtr where;
  bool grouped = false;
  std::vector<ExprPtr> keys;
  std::vector<Aggregate> aggregates;
  ExprPtr having;
  bool distinct = false;
  std::vector<std::string> names;  ///< Empty for a column that has none.
  std::vector<ExprPtr> values;
};

class SqlCatalog {
 public:
  virtual SqlTable table(std::span<const SqlName> name) = 0;
  virtual SqlTable subquery(const SqlSelect& select) = 0;

 protected:
  ~SqlCatalog() = default;
};

/// Throws `status::not_supported` for SQL that is valid but goes beyond this.
SqlSelect parse_sql(std::string_view text, SqlCatalog& catalog);

}  // namespace sheaf::rdf

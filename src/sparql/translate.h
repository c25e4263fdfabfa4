#pragma once

#include "sparql/ast.h"

namespace sheaf::sparql {

struct TranslateOptions {
  /// The outputs are encoded terms, and not values. ASK gives a BOOL either way.
  bool as_terms = false;
  /// No sum is left to the engine, which fails where a total does not fit its type.
  bool unbounded_sums = false;
  ZonedDateTime now;
};

UnfoldOptions unfold_options(const ast::Query& query);
/// Fills `out`, which must be the query that `unfolder` serves.
void translate(const ast::Query& query, Unfolder& unfolder, logical::Query& out, const TranslateOptions& options);

}  // namespace sheaf::sparql

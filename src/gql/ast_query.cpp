#include "gql/ast_query.h"

#include <algorithm>

namespace sheaf::gql::ast {

bool writes(const Clause& clause) {
  const auto* call = std::get_if<Call>(&clause);
  return call != nullptr ? writes(call->body) : std::holds_alternative<Write>(clause);
}

bool writes(const Clauses& clauses) {
  return std::ranges::any_of(clauses, [](const Clause& clause) { return writes(clause); });
}

}  // namespace sheaf::gql::ast

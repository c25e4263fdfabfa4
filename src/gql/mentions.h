#pragma once

#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "gql/ast.h"

namespace sheaf::gql {

/// The variables that some clauses name, at any depth, whether to read or to declare them.
struct Mentions {
  explicit Mentions(std::span<const ast::Clause> clauses);

  std::set<std::string_view> names;
  bool all = false;                           ///< There is a `RETURN *`.
  std::set<std::string_view> whole;           ///< Those that are named other than as the owner of a property.
  std::vector<const ast::Expr*> expressions;  ///< With all their parts.
};

/// What some clauses do with a variable.
struct FieldUses {
  std::vector<ast::Name> fields;  ///< Without repeats.
  bool whole = false;             ///< They may also use it in another way than to read those.

  [[nodiscard]] bool any() const { return whole || !fields.empty(); }
};
/// Unless the variable is fixed, it ends with the first result.
FieldUses field_uses(std::span<const ast::Clause> clauses, std::string_view variable, bool is_fixed = false);

}  // namespace sheaf::gql

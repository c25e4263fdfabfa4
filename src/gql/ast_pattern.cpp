#include "gql/ast_pattern.h"

namespace sheaf::gql::ast {

void for_each_part(const Match& match, const std::function<void(const Name&)>& variable,
                   const std::function<void(const ExprPtr&)>& value) {
  const auto element = [&](const ElementPattern& pattern) {
    if (pattern.variable) variable(*pattern.variable);
    for (const PropertyTest& test : pattern.properties) value(test.value);
    if (pattern.where) value(pattern.where);
  };
  for (const PathPattern& path : match.paths) {
    for (const auto& step : path.steps) {
      for (const ElementPattern& node : step) element(node);
    }
    for (const EdgePattern& edge : path.edges) element(edge);
    for (const SubPath& part : path.sub_paths) {
      if (part.where) value(part.where);
    }
  }
  if (match.where) value(match.where);
}

}  // namespace sheaf::gql::ast

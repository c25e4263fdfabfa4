#include "gql/ast_pattern.h"

#include <algorithm>

#include "vector/weight.h"

namespace sheaf::gql::ast {

void walk(const PathTerm& term, const std::function<void(const PathTerm&)>& visit) {
  visit(term);
  for (const PathTerm& part : term.parts) walk(part, visit);
}

void for_each_part(const Match& match, const std::function<void(const Name&)>& variable,
                   const std::function<void(const ExprPtr&)>& value) {
  for (const PathPattern& path : match.paths) {
    if (path.count) value(path.count);
    walk(path.term, [&](const PathTerm& term) {
      if (term.variable) variable(*term.variable);
      for (const PropertyTest& test : term.properties) value(test.value);
      if (term.where) value(term.where);
      if (term.cost) value(term.cost);
    });
  }
  if (match.where) value(match.where);
  if (match.yield) std::ranges::for_each(*match.yield, variable);
}

LengthRange length_range(const PathTerm& term) {
  using Kind = PathTerm::Kind;
  if (term.kind == Kind::Edge) return {.min = 1, .max = 1};
  const bool chooses = term.kind == Kind::Union || term.kind == Kind::Alternation;
  LengthRange range{.min = chooses ? unbounded_length : 0};
  for (const PathTerm& part : term.parts) {
    const LengthRange own = length_range(part);
    range.min = chooses ? std::min(range.min, own.min) : add_weights(range.min, own.min);
    range.max = chooses ? std::max(range.max, own.max) : add_weights(range.max, own.max);
  }
  if (term.kind != Kind::Repeat && term.kind != Kind::Optional) return range;
  return {.min = multiply_weights(range.min, term.min),
          .max = multiply_weights(range.max, term.max.value_or(unbounded_length))};
}

}  // namespace sheaf::gql::ast

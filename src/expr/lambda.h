#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "expr/expr.h"

// Calls that evaluate an expression of their own. To the planner each is an ordinary call: its body is closed, and what
// the body reads from outside becomes further arguments. A subquery in a body may not read the lambda's variables.

namespace sheaf {

struct Lambda {
  std::vector<ExprPtr> variables;  ///< Columns of slots that nothing else assigns.
  ExprPtr body;
};

enum class ListForm : std::uint8_t { Transform, Filter, All, Any, None, Single };
inline constexpr auto list_form_names =
    std::to_array<std::string_view>({"list_transform", "list_filter", "all", "any", "none", "single"});

bool has_dependent_subquery(const Lambda& lambda);

/// `list` is a LIST. The variables are an element and, if there are two, its place from 1. Except for Transform, the
/// body is a BOOL.
ExprPtr make_list_form(ListForm form, ExprPtr list, const Lambda& lambda, std::optional<Span> span);
/// The variables are the result so far, whose type `initial` and the body must fit, and an element.
ExprPtr make_reduce(ExprPtr list, ExprPtr initial, const Lambda& lambda, std::optional<Span> span);
/// Evaluates `value` once, for the one variable.
ExprPtr make_let(ExprPtr value, const Lambda& lambda, std::optional<Span> span);

}  // namespace sheaf

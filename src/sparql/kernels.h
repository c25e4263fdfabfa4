#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "expr/expr.h"
#include "function/row_function.h"

// Calls with SPARQL's rule for errors: a row that fails is null. A term is a STRING in the encoding of rdf/term.h.

namespace sheaf::sparql {

/// `name` must tell the body from every other. The result is null where an argument is.
ExprPtr make_row_call(std::string name, const Type& type, std::vector<ExprPtr> arguments, RowBody body,
                      Fails fails = Fails::Never);
/// A call of the engine's library.
ExprPtr make_quiet_call(std::string_view name, std::vector<ExprPtr> arguments);
/// `+`, `-`, `*` or `/` of two FLOAT64 by IEEE 754, which has no errors.
ExprPtr make_real_arithmetic(char symbol, ExprPtr left, ExprPtr right);
/// A new version 4 UUID for each row, as a STRING.
ExprPtr make_uuid();
/// The sum of a list of terms, as a term. With `average`, their mean.
ExprPtr make_term_sum(ExprPtr terms, bool average);
/// The texts of a list of terms, joined. Null if one is a blank node.
ExprPtr make_term_join(ExprPtr terms, const std::string& separator);
/// BYTES that order the rows as ORDER BY has these terms. Never null.
ExprPtr make_sort_key(std::vector<ExprPtr> terms, std::vector<bool> descending);

}  // namespace sheaf::sparql

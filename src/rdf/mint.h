#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rdf/shape.h"

// The kernels that make and check the text of terms. Each has all of its state in its name and its arguments.

namespace sheaf::rdf {

/// The pieces with the lexical forms of the values between them. `minted` may be null.
ExprPtr make_mint(std::vector<std::string> pieces, std::vector<ExprPtr> values, bool escapes, MintCounter minted);
/// `value`, or its lexical form if that depends on more than the family of its type, or the type is nested.
ExprPtr make_mintable(ExprPtr value);
/// The text of encoded terms.
ExprPtr make_term_text(ExprPtr encoded);

/// `text` if it is an absolute IRI, and else `base` before it. A data error if that is no valid IRI.
ExprPtr make_absolute_iri(ExprPtr text, const std::string& base);
inline constexpr std::string_view absolute_iri_call = "absolute_iri";
/// `text`, or a data error if it is not a lexical form of the header's datatype.
ExprPtr make_well_typed(ExprPtr text, const Term& header);

/// The expressions below `value` such that it is null exactly if one of them is. They are cheaper, and do not fail.
void add_null_sources(const ExprPtr& value, std::vector<ExprPtr>& sources);

}  // namespace sheaf::rdf

#pragma once

#include <string>

#include "oracle/expression_generator.h"

namespace sheaf::oracle {

/// A graph pattern of one path pattern, with quantifiers, choices, modes and selectors.
struct GeneratedPath {
  std::string text;
  Scope ends;  ///< Its first and last nodes.
  /// Its new variables whose values GQL fixes. If a selector may choose among ties, those are the ends, and expressions
  /// for the length or the cost.
  Scope fixed;
  /// The others. A variable for the whole path comes first.
  Scope open;
};

/// The pattern may start and end at nodes of `outer`, and read the rest. `shows_ties` asks for a selector that may
/// choose, and a path variable.
GeneratedPath generate_path(Random& random, ExpressionGenerator& expressions, const Scope& outer, bool shows_ties);

}  // namespace sheaf::oracle

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "rdf/term.h"

namespace sheaf::rdf {

struct Triple {
  Term subject;
  Term predicate;
  Term object;
  std::size_t line = 0;  ///< Where the object starts, from 1.
};

struct TurtleDocument {
  std::vector<Triple> triples;  ///< As written, so they may repeat.
  std::string base;             ///< The last that it declares, if any.
};

/// Turtle 1.1. Relative IRIs stay relative until a base is declared. An error names `file` and a line.
TurtleDocument parse_turtle(std::string_view text, std::string_view file);

}  // namespace sheaf::rdf

#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "sparql/unfold.h"

// SPARQL's function library. A result may read an argument several times.

namespace sheaf::sparql {

struct Arity {
  std::size_t least = 0;
  std::size_t most = 0;
};

/// Of a built-in function, by its name in upper case.
std::optional<Arity> arity_of(std::string_view name);
/// Whether the IRI names a type to which there is a cast.
bool is_cast(std::string_view iri);

/// What a function may read besides its arguments.
struct Surroundings {
  std::string_view base;
  ZonedDateTime now;
  /// A STRING that is the same within one solution, and differs between any two.
  std::function<ExprPtr()> solution_label;
};

/// Not for BOUND, IF and SAMETERM, which are operators.
Binding call_function(std::string_view name, std::span<const Binding> arguments, const Surroundings& surroundings);
Binding call_cast(std::string_view iri, const Binding& argument);

}  // namespace sheaf::sparql

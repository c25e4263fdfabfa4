#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sheaf/error.h"

namespace sheaf {

/// The query with these graphs in place of its own FROM and FROM NAMED, as the SPARQL Protocol's `default-graph-uri`
/// and `named-graph-uri` ask; unchanged if there are none. Throws unless each is an absolute IRI.
SHEAF_API std::string with_sparql_dataset(std::string_view query, std::span<const std::string> default_graphs,
                                          std::span<const std::string> named_graphs);

}  // namespace sheaf

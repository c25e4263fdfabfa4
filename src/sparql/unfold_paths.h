#pragma once

#include <span>

#include "sparql/unfold.h"
#include "sparql/unfold_quads.h"

namespace sheaf::sparql {

inline constexpr const char* path_term_property = "term";
inline constexpr const char* path_graph_property = "graph";

/// See `Unfolder::path_tables`.
PathTables add_path_tables(const Lake& lake, RowGraph& graph, std::span<const Rule> rules,
                           std::span<const PathStep> steps, const Choice& graphs, std::span<const rdf::Term> constants,
                           bool all_terms);

}  // namespace sheaf::sparql

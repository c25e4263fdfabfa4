#pragma once

#include <cstdint>
#include <string_view>

#include "lake/csv_structure.h"
#include "lake/options.h"
#include "vector/vector.h"

// Turns one column of split text into a vector. Bad values throw a Fault.

namespace sheaf::csv {

/// A type that is `declared`, by the header or the options, takes every spelling of its values. Any other takes only
/// those that lose nothing.
VectorPtr read_column(const Cells& cells, const Type& type, bool declared, const ReadOptions& options);

/// A bit for each type that holds all values seen so far. Sets from different rows combine by `&`, in any order.
using Candidates = std::uint32_t;
inline constexpr Candidates all_candidates = ~Candidates{0};
/// A key is never a float: `1.1` and `1.10` name two things.
Candidates key_candidates();
TypeId inferred_type(Candidates candidates);
/// Whether more rows could change the inferred type.
bool is_open(Candidates candidates);
/// Whether only STRING is left, though no value was found to be plain text.
bool is_doubtful(Candidates candidates);

/// Reads the column as the narrowest candidate that holds it, and strikes out those that do not.
VectorPtr infer_column(const Cells& cells, Candidates& candidates, const ReadOptions& options);

VectorPtr null_column(const Type& type, Row rows);

}  // namespace sheaf::csv

#pragma once

#include <cstddef>
#include <string_view>

#include "sheaf/error.h"

namespace sheaf::gql {

/// A bound on one statement, which keeps the stack, the memory and the time of every later stage in check.
struct Limit {
  std::size_t most;
  std::string_view what;

  void check(std::size_t count, Span span) const {
    if (count > most) refuse(span);
  }
  [[noreturn]] void refuse(Span span) const;
};

namespace limits {
inline constexpr Limit bytes{64U << 20U, "bytes in a statement"};
inline constexpr Limit tokens{500'000, "tokens in a statement"};
inline constexpr Limit depth{128, "levels of nesting"};
inline constexpr Limit clauses{1000, "clauses in a statement"};
inline constexpr Limit items{4096, "items in one clause, record or type"};
inline constexpr Limit pattern_nodes{60, "nodes in one MATCH"};
inline constexpr Limit pattern_edges{60, "edges in one MATCH"};
inline constexpr Limit compared_elements{60, "arguments of SAME or ALL_DIFFERENT"};
inline constexpr Limit slots{10'000, "variables, pattern elements and aggregates in a statement"};
inline constexpr Limit terms{1'000'000, "terms in a statement's expressions"};
inline constexpr Limit type_parts{10'000, "parts in the type of a value"};
}  // namespace limits

}  // namespace sheaf::gql

#pragma once

#include <source_location>
#include <span>
#include <string>
#include <string_view>

#include "sheaf/error.h"

namespace sheaf {

[[noreturn]] void fail_internally(std::string_view what, std::source_location where = std::source_location::current());

/// States an invariant of the engine. A breach fails the statement, not the host process.
inline void check(bool holds, std::string_view what, std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]] {
    fail_internally(what, where);
  }
}

/// The hint "did you mean 'x'?" for the candidate nearest to `name`, or nothing if none is near.
std::string suggest_nearest(std::string_view name, std::span<const std::string> candidates);

/// Builds a visitor for std::visit from lambdas.
template <class... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};

}  // namespace sheaf

#pragma once

#include <string_view>

namespace sheaf::testing {

/// Parses `text`, and binds its queries against an open and a closed graph. Nothing runs, and no file is opened.
/// Returns whether one of the graphs accepts all of it. Whatever it throws is a bug.
bool parse_and_bind(std::string_view text);

}  // namespace sheaf::testing

#pragma once

#include <string>
#include <string_view>

#include "gql/lexer.h"
#include "sheaf/value.h"

namespace sheaf::gql {

/// What a quoted token says, without its quotes and escapes.
std::string unquote(const Token& token);
/// The sign is applied here because the least integer has no positive twin.
Value read_number(const Token& token, bool negative);
/// Changes only ASCII letters.
std::string lower_case(std::string_view text);

}  // namespace sheaf::gql

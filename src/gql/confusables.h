#pragma once

#include <span>

#include "gql/lexer.h"

namespace sheaf::gql {

/// Throws if two different words look the same. Delimited identifiers are taken to be meant as they are.
void refuse_confusables(std::span<const Token> tokens);

}  // namespace sheaf::gql

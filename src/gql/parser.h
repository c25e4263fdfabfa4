#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gql/ast.h"

namespace sheaf::gql {

/// The statements of `text`, which semicolons separate; none if it is blank. Spans, of errors too, are within `text`.
std::vector<ast::Statement> parse(std::string_view text);

/// The graph that the statement's USE names, if it has one. The empty name stands for the home graph.
std::optional<std::string> graph_used(const ast::Statement& statement);

}  // namespace sheaf::gql

#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "gql/ast.h"
#include "plan/logical.h"

namespace sheaf::gql {

using ast::IfExists;
using ast::OpenGraph;
using ast::QueryMode;

/// `query.outputs` is empty if it ends in FINISH.
struct Query {
  logical::Query query;
  QueryMode mode = QueryMode::Run;
};

// The expressions of a COPY, outside its query, read parameters but no column.

struct CopyFrom {
  CopySpec spec;
  ExprPtr location;                     ///< A path or a list of paths; null if `stream` is set.
  std::optional<std::uint32_t> stream;  ///< The index of a parameter.
  ExprPtr options;                      ///< A record; may be null.
};

struct CopyTo {
  logical::Query query;
  ExprPtr path;     ///< A string.
  ExprPtr options;  ///< A record; may be null.
};

// These have nothing to bind: the catalog resolves their names.
using ast::CreateGraph;
using ast::CreateGraphType;
using ast::Describe;
using ast::DropGraph;
using ast::DropGraphType;
using ast::SessionSetGraph;
using ast::SessionSetOption;
using ast::Show;

using BoundStatement = std::variant<Query, CopyFrom, CopyTo, CreateGraph, CreateGraphType, DropGraph, DropGraphType,
                                    SessionSetGraph, SessionSetOption, Show, Describe>;

}  // namespace sheaf::gql

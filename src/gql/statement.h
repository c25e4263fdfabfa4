#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "expr/expr.h"
#include "gql/ast_statement.h"
#include "gql/binder.h"

namespace sheaf::gql {

using ast::IfExists;
using ast::OpenGraph;
using ast::QueryMode;

// The expressions of a COPY, outside its query, read parameters but no column.

struct TableInput {
  ExprPtr location;                     ///< A path or a list of paths; null if `stream` is set.
  std::optional<std::uint32_t> stream;  ///< The index of a parameter.
  ExprPtr options;                      ///< A record; may be null.
};

struct CopyFrom {
  CopySpec spec;
  TableInput input;
  ExprPtr rejects;  ///< A string; may be null.
};

struct TransferDatabase {
  bool imports = false;
  ExprPtr folder;  ///< A string.
};

struct CopyTo {
  ast::Query query;  ///< It does not write.
  ExprPtr path;      ///< A string.
  ExprPtr options;   ///< A record; may be null.
};

struct CopyGraph {
  ast::GraphExpr graph;
  ExprPtr path;  ///< A string.
};

/// It has either `tables` or `mapping` and `folder`, which are strings.
struct CreateVirtualGraph {
  ast::CatalogPath name;
  IfExists if_exists = IfExists::Fail;
  std::vector<CopyFrom> tables;
  ExprPtr mapping;
  ExprPtr folder;
  ExprPtr options;  ///< A record; may be null.
  bool keep_min = false;
};

// A query is bound while it runs; see gql/stages.h.
using ast::Query;

// These have nothing to bind: the catalog resolves their names.
using ast::Alter;
using ast::Checkpoint;
using ast::CreateGraph;
using ast::CreateGraphType;
using ast::CreateProcedure;
using ast::CreateSchema;
using ast::Describe;
using ast::Drop;
using ast::DropProcedure;
using ast::EndTransaction;
using ast::SessionClose;
using ast::SessionReset;
using ast::SessionSetGraph;
using ast::SessionSetOption;
using ast::SessionSetParameter;
using ast::SessionSetSchema;
using ast::SessionSetTimeZone;
using ast::Show;
using ast::StartTransaction;

using BoundStatement =
    std::variant<Query, CopyFrom, CopyTo, CopyGraph, TransferDatabase, CreateSchema, CreateGraph, CreateVirtualGraph,
                 CreateGraphType, CreateProcedure, DropProcedure, Drop, Alter, SessionSetSchema, SessionSetGraph,
                 SessionSetTimeZone, SessionSetParameter, SessionSetOption, SessionReset, SessionClose, Show, Describe,
                 StartTransaction, EndTransaction, Checkpoint>;

/// Binds the expressions that stand outside any query. A parameter's index is its position in `parameters`. Call it as
/// `gql::bind`, or argument-dependent look-up also finds `std::bind`.
BoundStatement bind(ast::Statement statement, std::span<const ParameterInfo> parameters);

/// The arguments of a call of `read`.
TableInput bind_read(const ast::Expr& call, std::span<const ParameterInfo> parameters);

}  // namespace sheaf::gql

#pragma once

#include "gql/ast.h"
#include "graph/alteration.h"
#include "graph/copy_spec.h"
#include "graph/graph_type.h"

namespace sheaf::gql::ast {

struct CopyFrom {
  CopySpec spec;
  ExprPtr location;
  ExprPtr options;  ///< May be null.
  ExprPtr rejects;  ///< May be null.
};

/// `EXPORT DATABASE` or `IMPORT DATABASE`.
struct TransferDatabase {
  bool imports = false;
  ExprPtr folder;
};

struct CopyTo {
  Query query;
  ExprPtr path;
  ExprPtr options;  ///< May be null.
};

enum class IfExists : std::uint8_t { Fail, Keep, Replace };

struct OpenGraph {};

struct CreateSchema {
  CatalogPath name;
  IfExists if_exists = IfExists::Fail;
};

/// A type that is written out, a graph type of the catalog, or the type of a graph (`LIKE g`).
using GraphTypeSource = std::variant<OpenGraph, GraphType, CatalogPath, GraphExpr>;

struct CreateGraph {
  CatalogPath name;
  IfExists if_exists = IfExists::Fail;
  GraphTypeSource type;
  std::optional<GraphExpr> copy_of;
};

/// It has either `tables` or `mapping` and `folder`.
struct CreateVirtualGraph {
  CatalogPath name;
  IfExists if_exists = IfExists::Fail;
  std::vector<CopyFrom> tables;
  ExprPtr mapping;
  ExprPtr folder;
  ExprPtr options;  ///< May be null.
  bool keep_min = false;
};

/// `COPY GRAPH g TO 'out.nq'`.
struct CopyGraph {
  GraphExpr graph;
  ExprPtr path;
};

struct CreateGraphType {
  CatalogPath name;
  IfExists if_exists = IfExists::Fail;
  GraphTypeSource type;  ///< Never OpenGraph.
};

struct CreateProcedure {
  Name name;  ///< In lower case.
  IfExists if_exists = IfExists::Fail;
  std::string source;  ///< The statement, without OR REPLACE and IF NOT EXISTS.
};

struct DropProcedure {
  Name name;  ///< In lower case.
  bool if_exists = false;
};

struct Drop {
  enum class What : std::uint8_t { Schema, Graph, GraphType };
  What what = What::Graph;
  CatalogPath name;
  bool if_exists = false;
};

/// ALTER, CREATE INDEX or DROP INDEX. It has either `new_name` or `steps`.
struct Alter {
  GraphExpr graph;
  std::optional<CatalogPath> type;  ///< The graph type that it changes instead.
  std::optional<CatalogPath> new_name;
  std::vector<alter::Step> steps;
};

struct SessionSetSchema {
  CatalogPath schema;
};

struct SessionSetGraph {
  GraphExpr graph;
};

struct SessionSetTimeZone {
  ExprPtr zone;
};

struct SessionSetParameter {
  Name name;
  bool if_not_exists = false;
  bool is_table = false;
  std::variant<ExprPtr, GraphExpr, Query> source;
  std::optional<Type> type;
  Span span;  ///< Of the source.
};

struct SessionReset {
  enum class What : std::uint8_t { All, Parameters, Parameter, Schema, Graph, TimeZone };
  What what = What::All;
  Name parameter;
};

struct SessionClose {};

struct SessionSetOption {
  Name name;  ///< In lower case.
  Value value;
};

struct Show {
  enum class What : std::uint8_t { Schemas, Graphs, GraphTypes, Tables, Indexes, Functions, Procedures, Options };
  What what = What::Tables;
};

/// `DESCRIBE`, `DESCRIBE GRAPH [g]`, `DESCRIBE GRAPH TYPE t`, `DESCRIBE PROCEDURE p` or `DESCRIBE label`.
struct Describe {
  GraphExpr graph;
  std::optional<CatalogPath> type;
  std::optional<Name> procedure;  ///< In lower case.
  std::optional<Name> label;      ///< Absent: all tables.
};

struct StartTransaction {
  enum class Mode : std::uint8_t { Unstated, ReadOnly, ReadWrite };
  Mode mode = Mode::Unstated;
};

struct EndTransaction {
  bool commit = false;
};

struct Checkpoint {};

struct Statement {
  /// How it is joined to the statement before it.
  enum class Joint : std::uint8_t {
    Semicolon,
    Command,  ///< One of the two is a session or transaction command of the same program.
    // Statements that are joined in these ways succeed or fail as one.
    Direct,
    Next,
  };

  std::variant<Query, CopyFrom, CopyTo, CopyGraph, TransferDatabase, CreateSchema, CreateGraph, CreateVirtualGraph,
               CreateGraphType, CreateProcedure, DropProcedure, Drop, Alter, SessionSetSchema, SessionSetGraph,
               SessionSetTimeZone, SessionSetParameter, SessionSetOption, SessionReset, SessionClose, Show, Describe,
               StartTransaction, EndTransaction, Checkpoint>
      body;
  Joint joint = Joint::Semicolon;
  std::optional<GraphExpr> use;      ///< Absent: the session's graph.
  std::vector<CatalogPath> schemas;  ///< Those that its AT clauses name.
  std::vector<ReferenceValue> references;
  Span span;
};

}  // namespace sheaf::gql::ast

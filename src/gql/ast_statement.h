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

struct CreateGraph {
  Name name;
  IfExists if_exists = IfExists::Fail;
  std::variant<OpenGraph, GraphType, Name> type;  ///< A Name is that of a graph type.
};

struct CreateGraphType {
  Name name;
  IfExists if_exists = IfExists::Fail;
  GraphType type;
};

struct DropGraph {
  Name name;
  bool if_exists = false;
};

struct DropGraphType {
  Name name;
  bool if_exists = false;
};

/// ALTER, CREATE INDEX or DROP INDEX. It has either `new_name` or `steps`.
struct Alter {
  std::optional<Name> name;  ///< Absent: the current graph.
  bool is_type = false;      ///< `name` is a graph type's.
  std::optional<Name> new_name;
  std::vector<alter::Step> steps;
};

struct SessionSetGraph {
  std::optional<Name> name;   ///< Absent: the home graph.
  bool keep_current = false;  ///< `SESSION SET GRAPH CURRENT_GRAPH`, which changes nothing.
};

struct SessionSetOption {
  Name name;  ///< In lower case.
  Value value;
};

struct Show {
  enum class What : std::uint8_t { Graphs, GraphTypes, Tables, Indexes, Functions, Options };
  What what = What::Tables;
};

/// `DESCRIBE`, `DESCRIBE GRAPH [g]` or `DESCRIBE label`.
struct Describe {
  std::optional<Name> graph;  ///< Absent: the current graph.
  std::optional<Name> label;  ///< Absent: all tables.
};

struct StartTransaction {
  enum class Mode : std::uint8_t { Unstated, ReadOnly, ReadWrite };
  Mode mode = Mode::Unstated;
};

struct EndTransaction {
  bool commit = false;
};

struct Checkpoint {};

/// `USE g`.
struct Use {
  std::optional<Name> graph;  ///< Absent: the home graph.
};

struct Statement {
  std::variant<Query, CopyFrom, CopyTo, TransferDatabase, CreateGraph, CreateGraphType, DropGraph, DropGraphType,
               SessionSetGraph, SessionSetOption, Show, Describe, StartTransaction, EndTransaction, Checkpoint, Alter>
      body;
  std::optional<Use> use;  ///< Absent: the session's graph.
  Span span;
};

}  // namespace sheaf::gql::ast

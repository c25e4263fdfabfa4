#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/scheduler.h"
#include "expr/expr.h"
#include "graph/writer.h"

namespace sheaf {

// A write clause, which works on all of its rows at once. Each expression in it is a constant, a parameter, or a
// column whose index is a position in those rows.

struct Assignment {
  std::string property;
  ExprPtr value;
};

/// One node or edge for each row. It adds a column to the rows.
struct NewElement {
  std::vector<std::string> labels;  ///< Sorted.
  std::vector<Assignment> properties;
  ExprPtr source;  ///< Null for a node.
  ExprPtr destination;
  bool undirected = false;
  Span span;
};

struct InsertElements {
  OnConflict on_conflict = OnConflict::Error;
  std::vector<NewElement> elements;
};

struct SetProperties {
  std::vector<Assignment> properties;
  bool remove_others = false;
};

struct SetLabel {
  std::string label;
  bool present = true;
};

struct ElementUpdate {
  ExprPtr element;
  std::variant<SetProperties, SetLabel> change;
  Span span;
};

struct UpdateElements {
  std::vector<ElementUpdate> updates;
};

struct DeleteElements {
  std::vector<ExprPtr> elements;
  bool detach = false;
};

struct Write {
  std::variant<InsertElements, UpdateElements, DeleteElements> change;
  /// The columns that go on to the next stage.
  std::vector<std::uint32_t> kept;
  Span span;
  // For EXPLAIN.
  std::string name;
  std::string detail;
};

/// Returns the kept columns. After a failure the caller must take back what `writer` has done.
Chunk apply_write(const Write& write, Chunk rows, std::span<const Value> parameters, GraphWriter& writer,
                  const WorkContext& work);

}  // namespace sheaf

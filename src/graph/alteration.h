#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/graph_type.h"
#include "graph/schema.h"

/// The steps of ALTER, CREATE INDEX and DROP INDEX, with names that are not resolved yet.
namespace sheaf::alter {

/// Some tables of a graph, or some types of a graph type. Labels are sorted.
struct Tables {
  TypeId kind = TypeId::Node;
  std::vector<std::string> labels;
  /// The one table with just these labels and end points. Otherwise every table that has the labels.
  bool exact = false;
  std::vector<std::string> source;
  std::vector<std::string> destination;
  bool undirected = false;  ///< The end points may then be in either order.
};

/// A node type that has no properties, and is an end point here, may be one that exists.
struct AddTypes {
  GraphType types;
};

struct DropTypes {
  bool cascade = false;  ///< With their elements, and with the edge types that start or end at them.
};

struct AddProperty {
  PropertyType property;
  bool if_not_exists = false;
};

struct DropProperty {
  std::string name;
  bool if_exists = false;
};

struct RenameProperty {
  std::string name;
  std::string new_name;
};

struct SetNotNull {
  std::string name;
  bool not_null = true;
};

struct SetDefault {
  std::string name;
  Value value;  ///< Null drops it.
};

struct SetKey {
  std::vector<std::string> properties;  ///< Empty drops it.
  bool replace = false;
};

struct CreateIndex {
  /// Its name may be empty, and its kind Any, for the graph to choose.
  IndexDefinition index;
  bool if_not_exists = false;
};

struct DropIndex {
  std::string name;
  bool if_exists = false;
};

struct Step {
  std::variant<AddTypes, DropTypes, AddProperty, DropProperty, RenameProperty, SetNotNull, SetDefault, SetKey,
               CreateIndex, DropIndex>
      action;
  std::optional<Tables> tables;  ///< Absent for AddTypes and for indexes.
  Span span;
};

/// `value` as the default of a property of `type`. Throws if it does not fit.
Value fit_default(const Value& value, const std::string& property, const Type& type, Span span);

}  // namespace sheaf::alter

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rdf/sql_name.h"
#include "rdf/term.h"

// An R2RML mapping as it is written, valid but for the tables and columns that it names.

namespace sheaf::rdf {

/// The encoded IRI that stands for the default graph.
inline constexpr std::string_view default_graph = "<http://www.w3.org/ns/r2rml#defaultGraph";

struct TermMap {
  enum class Source : std::uint8_t { Constant, Column, Template };
  Source source = Source::Constant;
  /// Empty for a literal that takes its datatype from its column.
  Term header;
  std::vector<std::string> pieces;  ///< The text around `columns`.
  std::vector<SqlName> columns;
};

struct JoinCondition {
  SqlName child;
  SqlName parent;
};

struct ReferencingObjectMap {
  std::size_t parent = 0;  ///< Its place among the triples maps.
  std::vector<JoinCondition> conditions;
};

struct PredicateObjectMap {
  std::vector<TermMap> predicates;
  std::vector<TermMap> objects;
  std::vector<ReferencingObjectMap> references;
  std::vector<TermMap> graphs;
};

/// Has either a name, whose parts lead up to the table's own, or a query.
struct LogicalTable {
  std::vector<SqlName> name;
  std::string query;
  bool operator==(const LogicalTable&) const = default;
};

struct TriplesMap {
  std::string name;  ///< For messages.
  LogicalTable table;
  TermMap subject;
  std::vector<TermMap> graphs;
  /// The classes of the subject are among these.
  std::vector<PredicateObjectMap> properties;
};

struct Mapping {
  std::vector<TriplesMap> maps;
  std::string base;  ///< The document's, if it declares one.
};

/// An error names `file` and a line.
Mapping parse_mapping(std::string_view turtle, std::string_view file);

/// What follows the last `#`, `/` or `:`, or the whole if nothing does.
std::string_view local_name(std::string_view iri);

}  // namespace sheaf::rdf

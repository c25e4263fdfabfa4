#pragma once

#include <optional>
#include <string_view>

#include "graph/table_source.h"

namespace sheaf {

/// What one cell of a header says about its column.
struct HeaderCell {
  SourceColumn column;
  std::optional<Type> type;  ///< From `name:type`.
};

/// Reads Neo4j-import markup (`id:ID(Person)`, `:LABEL`, `age:int`, `tags:string[]`) and Gremlin's (`~id`, `~from`).
/// A cell with any other text after its last colon, such as `dc:title`, is a plain name.
HeaderCell parse_header_cell(std::string_view cell);

/// A type by its GQL, Neo4j-import or Gremlin name, in any letter case. `T[]` is a list.
std::optional<Type> parse_type_name(std::string_view name);

}  // namespace sheaf

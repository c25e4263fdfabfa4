#pragma once

#include <string>
#include <vector>

#include "oracle/terms.h"
#include "sheaf/value.h"

namespace sheaf::oracle {

/// A property that nodes have in graphs with every type.
struct TypedProperty {
  std::string name;
  Kind kind;
  std::string type;  ///< To load it from a file as. If empty, it is set by a statement.
  Names literals;
  List values;  ///< Of the literals.
};

const std::vector<TypedProperty>& typed_properties();

}  // namespace sheaf::oracle

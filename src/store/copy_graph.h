#pragma once

#include <string>

#include "store/graph_version.h"

namespace sheaf {

/// A graph with the elements of `source`: closed if there is a `type`, and open if not. Where the tables can stay as
/// they are it shares their segments, having written any changes to `directory`. Only a checkpoint can commit it.
GraphVersionPtr copy_of(const GraphVersion& source, const GraphType* type, const std::string& directory,
                        const WorkContext& work);
/// The same for a graph of any provider.
GraphVersionPtr copy_of_elements(const GraphSnapshot& source, const GraphType* type, const std::string& directory,
                                 const WorkContext& work);

}  // namespace sheaf

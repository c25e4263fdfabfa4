#pragma once

#include <vector>

#include "sheaf/value.h"

namespace sheaf::oracle {

/// Every value is an Element whose `id` is its position in its vector.
struct Graph {
  std::vector<Value> nodes;
  std::vector<Value> edges;
};

}  // namespace sheaf::oracle

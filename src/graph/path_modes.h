#pragma once

#include <cstdint>

namespace sheaf {

/// What a path may not repeat: nothing; an edge; a node, though its ends may meet; a node.
enum class PathMode : std::uint8_t { Walk, Trail, Simple, Acyclic };

/// Which of the paths between each two nodes are kept. All but the first keep a given number of paths, or of lengths.
enum class PathSelector : std::uint8_t { All, Any, Shortest, ShortestGroups, Cheapest };

}  // namespace sheaf

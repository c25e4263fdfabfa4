#pragma once

#include <span>
#include <string_view>

namespace sheaf::server::console {

struct Asset {
  std::string_view name;
  std::string_view type;
  std::string_view content;
};

/// The files of this folder and Cytoscape.js. tools/console_assets.py writes the definition.
std::span<const Asset> assets();

}  // namespace sheaf::server::console

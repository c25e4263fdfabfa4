#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/virtual_definition.h"
#include "store/stored_graph.h"

namespace sheaf {

/// A database at its last checkpoint: what the file `manifest` holds.
struct Manifest {
  static constexpr std::uint32_t format_version = 2;

  std::uint64_t version = 0;
  std::uint64_t log = 0;  ///< The id of the log that holds the commits since.
  std::map<std::string, std::shared_ptr<const StoredGraph>, std::less<>> graphs;
  std::map<std::string, std::shared_ptr<const GraphType>, std::less<>> graph_types;
  std::set<std::string, std::less<>> schemas;
  /// These two are in the file only as far as it takes to hold those that are not empty.
  std::map<std::string, std::shared_ptr<const VirtualDefinition>, std::less<>> virtual_graphs;
  std::map<std::string, std::shared_ptr<const std::string>, std::less<>> procedures;
};

struct EncodedManifest {
  std::string bytes;
  std::vector<RegionPtr> regions;  ///< All that it refers to.
};
EncodedManifest encode_manifest(const Manifest& manifest);

/// Reads `file`, and maps the segments in `directory` that it refers to.
Manifest decode_manifest(const File& file, const std::string& directory);

}  // namespace sheaf

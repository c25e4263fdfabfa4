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

// Parts of a manifest, for another process. The decoders throw `status::corrupt_database`.

/// All that is not a stored graph.
std::string encode_declarations(const Manifest& manifest);
Manifest decode_declarations(std::string_view bytes);
std::string encode_schema(const GraphSchema& schema);
GraphSchema decode_schema(std::string_view bytes);

}  // namespace sheaf

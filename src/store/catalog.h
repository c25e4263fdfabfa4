#pragma once

#include <fmt/format.h>

#include "store/graph_version.h"
#include "store/log.h"
#include "store/manifest.h"
#include "store/store.h"

// A store's catalogs, and their way to and from its files.

namespace sheaf {

using CatalogPtr = std::shared_ptr<const Catalog>;

template <class Map>
[[noreturn]] void refuse_unknown(const Map& map, std::string_view kind, std::string_view name) {
  std::vector<std::string> names;
  for (const auto& entry : map) names.push_back(entry.first);
  throw Error(status::invalid_reference, fmt::format("there is no {} '{}'", kind, name), std::nullopt,
              suggest_nearest(name, names))
      .about(kind, name);
}

template <class Map>
const typename Map::mapped_type& find_named(const Map& map, std::string_view kind, std::string_view name) {
  if (const auto found = map.find(name); found != map.end()) return found->second;
  refuse_unknown(map, kind, name);
}

/// What has the key: `graph`, `graph type`, `schema` or `directory`; empty if nothing does.
std::string_view kind_of(const Catalog& catalog, const std::string& key);

/// For the first write of a transaction that has read a commit that is no longer the latest.
Error stale_transaction();

/// Every graph of a store is a GraphVersion.
GraphVersionPtr version_in(const Catalog& catalog, std::string_view graph);

/// Closed if there is a `type`, and open if not.
std::shared_ptr<const StoredGraph> empty_graph(const GraphType* type);

/// It takes over those graphs of `known` that are the same, and with them their cached plans. `known` may be null.
CatalogPtr catalog_of(const Manifest& manifest, const Catalog* known);

/// Puts all changes into new segments in `directory`, or in memory if that is empty.
Manifest fold_catalog(const Catalog& catalog, const std::string& directory, const WorkContext& work);

/// `catalog` itself if there are no commits.
CatalogPtr replay_commits(const CatalogPtr& catalog, const LoggedCommits& commits);

}  // namespace sheaf

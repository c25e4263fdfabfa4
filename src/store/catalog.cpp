#include "store/catalog.h"

namespace sheaf {

const std::shared_ptr<const GraphSnapshot>& Catalog::graph(std::string_view name) const {
  if (const auto found = graphs.find(name); found != graphs.end()) return found->second;
  if (virtual_graphs.contains(name)) {
    throw Error(status::read_only, fmt::format("the graph '{}' is virtual, and so read-only", name), std::nullopt,
                "change its files, or make a stored graph of it with CREATE GRAPH g ANY AS COPY OF")
        .about("graph", name);
  }
  auto all = graphs;
  for (const auto& entry : virtual_graphs) all.emplace(entry.first, nullptr);
  refuse_unknown(all, "graph", name);
}

std::shared_ptr<const VirtualDefinition> Catalog::find_virtual(std::string_view name) const {
  const auto found = virtual_graphs.find(name);
  return found == virtual_graphs.end() ? nullptr : found->second;
}

const std::shared_ptr<const GraphType>& Catalog::graph_type(std::string_view name) const {
  return find_named(graph_types, "graph type", name);
}

void Catalog::require_schema(std::string_view name) const {
  if (name.empty() || schemas.contains(name)) return;
  std::vector<std::string> paths;
  for (const std::string& schema : schemas) paths.push_back('/' + schema);
  const std::string path = fmt::format("/{}", name);
  throw Error(status::invalid_reference, fmt::format("there is no schema '{}'", path), std::nullopt,
              suggest_nearest(path, paths))
      .about("schema", path);
}

std::string_view kind_of(const Catalog& catalog, const std::string& key) {
  if (key.empty() || catalog.schemas.contains(key)) return "schema";
  if (catalog.graphs.contains(key) || catalog.virtual_graphs.contains(key)) return "graph";
  if (catalog.graph_types.contains(key)) return "graph type";
  const auto below = catalog.schemas.lower_bound(key + '/');
  return below != catalog.schemas.end() && below->starts_with(key + '/') ? "directory" : "";
}

Error stale_transaction() {
  return {status::serialization_failure, "another transaction has committed since this one began to read", std::nullopt,
          "roll back and run it again, or start it with START TRANSACTION READ WRITE"};
}

GraphVersionPtr version_in(const Catalog& catalog, std::string_view graph) {
  return std::static_pointer_cast<const GraphVersion>(catalog.graph(graph));
}

std::shared_ptr<const StoredGraph> empty_graph(const GraphType* type) {
  GraphData data = GraphData::create(type);
  data.stamp = random_file_id();
  return std::make_shared<StoredGraph>(std::move(data));
}

CatalogPtr catalog_of(const Manifest& manifest, const Catalog* known) {
  auto catalog = std::make_shared<Catalog>();
  catalog->version = manifest.version;
  catalog->graph_types = manifest.graph_types;
  catalog->schemas = manifest.schemas;
  catalog->virtual_graphs = manifest.virtual_graphs;
  catalog->procedures = manifest.procedures;
  for (const auto& [name, stored] : manifest.graphs) {
    const GraphVersionPtr old = known != nullptr && known->graphs.contains(name) ? version_in(*known, name) : nullptr;
    const bool is_same = old && old->is_folded() && old->stored()->data().stamp == stored->data().stamp;
    catalog->graphs[name] = is_same ? old : GraphVersion::of(stored);
  }
  return catalog;
}

Manifest fold_catalog(const Catalog& catalog, const std::string& directory, const WorkContext& work) {
  Manifest manifest{.version = catalog.version,
                    .graph_types = catalog.graph_types,
                    .schemas = catalog.schemas,
                    .virtual_graphs = catalog.virtual_graphs,
                    .procedures = catalog.procedures};
  for (const auto& entry : catalog.graphs) {
    manifest.graphs[entry.first] = fold(*version_in(catalog, entry.first), directory, work);
  }
  return manifest;
}

CatalogPtr replay_commits(const CatalogPtr& catalog, const LoggedCommits& commits) {
  if (commits.version == 0) return catalog;
  auto next = std::make_shared<Catalog>(*catalog);
  next->version = commits.version;
  for (const auto& [name, records] : commits.changes) next->graphs[name] = replay(version_in(*catalog, name), records);
  return next;
}

}  // namespace sheaf

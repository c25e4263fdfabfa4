#include "store/store.h"

#include <fmt/format.h>

#include <condition_variable>
#include <mutex>

#include "store/copy.h"
#include "store/directory.h"
#include "store/graph_version.h"

namespace sheaf {
namespace {

template <class Map>
const typename Map::mapped_type& find_named(const Map& map, std::string_view kind, std::string_view name) {
  if (const auto found = map.find(name); found != map.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& entry : map) names.push_back(entry.first);
  throw Error(status::invalid_reference, fmt::format("there is no {} '{}'", kind, name), std::nullopt,
              suggest_nearest(name, names));
}

/// Whether CREATE has anything to do.
bool should_create(bool exists, std::string_view kind, const std::string& name, IfExists if_exists) {
  if (exists && if_exists == IfExists::Fail) {
    throw Error(status::semantic_error, fmt::format("there is already a {} '{}'", kind, name), std::nullopt,
                "add IF NOT EXISTS to keep it, or OR REPLACE to replace it");
  }
  return !exists || if_exists == IfExists::Replace;
}

/// Whether anything was dropped.
template <class Map>
bool drop_named(Map& map, std::string_view kind, const std::string& name, IfMissing if_missing) {
  if (if_missing == IfMissing::Fail) find_named(map, kind, name);
  return map.erase(name) > 0;
}

void put_graph(Manifest& manifest, const std::string& name, GraphData data) {
  data.stamp = random_file_id();
  manifest.graphs[name] = std::make_shared<StoredGraph>(std::move(data));
}

/// Lets one writer in at a time. Unlike with a mutex, the wait can be cancelled.
class WriterQueue {
 public:
  void enter(Cancellation& cancellation) {
    while (true) {
      cancellation.check();
      std::unique_lock lock(mutex_);
      if (left_.wait_for(lock, Cancellation::monitor_period, [&] { return !busy_; })) {
        busy_ = true;
        return;
      }
    }
  }
  void leave() {
    const std::scoped_lock lock(mutex_);
    busy_ = false;
    left_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable left_;
  bool busy_ = false;
};

}  // namespace

const std::shared_ptr<const GraphSnapshot>& Catalog::graph(std::string_view name) const {
  return find_named(graphs, "graph", name);
}

const std::shared_ptr<const GraphType>& Catalog::graph_type(std::string_view name) const {
  return find_named(graph_types, "graph type", name);
}

class StoreState {
 public:
  StoreState(const std::string& path, bool read_only) : read_only_(read_only) {
    if (!path.empty()) directory_.emplace(path, read_only);
    std::optional<Manifest> stored = directory_ ? directory_->read() : std::nullopt;
    if (!stored) {
      stored = Manifest{.version = 1};
      put_graph(*stored, std::string(home_graph), GraphData::create(nullptr));
      if (directory_) directory_->commit(*stored, nullptr);
    }
    if (directory_ && !read_only) directory_->remove_unused();
    last_version_ = stored->version;
    catalog_ = catalog_of(*stored);
    manifest_ = std::move(*stored);
  }

  std::shared_ptr<const Catalog> catalog() {
    const std::scoped_lock lock(mutex_);
    if (read_only_ && directory_ && directory_->has_changed()) follow_writer();
    return catalog_;
  }

  /// Where segments go; empty for memory.
  [[nodiscard]] std::string directory() const { return directory_ ? directory_->path() : ""; }

  /// Commits what `change` does to a copy of the latest manifest, if it returns true.
  void write(const WorkContext& work, const std::function<bool(Manifest&)>& change) {
    if (read_only_) throw Error(status::read_only, "the database is open read-only");
    writers_.enter(work.cancellation);
    const auto finish = [](StoreState* state) {
      if (state->directory_) state->directory_->remove_unused();
      state->writers_.leave();
    };
    const std::unique_ptr<StoreState, decltype(finish)> turn(this);

    Manifest next = manifest_;
    next.version = ++last_version_;
    if (!change(next)) return;
    std::shared_ptr<const Catalog> catalog = catalog_of(next);
    work.cancellation.check();
    if (directory_) directory_->commit(next, &manifest_);
    manifest_ = std::move(next);
    const std::scoped_lock lock(mutex_);
    catalog_.swap(catalog);  // The old one is unmapped after the lock is released.
  }

 private:
  static std::shared_ptr<const Catalog> catalog_of(const Manifest& manifest) {
    auto catalog = std::make_shared<Catalog>();
    catalog->version = manifest.version;
    for (const auto& [name, graph] : manifest.graphs) catalog->graphs[name] = GraphVersion::of(graph);
    catalog->graph_types = manifest.graph_types;
    return catalog;
  }

  void follow_writer() {
    Manifest latest = *directory_->read();
    for (auto& [name, graph] : latest.graphs) {
      const auto known = manifest_.graphs.find(name);
      if (known != manifest_.graphs.end() && known->second->data().stamp == graph->data().stamp) graph = known->second;
    }
    catalog_ = catalog_of(latest);
    manifest_ = std::move(latest);
  }

  bool read_only_;
  WriterQueue writers_;
  // These belong to the writer whose turn it is, or in a read-only store to the holder of `mutex_`.
  std::optional<Directory> directory_;
  Manifest manifest_;
  std::uint64_t last_version_ = 0;  // A failed commit may have been seen by a reader, so its number is not used again.

  std::mutex mutex_;
  std::shared_ptr<const Catalog> catalog_;
};

Store::Store(const std::string& path, const StoreOptions& options)
    : state_(std::make_shared<StoreState>(path, options.read_only)) {}

Store::~Store() = default;

std::shared_ptr<const Catalog> Store::catalog() const { return state_->catalog(); }

void Store::create_graph(const std::string& name, const GraphType* type, IfExists if_exists, const WorkContext& work) {
  state_->write(work, [&](Manifest& manifest) {
    if (!should_create(manifest.graphs.contains(name), "graph", name, if_exists)) return false;
    put_graph(manifest, name, GraphData::create(type));
    return true;
  });
}

void Store::drop_graph(const std::string& name, IfMissing if_missing, const WorkContext& work) {
  state_->write(work, [&](Manifest& manifest) {
    if (name == home_graph) {
      throw Error(status::dependent_object, "the home graph cannot be dropped", std::nullopt,
                  fmt::format("to empty it, write CREATE OR REPLACE GRAPH {} ANY", home_graph));
    }
    return drop_named(manifest.graphs, "graph", name, if_missing);
  });
}

void Store::create_graph_type(const std::string& name, const GraphType& type, IfExists if_exists,
                              const WorkContext& work) {
  state_->write(work, [&](Manifest& manifest) {
    if (!should_create(manifest.graph_types.contains(name), "graph type", name, if_exists)) return false;
    GraphData::create(&type);  // Refuses a type that no graph could have.
    manifest.graph_types[name] = std::make_shared<GraphType>(type);
    return true;
  });
}

void Store::drop_graph_type(const std::string& name, IfMissing if_missing, const WorkContext& work) {
  state_->write(work,
                [&](Manifest& manifest) { return drop_named(manifest.graph_types, "graph type", name, if_missing); });
}

CopyCounts Store::copy(const std::string& graph, const CopySpec& spec, TableSource& source, const WorkContext& work) {
  CopyCounts counts;
  state_->write(work, [&](Manifest& manifest) {
    GraphData data = find_named(manifest.graphs, "graph", graph)->data();
    counts = copy_into(data, spec, source, state_->directory(), work);
    put_graph(manifest, graph, std::move(data));
    return true;
  });
  return counts;
}

}  // namespace sheaf

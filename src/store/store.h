#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/scheduler.h"
#include "graph/copy_spec.h"
#include "graph/graph_type.h"
#include "graph/snapshot.h"
#include "graph/table_source.h"

namespace sheaf {

/// The open graph that a new database has.
inline constexpr std::string_view home_graph = "home";

/// Everything in a database at one moment. Immutable. It, and each graph in it, may outlive the store.
struct Catalog {
  /// Rises with every commit.
  std::uint64_t version = 0;
  /// A graph that a commit did not change is the same object before and after it.
  std::map<std::string, std::shared_ptr<const GraphSnapshot>, std::less<>> graphs;
  std::map<std::string, std::shared_ptr<const GraphType>, std::less<>> graph_types;

  /// These throw `status::invalid_reference`, with a hint, if there is none of that name.
  [[nodiscard]] const std::shared_ptr<const GraphSnapshot>& graph(std::string_view name) const;
  [[nodiscard]] const std::shared_ptr<const GraphType>& graph_type(std::string_view name) const;
};

/// What CREATE does when the name is taken: plain, IF NOT EXISTS, OR REPLACE.
enum class IfExists : std::uint8_t { Fail, Keep, Replace };
/// What DROP does when the name is unknown: plain, IF EXISTS.
enum class IfMissing : std::uint8_t { Fail, Ignore };

struct CopyCounts {
  std::uint64_t loaded = 0;
  std::uint64_t skipped = 0;  ///< Rows with a null end point.
};

/// The graphs of one database, in a directory or in memory. Any thread may call it. Readers never wait. Writers queue,
/// and can be cancelled while they do; each write commits whole and durably, or changes nothing.
class Store {
 public:
  /// Opens the directory `path`. Unless `read_only`, it creates a database there if the directory is missing or empty,
  /// and throws `status::locked` if another store writes to it. An empty path makes a database in memory.
  Store(const std::string& path, bool read_only);
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  /// The latest commit. Cheap: a read-only store adds one `stat` call, to notice the commits of the writer.
  [[nodiscard]] std::shared_ptr<const Catalog> catalog() const;

  /// A closed graph keeps its own copy of `type`. Null makes an open graph.
  void create_graph(const std::string& name, const GraphType* type, IfExists if_exists, const WorkContext& work);
  void drop_graph(const std::string& name, IfMissing if_missing, const WorkContext& work);
  void create_graph_type(const std::string& name, const GraphType& type, IfExists if_exists, const WorkContext& work);
  void drop_graph_type(const std::string& name, IfMissing if_missing, const WorkContext& work);

  /// Appends the rows of `source` to a graph, within `MemoryBudget::current()`.
  CopyCounts copy(const std::string& graph, const CopySpec& spec, TableSource& source, const WorkContext& work);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sheaf

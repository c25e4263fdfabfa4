#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/memory.h"
#include "base/scheduler.h"
#include "graph/alteration.h"
#include "graph/copy_spec.h"
#include "graph/graph_type.h"
#include "graph/snapshot.h"
#include "graph/table_source.h"

namespace sheaf {

class GraphWriter;
class StoreState;
struct VirtualDefinition;

/// The open graph that a new database has.
inline constexpr std::string_view home_graph = "home";

/// Everything in a database at one moment, by the keys of graph/catalog_key.h. Immutable. It, and each graph in it, may
/// outlive the store.
struct Catalog {
  /// Rises with every commit.
  std::uint64_t version = 0;
  /// A graph that a commit did not change is the same object before and after it.
  std::map<std::string, std::shared_ptr<const GraphSnapshot>, std::less<>> graphs;
  std::map<std::string, std::shared_ptr<const VirtualDefinition>, std::less<>> virtual_graphs;
  std::map<std::string, std::shared_ptr<const GraphType>, std::less<>> graph_types;
  /// All but the root. A directory is what lies on the way to one.
  std::set<std::string, std::less<>> schemas;
  /// The text of each CREATE PROCEDURE, by the procedure's name in lower case.
  std::map<std::string, std::shared_ptr<const std::string>, std::less<>> procedures;

  /// These throw `status::invalid_reference`, with a hint, if there is none of that name. A virtual graph is
  /// not the store's to read, so asking for one is taken as an attempt to write to it.
  [[nodiscard]] const std::shared_ptr<const GraphSnapshot>& graph(std::string_view name) const;
  [[nodiscard]] const std::shared_ptr<const GraphType>& graph_type(std::string_view name) const;
  void require_schema(std::string_view name) const;
  /// Null if there is none of that name.
  [[nodiscard]] std::shared_ptr<const VirtualDefinition> find_virtual(std::string_view name) const;
};

/// What CREATE does when the name is taken: plain, IF NOT EXISTS, OR REPLACE.
enum class IfExists : std::uint8_t { Fail, Keep, Replace };
/// What DROP does when the name is unknown: plain, IF EXISTS.
enum class IfMissing : std::uint8_t { Fail, Ignore };

enum class Access : std::uint8_t { ReadOnly, ReadWrite };

inline constexpr std::chrono::milliseconds default_write_timeout = std::chrono::seconds(30);

/// Reads and writes that happen as one, or not at all. One thread at a time may use it. It rolls back if it dies
/// before `commit`. It may outlive its store, and then cannot write or commit.
///
/// It reads the commit that was the latest at its first read, and its own changes. Its first write waits for the one
/// writer's turn, which it keeps to its end. That write throws `status::serialization_failure` if the transaction has
/// read before and another has committed since; the transaction can then only read, and should be run again.
class Transaction {
 public:
  Transaction(Transaction&& other) noexcept;
  Transaction& operator=(Transaction&& other) noexcept;
  ~Transaction();

  /// With this transaction's changes so far.
  [[nodiscard]] std::shared_ptr<const Catalog> catalog();
  /// `catalog()->graph(name)`, but cheaper after a change.
  [[nodiscard]] std::shared_ptr<const GraphSnapshot> graph(std::string_view name);
  [[nodiscard]] std::shared_ptr<const VirtualDefinition> find_virtual(std::string_view name);

  /// Takes the writer's turn, as every change below does by itself. A statement that writes calls it before it reads,
  /// so that it queues instead of failing. Throws `status::read_only`, `status::locked` after the timeout,
  /// `status::cancelled` or `status::serialization_failure`.
  void start_writing(const WorkContext& work);
  [[nodiscard]] bool is_writing() const;

  /// The same writer until the next call that marks a savepoint, changes the catalog, rolls back or commits. The
  /// scheduler and the cancellation of `work` must last until then.
  [[nodiscard]] GraphWriter& writer(std::string_view graph, const WorkContext& work);

  void create_schema(const std::string& name, IfExists if_exists, const WorkContext& work);
  void drop_schema(const std::string& name, IfMissing if_missing, const WorkContext& work);
  /// As `create_graph`, with the elements of the graph `source`.
  void copy_graph(const std::string& name, const GraphType* type, const std::string& source, IfExists if_exists,
                  const WorkContext& work);
  /// The same, with the elements of a graph that the store does not hold.
  void copy_graph(const std::string& name, const GraphType* type, const GraphSnapshot& source, IfExists if_exists,
                  const WorkContext& work);
  /// Whether creating a graph would do anything. It throws as that would.
  [[nodiscard]] bool should_create_graph(const std::string& name, IfExists if_exists);
  void create_virtual_graph(const std::string& name, std::shared_ptr<const VirtualDefinition> definition,
                            IfExists if_exists, const WorkContext& work);
  /// A closed graph keeps its own copy of `type`. Null makes an open graph.
  void create_graph(const std::string& name, const GraphType* type, IfExists if_exists, const WorkContext& work);
  void drop_graph(const std::string& name, IfMissing if_missing, const WorkContext& work);
  void create_graph_type(const std::string& name, const GraphType& type, IfExists if_exists, const WorkContext& work);
  void drop_graph_type(const std::string& name, IfMissing if_missing, const WorkContext& work);
  void create_procedure(const std::string& name, std::string source, IfExists if_exists, const WorkContext& work);
  void drop_procedure(const std::string& name, IfMissing if_missing, const WorkContext& work);
  void rename_graph(const std::string& name, const std::string& new_name, const WorkContext& work);
  void rename_graph_type(const std::string& name, const std::string& new_name, const WorkContext& work);
  void alter_graph(const std::string& name, std::span<const alter::Step> steps, const WorkContext& work);
  /// Graphs that were made from the type stay as they are.
  void alter_graph_type(const std::string& name, std::span<const alter::Step> steps, const WorkContext& work);
  /// Appends the rows of `source` to a graph as new segments, within `MemoryBudget::current()`.
  CopyCounts copy(const std::string& graph, const CopySpec& spec, TableSource& source, const WorkContext& work);

  /// Marks the start of a statement, in place of any earlier mark. Cheap. If it throws, the transaction has rolled
  /// back.
  void set_savepoint();
  /// Takes back every change since the mark. It must follow any failure of a change, unless the transaction ends.
  void rollback_to_savepoint() noexcept;

  /// Returns once the changes are on disk. It ends the transaction even if it throws, and has then changed nothing,
  /// unless the error says that this is in doubt.
  void commit(const WorkContext& work);
  void rollback() noexcept;
  [[nodiscard]] bool has_ended() const { return body_ == nullptr; }

 private:
  friend class Store;
  class Body;
  explicit Transaction(std::unique_ptr<Body> body);
  [[nodiscard]] Body& body() const;
  std::unique_ptr<Body> body_;  // Null once it has ended.
};

struct StoreOptions {
  bool read_only = false;
  /// For replaying the log and for checkpoints that run by themselves. They must outlive the store. Null: one thread,
  /// and no limit.
  Scheduler* scheduler = nullptr;
  MemoryBudget* budget = nullptr;
  /// A checkpoint starts by itself once the changes since the last take this many bytes in the log. 0: a number that
  /// grows with the database. UINT64_MAX: never, not even on closing.
  std::uint64_t checkpoint_bytes = 0;
};

/// The graphs of one database, in a directory or in memory. Any thread may call it. Readers never wait for writers.
class Store {
 public:
  /// Opens the directory `path`. Unless read-only, it creates a database there if the directory is missing or empty,
  /// and throws `status::locked` if another store writes to it. An empty path makes a database in memory.
  Store(const std::string& path, const StoreOptions& options);
  Store(const std::string& path, bool read_only) : Store(path, StoreOptions{.read_only = read_only}) {}
  /// No call may be running, in the store or in a transaction of it.
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  /// The latest commit. Cheap: a read-only store adds two system calls, to notice the commits of the writer.
  [[nodiscard]] std::shared_ptr<const Catalog> catalog() const;

  /// Cheap, and waits for nothing. `timeout` bounds the wait for other transactions; a checkpoint is always waited for.
  [[nodiscard]] Transaction begin(Access access = Access::ReadWrite,
                                  std::chrono::milliseconds timeout = default_write_timeout);

  /// Moves the changes in the log and in memory into segments. It takes the writer's turn, as a transaction does.
  void checkpoint(const WorkContext& work, std::chrono::milliseconds timeout = default_write_timeout);
  /// Reads all of the latest commit from its files again. Throws `status::corrupt_database` at the first damage.
  void check(const WorkContext& work) const;
  /// Makes a database of the latest commit in the directory `path`, which must be missing or empty. Writers go on.
  void backup(const std::string& path, const WorkContext& work) const;

  // Each of these is a transaction of its own.
  void create_graph(const std::string& name, const GraphType* type, IfExists if_exists, const WorkContext& work);
  void drop_graph(const std::string& name, IfMissing if_missing, const WorkContext& work);
  void create_graph_type(const std::string& name, const GraphType& type, IfExists if_exists, const WorkContext& work);
  void drop_graph_type(const std::string& name, IfMissing if_missing, const WorkContext& work);
  CopyCounts copy(const std::string& graph, const CopySpec& spec, TableSource& source, const WorkContext& work);

 private:
  std::shared_ptr<StoreState> state_;
};

}  // namespace sheaf

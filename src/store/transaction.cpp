#include "graph/catalog_key.h"
#include "store/alter.h"
#include "store/copy.h"
#include "store/copy_graph.h"
#include "store/store_state.h"

namespace sheaf {
namespace {

/// A transaction with more change records than this drops them, and commits as a checkpoint.
constexpr std::size_t most_record_bytes = std::size_t{128} << 20U;

[[noreturn]] void refuse_taken(std::string_view kind, const std::string& name, std::string hint = {}) {
  const bool is_path = kind == "schema" || kind == "directory";
  throw Error(status::semantic_error, fmt::format("there is already a {} '{}{}'", kind, is_path ? "/" : "", name),
              std::nullopt, std::move(hint));
}

/// For a CREATE whose name is taken.
bool should_replace(std::string_view kind, const std::string& name, IfExists if_exists) {
  if (if_exists == IfExists::Fail) {
    refuse_taken(kind, name,
                 kind == "schema" ? "add IF NOT EXISTS to keep it"
                                  : "add IF NOT EXISTS to keep it, or OR REPLACE to replace it");
  }
  return if_exists == IfExists::Replace;
}

/// Whether CREATE has anything to do.
bool should_create(const Catalog& catalog, std::string_view kind, const std::string& name, IfExists if_exists) {
  const std::string_view existing = kind_of(catalog, name);
  if (existing.empty()) {
    if (kind != "schema") catalog.require_schema(parent_key(name));
    return true;
  }
  if (existing != kind) refuse_taken(existing, name);
  return should_replace(kind, name, if_exists);
}

template <class Map>
void refuse_members(const Map& map, std::string_view kind, const std::string& schema) {
  const auto member = map.lower_bound(schema + '/');
  if (member == map.end() || !member->first.starts_with(schema + '/')) return;
  throw Error(status::semantic_error,
              fmt::format("the schema is not empty: it holds the {} '/{}'", kind, member->first), std::nullopt,
              "drop its graphs and graph types first");
}

/// Whether DROP has anything to do.
template <class Map>
bool should_drop(const Map& map, std::string_view kind, const std::string& name, IfMissing if_missing) {
  if (if_missing == IfMissing::Fail) find_named(map, kind, name);
  return map.contains(name);
}

template <class Map>
void rename(const Catalog& catalog, Map& map, std::string_view kind, const std::string& name,
            const std::string& new_name) {
  auto named = find_named(map, kind, name);
  if (const std::string_view existing = kind_of(catalog, new_name); !existing.empty()) refuse_taken(existing, new_name);
  catalog.require_schema(parent_key(new_name));
  map.erase(name);
  map[new_name] = std::move(named);
}

}  // namespace

/// The changes are in three stages: in the open writers; in `now_` and `statement_records_`; and, from before the
/// savepoint, in `saved_` and `records_`.
class Transaction::Body {
 public:
  Body(std::shared_ptr<StoreState> store, Access access, std::chrono::milliseconds timeout)
      : store_(std::move(store)), access_(access), timeout_(timeout) {}
  ~Body() { end_turn(); }
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;

  [[nodiscard]] bool is_writing() const { return has_turn_; }

  CatalogPtr catalog() {
    if (!now_.catalog) now_.catalog = saved_.catalog = store_->latest();
    for (auto& [name, open] : writers_) {
      if (GraphVersionPtr version = open.writer->version(); version != now_.catalog->graph(name)) {
        edit().graphs[name] = std::move(version);
      }
    }
    return now_.catalog;
  }

  std::shared_ptr<const GraphSnapshot> graph(std::string_view name) {
    if (const auto open = writers_.find(name); open != writers_.end()) return open->second.writer->snapshot();
    return (now_.catalog ? now_.catalog : catalog())->graph(name);
  }

  std::shared_ptr<const VirtualDefinition> find_virtual(std::string_view name) {
    return (now_.catalog ? now_.catalog : catalog())->find_virtual(name);
  }

  void start_writing(const WorkContext& work) {
    if (has_turn_) return;
    if (access_ == Access::ReadOnly) throw Error(status::read_only, "the transaction is read-only");
    store_->take_turn(work, timeout_);
    has_turn_ = true;
    Committer& committer = store_->committer();
    base_ = committer.head();
    if (now_.catalog && now_.catalog->version != base_.catalog->version) {
      end_turn();
      committer.settle(std::exchange(base_, {}).group);  // So that the next attempt reads what this one missed.
      throw stale_transaction();
    }
    now_.catalog = saved_.catalog = base_.catalog;
  }

  VersionWriter& writer(std::string_view graph, const WorkContext& work) {
    start_writing(work);
    if (const auto open = writers_.find(graph); open != writers_.end()) return *open->second.writer;
    return *writers_.try_emplace(std::string(graph), version_in(*now_.catalog, graph), work).first->second.writer;
  }

  CopyCounts copy(const std::string& graph, const CopySpec& spec, TableSource& source, const WorkContext& work) {
    VersionWriter& target = writer(graph, work);
    wrote_files_ = true;
    return copy_into(target, spec, source, store_->committer().path(), work);
  }

  void alter(const std::string& graph, std::span<const alter::Step> steps, const WorkContext& work) {
    VersionWriter& target = writer(graph, work);
    wrote_files_ = true;
    sheaf::alter_graph(target, steps, store_->committer().path(), work);
  }

  GraphVersionPtr copy_graph(const std::string& source, const GraphType* type, const WorkContext& work) {
    wrote_files_ = true;
    return copy_of(*version_in(*catalog(), source), type, store_->committer().path(), work);
  }

  GraphVersionPtr copy_graph(const GraphSnapshot& source, const GraphType* type, const WorkContext& work) {
    wrote_files_ = true;
    return copy_of_elements(source, type, store_->committer().path(), work);
  }

  void put_graph(const std::string& name, GraphVersionPtr graph) {
    Catalog& edited = edit_catalog();
    edited.virtual_graphs.erase(name);
    edited.graphs[name] = std::move(graph);
  }

  /// For a change to the set of schemas, graphs, graph types or procedures, which no record describes.
  Catalog& edit_catalog() {
    close_writers(statement_records_);
    now_.needs_checkpoint = true;
    return edit();
  }

  void set_savepoint() {
    for (const auto& [name, records] : statement_records_) records_[name] += records;
    statement_records_.clear();
    close_writers(records_);
    for (const auto& entry : records_) now_.needs_checkpoint |= entry.second.size() > most_record_bytes;
    if (now_.needs_checkpoint) records_.clear();
    saved_ = now_;
  }

  void rollback_to_savepoint() noexcept {
    writers_.clear();
    statement_records_.clear();
    now_ = saved_;
  }

  void commit(const WorkContext& work) {
    if (!has_turn_) return;
    Committer& committer = store_->committer();
    set_savepoint();
    // Even without a change, what the transaction has read must be durable.
    CommitGroupPtr group = base_.group;
    if (now_.catalog != base_.catalog) {
      work.cancellation.check();
      if (now_.needs_checkpoint || !committer.has_usable_log()) {
        wrote_files_ = true;
        committer.commit_as_checkpoint(base_, *now_.catalog, work);
      } else {
        group = committer.hand_in(base_, std::make_shared<Catalog>(*now_.catalog), std::move(records_));
      }
    }
    end_turn();
    committer.wait_for(group);
    store_->checkpoint_if_due();
  }

 private:
  struct Stage {
    CatalogPtr catalog;  // Null before the first read.
    bool needs_checkpoint = false;
  };
  struct OpenWriter {
    OpenWriter(GraphVersionPtr start, const WorkContext& caller)
        : work(caller), writer(VersionWriter::create(std::move(start), work)) {}
    WorkContext work;
    std::unique_ptr<VersionWriter> writer;
  };

  Catalog& edit() {
    const auto next = std::make_shared<Catalog>(*now_.catalog);
    now_.catalog = next;
    return *next;
  }

  void close_writers(GraphChanges& records) {
    if (writers_.empty()) return;
    catalog();
    for (auto& [name, open] : writers_) {
      now_.needs_checkpoint |= open.writer->wrote_segments();
      std::string taken = open.writer->take_records();
      if (taken.empty()) continue;
      std::string& kept = records[name];
      kept.empty() ? kept = std::move(taken) : kept += taken;
    }
    writers_.clear();
  }

  void end_turn() noexcept {
    if (std::exchange(has_turn_, false)) store_->end_turn(wrote_files_);
  }

  std::shared_ptr<StoreState> store_;
  Access access_;
  std::chrono::milliseconds timeout_;
  bool has_turn_ = false;
  bool wrote_files_ = false;

  Head base_;
  Stage saved_;
  Stage now_;
  GraphChanges records_;
  GraphChanges statement_records_;
  std::map<std::string, OpenWriter, std::less<>> writers_;
};

Transaction Store::begin(Access access, std::chrono::milliseconds timeout) {
  return Transaction(std::make_unique<Transaction::Body>(state_, access, timeout));
}

Transaction::Transaction(std::unique_ptr<Body> body) : body_(std::move(body)) {}
Transaction::Transaction(Transaction&& other) noexcept = default;
Transaction& Transaction::operator=(Transaction&& other) noexcept = default;
Transaction::~Transaction() = default;

Transaction::Body& Transaction::body() const {
  if (!body_) throw Error(status::no_transaction, "the transaction has ended");
  return *body_;
}

std::shared_ptr<const Catalog> Transaction::catalog() { return body().catalog(); }

std::shared_ptr<const GraphSnapshot> Transaction::graph(std::string_view name) { return body().graph(name); }

std::shared_ptr<const VirtualDefinition> Transaction::find_virtual(std::string_view name) {
  return body().find_virtual(name);
}

void Transaction::start_writing(const WorkContext& work) { body().start_writing(work); }

bool Transaction::is_writing() const { return body_ && body_->is_writing(); }

GraphWriter& Transaction::writer(std::string_view graph, const WorkContext& work) { return body().writer(graph, work); }

void Transaction::create_schema(const std::string& name, IfExists if_exists, const WorkContext& work) {
  start_writing(work);
  const CatalogPtr before = catalog();
  if (!should_create(*before, "schema", name, if_exists)) return;
  for (std::string above = parent_key(name); !above.empty(); above = parent_key(above)) {
    const std::string_view kind = kind_of(*before, above);
    if (kind.empty() || kind == "directory") continue;
    throw Error(status::semantic_error,
                fmt::format("'/{}' is a {}, and only a directory can hold a schema", above, kind));
  }
  body().edit_catalog().schemas.insert(name);
}

void Transaction::drop_schema(const std::string& name, IfMissing if_missing, const WorkContext& work) {
  start_writing(work);
  const CatalogPtr before = catalog();
  const std::string_view kind = kind_of(*before, name);
  if (kind.empty() && if_missing == IfMissing::Ignore) return;
  if (name.empty()) throw Error(status::semantic_error, "the root schema cannot be dropped");
  if (kind != "schema") {
    throw Error(status::semantic_error, kind.empty() ? fmt::format("there is no schema '/{}'", name)
                                                     : fmt::format("'/{}' is a {}, not a schema", name, kind))
        .about("schema", '/' + name);
  }
  refuse_members(before->graphs, "graph", name);
  refuse_members(before->virtual_graphs, "graph", name);
  refuse_members(before->graph_types, "graph type", name);
  body().edit_catalog().schemas.erase(name);
}

void Transaction::copy_graph(const std::string& name, const GraphType* type, const std::string& source,
                             IfExists if_exists, const WorkContext& work) {
  start_writing(work);
  if (should_create_graph(name, if_exists)) body().put_graph(name, body().copy_graph(source, type, work));
}

void Transaction::copy_graph(const std::string& name, const GraphType* type, const GraphSnapshot& source,
                             IfExists if_exists, const WorkContext& work) {
  start_writing(work);
  if (should_create_graph(name, if_exists)) body().put_graph(name, body().copy_graph(source, type, work));
}

bool Transaction::should_create_graph(const std::string& name, IfExists if_exists) {
  return should_create(*catalog(), "graph", name, if_exists);
}

void Transaction::create_virtual_graph(const std::string& name, std::shared_ptr<const VirtualDefinition> definition,
                                       IfExists if_exists, const WorkContext& work) {
  start_writing(work);
  if (!should_create_graph(name, if_exists)) return;
  if (name == home_graph) throw Error(status::dependent_object, "the home graph cannot be virtual");
  Catalog& edited = body().edit_catalog();
  edited.graphs.erase(name);
  edited.virtual_graphs[name] = std::move(definition);
}

void Transaction::create_graph(const std::string& name, const GraphType* type, IfExists if_exists,
                               const WorkContext& work) {
  start_writing(work);
  if (should_create_graph(name, if_exists)) body().put_graph(name, GraphVersion::of(empty_graph(type)));
}

void Transaction::drop_graph(const std::string& name, IfMissing if_missing, const WorkContext& work) {
  start_writing(work);
  if (name == home_graph) {
    throw Error(status::dependent_object, "the home graph cannot be dropped", std::nullopt,
                fmt::format("to empty it, write CREATE OR REPLACE GRAPH {} ANY", home_graph));
  }
  if (find_virtual(name)) {
    body().edit_catalog().virtual_graphs.erase(name);
  } else if (should_drop(catalog()->graphs, "graph", name, if_missing)) {
    body().edit_catalog().graphs.erase(name);
  }
}

void Transaction::create_graph_type(const std::string& name, const GraphType& type, IfExists if_exists,
                                    const WorkContext& work) {
  start_writing(work);
  if (!should_create(*catalog(), "graph type", name, if_exists)) return;
  GraphData::create(&type);  // Refuses a type that no graph could have.
  auto own = std::make_shared<GraphType>(type);
  body().edit_catalog().graph_types[name] = std::move(own);
}

void Transaction::drop_graph_type(const std::string& name, IfMissing if_missing, const WorkContext& work) {
  start_writing(work);
  if (should_drop(catalog()->graph_types, "graph type", name, if_missing)) {
    body().edit_catalog().graph_types.erase(name);
  }
}

void Transaction::create_procedure(const std::string& name, std::string source, IfExists if_exists,
                                   const WorkContext& work) {
  start_writing(work);
  if (catalog()->procedures.contains(name) && !should_replace("procedure", name, if_exists)) return;
  body().edit_catalog().procedures[name] = std::make_shared<const std::string>(std::move(source));
}

void Transaction::drop_procedure(const std::string& name, IfMissing if_missing, const WorkContext& work) {
  start_writing(work);
  if (should_drop(catalog()->procedures, "procedure", name, if_missing)) body().edit_catalog().procedures.erase(name);
}

void Transaction::rename_graph(const std::string& name, const std::string& new_name, const WorkContext& work) {
  start_writing(work);
  if (name == home_graph) throw Error(status::dependent_object, "the home graph cannot be renamed");
  Catalog& edited = body().edit_catalog();
  if (edited.find_virtual(name)) return rename(edited, edited.virtual_graphs, "graph", name, new_name);
  rename(edited, edited.graphs, "graph", name, new_name);
}

void Transaction::rename_graph_type(const std::string& name, const std::string& new_name, const WorkContext& work) {
  start_writing(work);
  Catalog& edited = body().edit_catalog();
  rename(edited, edited.graph_types, "graph type", name, new_name);
}

void Transaction::alter_graph(const std::string& name, std::span<const alter::Step> steps, const WorkContext& work) {
  body().alter(name, steps, work);
}

void Transaction::alter_graph_type(const std::string& name, std::span<const alter::Step> steps,
                                   const WorkContext& work) {
  start_writing(work);
  create_graph_type(name, sheaf::alter_graph_type(*catalog()->graph_type(name), steps, work), IfExists::Replace, work);
}

CopyCounts Transaction::copy(const std::string& graph, const CopySpec& spec, TableSource& source,
                             const WorkContext& work) {
  return body().copy(graph, spec, source, work);
}

void Transaction::set_savepoint() {
  try {
    body().set_savepoint();
  } catch (...) {
    rollback();  // The statement before has succeeded, but its changes may be lost.
    throw;
  }
}

void Transaction::rollback_to_savepoint() noexcept {
  if (body_) body_->rollback_to_savepoint();
}

void Transaction::commit(const WorkContext& work) {
  Body& ending = body();
  const std::unique_ptr<Body> owner = std::move(body_);
  ending.commit(work);
}

void Transaction::rollback() noexcept { body_.reset(); }

}  // namespace sheaf

#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/scope/scope_exit.hpp>
#include <optional>
#include <string>

#include "gql/ast.h"
#include "session/session.h"

namespace sheaf {

/// What the statements of one call read and write through.
class StatementContext {
 public:
  StatementContext(SessionState& session_state, AnyStore& open_store, const std::shared_ptr<Resources>& shared,
                   Cancellation& cancellation, const Parameters& given);

  /// Runs one statement on the graph of that name. If `body` throws, it has changed nothing.
  template <class Body>
  Result atomically(std::string_view graph, Body body) {
    graph_name = graph;
    const boost::scope::scope_exit leave([&] { abandon(); });
    Result result = body();
    succeed();
    return result;
  }

  /// The session's transaction, or else one for this statement, holding the writer's turn. A statement that writes
  /// calls this before it reads.
  AnyTransaction& start_writing();
  /// The same, for a statement that `needs_the_files`.
  Transaction& transaction() { return start_writing().local(); }
  /// Of the statement's graph. See `Transaction::writer` for how long it is valid.
  GraphWriter& writer() { return writer(graph_name); }
  GraphWriter& writer(std::string_view graph) { return start_writing().writer(graph, work); }

  // With the transaction's changes so far.
  [[nodiscard]] std::shared_ptr<const Catalog> catalog();
  [[nodiscard]] std::shared_ptr<const GraphSnapshot> graph() { return graph(graph_name); }
  /// All graphs are of one moment. `name` is a key, as `resolve` in session/references.h gives it.
  [[nodiscard]] std::shared_ptr<const GraphSnapshot> graph(std::string_view name);
  /// Null unless the graph of that name is virtual.
  [[nodiscard]] std::shared_ptr<const VirtualDefinition> virtual_definition(std::string_view name);
  [[nodiscard]] virt::Workspace& workspace() const { return *session.workspace; }

  /// A virtual graph is opened once for a statement, which so sees one version of each table.
  struct OpenedGraph {
    std::shared_ptr<const VirtualDefinition> definition;
    std::shared_ptr<const GraphSnapshot> snapshot;
  };
  [[nodiscard]] std::span<const OpenedGraph> opened_graphs() const { return opened_; }

  /// When the statement first asked, with the offset of the session's time zone.
  [[nodiscard]] ZonedDateTime now() const;

  /// To be called when `parameters` has changed.
  void read_parameters();
  /// By the parameters' positions; null for a table.
  [[nodiscard]] std::span<const Value> values() const { return {values_.data(), values_.size()}; }
  /// The value of a record expression that reads no column. Empty if `options` is null.
  [[nodiscard]] Record options_of(const ExprPtr& options) const;
  /// The value of a string expression that reads no column.
  [[nodiscard]] std::string path_of(const Expr& path) const;

  SessionState& session;
  AnyStore& store;
  const std::shared_ptr<Resources>& resources;
  const WorkContext work;
  const Parameters& parameters;
  std::string graph_name;

 private:
  AnyTransaction* current();
  void succeed();
  void abandon() noexcept;

  boost::container::small_vector<Value, 4> values_;
  // Of the statement in hand.
  mutable std::optional<ZonedDateTime> now_;
  std::shared_ptr<const Catalog> catalog_;
  std::vector<OpenedGraph> opened_;
  std::optional<AnyTransaction> own_;
  bool has_savepoint_ = false;
};

/// The result of a statement that returns no table.
Result no_table();
/// Refuses null.
std::string path_of(const Value& value);

Error placed_at(const Error& error, Span span);

/// Makes an error about a name that the catalog reports point at that name, path or graph expression.
template <class Named, class Body>
decltype(auto) about(const Named& name, Body body) {
  try {
    return body();
  } catch (const Error& error) {
    throw placed_at(error, name.span);
  }
}

}  // namespace sheaf

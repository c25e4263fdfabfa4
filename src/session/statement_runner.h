#pragma once

#include <boost/container/small_vector.hpp>
#include <string_view>

#include "gql/statement.h"
#include "session/session.h"

namespace sheaf {

/// Runs the statements of one call.
class StatementRunner {
 public:
  StatementRunner(SessionState& session, Store& store, const std::shared_ptr<Resources>& resources,
                  Cancellation& cancellation, const Parameters& parameters);

  Result run(std::string_view text);

 private:
  std::optional<Result> run_cached(std::string_view text);
  Result run(const gql::ast::Statement& statement);

  Result perform(const gql::Query& query);
  Result perform(const gql::CopyFrom& copy);
  Result perform(const gql::CopyTo& copy);
  Result perform(const gql::CreateGraph& create);
  Result perform(const gql::CreateGraphType& create);
  Result perform(const gql::DropGraph& drop);
  Result perform(const gql::DropGraphType& drop);
  Result perform(const gql::SessionSetGraph& set);
  Result perform(const gql::SessionSetOption& set);
  Result perform(const gql::Show& show);
  Result perform(const gql::Describe& describe);

  [[nodiscard]] const std::shared_ptr<const GraphSnapshot>& graph() const { return catalog_->graph(graph_name_); }
  [[nodiscard]] std::shared_ptr<const PreparedQuery> prepare(const logical::Query& query, PlanMode mode) const;
  /// Null if a speculative plan met an error that the cautious one has to confirm.
  std::shared_ptr<const ResultData> try_plan(const std::shared_ptr<const PreparedQuery>& query);
  struct Answer {
    std::shared_ptr<const PreparedQuery> query;
    std::shared_ptr<const ResultData> data;
  };
  Answer answer(const logical::Query& query, bool profile);
  [[nodiscard]] std::span<const Value> values() const { return {values_.data(), values_.size()}; }
  [[nodiscard]] Record options_of(const ExprPtr& options) const;

  SessionState& session_;
  Store& store_;
  const std::shared_ptr<Resources>& resources_;
  WorkContext work_;
  const Parameters& parameters_;
  boost::container::small_vector<Value, 4> values_;

  // Of the statement in hand.
  std::shared_ptr<const Catalog> catalog_;
  std::string graph_name_;
  std::string_view cache_key_;
  bool speculation_failed_ = false;
};

}  // namespace sheaf

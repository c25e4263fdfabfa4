#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <string>
#include <string_view>

#include "gql/binder.h"
#include "gql/stages.h"
#include "plan/plan.h"
#include "sheaf/database.h"

namespace sheaf {

namespace gql {
class ProcedureCatalog;
}  // namespace gql

/// The plan of one stage, and what it was made for.
struct PreparedStage {
  std::shared_ptr<const gql::Handover> input;
  std::uint64_t shape = 0;  ///< Of the graph that it starts on.
  std::vector<std::pair<std::string, std::uint64_t>> other_shapes;
  Row input_rows = 0;
  bool cautious = false;
  std::shared_ptr<gql::ProcedureCatalog> procedures;  ///< Null if it calls none.
  /// Absent if the stage's rows are one row without columns.
  std::optional<Plan> plan;
  std::optional<Write> write;
  std::shared_ptr<const gql::Handover> next;
};

/// A query, with the plans that its stages last ran on.
struct PreparedQuery {
  gql::StagedQuery query;
  std::string graph_name;
  std::vector<gql::ParameterInfo> parameters;
  std::shared_ptr<const gql::Handover> start;
  std::vector<std::shared_ptr<const PreparedStage>> stages;  ///< Null until first needed.
  bool is_fixed = true;                                      ///< Its text alone tells which graphs it uses.
};

std::vector<gql::ParameterInfo> describe_parameters(const Parameters& parameters);

/// One session's plans, by statement text. It is to be cleared when the session's graph or settings change.
class PlanCache {
 public:
  /// A query for parameters of these names and types, or null. Valid until the cache changes.
  [[nodiscard]] PreparedQuery* find(std::string_view text, const Parameters& parameters);
  void add(std::string_view text, PreparedQuery query);
  void clear();

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  /// A text has a query for each list of parameter types: a value that is sometimes null has two.
  boost::unordered_flat_map<std::string, std::vector<PreparedQuery>, Hash, std::equal_to<>> plans_;
  std::size_t count_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace sheaf

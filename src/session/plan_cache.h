#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <string>
#include <string_view>

#include "gql/binder.h"
#include "graph/snapshot.h"
#include "plan/plan.h"
#include "sheaf/database.h"

namespace sheaf {

/// A plan, and what it was made for.
struct PreparedQuery {
  Plan plan;
  std::string graph_name;
  /// Weak, so that an idle session keeps no old files.
  std::weak_ptr<const GraphSnapshot> graph;
  std::vector<gql::ParameterInfo> parameters;
};

std::vector<gql::ParameterInfo> describe_parameters(const Parameters& parameters);

/// One session's plans, by statement text. It is to be cleared when the session's graph or settings change.
class PlanCache {
 public:
  /// A plan for parameters of these names and types. The caller checks that its graph is the current one.
  [[nodiscard]] std::shared_ptr<const PreparedQuery> find(std::string_view text, const Parameters& parameters) const;
  void add(std::string_view text, std::shared_ptr<const PreparedQuery> query);
  void clear();

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  boost::unordered_flat_map<std::string, std::shared_ptr<const PreparedQuery>, Hash, std::equal_to<>> plans_;
  std::size_t text_bytes_ = 0;
};

}  // namespace sheaf

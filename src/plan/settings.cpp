#include "plan/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/check.h"

namespace sheaf {
namespace {

struct SwitchInfo {
  std::string_view name;
  std::string_view description;
};

/// In the order of `Switch`.
constexpr std::array switches{
    SwitchInfo{"merge_clauses", "plan consecutive MATCH clauses as one pattern"},
    SwitchInfo{"push_filters", "test each condition as soon as its variables are bound"},
    SwitchInfo{"reorder_patterns", "choose the order of a pattern's steps by cost"},
    SwitchInfo{"key_lookup", "find nodes by their key"},
    SwitchInfo{"index_lookup", "find nodes and edges through secondary indexes"},
    SwitchInfo{"fold_counts", "count the matches that nothing reads without listing them"},
    SwitchInfo{"node_weights", "count a part of a pattern once for each node that it hangs from"},
    SwitchInfo{"intersect", "close cycles by intersecting neighbour lists"},
    SwitchInfo{"to_one", "treat edges of which no node has two as a column"},
    SwitchInfo{"hash_join", "join unconnected patterns with a hash table"},
    SwitchInfo{"factorize", "keep expansions as a tree of levels"},
    SwitchInfo{"top_k_threshold", "drop rows early that ORDER BY with LIMIT could not keep"},
    SwitchInfo{"group_by_node", "group by a node in place of its key and other properties"},
    SwitchInfo{"late_values", "compute a value after the sorting and paging that do not read it"},
    SwitchInfo{"path_reach", "find the ends of paths that nothing else is wanted of without listing the paths"},
    SwitchInfo{"path_counts", "count the paths that nothing reads without listing them"},
    SwitchInfo{"two_sided_search", "search for a path from both of its ends"},
    SwitchInfo{"multi_source_search", "search from many nodes at once"},
    SwitchInfo{"bottom_up_search", "let the nodes not yet reached look for a neighbour, once they are few"},
    SwitchInfo{"share_properties", "read a property once for all the expressions that use it"},
    SwitchInfo{"block_pruning", "skip the blocks of outside tables that their statistics rule out"},
    SwitchInfo{"row_corridor",
               "join the rows of a SPARQL query on raw keys, and make terms only for those that survive"},
    SwitchInfo{"fused_aggregate", "fold the aggregates of a SPARQL query straight from columns"},
    SwitchInfo{"fused_gather", "let a procedure read and combine values in one loop over the edges"},
    SwitchInfo{"pull_frontiers", "let a procedure's nodes pull from an active set, where that costs less than pushing"},
    SwitchInfo{"node_expressions", "compute what depends on one end of a procedure's edges once for each node"},
    SwitchInfo{"remote_pushdown", "let a storage service apply filters and limits before it sends rows"},
};
static_assert(switches.size() == static_cast<std::size_t>(Switch::RemotePushdown) + 1);

constexpr std::uint32_t most_threads = 4096;
constexpr std::uint32_t largest_batch = 1U << 20U;

}  // namespace

void Settings::set(std::string_view name, const Value& value, Span span) {
  const auto refuse = [&](std::string_view wanted) {
    return Error(status::invalid_value_type, fmt::format("option {} needs {}, not {}", name, wanted, value.to_string()),
                 span);
  };
  const auto flag = [&] {
    if (value.type_id() != TypeId::Bool) throw refuse("TRUE or FALSE");
    return value.as<bool>();
  };
  const auto number = [&](std::uint32_t low, std::uint32_t high) {
    if (value.type_id() != TypeId::Int64 || value.as<std::int64_t>() < low || value.as<std::int64_t>() > high) {
      throw refuse(fmt::format("an integer from {} to {}", low, high));
    }
    return static_cast<std::uint32_t>(value.as<std::int64_t>());
  };

  if (name == "threads") {
    threads = number(1, most_threads);
  } else if (name == "batch_size") {
    batch_size = number(2, largest_batch);
  } else if (name == "write_timeout_ms") {
    write_timeout = std::chrono::milliseconds(number(0, ~0U));
  } else if (name == "timeout_ms") {
    timeout = std::chrono::milliseconds(number(0, ~0U));
  } else if (name == "optimize") {
    optimize = flag();
  } else if (name == "eager_parallelism") {
    eager_parallelism = flag();
  } else if (name == "plan_seed") {
    plan_seed = number(0, ~0U);
  } else if (const auto* found = std::ranges::find(switches, name, &SwitchInfo::name); found != switches.end()) {
    const std::uint32_t bit = 1U << static_cast<unsigned>(found - switches.begin());
    switched_off = flag() ? switched_off & ~bit : switched_off | bit;
  } else {
    std::vector<std::string> names;
    for (Option& option : list()) names.push_back(std::move(option.name));
    throw Error(status::invalid_reference, fmt::format("there is no option '{}'", name), span,
                suggest_nearest(name, names));
  }
}

std::vector<Settings::Option> Settings::list() const {
  std::vector<Option> options{
      {"threads", std::int64_t{threads}, "the most threads that a query uses, up to the database's"},
      {"batch_size", std::int64_t{batch_size}, "the most rows that an operator makes at a time"},
      {"write_timeout_ms", write_timeout.count(), "how long a write waits for another transaction to end"},
      {"timeout_ms", timeout.count(), "how long a statement may run; 0 is no limit"},
      {"eager_parallelism", eager_parallelism, "share out even small work among threads, for testing"},
      {"plan_seed", std::int64_t{plan_seed}, "if not 0, choose among the valid plans at random, for testing"},
      {"optimize", optimize, "if FALSE, turns off everything below"},
  };
  for (std::size_t i = 0; i < switches.size(); ++i) {
    options.push_back(
        {std::string(switches[i].name), ((switched_off >> i) & 1U) == 0, std::string(switches[i].description)});
  }
  return options;
}

}  // namespace sheaf

#pragma once

#include <optional>
#include <string>

#include "plan/plan.h"
#include "sheaf/result.h"
#include "store/store.h"

namespace sheaf {

// The tables that EXPLAIN, PROFILE, SHOW and DESCRIBE give.

/// With the counters, if the plan has them.
Result report_plan(std::span<const PlanLine> lines, std::span<const std::string> declined);
Result report_schemas(const Catalog& catalog);
Result report_graphs(const Catalog& catalog);
Result report_graph_types(const Catalog& catalog);
Result report_element_types(const GraphType& type);
Result report_tables(const GraphSchema& schema);
/// Of the tables with the label, or of all.
Result report_properties(const GraphSchema& schema, const std::optional<std::string>& label);
Result report_functions();
Result report_options(const Settings& settings);

}  // namespace sheaf

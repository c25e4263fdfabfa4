#pragma once

#include "exec/apply.h"
#include "plan/lower_clauses.h"

// The clauses that hold, or need, pipelines of their own.

namespace sheaf::planner {

enum class RowCount : std::uint8_t { One, AtMostOne, Any };
/// How many rows a body gives for each outer row.
RowCount rows_of(const logical::Clauses& body);

/// What a body reads and does.
struct BodyFacts {
  BodyFacts(Context& context, const logical::Clauses& body);

  /// Whether it gives the same rows for every row of the stream, and for every run of its pipeline.
  [[nodiscard]] bool is_independent_of(const Stream& stream) const;

  SlotSet read;
  Effects effects;
};

/// Makes sure that the rows on which something is evaluated are those that reach it as written.
void protect(Stream& stream, const Effects& effects);

struct Application {
  ApplySpec::Output output = ApplySpec::Output::Rows;
  std::vector<Slot> exports;
  std::vector<Slot> targets;
  ExprPtr guard;  ///< May be null.
  bool counts_matter = true;
  bool order_matters = true;
};
/// Runs any body for each row.
void lower_apply(Stream& stream, const logical::Clauses& body, const Application& application);

void lower_call(Stream& stream, const logical::Call& call, const Demand& after);
void lower_define(Stream& stream, const logical::Define& define);
void lower_invoke(Stream& stream, const logical::Invoke& invoke);
/// lower_set_operation.cpp. Ends the stream and replaces it.
void lower_set_operation(Stream& stream, const logical::SetOperation& operation, const Demand& after);

}  // namespace sheaf::planner

#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "exec/operator.h"

namespace sheaf {

/// A batch of a procedure's results.
struct ProcedureRows {
  Row size = 0;  ///< At most the execution's batch size.
  /// For each, the row of the arguments that it answers. Never falling, from one batch to the next either.
  Buffer parents;
  std::vector<VectorPtr> columns;
};

/// One lane's use of a procedure. A call that all rows share has one, and starts it on one row.
class ProcedureRun {
 public:
  virtual ~ProcedureRun() = default;
  /// Takes a vector of each parameter's type, with meaning at `rows`. It calls no provider.
  virtual void start(std::vector<VectorPtr> arguments, Selection rows) = 0;
  /// Gives the next results, or nothing after the last. If it throws NotReady, it is called again.
  virtual std::optional<ProcedureRows> next() = 0;
};

/// What CALL can name. It reads the execution's graph and changes nothing.
struct Procedure {
  struct Parameter {
    std::string name;
    Type type;
    std::optional<Value> otherwise;  ///< For a call that leaves it out.
  };
  std::string name;  ///< In lower case.
  std::string description;
  std::vector<Parameter> parameters;
  std::vector<Field> results;
  std::function<std::unique_ptr<ProcedureRun>(const Procedure&, Execution&)> open;
  bool is_random = false;  ///< No two rows may share a call, even with the same arguments.

  /// Such as `db.labels() YIELD label STRING`.
  [[nodiscard]] std::string signature() const;
};

// procedure_schema.cpp

using Listing = std::function<std::vector<std::vector<Value>>(const GraphSchema&, std::span<const Value> arguments)>;
/// A procedure that gives a small table.
Procedure make_listing(std::string name, std::string description, Listing list, std::vector<Field> results,
                       std::vector<Procedure::Parameter> parameters = {});
/// `db.labels()` and the like.
void add_schema_procedures(std::vector<Procedure>& procedures);

/// Adds a level with the procedure's results for each row of `level`, which can see the arguments.
struct InvokeSpec {
  const Procedure* procedure = nullptr;
  LevelId level = root_level;
  std::vector<Slot> arguments;
  std::vector<Slot> results;
};
OperatorPlanPtr make_operator(InvokeSpec spec);

}  // namespace sheaf

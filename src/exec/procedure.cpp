#include "exec/procedure.h"

#include <fmt/ranges.h>

namespace sheaf {
namespace {

class Invoke final : public Operator {
 public:
  Invoke(const InvokeSpec& spec, const Lane& lane)
      : spec_(spec), run_(spec.procedure->open(*spec.procedure, lane.execution)) {}

  void consume(Batch&& input) override {
    input_ = std::move(input);
    const Selection& rows = input_.levels[spec_.level].active;
    std::vector<VectorPtr> arguments;
    for (const Slot slot : spec_.arguments) arguments.push_back(input_.column_at(slot, spec_.level, rows));
    run_->start(std::move(arguments), rows);
  }

  Step produce(Batch& output) override {
    std::optional<ProcedureRows> rows = run_->next();
    if (!rows) return Step::NeedsInput;
    output = input_;
    const LevelId level = output.add_level(spec_.level, rows->size, std::move(rows->parents));
    for (std::size_t i = 0; i < spec_.results.size(); ++i) {
      output.columns[spec_.results[i]] = {.vector = std::move(rows->columns[i]), .level = level};
    }
    return Step::Output;
  }

 private:
  const InvokeSpec& spec_;
  std::unique_ptr<ProcedureRun> run_;
  Batch input_;
};

}  // namespace

std::string Procedure::signature() const {
  std::vector<std::string> taken;
  for (const Parameter& parameter : parameters) {
    taken.push_back(fmt::format("{} {}{}", parameter.name, parameter.type.to_string(),
                                parameter.otherwise ? " = " + parameter.otherwise->to_string() : ""));
  }
  std::vector<std::string> given;
  for (const Field& result : results) given.push_back(result.name + " " + result.type.to_string());
  return fmt::format("{}({}){}{}", name, fmt::join(taken, ", "), given.empty() ? "" : " YIELD ",
                     fmt::join(given, ", "));
}

OperatorPlanPtr make_operator(InvokeSpec spec) { return plan_of<Invoke>(std::move(spec)); }

}  // namespace sheaf

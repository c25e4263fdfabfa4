#include "expr/evaluator.h"
#include "procedure/kernel/short_formula.h"

namespace sheaf::procedure {
namespace {

class OneRow final : public Inputs {
 public:
  explicit OneRow(const Environment& environment) {
    size = 1;
    parameters = environment.parameters;
    graph = &environment.graph;
    now = environment.now;
  }
  [[nodiscard]] VectorPtr column(Slot /*slot*/, const Selection& /*rows*/) const override {
    fail_internally("an expression outside PER blocks reads a column");
  }
};

}  // namespace

struct ScalarExpression::Parts {
  Parts(const ExprPtr& written, Variables& given)
      : variables(given),
        source(written),
        formula(ShortFormula::of(*written, given)),
        expr(given.resolve(written)),
        evaluator(*expr),
        inputs(given.environment) {
    const Read* read = as_read(*written);
    if (written->kind == ExprKind::Constant) leaf = &expr->value;
    if (read != nullptr && read->kind == ReadKind::Scalar) leaf = &given.scalar(read->variable).value;
  }

  Variables& variables;
  ExprPtr source;  // `formula` points into it.
  std::optional<ShortFormula> formula;
  ExprPtr expr;
  Evaluator evaluator;
  OneRow inputs;
  const Value* leaf = nullptr;
};

ScalarExpression::ScalarExpression(const ExprPtr& expr, State& state)
    : parts_(std::make_unique<Parts>(expr, state.variables())) {}
ScalarExpression::ScalarExpression(ScalarExpression&&) noexcept = default;
ScalarExpression& ScalarExpression::operator=(ScalarExpression&&) noexcept = default;
ScalarExpression::~ScalarExpression() = default;

Value ScalarExpression::evaluate() {
  if (parts_->leaf != nullptr) return *parts_->leaf;
  if (parts_->formula) {
    if (std::optional<Value> plain = parts_->formula->evaluate()) return *std::move(plain);
  }
  Value result;
  const auto run = [&] { result = value_at(*parts_->evaluator.evaluate(parts_->inputs, Selection::all(1)), 0); };
  parts_->variables.topology.await(std::cref(run));
  return result;
}

}  // namespace sheaf::procedure

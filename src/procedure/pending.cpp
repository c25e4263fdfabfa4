// Refuses what the kernel will define.

#include "procedure/kernel/state.h"
#include "procedure/library/library.h"

namespace sheaf::procedure {
namespace {
[[noreturn]] void refuse() { throw Error(status::not_supported, "not supported yet: running a procedure"); }
using Place = std::optional<Span>;
}  // namespace

struct Variables {};
struct ScalarExpression::Parts {};
class StepRunner::Parts {};

std::optional<AggregatorKind> find_aggregator_kind(std::string_view) { return std::nullopt; }
std::string AggregatorType::to_string() const { refuse(); }
void validate(const AggregatorType&, Place) { refuse(); }
ExprPtr make_operand(const AggregatorType&, ExprPtr, Place) { refuse(); }
ExprPtr make_scalar_read(ScalarId, Type, std::string) { refuse(); }
ExprPtr make_global_read(AggregatorId, const AggregatorType&, std::string) { refuse(); }
ExprPtr make_node_read(ExprPtr, AggregatorId, const AggregatorType&, std::string, Place) { refuse(); }
ExprPtr make_method(const ExprPtr&, const AggregatorType&, std::string_view, std::vector<ExprPtr>, Place) { refuse(); }
ExprPtr make_membership(ExprPtr, SetId, std::string, Place) { refuse(); }
ExprPtr make_set_size(SetId, std::string) { refuse(); }
ExprPtr make_node_id(ExprPtr, Place) { refuse(); }
ExprPtr make_node_of(ExprPtr, Place) { refuse(); }
bool reads_state(const Expr&) { refuse(); }
const Read* as_read(const Expr&) { refuse(); }
State::State(Environment) { refuse(); }
State::~State() = default;
void State::set_scalar(ScalarId, Value) { refuse(); }
void State::declare(AggregatorId, const AggregatorType&, bool, const Value&, Place) { refuse(); }
void State::update(Action, AggregatorId, const Value&, Place, std::optional<ElementId>) { refuse(); }
void State::clear_set(SetId) { refuse(); }
void State::assign_set(SetId, SetId, bool) { refuse(); }
void State::add_to_set(SetId, const VectorPtr&) { refuse(); }
VectorPtr State::members(SetId) const { refuse(); }
ExprPtr State::resolve(const ExprPtr&) { refuse(); }
ScalarExpression::ScalarExpression(const ExprPtr&, State&) { refuse(); }
ScalarExpression::ScalarExpression(ScalarExpression&&) noexcept = default;
ScalarExpression::~ScalarExpression() = default;
Value ScalarExpression::evaluate() { refuse(); }
StepRunner::StepRunner(const MatchStep&, State&) { refuse(); }
StepRunner::~StepRunner() = default;
void StepRunner::run() { refuse(); }
void StepRunner::run(const std::function<std::optional<Chunk>()>&) { refuse(); }
std::span<const LibraryProcedure> library_procedures() { return {}; }

}  // namespace sheaf::procedure

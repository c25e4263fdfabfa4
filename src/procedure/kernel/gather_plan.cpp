#include "procedure/kernel/gather_plan.h"

namespace sheaf::procedure {
namespace {

bool is_idempotent(AggregatorKind kind) {
  return kind == AggregatorKind::Set || (kind >= AggregatorKind::Min && kind <= AggregatorKind::Or);
}

class Planner {
 public:
  Planner(Variables& variables, const OneHop& hop, End receiver)
      : variables_(variables), hop_(hop), sender_(1 - receiver), plan_{.receiver = receiver} {}

  std::optional<GatherPlan> plan() && {
    Chosen chosen;
    std::vector<ExprPtr> before;
    std::vector<ExprPtr> after;
    for (ExprPtr conjunct : hop_.conjuncts) {
      if (hop_.uses(*conjunct) == uses_end(sender_)) continue;
      const bool is_early = is_of_receiver(*conjunct) && !is_fallible(*conjunct);
      if (!restate_condition(conjunct, chosen)) return std::nullopt;
      (is_early ? before : after).push_back(std::move(conjunct));
    }
    // The senders that match are known only if no receiver turns any down.
    const bool takes_all = before.empty() && after.empty() && hop_.frontiers[plan_.receiver] == nullptr;
    if (hop_.matched[sender_] != nullptr && !takes_all) return std::nullopt;
    plan_.before = conjunction_of(std::move(before));
    plan_.after = conjunction_of(std::move(after));
    plan_.block = inline_locals(hop_.block);
    if (!restate(plan_.block, chosen)) return std::nullopt;
    plan_.only_adds = std::ranges::all_of(plan_.block, [&](const BlockStatement& each) { return adds_total(each); });
    return std::move(plan_);
  }

 private:
  /// The reduction by which comparisons have chosen among a receiver's edges, if they have. Its edge is among the
  /// chosen whenever any is, but nothing is known of the others.
  using Chosen = std::optional<std::size_t>;

  [[nodiscard]] bool is_of_receiver(const Expr& expr) const { return hop_.is_of(expr, plan_.receiver); }

  [[nodiscard]] bool adds_total(const BlockStatement& statement) const {
    return statement.action == Action::Combine &&
           (!statement.node || is_column(statement.node, hop_.ends[plan_.receiver])) &&
           variables_.aggregator(statement.target).type().kind == AggregatorKind::Sum &&
           std::ranges::contains(plan_.reduced, statement.values[0], &GatherPlan::Reduced::column);
  }

  std::size_t add(Reduction reduction, const Message& message) {
    for (std::size_t i = 0; i < plan_.reduced.size(); ++i) {
      const GatherPlan::Reduced& known = plan_.reduced[i];
      if (known.reduction == reduction && (!message.whole || same_expr(*known.message.whole, *message.whole))) return i;
    }
    const auto slot = static_cast<Slot>(std::numeric_limits<Slot>::max() - 1 - plan_.reduced.size());
    plan_.reduced.push_back(
        {.reduction = reduction,
         .message = message,
         .column = make_column(slot, message.whole ? message.whole->type : TypeId::Int64, "reduced")});
    return plan_.reduced.size() - 1;
  }

  bool restate_condition(ExprPtr& conjunct, Chosen& chosen) {
    if (is_of_receiver(*conjunct)) return true;
    const std::optional<Comparison> comparison = as_comparison(conjunct, hop_, sender_);
    if (!comparison) return false;
    const Orders strict = comparison->holds & ~when_equal;
    if (strict != when_less && strict != when_greater) return false;
    const std::size_t index = add(strict == when_less ? Reduction::Min : Reduction::Max, comparison->message);
    if (chosen && chosen != index) return false;
    chosen = index;
    auto restated = std::make_shared<Expr>(*conjunct);
    restated->arguments[comparison->place] = plan_.reduced[index].column;
    conjunct = std::move(restated);
    return true;
  }

  bool restate_if(BlockStatement& statement, Chosen chosen) {
    const bool has_one_branch = statement.blocks.size() == 1;
    for (ExprPtr& condition : statement.values) {
      if (is_of_receiver(*condition)) continue;
      if (!has_one_branch) return false;
      std::vector<ExprPtr> conjuncts = conjuncts_of(condition);
      for (ExprPtr& conjunct : conjuncts) {
        if (!restate_condition(conjunct, chosen)) return false;
      }
      condition = conjunction_of(std::move(conjuncts));
    }
    return std::ranges::all_of(statement.blocks, [&](Block& inner) { return restate(inner, chosen); });
  }

  bool restate_combine(BlockStatement& statement, Chosen chosen) {
    if (statement.node && !is_of_receiver(*statement.node)) return false;
    const AggregatorKind kind = variables_.aggregator(statement.target).type().kind;
    ExprPtr& value = statement.values[0];
    if (is_of_receiver(*value)) {
      if (is_idempotent(kind)) return true;
      if (kind != AggregatorKind::Sum || chosen) return false;
      const ExprPtr count = plan_.reduced[add(Reduction::Count, {})].column;
      const bool is_one = value->kind == ExprKind::Constant && value->value.type_id() == TypeId::Int64 &&
                          value->value.as<std::int64_t>() == 1;
      value = is_one ? count : make_call("*", {value, count}, statement.span);
      return true;
    }
    const std::optional<Message> message = as_message(value, hop_, sender_);
    if (!message || kind > AggregatorKind::Max) return false;
    const Reduction extreme = kind == AggregatorKind::Min ? Reduction::Min : Reduction::Max;
    const std::size_t index = add(kind == AggregatorKind::Sum ? Reduction::Sum : extreme, *message);
    value = plan_.reduced[index].column;
    return !chosen || chosen == index;
  }

  bool restate(Block& block, Chosen chosen) {
    return std::ranges::all_of(block, [&](BlockStatement& statement) {
      if (statement.action == Action::If) return restate_if(statement, chosen);
      return statement.action == Action::Combine && restate_combine(statement, chosen);
    });
  }

  Variables& variables_;
  const OneHop& hop_;
  End sender_;
  GatherPlan plan_;
};

/// The call, if the block reads the column `list` only through `list_mode`.
ExprPtr sole_mode(Block& block, const ExprPtr& list) {
  ExprPtr mode;
  bool is_read_otherwise = false;
  rewrite_block(block, [&](const ExprPtr& part) -> ExprPtr {
    is_read_otherwise |= is_column(part, list->index);
    const bool is_mode = part->kind == ExprKind::Call && part->name == "list_mode" && as_read(*part) == nullptr &&
                         is_column(part->arguments[0], list->index);
    return is_mode ? mode = part : nullptr;
  });
  return is_read_otherwise ? nullptr : mode;
}

}  // namespace

std::optional<GatherPlan> plan_listing(Variables& variables, const OneHop& hop, const PerNode& per_node) {
  const Slot node = per_node.node;
  const End receiver = node == hop.ends[0] ? 0 : 1;
  if (hop.block.size() != 1 || per_node.block.empty() || hop.matched[1 - receiver] != nullptr) return std::nullopt;
  const BlockStatement& fill = hop.block[0];
  const BlockStatement& clear = per_node.block.back();
  if (fill.action != Action::Combine || clear.action != Action::Clear || fill.target != clear.target ||
      !is_column(fill.node, node)) {
    return std::nullopt;
  }
  const AggregatorType& type = variables.aggregator(fill.target).type();
  const std::optional<Message> message = as_message(fill.values[0], hop, 1 - receiver);
  const auto is_of_sender = [&](const ExprPtr& conjunct) { return hop.uses(*conjunct) == uses_end(1 - receiver); };
  if (type.kind != AggregatorKind::List || !message || message->weight ||
      type.element.id() != message->whole->type.id() || !std::ranges::all_of(hop.conjuncts, is_of_sender)) {
    return std::nullopt;
  }

  const ExprPtr column = make_column(std::numeric_limits<Slot>::max() - 1, type.result_type(), "listed");
  GatherPlan plan{.receiver = receiver,
                  .reduced = {{.reduction = Reduction::List, .message = *message, .column = column}},
                  .block = {per_node.block.begin(), per_node.block.end() - 1},
                  .list = fill.target};
  rewrite_block(plan.block, [&](const ExprPtr& part) {
    const Read* read = read_of_column(part, ReadKind::Aggregator, node);
    return read != nullptr && read->variable == fill.target ? column : nullptr;
  });
  if (!message->is_float()) plan.mode = sole_mode(plan.block, column);
  // The block must not otherwise touch the list, nor see the other nodes as they change.
  AggregatorIds read;
  AggregatorIds read_of_others;
  add_aggregators_read(plan.block, read);
  add_aggregators_read(plan.block, read_of_others, node);
  bool fits = !std::ranges::contains(read, fill.target);
  for_each_statement(plan.block, [&](const BlockStatement& statement) {
    fits = fits && !(changes_node(statement) &&
                     (statement.target == fill.target || std::ranges::contains(read_of_others, statement.target)));
  });
  return fits ? std::optional(std::move(plan)) : std::nullopt;
}

std::optional<GatherPlan> plan_gather(Variables& variables, const OneHop& hop, End receiver) {
  return Planner(variables, hop, receiver).plan();
}

}  // namespace sheaf::procedure

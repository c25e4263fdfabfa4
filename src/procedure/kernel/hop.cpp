#include "procedure/kernel/hop.h"

#include <map>

namespace sheaf::procedure {
namespace {

bool is_number(const Expr& expr) { return expr.type.id() == TypeId::Int64 || expr.type.id() == TypeId::Float64; }

std::size_t size_of(const Expr& expr) {
  std::size_t size = 0;
  walk(expr, [&](const Expr& /*part*/) { ++size; });
  return size;
}

using Substitutes = std::map<Slot, ExprPtr>;

void substitute(BlockStatement& statement, const Substitutes& substitutes) {
  rewrite_block({&statement, 1}, [&](const ExprPtr& part) {
    const auto found = part->kind == ExprKind::Column ? substitutes.find(part->index) : substitutes.end();
    return found != substitutes.end() ? found->second : nullptr;
  });
}

ExprPtr as_type_of(const ExprPtr& operand, const Expr& result) {
  return operand->type.id() == result.type.id() ? operand : make_cast(operand, result.type);
}

/// An integer literal that is compared with a float, as the float that equals it.
ExprPtr aligned(const ExprPtr& value, const Expr& other) {
  constexpr std::int64_t exact = std::int64_t{1} << 53U;
  if (value->kind != ExprKind::Constant || value->value.type_id() != TypeId::Int64 ||
      other.type.id() != TypeId::Float64) {
    return value;
  }
  const auto number = value->value.as<std::int64_t>();
  return number >= -exact && number <= exact ? make_literal(static_cast<double>(number)) : value;
}

Orders orders_of(std::string_view symbol) {
  if (symbol == "<>") return when_less | when_greater;
  if (symbol != "<" && symbol != "<=" && symbol != ">" && symbol != ">=" && symbol != "=") return 0;
  return (symbol.contains('<') ? when_less : 0) | (symbol.contains('=') ? when_equal : 0) |
         (symbol.contains('>') ? when_greater : 0);
}

}  // namespace

Block inline_locals(const Block& block) {
  constexpr std::size_t largest = 32;
  std::map<Slot, std::size_t> assignments;
  for_each_statement(block, [&](const BlockStatement& statement) {
    if (statement.action == Action::SetLocal) ++assignments[statement.target];
  });
  Substitutes substitutes;
  Block result;
  for (BlockStatement statement : block) {
    substitute(statement, substitutes);
    if (statement.action == Action::SetLocal && assignments[statement.target] == 1) {
      const Expr& value = *statement.values[0];
      const auto is_local = [&](Slot slot) { return assignments.contains(slot); };
      bool is_read_as_it_is = true;
      for_each_expr(block, [&](const ExprPtr& expr) {
        walk(*expr, [&](const Expr& part) {
          is_read_as_it_is &=
              part.kind != ExprKind::Column || part.index != statement.target || part.type == value.type;
        });
      });
      if (is_read_as_it_is && size_of(value) <= largest && is_deterministic(value) &&
          std::ranges::none_of(slots_read(value), is_local)) {
        substitutes[statement.target] = statement.values[0];
        continue;
      }
    }
    result.push_back(std::move(statement));
  }
  return result;
}

OneHop::OneHop(Variables& variables, const MatchStep& step, std::array<ActiveSet*, 2> matched_nodes)
    : ends{step.nodes[0].slot, step.nodes[1].slot},
      edge(step.edge),
      sides{Side(variables, step, 0), Side(variables, step, 1)},
      matched(matched_nodes),
      conjuncts(conjuncts_of(step.condition)),
      block(step.per_path) {
  // If only the block sees the matches, and it is one IF, then its condition might as well be the pattern's.
  if (matched[0] == nullptr && matched[1] == nullptr && variables.allows(Switch::FusedGather)) {
    for (Block plain = inline_locals(block);
         plain.size() == 1 && plain[0].action == Action::If && plain[0].blocks.size() == 1;
         plain = inline_locals(block)) {
      std::ranges::move(conjuncts_of(plain[0].values[0]), std::back_inserter(conjuncts));
      block = std::move(plain[0].blocks[0]);
    }
  }
  for (const End end : {0U, 1U}) {
    const auto found = std::ranges::find_if(conjuncts, [&](const ExprPtr& conjunct) {
      return read_of_column(conjunct, ReadKind::Membership, ends[end]) != nullptr;
    });
    if (found == conjuncts.end()) continue;
    memberships[end] = *found;
    frontiers[end] = &variables.set(*take_frontier(conjuncts, ends[end]));
  }
}

Uses OneHop::uses(const Expr& expr) const {
  Uses found = is_deterministic(expr) ? 0 : uses_other;
  for (const Slot slot : slots_read(expr)) {
    if (slot == ends[0] || slot == ends[1]) {
      found |= uses_end(slot == ends[0] ? 0 : 1);
    } else {
      found |= slot == edge ? uses_edge : uses_other;
    }
  }
  return found;
}

std::optional<Message> as_message(const ExprPtr& expr, const OneHop& hop, End sender) {
  if (!is_number(*expr)) return std::nullopt;
  if (hop.is_of(*expr, sender)) return Message{.whole = expr, .sent = expr};
  const auto is_weight = [&](const Expr& part) {
    return is_number(part) && hop.uses(part) == uses_edge && !reads_state(part);
  };
  if (is_weight(*expr)) {
    const Value one = expr->type.id() == TypeId::Float64 ? Value(1.0) : Value(1);
    return Message{.whole = expr, .sent = make_literal(one), .weight = expr, .weighting = Weighting::Multiply};
  }
  const bool is_operator = expr->kind == ExprKind::Call && (expr->name == "+" || expr->name == "*");
  if (!is_operator || expr->arguments.size() != 2 || expr->type != Type(expr->type.id())) return std::nullopt;
  for (const std::size_t place : {0U, 1U}) {
    const ExprPtr& sent = expr->arguments[place];
    const ExprPtr& weight = expr->arguments[1 - place];
    if (!is_number(*sent) || !hop.is_of(*sent, sender) || !is_weight(*weight)) continue;
    return Message{.whole = expr,
                   .sent = as_type_of(sent, *expr),
                   .weight = as_type_of(weight, *expr),
                   .weighting = expr->name == "+" ? Weighting::Add : Weighting::Multiply};
  }
  return std::nullopt;
}

std::optional<Comparison> as_comparison(const ExprPtr& expr, const OneHop& hop, End sender) {
  const Orders written = expr->kind == ExprKind::Call && expr->arguments.size() == 2 ? orders_of(expr->name) : 0;
  if (written == 0) return std::nullopt;
  for (const std::size_t place : {0U, 1U}) {
    const ExprPtr& other = expr->arguments[1 - place];
    const ExprPtr value = aligned(expr->arguments[place], *other);
    const ExprPtr bound = aligned(other, *value);
    if (value->type.id() != bound->type.id() || !hop.is_of(*bound, 1 - sender)) continue;
    std::optional<Message> message = as_message(value, hop, sender);
    if (!message) continue;
    const Orders mirrored = (written & when_equal) | ((written & when_less) != 0 ? when_greater : 0) |
                            ((written & when_greater) != 0 ? when_less : 0);
    return Comparison{
        .message = std::move(*message), .bound = bound, .holds = place == 0 ? written : mirrored, .place = place};
  }
  return std::nullopt;
}

}  // namespace sheaf::procedure

// Match and compute: a pattern, its PER blocks and its FINALLY.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gql/expression_binders.h"
#include "gql/procedure/program_binder.h"
#include "procedure/step_pattern.h"

namespace sheaf::gql {
namespace {

using procedure::Action;
using procedure::BlockStatement;
using Change = ast::Assignment::Kind;

/// A column for each node that PER NODE or FINALLY names. A parameter or a VALUE has none in the pattern.
Scope nodes_of(Fragment& fragment, const ast::MatchCompute& step) {
  Scope nodes;
  const auto add = [&](const ast::Name& name) {
    if (std::ranges::contains(nodes, name.text, &Variable::name)) return;
    ExprPtr node = fragment.variable(name);
    if (node->type.id() != TypeId::Node) {
      throw Error(status::invalid_value_type, fmt::format("'{}' is not a node variable of this step", name.text),
                  name.span);
    }
    if (node->kind != ExprKind::Column) {
      const ExprPtr value = std::exchange(node, fragment.new_column(name, TypeId::Node));
      fragment.clauses.emplace_back(logical::Let{node->index, value});
    }
    nodes.push_back({name.text, node});
  };
  for (const ast::PerNode& block : step.per_node) add(block.node);
  for (const ast::BodyStatement& update : step.finally) add(std::get<ast::Assignment>(update).value->name);
  return nodes;
}

void for_each_value(const procedure::Block& block, const std::function<void(const ExprPtr&)>& visit) {
  for (const BlockStatement& statement : block) {
    if (statement.node) visit(statement.node);
    std::ranges::for_each(statement.values, visit);
    for (const procedure::Block& inner : statement.blocks) for_each_value(inner, visit);
  }
}

/// `MATCH (s)-[:$(edges) DIRECTION direction]-(:$(nodes))`, given those three values.
ast::Clauses degree_pattern(const ast::Expr& call, const List& choice, const ast::Name& start) {
  using Term = ast::PathTerm;
  const auto literal = [&](const Value& value) {
    const auto node = derive_node(call, ast::ExprKind::Literal, "", {});
    node->value = value;
    return node;
  };
  const auto labels = [&](const Value& value) {
    return ast::LabelExpr{.kind = ast::LabelExpr::Kind::Label, .value = literal(value)};
  };
  Term path{
      .span = call.span,
      .parts = {
          {.kind = Term::Kind::Node, .span = call.span, .variable = start},
          {.kind = Term::Kind::Edge, .span = call.span, .labels = labels(choice[0]), .heading = literal(choice[1])},
          {.kind = Term::Kind::Node, .span = call.span, .labels = labels(choice[2])}}};
  return {ast::Match{.paths = {{.term = std::move(path)}}}, ast::Finish{}};
}

}  // namespace

procedure::Statement ProgramBinder::bind_statement(const ast::MatchCompute& written, Span span) {
  const Open open(*this);
  fragment_->add_clauses(written.clauses);
  for (const ast::BodyStatement& update : written.finally)
    check_finally(std::get<ast::Assignment>(update), update.span);
  const Scope nodes = nodes_of(*fragment_, written);
  const auto node_named = [&](const ast::Name& name) -> const Variable& {
    return *std::ranges::find(nodes, name.text, &Variable::name);
  };
  const auto pattern_slots = static_cast<Slot>(fragment_->query().slots.size());
  procedure::MatchStep step{.per_path = bind_per_block(written.per_path, {})};
  for (const auto& [name, body] : written.per_node) {
    const Slot node = node_named(name).value->index;
    const Scope all = fragment_->scope();
    std::erase_if(fragment_->scope(), [](const Variable& other) { return !other.is_fixed; });
    fragment_->scope().push_back(node_named(name));
    step.per_node.push_back({.node = node, .block = bind_per_block(body, {.node = node, .unseen = all})});
    fragment_->scope() = all;
  }
  for (const ast::BodyStatement& update : written.finally) {
    const auto& assignment = std::get<ast::Assignment>(update);
    step.finally.push_back({.set = named(*assignment.target, Kind::Set)->id,
                            .node = node_named(assignment.value->name).value->index,
                            .adds = assignment.kind == Change::Add});
  }
  return finish_step(std::move(step), pattern_slots, span);
}

procedure::Statement ProgramBinder::finish_step(procedure::MatchStep step, Slot pattern_slots, Span span) {
  const bool is_planned = !procedure::take_pattern(fragment_->clauses, site_.schema, step);
  if (is_planned) procedure::add_outputs(fragment_->query(), pattern_slots, step);
  procedure::Statement compute = procedure::Compute{.step = std::move(step), .work = finish(is_planned, span)};
  compute.span = span;
  return compute;
}

procedure::Block ProgramBinder::bind_per_block(const ast::Body& body, BlockScope scope) {
  block_ = std::move(scope);
  procedure::Block block;
  bind_block(body, block);
  block_.reset();
  for_each_value(block, [&](const ExprPtr& value) { check_lambdas(*value, value->span.value_or(Span{})); });
  return block;
}

void ProgramBinder::bind_block(const ast::Body& body, procedure::Block& out) {
  const std::size_t outside = fragment_->scope().size();
  for (const ast::Declaration& declared : body.declarations) out.push_back(bind_local(declared));
  for (const ast::BodyStatement& statement : body.statements) bind_in_block(statement, out);
  fragment_->scope().resize(outside);
}

BlockStatement ProgramBinder::bind_local(const ast::Declaration& declared) {
  require_new(declared.name);
  const ExprPtr value = bind_start(declared);
  const ExprPtr column = fragment_->new_column(declared.name, value->type);
  fragment_->scope().push_back({declared.name.text, column});
  block_->locals.emplace(column->index, declared.type.value_or(value->type));
  return {.action = Action::SetLocal, .target = column->index, .values = {value}, .span = declared.name.span};
}

void ProgramBinder::bind_in_block(const ast::BodyStatement& statement, procedure::Block& out) {
  if (const auto* choice = std::get_if<ast::If>(&statement)) return bind_block_choice(*choice, statement.span, out);
  BlockStatement bound;
  if (const auto* assignment = std::get_if<ast::Assignment>(&statement)) {
    bound = bind_block_assignment(*assignment, statement.span);
  } else if (const auto* loop = std::get_if<ast::While>(&statement)) {
    bound = {.action = Action::While, .values = {fragment_->condition(*loop->condition)}};
    bind_block(loop->body, bound.blocks.emplace_back());
  } else if (const auto* jump = std::get_if<ast::Jump>(&statement)) {
    bound.action = jump->breaks ? Action::Break : Action::Continue;
  } else if (const auto* row = std::get_if<ast::Export>(&statement)) {
    const Symbol& table = table_for(*row, statement.span);
    bound = {.action = Action::Export, .target = table.id};
    for (const ast::ExprPtr& value : row->values) {
      const Type& type = table.type.fields()[bound.values.size()].type;
      bound.values.push_back(make_fitted(fragment_->value(*value), type, value->span));
    }
  } else {
    const auto& line = std::get<ast::Log>(statement);
    bound = {.action = Action::Log, .level = line.level};
    for (const ast::ExprPtr& value : line.values) bound.values.push_back(fragment_->value(*value));
  }
  bound.span = statement.span;
  out.push_back(std::move(bound));
}

BlockStatement ProgramBinder::bind_block_assignment(const ast::Assignment& assignment, Span span) {
  const ast::ExprPtr& value = assignment.value;
  if (assignment.target->kind == ast::ExprKind::Variable) {
    const ExprPtr variable = fragment_->value(*assignment.target);
    const auto local = variable->kind == ExprKind::Column ? block_->locals.find(variable->index) : block_->locals.end();
    if (local == block_->locals.end()) {
      throw Error(status::semantic_error, fmt::format("'{}' is read-only in a PER block", assignment.target->name.text),
                  span,
                  named(*assignment.target, Kind::Set) != nullptr ? "assign a set in FINALLY"
                                                                  : "pass values out through an aggregator, with +=");
    }
    require_plain_assignment(assignment, span);
    return {.action = Action::SetLocal,
            .target = local->first,
            .values = {make_fitted(fragment_->value(*value), local->second, value->span)}};
  }
  const Target target = bind_target(*assignment.target);
  BlockStatement bound{.action = action_of(assignment, span), .target = target.symbol.id, .node = target.node};
  const bool is_own = target.node && target.node->kind == ExprKind::Column && target.node->index == block_->node;
  if (bound.action != Action::Combine && !is_own) {
    throw Error(
        status::semantic_error, "only '+=' can change this aggregator here", span,
        target.node ? "'=' and clear() are for the node of a PER NODE block" : "assign it before or after the step");
  }
  if (value) {
    bound.values.push_back(procedure::make_operand(target.symbol.aggregator, fragment_->value(*value), value->span));
  }
  return bound;
}

/// Branches on constants, such as options, are decided here, so that the kernel sees the straight code.
void ProgramBinder::bind_block_choice(const ast::If& choice, Span span, procedure::Block& out) {
  BlockStatement bound{.action = Action::If, .span = span};
  for (std::size_t i = 0; i < choice.bodies.size(); ++i) {
    const ExprPtr condition =
        i < choice.conditions.size() ? fragment_->condition(*choice.conditions[i]) : make_literal(true);
    procedure::Block block;
    bind_block(choice.bodies[i], block);
    const bool is_constant = condition->kind == ExprKind::Constant;
    if (bound.blocks.size() > bound.values.size() || (is_constant && condition->value != Value(true))) continue;
    if (!is_constant) bound.values.push_back(condition);
    bound.blocks.push_back(std::move(block));
  }
  if (!bound.values.empty()) {
    out.push_back(std::move(bound));
  } else if (!bound.blocks.empty()) {
    std::ranges::move(bound.blocks[0], std::back_inserter(out));
  }
}

void ProgramBinder::check_finally(const ast::Assignment& assignment, Span span) {
  const Symbol* set = named(*assignment.target, Kind::Set);
  if (set == nullptr || (assignment.kind != Change::Assign && assignment.kind != Change::Add) ||
      assignment.value->kind != ast::ExprKind::Variable) {
    throw Error(status::semantic_error, "FINALLY only puts the nodes of a pattern variable in an active set", span,
                "write SET front = t or SET front |= t, and other assignments after the step");
  }
}

/// A degree is an aggregator that a step fills when the procedure starts.
ExprPtr ProgramBinder::bind_degree(const ast::Expr& call) {
  require_arguments(call, !call.arguments.empty() && call.arguments.size() <= 4,
                    "a node, and perhaps edge labels, a direction and node labels");
  List choice{Value(), "out", Value()};
  for (std::size_t i = 1; i < call.arguments.size(); ++i) choice[i - 1] = fragment_->fixed_value(*call.arguments[i]);
  const ExprPtr node = bind_node(*call.arguments[0]);
  const auto known = std::ranges::find(degrees_, choice, &std::pair<List, Symbol>::first);
  if (known != degrees_.end()) return read({known->second, node}, call.span);

  const Symbol degree{.name = fmt::format("degree{}", Value(choice).to_string()),
                      .kind = Kind::PerNode,
                      .id = aggregators_++,
                      .aggregator = {.kind = procedure::AggregatorKind::Sum, .element = TypeId::Int64}};
  degrees_.emplace_back(choice, degree);
  prologue_.emplace_back(
      procedure::Declare{degree.id, degree.aggregator, true, formula(call.span, [] { return make_literal(0); })});
  const Open open(*this);
  const ast::Name start{"(start)", call.span};
  fragment_->add_clauses(degree_pattern(call, choice, start));
  const BlockStatement count{
      .action = Action::Combine, .target = degree.id, .node = fragment_->variable(start), .values = {make_literal(1)}};
  prologue_.push_back(
      finish_step({.per_path = {count}}, static_cast<Slot>(fragment_->query().slots.size()), call.span));
  return read({degree, node}, call.span);
}

}  // namespace sheaf::gql

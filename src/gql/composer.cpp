#include "gql/composer.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/check.h"
#include "gql/aggregate_scope.h"
#include "gql/assignment.h"
#include "graph/element_functions.h"

namespace sheaf::gql {

Composer::Composer(GraphSource& graphs, std::span<const ParameterInfo> parameters, const Handover& input)
    : graphs_(graphs),
      parameters_(parameters),
      input_(input),
      names_{input.element_graph},
      working_graph_(input.working_graph) {
  binders_.emplace_back(graphs.schema_of(input.element_graph), parameters).composer_ = this;
}

Stage Composer::bind(const Block& block, const Step& step) {
  const Rest clauses = block.clauses.subspan(step.begin);
  const std::size_t count = step.end - step.begin;
  const auto is_needed = [&](std::string_view name) { return block.is_needed(name, step); };
  later_ = block.clauses.subspan(step.end);
  declare_inputs(step.kind != Step::Kind::Define);

  Stage stage;
  logical::Clauses out;
  std::optional<Carried> defined;
  if (step.kind == Step::Kind::Write) {
    bind_sequence(clauses, count - 1, out);
    turn_to(index_of(working_graph_), clauses.subspan(count - 1), out);
    binder().query_.clauses = std::move(out);
    stage = binder().bind_write(std::get<ast::Write>(clauses[count - 1]), clauses[count - 1].span, is_needed);
  } else {
    if (step.kind == Step::Kind::Define) {
      const auto& define = std::get<ast::Define>(clauses.front());
      const ExprPtr value = value_of(define);
      binder().require_new(define.variable);
      binder().query_.outputs.push_back({define.variable.text, value});
      defined = binder().carried({define.variable.text, value});
      stage.next.columns = input_.columns;
    } else if (step.kind == Step::Kind::Pass) {
      bind_sequence(clauses, count, out);
      if (const auto* call = std::get_if<ast::Call>(&clauses[count])) imports_of(*call);
      Scope needed = scope();
      std::erase_if(needed, [&](const Variable& variable) { return variable.is_fixed || !is_needed(variable.name); });
      hand_over(needed, stage);
    } else if (std::optional<Scope> columns = bind_sequence(clauses, count, out); columns && block.is_body) {
      // The rows go back to a caller that may be on another graph.
      for (Variable& column : *columns) {
        if (names_[graph_] != input_.caller_graph)
          column.value = portable(column, {.whole = true}, clauses.back().span);
      }
      hand_over(*columns, stage);
    } else if (columns) {
      add_outputs(*columns, clauses.back().span);
    }
    stage.query = std::move(binder().query_);
    stage.query.clauses = std::move(out);
  }

  Handover& next = stage.next;
  next.constants = input_.constants;
  next.constants.resize(
      std::min<std::size_t>(std::ranges::count_if(scope(), &Variable::is_fixed), next.constants.size()));
  if (defined) next.constants.push_back(std::move(*defined));
  next.working_graph = working_graph_;
  next.element_graph = names_[graph_];
  next.caller_graph = input_.caller_graph;
  if (stage.write && std::holds_alternative<DeleteElements>(stage.write->change)) next.expect_deletions();
  stage.other_graphs.assign(names_.begin() + 1, names_.end());
  for (const QueryBinder& other : binders_ | std::views::drop(1)) stage.query.other_graphs.push_back(&other.schema_);
  return stage;
}

void Composer::declare_inputs(bool with_rows) {
  logical::Query& query = binder().query_;
  for (const Carried& constant : input_.constants) query.constants.push_back(declare_input(constant, true));
  if (!with_rows || !input_.columns) return;
  query.input.emplace();
  for (const Carried& column : *input_.columns) query.input->columns.push_back(declare_input(column, false));
}

logical::InputColumn Composer::declare_input(const Carried& input, bool is_fixed) {
  QueryBinder& current = binder();
  std::optional<TableSet> tables = input.tables;
  if (input.labels) {
    tables = current.schema_.all_tables(input.type.id());
    std::erase_if(*tables,
                  [&](TableId id) { return current.schema_.table(input.type.id(), id).labels != *input.labels; });
  }
  const ExprPtr column = current.new_column(input.name, input.type, {}, std::move(tables));
  scope().push_back({.name = input.name, .value = column, .is_group = input.is_group, .is_fixed = is_fixed});
  current.after_delete_ |= input.maybe_deleted;
  if (!input.maybe_deleted) current.existing_.insert(column->index);
  return {.slot = column->index, .tables = current.tables_of(*column)};
}

/// An aggregate without keys gives a row even where a MATCH found nothing, so what that told of the tables of a fixed
/// variable no longer holds.
Scope Composer::bind_return(const ast::Return& result, Span span, logical::Clauses& out) {
  if (result.of_call) return {scope().end() - static_cast<std::ptrdiff_t>(yielded_), scope().end()};
  const auto aggregates = [&](const ast::ReturnItem& item) { return has_vertical_aggregate(*item.value, scope()); };
  if (result.group_by || result.having || std::ranges::any_of(result.items, aggregates)) {
    for (const auto& [slot, tables] : fixed_tables_) binder().tables_[slot] = tables;
  }
  return binder().bind_return(result, span, out);
}

std::optional<Scope> Composer::bind_sequence(Rest clauses, std::size_t count, logical::Clauses& out, bool is_arm) {
  for (std::size_t index = 0; index < count; ++index) {
    const ast::Clause& clause = clauses[index];
    const bool is_last = index + 1 == clauses.size();
    if (is_last && std::holds_alternative<ast::Finish>(clause)) break;
    if (const auto* result = std::get_if<ast::Return>(&clause); is_last && result != nullptr) {
      return bind_return(*result, clause.span, out);
    }
    bind_clause(clauses.subspan(index), out, is_arm);
    if (is_last && std::holds_alternative<ast::Composite>(clause)) {
      Scope columns = scope();
      std::erase_if(columns, [](const Variable& variable) { return variable.is_fixed; });
      return columns;
    }
  }
  return std::nullopt;
}

void Composer::bind_clause(Rest rest, logical::Clauses& out, bool is_arm) {
  const ast::Clause& clause = rest.front();
  if (std::holds_alternative<ast::Match>(clause) || std::holds_alternative<ast::Optional>(clause) ||
      std::holds_alternative<ast::NamedCall>(clause)) {
    turn_to(index_of(working_graph_), rest, out);
  }
  if (const auto* result = std::get_if<ast::Return>(&clause)) {
    Scope columns = bind_return(*result, clause.span, out);
    for (Variable& column : columns) column.value = binder().row_column(column.name, column.value, clause.span, out);
    start_from(std::move(columns));
  } else if (std::holds_alternative<ast::Finish>(clause)) {
    bind_finish(out, is_arm);
  } else if (const auto* define = std::get_if<ast::Define>(&clause)) {
    bind_define(*define, out);
  } else if (const auto* end = std::get_if<ast::Undefine>(&clause)) {
    for (std::size_t left = end->count; left != 0; --left) {
      scope().erase(std::ranges::find_last_if(scope(), &Variable::is_fixed).begin());
    }
  } else if (const auto* use = std::get_if<ast::Use>(&clause)) {
    bind_use(*use, rest, out);
  } else if (const auto* call = std::get_if<ast::Call>(&clause)) {
    bind_call(*call, rest, out);
  } else if (const auto* named = std::get_if<ast::NamedCall>(&clause)) {
    bind_named_call(*named, rest, out);
  } else if (const auto* composite = std::get_if<ast::Composite>(&clause)) {
    bind_composite(*composite, rest, out);
  } else {
    binder().bind_clause(clause, out);
  }
}

ExprPtr Composer::value_of(const ast::Define& define) {
  Scope outer = scope();
  std::erase_if(scope(), [](const Variable& variable) { return !variable.is_fixed; });
  ExprPtr value = binder().bind_value(*define.value);
  scope() = std::move(outer);
  const Type& type = value->type;
  if (define.is_table && type != TypeId::Null &&
      (type != TypeId::List ||
       (type.element() != TypeId::Record && type.element() != TypeId::Null && type.element() != TypeId::Any))) {
    throw Error(status::invalid_value_type, fmt::format("expected a binding table, found {}", type.to_string()),
                define.value->span, "write a query in braces, or the name of another table");
  }
  return define.type ? make_assignment(std::move(value), *define.type, define.value->span) : value;
}

void Composer::bind_define(const ast::Define& define, logical::Clauses& out) {
  ExprPtr value = value_of(define);
  if (value->kind != ExprKind::Constant && value->kind != ExprKind::Parameter) {
    const ExprPtr column = binder().new_column_for(define.variable.text, *value, define.variable.span);
    out.emplace_back(logical::Define{column->index, std::exchange(value, column)});
  }
  binder().declare(define.variable, std::move(value));
  scope().back().is_fixed = true;
  if (const Expr& fixed = *scope().back().value; fixed.kind == ExprKind::Column) {
    fixed_tables_.emplace_back(fixed.index, binder().tables_[fixed.index]);
  }
}

/// Reading has no effects, so nothing before FINISH matters to what comes after, but for constants and the graph.
void Composer::bind_finish(logical::Clauses& out, bool is_arm) {
  start_from({});
  logical::Clauses kept;
  for (logical::Clause& clause : out) {
    if (std::holds_alternative<logical::Define>(clause) || std::holds_alternative<logical::Use>(clause)) {
      kept.push_back(std::move(clause));
    } else if (const auto* operation = std::get_if<logical::SetOperation>(&clause)) {
      kept.emplace_back(logical::Use{operation->graph});
    }
  }
  out = std::move(kept);
  if (is_arm || (depth_ == 0 && binder().query_.input)) {
    out.emplace_back(logical::Aggregate{.calls = {{.slot = binder().new_column("", TypeId::Int64, {})->index}}});
  }
}

void Composer::start_from(Scope columns) {
  std::erase_if(scope(), [](const Variable& variable) { return !variable.is_fixed; });
  std::ranges::move(columns, std::back_inserter(scope()));
}

void Composer::add_outputs(const Scope& columns, Span span) {
  QueryBinder& current = binder();
  for (const Variable& column : columns) {
    const TableSet tables = current.tables_of(*column.value);
    const TableSet* narrowed = column.value->type.is_element() ? &tables : nullptr;
    current.query_.outputs.push_back(
        {column.name, make_loaded(current.readable(column.value, span), narrowed, current.schema_)});
  }
}

void Composer::hand_over(const Scope& variables, Stage& stage) {
  stage.next.columns.emplace();
  for (const Variable& variable : variables) {
    binder().query_.outputs.push_back({variable.name, variable.value});
    stage.next.columns->push_back(binder().carried(variable));
  }
}

}  // namespace sheaf::gql

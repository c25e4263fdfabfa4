#include "gql/stages.h"

#include <algorithm>
#include <utility>

#include "gql/composer.h"
#include "gql/mentions.h"
#include "gql/procedure/catalog.h"

namespace sheaf::gql {
namespace {

bool is_operator(const ast::Expr& call) {
  const char first = call.name.text[0];
  return first < 'a' || first > 'z';
}

/// Whether no row of the body can tell if it runs before or after the writes of other rows.
bool is_blind_to_own_writes(const ast::Clauses& body) {
  std::set<std::string_view> assigned;
  for (const ast::Clause& clause : std::span(body).first(body.size() - 1)) {
    const auto* write = std::get_if<ast::Write>(&clause);
    if (write == nullptr) {
      if (!std::holds_alternative<ast::Let>(clause) && !std::holds_alternative<ast::For>(clause) &&
          !std::holds_alternative<ast::Filter>(clause)) {
        return false;
      }
    } else if (const auto* set = std::get_if<ast::Set>(write)) {
      for (const ast::SetItem& item : set->items) {
        if (item.kind != ast::SetItem::Kind::Property || !assigned.insert(item.name.text).second) return false;
      }
    } else if (const auto* insert = std::get_if<ast::Insert>(write);
               insert == nullptr || insert->on_conflict != ast::Insert::Or::Fail) {
      return false;
    }
  }
  return std::holds_alternative<ast::Finish>(body.back()) &&
         std::ranges::none_of(Mentions(body).expressions, [&](const ast::Expr* expr) {
           if (expr->kind == ast::ExprKind::Property || expr->kind == ast::ExprKind::PropertyExists) {
             return assigned.contains(expr->name.text);
           }
           // A function may read any property of an element.
           const bool may_read = expr->kind == ast::ExprKind::IsTyped || expr->kind == ast::ExprKind::Cast ||
                                 (expr->kind == ast::ExprKind::Call && !is_operator(*expr));
           return !expr->body.empty() || (may_read && !assigned.empty());
         });
}

class Cutter {
 public:
  Cutter(const ast::Clauses& clauses, bool is_body, std::size_t& stage_count)
      : block_{.clauses = clauses, .is_body = is_body}, stage_count_(stage_count) {}

  Block cut() {
    const std::span<const ast::Clause> clauses = block_.clauses;
    std::size_t writes_until = clauses.size();
    while (writes_until != 0 && !ast::writes(clauses[writes_until - 1])) --writes_until;
    for (std::size_t index = 0; index < clauses.size(); ++index) {
      if (writes_until != 0) note_mentions(index);
      if (index < writes_until) cut_at(index);
    }
    const bool idle =
        begin_ != 0 && begin_ + 1 == clauses.size() && std::holds_alternative<ast::Finish>(clauses.back());
    if (!idle) add(Step::Kind::Result, clauses.size());
    return std::move(block_);
  }

 private:
  void note_mentions(std::size_t index) {
    const Mentions mentions(block_.clauses.subspan(index, 1));
    for (const std::string_view name : mentions.names) block_.needed_until[std::string(name)] = index + 1;
    if (mentions.all) block_.all_needed_until = index + 1;
  }

  void cut_at(std::size_t index) {
    const ast::Clause& clause = block_.clauses[index];
    if (const auto* write = std::get_if<ast::Write>(&clause)) {
      block_.deletes |= std::holds_alternative<ast::Delete>(*write);
      add(Step::Kind::Write, index + 1);
    } else if (std::holds_alternative<ast::Define>(clause)) {
      if (begin_ != index) add(Step::Kind::Pass, index);
      add(Step::Kind::Define, index + 1);
    } else if (ast::writes(clause)) {
      add(Step::Kind::Pass, index);
      const ast::Clauses& body = std::get<ast::Call>(clause).body;
      Step& call = add(Step::Kind::Call, index + 1);
      call.body = std::make_shared<Block>(Cutter(body, true, stage_count_).cut());
      call.at_once = is_blind_to_own_writes(body);
      block_.deletes |= call.body->deletes;
    }
  }

  Step& add(Step::Kind kind, std::size_t end) {
    block_.steps.push_back({.kind = kind, .begin = std::exchange(begin_, end), .end = end, .stage = stage_count_++});
    return block_.steps.back();
  }

  Block block_;
  std::size_t& stage_count_;
  std::size_t begin_ = 0;
};

}  // namespace

const Procedure& GraphSource::callee(const ast::NamedCall& call) { return find_built_in(call.procedure); }

void Handover::expect_deletions() {
  for (Carried& constant : constants) constant.maybe_deleted = true;
  if (!columns) return;
  for (Carried& column : *columns) column.maybe_deleted = true;
}

bool Block::is_needed(std::string_view variable, const Step& after) const {
  const auto found = needed_until.find(variable);
  return all_needed_until > after.end || (found != needed_until.end() && found->second > after.end);
}

CallInputs enter_call(const Block& block, const Step& call, const Handover& outer) {
  const auto& scope = std::get<ast::Call>(block.clauses[call.begin]).scope;
  CallInputs inputs{.handover = {.working_graph = outer.working_graph,
                                 .element_graph = outer.element_graph,
                                 .caller_graph = outer.element_graph}};
  const auto take = [&](std::span<const Carried> variables, std::vector<std::size_t>& positions,
                        std::vector<Carried>& taken) {
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (scope && !std::ranges::contains(*scope, variables[i].name, &ast::Name::text)) continue;
      positions.push_back(i);
      taken.push_back(variables[i]);
    }
  };
  Handover& inner = inputs.handover;
  take(outer.constants, inputs.constants, inner.constants);
  take(*outer.columns, inputs.columns, call.at_once ? inner.columns.emplace() : inner.constants);
  if (call.body->deletes) inner.expect_deletions();
  return inputs;
}

Handover leave_call(const Block& block, const Step& call, Handover outer, std::span<const Carried> results) {
  for (const Carried& result : results) {
    if (std::ranges::contains(*outer.columns, result.name, &Carried::name) ||
        std::ranges::contains(outer.constants, result.name, &Carried::name)) {
      refuse_returned_twice(result.name, block.clauses[call.begin].span);
    }
    outer.columns->push_back({.name = result.name, .type = result.type, .maybe_deleted = result.maybe_deleted});
  }
  if (call.body->deletes) outer.expect_deletions();
  return outer;
}

StagedQuery::StagedQuery(ast::Clauses clauses)
    : clauses_(std::make_shared<ast::Clauses>(std::move(clauses))),
      writes_(ast::writes(*clauses_)),
      block_(Cutter(*clauses_, false, stage_count_).cut()) {}

Stage bind_stage(const Block& block, const Step& step, const Handover& input, GraphSource& graphs,
                 std::span<const ParameterInfo> parameters) {
  return Composer(graphs, parameters, input).bind(block, step);
}

}  // namespace sheaf::gql

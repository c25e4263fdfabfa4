#include "plan/lower_expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "plan/estimate.h"
#include "plan/frame.h"
#include "plan/lower_nested.h"
#include "plan/pattern_outside.h"

namespace sheaf::planner {
namespace {

using SubqueryKind = logical::Subquery::Kind;

/// A subplan's own stream, and where it hangs in the outer one.
struct Nested {
  Subplan subplan;
  Stream inner;
  bool random = false;

  Nested(Stream& outer, const logical::Clauses& body) : inner(outer.context()) {
    Context& context = outer.context();
    const BodyFacts facts(context, body);
    protect(outer, facts.effects);
    random = facts.effects.random;
    const Slots imports = outer.bound_among(facts.read);
    subplan = {.level = outer.unite(view(imports)),
               .imports = {imports.begin(), imports.end()},
               .row_number = context.add_slot("row", TypeId::Int64)};
    inner = outer.subplan(subplan.level, imports, subplan.row_number);
  }

  [[nodiscard]] double matches_per_row(const Stream& outer) const {
    return inner.flat_rows() / outer.rows(subplan.level);
  }
};

void lower_count(Stream& stream, const logical::Clauses& body, const CountUse& use,
                 std::optional<Slot> total = std::nullopt) {
  Nested nested(stream, body);
  if (!use.needs_exact_count() && stream.context().allows(Switch::FoldCounts)) {
    nested.inner.found = nested.subplan.found = stream.context().add_slot("found", TypeId::Int64);
    nested.inner.bind({.slot = *nested.inner.found});
  }
  lower_clauses(nested.inner, body, {.counts_matter = use.needs_exact_count()});
  const LevelId level = nested.subplan.level;
  const double cost = nested.inner.cost() + stream.rows(level);
  if (total) {
    stream.bind({.slot = *total, .level = level});
  } else {
    expect_count(stream, level, use, nested.matches_per_row(stream));
  }
  stream.emit(level, cost, [&] {
    // A subplan of one count needs no chain of its own. A count that was planned for Semi tells 0 from 1 only, which
    // is enough here: either the use is not exact, or no count can be more than 1.
    if (const auto stages = nested.inner.stages();
        !total && stages.size() == 1 && stages[0].count &&
        (stages[0].use.kind == CountUse::Kind::Weight || stages[0].use.kind == CountUse::Kind::Semi)) {
      stages[0].use = use;
      return std::move(stages[0]);
    }
    Stage stage{.name = "Subplan",
                .detail = total ? "as " + stream.context().name_of(*total) : describe(use, stream.context()),
                .unrepeatable = nested.random};
    nested.subplan.operators = nested.inner.finish_subplan(stage.subplan);
    stage.plan = make_operator(CountSubplanSpec{.subplan = std::move(nested.subplan), .use = use, .total = total});
    return stage;
  });
}

/// Whether its rows can be counted by operators within the stream's own pipeline.
bool is_countable(const Stream& stream, const logical::Subquery& subquery) {
  return (subquery.kind == SubqueryKind::Exists || subquery.kind == SubqueryKind::Count) && is_streaming(subquery) &&
         !BodyFacts(stream.context(), subquery).is_independent_of(stream);
}

/// Runs the subquery for the rows in which `guard`, unless it is null, is true. Returns what reads its value.
ExprPtr lower_subquery(Stream& stream, const Expr& expr, const ExprPtr& guard) {
  constexpr std::array names{"exists", "count", "value", "collect"};
  Context& context = stream.context();
  logical::Subquery body = context.query.subqueries[expr.index];
  const auto is_let = [](const logical::Clause& clause) { return std::holds_alternative<logical::Let>(clause); };
  if (body.kind == SubqueryKind::First && !guard && std::ranges::all_of(body, is_let) &&
      !context.effects(expr).random) {
    for (const logical::Clause& clause : body) {
      const auto& let = std::get<logical::Let>(clause);
      if (!stream.is_bound(let.slot)) lower_value(stream, let.value, let.slot);
    }
    return context.column(body.result);
  }

  const Slot slot =
      context.add_slot(fmt::format("{}{}", names[static_cast<std::size_t>(body.kind)], expr.index + 1), expr.type);
  const bool exists = body.kind == SubqueryKind::Exists;
  if (is_countable(stream, body)) {
    if (guard) body.insert(body.begin(), logical::Filter{guard});
    if (exists) {
      lower_count(stream, body, {.kind = CountUse::Kind::Flag, .flag = slot});
    } else {
      lower_count(stream, body, {.kind = CountUse::Kind::Weight}, slot);
    }
    return context.column(slot);
  }

  if (exists || body.kind == SubqueryKind::Count) body.result = context.add_slot(context.name_of(slot), expr.type);
  if (body.kind == SubqueryKind::Count) {
    body.emplace_back(logical::Aggregate{.calls = {{.slot = body.result}}});
  } else if (body.kind != SubqueryKind::List && rows_of(body) == RowCount::Any) {
    // Straight after a sort, this makes it a top-k.
    const auto last = std::ranges::find_if_not(body | std::views::reverse, is_let).base();
    body.insert(last, logical::Page{.limit = make_literal(std::int64_t{1})});
  }
  if (exists) body.emplace_back(logical::Let{body.result, make_literal(true)});
  lower_apply(stream, body,
              {.output = body.kind == SubqueryKind::List ? ApplySpec::Output::List : ApplySpec::Output::First,
               .exports = {body.result},
               .targets = {slot},
               .guard = guard});
  return exists ? make_call("is_true", {context.column(slot)}) : context.column(slot);
}

/// The condition under which argument `index` of a form is evaluated, added to `reached`.
void add_guard(const Expr& form, std::span<const ExprPtr> earlier, std::vector<ExprPtr>& reached) {
  const auto unless = [&](std::string_view test, const ExprPtr& value) {
    reached.push_back(make_call("not", {make_call(test, {value})}));
  };
  if (earlier.empty()) return;
  const ExprPtr& previous = earlier.back();
  if (form.kind == ExprKind::And) unless("is_false", previous);
  if (form.kind == ExprKind::Or) unless("is_true", previous);
  if (form.kind == ExprKind::Coalesce) reached.push_back(make_call("is_null", {previous}));
  if (form.kind != ExprKind::Case) return;
  if (earlier.size() % 2 == 1) {
    reached.push_back(make_call("is_true", {previous}));
  } else {
    reached.pop_back();
    unless("is_true", earlier[earlier.size() - 2]);
  }
}

/// Runs each subquery ahead of the expression, and reads its answer from a slot. One that can fail runs only for the
/// rows that meet all of `reached`.
ExprPtr without_subqueries(Stream& stream, const ExprPtr& expr, std::vector<ExprPtr> reached) {
  Context& context = stream.context();
  if (!context.effects(*expr).subquery) return expr;
  if (expr->kind != ExprKind::Exists) {
    auto copy = std::make_shared<Expr>(*expr);
    for (std::size_t i = 0; i < copy->arguments.size(); ++i) {
      add_guard(*expr, std::span(copy->arguments).first(i), reached);
      copy->arguments[i] = without_subqueries(stream, copy->arguments[i], reached);
    }
    return copy;
  }
  ExprPtr guard;
  if (!reached.empty() && context.effects(*expr).fallible) guard = make_form(ExprKind::And, std::move(reached));
  return lower_subquery(stream, *expr, guard && is_deterministic(*guard) ? guard : nullptr);
}

double cost_at(const Stream& stream, const Expr& expr, LevelId level) {
  double cost = evaluation_cost(expr);
  walk(expr, [&](const Expr& part) {
    if (const auto owner = property_owner(part)) cost += stream.access_cost(*owner, level);
  });
  return cost * stream.visits(level);
}

void project(Stream& stream, LevelId level, const ExprPtr& value, Slot slot) {
  stream.bind({.slot = slot, .level = level});
  stream.emit(level, cost_at(stream, *value, level), [&] {
    const std::string text = to_string(*value);
    const std::string name = stream.context().name_of(slot);
    return Stage{.name = "Project",
                 .detail = name == text ? text : fmt::format("{} = {}", name, text),
                 .plan = make_operator(ProjectSpec{.level = level, .slot = slot, .value = value}),
                 .unrepeatable = !is_deterministic(*value)};
  });
}

std::optional<Slot> find_known(const Stream& stream, const Expr& expr) {
  for (const auto& [known, slot] : stream.known) {
    if (known->type == expr.type && same_expr(*known, expr)) return slot;
  }
  return std::nullopt;
}

/// Reads from slots the properties that other expressions use too, or that belong to a level with fewer rows.
ExprPtr with_shared_properties(Stream& stream, const ExprPtr& expr, LevelId level) {
  Context& context = stream.context();
  return rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    const auto owner = property_owner(*part);
    if (!owner) return nullptr;
    if (const auto slot = find_known(stream, *part)) {
      return stream.is_above(stream.find(*slot)->level, level) ? context.column(*slot) : part;
    }
    const LevelId own = stream.find(*owner)->level;
    const bool fewer_rows = stream.rows(own) < stream.rows(level);
    if (!fewer_rows && context.property_reads[{*owner, part->name}] < 2) return part;
    const Slot slot = context.add_slot(to_string(*part), part->type);
    project(stream, fewer_rows ? own : level, part, slot);
    stream.known.emplace_back(part, slot);
    return context.column(slot);
  });
}

/// An expression that is ready to be evaluated at a level.
struct Placed {
  ExprPtr expr;
  LevelId level = root_level;

  Placed(Stream& stream, ExprPtr original) : expr(std::move(original)) {
    Context& context = stream.context();
    if (!stream.is_sketch()) {
      if (context.effects(*expr).random) stream.flatten(false);
      expr = without_subqueries(stream, expr, {});
      protect(stream, context.effects(*expr));
    }
    level = stream.unite(slots_read(*expr));
    if (!stream.is_sketch() && context.allows(Switch::ShareProperties))
      expr = with_shared_properties(stream, expr, level);
  }
};

}  // namespace

void expect_count(Stream& stream, LevelId level, const CountUse& use, double mean_count) {
  const double matched = std::min(mean_count, 1.0);
  switch (use.kind) {
    case CountUse::Kind::Weight:
      stream.narrow(level, matched);
      [[fallthrough]];
    case CountUse::Kind::WeightOrOne:
      return stream.weigh(level, std::max(mean_count, 1.0));
    case CountUse::Kind::Semi:
      return stream.narrow(level, matched);
    case CountUse::Kind::Anti:
      return stream.narrow(level, std::max(1 - matched, 0.1));
    case CountUse::Kind::Flag:
      return stream.bind({.slot = use.flag, .level = level});
  }
}

void lower_filter(Stream& stream, const ExprPtr& predicate) {
  Context& context = stream.context();
  const bool negated = is_call(*predicate, "not");
  if (const Expr& tested = negated ? *predicate->arguments[0] : *predicate;
      tested.kind == ExprKind::Exists && !stream.is_sketch() &&
      is_countable(stream, context.query.subqueries[tested.index])) {
    return lower_count(stream, context.query.subqueries[tested.index],
                       {.kind = negated ? CountUse::Kind::Anti : CountUse::Kind::Semi});
  }
  const Placed placed(stream, stream.is_sketch() ? predicate : pushed_down(context, predicate));
  const double cost = cost_at(stream, *placed.expr, placed.level);
  stream.narrow(placed.level, selectivity(context, *predicate));
  stream.emit(placed.level, cost, [&] {
    constexpr std::size_t most_compacted = 4;
    FilterSpec filter{.level = placed.level, .predicate = placed.expr};
    if (const Slots slots = stream.bound_slots(); stream.level_count() == 1 && slots.size() <= most_compacted) {
      filter.compacted.emplace(slots.begin(), slots.end());
    }
    return Stage{.name = "Filter",
                 .detail = to_string(*placed.expr),
                 .plan = make_operator(std::move(filter)),
                 .unrepeatable = !is_deterministic(*placed.expr)};
  });
}

Slot lower_value(Stream& stream, const ExprPtr& value, std::optional<Slot> into) {
  if (!into && value->kind == ExprKind::Column) return value->index;
  if (const auto known = into ? std::nullopt : find_known(stream, *value)) return *known;
  const Placed placed(stream, value);
  if (!into && placed.expr->kind == ExprKind::Column) return placed.expr->index;
  const Slot slot = into ? *into : stream.new_slot(value->type, [&] { return to_string(*value); });
  project(stream, placed.level, placed.expr, slot);
  return slot;
}

void lower_unnest(Stream& stream, UnnestSpec unnest) {
  const Placed placed(stream, unnest.list);
  unnest.level = placed.level;
  // Under the deepest level, elements keep their order when the tree is flattened.
  for (LevelId id = placed.level; id < stream.level_count(); ++id) {
    if (stream.is_above(unnest.level, id)) unnest.level = id;
  }
  unnest.list = placed.expr;
  const LevelId level = stream.add_level(unnest.level, list_length(*unnest.list));
  stream.bind({.slot = unnest.element, .level = level});
  if (unnest.position) stream.bind({.slot = *unnest.position, .level = level});
  stream.emit(level, stream.rows(level) * (unnest.distinct ? 40 : 2), [&] {
    return Stage{.name = "Unnest",
                 .detail = fmt::format("{} IN {}", stream.context().name_of(unnest.element), to_string(*unnest.list)),
                 .plan = make_operator(unnest),
                 .adds_level = true,
                 .unrepeatable = !is_deterministic(*unnest.list)};
  });
}

void offer_threshold(Stream& stream) {
  if (stream.threshold == nullptr) return;
  const Threshold& threshold = *stream.threshold;
  const std::vector<Slot> read = slots_read(*threshold.key.value);
  if (!std::ranges::all_of(read, [&](Slot slot) { return stream.is_bound(slot); })) return;
  // A threshold comes from earlier batches.
  const auto seeing = stream.level_seeing(read);
  if (!seeing || stream.rows(*seeing) <= stream.context().settings.batch_size) return;
  stream.threshold = nullptr;

  const Slot slot = lower_value(stream, threshold.key.value);
  if (!stream.is_sketch() && threshold.key.value->kind != ExprKind::Column)
    stream.known.emplace_back(threshold.key.value, slot);
  const LevelId level = stream.find(slot)->level;
  const double cost = stream.rows(level) * 0.5;
  constexpr double candidates_per_winner = 30;
  stream.narrow(level, std::clamp(candidates_per_winner * threshold.limit / stream.flat_rows(), 0.05, 1.0));
  stream.emit(level, cost, [&] {
    const SortColumn key{.input = stream.context().typed(slot),
                         .descending = threshold.key.descending,
                         .nulls_first = threshold.key.nulls_first};
    return Stage{.name = "Threshold",
                 .detail = stream.context().name_of(slot),
                 .plan = make_threshold_filter(threshold.sort, key),
                 .unrepeatable = true};
  });
}

void lower_optional(Stream& stream, const logical::Clauses& body, const SlotSet& needed, bool counts_matter) {
  Context& context = stream.context();
  SlotSet made;
  for (const logical::Clause& clause : body) add_bound(clause, made);
  SlotSet wanted;
  for (const Slot slot : made) {
    if (needed.contains(slot) && !stream.is_bound(slot)) wanted.insert(slot);
  }
  if (wanted.empty() && context.allows(Switch::FoldCounts)) {
    if (counts_matter) lower_count(stream, body, {.kind = CountUse::Kind::WeightOrOne});
    return;
  }

  Nested nested(stream, body);
  lower_clauses(nested.inner, body, {.needed = wanted, .counts_matter = counts_matter, .ties = {wanted}});
  std::vector<Slot> kept(wanted.begin(), wanted.end());
  kept.push_back(nested.subplan.row_number);
  nested.inner.flatten(kept, true);
  const double fan_out = std::max(nested.inner.rows(root_level) / stream.rows(nested.subplan.level), 1.0);
  const LevelId level = stream.add_level(nested.subplan.level, fan_out);
  stream.weighted |= nested.inner.weighted;
  std::vector<TypedSlot> exports;
  for (const Slot slot : wanted) {
    stream.bind({.slot = slot, .level = level});
    exports.push_back(context.typed(slot));
  }
  stream.emit(level, nested.inner.cost() + (stream.rows(level) * 3), [&] {
    kept.pop_back();
    Stage stage{
        .name = "Optional", .detail = context.names_of(kept), .adds_level = true, .unrepeatable = nested.random};
    nested.subplan.operators = nested.inner.finish_subplan(stage.subplan);
    stage.plan = make_operator(OptionalSpec{.subplan = std::move(nested.subplan), .exports = std::move(exports)});
    return stage;
  });
}

}  // namespace sheaf::planner

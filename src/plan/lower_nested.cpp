#include "plan/lower_nested.h"

#include <algorithm>
#include <ranges>

#include "exec/procedure.h"
#include "plan/frame.h"
#include "plan/lower_expression.h"

namespace sheaf::planner {
namespace {

using Output = ApplySpec::Output;

/// What the pipelines of a body come to.
struct Outcome {
  double rows = 0;
  bool ordered = false;
};

Outcome lower_body(Context& context, Frame& frame, const logical::Clauses& body, const Application& application,
                   ApplySpec& spec) {
  Frame* const outer = std::exchange(context.run_once, frame.partitions ? context.run_once : &frame);
  Stream inner = start_of_frame(context, frame);
  const SlotSet wanted(application.exports.begin(), application.exports.end());
  lower_clauses(inner, body,
                {.needed = wanted,
                 .counts_matter = application.counts_matter,
                 .ties = {wanted},
                 .order_matters = application.order_matters});
  std::vector<Slot> slots = application.exports;
  if (inner.row_number()) slots.push_back(*inner.row_number());
  inner.flatten(slots, false);
  const Outcome outcome{.rows = inner.rows(root_level), .ordered = inner.ordered};
  spec.result = collect(inner, slots, true);
  context.run_once = outer;
  return outcome;
}

void prune(Stream& stream) {
  stream.emit(root_level, 0, [] { return Stage{.name = "Prune", .plan = make_operator(PruneSpec{})}; });
}

}  // namespace

RowCount rows_of(const logical::Clauses& body) {
  RowCount count = RowCount::One;
  for (const logical::Clause& clause : body) {
    if (const auto* aggregate = std::get_if<logical::Aggregate>(&clause)) {
      if (aggregate->keys.empty()) count = RowCount::One;
    } else if (const auto* page = std::get_if<logical::Page>(&clause)) {
      const bool takes_one =
          page->limit && page->limit->kind == ExprKind::Constant && page->limit->value == Value(std::int64_t{1});
      count = takes_one ? RowCount::AtMostOne : std::max(count, RowCount::AtMostOne);
    } else if (std::holds_alternative<logical::Filter>(clause)) {
      count = std::max(count, RowCount::AtMostOne);
    } else if (!std::holds_alternative<logical::Let>(clause) && !std::holds_alternative<logical::Sort>(clause) &&
               !std::holds_alternative<logical::Define>(clause)) {
      count = RowCount::Any;
    }
  }
  return count;
}

BodyFacts::BodyFacts(Context& context, const logical::Clauses& body) {
  for (const logical::Clause& clause : body) {
    add_reads(clause, read);
    effects |= context.effects(clause);
  }
}

bool BodyFacts::is_independent_of(const Stream& stream) const {
  const auto& constants = stream.context().run_once->constants;
  return !effects.random &&
         std::ranges::all_of(stream.bound_among(read), [&](Slot slot) { return constants.contains(slot); });
}

void protect(Stream& stream, const Effects& effects) {
  Context& context = stream.context();
  if (effects.random) stream.flatten(false);
  if (!effects.fallible || stream.level_count() == 1) return;
  if (!context.mode.cautious) {
    context.plan.speculative = true;
    return;
  }
  prune(stream);
}

void lower_apply(Stream& stream, const logical::Clauses& body, const Application& application) {
  Context& context = stream.context();
  const BodyFacts facts(context, body);
  const bool once = facts.is_independent_of(stream);
  ApplySpec spec{.output = application.output,
                 .shares_partitions = !facts.effects.random,
                 .input = context.add_bridge(),
                 .exports = typed(context, application.exports),
                 .targets = application.targets};
  if (application.guard) spec.guard = lower_value(stream, application.guard);
  protect(stream, facts.effects);

  Slots seen = once ? Slots() : stream.bound_among(facts.read);
  spec.imports = typed(context, view(seen));
  if (spec.guard) seen.push_back(*spec.guard);
  spec.level = stream.unite(view(seen));

  Frame frame;
  if (once) {
    frame.constants = context.run_once->constants;
    context.plan.deferred.push_back(spec.input);
  } else {
    spec.row_number = context.add_slot("row", TypeId::Int64);
    frame.partitions = Partitions{.input = spec.input, .row_number = *spec.row_number};
    frame.outer_rows = stream.rows(spec.level);
    for (const TypedSlot& column : spec.imports) frame.constants[column.slot] = spec.input;
  }
  const Outcome outcome = lower_body(context, frame, body, application, spec);

  const bool adds_level = spec.output == Output::Rows || spec.output == Output::RowsOrNulls;
  const double fan_out = std::max(outcome.rows / frame.outer_rows, spec.output == Output::Rows ? 0.0 : 1.0);
  const LevelId level = adds_level ? stream.add_level(spec.level, fan_out) : spec.level;
  stream.ordered |= adds_level && outcome.ordered;
  for (const Slot slot : spec.targets) {
    stream.bind({.slot = slot, .level = level, .repeats = once && !adds_level ? std::max(stream.rows(level), 1.0) : 1});
  }
  // Threads may leave the rows of a partition in another order each time.
  const bool threaded = !once && std::ranges::any_of(frame.pipelines, [](const Pipeline& pipeline) {
    return pipeline.parallelism != Parallelism::None;
  });
  stream.emit(level, (once ? 0 : frame.cost) + (stream.rows(level) * 3), [&] {
    spec.pipelines = std::move(frame.pipelines);
    return Stage{.name = once ? "Once" : "Apply",
                 .detail = context.names_of(application.targets),
                 .plan = make_operator(std::move(spec)),
                 .adds_level = adds_level,
                 .unrepeatable = facts.effects.random || threaded,
                 .subplan = std::move(frame.lines)};
  });
}

void lower_call(Stream& stream, const logical::Call& call, const Demand& after) {
  const bool keeps_order = stream.ordered && after.order_matters;
  const RowCount count = rows_of(call.body);
  if (is_streaming(call.body) && (!keeps_order || count == RowCount::One)) {
    if (!call.optional || count == RowCount::One) return lower_clauses(stream, call.body, after);
    stream.ordered = false;
    return lower_optional(stream, call.body, after.needed, after.counts_matter);
  }

  SlotSet made;
  for (const logical::Clause& clause : call.body) add_bound(clause, made);
  Application application{.output = call.optional ? Output::RowsOrNulls : Output::Rows,
                          .counts_matter = after.counts_matter,
                          .order_matters = after.order_matters};
  for (const Slot slot : made) {
    if (after.needed.contains(slot) && !stream.is_bound(slot)) application.exports.push_back(slot);
  }
  application.targets = application.exports;
  if (count == RowCount::One || (count == RowCount::AtMostOne && call.optional)) {
    if (application.exports.empty()) return;
    application.output = Output::First;
  } else if (keeps_order) {
    stream.flatten(false);
  }
  lower_apply(stream, call.body, application);
}

void lower_define(Stream& stream, const logical::Define& define) {
  Frame& frame = *stream.frame;
  Stream side = start_of_frame(stream.context(), frame);
  drop_answered(side);
  SlotSet read;
  add_reads(*define.value, read);
  restore_constants(side, read);
  lower_value(side, define.value, define.slot);
  const BridgeId bridge = collect(side, with_row_number(side, {&define.slot, 1}), true);
  frame.constants[define.slot] = bridge;
}

void lower_invoke(Stream& stream, const logical::Invoke& invoke) {
  // An algorithm that is called once tends to give a row for each node.
  double rows = 16;
  const auto gives_nodes = [](const Field& result) { return result.type.id() == TypeId::Node; };
  const auto reads_rows = [](const ExprPtr& argument) { return !slots_read(*argument).empty(); };
  if (std::ranges::any_of(invoke.procedure->results, gives_nodes) &&
      std::ranges::none_of(invoke.arguments, reads_rows)) {
    for (const NodeTable& table : stream.context().schema.nodes) rows += table.live_rows();
  }
  InvokeSpec spec{.procedure = invoke.procedure, .results = invoke.results};
  for (const ExprPtr& argument : invoke.arguments) spec.arguments.push_back(lower_value(stream, argument));
  if (stream.ordered || invoke.procedure->is_random) stream.flatten(false);
  // It may log, fail in any way or run for long, so it never sees a row that is in no match.
  if (stream.level_count() != 1) prune(stream);
  spec.level = stream.unite(spec.arguments);
  const LevelId level = stream.add_level(spec.level, rows);
  for (const Slot slot : spec.results) stream.bind({.slot = slot, .level = level});
  stream.ordered = true;
  stream.emit(level, stream.rows(level) * 50, [&] {
    return Stage{.name = "Procedure",
                 .detail = invoke.procedure->name + "(" + stream.context().names_of(spec.arguments) + ")",
                 .plan = make_operator(spec),
                 .adds_level = true,
                 .unrepeatable = true};
  });
}

}  // namespace sheaf::planner

#include "plan/call_join.h"

#include <algorithm>

#include "exec/relational.h"
#include "plan/frame.h"
#include "plan/lower_expression.h"
#include "plan/lower_nested.h"

namespace sheaf::planner {
namespace {

struct JoinKeys {
  std::vector<ExprPtr> build;
  std::vector<ExprPtr> probe;
};

template <class Kind>
bool has(const logical::Clauses& body) {
  return std::ranges::any_of(body, [](const logical::Clause& clause) { return std::holds_alternative<Kind>(clause); });
}

/// The hash table has NaN join nothing, while `=` has it equal itself.
bool is_hashable(const Type& type) { return !type.is_nested() && type != TypeId::Null && type != TypeId::Float64; }

bool is_procedure(const logical::Call& call) {
  return call.body.size() == 1 && std::holds_alternative<logical::Invoke>(call.body[0]);
}

/// Whether it only joins rows with values of its own, so that the rows of a later Filter can be dropped before it.
bool only_adds(Context& context, const logical::Clause& clause) {
  const auto* call = std::get_if<logical::Call>(&clause);
  return (std::holds_alternative<logical::Let>(clause) || std::holds_alternative<logical::Invoke>(clause) ||
          (call != nullptr && is_procedure(*call))) &&
         !context.effects(clause).random;
}

/// `made` are the slots that the body binds.
JoinKeys find_keys(const Stream& stream, const SlotSet& made, std::span<const logical::Clause> following) {
  const auto reads_only = [&](const ExprPtr& value, bool of_stream) {
    const std::vector<Slot> read = slots_read(*value);
    const auto is_there = [&](Slot slot) { return of_stream ? stream.is_bound(slot) : made.contains(slot); };
    return !read.empty() && std::ranges::all_of(read, is_there);
  };
  JoinKeys keys;
  for (const logical::Clause& clause : following) {
    if (only_adds(stream.context(), clause)) continue;
    const auto* filter = std::get_if<logical::Filter>(&clause);
    if (filter == nullptr) break;
    const Effects effects = stream.context().effects(*filter->predicate);
    if (effects.random) break;
    if (!effects.none() || !is_call(*filter->predicate, "=")) continue;
    ExprPtr build = filter->predicate->arguments[0];
    ExprPtr probe = filter->predicate->arguments[1];
    if (reads_only(build, true)) std::swap(build, probe);
    if (build->type.id() == probe->type.id() && is_hashable(build->type) && reads_only(build, false) &&
        reads_only(probe, true)) {
      keys.build.push_back(std::move(build));
      keys.probe.push_back(std::move(probe));
    }
  }
  return keys;
}

}  // namespace

bool lower_call_as_join(Stream& stream, const logical::Call& call, std::span<const logical::Clause> following,
                        const Demand& after) {
  Context& context = stream.context();
  if (call.optional || !context.allows(Switch::HashJoin) || !context.query.other_graphs.empty()) return false;
  // A procedure tends to give a row for each node, so the language lets its join run early and in any order.
  const bool is_free = is_procedure(call);
  const bool is_ordered = stream.ordered || has<logical::Sort>(call.body);
  if (!is_free && (has<logical::Invoke>(call.body) || (is_ordered && after.order_matters) || context.mode.cautious)) {
    return false;
  }
  const BodyFacts facts(context, call.body);
  if (facts.effects.random || !stream.bound_among(facts.read).empty()) return false;
  SlotSet made;
  for (const logical::Clause& clause : call.body) add_bound(clause, made);
  const JoinKeys keys = find_keys(stream, made, following);
  if (keys.build.empty()) return false;

  // The body now runs even if the stream has no rows.
  context.plan.speculative |= facts.effects.fallible && !is_free;
  SlotSet kept;
  std::ranges::copy_if(made, std::inserter(kept, kept.end()), [&](Slot slot) { return after.needed.contains(slot); });
  const std::vector<Slot> payload(kept.begin(), kept.end());

  Stream build(context);
  lower_clauses(build, call.body, {.needed = kept, .counts_matter = after.counts_matter, .ties = {kept}});
  std::vector<TypedSlot> build_keys;
  for (const ExprPtr& key : keys.build)
    kept.insert(build_keys.emplace_back(context.typed(lower_value(build, key))).slot);
  build.flatten(std::vector(kept.begin(), kept.end()), false);
  const double rows = build.rows(root_level);
  const BridgeId bridge = context.add_bridge();
  build.finish(bridge, make_join_build(std::move(build_keys), typed(context, payload)),
               {.name = "HashTable", .detail = context.names_of(payload), .estimated_rows = rows}, rows * 4);

  std::vector<Slot> probe_keys;
  for (const ExprPtr& key : keys.probe) probe_keys.push_back(lower_value(stream, key));
  stream.ordered &= after.order_matters;
  if (stream.ordered) stream.flatten(false);
  const LevelId parent = stream.unite(probe_keys);
  const LevelId level = stream.add_level(parent, std::max(rows / std::max(stream.rows(parent), 1.0), 1.0));
  for (const Slot slot : payload) stream.bind({.slot = slot, .level = level});
  stream.emit(level, stream.rows(level) * 8, [&] {
    return Stage{.name = "HashJoin",
                 .detail = "on " + context.names_of(probe_keys),
                 .plan = make_join_probe(bridge, parent, probe_keys, payload),
                 .adds_level = true};
  });
  return true;
}

}  // namespace sheaf::planner

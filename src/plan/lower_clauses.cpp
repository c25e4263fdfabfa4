#include "plan/lower_clauses.h"

#include <fmt/format.h>

#include <algorithm>

#include "plan/estimate.h"
#include "plan/lower_expression.h"
#include "plan/pattern_search.h"

namespace sheaf::planner {
namespace {

using logical::Clause;

bool needs_key_path(const logical::AggregateCall& call) {
  return call.distinct || call.kind == AggregateKind::CollectList;
}

Demand demand_of(const logical::Aggregate& aggregate) {
  Demand demand{.counts_matter = false};
  SlotSet keys;
  for (const logical::Let& key : aggregate.keys) add_reads(*key.value, keys);
  demand.ties.push_back(keys);
  for (const logical::AggregateCall& call : aggregate.calls) {
    demand.counts_matter |= !call.distinct && call.kind != AggregateKind::Min && call.kind != AggregateKind::Max;
    if (call.argument) add_reads(*call.argument, demand.ties.emplace_back(needs_key_path(call) ? keys : SlotSet()));
  }
  for (const SlotSet& tie : demand.ties) demand.needed.insert(tie.begin(), tie.end());
  return demand;
}

bool is_unread(const Clause& clause, const Demand& after) {
  const auto* let = std::get_if<logical::Let>(&clause);
  return let != nullptr && !after.needed.contains(let->slot);
}

Demand demand_before(Context& context, const Clause& clause, const Demand& after) {
  if (is_unread(clause, after)) return after;
  Demand demand = after;
  if (const auto* aggregate = std::get_if<logical::Aggregate>(&clause)) {
    demand = demand_of(*aggregate);
  } else {
    add_reads(clause, demand.needed);
    if (const auto* let = std::get_if<logical::Let>(&clause)) demand.needed.erase(let->slot);
    demand.ties = {demand.needed};
  }
  demand.counts_matter |= std::holds_alternative<logical::Page>(clause) || context.effects(clause).random;
  return demand;
}

double expected_limit(const logical::Page& page) {
  constexpr double unknown_count = 100;
  const auto count = [](const ExprPtr& bound) {
    const bool known = bound->kind == ExprKind::Constant && bound->value.type_id() == TypeId::Int64;
    return known ? static_cast<double>(bound->value.as<std::int64_t>()) : unknown_count;
  };
  return page.limit ? count(page.limit) + (page.offset ? count(page.offset) : 0) : 1e30;
}

std::string describe(const logical::Page& page) {
  std::string text;
  if (page.offset) text += " OFFSET " + to_string(*page.offset);
  if (page.limit) text += " LIMIT " + to_string(*page.limit);
  return text;
}

std::vector<Slot> without_repeats(std::vector<Slot> slots) {
  std::ranges::sort(slots);
  slots.erase(std::ranges::unique(slots).begin(), slots.end());
  return slots;
}

std::vector<TypedSlot> typed(const Context& context, std::span<const Slot> slots) {
  std::vector<TypedSlot> columns;
  for (const Slot slot : slots) columns.push_back(context.typed(slot));
  return columns;
}

/// Ends the stream, which is flat, in a RowsBridge.
BridgeId collect(Stream& stream, std::span<const Slot> slots, bool parallel) {
  Context& context = stream.context();
  const BridgeId bridge = context.add_bridge();
  const double rows = stream.rows(root_level);
  stream.finish(bridge, make_collect(typed(context, slots)),
                {.name = "Collect", .detail = context.names_of(slots), .estimated_rows = rows},
                rows * 3 * static_cast<double>(slots.size()), parallel);
  return bridge;
}

class ClauseLowering {
 public:
  ClauseLowering(Stream& stream, const logical::Clauses& clauses, Demand afterwards)
      : stream_(stream), context_(stream.context()), clauses_(clauses), demands_(clauses.size() + 1) {
    demands_.back() = std::move(afterwards);
    for (std::size_t i = clauses.size(); i-- > 0;) demands_[i] = demand_before(context_, clauses[i], demands_[i + 1]);
  }

  void run() {
    look_for_top_k();
    while (next_ < clauses_.size()) {
      stream_.keep_only(demands_[next_].needed);
      offer_threshold(stream_);
      const Clause& clause = clauses_[next_++];
      if (!is_unread(clause, after())) std::visit([&](const auto& held) { lower(held); }, clause);
      if (!context_.allows(Switch::Factorize)) stream_.flatten(true);
    }
  }

 private:
  [[nodiscard]] const Demand& after() const { return demands_[next_]; }

  template <class Kind>
  [[nodiscard]] const Kind* clause_at(std::size_t index) const {
    return index < clauses_.size() ? std::get_if<Kind>(&clauses_[index]) : nullptr;
  }

  /// At the start of a pipeline, finds out whether it ends in a top-k.
  void look_for_top_k() {
    threshold_.reset();
    if (!context_.allows(Switch::Threshold)) return;
    for (std::size_t i = next_; i < clauses_.size(); ++i) {
      if (clause_at<logical::Aggregate>(i) != nullptr || clause_at<logical::Page>(i) != nullptr) return;
      const auto* sort = clause_at<logical::Sort>(i);
      if (sort == nullptr) continue;
      const auto* page = clause_at<logical::Page>(i + 1);
      if (page == nullptr || !page->limit) return;
      const Effects effects = context_.effects(*sort->keys[0].value);
      if (effects.random || effects.subquery || (effects.fallible && context_.mode.cautious)) {
        return context_.decline("top_k_threshold: the first key cannot be computed early");
      }
      context_.plan.speculative |= effects.fallible;
      threshold_ = {.sort = context_.add_bridge(), .key = sort->keys[0], .limit = expected_limit(*page)};
      stream_.threshold = &*threshold_;
      return;
    }
  }

  void continue_from(BridgeId bridge, std::span<const Slot> slots, double rows, bool ordered) {
    stream_ = Stream::reading(context_, bridge, slots, rows);
    stream_.ordered = ordered;
    look_for_top_k();
  }

  void lower(const logical::Match& match) {
    lower_match(stream_, match, after());
    stream_.ordered = false;
  }

  void lower(const logical::Optional& optional) {
    lower_optional(stream_, optional.body, after().needed, after().counts_matter);
    stream_.ordered = false;
  }

  void lower(const auto& /*clause*/) { fail_internally("a clause has no lowering"); }
  void lower(const logical::Filter& filter) { lower_filter(stream_, filter.predicate); }
  void lower(const logical::Let& let) { lower_value(stream_, let.value, let.slot); }

  void lower(const logical::For& loop) {
    stream_.ordered = true;
    lower_unnest(
        stream_,
        {.list = loop.list, .element = loop.element, .position = loop.position, .first_position = loop.first_position});
  }

  void lower(const logical::Aggregate& aggregate) {
    const bool lists =
        std::ranges::contains(aggregate.calls, AggregateKind::CollectList, &logical::AggregateCall::kind);
    std::vector<GroupKey> keys;
    std::vector<AggregateSpec> calls;
    std::vector<Slot> key_inputs;
    std::vector<Slot> outputs;
    double groups = 1;
    for (const logical::Let& key : aggregate.keys) {
      const Slot input = key_inputs.emplace_back(lower_value(stream_, key.value));
      keys.push_back({.input = context_.typed(input), .output = key.slot, .tables = context_.facts[input].tables});
      outputs.push_back(key.slot);
      groups *= distinct_values(context_, *key.value);
    }
    for (const logical::AggregateCall& call : aggregate.calls) {
      AggregateSpec& spec = calls.emplace_back(call.kind, call.distinct, TypedSlot{}, call.slot);
      outputs.push_back(call.slot);
      if (!call.argument) continue;
      spec.input = context_.typed(lower_value(stream_, call.argument));
      spec.tables = context_.facts[spec.input.slot].tables;
    }

    // Lists that the query has put in order take their elements row by row.
    if (lists && stream_.ordered) stream_.flatten(true);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      if (!needs_key_path(aggregate.calls[i])) continue;
      std::vector<Slot> together = key_inputs;
      together.push_back(calls[i].input.slot);
      stream_.unite(together);
    }
    const double rows = stream_.rows(stream_.unite(key_inputs));
    groups = std::min(groups, std::max(rows, 1.0));

    std::string detail = context_.names_of(std::span(outputs).subspan(keys.size()));
    if (!keys.empty()) detail += fmt::format("{}by {}", detail.empty() ? "" : " ", context_.names_of(key_inputs));
    const BridgeId bridge = context_.add_bridge();
    const double cost = rows * static_cast<double>((3 * keys.size()) + calls.size());
    stream_.finish(bridge, make_aggregate(std::move(keys), std::move(calls)),
                   {.name = "Aggregate", .detail = std::move(detail), .estimated_rows = groups}, cost,
                   !(lists && stream_.ordered));
    continue_from(bridge, outputs, groups, false);
  }

  void lower(const logical::Sort& sort) {
    const auto* following = clause_at<logical::Page>(next_);
    if (following != nullptr) ++next_;
    const logical::Page page = following != nullptr ? *following : logical::Page{};

    const Slots kept = stream_.bound_among(after().needed);
    std::vector<Slot> slots(kept.begin(), kept.end());
    std::vector<SortColumn> keys;
    std::string detail;
    for (const logical::SortKey& key : sort.keys) {
      const Slot slot = slots.emplace_back(lower_value(stream_, key.value));
      keys.push_back({.input = context_.typed(slot), .descending = key.descending, .nulls_first = key.nulls_first});
      detail +=
          fmt::format("{}{}{}", detail.empty() ? "" : ", ", context_.name_of(slot), key.descending ? " DESC" : "");
    }
    stream_.flatten(without_repeats(std::move(slots)), false);

    const BridgeId bridge = threshold_ ? threshold_->sort : context_.add_bridge();
    const double input = stream_.rows(root_level);
    const double rows = std::min(input, expected_limit(page));
    stream_.finish(bridge, make_sort(std::move(keys), typed(context_, view(kept)), {page.offset, page.limit}),
                   {.name = page.limit ? "TopK" : "Sort", .detail = detail + describe(page), .estimated_rows = rows},
                   input * (page.limit ? 2 : 10));
    continue_from(bridge, view(kept), rows, true);
  }

  void lower(const logical::Page& page) {
    constexpr double worth_threads = 200'000;
    const Slots kept = stream_.bound_among(after().needed);
    const bool ordered = stream_.ordered;
    stream_.flatten(view(kept), false);
    // If few rows qualify, each lane looks for them up to the limit, and the first in morsel order are the answer.
    const double share = std::min(expected_limit(page) / stream_.rows(root_level), 1.0);
    if (!page.offset && (stream_.cost() * share > worth_threads || context_.settings.eager_parallelism)) {
      add_page(page);
      const double rows = stream_.rows(root_level);
      stream_ = Stream::reading(context_, collect(stream_, view(kept), true), view(kept), rows);
    }
    add_page(page);
    const double rows = stream_.rows(root_level);
    continue_from(collect(stream_, view(kept), false), view(kept), rows, ordered);
  }

  void add_page(const logical::Page& page) {
    stream_.narrow(root_level, std::min(expected_limit(page) / stream_.rows(root_level), 1.0));
    stream_.emit(root_level, 0, [&] {
      return Stage{.name = "Page",
                   .detail = describe(page).substr(1),
                   .plan = make_page({page.offset, page.limit}),
                   .unrepeatable = true};
    });
  }

  Stream& stream_;
  Context& context_;
  const logical::Clauses& clauses_;
  std::vector<Demand> demands_;  // Before each clause, and after the last.
  std::size_t next_ = 0;
  std::optional<Threshold> threshold_;
};

}  // namespace

void lower_clauses(Stream& stream, const logical::Clauses& clauses, Demand afterwards) {
  ClauseLowering(stream, clauses, std::move(afterwards)).run();
}

void lower_query(Context& context) {
  Plan& plan = context.plan;
  Demand demand;
  for (const logical::Output& output : context.query.outputs) add_reads(*output.value, demand.needed);
  demand.ties = {demand.needed};
  Stream stream(context);
  if (const auto& input = context.query.input) {
    plan.input = context.add_bridge();
    for (const logical::InputColumn& column : input->columns) plan.input_slots.push_back(column.slot);
    stream = Stream::reading(context, *plan.input, plan.input_slots, input->estimated_rows);
    stream.ordered = true;
  }
  lower_clauses(stream, context.query.clauses, demand);
  stream.keep_only(demand.needed);

  for (const logical::Output& output : context.query.outputs) {
    plan.fields.push_back({.name = output.name, .type = output.value->type});
    plan.result_slots.push_back(lower_value(stream, output.value));
  }
  if (stream.untouched) {
    plan.result = *stream.untouched;
    return;
  }
  const std::vector<Slot> slots = without_repeats(plan.result_slots);
  stream.flatten(slots, false);
  plan.result = collect(stream, slots, true);
}

}  // namespace sheaf::planner

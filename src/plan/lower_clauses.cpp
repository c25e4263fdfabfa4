#include "plan/lower_clauses.h"

#include <fmt/format.h>

#include <algorithm>

#include "plan/call_join.h"
#include "plan/estimate.h"
#include "plan/frame.h"
#include "plan/lower_expression.h"
#include "plan/lower_nested.h"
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
    demand.order_matters |= call.kind == AggregateKind::CollectList;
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
  if (is_unread(clause, after) || std::holds_alternative<logical::Define>(clause)) return after;
  Demand demand = after;
  if (const auto* aggregate = std::get_if<logical::Aggregate>(&clause)) {
    demand = demand_of(*aggregate);
  } else {
    if (std::holds_alternative<logical::SetOperation>(clause)) demand = {.order_matters = true};
    add_reads(clause, demand.needed);
    if (const auto* let = std::get_if<logical::Let>(&clause)) demand.needed.erase(let->slot);
    demand.ties = {demand.needed};
  }
  if (std::holds_alternative<logical::Sort>(clause)) demand.order_matters = false;
  if (std::holds_alternative<logical::Page>(clause)) demand.counts_matter = demand.order_matters = true;
  demand.counts_matter |= context.effects(clause).random;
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

class ClauseLowering {
 public:
  ClauseLowering(Stream& stream, const logical::Clauses& clauses, Demand afterwards)
      : stream_(stream), clauses_(clauses), demands_(clauses.size() + 1) {
    demands_.back() = std::move(afterwards);
    for (std::size_t i = clauses.size(); i-- > 0;) demands_[i] = demand_before(context(), clauses[i], demands_[i + 1]);
  }

  void run() {
    look_ahead();
    while (next_ < clauses_.size()) {
      stream_.keep_only(demands_[next_].needed);
      restore_constants(stream_, demands_[next_].needed);
      offer_threshold(stream_);
      const Clause& clause = clauses_[next_++];
      if (!is_unread(clause, after())) std::visit([&](const auto& held) { lower(held); }, clause);
      if (!context().allows(Switch::Factorize)) stream_.flatten(true);
    }
    restore_constants(stream_, after().needed);
  }

 private:
  [[nodiscard]] Context& context() const { return stream_.context(); }
  [[nodiscard]] const Demand& after() const { return demands_[next_]; }
  [[nodiscard]] const std::optional<Partitions>& partitions() const { return stream_.frame->partitions; }

  template <class Kind>
  [[nodiscard]] const Kind* clause_at(std::size_t index) const {
    return index < clauses_.size() ? std::get_if<Kind>(&clauses_[index]) : nullptr;
  }

  /// At the start of a pipeline, finds out whether it ends in a LIMIT that can spare work early on.
  void look_ahead() {
    threshold_.reset();
    full_pages_.reset();
    std::size_t end = next_;
    while (end < clauses_.size() && (is_streaming(clauses_[end]) || clause_at<logical::Define>(end) != nullptr ||
                                     clause_at<logical::Invoke>(end) != nullptr)) {
      ++end;
    }
    const auto* sort = clause_at<logical::Sort>(end);
    const auto* page = clause_at<logical::Page>(sort != nullptr ? end + 1 : end);
    if (page == nullptr || !page->limit || !context().allows(Switch::Threshold)) return;
    if (sort != nullptr && !partitions()) expect_top_k(sort->keys[0], *page);
    if (sort == nullptr && partitions() && end != next_) watch_pages();
  }

  void expect_top_k(const logical::SortKey& key, const logical::Page& page) {
    const Effects effects = context().effects(*key.value);
    if (effects.random || effects.subquery || (effects.fallible && context().mode.cautious)) {
      return context().decline("top_k_threshold: the first key cannot be computed early");
    }
    context().plan.speculative |= effects.fallible;
    threshold_ = {.sort = context().add_bridge(), .key = key, .limit = expected_limit(page)};
    stream_.threshold = &*threshold_;
  }

  void watch_pages() {
    full_pages_ = context().add_bridge();
    stream_.found = context().add_slot("found", TypeId::Int64);
    stream_.bind({.slot = *stream_.found});
    stream_.emit(root_level, stream_.rows(root_level), [&] {
      return Stage{.name = "WatchPage",
                   .plan = make_operator(
                       WatchPageSpec{.partitions = *partitions(), .full = *full_pages_, .found = *stream_.found})};
    });
  }

  void continue_from(BridgeId bridge, std::span<const Slot> slots, double rows, bool ordered) {
    stream_ = Stream::reading(context(), *stream_.frame, bridge, slots, rows);
    stream_.ordered = ordered;
    look_ahead();
  }

  /// The slots that later clauses read, and the row number.
  [[nodiscard]] std::vector<Slot> kept_slots() const {
    return with_row_number(stream_, view(stream_.bound_among(after().needed)));
  }

  void lower(const logical::Match& match) {
    lower_match(stream_, match, after());
    stream_.ordered = false;
  }

  void lower(const logical::Optional& optional) {
    lower_optional(stream_, optional.body, after().needed, after().counts_matter);
    stream_.ordered = false;
  }

  void lower(const logical::Filter& filter) { lower_filter(stream_, filter.predicate); }
  void lower(const logical::Call& call) {
    if (!lower_call_as_join(stream_, call, std::span(clauses_).subspan(next_), after()))
      lower_call(stream_, call, after());
  }

  void lower(const logical::Define& define) { lower_define(stream_, define); }
  void lower(const logical::Invoke& invoke) { lower_invoke(stream_, invoke); }

  void lower(const logical::Let& let) {
    if (!stream_.is_bound(let.slot)) lower_value(stream_, let.value, let.slot);
  }

  void lower(const logical::SetOperation& operation) {
    lower_set_operation(stream_, operation, after());
    look_ahead();
  }

  void lower(const logical::Use& use) {
    if (use.graph != context().graph) stream_ = Junction(stream_).resume(context().on_graph(use.graph));
    look_ahead();
  }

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
    double groups = stream_.frame->outer_rows;
    if (const auto row_number = stream_.row_number()) {
      keys.push_back({.input = context().typed(*row_number), .output = *row_number});
      key_inputs.push_back(*row_number);
      outputs.push_back(*row_number);
    }
    for (const logical::Let& key : aggregate.keys) {
      const Slot input = key_inputs.emplace_back(lower_value(stream_, key.value));
      keys.push_back({.input = context().typed(input), .output = key.slot, .tables = context().facts[input].tables});
      outputs.push_back(key.slot);
      groups *= distinct_values(context(), *key.value);
    }
    for (const logical::AggregateCall& call : aggregate.calls) {
      AggregateSpec& spec = calls.emplace_back(call.kind, call.distinct, TypedSlot{}, call.slot);
      outputs.push_back(call.slot);
      if (!call.argument) continue;
      spec.input = context().typed(lower_value(stream_, call.argument));
      spec.tables = context().facts[spec.input.slot].tables;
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
    if (!aggregate.keys.empty()) groups = std::min(groups, std::max(rows, 1.0));

    std::string detail = context().names_of(std::span(outputs).subspan(keys.size()));
    if (!keys.empty()) detail += fmt::format("{}by {}", detail.empty() ? "" : " ", context().names_of(key_inputs));
    const BridgeId bridge = context().add_bridge();
    const double cost = rows * static_cast<double>((3 * keys.size()) + calls.size());
    const bool totals = partitions() && aggregate.keys.empty();
    stream_.finish(bridge,
                   totals ? make_partition_totals(*partitions(), std::move(calls))
                          : make_aggregate(std::move(keys), std::move(calls)),
                   {.name = "Aggregate", .detail = std::move(detail), .estimated_rows = groups}, cost,
                   !(lists && stream_.ordered));
    continue_from(bridge, outputs, groups, false);
    if (totals) drop_answered(stream_);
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
      keys.push_back({.input = context().typed(slot), .descending = key.descending, .nulls_first = key.nulls_first});
      detail +=
          fmt::format("{}{}{}", detail.empty() ? "" : ", ", context().name_of(slot), key.descending ? " DESC" : "");
    }
    stream_.flatten(with_row_number(stream_, slots), false);

    const BridgeId bridge = threshold_ ? threshold_->sort : context().add_bridge();
    const double input = stream_.rows(root_level);
    const double rows = std::min(input, expected_limit(page) * stream_.frame->outer_rows);
    std::vector<TypedSlot> payload = typed(context(), view(kept));
    const PageBounds bounds{page.offset, page.limit};
    stream_.finish(bridge,
                   partitions() ? make_partition_sort(*partitions(), keys, payload, bounds)
                                : make_sort(std::move(keys), std::move(payload), bounds),
                   {.name = page.limit ? "TopK" : "Sort", .detail = detail + describe(page), .estimated_rows = rows},
                   input * (page.limit ? 2 : 10));
    continue_from(bridge, view(kept), rows, true);
  }

  void lower(const logical::Page& page) {
    constexpr double worth_threads = 200'000;
    const std::vector<Slot> kept = kept_slots();
    const bool ordered = stream_.ordered;
    stream_.flatten(kept, partitions().has_value());
    // If few rows qualify, each lane looks for them up to the limit, and the first in morsel order are the answer.
    if (!page.offset && !partitions() &&
        (stream_.cost() * share_within(page) > worth_threads || context().settings.eager_parallelism)) {
      add_page(page);
      const double rows = stream_.rows(root_level);
      stream_ = Stream::reading(context(), collect(stream_, kept, true), kept, rows);
    }
    add_page(page);
    stream_.flatten(kept, false);
    const double rows = stream_.rows(root_level);
    continue_from(collect(stream_, kept, false), kept, rows, ordered);
  }

  [[nodiscard]] double share_within(const logical::Page& page) const {
    return std::min(expected_limit(page) * stream_.frame->outer_rows / stream_.flat_rows(), 1.0);
  }

  void add_page(const logical::Page& page) {
    stream_.narrow(root_level, share_within(page));
    stream_.emit(root_level, 0, [&] {
      const PageBounds bounds{page.offset, page.limit};
      return Stage{.name = "Page",
                   .detail = describe(page).substr(1),
                   .plan = partitions() ? make_operator(PartitionPageSpec{*partitions(), bounds, full_pages_})
                                        : make_page(bounds),
                   .unrepeatable = true};
    });
  }

  Stream& stream_;
  const logical::Clauses& clauses_;
  std::vector<Demand> demands_;  // Before each clause, and after the last.
  std::size_t next_ = 0;
  std::optional<Threshold> threshold_;
  std::optional<BridgeId> full_pages_;
};

}  // namespace

void lower_clauses(Stream& stream, const logical::Clauses& clauses, Demand afterwards) {
  ClauseLowering(stream, clauses, std::move(afterwards)).run();
}

void lower_query(Context& context) {
  Plan& plan = context.plan;
  Frame frame;
  context.run_once = &frame;
  if (!context.query.constants.empty()) plan.constants = context.add_bridge();
  for (const logical::InputColumn& column : context.query.constants) {
    plan.constant_slots.push_back(column.slot);
    frame.constants[column.slot] = *plan.constants;
  }
  Demand demand{.order_matters = true};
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
  const std::vector<Slot> slots = with_row_number(stream, plan.result_slots);
  stream.flatten(slots, false);
  plan.result = stream.untouched ? *stream.untouched : collect(stream, slots, true);
  plan.pipelines = std::move(frame.pipelines);
  plan.lines = std::move(frame.lines);
  context.run_once = nullptr;
}

}  // namespace sheaf::planner

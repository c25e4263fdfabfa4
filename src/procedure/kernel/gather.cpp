#include "procedure/kernel/gather.h"

#include "function/list_rows.h"
#include "procedure/kernel/short_modes.h"

namespace sheaf::procedure {
namespace {

Layout layout_of(const OneHop& hop, const GatherPlan& plan) {
  Layout layout{.owner = plan.receiver};
  layout.ends[plan.receiver] = hop.ends[plan.receiver];
  for (const GatherPlan::Reduced& reduced : plan.reduced) layout.given.push_back(reduced.column->index);
  layout.sees_own_changes = plan.list.has_value();
  if (plan.list) return layout;
  // A receiver's conditions come before its changes, so only what they read of other nodes must stay as it is.
  add_aggregators_read(plan.before, layout.held_back, hop.ends[plan.receiver]);
  add_aggregators_read(plan.after, layout.held_back, hop.ends[plan.receiver]);
  add_aggregators_read(plan.block, layout.held_back);
  return layout;
}

/// Lists with room for their elements. Each of `sizes` becomes the place of its list's first.
MutableVectorPtr lay_out_lists(const Type& type, Word* sizes, Row count) {
  const MutableVectorPtr lists = make_flat(type, count);
  auto* refs = lists->data<ListRef>();
  Word total = 0;
  for (Row row = 0; row < count; ++row) {
    refs[row] = {.offset = static_cast<Row>(total), .size = static_cast<Row>(sizes[row])};
    total += std::exchange(sizes[row], total);
  }
  require_list_room(total);
  lists->children.push_back(make_flat(type.element(), static_cast<Row>(total)));
  return lists;
}

}  // namespace

struct Gather::Lane {
  explicit Lane(const RowProgram& program) : runner(program) {}

  BlockRunner runner;
  Array<std::uint8_t> found;
};

Gather::Gather(Superstep& superstep, OneHop& hop, GatherPlan plan)
    : superstep_(superstep),
      hop_(hop),
      plan_(std::move(plan)),
      program_(superstep.variables(), layout_of(hop, plan_)),
      scan_(superstep.variables()),
      lanes_(superstep.variables()) {
  if (plan_.before) before_ = program_.add_formula(plan_.before);
  if (plan_.after) after_ = program_.add_formula(plan_.after);
  if (plan_.mode) mode_ = program_.add_stand_in(plan_.mode);
  program_.set_body(plan_.block);
  needs_found_ = !plan_.only_adds || after_ || hop.matched[plan_.receiver] != nullptr;
  const AggregatorIds changed = aggregators_changed(plan_.block, hop.ends[plan_.receiver]);
  for (const GatherPlan::Reduced& reduced : plan_.reduced) {
    Channel& channel = channels_.emplace_back();
    if (reduced.reduction == Reduction::Count) continue;
    AggregatorIds read;
    add_aggregators_read(reduced.message.sent, read);
    const bool copies = std::ranges::find_first_of(read, changed) != read.end();
    channel.sent.emplace(superstep, hop.ends[1 - plan_.receiver], reduced.message.sent, copies);
    is_weighted_ |= reduced.message.weight != nullptr;
  }
}

Gather::~Gather() = default;

bool Gather::is_cheaper(std::uint64_t other, const ActiveSet* senders, const ActiveSet* receivers) {
  const Side& side = hop_.sides[plan_.receiver];
  const std::uint64_t nodes = side.nodes(receivers);
  std::uint64_t edges =
      side.edges() / std::max<std::uint64_t>(side.nodes(nullptr) / std::max<std::uint64_t>(nodes, 1), 1);
  std::uint64_t cost = 2 * nodes;
  if (channels_.empty()) {
    // A receiver stops at its first sender. With a condition, fewer receivers are left with each run.
    cost += senders == nullptr ? 0 : edges_read_.value_or(edges / 5);
  }
  for (const Channel& channel : channels_) {
    if (channel.sent || senders != nullptr) cost += edges;
    if (channel.sent) cost += hop_.sides[1 - plan_.receiver].nodes(senders);
  }
  edges_read_.reset();
  if (cost > other) return false;
  if (!is_weighted_ || has_weights_) return true;
  // Weights that are stored in the other direction's order take several runs' time to bring into this one's.
  constexpr std::uint64_t reordering = 8;
  constexpr std::uint64_t negligible = 1U << 16U;
  const bool reorders = std::ranges::contains(side.links(), Direction::Backward, &Link::direction);
  regret_ += other - cost;
  return !reorders || side.edges() < negligible || regret_ >= reordering * side.edges();
}

bool Gather::prepare(Channel& channel, const GatherPlan::Reduced& reduced, ActiveSet* senders) {
  const Message& message = reduced.message;
  channel.reduction = reduced.reduction;
  if (!channel.sent) return true;
  const End sender = 1 - plan_.receiver;
  if (reduced.reduction == Reduction::List) return channel.sent->compute(hop_.sides[sender], senders, std::nullopt);
  if (senders == nullptr && reduced.reduction != Reduction::Sum &&
      read_of_column(message.whole, ReadKind::NodeId, hop_.ends[sender]) != nullptr) {
    channel.reduction = reduced.reduction == Reduction::Min ? Reduction::LeastId : Reduction::GreatestId;
    return true;
  }
  if (!channel.safe) {
    Word magnitude = 0;
    // With room for two, no message is the identity of a Min or a Max.
    std::uint64_t terms = 2;
    for (const Link& link : hop_.sides[plan_.receiver].links()) {
      if (reduced.reduction == Reduction::Sum) {
        terms += link.adjacency.offsets[superstep_.variables().topology.rows(link.near)];
      }
      if (!message.weight) continue;
      const EdgeWeights& weights = weights_of(superstep_.variables(), link, message);
      if (!weights.values) channel.safe = -1;
      channel.weights.push_back(weights.values.as<Word>());
      magnitude = std::max(magnitude, weights.magnitude);
    }
    if (!channel.safe) {
      channel.safe = safe_magnitude(message, magnitude, terms);
      channel.safe_for_all =
          reduced.reduction == Reduction::Sum ? *channel.safe : safe_magnitude(message, magnitude, 1);
    }
  }
  const Word safe = senders == nullptr ? channel.safe_for_all : *channel.safe;
  const bool is_always_safe = safe == std::numeric_limits<Word>::max();
  return safe >= 0 &&
         channel.sent->compute(hop_.sides[sender], senders, is_always_safe ? std::nullopt : std::optional(safe));
}

void Gather::mark_senders(ActiveSet* senders) {
  Side& side = hop_.sides[1 - plan_.receiver];
  side.pin(AdjacencyPart::Offsets);
  scan_.plan(side.tables(), senders, side.nodes(senders));
  const Marker marker(hop_.matched[1 - plan_.receiver], scan_);
  superstep_.run({.morsels = scan_.morsels(), .work = side.nodes(senders)}, [&](std::size_t morsel, unsigned /*lane*/,
                                                                                Effects& effects) {
    scan_.run(morsel, [&](const NodeBatch& nodes) { marker.mark(nodes, side.with_edges(nodes), effects); });
  });
  marker.finish();
}

std::uint64_t Gather::pull(Lane& lane, const NodeBatch& nodes, const ActiveSet* senders) const {
  const std::span<const Link> links = hop_.sides[plan_.receiver].links();
  lane.found.assign(nodes.size + Buffer::padding, 0);
  // `channel` is null if there is none.
  const auto for_each_link = [&](const Channel* channel, Weighting weighting, Word* results, auto visit) {
    const Word* sent = channel != nullptr && channel->sent ? channel->sent->by_cell().as<Word>() : nullptr;
    for (std::size_t index = 0; index < links.size(); ++index) {
      const Link& link = links[index];
      if (link.near != nodes.table) continue;
      visit(Pull{.nodes = nodes,
                 .link = link,
                 .senders = senders != nullptr ? senders->bits() + (link.far_first / 64) : nullptr,
                 .sent = sent != nullptr ? sent + link.far_first : nullptr,
                 .weighting = weighting,
                 .weights = weighting != Weighting::None ? channel->weights[index] : nullptr,
                 .results = results,
                 .found = lane.found.data(),
                 .needs_found = needs_found_});
    }
  };
  std::uint64_t edges = 0;
  if (channels_.empty()) {
    for_each_link(nullptr, Weighting::None, nullptr,
                  [&](const Pull& each) { edges += pull_edges(each, Reduction::Any, false); });
  }
  for (SourceId index = 0; index < channels_.size(); ++index) {
    const GatherPlan::Reduced& reduced = plan_.reduced[index];
    const Channel& channel = channels_[index];
    const bool is_float = reduced.column->type.id() == TypeId::Float64;
    const bool lists = channel.reduction == Reduction::List;
    const MutableVectorPtr results = make_flat(lists ? TypeId::Int64 : reduced.column->type, nodes.size);
    std::vector<Pull> pulls;
    if (lists) {
      for_each_link(&channel, Weighting::None, results->data<Word>(), [&](const Pull& each) { pulls.push_back(each); });
    }
    if (mode_ && find_short_modes(pulls, results->data<Word>())) {
      lane.runner.frame.provide(*mode_, results);
      continue;
    }
    std::fill_n(results->data<Word>(), nodes.size, identity_of(channel.reduction, is_float));
    for_each_link(&channel, reduced.message.weighting, results->data<Word>(), [&](const Pull& each) {
      edges += pull_edges(each, lists ? Reduction::Count : channel.reduction, is_float);
    });
    if (!lists) {
      lane.runner.frame.provide(index, results);
      continue;
    }
    const MutableVectorPtr listed = lay_out_lists(reduced.column->type, results->data<Word>(), nodes.size);
    list_messages(pulls, listed->children[0]->values.as<Word>());
    lane.runner.frame.provide(index, listed);
  }
  return edges;
}

bool Gather::run(ActiveSet* senders, ActiveSet* receivers, bool is_last) {
  if (plan_.list && !superstep_.variables().aggregator(*plan_.list).current->is_untouched()) return false;
  Side& side = hop_.sides[plan_.receiver];
  const bool only_counts = senders == nullptr && std::ranges::none_of(side.links(), &Link::skips_loops) &&
                           std::ranges::none_of(channels_, [](const Channel& each) { return each.sent.has_value(); });
  side.pin(is_weighted_ ? AdjacencyPart::Edges : only_counts ? AdjacencyPart::Offsets : AdjacencyPart::Neighbors);
  has_weights_ = true;
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    if (!prepare(channels_[index], plan_.reduced[index], senders)) return false;
  }
  if (hop_.matched[1 - plan_.receiver] != nullptr) mark_senders(senders);

  const std::uint64_t nodes = side.nodes(receivers);
  // Morsels are large here, as the cost of a batch of receivers is spread over few rows.
  const std::uint64_t work = (2 * nodes) + (side.edges() / 4 * nodes / std::max<std::uint64_t>(side.nodes(nullptr), 1));
  scan_.plan(side.tables(), receivers, work);
  const Marker marker(hop_.matched[plan_.receiver], scan_);
  std::atomic<std::uint64_t> edges_read = 0;
  const auto run_morsel = [&](std::size_t morsel, unsigned lane, Effects& effects) {
    Lane& own = lanes_.get(lane, program_);
    Frame& frame = own.runner.frame;
    scan_.run(morsel, [&](NodeBatch batch) {
      frame.start(plan_.receiver, batch);
      if (before_) batch.rows = frame.select(*before_, batch.rows);
      if (batch.rows.empty()) return;
      edges_read.fetch_add(pull(own, batch, senders), std::memory_order_relaxed);
      Selection rows = needs_found_ ? batch.rows.where(own.found.data()) : batch.rows;
      if (after_) rows = frame.select(*after_, rows);
      marker.mark(batch, rows, effects);
      own.runner.run(rows, effects);
    });
  };
  superstep_.run({.morsels = scan_.morsels(), .work = work, .in_waves = false, .is_last = is_last || runs_per_node()},
                 std::cref(run_morsel));
  marker.finish();
  if (before_) edges_read_ = edges_read / 2;
  return true;
}

}  // namespace sheaf::procedure

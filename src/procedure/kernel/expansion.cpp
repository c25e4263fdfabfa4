#include "procedure/kernel/expansion.h"

#include "function/interruption.h"

namespace sheaf::procedure {
namespace {

AggregatorIds aggregators_read(const OneHop& hop) {
  AggregatorIds read;
  for (const ExprPtr& conjunct : hop.conjuncts) add_aggregators_read(conjunct, read);
  add_aggregators_read(hop.block, read);
  return read;
}

bool block_reads(const Block& block, const Expr& wanted) {
  bool found = false;
  for_each_expr(block, [&](const ExprPtr& expr) {
    walk(*expr, [&](const Expr& part) { found = found || same_expr(part, wanted); });
  });
  return found;
}

void find_ranges(const Link& link, Cells cells, Row count, EdgeRange* __restrict ranges) {
  const Row* offsets = link.adjacency.offsets;
  const Cell first = link.near_first;
  for (Row i = 0; i < count; ++i) {
    const Row node = cells[i] - first;
    ranges[i] = {.begin = offsets[node], .end = offsets[node + 1]};
  }
}

}  // namespace

struct Expansion::Lane {
  Lane(const RowProgram& program, Row room)
      : drivers(program),
        runner(program),
        parents(Buffer::of<Row>(room)),
        messages(Buffer::of<Word>(room)),
        positions(Buffer::of<Row>(room)),
        far(Buffer::of<Cell>(room)),
        passes(Buffer::of_zero_bytes(room)) {}

  Frame drivers;
  BlockRunner runner;
  Array<Cell> driver_cells;
  Array<EdgeRange> ranges;
  Array<Word> sent;
  VectorPtr sent_vector;
  Buffer parents;
  Buffer messages;
  Buffer positions;
  Buffer far;
  Buffer passes;
};

Expansion::Expansion(Superstep& superstep, OneHop& hop, End driver)
    : superstep_(superstep),
      hop_(hop),
      driver_(driver),
      read_(aggregators_read(hop)),
      program_(superstep.variables(), {.ends = {hop.ends[0], hop.ends[1]},
                                       .edge = hop.edge,
                                       .owner = driver,
                                       .held_back = read_,
                                       .hoists = superstep.variables().allows(Switch::NodeExpressions)}),
      scan_(superstep.variables()),
      lanes_(superstep.variables()) {
  const End far = 1 - driver;
  std::vector<ExprPtr> conjuncts = hop.conjuncts;
  if (hop.memberships[far]) conjuncts.insert(conjuncts.begin(), hop.memberships[far]);
  auto guard = conjuncts.end();
  if (superstep.variables().allows(Switch::FusedGather)) {
    guard = std::ranges::find_if(conjuncts, [&](const ExprPtr& each) { return choose_comparison(each); });
    if (guard == conjuncts.end()) {
      guard = std::ranges::find_if(conjuncts, [&](const ExprPtr& each) { return choose_flag(each); });
    }
    if (!message_) choose_message();
  }
  if (message_) {
    sent_ = program_.add_node_formula(message_->sent);
    skips_idle_drivers_ = hop.uses(*message_->sent) != 0 && is_fallible(*message_->sent);
    if (hop.uses(*message_->whole) != 0 && block_reads(hop.block, *message_->whole)) {
      stand_in_ = program_.add_stand_in(message_->whole);
    }
  }
  for (auto conjunct = conjuncts.begin(); conjunct != conjuncts.end(); ++conjunct) {
    const Role role = hop.uses(**conjunct) == uses_end(driver) ? Role::OfDriver : Role::Other;
    conjuncts_.push_back({.formula = program_.add_formula(*conjunct), .role = conjunct == guard ? Role::Guard : role});
  }
  program_.set_body(hop.block);

  for (SourceId id = 0; id < program_.sources().size(); ++id) {
    const Source& source = program_.sources()[id];
    if (source.kind != Source::Kind::Hoisted) continue;
    const TypeId type = source.type.id();
    if (source.end == driver) {
      skips_idle_drivers_ |= is_fallible(*source.written);
    } else if (type == TypeId::Bool || type == TypeId::Int64 || type == TypeId::Float64) {
      far_values_.emplace_back(id, superstep, hop.ends[far], source.written);
    }
  }
}

Expansion::~Expansion() = default;

bool Expansion::choose_comparison(const ExprPtr& conjunct) {
  std::optional<Comparison> comparison = as_comparison(conjunct, hop_, driver_);
  const Read* read =
      comparison ? read_of_column(comparison->bound, ReadKind::Aggregator, hop_.ends[1 - driver_]) : nullptr;
  if (read == nullptr || !superstep_.variables().aggregator(read->variable).type().is_plain()) return false;
  guard_aggregator_ = &superstep_.variables().aggregator(read->variable);
  guard_ = {.kind = comparison->message.is_float() ? Guard::Kind::Float : Guard::Kind::Integer,
            .holds = comparison->holds};
  message_ = std::move(comparison->message);
  return true;
}

bool Expansion::choose_flag(ExprPtr conjunct) {
  bool wanted = true;
  while (conjunct->kind == ExprKind::Call && as_read(*conjunct) == nullptr) {
    const std::string& name = conjunct->name;
    if (name == "not" || name == "is_false") {
      wanted = !wanted;
    } else if ((name == "=" || name == "<>") && conjunct->arguments[1]->kind == ExprKind::Constant &&
               conjunct->arguments[1]->value.type_id() == TypeId::Bool) {
      wanted = wanted == (conjunct->arguments[1]->value.as<bool>() == (name == "="));
    } else if (name != "is_true") {
      return false;
    }
    conjunct = ExprPtr(conjunct->arguments[0]);
  }
  const Slot far = hop_.ends[1 - driver_];
  if (conjunct->type.id() != TypeId::Bool) return false;
  if (const Read* member = read_of_column(conjunct, ReadKind::Membership, far)) {
    guard_set_ = &superstep_.variables().set(member->variable);
  } else if (const Read* flag = read_of_column(conjunct, ReadKind::Aggregator, far)) {
    guard_aggregator_ = &superstep_.variables().aggregator(flag->variable);
  } else {
    return false;
  }
  guard_ = {.kind = guard_set_ != nullptr ? Guard::Kind::Bit : Guard::Kind::Flag, .wanted = wanted};
  return true;
}

void Expansion::choose_message() {
  for_each_statement(hop_.block, [&](const BlockStatement& statement) {
    if (message_ || statement.values.size() != 1) return;
    std::optional<Message> message = as_message(statement.values[0], hop_, driver_);
    if (message && message->weight && message->weight != message->whole) message_ = std::move(message);
  });
}

void Expansion::prepare_message(std::uint64_t edges) {
  if (!message_ || safe_) return;
  Side& side = hop_.sides[driver_];
  Variables& variables = superstep_.variables();
  Word magnitude = 0;
  if (message_->weight) {
    // A search that stays in a corner of the graph does not pay for reading all weights.
    constexpr std::uint64_t payback = 128;
    edges_seen_ += edges;
    const auto is_known = [&](const Link& link) { return has_weights(variables, link, *message_); };
    if (edges_seen_ * payback < side.edges() && !std::ranges::all_of(side.links(), is_known)) return;
    for (const Link& link : side.links()) {
      const EdgeWeights& weights = weights_of(variables, link, *message_);
      if (!weights.values) {
        safe_ = -1;
        return;
      }
      weights_.push_back(weights.values.as<Word>());
      magnitude = std::max(magnitude, weights.magnitude);
    }
  }
  safe_ = safe_magnitude(*message_, magnitude, 1);
}

void Expansion::prepare_far_values(std::uint64_t edges) {
  Side& side = hop_.sides[1 - driver_];
  ActiveSet* among = hop_.frontiers[1 - driver_];
  // A guard leaves few edges to ask for them.
  const std::uint64_t payback = guard_.kind == Guard::Kind::None ? 2 : 16;
  for (FarValues& far : far_values_) {
    Buffer& by_cell = program_.sources()[far.source].by_cell;
    by_cell = {};
    if (far.failed || edges < payback * side.nodes(among)) continue;
    far.failed = !far.values.compute(side, among, std::nullopt);
    if (!far.failed) by_cell = far.values.by_cell();
  }
}

void Expansion::run(ActiveSet* among, bool narrowed, std::uint64_t edges, bool is_last) {
  Side& side = hop_.sides[driver_];
  side.pin(program_.reads_edge() ? AdjacencyPart::Edges : AdjacencyPart::Neighbors);
  prepare_message(edges);
  prepare_far_values(edges);
  const std::uint64_t work = 2 * (edges + side.nodes(among));
  scan_.plan(side.tables(), among, work);
  const Row room = superstep_.variables().batch_size();
  const auto run_morsel = [&](std::size_t morsel, unsigned lane, Effects& effects) {
    Lane& own = lanes_.get(lane, program_, room);
    scan_.run(morsel, [&](const NodeBatch& batch) { expand(own, batch, narrowed, effects); });
  };
  superstep_.run({.morsels = scan_.morsels(), .work = work, .read = read_, .is_last = is_last}, std::cref(run_morsel));
}

/// Null if the typed loops cannot be trusted with these drivers.
const Word* Expansion::evaluate_sent(Lane& lane) const {
  if (!safe_ || *safe_ < 0) return nullptr;
  const Selection all = Selection::all(lane.drivers.rows());
  const VectorPtr values = lane.drivers.attempt(sent_, all);
  if (!values || not_null(values, all).size() < all.size()) return nullptr;
  const Word* words = nullptr;
  const bool is_constant = values->encoding == Encoding::Constant;
  if (is_constant) {
    lane.sent.assign(all.size(), load_word<Word>(values->children[0]->data<Word>(), 0));
    words = lane.sent.data();
  } else {
    lane.sent_vector = flatten(values, all);
    words = lane.sent_vector->data<Word>();
  }
  return largest_magnitude(words, is_constant ? Selection::all(1) : all, message_->is_float()) <= *safe_ ? words
                                                                                                         : nullptr;
}

Guard Expansion::guard_for(const Link& link, bool has_message) const {
  Guard guard = guard_;
  if (guard.kind == Guard::Kind::Bit) {
    guard.far_values = guard_set_->bits() + (link.far_first / 64);
  } else if (guard.kind == Guard::Kind::Flag) {
    guard.far_values = static_cast<const std::uint8_t*>(guard_aggregator_->visible().values()) + link.far_first;
  } else if (guard.kind != Guard::Kind::None && has_message) {
    guard.far_values = static_cast<const Word*>(guard_aggregator_->visible().values()) + link.far_first;
  } else {
    guard.kind = Guard::Kind::None;
  }
  return guard;
}

void Expansion::expand(Lane& lane, const NodeBatch& batch, bool narrowed, Effects& effects) const {
  const Side& side = hop_.sides[driver_];
  const Selection rows = skips_idle_drivers_ ? side.with_edges(batch) : batch.rows;
  if (rows.empty()) return;
  const Cells cells = batch.cells.at(rows, lane.driver_cells);
  lane.drivers.start(rows.size());
  lane.drivers.bind_nodes(driver_, batch.table, cells);
  const Word* sent = evaluate_sent(lane);
  lane.ranges.resize(rows.size());
  for (std::size_t index = 0; index < side.links().size(); ++index) {
    const Link& link = side.links()[index];
    if (link.near != batch.table) continue;
    const bool is_weighted = sent != nullptr && message_->weight;
    Push push{.ranges = lane.ranges.data(),
              .next = 0,
              .nodes = rows.size(),
              .neighbors = link.adjacency.neighbors,
              .guard = guard_for(link, sent != nullptr),
              .sent = sent,
              .weighting = is_weighted ? message_->weighting : Weighting::None,
              .weights = is_weighted ? weights_[index] : nullptr,
              .far_first = link.far_first,
              .parents = lane.parents.as<Row>(),
              .positions = lane.positions.as<Row>(),
              .far = lane.far.as<Cell>(),
              .passes = lane.passes.as<std::uint8_t>()};
    find_ranges(link, cells, rows.size(), push.ranges);
    while (push.next < push.nodes) {
      const Row count = push_edges(push, superstep_.variables().batch_size());
      if (count != 0) consume(lane, link, push, count, narrowed, effects);
      if (push.next < push.nodes) Interruption::check();
    }
  }
}

void Expansion::consume(Lane& lane, const Link& link, const Push& push, Row count, bool narrowed,
                        Effects& effects) const {
  const End far = 1 - driver_;
  const Cell* far_cells = push.far;
  Frame& frame = lane.runner.frame;
  frame.start(count);
  frame.bind_parents(driver_, lane.drivers, lane.parents);
  frame.bind_nodes(far, link.far, {.list = far_cells});
  frame.bind_edges(link.edges, link.adjacency, push.positions);
  if (stand_in_ && push.sent != nullptr) {
    make_messages(push, count, message_->is_float(), lane.messages.as<Word>());
    frame.provide(*stand_in_, make_flat(message_->whole->type, count, lane.messages));
  }

  Selection rows = Selection::all(count);
  if (link.skips_loops) {
    const Cells drivers = lane.drivers.cells(driver_);
    const auto is_no_loop = [&](std::size_t row) { return far_cells[row] != drivers[push.parents[row]]; };
    std::size_t others = 0;
    for (std::size_t row = 0; row < count; ++row) others += static_cast<std::size_t>(is_no_loop(row));
    if (others < count) rows = rows.filter(is_no_loop);
  }
  for (const Conjunct& conjunct : conjuncts_) {
    const bool is_met = (conjunct.role == Role::OfDriver && narrowed) ||
                        (conjunct.role == Role::Guard && push.guard.kind != Guard::Kind::None);
    if (!is_met) rows = frame.select(conjunct.formula, rows);
  }
  if (rows.empty()) return;
  for (const End end : {0U, 1U}) {
    if (hop_.matched[end] != nullptr) effects.mark(*hop_.matched[end], frame.cells(end), rows);
  }
  lane.runner.run(rows, effects);
}

}  // namespace sheaf::procedure

#include "procedure/kernel/superstep.h"

#include <algorithm>

#include "function/interruption.h"

namespace sheaf::procedure {
namespace {

constexpr std::size_t morsels_per_wave = 128;
/// Waking a worker costs about as much as this many edges do.
constexpr std::uint64_t least_parallel_work = 40000;
constexpr unsigned most_shares = 8;

/// Picks the updates of one thread's cells, which are every so many runs of 1,024.
class Share {
 public:
  Share(unsigned share, unsigned shares) : share_(share), mask_(shares - 1) {}

  Updates of(const Updates& all, std::size_t width) {
    if (mask_ == 0) return all;
    cells_.resize(all.count);
    if (!all.constant) words_.resize(all.count * width);
    Cell* __restrict cells = cells_.data();
    Word* __restrict words = words_.data();
    std::size_t count = 0;
    const auto pick = [&, from = all.cells, share = share_, mask = mask_](auto copy_entry) {
      for (std::size_t i = 0; i < all.count; ++i) {
        const Cell cell = from[i];
        cells[count] = cell;
        copy_entry(i);
        count += static_cast<std::size_t>(((cell >> 10U) & mask) == share);
      }
    };
    if (all.constant) {
      pick([](std::size_t /*i*/) {});
    } else if (width == 1) {
      pick([&, in = all.words](std::size_t i) { words[count] = in[i]; });
    } else {
      pick([&](std::size_t i) { std::copy_n(all.words + (i * width), width, words + (count * width)); });
    }
    return {
        .cells = {.list = cells}, .words = all.constant ? all.words : words, .count = count, .constant = all.constant};
  }

 private:
  unsigned share_;
  unsigned mask_;
  Array<Cell> cells_;
  Array<Word> words_;
};

}  // namespace

void Superstep::run(const Pass& pass, const Body& body) {
  const Environment& environment = variables_.environment;
  const bool eager = environment.settings.eager_parallelism;
  const bool parallel =
      environment.work.threads() > 1 && pass.morsels > 1 && (eager || pass.work >= least_parallel_work);
  // Eager parallelism is how tests reach, on small graphs, what large ones need.
  const std::size_t wave = !pass.in_waves ? pass.morsels : eager ? 4 : morsels_per_wave;
  for (std::size_t begin = 0; begin < pass.morsels; begin += wave) {
    const std::size_t count = std::min(wave, pass.morsels - begin);
    if (effects_.size() < count) effects_.resize(count);
    const auto run_morsel = [&](std::size_t index, unsigned lane) {
      const Interruption interruption(environment.work.cancellation);
      effects_[index].clear();
      body(begin + index, lane, effects_[index]);
    };
    if (parallel) {
      environment.work.parallel_for(count, std::cref(run_morsel));
    } else {
      for (std::size_t index = 0; index < count; ++index) {
        environment.work.cancellation.check();
        run_morsel(index, 0);
      }
    }
    apply({effects_.data(), count}, pass, begin + count == pass.morsels && !pass.continues, parallel);
  }
  if (pass.continues) return;
  std::erase_if(changed_, [&](AggregatorId id) {
    AggregatorVariable& variable = variables_.aggregator(id);
    if (variable.per_node) variable.thaw();
    return variable.per_node;
  });
}

void Superstep::note_changed(AggregatorId aggregator) {
  if (!std::ranges::contains(changed_, aggregator)) changed_.push_back(aggregator);
}

void Superstep::freeze(AggregatorId aggregator) {
  note_changed(aggregator);
  variables_.aggregator(aggregator).freeze(variables_.environment.work);
}

void Superstep::apply(std::span<Effects> wave, const Pass& pass, bool is_final, bool parallel) {
  const Environment& environment = variables_.environment;
  std::uint64_t node_updates = 0;
  for (Effects& effects : wave) {
    for (const Effects::Change& change : effects.changes()) {
      const bool per_node = variables_.aggregator(change.aggregator).per_node;
      const bool is_read_later = per_node
                                     ? !is_final && std::ranges::contains(pass.read, change.aggregator)
                                     : !(is_final && pass.is_last) && std::ranges::contains(read_, change.aggregator);
      is_read_later ? freeze(change.aggregator) : note_changed(change.aggregator);
      if (per_node) node_updates += change.count;
    }
    std::ranges::move(effects.exports, std::back_inserter(exports_));
    for (const Effects::Message& message : effects.messages) {
      if (environment.log) environment.log(message.level, {message.text.data(), message.text.size()});
    }
  }
  const auto apply_marks = [&] {
    for (const Effects& effects : wave) effects.apply_marks();
  };
  if (!parallel || (node_updates < least_parallel_work && !environment.settings.eager_parallelism)) {
    apply_share(wave, 0, 1);
    return apply_marks();
  }
  // The marks are a task of their own, which takes about as long as one share.
  const unsigned shares = std::bit_floor(std::min(environment.work.threads(), most_shares));
  environment.work.parallel_for(shares + 1, [&](std::size_t task, unsigned /*lane*/) {
    task == 0 ? apply_marks() : apply_share(wave, static_cast<unsigned>(task - 1), shares);
  });
}

void Superstep::apply_share(std::span<const Effects> wave, unsigned share, unsigned shares) const {
  Share own(share, shares);
  for (const bool settles : {false, true}) {
    for (const Effects& effects : wave) {
      for (const Effects::Change& change : effects.changes()) {
        const AggregatorVariable& variable = variables_.aggregator(change.aggregator);
        Aggregator& states = *variable.current;
        if ((settles && !states.needs_settling()) || (!variable.per_node && share != 0)) continue;
        const Updates all = effects.updates_of(change);
        const Updates updates = variable.per_node ? own.of(all, variable.codec->width()) : all;
        try {
          settles ? states.settle(updates) : states.combine(updates);
        } catch (const Error& error) {
          throw located(error, change.span);
        }
        if (!variable.type().is_plain()) variables_.environment.work.cancellation.check();
      }
    }
  }
}

void Superstep::finish() {
  for (const AggregatorId id : changed_) variables_.aggregator(id).thaw();
  changed_.clear();
  for (Effects::Export& each : exports_) variables_.environment.export_rows(each.table, std::move(each.rows));
  exports_.clear();
}

}  // namespace sheaf::procedure

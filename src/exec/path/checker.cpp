#include "exec/path/checker.h"

namespace sheaf::paths {

Checker::Checker(const SearchSpec& spec, Formulas& formulas)
    : spec_(spec), program_(*spec.program), formulas_(formulas), values_(program_, spec.checked) {}

bool Checker::may_end_so(std::span<const Leg> legs, PathMode mode) const {
  const Leg& last = legs.back();
  const std::span between = legs.subspan(1, legs.size() - 2);
  switch (mode) {
    case PathMode::Walk:
      return true;
    case PathMode::Trail:
      return std::ranges::none_of(between, [&](const Leg& leg) {
        return leg.edge == last.edge && edge_of(program_, leg) == edge_of(program_, last);
      });
    case PathMode::Simple:
      if (!between.empty() && between.back().node == legs[0].node) return false;
      break;
    case PathMode::Acyclic:
      if (last.node == legs[0].node) return false;
      break;
  }
  return !std::ranges::contains(between, last.node, &Leg::node);
}

bool Checker::keeps_to_modes(std::span<const Leg> legs, bool whole_too) const {
  std::vector<std::size_t> firsts(program_.sub_paths.size());
  for (std::size_t i = 1; i < legs.size(); ++i) {
    const std::span so_far = legs.first(i + 1);
    if (whole_too &&
        (!may_end_so(so_far, spec_.mode) || (spec_.different_edges && !may_end_so(so_far, PathMode::Trail)))) {
      return false;
    }
    const Transition& transition = program_.transition_of(legs[i].step);
    const auto open = [&](Action::Place place) {
      for (const Action& action : transition.actions) {
        if (action.kind == Action::Kind::Open && action.place == place) firsts[action.index] = position_of(action, i);
      }
    };
    open(Action::Place::From);
    for (const std::uint32_t part : transition.sub_paths) {
      if (!may_end_so(so_far.subspan(firsts[part]), program_.sub_paths[part])) return false;
    }
    open(Action::Place::To);
  }
  return true;
}

/// The elements, and then the marks with their positions.
Checker::Words Checker::match_of(Row row, std::span<const Leg> legs) const {
  Words words{row, legs.size()};
  for (const Leg& leg : legs.subspan(1)) words.insert(words.end(), {edge_of(program_, leg), leg.node});
  const auto elements = static_cast<std::ptrdiff_t>(words.size());
  for (std::size_t i = 0; i < legs.size(); ++i) {
    for (const Action& action : program_.transition_of(legs[i].step).actions) {
      if (!action.mark) continue;
      words.push_back((position_of(action, i) << 32U) | (*action.mark << 3U) | static_cast<unsigned>(action.kind));
    }
  }
  std::sort(words.begin() + elements, words.end());
  words.erase(std::unique(words.begin() + elements, words.end()), words.end());
  return words;
}

bool Checker::accepts(Row row, std::span<const Leg> legs) {
  if (has_conditions()) {
    values_.add(legs);
    const std::vector<VectorPtr> values = values_.finish();
    Batch batch = formulas_.make_batch(1);
    for (std::size_t i = 0; i < values.size(); ++i) batch.columns[spec_.checked[i].column.slot].vector = values[i];
    for (std::size_t i = program_.formulas.size(); i < spec_.formulas.size(); ++i) {
      if (formulas_.select(i, batch).empty()) return false;
    }
  }
  return !spec_.ambiguous || matches_.insert(match_of(row, legs)).second;
}

}  // namespace sheaf::paths

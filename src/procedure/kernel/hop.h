#pragma once

#include <array>
#include <optional>
#include <vector>

#include "procedure/kernel/side.h"

// A step over one edge, and the forms in its expressions that typed loops can run.

namespace sheaf::procedure {

/// What an expression depends on, as bits.
using Uses = unsigned;
constexpr Uses uses_end(End end) { return 1U << end; }
inline constexpr Uses uses_edge = 4;
/// A local, or a call that is not deterministic.
inline constexpr Uses uses_other = 8;

struct OneHop {
  OneHop(Variables& variables, const MatchStep& step, std::array<ActiveSet*, 2> matched_nodes);

  [[nodiscard]] Uses uses(const Expr& expr) const;
  /// Whether it depends on that end at most.
  [[nodiscard]] bool is_of(const Expr& expr, End end) const { return (uses(expr) & ~uses_end(end)) == 0; }

  std::array<Slot, 2> ends;
  Slot edge;
  std::array<Side, 2> sides;
  /// The sets that gain the nodes of the matches. Null where nothing asks for them.
  std::array<ActiveSet*, 2> matched;
  /// Null for an end without one.
  std::array<ActiveSet*, 2> frontiers{};
  std::array<ExprPtr, 2> memberships;
  /// Without the memberships, and in the order written.
  std::vector<ExprPtr> conjuncts;
  Block block;
};

/// The block without the locals that are assigned once, to something small, and with their values in their places.
Block inline_locals(const Block& block);

enum class Weighting : std::uint8_t { None, Add, Multiply };

/// A number that one end sends along an edge: `sent`, `sent + weight` or `sent * weight`.
struct Message {
  ExprPtr whole;
  ExprPtr sent;    ///< Of the sender at most.
  ExprPtr weight;  ///< Of the edge alone, and the same for the whole run.
  Weighting weighting = Weighting::None;

  [[nodiscard]] bool is_float() const { return whole->type.id() == TypeId::Float64; }
};
std::optional<Message> as_message(const ExprPtr& expr, const OneHop& hop, End sender);

/// The orders for which a comparison holds, as bits.
using Orders = unsigned;
inline constexpr Orders when_less = 1;
inline constexpr Orders when_equal = 2;
inline constexpr Orders when_greater = 4;

/// A comparison of a message with a number of the same type that depends on the receiver at most.
struct Comparison {
  Message message;
  ExprPtr bound;
  Orders holds = 0;       ///< Of the message against the bound.
  std::size_t place = 0;  ///< Of the message among the arguments.
};
std::optional<Comparison> as_comparison(const ExprPtr& expr, const OneHop& hop, End sender);

/// A word that orders the selected numbers by their distance from zero: the greatest of theirs.
Word largest_magnitude(const Word* words, const Selection& rows, bool is_float);
/// The greatest magnitude of `sent` for which no message is NaN and neither one of them nor a sum of `terms` of them
/// overflows, given the magnitude of the weights. So the typed loops need no checks. It is negative if there is none.
Word safe_magnitude(const Message& message, Word weights, std::uint64_t terms);

/// The message's weights for a link that is pinned with its edges. They are worked out once in a run.
const EdgeWeights& weights_of(Variables& variables, const Link& link, const Message& message);
/// Whether that would cost nothing.
bool has_weights(const Variables& variables, const Link& link, const Message& message);

}  // namespace sheaf::procedure

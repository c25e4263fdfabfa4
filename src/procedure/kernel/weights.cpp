#include <cmath>
#include <limits>

#include "algo/lists.h"
#include "expr/evaluator.h"
#include "procedure/kernel/hop.h"

namespace sheaf::procedure {
namespace {

constexpr Word largest_word = std::numeric_limits<Word>::max();
constexpr Word infinite_magnitude = std::bit_cast<Word>(std::numeric_limits<double>::infinity());

/// A float without its sign; for an integer, one less than its absolute value if it is negative.
SHEAF_VECTORIZED Word find_magnitude(const Word* words, const Selection& rows, Word flipped) {
  Word largest = 0;
  rows.for_each([&](std::size_t row) {
    const auto word = load_word<Word>(words, row);
    largest = std::max(largest, (word ^ ((word >> 63U) & flipped)) & largest_word);
  });
  return largest;
}

ExprPtr with_edge_first(const ExprPtr& weight) {
  return rewrite(weight, [](const ExprPtr& part) {
    return part->kind == ExprKind::Column ? make_column(0, part->type, part->name) : nullptr;
  });
}

const EdgeWeights* find_weights(const Variables& variables, const Link& link, const Expr& expr) {
  const auto found = std::ranges::find_if(variables.weights, [&](const EdgeWeights& each) {
    return each.edges == link.edges && each.direction == link.direction && same_expr(*each.expr, expr);
  });
  return found != variables.weights.end() ? &*found : nullptr;
}

class Edges final : public Inputs {
 public:
  Edges(const Environment& environment, const Link& link, Row begin, Row end)
      : ids_(make_flat(TypeId::Edge, end - begin)) {
    size = end - begin;
    parameters = environment.parameters;
    graph = &environment.graph;
    now = environment.now;
    auto* out = ids_->data<ElementId>();
    for (Row position = begin; position < end; ++position)
      *out++ = element_id(link.edges, link.adjacency.edge(position));
  }
  [[nodiscard]] VectorPtr column(Slot /*slot*/, const Selection& /*rows*/) const override { return ids_; }

 private:
  MutableVectorPtr ids_;
};

/// A stored column of floats as it is, where its order is that of the positions.
Buffer borrow_column(const Variables& variables, const Link& link, const Expr& weight, Row count) {
  const GraphSnapshot& graph = variables.environment.graph;
  if (weight.kind != ExprKind::Property || weight.arguments[0]->kind != ExprKind::Column ||
      weight.type.id() != TypeId::Float64 || link.adjacency.edges != nullptr ||
      !graph.has_whole_adjacency(link.edges, link.direction)) {
    return {};
  }
  const std::optional<ColumnId> column = graph.schema().edges[link.edges].find_column(weight.name);
  if (!column) return {};
  const ElementId start = element_id(link.edges, 0);
  const Selection all = Selection::all(count);
  VectorPtr values;
  variables.topology.await([&] {
    values = graph.read_column(TypeId::Edge, link.edges, *column,
                               {.ids = &start, .selected = all, .size = count, .consecutive = true});
  });
  const bool is_plain = values->encoding == Encoding::Flat && values->type.id() == TypeId::Float64 && !values->validity;
  return is_plain ? values->values : Buffer();
}

void compute_weights(const Variables& variables, const Link& link, EdgeWeights& weights) {
  const Environment& environment = variables.environment;
  const bool is_float = weights.expr->type.id() == TypeId::Float64;
  const Row first = link.adjacency.offsets[0];
  const Row count = link.adjacency.offsets[variables.topology.rows(link.near)];
  const Buffer borrowed = first == 0 && count != 0 ? borrow_column(variables, link, *weights.expr, count) : Buffer();
  const Buffer values = borrowed ? borrowed : Buffer::of<Word>(count);
  std::vector<std::optional<Evaluator>> evaluators(environment.work.threads());
  std::vector<Word> magnitudes(environment.work.threads(), 0);
  std::atomic<bool> failed = false;
  const auto compute = [&](Row begin, Row end, unsigned lane) {
    begin = std::max(begin, first);
    if (begin >= end || failed) return;
    const Selection all = Selection::all(end - begin);
    if (!borrowed) {
      if (!evaluators[lane]) evaluators[lane].emplace(*weights.expr);
      const Edges edges(environment, link, begin, end);
      VectorPtr numbers;
      variables.topology.await([&] { numbers = evaluators[lane]->evaluate(edges, all); });
      if (not_null(numbers, all).size() < all.size()) {
        failed = true;
        return;
      }
      std::memcpy(values.as<Word>() + begin, flatten(numbers)->data<Word>(), all.size() * sizeof(Word));
    }
    magnitudes[lane] = std::max(magnitudes[lane], largest_magnitude(values.as<Word>() + begin, all, is_float));
  };
  try {
    algo::for_ranges(environment.work, count, compute, borrowed ? 1U << 16U : 4096);
  } catch (const Error& error) {
    // An edge that fails may never be matched.
    if (error.ends_statement()) throw;
    return;
  }
  weights.magnitude = std::ranges::max(magnitudes);
  if (!failed && !(is_float && weights.magnitude >= infinite_magnitude)) weights.values = values;
}

}  // namespace

Word largest_magnitude(const Word* words, const Selection& rows, bool is_float) {
  return find_magnitude(words, rows, is_float ? 0 : largest_word);
}

Word safe_magnitude(const Message& message, Word weights, std::uint64_t terms) {
  const bool is_float = message.is_float();
  const long double weight = is_float ? std::bit_cast<double>(weights) : static_cast<long double>(weights) + 1;
  if (terms <= 1 && message.weighting == Weighting::None) return is_float ? infinite_magnitude : largest_word;
  // Beside the greatest float, anything so small is rounded away.
  constexpr long double negligible = 1e290L;
  if (terms <= 1 && is_float && message.weighting == Weighting::Add && weight < negligible) return infinite_magnitude;
  long double room = is_float ? std::numeric_limits<double>::max() / 2 : static_cast<long double>(largest_word);
  room /= static_cast<long double>(std::max<std::uint64_t>(terms, 1));
  if (message.weighting == Weighting::Add) room -= weight;
  if (message.weighting == Weighting::Multiply) room /= std::max(weight, 1.0L);
  if (room < 2) return -1;
  return is_float ? std::bit_cast<Word>(static_cast<double>(room)) : static_cast<Word>(room) - 2;
}

bool has_weights(const Variables& variables, const Link& link, const Message& message) {
  return find_weights(variables, link, *with_edge_first(message.weight)) != nullptr;
}

const EdgeWeights& weights_of(Variables& variables, const Link& link, const Message& message) {
  EdgeWeights weights{.edges = link.edges, .direction = link.direction, .expr = with_edge_first(message.weight)};
  if (const EdgeWeights* known = find_weights(variables, link, *weights.expr)) return *known;
  compute_weights(variables, link, weights);
  return variables.weights.emplace_back(std::move(weights));
}

}  // namespace sheaf::procedure

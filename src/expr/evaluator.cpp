#include "expr/evaluator.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstring>
#include <vector>

#include "expr/dictionary_memo.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

using Vectors = boost::container::small_vector<VectorPtr, 4>;
using Pieces = boost::container::small_vector<Piece, 4>;

/// An expression, and what one evaluator has learned about it.
struct Node {
  const Expr* expr = nullptr;
  std::span<Node> arguments;
  /// The same for every row of the execution.
  bool invariant = false;
  /// A call that depends on its arguments' values alone.
  bool pure = false;
  const Kernel* kernel = nullptr;  ///< Chosen when the first row reaches the call.
  KernelPtr specialized;
  /// The constant vector of an invariant node, or the possible results of a CASE among literals.
  VectorPtr kept;
  DictionaryMemo memo;
};

std::size_t count_nodes(const Expr& expr) {
  std::size_t count = 1;
  for (const ExprPtr& argument : expr.arguments) count += count_nodes(*argument);
  return count;
}

/// Takes the nodes of the arguments from the front of `spare`.
void build(Node& node, const Expr& expr, std::span<Node>& spare) {
  node.expr = &expr;
  node.arguments = spare.first(expr.arguments.size());
  spare = spare.subspan(expr.arguments.size());
  for (std::size_t i = 0; i < node.arguments.size(); ++i) build(node.arguments[i], *expr.arguments[i], spare);
  const KernelTraits traits = expr.kernel ? expr.kernel->traits() : KernelTraits{};
  node.pure = traits.deterministic && !traits.reads_graph;
  node.invariant = node.pure && expr.kind != ExprKind::Column && std::ranges::all_of(node.arguments, &Node::invariant);
}

const Value& leaf_value(const Expr& expr, std::span<const Value> parameters) {
  if (expr.kind == ExprKind::Constant) return expr.value;
  check(expr.index < parameters.size(), "a parameter has no value");
  return parameters[expr.index];
}

bool is_leaf_value(const Expr& expr) { return expr.kind == ExprKind::Constant || expr.kind == ExprKind::Parameter; }

bool is_constant(const VectorPtr& vector) { return vector->encoding == Encoding::Constant; }

/// `rows` without `part`, which lies within them.
Selection rest_of(const Selection& rows, const Selection& part) {
  return part.size() == rows.size() ? Selection() : rows.without(part);
}

/// Evaluates nodes on one batch. No method is called without rows.
class Pass {
 public:
  Pass(const Inputs& inputs, Row size) : inputs_(inputs), size_(size) {}

  VectorPtr evaluate(Node& node, const Selection& rows) const {
    if (!node.invariant) return compute(node, rows);
    if (!node.kept && is_leaf_value(*node.expr)) {
      node.kept = make_constant(node.expr->type, leaf_value(*node.expr, inputs_.parameters), size_);
    } else if (!node.kept) {
      node.kept = make_constant(Pass(inputs_, 1).compute(node, Selection::all(1)), size_);
    } else if (node.kept->size != size_) {
      node.kept = make_constant(node.kept, size_);
    }
    return node.kept;
  }

  /// The rows at which a BOOL node is `wanted`. It may leave out the errors of rows that cannot be among them.
  Selection select(Node& node, const Selection& rows, bool wanted) const {
    const ExprKind kind = node.expr->kind;
    if (node.invariant) return select_rows(evaluate(node, rows), rows, wanted);
    if (kind == ExprKind::And || kind == ExprKind::Or) {
      return (kind == ExprKind::And) == wanted ? select_all(node, rows, wanted) : select_any(node, rows, wanted);
    }
    if (kind != ExprKind::Call) return select_rows(compute(node, rows), rows, wanted);
    if (node.expr->name == "not" && node.arguments[0].expr->type == TypeId::Bool) {
      return select(node.arguments[0], rows, !wanted);
    }
    Vectors arguments = arguments_of(node, rows);
    if (const VectorPtr truth = apply_to_fewer(node, arguments, rows)) return select_rows(truth, rows, wanted);
    RowErrors errors(1);
    Selection selected = node.kernel->select(call_of(arguments, rows, errors), wanted);
    raise(node, errors);
    return selected;
  }

 private:
  VectorPtr compute(Node& node, const Selection& rows) const {
    switch (node.expr->kind) {
      case ExprKind::Column:
        return inputs_.column(node.expr->index, rows);
      case ExprKind::Call:
      case ExprKind::Property: {
        Vectors arguments = arguments_of(node, rows);
        const VectorPtr result = apply_to_fewer(node, arguments, rows);
        return result ? result : apply(node, arguments, rows);
      }
      case ExprKind::And:
      case ExprKind::Or:
        return connect(node, rows, node.expr->kind == ExprKind::Or);
      case ExprKind::Case:
        return is_choice_of_text(*node.expr) ? choose_text(node, rows) : choose(node, rows);
      case ExprKind::Coalesce:
        return coalesce(node, rows);
      default:
        fail_internally("a subquery reached the evaluator");
    }
  }

  [[nodiscard]] KernelCall call_of(const Vectors& arguments, const Selection& rows, RowErrors& errors) const {
    return {{arguments.data(), arguments.size()}, rows, size_, errors, inputs_.graph, inputs_.now};
  }

  static void raise(const Node& node, const RowErrors& errors) {
    if (errors.empty()) return;
    const Error& error = errors.errors().front();
    throw Error(error.gqlstatus(), error.message(), error.span() ? error.span() : node.expr->span, error.hint());
  }

  Vectors arguments_of(Node& node, const Selection& rows) const {
    Vectors arguments;
    for (Node& argument : node.arguments) arguments.push_back(evaluate(argument, rows));
    if (node.kernel == nullptr) {
      Vectors constants;
      for (const Node& argument : node.arguments) constants.push_back(argument.invariant ? argument.kept : nullptr);
      node.specialized = node.expr->kernel->specialize({constants.data(), constants.size()});
      node.kernel = node.specialized ? node.specialized.get() : node.expr->kernel.get();
    }
    return arguments;
  }

  [[nodiscard]] VectorPtr apply(const Node& node, const Vectors& arguments, const Selection& rows) const {
    RowErrors errors(1);
    VectorPtr result = node.kernel->apply(call_of(arguments, rows, errors));
    raise(node, errors);
    return result;
  }

  /// The arguments for a call on `size` rows: `base` stands for the one that is not constant.
  static Vectors resized(const Vectors& arguments, const VectorPtr& base, Row size) {
    Vectors others;
    for (const VectorPtr& argument : arguments)
      others.push_back(is_constant(argument) ? make_constant(argument, size) : base);
    return others;
  }

  /// Applies a call once if its arguments are constant, or to the entries of a dictionary. Null if neither pays.
  VectorPtr apply_to_fewer(Node& node, Vectors& arguments, const Selection& rows) const {
    if (!node.pure) return nullptr;
    const auto varying = std::ranges::find_if_not(arguments, is_constant);
    if (varying == arguments.end()) {
      if (rows.size() == 1) return nullptr;
      return make_constant(Pass(inputs_, 1).apply(node, resized(arguments, nullptr, 1), Selection::all(1)), size_);
    }
    if ((*varying)->encoding == Encoding::Flat || !std::all_of(varying + 1, arguments.end(), is_constant))
      return nullptr;

    const Decoded decoded = decode(*varying, rows);
    const VectorPtr& base = decoded.base;
    if (decoded.is_flat()) *varying = base;
    if (!decoded.indices) return nullptr;
    const Pass on_base(inputs_, base->size);
    VectorPtr results;
    if (base->recurring && std::ranges::count(node.arguments, false, &Node::invariant) == 1) {
      const auto evaluate_all = [&] {
        RowErrors errors(1);
        const VectorPtr all = node.kernel->apply(
            on_base.call_of(resized(arguments, base, base->size), Selection::all(base->size), errors));
        return errors.empty() ? all : nullptr;
      };
      results = node.memo.results(base, rows.size(), std::cref(evaluate_all));
    }
    // A function of numbers costs less than finding the entries that are used.
    if (!results && base->size <= rows.size() / 2 && (base->type == TypeId::String || base->type.is_nested())) {
      results = on_base.apply(node, resized(arguments, base, base->size), entries_used(decoded, rows));
    }
    if (results) return make_dictionary(std::move(results), decoded.indices, size_);
    if ((*varying)->children[0] != base) *varying = make_dictionary(base, decoded.indices, size_);
    return nullptr;
  }

  static Selection entries_used(const Decoded& dictionary, const Selection& rows) {
    const Buffer used = Buffer::of_zeros<std::uint8_t>(dictionary.base->size);
    rows.for_each([flags = used.as<std::uint8_t>(), indices = dictionary.indices.as<Row>()](std::size_t row) {
      flags[indices[row]] = 1;
    });
    return Selection::all(dictionary.base->size).where(used.as<std::uint8_t>());
  }

  Selection select_all(Node& node, Selection rows, bool wanted) const {
    for (Node& argument : node.arguments) {
      if (!rows.empty()) rows = select(argument, rows, wanted);
    }
    return rows;
  }

  Selection select_any(Node& node, Selection undecided, bool wanted) const {
    Selection selected;
    for (Node& argument : node.arguments) {
      const Selection decided = select(argument, undecided, wanted);
      selected = selected.merged(decided);
      if (decided.size() == undecided.size() || &argument == &node.arguments.back()) break;
      undecided = undecided.without(decided);
    }
    return selected;
  }

  /// AND or OR: one argument that is `decisive` decides a row, even after a null.
  VectorPtr connect(Node& node, Selection undecided, bool decisive) const {
    const MutableVectorPtr result = make_flat(TypeId::Bool, size_);
    auto* out = result->data<std::uint8_t>();
    std::memset(out, static_cast<int>(!decisive), size_);
    for (Node& argument : node.arguments) {
      if (undecided.empty()) break;
      const VectorPtr truth = evaluate(argument, undecided);
      const Selection decided = select_rows(truth, undecided, decisive);
      decided.for_each([=](std::size_t row) { out[row] = static_cast<std::uint8_t>(decisive); });
      if (result->validity)
        decided.for_each([bits = result->mutable_valid_bits()](std::size_t row) { set_bit(bits, row); });
      rest_of(undecided, not_null(truth, undecided)).for_each([&](std::size_t row) { result->set_null(row); });
      undecided = rest_of(undecided, decided);
    }
    return result;
  }

  /// Calls `take(result, rows)` for each result of a CASE that some rows reach.
  template <class Take>
  void for_each_branch(Node& node, Selection undecided, Take take) const {
    for (std::size_t i = 0; i + 1 < node.arguments.size() && !undecided.empty(); i += 2) {
      const Selection chosen = select(node.arguments[i], undecided, true);
      if (!chosen.empty()) take(i + 1, chosen);
      undecided = rest_of(undecided, chosen);
    }
    if (!undecided.empty()) take(node.arguments.size() - 1, undecided);
  }

  VectorPtr choose(Node& node, const Selection& rows) const {
    Pieces pieces;
    for_each_branch(node, rows, [&](std::size_t result, const Selection& chosen) {
      pieces.push_back({.rows = chosen, .vector = evaluate(node.arguments[result], chosen)});
    });
    return unite(node.expr->type, pieces, rows);
  }

  static bool is_result(const Expr& choice, std::size_t i) { return i % 2 == 1 || i + 1 == choice.arguments.size(); }

  static bool is_choice_of_text(const Expr& choice) {
    for (std::size_t i = 0; i < choice.arguments.size(); ++i) {
      if (is_result(choice, i) && choice.arguments[i]->kind != ExprKind::Constant) return false;
    }
    return choice.type == TypeId::String;
  }

  /// A recurring dictionary, which grouping and sorting work on by entry.
  VectorPtr choose_text(Node& node, const Selection& rows) const {
    if (node.invariant) return choose(node, rows);
    if (!node.kept) {
      VectorBuilder texts(TypeId::String);
      for (std::size_t i = 0; i < node.arguments.size(); ++i) {
        if (is_result(*node.expr, i)) texts.append(node.expr->arguments[i]->value);
      }
      auto recurring = std::make_shared<Vector>(*texts.finish());
      recurring->recurring = true;
      node.kept = std::move(recurring);
    }
    Buffer indices = Buffer::of<Row>(size_);
    for_each_branch(node, rows, [out = indices.as<Row>()](std::size_t result, const Selection& chosen) {
      chosen.for_each([=](std::size_t row) { out[row] = static_cast<Row>(result / 2); });
    });
    return make_dictionary(node.kept, std::move(indices), size_);
  }

  VectorPtr coalesce(Node& node, const Selection& rows) const {
    Pieces pieces;
    Selection undecided = rows;
    for (Node& argument : node.arguments) {
      if (undecided.empty()) break;
      VectorPtr values = evaluate(argument, undecided);
      Selection present = not_null(values, undecided);
      undecided = rest_of(undecided, present);
      if (!present.empty()) pieces.push_back({.rows = std::move(present), .vector = std::move(values)});
    }
    return unite(node.expr->type, pieces, rows);
  }

  [[nodiscard]] VectorPtr unite(const Type& type, const Pieces& pieces, const Selection& rows) const {
    if (pieces.size() == 1 && pieces[0].rows.size() == rows.size()) return widen(pieces[0].vector, rows, type);
    return assemble(type, size_, {pieces.data(), pieces.size()});
  }

  const Inputs& inputs_;
  Row size_;
};

class NoColumns final : public Inputs {
 public:
  [[nodiscard]] VectorPtr column(Slot /*slot*/, const Selection& /*rows*/) const override {
    fail_internally("a constant expression reads a column");
  }
};

}  // namespace

struct Evaluator::State {
  /// The root comes first, and the arguments of a node lie side by side.
  boost::container::small_vector<Node, 4> nodes;
};

Evaluator::Evaluator(const Expr& expr) : state_(std::make_unique_for_overwrite<State>()) {
  auto& nodes = state_->nodes;
  nodes.resize(count_nodes(expr));
  std::span<Node> spare(nodes.data() + 1, nodes.size() - 1);
  build(nodes.front(), expr, spare);
}

Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

VectorPtr Evaluator::evaluate(const Inputs& inputs, const Selection& rows) {
  Node& root = state_->nodes.front();
  if (rows.empty()) return make_constant(root.expr->type, {}, inputs.size);
  return Pass(inputs, inputs.size).evaluate(root, rows);
}

Selection Evaluator::select(const Inputs& inputs, const Selection& rows) {
  return rows.empty() ? rows : Pass(inputs, inputs.size).select(state_->nodes.front(), rows, true);
}

Value evaluate_constant(const Expr& expr, std::span<const Value> parameters) {
  if (is_leaf_value(expr)) return leaf_value(expr, parameters);
  NoColumns inputs;
  inputs.size = 1;
  inputs.parameters = parameters;
  return value_at(*Evaluator(expr).evaluate(inputs, Selection::all(1)), 0);
}

}  // namespace sheaf

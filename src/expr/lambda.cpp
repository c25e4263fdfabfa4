#include "expr/lambda.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "expr/evaluator.h"
#include "function/interruption.h"
#include "function/list_rows.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

/// The columns of a closed body: its variables, and then what it captured.
class BodyInputs final : public Inputs {
 public:
  BodyInputs(const KernelCall& call, Row rows) {
    size = rows;
    graph = call.graph;
    now = call.now;
  }
  [[nodiscard]] VectorPtr column(Slot slot, const Selection& /*rows*/) const override { return columns[slot]; }

  /// Row i of the body sees row `owners[i]` of each of `captured`.
  void capture(std::span<const VectorPtr> captured, const Buffer& owners) {
    for (const VectorPtr& values : captured) columns.push_back(pick_rows(values, owners, size));
  }

  std::vector<VectorPtr> columns;
};

using Run = std::function<VectorPtr(const KernelCall& call, Evaluator& body)>;

class LambdaKernel final : public Kernel {
 public:
  LambdaKernel(Type type, ExprPtr body, Run run)
      : type_(std::move(type)), body_(std::move(body)), run_(std::move(run)) {
    walk(*body_, [&](const Expr& part) {
      if (!part.kernel) return;
      const KernelTraits inner = part.kernel->traits();
      traits_.deterministic &= inner.deterministic;
      traits_.fallible |= inner.fallible;
      traits_.reads_graph |= inner.reads_graph;
    });
  }

  [[nodiscard]] KernelTraits traits() const override { return traits_; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    return fail_together(call, type_, [&] {
      if (evaluator_) return run_(call, *evaluator_);
      Evaluator body(*body_);
      return run_(call, body);
    });
  }

  /// The copy belongs to one evaluator, and so to one thread. It keeps what the body learns, such as compiled patterns.
  [[nodiscard]] KernelPtr specialize(std::span<const VectorPtr> /*constants*/) const override {
    auto own = std::make_shared<LambdaKernel>(type_, body_, run_);
    own->evaluator_ = std::make_unique<Evaluator>(*body_);
    return own;
  }

 private:
  Type type_;
  ExprPtr body_;
  Run run_;
  KernelTraits traits_{.propagates_null = false};
  std::unique_ptr<Evaluator> evaluator_;
};

/// The inputs for a run of elements. The call's first argument is the lists, and the others are captured.
BodyInputs inputs_for(const KernelCall& call, const ListRows& lists, const ElementRun& run, bool with_place) {
  BodyInputs inputs(call, run.size);
  inputs.columns.push_back(lists.elements_of(run));
  if (with_place) {
    const MutableVectorPtr places = make_flat(TypeId::Int64, run.size);
    auto* out = places->data<std::int64_t>();
    run.rows.for_each([&](std::size_t row) {
      std::iota(out, out + lists[row].size, 1);
      out += lists[row].size;
    });
    inputs.columns.push_back(places);
  }
  inputs.capture(call.arguments.subspan(1), run.owners);
  return inputs;
}

VectorPtr transform(const KernelCall& call, Evaluator& body, const Type& type, bool with_place) {
  const ListRows lists(call.arguments[0], call.rows);
  const MutableVectorPtr result = start_result(type, call, lists.rows());
  std::size_t total = 0;
  lists.rows().for_each([&, out = result->data<ListRef>()](std::size_t row) {
    out[row] = {.offset = static_cast<Row>(total), .size = lists[row].size};
    total += lists[row].size;
  });
  require_list_room(total);

  VectorBuilder elements(type.element());
  lists.for_each_run([&](const ElementRun& run) {
    const Selection all = Selection::all(run.size);
    const VectorPtr values = body.evaluate(inputs_for(call, lists, run, with_place), all);
    if (run.size == total) {
      result->children.push_back(flatten(values, all));
    } else {
      elements.append(values, all);
    }
  });
  if (result->children.empty()) result->children.push_back(elements.finish());
  return result;
}

VectorPtr filter(const KernelCall& call, Evaluator& body, bool with_place) {
  const ListRows lists(call.arguments[0], call.rows);
  const MutableVectorPtr result = start_result(Type::list(call.arguments[0]->type.element()), call, lists.rows());
  auto* out = result->data<ListRef>();
  lists.rows().for_each([=](std::size_t row) { out[row] = {}; });
  Array<Row> kept;
  lists.for_each_run([&](const ElementRun& run) {
    const Selection chosen = body.select(inputs_for(call, lists, run, with_place), Selection::all(run.size));
    require_list_room(kept.size() + chosen.size());
    chosen.for_each([&, owners = run.owners.as<Row>(), places = run.places.as<Row>()](std::size_t i) {
      ListRef& list = out[owners[i]];
      if (list.size++ == 0) list.offset = static_cast<Row>(kept.size());
      kept.push_back(places[i]);
    });
  });
  result->children.push_back(gather(lists.elements(), kept));
  return result;
}

/// The elements of one list for which the body is true, and unknown.
struct Tally {
  Row hits;
  Row unknown;
};

std::optional<bool> verdict(ListForm form, Tally tally, Row size) {
  if (form == ListForm::All && tally.hits + tally.unknown < size) return false;
  if (form == ListForm::Single && tally.hits > 1) return false;
  if ((form == ListForm::Any || form == ListForm::None) && tally.hits > 0) return form == ListForm::Any;
  if (tally.unknown > 0) return std::nullopt;
  return form == ListForm::Single ? tally.hits == 1 : form != ListForm::Any;
}

VectorPtr quantify(const KernelCall& call, Evaluator& body, ListForm form, bool with_place) {
  const ListRows lists(call.arguments[0], call.rows);
  Array<Tally> tallies(call.size, Tally{});
  lists.for_each_run([&](const ElementRun& run) {
    const Selection all = Selection::all(run.size);
    const VectorPtr truth = body.evaluate(inputs_for(call, lists, run, with_place), all);
    const Row* owners = run.owners.as<Row>();
    select_rows(truth, all, true).for_each([&](std::size_t i) { ++tallies[owners[i]].hits; });
    const Selection known = not_null(truth, all);
    if (known.size() < all.size()) all.without(known).for_each([&](std::size_t i) { ++tallies[owners[i]].unknown; });
  });
  const MutableVectorPtr result = start_result(TypeId::Bool, call, lists.rows());
  lists.rows().for_each([&](std::size_t row) {
    const std::optional<bool> holds = verdict(form, tallies[row], lists[row].size);
    result->data<std::uint8_t>()[row] = static_cast<std::uint8_t>(holds.value_or(false));
    if (!holds) result->set_null(row);
  });
  return result;
}

/// Takes one step in all lists at a time. With the longest first, those that are not finished are a dense prefix.
VectorPtr reduce(const KernelCall& call, Evaluator& body, const Type& type) {
  const ListRows lists(call.arguments[0], call.rows);
  Row active = lists.rows().size();
  if (active == 0) return make_constant(type, {}, call.size);
  const Buffer owners = Buffer::of<Row>(active);
  Row* order = owners.as<Row>();
  for (Row i = 0; i < active; ++i) order[i] = lists.rows()[i];
  std::sort(order, order + active, [&](Row left, Row right) { return lists[left].size > lists[right].size; });

  VectorBuilder results(type);
  results.append_nulls(1);
  const Buffer result_rows = Buffer::of_zeros<Row>(call.size);
  VectorPtr so_far = pick_rows(call.arguments[1], owners, active);
  for (Row step = 0;; ++step) {
    Interruption::check();
    const Row before = active;
    while (active > 0 && lists[order[active - 1]].size == step) --active;
    for (Row i = active; i < before; ++i) result_rows.as<Row>()[order[i]] = results.size() + i - active;
    if (active < before) results.append(so_far, Selection::range(active, before));
    if (active == 0) return make_dictionary(results.finish(), result_rows, call.size);

    const Selection all = Selection::all(active);
    const Buffer places = Buffer::of<Row>(active);
    for (Row i = 0; i < active; ++i) places.as<Row>()[i] = lists[order[i]].offset + step;
    // A copy, so that no step keeps the vectors of the steps before it alive.
    VectorBuilder copy(type);
    copy.append(so_far, all);
    BodyInputs inputs(call, active);
    inputs.columns = {copy.finish(), make_dictionary(lists.elements(), places, active)};
    inputs.capture(call.arguments.subspan(2), owners);
    so_far = body.evaluate(inputs, all);
  }
}

bool reads_variable(const Expr& expr, const Lambda& lambda) {
  if (expr.kind == ExprKind::Column) {
    return std::ranges::any_of(lambda.variables, [&](const ExprPtr& own) { return own->index == expr.index; });
  }
  return std::ranges::any_of(expr.arguments, [&](const ExprPtr& part) { return reads_variable(*part, lambda); });
}

/// Appends to `arguments` the largest parts of the body that are the same for all values of its variables and that are
/// safe to evaluate early.
ExprPtr close(const Lambda& lambda, std::vector<ExprPtr>& arguments, std::optional<Span> span) {
  const std::size_t own_arguments = arguments.size();
  return rewrite(lambda.body, [&](const ExprPtr& part) -> ExprPtr {
    if (part->kind == ExprKind::Constant) return part;
    if (reads_variable(*part, lambda)) {
      if (part->kind == ExprKind::Exists) {
        throw Error(status::not_supported,
                    "not supported yet: a subquery that reads a variable of reduce, or an element of a group variable",
                    part->span ? part->span : span, "write COLLECT { FOR x IN list ... RETURN ... } instead");
      }
      if (part->kind != ExprKind::Column) return nullptr;
      const auto own =
          std::ranges::find(lambda.variables, part->index, [](const ExprPtr& each) { return each->index; });
      return make_column(static_cast<Slot>(own - lambda.variables.begin()), part->type, part->name);
    }
    if (part->kind != ExprKind::Exists && (is_fallible(*part) || !is_deterministic(*part))) return nullptr;
    const auto captured = std::span(arguments).subspan(own_arguments);
    const auto place = static_cast<std::size_t>(
        std::ranges::find_if(captured, [&](const ExprPtr& other) { return same_expr(*other, *part); }) -
        captured.begin());
    if (place == captured.size()) arguments.push_back(part);
    return make_column(static_cast<Slot>(lambda.variables.size() + place), part->type, to_string(*part));
  });
}

ExprPtr make_lambda_call(std::string_view name, const Type& type, std::vector<ExprPtr> arguments, const Lambda& lambda,
                         std::optional<Span> span, Run run) {
  const auto own_arguments = static_cast<std::uint32_t>(arguments.size());
  ExprPtr body = close(lambda, arguments, span);
  List names;
  for (const ExprPtr& variable : lambda.variables) names.emplace_back(variable->name);
  return std::make_shared<Expr>(Expr{.kind = ExprKind::Call,
                                     .type = type,
                                     .arguments = std::move(arguments),
                                     .name = std::string(name),
                                     .index = own_arguments,
                                     .value = std::move(names),
                                     .kernel = std::make_shared<LambdaKernel>(type, body, std::move(run)),
                                     .span = span,
                                     .body = body});
}

}  // namespace

bool has_dependent_subquery(const Lambda& lambda) {
  bool found = false;
  walk(*lambda.body,
       [&](const Expr& part) { found = found || (part.kind == ExprKind::Exists && reads_variable(part, lambda)); });
  return found;
}

ExprPtr make_list_form(ListForm form, ExprPtr list, const Lambda& lambda, std::optional<Span> span) {
  Type type = TypeId::Bool;
  if (form == ListForm::Transform) type = Type::list(lambda.body->type);
  if (form == ListForm::Filter) type = Type::list(list->type.element());
  const auto run = [form, type, with_place = lambda.variables.size() == 2](const KernelCall& call, Evaluator& body) {
    if (form == ListForm::Transform) return transform(call, body, type, with_place);
    return form == ListForm::Filter ? filter(call, body, with_place) : quantify(call, body, form, with_place);
  };
  return make_lambda_call(list_form_names[std::to_underlying(form)], type, {std::move(list)}, lambda, span, run);
}

ExprPtr make_reduce(ExprPtr list, ExprPtr initial, const Lambda& lambda, std::optional<Span> span) {
  const Type& type = lambda.variables[0]->type;
  return make_lambda_call("list_reduce", type, {std::move(list), std::move(initial)}, lambda, span,
                          [type](const KernelCall& call, Evaluator& body) { return reduce(call, body, type); });
}

ExprPtr make_let(ExprPtr value, const Lambda& lambda, std::optional<Span> span) {
  return make_lambda_call("let", lambda.body->type, {std::move(value)}, lambda, span,
                          [](const KernelCall& call, Evaluator& body) {
                            BodyInputs inputs(call, call.size);
                            inputs.columns.assign(call.arguments.begin(), call.arguments.end());
                            return body.evaluate(inputs, call.rows);
                          });
}

}  // namespace sheaf

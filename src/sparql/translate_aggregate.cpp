// Where a shape has a native value, an aggregate folds that column. Otherwise it works on the terms.

#include <fmt/format.h>

#include <algorithm>

#include "sparql/kernels.h"
#include "sparql/literal.h"
#include "sparql/translator.h"
#include "vector/decimal.h"

namespace sheaf::sparql {
namespace {

using ast::Expression;
using rdf::Shape;

void find_aggregates(const Expression& expression, std::vector<const Expression*>& out) {
  if (expression.kind == Expression::Kind::Aggregate) return out.push_back(&expression);
  for (const Expression& argument : expression.arguments) find_aggregates(argument, out);
}

void find_unaggregated(const Expression& expression, ast::Names& out) {
  if (expression.kind == Expression::Kind::Aggregate) return;
  if (expression.kind == Expression::Kind::Variable) out.insert(expression.name);
  for (const Expression& argument : expression.arguments) find_unaggregated(argument, out);
}

Shape in_one_value(const Shape& shape) { return shape.values.size() <= 1 ? with_values(shape) : shape.as_text(); }

ExprPtr zero_of(const Type& type) { return make_cast(make_literal(0), type.with_not_null(false)); }

ExprPtr record_of(std::vector<ExprPtr> values) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < values.size(); ++i) names.push_back(fmt::format("v{}", i));
  return make_record(std::move(names), std::move(values));
}

}  // namespace

/// One Aggregate clause in the making.
class Translator::Grouping {
 public:
  Grouping(Translator& translator, Solutions& rows, bool has_keys)
      : translator_(translator), rows_(rows), has_keys_(has_keys) {}

  logical::Aggregate aggregate;

  /// With `is_shown`, nothing but the caller sees the result, and it sees only a value.
  Binding add(const Expression& call, const std::vector<std::string>& variables, bool is_shown) {
    if (call.arguments.empty()) return {Shape::natural(call.distinct ? count_solutions(variables) : count_rows())};
    translator_.solution_label_ = nullptr;
    if (std::optional<Binding> sum = conditional_sum(call, is_shown)) return *std::move(sum);
    Binding argument = translator_.settle(call.arguments[0], rows_);
    if (call.name == "COUNT") return {Shape::natural(count(argument, call.distinct))};
    if (call.name == "SAMPLE") return sample(argument);
    for (ExprPtr& value : argument.shape.values) value = computed_once(value);
    if (call.name == "GROUP_CONCAT") return concatenate(argument, call);
    if (call.name == "MIN" || call.name == "MAX") return unless_failed(argument, extreme(argument, call.name == "MAX"));
    return unless_failed(argument, total(argument, call, is_shown));
  }

  Binding sample(const Binding& argument) {
    const Shape shape = in_one_value(argument.shape);
    return {shape.over({fold(AggregateKind::Min, shape.values[0])}), argument.nullable || !has_keys_};
  }

 private:
  ExprPtr fold(AggregateKind kind, const ExprPtr& argument, bool distinct = false) {
    const Type type = aggregate_type(kind, argument ? argument->type : Type());
    const std::string name = fmt::format("{}({}{})", aggregate_name(kind), distinct ? "DISTINCT " : "",
                                         argument ? to_string(*argument) : "*");
    for (const logical::AggregateCall& call : aggregate.calls) {
      if (call.kind == kind && call.distinct == distinct && (!argument || same_expr(*call.argument, *argument)))
        return make_column(call.slot, type, name);
    }
    ExprPtr column = translator_.new_column(name, type);
    aggregate.calls.push_back({column->index, kind, distinct, argument});
    return column;
  }

  /// For an argument that several calls read.
  ExprPtr computed_once(const ExprPtr& value) {
    if (value->kind == ExprKind::Constant || value->kind == ExprKind::Column || value->kind == ExprKind::Property)
      return value;
    for (const auto& [known, column] : computed_) {
      if (same_expr(*known, *value)) return column;
    }
    return computed_.emplace_back(value, translator_.let(to_string(*value), value, rows_)).second;
  }

  ExprPtr count_rows() { return fold(AggregateKind::CountRows, nullptr); }

  ExprPtr count(const Binding& argument, bool distinct) {
    if (!distinct) return argument.nullable ? fold(AggregateKind::Count, argument.shape.values[0]) : count_rows();
    const Shape keyed = with_values(argument.shape).identified();
    return fold(AggregateKind::Count,
                keyed.values.size() == 1 ? keyed.values[0] : only_if(bound_test(argument), record_of(keyed.values)),
                true);
  }

  ExprPtr count_solutions(const std::vector<std::string>& variables) {
    std::vector<ExprPtr> values;
    for (const std::string& name : variables) {
      if (ast::is_visible(name)) values.append_range(rows_.binding(name).shape.identified().values);
    }
    return fold(AggregateKind::Count, values.empty() ? make_literal(true) : record_of(values), true);
  }

  /// An error in one row, such as an unbound variable, is an error of its group.
  Binding unless_failed(const Binding& argument, Binding result) {
    if (!argument.nullable) return result;
    const ExprPtr is_whole = make_call("=", {count(argument, false), count_rows()});
    Shape shape = with_values(result.shape);
    for (ExprPtr& value : shape.values) value = only_if(is_whole, value);
    return {std::move(shape), true};
  }

  Binding extreme(const Binding& argument, bool largest) {
    const Shape shape = in_one_value(argument.shape);
    const ExprPtr key = order_key(shape);
    const ExprPtr value =
        same_expr(*key, *shape.values[0])
            ? fold(largest ? AggregateKind::Max : AggregateKind::Min, key)
            : fold(largest ? AggregateKind::ArgMax : AggregateKind::ArgMin, record_of({shape.values[0], key}));
    return {shape.over({value}), !has_keys_};
  }

  Binding total(const Binding& argument, const Expression& call, bool is_shown) {
    const bool average = call.name == "AVG";
    const ExprPtr value = native_of(argument.shape);
    const bool is_native = value && value->type.is_numeric() && !translator_.options_.unbounded_sums &&
                           (!call.distinct || value->type != TypeId::Float64);
    if (!is_native) {
      return term_binding(
          make_term_sum(fold(AggregateKind::CollectList, argument.shape.term(), call.distinct), average));
    }
    const rdf::Term header = header_of(*number_kind(argument.shape.type()));
    Binding result{Shape::of(header, fold(AggregateKind::Sum, value, call.distinct)), !has_keys_};
    if (average) {
      const ExprPtr terms = call.distinct ? fold(AggregateKind::Count, value, true) : count_rows();
      result = arithmetic('/', result, {Shape::natural(terms)});
      // A mean needs no more digits before the point than its terms have.
      if (ExprPtr& mean = result.shape.values[0]; mean->type == TypeId::Decimal) {
        const unsigned scale = mean->type.limits().scale;
        mean = make_cast(mean, Type::decimal(whole_digits(value->type) + scale, scale));
      }
    }
    if (has_keys_) return result;
    // Over no rows it is the integer 0, and a column of one type can show that as its own zero.
    Binding zero = constant_binding(rdf::xsd_literal("integer", "0"));
    if (is_shown && !result.shape.is_dynamic()) zero.shape = result.shape.over({zero_of(result.shape.values[0]->type)});
    return first_bound({std::move(result), std::move(zero)});
  }

  /// `SUM(IF(test, number, 0))` folds one column of the number's type, and is the integer 0 if no row passes the test.
  std::optional<Binding> conditional_sum(const Expression& call, bool is_shown) {
    const Expression& argument = call.arguments[0];
    const rdf::Term zero = rdf::xsd_literal("integer", "0");
    if (call.name != "SUM" || call.distinct || argument.kind != Expression::Kind::Call || argument.name != "IF" ||
        argument.arguments[2].kind != Expression::Kind::Constant || argument.arguments[2].name != zero) {
      return std::nullopt;
    }
    const ExprPtr test = computed_once(translator_.test(argument.arguments[0], rows_, Truth::Exact));
    const Binding number = translator_.settle(argument.arguments[1], rows_);
    const ExprPtr value = native_of(number.shape);
    const bool is_native = value && value->type.is_numeric();
    Binding terms = is_native ? choice(test, {Shape::of(number.shape.header, value), number.nullable},
                                       {Shape::of(number.shape.header, zero_of(value->type))})
                              : choice(test, number, constant_binding(zero));
    for (ExprPtr& part : terms.shape.values) part = computed_once(part);
    Binding sum = total(terms, call, is_shown);
    if (is_native && !is_shown && number_kind(number.shape.type()) != NumberKind::Integer)
      sum = choice(make_call("is_true", {fold(AggregateKind::Max, test)}), sum, constant_binding(zero));
    return unless_failed(terms, std::move(sum));
  }

  Binding concatenate(const Binding& argument, const Expression& call) {
    // Distinct terms may have one text, so the list is of terms.
    const ExprPtr terms = fold(AggregateKind::CollectList, argument.shape.term(), call.distinct);
    const Binding joined = value_binding(make_term_join(terms, call.separator));
    return unless_failed(argument, joined);
  }

  Translator& translator_;
  Solutions& rows_;
  bool has_keys_;
  std::vector<std::pair<ExprPtr, ExprPtr>> computed_;
};

Binding Translator::add_key(const std::string& name, const Binding& binding, const Shape& identified,
                            logical::Aggregate& aggregate) {
  const auto add_all = [&](const Shape& shape) {
    std::vector<ExprPtr> columns;
    for (const ExprPtr& value : shape.values) {
      aggregate.keys.push_back({columns.emplace_back(new_column(name, value->type))->index, value});
    }
    return shape.over(std::move(columns));
  };
  Shape grouped = add_all(identified);
  // A native value follows from its text, so as one more key it changes no group.
  if (!identified.native() && binding.shape.native()) grouped = add_all(binding.shape);
  return {std::move(grouped), binding.nullable};
}

void Translator::require_key(logical::Aggregate& aggregate) {
  if (aggregate.keys.empty()) aggregate.keys.push_back({new_column("", TypeId::Bool)->index, make_literal(true)});
}

void Translator::group(const ast::Select& select, Solutions& rows) {
  Grouping grouping(*this, rows, !select.keys.empty());
  Scope grouped = constants_;
  solution_label_ = nullptr;
  for (const ast::Item& key : select.keys) {
    const Binding value = settle(key.value, rows);
    const Binding kept =
        add_key(key.variable, value, unfolder_.group_key(key.variable, value.shape), grouping.aggregate);
    if (key.variable.empty()) continue;
    grouped[key.variable] = kept;
    rows.scope[key.variable] = value;
  }
  if (!select.keys.empty()) require_key(grouping.aggregate);

  std::vector<const Expression*> calls;
  ast::Names sampled;
  for (const Expression& condition : select.having) {
    find_aggregates(condition, calls);
    find_unaggregated(condition, sampled);
  }
  for (const ast::OrderKey& key : select.order) {
    find_aggregates(key.value, calls);
    find_unaggregated(key.value, sampled);
  }
  const bool may_be_seen = !select.order.empty() || options_.as_terms || &select != &source_.select;
  std::set<const Expression*> shown_calls;
  ast::Names read;
  for (const ast::Item& item : select.items) ast::add_mentioned(item.value, read);
  for (const ast::Item& item : select.items) {
    find_aggregates(item.value, calls);
    if (!may_be_seen && !read.contains(item.variable)) shown_calls.insert(&item.value);
    if (item.is_computed) sampled.erase(item.variable);
  }
  const std::vector<std::string> variables = ast::in_scope(select.where);
  for (const Expression* call : calls) aggregates_[call] = grouping.add(*call, variables, shown_calls.contains(call));
  for (const std::string& name : sampled) {
    if (!grouped.contains(name) && rows.scope.contains(name)) grouped[name] = grouping.sample(rows.binding(name));
  }
  rows.clauses.emplace_back(std::move(grouping.aggregate));
  rows.scope = std::move(grouped);
}

}  // namespace sheaf::sparql

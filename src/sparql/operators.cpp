#include "sparql/operators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "sparql/kernels.h"
#include "sparql/literal.h"
#include "vector/decimal.h"

namespace sheaf::sparql {
namespace {

using rdf::Shape;
using rdf::TermView;

bool is_constant(const ExprPtr& value) { return value->kind == ExprKind::Constant; }

void give(RowCall& row, std::optional<bool> truth) { truth ? row.give_bool(*truth) : row.give_null(); }

/// Whether its terms equal only themselves, and are never in error when compared with `=`.
bool is_plain(const Shape& shape) {
  return !shape.is_dynamic() && (!shape.type().is_literal() || shape.type().has_language());
}

/// Whether it is of xsd:long or xsd:int, and no value of its column is out of that range.
bool holds_all_values(const Shape& shape) {
  const Type& type = shape.values[0]->type;
  const std::string_view name = shape.type().xsd_type();
  const unsigned bits = type.limits().bits == 0 ? 64 : type.limits().bits + (type.limits().is_unsigned ? 1 : 0);
  return type == TypeId::Int64 && (name == "long" || (name == "int" && bits <= 32));
}

/// The orderings for which a comparison is true.
struct Outcomes {
  explicit Outcomes(std::string_view symbol)
      : less(symbol.starts_with('<')), equal(symbol.ends_with('=')), greater(symbol.ends_with('>') || symbol == ">=") {}

  [[nodiscard]] bool include(std::partial_ordering order) const {
    if (order == std::partial_ordering::unordered) return less && greater;
    return order < 0 ? less : order == 0 ? equal : greater;
  }

  bool less;
  bool equal;
  bool greater;
};

/// The engine takes NaN for the largest number, and for equal to itself.
ExprPtr compare_reals(std::string symbol, ExprPtr left, ExprPtr right) {
  if (is_constant(left)) {
    std::swap(left, right);
    if (symbol != "=" && symbol != "<>") symbol[0] = symbol[0] == '<' ? '>' : '<';
  }
  if (!is_constant(right) || right->value.is_null() || std::isnan(right->value.as<double>())) {
    return make_row_call("ieee" + symbol, TypeId::Bool, {left, right}, [wanted = Outcomes(symbol)](RowCall& row) {
      row.give_bool(wanted.include(row.real(0) <=> row.real(1)));
    });
  }
  ExprPtr test = make_call(symbol, {left, right});
  if (symbol[0] != '>') return test;
  return make_form(ExprKind::And,
                   {test, make_call("<=", {left, make_literal(std::numeric_limits<double>::infinity())})});
}

/// Null unless the engine's order is SPARQL's. `symbol` is the engine's.
ExprPtr compare_natively(const std::string& symbol, const Shape& left, const Shape& right) {
  const ExprPtr first = native_of(left);
  const ExprPtr second = first ? native_of(right) : nullptr;
  if (!second) return nullptr;
  const bool are_numbers = first->type.is_numeric() && second->type.is_numeric();
  if (are_numbers && (first->type == TypeId::Float64 || second->type == TypeId::Float64)) {
    const auto real = [](const ExprPtr& value) {
      return value->type == TypeId::Float64 ? value : make_cast(value, TypeId::Float64);
    };
    return compare_reals(symbol, real(first), real(second));
  }
  return are_numbers || first->type.id() == second->type.id() ? make_quiet_call(symbol, {first, second}) : nullptr;
}

ExprPtr divide_exactly(const ExprPtr& left, const ExprPtr& right) {
  const unsigned scale = std::max<unsigned>(quotient_digits, left->type.limits().scale);
  const unsigned digits = whole_digits(left->type) + scale;
  if (digits > TypeLimits::most_digits) return nullptr;
  return make_quiet_call("/", {make_cast(left, Type::decimal(digits, scale)), right});
}

std::optional<Shape> calculate_natively(char symbol, const Shape& left, const Shape& right) {
  const ExprPtr first = native_of(left);
  const ExprPtr second = first ? native_of(right) : nullptr;
  if (!second || !first->type.is_numeric() || !second->type.is_numeric()) return std::nullopt;
  const NumberKind kind = std::max({*number_kind(left.type()), *number_kind(right.type()),
                                    symbol == '/' ? NumberKind::Decimal : NumberKind::Integer});
  ExprPtr result;
  if (kind == NumberKind::Double) {
    result = make_real_arithmetic(symbol, make_cast(first, TypeId::Float64), make_cast(second, TypeId::Float64));
  } else {
    result = symbol == '/' ? divide_exactly(first, second) : make_quiet_call({&symbol, 1}, {first, second});
  }
  return result ? std::optional(Shape::of(header_of(kind), result)) : std::nullopt;
}

/// Integers of 64 bits overflow, whether they come from a column or from a term.
bool overflows(const Number& left, const Number& right, const Number& result) {
  return result.kind == NumberKind::Integer && !exact_integer(result.exact) && exact_integer(left.exact) &&
         exact_integer(right.exact);
}

/// Whether no term of the type has a value but its text.
bool is_textual(TermView type) {
  return !type.is_literal() || type.is_string() ||
         (!is_cast_target(type.xsd_type()) && type.xsd_type() != "dateTimeStamp");
}

}  // namespace

Binding unbound() { return {.shape = Shape::dynamic(make_null(TypeId::String)), .nullable = true}; }

bool is_unbound(const Binding& binding) {
  return std::ranges::any_of(binding.shape.values,
                             [](const ExprPtr& value) { return is_constant(value) && value->value.is_null(); });
}

Binding constant_binding(const rdf::Term& term) { return {.shape = Shape::constant(TermView(term))}; }

Binding term_binding(ExprPtr term) {
  if (is_constant(term) && !term->value.is_null()) return constant_binding(term->value.as<std::string>());
  return {.shape = Shape::dynamic(std::move(term)), .nullable = true};
}

Binding value_binding(ExprPtr value) {
  const bool nullable = !is_constant(value) || value->value.is_null();
  return {.shape = Shape::natural(std::move(value)), .nullable = nullable};
}

ExprPtr native_of(const Shape& shape) {
  if (!shape.is_constant()) {
    if (ExprPtr value = shape.native(); value || shape.is_dynamic() || !holds_all_values(shape)) return value;
    Shape plain = shape;
    plain.header = header_of(NumberKind::Integer);
    return plain.native();
  }
  if (number_kind(shape.type()) == NumberKind::Float) return nullptr;
  Value value = native_value(TermView(shape.constant_term()));
  return value.is_null() ? nullptr : make_literal(std::move(value));
}

Shape with_values(const Shape& shape) {
  if (!shape.is_constant()) return shape;
  if (const ExprPtr value = native_of(shape)) {
    std::string canonical;
    rdf::append_lexical(canonical, value->value);
    if (canonical == shape.pieces[0]) return Shape::of(shape.header, value);
  }
  return shape.as_text();
}

void align(std::span<Binding> bindings) {
  std::vector<Shape> shapes;
  for (const Binding& binding : bindings) {
    if (!is_unbound(binding)) shapes.push_back(with_values(binding.shape));
  }
  if (shapes.empty()) shapes.push_back(unbound().shape);
  rdf::make_alike(shapes);
  Shape nothing = shapes[0];
  for (ExprPtr& value : nothing.values) value = make_null(value->type.with_not_null(false));
  auto next = shapes.begin();
  for (Binding& binding : bindings) {
    binding = is_unbound(binding) ? Binding{nothing, true} : Binding{std::move(*next++), binding.nullable};
  }
}

ExprPtr negation(ExprPtr test) { return make_call("not", {std::move(test)}); }

ExprPtr bound_test(const Binding& binding) { return binding.nullable ? binding.shape.is_bound() : make_literal(true); }

ExprPtr only_if(ExprPtr test, ExprPtr value) {
  ExprPtr nothing = make_null(value->type.with_not_null(false));
  if (is_constant(test)) return test->value == Value(true) ? value : nothing;
  return make_form(ExprKind::Case, {std::move(test), std::move(value), std::move(nothing)});
}

ExprPtr effective_boolean(const Binding& operand) {
  if (ExprPtr value = native_of(operand.shape); value && value->type == TypeId::Bool) return value;
  return make_row_call("ebv", TypeId::Bool, {operand.shape.term()},
                       [](RowCall& row) { give(row, effective_boolean(TermView(row.text(0)))); });
}

ExprPtr identical(const Binding& left, const Binding& right, Truth truth) {
  ExprPtr test = rdf::same_term(left.shape, right.shape);
  if (truth == Truth::OnlyIfTrue) return test;
  return only_if(make_form(ExprKind::And, {bound_test(left), bound_test(right)}), std::move(test));
}

ExprPtr comparison(std::string_view symbol, const Binding& left, const Binding& right, Truth truth) {
  const bool is_equality = symbol == "=" || symbol == "!=";
  if (is_equality && (is_plain(left.shape) || is_plain(right.shape))) {
    return symbol == "=" ? identical(left, right, truth) : negation(identical(left, right, Truth::Exact));
  }
  const auto is_string = [](const Shape& shape) { return !shape.is_dynamic() && shape.type().is_string(); };
  if (symbol == "=" && truth == Truth::OnlyIfTrue && (is_string(left.shape) || is_string(right.shape))) {
    return identical(left, right, truth);
  }
  const std::string own(symbol == "!=" ? "<>" : symbol);
  if (ExprPtr test = compare_natively(own, left.shape, right.shape)) return test;
  const std::vector<ExprPtr> terms{left.shape.term(), right.shape.term()};
  if (is_equality) {
    const ExprPtr equal = make_row_call("term_equal", TypeId::Bool, terms, [](RowCall& row) {
      give(row, are_equal(TermView(row.text(0)), TermView(row.text(1))));
    });
    return symbol == "=" ? equal : negation(equal);
  }
  return make_row_call("term" + own, TypeId::Bool, terms, [wanted = Outcomes(own)](RowCall& row) {
    const auto order = compare(TermView(row.text(0)), TermView(row.text(1)));
    order ? row.give_bool(wanted.include(*order)) : row.give_null();
  });
}

Binding arithmetic(char symbol, const Binding& left, const Binding& right) {
  if (auto shape = calculate_natively(symbol, left.shape, right.shape)) return {*std::move(shape), true};
  const auto body = [symbol](RowCall& row) {
    const std::optional<Number> first = number_of(TermView(row.text(0)));
    const std::optional<Number> second = number_of(TermView(row.text(1)));
    const std::optional<Number> result = first && second ? calculate(symbol, *first, *second) : std::nullopt;
    result && !overflows(*first, *second, *result) ? row.give_text(result->term()) : row.give_null();
  };
  return term_binding(
      make_row_call(std::string("term") + symbol, TypeId::String, {left.shape.term(), right.shape.term()}, body));
}

Binding choice(const ExprPtr& test, Binding if_true, Binding if_false) {
  if (is_constant(test)) return test->value.is_null() ? unbound() : test->value.as<bool>() ? if_true : if_false;
  std::array both{std::move(if_true), std::move(if_false)};
  align(both);
  Shape shape = both[0].shape;
  for (std::size_t i = 0; i < shape.values.size(); ++i) {
    shape.values[i] = make_form(ExprKind::Case, {test, shape.values[i], negation(test), both[1].shape.values[i],
                                                 make_null(shape.values[i]->type.with_not_null(false))});
  }
  return {std::move(shape), true};
}

Binding first_bound(std::vector<Binding> bindings) {
  std::erase_if(bindings, is_unbound);
  const auto certain = std::ranges::find(bindings, false, &Binding::nullable);
  const bool nullable = certain == bindings.end();
  if (!nullable) bindings.erase(certain + 1, bindings.end());
  if (bindings.size() <= 1) return bindings.empty() ? unbound() : bindings[0];
  align(bindings);
  Shape shape = bindings[0].shape;
  for (std::size_t i = 0; i < shape.values.size(); ++i) {
    std::vector<ExprPtr> values;
    for (const Binding& binding : bindings) values.push_back(binding.shape.values[i]);
    shape.values[i] = make_form(ExprKind::Coalesce, std::move(values));
  }
  return {std::move(shape), nullable};
}

ExprPtr order_key(const Shape& shape) {
  if (ExprPtr value = native_of(shape)) return value;
  if (!shape.is_dynamic() && is_textual(shape.type())) return shape.text();
  return make_row_call("order_key", TypeId::Bytes, {shape.term()}, [key = std::string()](RowCall& row) mutable {
    key.clear();
    append_order_key(key, TermView(row.text(0)));
    row.give_text(key);
  });
}

ExprPtr shown(const Shape& shape) {
  if (ExprPtr value = native_of(shape)) return value;
  if (!shape.is_dynamic() && is_textual(shape.type())) {
    return shape.type().is_blank() ? make_call("||", {make_literal("_:"), shape.text()}) : shape.text();
  }
  const auto show = [](std::span<const Value> term) { return shown_value(TermView(term[0].as<std::string>())); };
  return make_kernel_call(ExprKind::Call, "term_value", TypeId::Any, make_value_kernel(TypeId::Any, {}, show),
                          {shape.term()});
}

}  // namespace sheaf::sparql

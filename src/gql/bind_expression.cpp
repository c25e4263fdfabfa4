#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/check.h"
#include "gql/cursor.h"
#include "gql/limits.h"
#include "gql/query_binder.h"
#include "graph/element_functions.h"

namespace sheaf::gql {
namespace {

using Kind = ast::ExprKind;

/// Fails on every row that reaches it. After a COALESCE, those are the nulls that a NOT NULL type refuses.
class RefuseNull final : public Kernel {
 public:
  explicit RefuseNull(Type type) : type_(std::move(type)) {}
  [[nodiscard]] KernelTraits traits() const override { return {.fallible = true}; }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const Error error(status::null_not_allowed, fmt::format("cannot cast null to {} NOT NULL", type_.to_string()));
    call.rows.for_each([&](std::size_t row) { call.errors.add(row, error); });
    return make_constant(type_, Value(), call.size);
  }

 private:
  Type type_;
};

ExprPtr make_not_null_cast(ExprPtr value, const Type& type, Span span) {
  return make_form(
      ExprKind::Coalesce,
      {make_cast(std::move(value), type, span),
       make_kernel_call(ExprKind::Call, "refuse_null", type, std::make_shared<RefuseNull>(type), {}, span)},
      span);
}

ExprPtr make_is_not_null(ExprPtr value) { return make_call("not", {make_call("is_null", {std::move(value)})}); }

/// For a value that the logical form evaluates more than once.
void require_deterministic(const Expr& value, Span span) {
  if (is_deterministic(value)) return;
  throw_unsupported("a random value in this place", span, "bind it with LET first");
}

void require_arguments(const ast::Expr& call, bool holds, std::string_view wanted) {
  if (!holds) throw Error(status::semantic_error, fmt::format("{}() takes {}", call.name.text, wanted), call.span);
}

template <class Named>
[[noreturn]] void refuse_unknown(std::string_view what, const ast::Name& name, const Named& known,
                                 std::string_view fallback) {
  std::vector<std::string> names;
  for (const auto& entry : known) names.push_back(entry.name);
  const std::string nearest = suggest_nearest(name.text, names);
  throw Error(status::invalid_reference, fmt::format("unknown {} '{}'", what, name.text), name.span,
              nearest.empty() ? std::string(fallback) : nearest);
}

}  // namespace

bool holds_element(const Type& type) {
  if (type.id() == TypeId::List) return holds_element(type.element());
  if (type.id() == TypeId::Record) return std::ranges::any_of(type.fields(), holds_element, &Field::type);
  return type.is_element();
}

ExprPtr QueryBinder::bind_value(const ast::Expr& expr) {
  limits::terms.check(++terms_, expr.span);
  ExprPtr value = bind_by_kind(expr);
  if (expr.shared) require_deterministic(*value, expr.span);
  return value;
}

ExprPtr QueryBinder::bind_condition(const ast::Expr& expr) { return make_condition(bind_value(expr), expr.span); }

ExprPtr QueryBinder::bind_by_kind(const ast::Expr& expr) {
  switch (expr.kind) {
    case Kind::Literal:
      return make_literal(expr.value);
    case Kind::Parameter:
      return bind_parameter(expr.name);
    case Kind::Variable:
      return bind_variable(expr.name);
    case Kind::Property:
      return bind_property(bind_value(*expr.arguments[0]), expr.name, expr.span);
    case Kind::Call:
      return bind_call(expr);
    case Kind::And:
    case Kind::Or:
    case Kind::Case:
      return bind_form(expr);
    case Kind::Record:
      return make_record(expr.fields, bind_arguments(expr), expr.span);
    case Kind::Cast:
      if (expr.not_null) return make_not_null_cast(bind_value(*expr.arguments[0]), expr.type, expr.span);
      return make_cast(bind_value(*expr.arguments[0]), expr.type, expr.span);
    case Kind::IsTyped:
      return bind_type_test(expr);
    case Kind::IsLabeled:
    case Kind::IsDirected:
    case Kind::IsSource:
    case Kind::IsDestination:
    case Kind::PropertyExists:
      return bind_element_test(expr);
    case Kind::Exists:
      return bind_exists(expr);
    case Kind::Subquery:
    case Kind::Lambda:
    case Kind::Let:
      break;
  }
  std::unreachable();
}

std::vector<ExprPtr> QueryBinder::bind_arguments(const ast::Expr& expr) {
  std::vector<ExprPtr> arguments;
  arguments.reserve(expr.arguments.size());
  for (const ast::ExprPtr& argument : expr.arguments) arguments.push_back(bind_value(*argument));
  return arguments;
}

ExprPtr QueryBinder::bind_element(const ast::Expr& expr, std::optional<TypeId> kind) {
  ExprPtr value = bind_value(expr);
  const TypeId id = value->type.id();
  if (kind ? id == *kind : value->type.is_element()) return value;
  if (kind && (id == TypeId::Null || id == TypeId::Any)) return make_cast(std::move(value), *kind, expr.span);
  if (id == TypeId::Null) return value;
  throw Error(
      status::invalid_value_type,
      fmt::format("expected {}, found {}", kind ? Type(*kind).to_string() : "NODE or EDGE", value->type.to_string()),
      expr.span, id == TypeId::Any ? "say which with CAST(x AS NODE) or CAST(x AS EDGE)" : "");
}

ExprPtr QueryBinder::bind_variable(const ast::Name& name) {
  const Variable* variable = find_variable(name.text);
  if (variable == nullptr) {
    refuse_unknown("variable", name, scope_, "MATCH, LET and FOR define variables; a string goes in 'quotes'");
  }
  walk(*variable->value, [&](const Expr&) { ++terms_; });
  return variable->value;
}

std::uint32_t QueryBinder::parameter_index(const ast::Name& name) const {
  const auto found = std::ranges::find(parameters_, name.text, &ParameterInfo::name);
  if (found == parameters_.end()) refuse_unknown("parameter", name, parameters_, "pass its value with the statement");
  return static_cast<std::uint32_t>(found - parameters_.begin());
}

ExprPtr QueryBinder::bind_parameter(const ast::Name& name) const {
  const std::uint32_t index = parameter_index(name);
  const ParameterInfo& parameter = parameters_[index];
  if (parameter.is_stream) {
    throw Error(status::invalid_value_type, fmt::format("parameter '{}' is a table, not a value", name.text), name.span,
                "a table can follow FROM in COPY NODES and COPY EDGES");
  }
  if (holds_element(parameter.type)) {
    throw_unsupported("nodes and edges as parameters", name.span, "pass the node's key instead");
  }
  return make_parameter(index, parameter.type, name.text);
}

ExprPtr QueryBinder::bind_property(ExprPtr owner, const ast::Name& name, Span span) const {
  const TypeId id = owner->type.id();
  if (id == TypeId::Null) return owner;
  if (id == TypeId::Record) return make_field(std::move(owner), name.text, span);
  if (id != TypeId::Any && !owner->type.is_element()) {
    throw Error(status::invalid_value_type, fmt::format("{} has no properties", owner->type.to_string()), span);
  }
  if (id != TypeId::Any && schema_.closed) check_property_is_declared(*owner, name);
  const TableSet tables = tables_of(*owner);
  return make_property(readable(std::move(owner), span), name.text, tables, schema_);
}

void QueryBinder::check_property_is_declared(const Expr& element, const ast::Name& name) const {
  const TypeId kind = element.type.id();
  TableSet tables = tables_of(element);
  // A pattern that nothing can match gives no rows; its properties are wrong only if no type at all has them.
  if (tables.empty()) tables = schema_.all_tables(kind);
  std::vector<std::string> declared;
  for (const TableId id : tables) {
    const ElementTable& table = schema_.table(kind, id);
    if (table.find_column(name.text)) return;
    std::ranges::transform(table.columns, std::back_inserter(declared), &PropertyColumn::name);
  }
  const std::string owner = tables.size() == 1 ? schema_.table(kind, tables.front()).name() : std::string();
  throw Error(status::invalid_reference,
              owner.empty() ? fmt::format("no type that this can have has a property '{}'", name.text)
                            : fmt::format("{} has no property '{}'", owner, name.text),
              name.span, suggest_nearest(name.text, declared));
}

ExprPtr QueryBinder::bind_form(const ast::Expr& expr) {
  std::vector<ExprPtr> arguments;
  for (std::size_t i = 0; i < expr.arguments.size(); ++i) {
    const bool is_result = expr.kind == Kind::Case && (i % 2 == 1 || i + 1 == expr.arguments.size());
    arguments.push_back(is_result ? bind_value(*expr.arguments[i]) : bind_condition(*expr.arguments[i]));
  }
  if (expr.kind == Kind::Case) return make_form(ExprKind::Case, std::move(arguments), expr.span);
  return make_form(expr.kind == Kind::And ? ExprKind::And : ExprKind::Or, std::move(arguments), expr.span);
}

ExprPtr QueryBinder::bind_call(const ast::Expr& call) {
  const std::string& name = call.name.text;
  if (is_aggregate(call)) return bind_aggregate(call);
  if (call.distinct) {
    throw Error(status::semantic_error, fmt::format("{}() is not an aggregate, so it takes no DISTINCT", name),
                call.span);
  }
  if (name == "read") {
    throw Error(status::semantic_error, "read() can only be the list of a FOR, outside any subquery", call.span,
                "write FOR r IN read('a.csv')");
  }
  if (name == "nullif") return bind_nullif(call);
  if (name == "same" || name == "all_different") return bind_identity_test(call);
  if (name == "coalesce") {
    require_arguments(call, !call.arguments.empty(), "at least one argument");
    return make_form(ExprKind::Coalesce, bind_arguments(call), call.span);
  }
  if (name == "labels" || name == "is_unknown" || name == "unary_plus") return bind_unary(call);
  return make_call(name, bind_arguments(call), call.span);
}

ExprPtr QueryBinder::bind_unary(const ast::Expr& call) {
  require_arguments(call, call.arguments.size() == 1, "one argument");
  const ast::Expr& argument = *call.arguments.front();
  if (call.name.text == "is_unknown") return make_call("is_null", {bind_condition(argument)}, call.span);
  if (call.name.text == "unary_plus") return make_call("*", {make_literal(1), bind_value(argument)}, call.span);
  ExprPtr element = bind_element(argument);
  if (!element->type.is_element()) return make_null(Type::list(TypeId::String));
  return make_labels(readable(std::move(element), call.span), schema_);
}

ExprPtr QueryBinder::bind_nullif(const ast::Expr& call) {
  require_arguments(call, call.arguments.size() == 2, "two arguments");
  const ExprPtr equal = make_call("=", bind_arguments(call), call.span);
  const ExprPtr value = bind_value(*call.arguments.front());
  require_deterministic(*value, call.arguments.front()->span);
  return make_form(ExprKind::Case, {equal, make_null(value->type), value}, call.span);
}

ExprPtr QueryBinder::bind_identity_test(const ast::Expr& call) {
  const auto is_variable = [](const ast::ExprPtr& argument) { return argument->kind == Kind::Variable; };
  require_arguments(call, call.arguments.size() > 1 && std::ranges::all_of(call.arguments, is_variable),
                    "two or more variables");
  limits::compared_elements.check(call.arguments.size(), call.span);
  const bool same = call.name.text == "same";
  std::vector<ExprPtr> tests;
  for (std::size_t later = 1; later < call.arguments.size(); ++later) {
    for (std::size_t earlier = 0; earlier < (same ? 1 : later); ++earlier) {
      tests.push_back(make_call(same ? "=" : "<>",
                                {bind_element(*call.arguments[earlier]), bind_element(*call.arguments[later])},
                                call.span));
    }
  }
  return make_form(ExprKind::And, std::move(tests), call.span);
}

ExprPtr QueryBinder::bind_element_test(const ast::Expr& test) {
  const ast::Expr& subject = *test.arguments.front();
  if (test.kind == Kind::IsSource || test.kind == Kind::IsDestination) {
    const Direction from = test.kind == Kind::IsSource ? Direction::Forward : Direction::Backward;
    return make_call("=",
                     {bind_element(subject, TypeId::Node),
                      make_end_point(readable(bind_element(*test.arguments[1], TypeId::Edge), test.span), from)},
                     test.span);
  }
  if (test.kind == Kind::IsDirected) {
    return make_in_tables(bind_element(subject, TypeId::Edge), schema_.all_tables(TypeId::Edge), schema_);
  }
  const ExprPtr element = readable(bind_element(subject), test.span);
  if (!element->type.is_element()) return make_null(TypeId::Bool);
  if (test.kind == Kind::IsLabeled) {
    const TableSet tables = tables_with(*test.labels, element->type.id());
    const ExprPtr by_row = label_test_by_row(element, *test.labels);
    if (by_row) require_deterministic(*element, subject.span);
    return by_row ? by_row : make_in_tables(element, tables, schema_);
  }
  const ExprPtr present = make_is_not_null(make_property(element, test.name.text, tables_of(*element), schema_));
  return make_form(ExprKind::Case, {make_is_not_null(bind_element(subject)), present, make_null(TypeId::Bool)},
                   test.span);
}

ExprPtr QueryBinder::bind_type_test(const ast::Expr& test) {
  const ast::Expr& subject = *test.arguments.front();
  const ExprPtr value = bind_value(subject);
  ExprPtr typed = make_is_typed(value, test.type, test.span);
  if (!test.not_null) return typed;
  require_deterministic(*value, subject.span);
  return make_form(ExprKind::And, {std::move(typed), make_is_not_null(bind_value(subject))}, test.span);
}

}  // namespace sheaf::gql

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/check.h"
#include "gql/cursor.h"
#include "gql/expression_binders.h"
#include "gql/limits.h"
#include "graph/element_functions.h"

namespace sheaf::gql {
namespace {

using Kind = ast::ExprKind;

ExprPtr make_is_not_null(ExprPtr value) { return make_call("not", {make_call("is_null", {std::move(value)})}); }

/// Whether `x.name` on a list of these gives a list.
bool has_properties(const Type& type) {
  return type.is_element() || type.id() == TypeId::Record || type.id() == TypeId::Map || type.id() == TypeId::Any;
}

template <class Named>
[[noreturn]] void refuse_unknown(std::string_view what, const ast::Name& name, const Named& known,
                                 std::string_view fallback) {
  std::vector<std::string> names;
  for (const auto& entry : known) names.push_back(entry.name);
  const std::string nearest = suggest_nearest(name.text, names);
  throw Error(status::invalid_reference, fmt::format("unknown {} '{}'", what, name.text), name.span,
              nearest.empty() ? std::string(fallback) : nearest)
      .about(what, name.text);
}

}  // namespace

void require_arguments(const ast::Expr& call, bool holds, std::string_view wanted) {
  if (!holds) throw Error(status::semantic_error, fmt::format("{}() takes {}", call.name.text, wanted), call.span);
}

std::shared_ptr<ast::Expr> derive_node(const ast::Expr& original, Kind kind, std::string_view name,
                                       std::vector<ast::ExprPtr> arguments) {
  auto node = std::make_shared<ast::Expr>();
  node->kind = kind;
  node->span = original.span;
  node->name = {std::string(name), original.span};
  node->arguments = std::move(arguments);
  node->height = original.height;
  return node;
}

bool holds_element(const Type& type) {
  if (has_list_layout(type.id())) return holds_element(type.element());
  if (type.id() == TypeId::Record) return std::ranges::any_of(type.fields(), holds_element, &Field::type);
  return type.is_element() || type.id() == TypeId::Path;
}

ExprPtr QueryBinder::bind_value(const ast::Expr& expr) {
  limits::terms.check(++terms_, expr.span);
  if (ExprPtr own = dialect_ != nullptr ? dialect_->bind(expr) : nullptr) return own;
  return bind_by_kind(expr);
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
    case Kind::Property: {
      const ExprPtr owner = bind_value(*expr.arguments[0]);
      const auto read = [&](const ExprPtr& each) { return bind_property(each, expr.name, expr.span); };
      if (owner->type.id() != TypeId::List || !has_properties(owner->type.element())) return read(owner);
      return LambdaBinder(*this).over_elements(ListForm::Transform, owner, expr.span, read);
    }
    case Kind::Call:
      return bind_call(expr);
    case Kind::And:
    case Kind::Or:
    case Kind::Case:
      return bind_form(expr);
    case Kind::Record:
      return make_record(expr.fields, bind_arguments(expr), expr.span);
    case Kind::Cast:
      return CallBinder(*this).bind_cast(expr);
    case Kind::IsTyped:
      return bind_type_test(expr);
    case Kind::IsLabeled:
    case Kind::IsDirected:
    case Kind::IsSource:
    case Kind::IsDestination:
    case Kind::PropertyExists:
      return bind_element_test(expr);
    case Kind::Exists:
    case Kind::Subquery:
      return bind_subquery(expr);
    case Kind::Let:
      return LambdaBinder(*this).bind_let(expr);
    case Kind::Lambda:
      throw Error(status::semantic_error, "a lambda cannot stand here", expr.span,
                  "it is the second argument of list_transform, list_filter or list_reduce");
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
  const char* hint = id == TypeId::List ? "take its elements one at a time with FOR x IN list" : "";
  throw Error(
      status::invalid_value_type,
      fmt::format("expected {}, found {}", kind ? Type(*kind).to_string() : "NODE or EDGE", value->type.to_string()),
      expr.span, id == TypeId::Any ? "say which with CAST(x AS NODE) or CAST(x AS EDGE)" : hint);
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
  if (id == TypeId::Record || id == TypeId::Map || owner->type.is_temporal()) {
    return make_field(std::move(owner), name.text, span);
  }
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
              name.span, suggest_nearest(name.text, declared))
      .about("property", name.text);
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
  if (find_aggregate(name)) return AggregateBinder(*this).bind(call);
  if (call.distinct) {
    throw Error(status::semantic_error, fmt::format("{}() is not an aggregate, so it takes no DISTINCT", name),
                call.span);
  }
  if (name == "@") {
    throw Error(status::semantic_error, "only a procedure has aggregators", call.span,
                "declare it first, as in VALUE total SumAgg<INT64> = 0");
  }
  if (name.starts_with('.')) {
    throw Error(status::semantic_error, fmt::format("this value has no method {}()", name.substr(1)), call.span,
                "only the aggregators, sets and tables of a procedure have methods; write a function as f(x)");
  }
  if (name == "read") {
    throw Error(status::semantic_error, "read() can only be the list of a FOR, outside any subquery", call.span,
                "write FOR r IN read('a.csv')");
  }
  if (name == "nullif") return bind_nullif(call);
  if (name == "same" || name == "all_different") return bind_identity_test(call);
  if (name == "is_unknown" || name == "unary_plus") return bind_unary(call);
  if (name == "list" && call.arguments.size() == 1) {
    // `[x IN list]` is a comprehension that keeps everything, unless `x` is defined.
    const ast::Expr& test = *call.arguments[0];
    if (test.kind == Kind::Call && test.name.text == "in" && test.arguments[0]->kind == Kind::Variable &&
        find_variable(test.arguments[0]->name.text) == nullptr) {
      return LambdaBinder(*this).over_elements(ListForm::Transform, bind_value(*test.arguments[1]), call.span,
                                               std::identity());
    }
  }
  if (ExprPtr bound = LambdaBinder(*this).bind_call(call)) return bound;
  if (ExprPtr bound = CallBinder(*this).bind(call)) return bound;
  return make_call(name, bind_arguments(call), call.span);
}

ExprPtr QueryBinder::bind_unary(const ast::Expr& call) {
  require_arguments(call, call.arguments.size() == 1, "one argument");
  const ast::Expr& argument = *call.arguments.front();
  if (call.name.text == "is_unknown") return make_call("is_null", {bind_condition(argument)}, call.span);
  return make_call("*", {make_literal(1), bind_value(argument)}, call.span);
}

ExprPtr QueryBinder::bind_nullif(const ast::Expr& call) {
  require_arguments(call, call.arguments.size() == 2, "two arguments");
  const std::vector<ExprPtr> pair = bind_arguments(call);
  return LambdaBinder(*this).share(pair[0], call.span, [&](const ExprPtr& value) {
    return make_form(ExprKind::Case, {make_call("=", {value, pair[1]}, call.span), make_null(value->type), value},
                     call.span);
  });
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
  LambdaBinder lambdas(*this);
  CallBinder calls(*this);
  if (test.kind == Kind::IsLabeled) {
    return calls.for_element(bind_value(subject), subject.span, [&](const ExprPtr& element) {
      return calls.has_labels(element, *test.labels, test.span);
    });
  }
  if (test.kind == Kind::PropertyExists) {
    return calls.for_element(bind_value(subject), subject.span, [&](const ExprPtr& element) {
      const ExprPtr value = make_property(readable(element, test.span), test.name.text, tables_of(*element), schema_);
      return make_form(ExprKind::Case, {make_is_not_null(element), make_is_not_null(value), make_null(TypeId::Bool)},
                       test.span);
    });
  }
  TableSet directed = schema_.all_tables(TypeId::Edge);
  const bool some_are_not = std::erase_if(directed, [&](TableId id) { return schema_.edges[id].undirected; }) > 0;
  if (test.kind == Kind::IsDirected) return make_in_tables(bind_element(subject, TypeId::Edge), directed, schema_);

  const Direction from = test.kind == Kind::IsSource ? Direction::Forward : Direction::Backward;
  return lambdas.share(bind_element(subject, TypeId::Node), test.span, [&](const ExprPtr& node) {
    return lambdas.share(bind_element(*test.arguments[1], TypeId::Edge), test.span, [&](const ExprPtr& edge) {
      ExprPtr is_end = make_call("=", {node, make_end_point(readable(edge, test.span), from)}, test.span);
      if (!some_are_not) return is_end;
      // An undirected edge has neither a source nor a destination.
      const ExprPtr has_ends =
          make_form(ExprKind::Or, {make_in_tables(edge, directed, schema_), make_call("is_null", {node})});
      return make_form(ExprKind::And, {is_end, has_ends}, test.span);
    });
  });
}

ExprPtr QueryBinder::bind_type_test(const ast::Expr& test) {
  const Type& type = test.type;
  const ExprPtr value = bind_value(*test.arguments.front());
  const bool may_be_element = value->type.id() == type.id() || value->type.id() == TypeId::Any;
  if (!type.is_element() || !may_be_element || (type.labels().empty() && type.members().empty())) {
    return make_is_typed(value, type.with_not_null(test.not_null), test.span);
  }
  return LambdaBinder(*this).share(value, test.span, [&](const ExprPtr& shared) {
    return make_form(ExprKind::And,
                     {make_is_typed(shared, Type(type.id()).with_not_null(test.not_null), test.span),
                      CallBinder(*this).fits_reference_type(make_cast(shared, type.id(), test.span), type, test.span)},
                     test.span);
  });
}

}  // namespace sheaf::gql

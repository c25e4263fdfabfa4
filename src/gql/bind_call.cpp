#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "expr/try_cast.h"
#include "gql/assignment.h"
#include "gql/expression_binders.h"
#include "graph/element_contents.h"
#include "graph/element_functions.h"
#include "vector/conform.h"

namespace sheaf::gql {
namespace {

/// Fails on every row that reaches it.
ExprPtr make_failure(const Type& type, const Error& error, Span span) {
  const auto fail = [type, error](const KernelCall& call) {
    call.rows.for_each([&](std::size_t row) { call.errors.add(row, error); });
    return make_constant(type, Value(), call.size);
  };
  return make_kernel_call(ExprKind::Call, fmt::format("fail[{}]", error.message()), type,
                          make_kernel({.fallible = true}, fail), {}, span);
}

/// Whether a record of properties has just the fields that `declared` allows, and all that it requires.
bool has_properties(const Record& properties, const Type& declared) {
  std::size_t matched = 0;
  for (const Field& field : declared.fields()) {
    const auto found = std::ranges::find(properties, field.name, &Record::value_type::first);
    if (!conforms(found == properties.end() ? Value() : found->second, field.type)) return false;
    matched += static_cast<std::size_t>(found != properties.end());
  }
  return matched == properties.size();
}

/// Throws if `<` refuses the types of two of them.
std::vector<ExprPtr> comparable(std::vector<ExprPtr> values, Span span) {
  const Expr* previous = nullptr;
  for (const ExprPtr& value : values) {
    if (value->type.id() == TypeId::Null || value->type.id() == TypeId::Any) continue;
    if (previous != nullptr) make_call("<", {make_null(previous->type), make_null(value->type)}, span);
    previous = value.get();
  }
  return values;
}

}  // namespace

ExprPtr CallBinder::bind(const ast::Expr& call) {
  const std::string& name = call.name.text;
  if (name == "element") return bind_subscript(call);
  if (name == "path") return bind_path(call);
  if (name == "list_intersect" || name == "list_has_any" || name == "list_has_all") return bind_overlap(call);
  if (ExprPtr bound = bind_of_graph(call)) return bound;
  return bind_shorthand(call);
}

ExprPtr CallBinder::bind_of_graph(const ast::Expr& call) {
  static constexpr std::string_view names[] = {"labels", "type", "start_node", "end_node", "keys", "properties"};
  const std::string& name = call.name.text;
  if (!std::ranges::contains(names, name)) return nullptr;
  require_arguments(call, call.arguments.size() == 1, "one argument");
  const ast::Expr& argument = *call.arguments.front();
  const auto labels = [&](const ExprPtr& element) {
    return make_labels(binder_.readable(element, call.span), binder_.schema_);
  };
  if (name == "labels") return for_element(binder_.bind_value(argument), argument.span, labels);
  if (name == "keys" || name == "properties") {
    return for_element(
        binder_.bind_value(argument), call.span,
        [&](const ExprPtr& element) { return contents(element, name == "keys", call.span); },
        [&](const ExprPtr& other) { return make_call(name, {other}, call.span); });
  }
  const ExprPtr edge = binder_.bind_element(argument, TypeId::Edge);
  if (name == "type") return make_call("head", {labels(edge)}, call.span);
  return make_end_point(binder_.readable(edge, call.span),
                        name == "start_node" ? Direction::Forward : Direction::Backward);
}

ExprPtr CallBinder::contents(const ExprPtr& element, bool names_only, Span span) {
  const TableSet tables = binder_.tables_of(*element);
  return make_properties(binder_.readable(element, span), names_only, tables, binder_.schema_);
}

ExprPtr CallBinder::bind_subscript(const ast::Expr& call) {
  require_arguments(call, call.arguments.size() == 2, "two arguments");
  const ExprPtr owner = binder_.bind_value(*call.arguments[0]);
  const ExprPtr key = binder_.bind_value(*call.arguments[1]);
  const auto subscript = [&](const ExprPtr& value) { return make_call("element", {value, key}, call.span); };
  if (key->type.id() == TypeId::Int64 || owner->type.id() == TypeId::List) return subscript(owner);
  if (key->kind == ExprKind::Constant && key->value.type_id() == TypeId::String) {
    return binder_.bind_property(owner, {key->value.as<std::string>(), call.arguments[1]->span}, call.span);
  }
  if (key->kind == ExprKind::Constant && key->value.is_null() && owner->type.is_element()) return make_literal({});
  const auto properties = [&](const ExprPtr& element) { return contents(element, false, call.span); };
  return subscript(for_element(owner, call.span, properties, std::identity()));
}

ExprPtr CallBinder::bind_path(const ast::Expr& call) {
  if (call.arguments.size() % 2 == 0) {
    throw Error(status::syntax_error, "a path is a node, and then pairs of an edge and a node", call.span);
  }
  std::array<std::vector<ExprPtr>, 2> parts;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const ExprPtr element = binder_.bind_element(*call.arguments[i], i % 2 == 0 ? TypeId::Node : TypeId::Edge);
    parts[i % 2].push_back(binder_.readable(element, call.span));
  }
  return make_checked_path(make_call("list", parts[0]), make_call("list", parts[1]), call.span);
}

ExprPtr CallBinder::bind_shorthand(const ast::Expr& call) {
  const std::string& name = call.name.text;
  const auto apply = [&](std::string_view function, std::vector<ExprPtr> arguments) {
    return make_call(function, std::move(arguments), call.span);
  };
  const auto exactly = [&](std::size_t count, std::string_view wanted) {
    require_arguments(call, call.arguments.size() == count, wanted);
    return binder_.bind_arguments(call);
  };
  const auto some = [&] {
    require_arguments(call, !call.arguments.empty(), "at least one argument");
    return binder_.bind_arguments(call);
  };
  if (name == "coalesce") return make_form(ExprKind::Coalesce, some(), call.span);
  if (name == "if") return make_form(ExprKind::Case, exactly(3, "three arguments"), call.span);
  if (name == "greatest" || name == "least") {
    return apply(name == "least" ? "list_min" : "list_max", {apply("list", comparable(some(), call.span))});
  }
  if (name == "timestamp") return apply("epoch_ms", {apply("current_timestamp", exactly(0, "no arguments"))});
  if (name == "date_add") return apply("+", exactly(2, "a date or a time, and a duration"));
  if (name == "concat") return apply("list_join", {apply("list", some()), make_literal("")});
  if (name == "concat_ws") {
    const std::vector<ExprPtr> arguments = some();
    return apply("list_join", {apply("list", {arguments.begin() + 1, arguments.end()}), arguments[0]});
  }
  if (name == "is_empty") return apply("=", {apply("size", exactly(1, "one argument")), make_literal(0)});
  if (name == "duration") {
    // Text may be either kind of duration, but constant text is known to be one.
    const ExprPtr duration = apply(name, binder_.bind_arguments(call));
    return duration->kind == ExprKind::Constant && !duration->value.is_null() ? make_literal(duration->value)
                                                                              : duration;
  }
  if (name != "list_contains" && name != "map_contains" && name != "list_append" && name != "list_prepend" &&
      name != "list_concat")
    return nullptr;
  const std::vector<ExprPtr> pair = exactly(2, "two arguments");
  const auto or_empty = [&](const ExprPtr& list) {
    const TypeId id = list->type.id();
    if (id != TypeId::List && id != TypeId::Any && id != TypeId::Null) return list;
    return make_form(ExprKind::Coalesce, {list, apply("list", {})}, call.span);
  };
  if (name == "list_concat") return apply(name, {or_empty(pair[0]), or_empty(pair[1])});
  if (name == "list_append") return apply("list_concat", {or_empty(pair[0]), apply("list", {pair[1]})});
  if (name == "list_prepend") return apply("list_concat", {apply("list", {pair[0]}), or_empty(pair[1])});
  return apply("in", {pair[1], name == "map_contains" ? apply("keys", {pair[0]}) : pair[0]});
}

ExprPtr CallBinder::bind_overlap(const ast::Expr& call) {
  const std::string& name = call.name.text;
  require_arguments(call, call.arguments.size() == 2, "two lists");
  std::vector<ExprPtr> lists = binder_.bind_arguments(call);
  if (name == "list_has_all") std::swap(lists[0], lists[1]);
  ListForm form = name == "list_has_all" ? ListForm::All : ListForm::Any;
  if (name == "list_intersect") form = ListForm::Filter;
  const ExprPtr wanted = make_call(form == ListForm::Filter ? "list_distinct" : "list_compact", {lists[0]}, call.span);
  LambdaBinder lambdas(binder_);
  return lambdas.share(make_call("list_compact", {lists[1]}, call.span), call.span, [&](const ExprPtr& among) {
    const ExprPtr result = lambdas.over_elements(form, wanted, call.span,
                                                 [&](const ExprPtr& each) { return make_call("in", {each, among}); });
    return make_form(ExprKind::Case, {make_call("is_null", {among}), make_null(result->type), result});
  });
}

ExprPtr CallBinder::for_element(const ExprPtr& value, Span span, const UseValue& of_element,
                                const UseValue& otherwise) {
  if (value->type.is_element()) return of_element(value);
  const TypeId id = value->type.id();
  if (id == TypeId::Null && !otherwise) return of_element(make_null(TypeId::Node));
  if (id != TypeId::Any) {
    if (otherwise) return otherwise(value);
    throw Error(status::invalid_value_type, fmt::format("expected NODE or EDGE, found {}", value->type.to_string()),
                span);
  }
  return LambdaBinder(binder_).share(value, span, [&](const ExprPtr& any) {
    std::vector<ExprPtr> branches;
    for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
      branches.push_back(make_is_typed(any, kind, span));
      branches.push_back(of_element(make_cast(any, kind, span)));
    }
    const Error error(status::invalid_value_type, "expected NODE or EDGE, found another value");
    branches.push_back(otherwise ? otherwise(any) : make_failure(TypeId::Null, error, span));
    return make_form(ExprKind::Case, std::move(branches), span);
  });
}

ExprPtr CallBinder::has_labels(const ExprPtr& element, const ast::LabelExpr& labels, Span span) {
  const TableSet tables = binder_.tables_with(labels, element->type.id());
  const auto test = [&](const ExprPtr& repeatable) {
    const ExprPtr read = binder_.readable(repeatable, span);
    const ExprPtr by_row = binder_.label_test_by_row(read, labels);
    return by_row ? by_row : make_in_tables(read, tables, binder_.schema_);
  };
  return LambdaBinder(binder_).share(element, span, test);
}

ExprPtr CallBinder::fits_reference_type(const ExprPtr& element, const Type& type, Span span) {
  std::vector<ExprPtr> tests;
  for (const std::string& label : type.labels()) {
    tests.push_back(make_has_label(binder_.readable(element, span), label, binder_.schema_));
  }
  for (const Type& declared : type.members()) {
    const auto check = [declared](std::span<const Value> records) {
      return Value(has_properties(records[0].as<Record>(), declared));
    };
    tests.push_back(make_kernel_call(ExprKind::Call, fmt::format("fits[{}]", declared.to_string()), TypeId::Bool,
                                     make_value_kernel(TypeId::Bool, {}, check), {contents(element, false, span)},
                                     span));
  }
  return make_call("not", {make_call("is_false", {make_form(ExprKind::And, std::move(tests), span)})});
}

ExprPtr CallBinder::bind_cast(const ast::Expr& cast) {
  const bool lenient = cast.name.text == "try";
  const Type target = cast.type.with_not_null(cast.not_null);
  const bool is_constrained = target.is_element() && (!target.labels().empty() || !target.members().empty());
  const Type plain = is_constrained ? Type(target.id()).with_not_null(cast.not_null) : target;
  const ExprPtr given = binder_.bind_value(*cast.arguments[0]);
  if (cast.name.text == "assign") return make_assignment(given, target, cast.span);
  ExprPtr value = lenient ? make_try_cast(given, plain, cast.span) : make_cast(given, plain, cast.span);
  if (!is_constrained) return value;
  return LambdaBinder(binder_).share(value, cast.span, [&](const ExprPtr& element) {
    const Error error(status::invalid_constrained_type, fmt::format("this is not a {}", cast.type.to_string()));
    const ExprPtr otherwise = lenient ? make_null(element->type) : make_failure(element->type, error, cast.span);
    return make_form(ExprKind::Case, {fits_reference_type(element, target, cast.span), element, otherwise}, cast.span);
  });
}

}  // namespace sheaf::gql

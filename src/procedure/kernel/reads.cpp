#include "procedure/kernel/reads.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace sheaf::procedure {
namespace {

/// Stands in a call until the call is tied to a run.
class UnresolvedRead final : public Kernel {
 public:
  UnresolvedRead(Read read, bool fallible) : read_(read), fallible_(fallible) {}
  [[nodiscard]] const Read& read() const { return read_; }
  [[nodiscard]] KernelTraits traits() const override { return {.fallible = fallible_, .reads_graph = true}; }
  [[nodiscard]] VectorPtr apply(const KernelCall& /*call*/) const override {
    fail_internally("a procedure's variable was read outside a run");
  }

 private:
  Read read_;
  bool fallible_;
};

ExprPtr make_read(Read read, Type type, std::string name, std::vector<ExprPtr> arguments = {},
                  std::optional<Span> span = std::nullopt) {
  const bool checks_id = (read.per_node || read.kind == ReadKind::NodeOf) && arguments[0]->type.id() == TypeId::Int64;
  // The index tells apart variables of one name, and tells them from functions.
  return std::make_shared<Expr>(Expr{.kind = ExprKind::Call,
                                     .type = std::move(type),
                                     .arguments = std::move(arguments),
                                     .name = std::move(name),
                                     .index = read.variable + 1,
                                     .kernel = std::make_shared<UnresolvedRead>(read, checks_id),
                                     .span = span});
}

ExprPtr as_node(ExprPtr node, bool or_id, std::optional<Span> span) {
  const TypeId id = node->type.id();
  if (id == TypeId::Node || (or_id && id == TypeId::Int64)) return node;
  if (id == TypeId::Null) return make_null(TypeId::Node);
  if (id != TypeId::Any) {
    throw Error(status::invalid_value_type,
                fmt::format("expected a node{}, found {}", or_id ? " or its number" : "", node->type.to_string()),
                span);
  }
  const Type type = or_id ? TypeId::Int64 : TypeId::Node;
  KernelPtr kernel = make_value_kernel(type, {.fallible = true}, [or_id](std::span<const Value> values) -> Value {
    const TypeId found = values[0].type_id();
    if (found == TypeId::Node && !or_id) return values[0];
    if (or_id && (found == TypeId::Node || found == TypeId::Int64)) return word_of(values[0]);
    throw Error(status::invalid_value_type, fmt::format("expected a node, found {}", values[0].type().to_string()));
  });
  return make_kernel_call(ExprKind::Call, "as node", type, std::move(kernel), {std::move(node)}, span);
}

struct Method {
  std::string_view name;
  ReadKind kind;
  std::size_t arguments;
  Type type;
};

std::vector<Method> methods_of(const AggregatorType& type) {
  using enum AggregatorKind;
  std::vector<Method> methods;
  if (type.kind > Avg) methods.emplace_back("size", ReadKind::Size, 0, TypeId::Int64);
  if (type.kind == Set || type.kind == Map) methods.emplace_back("contains_key", ReadKind::Contains, 1, TypeId::Bool);
  if (type.kind == TopK) methods.emplace_back("min", ReadKind::Last, 0, type.input_type());
  if (type.kind == Map) {
    methods.emplace_back("get", ReadKind::Get, 1, type.mapped->result_type());
    if (type.mapped->kind <= Avg) {
      methods.emplace_back("top_key", ReadKind::TopKey, 0, type.element.with_not_null(false));
    }
  }
  return methods;
}

}  // namespace

const Read* as_read(const Expr& expr) {
  const auto* kernel = dynamic_cast<const UnresolvedRead*>(expr.kernel.get());
  return kernel != nullptr ? &kernel->read() : nullptr;
}

bool reads_state(const Expr& expr) {
  return as_read(expr) != nullptr ||
         std::ranges::any_of(expr.arguments, [](const ExprPtr& argument) { return reads_state(*argument); });
}

ExprPtr make_scalar_read(ScalarId scalar, Type type, std::string name) {
  return make_read({.kind = ReadKind::Scalar, .variable = scalar}, std::move(type), std::move(name));
}

ExprPtr make_global_read(AggregatorId aggregator, const AggregatorType& type, std::string name) {
  if (!name.starts_with('@')) name.insert(0, "@");
  return make_read({.kind = ReadKind::Aggregator, .variable = aggregator}, type.result_type(), std::move(name));
}

ExprPtr make_node_read(ExprPtr node, AggregatorId aggregator, const AggregatorType& type, std::string name,
                       std::optional<Span> span) {
  // The read checks the number itself.
  const Read* inner = as_read(*node);
  if (inner != nullptr && inner->kind == ReadKind::NodeOf && node->arguments[0]->type.id() == TypeId::Int64) {
    node = node->arguments[0];
  }
  if (!name.contains('@')) name.insert(0, "@");
  return make_read({.kind = ReadKind::Aggregator, .variable = aggregator, .per_node = true}, type.result_type(),
                   std::move(name), {as_node(std::move(node), true, span)}, span);
}

ExprPtr make_method(const ExprPtr& read, const AggregatorType& type, std::string_view method,
                    std::vector<ExprPtr> arguments, std::optional<Span> span) {
  const Read* whole = as_read(*read);
  check(whole != nullptr && whole->kind == ReadKind::Aggregator, "a method belongs to an aggregator");
  std::string name(method);
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const std::vector<Method> methods = methods_of(type);
  const auto found = std::ranges::find(methods, name, &Method::name);
  if (found == methods.end()) {
    std::string hint;
    for (const Method& each : methods) hint += fmt::format("{}{}()", hint.empty() ? "it has " : ", ", each.name);
    throw Error(status::invalid_reference, fmt::format("{} has no method '{}'", type.to_string(), method), span, hint);
  }
  if (arguments.size() != found->arguments) {
    throw Error(status::semantic_error,
                fmt::format("{}() takes {}", name, found->arguments == 0 ? "no argument" : "one argument"), span);
  }
  std::vector<ExprPtr> all = read->arguments;
  if (!arguments.empty()) all.push_back(make_key(type, std::move(arguments[0]), span));
  return make_read({.kind = found->kind, .variable = whole->variable, .per_node = whole->per_node}, found->type,
                   fmt::format("{}.{}", read->name, name), std::move(all), span);
}

ExprPtr make_membership(ExprPtr node, SetId set, std::string name, std::optional<Span> span) {
  return make_read({.kind = ReadKind::Membership, .variable = set}, TypeId::Bool, name.insert(0, "in "),
                   {as_node(std::move(node), false, span)}, span);
}

ExprPtr make_set_size(SetId set, std::string name) {
  return make_read({.kind = ReadKind::SetSize, .variable = set}, TypeId::Int64, name.append(".size"));
}

ExprPtr make_node_id(ExprPtr node, std::optional<Span> span) {
  return make_read({.kind = ReadKind::NodeId}, TypeId::Int64, "node_id", {as_node(std::move(node), false, span)}, span);
}

ExprPtr make_node_of(ExprPtr id, std::optional<Span> span) {
  return make_read({.kind = ReadKind::NodeOf}, TypeId::Node, "NODE", {as_node(std::move(id), true, span)}, span);
}

}  // namespace sheaf::procedure

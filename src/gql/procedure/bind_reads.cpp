// What a procedure adds to expressions.

#include <fmt/format.h>

#include <algorithm>

#include "expr/evaluator.h"
#include "gql/cursor.h"
#include "gql/expression_binders.h"
#include "gql/procedure/program_binder.h"

namespace sheaf::gql {
namespace {

bool calls(const ast::Expr& expr, std::string_view name) {
  return expr.kind == ast::ExprKind::Call && expr.name.text == name;
}

}  // namespace

ExprPtr ProgramBinder::bind(const ast::Expr& expr) {
  if (block_ && (expr.kind == ast::ExprKind::Exists || expr.kind == ast::ExprKind::Subquery)) {
    throw Error(status::semantic_error, "a PER block cannot hold a subquery", expr.span,
                "give it a name before the block, with LET");
  }
  if (expr.kind == ast::ExprKind::Variable) return bind_name(expr.name);
  if (expr.kind == ast::ExprKind::Parameter) {
    // It may name a property.
    const auto found = std::ranges::find(site_.parameters, expr.name.text, &ParameterInfo::name);
    const bool is_text = found != site_.parameters.end() && found->type.id() == TypeId::String;
    return is_text ? make_literal(site_.values[found - site_.parameters.begin()]) : nullptr;
  }
  if (expr.kind != ast::ExprKind::Call) return nullptr;
  if (expr.name.text == "@") return read(bind_target(expr), expr.span);
  return expr.name.text.starts_with('.') ? bind_method(expr) : bind_function(expr);
}

ExprPtr ProgramBinder::bind_name(const ast::Name& name) {
  if (fragment_->find(name.text) != nullptr) return nullptr;
  if (block_ && std::ranges::contains(block_->unseen, name.text, &Variable::name)) {
    throw Error(status::invalid_reference, fmt::format("PER NODE sees only its own node, and not '{}'", name.text),
                name.span, "combine what it needs into an aggregator, in PER PATH")
        .about("variable", name.text);
  }
  const Symbol* symbol = find(name.text);
  if (symbol == nullptr || symbol->kind == Kind::Scalar) return nullptr;
  if (symbol->kind == Kind::Set) return procedure::make_list_read(true, symbol->id, TypeId::Node, name.text, lists_);
  if (symbol->kind == Kind::Table) {
    return procedure::make_list_read(false, symbol->id, program_.tables[symbol->id].row, name.text, lists_);
  }
  throw Error(status::invalid_reference, fmt::format("'{}' is an aggregator", name.text), name.span,
              fmt::format("write {}@{}", symbol->kind == Kind::PerNode ? "v." : "", name.text));
}

ExprPtr ProgramBinder::bind_function(const ast::Expr& call) {
  const std::string& name = call.name.text;
  if (name == "read") throw_unsupported("read() in a procedure", call.span, "pass the values as an argument");
  if (name == "degree") return bind_degree(call);
  if (name == "node" || name == "node_id") {
    require_arguments(call, call.arguments.size() == 1, "one argument");
    if (name == "node_id") return procedure::make_node_id(bind_node(*call.arguments[0]), call.span);
    return procedure::make_node_of(fragment_->value(*call.arguments[0]), call.span);
  }
  if (name == "tuple") {
    require_arguments(call, !call.arguments.empty(), "at least one argument");
    std::vector<std::string> names;
    std::vector<ExprPtr> values;
    for (const ast::ExprPtr& argument : call.arguments) {
      values.push_back(fragment_->value(*argument));
      names.push_back(fmt::format("_{}", values.size()));
    }
    return make_record(std::move(names), std::move(values), call.span);
  }
  const Symbol* set = name == "in" && call.arguments.size() == 2 ? named(*call.arguments[1], Kind::Set) : nullptr;
  if (set == nullptr) return nullptr;
  return procedure::make_membership(bind_node(*call.arguments[0]), set->id, set->name, call.span);
}

ExprPtr ProgramBinder::bind_method(const ast::Expr& call) {
  const std::string method = call.name.text.substr(1);
  const ast::Expr& owner = *call.arguments[0];
  if (method == "clear") {
    throw Error(status::semantic_error, "clear() gives no value", call.span, "write it as a statement: SET x.clear()");
  }
  if (calls(owner, "@")) {
    const Target target = bind_target(owner);
    std::vector<ExprPtr> arguments;
    for (const ast::ExprPtr& argument : std::span(call.arguments).subspan(1)) {
      arguments.push_back(fragment_->value(*argument));
    }
    return procedure::make_method(read(target, owner.span), target.symbol.aggregator, method, std::move(arguments),
                                  call.span);
  }
  if (method != "size" || call.arguments.size() != 1) return nullptr;
  if (const Symbol* set = named(owner, Kind::Set)) return procedure::make_set_size(set->id, set->name);
  if (const Symbol* table = named(owner, Kind::Table)) {
    return procedure::make_scalar_read(program_.tables[table->id].size, TypeId::Int64, table->name + ".size()");
  }
  return make_call("size", {fragment_->value(owner)}, call.span);
}

const ProgramBinder::Symbol& ProgramBinder::aggregator_of(const ast::Expr& written) const {
  const std::string& name = written.fields[0];
  const Symbol* symbol = find(name);
  if (symbol == nullptr || (symbol->kind != Kind::Global && symbol->kind != Kind::PerNode)) {
    std::vector<std::string> known;
    for (const Symbol& other : symbols_) {
      if (other.kind == Kind::Global || other.kind == Kind::PerNode) known.push_back(other.name);
    }
    throw Error(status::invalid_reference, fmt::format("unknown aggregator '{}'", name), written.span,
                symbol != nullptr ? "this is another kind of variable; leave out the @" : suggest_nearest(name, known))
        .about("aggregator", name);
  }
  const bool per_node = symbol->kind == Kind::PerNode;
  if (per_node != written.arguments.empty()) return *symbol;
  throw Error(status::semantic_error,
              fmt::format("'{}' is {}", name, per_node ? "an aggregator of each node" : "a global aggregator"),
              written.span, fmt::format("write {}@{}", per_node ? "v." : "", name));
}

ProgramBinder::Target ProgramBinder::bind_target(const ast::Expr& aggregator) {
  Target target{.symbol = aggregator_of(aggregator)};
  if (!aggregator.arguments.empty()) target.node = bind_node(*aggregator.arguments[0]);
  return target;
}

ExprPtr ProgramBinder::read(const Target& target, Span span) {
  const Symbol& symbol = target.symbol;
  if (!target.node) return procedure::make_global_read(symbol.id, symbol.aggregator, symbol.name);
  return procedure::make_node_read(target.node, symbol.id, symbol.aggregator, symbol.name, span);
}

ExprPtr ProgramBinder::bind_node(const ast::Expr& expr) {
  ExprPtr value = fragment_->value(expr);
  const TypeId id = value->type.id();
  if (id == TypeId::Node) return value;
  if (id == TypeId::Null || id == TypeId::Any) return make_cast(std::move(value), TypeId::Node, expr.span);
  throw Error(status::invalid_value_type, fmt::format("expected NODE, found {}", value->type.to_string()), expr.span,
              id == TypeId::Int64 ? "NODE(x) is the node whose node_id is x" : "");
}

const ProgramBinder::Symbol* ProgramBinder::named(const ast::Expr& expr, Kind kind) {
  if (expr.kind != ast::ExprKind::Variable) return nullptr;
  if (fragment_ != nullptr && fragment_->find(expr.name.text) != nullptr) return nullptr;
  const Symbol* symbol = find(expr.name.text);
  return symbol != nullptr && symbol->kind == kind ? symbol : nullptr;
}

Value ProgramBinder::fixed_value(const ExprPtr& expr, Span span) {
  const ExprPtr known = rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    const procedure::Read* read = procedure::as_read(*part);
    if (read != nullptr && read->kind == procedure::ReadKind::Scalar && read->variable < site_.arguments.size()) {
      program_.is_written_in[read->variable] = true;
      return std::make_shared<Expr>(Expr{.type = part->type, .value = site_.arguments[read->variable]});
    }
    const KernelTraits traits = part->kernel ? part->kernel->traits() : KernelTraits{};
    if (read == nullptr && traits.deterministic && !traits.reads_graph) return nullptr;
    throw Error(status::semantic_error, "this must be fixed for the call", span,
                "it can read parameters and literals, but no variables and no properties");
  });
  check_lambdas(*known, span);
  return evaluate_constant(*known, site_.values);
}

void ProgramBinder::check_lambdas(const Expr& expr, Span span) {
  walk(expr, [&](const Expr& part) {
    if (!part.body) return;
    if (procedure::reads_state(*part.body)) {
      throw_unsupported("reading a node's aggregator or a set within a lambda, a comprehension or a LET expression",
                        part.span.value_or(span), "put the value in a variable first, or go through the list with FOR");
    }
    check_lambdas(*part.body, span);
  });
}

}  // namespace sheaf::gql

#include "gql/binder.h"

#include <fmt/format.h>

#include "base/check.h"
#include "gql/query_binder.h"

namespace sheaf::gql {
namespace {

[[noreturn]] void refuse_type(const ast::Expr& expr, const Type& type, std::string_view wanted) {
  throw Error(status::invalid_value_type, fmt::format("expected {}, found {}", wanted, type.to_string()), expr.span);
}

ExprPtr bind_options(QueryBinder& binder, const ast::ExprPtr& options) {
  if (!options) return nullptr;
  ExprPtr record = binder.bind_standalone(*options);
  if (record->type.id() != TypeId::Record) refuse_type(*options, record->type, "options such as {delimiter: ';'}");
  return record;
}

CopyFrom bind_copy_from(QueryBinder& binder, const ast::CopyFrom& copy, std::span<const ParameterInfo> parameters) {
  CopyFrom bound;
  bound.spec = copy.spec;
  bound.options = bind_options(binder, copy.options);
  if (copy.location->kind == ast::ExprKind::Parameter) {
    const std::uint32_t index = binder.parameter_index(copy.location->name);
    if (parameters[index].is_stream) {
      bound.stream = index;
      return bound;
    }
  }
  bound.location = binder.bind_standalone(*copy.location);
  const Type& type = bound.location->type;
  if (type != Type(TypeId::String) && type != Type::list(TypeId::String)) {
    refuse_type(*copy.location, type, "a path, a list of paths or a table");
  }
  return bound;
}

CopyTo bind_copy_to(QueryBinder& binder, const ast::CopyTo& copy) {
  for (const ast::Clause& clause : copy.query.clauses) refuse_write(clause, "COPY ... TO");
  const ast::Clause& last = copy.query.clauses.back();
  if (std::holds_alternative<ast::Finish>(last)) {
    throw Error(status::semantic_error, "FINISH gives no table to write", last.span, "end the query with RETURN");
  }
  CopyTo bound;
  bound.path = binder.bind_standalone(*copy.path);
  if (bound.path->type.id() != TypeId::String) refuse_type(*copy.path, bound.path->type, "a path");
  bound.options = bind_options(binder, copy.options);
  bound.query = copy.query;
  return bound;
}

}  // namespace

BoundStatement bind(ast::Statement statement, std::span<const ParameterInfo> parameters) {
  const GraphSchema no_tables;
  QueryBinder binder(no_tables, parameters);
  return std::visit<BoundStatement>(
      Overloaded{[&](ast::CopyFrom& copy) { return bind_copy_from(binder, copy, parameters); },
                 [&](ast::CopyTo& copy) { return bind_copy_to(binder, copy); },
                 [](auto& unchanged) { return std::move(unchanged); }},
      statement.body);
}

}  // namespace sheaf::gql

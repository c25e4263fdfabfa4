#include "gql/binder.h"

#include <fmt/format.h>

#include "base/check.h"
#include "gql/query_binder.h"
#include "gql/statement.h"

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

ExprPtr bind_path(QueryBinder& binder, const ast::Expr& path) {
  ExprPtr bound = binder.bind_standalone(path);
  if (bound->type.id() != TypeId::String) refuse_type(path, bound->type, "a path");
  return bound;
}

TableInput bind_input(QueryBinder& binder, const ast::Expr& location, const ast::ExprPtr& options,
                      std::span<const ParameterInfo> parameters) {
  TableInput bound;
  bound.options = bind_options(binder, options);
  if (location.kind == ast::ExprKind::Parameter) {
    const std::uint32_t index = binder.parameter_index(location.name);
    if (parameters[index].is_stream) {
      bound.stream = index;
      return bound;
    }
  }
  bound.location = binder.bind_standalone(location);
  const Type& type = bound.location->type;
  if (type != Type(TypeId::String) && type != Type::list(TypeId::String)) {
    refuse_type(location, type, "a path, a list of paths or a table");
  }
  return bound;
}

CopyFrom bind_copy_from(QueryBinder& binder, const ast::CopyFrom& copy, std::span<const ParameterInfo> parameters) {
  return {.spec = copy.spec,
          .input = bind_input(binder, *copy.location, copy.options, parameters),
          .rejects = copy.rejects ? bind_path(binder, *copy.rejects) : nullptr};
}

CopyTo bind_copy_to(QueryBinder& binder, const ast::CopyTo& copy) {
  for (const ast::Clause& clause : copy.query.clauses) refuse_write(clause, "COPY ... TO");
  const ast::Clause& last = copy.query.clauses.back();
  if (std::holds_alternative<ast::Finish>(last)) {
    throw Error(status::semantic_error, "FINISH gives no table to write", last.span, "end the query with RETURN");
  }
  CopyTo bound;
  bound.path = bind_path(binder, *copy.path);
  bound.options = bind_options(binder, copy.options);
  bound.query = copy.query;
  return bound;
}

CreateVirtualGraph bind_virtual_graph(QueryBinder& binder, const ast::CreateVirtualGraph& create,
                                      std::span<const ParameterInfo> parameters) {
  CreateVirtualGraph bound{.name = create.name, .if_exists = create.if_exists, .keep_min = create.keep_min};
  for (const ast::CopyFrom& table : create.tables) bound.tables.push_back(bind_copy_from(binder, table, parameters));
  if (!create.mapping) return bound;
  bound.mapping = bind_path(binder, *create.mapping);
  bound.folder = bind_path(binder, *create.folder);
  bound.options = bind_options(binder, create.options);
  return bound;
}

}  // namespace

TableInput bind_read(const ast::Expr& call, std::span<const ParameterInfo> parameters) {
  if (call.distinct || call.arguments.empty() || call.arguments.size() > 2) {
    throw Error(status::semantic_error, "read() takes a path or a table, and perhaps options", call.span,
                "write read('a.csv') or read('a.csv', {delimiter: ';'})");
  }
  const GraphSchema no_tables;
  QueryBinder binder(no_tables, parameters);
  return bind_input(binder, *call.arguments[0], call.arguments.size() == 2 ? call.arguments[1] : nullptr, parameters);
}

BoundStatement bind(ast::Statement statement, std::span<const ParameterInfo> parameters) {
  const GraphSchema no_tables;
  QueryBinder binder(no_tables, parameters);
  return std::visit<BoundStatement>(
      Overloaded{[&](ast::CopyFrom& copy) { return bind_copy_from(binder, copy, parameters); },
                 [&](ast::CopyTo& copy) { return bind_copy_to(binder, copy); },
                 [&](ast::CopyGraph& copy) { return CopyGraph{copy.graph, bind_path(binder, *copy.path)}; },
                 [&](ast::CreateVirtualGraph& create) { return bind_virtual_graph(binder, create, parameters); },
                 [&](ast::TransferDatabase& transfer) {
                   return TransferDatabase{transfer.imports, bind_path(binder, *transfer.folder)};
                 },
                 [](auto& unchanged) { return std::move(unchanged); }},
      statement.body);
}

}  // namespace sheaf::gql

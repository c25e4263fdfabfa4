#include "session/catalog_statements.h"

#include "gql/procedure/catalog.h"
#include "session/references.h"
#include "session/reports.h"
#include "session/result_data.h"
#include "session/schema_statements.h"

namespace sheaf {
namespace {

std::shared_ptr<const GraphType> find_type(StatementContext& context, const gql::ast::CatalogPath& path) {
  return about(path, [&] { return context.catalog()->graph_type(resolve(context, path)); });
}

/// The type that the tables of an open graph would have in a closed one.
GraphType infer_type(const GraphSchema& schema) {
  GraphType type = type_of(schema);
  const auto settle = [](std::vector<PropertyType>& properties) {
    for (PropertyType& property : properties) {
      if (property.type.id() == TypeId::Null) property.type = TypeId::Any;
    }
  };
  for (NodeType& node : type.nodes) settle(node.properties);
  for (EdgeType& edge : type.edges) settle(edge.properties);
  return type;
}

/// Nothing for an open type, unless `infers`.
std::optional<GraphType> type_from(StatementContext& context, const gql::ast::GraphTypeSource& source, bool infers) {
  if (const auto* written = std::get_if<GraphType>(&source)) return *written;
  if (const auto* path = std::get_if<gql::ast::CatalogPath>(&source)) return *find_type(context, *path);
  const auto* like = std::get_if<gql::ast::GraphExpr>(&source);
  if (like == nullptr) return std::nullopt;
  const auto graph = context.graph(resolve_existing(context, *like));
  if (graph->schema().closed) return type_of(graph->schema());
  return infers ? std::optional(infer_type(graph->schema())) : std::nullopt;
}

void refuse_built_in(const gql::ast::Name& procedure) {
  if (!procedure.text.starts_with("algo.") && !procedure.text.starts_with("db.")) return;
  throw Error(status::semantic_error, "the names under algo. and db. belong to built-in procedures", procedure.span);
}

gql::ProcedureCatalog procedures_of(StatementContext& context) {
  return gql::ProcedureCatalog({.stored = context.catalog()->procedures});
}

}  // namespace

IfExists policy_of(gql::IfExists written) {
  switch (written) {
    case gql::IfExists::Fail:
      return IfExists::Fail;
    case gql::IfExists::Keep:
      return IfExists::Keep;
    case gql::IfExists::Replace:
      return IfExists::Replace;
  }
  std::unreachable();
}

Result perform(StatementContext& context, const gql::CreateSchema& create) {
  Transaction& transaction = context.transaction();
  about(create.name,
        [&] { transaction.create_schema(resolve(context, create.name), policy_of(create.if_exists), context.work); });
  return no_table();
}

Result perform(StatementContext& context, const gql::CreateGraph& create) {
  Transaction& transaction = context.transaction();
  const std::string name = resolve(context, create.name);
  const std::optional<GraphType> closed = type_from(context, create.type, false);
  const GraphType* type = closed ? &*closed : nullptr;
  const IfExists if_exists = policy_of(create.if_exists);
  if (create.copy_of) {
    const std::string source = resolve_existing(context, *create.copy_of);
    if (!about(create.name, [&] { return transaction.should_create_graph(name, if_exists); })) return no_table();
    if (context.virtual_definition(source)) {
      transaction.copy_graph(name, type, *context.graph(source), if_exists, context.work);
    } else {
      about(create.name, [&] { transaction.copy_graph(name, type, source, if_exists, context.work); });
    }
  } else {
    about(create.name, [&] { transaction.create_graph(name, type, if_exists, context.work); });
  }
  return no_table();
}

Result perform(StatementContext& context, const gql::CreateGraphType& create) {
  Transaction& transaction = context.transaction();
  const GraphType type = type_from(context, create.type, true).value();
  about(create.name, [&] {
    transaction.create_graph_type(resolve(context, create.name), type, policy_of(create.if_exists), context.work);
  });
  return no_table();
}

Result perform(StatementContext& context, const gql::CreateProcedure& create) {
  refuse_built_in(create.name);
  Transaction& transaction = context.transaction();
  about(create.name, [&] {
    transaction.create_procedure(create.name.text, create.source, policy_of(create.if_exists), context.work);
  });
  return no_table();
}

Result perform(StatementContext& context, const gql::DropProcedure& drop) {
  refuse_built_in(drop.name);
  Transaction& transaction = context.transaction();
  about(drop.name, [&] {
    transaction.drop_procedure(drop.name.text, drop.if_exists ? IfMissing::Ignore : IfMissing::Fail, context.work);
  });
  return no_table();
}

Result perform(StatementContext& context, const gql::Drop& drop) {
  Transaction& transaction = context.transaction();
  const std::string name = resolve(context, drop.name);
  const IfMissing if_missing = drop.if_exists ? IfMissing::Ignore : IfMissing::Fail;
  about(drop.name, [&] {
    switch (drop.what) {
      case gql::Drop::What::Schema:
        return transaction.drop_schema(name, if_missing, context.work);
      case gql::Drop::What::Graph:
        return transaction.drop_graph(name, if_missing, context.work);
      case gql::Drop::What::GraphType:
        return transaction.drop_graph_type(name, if_missing, context.work);
    }
  });
  return no_table();
}

Result perform(StatementContext& context, const gql::Show& show) {
  switch (show.what) {
    case gql::Show::What::Schemas:
      return report_schemas(*context.catalog());
    case gql::Show::What::Graphs:
      return report_graphs(*context.catalog());
    case gql::Show::What::GraphTypes:
      return report_graph_types(*context.catalog());
    case gql::Show::What::Tables:
      return report_tables(context.graph()->schema());
    case gql::Show::What::Indexes:
      return report_indexes(context.graph()->schema());
    case gql::Show::What::Functions:
      return report_functions();
    case gql::Show::What::Procedures:
      return make_table(gql::ProcedureCatalog::listed_columns(), procedures_of(context).list());
    case gql::Show::What::Options:
      return report_options(context.session.settings);
  }
  std::unreachable();
}

Result perform(StatementContext& context, const gql::Describe& describe) {
  if (describe.procedure) {
    return make_table({{"source", TypeId::String}}, {{procedures_of(context).source_of(*describe.procedure)}});
  }
  if (describe.type) return report_element_types(*find_type(context, *describe.type));
  const auto snapshot = context.graph(resolve_existing(context, describe.graph));
  if (!describe.label) return report_properties(snapshot->schema(), std::nullopt);
  return about(*describe.label, [&] { return report_properties(snapshot->schema(), describe.label->text); });
}

}  // namespace sheaf

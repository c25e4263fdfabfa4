#include "session/catalog_statements.h"

#include "session/reports.h"
#include "session/schema_statements.h"

namespace sheaf {
namespace {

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

}  // namespace

Result perform(StatementContext& context, const gql::CreateGraph& create) {
  Transaction& transaction = context.transaction();
  const GraphType* type = std::get_if<GraphType>(&create.type);
  std::shared_ptr<const GraphType> named;
  if (const auto* name = std::get_if<gql::ast::Name>(&create.type)) {
    about(*name, [&] { named = context.catalog()->graph_type(name->text); });
    type = named.get();
  }
  about(create.name,
        [&] { transaction.create_graph(create.name.text, type, policy_of(create.if_exists), context.work); });
  return no_table();
}

Result perform(StatementContext& context, const gql::CreateGraphType& create) {
  Transaction& transaction = context.transaction();
  about(create.name, [&] {
    transaction.create_graph_type(create.name.text, create.type, policy_of(create.if_exists), context.work);
  });
  return no_table();
}

Result perform(StatementContext& context, const gql::DropGraph& drop) {
  Transaction& transaction = context.transaction();
  about(drop.name, [&] {
    transaction.drop_graph(drop.name.text, drop.if_exists ? IfMissing::Ignore : IfMissing::Fail, context.work);
  });
  return no_table();
}

Result perform(StatementContext& context, const gql::DropGraphType& drop) {
  Transaction& transaction = context.transaction();
  about(drop.name, [&] {
    transaction.drop_graph_type(drop.name.text, drop.if_exists ? IfMissing::Ignore : IfMissing::Fail, context.work);
  });
  return no_table();
}

Result perform(StatementContext& context, const gql::Show& show) {
  switch (show.what) {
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
    case gql::Show::What::Options:
      return report_options(context.session.settings);
  }
  std::unreachable();
}

Result perform(StatementContext& context, const gql::Describe& describe) {
  const auto snapshot = describe.graph
                            ? about(*describe.graph, [&] { return context.catalog()->graph(describe.graph->text); })
                            : context.graph();
  if (!describe.label) return report_properties(snapshot->schema(), std::nullopt);
  return about(*describe.label, [&] { return report_properties(snapshot->schema(), describe.label->text); });
}

}  // namespace sheaf

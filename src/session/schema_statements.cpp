#include "session/schema_statements.h"

#include <algorithm>

#include "session/references.h"
#include "session/result_data.h"

namespace sheaf {

Result perform(StatementContext& context, const gql::Alter& alter) {
  Transaction& transaction = context.transaction();
  const std::string name = alter.type ? resolve(context, *alter.type) : resolve(context, alter.graph);
  if (alter.type) {
    about(*alter.type, [&] { std::ignore = context.catalog()->graph_type(name); });
  } else if (alter.graph.kind != gql::ast::GraphExpr::Kind::Current && !context.virtual_definition(name)) {
    about(alter.graph, [&] { std::ignore = context.graph(name); });
  }
  if (alter.new_name) {
    const std::string new_name = resolve(context, *alter.new_name);
    about(*alter.new_name, [&] {
      alter.type ? transaction.rename_graph_type(name, new_name, context.work)
                 : transaction.rename_graph(name, new_name, context.work);
    });
  } else if (alter.type) {
    transaction.alter_graph_type(name, alter.steps, context.work);
  } else {
    transaction.alter_graph(name, alter.steps, context.work);
  }
  return no_table();
}

Result report_indexes(const GraphSchema& schema) {
  std::vector<std::vector<Value>> rows;
  for (const IndexDefinition& index : schema.indexes) {
    std::int64_t tables = 0;
    for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
      tables += std::ranges::count_if(schema.all_tables(kind), [&](TableId table) {
        return std::ranges::contains(schema.table(kind, table).indexes, index.name, &IndexDescription::name);
      });
    }
    const char* kind = index.kind == TypeId::Node ? "node" : "edge";
    rows.push_back({index.name, index.kind == TypeId::Any ? "any" : kind, index.label,
                    List(index.properties.begin(), index.properties.end()), index.unique, tables});
  }
  return make_table({{"name", TypeId::String},
                     {"kind", TypeId::String},
                     {"label", TypeId::String},
                     {"properties", Type::list(TypeId::String)},
                     {"unique", TypeId::Bool},
                     {"tables", TypeId::Int64}},
                    rows);
}

}  // namespace sheaf

#include "session/schema_statements.h"

#include <algorithm>

#include "session/result_data.h"

namespace sheaf {

Result perform(StatementContext& context, const gql::Alter& alter) {
  Transaction& transaction = context.transaction();
  const std::string& name = alter.name ? alter.name->text : context.graph_name;
  if (alter.name) {
    about(*alter.name,
          [&] { alter.is_type ? void(context.catalog()->graph_type(name)) : void(context.catalog()->graph(name)); });
  }
  if (alter.new_name) {
    about(*alter.new_name, [&] {
      alter.is_type ? transaction.rename_graph_type(name, alter.new_name->text, context.work)
                    : transaction.rename_graph(name, alter.new_name->text, context.work);
    });
  } else if (alter.is_type) {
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

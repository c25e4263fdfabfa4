#include "session/copy_statements.h"

#include <fmt/format.h>

#include "expr/evaluator.h"
#include "lake/source.h"
#include "lake/writer.h"
#include "session/query_runner.h"

namespace sheaf {

Result perform(StatementContext& context, const gql::CopyFrom& copy) {
  std::unique_ptr<TableSource> source;
  if (copy.stream) {
    const Parameter& parameter = context.parameters[*copy.stream];
    auto* stream = std::get<ArrowArrayStream*>(parameter.value);
    if (stream == nullptr || stream->release == nullptr) {
      throw Error(status::data_exception, fmt::format("the table ${} has been read already", parameter.name),
                  std::nullopt, "run each COPY in a call of its own");
    }
    source = open_stream(stream, "$" + parameter.name, context.options_of(copy.options));
  } else {
    const Value location = evaluate_constant(*copy.location, context.values());
    std::vector<std::string> patterns;
    for (const Value& path : location.type_id() == TypeId::List ? location.as<List>() : List{location}) {
      patterns.push_back(path_of(path));
    }
    source = open_files(patterns, context.options_of(copy.options));
  }
  const CopyCounts counts = context.transaction().copy(context.graph_name, copy.spec, *source, context.work);
  if (!copy.spec.edges) return make_table({{"loaded", TypeId::Int64}}, {{static_cast<std::int64_t>(counts.loaded)}});
  return make_table({{"loaded", TypeId::Int64}, {"skipped", TypeId::Int64}},
                    {{static_cast<std::int64_t>(counts.loaded), static_cast<std::int64_t>(counts.skipped)}});
}

Result perform(StatementContext& context, const gql::CopyTo& copy) {
  const std::string path = context.path_of(*copy.path);
  PreparedQuery query = prepare_query(context, copy.query.clauses);
  const auto data = run_query(context, query);
  write_table(path, *data->fields, data->chunks, context.options_of(copy.options), context.work);
  return make_table({{"written", TypeId::Int64}}, {{static_cast<std::int64_t>(Result(data).row_count())}});
}

}  // namespace sheaf

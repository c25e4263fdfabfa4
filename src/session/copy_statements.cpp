#include "session/copy_statements.h"

#include <fmt/format.h>

#include "lake/csv.h"
#include "lake/source.h"
#include "lake/writer.h"
#include "session/query_runner.h"
#include "session/table_input.h"

namespace sheaf {
namespace {

void refuse_to_replace_input(const std::string& path, std::span<const std::string> patterns) {
  if (!is_among_files(path, patterns)) return;
  throw Error(status::semantic_error, fmt::format("REJECTS would replace '{}', which is part of the input", path),
              std::nullopt, "give it a path that the input does not match");
}

/// Only the counts that the statement's clauses make possible.
Result report(const CopySpec& spec, const CopyCounts& counts) {
  std::vector<Field> fields;
  std::vector<Value> row;
  const auto add = [&](bool applies, const char* name, std::uint64_t count) {
    if (!applies) return;
    fields.push_back({name, TypeId::Int64});
    row.emplace_back(static_cast<std::int64_t>(count));
  };
  add(true, "loaded", counts.loaded);
  add(spec.on_conflict == OnConflict::Update, "updated", counts.updated);
  add(spec.on_conflict != OnConflict::Error, "unchanged", counts.unchanged);
  add(spec.edges, "skipped", counts.skipped);
  add(spec.on_error != OnError::Fail, "rejected", counts.rejected);
  return make_table(std::move(fields), {row});
}

}  // namespace

Result perform(StatementContext& context, const gql::CopyFrom& copy) {
  const std::unique_ptr<TableSource> source = open_input(context, copy.input);
  mark_csv_keys(*source, copy.spec.key);
  for (const auto& end : {copy.spec.source, copy.spec.destination}) {
    if (end) mark_csv_keys(*source, end->columns);
  }
  const std::string rejects = copy.rejects ? context.path_of(*copy.rejects) : "";
  if (copy.rejects) refuse_to_replace_input(rejects, patterns_of(context, copy.input));
  const CopyCounts counts = context.transaction().copy(context.graph_name, copy.spec, *source, context.work);
  context.session.changes = context.session.changes.value_or(0) + counts.loaded + counts.updated;
  if (copy.rejects) {
    // Before the commit, so that no row is dropped without a trace, and even if empty, so that no old list stays.
    const std::vector<Field> fields{{"file", TypeId::String}, {"line", TypeId::Int64}, {"reason", TypeId::String}};
    write_table(rejects, fields, {&counts.rejects, 1}, {}, context.work);
  }
  return report(copy.spec, counts);
}

Result perform(StatementContext& context, const gql::CopyTo& copy) {
  const std::string path = context.path_of(*copy.path);
  gql::ast::Clauses clauses = copy.query.clauses;
  read_tables(context, clauses);
  PreparedQuery query = prepare_query(context, std::move(clauses));
  const auto data = run_query(context, query);
  write_stored_table(path, *data->fields, data->chunks, context.options_of(copy.options), context.work);
  return make_table({{"written", TypeId::Int64}}, {{static_cast<std::int64_t>(Result(data).row_count())}});
}

}  // namespace sheaf

#include "session/table_input.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "expr/call_names.h"
#include "expr/evaluator.h"
#include "gql/binder.h"
#include "gql/mentions.h"
#include "graph/column_names.h"
#include "lake/source.h"

namespace sheaf {
namespace {

/// The columns that the query can see, named as it spells them. The others cost nothing and may have any type.
std::set<std::pair<std::size_t, std::string>> wanted_columns(const TableSource& source, const gql::FieldUses& uses) {
  std::vector<std::string> names;
  for (const SourceColumn& column : source.columns()) names.push_back(column.name);
  std::set<std::pair<std::size_t, std::string>> wanted;
  std::vector<bool> is_named(names.size());
  for (const gql::ast::Name& field : uses.fields) {
    if (uses.whole && !match_column(field.text, names)) continue;
    const std::size_t column = require_column(field.text, names, source.name(), field.span);
    if (uses.whole && source.columns()[column].role == ColumnRole::Ignored) continue;
    wanted.emplace(column, field.text);
    is_named[column] = true;
  }
  for (std::size_t column = 0; uses.whole && column < names.size(); ++column) {
    if (!is_named[column] && source.columns()[column].role != ColumnRole::Ignored)
      wanted.emplace(column, names[column]);
  }
  return wanted;
}

/// One list, with a record for each row.
VectorPtr as_list(std::vector<Chunk> chunks, const std::vector<Field>& fields, const TableSource& source,
                  const WorkContext& work) {
  std::uint64_t rows = 0;
  for (const Chunk& chunk : chunks) rows += chunk.size;
  if (rows >= no_row) {
    throw Error(status::limit_exceeded, fmt::format("{} has more rows than read() can take", source.name()));
  }
  const MutableVectorPtr records = make_flat(Type::record(fields), static_cast<Row>(rows));
  records->children.resize(fields.size());
  work.parallel_for(fields.size(), [&](std::size_t field, unsigned /*lane*/) {
    std::vector<VectorPtr> parts;
    for (Chunk& chunk : chunks) parts.push_back(std::move(chunk.columns[field]));
    if (parts.empty()) parts.push_back(make_constant(fields[field].type, {}, 0));
    records->children[field] = flatten(parts.size() == 1 ? parts[0] : make_concat(fields[field].type, parts));
  });
  const MutableVectorPtr list = make_flat(Type::list(records->type), 1);
  *list->data<ListRef>() = {.offset = 0, .size = records->size};
  list->children = {records};
  return list;
}

ExprPtr read_table(const StatementContext& context, const gql::ast::Expr& call, const gql::FieldUses& uses) {
  const auto source = open_input(context, gql::bind_read(call, describe_parameters(context.parameters)));
  const auto wanted = wanted_columns(*source, uses);
  std::vector<ColumnRequest> requests;
  for (const auto& [column, name] : wanted) requests.push_back({.column = column, .type = {}});
  const std::unique_ptr<TableScan> scan = source->scan(requests, context.work);
  std::vector<Field> fields;
  for (const auto& [column, name] : wanted) fields.push_back({name, scan->types()[fields.size()]});
  const VectorPtr list = as_list(read_all(*scan, context.work), fields, *source, context.work);
  // To say that it reads the graph keeps it from being folded into a Value.
  const KernelPtr kernel =
      make_kernel({.reads_graph = true}, [list](const KernelCall& rows) { return make_constant(list, rows.size); });
  return std::make_shared<Expr>(Expr{.kind = ExprKind::Call,
                                     .type = list->type,
                                     .name = std::string(call_names::read),
                                     .index = static_cast<std::uint32_t>(call.span.begin),
                                     .value = std::int64_t{list->children[0]->size},
                                     .kernel = kernel,
                                     .span = call.span});
}

}  // namespace

std::vector<std::string> patterns_of(const StatementContext& context, const gql::TableInput& input) {
  if (input.stream) return {};
  const Value location = evaluate_constant(*input.location, context.values());
  if (location.type_id() != TypeId::List) return {path_of(location)};
  std::vector<std::string> patterns;
  for (const Value& path : location.as<List>()) patterns.push_back(path_of(path));
  return patterns;
}

std::unique_ptr<TableSource> open_input(const StatementContext& context, const gql::TableInput& input) {
  if (!input.stream) return open_files(patterns_of(context, input), context.options_of(input.options));
  const Parameter& parameter = context.parameters[*input.stream];
  auto* stream = std::get<ArrowArrayStream*>(parameter.value);
  if (stream == nullptr || stream->release == nullptr) {
    throw Error(status::data_exception, fmt::format("the table ${} has been read already", parameter.name),
                std::nullopt, "pass it again, under another name or in a call of its own");
  }
  return open_stream(stream, "$" + parameter.name, context.options_of(input.options));
}

std::vector<Chunk> read_all(TableScan& scan, const WorkContext& work) {
  std::mutex mutex;
  std::map<std::size_t, Chunk> parts;
  work.parallel_for(work.threads(), [&](std::size_t /*index*/, unsigned /*lane*/) {
    while (std::optional<TableScan::Part> part = scan.next()) {
      const std::scoped_lock lock(mutex);
      if (part->chunk.size != 0) parts.emplace(part->number, std::move(part->chunk));
    }
  });
  std::vector<Chunk> chunks;
  for (auto& [number, chunk] : parts) chunks.push_back(std::move(chunk));
  return chunks;
}

bool read_tables(const StatementContext& context, gql::ast::Clauses& clauses) {
  bool found = false;
  for (auto clause = clauses.begin(); clause != clauses.end(); ++clause) {
    if (auto* call = std::get_if<gql::ast::Call>(&*clause)) found |= read_tables(context, call->body);
    if (auto* composite = std::get_if<gql::ast::Composite>(&*clause)) {
      for (gql::ast::Clauses& arm : composite->arms) found |= read_tables(context, arm);
    }
    auto* loop = std::get_if<gql::ast::For>(&*clause);
    if (loop == nullptr || loop->list->kind != gql::ast::ExprKind::Call || loop->list->name.text != call_names::read) {
      continue;
    }
    loop->table = read_table(context, *loop->list, gql::field_uses({clause + 1, clauses.end()}, loop->variable.text));
    found = true;
  }
  return found;
}

}  // namespace sheaf

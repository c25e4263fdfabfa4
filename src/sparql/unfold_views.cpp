#include "sparql/unfold_views.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "lake/file_system.h"
#include "rdf/characters.h"

namespace sheaf::sparql {
namespace {

ExprPtr substitute(const ExprPtr& expr, std::span<const ExprPtr> columns) {
  return rewrite(expr,
                 [&](const ExprPtr& part) { return part->kind == ExprKind::Column ? columns[part->index] : nullptr; });
}

std::vector<ExprPtr> columns_of(const lake::Table& table) {
  std::vector<ExprPtr> columns;
  for (ColumnId column = 0; column < table.columns().size(); ++column)
    columns.push_back(virt::column_of(table, column));
  return columns;
}

std::vector<std::string> spellings_of(const rdf::SqlName& name) {
  if (name.delimited) return {name.text};
  return {name.text, rdf::upper_case(name.text), rdf::lower_case(name.text)};
}

}  // namespace

const ExprPtr& View::column(const rdf::SqlName& name) const {
  const std::vector<std::size_t> found = rdf::find_name(name, names, folds_only);
  if (found.size() == 1) return columns[found[0]];
  const bool needs_quotes = found.empty() && !name.delimited && !rdf::find_name(name, names).empty();
  throw Error(status::invalid_reference,
              fmt::format("there is {} column '{}'", found.empty() ? "no" : "more than one", name.text), std::nullopt,
              needs_quotes ? "the table is named in double quotes, so a column in mixed case needs them too"
                           : fmt::format("the columns are {}", fmt::join(names, ", ")));
}

View Views::open(const rdf::LogicalTable& logical) {
  if (logical.name.empty()) {
    rdf::SqlSelect select = rdf::parse_sql(logical.query, *this);
    select.distinct = false;  // The triples are a set anyway.
    return view_of(select);
  }
  View view = views_[table(logical.name).number];
  view.folds_only = logical.name.back().delimited;
  return view;
}

std::string Views::locate(std::span<const rdf::SqlName> name) const {
  const rdf::SqlName& own = name.back();
  for (const rdf::SqlName& part : name) {
    if (part.text.contains('/') || part.text == "." || part.text == "..") {
      throw Error(status::invalid_reference, fmt::format("'{}' cannot name a table in a folder", part.text));
    }
  }
  if (std::ranges::contains(options_, "catalog", &Record::value_type::first)) {
    return fmt::format("{}.{}", name.size() > 1 ? name[name.size() - 2].text : folder_, own.text);
  }
  const auto files = lake::FileSystem::of(folder_, options_);
  std::vector<std::string> folders{folder_ + (folder_.ends_with('/') ? "" : "/")};
  if (name.size() > 1) folders.insert(folders.begin(), folders[0] + name[name.size() - 2].text + "/");
  for (const std::string& folder : folders) {
    for (const std::string& spelling : spellings_of(own)) {
      std::string stem = folder + spelling;
      for (const char* extension : {".parquet", ".csv"}) {
        if (files->status(stem + extension)) return stem + extension;
      }
      if (files->is_folder(stem)) return stem;
    }
  }
  if (!own.delimited && files->is_folder(folder_)) {
    const std::string wanted = rdf::lower_case(own.text);
    for (const lake::FileStatus& file : files->list(folder_)) {
      std::string entry = file.location.substr(0, file.location.find('/', folders.back().size()));
      const std::string found = rdf::lower_case(entry.substr(entry.rfind('/') + 1));
      if (entry != file.location ? found == wanted : found == wanted + ".parquet" || found == wanted + ".csv")
        return entry;
    }
  }
  throw Error(status::invalid_reference, fmt::format("there is no table '{}' in '{}'", own.text, folder_), std::nullopt,
              fmt::format("it would be {0}.parquet, {0}.csv or a folder {0}", own.text));
}

rdf::SqlTable Views::table(std::span<const rdf::SqlName> name) {
  const std::string location = locate(name);
  lake::TablePtr& opened = tables_[location];
  if (!opened) opened = lake_.workspace.open({&location, 1}, options_, lake_.work);
  View view{.rows = {.table = opened}, .columns = columns_of(*opened)};
  for (const Field& field : opened->columns()) view.names.push_back(field.name);
  return add(std::move(view));
}

rdf::SqlTable Views::subquery(const rdf::SqlSelect& select) { return add(view_of(select)); }

rdf::SqlTable Views::add(View view) {
  rdf::SqlTable table{.number = views_.size(), .names = view.names};
  for (const ExprPtr& column : view.columns) table.types.push_back(column->type);
  views_.push_back(std::move(view));
  return table;
}

View Views::view_of(const rdf::SqlSelect& select) {
  if (select.sources.size() == 1 && !select.grouped && !select.distinct) {
    const View& source = views_[select.sources[0].table];
    View view{.rows = source.rows, .names = select.names};
    if (select.where) view.rows = where(view.rows, std::array{substitute(select.where, source.columns)});
    for (const ExprPtr& value : select.values) view.columns.push_back(substitute(value, source.columns));
    return view;
  }
  TableKey key(fmt::format("view {} {}", select.grouped, select.distinct));
  for (const rdf::SqlSelect::Source& source : select.sources) {
    key.add(views_[source.table].rows);
    key.add(views_[source.table].columns);
    key.add(std::array{source.condition, make_literal(source.is_optional)});
  }
  for (const rdf::SqlSelect::Aggregate& call : select.aggregates) {
    key.add(fmt::format("{} {}", static_cast<int>(call.kind), call.distinct));
    key.add(call.argument);
  }
  key.add(std::array{select.where, select.having});
  key.add(select.keys);
  key.add(select.values);
  const lake::TablePtr table =
      derive(lake_, key, [&](RowGraph& graph, logical::Query& query) { compute(select, graph, query); });
  return {.rows = {.table = table}, .names = select.names, .columns = columns_of(*table)};
}

void Views::compute(const rdf::SqlSelect& select, RowGraph& graph, logical::Query& query) const {
  std::vector<ExprPtr> columns;
  const auto filter = [&](logical::Clauses& out, const ExprPtr& condition) {
    if (condition) out.emplace_back(logical::Filter{substitute(condition, columns)});
  };
  for (const rdf::SqlSelect::Source& source : select.sources) {
    const View& view = views_[source.table];
    const Place place = graph.add_place(view.rows, "row");
    const std::size_t first = columns.size();
    for (const ExprPtr& column : view.columns) columns.push_back(graph.read(place, column));
    logical::Optional optional;
    logical::Clauses& out = source.is_optional ? optional.body : query.clauses;
    out.emplace_back(logical::Match{.nodes = {{place.slot, {place.table}}}});
    filter(out, source.condition);
    if (!source.is_optional) continue;
    for (ExprPtr& column : std::span(columns).subspan(first)) {
      const Slot slot = graph.add_slot("", column->type);
      out.emplace_back(logical::Let{slot, column});
      column = graph.column(slot);
    }
    query.clauses.emplace_back(std::move(optional));
  }
  filter(query.clauses, select.where);

  if (select.grouped) {
    logical::Aggregate aggregate;
    for (const ExprPtr& key : select.keys)
      aggregate.keys.push_back({graph.add_slot("", key->type), substitute(key, columns)});
    for (const rdf::SqlSelect::Aggregate& call : select.aggregates) {
      aggregate.calls.push_back({graph.add_slot("", call.type), call.kind, call.distinct,
                                 call.argument ? substitute(call.argument, columns) : nullptr});
    }
    for (const logical::Let& key : aggregate.keys) columns.push_back(graph.column(key.slot));
    for (const logical::AggregateCall& call : aggregate.calls) columns.push_back(graph.column(call.slot));
    query.clauses.emplace_back(std::move(aggregate));
    filter(query.clauses, select.having);
  }
  std::vector<ExprPtr> values;
  for (const ExprPtr& value : select.values) {
    values.push_back(value->type == TypeId::Null ? make_null(TypeId::String) : substitute(value, columns));
  }
  if (select.distinct) return output_distinct(graph, query, values);
  for (std::size_t i = 0; i < values.size(); ++i) query.outputs.push_back({select.names[i], values[i]});
}

}  // namespace sheaf::sparql

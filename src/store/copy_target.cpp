#include "store/copy_target.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "vector/builder.h"
#include "vector/exact_value.h"

namespace sheaf {
namespace {

bool is_all_null(const VectorPtr& vector) { return not_null(vector, Selection::all(vector->size)).empty(); }

std::string show_key(const std::vector<std::string>& properties) {
  return properties.empty() ? "no key" : fmt::format("the key ({})", fmt::join(properties, ", "));
}

}  // namespace

CopyTarget::CopyTarget(TableName name, GraphData& graph, const CopyPlan& plan, const TableScan& scan,
                       const LoadContext& load)
    : name_(std::move(name)), graph_(graph), plan_(plan), scan_(scan), load_(load) {
  find_table();
  choose_types();
  if (!plan.edges) choose_key();
}

std::string CopyTarget::describe() const {
  const std::string labels = fmt::format("{}", fmt::join(name_.labels, "&"));
  if (!plan_.edges) return labels.empty() ? "nodes without a label" : labels + " nodes";
  const auto& nodes = graph_.schema.nodes;
  return fmt::format("{} edges from {} to {}", labels, nodes[name_.source].name(), nodes[name_.destination].name());
}

std::optional<std::size_t> CopyTarget::find_property(const std::string& name) const {
  const auto found = std::ranges::find(plan_.properties, name, &PlannedProperty::name);
  return found == plan_.properties.end() ? std::nullopt : std::optional<std::size_t>(found - plan_.properties.begin());
}

void CopyTarget::find_table() {
  std::vector<std::string> names;
  for (const TableId id : graph_.schema.all_tables(kind())) {
    const ElementTable& table = graph_.schema.table(kind(), id);
    if (table.labels != name_.labels) {
      names.push_back(table.name());
    } else if (!plan_.edges || (graph_.schema.edges[id].source == name_.source &&
                                graph_.schema.edges[id].destination == name_.destination)) {
      table_ = id;
      return;
    }
  }
  if (!graph_.schema.closed) return;
  throw Error(status::graph_type_violation, fmt::format("the graph's type has no {}", describe()), std::nullopt,
              suggest_nearest(fmt::format("{}", fmt::join(name_.labels, "&")), names));
}

void CopyTarget::refuse_undeclared(const std::string& property, const std::string& place) const {
  std::vector<std::string> names;
  for (const PropertyColumn& column : graph_.schema.table(kind(), *table_).columns) names.push_back(column.name);
  const std::string hint = suggest_nearest(property, names);
  throw Error(status::graph_type_violation,
              fmt::format("{}the graph's type has no property '{}' for {}", place, property, describe()), std::nullopt,
              hint.empty() ? "list the columns to load with PROPERTIES (...)" : hint);
}

void CopyTarget::choose_types() {
  const ElementTable none;
  const ElementTable& table = table_ ? graph_.schema.table(kind(), *table_) : none;
  const bool closed = graph_.schema.closed;
  for (const PlannedProperty& planned : plan_.properties) {
    Property& property = properties_.emplace_back(scan_.types()[planned.input.request]);
    if (const std::optional<ColumnId> column = table.find_column(planned.name)) {
      const Type& stored = table.columns[*column].type;
      property.type = closed || is_settled(stored) ? stored : common_type(stored, property.type);
    } else if (closed) {
      if (!plan_.routes_rows()) refuse_undeclared(planned.name, "");
      property.rule = Rule::Undeclared;  // The column may be meant for the rows of other tables.
    }
  }
  if (!table_) return;
  for (ColumnId column = 0; column < table.columns.size(); ++column) {
    if (!table.columns[column].not_null) continue;
    const std::optional<std::size_t> property = find_property(table.columns[column].name);
    if (!property) {
      throw Error(status::graph_type_violation,
                  fmt::format("the property '{}' of {} is NOT NULL, but no column gives it", table.columns[column].name,
                              describe()));
    }
    properties_[*property].rule = Rule::Required;
  }
}

void CopyTarget::choose_key() {
  std::vector<std::string> names = plan_.key;
  if (table_) {
    const NodeTable& table = graph_.schema.nodes[*table_];
    names.clear();
    for (const ColumnId column : table.key) names.push_back(table.columns[column].name);
    if (!plan_.key.empty() && !std::ranges::is_permutation(names, plan_.key)) {
      throw Error(status::semantic_error,
                  fmt::format("{} have {}, not {}", describe(), show_key(names), show_key(plan_.key)));
    }
  }
  for (const std::string& name : names) {
    const std::optional<std::size_t> property = find_property(name);
    if (!property) {
      throw Error(status::invalid_reference,
                  fmt::format("{} have {}, but no column gives '{}'", describe(), show_key(names), name));
    }
    if (!can_be_key(properties_[*property].type)) {
      throw Error(status::semantic_error, fmt::format("the key '{}' must have a scalar type, not {}", name,
                                                      properties_[*property].type.to_string()));
    }
    properties_[*property].rule = Rule::Key;
    key_.push_back(*property);
  }
}

StagedRows CopyTarget::stage(const TableScan::Part& part, const Selection& rows) const {
  StagedRows staged{.part = part.number, .rows = load_.scratch.keep(rows)};
  const auto place = [&](Row row) { return scan_.locate(part.number, row) + ": "; };
  for (std::size_t index = 0; index < properties_.size(); ++index) {
    const auto& [type, rule] = properties_[index];
    const auto& [name, input] = plan_.properties[index];
    const VectorPtr& given = part.chunk.columns[input.request];
    const VectorPtr values = input.read_as(part.chunk, rows, type);
    if (rule != Rule::Optional || values != given) {
      const Selection present = not_null(given, rows);
      if (const Selection kept = not_null(values, present); kept.size() < present.size()) {
        const Row row = present.without(kept)[0];
        throw Error(status::invalid_cast, fmt::format("{}{} does not fit {}, the type that it has for {}", place(row),
                                                      input.show(part.chunk, row), type.to_string(), describe()));
      }
      if (rule == Rule::Undeclared && !present.empty()) refuse_undeclared(name, place(present[0]));
      if (rule == Rule::Key && present.size() < rows.size()) {
        throw Error(status::key_violation,
                    fmt::format("{}the key column {} is null", place(rows.without(present)[0]), input.name));
      }
      if (rule == Rule::Required && present.size() < rows.size()) {
        throw Error(status::graph_type_violation, fmt::format("{}{} is null, but it is NOT NULL for {}",
                                                              place(rows.without(present)[0]), input.name, describe()));
      }
    }
    staged.properties.push_back(load_.scratch.keep(compact(values, rows)));
  }
  return staged;
}

void CopyTarget::add(StagedRows rows) {
  first_row_ = std::min(first_row_, {rows.part, rows.rows[0]});
  staged_.push_back(std::move(rows));
}

void CopyTarget::create_table(const NewRows& rows) {
  if (plan_.edges) {
    table_ = graph_.edges.size();
    EdgeTable& table = graph_.schema.edges.emplace_back();
    table.labels = name_.labels;
    table.source = name_.source;
    table.destination = name_.destination;
    add_columns(rows, table, graph_.edges.emplace_back());
  } else {
    table_ = graph_.nodes.size();
    NodeTable& table = graph_.schema.nodes.emplace_back();
    table.labels = name_.labels;
    add_columns(rows, table, graph_.nodes.emplace_back());
    for (const std::size_t property : key_) table.key.push_back(*table.find_column(plan_.properties[property].name));
  }
}

void CopyTarget::report(const RepeatedKey& repeated, Row stored_rows) const {
  const auto locate = [&](Row row) {
    row -= stored_rows;
    auto staged = staged_.begin();
    for (; row >= staged->rows.size(); ++staged) row -= staged->rows.size();
    return scan_.locate(staged->part, staged->rows[row]);
  };
  std::vector<std::string> values;
  for (std::size_t part = 0; part < key_.size(); ++part) {
    values.push_back(fmt::format("{} = {}", plan_.properties[key_[part]].input.name, show_value(repeated.key[part])));
  }
  throw Error(status::key_violation,
              fmt::format("{}: the key {} of {} is {}", locate(repeated.row), fmt::join(values, ", "), describe(),
                          repeated.earlier < stored_rows ? "already stored" : "also at " + locate(repeated.earlier)));
}

Row CopyTarget::write(const std::string& directory) {
  std::ranges::sort(staged_, {}, &StagedRows::part);
  const Row stored_rows = table_ ? graph_.schema.table(kind(), *table_).rows : 0;
  NewRows rows;
  std::vector<LinkPiece> links;
  for (StagedRows& staged : staged_) {
    if (staged.rows.size() >= no_row - stored_rows - rows.count) {
      throw Error(status::limit_exceeded, fmt::format("there can be at most 4,294,967,294 {}", describe()));
    }
    rows.count += staged.rows.size();
    links.push_back(std::move(staged.links));
  }
  for (std::size_t index = 0; index < properties_.size(); ++index) {
    NewColumn column{.name = plan_.properties[index].name, .type = properties_[index].type};
    for (StagedRows& staged : staged_) column.parts.push_back(std::move(staged.properties[index]));
    // An input for several tables has the columns of them all.
    if (!plan_.routes_rows() || !std::ranges::all_of(column.parts, is_all_null))
      rows.columns.push_back(std::move(column));
  }
  if (!table_) create_table(rows);
  if (!plan_.edges && graph_.nodes[*table_].id_space.empty()) graph_.nodes[*table_].id_space = plan_.id_space;
  const Row count = rows.count;
  if (count == 0) return 0;

  SegmentWriter segment(directory, load_.work);
  if (plan_.edges) {
    append_edges(graph_, *table_, std::move(rows), std::move(links), segment, load_);
  } else {
    try {
      append_nodes(graph_, *table_, std::move(rows), segment, load_);
    } catch (const RepeatedKey& repeated) {
      report(repeated, stored_rows);
    }
  }
  segment.finish();
  return count;
}

}  // namespace sheaf

#include "store/copy_target.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "vector/builder.h"
#include "vector/exact_value.h"

namespace sheaf {
namespace {

std::string show_key(const std::vector<std::string>& properties) {
  return properties.empty() ? "no key" : fmt::format("the key ({})", fmt::join(properties, ", "));
}

}  // namespace

StagedRows StagedRows::subset(const Selection& indexes, Scratch& scratch) const {
  const Row count = indexes.size();
  if (count == 0) return {.part = part};
  StagedRows kept{.part = part};
  const Buffer own = scratch.allocate<Row>(count);
  for (Row at = 0; at < count; ++at) own.as<Row>()[at] = rows[indexes[at]];
  kept.rows = Selection::of(own, count);
  for (const VectorPtr& values : properties) kept.properties.push_back(scratch.keep(compact(values, indexes)));
  if (links.count == 0) return kept;
  kept.links = {.links = scratch.allocate<Link>(count), .count = count};
  for (Row at = 0; at < count; ++at) kept.links.links.as<Link>()[at] = links.links.as<Link>()[indexes[at]];
  return kept;
}

CopyTarget::CopyTarget(TableName name, const CopyContext& context)
    : name_(std::move(name)), context_(context), schema_(context.graph.schema()), plan_(context.plan) {
  table_ = find_table(schema_);
  if (!table_ && schema_.closed) refuse_table();
  choose_types();
  if (!plan_.edges) {
    choose_key();
    return;
  }
  for (const std::string& property : plan_.key.properties) key_.push_back(*find_property(property));
}

std::string CopyTarget::describe() const {
  const std::string labels = fmt::format("{}", fmt::join(name_.labels, "&"));
  if (!plan_.edges) return labels.empty() ? "nodes without a label" : labels + " nodes";
  const auto& nodes = schema_.nodes;
  if (name_.undirected) {
    return fmt::format("undirected {} edges between {} and {}", labels, nodes[name_.source].name(),
                       nodes[name_.destination].name());
  }
  return fmt::format("{} edges from {} to {}", labels, nodes[name_.source].name(), nodes[name_.destination].name());
}

std::optional<std::size_t> CopyTarget::find_property(const std::string& name) const {
  const auto found = std::ranges::find(plan_.properties, name, &PlannedProperty::name);
  return found == plan_.properties.end() ? std::nullopt : std::optional<std::size_t>(found - plan_.properties.begin());
}

std::optional<TableId> CopyTarget::find_table(const GraphSchema& schema) const {
  for (const TableId id : schema.all_tables(kind())) {
    if (schema.table(kind(), id).labels != name_.labels) continue;
    if (!plan_.edges) return id;
    const EdgeTable& edges = schema.edges[id];
    if (edges.source == name_.source && edges.destination == name_.destination &&
        edges.undirected == name_.undirected) {
      return id;
    }
  }
  return std::nullopt;
}

void CopyTarget::refuse_table() const {
  std::vector<std::string> names;
  for (const TableId id : schema_.all_tables(kind())) {
    const ElementTable& table = schema_.table(kind(), id);
    if (table.labels != name_.labels) names.push_back(table.name());
  }
  throw Error(status::graph_type_violation, fmt::format("the graph's type has no {}", describe()), std::nullopt,
              suggest_nearest(fmt::format("{}", fmt::join(name_.labels, "&")), names));
}

Error CopyTarget::undeclared(const std::string& property) const {
  std::vector<std::string> names;
  for (const PropertyColumn& column : schema_.table(kind(), *table_).columns) names.push_back(column.name);
  const std::string hint = suggest_nearest(property, names);
  return {status::graph_type_violation,
          fmt::format("the graph's type has no property '{}' for {}", property, describe()), std::nullopt,
          hint.empty() ? "list the columns to load with PROPERTIES (...)" : hint};
}

void CopyTarget::choose_types() {
  const ElementTable none;
  const ElementTable& table = table_ ? schema_.table(kind(), *table_) : none;
  const bool closed = schema_.closed;
  for (const PlannedProperty& planned : plan_.properties) {
    Property& property = properties_.emplace_back(context_.scan.types()[planned.input.request]);
    if (const std::optional<ColumnId> column = table.find_column(planned.name)) {
      const Type& stored = table.columns[*column].type;
      property.type = closed || is_settled(stored) ? stored : common_type(stored, property.type);
    } else if (closed) {
      if (!plan_.routes_rows() || std::ranges::contains(plan_.key.properties, planned.name))
        throw undeclared(planned.name);
      property.rule = Rule::Undeclared;  // The column may be meant for the rows of other tables.
    }
  }
  for (const PropertyColumn& column : table.columns) {
    if (!column.not_null) continue;
    if (const std::optional<std::size_t> property = find_property(column.name)) {
      properties_[*property].rule = Rule::Required;
    } else if (column.default_value.is_null()) {
      lacks_required_ = true;
      if (plan_.on_conflict != OnConflict::Error) continue;
      throw Error(status::graph_type_violation,
                  fmt::format("the property '{}' of {} is NOT NULL, but no column gives it", column.name, describe()));
    }
  }
}

void CopyTarget::choose_key() {
  std::vector<std::string> names = plan_.key.properties;
  if (table_) {
    const NodeTable& table = schema_.nodes[*table_];
    names.clear();
    for (const ColumnId column : table.key) names.push_back(table.columns[column].name);
    if (!plan_.key.empty() && !std::ranges::is_permutation(names, plan_.key.properties)) {
      throw Error(status::semantic_error,
                  fmt::format("{} have {}, not {}", describe(), show_key(names), show_key(plan_.key.properties)));
    }
  }
  if (names.empty() && plan_.on_conflict != OnConflict::Error) {
    throw Error(status::semantic_error, fmt::format("ON CONFLICT needs a key, but {} have none", describe()),
                std::nullopt, table_ ? "" : "name it with KEY");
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

Selection CopyTarget::good_rows(std::size_t property, const TableScan::Part& part, const VectorPtr& values,
                                Selection rows) const {
  const auto& [type, rule] = properties_[property];
  const auto& [name, input] = plan_.properties[property];
  const VectorPtr& given = part.chunk.columns[input.request];
  if (rule == Rule::Optional && values == given) return rows;
  const auto reject = [&](const Selection& bad, const std::function<Error(Row)>& error_of) {
    rows = context_.rejects.remove(part.number, rows, bad, error_of);
  };
  const Selection present = not_null(given, rows);
  const Selection kept = not_null(values, present);
  reject(present.without(kept), [&](Row row) {
    return Error(status::invalid_cast, fmt::format("{} does not fit {}, the type that it has for {}",
                                                   input.show(part.chunk, row), type.to_string(), describe()));
  });
  if (rule == Rule::Undeclared) reject(kept, [&](Row) { return undeclared(name); });
  if (rule == Rule::Key) {
    reject(rows.without(kept),
           [&](Row) { return Error(status::key_violation, fmt::format("the key column {} is null", input.name)); });
  }
  if (rule == Rule::Required) {
    reject(rows.without(kept), [&](Row) {
      return Error(status::graph_type_violation,
                   fmt::format("{} is null, but it is NOT NULL for {}", input.name, describe()));
    });
  }
  return rows;
}

StagedRows CopyTarget::stage(const TableScan::Part& part, Selection rows) const {
  std::vector<VectorPtr> properties;
  for (std::size_t index = 0; index < properties_.size(); ++index) {
    properties.push_back(plan_.properties[index].input.read_as(part.chunk, rows, properties_[index].type));
    rows = good_rows(index, part, properties.back(), rows);
    if (rows.empty()) return {};
  }
  Scratch& scratch = context_.load.scratch;
  for (VectorPtr& values : properties) values = scratch.keep(compact(values, rows));
  return {.part = part.number, .rows = scratch.keep(rows), .properties = std::move(properties)};
}

void CopyTarget::add(StagedRows rows) {
  first_row_ = std::min(first_row_, rows.input_row(0));
  const auto place = std::ranges::upper_bound(staged_, rows.part, {}, &StagedRows::part);
  staged_.insert(place, std::move(rows));
}

}  // namespace sheaf

#include "virtual/declared_model.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "graph/column_names.h"
#include "lake/file_set.h"

namespace sheaf::virt {
namespace {

std::vector<ExprPtr> find_columns(const lake::Table& table, const std::vector<std::string>& wanted) {
  std::vector<std::string> names;
  for (const Field& field : table.columns()) names.push_back(field.name);
  std::vector<ExprPtr> found;
  for (const std::string& name : wanted) {
    found.push_back(column_of(table, static_cast<ColumnId>(require_column(name, names, table.name()))));
  }
  return found;
}

/// How `wanted` spells a column, if it names it.
std::optional<std::string> spelling_in(const std::vector<std::string>& wanted, const lake::Table& table,
                                       ColumnId column) {
  for (const std::string& name : wanted) {
    if (are_alike(name, table.columns()[column].name) && find_columns(table, {name})[0]->index == column) return name;
  }
  return std::nullopt;
}

void add_property(std::vector<Property>& properties, const std::string& name, ExprPtr value, const lake::Table& table) {
  if (name.empty()) {
    throw Error(status::semantic_error, fmt::format("column {} of {} has no name", value->index + 1, table.name()),
                std::nullopt, "list the columns with PROPERTIES (...)");
  }
  if (std::ranges::contains(properties, name, &Property::name)) {
    throw Error(status::semantic_error, fmt::format("two columns would become the property '{}'", name), std::nullopt,
                "rename one with PROPERTIES (column AS name)");
  }
  properties.push_back({.name = name, .value = std::move(value)});
}

std::vector<Property> properties_of(const CopySpec& spec, const lake::Table& table) {
  std::vector<Property> properties;
  if (spec.properties) {
    for (const auto& [column, name] : *spec.properties) {
      add_property(properties, name, find_columns(table, {column})[0], table);
    }
    return properties;
  }
  for (ColumnId column = 0; column < table.columns().size(); ++column) {
    const std::string name = spelling_in(spec.key, table, column).value_or(table.columns()[column].name);
    const auto is_of = [&](const auto& end) { return end && spelling_in(end->columns, table, column); };
    if (!is_of(spec.source) && !is_of(spec.destination))
      add_property(properties, name, column_of(table, column), table);
  }
  return properties;
}

class ModelBuilder {
 public:
  ModelBuilder(const VirtualDefinition& definition, Workspace& workspace, const WorkContext& work)
      : definition_(definition), workspace_(workspace), work_(work), overrides_(definition.tables.size()) {
    for (const VirtualTable& item : definition.tables) tables_.push_back(open(item));
  }

  GraphModel build() {
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      for (const ExprPtr& part : find_columns(*tables_[i], definition_.tables[i].spec.key)) {
        if (part->type.id() == TypeId::Float64) read_as(i, part->name, TypeId::String);  // 1.10 is not 1.1.
      }
    }
    add_tables(false);
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const CopySpec& spec = definition_.tables[i].spec;
      if (spec.source) match_key_types(i, *spec.source, "SOURCE");
      if (spec.destination) match_key_types(i, *spec.destination, "DESTINATION");
    }
    model_.nodes.clear();
    add_tables(false);
    add_tables(true);
    return std::move(model_);
  }

 private:
  void add_tables(bool edges) {
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const CopySpec& spec = definition_.tables[i].spec;
      if (spec.edges == edges) edges ? add_edges(spec, tables_[i]) : add_nodes(spec, tables_[i]);
    }
  }

  /// As COPY does, reads an end as the type of its key, where what was inferred could miss a node. Without `thousands`,
  /// an integer is inferred only from the text that it prints as, and numbers are compared by value, so those can stay.
  void match_key_types(std::size_t item, const EndPointSpec& end, std::string_view clause) {
    const TableSet candidates = tables_for(end, clause);
    for (std::size_t part = 0; part < end.columns.size(); ++part) {
      const ExprPtr found = find_columns(*tables_[item], {end.columns[part]})[0];
      const std::string column = found->name;
      const Type own = found->type;
      std::vector<Type> keys;
      for (const TableId id : candidates) {
        keys.push_back(model_.nodes[id].properties[model_.nodes[id].key[part]].value->type);
      }
      if (std::ranges::contains(keys, TypeId::String, &Type::id)) {
        const bool has_marks =
            std::ranges::contains(definition_.tables[item].options.all(), "thousands", &Record::value_type::first);
        const bool is_safe =
            own.id() == TypeId::String || (own.id() == TypeId::Int64 && !has_marks) || own.id() == TypeId::Null;
        if (!is_safe) read_as(item, column, TypeId::String);
      } else if (own.id() == TypeId::String && keys[0].id() != TypeId::Null && !is_key(item, found->index) &&
                 std::ranges::count(keys, keys[0]) == std::ssize(keys)) {
        read_as(item, column, keys[0]);
      }
    }
  }

  [[nodiscard]] bool is_key(std::size_t item, ColumnId column) const {
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (tables_[i] == tables_[item] && spelling_in(definition_.tables[i].spec.key, *tables_[i], column)) return true;
    }
    return false;
  }

  /// Overrides the inferred type of a CSV column, for every item over the table.
  void read_as(std::size_t item, const std::string& column, const Type& type) {
    const VirtualTable& table = definition_.tables[item];
    Record options = table.options.all();
    if (!table.stream_name.empty() || lake::find_iceberg(table.locations, options) ||
        lake::find_files(table.locations, options).format != InputFormat::Csv) {
      return;
    }
    auto given = std::ranges::find(options, "types", &Record::value_type::first);
    if (given == options.end()) given = options.emplace(given, "types", Record());
    Record types = given->second.is_null() ? Record() : given->second.as<Record>();
    for (const auto& typed : types) {
      if (are_alike(typed.first, column)) return;
    }
    Record columns = overrides_[item];
    if (std::ranges::contains(columns, column, &Record::value_type::first)) return;
    columns.emplace_back(column, type.to_string());
    types.append_range(columns);
    given->second = std::move(types);
    const lake::TablePtr inferred = tables_[item];
    const lake::TablePtr reopened = workspace_.open(table.locations, options, work_);
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (tables_[i] != inferred) continue;
      tables_[i] = reopened;
      overrides_[i] = columns;
    }
  }

  /// Items that name the same files see one version of them.
  lake::TablePtr open(const VirtualTable& item) const {
    if (item.stream_rows) return std::static_pointer_cast<const lake::Table>(item.stream_rows);
    if (!item.stream_name.empty()) {
      throw Error(status::io_error,
                  fmt::format("the rows of {} were not stored, and went with the database that was given them",
                              item.stream_name),
                  std::nullopt, "pass the table again, to CREATE OR REPLACE VIRTUAL GRAPH");
    }
    const Record options = item.options.all();
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const VirtualTable& earlier = definition_.tables[i];
      if (earlier.stream_name.empty() && earlier.locations == item.locations && earlier.options.all() == options) {
        return tables_[i];
      }
    }
    return workspace_.open(item.locations, options, work_);
  }

  void add_nodes(const CopySpec& spec, const lake::TablePtr& table) {
    NodeModel nodes{.labels = spec.labels, .rows = {.table = table}, .properties = properties_of(spec, *table)};
    for (const ExprPtr& part : find_columns(*table, spec.key)) {
      const auto place =
          std::ranges::find_if(nodes.properties,
                               [&](const Property& property) { return property.value->index == part->index; }) -
          nodes.properties.begin();
      if (place == std::ssize(nodes.properties))
        add_property(nodes.properties, spec.key[nodes.key.size()], part, *table);
      nodes.key.push_back(static_cast<ColumnId>(place));
    }
    if (definition_.keep_min && !nodes.key.empty()) {
      for (const Property& property : nodes.properties) nodes.keep_min.push_back(property.value);
    }
    model_.nodes.push_back(std::move(nodes));
  }

  /// The node tables that an end can be in.
  [[nodiscard]] TableSet tables_for(const EndPointSpec& end, std::string_view clause) const {
    std::vector<std::string> labels = end.labels;
    std::ranges::sort(labels);
    const std::string wanted = labels.empty() ? "node" : fmt::format("{} node", fmt::join(labels, "&"));
    TableSet tables;
    std::vector<std::string> known;
    for (TableId id = 0; id < model_.nodes.size(); ++id) {
      known.append_range(model_.nodes[id].labels);
      if (std::ranges::includes(model_.nodes[id].labels, labels)) tables.push_back(id);
    }
    if (tables.empty()) {
      throw Error(status::invalid_reference, fmt::format("the graph has no {}s for {}", wanted, clause), std::nullopt,
                  labels.size() == 1 ? suggest_nearest(labels[0], known) : "");
    }
    const std::size_t parts = end.columns.size();
    std::erase_if(tables, [&](TableId id) { return model_.nodes[id].key.size() != parts; });
    if (tables.empty()) {
      throw Error(status::semantic_error,
                  fmt::format("no {} has a key of {} {}, as {} needs", wanted, parts,
                              parts == 1 ? "property" : "properties", clause),
                  std::nullopt, "give one column for each column in the KEY of the nodes");
    }
    return tables;
  }

  [[nodiscard]] std::vector<EndModel> ends_for(const std::optional<EndPointSpec>& spec, std::string_view clause,
                                               const lake::TablePtr& table) const {
    check(spec.has_value(), "the edges of a virtual graph lack an end point");
    const TableSet candidates = tables_for(*spec, clause);  // NOLINT(bugprone-unchecked-optional-access)
    const std::vector<ExprPtr> child =
        find_columns(*table, spec->columns);  // NOLINT(bugprone-unchecked-optional-access)
    std::vector<EndModel> ends;
    for (const TableId id : candidates) {
      const NodeModel& nodes = model_.nodes[id];
      const auto is_key_part = [&](const ExprPtr& column, ColumnId part) {
        return column->index == nodes.properties[part].value->index;
      };
      if (candidates.size() == 1 && nodes.rows.table == table && std::ranges::equal(child, nodes.key, is_key_part)) {
        return {{.match = EndModel::Match::SameRow, .nodes = id}};
      }
      ends.push_back({.match = EndModel::Match::Key, .nodes = id, .child = child, .rivals = candidates});
      std::erase(ends.back().rivals, id);
    }
    return ends;
  }

  void add_edges(const CopySpec& spec, const lake::TablePtr& table) {
    const std::vector<EndModel> sources = ends_for(spec.source, "SOURCE", table);
    const std::vector<EndModel> destinations = ends_for(spec.destination, "DESTINATION", table);
    const std::vector<Property> properties = properties_of(spec, *table);
    for (const EndModel& source : sources) {
      for (const EndModel& destination : destinations) {
        model_.edges.push_back({.labels = spec.labels,
                                .rows = {.table = table},
                                .properties = properties,
                                .source = source,
                                .destination = destination,
                                .undirected = spec.undirected});
      }
    }
  }

  const VirtualDefinition& definition_;
  Workspace& workspace_;
  const WorkContext& work_;
  // For each of the definition's tables.
  std::vector<lake::TablePtr> tables_;
  std::vector<Record> overrides_;
  GraphModel model_;
};

}  // namespace

GraphModel declared_model(const VirtualDefinition& definition, Workspace& workspace, const WorkContext& work) {
  return ModelBuilder(definition, workspace, work).build();
}

}  // namespace sheaf::virt

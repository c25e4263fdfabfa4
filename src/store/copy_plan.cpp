#include "store/copy_plan.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "graph/column_names.h"
#include "vector/builder.h"
#include "vector/conform.h"
#include "vector/exact_value.h"

namespace sheaf {
namespace {

/// Null if the value would change.
Value convert_or_null(const Value& value, const Type& type) {
  Value converted = convert_value(value, type).value_or(Value());
  // Where some tables have text keys and others integers, '007' must not find the node 7.
  const bool parsed_integer = value.type_id() == TypeId::String && type.is_integer();
  return parsed_integer && converted.to_string() != value.as<std::string>() ? Value() : converted;
}

bool has_labels(const ElementTable& table, const std::vector<std::string>& labels) {
  return std::ranges::includes(table.labels, labels);
}

class Planner {
 public:
  Planner(const GraphVersion& graph, const CopySpec& spec, const TableSource& source)
      : graph_(graph),
        schema_(graph.schema()),
        spec_(spec),
        source_(source),
        columns_(source.columns()),
        is_property_(columns_.size()) {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      names_.push_back(columns_[column].name);
      is_property_[column] = columns_[column].role == ColumnRole::Property || columns_[column].role == ColumnRole::Id;
    }
  }

  CopyPlan plan() {
    plan_.edges = spec_.edges;
    plan_.on_conflict = spec_.on_conflict;
    plan_labels();
    if (spec_.edges) {
      plan_.ends = {plan_end_point(spec_.source, ColumnRole::Source, "SOURCE"),
                    plan_end_point(spec_.destination, ColumnRole::Destination, "DESTINATION")};
    }
    find_tables();
    if (spec_.properties) {
      for (const PropertySpec& property : *spec_.properties)
        add_property(find_column(property.column), property.property);
    } else {
      for (std::size_t column = 0; column < columns_.size(); ++column) {
        if (is_property_[column]) add_property(column, property_name(column));
      }
    }
    if (spec_.edges) {
      plan_edge_key();
    } else {
      plan_node_key();
    }
    return std::move(plan_);
  }

 private:
  [[nodiscard]] std::size_t find_column(const std::string& name) const {
    return require_column(name, names_, source_.name());
  }

  /// As a table spells it, or else the statement's key, or else the input.
  [[nodiscard]] std::string property_name(std::size_t column) const {
    const std::string& own = names_[column];
    const auto stores = [&](const ElementTable* table) { return table->find_column(own).has_value(); };
    if (spec_.from_export || std::ranges::any_of(tables_, stores)) return own;
    const auto is_of_column = [&](const std::string& name) {
      return are_alike(name, own) && match_column(name, names_) == column;
    };
    for (const ElementTable* table : tables_) {
      const auto stored = std::ranges::find_if(table->columns, is_of_column, &PropertyColumn::name);
      if (stored != table->columns.end()) return stored->name;
    }
    const auto in_key = std::ranges::find_if(spec_.key, is_of_column);
    return in_key == spec_.key.end() ? own : *in_key;
  }

  /// The columns with these names, or if there are none, with this role.
  [[nodiscard]] std::vector<std::size_t> find_columns(const std::vector<std::string>& names, ColumnRole role) const {
    std::vector<std::size_t> found;
    for (const std::string& name : names) {
      if (std::ranges::contains(found, find_column(name))) {
        throw Error(status::semantic_error, fmt::format("the column '{}' is named twice in one key", name));
      }
      found.push_back(find_column(name));
    }
    for (std::size_t column = 0; names.empty() && column < columns_.size(); ++column) {
      if (columns_[column].role == role) found.push_back(column);
    }
    return found;
  }

  /// `wanted` has the type of each table that the values may be for; Null for one that takes any.
  InputColumn request(std::size_t column, const std::vector<Type>& wanted) {
    const bool agreed = !wanted.empty() &&
                        (is_settled(wanted[0]) || (wanted[0] == TypeId::Any && !spec_.from_export)) &&
                        std::ranges::count(wanted, wanted[0]) == std::ssize(wanted);
    const std::string& name = columns_[column].name;
    InputColumn input{.name = name.empty() ? fmt::format("column {}", column + 1) : name,
                      .request = plan_.requests.size()};
    plan_.requests.push_back({.column = column, .type = agreed ? std::optional(wanted[0]) : std::nullopt});
    if (!agreed && std::ranges::contains(wanted, TypeId::String, &Type::id)) {
      input.text_request = plan_.requests.size();
      plan_.requests.push_back({.column = column, .type = TypeId::String});
    }
    return input;
  }

  void plan_labels() {
    plan_.labels = spec_.labels;
    const std::vector<std::size_t> columns = find_columns({}, ColumnRole::Label);
    if (columns.size() > 1) throw Error(status::semantic_error, source_.name() + " has more than one label column");
    if (!columns.empty()) {
      plan_.label_column = request(columns[0], {TypeId::String});
    } else if (spec_.labels.empty() && !spec_.from_export) {
      throw Error(status::semantic_error, source_.name() + " has no label column, so COPY must name a label",
                  std::nullopt, spec_.edges ? "write COPY EDGES KNOWS FROM ..." : "write COPY NODES Person FROM ...");
    }
  }

  template <class Predicate>
  [[nodiscard]] TableSet node_tables(Predicate keep) const {
    TableSet tables = schema_.all_tables(TypeId::Node);
    std::erase_if(tables, [&](TableId table) { return !keep(schema_.nodes[table], id_space_of(graph_, table)); });
    return tables;
  }

  /// An id space stands for the tables loaded with it, and for those with such a label that were loaded with none.
  [[nodiscard]] TableSet tables_of_id_space(const std::string& space) const {
    return node_tables([&](const NodeTable& table, const std::string& own) {
      return own.empty() ? table.has_label(space) : own == space;
    });
  }

  PlannedEndPoint plan_end_point(const std::optional<EndPointSpec>& spec, ColumnRole role, std::string_view clause) {
    const std::vector<std::size_t> columns = find_columns(spec ? spec->columns : std::vector<std::string>(), role);
    if (columns.empty()) {
      throw Error(
          status::semantic_error,
          fmt::format("the header of {} does not mark the end points, so COPY needs {}", source_.name(), clause),
          std::nullopt, "write SOURCE Person(src) DESTINATION Person(dst)");
    }
    for (const std::size_t column : columns) is_property_[column] = false;

    const std::string& space = columns_[columns[0]].id_space;
    std::vector<std::string> labels;
    PlannedEndPoint end{.by_row = spec_.from_export};
    if (spec) {
      labels = spec->labels;
      std::ranges::sort(labels);
    } else if (!space.empty()) {
      labels = {space};
      end.tables = tables_of_id_space(space);
    }
    end.nodes = labels.empty() ? "node" : fmt::format("{} node", fmt::join(labels, "&"));
    if (end.tables.empty()) {
      end.tables = node_tables([&](const NodeTable& table, const std::string&) {
        return end.by_row ? table.labels == labels : has_labels(table, labels);
      });
    }
    if (end.tables.empty()) {
      std::vector<std::string> known;
      for (const NodeTable& table : schema_.nodes) known.append_range(table.labels);
      const std::string hint = labels.size() == 1 ? suggest_nearest(labels[0], known) : "";
      throw Error(status::invalid_reference, fmt::format("the graph has no {}s for {}", end.nodes, clause),
                  std::nullopt, hint.empty() ? "load nodes before their edges" : hint);
    }

    if (end.by_row) {
      end.columns.push_back(request(columns[0], {TypeId::Int64}));
      return end;
    }
    const auto& nodes = schema_.nodes;
    std::erase_if(end.tables, [&](TableId table) { return nodes[table].key.size() != columns.size(); });
    if (end.tables.empty()) {
      throw Error(status::semantic_error,
                  fmt::format("no {} has a key of {} {}, as {} needs", end.nodes, columns.size(),
                              columns.size() == 1 ? "property" : "properties", clause),
                  std::nullopt, "give one column for each property in the KEY that the nodes were loaded with");
    }
    const auto is_empty = [&](TableId table) { return nodes[table].live_rows() == 0; };
    if (!std::ranges::all_of(end.tables, is_empty)) std::erase_if(end.tables, is_empty);
    for (std::size_t part = 0; part < columns.size(); ++part) {
      std::vector<Type> wanted;
      for (const TableId table : end.tables) wanted.push_back(nodes[table].columns[nodes[table].key[part]].type);
      end.columns.push_back(request(columns[part], wanted));
    }
    return end;
  }

  void find_tables() {
    const auto fits = [&](const ElementTable& table) {
      return plan_.label_column ? has_labels(table, spec_.labels) : table.labels == spec_.labels;
    };
    const auto& [source, destination] = plan_.ends;
    for (const NodeTable& table : schema_.nodes) {
      if (!spec_.edges && fits(table)) tables_.push_back(&table);
    }
    for (const EdgeTable& table : schema_.edges) {
      const auto joins = [&](TableId from, TableId to) {
        return contains(source.tables, from) && contains(destination.tables, to);
      };
      if (fits(table) && table.undirected == spec_.undirected &&
          (joins(table.source, table.destination) || (table.undirected && joins(table.destination, table.source)))) {
        tables_.push_back(&table);
      }
    }
    may_add_table_ =
        plan_.label_column || tables_.size() < (spec_.edges ? source.tables.size() * destination.tables.size() : 1);
  }

  void add_property(std::size_t column, const std::string& name) {
    if (name.empty()) {
      throw Error(status::semantic_error, fmt::format("column {} of {} has no name", column + 1, source_.name()),
                  std::nullopt, "list the columns to load with PROPERTIES (...)");
    }
    if (std::ranges::contains(plan_.properties, name, &PlannedProperty::name)) {
      throw Error(status::semantic_error, fmt::format("two columns would become the property '{}'", name), std::nullopt,
                  "rename one with PROPERTIES (column AS name)");
    }
    std::vector<Type> wanted;
    bool may_be_new = may_add_table_;
    for (const ElementTable* table : tables_) {
      const std::optional<ColumnId> stored = table->find_column(name);
      if (stored) wanted.push_back(table->columns[*stored].type);
      may_be_new = may_be_new || !stored;
    }
    if (may_be_new && !schema_.closed) wanted.emplace_back(TypeId::Null);
    plan_.properties.push_back({.name = name, .input = request(column, wanted)});
  }

  [[nodiscard]] bool reads(const InputColumn& input, std::size_t column) const {
    return plan_.requests[input.request].column == column;
  }

  [[nodiscard]] const PlannedProperty* property_of(std::size_t column) const {
    const auto found =
        std::ranges::find_if(plan_.properties, [&](const PlannedProperty& one) { return reads(one.input, column); });
    return found == plan_.properties.end() ? nullptr : &*found;
  }

  void add_to_key(std::size_t column) {
    if (property_of(column) == nullptr) add_property(column, property_name(column));
    plan_.key.properties.push_back(property_of(column)->name);
  }

  /// Takes the columns of an end point out of `key`, if they are all there and none is loaded as a property.
  bool take_end_point(const PlannedEndPoint& end, std::vector<std::size_t>& key) const {
    const auto is_of_end = [&](std::size_t column) {
      return property_of(column) == nullptr &&
             std::ranges::any_of(end.columns, [&](const InputColumn& input) { return reads(input, column); });
    };
    return std::ranges::count_if(key, is_of_end) == std::ssize(end.columns) && std::erase_if(key, is_of_end) != 0;
  }

  void plan_edge_key() {
    std::vector<std::size_t> key;
    for (const std::string& name : spec_.key) key.push_back(find_column(name));
    plan_.key.source = take_end_point(plan_.ends[0], key) || spec_.source_in_key;
    plan_.key.destination = take_end_point(plan_.ends[1], key) || spec_.destination_in_key;
    for (const std::size_t column : key) add_to_key(column);
    if (plan_.key.empty() && spec_.on_conflict != OnConflict::Error) {
      throw Error(status::semantic_error, "ON CONFLICT needs a KEY to tell which edges are the same", std::nullopt,
                  "write KEY (SOURCE, DESTINATION), or name one end point or properties");
    }
  }

  void plan_node_key() {
    for (const std::size_t column : find_columns(spec_.key, ColumnRole::Id)) {
      add_to_key(column);
      if (plan_.id_space.empty()) plan_.id_space = columns_[column].id_space;
    }
    if (!plan_.key.empty()) return;
    // The tables say what the key is, and it is kept even if PROPERTIES leaves it out.
    for (const ElementTable* table : tables_) {
      for (const ColumnId key : static_cast<const NodeTable*>(table)->key) {
        const std::string& name = table->columns[key].name;
        if (match_column(name, names_) && !std::ranges::contains(plan_.properties, name, &PlannedProperty::name)) {
          add_property(find_column(name), name);
        }
      }
    }
  }

  const GraphVersion& graph_;
  const GraphSchema& schema_;
  const CopySpec& spec_;
  const TableSource& source_;
  std::span<const SourceColumn> columns_;
  std::vector<std::string> names_;           // Of `columns_`.
  std::vector<bool> is_property_;            // Unless PROPERTIES says otherwise.
  std::vector<const ElementTable*> tables_;  // The existing ones that may get rows.
  bool may_add_table_ = false;
  CopyPlan plan_;
};

}  // namespace

VectorPtr InputColumn::read_as(const Chunk& chunk, const Selection& rows, const Type& type) const {
  const VectorPtr& values = chunk.columns[type.id() == TypeId::String ? text_request.value_or(request) : request];
  if (values->type == type || always_conforms(values->type, type)) return widen(values, rows, type);
  VectorBuilder builder(type);
  rows.for_each([&](std::size_t row) {
    builder.append_nulls(static_cast<Row>(row) - builder.size());
    builder.append(convert_or_null(value_at(*values, static_cast<Row>(row)), type));
  });
  builder.append_nulls(chunk.size - builder.size());
  return builder.finish();
}

std::string InputColumn::show(const Chunk& chunk, Row row) const {
  return fmt::format("{} = {}", name, show_value(value_at(*chunk.columns[request], row)));
}

CopyPlan plan_copy(const GraphVersion& graph, const CopySpec& spec, const TableSource& source) {
  return Planner(graph, spec, source).plan();
}

const std::string& id_space_of(const GraphVersion& graph, TableId table) {
  return graph.stored()->data().nodes[table].id_space;
}

bool is_settled(const Type& type) {
  if (has_list_layout(type.id())) return is_settled(type.element());
  return type.id() != TypeId::Null && type.id() != TypeId::Any &&
         std::ranges::all_of(type.fields(), is_settled, &Field::type);
}

}  // namespace sheaf

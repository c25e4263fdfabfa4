#include "graph/element_functions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "function/records.h"
#include "graph/label_reader.h"
#include "graph/pushdown.h"
#include "graph/table_groups.h"
#include "vector/builder.h"
#include "vector/element_labels.h"

namespace sheaf {
namespace {

constexpr KernelTraits graph_traits{.reads_graph = true};

ElementRows rows_of(const Vector& elements, const TableGroup& group, Row size) {
  return {.ids = elements.data<ElementId>(), .selected = group.rows, .size = size, .consecutive = group.consecutive};
}

/// Where one property is stored in each of some tables.
struct PropertyPlaces {
  TypeId kind;
  Type type;
  std::vector<std::optional<ColumnId>> column_by_table;

  PropertyPlaces(TypeId element_kind, const std::string& name, const TableSet& tables, const GraphSchema& schema)
      : kind(element_kind), column_by_table(tables.empty() ? 0 : tables.back() + 1) {
    for (const TableId id : tables) {
      const ElementTable& table = schema.table(kind, id);
      const auto column = table.find_column(name);
      column_by_table[id] = column;
      if (column) type = common_type(type, table.columns[*column].type);
    }
  }

  [[nodiscard]] std::optional<ColumnId> column_in(TableId table) const {
    return table < column_by_table.size() ? column_by_table[table] : std::nullopt;
  }

  [[nodiscard]] VectorPtr read(const GraphSnapshot& graph, const Vector& elements, const TableGroups& groups,
                               std::size_t selected, Row size) const {
    return unite(groups, selected, size, [&](const TableGroup& group, ColumnId column) {
      return graph.read_column(kind, group.table, column, rows_of(elements, group, size));
    });
  }

  template <class Read>
  [[nodiscard]] VectorPtr unite(const TableGroups& groups, std::size_t selected, Row size, Read read_group) const {
    boost::container::small_vector<Piece, 2> pieces;
    for (const TableGroup& group : groups) {
      const std::optional<ColumnId> column = column_in(group.table);
      if (!column) continue;
      VectorPtr values = read_group(group, *column);
      if (group.rows.size() == selected) return widen(values, group.rows, type);
      pieces.push_back({.rows = group.rows, .vector = std::move(values)});
    }
    return pieces.empty() ? make_constant(type, {}, size) : assemble(type, size, {pieces.data(), pieces.size()});
  }

  [[nodiscard]] VectorPtr read(const GraphSnapshot& graph, const VectorPtr& elements, const Selection& rows,
                               Row size) const {
    const VectorPtr flat = flatten(elements, rows);
    return read(graph, *flat, group_by_table(flat, rows), rows.size(), size);
  }
};

class PropertyKernel final : public Kernel {
 public:
  explicit PropertyKernel(PropertyPlaces places) : places_(std::move(places)) {}
  [[nodiscard]] KernelTraits traits() const override { return graph_traits; }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    return places_.read(*call.graph, call.arguments[0], call.rows, call.size);
  }

 private:
  PropertyPlaces places_;
};

/// The selected values of a flat ANY vector that are in one of its children, at their positions in the ANY vector.
Piece alternative_of(const VectorPtr& any, const Selection& present, std::uint32_t child) {
  const auto* refs = any->data<AnyRef>();
  Selection rows = present.filter([=](std::size_t row) { return refs[row].child == child; });
  Buffer indices = Buffer::of<Row>(any->size);
  rows.for_each([&](std::size_t row) { indices.as<Row>()[row] = refs[row].row; });
  return {.rows = std::move(rows), .vector = make_dictionary(any->children[child], std::move(indices), any->size)};
}

/// `value.name` where only the data tells whether `value` is a node, an edge or something with fields.
class DynamicPropertyKernel final : public Kernel {
 public:
  DynamicPropertyKernel(const std::string& name, const GraphSchema& schema)
      : name_(name),
        of_nodes_(TypeId::Node, name, schema.all_tables(TypeId::Node), schema),
        of_edges_(TypeId::Edge, name, schema.all_tables(TypeId::Edge), schema) {}

  [[nodiscard]] KernelTraits traits() const override { return {.fallible = true, .reads_graph = true}; }

  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const VectorPtr any = flatten(call.arguments[0], call.rows);
    const Selection present = not_null(any, call.rows);
    std::vector<Piece> pieces;
    for (std::uint32_t child = 0; child < any->children.size(); ++child) {
      const auto [rows, values] = alternative_of(any, present, child);
      if (rows.empty()) continue;
      const Type& type = values->type;
      if (type.is_element()) {
        const PropertyPlaces& places = type.id() == TypeId::Node ? of_nodes_ : of_edges_;
        pieces.push_back({.rows = rows, .vector = places.read(*call.graph, values, rows, call.size)});
        continue;
      }
      KernelPtr field;
      try {
        field = bind_field(type, name_).kernel;
      } catch (const Error& error) {
        rows.for_each([&](std::size_t row) { call.errors.add(row, error); });
        continue;
      }
      pieces.push_back({.rows = rows, .vector = field->apply(call.with({&values, 1}, rows))});
    }
    return assemble(TypeId::Any, call.size, pieces);
  }

 private:
  std::string name_;
  PropertyPlaces of_nodes_;
  PropertyPlaces of_edges_;
};

/// A value that depends on an element's table alone. The last of `values` is null.
class TableValueKernel final : public Kernel {
 public:
  explicit TableValueKernel(VectorPtr values) : values_(std::move(values)) {}
  [[nodiscard]] KernelTraits traits() const override { return graph_traits; }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const VectorPtr elements = flatten(call.arguments[0], call.rows);
    Buffer indices = Buffer::of<Row>(call.size);
    call.rows.for_each([&, out = indices.as<Row>(), ids = elements->data<ElementId>()](std::size_t row) {
      out[row] = elements->is_null(row) ? values_->size - 1 : table_of(ids[row]);
    });
    return make_dictionary(values_, std::move(indices), call.size);
  }

 private:
  VectorPtr values_;
};

template <class ValueOf>
ExprPtr make_table_value(std::string name, const Type& type, ExprPtr element, const GraphSchema& schema,
                         ValueOf value_of) {
  if (element->type.id() == TypeId::Null) return make_null(type);
  VectorBuilder builder(type);
  for (const TableId table : schema.all_tables(element->type.id())) builder.append(value_of(table));
  builder.append_nulls(1);
  auto values = std::make_shared<Vector>(*builder.finish());
  values->recurring = true;
  return make_kernel_call(ExprKind::Call, std::move(name), type, std::make_shared<TableValueKernel>(std::move(values)),
                          {std::move(element)});
}

bool has_label_columns(TypeId kind, const TableSet& tables, const GraphSchema& schema) {
  return std::ranges::any_of(tables, [&](TableId id) { return schema.table(kind, id).has_label_columns(); });
}

/// Whether elements have `label` or, without one, all their labels.
class LabelKernel final : public Kernel {
 public:
  LabelKernel(TypeId kind, std::optional<std::string> label, const GraphSchema& schema)
      : reader_(kind, schema), label_(std::move(label)) {}
  [[nodiscard]] KernelTraits traits() const override { return graph_traits; }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const VectorPtr elements = flatten(call.arguments[0], call.rows);
    const TableGroups groups = group_by_table(elements, call.rows);
    return label_ ? reader_.has(*label_, *call.graph, *elements, groups)
                  : reader_.labels(*call.graph, *elements, groups);
  }

 private:
  LabelReader reader_;
  std::optional<std::string> label_;
};

/// The sources and the destinations of edges.
std::array<VectorPtr, 2> read_end_points(const GraphSnapshot& graph, const Vector& edges, const TableGroups& groups) {
  const std::array nodes{make_flat(TypeId::Node, edges.size), make_flat(TypeId::Node, edges.size)};
  Array<Row> sources(edges.size);
  Array<Row> destinations(edges.size);
  for (const TableGroup& group : groups) {
    graph.read_end_points(group.table, rows_of(edges, group, edges.size), sources.data(), destinations.data());
    const EdgeTable& table = graph.schema().edges[group.table];
    group.rows.for_each([&](std::size_t row) {
      nodes[0]->data<ElementId>()[row] = element_id(table.source, sources[row]);
      nodes[1]->data<ElementId>()[row] = element_id(table.destination, destinations[row]);
    });
  }
  for (const MutableVectorPtr& side : nodes) side->validity = edges.validity;
  return {nodes[0], nodes[1]};
}

class EndPointKernel final : public Kernel {
 public:
  explicit EndPointKernel(Direction from) : side_(from == Direction::Forward ? 0 : 1) {}
  [[nodiscard]] KernelTraits traits() const override { return graph_traits; }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    const VectorPtr edges = flatten(call.arguments[0], call.rows);
    return read_end_points(*call.graph, *edges, group_by_table(edges, call.rows))[side_];
  }

 private:
  std::size_t side_;
};

/// Turns references to the nodes or edges of some tables into elements with a child for each property.
class ElementLoader {
 public:
  ElementLoader(TypeId kind, const TableSet& tables, const GraphSchema& schema) {
    std::vector<Field> fields;
    if (kind == TypeId::Edge) fields = {{"_source", TypeId::Node}, {"_destination", TypeId::Node}};
    const auto first_property = static_cast<std::ptrdiff_t>(fields.size());
    std::vector<ElementKind> kinds(tables.empty() ? 0 : tables.back() + 1);
    for (const TableId id : tables) {
      kinds[id].labels = schema.table(kind, id).labels;
      kinds[id].undirected = kind == TypeId::Edge && schema.edges[id].undirected;
      for (const PropertyColumn& column : schema.table(kind, id).columns) {
        if (column.is_label) continue;
        const auto found = std::ranges::find(fields.begin() + first_property, fields.end(), column.name, &Field::name);
        kinds[id].fields.push_back(static_cast<std::uint32_t>(found - fields.begin()));
        if (found != fields.end()) continue;
        properties_.emplace_back(kind, column.name, tables, schema);
        fields.push_back({.name = column.name, .type = properties_.back().type});
      }
    }
    if (has_label_columns(kind, tables, schema)) {
      labels_.emplace(kind, schema);
      fields.push_back(own_labels_field());
    }
    type_ = Type::loaded_element(kind, std::move(fields), std::move(kinds));
  }

  [[nodiscard]] const Type& type() const { return type_; }

  void load(const GraphSnapshot& graph, const VectorPtr& references, const Selection& rows, Vector& loaded) const {
    const TableGroups groups = group_by_table(references, rows);
    if (type_.id() == TypeId::Edge) {
      for (VectorPtr& side : read_end_points(graph, *references, groups)) loaded.children.push_back(std::move(side));
    }
    if (const Pushdown* service = graph.pushdown()) {
      load_together(*service, *references, groups, rows, loaded);
    } else {
      for (const PropertyPlaces& property : properties_) {
        loaded.children.push_back(flatten(property.read(graph, *references, groups, rows.size(), loaded.size), rows));
      }
    }
    if (labels_) loaded.children.push_back(flatten(labels_->labels(graph, *references, groups), rows));
  }

 private:
  /// One request for each table, whatever the number of properties.
  void load_together(const Pushdown& service, const Vector& references, const TableGroups& groups,
                     const Selection& rows, Vector& loaded) const {
    std::vector<std::vector<VectorPtr>> unused;  // By group, the last property first.
    std::vector<ColumnId> columns;
    for (const TableGroup& group : groups) {
      columns.clear();
      for (const PropertyPlaces& property : properties_ | std::views::reverse) {
        if (const std::optional<ColumnId> column = property.column_in(group.table)) columns.push_back(*column);
      }
      unused.push_back(service.read_columns(type_.id(), group.table, columns, rows_of(references, group, loaded.size)));
    }
    const auto take = [&](const TableGroup& group, ColumnId /*column*/) {
      std::vector<VectorPtr>& own = unused[&group - groups.data()];
      VectorPtr values = std::move(own.back());
      own.pop_back();
      return values;
    };
    for (const PropertyPlaces& property : properties_) {
      loaded.children.push_back(flatten(property.unite(groups, rows.size(), loaded.size, take), rows));
    }
  }

  Type type_;
  std::vector<PropertyPlaces> properties_;
  std::optional<LabelReader> labels_;
};

class LoadKernel final : public Kernel {
 public:
  LoadKernel(const TableSet& node_tables, const TableSet& edge_tables, const GraphSchema& schema)
      : nodes_(TypeId::Node, node_tables, schema), edges_(TypeId::Edge, edge_tables, schema) {}

  [[nodiscard]] KernelTraits traits() const override { return graph_traits; }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    return load(*call.graph, call.arguments[0], call.rows);
  }

  [[nodiscard]] Type loaded_type(const Type& type) const {
    if (!may_hold_elements(type) || type.id() == TypeId::Any) return type;
    if (type.is_element()) return loader_of(type).type();
    if (type.id() == TypeId::List) return Type::list(loaded_type(type.element()));
    if (type.id() == TypeId::Path) return Type::path(nodes_.type(), edges_.type());
    if (type.id() == TypeId::Map) {
      return Type::map(loaded_type(type.element().fields()[0].type), loaded_type(type.element().fields()[1].type));
    }
    std::vector<Field> fields(type.fields().begin(), type.fields().end());
    for (Field& field : fields) field.type = loaded_type(field.type);
    return Type::record(std::move(fields));
  }

 private:
  [[nodiscard]] const ElementLoader& loader_of(const Type& type) const {
    return type.id() == TypeId::Node ? nodes_ : edges_;
  }

  [[nodiscard]] VectorPtr load(const GraphSnapshot& graph, const VectorPtr& vector, const Selection& rows) const {
    const Type& type = vector->type;
    if (!may_hold_elements(type)) return vector;
    VectorPtr flat = flatten(vector, rows);
    if (type.id() == TypeId::Any && std::ranges::none_of(flat->children, may_hold_elements, &Vector::type)) return flat;
    if (has_list_layout(type.id()) || type.id() == TypeId::Any) {
      // Children may be shared with other rows and batches. A copy has children in which every row is wanted.
      const Piece piece{.rows = rows, .vector = flat};
      auto loaded = std::make_shared<Vector>(*assemble(type, flat->size, {&piece, 1}));
      loaded->type = loaded_type(type);
      for (VectorPtr& child : loaded->children) child = load(graph, child, Selection::all(child->size));
      return loaded;
    }
    auto loaded = make_flat(loaded_type(type), flat->size, flat->values);
    loaded->validity = flat->validity;
    if (type.is_element()) loader_of(type).load(graph, flat, rows, *loaded);
    for (const VectorPtr& field : flat->children) loaded->children.push_back(load(graph, field, not_null(flat, rows)));
    return loaded;
  }

  ElementLoader nodes_;
  ElementLoader edges_;
};

class ExistingKernel final : public Kernel {
 public:
  explicit ExistingKernel(Span span) : span_(span) {}
  [[nodiscard]] KernelTraits traits() const override { return {.fallible = true, .reads_graph = true}; }
  [[nodiscard]] VectorPtr apply(const KernelCall& call) const override {
    // A copy has children in which every row is wanted.
    VectorBuilder copy(call.arguments[0]->type);
    copy.append(call.arguments[0], call.rows);
    const VectorPtr values = copy.finish();
    require_existing(*call.graph, values, Selection::all(values->size));
    return call.arguments[0];
  }

 private:
  void require_existing(const GraphSnapshot& graph, const VectorPtr& flat, const Selection& rows) const {
    const TypeId id = flat->type.id();
    for (const VectorPtr& child : flat->children) {
      require_existing(graph, child,
                       id == TypeId::Record || id == TypeId::Path ? not_null(flat, rows) : Selection::all(child->size));
    }
    if (!flat->type.is_element()) return;
    for (const TableGroup& group : group_by_table(flat, rows)) {
      if (graph.without_holes(id, group.table, rows_of(*flat, group, flat->size)).size() == group.rows.size()) continue;
      throw Error(status::deleted_element,
                  fmt::format("this reads {} that has been deleted", id == TypeId::Node ? "a node" : "an edge"), span_,
                  "keep what you need with LET before the DELETE");
    }
  }

  Span span_;
};

}  // namespace

bool may_hold_elements(const Type& type) {
  if (has_list_layout(type.id())) return may_hold_elements(type.element());
  if (type.id() == TypeId::Record || type.id() == TypeId::Path)
    return std::ranges::any_of(type.fields(), may_hold_elements, &Field::type);
  return type.id() == TypeId::Any || (type.is_element() && !type.is_loaded_element());
}

ExprPtr make_property(ExprPtr element, const std::string& name, const TableSet& tables, const GraphSchema& schema) {
  const TypeId kind = element->type.id();
  if (kind == TypeId::Null) return element;
  if (kind == TypeId::Any) {
    return make_kernel_call(ExprKind::Property, name, TypeId::Any,
                            std::make_shared<DynamicPropertyKernel>(name, schema), {std::move(element)});
  }
  const PropertyPlaces places(kind, name, tables, schema);
  return make_kernel_call(ExprKind::Property, name, places.type, std::make_shared<PropertyKernel>(places),
                          {std::move(element)});
}

ExprPtr make_in_tables(ExprPtr element, const TableSet& tables, const GraphSchema& schema) {
  // The name tells two such calls apart.
  return make_table_value(fmt::format("in_tables{}", tables), TypeId::Bool, std::move(element), schema,
                          [&](TableId table) { return Value(contains(tables, table)); });
}

ExprPtr make_has_label(ExprPtr element, const std::string& label, const GraphSchema& schema) {
  auto kernel = std::make_shared<LabelKernel>(element->type.id(), label, schema);
  return make_kernel_call(ExprKind::Call, fmt::format("has_label[{}]", label), TypeId::Bool, std::move(kernel),
                          {std::move(element)});
}

ExprPtr make_labels(ExprPtr element, const GraphSchema& schema) {
  const TypeId kind = element->type.id();
  if (element->type.is_element() && has_label_columns(kind, schema.all_tables(kind), schema)) {
    return make_kernel_call(ExprKind::Call, "labels", Type::list(TypeId::String),
                            std::make_shared<LabelKernel>(kind, std::nullopt, schema), {std::move(element)});
  }
  return make_table_value("labels", Type::list(TypeId::String), std::move(element), schema, [&](TableId table) {
    const auto& labels = schema.table(kind, table).labels;
    return Value(List(labels.begin(), labels.end()));
  });
}

ExprPtr make_end_point(ExprPtr edge, Direction from) {
  if (edge->type.id() == TypeId::Null) return make_null(TypeId::Node);
  return make_kernel_call(ExprKind::Call, from == Direction::Forward ? "source" : "destination", TypeId::Node,
                          std::make_shared<EndPointKernel>(from), {std::move(edge)});
}

ExprPtr make_existing(ExprPtr value, Span span) {
  Type type = value->type;
  return make_kernel_call(ExprKind::Call, std::string(existing_call), std::move(type),
                          std::make_shared<ExistingKernel>(span), {std::move(value)}, span);
}

ExprPtr make_loaded(ExprPtr value, const TableSet* tables, const GraphSchema& schema) {
  const Type& type = value->type;
  if (!may_hold_elements(type)) return value;
  const auto tables_of = [&](TypeId kind) {
    if (type.is_element() && type.id() != kind) return TableSet();
    return type.is_element() && tables != nullptr ? *tables : schema.all_tables(kind);
  };
  auto kernel = std::make_shared<LoadKernel>(tables_of(TypeId::Node), tables_of(TypeId::Edge), schema);
  Type loaded = kernel->loaded_type(type);
  return make_kernel_call(ExprKind::Call, "load", std::move(loaded), std::move(kernel), {std::move(value)});
}

}  // namespace sheaf

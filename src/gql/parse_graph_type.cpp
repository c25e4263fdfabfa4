#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "base/check.h"
#include "gql/limits.h"
#include "gql/parse_catalog.h"

namespace sheaf::gql {
namespace {

/// A node type, an edge type or an edge type's end point, as written.
struct Declaration {
  std::vector<ast::Name> names;  ///< Its type name and its alias.
  NodeType content;
  Span span;
};

struct EdgeDeclaration {
  Declaration edge;
  Declaration source;
  Declaration destination;
  bool undirected = false;
};

[[noreturn]] void refuse(std::string message, Span span, std::string hint = {}) {
  throw Error(status::semantic_error, std::move(message), span, std::move(hint));
}

bool is_storable(const Type& type) {
  if (type.id() == TypeId::List || type.id() == TypeId::Map) return is_storable(type.element());
  if (type.id() == TypeId::Record) return std::ranges::all_of(type.fields(), is_storable, &Field::type);
  return !type.is_element() && type.id() != TypeId::Path && std::ranges::all_of(type.members(), is_storable);
}

void check_limits(const Declaration& declaration, TypeId kind) {
  const bool node = kind == TypeId::Node;
  const NodeType& type = declaration.content;
  if (type.key_labels)
    (node ? limits::node_key_labels : limits::edge_key_labels).check(type.key_labels->size(), declaration.span);
  (node ? limits::node_labels : limits::edge_labels).check(type.labels.size(), declaration.span);
  (node ? limits::node_properties : limits::edge_properties).check(type.properties.size(), declaration.span);
}

bool are_same_properties(const std::vector<PropertyType>& one, const std::vector<PropertyType>& other) {
  return std::ranges::is_permutation(
      one, other, [](const PropertyType& a, const PropertyType& b) { return a.name == b.name && a.type == b.type; });
}

/// Types that differ only in their properties share a table, in which a property that one of them lacks is optional.
void merge_properties(std::vector<PropertyType>& merged, const std::vector<PropertyType>& added, Span span) {
  for (PropertyType& property : merged) {
    const auto twin = std::ranges::find(added, property.name, &PropertyType::name);
    if (twin != added.end() && twin->type != property.type) {
      refuse(fmt::format("another type with the same labels declares '{}' as {}", property.name,
                         property.type.to_string()),
             span, "declare it with one type, such as ANY");
    }
    property.not_null = property.not_null && twin != added.end() && twin->not_null;
    if (twin == added.end() || twin->default_value != property.default_value) property.default_value = {};
  }
  for (const PropertyType& property : added) {
    if (!std::ranges::contains(merged, property.name, &PropertyType::name))
      merged.emplace_back(property.name, property.type);
  }
  limits::items.check(merged.size(), span);
}

void set_primary_key(NodeType& type, const std::vector<ast::Name>& key) {
  if (!type.primary_key.empty()) {
    refuse("a node type has only one primary key", key[0].span, "for several properties write PRIMARY KEY (a, b)");
  }
  for (const ast::Name& name : key) {
    const auto property = std::ranges::find(type.properties, name.text, &PropertyType::name);
    if (property == type.properties.end()) {
      refuse(fmt::format("the key '{}' is not a property of this type", name.text), name.span);
    }
    if (std::ranges::contains(type.primary_key, name.text)) {
      refuse(fmt::format("'{}' is in the key twice", name.text), name.span);
    }
    if (property->type.is_nested()) refuse(fmt::format("a key cannot be {}", property->type.to_string()), name.span);
    property->not_null = true;
    type.primary_key.push_back(name.text);
  }
}

void parse_primary_key(Cursor& in, NodeType& type) {
  if (!in.accept("PRIMARY KEY")) return;
  in.expect("(");
  std::vector<ast::Name> key;
  do {
    key.push_back(in.name("a property name"));
  } while (in.accept(","));
  in.expect(")");
  set_primary_key(type, key);
}

/// Takes NOT NULL and DEFAULT, in either order.
void parse_constraints(Cursor& in, PropertyType& property) {
  property.not_null |= in.accept("NOT NULL");
  const std::size_t begin = in.offset();
  if (!in.accept("DEFAULT")) return;
  const Value value = parse_default(in);
  property.default_value = alter::fit_default(value, property.name, property.type, in.since(begin));
  property.not_null |= in.accept("NOT NULL");
}

void parse_property_type(Cursor& in, NodeType& type) {
  const Span span = in.peek().span();
  limits::items.check(type.properties.size() + 1, span);
  PropertyType property = parse_property_declaration(in);
  if (std::ranges::contains(type.properties, property.name, &PropertyType::name)) {
    refuse(fmt::format("property '{}' is declared twice", property.name), span);
  }
  type.properties.push_back(std::move(property));
  if (in.accept("PRIMARY KEY")) {
    set_primary_key(type, {{.text = type.properties.back().name, .span = span}});
    parse_constraints(in, type.properties.back());
  }
}

bool at_label_phrase(const Cursor& in) { return in.at_any({":", "IS", "LABEL", "LABELS"}); }
bool at_filler(const Cursor& in) { return at_label_phrase(in) || in.at_any({"{", "=>", "IMPLIES"}); }

std::vector<std::string> parse_label_phrase(Cursor& in) {
  if (!at_label_phrase(in)) return {};
  in.next();
  return parse_label_set(in);
}

void parse_filler(Cursor& in, Declaration& declaration) {
  NodeType& type = declaration.content;
  type.labels = parse_label_phrase(in);
  if (in.accept_any({"=>", "IMPLIES"})) {
    type.key_labels = std::exchange(type.labels, {});
    std::ranges::set_union(*type.key_labels, parse_label_phrase(in), std::back_inserter(type.labels));
  }
  if (in.accept("{") && !in.accept("}")) {
    do {
      if (in.at("PRIMARY KEY")) {
        parse_primary_key(in, type);
      } else {
        parse_property_type(in, type);
      }
    } while (in.accept(","));
    in.expect("}");
  }
  parse_primary_key(in, type);
}

Declaration parse_node_pattern(Cursor& in) {
  const std::size_t begin = in.offset();
  Declaration node;
  in.expect("(");
  if (in.at_name() && !at_filler(in)) node.names.push_back(in.name("an alias"));
  parse_filler(in, node);
  in.expect(")");
  parse_primary_key(in, node.content);
  node.span = in.since(begin);
  return node;
}

/// A type that has a name and no labels takes its name as its label.
void give_name(Declaration& declaration, const std::optional<ast::Name>& name) {
  if (!name) return;
  declaration.names.push_back(*name);
  if (declaration.content.labels.empty()) declaration.content.labels = {name->text};
}

std::optional<ast::Name> parse_type_name(Cursor& in) {
  in.accept("TYPE");
  if (!in.at_name() || at_filler(in)) return std::nullopt;
  return in.name("a type name");
}

Declaration parse_alias(Cursor& in) {
  Declaration alias;
  alias.span = alias.names.emplace_back(in.name("a node type")).span;
  return alias;
}

class GraphTypeParser {
 public:
  explicit GraphTypeParser(Cursor& in) : in_(in) {}

  GraphType parse() {
    do {
      limits::items.check(nodes_.size() + edges_.size() + 1, in_.peek().span());
      parse_element_type();
    } while (in_.accept(","));

    GraphType type;
    for (const EdgeDeclaration& edge : edges_) add_edge(type, edge);
    for (Declaration& node : nodes_) type.nodes.push_back(std::move(node.content));
    return type;
  }

 private:
  void parse_element_type() {
    if (in_.accept_any({"NODE", "VERTEX"})) {
      parse_node_type();
    } else if (in_.at_any({"DIRECTED", "UNDIRECTED", "EDGE", "RELATIONSHIP"})) {
      parse_edge_type();
    } else if (in_.at("(")) {
      Declaration node = parse_node_pattern(in_);
      if (in_.at_any({"-", "<", "~"})) {
        edges_.push_back(parse_edge_pattern(std::move(node)));
      } else {
        add_node(std::move(node));
      }
    } else {
      in_.fail("a node or edge type such as (:Person {name STRING})");
    }
  }

  void parse_node_type() {
    const std::size_t begin = in_.offset();
    const auto name = parse_type_name(in_);
    Declaration node;
    if (in_.at("(")) {
      node = parse_node_pattern(in_);
    } else {
      if (!name && !at_filler(in_)) in_.fail("a name, labels or properties");
      parse_filler(in_, node);
      if (in_.accept("AS")) node.names.push_back(in_.name("an alias"));
      parse_primary_key(in_, node.content);
    }
    node.span = in_.since(begin);
    give_name(node, name);
    add_node(std::move(node));
  }

  void parse_edge_type() {
    const Span kind = in_.peek().span();
    const bool directed = in_.accept("DIRECTED");
    const bool undirected = !directed && in_.accept("UNDIRECTED");
    if (!in_.accept_any({"EDGE", "RELATIONSHIP"})) in_.fail("EDGE");
    const auto name = parse_type_name(in_);
    edges_.push_back(in_.at("(") ? parse_edge_pattern(parse_node_pattern(in_)) : parse_edge_phrase(undirected));
    give_name(edges_.back().edge, name);
    if (edges_.back().undirected ? directed : undirected) {
      refuse(fmt::format("this edge type is written with {} arrow", directed ? "no" : "an"), kind);
    }
  }

  EdgeDeclaration parse_edge_pattern(Declaration first) {
    const std::size_t begin = in_.offset();
    EdgeDeclaration result;
    result.undirected = in_.accept_arrow("~[");
    const bool leftwards = !result.undirected && in_.accept("<");
    if (!result.undirected && !in_.accept_arrow("-[")) in_.fail("'-[' or '~['");
    parse_filler(in_, result.edge);
    const std::string_view directed_end = leftwards ? "]-" : "]->";
    const std::string_view end = result.undirected ? "]~" : directed_end;
    if (!in_.accept_arrow(end)) in_.fail(fmt::format("'{}'", end));
    result.edge.span = in_.since(begin);
    result.source = std::move(first);
    result.destination = parse_node_pattern(in_);
    if (leftwards) std::swap(result.source, result.destination);
    return result;
  }

  /// `undirected` says what TO means.
  EdgeDeclaration parse_edge_phrase(bool undirected) {
    const std::size_t begin = in_.offset();
    EdgeDeclaration result;
    parse_filler(in_, result.edge);
    in_.expect("CONNECTING (");
    result.source = parse_alias(in_);
    const bool leftwards = in_.at_arrow("<-");
    result.undirected = in_.at("~") || (undirected && in_.at("TO"));
    if (!in_.accept_arrow("<-") && !in_.accept_arrow("->") && !in_.accept_any({"~", "TO"}))
      in_.fail("TO, '->', '<-' or '~'");
    result.destination = parse_alias(in_);
    in_.expect(")");
    result.edge.span = in_.since(begin);
    if (leftwards) std::swap(result.source, result.destination);
    return result;
  }

  [[nodiscard]] std::optional<std::size_t> find_by_name(const std::string& name) const {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (std::ranges::contains(nodes_[i].names, name, &ast::Name::text)) return i;
    }
    return std::nullopt;
  }

  template <class Test>
  [[nodiscard]] std::optional<std::size_t> find_node(Test test) const {
    const auto found = std::ranges::find_if(nodes_, test, &Declaration::content);
    return found == nodes_.end() ? std::nullopt : std::optional<std::size_t>(found - nodes_.begin());
  }

  [[nodiscard]] std::optional<std::size_t> find_by_all_labels(const std::vector<std::string>& labels) const {
    return find_node([&](const NodeType& type) { return type.labels == labels; });
  }

  [[nodiscard]] std::optional<std::size_t> find_by_key_labels(const std::vector<std::string>& labels) const {
    return find_node([&](const NodeType& type) { return type.key_labels == labels; });
  }

  [[nodiscard]] std::optional<std::size_t> find_by_labels(const std::vector<std::string>& labels) const {
    return find_by_all_labels(labels).or_else([&] { return find_by_key_labels(labels); });
  }

  std::size_t add_node(Declaration node) {
    check_limits(node, TypeId::Node);
    const NodeType& added = node.content;
    if (added.key_labels && find_by_key_labels(*added.key_labels))
      refuse("another node type has the same key labels", node.span);
    for (const ast::Name& name : node.names) {
      if (find_by_name(name.text)) refuse(fmt::format("another node type is called '{}'", name.text), name.span);
    }
    const std::optional<std::size_t> twin = find_by_all_labels(added.labels);
    if (!twin) {
      nodes_.push_back(std::move(node));
      return nodes_.size() - 1;
    }
    NodeType& merged = nodes_[*twin].content;
    if (added.key_labels || merged.key_labels || added.primary_key != merged.primary_key ||
        are_same_properties(added.properties, merged.properties)) {
      refuse("another node type has the same labels", node.span);
    }
    merge_properties(merged.properties, added.properties, node.span);
    nodes_[*twin].names.append_range(node.names);
    return *twin;
  }

  /// An end point names a node type, or repeats its labels. Labels that no node type has declare one.
  std::size_t resolve(const Declaration& end) {
    const bool has_content = !end.content.labels.empty() || !end.content.properties.empty();
    if (!has_content && !end.names.empty()) {
      const ast::Name& name = end.names.front();
      if (const auto found = find_by_name(name.text).or_else([&] { return find_by_labels({name.text}); }))
        return *found;
      std::vector<std::string> known;
      for (const Declaration& node : nodes_) {
        for (const ast::Name& other : node.names) known.push_back(other.text);
        if (node.content.labels.size() == 1) known.push_back(node.content.labels.front());
      }
      throw Error(status::invalid_reference, fmt::format("unknown node type '{}'", name.text), name.span,
                  suggest_nearest(name.text, known));
    }
    const auto found = find_by_labels(end.content.labels).or_else([&] {
      return end.content.key_labels ? find_by_key_labels(*end.content.key_labels) : std::nullopt;
    });
    if (!found) return add_node(end);
    const auto& properties = end.content.properties;
    if (!properties.empty() && !are_same_properties(properties, nodes_[*found].content.properties)) {
      refuse("the node type with these labels has other properties", end.span, "an end point needs only the labels");
    }
    return *found;
  }

  void add_edge(GraphType& type, const EdgeDeclaration& declared) {
    check_limits(declared.edge, TypeId::Edge);
    const NodeType& content = declared.edge.content;
    if (!content.primary_key.empty()) throw_unsupported("primary keys on edge types", declared.edge.span);
    EdgeType edge{.labels = content.labels,
                  .properties = content.properties,
                  .source = resolve(declared.source),
                  .destination = resolve(declared.destination),
                  .undirected = declared.undirected,
                  .key_labels = content.key_labels};
    if (edge.undirected && edge.source > edge.destination) std::swap(edge.source, edge.destination);
    for (EdgeType& other : type.edges) {
      if (other.source != edge.source || other.destination != edge.destination || other.undirected != edge.undirected ||
          other.labels != edge.labels) {
        continue;
      }
      if (edge.key_labels || other.key_labels || are_same_properties(edge.properties, other.properties)) {
        refuse("another edge type has the same labels and end points", declared.edge.span);
      }
      return merge_properties(other.properties, edge.properties, declared.edge.span);
    }
    type.edges.push_back(std::move(edge));
  }

  Cursor& in_;
  std::vector<Declaration> nodes_;
  std::vector<EdgeDeclaration> edges_;
};

}  // namespace

PropertyType parse_property_declaration(Cursor& in) {
  const ast::Name name = in.name("a property name");
  if (in.at(":")) in.fail("a type", "write the type after a space or '::', as in {name :: STRING}");
  const ValueType value = parse_value_type(in);
  if (!is_storable(value.type)) refuse(fmt::format("a property cannot be {}", value.type.to_string()), name.span);
  PropertyType property{.name = name.text, .type = value.type, .not_null = value.not_null};
  parse_constraints(in, property);
  return property;
}

GraphType parse_element_types(Cursor& in) { return GraphTypeParser(in).parse(); }

GraphType parse_graph_type(Cursor& in) {
  in.expect("{");
  GraphType type = in.at("}") ? GraphType{} : parse_element_types(in);
  in.expect("}");
  return type;
}

}  // namespace sheaf::gql

// The property graph of an R2RML mapping: a subject is a node, a class a label, and a triple a property or an edge.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "expr/try_cast.h"
#include "rdf/mint.h"
#include "rdf/r2rml.h"
#include "session/rdf_graph.h"
#include "sparql/unfold_quads.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

using namespace sparql;  // NOLINT(google-build-using-namespace)
using rdf::Shape;

constexpr const char* iri_property = "iri";

std::string local_name_of(const Shape& constant) { return std::string(rdf::local_name(constant.pieces[0])); }

ExprPtr identifier_of(const Shape& term) {
  return term.type().is_blank() ? rdf::make_mint({"_:", ""}, {term.text()}, false, nullptr) : term.text();
}

std::optional<TypeId> family_of(std::string_view xsd_type) {
  static const std::map<std::string_view, TypeId> families{{"boolean", TypeId::Bool},
                                                           {"integer", TypeId::Int64},
                                                           {"long", TypeId::Int64},
                                                           {"int", TypeId::Int64},
                                                           {"short", TypeId::Int64},
                                                           {"byte", TypeId::Int64},
                                                           {"double", TypeId::Float64},
                                                           {"float", TypeId::Float64},
                                                           {"date", TypeId::Date},
                                                           {"decimal", TypeId::Decimal},
                                                           {"nonNegativeInteger", TypeId::Int64},
                                                           {"positiveInteger", TypeId::Int64}};
  const auto found = families.find(xsd_type);
  return found == families.end() ? std::nullopt : std::optional(found->second);
}

ExprPtr value_of(const Shape& term) {
  if (!term.type().is_literal()) return identifier_of(term);
  const bool is_bare = term.values.size() == 1 && term.pieces[0].empty() && term.pieces[1].empty();
  if (is_bare && term.header == rdf::natural_header(term.values[0]->type)) return term.values[0];
  if (ExprPtr native = term.native()) return native;
  const std::optional<TypeId> family = family_of(term.type().xsd_type());
  if (!family) return term.text();
  return make_try_cast(term.text(), *family == TypeId::Decimal ? Type::decimal(76, 30) : Type(*family), std::nullopt);
}

/// A label or a property that some rows give their subjects.
struct Attribute {
  std::string name;
  bool is_label = false;
  const Rule* rule = nullptr;
  ExprPtr value;
};

/// The triples maps whose subjects may be the same. They make one node table.
struct Group {
  std::vector<const Rule*> subjects;
  std::vector<Attribute> attributes;
  Relation rows;  ///< Of the nodes, with nulls left in.
  Shape shape;    ///< Of their terms, over `rows`.

  [[nodiscard]] bool may_hold(const Shape& term) const {
    return std::ranges::any_of(subjects,
                               [&](const Rule* rule) { return rdf::may_be_same(rule->terms[subject_at], term); });
  }
  [[nodiscard]] bool is_read_from(const Relation& relation, const Shape& term) const {
    return same_relation(rows, relation) && rdf::same_shape(shape, term);
  }
};

bool same_subjects(const Rule& left, const Rule& right) {
  return same_relation(left.rows, right.rows) && rdf::same_shape(left.terms[subject_at], right.terms[subject_at]);
}

bool same_column(const Attribute& left, const Attribute& right) {
  return left.name == right.name && left.is_label == right.is_label;
}

class ModelMaker {
 public:
  explicit ModelMaker(const MappedGraph& mapped) : lake_(mapped.lake), rules_(mapped.rules) {
    for (Rule& rule : rules_) {
      if (!rule.terms[predicate_at].is_constant()) {
        throw Error(
            status::not_supported,
            fmt::format("GQL cannot read this graph: the triples map {} takes a predicate from a column", rule.map),
            std::nullopt, "query it with SPARQL");
      }
      // All graphs count as one, but a row without a graph makes no triple.
      std::vector<ExprPtr> has_graph;
      for (const ExprPtr& value : rule.terms[graph_at].values) require_value(rule.rows, value, has_graph);
      rule.rows = where(rule.rows, has_graph);
      rule.terms[graph_at] = Shape::constant(rdf::TermView(rdf::default_graph));
      add_subjects(rule);
    }
    // A triples map without triples of its own may still be referred to.
    for (const Rule& subject : mapped.subjects) {
      if (!std::ranges::contains(rules_, subject.map, &Rule::map)) add_subjects(subject);
    }
  }

  virt::GraphModel make() {
    std::map<std::string, std::vector<Rule>> links;
    for (const Rule& rule : rules_) {
      if (sort_out(rule)) links[rule.terms[predicate_at].pieces[0]].push_back(rule);
    }
    for (Group& group : groups_) model_.nodes.push_back(nodes_of(group));
    for (const auto& [predicate, rules] : links) add_edges(std::string(rdf::local_name(predicate)), rules);
    return std::move(model_);
  }

 private:
  void add_subjects(const Rule& rule) {
    Group joined;
    std::erase_if(groups_, [&](const Group& group) {
      if (!group.may_hold(rule.terms[subject_at])) return false;
      joined.subjects.append_range(group.subjects);
      return true;
    });
    if (std::ranges::none_of(joined.subjects, [&](const Rule* known) { return same_subjects(*known, rule); })) {
      joined.subjects.push_back(&rule);
    }
    groups_.push_back(std::move(joined));
  }

  /// Records the rule's label or property, if it has one. Returns whether it may make edges.
  bool sort_out(const Rule& rule) {
    const auto& [subject, predicate, object, graph] = rule.terms;
    if (rule.reference) return true;
    Group& group = *std::ranges::find_if(groups_, [&](const Group& one) { return one.may_hold(subject); });
    if (predicate.pieces[0] == rdf::rdf_type && object.is_constant() && object.type().is_iri()) {
      group.attributes.push_back({local_name_of(object), true, &rule, make_literal(true)});
      return false;
    }
    const bool links = std::ranges::any_of(groups_, [&](const Group& one) { return one.may_hold(object); });
    const bool is_any_iri = object.type().is_iri() && !object.is_constant() && object.pieces[0].empty();
    if (links && !is_any_iri) return true;
    std::string name = local_name_of(predicate);
    const auto clashes = [&](const Attribute& other) {
      return !other.is_label && other.name == name && other.rule->terms[predicate_at].pieces != predicate.pieces;
    };
    if (name == iri_property || std::ranges::any_of(group.attributes, clashes)) name = predicate.pieces[0];
    group.attributes.push_back({std::move(name), false, &rule, value_of(object)});
    return links;
  }

  virt::NodeModel nodes_of(Group& group) {
    // A table that only links subjects does not make nodes where another describes them.
    const auto only_links = [&](const Rule* rule) {
      return std::ranges::none_of(group.attributes,
                                  [&](const Attribute& one) { return same_subjects(*one.rule, *rule); }) &&
             std::ranges::none_of(rules_, [&](const Rule& other) {
               return other.reference && same_relation(other.reference->parent, rule->rows) &&
                      rdf::same_shape(other.terms[object_at], rule->terms[subject_at]);
             });
    };
    if (!group.attributes.empty()) std::erase_if(group.subjects, only_links);
    group.rows = group.subjects[0]->rows;
    group.shape = group.subjects[0]->terms[subject_at];

    std::vector<Attribute> columns;
    bool is_plain = group.subjects.size() == 1;
    for (const Attribute& attribute : group.attributes) {
      const auto known =
          std::ranges::find_if(columns, [&](const Attribute& one) { return same_column(one, attribute); });
      if (known == columns.end()) {
        columns.push_back(attribute);
      } else {
        is_plain &= same_expr(*known->value, *attribute.value);
      }
    }
    if (!is_plain || !lake_.is_unique(group.rows, group.shape.identified().values)) gather(group, columns);

    std::vector<ExprPtr> has_subject;
    for (const ExprPtr& value : group.shape.values) require_value(group.rows, value, has_subject);
    virt::NodeModel nodes{
        .rows = where(group.rows, has_subject), .properties = {{iri_property, identifier_of(group.shape)}}, .key = {0}};
    for (const Attribute& column : columns) {
      if (column.is_label && column.value->kind == ExprKind::Constant) {
        nodes.labels.push_back(column.name);
      } else {
        nodes.properties.push_back({column.name, column.value, column.is_label});
      }
    }
    std::ranges::sort(nodes.labels);
    return nodes;
  }

  /// Moves the group to a derived table with a row for each subject. A property that some subject has several values of
  /// becomes a sorted list.
  void gather(Group& group, std::vector<Attribute>& columns) const {
    std::vector<Shape> shapes;
    for (const Rule* rule : group.subjects) shapes.push_back(rule->terms[subject_at].identified());
    rdf::make_alike(shapes);
    if (shapes[0].is_constant()) std::ranges::transform(shapes, shapes.begin(), &Shape::as_text);
    const auto keys = static_cast<ColumnId>(shapes[0].values.size());
    const lake::TablePtr lists = lists_of(group, shapes, columns);

    TableKey key("subjects");
    key.add(Relation{.table = lists});
    const lake::TablePtr table = derive(lake_, key, [&](RowGraph& graph, logical::Query& query) {
      const Place place = graph.add_place({.table = lists}, "subject");
      query.clauses.emplace_back(logical::Match{.nodes = {{place.slot, {place.table}}}});
      for (ColumnId column = 0; column < lists->columns().size(); ++column) {
        ExprPtr value = graph.read(place, virt::column_of(*lists, column));
        if (column >= keys) value = has_several(*lists, column) ? sorted_or_null(value) : make_call("head", {value});
        query.outputs.push_back({"", value});
      }
    });
    group.rows = {.table = table};
    group.shape = shapes[0];
    ColumnId next = 0;
    for (ExprPtr& value : group.shape.values) value = virt::column_of(*table, next++);
    for (Attribute& column : columns) {
      const ColumnId place = next++;
      if (!column.is_label || table->bounds(place).nulls != 0) column.value = virt::column_of(*table, place);
    }
  }

  static ExprPtr sorted_or_null(const ExprPtr& list) {
    return make_form(ExprKind::Case, {make_call("=", {make_call("size", {list}), make_literal(0)}),
                                      make_null(list->type), make_call("list_sort", {list})});
  }

  static bool has_several(const lake::Table& table, ColumnId column) {
    constexpr Row step = 4096;
    for (Row begin = 0; begin < table.rows(); begin += std::min(step, table.rows() - begin)) {
      const VectorPtr lists = flatten(table.read_once(column, {begin, begin + std::min(step, table.rows() - begin)}));
      for (Row row = 0; row < lists->size; ++row) {
        if (!lists->is_null(row) && lists->data<ListRef>()[row].size > 1) return true;
      }
    }
    return false;
  }

  /// For each subject, the values of `shapes` and then the distinct values of each column.
  [[nodiscard]] lake::TablePtr lists_of(const Group& group, std::span<const Shape> shapes,
                                        std::span<const Attribute> columns) const {
    std::vector<Type> types(columns.size());
    const auto place_of = [&](const Attribute& attribute) {
      return static_cast<std::size_t>(
          std::ranges::find_if(columns, [&](const Attribute& one) { return same_column(one, attribute); }) -
          columns.begin());
    };
    for (const Attribute& attribute : group.attributes) {
      types[place_of(attribute)] = common_type(types[place_of(attribute)], attribute.value->type);
    }
    // A table is read once more for each further value that it has for one column.
    const std::size_t keys = shapes[0].values.size();
    std::vector<std::pair<Relation, std::vector<ExprPtr>>> reads;
    TableKey key("subject lists");
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      std::vector<ExprPtr> blank = shapes[i].values;
      std::vector<ExprPtr> has_subject;
      for (const ExprPtr& value : blank) require_value(group.subjects[i]->rows, value, has_subject);
      for (const Type& type : types) blank.push_back(make_null(type));
      const Relation rows = where(group.subjects[i]->rows, has_subject);
      const std::size_t first = reads.size();
      reads.emplace_back(rows, blank);
      std::vector<std::size_t> counts(columns.size());
      for (const Attribute& attribute : group.attributes) {
        if (!same_subjects(*attribute.rule, *group.subjects[i])) continue;
        const std::size_t column = place_of(attribute);
        const std::size_t read = first + counts[column]++;
        if (read == reads.size()) reads.emplace_back(rows, blank);
        reads[read].second[keys + column] = make_cast(attribute.value, types[column]);
      }
    }
    for (const auto& [rows, values] : reads) {
      key.add(rows);
      key.add(values);
    }
    return derive(lake_, key, [&](RowGraph& graph, logical::Query& query) {
      std::vector<logical::SetOperation::Arm> arms;
      for (const auto& [rows, values] : reads) {
        const Place place = graph.add_place(rows, "row");
        logical::SetOperation::Arm& arm = arms.emplace_back();
        arm.body.emplace_back(logical::Match{.nodes = {{place.slot, {place.table}}}});
        for (const ExprPtr& value : values) arm.values.push_back(graph.read(place, value));
      }
      logical::Aggregate aggregate;
      for (const ExprPtr& value : append_union(graph, query.clauses, std::move(arms))) {
        const bool is_key = aggregate.keys.size() < keys;
        const Slot slot =
            graph.add_slot("", is_key ? value->type : aggregate_type(AggregateKind::CollectList, value->type));
        if (is_key) aggregate.keys.push_back({slot, value});
        if (!is_key) aggregate.calls.push_back({slot, AggregateKind::CollectList, true, value});
        query.outputs.push_back({"", graph.column(slot)});
      }
      query.clauses.emplace_back(std::move(aggregate));
    });
  }

  /// Finds the node of a group that is `term`, which is over `rows`.
  [[nodiscard]] virt::EndModel end_at(TableId nodes, const Relation& rows, const Shape& term) const {
    const Group& group = groups_[nodes];
    if (group.is_read_from(rows, term)) return {.nodes = nodes};
    Shape child = term.identified();
    Shape parent = group.shape.identified();
    if (child.header != parent.header) {
      child = child.as_dynamic();
      parent = parent.as_dynamic();
    } else if (!rdf::are_alike(child, parent)) {
      child = child.as_text();
      parent = parent.as_text();
    }
    return {.match = virt::EndModel::Match::Every, .nodes = nodes, .child = child.values, .parent = parent.values};
  }

  void add_edges(const std::string& label, std::span<const Rule> rules) {
    std::vector<std::string> reasons;
    for (Arm& arm : distinct_arms(lake_, rules, every_quad, reasons)) {
      const auto is_parent = [&](const Group& group) {
        return group.is_read_from(arm.rule.reference->parent, arm.rule.terms[object_at]);
      };
      if (arm.rule.reference && std::ranges::none_of(groups_, is_parent))
        arm = listed_arm(lake_, {&arm.rule, 1}, every_quad, Listing::RawValues);
      for (TableId from = 0; from < groups_.size(); ++from) {
        if (!groups_[from].may_hold(arm.rule.terms[subject_at])) continue;
        for (TableId to = 0; to < groups_.size(); ++to) {
          if (arm.rule.reference ? is_parent(groups_[to]) : groups_[to].may_hold(arm.rule.terms[object_at])) {
            add_edges(label, arm, from, to);
          }
        }
      }
    }
  }

  void add_edges(const std::string& label, const Arm& arm, TableId from, TableId to) {
    const Rule& rule = arm.rule;
    model_.edges.push_back(
        {.labels = {label},
         .rows = rule.rows,
         .source = end_at(from, rule.rows, rule.terms[subject_at]),
         .destination = rule.reference ? parent_end(arm, to) : end_at(to, rule.rows, rule.terms[object_at])});
  }

  const Lake& lake_;
  std::vector<Rule> rules_;
  std::vector<Group> groups_;
  virt::GraphModel model_;
};

}  // namespace

virt::GraphModel property_graph_model(const VirtualDefinition& definition, virt::Workspace& workspace,
                                      const WorkContext& work) {
  const MappedGraph mapped(definition, workspace, work);
  return ModelMaker(mapped).make();
}

}  // namespace sheaf

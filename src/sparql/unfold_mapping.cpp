#include "sparql/unfold_mapping.h"

#include <fmt/format.h>

#include <algorithm>

#include "lake/file_system.h"
#include "rdf/mint.h"
#include "sparql/unfold_views.h"

namespace sheaf::sparql {
namespace {

using rdf::Shape;

std::string read_file(const std::string& location, const Record& options) {
  constexpr std::uint64_t largest = std::uint64_t{64} << 20U;
  const auto files = lake::FileSystem::of(location, location.contains("://") ? options : Record());
  const std::optional<lake::FileStatus> file = files->status(location);
  if (!file) throw Error(status::io_error, fmt::format("there is no mapping file '{}'", location));
  if (file->size > largest)
    throw Error(status::limit_exceeded, fmt::format("the mapping '{}' is over 64 MB", location));
  if (file->size == 0) throw Error(status::syntax_error, fmt::format("the mapping '{}' is an empty file", location));
  std::string text(file->size, '\0');
  files->open(*file)->read(0, text.size(), text.data());
  return text;
}

/// Null if it is not there.
Value take_option(Record& options, std::string_view name, TypeId type) {
  const auto found = std::ranges::find(options, name, &Record::value_type::first);
  if (found == options.end()) return {};
  Value value = std::move(found->second);
  options.erase(found);
  if (value.type_id() != type) {
    throw Error(status::invalid_value_type, fmt::format("the option `{}` must be a {}", name, Type(type).to_string()));
  }
  return value;
}

/// Gives the two sides of a join condition one family.
void make_comparable(ExprPtr& child, ExprPtr& parent) {
  child = child->type.is_numeric() ? child : rdf::make_mintable(child);
  parent = parent->type.is_numeric() ? parent : rdf::make_mintable(parent);
  if (child->type.id() == parent->type.id()) return;
  const bool are_numbers = child->type.is_numeric() && parent->type.is_numeric();
  const bool has_float = child->type == TypeId::Float64 || parent->type == TypeId::Float64;
  for (ExprPtr* side : {&child, &parent}) {
    if (!are_numbers) {
      *side = Shape::natural(*side).text();
    } else if (has_float) {
      *side = make_cast(*side, TypeId::Float64);
    } else if ((*side)->type == TypeId::Int64) {
      *side = make_cast(*side, Type::decimal(20, 0));
    }
  }
}

/// A blank node belongs to one graph, so in a named graph its label starts with that graph's.
Shape within_graph(const Shape& term, const Shape& graph) {
  if (!term.type().is_blank() || (graph.is_constant() && graph.constant_term() == rdf::default_graph)) return term;
  const ExprPtr named = rdf::make_mint({"", "\x1F"}, {graph.text()}, false, nullptr);
  const ExprPtr is_default = rdf::same_term(graph, Shape::constant(rdf::TermView(rdf::default_graph)));
  const ExprPtr scope = make_form(ExprKind::Case, {is_default, make_literal(""), named});
  return Shape::of(term.header, rdf::make_mint({"", "", ""}, {scope, term.text()}, false, nullptr));
}

class RuleMaker {
 public:
  RuleMaker(MappedGraph& graph, const rdf::Mapping& mapping, bool checks_literals, bool keeps_min)
      : graph_(graph), mapping_(mapping), checks_literals_(checks_literals), keeps_min_(keeps_min) {}

  void open(const rdf::TriplesMap& map, Views& views) {
    const auto earlier = std::span(mapping_.maps).first(views_.size());
    const auto same = std::ranges::find(earlier, map.table, &rdf::TriplesMap::table);
    views_.push_back(same == earlier.end() ? views.open(map.table) : views_[same - earlier.begin()]);
    graph_.subjects.push_back(
        {.map = map.name, .rows = views_.back().rows, .terms = {shape(map.subject, views_.back())}});
  }

  void add_rules(std::size_t index) {
    const rdf::TriplesMap& map = mapping_.maps[index];
    const View& view = views_[index];
    std::vector<Shape> subject_graphs;
    for (const rdf::TermMap& graph : map.graphs) subject_graphs.push_back(shape(graph, view));
    for (const rdf::PredicateObjectMap& property : map.properties) {
      std::vector<Shape> graphs = subject_graphs;
      for (const rdf::TermMap& graph : property.graphs) graphs.push_back(shape(graph, view));
      if (graphs.empty()) graphs.push_back(Shape::constant(rdf::TermView(rdf::default_graph)));
      for (const rdf::TermMap& predicate : property.predicates) {
        Rule rule = graph_.subjects[index];
        rule.terms[predicate_at] = shape(predicate, view);
        for (const rdf::TermMap& object : property.objects) {
          rule.terms[object_at] = shape(object, view);
          add(rule, graphs);
        }
        for (const rdf::ReferencingObjectMap& reference : property.references) {
          add(referencing(rule, index, reference), graphs);
        }
      }
    }
  }

 private:
  void add(const Rule& rule, std::span<const Shape> graphs) {
    constexpr std::size_t most_rules = 100'000;
    if (graph_.rules.size() + graphs.size() > most_rules) {
      throw Error(status::limit_exceeded,
                  fmt::format("the mapping has more than {} ways to make a triple", most_rules));
    }
    for (const Shape& graph : graphs) {
      Rule& added = graph_.rules.emplace_back(rule);
      added.terms[graph_at] = graph;
      added.terms[subject_at] = within_graph(rule.terms[subject_at], graph);
      if (rule.reference && !graph.is_constant() && rule.terms[object_at].type().is_blank()) {
        throw Error(status::not_supported, "a reference to blank nodes cannot have a graph that depends on the row");
      }
      added.terms[object_at] = within_graph(rule.terms[object_at], graph);
    }
  }

  [[nodiscard]] Rule referencing(Rule rule, std::size_t child, const rdf::ReferencingObjectMap& map) const {
    const View& parent = views_[map.parent];
    const rdf::TriplesMap& parent_map = mapping_.maps[map.parent];
    if (map.conditions.empty()) {
      const bool is_same_table = parent_map.table == mapping_.maps[child].table ||
                                 (same_relation(parent.rows, rule.rows) && parent.names == views_[child].names);
      if (!is_same_table) {
        throw Error(status::semantic_error,
                    fmt::format("its reference to {}, which has another logical table, needs a join condition",
                                parent_map.name));
      }
      rule.terms[object_at] = shape(parent_map.subject, views_[child]);
      return rule;
    }
    rule.terms[object_at] = graph_.subjects[map.parent].terms[subject_at];
    Reference reference{.parent = parent.rows, .keeps_min = keeps_min_};
    for (const rdf::JoinCondition& condition : map.conditions) {
      make_comparable(reference.child_keys.emplace_back(views_[child].column(condition.child)),
                      reference.parent_keys.emplace_back(parent.column(condition.parent)));
    }
    rule.reference = std::move(reference);
    return rule;
  }

  [[nodiscard]] Shape shape(const rdf::TermMap& map, const View& view) const {
    if (map.header.empty()) return Shape::natural(view.column(map.columns[0]));
    Shape made{.header = map.header, .pieces = map.pieces};
    for (const rdf::SqlName& name : map.columns) made.values.push_back(rdf::make_mintable(view.column(name)));
    if (map.source == rdf::TermMap::Source::Constant) return made;
    if (made.type().is_iri()) {
      made.escapes = map.source == rdf::TermMap::Source::Template;
      return absolute(std::move(made));
    }
    if (map.source == rdf::TermMap::Source::Column && made.type().xsd_type() == "boolean") made = as_truth(made);
    if (checks_literals_ && made.type().is_literal() && !made.native()) {
      return Shape::of(made.header, rdf::make_well_typed(made.text(), made.header));
    }
    return made;
  }

  /// Many databases have no truth values but 0 and 1, whose canonical forms are `false` and `true`.
  static Shape as_truth(const Shape& shape) {
    const ExprPtr& value = shape.values[0];
    if (!value->type.is_integer()) return shape;
    const auto is = [&](int number) { return make_call("=", {value, make_literal(number)}); };
    return Shape::of(shape.header, make_form(ExprKind::Case, {is(0), make_literal("false"), is(1), make_literal("true"),
                                                              shape.text()}));
  }

  /// Most templates show by themselves that all of their IRIs are valid, and whether those need the base.
  [[nodiscard]] Shape absolute(Shape made) const {
    if (made.escapes && std::ranges::all_of(made.pieces, rdf::has_iri_characters)) {
      if (rdf::has_scheme(made.pieces[0])) return made;
      const auto has_colon = [](const std::string& piece) { return piece.contains(':'); };
      if (!mapping_.base.empty() && std::ranges::none_of(made.pieces, has_colon)) {
        made.pieces[0].insert(0, mapping_.base);
        return made;
      }
    }
    return Shape::of(made.header, rdf::make_absolute_iri(made.text(), mapping_.base));
  }

  MappedGraph& graph_;
  const rdf::Mapping& mapping_;
  bool checks_literals_;
  bool keeps_min_;
  std::vector<View> views_;
};

}  // namespace

MappedGraph::MappedGraph(const VirtualDefinition& definition, virt::Workspace& workspace, const WorkContext& work)
    : lake{workspace, work} {
  check(definition.r2rml.has_value(), "a virtual graph without a mapping");
  const R2rmlSource& source = *definition.r2rml;
  Record options = source.options.all();
  const Value base = take_option(options, "base", TypeId::String);
  const bool checks_literals = take_option(options, "strict_literals", TypeId::Bool) == Value(true);
  rdf::Mapping mapping = rdf::parse_mapping(read_file(source.mapping, options), source.mapping);
  if (!base.is_null()) mapping.base = base.as<std::string>();
  if (!mapping.base.empty() && (!rdf::has_scheme(mapping.base) || !rdf::has_iri_characters(mapping.base))) {
    throw Error(status::semantic_error, fmt::format("the base '{}' is not an absolute IRI", mapping.base));
  }

  Views views(lake, source.tables, std::move(options));
  RuleMaker maker(*this, mapping, checks_literals, definition.keep_min);
  const auto for_each_map = [&](const std::function<void(std::size_t)>& body) {
    for (std::size_t index = 0; index < mapping.maps.size(); ++index) {
      try {
        body(index);
      } catch (const Error& error) {
        if (error.ends_statement()) throw;
        throw Error(error.gqlstatus(), fmt::format("the triples map {}: {}", mapping.maps[index].name, error.message()),
                    std::nullopt, error.hint());
      }
    }
  };
  for_each_map([&](std::size_t index) { maker.open(mapping.maps[index], views); });
  for_each_map([&](std::size_t index) { maker.add_rules(index); });
}

}  // namespace sheaf::sparql

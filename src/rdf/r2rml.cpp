#include "rdf/r2rml.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "rdf/turtle.h"

namespace sheaf::rdf {
namespace {

/// The start of R2RML's own encoded IRIs.
constexpr std::string_view rr = "<http://www.w3.org/ns/r2rml#";

constexpr auto vocabulary = std::to_array<std::string_view>({"child",
                                                             "class",
                                                             "column",
                                                             "constant",
                                                             "datatype",
                                                             "graph",
                                                             "graphMap",
                                                             "inverseExpression",
                                                             "joinCondition",
                                                             "language",
                                                             "logicalTable",
                                                             "object",
                                                             "objectMap",
                                                             "parent",
                                                             "parentTriplesMap",
                                                             "predicate",
                                                             "predicateMap",
                                                             "predicateObjectMap",
                                                             "sqlQuery",
                                                             "sqlVersion",
                                                             "subject",
                                                             "subjectMap",
                                                             "tableName",
                                                             "template",
                                                             "termType"});

enum class Position : std::uint8_t { Subject, Predicate, Object, Graph };
constexpr std::array<std::string_view, 4> position_names{"subject", "predicate", "object", "graph"};

std::string_view name_of(Position position) { return position_names[static_cast<std::size_t>(position)]; }
std::string_view property_of(const Triple& triple) { return std::string_view(triple.predicate).substr(rr.size()); }

TermMap constant_map(TermView term) { return {.header = Term(term.header()), .pieces = {std::string(term.text())}}; }

/// Resources are passed as the triple that has them as its object, which knows a line.
class MappingReader {
 public:
  MappingReader(const TurtleDocument& document, std::string_view file) : file_(file) {
    for (const Triple& triple : document.triples) {
      const bool is_ours = triple.predicate.starts_with(rr);
      const std::string_view property = is_ours ? property_of(triple) : "";
      if (is_ours && !std::ranges::contains(vocabulary, property)) {
        fail(triple, fmt::format("R2RML has no property rr:{}", property));
      }
      if (is_ours) {
        auto& known = properties_[{triple.subject, property}];
        const auto is_repeated = [&](const Triple* other) { return other->object == triple.object; };
        if (std::ranges::none_of(known, is_repeated)) known.push_back(&triple);
      }
      const bool marks_map = property == "logicalTable" || property == "subjectMap" || property == "subject" ||
                             property == "predicateObjectMap" ||
                             (triple.predicate == iri(rdf_type) && triple.object == Term(rr) + "TriplesMap");
      if (marks_map && places_.emplace(triple.subject, roots_.size()).second) {
        roots_.push_back({.object = triple.subject, .line = triple.line});
      }
    }
  }

  [[nodiscard]] std::vector<TriplesMap> read() const {
    std::vector<TriplesMap> maps;
    maps.reserve(roots_.size());
    for (const Triple& root : roots_) maps.push_back(triples_map(root));
    return maps;
  }

 private:
  using Triples = std::span<const Triple* const>;

  [[noreturn]] void fail(const Triple& at, std::string_view message) const {
    throw Error(status::semantic_error, fmt::format("'{}', line {}: {}", file_, at.line, message));
  }

  [[nodiscard]] Triples all(const Triple& resource, std::string_view property) const {
    const auto found = properties_.find({resource.object, property});
    return found == properties_.end() ? Triples() : Triples(found->second);
  }

  [[nodiscard]] const Triple* at_most_one(const Triple& resource, std::string_view property) const {
    const Triples found = all(resource, property);
    if (found.size() > 1) fail(*found[1], fmt::format("there is more than one rr:{}", property));
    return found.empty() ? nullptr : found[0];
  }

  [[nodiscard]] const Triple& one(const Triple& resource, std::string_view property, std::string_view owner) const {
    const Triple* found = at_most_one(resource, property);
    if (found == nullptr) fail(resource, fmt::format("{} needs an rr:{}", owner, property));
    return *found;
  }

  [[nodiscard]] std::string_view string_of(const Triple& triple) const {
    const TermView value(triple.object);
    if (!value.is_literal()) fail(triple, fmt::format("rr:{} must be a string", property_of(triple)));
    return value.text();
  }

  [[nodiscard]] std::string_view iri_of(const Triple& triple) const {
    const TermView value(triple.object);
    if (!value.is_iri() || !has_scheme(value.text())) {
      fail(triple, fmt::format("rr:{} must be an absolute IRI here", property_of(triple)));
    }
    return value.text();
  }

  [[nodiscard]] SqlName column_name(const Triple& at, std::string_view text) const {
    const std::optional<SqlName> name = parse_column_name(text);
    if (!name) fail(at, fmt::format("'{}' is not the name of a column", text));
    return *name;
  }

  [[nodiscard]] LogicalTable logical_table(const Triple& map) const {
    const Triple& table = one(map, "logicalTable", "a triples map");
    const Triple* name = at_most_one(table, "tableName");
    const Triple* query = at_most_one(table, "sqlQuery");
    if ((name == nullptr) == (query == nullptr))
      fail(table, "a logical table needs either rr:tableName or rr:sqlQuery");
    for (const Triple* version : all(table, "sqlVersion")) static_cast<void>(iri_of(*version));
    if (query != nullptr) return {.query = std::string(string_of(*query))};
    std::vector<SqlName> parts = parse_table_name(string_of(*name));
    if (parts.empty()) fail(*name, fmt::format("'{}' is not the name of a table", string_of(*name)));
    return {.name = std::move(parts)};
  }

  [[nodiscard]] TriplesMap triples_map(const Triple& root) const {
    const TermView name(root.object);
    TriplesMap map{
        .name = name.is_iri() ? fmt::format("<{}>", local_name(name.text())) : fmt::format("of line {}", root.line),
        .table = logical_table(root)};
    std::vector<TermMap> subjects = term_maps(root, Position::Subject);
    if (subjects.size() != 1) fail(root, fmt::format("the triples map {} must have exactly one subject map", map.name));
    map.subject = std::move(subjects[0]);
    for (const Triple* subject : all(root, "subjectMap")) {
      map.graphs = term_maps(*subject, Position::Graph);
      for (const Triple* type : all(*subject, "class")) {
        map.properties.push_back({.predicates = {constant_map(TermView(iri(rdf_type)))},
                                  .objects = {constant_map(TermView(iri(iri_of(*type))))}});
      }
    }
    for (const Triple* property : all(root, "predicateObjectMap")) {
      map.properties.push_back(predicate_object_map(*property));
    }
    return map;
  }

  [[nodiscard]] PredicateObjectMap predicate_object_map(const Triple& resource) const {
    PredicateObjectMap map{.predicates = term_maps(resource, Position::Predicate),
                           .objects = term_maps(resource, Position::Object),
                           .graphs = term_maps(resource, Position::Graph)};
    for (const Triple* object : all(resource, "objectMap")) {
      if (is_reference(*object)) map.references.push_back(reference(*object));
    }
    if (map.predicates.empty()) fail(resource, "a predicate-object map needs a predicate map");
    if (map.objects.empty() && map.references.empty()) fail(resource, "a predicate-object map needs an object map");
    return map;
  }

  [[nodiscard]] bool is_reference(const Triple& resource) const {
    return !all(resource, "parentTriplesMap").empty() || !all(resource, "joinCondition").empty();
  }

  [[nodiscard]] ReferencingObjectMap reference(const Triple& resource) const {
    const Triple& parent = one(resource, "parentTriplesMap", "a referencing object map");
    const auto place = places_.find(parent.object);
    if (place == places_.end()) fail(parent, "rr:parentTriplesMap does not name a triples map");
    for (const std::string_view property : {"constant", "column", "template"}) {
      if (!all(resource, property).empty())
        fail(resource, fmt::format("a referencing object map has no rr:{}", property));
    }
    ReferencingObjectMap map{.parent = place->second};
    for (const Triple* condition : all(resource, "joinCondition")) {
      const auto column = [&](std::string_view side) {
        const Triple& named = one(*condition, side, "a join condition");
        return column_name(named, string_of(named));
      };
      map.conditions.push_back({.child = column("child"), .parent = column("parent")});
    }
    return map;
  }

  [[nodiscard]] std::vector<TermMap> term_maps(const Triple& owner, Position position) const {
    std::vector<TermMap> maps;
    for (const Triple* shortcut : all(owner, name_of(position))) maps.push_back(constant(*shortcut, position));
    for (const Triple* map : all(owner, fmt::format("{}Map", name_of(position)))) {
      if (position != Position::Object || !is_reference(*map)) maps.push_back(term_map(*map, position));
    }
    return maps;
  }

  [[nodiscard]] TermMap constant(const Triple& triple, Position position) const {
    const TermView value(triple.object);
    if (position != Position::Object || !value.is_literal()) static_cast<void>(iri_of(triple));
    return constant_map(value);
  }

  [[nodiscard]] TermMap term_map(const Triple& resource, Position position) const {
    const Triple* fixed = at_most_one(resource, "constant");
    const Triple* column = at_most_one(resource, "column");
    const Triple* pattern = at_most_one(resource, "template");
    if (std::ranges::count(std::array{fixed, column, pattern}, nullptr) != 2) {
      fail(resource,
           fmt::format("the {} map needs exactly one of rr:constant, rr:column and rr:template", name_of(position)));
    }
    if (const Triple* inverse = at_most_one(resource, "inverseExpression")) static_cast<void>(template_map(*inverse));

    const Term declared = literal_header(resource);
    const bool looks_literal =
        !declared.empty() || column != nullptr || (fixed != nullptr && TermView(fixed->object).is_literal());
    const TermKind kind = term_kind(resource, position, looks_literal);
    if (!declared.empty() && kind != TermKind::Literal) fail(resource, "only a literal has a language or a datatype");
    if (fixed != nullptr) {
      TermMap map = constant(*fixed, position);
      if (!declared.empty() && map.header != string_literal() && map.header != declared) {
        fail(resource, "the constant is not of this language or datatype");
      }
      if (!declared.empty()) map.header = declared;
      return map;
    }
    TermMap map = pattern != nullptr ? template_map(*pattern)
                                     : TermMap{.source = TermMap::Source::Column,
                                               .pieces = {"", ""},
                                               .columns = {column_name(*column, string_of(*column))}};
    map.header = declared;
    if (kind != TermKind::Literal) map.header = kind == TermKind::Iri ? iri() : blank();
    if (map.header.empty() && pattern != nullptr) map.header = string_literal();
    return map;
  }

  [[nodiscard]] Term literal_header(const Triple& resource) const {
    const Triple* language = at_most_one(resource, "language");
    const Triple* datatype = at_most_one(resource, "datatype");
    if (language != nullptr && datatype != nullptr) fail(resource, "a term map has both rr:language and rr:datatype");
    if (datatype != nullptr) return typed_literal(iri_of(*datatype));
    if (language == nullptr) return {};
    const std::string_view tag = string_of(*language);
    if (!is_language_tag(tag)) fail(*language, fmt::format("'{}' is not a valid language tag", tag));
    return language_literal(tag);
  }

  [[nodiscard]] TermKind term_kind(const Triple& resource, Position position, bool looks_literal) const {
    const Triple* given = at_most_one(resource, "termType");
    if (given == nullptr) return position == Position::Object && looks_literal ? TermKind::Literal : TermKind::Iri;
    const std::string_view name =
        given->object.starts_with(rr) ? std::string_view(given->object).substr(rr.size()) : "";
    if (name == "IRI") return TermKind::Iri;
    if (name != "BlankNode" && name != "Literal")
      fail(*given, "rr:termType must be rr:IRI, rr:BlankNode or rr:Literal");
    if (position != Position::Object && (position != Position::Subject || name == "Literal")) {
      fail(*given, fmt::format("a {} map cannot have the term type rr:{}", name_of(position), name));
    }
    return name == "Literal" ? TermKind::Literal : TermKind::Blank;
  }

  [[nodiscard]] TermMap template_map(const Triple& triple) const {
    const std::string_view text = string_of(triple);
    TermMap map{.source = TermMap::Source::Template};
    std::string part;
    bool in_braces = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '\\') {
        if (++i == text.size() || !std::string_view("{}\\").contains(text[i])) {
          fail(triple, "a backslash in a template must come before a brace or another backslash");
        }
        part += text[i];
      } else if (text[i] != '{' && text[i] != '}') {
        part += text[i];
      } else if ((text[i] == '}') != in_braces) {
        fail(triple, "the template's braces do not pair up");
      } else {
        if (in_braces) map.columns.push_back(column_name(triple, part));
        if (!in_braces) map.pieces.push_back(part);
        part.clear();
        in_braces = !in_braces;
      }
    }
    if (in_braces) fail(triple, "the template's braces do not pair up");
    map.pieces.push_back(std::move(part));
    return map;
  }

  std::string_view file_;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Triple*>> properties_;
  std::vector<Triple> roots_;
  std::map<std::string_view, std::size_t> places_;
};

}  // namespace

Mapping parse_mapping(std::string_view turtle, std::string_view file) {
  const TurtleDocument document = parse_turtle(turtle, file);
  return {.maps = MappingReader(document, file).read(), .base = document.base};
}

std::string_view local_name(std::string_view iri) {
  const std::string_view name = iri.substr(iri.find_last_of("#/:") + 1);
  return name.empty() ? iri : name;
}

}  // namespace sheaf::rdf

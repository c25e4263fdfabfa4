#include <fmt/format.h>

#include <algorithm>

#include "gql/limits.h"
#include "gql/parse_catalog.h"
#include "gql/query_binder.h"

namespace sheaf::gql {
namespace {

using Action = decltype(alter::Step::action);

std::string parse_property_name(Cursor& in) { return in.name("a property name").text; }

std::vector<std::string> parse_property_names(Cursor& in) {
  std::vector<std::string> names;
  in.expect("(");
  do {
    ast::Name name = in.name("a property name");
    limits::items.check(names.size() + 1, name.span);
    if (std::ranges::contains(names, name.text)) {
      throw Error(status::semantic_error, fmt::format("property '{}' is given twice", name.text), name.span);
    }
    names.push_back(std::move(name.text));
  } while (in.accept(","));
  in.expect(")");
  return names;
}

std::optional<TypeId> accept_kind(Cursor& in) {
  if (in.accept_any({"NODE", "VERTEX"})) return TypeId::Node;
  if (in.accept_any({"EDGE", "RELATIONSHIP"})) return TypeId::Edge;
  return std::nullopt;
}

std::vector<std::string> parse_optional_labels(Cursor& in) {
  return in.accept_any({":", "IS"}) ? parse_label_set(in) : std::vector<std::string>{};
}

std::vector<std::string> parse_node_labels(Cursor& in) {
  in.expect("(");
  std::vector<std::string> labels = parse_optional_labels(in);
  if (!in.accept(")")) in.fail("')'", "name the table by its labels alone, as in (:Person)");
  return labels;
}

alter::Tables parse_tables(Cursor& in) {
  if (const std::optional<TypeId> kind = accept_kind(in)) {
    in.accept("TYPE");
    if (!in.at("(")) {
      in.accept(":");
      return {.kind = *kind, .labels = parse_label_set(in)};
    }
  }
  if (!in.at("(")) in.fail("NODE or EDGE and a label, or a pattern such as (:Person)");
  alter::Tables tables{.labels = parse_node_labels(in), .exact = true};
  tables.undirected = in.accept_arrow("~[");
  if (!tables.undirected && !in.accept_arrow("-[")) return tables;
  tables.kind = TypeId::Edge;
  tables.source = std::exchange(tables.labels, parse_optional_labels(in));
  if (!in.accept_arrow(tables.undirected ? "]~" : "]->")) in.fail(tables.undirected ? "']~'" : "']->'");
  tables.destination = parse_node_labels(in);
  return tables;
}

Action parse_property_change(Cursor& in) {
  std::string name = parse_property_name(in);
  if (in.accept("SET NOT NULL")) return alter::SetNotNull{.name = std::move(name), .not_null = true};
  if (in.accept("DROP NOT NULL")) return alter::SetNotNull{.name = std::move(name), .not_null = false};
  if (in.accept("SET DEFAULT")) return alter::SetDefault{.name = std::move(name), .value = parse_default(in)};
  if (!in.accept("DROP DEFAULT")) {
    in.fail("SET or DROP, and NOT NULL or DEFAULT", "to change a type, add a property, SET it, and drop the old one");
  }
  return alter::SetDefault{.name = std::move(name)};
}

Action parse_action(Cursor& in) {
  if (in.accept("ADD PRIMARY KEY")) return alter::SetKey{.properties = parse_property_names(in), .replace = false};
  if (in.accept("SET PRIMARY KEY")) return alter::SetKey{.properties = parse_property_names(in), .replace = true};
  if (in.accept("DROP PRIMARY KEY")) return alter::SetKey{.replace = true};
  if (in.accept("ADD PROPERTY")) {
    const bool if_not_exists = in.accept("IF NOT EXISTS");
    return alter::AddProperty{.property = parse_property_declaration(in), .if_not_exists = if_not_exists};
  }
  if (in.accept("DROP PROPERTY")) {
    const bool if_exists = in.accept("IF EXISTS");
    return alter::DropProperty{.name = parse_property_name(in), .if_exists = if_exists};
  }
  if (in.accept("RENAME PROPERTY")) {
    alter::RenameProperty rename{.name = parse_property_name(in)};
    in.expect("TO");
    rename.new_name = parse_property_name(in);
    return rename;
  }
  if (!in.accept("ALTER PROPERTY")) in.fail("ADD, DROP, RENAME or ALTER PROPERTY, or ADD, SET or DROP PRIMARY KEY");
  return parse_property_change(in);
}

std::vector<alter::Step> parse_steps(Cursor& in) {
  std::size_t begin = in.offset();
  if (in.accept("ADD")) return {{.action = alter::AddTypes{parse_element_types(in)}, .span = in.since(begin)}};
  const bool drops = in.accept("DROP");
  if (!drops) in.accept("ALTER");
  const alter::Tables tables = parse_tables(in);
  if (drops) return {{.action = alter::DropTypes{in.accept("CASCADE")}, .tables = tables, .span = in.since(begin)}};
  std::vector<alter::Step> steps;
  do {
    limits::items.check(steps.size() + 1, in.peek().span());
    steps.push_back({.action = parse_action(in), .tables = tables, .span = in.since(begin)});
    begin = in.peek(1).offset;
  } while (in.accept(","));
  return steps;
}

}  // namespace

Value parse_default(Cursor& in) {
  const ast::ExprPtr written = parse_expression(in);
  const GraphSchema no_tables;
  const ExprPtr value = QueryBinder(no_tables, {}).bind_standalone(*written);
  if (value->kind != ExprKind::Constant) {
    throw Error(status::semantic_error, "a default must be a constant", written->span);
  }
  return value->value;
}

ast::Alter parse_alter(Cursor& in) {
  ast::Alter alter;
  if (in.at_any({"TABLE", "COLUMN"})) in.fail("GRAPH, NODE or EDGE", "write ALTER NODE Person ADD PROPERTY age INT64");
  bool is_named = true;
  if (accept_graph_type(in)) {
    alter.type = parse_object_reference(in, "a graph type's name");
  } else if (accept_graph(in)) {
    alter.graph = parse_graph_expression(in);
  } else {
    is_named = false;
  }
  if (is_named && in.accept("RENAME TO")) {
    alter.new_name = parse_object_reference(in, "a new name");
    return alter;
  }
  alter.steps = parse_steps(in);
  return alter;
}

ast::Alter parse_create_index(Cursor& in) {
  const std::size_t begin = in.offset();
  alter::CreateIndex create;
  IndexDefinition& index = create.index;
  index.unique = in.accept("UNIQUE");
  in.expect("INDEX");
  create.if_not_exists = in.accept("IF NOT EXISTS");
  if (!in.at("ON")) index.name = in.name("ON, or a name for the index").text;
  create.if_not_exists |= in.accept("IF NOT EXISTS");
  if (!in.accept("ON")) in.fail("ON", "write CREATE INDEX ON Person(name)");
  index.kind = in.at("(", 1) ? TypeId::Any : accept_kind(in).value_or(TypeId::Any);
  in.accept(":");
  index.label = in.name("a label").text;
  index.properties = parse_property_names(in);
  return {.steps = {{.action = std::move(create), .span = in.since(begin)}}};
}

ast::Alter parse_drop_index(Cursor& in) {
  alter::DropIndex drop{.if_exists = in.accept("IF EXISTS")};
  const ast::Name name = in.name("an index's name");
  drop.name = name.text;
  drop.if_exists |= in.accept("IF EXISTS");
  return {.steps = {{.action = std::move(drop), .span = name.span}}};
}

}  // namespace sheaf::gql

#include "gql/parse_catalog.h"

#include <utility>

#include "gql/procedure/parse.h"

namespace sheaf::gql {
namespace {

ast::IfExists parse_if_exists(Cursor& in, bool replace) {
  if (replace && in.at("IF NOT EXISTS")) in.fail("a name", "write either OR REPLACE or IF NOT EXISTS");
  if (replace) return ast::IfExists::Replace;
  return in.accept("IF NOT EXISTS") ? ast::IfExists::Keep : ast::IfExists::Fail;
}

ast::CreateGraph parse_create_graph(Cursor& in, bool replace) {
  ast::CreateGraph create;
  create.if_exists = parse_if_exists(in, replace);
  create.name = parse_object_reference(in, "a name for the graph");
  const bool typed = in.accept_any({"::", "TYPED"});
  if (!typed && in.accept("LIKE")) {
    create.type = parse_graph_expression(in);
  } else if (in.accept("ANY")) {
    accept_graph(in);
  } else if (accept_graph(in) || in.at("{")) {
    create.type = parse_graph_type(in);
  } else if (typed || !(at_end_of_query(in) || at_catalog_statement(in) || in.at_any({"AS", "NEXT", "}"}))) {
    create.type = parse_object_reference(in, "ANY, LIKE, a graph type's name or '{'");
  }
  if (in.accept("AS")) {
    in.expect("COPY OF");
    create.copy_of = parse_graph_expression(in);
  }
  return create;
}

ast::CreateVirtualGraph parse_create_virtual_graph(Cursor& in, bool replace) {
  ast::CreateVirtualGraph create;
  create.if_exists = parse_if_exists(in, replace);
  create.name = parse_object_reference(in, "a name for the graph");
  const auto accept_keep_min = [&] {
    if (create.keep_min || !in.accept("DUPLICATE")) return;
    in.expect("KEYS KEEP MIN");
    create.keep_min = true;
  };
  accept_keep_min();
  if (in.accept("{")) {
    do {
      create.tables.push_back(parse_virtual_table(in));
    } while (in.accept(",") && !in.at("}"));
    in.expect("}");
  } else {
    if (!in.accept("FROM")) in.fail("'{' or FROM R2RML");
    in.expect("R2RML");
    create.mapping = parse_expression(in);
    in.expect("TABLES");
    create.folder = parse_expression(in);
    accept_keep_min();
    if (in.accept("WITH")) create.options = parse_expression(in);
  }
  accept_keep_min();
  return create;
}

ast::CreateGraphType parse_create_graph_type(Cursor& in, bool replace) {
  ast::CreateGraphType create;
  create.if_exists = parse_if_exists(in, replace);
  create.name = parse_object_reference(in, "a name for the graph type");
  if (in.accept("LIKE")) {
    create.type = parse_graph_expression(in);
  } else if (in.accept_any({"AS COPY OF", "COPY OF"})) {
    create.type = parse_object_reference(in, "a graph type's name");
  } else {
    in.accept("AS");
    if (!in.at("{")) in.fail("'{', COPY OF or LIKE");
    create.type = parse_graph_type(in);
  }
  return create;
}

ast::CreateProcedure parse_create_procedure(Cursor& in, bool replace) {
  const ast::IfExists if_exists = parse_if_exists(in, replace);
  const std::size_t begin = in.offset();
  ast::Name name = parse_definition(in).name;
  return {.name = std::move(name),
          .if_exists = if_exists,
          .source = "CREATE PROCEDURE " + std::string(in.text(in.since(begin)))};
}

StatementBody parse_create(Cursor& in) {
  if (in.at_any({"INDEX", "UNIQUE"})) return parse_create_index(in);
  if (in.accept("SCHEMA")) {
    const ast::IfExists if_exists = parse_if_exists(in, false);
    return ast::CreateSchema{.name = parse_schema_reference(in), .if_exists = if_exists};
  }
  const bool replace = in.accept("OR REPLACE");
  if (in.accept("PROCEDURE")) return parse_create_procedure(in, replace);
  if (accept_graph_type(in)) return parse_create_graph_type(in, replace);
  if (in.accept("VIRTUAL")) {
    if (!accept_graph(in)) in.fail("GRAPH");
    return parse_create_virtual_graph(in, replace);
  }
  if (!accept_graph(in))
    in.fail(replace ? "GRAPH, GRAPH TYPE or PROCEDURE" : "SCHEMA, GRAPH, GRAPH TYPE, INDEX or PROCEDURE");
  return parse_create_graph(in, replace);
}

StatementBody parse_drop(Cursor& in) {
  using What = ast::Drop::What;
  if (in.accept("INDEX")) return parse_drop_index(in);
  if (in.accept("PROCEDURE")) {
    const bool if_exists = in.accept("IF EXISTS");
    return ast::DropProcedure{.name = parse_stored_name(in), .if_exists = if_exists};
  }
  ast::Drop drop;
  if (in.accept("SCHEMA")) {
    drop.what = What::Schema;
  } else if (accept_graph_type(in)) {
    drop.what = What::GraphType;
  } else if (!in.accept("VIRTUAL GRAPH") && !accept_graph(in)) {
    in.fail("SCHEMA, GRAPH, GRAPH TYPE, INDEX or PROCEDURE");
  }
  drop.if_exists = in.accept("IF EXISTS");
  drop.name = drop.what == What::Schema ? parse_schema_reference(in) : parse_object_reference(in, "a name");
  return drop;
}

}  // namespace

bool at_catalog_statement(const Cursor& in, std::size_t ahead) {
  if (in.at("CREATE", ahead)) return !in.at("(", ahead + 1) && !in.at("=", ahead + 2);
  return in.at_any({"DROP", "ALTER"}, ahead);
}

StatementBody parse_catalog_statement(Cursor& in) {
  static constexpr Refusal foreign[] = {
      {"CREATE NODE TABLE",
       "COPY NODES needs no declaration; to declare types, write CREATE GRAPH g { (:Label {...}) }"},
      {"CREATE REL TABLE",
       "COPY EDGES needs no declaration; to declare types, write CREATE GRAPH g { (:A)-[:E]->(:B) }"},
      {"CREATE CONSTRAINT", "write CREATE UNIQUE INDEX ON Person(email), or declare a PRIMARY KEY"},
      {"CREATE DATABASE", "write CREATE GRAPH g ANY"},
  };
  in.refuse_foreign(foreign);
  if (in.accept("ALTER")) return parse_alter(in);
  if (in.accept("DROP")) return parse_drop(in);
  in.expect("CREATE");
  return parse_create(in);
}

ast::Show parse_show(Cursor& in) {
  using enum ast::Show::What;
  static constexpr std::pair<std::string_view, ast::Show::What> subjects[] = {
      {"SCHEMAS", Schemas}, {"GRAPHS", Graphs},       {"GRAPH TYPES", GraphTypes}, {"TABLES", Tables},
      {"INDEXES", Indexes}, {"FUNCTIONS", Functions}, {"PROCEDURES", Procedures},  {"OPTIONS", Options}};
  for (const auto& [phrase, what] : subjects) {
    if (in.accept(phrase)) return {what};
  }
  in.fail("SCHEMAS, GRAPHS, GRAPH TYPES, TABLES, INDEXES, FUNCTIONS, PROCEDURES or OPTIONS");
}

ast::Describe parse_describe(Cursor& in) {
  ast::Describe describe;
  if (accept_graph_type(in)) {
    describe.type = parse_object_reference(in, "a graph type's name");
  } else if (accept_graph(in)) {
    if (!in.at_end()) describe.graph = parse_graph_expression(in);
  } else if (in.at_name(1) && in.accept("PROCEDURE")) {
    describe.procedure = parse_stored_name(in);
  } else if (!in.at_end()) {
    describe.label = in.name("GRAPH or a label");
  }
  return describe;
}

}  // namespace sheaf::gql

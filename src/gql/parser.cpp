#include "gql/parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gql/limits.h"
#include "gql/literal.h"
#include "gql/parse_catalog.h"

namespace sheaf::gql {
namespace {

using Body = decltype(ast::Statement::body);

constexpr Refusal unbuilt_statements[] = {
    {"CREATE SCHEMA", "schemas"},
    {"DROP SCHEMA", "schemas"},
    {"CREATE VIRTUAL", "virtual graphs"},
    {"CREATE OR REPLACE VIRTUAL", "virtual graphs"},
    {"SESSION CLOSE", "SESSION CLOSE"},
    {"SESSION SET SCHEMA", "schemas"},
    {"SESSION SET TIME ZONE", "session time zones"},
    {"SESSION SET VALUE", "session parameters"},
    {"SESSION SET TABLE", "session parameters"},
    {"SESSION SET BINDING TABLE", "session parameters"},
};

constexpr Refusal foreign_statements[] = {
    {"BEGIN", "write START TRANSACTION"},
    {"CREATE NODE TABLE", "COPY NODES needs no declaration; to declare types, write CREATE GRAPH g { (:Label {...}) }"},
    {"CREATE REL TABLE", "COPY EDGES needs no declaration; to declare types, write CREATE GRAPH g { (:A)-[:E]->(:B) }"},
};

/// Nothing stands for the home graph.
std::optional<ast::Name> parse_graph_reference(Cursor& in) {
  if (in.accept_any({"HOME_GRAPH", "HOME_PROPERTY_GRAPH"})) return std::nullopt;
  return parse_catalog_name(in, "a graph's name");
}

void parse_use(Cursor& in, ast::Statement& statement) {
  if (statement.use || !in.accept("USE") || accept_current_graph(in)) return;
  statement.use = ast::Use{parse_graph_reference(in)};
  if (in.at_end()) in.fail("a query", "USE applies to one statement; to change graphs, write SESSION SET GRAPH g");
}

std::string parse_column(Cursor& in) { return in.name("a column name").text; }

std::vector<std::string> parse_columns(Cursor& in) {
  if (!in.accept("(")) return {parse_column(in)};
  std::vector<std::string> columns;
  do {
    const Span span = in.peek().span();
    limits::items.check(columns.size() + 1, span);
    std::string column = parse_column(in);
    if (std::ranges::contains(columns, column)) {
      throw Error(status::semantic_error, fmt::format("column '{}' is in the key twice", column), span);
    }
    columns.push_back(std::move(column));
  } while (in.accept(","));
  in.expect(")");
  return columns;
}

EndPointSpec parse_end_point(Cursor& in) {
  EndPointSpec end;
  if (!in.at("(")) end.labels = parse_label_set(in);
  if (!in.at("(")) in.fail("'('", "name the label and the column, as in SOURCE Person(src)");
  end.columns = parse_columns(in);
  return end;
}

std::vector<PropertySpec> parse_property_specs(Cursor& in) {
  std::vector<PropertySpec> properties;
  in.expect("(");
  do {
    const std::size_t begin = in.offset();
    PropertySpec spec;
    spec.column = parse_column(in);
    spec.property = in.accept("AS") ? in.name("a property name").text : spec.column;
    limits::items.check(properties.size() + 1, in.since(begin));
    if (std::ranges::contains(properties, spec.property, &PropertySpec::property)) {
      throw Error(status::semantic_error, fmt::format("property '{}' is given twice", spec.property), in.since(begin));
    }
    properties.push_back(std::move(spec));
  } while (in.accept(","));
  in.expect(")");
  return properties;
}

/// `KEY (SOURCE, DESTINATION, since)`. A column with one of those two names is written in quotes.
void parse_edge_key(Cursor& in, CopySpec& spec) {
  const bool listed = in.accept("(");
  do {
    const Span span = in.peek().span();
    limits::items.check(spec.key.size() + 1, span);
    bool repeated = false;
    if (in.accept("SOURCE")) {
      repeated = std::exchange(spec.source_in_key, true);
    } else if (in.accept("DESTINATION")) {
      repeated = std::exchange(spec.destination_in_key, true);
    } else {
      spec.key.push_back(parse_column(in));
      repeated = std::ranges::count(spec.key, spec.key.back()) > 1;
    }
    if (repeated) throw Error(status::semantic_error, fmt::format("{} is in the key twice", in.text(span)), span);
  } while (listed && in.accept(","));
  if (listed) in.expect(")");
}

OnConflict parse_on_conflict(Cursor& in) {
  if (in.accept("SKIP")) return OnConflict::Ignore;
  if (in.accept("UPDATE")) return OnConflict::Update;
  if (!in.accept("ERROR")) in.fail("ERROR, SKIP or UPDATE");
  return OnConflict::Error;
}

void parse_copy_option(Cursor& in, ast::CopyFrom& copy, bool& has_on_conflict) {
  CopySpec& spec = copy.spec;
  if (spec.key.empty() && !spec.source_in_key && !spec.destination_in_key && in.accept("KEY")) {
    if (spec.edges) return parse_edge_key(in, spec);
    spec.key = parse_columns(in);
  } else if (spec.edges && !spec.source && in.accept("SOURCE")) {
    spec.source = parse_end_point(in);
  } else if (spec.edges && !spec.destination && in.accept("DESTINATION")) {
    spec.destination = parse_end_point(in);
  } else if (!spec.properties && in.accept("NO PROPERTIES")) {
    spec.properties.emplace();
  } else if (!spec.properties && in.accept("PROPERTIES")) {
    spec.properties = parse_property_specs(in);
  } else if (!copy.options && in.accept("WITH")) {
    copy.options = parse_expression(in);
  } else if (!has_on_conflict && in.accept("ON CONFLICT")) {
    has_on_conflict = true;
    spec.on_conflict = parse_on_conflict(in);
  } else if (spec.on_error == OnError::Fail && in.accept("ON ERROR")) {
    in.expect("SKIP");
    if (in.accept("REJECTS")) copy.rejects = parse_expression(in);
    spec.on_error = copy.rejects ? OnError::SkipAndList : OnError::Skip;
  } else {
    in.fail(fmt::format("{}KEY, PROPERTIES, NO PROPERTIES, ON CONFLICT, ON ERROR or WITH, each at most once",
                        spec.edges ? "SOURCE, DESTINATION, " : ""),
            in.at("REJECTS") ? "write ON ERROR SKIP REJECTS 'bad.csv'" : "");
  }
}

ast::CopyFrom parse_copy_from(Cursor& in) {
  ast::CopyFrom copy;
  copy.spec.edges = in.at("EDGES");
  if (!in.accept_any({"NODES", "EDGES"})) {
    in.fail("NODES, EDGES or a query in parentheses", "write COPY NODES Person FROM 'person.csv' KEY id");
  }
  if (in.accept(":") || !in.at("FROM") || in.at_any({"FROM", "&"}, 1)) copy.spec.labels = parse_label_set(in);
  in.expect("FROM");
  copy.location = parse_expression(in);
  bool has_on_conflict = false;
  while (!in.at_end()) parse_copy_option(in, copy, has_on_conflict);
  return copy;
}

ast::CopyTo parse_copy_to(Cursor& in, ast::Statement& statement) {
  ast::CopyTo copy;
  parse_use(in, statement);
  copy.query.clauses = parse_query(in);
  in.expect(")");
  in.expect("TO");
  copy.path = parse_expression(in);
  if (in.accept("WITH")) copy.options = parse_expression(in);
  return copy;
}

ast::IfExists parse_if_exists(Cursor& in, bool replace) {
  if (replace && in.at("IF NOT EXISTS")) in.fail("a name", "write either OR REPLACE or IF NOT EXISTS");
  if (replace) return ast::IfExists::Replace;
  return in.accept("IF NOT EXISTS") ? ast::IfExists::Keep : ast::IfExists::Fail;
}

ast::CreateGraph parse_create_graph(Cursor& in, bool replace) {
  ast::CreateGraph create;
  create.if_exists = parse_if_exists(in, replace);
  create.name = parse_catalog_name(in, "a name for the graph");
  in.refuse_unbuilt("LIKE", "CREATE GRAPH ... LIKE");
  const bool typed = in.accept_any({"::", "TYPED"});
  if (in.accept("ANY")) {
    accept_graph(in);
  } else if (accept_graph(in) || in.at("{")) {
    create.type = parse_graph_type(in);
  } else if (typed || (!in.at_end() && !in.at("AS"))) {
    create.type = parse_catalog_name(in, "ANY, a graph type's name or '{'");
  }
  in.refuse_unbuilt("AS COPY OF", "copying a graph");
  return create;
}

Body parse_create(Cursor& in) {
  if (in.at_any({"INDEX", "UNIQUE"})) return parse_create_index(in);
  const bool replace = in.accept("OR REPLACE");
  if (accept_graph_type(in)) {
    ast::CreateGraphType create;
    create.if_exists = parse_if_exists(in, replace);
    create.name = parse_catalog_name(in, "a name for the graph type");
    in.accept("AS");
    in.refuse_unbuilt("COPY OF", "copying a graph type");
    in.refuse_unbuilt("LIKE", "CREATE GRAPH TYPE ... LIKE");
    create.type = parse_graph_type(in);
    return create;
  }
  if (!accept_graph(in)) in.fail(replace ? "GRAPH or GRAPH TYPE" : "GRAPH, GRAPH TYPE or INDEX");
  return parse_create_graph(in, replace);
}

Body parse_drop(Cursor& in) {
  if (in.accept("INDEX")) return parse_drop_index(in);
  const bool type = accept_graph_type(in);
  if (!type && !accept_graph(in)) in.fail("GRAPH, GRAPH TYPE or INDEX");
  const bool if_exists = in.accept("IF EXISTS");
  ast::Name name = parse_catalog_name(in, "a name");
  if (type) return ast::DropGraphType{.name = std::move(name), .if_exists = if_exists};
  return ast::DropGraph{.name = std::move(name), .if_exists = if_exists};
}

ast::SessionSetOption parse_option(Cursor& in) {
  ast::SessionSetOption option;
  option.name = in.name("an option's name");
  option.name.text = lower_case(option.name.text);
  in.expect("=");
  const ast::ExprPtr value = parse_expression(in);
  if (value->kind != ast::ExprKind::Literal) {
    throw Error(status::syntax_error, "an option's value must be a literal", value->span,
                "write TRUE, FALSE, a number or a quoted string");
  }
  option.value = value->value;
  return option;
}

Body parse_session(Cursor& in) {
  const std::size_t begin = in.offset();
  if (in.accept("RESET")) {
    if (!accept_graph(in)) throw_unsupported("SESSION RESET of anything but the graph", in.since(begin));
    return ast::SessionSetGraph{};
  }
  if (!in.accept("SET")) in.fail("SET or RESET");
  if (in.accept("OPTION")) return parse_option(in);
  if (!accept_graph(in)) in.fail("GRAPH or OPTION");
  ast::SessionSetGraph set;
  set.keep_current = accept_current_graph(in);
  if (!set.keep_current) set.name = parse_graph_reference(in);
  return set;
}

ast::Show parse_show(Cursor& in) {
  using enum ast::Show::What;
  static constexpr std::pair<std::string_view, ast::Show::What> subjects[] = {
      {"GRAPHS", Graphs},   {"GRAPH TYPES", GraphTypes}, {"TABLES", Tables},
      {"INDEXES", Indexes}, {"FUNCTIONS", Functions},    {"OPTIONS", Options}};
  for (const auto& [phrase, what] : subjects) {
    if (in.accept(phrase)) return {what};
  }
  in.fail("GRAPHS, GRAPH TYPES, TABLES, INDEXES, FUNCTIONS or OPTIONS");
}

ast::Describe parse_describe(Cursor& in) {
  ast::Describe describe;
  if (accept_graph(in)) {
    if (!in.at_end() && !accept_current_graph(in)) describe.graph = parse_catalog_name(in, "a graph's name");
  } else if (!in.at_end()) {
    describe.label = in.name("GRAPH or a label");
  }
  return describe;
}

ast::StartTransaction parse_start_transaction(Cursor& in) {
  in.expect("TRANSACTION");
  if (in.accept("READ ONLY")) return {ast::StartTransaction::Mode::ReadOnly};
  if (in.accept("READ WRITE")) return {ast::StartTransaction::Mode::ReadWrite};
  if (!in.at_end()) in.fail("READ ONLY, READ WRITE or ';'");
  return {};
}

Body parse_body(Cursor& in, ast::Statement& statement) {
  parse_use(in, statement);
  if (in.at_any({"EXPLAIN", "PROFILE"})) {
    const auto mode = in.at("EXPLAIN") ? ast::QueryMode::Explain : ast::QueryMode::Profile;
    in.next();
    parse_use(in, statement);
    in.refuse_unbuilt("COPY", "EXPLAIN and PROFILE of COPY");
    if (in.at("ANALYZE")) in.fail("a query", "write PROFILE instead of EXPLAIN ANALYZE");
    return ast::Query{.clauses = parse_query(in), .mode = mode};
  }
  in.refuse_unbuilt(unbuilt_statements);
  in.refuse_foreign(foreign_statements);
  if (in.accept("COPY (")) return parse_copy_to(in, statement);
  if (in.accept("COPY")) return parse_copy_from(in);
  if (in.accept("START")) return parse_start_transaction(in);
  if (in.accept("COMMIT")) return ast::EndTransaction{.commit = true};
  if (in.accept("ROLLBACK")) return ast::EndTransaction{.commit = false};
  if (in.accept("CHECKPOINT")) return ast::Checkpoint{};
  if (in.accept("EXPORT DATABASE")) return ast::TransferDatabase{.imports = false, .folder = parse_expression(in)};
  if (in.accept("IMPORT DATABASE")) return ast::TransferDatabase{.imports = true, .folder = parse_expression(in)};
  if (in.accept("SHOW")) return parse_show(in);
  if (in.accept("DESCRIBE")) return parse_describe(in);
  if (in.accept("SESSION")) return parse_session(in);
  if (in.accept("ALTER")) return parse_alter(in);
  if (in.accept("DROP")) return parse_drop(in);
  if (!in.at("CREATE (") && in.accept("CREATE")) return parse_create(in);
  return ast::Query{.clauses = parse_query(in), .mode = ast::QueryMode::Run};
}

ast::Statement parse_statement(Cursor& in) {
  const std::size_t begin = in.offset();
  ast::Statement statement;
  statement.body = parse_body(in, statement);
  statement.span = in.since(begin);
  if (in.at_any({"NEXT", "CREATE", "DROP", "SESSION"})) {
    throw_unsupported("chaining catalog and session statements", in.peek().span(), "separate statements with ';'");
  }
  if (!in.at_end()) in.fail("the end of the statement");
  return statement;
}

}  // namespace

bool accept_graph(Cursor& in) { return in.accept_any({"PROPERTY GRAPH", "GRAPH"}); }
bool accept_graph_type(Cursor& in) { return in.accept_any({"PROPERTY GRAPH TYPE", "GRAPH TYPE"}); }
bool accept_current_graph(Cursor& in) { return in.accept_any({"CURRENT_GRAPH", "CURRENT_PROPERTY_GRAPH"}); }

ast::Name parse_catalog_name(Cursor& in, std::string_view what) {
  if (in.peek().kind == TokenKind::Parameter || in.at("IF NOT EXISTS")) {
    throw_unsupported("parameters that stand for graphs", in.peek().span());
  }
  in.accept("/");
  ast::Name name = in.name(what);
  if (in.at_any({"/", "."})) throw_unsupported("schemas", in.since(name.span.begin));
  return name;
}

std::vector<ast::Statement> parse(std::string_view text) {
  std::vector<ast::Statement> statements;
  Lexer lexer(text);
  while (true) {
    Cursor in(text, lexer);
    if (!in.at_end()) statements.push_back(parse_statement(in));
    if (in.peek().kind == TokenKind::End) return statements;
  }
}

}  // namespace sheaf::gql

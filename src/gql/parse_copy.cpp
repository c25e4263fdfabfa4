#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gql/limits.h"
#include "gql/parse_catalog.h"

namespace sheaf::gql {
namespace {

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
            in.at("REJECTS")      ? "write ON ERROR SKIP REJECTS 'bad.csv'"
            : in.at("UNDIRECTED") ? "write COPY UNDIRECTED EDGES"
                                  : "");
  }
}

/// Up to the first option. `expected` and `hint` are for the error if it is neither nodes nor edges.
ast::CopyFrom parse_input(Cursor& in, std::string_view expected, std::string_view hint) {
  ast::CopyFrom copy;
  copy.spec.undirected = in.at("UNDIRECTED EDGES") && in.accept("UNDIRECTED");
  copy.spec.edges = in.at("EDGES");
  if (!in.accept_any({"NODES", "EDGES"})) in.fail(expected, hint);
  if (in.accept(":") || !in.at("FROM") || in.at_any({"FROM", "&"}, 1)) copy.spec.labels = parse_label_set(in);
  in.expect("FROM");
  copy.location = parse_expression(in);
  return copy;
}

}  // namespace

ast::CopyFrom parse_copy_from(Cursor& in) {
  ast::CopyFrom copy = parse_input(in, "NODES, EDGES, GRAPH or a query in parentheses",
                                   "write COPY NODES Person FROM 'person.csv' KEY id");
  bool has_on_conflict = false;
  while (!at_end_of_query(in)) parse_copy_option(in, copy, has_on_conflict);
  return copy;
}

ast::CopyGraph parse_copy_graph(Cursor& in) {
  ast::CopyGraph copy;
  if (!in.at("TO") || in.at("TO", 1)) copy.graph = parse_graph_expression(in);
  in.expect("TO");
  copy.path = parse_expression(in);
  return copy;
}

ast::CopyFrom parse_virtual_table(Cursor& in) {
  const std::size_t begin = in.offset();
  ast::CopyFrom table = parse_input(in, "NODES or EDGES", "write NODES Person FROM 'person.parquet' KEY id");
  const CopySpec& spec = table.spec;
  bool has_on_conflict = false;
  while (in.at_any({"PROPERTIES", "NO PROPERTIES", "WITH"}) ||
         (spec.edges ? in.at_any({"SOURCE", "DESTINATION"}) : in.at("KEY"))) {
    parse_copy_option(in, table, has_on_conflict);
  }
  if (!in.at_any({",", "}"})) {
    in.fail(fmt::format("{}, PROPERTIES, NO PROPERTIES, WITH, ',' or '}}'", spec.edges ? "SOURCE, DESTINATION" : "KEY"),
            in.at("ON") ? "a virtual graph loads no rows; for keys that repeat, add DUPLICATE KEYS KEEP MIN" : "");
  }
  if (spec.labels.empty()) {
    throw Error(status::semantic_error, "a table of a virtual graph needs a label", in.since(begin));
  }
  if (spec.edges && (!spec.source || !spec.destination)) {
    throw Error(status::semantic_error, "the edges of a virtual graph need SOURCE and DESTINATION", in.since(begin),
                "write SOURCE Person(src) DESTINATION Person(dst)");
  }
  return table;
}

}  // namespace sheaf::gql

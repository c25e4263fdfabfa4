#include "gql/literal.h"
#include "gql/parse_catalog.h"

namespace sheaf::gql {
namespace {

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

ast::SessionSetParameter parse_parameter_name(Cursor& in) {
  ast::SessionSetParameter set;
  set.if_not_exists = in.accept("IF NOT EXISTS");
  set.name = in.parameter();
  return set;
}

ast::SessionSetParameter parse_graph_parameter(Cursor& in) {
  ast::SessionSetParameter set = parse_parameter_name(in);
  ast::GraphExpr graph = parse_graph_initializer(in);
  set.span = graph.span;
  set.source = std::move(graph);
  return set;
}

ast::SessionSetParameter parse_value_parameter(Cursor& in, bool is_table) {
  ast::SessionSetParameter set = parse_parameter_name(in);
  set.is_table = is_table;
  if (!in.at("=")) {
    const ValueType declared = parse_value_type(in);
    set.type = declared.type.with_not_null(declared.not_null);
  }
  in.expect("=");
  const std::size_t begin = in.offset();
  const bool at_record = in.at("{ }") || in.at(":", 2);
  if (!at_record && in.accept("{")) {
    set.source = ast::Query{.clauses = parse_query(in)};
    in.expect("}");
  } else {
    if (is_table) in.accept("VARIABLE");
    set.source = parse_expression(in);
  }
  set.span = in.since(begin);
  return set;
}

StatementBody parse_set(Cursor& in) {
  if (in.accept("OPTION")) return parse_option(in);
  if (in.accept("SCHEMA")) return ast::SessionSetSchema{parse_schema_reference(in)};
  if (in.accept("TIME ZONE")) return ast::SessionSetTimeZone{parse_expression(in)};
  if (in.accept("VALUE")) return parse_value_parameter(in, false);
  if (in.accept_any({"BINDING TABLE", "TABLE"})) return parse_value_parameter(in, true);
  if (!accept_graph(in)) in.fail("SCHEMA, GRAPH, TIME ZONE, VALUE, BINDING TABLE or OPTION");
  const bool defines =
      in.peek().kind == TokenKind::Parameter && in.at_any({"=", "::", "TYPED", "ANY", "GRAPH", "PROPERTY"}, 1);
  if (defines || in.at("IF NOT EXISTS")) return parse_graph_parameter(in);
  return ast::SessionSetGraph{parse_graph_expression(in)};
}

ast::SessionReset parse_reset(Cursor& in) {
  using enum ast::SessionReset::What;
  if (in.at_end() || in.at("SESSION") || in.accept_any({"ALL CHARACTERISTICS", "CHARACTERISTICS"})) return {All};
  if (in.accept_any({"ALL PARAMETERS", "PARAMETERS"})) return {Parameters};
  if (in.accept("SCHEMA")) return {Schema};
  if (accept_graph(in)) return {Graph};
  if (in.accept("TIME ZONE")) return {TimeZone};
  if (!in.accept("PARAMETER") && in.peek().kind != TokenKind::Parameter) {
    in.fail("ALL PARAMETERS, ALL CHARACTERISTICS, SCHEMA, GRAPH, TIME ZONE or a parameter");
  }
  return {.what = Parameter, .parameter = in.parameter()};
}

}  // namespace

StatementBody parse_session_command(Cursor& in) {
  in.expect("SESSION");
  if (in.accept("SET")) return parse_set(in);
  if (in.accept("RESET")) return parse_reset(in);
  if (!in.accept("CLOSE")) in.fail("SET, RESET or CLOSE");
  return ast::SessionClose{};
}

ast::StartTransaction parse_start_transaction(Cursor& in) {
  using Mode = ast::StartTransaction::Mode;
  in.expect("START");
  in.expect("TRANSACTION");
  ast::StartTransaction start;
  if (!in.at("READ")) return start;
  do {
    const std::size_t begin = in.offset();
    const Mode mode = in.at("READ ONLY") ? Mode::ReadOnly : Mode::ReadWrite;
    if (!in.accept_any({"READ ONLY", "READ WRITE"})) in.fail("READ ONLY or READ WRITE");
    if (start.mode != Mode::Unstated && start.mode != mode) {
      throw Error(status::semantic_error, "a transaction has one access mode", in.since(begin));
    }
    start.mode = mode;
  } while (in.accept(","));
  return start;
}

}  // namespace sheaf::gql

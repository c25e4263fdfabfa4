#include <utility>

#include "gql/grammar.h"
#include "gql/limits.h"

namespace sheaf::gql {
namespace {

using ItemKind = ast::SetItem::Kind;

void parse_filler(Cursor& in, ast::InsertElement& element, std::string_view closing) {
  if (in.at_name() && !in.at_any({"IS", "WHERE"})) element.variable = in.variable("a variable");
  if (in.accept_any({":", "IS"})) element.labels = parse_label_set(in);
  if (in.at_any({":", "|"})) in.fail("the end of the labels", "join labels with &, as in (n:A&B)");
  if (in.at("{")) element.properties = parse_fields(in);
  in.expect(closing);
}

ast::InsertElement parse_node(Cursor& in) {
  const std::size_t begin = in.offset();
  ast::InsertElement node;
  if (!in.accept("(")) in.fail("a node such as (:Person {id: 1})");
  parse_filler(in, node, ")");
  node.span = in.since(begin);
  limits::node_labels.check(node.labels.size(), node.span);
  limits::node_properties.check(node.properties.size(), node.span);
  return node;
}

ast::InsertElement parse_edge(Cursor& in) {
  constexpr std::string_view hint =
      "a new edge has one direction, or none: write -[:Label]->, <-[:Label]- or ~[:Label]~";
  const std::size_t begin = in.offset();
  ast::InsertElement edge;
  edge.undirected = in.at("~");
  edge.points_left = in.accept("<");
  if (!in.accept(edge.undirected ? "~ [" : "- [")) in.fail(edge.undirected ? "'~['" : "'-['", hint);
  parse_filler(in, edge, "]");
  if (!in.accept(edge.undirected ? "~" : "-")) in.fail(edge.undirected ? "'~'" : "'-'", hint);
  const bool points_right = !edge.undirected && !edge.points_left;
  if (in.at(">") != points_right) in.fail(points_right ? "'>'" : "a node", hint);
  in.accept(">");
  edge.span = in.since(begin);
  limits::edge_labels.check(edge.labels.size(), edge.span);
  limits::edge_properties.check(edge.properties.size(), edge.span);
  return edge;
}

ast::Insert::Or parse_on_conflict(Cursor& in) {
  if (!in.accept("OR")) return ast::Insert::Or::Fail;
  if (in.accept("IGNORE")) return ast::Insert::Or::Ignore;
  if (in.accept("REPLACE")) return ast::Insert::Or::Replace;
  if (in.accept("UPDATE")) return ast::Insert::Or::Update;
  in.fail("IGNORE, REPLACE or UPDATE");
}

ast::Insert parse_insert(Cursor& in) {
  ast::Insert insert;
  insert.on_conflict = parse_on_conflict(in);
  if (in.at("INTO")) in.fail("a pattern", "write INSERT (:Person {id: 1})");
  do {
    ast::InsertPath& path = insert.paths.emplace_back();
    path.nodes.push_back(parse_node(in));
    while (in.at_any({"-", "<", "~"})) {
      path.edges.push_back(parse_edge(in));
      path.nodes.push_back(parse_node(in));
    }
  } while (in.accept(","));
  return insert;
}

ast::ExprPtr parse_target(Cursor& in) {
  const std::size_t begin = in.offset();
  ast::Name name = in.variable("a variable");
  const auto target = make_node(in, ast::ExprKind::Variable, begin);
  target->name = std::move(name);
  return target;
}

void parse_set_item(Cursor& in, bool remove, std::vector<ast::SetItem>& items) {
  const std::size_t begin = in.offset();
  const ast::ExprPtr element = parse_target(in);
  if (in.accept_any({":", "IS"})) {
    do {
      items.push_back({remove ? ItemKind::RemoveLabel : ItemKind::AddLabel, element, in.name("a label"), nullptr});
    } while (in.accept_any({"&", ":"}));
  } else if (in.accept(".")) {
    ast::Name name = in.name("a property name");
    if (!remove) in.expect("=");
    ast::ExprPtr value = remove ? make_literal_node(in, Value(), begin) : parse_expression(in);
    items.push_back({ItemKind::Property, element, std::move(name), std::move(value)});
  } else if (remove) {
    in.fail("'.' or ':'", "write REMOVE x.property or REMOVE x:Label; DELETE x deletes an element");
  } else {
    const ItemKind kind = in.accept_arrow("+=") ? ItemKind::SomeProperties : ItemKind::AllProperties;
    if (kind == ItemKind::AllProperties && !in.accept("=")) {
      in.fail("'.', ':', '=' or '+='", "write SET x.property = 1, SET x:Label or SET x = {property: 1}");
    }
    items.push_back({kind, element, {}, parse_expression(in)});
  }
}

ast::Set parse_set(Cursor& in, bool remove) {
  ast::Set set;
  do {
    parse_set_item(in, remove, set.items);
    limits::items.check(set.items.size(), in.peek().span());
  } while (in.accept(","));
  return set;
}

ast::Delete parse_delete(Cursor& in) {
  ast::Delete erase;
  erase.detach = in.accept("DETACH");
  if (!erase.detach) in.accept("NODETACH");
  in.expect("DELETE");
  do {
    limits::items.check(erase.items.size() + 1, in.peek().span());
    erase.items.push_back(parse_expression(in));
  } while (in.accept(","));
  return erase;
}

}  // namespace

bool at_write(const Cursor& in) { return in.at_any({"INSERT", "SET", "REMOVE", "DELETE", "DETACH", "NODETACH"}); }

ast::Write parse_write(Cursor& in) {
  if (in.accept("INSERT")) return parse_insert(in);
  if (in.accept("SET")) return parse_set(in, false);
  if (in.accept("REMOVE")) return parse_set(in, true);
  return parse_delete(in);
}

}  // namespace sheaf::gql

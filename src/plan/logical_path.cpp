#include "plan/logical_path.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace sheaf::logical {

std::vector<Slot> outside_reads(const PathLink& link) {
  std::set<Slot> read;
  for_each_link_expression(link, [&](const ExprPtr& expr) { read.insert_range(slots_read(*expr)); });
  for_each_term(link.term, [&](const PathTerm& term) {
    if (term.kind == PathTerm::Kind::Node || term.kind == PathTerm::Kind::Edge) read.erase(term.slot);
  });
  for (const PathOutput& output : link.outputs) read.erase(output.slot);
  return {read.begin(), read.end()};
}

TableSet tables_across(const PathTerm& term, TableSet from, bool reversed, const GraphSchema& schema) {
  std::set<TableId> reached;
  switch (term.kind) {
    case PathTerm::Kind::Node:
      return intersect(from, term.tables);
    case PathTerm::Kind::Open:
    case PathTerm::Kind::Close:
    case PathTerm::Kind::Sequence:
      for (std::size_t i = 0; i < term.parts.size(); ++i) {
        from = tables_across(term.parts[reversed ? term.parts.size() - 1 - i : i], std::move(from), reversed, schema);
      }
      return from;
    case PathTerm::Kind::Edge:
      for (const TableId id : term.tables) {
        const EdgeTable& table = schema.edges[id];
        for (const Direction way : {Direction::Forward, Direction::Backward}) {
          const bool taken =
              table.undirected || ((way == Direction::Forward) != reversed ? term.forward : term.backward);
          if (taken && contains(from, table.from(way))) reached.insert(table.to(way));
        }
      }
      break;
    case PathTerm::Kind::Union:
    case PathTerm::Kind::Alternation:
      for (const PathTerm& part : term.parts) reached.insert_range(tables_across(part, from, reversed, schema));
      break;
    case PathTerm::Kind::Repeat:
      // Repeating until nothing changes would take time exponential in the depth of nesting.
      if (term.min == 0) reached.insert_range(from);
      reached.insert_range(tables_across(term.parts[0], schema.all_tables(TypeId::Node), reversed, schema));
      break;
  }
  return {reached.begin(), reached.end()};
}

}  // namespace sheaf::logical

#include "gql/path_shape.h"

#include <algorithm>
#include <set>

namespace sheaf::gql {
namespace {

using ast::PathTerm;
using Kind = PathTerm::Kind;
using Terms = std::vector<const PathTerm*>;

void flatten(const PathTerm& term, Terms& out) {
  if (term.kind != Kind::Sequence) return out.push_back(&term);
  for (const PathTerm& part : term.parts) flatten(part, out);
}

Terms flattened(const PathTerm& term, bool from_first = true) {
  Terms terms;
  flatten(term, terms);
  if (!from_first) std::ranges::reverse(terms);
  return terms;
}

bool varies(const PathTerm& term) {
  const ast::LengthRange range = ast::length_range(term);
  return range.min != range.max;
}

TableSet all_edge_tables(const PathTerm& term, const EdgeTables& tables) {
  std::set<TableId> all;
  ast::walk(term, [&](const PathTerm& part) {
    if (part.kind == Kind::Edge) all.insert_range(tables(part));
  });
  return {all.begin(), all.end()};
}

/// Each repetition binds a named edge, so a match shows where they end.
bool is_marked(const PathTerm& term) {
  if (term.kind != Kind::Repeat && term.kind != Kind::Optional) return false;
  const Terms body = flattened(term.parts[0]);
  return !varies(term.parts[0]) &&
         std::ranges::any_of(body, [](const PathTerm* part) { return part->kind == Kind::Edge && part->variable; });
}

bool branches_overlap(const PathTerm& choice, const EdgeTables& tables) {
  std::set<TableId> seen;
  return std::ranges::any_of(choice.parts, [&](const PathTerm& branch) {
    return ast::length_range(branch).min == 0 ||
           std::ranges::any_of(all_edge_tables(branch, tables), [&](TableId id) { return !seen.insert(id).second; });
  });
}

}  // namespace

bool has_ambiguous_division(const PathTerm& sequence, const EdgeTables& tables) {
  // The edges of the parts that could still hand an edge on to a later one, and whether one could so far.
  std::set<TableId> loose;
  bool shifts = false;
  for (const PathTerm* part : flattened(sequence)) {
    if ((part->kind == Kind::Node || part->kind == Kind::Edge) && part->variable) {
      loose.clear();
      shifts = false;
    }
    if (is_marked(*part)) continue;
    const TableSet own = all_edge_tables(*part, tables);
    shifts |= std::ranges::any_of(own, [&](TableId id) { return loose.contains(id); });
    if (!varies(*part)) continue;
    if (shifts) return true;
    loose.insert_range(own);
  }
  return false;
}

bool is_ambiguous(const PathTerm& term, const EdgeTables& tables) {
  if (term.kind == Kind::Sequence && has_ambiguous_division(term, tables)) return true;
  if (term.kind == Kind::Union && branches_overlap(term, tables)) return true;
  if (term.kind == Kind::Repeat && varies(term.parts[0])) return true;
  return std::ranges::any_of(term.parts, [&](const PathTerm& part) { return is_ambiguous(part, tables); });
}

Terms end_nodes(const PathTerm& term, bool first) {
  Terms terms = flattened(term, first);
  terms.erase(std::ranges::find_if(terms, [](const PathTerm* part) { return part->kind != Kind::Node; }), terms.end());
  if (!first) std::ranges::reverse(terms);
  return terms;
}

Terms common_end_nodes(const PathTerm& term, bool first) {
  const Terms terms = flattened(term, first);
  const std::size_t nodes = end_nodes(term, first).size();
  if (nodes == terms.size() || (terms[nodes]->kind != Kind::Union && terms[nodes]->kind != Kind::Alternation))
    return {};
  Terms common;
  for (const PathTerm& branch : terms[nodes]->parts) {
    const Terms ends = end_nodes(branch, first);
    const auto named = std::ranges::find_if(ends, [&](const PathTerm* node) {
      return node->variable && (common.empty() || node->variable->text == common[0]->variable->text);
    });
    if (named == ends.end()) return {};
    common.push_back(*named);
  }
  return common;
}

}  // namespace sheaf::gql

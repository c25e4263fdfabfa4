#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "function/list_rows.h"
#include "function/records.h"
#include "function/row_function.h"
#include "function/topics.h"
#include "vector/builder.h"

// Functions of paths and elements that need no graph. Those that do are in graph/element_functions.h.

namespace sheaf {
namespace {

constexpr std::size_t nodes_field = 0;
constexpr std::size_t edges_field = 1;

template <std::size_t Field>
BoundFunction bind_part(std::span<const Type> types) {
  return bind_child(types[0], Field);
}

/// A function of one of a path's lists.
BoundFunction bind_of_part(const Type& path, std::size_t field, std::string_view function) {
  const BoundFunction part = bind_child(path, field);
  const BoundFunction outer = bind_function(function, {&part.type, 1});
  const auto apply = [part, outer](const KernelCall& call) {
    const VectorPtr lists = part.kernel->apply(call);
    return outer.kernel->apply(call.with({&lists, 1}, call.rows));
  };
  return {make_kernel({}, apply), outer.type};
}

BoundFunction bind_length(std::span<const Type> types) { return bind_of_part(types[0], edges_field, "size"); }
BoundFunction bind_first(std::span<const Type> types) { return bind_of_part(types[0], nodes_field, "head"); }
BoundFunction bind_last(std::span<const Type> types) { return bind_of_part(types[0], nodes_field, "last"); }

/// The lists of the paths of some rows, none of them null.
struct PathRows {
  PathRows(const VectorPtr& paths, const Selection& rows) : PathRows(*flatten(paths, rows), rows) {}
  PathRows(const Vector& flat, const Selection& rows)
      : nodes(flat.children[nodes_field], rows), edges(flat.children[edges_field], rows) {}
  ListRows nodes;
  ListRows edges;
};

VectorPtr count_elements(const KernelCall& call) {
  const Selection rows = rows_without_null(call);
  const PathRows paths(call.arguments[0], rows);
  const MutableVectorPtr result = start_result(TypeId::Int64, call, rows);
  rows.for_each([&](std::size_t row) { result->data<std::int64_t>()[row] = (2LL * paths.edges[row].size) + 1; });
  return result;
}

VectorPtr list_elements(const KernelCall& call) {
  const Selection rows = rows_without_null(call);
  const PathRows paths(call.arguments[0], rows);
  VectorBuilder elements(TypeId::Any);
  const auto copy = [&](const ListRows& lists) {
    const Row first = elements.size();
    lists.for_each_run(
        [&](const ElementRun& run) { elements.append(lists.elements(), {run.places.as<Row>(), run.size}); });
    return first;
  };
  Row node = copy(paths.nodes);
  Row edge = copy(paths.edges);
  return make_picked_lists(call, rows, elements.finish(), [&](std::size_t row, Array<Row>& picked) {
    picked.push_back(node++);
    for (Row left = paths.edges[row].size; left > 0; --left) picked.insert(picked.end(), {edge++, node++});
  });
}

enum class Mode : std::uint8_t { Trail, Acyclic, Simple };

template <Mode Wanted>
VectorPtr has_mode(const KernelCall& call) {
  const Selection rows = rows_without_null(call);
  const PathRows paths(call.arguments[0], rows);
  const ListRows& lists = Wanted == Mode::Trail ? paths.edges : paths.nodes;
  const VectorPtr elements = lists.elements();
  const MutableVectorPtr result = start_result(TypeId::Bool, call, rows);
  Array<ElementId> ids;
  rows.for_each([&](std::size_t row) {
    const ElementId* first = elements->data<ElementId>() + lists[row].offset;
    ids.assign(first, first + lists[row].size);
    if (Wanted == Mode::Simple && ids.front() == ids.back()) ids.pop_back();
    std::ranges::sort(ids);
    result->data<std::uint8_t>()[row] = static_cast<std::uint8_t>(std::ranges::adjacent_find(ids) == ids.end());
  });
  return result;
}

Value concatenate(std::span<const Value> paths) {
  Path joined = paths[0].as<Path>();
  const Path& rest = paths[1].as<Path>();
  if (joined.nodes.back() != rest.nodes.front()) {
    throw Error(status::malformed_path, "the second path does not start where the first ends");
  }
  joined.nodes.insert(joined.nodes.end(), rest.nodes.begin() + 1, rest.nodes.end());
  joined.edges.insert(joined.edges.end(), rest.edges.begin(), rest.edges.end());
  return joined;
}

void spell_identity(RowCall& row) {
  const auto id = static_cast<ElementId>(row.integer(0));
  row.give_text(fmt::format("{}{}:{}", row.type(0) == TypeId::Node ? 'n' : 'e', table_of(id), row_of(id)));
}

}  // namespace

void add_path_functions(Library& library) {
  constexpr TypeId path = TypeId::Path;
  const auto add = [&](std::string_view name, std::string_view description, const Type& result,
                       VectorPtr (*apply)(const KernelCall&)) {
    library.add(name, description, {{.parameters = {path}, .result = result, .kernel = make_kernel({}, apply)}});
  };
  library.add("nodes", "The nodes of a path, in order.",
              {{.parameters = {path}, .result = Type::list(TypeId::Node), .bind = bind_part<nodes_field>}});
  library.add("edges", "The edges of a path, in order.",
              {{.parameters = {path}, .result = Type::list(TypeId::Edge), .bind = bind_part<edges_field>}});
  library.add_alias("relationships", "edges");
  library.add_alias("rels", "edges");
  const Overload length{.parameters = {path}, .result = TypeId::Int64, .bind = bind_length};
  library.add("path_length", "The number of edges.", {length});
  library.add("length", {}, {length});
  library.add("path_first", "The first node.", {{.parameters = {path}, .result = TypeId::Node, .bind = bind_first}});
  library.add("path_last", "The last node.", {{.parameters = {path}, .result = TypeId::Node, .bind = bind_last}});
  add("cardinality", {}, TypeId::Int64, count_elements);
  add("elements", "The nodes and edges, in turn.", Type::list(TypeId::Any), list_elements);
  add("is_trail", "Whether no edge is repeated.", TypeId::Bool, has_mode<Mode::Trail>);
  add("is_acyclic", "Whether no node is repeated.", TypeId::Bool, has_mode<Mode::Acyclic>);
  add("is_simple", "Whether no node is repeated, except that the last may be the first.", TypeId::Bool,
      has_mode<Mode::Simple>);
  library.add("||", {},
              {{.parameters = {path, path},
                .result = path,
                .kernel = make_value_kernel(path, {.fallible = true}, concatenate)}});

  add_row_function(library, "element_id", "Tells it from every other node and edge of its graph, until it is deleted.",
                   {{TypeId::Node}, {TypeId::Edge}}, TypeId::String, Fails::Never, spell_identity);
  library.add_alias("elementid", "element_id");
  add_row_function(library, "id", "Like `element_id`, but a node and an edge may have the same number.",
                   {{TypeId::Node}, {TypeId::Edge}}, TypeId::Int64, Fails::Never,
                   [](RowCall& row) { row.give_integer(row.integer(0)); });
  library.describe("labels", "labels(NODE | EDGE) -> LIST<STRING>", "The labels, sorted.");
  library.describe("type", "type(EDGE) -> STRING", "The first label.");
  library.describe("start_node", "start_node(EDGE) -> NODE", "The source; for an undirected edge, one of its ends.");
  library.add_alias("startnode", "start_node");
  library.describe("end_node", "end_node(EDGE) -> NODE", "The destination; for an undirected edge, its other end.");
  library.add_alias("endnode", "end_node");
  library.describe("same", "same(x, y, ...) -> BOOL", "Whether the variables all hold one node or edge.");
  library.describe("all_different", "all_different(x, y, ...) -> BOOL",
                   "Whether no two of the variables hold the same node or edge.");
  library.describe("property_exists", "property_exists(x, name) -> BOOL", "Whether the node or edge has the property.");
}

}  // namespace sheaf

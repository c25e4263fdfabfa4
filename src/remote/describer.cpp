#include "remote/describer.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "store/catalog.h"
#include "store/copy_plan.h"
#include "store/layer.h"

namespace sheaf::remote {
namespace {

/// All that the contents of a piece follow from. The parts of a version never change, and a weak pointer keeps a new
/// part from taking an old one's address.
struct Identity {
  boost::container::small_vector<std::weak_ptr<const void>, 4> parts;
  boost::container::small_vector<std::uint64_t, 4> numbers;
  Type type;

  bool operator==(const Identity& other) const {
    const auto is_same = [](const auto& left, const auto& right) {
      return !left.owner_before(right) && !right.owner_before(left);
    };
    return numbers == other.numbers && type == other.type && std::ranges::equal(parts, other.parts, is_same);
  }
};

struct StampedPiece {
  Identity identity;
  std::uint64_t bytes = 0;  ///< About what a copy takes.
  std::uint64_t stamp = 0;
};
using TablePieces = std::vector<StampedPiece>;

std::uint64_t bytes_of(const StoredColumn& column) {
  std::uint64_t bytes = 0;
  for (const RegionPtr* region : {&column.validity, &column.values.data, &column.text}) {
    if (*region) bytes += (*region)->size();
  }
  for (const ColumnPtr& child : column.children) bytes += bytes_of(*child);
  return bytes;
}

StampedPiece column_piece(const VersionState& state, TypeId kind, TableId table, ColumnId column) {
  const TableLayer& layer = state.table(kind, table);
  const ColumnPtr& stored = state.stored->data().table(kind, table).columns[column];
  const std::size_t patches = layer.columns[column]->patches.size();
  // A checkpoint shares the columns that it leaves alone, but not their empty layers.
  StampedPiece piece{
      .identity = {.numbers = {layer.rows}, .type = state.definitions().table(kind, table).columns[column].type},
      .bytes = bytes_of(*stored) + (patches * sizeof(Patch))};
  piece.identity.parts.emplace_back(stored);
  if (patches != 0) piece.identity.parts.emplace_back(layer.columns[column]);
  return piece;
}

StampedPiece holes_piece(const VersionState& state, TypeId kind, TableId table) {
  constexpr std::size_t most_listed_words = 1024;
  const std::size_t place = TableBlock::place_of(kind, table);
  const std::shared_ptr<TableLayer>& layer = state.blocks[place / TableBlock::size]->tables[place % TableBlock::size];
  StampedPiece piece{.identity = {.numbers = {layer->rows}}, .bytes = layer->rows / 8};
  if (layer->hole_count == 0) return piece;
  if (layer->stored_holes) {
    piece.identity.parts.emplace_back(layer->stored_holes->region);
  } else if (layer->own_holes.words().size() > most_listed_words) {
    piece.identity.parts.emplace_back(layer);
  } else {
    layer->own_holes.words().scan(0, [&](const HoleWord& word) {
      piece.identity.numbers.insert(piece.identity.numbers.end(), {word.index, word.bits});
      return true;
    });
  }
  return piece;
}

StampedPiece lists_piece(const VersionState& state, TableId table, Direction way) {
  const TableLayer& layer = state.table(TypeId::Edge, table);
  const EdgeTable& edges = state.definitions().edges[table];
  const StoredAdjacency& stored = state.stored->data().edges[table].adjacency(way);
  const Row nodes = state.table(TypeId::Node, edges.from(way)).rows;
  StampedPiece piece{.identity = {.numbers = {nodes, layer.rows, edges.source, edges.destination}},
                     .bytes = (nodes + (std::uint64_t{2} * layer.rows)) * sizeof(Row)};
  for (const RegionPtr& region : {stored.offsets, stored.neighbors, stored.edges}) {
    piece.identity.parts.emplace_back(region);
  }
  if (!layer.links_of(way).changes.empty())
    piece.identity.parts.emplace_back(layer.links[static_cast<std::size_t>(way)]);
  return piece;
}

/// The columns, and then a piece for each PieceKind.
TablePieces pieces_of(const VersionState& state, TypeId kind, TableId table) {
  constexpr std::uint64_t bytes_per_key = 20;
  TablePieces pieces;
  for (ColumnId column = 0; column < state.definitions().table(kind, table).columns.size(); ++column) {
    pieces.push_back(column_piece(state, kind, table, column));
  }
  pieces.push_back(holes_piece(state, kind, table));
  const std::uint64_t rows = state.table(kind, table).rows;
  if (kind == TypeId::Edge) {
    StampedPiece forward = lists_piece(state, table, Direction::Forward);
    pieces.push_back({.identity = forward.identity, .bytes = 2 * rows * sizeof(Row)});
    pieces.push_back(std::move(forward));
    pieces.push_back(lists_piece(state, table, Direction::Backward));
    return pieces;
  }
  StampedPiece keys{.identity = pieces.back().identity, .bytes = rows * bytes_per_key};
  std::vector<Field> types;
  for (const ColumnId column : state.definitions().nodes[table].key) {
    const Identity& own = pieces[column].identity;
    keys.identity.parts.insert(keys.identity.parts.end(), own.parts.begin(), own.parts.end());
    types.push_back({.name = {}, .type = own.type});
    keys.bytes += pieces[column].bytes;
  }
  keys.identity.type = Type::record(std::move(types));
  pieces.push_back(std::move(keys));
  return pieces;
}

Manifest declarations_of(const Catalog& catalog) {
  return {.graph_types = catalog.graph_types,
          .schemas = catalog.schemas,
          .virtual_graphs = catalog.virtual_graphs,
          .procedures = catalog.procedures};
}

bool declares_the_same(const Catalog& catalog, const Manifest& known) {
  return catalog.graph_types == known.graph_types && catalog.schemas == known.schemas &&
         catalog.virtual_graphs == known.virtual_graphs && catalog.procedures == known.procedures;
}

/// The manifest leaves them out.
void write_secrets(const Catalog& catalog, Encoder& out) {
  for (const auto& [name, definition] : catalog.virtual_graphs) {
    for (const VirtualTable& table : definition->tables) out.value(table.options.secret);
    if (definition->r2rml) out.value(definition->r2rml->options.secret);
  }
}

}  // namespace

struct Describer::Graph {
  std::weak_ptr<const GraphVersion> version;
  std::uint64_t number = 0;
  std::vector<TablePieces> nodes;
  std::vector<TablePieces> edges;
  std::string schema;
};

Describer::Known Describer::Known::read(Decoder& in) {
  Known known{.declarations = in.number()};
  for (std::uint32_t left = in.count(); left > 0; --left) known.graphs.push_back(in.number());
  std::ranges::sort(known.graphs);
  return known;
}

std::shared_ptr<const Describer::Graph> Describer::describe_graph(const GraphVersionPtr& version, const Graph* before) {
  const auto graph = std::make_shared<Graph>(
      Graph{.version = version, .number = ++last_number_, .schema = encode_schema(version->schema())});
  for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
    const auto tables = kind == TypeId::Node ? &Graph::nodes : &Graph::edges;
    for (const TableId table : version->schema().all_tables(kind)) {
      TablePieces& pieces = ((*graph).*tables).emplace_back(pieces_of(version->state(), kind, table));
      const std::span<const StampedPiece> old = before != nullptr && table < (before->*tables).size()
                                                    ? std::span((before->*tables)[table])
                                                    : std::span<const StampedPiece>();
      const std::size_t others = pieces_after_columns(kind);
      for (std::size_t index = 0; index < pieces.size(); ++index) {
        // Columns may have come or gone since.
        const bool is_column = index + others < pieces.size();
        const bool existed = is_column ? index + others < old.size() : !old.empty();
        const StampedPiece* twin = existed ? &old[is_column ? index : old.size() - (pieces.size() - index)] : nullptr;
        pieces[index].stamp =
            twin != nullptr && twin->identity == pieces[index].identity ? twin->stamp : ++last_number_;
      }
    }
  }
  return graph;
}

void Describer::describe(const Catalog& catalog, Graphs* uncommitted, const Audience& audience, Encoder& out) {
  Graphs graphs;
  std::unique_lock lock(mutex_);
  for (const auto& entry : catalog.graphs) {
    const GraphVersionPtr version = version_in(catalog, entry.first);
    const auto in = [&](const Graphs& known) {
      const auto found = known.find(entry.first);
      return found != known.end() ? found->second : nullptr;
    };
    std::shared_ptr<const Graph> graph = uncommitted != nullptr ? in(*uncommitted) : nullptr;
    if (!graph) graph = in(committed_);
    graphs[entry.first] = graph && graph->version.lock() == version ? graph : describe_graph(version, graph.get());
  }
  (uncommitted != nullptr ? *uncommitted : committed_) = graphs;
  if (declarations_number_ == 0 || !declares_the_same(catalog, declarations_)) {
    declarations_ = declarations_of(catalog);
    declarations_number_ = ++last_number_;
  }
  const std::uint64_t declarations = declarations_number_;
  lock.unlock();

  out.number(catalog.version).number(declarations);
  if (declarations != audience.known.declarations) {
    out.text(encode_declarations(declarations_of(catalog))).number(audience.sees_secrets ? 1 : 0);
    if (audience.sees_secrets) write_secrets(catalog, out);
  }
  out.number(graphs.size());
  for (const auto& [name, graph] : graphs) {
    out.text(name).number(graph->number);
    if (std::ranges::binary_search(audience.known.graphs, graph->number)) continue;
    const GraphVersionPtr version = version_in(catalog, name);
    audience.peers.pin(audience.peer, graph->number, version);
    out.number(version->shape_id()).text(graph->schema);
    for (const TableId table : version->schema().all_tables(TypeId::Node)) out.text(id_space_of(*version, table));
    for (const EdgeTable& table : version->schema().edges) {
      out.number(table.out_degrees.covers_nodes ? 1 : 0).number(table.in_degrees.covers_nodes ? 1 : 0);
    }
    for (const auto* tables : {&graph->nodes, &graph->edges}) {
      for (const TablePieces& pieces : *tables) {
        for (const StampedPiece& piece : pieces) out.number(piece.stamp).number(piece.bytes);
      }
    }
  }
}

}  // namespace sheaf::remote

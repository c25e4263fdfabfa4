#include "remote/description.h"

#include <algorithm>
#include <ranges>

#include "remote/remote_graph.h"
#include "store/manifest.h"

namespace sheaf::remote {
namespace {

constexpr unsigned shape_bits = 40;

/// The store's decoder speaks of damaged files.
template <class Decode>
auto from_manifest_bytes(Decode decode) {
  try {
    return decode();
  } catch (const Error& error) {
    if (error.ends_statement()) throw;
    refuse("a catalog cannot be read");
  }
}

void check_schema(const GraphSchema& schema) {
  const auto check_table = [](const ElementTable& table, std::span<const ColumnId> key) {
    const auto exists = [&](ColumnId column) { return column < table.columns.size(); };
    bool valid = table.holes <= table.rows && table.rows != no_row && std::ranges::all_of(key, exists);
    for (const IndexDescription& index : table.indexes) {
      valid &= !index.columns.empty() && std::ranges::all_of(index.columns, exists);
    }
    for (const PropertyColumn& column : table.columns) valid &= !column.is_label || column.type.id() <= TypeId::Bool;
    require(valid && std::ranges::all_of(key, [&](ColumnId column) { return can_be_key(table.columns[column].type); }),
            "a table is not one");
  };
  for (const NodeTable& table : schema.nodes) check_table(table, table.key);
  for (const EdgeTable& table : schema.edges) {
    check_table(table, {});
    require(std::max(table.source, table.destination) < schema.nodes.size(), "edges join no tables");
  }
}

Record read_secret(Decoder& in) {
  const Value options = in.value();
  require(options.type_id() == TypeId::Record, "options are not a record");
  return options.as<Record>();
}

Manifest read_declarations(Decoder& in) {
  Manifest declared = from_manifest_bytes([bytes = in.text()] { return decode_declarations(bytes); });
  for (const auto& [name, type] : declared.graph_types) {
    for (const EdgeType& edge : type->edges) {
      require(std::max(edge.source, edge.destination) < type->nodes.size(), "edges join no types");
    }
  }
  if (!in.flag()) return declared;
  for (auto& [name, definition] : declared.virtual_graphs) {
    const auto whole = std::make_shared<VirtualDefinition>(*definition);
    for (VirtualTable& table : whole->tables) table.options.secret = read_secret(in);
    if (whole->r2rml) whole->r2rml->options.secret = read_secret(in);
    definition = whole;
  }
  return declared;
}

void read_graph(Decoder& in, GraphDescription& graph) {
  graph.shape = in.number();
  require(graph.shape >> shape_bits == 0, "a shape is out of range");
  graph.schema = from_manifest_bytes([bytes = in.text()] { return decode_schema(bytes); });
  check_schema(graph.schema);
  while (graph.id_spaces.size() < graph.schema.nodes.size()) graph.id_spaces.emplace_back(in.text());
  for (EdgeTable& table : graph.schema.edges) {
    table.out_degrees.covers_nodes = in.flag();
    table.in_degrees.covers_nodes = in.flag();
  }
  for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
    for (const TableId table : graph.schema.all_tables(kind)) {
      for (std::size_t left = graph.schema.table(kind, table).columns.size() + pieces_after_columns(kind); left > 0;
           --left) {
        graph.pieces.push_back({.stamp = in.number(), .bytes = in.number()});
      }
    }
  }
}

/// A catalog as the service describes it, which may arrive after its statement has given up. The service has pinned
/// each new graph, and those that nobody takes are freed.
struct CatalogDescription {
  explicit CatalogDescription(Link& own) : link(own) {}
  ~CatalogDescription() {
    for (const GraphDescription& graph : graphs) {
      if (graph.is_new) link.unpin(graph.number);
    }
  }
  CatalogDescription(const CatalogDescription&) = delete;
  CatalogDescription& operator=(const CatalogDescription&) = delete;

  void read(Decoder& in) {
    version = in.number();
    const std::uint64_t known_declarations = std::exchange(declarations, in.number());
    require(version != 0 && declarations != 0 && graphs.empty(), "a catalog is not one");
    if (declarations != known_declarations) declared = read_declarations(in);
    for (std::uint32_t left = in.count(); left > 0; --left) {
      GraphDescription& graph = graphs.emplace_back(GraphDescription{.name = in.string(), .number = in.number()});
      graph.is_new = !std::ranges::binary_search(known_graphs, graph.number);
      if (graph.is_new) read_graph(in, graph);
    }
  }

  Link& link;
  std::vector<std::uint64_t> known_graphs;  // Rising.
  std::uint64_t declarations = 0;           // The known ones, until it is read.
  std::uint64_t version = 0;
  std::optional<Manifest> declared;
  std::vector<GraphDescription> graphs;
};

std::uint64_t new_shape_prefix() {
  static std::atomic<std::uint64_t> last{0};
  return ++last << shape_bits;
}

}  // namespace

Attachment::Attachment(Dialer dial, const std::shared_ptr<MemoryBudget>& budget, std::size_t cache_limit)
    : shape_prefix(new_shape_prefix()), cache(std::make_shared<Cache>(cache_limit)), link(std::move(dial), budget) {
  add_reclaimable(*budget, cache);
}

View View::updated(const Call& call) const {
  std::map<std::uint64_t, std::shared_ptr<const GraphSnapshot>> known;
  if (catalog) {
    for (const auto& [name, graph] : catalog->graphs) known[static_cast<const RemoteGraph&>(*graph).number()] = graph;
  }
  const auto write_known = [&](Encoder& out) {
    out.number(declarations).number(known.size());
    for (const auto& entry : known) out.number(entry.first);
  };

  const auto described = std::make_shared<CatalogDescription>(attachment->link);
  described->declarations = declarations;
  for (const std::uint64_t number : known | std::views::keys) described->known_graphs.push_back(number);
  call(write_known, [described](Decoder& in) { described->read(in); });

  const auto next = std::make_shared<Catalog>();
  next->version = described->version;
  const auto take = [&](const auto& source) {
    next->graph_types = source.graph_types;
    next->schemas = source.schemas;
    next->virtual_graphs = source.virtual_graphs;
    next->procedures = source.procedures;
  };
  described->declared ? take(*described->declared) : take(*catalog);
  for (GraphDescription& graph : std::exchange(described->graphs, {})) {
    std::shared_ptr<const GraphSnapshot>& place = next->graphs[graph.name];
    place = graph.is_new ? std::make_shared<RemoteGraph>(attachment, std::move(graph)) : known[graph.number];
  }
  return {.attachment = attachment, .catalog = next, .declarations = described->declarations};
}

}  // namespace sheaf::remote

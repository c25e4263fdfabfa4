#include "remote/serve_writes.h"

#include <algorithm>

#include "graph/writer.h"

namespace sheaf::remote {
namespace {

/// What a request says besides its rows, whose columns are the elements or the two end points, and then the properties.
struct WriteRequest {
  std::string graph;
  std::vector<std::string> labels;
  std::vector<std::string> properties;
  OnConflict on_conflict = OnConflict::Error;
  bool flag = false;  ///< Undirected, clear the others, add the label, or detach.
  EdgeKey key;

  explicit WriteRequest(Decoder& in)
      : graph(in.string()),
        labels(in.strings()),
        properties(in.strings()),
        on_conflict(static_cast<OnConflict>(in.below(static_cast<std::uint64_t>(OnConflict::Update) + 1))),
        flag(in.flag()),
        key{.source = in.flag(), .destination = in.flag(), .properties = in.strings()} {
    std::vector<std::string> sorted = properties;
    std::ranges::sort(sorted);
    for (const std::vector<std::string>* names : {&labels, &sorted}) {
      require(std::ranges::adjacent_find(*names, std::greater_equal()) == names->end() &&
                  (names->empty() || !names->front().empty()),
              "names are empty, repeated or out of order");
    }
    require(
        std::ranges::all_of(key.properties, [&](const auto& name) { return std::ranges::binary_search(sorted, name); }),
        "a key names a property that is not given");
  }
};

void check_elements(const VectorPtr& elements, GraphWriter& writer) {
  const TypeId kind = elements->type.id();
  if (kind == TypeId::Null) return;
  require(elements->type.is_element() && !elements->type.is_loaded_element(), "a column does not hold elements");
  const std::shared_ptr<const GraphSnapshot> graph = writer.snapshot();
  const GraphSchema& schema = writer.definitions();
  const std::size_t tables = kind == TypeId::Node ? schema.nodes.size() : schema.edges.size();
  const VectorPtr flat = flatten(elements);
  not_null(flat, Selection::all(flat->size)).for_each([&](std::size_t row) {
    const ElementId id = flat->data<ElementId>()[row];
    require(table_of(id) < tables && row_of(id) < graph->row_limit(kind, table_of(id)),
            "an element is not in the graph");
  });
}

void write_inserted(Encoder& out, InsertResult result, Row size) {
  out.vector(make_slice(result.elements, 0, size));
  out.bytes(Buffer::adopt(std::move(result.outcomes)), size * sizeof(RowOutcome));
}

}  // namespace

void StagedRows::read(Exchange& exchange) {
  Chunk chunk = exchange.in.chunk();
  const auto type_of = [](const VectorPtr& column) -> const Type& { return column->type; };
  require(chunks_.empty() || std::ranges::equal(chunk.columns, chunks_[0].columns, {}, type_of, type_of),
          "the parts of a write have different columns");
  require(chunk.size <= rows_per_part, "a part of a write has too many rows");
  chunks_.push_back(std::move(chunk));
}

Chunk StagedRows::joined() const {
  if (chunks_.size() == 1) return chunks_[0];
  std::uint64_t size = 0;
  for (const Chunk& chunk : chunks_) size += chunk.size;
  require(size < no_row, "a write has too many rows");
  Chunk whole{.size = static_cast<Row>(size), .columns = {}};
  for (const VectorPtr& first : chunks_[0].columns) {
    std::vector<VectorPtr> parts;
    for (const Chunk& chunk : chunks_) parts.push_back(chunk.columns[whole.columns.size()]);
    whole.columns.push_back(flatten(make_concat(first->type, std::move(parts))));
  }
  return whole;
}

Message serve_write(Op op, Transaction& transaction, StagedRows staged, Exchange& exchange,
                    const std::function<void()>& before_writing) {
  const WriteRequest request(exchange.in);
  staged.read(exchange);
  exchange.end_request();
  before_writing();
  const Chunk chunk = std::exchange(staged, {}).joined();
  const std::size_t elements = op == Op::InsertNodes ? 0 : op == Op::InsertEdges ? 2 : 1;
  require(chunk.size != 0 && chunk.columns.size() == elements + request.properties.size(), "a write lacks values");

  GraphWriter& writer = transaction.writer(request.graph, exchange.work);
  for (const VectorPtr& column : std::span(chunk.columns).first(elements)) {
    require(op == Op::InsertEdges ? column->type.id() != TypeId::Edge : column->type.is_element(),
            "a column holds the wrong elements");
    check_elements(column, writer);
  }
  std::vector<PropertyValues> properties;
  for (const std::string& name : request.properties) {
    properties.push_back({.name = name, .values = chunk.columns[elements + properties.size()]});
  }
  const Selection all = Selection::all(chunk.size);
  const InsertRows input{.rows = all,
                         .properties = properties,
                         .on_conflict = request.on_conflict,
                         .undirected = op == Op::InsertEdges && request.flag};
  Encoder out = exchange.reply();
  if (op == Op::InsertNodes) {
    write_inserted(out, writer.insert_nodes(request.labels, input), chunk.size);
  } else if (op == Op::InsertEdges) {
    write_inserted(out, writer.insert_edges(request.labels, chunk.columns[0], chunk.columns[1], request.key, input),
                   chunk.size);
  } else if (op == Op::SetProperties) {
    out.number(writer.set_properties(chunk.columns[0], all, properties, request.flag));
  } else if (op == Op::SetLabel) {
    require(request.labels.size() == 1, "a label is missing");
    out.number(writer.set_label(chunk.columns[0], all, request.labels[0], request.flag));
  } else {
    const GraphWriter::Deleted deleted = writer.remove(chunk.columns[0], all, request.flag);
    out.number(deleted.nodes).number(deleted.edges);
  }
  return out.finish();
}

}  // namespace sheaf::remote

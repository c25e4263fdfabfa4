#include "remote/serve_reads.h"

#include <algorithm>
#include <numeric>

#include "expr/evaluator.h"
#include "function/interruption.h"
#include "vector/builder.h"

namespace sheaf::remote {
namespace {

/// Some rows of a request, as a provider takes them.
class Block {
 public:
  Block(TypeId kind, TableId table, const RowSet& set, Row begin, Row count)
      : elements(make_flat(kind, count)), all_(Selection::all(count)), consecutive_(!set.list) {
    auto* ids = elements->data<ElementId>();
    for (Row i = 0; i < count; ++i) ids[i] = element_id(table, set[begin + i]);
  }

  [[nodiscard]] ElementRows rows() const { return rows(all_); }
  [[nodiscard]] ElementRows rows(const Selection& some) const {
    return {elements->data<ElementId>(), some, all_.size(), consecutive_ && some.is_dense() && !some.empty()};
  }

  const MutableVectorPtr elements;

 private:
  Selection all_;
  bool consecutive_;
};

class BlockInputs final : public Inputs {
 public:
  BlockInputs(const Block& block, const GraphSnapshot& snapshot, std::span<const Value> values) : block_(block) {
    size = block.elements->size;
    parameters = values;
    graph = &snapshot;
  }
  [[nodiscard]] VectorPtr column(Slot /*slot*/, const Selection& /*rows*/) const override { return block_.elements; }

 private:
  const Block& block_;
};

class TableReader {
 public:
  TableReader(const GraphVersionPtr& graph, Exchange& exchange)
      : graph_(*graph),
        schema_(graph->schema()),
        exchange_(exchange),
        in_(exchange.in),
        out_(exchange.reply(graph)),
        kind_(in_.flag() ? TypeId::Edge : TypeId::Node),
        table_(in_.below(kind_ == TypeId::Node ? schema_.nodes.size() : schema_.edges.size())),
        limit_(graph->row_limit(kind_, table_)) {}

  Message serve(Op op) {
    if (op == Op::Gather) gather();
    if (op == Op::Select) select();
    if (op == Op::Scan) scan();
    if (op == Op::Lists) lists();
    if (op == Op::EndPoints) end_points();
    if (op == Op::FindKeys) find_keys();
    if (op == Op::FindRanges) find_ranges();
    return out_.finish();
  }

 private:
  [[nodiscard]] const ElementTable& table() const { return schema_.table(kind_, table_); }
  void require_kind(TypeId kind) const { require(kind_ == kind, "a table is of the wrong kind"); }

  void send_part() {
    exchange_.work.cancellation.check();
    exchange_.call.send(out_.finish());
  }

  /// Makes a part of the reply for each block of the rows.
  template <class Body>
  void in_parts(const RowSet& rows, Body body) {
    require(rows.count != 0, "no rows are asked for");
    exchange_.end_request();
    for (Row done = 0, count = 0; done < rows.count; done += count) {
      if (done != 0) send_part();
      count = std::min(rows_per_part, rows.count - done);
      out_.number(count);
      body(Block(kind_, table_, rows, done, count));
    }
  }

  [[nodiscard]] Selection live(const Block& block) const { return graph_.without_holes(kind_, table_, block.rows()); }

  /// A hole keeps the values that it had, unless they are to be null. So a column does not depend on the holes.
  void gather() {
    std::vector<ColumnId> columns;
    for (std::uint32_t left = in_.below(table().columns.size() + 1); left > 0; --left) {
      columns.push_back(in_.below(table().columns.size()));
    }
    const bool nulls_holes = in_.flag();
    in_parts(RowSet::read(in_, limit_), [&](const Block& block) {
      const ElementRows rows = block.rows();
      const Selection kept = nulls_holes ? live(block) : rows.selected;
      for (const ColumnId column : columns) {
        const Type& type = table().columns[column].type;
        const Piece piece{.rows = kept, .vector = graph_.read_column(kind_, table_, column, rows)};
        out_.vector(kept.size() == rows.size ? widen(piece.vector, kept, type)
                                             : assemble(type, rows.size, {&piece, 1}));
      }
    });
  }

  void select() {
    const BoundCondition condition = in_.flag() ? read_condition(in_, kind_, schema_) : BoundCondition();
    std::optional<Evaluator> evaluator;
    if (condition.predicate) evaluator.emplace(*condition.predicate);
    in_parts(RowSet::read(in_, limit_), [&](const Block& block) {
      Selection kept = live(block);
      if (evaluator) kept = evaluator->select(BlockInputs(block, graph_, condition.parameters), kept);
      const std::size_t words = bitmap_words(block.elements->size);
      const Buffer bits = Buffer::of_zeros<std::uint64_t>(words);
      kept.for_each([&](std::size_t row) { set_bit(bits.as<std::uint64_t>(), row); });
      out_.bytes(bits, words * sizeof(std::uint64_t));
    });
  }

  void scan() {
    constexpr Row rows_per_step = 4096;
    const BoundCondition condition = read_condition(in_, kind_, schema_);
    const RowSet rows = RowSet::read(in_, limit_);
    const Row most = in_.below(no_row);
    require(!rows.list && rows.count != 0 && most != 0, "a scan is not of a run");
    exchange_.end_request();
    Evaluator evaluator(*condition.predicate);
    Array<Row> found;
    Row done = 0;
    while (done < rows.count && found.size() < most) {
      exchange_.work.cancellation.check();
      const Block block(kind_, table_, rows, done, std::min(rows_per_step, rows.count - done));
      const Selection kept = evaluator.select(BlockInputs(block, graph_, condition.parameters), live(block));
      const auto taken = static_cast<Row>(std::min<std::size_t>(kept.size(), most - found.size()));
      for (Row i = 0; i < taken; ++i) found.push_back(rows.first + done + kept[i]);
      done += taken < kept.size() ? kept[taken] : block.elements->size;
    }
    out_.number(rows.first + done).number(found.size());
    write_rows(out_, std::move(found));
  }

  void lists() {
    require_kind(TypeId::Edge);
    const Direction way = in_.flag() ? Direction::Backward : Direction::Forward;
    const auto part = static_cast<AdjacencyPart>(in_.below(static_cast<std::uint64_t>(AdjacencyPart::Edges) + 1));
    const TableId from = schema_.edges[table_].from(way);
    const RowSet nodes = RowSet::read(in_, graph_.row_limit(TypeId::Node, from));
    require(nodes.count != 0, "no rows are asked for");
    exchange_.end_request();

    const Block block(TypeId::Node, from, nodes, 0, nodes.list ? nodes.count : 1);
    const Selection all = Selection::all(nodes.count);
    const PinnedAdjacency pinned =
        graph_.pin_adjacency(table_, way, part, {block.elements->data<ElementId>(), all, nodes.count, !nodes.list});
    constexpr std::uint64_t entries_per_part = std::uint64_t{16} * rows_per_part;
    for (Row begin = 0, end = 0; begin < nodes.count; begin = end) {
      if (begin != 0) send_part();
      std::uint64_t edges = 0;
      for (; end < nodes.count && edges + (end - begin) < entries_per_part; ++end) edges += pinned.degree(nodes[end]);
      out_.number(end - begin);
      nodes.list ? gather_lists(pinned, part, {nodes.list.as<Row>() + begin, end - begin})
                 : lend_lists(pinned, part, nodes.first + begin, end - begin);
    }
  }

  // A part of the lists is the first position; whether there are offsets, and those; the neighbours; and whether there
  // are edges, and those. What is absent counts up from the first position.

  void lend_lists(const PinnedAdjacency& lists, AdjacencyPart part, Row first, Row count) {
    const auto lend = [&](const Row* rows, std::size_t size) {
      out_.bytes(Buffer::borrow(rows, lists.owner), size * sizeof(Row));
    };
    const Row begin = lists.begin(first);
    const Row edges = lists.end(first + count - 1) - begin;
    out_.number(begin).number(lists.offsets != nullptr ? 1 : 0);
    if (lists.offsets != nullptr) lend(lists.offsets + first + 1, count);
    if (part >= AdjacencyPart::Neighbors) lend(lists.neighbors + begin, edges);
    if (part < AdjacencyPart::Edges) return;
    out_.number(lists.edges != nullptr ? 1 : 0);
    if (lists.edges != nullptr) lend(lists.edges + begin, edges);
  }

  void gather_lists(const Adjacency& lists, AdjacencyPart part, std::span<const Row> nodes) {
    Array<Row> ends;
    Array<Row> neighbors;
    Array<Row> edges;
    for (const Row node : nodes) {
      ends.push_back((ends.empty() ? 0 : ends.back()) + lists.degree(node));
      if (part >= AdjacencyPart::Neighbors) neighbors.append_range(lists.neighbors_of(node));
      if (part < AdjacencyPart::Edges) continue;
      for (Row position = lists.begin(node); position < lists.end(node); ++position)
        edges.push_back(lists.edge(position));
    }
    write_rows(out_.number(0).number(1), std::move(ends));
    if (part >= AdjacencyPart::Neighbors) write_rows(out_, std::move(neighbors));
    if (part >= AdjacencyPart::Edges) write_rows(out_.number(1), std::move(edges));
  }

  void end_points() {
    require_kind(TypeId::Edge);
    in_parts(RowSet::read(in_, limit_), [&](const Block& block) {
      Array<Row> sources(block.elements->size, 0);
      Array<Row> destinations(block.elements->size, 0);
      graph_.read_end_points(table_, block.rows(live(block)), sources.data(), destinations.data());
      write_rows(out_, std::move(sources));
      write_rows(out_, std::move(destinations));
    });
  }

  void find_keys() {
    require_kind(TypeId::Node);
    const Chunk key = in_.chunk();
    const auto fits = [&](const VectorPtr& values, ColumnId column) {
      const TypeId stored = table().columns[column].type.id();
      const TypeId given = values->type.id();
      return (given == stored || (given == TypeId::Int64 && stored == TypeId::Decimal)) &&
             not_null(values, Selection::all(key.size)).size() == key.size;
    };
    require(!key.columns.empty() && key.size != 0 && key.size <= rows_per_part &&
                std::ranges::equal(key.columns, schema_.nodes[table_].key, fits),
            "a key does not fit its table");
    exchange_.end_request();
    Array<Row> found(key.size);
    graph_.find_keys(table_, key.columns, Selection::all(key.size), found.data());
    for (Row& row : found) ++row;  // `no_row` becomes 0.
    write_rows(out_, std::move(found));
  }

  void find_ranges() {
    const std::size_t index = in_.below(table().indexes.size());
    std::vector<IndexRange> ranges;
    for (std::uint32_t left = in_.below(rows_per_part + 1); left > 0; --left) {
      ranges.push_back(read_range(in_, table().indexes[index].columns.size()));
    }
    exchange_.end_request();
    Array<Row> found;
    Array<Row> ends;
    while (ends.size() < ranges.size() && found.size() < rows_per_part) {
      graph_.find_indexed(kind_, table_, index, ranges[ends.size()], found);
      ends.push_back(static_cast<Row>(found.size()));
    }
    out_.number(ends.size());
    write_rows(out_, std::move(ends));
    write_rows(out_, std::move(found));
  }

  const GraphVersion& graph_;
  const GraphSchema& schema_;
  Exchange& exchange_;
  Decoder& in_;
  Encoder out_;
  TypeId kind_;
  TableId table_;
  Row limit_;
};

}  // namespace

Message serve_read(Op op, const GraphVersionPtr& graph, Exchange& exchange) {
  const Interruption interruption(exchange.work.cancellation);
  return TableReader(graph, exchange).serve(op);
}

}  // namespace sheaf::remote

#include "remote/remote_graph.h"

#include <xxhash.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/container_hash/hash.hpp>
#include <numeric>

#include "graph/retries.h"
#include "vector/builder.h"

namespace sheaf::remote {
namespace {

Retries::Key key_of(const Attachment& attachment, Op op, const Link::Write& write) {
  StreamMemory none;
  Encoder out(none);
  write(out.number(attachment.shape_prefix).number(static_cast<std::uint64_t>(op)));
  Message message = out.finish();
  for (const wire::Buffer& buffer : message.buffers) {
    const XXH128_hash_t hash = XXH3_128bits(buffer.data, buffer.size);
    message.header.append(reinterpret_cast<const char*>(&hash), sizeof hash);
  }
  const XXH128_hash_t hash = XXH3_128bits(message.header.data(), message.header.size());
  return {hash.low64, hash.high64};
}

void write_gather(Encoder& out, std::span<const ColumnId> columns, bool nulls_holes, const RowSet& rows) {
  out.number(columns.size());
  for (const ColumnId column : columns) out.number(column);
  rows.write(out.number(nulls_holes ? 1 : 0));
}

/// Rising, and each once.
RowSet distinct_rows(const ElementRows& rows) {
  RowSet set = RowSet::of(rows);
  if (!set.list) return set;
  const std::span list(set.list.as<Row>(), set.count);
  if (!std::ranges::is_sorted(list)) std::ranges::sort(list);
  set.count = static_cast<Row>(std::ranges::unique(list).begin() - list.begin());
  if (list[set.count - 1] - list[0] == set.count - 1) return {.first = list[0], .count = set.count};
  return set;
}

PieceKind piece_of(Direction direction) {
  return direction == Direction::Forward ? PieceKind::Forward : PieceKind::Backward;
}

}  // namespace

VectorPtr spread(const VectorPtr& dense, const Selection& rows, Row size) {
  if (rows.size() == size) return dense;
  Buffer indices = Buffer::of<Row>(size);
  rows.for_each([out = indices.as<Row>(), next = Row{0}](std::size_t at) mutable { out[at] = next++; });
  return make_dictionary(dense, std::move(indices), size);
}

RemoteGraph::RemoteGraph(AttachmentPtr attachment, GraphDescription description)
    : attachment_(std::move(attachment)),
      number_(description.number),
      shape_(attachment_->shape_prefix | description.shape),
      schema_(std::move(description.schema)),
      id_spaces_(std::move(description.id_spaces)) {
  schema_.pushdown = this;
  const std::size_t graph = std::hash<std::string>()(description.name);
  for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
    for (const TableId id : schema_.all_tables(kind)) {
      const ElementTable& table = schema_.table(kind, id);
      const std::size_t others = pieces_after_columns(kind);
      first_entries_.push_back(entries_.size());
      for (std::size_t index = 0; index < table.columns.size() + others; ++index) {
        // It stays the same when a column is added.
        const std::size_t slot = index < table.columns.size() ? index + others : index - table.columns.size();
        const GraphDescription::Piece& piece = description.pieces[entries_.size()];
        const std::size_t place = boost::hash_value(std::tuple(graph, kind == TypeId::Node, id, slot));
        entries_.push_back(cache().entry(piece.stamp, place, piece.bytes, table.rows));
      }
    }
  }
}

const ElementTable& RemoteGraph::table_of(TypeId kind, TableId table) const {
  require(table < (kind == TypeId::Node ? schema_.nodes.size() : schema_.edges.size()), "a graph has lost a table");
  return schema_.table(kind, table);
}

const Cache::EntryPtr& RemoteGraph::entry_of(TypeId kind, TableId table, ColumnId column) const {
  require(column < table_of(kind, table).columns.size(), "a table has lost a column");
  return entries_[first_entries_[(kind == TypeId::Node ? 0 : schema_.nodes.size()) + table] + column];
}

const Cache::EntryPtr& RemoteGraph::entry_of(TypeId kind, TableId table, PieceKind piece) const {
  const std::size_t index = table_of(kind, table).columns.size() + static_cast<std::size_t>(piece);
  return entries_[first_entries_[(kind == TypeId::Node ? 0 : schema_.nodes.size()) + table] + index];
}

Link::Write RemoteGraph::request_of(const Question& question) const {
  return [this, &question](Encoder& out) {
    question.write(out.number(number_).number(question.kind == TypeId::Edge ? 1 : 0).number(question.table));
  };
}

std::shared_ptr<Answer> RemoteGraph::answer_to(const Question& question, std::shared_ptr<Answer> fresh) const {
  const Link::Write request = request_of(question);
  Retries* retries = Retries::current();
  const Retries::Key key = retries != nullptr ? key_of(*attachment_, question.op, request) : Retries::Key();
  auto answer = std::static_pointer_cast<Answer>(retries != nullptr ? retries->find(key) : nullptr);
  if (!answer) {
    answer = std::move(fresh);
    attachment_->link.send(attachment_->link.shared_line(), question.op, request, answer);
    if (retries != nullptr && retries->may_suspend()) retries->keep(key, answer);
  }
  answer->await();
  if (const Error* failure = answer->failure()) throw Error(*failure);
  return answer;
}

std::shared_ptr<ReadAnswer> RemoteGraph::fetch(const Cache::EntryPtr& entry, std::size_t rows, const Question& question,
                                               std::function<std::shared_ptr<ReadAnswer>()> make) const {
  const auto send = [&](const std::shared_ptr<ReadAnswer>& answer) {
    attachment_->link.send(attachment_->link.shared_line(), question.op, request_of(question), answer);
  };
  return cache().obtain(entry, rows, {.make = std::move(make), .send = send});
}

bool RemoteGraph::keeps(TypeId kind, TableId table, ColumnId column) const {
  return cache().admits(*entry_of(kind, table, column));
}

Selection RemoteGraph::select_there(TypeId kind, TableId table, const ElementRows& rows,
                                    const Link::Write& write_condition) const {
  const RowSet set = RowSet::of(rows);
  const auto write = [&](Encoder& out) {
    write_condition(out);
    set.write(out);
  };
  const auto flags = ask({Op::Select, kind, table, write}, std::make_shared<FlagsAnswer>(set.count));
  return rows.selected.filter([bits = flags->bits.data(), next = std::size_t{0}](std::size_t /*at*/) mutable {
    return test_bit(bits, next++);
  });
}

Selection RemoteGraph::without_holes(TypeId kind, TableId table, const ElementRows& rows) const {
  const ElementTable& own = table_of(kind, table);
  const Selection& selected = rows.selected;
  if (own.holes == 0 || selected.empty()) return selected;
  const Cache::EntryPtr& entry = entry_of(kind, table, PieceKind::Holes);
  std::shared_ptr<ReadAnswer> whole = cache().find(*entry);
  if (!whole) {
    const auto write = [&](Encoder& out) { RowSet{.count = own.rows}.write(out.number(0)); };
    constexpr std::size_t rows_per_word = 64;
    whole = fetch(entry, rows_per_word * selected.size(), {Op::Select, kind, table, write},
                  [&] { return std::make_shared<FlagsAnswer>(own.rows); });
  }
  if (!whole) return select_there(kind, table, rows, [](Encoder& out) { out.number(0); });
  const std::uint64_t* live = static_cast<const FlagsAnswer&>(*whole).bits.data();
  if (!rows.consecutive) return selected.filter([&](std::size_t at) { return test_bit(live, row_of(rows.ids[at])); });
  return selected.filter([live, start = selected[0], first = row_of(rows.ids[selected[0]])](std::size_t at) {
    return test_bit(live, at - start + first);
  });
}

Selection RemoteGraph::select(TableId table, const ElementRows& rows, const Condition& condition,
                              std::span<const VectorPtr> operands) const {
  if (rows.selected.empty()) return {};
  return select_there(condition.kind, table, rows,
                      [&](Encoder& out) { write_condition(out.number(1), condition, operands); });
}

Pushdown::Scanned RemoteGraph::scan(TableId table, Row begin, Row end, Row most, const Condition& condition,
                                    std::span<const VectorPtr> operands) const {
  const auto write = [&](Encoder& out) {
    write_condition(out, condition, operands);
    RowSet{.first = begin, .count = end - begin}.write(out);
    out.number(most);
  };
  const auto read = [=](Decoder& in, RowsAnswer& answer) {
    answer.next = in.below(std::uint64_t{end} + 1);
    answer.found = read_rows(in, in.below(std::uint64_t{most} + 1), answer.next);
    const std::span<const Row> rows = answer.found.rows;
    require(answer.next > begin && (rows.empty() || rows[0] >= begin) &&
                std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end(),
            "a scan goes backward");
  };
  const auto answer = ask({Op::Scan, condition.kind, table, write}, std::make_shared<RowsAnswer>(read));
  return {.rows = {answer->found.rows.begin(), answer->found.rows.end()}, .next = answer->next};
}

std::vector<Type> RemoteGraph::types_of(TypeId kind, TableId table, std::span<const ColumnId> columns) const {
  std::vector<Type> types;
  for (const ColumnId column : columns) types.push_back(table_of(kind, table).columns[column].type);
  return types;
}

std::shared_ptr<const StoredColumnsAnswer> RemoteGraph::whole_columns(const Cache::EntryPtr& entry, TypeId kind,
                                                                      TableId table, std::span<const ColumnId> columns,
                                                                      bool is_key, std::size_t rows) const {
  std::shared_ptr<ReadAnswer> whole = cache().find(*entry);
  if (!whole) {
    const RowSet all{.count = row_limit(kind, table)};
    whole =
        fetch(entry, rows, {Op::Gather, kind, table, [&](Encoder& out) { write_gather(out, columns, is_key, all); }},
              [&] { return std::make_shared<StoredColumnsAnswer>(types_of(kind, table, columns), all.count, is_key); });
  }
  return std::static_pointer_cast<const StoredColumnsAnswer>(std::move(whole));
}

VectorPtr RemoteGraph::read_kept(TypeId kind, TableId table, ColumnId column, const ElementRows& rows) const {
  const Cache::EntryPtr& entry = entry_of(kind, table, column);
  const Type& type = schema_.table(kind, table).columns[column].type;
  if (rows.selected.empty()) return make_constant(type, {}, rows.size);
  const auto whole = whole_columns(entry, kind, table, {&column, 1}, false, rows.selected.size());
  return whole ? widen(whole->stored[0]->read(rows), rows.selected, type) : nullptr;
}

std::vector<VectorPtr> RemoteGraph::gather_columns(TypeId kind, TableId table, std::span<const ColumnId> columns,
                                                   const ElementRows& rows) const {
  const RowSet set = RowSet::of(rows);
  const auto answer = ask({Op::Gather, kind, table, [&](Encoder& out) { write_gather(out, columns, false, set); }},
                          std::make_shared<ColumnsAnswer>(types_of(kind, table, columns), set.count));
  std::vector<VectorPtr> values;
  for (const VectorPtr& column : answer->columns) values.push_back(spread(column, rows.selected, rows.size));
  return values;
}

VectorPtr RemoteGraph::read_column(TypeId kind, TableId table, ColumnId column, const ElementRows& rows) const {
  VectorPtr kept = read_kept(kind, table, column, rows);
  return kept ? std::move(kept) : gather_columns(kind, table, {&column, 1}, rows)[0];
}

std::vector<VectorPtr> RemoteGraph::read_columns(TypeId kind, TableId table, std::span<const ColumnId> columns,
                                                 const ElementRows& rows) const {
  std::vector<VectorPtr> values;
  values.reserve(columns.size());
  std::vector<ColumnId> missing;
  for (const ColumnId column : columns) {
    if (!values.emplace_back(read_kept(kind, table, column, rows))) missing.push_back(column);
  }
  if (missing.empty()) return values;
  std::vector<VectorPtr> gathered = gather_columns(kind, table, missing, rows);
  for (auto next = gathered.begin(); VectorPtr& column : values) {
    if (!column) column = std::move(*next++);
  }
  return values;
}

bool RemoteGraph::has_whole_adjacency(TableId edge_table, Direction direction) const {
  return cache().find(*entry_of(TypeId::Edge, edge_table, piece_of(direction))) != nullptr;
}

PinnedAdjacency RemoteGraph::pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart part,
                                           const ElementRows& nodes) const {
  const Cache::EntryPtr& entry = entry_of(TypeId::Edge, edge_table, piece_of(direction));
  std::shared_ptr<const ReadAnswer> answer = cache().find(*entry);
  if (!answer) {
    static constexpr std::array<Row, Buffer::padding> none{};
    if (nodes.selected.empty()) return {{.offsets = none.data(), .neighbors = none.data()}, nullptr};
    const EdgeTable& table = schema_.edges[edge_table];
    RowSet set{.count = schema_.nodes[table.from(direction)].rows};
    const Row all = set.count;
    AdjacencyPart asked = AdjacencyPart::Edges;
    const Question question{Op::Lists, TypeId::Edge, edge_table, [&](Encoder& out) {
                              out.number(direction == Direction::Backward ? 1 : 0);
                              set.write(out.number(static_cast<std::uint64_t>(asked)));
                            }};
    const auto make = [&] {
      return std::make_shared<ListsAnswer>(set, asked, schema_.nodes[table.to(direction)].rows, table.rows,
                                           set.count == all);
    };
    const std::size_t mean_degree = 1 + (table.rows / std::max<Row>(all, 1));
    answer = fetch(entry, nodes.selected.size() * mean_degree, question, make);
    if (!answer) {
      set = distinct_rows(nodes);
      asked = part;
      answer = ask(question, make());
    }
  }
  return {static_cast<const ListsAnswer&>(*answer).lists, std::move(answer)};
}

void RemoteGraph::read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const {
  if (edges.selected.empty()) return;
  const Cache::EntryPtr& entry = entry_of(TypeId::Edge, edge_table, PieceKind::KeysOrEnds);
  std::shared_ptr<const ReadAnswer> answer = cache().find(*entry);
  bool is_whole = true;
  if (!answer) {
    const EdgeTable& table = schema_.edges[edge_table];
    RowSet set{.count = table.rows};
    const Question question{Op::EndPoints, TypeId::Edge, edge_table, [&](Encoder& out) { set.write(out); }};
    const auto make = [&] {
      return std::make_shared<EndPointsAnswer>(set.count, schema_.nodes[table.source].rows,
                                               schema_.nodes[table.destination].rows);
    };
    answer = fetch(entry, edges.selected.size(), question, make);
    is_whole = answer != nullptr;
    if (!is_whole) {
      set = RowSet::of(edges);
      answer = ask(question, make());
    }
  }
  const auto& ends = static_cast<const EndPointsAnswer&>(*answer);
  const Row first = is_whole ? row_of(edges.ids[edges.selected[0]]) : 0;
  edges.selected.for_each([&, next = first](std::size_t at) mutable {
    const Row row = is_whole && !edges.consecutive ? row_of(edges.ids[at]) : next++;
    sources[at] = ends.sources[row];
    destinations[at] = ends.destinations[row];
  });
}

void RemoteGraph::find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows,
                            Row* found) const {
  const Row limit = row_limit(TypeId::Node, node_table);
  if (rows.empty() || limit == 0) return rows.for_each([found](std::size_t at) { found[at] = no_row; });
  const std::vector<ColumnId>& columns = schema_.nodes[node_table].key;
  require(columns.size() == key.size(), "a table has lost its key");
  if (const auto whole = whole_columns(entry_of(TypeId::Node, node_table, PieceKind::KeysOrEnds), TypeId::Node,
                                       node_table, columns, true, rows.size())) {
    boost::container::small_vector<ColumnId, 4> all(columns.size());
    std::ranges::iota(all, 0);
    return whole->index.find(whole->stored, {all.data(), all.size()}, key, rows, found);
  }
  for (Row done = 0; done < rows.size(); done += rows_per_part) {
    const Selection part = rows.slice(done, std::min(rows.size(), done + rows_per_part));
    Chunk chunk{.size = part.size(), .columns = {}};
    for (const VectorPtr& column : key) chunk.columns.push_back(compact(column, part));
    const auto read = [limit, count = part.size()](Decoder& in, RowsAnswer& answer) {
      answer.found = read_rows(in, count, std::uint64_t{limit} + 1);
    };
    const auto answer = ask({Op::FindKeys, TypeId::Node, node_table, [&](Encoder& out) { out.chunk(chunk); }},
                            std::make_shared<RowsAnswer>(read));
    part.for_each([found, next = answer->found.rows.data()](std::size_t at) mutable { found[at] = *next++ - 1; });
  }
}

std::vector<Array<Row>> RemoteGraph::find_ranges(TypeId kind, TableId table, std::size_t index,
                                                 std::span<const IndexRange> ranges) const {
  ranges = ranges.first(std::min<std::size_t>(ranges.size(), rows_per_part));
  const auto write = [&](Encoder& out) {
    out.number(index).number(ranges.size());
    for (const IndexRange& range : ranges) write_range(out, range);
  };
  const auto read = [limit = row_limit(kind, table), count = ranges.size()](Decoder& in, RowsAnswer& answer) {
    answer.ends = read_rows(in, in.below(count + 1), no_row);
    require(!answer.ends.rows.empty() && std::ranges::is_sorted(answer.ends.rows), "offsets fall");
    answer.found = read_rows(in, answer.ends.rows.back(), limit);
  };
  const auto answer = ask({Op::FindRanges, kind, table, write}, std::make_shared<RowsAnswer>(read));
  std::vector<Array<Row>> found;
  const Row* rows = answer->found.rows.data();
  for (Row begin = 0; const Row end : answer->ends.rows)
    found.emplace_back(rows + std::exchange(begin, end), rows + end);
  return found;
}

void RemoteGraph::find_indexed(TypeId kind, TableId table, std::size_t index, const IndexRange& range,
                               Array<Row>& found) const {
  found.append_range(find_ranges(kind, table, index, {&range, 1})[0]);
}

}  // namespace sheaf::remote

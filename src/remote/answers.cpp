#include "remote/answers.h"

#include <algorithm>
#include <numeric>

#include "store/column_writer.h"
#include "store/memory_segment.h"

namespace sheaf::remote {

Row ReadAnswer::next_part(Decoder& in) {
  const Row count = in.below(std::uint64_t{rows_} - received_ + 1);
  require(count != 0, "a part of a reply is empty");
  received_ += count;
  return count;
}

void ReadAnswer::finish() {
  const std::shared_ptr<const void> reservation = std::move(reservation_);
  require(received_ == rows_, "a reply lacks rows");
  assemble();
}

void ColumnsAnswer::read(Decoder& in) {
  const Row count = next_part(in);
  for (std::size_t column = 0; column < types_.size(); ++column) {
    const Vector& part = *parts_[column].emplace_back(in.vector());
    require(part.size == count && part.type == types_[column], "a column is not the one that was asked for");
  }
}

void ColumnsAnswer::assemble() {
  for (std::vector<VectorPtr>& parts : parts_) columns.push_back(make_concat(types_[columns.size()], std::move(parts)));
}

void StoredColumnsAnswer::assemble() {
  std::vector<ColumnParts> whole;
  for (std::vector<VectorPtr>& parts : std::exchange(parts_, {})) {
    ColumnParts& column = whole.emplace_back(types_[whole.size()]);
    for (VectorPtr& part : parts) {
      const bool recurs = part->encoding == Encoding::Dictionary && part->children[0]->recurring;
      column.add(recurs ? std::move(part) : flatten(std::exchange(part, nullptr)));
    }
  }
  MemorySegment segment;
  for (const ColumnParts& column : whole)
    stored.push_back(write_column(column, nullptr, segment.writer, segment.load).column);
  if (is_key_) {
    Row holes = 0;
    for (std::size_t part = 0; part < whole[0].count(); ++part) {
      const Selection all = Selection::all(whole[0].vector(part)->size);
      const Selection live = not_null(whole[0].vector(part), all);
      holes += all.size() - live.size();
      for (const ColumnParts& column : whole) {
        require(not_null(column.vector(part), live).size() == live.size(), "a key is null");
      }
    }
    try {
      index = write_key_index(whole, holes, segment.writer, segment.load);
    } catch (const RepeatedKey&) {
      refuse("a key repeats");
    }
  }
  // An empty region lies at the end of all the others.
  bytes_ = segment.writer.write("", 0)->offset();
  segment.writer.finish();
}

void FlagsAnswer::read(Decoder& in) {
  const Row count = next_part(in);
  require(count % 64 == 0 || (bits.size() * 64) + count == rows_, "a part of a reply ends within a word");
  const Buffer words = in.bytes(bitmap_words(count) * sizeof(std::uint64_t));
  bits.append_range(std::span(words.as<const std::uint64_t>(), bitmap_words(count)));
}

void EndPointsAnswer::read(Decoder& in) {
  const Row count = next_part(in);
  sources.reserve(rows_);
  destinations.reserve(rows_);
  // The ends of a hole are 0.
  sources.append_range(read_rows(in, count, std::max<Row>(source_limit_, 1)).rows);
  destinations.append_range(read_rows(in, count, std::max<Row>(destination_limit_, 1)).rows);
}

void ListsAnswer::read(Decoder& in) {
  Part& part = parts_.emplace_back(Part{.nodes = next_part(in), .first = in.below(no_row)});
  part.size = part.nodes;
  if (in.flag()) {
    part.ends = read_rows(in, part.nodes, no_row);
    require(part.first <= part.ends.rows.front() && std::ranges::is_sorted(part.ends.rows), "offsets fall");
    part.size = part.ends.rows.back() - part.first;
  }
  size_ += part.size;
  require(size_ <= edge_limit_, "lists have more edges than their table");
  if (part_ >= AdjacencyPart::Neighbors) part.neighbors = read_rows(in, part.size, neighbor_limit_);
  if (part_ < AdjacencyPart::Edges) return;
  if (in.flag()) {
    part.edges = read_rows(in, part.size, edge_limit_);
  } else {
    require(std::uint64_t{part.first} + part.size <= edge_limit_, "a row lies outside its table");
  }
}

Row* ListsAnswer::allocate(std::size_t count) {
  bytes_ += count * sizeof(Row);
  return arrays_.emplace_back(Buffer::of<Row>(count)).as<Row>();
}

void ListsAnswer::assemble_offsets() {
  const Row lowest = nodes_[0];
  Row* const offsets = allocate(std::size_t{nodes_[rows_ - 1]} - lowest + 2);
  Row index = 0;
  Row position = 0;
  bool counts_up = is_whole_;
  for (const Part& part : parts_) {
    const Row start = position;
    for (Row i = 0; i < part.nodes; ++i) {
      const Row place = nodes_[index++] - lowest;
      offsets[place] = position;
      position = part.ends.buffer ? start + (part.ends.rows[i] - part.first) : position + 1;
      offsets[place + 1] = position;
      counts_up &= position == index;
    }
  }
  if (counts_up) {
    arrays_.clear();
    bytes_ = 0;
    return;
  }
  // The address that the offset of node 0 would have. Only those of the nodes that were asked for are ever read.
  lists.offsets = std::bit_cast<const Row*>(std::bit_cast<std::uintptr_t>(offsets) - (lowest * sizeof(Row)));
}

void ListsAnswer::assemble() {
  assemble_offsets();
  Row* const neighbors = allocate(part_ >= AdjacencyPart::Neighbors ? size_ : 0);
  lists.neighbors = neighbors;
  Row position = 0;
  bool needs_edges = false;
  for (const Part& part : parts_) {
    std::ranges::copy(part.neighbors.rows, neighbors + position);
    needs_edges |= part_ >= AdjacencyPart::Edges && (part.edges.buffer || part.first != position);
    position += part.size;
  }
  if (needs_edges) {
    Row* edges = allocate(size_);
    lists.edges = edges;
    for (const Part& part : parts_) {
      if (!part.edges.buffer) std::iota(edges, edges + part.size, part.first);
      std::ranges::copy(part.edges.rows, edges);
      edges += part.size;
    }
  }
  parts_ = std::vector<Part>();
}

}  // namespace sheaf::remote

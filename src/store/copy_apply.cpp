#include <fmt/ranges.h>

#include <algorithm>

#include "graph/indexes.h"
#include "store/copy_target.h"
#include "vector/exact_value.h"

// The two ways in which the rows of a CopyTarget reach the graph: through the writer, and as new segments.

namespace sheaf {
namespace {

bool is_all_null(const VectorPtr& vector) { return not_null(vector, Selection::all(vector->size)).empty(); }

}  // namespace

VectorPtr CopyTarget::end_points(const StagedRows& rows, Direction from) const {
  const bool forward = from == Direction::Forward;
  const TableId table = forward ? name_.source : name_.destination;
  const MutableVectorPtr nodes = make_flat(TypeId::Node, rows.links.count);
  std::ranges::transform(std::span(rows.links.links.as<Link>(), rows.links.count), nodes->data<ElementId>(),
                         [&](const Link& link) { return element_id(table, forward ? link.from : link.to); });
  return nodes;
}

std::vector<VectorPtr> CopyTarget::key_of(const StagedRows& rows) const {
  std::vector<VectorPtr> key;
  if (plan_.key.source) key.push_back(end_points(rows, Direction::Forward));
  if (plan_.key.destination) key.push_back(end_points(rows, Direction::Backward));
  for (const std::size_t property : key_) key.push_back(rows.properties[property]);
  return key;
}

std::string CopyTarget::describe_key(const StagedRows& rows, Row index) const {
  std::vector<std::string> parts;
  if (plan_.key.source) parts.emplace_back("SOURCE");
  if (plan_.key.destination) parts.emplace_back("DESTINATION");
  for (const std::size_t property : key_) {
    parts.push_back(fmt::format("{} = {}", plan_.properties[property].input.name,
                                show_value(value_at(*rows.properties[property], index))));
  }
  return fmt::format("the key {} of {}", fmt::join(parts, ", "), describe());
}

bool CopyTarget::may_meet_stored_edges() const {
  return plan_.edges && !plan_.key.empty() && std::ranges::any_of(schema_.edges, [&](const EdgeTable& table) {
           return table.labels == name_.labels && table.undirected == name_.undirected && table.live_rows() != 0;
         });
}

bool CopyTarget::may_break_unique_index() const {
  const ElementTable future{.labels = name_.labels};
  return std::ranges::any_of(schema_.indexes, [&](const IndexDefinition& index) {
    return index.unique && concerns(index, kind(), table_ ? schema_.table(kind(), *table_) : future);
  });
}

bool CopyTarget::is_first_load() const {
  return suits_segments() && (!table_ || schema_.table(kind(), *table_).live_rows() == 0);
}

bool CopyTarget::suits_segments() const {
  // Segments cost a checkpoint and a rewrite of the table, and then far less than the writer does for each row.
  constexpr std::uint64_t fewest_rows = 1U << 14U;
  constexpr std::uint64_t most_stored_for_each = 8;
  if (lacks_required_ || may_meet_stored_edges()) return false;
  // Only the writer can tell which rows break an index.
  if (context_.rejects.skips() && may_break_unique_index()) return false;
  if (!table_) return true;
  const ElementTable& table = schema_.table(kind(), *table_);
  std::uint64_t rows = 0;
  for (const StagedRows& staged : staged_) rows += staged.rows.size();
  return table.live_rows() == 0 || (rows >= fewest_rows && rows * most_stored_for_each >= table.rows);
}

Selection CopyTarget::stored_nodes(const StagedRows& rows) const {
  if (plan_.edges || key_.empty() || !table_ || schema_.nodes[*table_].live_rows() == 0) return {};
  Array<Row> found(rows.rows.size());
  context_.graph.find_keys(*table_, key_of(rows), rows.all(), found.data());
  return rows.all().filter([&](std::size_t index) { return found[index] != no_row; });
}

/// Appending would leave them, and the table would grow with each round of deleting and loading.
void CopyTarget::fill_holes(VersionWriter& writer, CopyCounts& counts) {
  const ElementTable& table = schema_.table(kind(), *table_);
  Row holes = table.live_rows() == 0 ? 0 : table.holes;
  for (auto rows = staged_.begin(); rows != staged_.end() && holes != 0; ++rows) {
    const Row count = std::min(holes, rows->rows.size());
    insert(*rows, Selection::all(count), writer, counts);
    *rows = rows->subset(Selection::range(count, rows->rows.size()), context_.load.scratch);
    holes -= count;
  }
}

/// The table that the writer makes by itself has no key.
void CopyTarget::declare_nodes(VersionWriter& writer) const {
  TableChange change{.table = static_cast<TableId>(writer.definitions().nodes.size()), .labels = name_.labels};
  for (const std::size_t property : key_) {
    change.key.push_back(change.columns.size());
    change.columns.push_back(
        {.definition = {.name = plan_.properties[property].name, .type = properties_[property].type}});
  }
  writer.change_table(change);
}

void CopyTarget::insert(VersionWriter& writer, CopyCounts& counts) {
  if (suits_segments()) {
    // Only the rows with new keys can be appended.
    for (StagedRows& rows : staged_) {
      const Selection stored = stored_nodes(rows);
      if (stored.empty()) continue;
      insert(rows, stored, writer, counts);
      rows = rows.subset(rows.all().without(stored), context_.load.scratch);
    }
    if (table_) fill_holes(writer, counts);
    if (suits_segments()) return;
  }
  if (!table_ && !plan_.edges) declare_nodes(writer);
  for (StagedRows& rows : staged_) {
    insert(rows, rows.all(), writer, counts);
    rows = {};
  }
  staged_.clear();
}

void CopyTarget::insert(const StagedRows& rows, const Selection& indexes, VersionWriter& writer,
                        CopyCounts& counts) const {
  if (indexes.empty()) return;
  context_.load.work.cancellation.check();
  Selection offered = indexes;
  if (plan_.on_conflict == OnConflict::Error) {
    const Selection stored = stored_nodes(rows);
    for (Row at = 0; at < stored.size(); ++at) {
      context_.rejects.add(rows.input_row(stored[at]),
                           {status::key_violation, describe_key(rows, stored[at]) + " is already stored"});
    }
    offered = offered.without(stored);
  }
  if (offered.empty()) return;
  if (context_.rejects.skips() && may_break_unique_index()) return insert_unique(rows, offered, writer, counts);
  tally(rows, offered, offer(rows, offered, writer), counts);
}

/// A writer checks unique indexes for a whole call, and is of no use after a failure. So the rows are tried on another
/// writer first, and halved until those that fail stand alone.
void CopyTarget::insert_unique(const StagedRows& rows, const Selection& indexes, VersionWriter& writer,
                               CopyCounts& counts) const {
  context_.load.work.cancellation.check();
  try {
    offer(rows, indexes, *VersionWriter::create(writer.version(), context_.load.work));
  } catch (const Error& error) {
    if (error.gqlstatus() != status::key_violation) throw;
    if (indexes.size() == 1) return context_.rejects.add(rows.input_row(indexes[0]), error);
    insert_unique(rows, indexes.slice(0, indexes.size() / 2), writer, counts);
    insert_unique(rows, indexes.slice(indexes.size() / 2, indexes.size()), writer, counts);
    return;
  }
  tally(rows, indexes, offer(rows, indexes, writer), counts);
}

InsertResult CopyTarget::offer(const StagedRows& rows, const Selection& indexes, GraphWriter& writer) const {
  std::vector<PropertyValues> properties;
  for (std::size_t index = 0; index < properties_.size(); ++index) {
    if (properties_[index].rule == Rule::Undeclared) continue;
    properties.push_back({.name = plan_.properties[index].name, .values = rows.properties[index]});
  }
  const InsertRows input{.rows = indexes,
                         .properties = properties,
                         .on_conflict = plan_.on_conflict,
                         .reject_bad_rows = true,
                         .undirected = name_.undirected};
  if (!plan_.edges) return writer.insert_nodes(name_.labels, input);
  return writer.insert_edges(name_.labels, end_points(rows, Direction::Forward), end_points(rows, Direction::Backward),
                             plan_.key, input);
}

void CopyTarget::tally(const StagedRows& rows, const Selection& indexes, const InsertResult& result,
                       CopyCounts& counts) const {
  for (const auto& [index, error] : result.rejected) context_.rejects.add(rows.input_row(index), error);
  indexes.for_each([&](std::size_t index) {
    counts.loaded += std::uint64_t{result.outcomes[index] == RowOutcome::Inserted};
    counts.updated += std::uint64_t{result.outcomes[index] == RowOutcome::Updated};
    counts.unchanged += std::uint64_t{result.outcomes[index] == RowOutcome::Unchanged};
  });
}

bool CopyTarget::needs_segments() const {
  if (std::ranges::any_of(staged_, [](const StagedRows& staged) { return !staged.rows.empty(); })) return true;
  if (!table_) return !may_meet_stored_edges();
  return !plan_.edges && !plan_.id_space.empty() && id_space_of(context_.graph, *table_).empty();
}

NewRows CopyTarget::take_rows(const ElementTable* table) {
  const Row stored_rows = table != nullptr ? table->rows : 0;
  NewRows rows;
  for (const StagedRows& staged : staged_) {
    if (staged.rows.size() >= no_row - stored_rows - rows.count) {
      throw Error(status::limit_exceeded, fmt::format("there can be at most 4,294,967,294 {}", describe()));
    }
    rows.count += staged.rows.size();
  }
  for (std::size_t index = 0; index < properties_.size(); ++index) {
    NewColumn column{.name = plan_.properties[index].name, .type = properties_[index].type};
    for (StagedRows& staged : staged_) column.parts.push_back(std::move(staged.properties[index]));
    // An input for several tables has the columns of them all.
    if (!plan_.routes_rows() || properties_[index].rule == Rule::Key ||
        !std::ranges::all_of(column.parts, is_all_null)) {
      rows.columns.push_back(std::move(column));
    }
  }
  if (table == nullptr) return rows;
  for (const PropertyColumn& stored : table->columns) {
    if (stored.default_value.is_null() || find_property(stored.name)) continue;
    NewColumn& column = rows.columns.emplace_back(stored.name, stored.type);
    for (const StagedRows& staged : staged_) {
      column.parts.push_back(make_constant(stored.type, stored.default_value, staged.rows.size()));
    }
  }
  return rows;
}

void CopyTarget::create_table(GraphData& graph, const NewRows& rows) {
  if (plan_.edges) {
    table_ = graph.edges.size();
    EdgeTable& table = graph.schema.edges.emplace_back();
    table.labels = name_.labels;
    table.undirected = name_.undirected;
    table.source = name_.source;
    table.destination = name_.destination;
    add_columns(rows, table, graph.edges.emplace_back());
  } else {
    table_ = graph.nodes.size();
    NodeTable& table = graph.schema.nodes.emplace_back();
    table.labels = name_.labels;
    add_columns(rows, table, graph.nodes.emplace_back());
    for (const std::size_t property : key_) table.key.push_back(*table.find_column(plan_.properties[property].name));
  }
}

void CopyTarget::report(const RepeatedKey& repeated, Row stored_rows) const {
  const auto locate = [&](Row row) {
    row -= stored_rows;
    auto staged = staged_.begin();
    for (; row >= staged->rows.size(); ++staged) row -= staged->rows.size();
    return context_.scan.locate(staged->part, staged->rows[row]);
  };
  check(repeated.earlier >= stored_rows, "a stored key was appended");
  std::vector<std::string> values;
  for (std::size_t part = 0; part < key_.size(); ++part) {
    values.push_back(fmt::format("{} = {}", plan_.properties[key_[part]].input.name, show_value(repeated.key[part])));
  }
  throw Error(status::key_violation, fmt::format("{}: the key {} of {} is also at {}", locate(repeated.row),
                                                 fmt::join(values, ", "), describe(), locate(repeated.earlier)));
}

Row CopyTarget::write(GraphData& graph, const std::string& directory) {
  std::erase_if(staged_, [](const StagedRows& staged) { return staged.rows.empty(); });
  table_ = find_table(graph.schema);
  NewRows rows = take_rows(table_ ? &graph.schema.table(kind(), *table_) : nullptr);
  if (!table_) create_table(graph, rows);
  if (!plan_.edges && graph.nodes[*table_].id_space.empty()) graph.nodes[*table_].id_space = plan_.id_space;
  const Row count = rows.count;
  if (count == 0) return 0;

  SegmentWriter segment(directory, context_.load.work);
  if (plan_.edges) {
    std::vector<LinkPiece> links;
    for (StagedRows& staged : staged_) links.push_back(std::move(staged.links));
    append_edges(graph, *table_, std::move(rows), std::move(links), segment, context_.load);
  } else {
    const Row stored_rows = graph.schema.nodes[*table_].rows;
    try {
      append_nodes(graph, *table_, std::move(rows), segment, context_.load);
    } catch (const RepeatedKey& repeated) {
      report(repeated, stored_rows);
    }
  }
  segment.finish();
  std::ranges::fill(graph.table(kind(), *table_).indexes, StoredIndex{});
  return count;
}

}  // namespace sheaf

#pragma once

#include "graph/pushdown.h"
#include "remote/description.h"

namespace sheaf::remote {

/// A graph that a storage service has pinned for as long as this lives. A read is served from a cached piece, or else
/// by one request for all of its rows.
class RemoteGraph final : public GraphSnapshot, public Pushdown {
 public:
  RemoteGraph(AttachmentPtr attachment, GraphDescription description);
  ~RemoteGraph() override { attachment_->link.unpin(number_); }
  RemoteGraph(const RemoteGraph&) = delete;
  RemoteGraph& operator=(const RemoteGraph&) = delete;

  [[nodiscard]] std::uint64_t number() const { return number_; }

  [[nodiscard]] const GraphSchema& schema() const override { return schema_; }
  [[nodiscard]] std::uint64_t shape_id() const override { return shape_; }
  [[nodiscard]] Row row_limit(TypeId kind, TableId table) const override { return table_of(kind, table).rows; }
  [[nodiscard]] Selection without_holes(TypeId kind, TableId table, const ElementRows& rows) const override;
  [[nodiscard]] VectorPtr read_column(TypeId kind, TableId table, ColumnId column,
                                      const ElementRows& rows) const override;
  [[nodiscard]] PinnedAdjacency pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart part,
                                              const ElementRows& nodes) const override;
  [[nodiscard]] bool has_whole_adjacency(TableId edge_table, Direction direction) const override;
  void read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const override;
  void find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows, Row* found) const override;
  void find_indexed(TypeId kind, TableId table, std::size_t index, const IndexRange& range,
                    Array<Row>& found) const override;
  [[nodiscard]] const Pushdown* pushdown() const override { return this; }

  [[nodiscard]] bool has_cache() const override { return cache().is_on(); }
  [[nodiscard]] bool keeps(TypeId kind, TableId table, ColumnId column) const override;
  [[nodiscard]] const std::string& id_space(TableId table) const override { return id_spaces_[table]; }
  [[nodiscard]] std::vector<VectorPtr> read_columns(TypeId kind, TableId table, std::span<const ColumnId> columns,
                                                    const ElementRows& rows) const override;
  [[nodiscard]] Selection select(TableId table, const ElementRows& rows, const Condition& condition,
                                 std::span<const VectorPtr> operands) const override;
  [[nodiscard]] Scanned scan(TableId table, Row begin, Row end, Row most, const Condition& condition,
                             std::span<const VectorPtr> operands) const override;
  [[nodiscard]] std::vector<Array<Row>> find_ranges(TypeId kind, TableId table, std::size_t index,
                                                    std::span<const IndexRange> ranges) const override;

 private:
  /// One request about one table.
  struct Question {
    Op op;
    TypeId kind;
    TableId table;
    Link::Write write;
  };

  [[nodiscard]] const ElementTable& table_of(TypeId kind, TableId table) const;
  [[nodiscard]] const Cache::EntryPtr& entry_of(TypeId kind, TableId table, ColumnId column) const;
  [[nodiscard]] const Cache::EntryPtr& entry_of(TypeId kind, TableId table, PieceKind piece) const;
  [[nodiscard]] Cache& cache() const { return *attachment_->cache; }

  [[nodiscard]] Link::Write request_of(const Question& question) const;
  /// The answer, which is `fresh` unless the same call was made before it was suspended. May throw NotReady.
  [[nodiscard]] std::shared_ptr<Answer> answer_to(const Question& question, std::shared_ptr<Answer> fresh) const;
  template <class Kind>
  [[nodiscard]] std::shared_ptr<const Kind> ask(const Question& question, std::shared_ptr<Kind> fresh) const {
    return std::static_pointer_cast<const Kind>(answer_to(question, std::move(fresh)));
  }
  /// For a piece that is not here. Null if it is not worth fetching for `rows` rows.
  [[nodiscard]] std::shared_ptr<ReadAnswer> fetch(const Cache::EntryPtr& entry, std::size_t rows,
                                                  const Question& question,
                                                  std::function<std::shared_ptr<ReadAnswer>()> make) const;

  [[nodiscard]] std::vector<Type> types_of(TypeId kind, TableId table, std::span<const ColumnId> columns) const;
  [[nodiscard]] std::shared_ptr<const StoredColumnsAnswer> whole_columns(const Cache::EntryPtr& entry, TypeId kind,
                                                                         TableId table,
                                                                         std::span<const ColumnId> columns, bool is_key,
                                                                         std::size_t rows) const;
  /// Null unless the whole column is here, or worth fetching.
  [[nodiscard]] VectorPtr read_kept(TypeId kind, TableId table, ColumnId column, const ElementRows& rows) const;
  [[nodiscard]] std::vector<VectorPtr> gather_columns(TypeId kind, TableId table, std::span<const ColumnId> columns,
                                                      const ElementRows& rows) const;
  [[nodiscard]] Selection select_there(TypeId kind, TableId table, const ElementRows& rows,
                                       const Link::Write& write_condition) const;

  const AttachmentPtr attachment_;
  const std::uint64_t number_;
  const std::uint64_t shape_;
  GraphSchema schema_;
  const std::vector<std::string> id_spaces_;
  std::vector<Cache::EntryPtr> entries_;
  std::vector<std::size_t> first_entries_;  // By table, the nodes first.
};

/// The rows of `dense`, one after another, at the positions `rows` of a vector of `size`.
VectorPtr spread(const VectorPtr& dense, const Selection& rows, Row size);

}  // namespace sheaf::remote

#pragma once

#include "remote/answer.h"
#include "remote/protocol.h"
#include "store/key_index.h"

// The answers to reads, for some rows or for a whole piece. Each checks what it gets against what was asked.

namespace sheaf::remote {

class ReadAnswer : public Answer {
 public:
  /// Of a whole piece, once it is done.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Holds `charge` until the parts, which the transport has allocated, are let go of.
  void reserve(std::shared_ptr<const void> charge) { reservation_ = std::move(charge); }

 protected:
  explicit ReadAnswer(Row rows) : rows_(rows) {}
  /// Reads how many rows the next part has.
  Row next_part(Decoder& in);
  void finish() final;
  virtual void assemble() = 0;

  const Row rows_;
  std::size_t bytes_ = 0;

 private:
  Row received_ = 0;
  std::shared_ptr<const void> reservation_;
};

/// For Op::Gather.
class ColumnsAnswer : public ReadAnswer {
 public:
  ColumnsAnswer(std::vector<Type> types, Row rows)
      : ReadAnswer(rows), types_(std::move(types)), parts_(types_.size()) {}
  std::vector<VectorPtr> columns;

 protected:
  void read(Decoder& in) override;
  void assemble() override;
  std::vector<Type> types_;
  std::vector<std::vector<VectorPtr>> parts_;
};

/// Whole columns in the layouts of the store, so that they read as fast. With an index, if they are a key.
class StoredColumnsAnswer final : public ColumnsAnswer {
 public:
  StoredColumnsAnswer(std::vector<Type> types, Row rows, bool is_key)
      : ColumnsAnswer(std::move(types), rows), is_key_(is_key) {}
  std::vector<ColumnPtr> stored;
  KeyIndex index;

 private:
  void assemble() override;
  bool is_key_;
};

/// For Op::Select: a bit for each row that was asked about.
class FlagsAnswer final : public ReadAnswer {
 public:
  explicit FlagsAnswer(Row rows) : ReadAnswer(rows) {}
  Array<std::uint64_t> bits;

 private:
  void read(Decoder& in) override;
  void assemble() override { bytes_ = bits.size() * sizeof(std::uint64_t); }
};

class EndPointsAnswer final : public ReadAnswer {
 public:
  EndPointsAnswer(Row rows, Row source_limit, Row destination_limit)
      : ReadAnswer(rows), source_limit_(source_limit), destination_limit_(destination_limit) {}
  Array<Row> sources;
  Array<Row> destinations;

 private:
  void read(Decoder& in) override;
  void assemble() override { bytes_ = std::size_t{2} * rows_ * sizeof(Row); }
  Row source_limit_;
  Row destination_limit_;
};

class ListsAnswer final : public ReadAnswer {
 public:
  /// `nodes` rise.
  ListsAnswer(RowSet nodes, AdjacencyPart part, Row neighbor_limit, Row edge_limit, bool is_whole)
      : ReadAnswer(nodes.count),
        nodes_(std::move(nodes)),
        part_(part),
        neighbor_limit_(neighbor_limit),
        edge_limit_(edge_limit),
        is_whole_(is_whole) {}
  Adjacency lists;

 private:
  /// What is absent counts up from `first`.
  struct Part {
    Row nodes = 0;
    Row first = 0;
    Row size = 0;
    ReceivedRows ends;
    ReceivedRows neighbors;
    ReceivedRows edges;
  };

  void read(Decoder& in) override;
  void assemble() override;
  void assemble_offsets();
  Row* allocate(std::size_t count);

  RowSet nodes_;
  AdjacencyPart part_;
  Row neighbor_limit_;
  Row edge_limit_;
  bool is_whole_;
  std::vector<Part> parts_;
  std::uint64_t size_ = 0;
  std::vector<Buffer> arrays_;
};

/// An answer in one message that is lists of rows.
class RowsAnswer final : public Answer {
 public:
  /// It must not refer to its caller's variables, as that may have left.
  using Reader = std::function<void(Decoder&, RowsAnswer&)>;
  explicit RowsAnswer(Reader reader) : reader_(std::move(reader)) {}
  ReceivedRows found;
  ReceivedRows ends;
  Row next = 0;

 private:
  void read(Decoder& in) override { reader_(in, *this); }
  Reader reader_;
};

}  // namespace sheaf::remote

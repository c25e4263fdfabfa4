#pragma once

#include <deque>

#include "exec/path/path_values.h"

namespace sheaf::paths {

/// Listing starts with this many paths at a time and doubles, as a LIMIT may want few.
inline constexpr Row first_listed = 256;

/// Gathers what a search finds into the levels that the operator hands on. They may come in any order of input rows.
class Results {
 public:
  struct Piece {
    Row size = 0;
    Buffer parents;
    Buffer weights;
    VectorPtr targets;
    std::vector<VectorPtr> outputs;
  };

  Results(const SearchSpec& spec, Row batch_size);

  /// Begins an input with these sources, by row, and the values of `SearchSpec::found` if it has that.
  void start(const ElementId* sources, Row rows, Decoded found);

  // A search that lists paths calls only `add_path`; any other, only the rest.
  void add_path(Row row, std::span<const Leg> legs);
  void add(Row row, ElementId target, std::uint64_t length, Weight weight);
  /// `weights` may be null for ones.
  void add_all(Row row, TableId table, std::span<const Row> targets, std::uint64_t length, const Weight* weights);
  /// For a search whose targets nothing reads, and that keeps closed walks.
  void add_count(Row row, std::uint64_t length, Weight weight);

  /// Whether more paths of the row would change nothing.
  [[nodiscard]] bool has_enough(Row row) const {
    return (wants_one_ && answered_[row] != 0) || (found_.base && found_.at<Weight>(row) != 0);
  }
  /// Counts work done, so that the first results of a long search do not wait for a full batch.
  void note_work(std::uint64_t amount);

  void seal();
  [[nodiscard]] bool is_ready() const { return !sealed_.empty(); }
  Piece take();

  /// Stops dropping closed walks until the next input, and returns the rows that lost one.
  Array<Row> keep_closed_walks();

 private:
  bool drops(Row row, ElementId target, std::uint64_t length);
  /// Makes room for at least one result of the row, and returns for how many.
  Row open(Row row);

  const SearchSpec& spec_;
  Row batch_size_;
  Row capacity_;  // Of the next piece.
  bool lists_paths_;
  bool wants_one_;
  bool has_length_;
  bool drops_closed_ = false;
  const ElementId* sources_ = nullptr;
  Decoded found_;
  Array<std::uint8_t> answered_;
  Array<Row> lost_closed_;
  std::uint64_t work_ = 0;

  Row size_ = 0;
  Row room_ = 0;
  bool weighted_ = false;
  Buffer parents_;
  Buffer weights_;  // Meaningful if `weighted_`.
  Buffer targets_;
  Buffer lengths_;
  PathValues values_;
  std::deque<Piece> sealed_;
};

}  // namespace sheaf::paths

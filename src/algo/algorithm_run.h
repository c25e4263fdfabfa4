#pragma once

#include <deque>

#include "algo/options.h"

namespace sheaf::algo {

/// An algorithm that is set up for one record of options.
class Algorithm {
 public:
  virtual ~Algorithm() = default;
  /// Takes the arguments before the options, which are nodes, as numbers for each of `rows`: `no_row` for a null or a
  /// node that the options leave out. They and `rows` last until the next call.
  virtual void start(std::span<const Array<Node>> nodes, const Selection& rows) = 0;
  /// As ProcedureRun::next.
  virtual std::optional<ProcedureRows> next() = 0;
};

/// What an algorithm is set up from. The projection outlives the algorithm.
struct Call {
  const Projection& graph;
  const Options& options;
  Row batch_size;

  [[nodiscard]] std::optional<std::string> weight() const { return options.weight(graph.graph().schema()); }
  /// With the weights that the options name. `way` is a Way or a Direction.
  template <class AnyWay>
  [[nodiscard]] WeightedLists weighted_arcs(AnyWay way) const {
    const std::optional<std::string> property = weight();
    const Arcs& arcs = graph.arcs(way, property.has_value());
    return {arcs, property ? graph.weights(arcs, *property) : nullptr};
  }
};

struct AlgorithmDescription {
  std::string name;
  std::string description;
  std::vector<std::string> nodes;    ///< The parameters before the options.
  std::vector<std::string> options;  ///< Besides `nodes` and `edges`.
  std::vector<Field> results;
  std::unique_ptr<Algorithm> (*set_up)(const Call&);
};
Procedure make_procedure(AlgorithmDescription description);

/// An algorithm whose rows are made in numbered pieces, several at once, and only as they are asked for.
class PiecewiseAlgorithm : public Algorithm {
 public:
  explicit PiecewiseAlgorithm(const Call& call) : graph_(call.graph), batch_size_(call.batch_size) {}
  void start(std::span<const Array<Node>> nodes, const Selection& rows) override;
  std::optional<ProcedureRows> next() final;

 protected:
  /// How many pieces answer one row of the arguments.
  [[nodiscard]] virtual std::uint64_t piece_count() const = 0;
  /// May be called on several threads. The piece may be of any size.
  [[nodiscard]] virtual Chunk make_piece(std::uint64_t piece, unsigned lane) = 0;

  const Projection& graph_;
  Row batch_size_;

 private:
  Selection rows_;
  Row row_ = 0;
  std::uint64_t piece_ = 0;
  std::deque<Chunk> ready_;
  Row sent_ = 0;  // Of the first that is ready.
};

/// `size` times `row`, for ProcedureRows::parents.
Buffer repeat_parent(Row row, Row size);

// similarity.cpp
std::unique_ptr<Algorithm> jaccard_of_pairs(const Call& call);
std::unique_ptr<Algorithm> jaccard_top(const Call& call);
// walks.cpp
std::unique_ptr<Algorithm> walks_from_all(const Call& call);
std::unique_ptr<Algorithm> walks_from_given(const Call& call);

}  // namespace sheaf::algo

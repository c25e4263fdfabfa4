#include "algo/algorithm_run.h"

#include <algorithm>

namespace sheaf::algo {
namespace {

/// Cuts the rows of the arguments into runs with the same options, and sets an algorithm up whenever those change.
class AlgorithmRun final : public ProcedureRun {
 public:
  AlgorithmRun(const AlgorithmDescription& description, const Execution& execution)
      : description_(description), execution_(execution), nodes_(description.nodes.size()) {}

  void start(std::vector<VectorPtr> arguments, Selection rows) override {
    arguments_ = std::move(arguments);
    waiting_ = std::move(rows);
    is_running_ = false;
  }

  std::optional<ProcedureRows> next() override {
    while (true) {
      if (is_running_) {
        if (std::optional<ProcedureRows> rows = algorithm_->next()) return rows;
        is_running_ = false;
      }
      if (waiting_.empty()) return std::nullopt;
      start_run();
    }
  }

 private:
  void start_run() {
    const Vector& options = *arguments_.back();
    const Value given = value_at(options, waiting_[0]);
    const Decoded decoded = decode(arguments_.back(), waiting_);
    const auto is_same = [&, first = decoded.index(waiting_[0])](Row row) {
      return decoded.index(row) == first || value_at(options, row) == given;
    };
    Row count = decoded.constant ? waiting_.size() : 1;
    while (count < waiting_.size() && is_same(waiting_[count])) ++count;
    running_ = waiting_.slice(0, count);
    waiting_ = waiting_.slice(count, waiting_.size());
    if (!algorithm_ || given != given_) set_up(given);
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const Decoded ids = decode(arguments_[i], running_);
      nodes_[i].clear();
      running_.for_each([&, &numbers = graph_->nodes()](std::size_t row) {
        nodes_[i].push_back(ids.is_null(row) ? no_row : numbers.number(ids.at<ElementId>(row)));
      });
    }
    algorithm_->start(nodes_, running_);
    is_running_ = true;
  }

  void set_up(const Value& given) {
    algorithm_.reset();
    const Options options(description_.name, given, description_.options);
    std::shared_ptr<const Projection> graph = Projection::of(execution_, options.filter(execution_.graph.schema()));
    graph_ = graph.get();
    if (!std::ranges::contains(graphs_, graph)) graphs_.push_back(std::move(graph));
    algorithm_ = description_.set_up({.graph = *graph_, .options = options, .batch_size = execution_.batch_size});
    given_ = given;
  }

  const AlgorithmDescription& description_;
  const Execution& execution_;
  std::vector<VectorPtr> arguments_;
  Selection waiting_;
  Selection running_;
  std::vector<Array<Node>> nodes_;
  std::vector<std::shared_ptr<const Projection>> graphs_;  // All are kept, as rows may take turns among a few.
  const Projection* graph_ = nullptr;
  Value given_;
  std::unique_ptr<Algorithm> algorithm_;
  bool is_running_ = false;
};

}  // namespace

Procedure make_procedure(AlgorithmDescription description) {
  Procedure procedure{.name = description.name, .description = description.description, .results = description.results};
  for (const std::string& name : description.nodes)
    procedure.parameters.push_back({.name = name, .type = TypeId::Node});
  procedure.parameters.push_back(options_parameter());
  procedure.open = [own = std::move(description)](const Procedure& /*procedure*/, Execution& execution) {
    return std::make_unique<AlgorithmRun>(own, execution);
  };
  return procedure;
}

Buffer repeat_parent(Row row, Row size) {
  Buffer parents = Buffer::of<Row>(size);
  std::fill_n(parents.as<Row>(), size, row);
  return parents;
}

void PiecewiseAlgorithm::start(std::span<const Array<Node>> /*nodes*/, const Selection& rows) {
  rows_ = rows;
  row_ = 0;
  piece_ = 0;
  ready_.clear();
  sent_ = 0;
}

std::optional<ProcedureRows> PiecewiseAlgorithm::next() {
  constexpr std::uint64_t pieces_per_thread = 8;
  const WorkContext& work = graph_.work();
  while (ready_.empty() || sent_ == ready_.front().size) {
    sent_ = 0;
    if (!ready_.empty()) {
      ready_.pop_front();
    } else if (row_ == rows_.size()) {
      return std::nullopt;
    } else if (piece_ == piece_count()) {
      piece_ = 0;
      ++row_;
    } else {
      ready_.resize(std::min(piece_count() - piece_, pieces_per_thread * work.threads()));
      work.parallel_for(ready_.size(), [&](std::size_t i, unsigned lane) { ready_[i] = make_piece(piece_ + i, lane); });
      piece_ += ready_.size();
      work.cancellation.report_progress(piece_, piece_count());
    }
  }
  const Chunk& piece = ready_.front();
  const Row size = std::min(batch_size_, piece.size - sent_);
  ProcedureRows batch{.size = size, .parents = repeat_parent(rows_[row_], size)};
  for (const VectorPtr& column : piece.columns) {
    batch.columns.push_back(size == piece.size ? column : make_slice(column, sent_, size));
  }
  sent_ += size;
  return batch;
}

}  // namespace sheaf::algo

#include "exec/apply.h"

#include <mutex>
#include <numeric>

#include "collection/group_table.h"
#include "exec/sink_columns.h"

namespace sheaf {
namespace {

using Output = ApplySpec::Output;

/// What one run of the pipelines gave. One more partition, which is empty, follows the real ones.
class Answers {
 public:
  Answers(const ApplySpec& spec, std::vector<Chunk> chunks, Row partitions, const WorkContext& work)
      : starts_(std::size_t{partitions} + 2, 0) {
    order_by_partition(spec, chunks);
    std::vector<Type> types;
    for (const TypedSlot& column : spec.exports) types.push_back(column.type);
    if (spec.output == Output::First || spec.output == Output::RowsOrNulls || chunks.empty()) {
      Chunk& nulls = chunks.emplace_back(Row{1});
      for (const Type& type : types) nulls.columns.push_back(make_constant(type, {}, 1));
    }
    columns = concatenate(chunks, types, work).columns;
    if (spec.output == Output::First) keep_first_rows();
    if (spec.output == Output::List) make_lists();
  }

  [[nodiscard]] Row partitions() const { return static_cast<Row>(starts_.size() - 2); }
  [[nodiscard]] Row begin(Row partition) const { return starts_[partition]; }
  [[nodiscard]] Row size(Row partition) const { return starts_[partition + 1] - starts_[partition]; }
  [[nodiscard]] Row row_at(Row position) const { return order_.empty() ? position : order_[position]; }
  [[nodiscard]] Row null_row() const { return starts_.back(); }

  std::vector<VectorPtr> columns;  ///< With First and List, by partition.

 private:
  void order_by_partition(const ApplySpec& spec, std::span<const Chunk> chunks) {
    std::uint64_t total = 0;
    for (const Chunk& chunk : chunks) total += chunk.size;
    if (total >= no_row - 1) throw Error(status::limit_exceeded, "a subquery cannot give 2^32 or more rows");
    if (!spec.row_number) {
      std::fill(starts_.begin() + 1, starts_.end(), static_cast<Row>(total));
      return;
    }
    Vectors numbers;
    bool sorted = true;
    std::size_t previous = 0;
    for (const Chunk& chunk : chunks) {
      numbers.push_back(flatten(chunk.columns.back()));
      for (const std::size_t partition : std::span(numbers.back()->data<std::size_t>(), chunk.size)) {
        ++starts_[partition + 1];
        sorted &= std::exchange(previous, partition) <= partition;
      }
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    if (sorted) return;
    order_.resize(total);
    Array<Row> next = starts_;
    Row row = 0;
    for (const VectorPtr& part : numbers) {
      for (const std::size_t partition : std::span(part->data<std::size_t>(), part->size)) {
        order_[next[partition]++] = row++;
      }
    }
  }

  void keep_first_rows() {
    Array<Row> rows(std::size_t{partitions()} + 1);
    for (Row partition = 0; partition < rows.size(); ++partition) {
      rows[partition] = size(partition) == 0 ? null_row() : row_at(begin(partition));
    }
    for (VectorPtr& column : columns) column = gather(column, rows);
  }

  void make_lists() {
    for (VectorPtr& column : columns) {
      MutableVectorPtr lists = make_flat(Type::list(column->type), partitions() + 1);
      for (Row partition = 0; partition < lists->size; ++partition) {
        lists->data<ListRef>()[partition] = {.offset = begin(partition), .size = size(partition)};
      }
      lists->children = {order_.empty() ? flatten(column) : gather(column, order_)};
      column = std::move(lists);
    }
  }

  Array<Row> starts_;  // The first position of each partition.
  Array<Row> order_;   // The row at each position; empty if they came in order.
};
using AnswersPtr = std::shared_ptr<const Answers>;

/// The first lane to ask works the answers out. Others park meanwhile, which frees their threads to help.
class Deferred final : public Bridge {
 public:
  template <class Compute>
  AnswersPtr get(Compute compute) {
    std::unique_lock lock(mutex_);
    if (!std::exchange(started_, true)) {
      lock.unlock();
      settle(compute);
      lock.lock();
    }
    if (failure_) throw Error(*failure_);
    if (crash_) std::rethrow_exception(crash_);
    if (!answers_) throw NotReady{[this](std::function<void()> wake) { when_settled(std::move(wake)); }};
    return answers_;
  }

 private:
  template <class Compute>
  void settle(Compute compute) {
    AnswersPtr answers;
    std::optional<Error> failure;
    std::exception_ptr crash;
    try {
      answers = compute();
    } catch (const Error& error) {
      failure = error;
    } catch (...) {
      crash = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    answers_ = std::move(answers);
    failure_ = std::move(failure);
    crash_ = std::move(crash);
    const auto waiting = std::move(waiting_);
    lock.unlock();
    for (const auto& wake : waiting) wake();
  }

  void when_settled(std::function<void()> wake) {
    std::unique_lock lock(mutex_);
    if (!answers_ && !failure_ && !crash_) return waiting_.push_back(std::move(wake));
    lock.unlock();
    wake();
  }

  std::mutex mutex_;
  bool started_ = false;
  AnswersPtr answers_;
  std::optional<Error> failure_;  // Each lane throws a copy, since its catcher may change it.
  std::exception_ptr crash_;
  std::vector<std::function<void()>> waiting_;
};

/// Whether values that group together are the same in every way, as 0.0 and -0.0 are not.
bool groups_exactly(const Type& type) {
  return type.is_element() || type == TypeId::Int64 || type == TypeId::String || type == TypeId::Bool ||
         type == TypeId::Date || type == TypeId::LocalDateTime;
}

class Apply final : public Operator {
 public:
  Apply(const ApplySpec& spec, Lane& lane) : spec_(spec), outer_(lane.execution) {}

  void consume(Batch&& input) override {
    input_ = std::move(input);
    answers_ = nullptr;
    next_ = 0;
    taken_ = 0;
  }

  Step produce(Batch& output) override {
    if (!answers_) answer();
    if (spec_.output == Output::Rows || spec_.output == Output::RowsOrNulls) return emit_rows(output);
    const Row size = input_.levels[spec_.level].size;
    const bool all_alike = answers_->partitions() == 1 && !spec_.guard;
    for (std::size_t i = 0; i < spec_.targets.size(); ++i) {
      const VectorPtr& values = answers_->columns[i];
      constexpr Row first = 0;
      input_.columns[spec_.targets[i]] = {.vector = all_alike ? make_constant(gather(values, {&first, 1}), size)
                                                              : make_dictionary(values, partition_of_, size),
                                          .level = spec_.level};
    }
    output = std::move(input_);
    return Step::LastOutput;
  }

 private:
  void answer() {
    const Level& level = input_.levels[spec_.level];
    const Selection reached =
        spec_.guard ? select_rows(input_.column_at(*spec_.guard, spec_.level, level.active), level.active, true)
                    : level.active;
    partition_of_ = Buffer::of_zeros<Row>(level.size);
    if (reached.empty()) {
      answers_ = std::make_shared<Answers>(spec_, std::vector<Chunk>(), 0, outer_.work);
    } else if (spec_.row_number) {
      answers_ = run(offer_partitions(reached));
    } else {
      answers_ = outer_.bridge<Deferred>(spec_.input).get([&] { return run(1); });
    }
    if (reached.size() == level.active.size()) return;
    level.active.without(reached).for_each(
        [out = partition_of_.as<Row>(), none = answers_->partitions()](std::size_t row) { out[row] = none; });
  }

  Execution& inner() { return inner_ ? *inner_ : inner_.emplace(outer_); }

  /// Returns their number.
  Row offer_partitions(const Selection& rows) {
    Vectors imports;
    for (const TypedSlot& column : spec_.imports) imports.push_back(input_.column_at(column.slot, spec_.level, rows));
    const Selection firsts = assign_partitions(imports, rows);

    auto bridge = std::make_shared<RowsBridge>();
    Chunk chunk{.size = firsts.size(), .columns = {}};
    for (std::size_t i = 0; i < imports.size(); ++i) {
      bridge->slots.push_back(spec_.imports[i].slot);
      chunk.columns.push_back(compact(imports[i], firsts));
    }
    auto numbers = make_flat(TypeId::Int64, chunk.size);
    std::iota(numbers->data<std::int64_t>(), numbers->data<std::int64_t>() + chunk.size, 0);
    bridge->slots.push_back(*spec_.row_number);
    chunk.columns.push_back(std::move(numbers));
    bridge->chunks.emplace_back(std::move(chunk));
    inner().bridges[spec_.input] = std::move(bridge);
    return firsts.size();
  }

  /// Fills `partition_of_`, and returns the first row of each partition.
  Selection assign_partitions(const Vectors& imports, const Selection& rows) {
    Row* partitions = partition_of_.as<Row>();
    Vectors keys;
    std::vector<KeyShape> shapes;
    bool shares = spec_.shares_partitions && rows.size() > 1;
    for (const VectorPtr& column : imports) {
      if (!shares || column->encoding == Encoding::Constant) continue;
      shares = groups_exactly(column->type);
      keys.push_back(column);
      shapes.push_back({.type = column->type});
    }
    Row count = 0;
    if (!shares) {
      rows.for_each([&](std::size_t row) { partitions[row] = count++; });
      return rows;
    }
    if (keys.empty()) return rows.slice(0, 1);
    GroupTable(shapes).insert(keys, rows, partitions);
    return rows.filter([&](std::size_t row) {
      const bool is_first = partitions[row] == count;
      count += static_cast<Row>(is_first);
      return is_first;
    });
  }

  AnswersPtr run(Row partitions) {
    Execution& execution = inner();
    run_pipelines(spec_.pipelines, execution);
    std::vector<Chunk> chunks = load_all(std::move(execution.bridge<RowsBridge>(spec_.result).chunks));
    for (const Pipeline& pipeline : spec_.pipelines) execution.bridges[pipeline.output] = nullptr;
    return std::make_shared<Answers>(spec_, std::move(chunks), partitions, execution.work);
  }

  Step emit_rows(Batch& output) {
    const Selection& outer_rows = input_.levels[spec_.level].active;
    const Row capacity = outer_.batch_size;
    Buffer parents = Buffer::of<Row>(capacity);
    const Buffer rows = Buffer::of<Row>(capacity);
    Row size = 0;
    while (next_ < outer_rows.size() && size < capacity) {
      const Row parent = outer_rows[next_];
      const Row partition = partition_of_.as<Row>()[parent];
      const Row found = answers_->size(partition);
      if (found == 0 && spec_.output == Output::RowsOrNulls) {
        parents.as<Row>()[size] = parent;
        rows.as<Row>()[size++] = answers_->null_row();
      }
      for (const Row begin = answers_->begin(partition); taken_ < found && size < capacity; ++taken_) {
        parents.as<Row>()[size] = parent;
        rows.as<Row>()[size++] = answers_->row_at(begin + taken_);
      }
      if (taken_ < found) break;
      ++next_;
      taken_ = 0;
    }
    if (size == 0) return Step::NeedsInput;

    const bool last = next_ == outer_rows.size();
    output = last ? std::move(input_) : input_;
    const LevelId level = output.add_level(spec_.level, size, std::move(parents));
    for (std::size_t i = 0; i < spec_.targets.size(); ++i) {
      output.columns[spec_.targets[i]] = {.vector = make_dictionary(answers_->columns[i], rows, size), .level = level};
    }
    return last ? Step::LastOutput : Step::Output;
  }

  const ApplySpec& spec_;
  Execution& outer_;
  std::optional<Execution> inner_;  // Has the outer bridges, and this lane's own for the pipelines.
  Batch input_;
  Buffer partition_of_;  // By row of the level.
  AnswersPtr answers_;
  Row next_ = 0;   // Among the active rows.
  Row taken_ = 0;  // Of that row's answers.
};

}  // namespace

OperatorPlanPtr make_operator(ApplySpec spec) { return plan_of<Apply>(std::move(spec)); }

std::shared_ptr<Bridge> make_deferred() { return std::make_shared<Deferred>(); }

}  // namespace sheaf

#include "exec/pipeline.h"

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "exec/chain.h"
#include "function/interruption.h"

namespace sheaf {
namespace {

using Clock = std::chrono::steady_clock;

/// About what it costs to wake a worker and have it catch up.
constexpr std::chrono::microseconds work_worth_sharing{50};
/// After this a worker goes to the back of the scheduler's queue, so that other statements get their turn.
constexpr std::chrono::milliseconds time_slice{20};
constexpr unsigned steps_per_clock_reading = 16;

struct LaneState {
  LaneState(const Pipeline& pipeline, Execution& execution, Morsels& morsels)
      : lane{.execution = execution, .morsels = morsels},
        chain(pipeline.operators, lane),
        sink(pipeline.sink->instantiate(lane, pipeline.output)) {
    chain.feed(Batch::of_rows(1, execution.slot_count));
  }

  Lane lane;
  Chain chain;
  std::unique_ptr<Sink> sink;
};

/// One run of a pipeline. Any thread may take a runnable lane, or start a new one while morsels are left.
/// Workers and wake-ups hold on to it, but touch nothing outside it once it is closed.
class Run : public std::enable_shared_from_this<Run> {
 public:
  Run(const Pipeline& pipeline, Execution& execution, unsigned threads)
      : pipeline_(pipeline),
        execution_(execution),
        helpers_to_call_(pipeline.parallelism == Parallelism::None ? 0 : threads - 1),
        has_workers_(threads > 1) {}

  /// Returns the lanes that ran.
  std::vector<std::unique_ptr<LaneState>> drive() {
    std::unique_lock lock(mutex_);
    if (pipeline_.parallelism == Parallelism::AtOnce) call_helpers();
    work(lock, true);
    while (running_ != 0 || (!failure_ && unfinished_ != 0)) {
      if (!failure_ && !runnable_.empty()) {
        work(lock, true);
      } else if (changed_.wait_for(lock, Cancellation::monitor_period) == std::cv_status::timeout) {
        unlocked(lock, [&] { execution_.work.cancellation.check(); });
      }
    }
    closed_ = true;
    auto lanes = std::move(lanes_);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return lanes;
  }

 private:
  template <class Body>
  void unlocked(std::unique_lock<std::mutex>& lock, Body body) {
    std::exception_ptr failure;
    lock.unlock();
    try {
      body();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure && !failure_) {
      failure_ = failure;
      failed_.store(true, std::memory_order_relaxed);
    }
  }

  /// Runs one lane until it finishes, is suspended or has used its time.
  void work(std::unique_lock<std::mutex>& lock, bool is_caller) {
    LaneState* state = nullptr;
    if (!runnable_.empty()) {
      state = runnable_.front();
      runnable_.erase(runnable_.begin());
    } else if (lanes_to_start_ != 0) {
      --lanes_to_start_;
      ++unfinished_;
    } else {
      return;
    }
    ++running_;
    bool finished = false;
    unlocked(lock, [&] {
      const BudgetScope scope(budget_);
      if (state == nullptr) state = start_lane();
      try {
        finished = advance(*state, is_caller);
        if (!finished) resume(state);
      } catch (const NotReady& suspension) {
        suspension.when_ready([self = shared_from_this(), state] { self->resume(state); });
      }
    });
    --running_;
    if (finished) {
      --unfinished_;
      lanes_to_start_ = 0;  // Every morsel has been claimed.
    }
    if (!is_caller) changed_.notify_one();
  }

  LaneState* start_lane() {
    auto state = std::make_unique<LaneState>(pipeline_, execution_, morsels_);
    const std::scoped_lock lock(mutex_);
    return lanes_.emplace_back(std::move(state)).get();
  }

  /// Returns whether the lane finished.
  bool advance(LaneState& state, bool is_caller) {
    const Interruption interruption(execution_.work.cancellation);
    const bool timed = !is_caller || helpers_to_call_ != 0;
    const Clock::time_point start = timed ? Clock::now() : Clock::time_point();
    Batch batch;
    for (unsigned step = 1; !state.chain.drained(); ++step) {
      if (failed_.load(std::memory_order_relaxed)) return false;
      execution_.work.cancellation.check();
      if (state.chain.advance(batch)) state.sink->consume(std::move(batch));
      if (!is_caller) {
        if (step % steps_per_clock_reading == 0 && Clock::now() - start > time_slice) return false;
      } else if (helpers_to_call_ != 0 && Clock::now() - start > work_worth_sharing) {
        const std::scoped_lock lock(mutex_);
        call_helpers();
      }
    }
    return true;
  }

  void resume(LaneState* state) {
    const std::scoped_lock lock(mutex_);
    if (closed_) return;
    runnable_.push_back(state);
    if (has_workers_) call_worker();
    changed_.notify_one();
  }

  void call_helpers() {
    for (; helpers_to_call_ != 0; --helpers_to_call_) {
      ++lanes_to_start_;
      call_worker();
    }
  }

  void call_worker() {
    execution_.work.scheduler.submit([self = shared_from_this()] {
      std::unique_lock lock(self->mutex_);
      if (!self->closed_ && !self->failure_) self->work(lock, false);
    });
  }

  const Pipeline& pipeline_;
  Execution& execution_;
  MemoryBudget* budget_ = MemoryBudget::current();
  unsigned helpers_to_call_;  // Only the caller's thread uses it.
  bool has_workers_;
  std::atomic<bool> failed_{false};
  alignas(64) Morsels morsels_;

  alignas(64) std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::unique_ptr<LaneState>> lanes_;
  std::vector<LaneState*> runnable_;
  unsigned lanes_to_start_ = 1;
  unsigned unfinished_ = 0;
  unsigned running_ = 0;
  bool closed_ = false;
  std::exception_ptr failure_;
};

void run_on_other_graph(const Pipeline& pipeline, Execution& execution) {
  Execution other{.work = execution.work,
                  .graph = *execution.graphs[pipeline.graph],
                  .parameters = execution.parameters,
                  .now = execution.now,
                  .batch_size = execution.batch_size,
                  .slot_count = execution.slot_count,
                  .bridges = std::move(execution.bridges),
                  .graphs = execution.graphs,
                  .threads = execution.threads,
                  .spill = execution.spill};
  run_pipeline(pipeline, other, other.threads);
  execution.bridges = std::move(other.bridges);
}

}  // namespace

void run_pipeline(const Pipeline& pipeline, Execution& execution, unsigned threads) {
  if (auto shared = pipeline.sink->prepare(execution)) execution.bridges[pipeline.output] = std::move(shared);
  const auto lanes = std::make_shared<Run>(pipeline, execution, threads)->drive();
  std::vector<std::unique_ptr<Sink>> sinks;
  sinks.reserve(lanes.size());
  for (const auto& lane : lanes) sinks.push_back(std::move(lane->sink));
  execution.bridges[pipeline.output] = pipeline.sink->finish(execution, pipeline.output, sinks);
}

void run_pipelines(std::span<const Pipeline> pipelines, Execution& execution) {
  for (std::size_t next = 0; next < pipelines.size();) {
    const Pipeline& pipeline = pipelines[next++];
    if (execution.graphs.empty() || execution.graphs[pipeline.graph] == &execution.graph) {
      run_pipeline(pipeline, execution, execution.threads);
    } else {
      run_on_other_graph(pipeline, execution);
    }
    if (pipeline.makes_needless != 0 && !execution.bridge<RowsBridge>(pipeline.output).chunks.empty()) {
      next += pipeline.makes_needless;
    }
  }
}

}  // namespace sheaf

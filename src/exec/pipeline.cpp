#include "exec/pipeline.h"

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "exec/chain.h"
#include "exec/collect.h"
#include "exec/outlet.h"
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
      : lane{.execution = execution, .morsels = morsels}, chain(pipeline.operators, lane) {
    chain.feed(Batch::of_rows(1, execution.slot_count));
  }

  [[nodiscard]] Outlet::Inlet& inlet() const { return static_cast<Outlet::Inlet&>(*sink); }

  Lane lane;
  Chain chain;
  std::unique_ptr<Sink> sink;
};

/// Takes the place of a pipeline's sink, so that rows leave as it runs.
struct Stream {
  Outlet outlet;
  std::function<void(StoredChunks)> take;
  std::vector<LaneState*> held;  ///< The lanes that wait for the taker.
};

/// One run of a pipeline. Any thread may take a runnable lane, or start a new one while morsels are left.
/// Workers and wake-ups hold on to it, but touch nothing outside it once it is closed.
class Run : public std::enable_shared_from_this<Run> {
 public:
  Run(const Pipeline& pipeline, Execution& execution, unsigned threads, Stream* stream = nullptr)
      : pipeline_(pipeline),
        execution_(execution),
        stream_(stream),
        helpers_to_call_(pipeline.parallelism == Parallelism::None ? 0 : threads - 1),
        has_workers_(threads > 1) {}

  /// Returns the lanes that ran.
  std::vector<std::unique_ptr<LaneState>> drive() {
    std::unique_lock lock(mutex_);
    if (pipeline_.parallelism == Parallelism::AtOnce) call_helpers();
    work(lock, true);
    while (running_ != 0 || (!failure_ && unfinished_ != 0)) {
      if (!failure_ && stream_ != nullptr && deliver(lock)) continue;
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
    if (failure) fail(failure);
  }

  void fail(const std::exception_ptr& failure) {
    if (!failure_) failure_ = failure;
    failed_.store(true, std::memory_order_relaxed);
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
        if (stream_ != nullptr) {
          pass(state, finished);
        } else if (!finished) {
          resume(state);
        }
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
    if (stream_ == nullptr) state->sink = pipeline_.sink->instantiate(state->lane, pipeline_.output);
    const std::scoped_lock lock(mutex_);
    if (stream_ != nullptr) state->sink = stream_->outlet.open(state->lane);
    return lanes_.emplace_back(std::move(state)).get();
  }

  void pass(LaneState* state, bool finished) {
    const std::scoped_lock lock(mutex_);
    stream_->outlet.pass(state->inlet(), finished);
    if (finished) return;
    if (stream_->outlet.is_behind(state->inlet())) {
      stream_->held.push_back(state);
    } else {
      make_runnable(state);
    }
  }

  /// Returns whether there were rows. Workers go on while the taker has them.
  bool deliver(std::unique_lock<std::mutex>& lock) {
    StoredChunks rows;
    try {
      rows = stream_->outlet.release();
    } catch (...) {
      fail(std::current_exception());
    }
    if (rows.empty()) return failure_ != nullptr;
    std::erase_if(stream_->held, [&](LaneState* state) {
      if (stream_->outlet.is_behind(state->inlet())) return false;
      make_runnable(state);
      return true;
    });
    unlocked(lock, [&] { stream_->take(std::move(rows)); });
    return true;
  }

  /// Returns whether the lane finished.
  bool advance(LaneState& state, bool is_caller) {
    const Interruption interruption(execution_.work.cancellation);
    const bool is_sliced = !is_caller || stream_ != nullptr;
    const bool timed = is_sliced || helpers_to_call_ != 0;
    const Clock::time_point start = timed ? Clock::now() : Clock::time_point();
    Batch batch;
    for (unsigned step = 1; !state.chain.drained(); ++step) {
      if (failed_.load(std::memory_order_relaxed)) return false;
      execution_.work.cancellation.check();
      if (state.chain.advance(batch)) state.sink->consume(std::move(batch));
      if (is_caller && helpers_to_call_ != 0 && Clock::now() - start > work_worth_sharing) {
        const std::scoped_lock lock(mutex_);
        call_helpers();
      }
      if (stream_ != nullptr && state.inlet().is_full()) return false;
      if (is_sliced && step % steps_per_clock_reading == 0 && Clock::now() - start > time_slice) return false;
    }
    return true;
  }

  void resume(LaneState* state) {
    const std::scoped_lock lock(mutex_);
    if (!closed_) make_runnable(state);
  }

  void make_runnable(LaneState* state) {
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
  Stream* stream_;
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

void stream_pipeline(const Pipeline& pipeline, Execution& execution, const SinkColumns& columns,
                     const RowsTaker& take) {
  const auto merged = [&](StoredChunks rows) {
    return merge_small_chunks(std::move(rows), columns.types, execution.work);
  };
  Stream stream{.outlet = Outlet(columns),
                .take = [&](StoredChunks rows) { take(columns.slots, merged(std::move(rows))); }};
  std::make_shared<Run>(pipeline, execution, execution.threads, &stream)->drive();
  auto rest = std::make_shared<RowsBridge>();
  rest->slots = columns.slots;
  rest->chunks = merged(stream.outlet.release());
  execution.bridges[pipeline.output] = std::move(rest);
}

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

void run_pipelines(std::span<const Pipeline> pipelines, Execution& execution, const RowsTaker* take) {
  for (std::size_t next = 0; next < pipelines.size();) {
    const Pipeline& pipeline = pipelines[next++];
    const SinkColumns* streamed =
        take != nullptr && next == pipelines.size() ? collected_columns(*pipeline.sink) : nullptr;
    if (!execution.graphs.empty() && execution.graphs[pipeline.graph] != &execution.graph) {
      run_on_other_graph(pipeline, execution);
    } else if (streamed != nullptr) {
      stream_pipeline(pipeline, execution, *streamed, *take);
    } else {
      run_pipeline(pipeline, execution, execution.threads);
    }
    if (pipeline.makes_needless != 0 && !execution.bridge<RowsBridge>(pipeline.output).chunks.empty()) {
      next += pipeline.makes_needless;
    }
  }
}

}  // namespace sheaf

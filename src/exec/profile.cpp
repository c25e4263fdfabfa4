#include "exec/profile.h"

#include <chrono>

namespace sheaf {
namespace {

class Stopwatch {
 public:
  explicit Stopwatch(Counters& counters) : counters_(counters) {}
  ~Stopwatch() { counters_.nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count(); }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

 private:
  Counters& counters_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct ProfiledSpec {
  OperatorPlanPtr plan;
  LevelId level;
  Counters* counters;
};

class ProfiledOperator final : public Operator {
 public:
  ProfiledOperator(const ProfiledSpec& spec, Lane& lane) : spec_(spec), inner_(spec.plan->instantiate(lane)) {}

  void consume(Batch&& input) override {
    const Stopwatch stopwatch(*spec_.counters);
    inner_->consume(std::move(input));
  }

  Step produce(Batch& output) override {
    const Stopwatch stopwatch(*spec_.counters);
    const Step step = inner_->produce(output);
    if ((step == Step::Output || step == Step::LastOutput) && !output.empty()) {
      spec_.counters->rows += output.levels[spec_.level].active.size();
      ++spec_.counters->batches;
    }
    return step;
  }

  [[nodiscard]] bool defers() const override { return inner_->defers(); }
  void end_input() override {
    const Stopwatch stopwatch(*spec_.counters);
    inner_->end_input();
  }

 private:
  const ProfiledSpec& spec_;
  std::unique_ptr<Operator> inner_;
};

struct ProfiledSink final : Sink {
  ProfiledSink(std::unique_ptr<Sink> sink, Counters& totals) : inner(std::move(sink)), counters(totals) {}

  void consume(Batch&& input) override {
    const Stopwatch stopwatch(counters);
    ++counters.batches;
    inner->consume(std::move(input));
  }

  std::unique_ptr<Sink> inner;
  Counters& counters;
};

class ProfiledSinkPlan final : public SinkPlan {
 public:
  ProfiledSinkPlan(SinkPlanPtr plan, Counters& counters) : plan_(std::move(plan)), counters_(counters) {}

  [[nodiscard]] std::shared_ptr<Bridge> prepare(Execution& execution) const override {
    const Stopwatch stopwatch(counters_);
    return plan_->prepare(execution);
  }

  [[nodiscard]] std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId bridge) const override {
    return std::make_unique<ProfiledSink>(plan_->instantiate(lane, bridge), counters_);
  }

  [[nodiscard]] std::shared_ptr<Bridge> finish(Execution& execution, BridgeId bridge,
                                               std::span<std::unique_ptr<Sink>> lanes) const override {
    const Stopwatch stopwatch(counters_);
    std::vector<std::unique_ptr<Sink>> inner;
    for (const auto& lane : lanes) inner.push_back(std::move(static_cast<ProfiledSink&>(*lane).inner));
    std::shared_ptr<Bridge> result = plan_->finish(execution, bridge, inner);
    if (const auto* rows = dynamic_cast<const RowsBridge*>(result.get())) {
      for (const StoredChunk& chunk : rows->chunks) counters_.rows += chunk.size();
    }
    return result;
  }

 private:
  SinkPlanPtr plan_;
  Counters& counters_;
};

}  // namespace

OperatorPlanPtr profiled(OperatorPlanPtr plan, LevelId counted_level, Counters& counters) {
  return plan_of<ProfiledOperator>(
      ProfiledSpec{.plan = std::move(plan), .level = counted_level, .counters = &counters});
}

SinkPlanPtr profiled(SinkPlanPtr plan, Counters& counters) {
  return std::make_unique<ProfiledSinkPlan>(std::move(plan), counters);
}

}  // namespace sheaf

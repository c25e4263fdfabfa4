#include "exec/chain.h"

namespace sheaf {

Chain::Chain(std::span<const OperatorPlanPtr> plans, Lane& lane) {
  for (const OperatorPlanPtr& plan : plans) {
    if (operators_.emplace_back(plan->instantiate(lane))->defers()) deferring_.push_back(operators_.size() - 1);
  }
  ended_ = deferring_.size();
}

void Chain::feed(Batch&& input) {
  if (finished_) return;
  ended_ = 0;
  if (operators_.empty()) {
    ready_ = std::move(input);
  } else {
    pass_to(0, std::move(input));
  }
}

void Chain::pass_to(std::size_t index, Batch&& batch) {
  operators_[index]->consume(std::move(batch));
  busy_.push_back(index);
}

bool Chain::advance(Batch& output) {
  if (ready_) {
    output = std::move(*ready_);
    ready_.reset();
    return true;
  }
  if (busy_.empty()) {
    busy_.push_back(deferring_[ended_++]);
    operators_[busy_.back()]->end_input();
  }
  const std::size_t index = busy_.back();
  output.levels.clear();
  const Retries::Scope scope(&retries_);
  const Step step = operators_[index]->produce(output);
  retries_.clear();
  if (step == Step::Finished) {
    busy_.clear();
    finished_ = true;
    while (ended_ < deferring_.size() && deferring_[ended_] <= index) ++ended_;
    return false;
  }
  if (step != Step::Output) busy_.pop_back();
  if (step == Step::NeedsInput || output.empty()) return false;
  if (index + 1 == operators_.size()) return true;
  pass_to(index + 1, std::move(output));
  return false;
}

}  // namespace sheaf

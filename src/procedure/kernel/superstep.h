#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "procedure/kernel/effects.h"
#include "procedure/kernel/usage.h"
#include "procedure/kernel/variables.h"

namespace sheaf::procedure {

/// Runs the passes of one step over morsels, and makes their effects show when the language says that they do.
///
/// Effects are applied after each wave of morsels, so that they take little memory. If that is too early for an
/// aggregator that is still to be read, it is frozen first. A step of one wave copies nothing.
class Superstep {
 public:
  struct Pass {
    std::size_t morsels = 0;
    std::uint64_t work = 0;  ///< Roughly, in edges. Little of it stays on the calling thread.
    std::span<const AggregatorId> read;
    bool in_waves = true;
    bool continues = false;  ///< The same block has further rows, in a later pass.
    bool is_last = false;    ///< Of the step.
  };
  using Body = std::function<void(std::size_t morsel, unsigned lane, Effects& effects)>;

  /// `read` has all the aggregators that the step reads.
  Superstep(Variables& variables, AggregatorIds read) : variables_(variables), read_(std::move(read)) {}

  [[nodiscard]] Variables& variables() const { return variables_; }

  void run(const Pass& pass, const Body& body);
  /// Until the end of the next pass.
  void freeze(AggregatorId aggregator);
  /// Shows what waits for the end of the step.
  void finish();

 private:
  void apply(std::span<Effects> wave, const Pass& pass, bool is_final, bool parallel);
  void apply_share(std::span<const Effects> wave, unsigned share, unsigned shares) const;
  void note_changed(AggregatorId aggregator);

  Variables& variables_;
  AggregatorIds read_;
  AggregatorIds changed_;
  std::vector<Effects> effects_;
  std::vector<Effects::Export> exports_;
};

/// One object for each lane, made when its lane first asks.
template <class T>
class PerLane {
 public:
  explicit PerLane(const Variables& variables) : objects_(variables.environment.work.threads()) {}

  template <class... Arguments>
  T& get(unsigned lane, Arguments&... arguments) {
    if (!objects_[lane]) objects_[lane] = std::make_unique<T>(arguments...);
    return *objects_[lane];
  }

 private:
  std::vector<std::unique_ptr<T>> objects_;
};

}  // namespace sheaf::procedure

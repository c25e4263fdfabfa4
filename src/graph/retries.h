#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace sheaf {

/// What providers have fetched for one operator call, so that each repeat of it after NotReady gets further.
///
/// A provider in another process suspends only a caller that has one of these, and makes any other wait. So does it
/// after many suspensions of one call, which may be asking for something new each time, as under `rand()`.
class Retries {
 public:
  using Key = std::array<std::uint64_t, 2>;

  /// Makes `retries` this thread's. With null, providers wait.
  class Scope {
   public:
    explicit Scope(Retries* retries) : previous_(std::exchange(of_thread, retries)) {}
    ~Scope() { of_thread = previous_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Retries* previous_;
  };

  [[nodiscard]] static Retries* current() { return of_thread; }

  [[nodiscard]] bool may_suspend() const { return suspensions_ < most_suspensions; }
  void count_suspension() { ++suspensions_; }

  [[nodiscard]] std::shared_ptr<void> find(const Key& key) const {
    for (const auto& [known, answer] : answers_) {
      if (known == key) return answer;
    }
    return nullptr;
  }
  /// An answer that comes before its caller could suspend counts as a suspension too, which bounds what is kept.
  void keep(const Key& key, std::shared_ptr<void> answer) {
    answers_.emplace_back(key, std::move(answer));
    count_suspension();
  }

  /// The call has returned.
  void clear() {
    suspensions_ = 0;
    answers_.clear();
  }

 private:
  static constexpr unsigned most_suspensions = 64;
  static inline thread_local Retries* of_thread = nullptr;

  unsigned suspensions_ = 0;
  std::vector<std::pair<Key, std::shared_ptr<void>>> answers_;
};

}  // namespace sheaf

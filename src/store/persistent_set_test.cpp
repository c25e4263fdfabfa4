#include "store/persistent_set.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace sheaf {
namespace {

struct Entry {
  unsigned number;
  unsigned value;
  [[nodiscard]] unsigned key() const { return number; }
};

struct Modelled {
  PersistentSet<Entry> set;
  std::map<unsigned, unsigned> model;

  void expect_same_from(unsigned from) const {
    std::vector<std::pair<const unsigned, unsigned>> seen;
    set.scan(from, [&](const Entry& entry) {
      seen.emplace_back(entry.number, entry.value);
      return true;
    });
    EXPECT_TRUE(std::ranges::equal(seen, std::ranges::subrange(model.lower_bound(from), model.end())));
    EXPECT_EQ(set.size(), model.size());
  }
};

TEST(PersistentSet, CopiesStayAsTheyWereAndFreeAllTheirMemory) {
  const auto budget = MemoryBudget::create(std::size_t{1} << 30U);
  {
    const BudgetScope scope(budget.get());
    constexpr unsigned keys = 20'000;
    std::mt19937 random(1);
    std::vector<Modelled> copies;
    Modelled own;
    // Rising keys, then random changes, then the removal of everything.
    for (unsigned step = 0; step < 5 * keys; ++step) {
      const bool is_random = step >= keys && step < 4 * keys;
      const unsigned key = is_random ? random() % keys : step % keys;
      if (step < keys || (is_random && random() % 2 == 0)) {
        own.set.put({.number = key, .value = step});
        own.model[key] = step;
      } else {
        ASSERT_EQ(own.set.erase(key), own.model.erase(key) == 1);
      }
      const unsigned sought = random() % keys;
      ASSERT_EQ(own.set.find(sought) != nullptr, own.model.contains(sought));
      if (step % 7001 == 0) copies.push_back(own);
    }
    EXPECT_TRUE(own.set.empty());
    for (const Modelled& copy : copies) {
      copy.expect_same_from(0);
      copy.expect_same_from(random() % keys);
    }
  }
  EXPECT_EQ(budget->used(), 0);
}

}  // namespace
}  // namespace sheaf

#include <cerrno>
#include <future>
#include <random>
#include <thread>

#include "support/ledger.h"

namespace sheaf::testing {
namespace {

using ::testing::StartsWith;
using namespace std::chrono_literals;

class TransactionTest : public LedgerFixture {
 protected:
  void apply(Transaction& transaction, std::int64_t step) { ledger::apply(transaction, step, alone); }
  std::uintmax_t size_on_disk() const {
    std::uintmax_t bytes = 0;
    std::error_code removed;
    for (const auto& file : std::filesystem::directory_iterator(path)) {
      if (const std::uintmax_t size = file.file_size(removed); !removed) bytes += size;
    }
    return bytes;
  }

  std::optional<FileFaults> faults{skip_syncs};
};

TEST_F(TransactionTest, RandomHistoriesOfSavepointsRollbacksCheckpointsAndReopening) {
  for (const bool in_memory : {false, true}) {
    std::mt19937 random(1);
    std::optional<Store> store(std::in_place, in_memory ? "" : path, no_checkpoints);
    for (std::int64_t committed = 0; committed < 100;) {
      Transaction transaction = store->begin();
      std::int64_t step = committed;
      for (auto count = random() % 3; count > 0; --count) {
        apply(transaction, ++step);
        transaction.set_savepoint();
        if (random() % 2 == 0) {
          GraphWriter& writer = transaction.writer(home_graph, alone);
          writer.remove(ledger::account(writer, 0), Selection::all(1), true);
          if (random() % 2 == 0) transaction.create_graph("home", nullptr, IfExists::Replace, alone);
          transaction.rollback_to_savepoint();
        }
        ASSERT_EQ(step_of(transaction), step);
        ASSERT_EQ(step_of(*store), committed);
      }
      if (random() % 4 != 0) {
        transaction.commit(alone);
        committed = step;
      }
      transaction.rollback();
      if (random() % 8 == 0) store->checkpoint(alone);
      if (random() % 8 == 0 && !in_memory) store.emplace(path, no_checkpoints);
      ASSERT_EQ(step_of(*store), committed);
    }
  }
}

TEST_F(TransactionTest, AReaderKeepsItsSnapshotAndCannotWriteOnceItIsOutOfDate) {
  Store store(path, no_checkpoints);
  commit(store, 1, 2);
  Transaction stale = store.begin();
  Transaction idle = store.begin();
  EXPECT_EQ(step_of(stale), 2);
  commit(store, 3);
  EXPECT_THAT(error_of([&] { apply(stale, 3); }), StartsWith("40001"));
  EXPECT_EQ(step_of(stale), 2);

  // Neither a commit before its first read nor a checkpoint after it is a conflict.
  EXPECT_EQ(step_of(idle), 3);
  store.checkpoint(alone);
  apply(idle, 4);
  idle.commit(alone);
  EXPECT_EQ(step_of(store), 4);
  EXPECT_THAT(error_of([&] { idle.commit(alone); }), StartsWith("2D000"));
  EXPECT_THAT(error_of([&] { store.begin(Access::ReadOnly).start_writing(alone); }), StartsWith("25G03"));
}

TEST_F(TransactionTest, AWaitForTheWriterTimesOutOrIsCancelled) {
  Store store(path, no_checkpoints);
  Transaction first = store.begin();
  apply(first, 1);
  EXPECT_THAT(error_of([&] { store.begin(Access::ReadWrite, 5ms).start_writing(alone); }), StartsWith("55000"));
  EXPECT_THAT(error_of([&] { store.checkpoint(alone, 0ms); }), StartsWith("55000"));
  cancellation.request();
  EXPECT_THAT(error_of([&] { store.begin().start_writing(alone); }), StartsWith("57000"));
  cancellation.start(nullptr);
  const std::jthread second([&] { commit(store, 2); });
  first.commit(alone);
}

TEST_F(TransactionTest, ATransactionThatOutlivesItsStoreHoldsNoLockAndCannotCommit) {
  std::optional<Store> store(std::in_place, path, false);
  commit(*store, 1);
  Transaction transaction = store->begin();
  apply(transaction, 2);
  store.emplace(path, false);
  EXPECT_THAT(error_of([&] { transaction.commit(alone); }), StartsWith("08003"));
  EXPECT_EQ(step_of(*store), 1);
}

TEST_F(TransactionTest, CommitsThatArriveDuringASyncShareTheNextOrItsFailure) {
  for (const bool fails : {false, true}) {
    std::filesystem::remove_all(path);
    faults.emplace(skip_syncs);
    Store store(path, no_checkpoints);
    commit(store, 1, 5);
    std::vector<std::future<std::string>> later;
    std::atomic<int> syncs = 0;
    faults.emplace([&](FileOperation operation, const std::string&) {
      if (operation != FileOperation::Sync) return 0;
      if (syncs++ > 0) return FileFaults::skip;
      for (const std::int64_t step : {7, 8, 9}) {
        Transaction transaction = store.begin();
        apply(transaction, step);
        later.push_back(std::async(std::launch::async, [&, own = std::move(transaction)] mutable {
          return error_of([&] { own.commit(alone); });
        }));
      }
      store.begin().start_writing(alone);  // Once the last has been handed in.
      EXPECT_EQ(step_of(store), 5);
      return fails ? EIO : FileFaults::skip;
    });
    EXPECT_EQ(error_of([&] { commit(store, 6); }).empty(), !fails);
    for (std::future<std::string>& error : later) EXPECT_EQ(error.get().empty(), !fails);
    EXPECT_EQ(syncs, 2);
    EXPECT_EQ(step_of(store), fails ? 5 : 9);
    EXPECT_EQ(step_of(Store(path, true)), fails ? 5 : 9);
  }
}

TEST_F(TransactionTest, SizeStaysFlatUnderChurn) {
  constexpr Row rows = 2000;
  Store store(path, {.checkpoint_bytes = 50'000});
  const Selection all = Selection::all(rows);
  VectorPtr previous;
  std::uintmax_t early = 0;
  for (std::int64_t round = 0; round < 60; ++round) {
    const auto ids = make_flat(TypeId::Int64, rows);
    std::ranges::iota(std::span(ids->data<std::int64_t>(), rows), round * rows);
    const std::vector<PropertyValues> values{{"id", ids}, {"twin", ids}};
    Transaction transaction = store.begin();
    GraphWriter& writer = transaction.writer(home_graph, alone);
    const VectorPtr nodes =
        writer.insert_nodes(std::vector<std::string>{"N"}, {.rows = all, .properties = values}).elements;
    writer.insert_edges(std::vector<std::string>{"E"}, nodes, nodes, {}, {.rows = all, .properties = values});
    if (previous) writer.remove(previous, all, true);
    previous = nodes;
    transaction.commit(alone);
    // A checkpoint that has started is over once a writer gets its turn.
    store.begin().start_writing(alone);
    if (round < 10) early = std::max(early, size_on_disk());
  }
  for (int wait = 0; wait < 3000 && size_on_disk() > early * 3 / 2; ++wait) std::this_thread::sleep_for(10ms);
  EXPECT_LE(size_on_disk(), early * 3 / 2);
}

/// Each writer reads the last step and commits the next, so a step that is committed twice is a lost update.
TEST_F(TransactionTest, ConcurrentHistoriesAreSerializable) {
  constexpr std::int64_t last = 150;
  Store store(path, {.scheduler = &scheduler, .checkpoint_bytes = 1000});
  const Store follower(path, true);
  std::vector<std::atomic<int>> commits(last + 1);
  std::atomic<std::int64_t> acknowledged = 0;
  const auto write = [&](unsigned seed) {
    for (std::mt19937 random(seed); acknowledged < last;) {
      Transaction transaction = store.begin();
      if (random() % 2 == 0) transaction.start_writing(alone);
      const std::int64_t step = step_of(transaction) + 1;
      if (step > last) return;
      if (const std::string error = error_of([&] { apply(transaction, step); }); !error.empty()) {
        ASSERT_THAT(error, StartsWith("40001"));
      } else if (random() % 4 != 0) {
        transaction.commit(alone);
        ++commits[step];
        for (std::int64_t seen = acknowledged; seen < step;) acknowledged.compare_exchange_weak(seen, step);
      }
    }
  };
  const auto read = [&](const std::function<std::int64_t()>& latest) {
    for (std::int64_t least = 0; least < last; std::this_thread::sleep_for(500us)) {
      least = std::max(least, acknowledged.load());
      const std::int64_t step = latest();
      ASSERT_GE(step, least);
      least = step;
    }
  };
  const auto back_up = [&] {
    const std::string copy = path + "/copy";
    std::filesystem::remove_all(copy);
    store.check(work);
    store.backup(copy, work);
    return step_of(Store(copy, true));
  };
  {
    std::vector<std::jthread> threads;
    for (const unsigned seed : {1U, 2U, 3U}) threads.emplace_back(write, seed);
    threads.emplace_back(read, [&] { return step_of(store); });
    threads.emplace_back(read, [&] { return step_of(follower); });
    threads.emplace_back(read, [&] { return step_of(follower); });
    threads.emplace_back(read, [&] { return step_of(Store(path, true)); });
    threads.emplace_back(read, back_up);
  }
  EXPECT_EQ(std::ranges::count(commits, 1, [](const std::atomic<int>& count) { return count.load(); }), last);
}

TEST_F(TransactionTest, ADatabaseInMemoryCanBeBackedUp) {
  Store store("", false);
  commit(store, 1, 7);
  store.check(work);
  store.backup(path, work);
  EXPECT_EQ(step_of(Store(path, false)), 7);
}

}  // namespace
}  // namespace sheaf::testing

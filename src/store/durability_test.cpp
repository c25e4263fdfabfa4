#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <set>
#include <thread>

#include "support/disk_model.h"
#include "support/ledger.h"

namespace sheaf::testing {
namespace {

using ::testing::AllOf;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;
using ::testing::StartsWith;

std::string log_in(const DiskImage& image) {
  return std::ranges::find_if(image, [](const auto& file) { return file.first.ends_with(".log"); })->first;
}

enum class Fault : std::uint8_t {
  None,
  Once,      ///< One operation fails.
  CutShort,  ///< The same, but a write stores half of its bytes first.
  FullDisk,  ///< From then on nothing can be created or written, until the failure has been reported.
  Broken,    ///< From then on nothing works, until the failure has been reported. The store stays open.
  Death,     ///< From then on nothing works, until the store has been closed. It is opened again.
};

/// Runs the ledger, with checkpoints and reopening, while one operation fails. Before every operation from then on it
/// notes what a loss of power could leave, together with the steps that this must and may have.
class FaultTest : public LedgerFixture, public ::testing::WithParamInterface<Fault> {
 protected:
  struct Outcome {
    DiskImage image;
    std::int64_t least;
    std::int64_t most;
    auto operator<=>(const Outcome&) const = default;
  };

  /// Whether there were that many operations.
  bool run(int failing_operation) {
    write_image({}, path);
    disk_.emplace(path);
    countdown_ = failing_operation;
    least_ = most_ = 0;
    has_failed_ = is_failing_ = false;
    const FileFaults faults([&](FileOperation operation, const std::string& file) { return decide(operation, file); });
    attempt([&] { reopen(); });
    for (std::int64_t step = 1; step <= last_step; ++step) {
      const bool had_failed = has_failed_;
      attempt([&] {
        if (least_ == step) return;
        most_ = step;
        commit(*store_, step);
        least_ = step;
      });
      if (had_failed && GetParam() != Fault::None) break;
      if (step == 3) attempt([&] { reopen(); });
      if (step == 4) attempt([&] { store_->checkpoint(alone); });
    }
    note_outcomes();
    const bool has_failed = has_failed_;
    countdown_ = -1;
    reopen();
    expect_no_strays();
    store_.reset();
    return has_failed;
  }

  /// Opens what the power cuts left, read-only and for writing, and goes on from there.
  void check_outcomes() {
    const FileFaults faults(skip_syncs);
    for (const Outcome& outcome : std::exchange(outcomes_, {})) {
      write_image(outcome.image, path);
      const std::int64_t step = outcome.image.contains("manifest") ? step_of(Store(path, true)) : 0;
      ASSERT_THAT(step, AllOf(Ge(outcome.least), Le(outcome.most)));
      Store store(path, no_checkpoints);
      ASSERT_EQ(step_of(store), step);
      commit(store, step + 1);
      ASSERT_EQ(step_of(Store(path, true)), step + 1);
      ++checked;
    }
  }

  int checked = 0;

 private:
  static constexpr std::int64_t last_step = 6;

  void reopen() {
    store_.reset();
    store_.emplace(path, no_checkpoints);
    const std::int64_t step = step_of(*store_);
    EXPECT_THAT(step, AllOf(Ge(least_), Le(most_)));
    least_ = most_ = step;
  }

  /// After a failure, the action must work when tried again.
  void attempt(const std::function<void()>& action) {
    const std::string error = error_of(action);
    if (error.empty() && !is_failing_) return;
    if (!error.empty()) {
      EXPECT_THAT(error, StartsWith("58000"));
      if (!error.contains("could not be taken back")) most_ = least_;
    }
    if (store_) {
      EXPECT_EQ(step_of(*store_), least_);
      EXPECT_THAT(step_of(Store(path, true)), AllOf(Ge(least_), Le(most_)));
    }
    note_outcomes();
    if (GetParam() == Fault::Death) store_.reset();
    is_failing_ = false;
    if (!store_) reopen();
    action();
  }

  int decide(FileOperation operation, const std::string& file) {
    if (has_failed_ || GetParam() == Fault::None) note_outcomes();
    if (countdown_-- == 0) {
      has_failed_ = true;
      is_failing_ = GetParam() != Fault::Once;
      if (GetParam() == Fault::CutShort && operation == FileOperation::Write) return FileFaults::cut_short;
      if (GetParam() == Fault::Once) return EIO;
      if (GetParam() == Fault::FullDisk) return ENOSPC;
    }
    if (is_failing_ && GetParam() == Fault::CutShort) {
      is_failing_ = false;
      return ENOSPC;
    }
    if (is_failing_ && GetParam() != Fault::FullDisk) return EIO;
    if (is_failing_ && (operation == FileOperation::Create || operation == FileOperation::Write)) return ENOSPC;
    if (operation == FileOperation::Sync) disk_->sync(file);
    return skip_syncs(operation, file);
  }

  void note_outcomes() {
    const auto note = [&](double names, double sectors) {
      DiskImage image = disk_->after_power_cut(names, sectors, random_);
      if (GetParam() != Fault::None) drop_unfinished(image);
      outcomes_.insert({std::move(image), least_, most_});
    };
    if (GetParam() != Fault::None) {
      // Trying everything after every fault would take minutes.
      constexpr unsigned one_in = 16;
      note(0, 0);
      if (random_() % one_in == 0) note(0.7, 0.7);
      return;
    }
    for (const double names : {0.0, 0.5, 1.0}) {
      for (const double sectors : {0.0, 0.5, 0.8, 1.0}) note(names, sectors);
    }
  }

  /// They make images differ that the store cannot tell apart.
  static void drop_unfinished(DiskImage& image) {
    std::erase_if(image, [](const auto& file) { return file.first.contains(OutputFile::unfinished_mark); });
  }

  void expect_no_strays() {
    const DiskImage image = read_image(path);
    const auto count = [&](std::string_view part) {
      return std::ranges::count_if(image, [&](const auto& file) { return file.first.contains(part); });
    };
    EXPECT_EQ(count(".log"), 1);
    EXPECT_LE(count(".segment"), 2);
    EXPECT_EQ(count(OutputFile::unfinished_mark), 0);
  }

  std::optional<DiskModel> disk_;
  std::optional<Store> store_;
  std::mt19937 random_{1};
  std::set<Outcome> outcomes_;
  int countdown_ = -1;
  bool has_failed_ = false;
  bool is_failing_ = false;
  std::int64_t least_ = 0;
  std::int64_t most_ = 0;
};

TEST_P(FaultTest, NoAcknowledgedCommitIsLostAndNoHalfTransactionShows) {
  int operation = GetParam() == Fault::None ? -1 : 0;
  for (bool goes_on = true; goes_on && !HasFailure(); ++operation) {
    SCOPED_TRACE(operation);
    goes_on = run(operation);
    check_outcomes();
  }
  EXPECT_TRUE(GetParam() == Fault::None || operation > 60) << operation;
  EXPECT_GT(checked, 100);
}

INSTANTIATE_TEST_SUITE_P(EachOperationInTurn, FaultTest,
                         ::testing::Values(Fault::None, Fault::Once, Fault::CutShort, Fault::FullDisk, Fault::Broken,
                                           Fault::Death));

class RecoveryTest : public LedgerFixture {
 protected:
  /// Steps 6 and 7 are in the log, and `before` is without 7.
  RecoveryTest() {
    Store store(path, no_checkpoints);
    commit(store, 1, 6);
    before = read_image(path);
    commit(store, 7);
    after = read_image(path);
    log = log_in(after);
    begin = published_in(before);
    end = published_in(after);
  }

  std::size_t published_in(const DiskImage& image) const {
    std::uint64_t offset = 0;
    image.at(log).copy(reinterpret_cast<char*>(&offset), sizeof offset, 8);
    return offset;
  }
  /// As if step 7 had been written but not yet published.
  DiskImage unpublished() const {
    DiskImage image = after;
    image[log].replace(0, header_size, before.at(log), 0, header_size);
    return image;
  }

  static constexpr std::size_t header_size = 40;
  std::optional<FileFaults> faults{skip_syncs};
  DiskImage before;
  DiskImage after;
  std::string log;
  std::size_t begin = 0;
  std::size_t end = 0;
};

TEST_F(RecoveryTest, ATailCutOrDamagedAtAnyByteIsDroppedOnlyIfItWasNotPublished) {
  for (std::size_t at = begin; at < end; ++at) {
    for (const bool is_published : {false, true}) {
      DiskImage image = is_published ? after : unpublished();
      at % 2 == 0 ? image[log].resize(at) : void(image[log][at] ^= 1);
      write_image(image, path);
      for (const bool read_only : {true, false}) {
        const std::string error = error_of([&] { ASSERT_EQ(step_of(Store(path, read_only)), 6); });
        ASSERT_EQ(error.starts_with("58001") && error.contains(log), is_published) << at << error;
      }
    }
  }
}

TEST_F(RecoveryTest, AWholeTailIsKeptButReadersWaitForALiveWriterToPublishIt) {
  write_image(unpublished(), path);
  EXPECT_EQ(step_of(Store(path, true)), 7);
  Store writer(path, no_checkpoints);
  EXPECT_EQ(step_of(writer), 7);
  const Store reader(path, true);
  faults.emplace([&](FileOperation operation, const std::string& file) {
    if (operation == FileOperation::Sync) {
      EXPECT_EQ(step_of(writer), 7);
      EXPECT_EQ(step_of(reader), 7);
      EXPECT_EQ(step_of(Store(path, true)), 7);
    }
    return skip_syncs(operation, file);
  });
  commit(writer, 8);
  EXPECT_EQ(step_of(reader), 8);
}

TEST_F(RecoveryTest, ARecoveryMayItselfFailOrLosePowerAtAnyPoint) {
  std::mt19937 random(1);
  for (const std::int64_t step : {6, 7}) {
    DiskImage start = unpublished();
    start[log][step == 6 ? end - 1 : end + 1] ^= 1;
    std::set<DiskImage> images;
    for (int failing = 0, seen = 1; seen > failing; ++failing) {
      write_image(start, path);
      DiskModel disk(path);
      seen = 0;
      faults.emplace([&](FileOperation operation, const std::string& file) {
        for (const double chance : {0.0, 0.5, 1.0}) images.insert(disk.after_power_cut(chance, chance, random));
        if (seen++ >= failing) return EIO;
        if (operation == FileOperation::Sync) disk.sync(file);
        return skip_syncs(operation, file);
      });
      const std::string error = error_of([&] { Store(path, no_checkpoints); });
      EXPECT_EQ(error.empty(), seen <= failing) << error;
      images.insert(read_image(path));
    }
    faults.emplace(skip_syncs);
    for (const DiskImage& image : images) {
      write_image(image, path);
      EXPECT_EQ(step_of(Store(path, no_checkpoints)), step);
    }
  }
}

TEST_F(RecoveryTest, AnyFlippedByteGivesAnErrorThatNamesTheFileOrTheRightAnswer) {
  for (const auto& [name, bytes] : after) {
    std::fstream file(path + '/' + name, std::ios::in | std::ios::out | std::ios::binary);
    const auto put = [&](std::size_t at, int byte) {
      file.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte)).flush();
    };
    // Of the zeros that follow the log's commits, only the first are read as anything.
    const std::size_t size = name == log ? end + 64 : bytes.size();
    for (std::size_t at = 0; at < size; ++at) {
      put(at, bytes[at] ^ (1 << (at % 8)));
      const std::string error = error_of([&] { EXPECT_EQ(step_of(Store(path, true)), 7) << name << " at " << at; });
      if (!error.empty() || name == "manifest" || (name == log && at >= header_size && at < end)) {
        ASSERT_THAT(error, AllOf(StartsWith("58001"), HasSubstr(name))) << at;
        ASSERT_THAT(error_of([&] { check_directory(path, alone); }), AllOf(StartsWith("58001"), HasSubstr(name)));
      }
      put(at, bytes[at]);
    }
  }
  check_directory(path, alone);
}

TEST_F(RecoveryTest, AMissingOrForeignFileIsDamage) {
  for (const auto& [name, bytes] : after) {
    if (name == "lock") continue;
    DiskImage image = after;
    image.erase(name);
    write_image(image, path);
    for (const bool read_only : {true, false}) {
      EXPECT_THAT(error_of([&] { Store(path, read_only); }), AllOf(StartsWith("58001"), HasSubstr(name)));
    }
    EXPECT_EQ(read_image(path), image);
  }
  write_image(after, path);
  Store(path, no_checkpoints).checkpoint(alone);
  DiskImage image = read_image(path);
  image[log_in(image)] = after[log];
  write_image(image, path);
  EXPECT_THAT(error_of([&] { Store(path, false); }), AllOf(StartsWith("58001"), HasSubstr(log_in(image))));
}

TEST_F(RecoveryTest, ABackupIsWholeOrHasNoManifest) {
  const Store store(path, true);
  const std::string copy = path + "/copy";
  std::mt19937 random(1);
  std::set<DiskImage> images;
  for (int failing = 0;; ++failing) {
    write_image({}, copy);
    DiskModel disk(copy);
    int seen = 0;
    faults.emplace([&](FileOperation operation, const std::string& file) {
      if (seen++ == failing) return ENOSPC;
      if (operation == FileOperation::Sync) disk.sync(file);
      return skip_syncs(operation, file);
    });
    const std::string error = error_of([&] { store.backup(copy, alone); });
    const DiskImage durable = disk.after_power_cut(0, 0, random);
    ASSERT_TRUE(!error.empty() || durable.contains("manifest"));
    images.insert({durable, disk.after_power_cut(1, 0, random), read_image(copy)});
    if (seen <= failing) break;
  }
  faults.emplace(skip_syncs);
  EXPECT_THAT(error_of([&] { store.backup(copy, alone); }), HasSubstr("cannot back up"));
  for (const DiskImage& image : images) {
    if (!image.contains("manifest")) continue;
    write_image(image, copy);
    EXPECT_EQ(step_of(Store(copy, false)), 7);
  }
}

/// A child process that runs `body` until it is killed.
class Child {
 public:
  explicit Child(const std::function<void()>& body) : id_(::fork()) {
    if (id_ < 0) throw std::runtime_error("cannot fork");
    if (id_ > 0) return;
    try {
      body();
    } catch (const std::exception& error) {
      fmt::println(stderr, "{}", error.what());
    }
    ::_exit(1);
  }
  ~Child() {
    int status = 0;
    ::kill(id_, SIGKILL);
    ::waitpid(id_, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << "the child failed by itself: " << status;
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

 private:
  pid_t id_;
};

class KillTest : public LedgerFixture {
 protected:
  KillTest() { path = ::testing::TempDir() + std::filesystem::path(path).filename().string(); }
};

TEST_F(KillTest, WritersAndReadersAreKilledAtRandomMoments) {
  const char* const wanted = std::getenv("SHEAF_KILLS");
  const int kills = wanted != nullptr ? std::stoi(wanted) : 20;
  void* const shared = ::mmap(nullptr, sizeof(std::int64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const std::atomic_ref<std::int64_t> acknowledged(*static_cast<std::int64_t*>(shared));
  Store(path, false).check(alone);
  const Store reader(path, true);
  std::mt19937 random(1);
  for (int round = 0; round < kills && !HasFailure(); ++round) {
    {
      const Child writer([&] {
        // With real syncs nearly every kill lands in one.
        const FileFaults faults([&](FileOperation operation, const std::string& file) {
          return round % 4 == 0 ? 0 : skip_syncs(operation, file);
        });
        Store store(path, {.checkpoint_bytes = 1000});
        for (acknowledged = step_of(store);; ++acknowledged) commit(store, acknowledged + 1);
      });
      const Child other_reader([&] {
        for (std::int64_t least = 0; step_of(Store(path, true)) >= least;) least = acknowledged;
      });
      // Some kills are to land in the recovery, and the others after a commit however slow the machine is.
      for (const std::int64_t start = acknowledged; round % 5 != 0 && acknowledged == start;) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        if (::waitpid(-1, nullptr, WNOHANG) > 0) FAIL() << "a child has ended";
      }
      const std::int64_t least = acknowledged;
      EXPECT_GE(step_of(reader), least);
      std::this_thread::sleep_for(std::chrono::microseconds(random() % (round % 4 == 0 ? 30'000 : 5'000)));
    }
    EXPECT_THAT(step_of(Store(path, true)), AllOf(Ge(acknowledged.load()), Le(acknowledged + 1)));
    check_directory(path, alone);
    // A step that was recovered counts as acknowledged.
    if (round % 2 == 0) acknowledged = step_of(Store(path, false));
  }
  EXPECT_GE(acknowledged, kills / 2);
  fmt::println("{} kills in {} commits", kills, acknowledged.load());
  ::munmap(shared, sizeof(std::int64_t));
}

TEST_F(KillTest, AForkedChildNeitherWritesThroughItsParentsStoreNorKeepsItLocked) {
  std::optional<Store> store(std::in_place, path, StoreOptions{.checkpoint_bytes = 2000});
  commit(*store, 1, 3);
  const DiskImage before = read_image(path);
  const pid_t child = ::fork();
  if (child == 0) {
    const bool is_refused = error_of([&] { commit(*store, 4); }).starts_with("55000");
    store.reset();
    ::_exit(is_refused ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(read_image(path), before);

  std::array<int, 2> started{};
  ASSERT_EQ(::pipe(started.data()), 0);
  const Child idle([&] { ::close(started[1]), ::pause(); });
  ::close(started[1]);
  char nothing = 0;
  ASSERT_EQ(::read(started[0], &nothing, 1), 0);
  ::close(started[0]);
  store.emplace(path, false);
  commit(*store, 4);
}

}  // namespace
}  // namespace sheaf::testing

#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/file.h"
#include "sheaf/error.h"

namespace sheaf {

/// Change records, in order, by the name of their graph.
using GraphChanges = std::map<std::string, std::string, std::less<>>;

/// The commits in a stretch of a log.
struct LoggedCommits {
  GraphChanges changes;
  std::uint64_t version = 0;  ///< Of the last. 0 if there are none.
  std::uint64_t end = 0;      ///< Where the next stretch begins.
};

/// The file of the commits since a checkpoint. One thread at a time may use it.
///
/// The writer appends a frame, syncs, and then publishes the new end in the header. So a bad frame before that offset
/// is damage, and one after it was never acknowledged, unless the machine stopped before the header reached the disk;
/// the frame is then whole.
class Log {
 public:
  static std::string file_name(std::uint64_t id);
  static bool is_file_name(std::string_view name);
  /// Whether the file is missing, or too short ever to have held a commit.
  static bool is_empty(const std::string& path);

  /// An empty log to write to. It is durable, but its name is not yet.
  static Log create(const std::string& directory, std::uint64_t id);
  static Log open(const std::string& directory, std::uint64_t id, bool for_writing);

  [[nodiscard]] const std::string& path() const { return file_.path(); }
  /// Of the frames that the writer has recovered or appended.
  [[nodiscard]] std::uint64_t bytes() const;

  /// For a reader: all commits. If no writer has the log, that includes those that the next one will recover.
  [[nodiscard]] LoggedCommits read_all() const;
  /// For a reader: the commits that have been published after `offset`, the end of an earlier stretch.
  [[nodiscard]] LoggedCommits read_after(std::uint64_t offset) const;

  /// For the writer, before it appends: all whole commits, which it makes durable and publishes. The rest is cut off.
  LoggedCommits recover();
  /// Makes a group of commits durable with one sync, and publishes them. After a failure the log is without them,
  /// unless it `is_in_doubt`.
  void append(std::span<const GraphChanges> commits, std::uint64_t last_version);
  /// Whether a failed append could not be taken back. Nothing more may be appended then.
  [[nodiscard]] bool is_in_doubt() const { return in_doubt_; }

 private:
  Log(File file, std::uint64_t id);

  [[nodiscard]] std::uint64_t read_published() const;
  void publish(std::uint64_t offset) const;
  /// Adds the frames at `commits.end` that `bytes` holds, up to the first that is not whole.
  void add_frames(std::string_view bytes, LoggedCommits& commits) const;
  [[nodiscard]] std::string read_rest(std::uint64_t offset) const;

  File file_;
  std::uint64_t id_;
  std::uint64_t end_;
  std::uint64_t file_size_;  // Zeros fill the file from `end_` on.
  bool in_doubt_ = false;
};

/// For a failure after which the files may or may not hold the change.
[[noreturn]] void throw_in_doubt(const Error& cause);

}  // namespace sheaf

#pragma once

#include <optional>
#include <set>
#include <string>

#include "store/log.h"
#include "store/manifest.h"

namespace sheaf {

/// The files of a database on disk. One thread at a time may use it, and another its log.
///
/// A checkpoint is the renaming of a new manifest over the old. Segments are never changed, no name is reused, and a
/// reader opens all of a manifest's files at once, so the writer removes files without asking anyone.
class Directory {
 public:
  static constexpr std::string_view lock_name = "lock";

  /// A writer creates the directory if need be, and holds its lock.
  Directory(const std::string& path, bool read_only);

  /// Absolute.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// The latest checkpoint. Nothing if there has been none, which only a writer accepts.
  std::optional<Manifest> read();
  /// Whether there has been a checkpoint since `read`.
  [[nodiscard]] bool has_changed() const { return manifest_file_->is_replaced(); }
  /// That of the manifest last read or committed.
  [[nodiscard]] Log& log() { return *log_; }

  /// Makes `next`, whose segments are synced, the durable state, with a new and empty log. On failure the state is as
  /// before, unless the error says that this is in doubt.
  void commit(Manifest next);
  /// Whether a failure has left it open which state a recovery would find. Only `commit` settles that.
  [[nodiscard]] bool is_in_doubt() const { return in_doubt_ || log_->is_in_doubt(); }
  /// Removes the files that no state needs. What it cannot remove waits for the next call.
  void remove_unused() noexcept;

 private:
  void refuse_if_not_new() const;
  void take_back(const Error& failure);

  std::string path_;
  std::string manifest_path_;
  std::optional<File> lock_;
  std::optional<File> manifest_file_;
  std::optional<Log> log_;

  std::string manifest_bytes_;
  /// Those of the durable manifest, or of each manifest that may be the durable one.
  std::set<std::string> needed_files_;
  bool in_doubt_ = false;
};

}  // namespace sheaf

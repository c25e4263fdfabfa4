#pragma once

#include <optional>
#include <set>
#include <string>

#include "store/manifest.h"

namespace sheaf {

/// The files of a database on disk. One thread at a time may use it.
///
/// A commit is the renaming of a new manifest over the old. Segments are never changed and their names never reused,
/// and a reader maps all of a manifest's segments at once, so the writer removes files without asking anyone.
class Directory {
 public:
  /// A writer creates the directory if need be, and holds its lock.
  Directory(const std::string& path, bool read_only);

  /// Absolute.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// The latest commit. Nothing if there has been none, which only a writer accepts.
  std::optional<Manifest> read();
  /// Whether there has been a commit since `read`.
  [[nodiscard]] bool has_changed() const { return manifest_file_->is_replaced(); }

  /// Makes `next`, whose segments are synced, the durable state. On failure the state is still `current`, unless the
  /// error says that this is in doubt.
  void commit(const Manifest& next, const Manifest* current);
  /// Removes the segments and unfinished files that no state needs. What it cannot remove waits for the next call.
  void remove_unused() noexcept;

 private:
  void refuse_if_not_new() const;

  std::string path_;
  std::string manifest_path_;
  std::optional<File> lock_;
  std::optional<File> manifest_file_;
  /// Those of the durable manifest, or of each manifest that may be the durable one.
  std::set<std::uint64_t> needed_segments_;
};

}  // namespace sheaf

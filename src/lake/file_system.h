#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"
#include "sheaf/value.h"

// How outside tables are read. A failure throws `status::io_error` and names the file.

namespace sheaf::lake {

/// The most bytes in a file or a reply that describes a table, stored or inflated.
inline constexpr std::size_t largest_metadata = std::size_t{256} << 20U;

struct FileStatus {
  std::string location;
  std::uint64_t size = 0;
  /// Changes whenever the bytes may have: the inode and the times of a local file, the ETag of an object.
  std::string version;

  bool operator==(const FileStatus&) const = default;
};

/// One version of a file. Threads may read it at once.
class InputFile {
 public:
  virtual ~InputFile() = default;
  /// Reads exactly `count` bytes. Throws if the file ends first, or is no longer the version that was opened.
  virtual void read(std::uint64_t offset, std::size_t count, void* out) const = 0;
};

class FileSystem {
 public:
  /// The one that serves `location`. It takes its settings from `options`.
  static std::shared_ptr<const FileSystem> of(const std::string& location, const Record& options);
  /// `options` without those that are for a file system.
  static Record other_options(const Record& options);
  virtual ~FileSystem() = default;

  /// Whether each read is a request, so that few large reads beat many small ones.
  [[nodiscard]] virtual bool is_remote() const = 0;

  /// Nothing if there is no regular file there.
  [[nodiscard]] virtual std::optional<FileStatus> status(const std::string& location) const = 0;
  [[nodiscard]] virtual bool is_folder(const std::string& location) const = 0;
  /// The files in a folder and below it, sorted.
  [[nodiscard]] virtual std::vector<FileStatus> list(const std::string& folder) const = 0;
  /// The names of what is right inside a folder, in any order; none if there is no such folder.
  [[nodiscard]] virtual std::vector<std::string> names(const std::string& folder) const = 0;
  /// The files that a glob matches, sorted, or the one that it names as it stands. Throws if there is none.
  [[nodiscard]] virtual std::vector<FileStatus> match(const std::string& pattern) const = 0;

  /// Reads fail once the file differs from `file.version`, or if that is empty, from what it was when it was opened.
  [[nodiscard]] virtual std::shared_ptr<const InputFile> open(const FileStatus& file) const = 0;
  /// All of a file that is expected to be small.
  [[nodiscard]] Array<char> read_whole(const FileStatus& file) const;
};

[[noreturn]] void fail_as_changed(const std::string& location);

/// Whether the option holds a key or a token, which must never be stored or shown.
bool is_secret_option(std::string_view name);

}  // namespace sheaf::lake

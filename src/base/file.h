#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"

// Every change that Sheaf makes to a file goes through here. A failure throws `status::io_error` and names the file.

namespace sheaf {

enum class FileOperation : std::uint8_t { Create, Write, Sync, Rename, Remove };

/// While it lives, every file operation in the process first asks `decide`, from any thread, for an errno to fail
/// with, or 0. For tests; one at a time, made and destroyed while no file is being changed.
class FileFaults {
 public:
  using Decide = std::function<int(FileOperation operation, const std::string& path)>;
  /// In place of an errno: the operation is reported as done without being done, which makes syncs free.
  static constexpr int skip = -1;
  /// In place of an errno: a write stores only the first half of its bytes, and is then asked about again.
  static constexpr int cut_short = -2;

  explicit FileFaults(Decide decide);
  ~FileFaults();
  FileFaults(const FileFaults&) = delete;
  FileFaults& operator=(const FileFaults&) = delete;

 private:
  Decide decide_;
};

/// An open file. Threads may write different parts of it at once.
class File {
 public:
  /// For reading. Nothing if there is no such file.
  static std::optional<File> open(std::string path);
  static std::optional<File> open_for_writing(std::string path);
  /// Fails if the file exists.
  static File create(std::string path);
  /// A file without a name, whose space is freed when it is closed and unmapped, even by a crash.
  static File create_temporary(const std::string& directory);
  static File create_in_memory();
  /// Opens or creates the file, and holds its lock until it is closed. Nothing if another `File` holds the lock.
  static std::optional<File> lock(std::string path);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] std::string read_all() const { return read_at(0, size()); }
  /// Fewer bytes if the file ends first.
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t count) const;
  /// Whether `path()` has come to name another file, or none.
  [[nodiscard]] bool is_replaced() const;

  /// Marks the file as in use until this object is closed or its process ends. The file must be open for writing.
  void claim() const;
  /// Whether another `File`, in any process, has claimed the file. Asking hinders nobody.
  [[nodiscard]] bool is_claimed() const;

  void write_at(std::uint64_t offset, std::string_view bytes) const;
  /// Starts moving a written range to the disk, so that `sync` has less to wait for.
  void start_sync(std::uint64_t offset, std::uint64_t bytes) const;
  void sync() const;
  /// Like `sync` for the bytes and the size, but cheaper, since it leaves out the file's times.
  void sync_data() const;
  void truncate(std::uint64_t bytes) const;

  /// The first `bytes` bytes, read-only. The mapping outlives this object, and the file's name.
  [[nodiscard]] Buffer map(std::size_t bytes) const;
  /// Grows the file to `bytes` and maps it for writing. The space is reserved, so a full disk fails here.
  [[nodiscard]] Buffer map_for_writing(std::size_t bytes) const;

 private:
  File(int descriptor, std::string path);
  static std::optional<File> open(std::string path, int flags);
  [[nodiscard]] Buffer map(std::size_t bytes, int protection) const;

  int descriptor_;
  std::string path_;
  std::uint64_t inode_ = 0;  // Of a file from `open`. Holding the file open keeps its number from being reused.
};

/// A file that is written whole or not at all. Until `commit` the bytes go to a file beside `path`, which is removed
/// if this object dies first.
class OutputFile {
 public:
  /// The unfinished file's name is `path`, this, and a random number.
  static constexpr std::string_view unfinished_mark = ".unfinished-";

  explicit OutputFile(std::string path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Appends, without buffering.
  void write(std::string_view bytes);
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Replaces `path`, atomically and durably.
  void commit();
  /// True also after a `commit` that failed only to make the replacement durable.
  [[nodiscard]] bool is_in_place() const { return in_place_; }

 private:
  std::string path_;
  File file_;
  std::uint64_t size_ = 0;
  bool in_place_ = false;
};

/// Creates the directory, and any above it, durably.
void create_directory(const std::string& path);
/// Makes the creation, renaming and removal of the directory's files durable.
void sync_directory(const std::string& path);
/// The names in a directory. Nothing if it does not exist.
std::optional<std::vector<std::string>> list_directory(const std::string& path);
/// For cleaning up, where a failure costs only space.
bool try_remove_file(const std::string& path) noexcept;

/// Read-only zeros that take up no memory.
Buffer map_zeros(std::size_t bytes);
/// For names that must never repeat.
std::uint64_t random_file_id();

}  // namespace sheaf

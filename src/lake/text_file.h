#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>

#include "lake/file_system.h"

struct gzFile_s;

namespace sheaf {

/// A text file, which is copied to a temporary one first if it is remote or has an `encoding` other than UTF-8.
class TextPath {
 public:
  TextPath(const lake::FileSystem& system, const lake::FileStatus& file, const std::string& encoding);

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Where to open it.
  [[nodiscard]] std::string local() const;

 private:
  void download(const lake::FileSystem& system, const lake::FileStatus& file);
  void decode(const std::string& encoding);

  std::string name_;
  std::shared_ptr<std::FILE> copy_;
};

/// Reads a file forwards, inflating it if it is gzipped. Positions count inflated bytes.
class TextFile {
 public:
  /// Tells whether a file has changed between two readings.
  struct Version {
    std::uint64_t size = 0;
    std::uint64_t inode = 0;
    std::int64_t modified = 0;
    bool operator==(const Version&) const = default;
  };

  explicit TextFile(const TextPath& path);

  [[nodiscard]] Version version() const;
  /// Throws `status::io_error` if the file is no longer at `expected`.
  void check_version(const Version& expected) const;
  /// Gives fewer bytes, which are below 2 GB, only at the end.
  std::size_t read(char* out, std::size_t bytes);
  void seek(std::uint64_t position);
  /// How much of the file, as it is stored, has been read.
  [[nodiscard]] std::uint64_t stored_position() const;

 private:
  void check_stream() const;

  std::string path_;
  int descriptor_;  // Owned by `stream_`.
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
};

/// Turns each of the sorted `positions` into the number, from 1, of the line that holds it. Reads the file up to there.
void number_lines(const TextPath& path, std::span<std::uint64_t> positions, char newline);

}  // namespace sheaf

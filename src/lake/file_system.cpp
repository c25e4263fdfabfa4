#include "lake/file_system.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "lake/glob.h"

namespace sheaf::lake {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_read(const std::string& path, int error) {
  throw Error(status::io_error, fmt::format("cannot read '{}': {}", path, std::generic_category().message(error)));
}

[[noreturn]] void changed(const std::string& path) {
  throw Error(status::io_error, fmt::format("'{}' changed while it was being read", path), std::nullopt,
              "run the statement again");
}

std::int64_t nanoseconds(const timespec& time) { return (time.tv_sec * 1'000'000'000) + time.tv_nsec; }

std::string version_of(const struct stat& file) {
  return fmt::format("{}:{}:{}:{}", file.st_dev, file.st_ino, nanoseconds(file.st_mtim), nanoseconds(file.st_ctim));
}

class LocalFile final : public InputFile {
 public:
  explicit LocalFile(std::string path)
      : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) cannot_read(path_, errno);
  }
  ~LocalFile() override { ::close(descriptor_); }
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;

  void pin(const std::string& version) {
    opened_ = inspect();
    if (!version.empty() && version != version_of(opened_)) changed(path_);
  }

  void read(std::uint64_t offset, std::size_t count, void* out) const override {
    std::size_t done = 0;
    while (done < count) {
      const ssize_t got =
          ::pread(descriptor_, static_cast<char*>(out) + done, count - done, static_cast<off_t>(offset + done));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) cannot_read(path_, errno);
      if (got == 0) break;
      done += static_cast<std::size_t>(got);
    }
    // A write sets the times before it changes the bytes, so looking afterwards misses none.
    const struct stat now = inspect();
    if (now.st_size != opened_.st_size || nanoseconds(now.st_mtim) != nanoseconds(opened_.st_mtim) ||
        nanoseconds(now.st_ctim) != nanoseconds(opened_.st_ctim)) {
      changed(path_);
    }
    if (done < count) throw Error(status::io_error, fmt::format("cannot read '{}': it ends too soon", path_));
  }

 private:
  [[nodiscard]] struct stat inspect() const {
    struct stat file{};
    if (::fstat(descriptor_, &file) != 0) cannot_read(path_, errno);
    return file;
  }

  std::string path_;
  int descriptor_;
  struct stat opened_{};
};

class LocalFileSystem final : public FileSystem {
 public:
  [[nodiscard]] bool is_remote() const override { return false; }

  [[nodiscard]] std::optional<FileStatus> status(const std::string& location) const override {
    struct stat file{};
    if (::stat(location.c_str(), &file) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      cannot_read(location, errno);
    }
    if (!S_ISREG(file.st_mode)) return std::nullopt;
    return FileStatus{location, static_cast<std::uint64_t>(file.st_size), version_of(file)};
  }

  [[nodiscard]] bool is_folder(const std::string& location) const override {
    std::error_code ignored;
    return fs::is_directory(location, ignored);
  }

  [[nodiscard]] std::vector<FileStatus> list(const std::string& folder) const override {
    std::vector<FileStatus> files;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, error);
         !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
      if (auto file = status(entry->path())) files.push_back(*std::move(file));
    }
    if (error) cannot_read(folder, error.value());
    std::ranges::sort(files, {}, &FileStatus::location);
    return files;
  }

  [[nodiscard]] std::vector<FileStatus> match(const std::string& pattern) const override {
    std::vector<FileStatus> files;
    for (const std::string& path : expand_globs({&pattern, 1})) {
      std::optional<FileStatus> file = status(path);
      if (!file) changed(path);
      files.push_back(*std::move(file));
    }
    return files;
  }

  [[nodiscard]] std::shared_ptr<const InputFile> open(const FileStatus& file) const override {
    auto opened = std::make_shared<LocalFile>(file.location);
    opened->pin(file.version);
    return opened;
  }
};

}  // namespace

std::shared_ptr<const FileSystem> FileSystem::of(const std::string& /*location*/, const Record& /*options*/) {
  return std::make_shared<LocalFileSystem>();
}

Record FileSystem::other_options(const Record& options) { return options; }

}  // namespace sheaf::lake

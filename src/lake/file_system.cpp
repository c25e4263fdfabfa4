#include "lake/file_system.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <system_error>
#include <thread>

#include "base/access.h"
#include "lake/glob.h"
#include "lake/remote.h"
#include "lake/s3.h"

namespace sheaf::lake {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_read(const std::string& path, int error) {
  throw Error(status::io_error, fmt::format("cannot read '{}': {}", path, std::generic_category().message(error)));
}

std::int64_t nanoseconds(const timespec& time) { return (time.tv_sec * 1'000'000'000) + time.tv_nsec; }

std::string version_of(const struct stat& file) {
  return fmt::format("{}:{}:{}:{}", file.st_dev, file.st_ino, nanoseconds(file.st_mtim), nanoseconds(file.st_ctim));
}

/// The times of files advance in ticks, so another write within this one would leave the version as it is.
bool is_of_this_tick(const struct stat& file, const timespec& now) {
  constexpr std::int64_t longest_tick = 20'000'000;
  const std::int64_t ahead = nanoseconds(file.st_ctim) - nanoseconds(now);
  return ahead >= 0 && ahead < longest_tick;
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
    if (!version.empty() && version != version_of(opened_)) fail_as_changed(path_);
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
      fail_as_changed(path_);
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
    check_readable_path(location);
    constexpr int most_waits = 20;  // A file that is being written to never settles.
    struct stat file{};
    for (int waits = 0;; ++waits) {
      timespec now{};
      ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
      if (::stat(location.c_str(), &file) != 0) {
        if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
        cannot_read(location, errno);
      }
      if (!S_ISREG(file.st_mode)) return std::nullopt;
      if (waits == most_waits || !is_of_this_tick(file, now)) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return FileStatus{location, static_cast<std::uint64_t>(file.st_size), version_of(file)};
  }

  [[nodiscard]] bool is_folder(const std::string& location) const override {
    check_readable_path(location);
    std::error_code ignored;
    return fs::is_directory(location, ignored);
  }

  [[nodiscard]] std::vector<FileStatus> list(const std::string& folder) const override {
    check_readable_path(folder);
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

  [[nodiscard]] std::vector<std::string> names(const std::string& folder) const override {
    std::vector<std::string> names;
    if (!is_folder(folder)) return names;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) cannot_read(folder, error.value());
    return names;
  }

  [[nodiscard]] std::vector<FileStatus> match(const std::string& pattern) const override {
    std::vector<FileStatus> files;
    for (const std::string& path : expand_globs({&pattern, 1})) {
      std::optional<FileStatus> file = status(path);
      if (!file) fail_as_changed(path);
      files.push_back(*std::move(file));
    }
    return files;
  }

  [[nodiscard]] std::shared_ptr<const InputFile> open(const FileStatus& file) const override {
    check_readable_path(file.location);
    auto opened = std::make_shared<LocalFile>(file.location);
    opened->pin(file.version);
    return opened;
  }
};

}  // namespace

std::shared_ptr<const FileSystem> FileSystem::of(const std::string& location, const Record& options) {
  if (location.starts_with(s3_scheme)) {
    check_readable_url(location);
    return s3_file_system(options);
  }
  check_readable_path(location);
  return std::make_shared<LocalFileSystem>();
}

Record FileSystem::other_options(const Record& options) {
  Record others = options;
  std::erase_if(others, [](const auto& option) { return std::ranges::contains(s3_options, option.first); });
  return others;
}

Array<char> FileSystem::read_whole(const FileStatus& file) const {
  if (file.size > largest_metadata) {
    throw Error(status::limit_exceeded,
                fmt::format("cannot read '{}': it is larger than {} MiB", file.location, largest_metadata >> 20U));
  }
  Array<char> bytes(file.size);
  if (!bytes.empty()) open(file)->read(0, bytes.size(), bytes.data());
  return bytes;
}

void fail_as_changed(const std::string& location) {
  throw Error(status::io_error, fmt::format("'{}' changed while it was being read", location), std::nullopt,
              "run the statement again");
}

bool is_secret_option(std::string_view name) {
  constexpr auto secrets = std::to_array<std::string_view>(
      {"s3_access_key_id", "s3_secret_access_key", "s3_session_token", "catalog_token", "catalog_client_secret"});
  return std::ranges::contains(secrets, name);
}

}  // namespace sheaf::lake

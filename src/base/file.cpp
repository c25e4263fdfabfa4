#include "base/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <random>
#include <system_error>

#include "sheaf/error.h"

namespace sheaf {
namespace {

constexpr mode_t file_mode = 0666;

std::atomic<const FileFaults::Decide*> faults{nullptr};

[[noreturn]] void fail(std::string_view verb, const std::string& path, int error = errno) {
  throw Error(status::io_error, fmt::format("cannot {} '{}': {}", verb, path, std::generic_category().message(error)));
}

/// Repeats a system call that a signal interrupted.
template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

int fault_for(FileOperation operation, const std::string& path) {
  const FileFaults::Decide* decide = faults.load(std::memory_order_acquire);
  return decide != nullptr ? (*decide)(operation, path) : 0;
}

/// Makes a system call that changes a file, unless a test fails it. Negative, with errno set, on failure.
template <class Call>
auto attempt(FileOperation operation, const std::string& path, Call call) -> decltype(call()) {
  const int fault = fault_for(operation, path);
  if (fault == FileFaults::skip) return 0;
  if (fault <= 0) return uninterrupted(call);
  errno = fault;
  return -1;
}

/// The descriptors that hold locks. A forked child gives up its share in them at once, or the locks would last for as
/// long as it does.
class LockHolders {
 public:
  static LockHolders& all() {
    static auto* const holders = new LockHolders();  // Files may be closed while the process exits.
    return *holders;
  }
  void add(int descriptor) {
    const std::scoped_lock lock(mutex_);
    descriptors_.push_back(descriptor);
  }
  void remove(int descriptor) {
    const std::scoped_lock lock(mutex_);
    std::erase(descriptors_, descriptor);
  }

 private:
  LockHolders() {
    ::pthread_atfork([] { all().mutex_.lock(); }, [] { all().mutex_.unlock(); }, [] { all().let_go_in_child(); });
  }
  /// The numbers stay taken, since their `File`s will close them.
  void let_go_in_child() {
    for (const int descriptor : descriptors_) {
      const int other = ::open("/", O_PATH | O_CLOEXEC);
      ::dup3(other, descriptor, O_CLOEXEC);
      ::close(other);
    }
    descriptors_.clear();
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::vector<int> descriptors_;
};

/// Asks for, or about, a lock on the whole file that belongs to the descriptor and not to the process.
struct flock lock_whole_file(int descriptor, int command, const std::string& path) {
  struct flock lock{};
  lock.l_type = command == F_OFD_GETLK ? F_WRLCK : F_RDLCK;  // Claims do not exclude each other.
  if (::fcntl(descriptor, command, &lock) < 0) fail("lock", path);
  return lock;
}

int create_descriptor(const std::string& path, int flags) {
  const int descriptor = attempt(FileOperation::Create, path,
                                 [&] { return ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | flags, file_mode); });
  if (descriptor < 0) fail("create", path);
  return descriptor;
}

struct stat status_of(int descriptor, const std::string& path) {
  struct stat status{};
  if (::fstat(descriptor, &status) < 0) fail("examine", path);
  return status;
}

Buffer own_mapping(void* address, std::size_t bytes) {
  return Buffer::borrow(address, std::shared_ptr<void>(address, [bytes](void* start) { ::munmap(start, bytes); }));
}

std::string parent_of(const std::string& path) {
  const std::filesystem::path parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent.string();
}

}  // namespace

FileFaults::FileFaults(Decide decide) : decide_(std::move(decide)) { faults = &decide_; }

FileFaults::~FileFaults() { faults = nullptr; }

File::File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)), inode_(other.inode_) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  std::swap(inode_, other.inode_);
  return *this;
}

File::~File() {
  if (descriptor_ < 0) return;
  LockHolders::all().remove(descriptor_);
  ::close(descriptor_);
}

std::optional<File> File::open(std::string path) { return open(std::move(path), O_RDONLY); }

std::optional<File> File::open_for_writing(std::string path) { return open(std::move(path), O_RDWR); }

std::optional<File> File::open(std::string path, int flags) {
  const int descriptor = uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC); });
  if (descriptor < 0 && errno == ENOENT) return std::nullopt;
  if (descriptor < 0) fail("open", path);
  File file(descriptor, std::move(path));
  file.inode_ = status_of(descriptor, file.path_).st_ino;
  return file;
}

File File::create(std::string path) {
  const int descriptor = create_descriptor(path, O_EXCL);
  return {descriptor, std::move(path)};
}

File File::create_temporary(const std::string& directory) {
  if (directory.empty()) {
    const char* chosen = std::getenv("TMPDIR");
    return create_temporary(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
  }
  File file = create(fmt::format("{}/scratch{}{:016x}", directory, OutputFile::unfinished_mark, random_file_id()));
  // A checkpoint that is clearing away unfinished files may have been quicker.
  if (!try_remove_file(file.path_) && errno != ENOENT) fail("remove", file.path_);
  return file;
}

File File::create_in_memory() {
  const std::string name = "memory";
  const int descriptor = attempt(FileOperation::Create, name, [] { return ::memfd_create("sheaf", MFD_CLOEXEC); });
  if (descriptor < 0) fail("create a file in", name);
  return {descriptor, name};
}

std::optional<File> File::lock(std::string path) {
  const int descriptor = create_descriptor(path, 0);
  File file(descriptor, std::move(path));
  LockHolders::all().add(descriptor);
  // Unlike a POSIX lock, this one belongs to the descriptor, so it also keeps apart two handles in one process.
  if (uninterrupted([&] { return ::flock(descriptor, LOCK_EX | LOCK_NB); }) == 0) return file;
  if (errno != EWOULDBLOCK) fail("lock", file.path_);
  return std::nullopt;
}

std::uint64_t File::size() const { return status_of(descriptor_, path_).st_size; }

std::string File::read_at(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t read = uninterrupted(
        [&] { return ::pread(descriptor_, bytes.data() + done, count - done, static_cast<off_t>(offset + done)); });
    if (read < 0) fail("read", path_);
    if (read == 0) bytes.resize(done);
    done += read;
  }
  return bytes;
}

bool File::is_replaced() const {
  struct stat status{};
  return ::stat(path_.c_str(), &status) < 0 || status.st_ino != inode_;
}

void File::claim() const {
  LockHolders::all().add(descriptor_);
  lock_whole_file(descriptor_, F_OFD_SETLK, path_);
}

bool File::is_claimed() const { return lock_whole_file(descriptor_, F_OFD_GETLK, path_).l_type != F_UNLCK; }

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const int fault = fault_for(FileOperation::Write, path_);
    if (fault == FileFaults::skip) return;
    if (fault > 0) fail("write", path_, fault);
    const std::size_t wanted = fault == FileFaults::cut_short ? bytes.size() / 2 : bytes.size();
    const ssize_t count =
        uninterrupted([&] { return ::pwrite(descriptor_, bytes.data(), wanted, static_cast<off_t>(offset)); });
    if (count < 0) fail("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void File::start_sync(std::uint64_t offset, std::uint64_t bytes) const {
  // Only a hint: `sync` reports any failure.
  ::sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(bytes), SYNC_FILE_RANGE_WRITE);
}

void File::sync() const {
  if (attempt(FileOperation::Sync, path_, [&] { return ::fsync(descriptor_); }) < 0) fail("sync", path_);
}

void File::sync_data() const {
  if (attempt(FileOperation::Sync, path_, [&] { return ::fdatasync(descriptor_); }) < 0) fail("sync", path_);
}

void File::truncate(std::uint64_t bytes) const {
  if (attempt(FileOperation::Write, path_, [&] { return ::ftruncate(descriptor_, static_cast<off_t>(bytes)); }) < 0) {
    fail("shorten", path_);
  }
}

Buffer File::map(std::size_t bytes, int protection) const {
  void* address = ::mmap(nullptr, bytes, protection, MAP_SHARED, descriptor_, 0);
  if (address == MAP_FAILED) fail("map", path_);
  return own_mapping(address, bytes);
}

Buffer File::map(std::size_t bytes) const {
  Buffer mapping = map(bytes, PROT_READ);
  // Only a hint. With small pages, reading rows at random waits on the page table more than on the data.
  ::madvise(mapping.as<char>(), bytes, MADV_HUGEPAGE);
  return mapping;
}

Buffer File::map_for_writing(std::size_t bytes) const {
  const auto reserve = [&] {
    errno = ::posix_fallocate(descriptor_, 0, static_cast<off_t>(bytes));
    return errno == 0 ? 0 : -1;
  };
  if (attempt(FileOperation::Write, path_, reserve) < 0) fail("make room in", path_);
  return map(bytes, PROT_READ | PROT_WRITE);
}

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)),
      file_(File::create(fmt::format("{}{}{:016x}", path_, unfinished_mark, random_file_id()))) {}

OutputFile::~OutputFile() {
  if (!in_place_) try_remove_file(file_.path());
}

void OutputFile::write(std::string_view bytes) {
  file_.write_at(size_, bytes);
  size_ += bytes.size();
}

void OutputFile::commit() {
  file_.sync();
  if (attempt(FileOperation::Rename, path_, [&] { return ::rename(file_.path().c_str(), path_.c_str()); }) < 0) {
    fail("replace", path_);
  }
  in_place_ = true;
  sync_directory(parent_of(path_));
}

void create_directory(const std::string& path) {
  const std::string parent = parent_of(path);
  if (parent != path && ::access(parent.c_str(), F_OK) < 0) create_directory(parent);
  constexpr mode_t directory_mode = 0777;
  if (attempt(FileOperation::Create, path, [&] { return ::mkdir(path.c_str(), directory_mode); }) < 0 &&
      errno != EEXIST) {
    fail("create the directory", path);
  }
  sync_directory(parent);
}

void sync_directory(const std::string& path) {
  const std::optional<File> directory = File::open(path);
  if (!directory) fail("sync", path, ENOENT);
  directory->sync();
}

std::optional<std::vector<std::string>> list_directory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  if (error == std::errc::no_such_file_or_directory) return std::nullopt;
  if (error) fail("list", path, error.value());
  return names;
}

bool try_remove_file(const std::string& path) noexcept {
  return attempt(FileOperation::Remove, path, [&] { return ::unlink(path.c_str()); }) == 0;
}

Buffer map_zeros(std::size_t bytes) {
  void* address = ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) throw Error(status::out_of_memory, "the system refused to map memory");
  return own_mapping(address, bytes);
}

std::uint64_t random_file_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

}  // namespace sheaf

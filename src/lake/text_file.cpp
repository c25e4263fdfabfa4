#include "lake/text_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <vector>

#include "base/memory.h"
#include "sheaf/error.h"

namespace sheaf {
namespace {

/// zlib reads straight into the caller's memory when asked for twice this.
constexpr unsigned buffer_bytes = 32U << 10U;

[[noreturn]] void cannot_read(const std::string& path, int error) {
  throw Error(status::io_error, fmt::format("cannot read '{}': {}", path, std::generic_category().message(error)));
}

[[noreturn]] void cannot_copy(const std::string& path) {
  throw Error(status::io_error,
              fmt::format("cannot make a temporary copy of '{}': {}", path, std::generic_category().message(errno)));
}

std::shared_ptr<std::FILE> new_copy(const std::string& path) {
  std::FILE* copy = std::tmpfile();
  if (copy == nullptr) cannot_copy(path);
  return {copy, [](std::FILE* open) { static_cast<void>(std::fclose(open)); }};
}

void append(std::FILE* copy, std::string_view bytes, const std::string& path) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), copy) != bytes.size() || std::fflush(copy) != 0) cannot_copy(path);
}

}  // namespace

TextPath::TextPath(const lake::FileSystem& system, const lake::FileStatus& file, const std::string& encoding)
    : name_(file.location) {
  if (system.is_remote()) download(system, file);
  if (!encoding.empty()) decode(encoding);
}

void TextPath::download(const lake::FileSystem& system, const lake::FileStatus& file) {
  copy_ = new_copy(name_);
  const std::shared_ptr<const lake::InputFile> input = system.open(file);
  Array<char> bytes(std::min<std::uint64_t>(file.size, std::size_t{4} << 20U));
  for (std::uint64_t offset = 0; offset < file.size; offset += bytes.size()) {
    const std::size_t count = std::min<std::uint64_t>(bytes.size(), file.size - offset);
    input->read(offset, count, bytes.data());
    append(copy_.get(), {bytes.data(), count}, name_);
  }
}

void TextPath::decode(const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw Error(status::semantic_error, fmt::format("the option 'encoding' names the unknown encoding '{}'", encoding),
                std::nullopt, "usual ones are 'windows-1252', 'latin1', 'utf-16', 'shift_jis' and 'gbk'");
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  TextFile input(*this);
  const TextFile::Version version = input.version();
  std::shared_ptr<std::FILE> copy = new_copy(name_);
  std::vector<char> bytes(buffer_bytes);
  std::vector<char> text(8 * bytes.size());  // More than any encoding grows to.
  std::ptrdiff_t line = 1;
  std::size_t left = 0;  // The start of a character, from the last read.
  for (bool at_end = false; !at_end;) {
    const std::size_t count = input.read(bytes.data() + left, bytes.size() - left);
    at_end = count == 0;
    left += count;
    char* from = bytes.data();
    char* to = text.data();
    std::size_t room = text.size();
    const bool invalid = iconv(opened, at_end ? nullptr : &from, &left, &to, &room) == SIZE_MAX && errno != EINVAL;
    line += std::count(text.data(), to, '\n');
    if (invalid || (at_end && left != 0)) {
      throw Error(status::data_exception, fmt::format("'{}' line {}: the text is not valid {}", name_, line, encoding),
                  std::nullopt, "give the option 'encoding' the one that the file was saved in");
    }
    append(copy.get(), {text.data(), to}, name_);
    std::memmove(bytes.data(), from, left);
  }
  input.check_version(version);
  copy_ = std::move(copy);
}

std::string TextPath::local() const { return copy_ ? fmt::format("/proc/self/fd/{}", ::fileno(copy_.get())) : name_; }

TextFile::TextFile(const TextPath& path)
    : path_(path.name()), descriptor_(::open(path.local().c_str(), O_RDONLY | O_CLOEXEC)), stream_(nullptr, gzclose) {
  if (descriptor_ < 0) cannot_read(path_, errno);
  stream_.reset(gzdopen(descriptor_, "rb"));
  if (!stream_) {
    ::close(descriptor_);
    cannot_read(path_, ENOMEM);
  }
  gzbuffer(stream_.get(), buffer_bytes);
  gzdirect(stream_.get());  // Once zlib knows that a file is plain, it seeks in it without reading.
}

TextFile::Version TextFile::version() const {
  struct stat about{};
  if (::fstat(descriptor_, &about) != 0) cannot_read(path_, errno);
  constexpr std::int64_t nanoseconds = 1'000'000'000;
  return {.size = static_cast<std::uint64_t>(about.st_size),
          .inode = about.st_ino,
          .modified = (about.st_mtim.tv_sec % nanoseconds * nanoseconds) + about.st_mtim.tv_nsec};
}

void TextFile::check_version(const Version& expected) const {
  if (version() != expected) throw Error(status::io_error, fmt::format("'{}' changed while it was being read", path_));
}

std::size_t TextFile::read(char* out, std::size_t bytes) {
  const int count = gzread(stream_.get(), out, static_cast<unsigned>(bytes));
  check_stream();
  return static_cast<std::size_t>(count);
}

void TextFile::seek(std::uint64_t position) {
  if (gzseek(stream_.get(), static_cast<z_off_t>(position), SEEK_SET) >= 0) return;
  check_stream();
  cannot_read(path_, errno);
}

std::uint64_t TextFile::stored_position() const {
  return static_cast<std::uint64_t>(std::max<z_off_t>(gzoffset(stream_.get()), 0));
}

void TextFile::check_stream() const {
  int code = Z_OK;
  gzerror(stream_.get(), &code);
  if (code == Z_OK) return;
  if (code == Z_ERRNO || code == Z_MEM_ERROR) cannot_read(path_, errno);
  throw Error(status::data_exception, fmt::format("cannot read '{}': its gzip data is {}", path_,
                                                  code == Z_BUF_ERROR ? "cut short" : "damaged"));
}

void number_lines(const TextPath& path, std::span<std::uint64_t> positions, char newline) {
  TextFile file(path);
  std::vector<char> text(4 * std::size_t{buffer_bytes});
  std::uint64_t line = 1;
  std::uint64_t reached = 0;
  for (std::uint64_t& position : positions) {
    while (const std::size_t count = file.read(text.data(), std::min<std::uint64_t>(text.size(), position - reached))) {
      line += static_cast<std::uint64_t>(std::count(text.data(), text.data() + count, newline));
      reached += count;
    }
    position = line;
  }
}

}  // namespace sheaf

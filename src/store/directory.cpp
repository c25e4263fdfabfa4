#include "store/directory.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace sheaf {
namespace {

constexpr std::string_view manifest_name = "manifest";
constexpr std::string_view lock_name = "lock";

bool is_unfinished(std::string_view name) {
  const std::size_t mark = name.find(OutputFile::unfinished_mark);
  return mark != std::string_view::npos && (name.substr(0, mark) == manifest_name || name.substr(0, mark) == "scratch");
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  std::string absolute = std::filesystem::absolute(path, error).string();
  if (error) throw Error(status::io_error, fmt::format("cannot find '{}': {}", path, error.message()));
  while (absolute.size() > 1 && absolute.ends_with('/')) absolute.pop_back();
  return absolute;
}

}  // namespace

Directory::Directory(const std::string& path, bool read_only)
    : path_(absolute_path(path)), manifest_path_(fmt::format("{}/{}", path_, manifest_name)) {
  const auto names = list_directory(path_);
  if (read_only) return;
  if (!names) create_directory(path_);
  if (!File::open(manifest_path_)) refuse_if_not_new();
  lock_ = File::lock(fmt::format("{}/{}", path_, lock_name));
  if (!lock_) {
    throw Error(status::locked, fmt::format("the database '{}' is open for writing elsewhere", path_), std::nullopt,
                "close it there, or open it read-only here");
  }
}

void Directory::refuse_if_not_new() const {
  const std::vector<std::string> names = list_directory(path_).value_or(std::vector<std::string>());
  if (std::ranges::contains(names, manifest_name)) return;  // Another writer has just created it.
  for (const std::string& name : names) {
    if (Segment::id_of(name)) throw_damaged(manifest_path_, "the file is missing");
    if (name != lock_name && !is_unfinished(name)) {
      throw Error(status::io_error, fmt::format("'{}' is not a Sheaf database: it holds '{}'", path_, name),
                  std::nullopt, "name a directory that is empty or does not exist yet");
    }
  }
}

std::optional<Manifest> Directory::read() {
  while (true) {
    std::optional<File> file = File::open(manifest_path_);
    if (!file) {
      refuse_if_not_new();
      if (lock_) return std::nullopt;
      throw Error(status::io_error, fmt::format("there is no database at '{}' to open read-only", path_));
    }
    try {
      Manifest manifest = decode_manifest(*file, path_);
      if (lock_) {
        // The last writer may have died before its commit was durable. Nothing older may be removed until it is.
        sync_directory(path_);
        needed_segments_ = encode_manifest(manifest).segments;
      }
      manifest_file_ = std::move(file);
      return manifest;
    } catch (const Error&) {
      if (!file->is_replaced()) throw;  // Otherwise the writer has moved on, and removed a segment.
    }
  }
}

void Directory::commit(const Manifest& next, const Manifest* current) {
  EncodedManifest encoded = encode_manifest(next);
  if (!std::ranges::includes(needed_segments_, encoded.segments)) sync_directory(path_);
  OutputFile file(manifest_path_);
  file.write(encoded.bytes);
  try {
    file.commit();
  } catch (const Error& error) {
    if (!file.is_in_place() || current == nullptr) throw;
    // Readers can see the commit and a crash could keep it, so it must be taken back.
    const std::set<std::uint64_t> before = needed_segments_;
    needed_segments_.merge(encoded.segments);
    try {
      OutputFile restored(manifest_path_);
      restored.write(encode_manifest(*current).bytes);
      restored.commit();
    } catch (const Error&) {
      throw Error(error.gqlstatus(), error.message() + ", and the change could not be taken back", std::nullopt,
                  "the database is whole; open it again to see whether it has the change");
    }
    needed_segments_ = before;
    throw;
  }
  needed_segments_ = std::move(encoded.segments);
}

void Directory::remove_unused() noexcept {
  try {
    for (const std::string& name : list_directory(path_).value_or(std::vector<std::string>())) {
      const std::optional<std::uint64_t> segment = Segment::id_of(name);
      if (segment ? !needed_segments_.contains(*segment) : is_unfinished(name)) try_remove_file(path_ + '/' + name);
    }
  } catch (const std::exception&) {
    // The outcome of the write that came before must stand.
  }
}

}  // namespace sheaf

#include "store/directory.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace sheaf {
namespace {

constexpr std::string_view manifest_name = "manifest";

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

std::set<std::string> files_of(const EncodedManifest& manifest, std::uint64_t log) {
  std::set<std::string> names{Log::file_name(log)};
  for (const RegionPtr& region : manifest.regions) names.insert(Segment::file_name(region->segment().id));
  return names;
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
    // An empty log is what a crash leaves of a database's creation.
    if (Log::is_file_name(name) && Log::is_empty(path_ + '/' + name)) continue;
    if (Segment::id_of(name) || Log::is_file_name(name)) {
      if (File::open(manifest_path_)) return;
      throw_damaged(manifest_path_, "the file is missing");
    }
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
      Log log = Log::open(path_, manifest.log, lock_.has_value());
      if (lock_) {
        // The last writer may have died before its manifest was durable. Nothing may build on it until it is.
        sync_directory(path_);
        EncodedManifest encoded = encode_manifest(manifest);
        needed_files_ = files_of(encoded, manifest.log);
        manifest_bytes_ = std::move(encoded.bytes);
      }
      log_ = std::move(log);
      manifest_file_ = std::move(file);
      return manifest;
    } catch (const Error&) {
      if (!file->is_replaced()) throw;  // Otherwise the writer has moved on, and removed a file.
    }
  }
}

void Directory::commit(Manifest next) {
  next.log = random_file_id();
  EncodedManifest encoded = encode_manifest(next);
  std::set<std::string> files = files_of(encoded, next.log);
  Log log = Log::create(path_, next.log);
  sync_directory(path_);
  OutputFile file(manifest_path_);
  file.write(encoded.bytes);
  try {
    file.commit();
  } catch (const Error& error) {
    if (!file.is_in_place()) throw;
    const std::set<std::string> before = needed_files_;
    needed_files_.merge(files);
    if (manifest_bytes_.empty()) throw;
    take_back(error);
    needed_files_ = before;
    throw;
  }
  needed_files_ = std::move(files);
  manifest_bytes_ = std::move(encoded.bytes);
  log_ = std::move(log);
  in_doubt_ = false;
}

/// Readers can see a manifest that failed to become durable, and a crash could keep it, so the old one is put back.
void Directory::take_back(const Error& failure) {
  in_doubt_ = true;
  try {
    OutputFile restored(manifest_path_);
    restored.write(manifest_bytes_);
    restored.commit();
  } catch (const Error&) {
    throw_in_doubt(failure);
  }
  in_doubt_ = false;
}

void Directory::remove_unused() noexcept {
  try {
    for (const std::string& name : list_directory(path_).value_or(std::vector<std::string>())) {
      const bool is_data = Segment::id_of(name) || Log::is_file_name(name);
      if (is_data ? !needed_files_.contains(name) : is_unfinished(name)) try_remove_file(path_ + '/' + name);
    }
  } catch (const std::exception&) {
    // The outcome of the write that came before must stand.
  }
}

}  // namespace sheaf

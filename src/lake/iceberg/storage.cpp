#include "lake/iceberg/storage.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "lake/iceberg/inflate.h"
#include "lake/remote.h"
#include "lake/s3.h"
#include "vector/scalar_text.h"

namespace sheaf::lake::iceberg {
namespace {

/// Of `v3.metadata.json` or `00003-uuid.metadata.json`; else -1.
std::int64_t version_number(std::string_view name) {
  if (!is_metadata_name(name)) return -1;
  if (name.starts_with('v')) name.remove_prefix(1);
  return parse_integer(name.substr(0, name.find_first_of("-."))).value_or(-1);
}

std::optional<FileStatus> hinted_metadata(const FileSystem& system, const std::string& folder) {
  const std::optional<FileStatus> file = system.status(folder + "/version-hint.text");
  if (!file) return std::nullopt;
  std::string hint(view_of(system.read_whole(*file)));
  std::erase_if(hint, [](unsigned char c) { return c <= ' '; });
  if (hint.empty()) return std::nullopt;  // A writer is replacing it.
  if (is_ascii(hint) && !hint.contains('/')) {
    for (const char* ending : {".metadata.json", ".gz.metadata.json", ".metadata.json.gz", ""}) {
      for (const char* start : {"v", ""}) {
        const std::string name = start + hint + ending;
        if (!is_metadata_name(name)) continue;
        if (auto found = system.status(fmt::format("{}/{}", folder, name))) return found;
      }
    }
  }
  throw Error(status::io_error, fmt::format("'{}' names a version that is not there", file->location), std::nullopt,
              "give the path of a metadata file");
}

std::string newest_metadata(const FileSystem& system, const std::string& folder) {
  std::vector<std::string> names = system.names(folder);
  std::erase_if(names, [](const std::string& name) { return version_number(name) < 0; });
  if (names.empty()) {
    throw Error(status::io_error, fmt::format("'{}' holds no numbered Iceberg metadata file", folder), std::nullopt,
                "give the table's folder, or the path of a metadata file");
  }
  std::ranges::sort(names, std::greater(), version_number);
  if (names.size() > 1 && version_number(names[0]) == version_number(names[1])) {
    throw Error(status::data_exception,
                fmt::format("'{}' and '{}' in '{}' both claim to be the newest version", names[0], names[1], folder),
                std::nullopt, "only the catalog knows which was committed: read through it, or name that file");
  }
  return fmt::format("{}/{}", folder, names[0]);
}

}  // namespace

std::string plain_location(std::string_view location) {
  if (location.starts_with("s3a://") || location.starts_with("s3n://")) {
    return plain_location(fmt::format("s3{}", location.substr(3)));
  }
  for (const std::string_view start : {"file://", "file:", "./"}) {
    if (location.starts_with(start)) location.remove_prefix(start.size());
  }
  while (location.size() > 1 && location.ends_with('/')) location.remove_suffix(1);
  return std::string(location);
}

bool is_metadata_name(std::string_view name) {
  return name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz");
}

FileStatus find_metadata(const FileSystem& system, const std::string& location) {
  std::string path = location;
  if (!is_metadata_name(location)) {
    if (std::optional<FileStatus> file = hinted_metadata(system, location + "/metadata")) return *std::move(file);
    path = newest_metadata(system, location + "/metadata");
  }
  if (std::optional<FileStatus> file = system.status(path)) return *std::move(file);
  throw Error(status::io_error, fmt::format("cannot read '{}': there is no such file", path));
}

Json read_metadata(const FileSystem& system, const FileStatus& file) {
  const Array<char> stored = system.read_whole(file);
  if (!view_of(stored).starts_with("\x1F\x8B")) return Json::parse(view_of(stored));
  return Json::parse(view_of(inflate(Codec::Gzip, view_of(stored))));
}

Storage Storage::around(std::shared_ptr<const FileSystem> system, const std::string& metadata_file,
                        const Json& metadata) {
  Storage storage;
  storage.system_ = std::move(system);
  storage.recorded_root_ = plain_location(metadata["location"].text());
  const bool is_remote = storage.system_->is_remote();
  if (is_remote) storage.remote_prefix_ = fmt::format("{}{}/", s3_scheme, bucket_of(metadata_file));
  std::error_code ignored;
  const std::filesystem::path folder =
      (is_remote ? std::filesystem::path(metadata_file) : std::filesystem::absolute(metadata_file, ignored))
          .parent_path();
  // Metadata that is kept apart says nothing about where the table is.
  const Json apart = metadata["properties"]["write.metadata.path"];
  if (folder.filename() == "metadata" &&
      (!apart || plain_location(apart.text()) == storage.recorded_root_ + "/metadata")) {
    storage.root_ = folder.parent_path();
  }
  return storage;
}

Storage Storage::of_catalog(const Json& metadata, const Record& options) {
  Storage storage;
  const std::string location = plain_location(metadata["location"].text());
  if (location.starts_with(s3_scheme)) {
    if (FileSystem::other_options(options).size() == options.size() &&
        !text_option(options, "catalog_warehouse").starts_with(s3_scheme)) {
      refuse("the catalog keeps it in S3, which is read only when asked for: add s3_region or s3_endpoint");
    }
    storage.remote_prefix_ = s3_scheme;
  }
  storage.system_ = FileSystem::of(location, options);
  return storage;
}

std::string Storage::locate(std::string_view recorded) const {
  if (recorded.contains('\0') || !is_utf8(recorded)) throw Malformed{"it holds an invalid path"};
  std::string location = plain_location(recorded);
  if (root_ && location.starts_with(recorded_root_ + '/')) return *root_ + location.substr(recorded_root_.size());
  const bool is_local = !location.contains("://");
  if (is_local && !location.starts_with('/')) {
    // It is relative to wherever its writer ran. Only the usual folders tell where the table starts.
    location.insert(0, "/");
    for (const char* folder : {"/metadata/", "/data/"}) {
      const std::size_t start = location.rfind(folder);
      if (root_ && start != std::string::npos) return *root_ + location.substr(start);
    }
    throw Malformed{fmt::format("it names '{}', which is not within the table", recorded)};
  }
  if (remote_prefix_.empty() ? is_local : location.starts_with(remote_prefix_)) return location;
  refuse(fmt::format("it names '{}', but its files must all be {}", recorded,
                     remote_prefix_.empty() ? "local" : "in " + remote_prefix_));
}

FileStatus Storage::find(std::string_view recorded, std::optional<std::uint64_t> size) const {
  std::string location = locate(recorded);
  if (!size || !system_->is_remote()) {
    if (const std::optional<FileStatus> found = system_->status(location)) size = found->size;
  }
  // With a size, a file that is gone fails only the statements that need it.
  if (!size) throw Malformed{fmt::format("it names '{}', which is not there", location), status::io_error};
  return {.location = std::move(location), .size = *size};
}

}  // namespace sheaf::lake::iceberg

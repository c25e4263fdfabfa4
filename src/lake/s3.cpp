#include "lake/s3.h"

#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/future.h>
#include <arrow/util/io_util.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/access.h"
#include "lake/remote.h"

namespace sheaf::lake {
namespace {

using Object = std::shared_ptr<arrow::io::RandomAccessFile>;

struct Settings {
  std::string endpoint;
  std::string region;
  std::string key_id;
  std::string secret_key;
  std::string session_token;

  auto operator<=>(const Settings&) const = default;
};

Settings settings_of(const Record& options) {
  const auto endpoint_of = [](const Record& given) {
    const std::string url = text_option(given, "s3_endpoint", {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
    return url.empty() ? url : checked_url(url, "s3_endpoint");
  };
  Settings settings{.endpoint = endpoint_of(options),
                    .region = text_option(options, "s3_region", {"AWS_REGION", "AWS_DEFAULT_REGION"})};
  if (settings.region.empty()) settings.region = "us-east-1";
  // The region may become a part of the host's name.
  if (!std::ranges::all_of(settings.region,
                           [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; })) {
    throw Error(status::semantic_error, "the name of an S3 region has only letters, digits, '-' and '_'");
  }
  // A server's own keys go only to its own endpoint.
  const bool is_clients_choice = is_access_restricted() && settings.endpoint != endpoint_of({});
  if (is_clients_choice) check_readable_url(settings.endpoint.empty() ? "https://s3.amazonaws.com" : settings.endpoint);
  // The parts of one identity never come from two places.
  const bool has_keys = std::ranges::any_of(
      options, [](const auto& option) { return option.first.starts_with("s3_") && is_secret_option(option.first); });
  const auto key = [&](std::string_view name, const char* variable) {
    return has_keys || is_clients_choice ? text_option(options, name) : text_option({}, name, {variable});
  };
  settings.key_id = key("s3_access_key_id", "AWS_ACCESS_KEY_ID");
  settings.secret_key = key("s3_secret_access_key", "AWS_SECRET_ACCESS_KEY");
  settings.session_token = key("s3_session_token", "AWS_SESSION_TOKEN");
  if (settings.key_id.empty() != settings.secret_key.empty()) {
    throw Error(status::semantic_error, "S3 needs both an access key id and a secret access key, or neither",
                std::nullopt, "give s3_access_key_id and s3_secret_access_key, or the two AWS variables");
  }
  return settings;
}

/// Unlike Arrow's default, neither kind of credentials asks the instance metadata service, or reads a profile.
arrow::fs::S3Options arrow_options(const Settings& settings) {
  auto options = settings.key_id.empty() ? arrow::fs::S3Options::Anonymous()
                                         : arrow::fs::S3Options::FromAccessKey(settings.key_id, settings.secret_key,
                                                                               settings.session_token);
  options.region = settings.region;
  if (const std::size_t end = settings.endpoint.find("://"); end != std::string::npos) {
    options.scheme = settings.endpoint.substr(0, end);
    options.endpoint_override = settings.endpoint.substr(end + 3);
  }
  options.connect_timeout = connect_seconds;
  options.request_timeout = request_seconds;
  options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsDefaultRetryStrategy(3);
  options.tls_ca_file_path = certificate_file();
  return options;
}

/// `**/` stands for any number of folders.
bool matches(const std::string& pattern, const std::string& path) {
  if (pattern.starts_with("**/") && matches(pattern.substr(3), path)) return true;
  const std::size_t own = pattern.find('/');
  const std::size_t slash = path.find('/');
  if (::fnmatch(pattern.substr(0, own).c_str(), path.substr(0, slash).c_str(), FNM_PERIOD) != 0) return false;
  if (own == std::string::npos || slash == std::string::npos) return own == slash;
  return matches(pattern.starts_with("**/") ? pattern : pattern.substr(own + 1), path.substr(slash + 1));
}

/// `bucket/key`, as Arrow wants it.
std::string path_of(const std::string& location) {
  // The bucket may become a part of the host's name, and the SDK gives one that is an ARN a host of its own.
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_'; };
  if (!location.starts_with(s3_scheme) || bucket_of(location).empty() || location.contains('\0') ||
      !std::ranges::all_of(bucket_of(location), is_plain) || bucket_of(location).starts_with('.')) {
    throw Error(status::io_error,
                "an S3 location must be s3://bucket/key, with letters, digits, '.', '-' and '_' in "
                "the name of the bucket");
  }
  check_readable_url(location);
  std::string path = location.substr(s3_scheme.size());
  while (path.ends_with('/')) path.pop_back();
  return path;
}

class S3 final : public FileSystem, public std::enable_shared_from_this<S3> {
 public:
  explicit S3(Settings settings) : settings_(std::move(settings)) {
    if (!arrow::fs::IsS3Initialized()) {
      const arrow::Status started = arrow::fs::InitializeS3({.log_level = arrow::fs::S3LogLevel::Off});
      if (!started.ok()) fail(std::string(s3_scheme), started);
    }
    client_ = take(std::string(s3_scheme), arrow::fs::S3FileSystem::Make(arrow_options(settings_)));
    // After the first client, so that it runs before the statics which that made are destroyed.
    [[maybe_unused]] static const int registered =
        std::atexit([] { static_cast<void>(arrow::fs::EnsureS3Finalized()); });
  }

  [[nodiscard]] bool is_remote() const override { return true; }

  [[nodiscard]] std::optional<FileStatus> status(const std::string& location) const override {
    const std::string path = path_of(location);
    if (!path.contains('/') || location.ends_with('/')) return std::nullopt;
    return status_of(location, client_->OpenInputFile(path));
  }

  [[nodiscard]] bool is_folder(const std::string& location) const override {
    return take(location, client_->GetFileInfo(path_of(location))).IsDirectory();
  }

  [[nodiscard]] std::vector<FileStatus> list(const std::string& folder) const override {
    return statuses(entries(folder, /*recursive=*/true));
  }

  [[nodiscard]] std::vector<std::string> names(const std::string& folder) const override {
    std::vector<std::string> names;
    for (const arrow::fs::FileInfo& entry : entries(folder, /*recursive=*/false)) names.push_back(entry.base_name());
    return names;
  }

  [[nodiscard]] std::vector<FileStatus> match(const std::string& pattern) const override {
    if (std::optional<FileStatus> file = status(pattern)) return {*std::move(file)};
    const std::size_t wildcard = pattern.find_first_of("*?[");
    if (wildcard == std::string::npos) {
      throw Error(status::io_error, fmt::format("cannot read '{}': there is no such object", pattern));
    }
    const std::size_t fixed = pattern.rfind('/', wildcard) + 1;
    const std::string rest = pattern.substr(fixed);
    std::vector<arrow::fs::FileInfo> found = entries(pattern.substr(0, fixed), rest.contains('/'));
    std::erase_if(found, [&](const arrow::fs::FileInfo& entry) {
      return !matches(rest, entry.path().substr(std::min(fixed - s3_scheme.size(), entry.path().size())));
    });
    std::vector<FileStatus> files = statuses(found);
    if (files.empty()) throw Error(status::io_error, fmt::format("cannot read '{}': no file matches it", pattern));
    return files;
  }

  [[nodiscard]] std::shared_ptr<const InputFile> open(const FileStatus& file) const override {
    return std::make_shared<File>(shared_from_this(), file);
  }

 private:
  class File final : public InputFile {
   public:
    File(std::shared_ptr<const S3> system, FileStatus file) : system_(std::move(system)), file_(std::move(file)) {}
    void read(std::uint64_t offset, std::size_t count, void* out) const override {
      system_->read(file_, offset, count, out);
    }

   private:
    std::shared_ptr<const S3> system_;
    FileStatus file_;
  };

  void read(const FileStatus& file, std::uint64_t offset, std::size_t count, void* out) const {
    arrow::fs::FileInfo known(path_of(file.location), arrow::fs::FileType::File);
    known.set_size(static_cast<std::int64_t>(file.size));
    const Object object = take(file.location, client_->OpenInputFile(known));
    const auto got = object->ReadAt(static_cast<std::int64_t>(offset), static_cast<std::int64_t>(count), out);
    // Arrow cannot make a request conditional. Looking afterwards misses no change.
    if (!file.version.empty() && status(file.location) != file) fail_as_changed(file.location);
    if (std::cmp_less(take(file.location, got), count)) {
      throw Error(status::io_error, fmt::format("cannot read '{}': it ends too soon", file.location));
    }
  }

  [[noreturn]] void fail(const std::string& location, const arrow::Status& failure) const {
    const std::string reason =
        safe_to_show(failure.message(), {settings_.key_id, settings_.secret_key, settings_.session_token});
    throw Error(status::io_error, fmt::format("cannot read '{}': {}", location, reason), std::nullopt,
                settings_.key_id.empty() ? "no keys were given: set s3_access_key_id and s3_secret_access_key, or "
                                           "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                                         : "check s3_endpoint, s3_region and the keys");
  }

  template <class T>
  [[nodiscard]] T take(const std::string& location, arrow::Result<T> result) const {
    if (!result.ok()) fail(location, result.status());
    return std::move(result).ValueUnsafe();
  }

  [[nodiscard]] std::optional<FileStatus> status_of(const std::string& location,
                                                    const arrow::Result<Object>& opened) const {
    if (!opened.ok() && arrow::internal::ErrnoFromStatus(opened.status()) == ENOENT) return std::nullopt;
    const Object object = take(location, opened);
    const auto headers = take(location, object->ReadMetadata());
    return FileStatus{location, static_cast<std::uint64_t>(take(location, object->GetSize())),
                      headers->Get("ETag").ValueOr("") + headers->Get("Last-Modified").ValueOr("")};
  }

  [[nodiscard]] std::vector<arrow::fs::FileInfo> entries(const std::string& folder, bool recursive) const {
    arrow::fs::FileSelector selector;
    selector.base_dir = path_of(folder);
    selector.recursive = recursive;
    selector.allow_not_found = true;
    return take(folder, client_->GetFileInfo(selector));
  }

  /// Arrow's listing has no ETags, and its times are too coarse to stand in for them.
  [[nodiscard]] std::vector<FileStatus> statuses(const std::vector<arrow::fs::FileInfo>& found) const {
    std::map<std::string, arrow::Future<Object>> requests;
    for (const arrow::fs::FileInfo& entry : found) {
      if (entry.IsFile()) requests[std::string(s3_scheme) + entry.path()] = client_->OpenInputFileAsync(entry.path());
    }
    for (const auto& request : requests) request.second.Wait();
    std::vector<FileStatus> files;
    for (const auto& [location, request] : requests) {
      std::optional<FileStatus> file = status_of(location, request.result());
      if (!file) fail_as_changed(location);
      files.push_back(*std::move(file));
    }
    return files;
  }

  Settings settings_;
  std::shared_ptr<arrow::fs::FileSystem> client_;
};

}  // namespace

std::shared_ptr<const FileSystem> s3_file_system(const Record& options) {
  // Clients are kept for their connections. Never destroyed: at exit, Arrow closes them when S3 is finalized.
  static auto& clients = *new std::map<Settings, std::shared_ptr<const S3>>;
  static std::mutex mutex;
  constexpr std::size_t most_clients = 16;
  const Settings settings = settings_of(options);
  const std::scoped_lock lock(mutex);
  if (const auto known = clients.find(settings); known != clients.end()) return known->second;
  if (clients.size() == most_clients) clients.clear();
  return clients.emplace(settings, std::make_shared<S3>(settings)).first->second;
}

}  // namespace sheaf::lake

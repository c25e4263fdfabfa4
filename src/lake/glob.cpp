#include "lake/glob.h"

#include <dirent.h>
#include <fmt/format.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <set>
#include <utility>

#include "base/access.h"
#include "sheaf/error.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_read(std::string_view path, std::string_view reason, std::string hint = {}) {
  throw Error(status::io_error, fmt::format("cannot read '{}': {}", path, reason), std::nullopt, std::move(hint));
}

/// What glob(3) on this thread was last kept from looking at. Its callbacks take no context, and must not throw.
thread_local std::string refused_path;

void* open_if_allowed(const char* path) {
  if (may_read_path(path)) return ::opendir(path);
  refused_path = path;
  errno = EACCES;
  return nullptr;
}

/// glob(3) also asks about names that do not match. What is closed passes for a folder, and so is refused only if the
/// pattern enters it or ends at it.
template <int (*inspect)(const char*, struct stat*)>
int inspect_if_allowed(const char* path, struct stat* out) {
  if (may_read_path(path)) return inspect(path, out);
  *out = {};
  out->st_mode = S_IFDIR;
  return 0;
}

/// A wildcard can lead through a link or `..` to anywhere, so every step is checked.
void guard_steps(glob_t& search) {
  search.gl_opendir = open_if_allowed;
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  search.gl_readdir = [](void* folder) { return ::readdir(static_cast<DIR*>(folder)); };
  search.gl_closedir = [](void* folder) { ::closedir(static_cast<DIR*>(folder)); };
  search.gl_stat = inspect_if_allowed<::stat>;
  search.gl_lstat = inspect_if_allowed<::lstat>;
}

std::vector<std::string> match(const std::string& pattern, int flags) {
  glob_t found{};
  guard_steps(found);
  flags |= is_access_restricted() ? GLOB_ALTDIRFUNC : GLOB_TILDE;
  const std::unique_ptr<glob_t, decltype(&globfree)> release(&found, globfree);
  // Passing over a folder that cannot be listed would leave its files out unnoticed.
  const auto is_fatal = [](const char* /*path*/, int error) { return error == ENOENT || error == ENOTDIR ? 0 : 1; };
  const int result = glob(pattern.c_str(), flags | GLOB_NOSORT, is_fatal, &found);
  if (!refused_path.empty()) check_readable_path(std::exchange(refused_path, {}));
  if (result == GLOB_NOMATCH) return {};
  if (result != 0) cannot_read(pattern, "a folder that it covers cannot be listed");
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

/// `**/` stands for any number of folders, which glob(3) does not know.
std::vector<std::string> match_at_any_depth(const std::string& pattern) {
  const std::size_t stars = pattern.find("**/");
  if (stars == std::string::npos) return match(pattern, 0);
  constexpr int deepest = 32;
  std::vector<std::string> paths;
  std::string folders = pattern.substr(0, stars);
  for (int depth = 0; depth < deepest; ++depth) {
    std::ranges::move(match_at_any_depth(folders + pattern.substr(stars + 3)), std::back_inserter(paths));
    folders += "*/";
    if (match(folders, GLOB_ONLYDIR).empty()) return paths;
  }
  cannot_read(pattern, fmt::format("its folders nest more than {} deep", deepest));
}

std::vector<std::string> expand(const std::string& pattern) {
  if (pattern.contains('\0')) throw Error(status::io_error, "a path cannot contain a NUL character");
  check_readable_path(pattern);
  std::error_code error;
  const fs::file_status kind = fs::status(pattern, error);
  if (fs::is_regular_file(kind)) return {pattern};
  if (fs::exists(kind)) cannot_read(pattern, "it is not a regular file", "save the data to a file first");
  if (pattern.contains("://")) {
    throw Error(status::not_supported,
                fmt::format("cannot read '{}': only local files and s3:// are supported", pattern));
  }
  std::vector<std::string> paths = match_at_any_depth(pattern);
  std::erase_if(paths, [](const std::string& path) {
    check_readable_path(path);
    std::error_code ignored;  // What is wrong with such a file is reported when it is opened.
    return fs::is_directory(path, ignored);
  });
  if (paths.empty()) {
    cannot_read(pattern, pattern.find_first_of("*?[") == std::string::npos ? error.message() : "no file matches it");
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

std::vector<std::string> expand_globs(std::span<const std::string> patterns) {
  std::vector<std::string> paths;
  std::set<fs::path> seen;
  for (const std::string& pattern : patterns) {
    for (std::string& path : expand(pattern)) {
      std::error_code error;
      if (!fs::is_regular_file(path, error)) cannot_read(path, error ? error.message() : "it is not a regular file");
      if (seen.insert(fs::path(path).lexically_normal()).second) paths.push_back(std::move(path));
    }
  }
  return paths;
}

}  // namespace sheaf

#include "base/access.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <filesystem>
#include <functional>
#include <optional>
#include <ranges>
#include <set>
#include <vector>

#include "sheaf/access.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

bool is_within(std::string_view location, std::string_view prefix) {
  while (prefix.ends_with('/')) prefix.remove_suffix(1);
  return location.starts_with(prefix) && (location.size() == prefix.size() || location[prefix.size()] == '/');
}

/// Resolves a path a step at a time as the kernel would, with a missing folder taken for an empty one. It gives up at
/// the first place that `may_enter` refuses, before looking at it, so the answer says nothing about such places.
std::optional<std::string> resolve(const fs::path& path, const std::function<bool(const std::string&)>& may_enter) {
  constexpr int most_links = 40;
  std::vector<fs::path> ahead;  // The next step is last.
  const auto add_steps = [&](const fs::path& steps) {
    const auto first = ahead.insert(ahead.end(), steps.begin(), steps.end());
    std::reverse(first, ahead.end());
  };
  std::error_code ignored;
  add_steps(fs::absolute(path, ignored));
  fs::path here = "/";
  for (int links = 0; !ahead.empty();) {
    const fs::path step = std::move(ahead.back());
    ahead.pop_back();
    if (step.empty() || step == ".") continue;
    if (step.is_absolute() || step == "..") {
      here = step == ".." ? here.parent_path() : "/";
      continue;
    }
    const fs::path next = here / step;
    if (!may_enter(next)) return std::nullopt;
    if (!fs::is_symlink(next, ignored)) {
      here = next;
    } else if (const fs::path target = fs::read_symlink(next, ignored); ++links <= most_links && !target.empty()) {
      add_steps(target);
    } else {
      return std::nullopt;
    }
  }
  return here;
}

/// A part of the file system.
class Region {
 public:
  Region() { add_approach("."); }

  void allow(const std::string& prefix) { allowed_.push_back(add_approach(prefix)); }
  void forbid(const std::string& prefix) {
    forbidden_.push_back(resolve(prefix, [](const std::string&) { return true; }).value_or(prefix));
  }

  [[nodiscard]] bool holds(const std::string& path) const {
    constexpr std::size_t longest_path = 4096;
    if (path.empty() || path.size() > longest_path || path.contains('\0')) return false;
    const auto end = resolve(path, [&](const std::string& at) { return is_inside(at) || approaches_.contains(at); });
    return end && is_inside(*end);
  }

  /// The same for the last name in the path itself, even if it is a link.
  [[nodiscard]] bool holds_entry(const fs::path& path) const {
    const auto folder = resolve(path.has_parent_path() ? path.parent_path() : ".", [](const auto&) { return true; });
    return folder && is_inside((*folder / path.filename()).lexically_normal());
  }

 private:
  std::string add_approach(const std::string& path) {
    const auto end = resolve(path, [&](const std::string& at) { return approaches_.insert(at), true; });
    if (!end) throw Error(status::io_error, fmt::format("cannot follow the links in '{}'", path));
    return *end;
  }

  [[nodiscard]] bool is_inside(const std::string& resolved) const {
    const auto covers = [&](const std::string& prefix) { return is_within(resolved, prefix); };
    return std::ranges::any_of(allowed_, covers) && std::ranges::none_of(forbidden_, covers);
  }

  std::vector<std::string> allowed_;
  std::vector<std::string> forbidden_;
  std::set<std::string> approaches_;  // The folders and links on the way to a prefix, which a path may pass through.
};

struct Policy {
  Region readable;
  Region writable;
  std::vector<std::string> urls;
};

std::atomic<const Policy*> current_policy{nullptr};

void check_url_prefix(std::string_view prefix) {
  const std::string_view rest = prefix.substr(prefix.find("://") + 3);
  const bool has_scheme =
      prefix.starts_with("s3://") || prefix.starts_with("http://") || prefix.starts_with("https://");
  if (has_scheme && !rest.empty() && !rest.starts_with('/') && rest.find_first_of("@?#") == std::string::npos) return;
  throw Error(
      status::semantic_error,
      "an allowed URL starts with s3://BUCKET, http://HOST or https://HOST, and has no user, query or fragment");
}

[[noreturn]] void refuse(std::string_view verb, std::string_view location, std::string_view option) {
  throw Error(status::access_denied,
              fmt::format("this server may not {} '{}'", verb, location.substr(0, location.find('\0'))), std::nullopt,
              fmt::format("its operator allows a prefix with {}", option));
}

}  // namespace

void restrict_access(const AccessPolicy& policy) {
  Policy made;
  for (const std::string& prefix : policy.readable) {
    if (prefix.empty()) throw Error(status::semantic_error, "an allowed prefix cannot be empty");
    if (prefix.contains("://")) {
      check_url_prefix(prefix);
      made.urls.push_back(prefix);
    } else {
      made.readable.allow(prefix);
    }
  }
  for (const std::string& prefix : policy.writable) {
    if (prefix.empty() || prefix.contains("://")) {
      throw Error(status::semantic_error, "only a local path can be allowed for writing");
    }
    made.readable.allow(prefix);
    made.writable.allow(prefix);
  }
  for (const std::string& prefix : policy.forbidden) {
    made.readable.forbid(prefix);
    made.writable.forbid(prefix);
  }
  current_policy = new Policy(std::move(made));  // Never freed: a statement may be running while the process exits.
}

bool is_access_restricted() { return current_policy != nullptr; }

bool may_read_path(const std::string& path) {
  const Policy* policy = current_policy;
  return policy == nullptr || policy->readable.holds(path);
}

void check_readable_path(const std::string& path) {
  if (!may_read_path(path)) refuse("read", path, "--allow");
}

void check_writable_path(const std::string& path) {
  const Policy* policy = current_policy;
  // A file is replaced by renaming, which does not follow a last link; a folder is written through one.
  if (policy == nullptr || (policy->writable.holds(path) && policy->writable.holds_entry(path))) return;
  refuse("write", path, "--allow-write");
}

void check_readable_url(std::string_view url) {
  const Policy* policy = current_policy;
  const auto covers = [&](const std::string& prefix) { return is_url_within(url, prefix); };
  if (policy != nullptr && std::ranges::none_of(policy->urls, covers)) refuse("read", url, "--allow");
}

bool is_url_within(std::string_view url, std::string_view prefix) {
  if (prefix.empty() || !is_within(url, prefix)) return false;
  // Servers differ in when they decode and how they split, so no reading of the rest may hold a step upwards.
  std::string rest;
  for (std::size_t at = std::min(prefix.size(), url.size()); at < url.size(); ++at) {
    rest += static_cast<char>(std::tolower(static_cast<unsigned char>(url[at])));
    for (const auto& [escape, letter] :
         {std::pair{"%25", '%'}, {"%2e", '.'}, {"%2f", '/'}, {"%5c", '/'}, {"\\", '/'}}) {
      const std::string_view ending = escape;
      if (rest.ends_with(ending)) rest.replace(rest.size() - ending.size(), ending.size(), 1, letter);
    }
  }
  return std::ranges::none_of(rest | std::views::split('/'), [](auto part) {
    const std::string_view segment(part);
    return segment == ".." || segment.starts_with("..;");
  });
}

}  // namespace sheaf

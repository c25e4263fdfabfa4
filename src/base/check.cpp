#include "base/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace sheaf {
namespace {

/// Edit distance, ignoring letter case, in which swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(left[i])) == std::tolower(static_cast<unsigned char>(right[j]));
  };
  std::vector<std::size_t> older(right.size() + 1);
  std::vector<std::size_t> previous(right.size() + 1);
  std::vector<std::size_t> current(right.size() + 1);
  std::ranges::iota(previous, 0);
  for (std::size_t i = 1; i <= left.size(); ++i) {
    current[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (same(i - 1, j - 1) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i - 1, j - 2) && same(i - 2, j - 1)) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
    older.swap(previous);
    previous.swap(current);
  }
  return previous.back();
}

}  // namespace

void fail_internally(std::string_view what, std::source_location where) {
  const std::string_view file = where.file_name();
  throw Error(status::internal_error,
              fmt::format("internal error: {} ({}:{})", what, file.substr(file.rfind('/') + 1), where.line()));
}

std::string suggest_nearest(std::string_view name, std::span<const std::string> candidates) {
  constexpr std::size_t longest_name = 128;
  const std::string* nearest = nullptr;
  std::size_t best = std::max<std::size_t>(name.size() / 3, 1) + 1;
  for (const std::string& candidate : candidates) {
    if (std::max(name.size(), candidate.size()) > longest_name) continue;
    const std::size_t distance = edit_distance(name, candidate);
    if (distance < best) {
      best = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("did you mean '{}'?", *nearest) : "";
}

}  // namespace sheaf

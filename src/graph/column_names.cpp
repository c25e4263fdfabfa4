#include "graph/column_names.h"

#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/check.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

std::string fold_case(std::string_view name) {
  std::string text(name);
  if (is_ascii(text)) {
    for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return text;
  }
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : text;
}

/// `_id` is not `id`, and `q1_1` is not `q11`.
std::string plain_form(std::string_view name) {
  constexpr std::string_view gaps = " _-";
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const std::string folded = fold_case(name);
  std::string plain;
  for (std::size_t at = 0; at < folded.size(); ++at) {
    const bool is_inner_gap = gaps.contains(folded[at]) && at > 0 && at + 1 < folded.size() &&
                              !(is_digit(folded[at - 1]) && is_digit(folded[at + 1]));
    if (!is_inner_gap) plain += folded[at];
  }
  return plain;
}

}  // namespace

bool are_alike(std::string_view one, std::string_view other) { return plain_form(one) == plain_form(other); }

std::optional<std::size_t> match_column(std::string_view name, std::span<const std::string> names) {
  if (const auto same = std::ranges::find(names, name); same != names.end()) return same - names.begin();
  const std::string plain = plain_form(name);
  const auto alike = std::ranges::find(names, plain, plain_form);
  if (alike == names.end() || std::ranges::contains(alike + 1, names.end(), plain, plain_form)) return std::nullopt;
  return alike - names.begin();
}

std::size_t require_column(std::string_view name, std::span<const std::string> names, std::string_view source,
                           std::optional<Span> span) {
  if (const std::optional<std::size_t> found = match_column(name, names)) return *found;
  const std::string hint = suggest_nearest(name, names);
  throw Error(status::invalid_reference, fmt::format("{} has no column '{}'", source, name), span,
              hint.empty() ? fmt::format("its columns are {}", fmt::join(names, ", ")) : hint);
}

}  // namespace sheaf

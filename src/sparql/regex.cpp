#include "sparql/regex.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <vector>

#include "function/row_function.h"
#include "sheaf/error.h"

namespace sheaf::sparql {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

[[noreturn]] void refuse(std::string_view what, std::string_view pattern) {
  throw Error(status::not_supported, fmt::format("{} not supported, in the regular expression '{}'", what, pattern));
}

/// The members of the classes that XPath defines otherwise than RE2; empty for other letters.
std::string_view class_members(char letter) {
  switch (letter) {
    case 'd':
      return R"(\p{Nd})";
    case 'D':
      return R"(\P{Nd})";
    case 'w':
      return R"(\p{L}\p{M}\p{N}\p{S})";
    case 'W':
      return R"(\p{P}\p{Z}\p{C})";
    case 'i':
      return R"(\p{L}_:)";
    case 'c':
      return R"(\p{L}\p{M}\p{Nd}_:.\-\x{B7})";
    default:
      return {};
  }
}

std::string translate(std::string_view pattern, std::string_view flags) {
  std::string out = flags.contains('m') ? "(?m)" : "";
  bool in_class = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char letter = pattern[i];
    if (letter == '\\' && i + 1 < pattern.size()) {
      const char escaped = pattern[++i];
      if (is_digit(escaped) && escaped != '0') refuse("back-references are", pattern);
      if (pattern.substr(i + 1).starts_with("{Is") || escaped == 'I' || escaped == 'C')
        refuse(R"(Unicode blocks, \I and \C are)", pattern);
      const std::string_view members = class_members(escaped);
      out += members.empty() ? std::string{letter, escaped}
                             : fmt::format("{}{}{}", in_class ? "" : "[", members, in_class ? "" : "]");
    } else if (in_class) {
      if (pattern.substr(i).starts_with("-[")) refuse("subtraction of character classes is", pattern);
      in_class = letter != ']';
      out += letter;
    } else if (letter == '.') {
      out += flags.contains('s') ? "(?s:.)" : R"([^\n\r])";
    } else if (!flags.contains('x') || !std::string_view(" \t\r\n").contains(letter)) {
      in_class = letter == '[';
      out += letter;
    }
  }
  return out;
}

/// Text, and then a group unless that is negative.
struct ReplacementPart {
  std::string text;
  int group = -1;
};

std::optional<std::vector<ReplacementPart>> parse_replacement(std::string_view replacement, int groups,
                                                              bool is_literal) {
  std::vector<ReplacementPart> parts(1);
  for (std::size_t i = 0; i < replacement.size(); ++i) {
    const auto next = [&] { return i + 1 < replacement.size() ? replacement[i + 1] : '\0'; };
    if (replacement[i] == '$' && !is_literal) {
      if (!is_digit(next())) return std::nullopt;
      int group = replacement[++i] - '0';
      while (is_digit(next()) && (group * 10) + (next() - '0') <= groups)
        group = (group * 10) + (replacement[++i] - '0');
      if (group <= groups) parts.back().group = group;
      parts.emplace_back();
    } else if (replacement[i] != '\\' || is_literal) {
      parts.back().text += replacement[i];
    } else if (next() == '\\' || next() == '$') {
      parts.back().text += replacement[++i];
    } else {
      return std::nullopt;
    }
  }
  return parts;
}

}  // namespace

bool Regex::use(std::string_view pattern, std::string_view flags) {
  if (pattern_ == pattern && flags_ == flags) return compiled_ != nullptr;
  pattern_.reset();
  compiled_.reset();
  if (flags.find_first_not_of("smixq") == std::string_view::npos) {
    RE2::Options options;
    options.set_log_errors(false);
    options.set_case_sensitive(!flags.contains('i'));
    options.set_literal(flags.contains('q'));
    auto compiled =
        std::make_shared<const RE2>(options.literal() ? std::string(pattern) : translate(pattern, flags), options);
    if (compiled->error_code() == RE2::ErrorPatternTooLarge || compiled->error_code() == RE2::ErrorRepeatSize)
      refuse("that many repetitions are", pattern);
    if (compiled->ok()) compiled_ = std::move(compiled);
  }
  pattern_ = pattern;
  flags_ = flags;
  return compiled_ != nullptr;
}

bool Regex::matches(std::string_view text) const {
  return compiled_->Match(text, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

std::optional<std::string> Regex::replace(std::string_view text, std::string_view replacement) const {
  const int count = compiled_->NumberOfCapturingGroups();
  const auto parts = parse_replacement(replacement, count, flags_.contains('q'));
  if (!parts || matches("")) return std::nullopt;
  std::vector<absl::string_view> groups(static_cast<std::size_t>(count) + 1);
  std::string out;
  std::size_t done = 0;
  while (compiled_->Match(text, done, text.size(), RE2::UNANCHORED, groups.data(), count + 1)) {
    if (groups[0].empty()) return std::nullopt;
    const auto start = static_cast<std::size_t>(groups[0].data() - text.data());
    out += text.substr(done, start - done);
    for (const ReplacementPart& part : *parts) {
      out += part.text;
      if (part.group >= 0) out += groups[static_cast<std::size_t>(part.group)];
      require_text_room(out.size());
    }
    done = start + groups[0].size();
  }
  return out.append(text.substr(done));
}

}  // namespace sheaf::sparql

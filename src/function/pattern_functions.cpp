#include <fmt/format.h>
#include <re2/re2.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "function/interruption.h"
#include "function/row_function.h"
#include "function/text.h"
#include "function/topics.h"

namespace sheaf {
namespace {

using Text = std::string_view;

/// RE2 cannot be stopped within a search, so each search through a long text is preceded by a check.
void check_before_search(Text text) {
  if (text.size() > 1024) Interruption::check();
}

/// Compiles each pattern once, and keeps a few. The last one used is found without a search.
template <class Compiled>
class PatternCache {
 public:
  const Compiled& get(Text pattern, Text options) {
    if (last_ && last_->pattern == pattern && last_->options == options) return last_->compiled;
    constexpr std::size_t most_kept = 32;
    auto found = kept_.find({pattern, options});
    if (found == kept_.end()) {
      if (kept_.size() == most_kept) kept_.clear();
      auto entry = std::make_shared<const Entry>(pattern, options);
      found = kept_.emplace(std::pair<Text, Text>(entry->pattern, entry->options), entry).first;
    }
    last_ = found->second;
    return last_->compiled;
  }

 private:
  struct Entry {
    Entry(Text given, Text flags) : pattern(given), options(flags), compiled(given, flags) {}
    std::string pattern;
    std::string options;
    Compiled compiled;
  };
  std::map<std::pair<Text, Text>, std::shared_ptr<const Entry>> kept_;
  std::shared_ptr<const Entry> last_;
};

[[noreturn]] void refuse_pattern(std::string_view why) {
  throw Error(status::invalid_regular_expression, fmt::format("this regular expression is not valid: {}", why),
              std::nullopt, R"(the syntax is RE2's; write @'\d+' to keep backslashes as they are)");
}

class Regex {
 public:
  Regex(Text pattern, Text flags) : re_(pattern, options_of(flags)) {
    if (!re_.ok()) refuse_pattern(re_.error());
    for (std::size_t at = 0; (at = pattern.find('\\', at)) != Text::npos; at += 2) {
      if (pattern.substr(at + 1, 1) == "C") refuse_pattern(R"(\C could cut a character in two)");
    }
  }

  [[nodiscard]] const RE2& re() const { return re_; }
  [[nodiscard]] bool matches(Text text, RE2::Anchor anchor) const {
    check_before_search(text);
    return re_.Match(text, 0, text.size(), anchor, nullptr, 0);
  }

  /// Calls `visit` with the match and its first groups, from left to right, for as long as that gives true.
  template <class Visit>
  void for_each_match(Text text, int last_group, Visit visit) const {
    std::array<Text, most_groups + 1> groups;
    for (std::size_t at = 0; re_.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(), last_group + 1);) {
      if (!visit(groups.data())) return;
      check_before_search(text);
      at = static_cast<std::size_t>(groups[0].data() - text.data()) + groups[0].size();
      if (!groups[0].empty()) continue;
      if (at == text.size()) return;
      at += text::bytes_of_first(text.substr(at), 1);
    }
  }

  [[nodiscard]] int group(std::int64_t number) const {
    if (number >= 0 && number <= std::min(re_.NumberOfCapturingGroups(), most_groups)) return static_cast<int>(number);
    refuse_pattern(fmt::format("it has no group {} that can be read", number));
  }

 private:
  static constexpr int most_groups = 31;

  static RE2::Options options_of(Text flags) {
    if (flags.find_first_not_of("cgils") != Text::npos) {
      refuse_pattern(fmt::format("its flags are c, g, i, l and s, not '{}'", flags));
    }
    RE2::Options options(RE2::Quiet);
    options.set_case_sensitive(!flags.contains('i'));
    options.set_literal(flags.contains('l'));
    options.set_dot_nl(flags.contains('s'));
    return options;
  }

  RE2 re_;
};

/// A body whose second argument is a regular expression, with flags at `flags_at` if there are that many arguments.
RowBody with_regex(std::size_t flags_at, void (*body)(RowCall&, const Regex&)) {
  return [=, cache = PatternCache<Regex>()](RowCall& row) mutable {
    body(row, cache.get(row.text(1), row.count() > flags_at ? row.text(flags_at) : ""));
  };
}

void replace(RowCall& row, const Regex& regex) {
  const Text text = row.text(0);
  const Text rewrite = row.text(2);
  const bool everywhere = row.count() == 4 && row.text(3).contains('g');
  if (std::string why; !regex.re().CheckRewriteString(rewrite, &why)) refuse_pattern(why);
  const int last_group = RE2::MaxSubmatch(rewrite);
  Array<char> out;
  const auto append = [&](Text piece) { out.insert(out.end(), piece.begin(), piece.end()); };
  const char* copied = text.data();
  bool matched = false;
  regex.for_each_match(text, last_group, [&](const Text* groups) {
    if (matched && groups[0].empty() && groups[0].data() == copied) return true;
    append({copied, groups[0].data()});
    // RE2's own rewriting would build the text outside the memory budget.
    for (std::size_t i = 0; i < rewrite.size(); ++i) {
      const bool is_group = rewrite[i] == '\\' && rewrite[++i] != '\\';
      append(is_group ? groups[rewrite[i] - '0'] : rewrite.substr(i, 1));
    }
    copied = groups[0].data() + groups[0].size();
    matched = true;
    return everywhere;
  });
  append({copied, text.data() + text.size()});
  row.give_text({out.data(), out.size()});
}

void extract(RowCall& row, const Regex& regex) {
  const int group = row.count() > 2 ? regex.group(row.integer(2)) : 0;
  const bool all = row.result_type() == TypeId::List;
  if (!all) row.give_text("");
  regex.for_each_match(row.text(0), group, [&](const Text* groups) {
    row.give_text(groups[group]);
    return all;
  });
}

void split(RowCall& row, const Regex& regex) {
  const Text text = row.text(0);
  const char* begin = text.data();
  const char* const end = begin + text.size();
  regex.for_each_match(text, 0, [&](const Text* groups) {
    if (groups[0].empty() && (groups[0].data() == begin || groups[0].data() == end)) return true;
    row.give_text({begin, groups[0].data()});
    begin = groups[0].data() + groups[0].size();
    return true;
  });
  row.give_text({begin, end});
}

constexpr std::int32_t any_run = -1;
constexpr std::int32_t any_character = -2;

/// Takes the first character off `text`, which is not empty.
std::int32_t take_code_point(Text& text, bool fold_case) {
  utf8proc_int32_t code_point = 0;
  text.remove_prefix(static_cast<std::size_t>(
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code_point)));
  return fold_case ? utf8proc_tolower(utf8proc_toupper(code_point)) : code_point;
}

/// `steps` are code points and wildcards. After a mismatch, the last `%` takes one more character.
bool matches_steps(Text text, std::span<const std::int32_t> steps, bool fold_case) {
  std::size_t step = 0;
  std::size_t after_run = 0;
  Text retry;
  for (std::uint16_t work = 0; !text.empty(); ++work) {
    if (work == 0) Interruption::check();
    if (step < steps.size() && steps[step] == any_run) {
      after_run = ++step;
      retry = text;
    } else if (const std::int32_t next = take_code_point(text, fold_case);
               step < steps.size() && (steps[step] == any_character || steps[step] == next)) {
      ++step;
    } else if (after_run == 0) {
      return false;
    } else {
      take_code_point(retry, false);
      text = retry;
      step = after_run;
    }
  }
  return std::ranges::all_of(steps.subspan(step), [](std::int32_t rest) { return rest == any_run; });
}

/// A LIKE pattern. Without `_`, and if case matters, it is a few plain searches; otherwise a regular expression.
/// Neither can be interrupted, and both may take the text's length times the pattern's, so a long pattern goes step by
/// step.
template <bool IgnoreCase>
class Like {
 public:
  Like(Text pattern, Text escape) {
    if (text::count_characters(escape) > 1) throw Error("22019", "the ESCAPE of a LIKE is one character");
    std::string regex;
    bool plain = !IgnoreCase;
    const bool is_long = pattern.size() > 256;
    while (!pattern.empty()) {
      const bool escaped = !escape.empty() && pattern.starts_with(escape);
      if (escaped) pattern.remove_prefix(escape.size());
      if (pattern.empty()) throw Error("22025", "a LIKE pattern cannot end with its escape character");
      const Text character = pattern.substr(0, text::bytes_of_first(pattern, 1));
      pattern.remove_prefix(character.size());
      if (is_long) {
        Text rest = character;
        const bool is_wildcard = !escaped && (character == "%" || character == "_");
        const std::int32_t wildcard = character == "%" ? any_run : any_character;
        steps_.push_back(is_wildcard ? wildcard : take_code_point(rest, IgnoreCase));
      } else if (!escaped && character == "%") {
        parts_.emplace_back();
        regex += ".*";
      } else if (!escaped && character == "_") {
        plain = false;
        regex += '.';
      } else {
        parts_.back() += character;
        regex += RE2::QuoteMeta(character);
      }
    }
    if (!plain && !is_long) regex_.emplace(regex, IgnoreCase ? "is" : "s");
  }

  [[nodiscard]] bool matches(Text text) const {
    if (!steps_.empty()) return matches_steps(text, steps_, IgnoreCase);
    if (regex_) return regex_->matches(text, RE2::ANCHOR_BOTH);
    if (parts_.size() == 1) return text == parts_[0];
    if (!text.starts_with(parts_.front())) return false;
    text.remove_prefix(parts_.front().size());
    if (!text.ends_with(parts_.back())) return false;
    text.remove_suffix(parts_.back().size());
    for (std::size_t i = 1; i + 2 < parts_.size(); ++i) {
      const std::size_t at = text.find(parts_[i]);
      if (at == Text::npos) return false;
      text.remove_prefix(at + parts_[i].size());
    }
    return parts_.size() == 2 || text::contains(text, parts_[parts_.size() - 2]);
  }

 private:
  std::vector<std::string> parts_{1};  // What stands between the `%`s.
  std::optional<Regex> regex_;
  std::vector<std::int32_t> steps_;
};

template <bool IgnoreCase>
RowBody like() {
  return [cache = PatternCache<Like<IgnoreCase>>()](RowCall& row) mutable {
    row.give_bool(cache.get(row.text(1), row.count() == 3 ? row.text(2) : "\\").matches(row.text(0)));
  };
}

}  // namespace

void add_pattern_functions(Library& library) {
  using enum TypeId;
  constexpr Fails fails = Fails::Sometimes;
  const Type texts = Type::list(String);
  add_row_function(library, "like", {}, {{String, String}, {String, String, String}}, Bool, fails, like<false>());
  add_row_function(library, "ilike", {}, {{String, String}, {String, String, String}}, Bool, fails, like<true>());
  add_row_function(library, "regexp_matches", "Whether the pattern matches some part of the string. Flags may follow.",
                   {{String, String}, {String, String, String}}, Bool, fails,
                   with_regex(2, [](RowCall& row, const Regex& regex) {
                     row.give_bool(regex.matches(row.text(0), RE2::UNANCHORED));
                   }));
  library.add_alias("regexp_contains", "regexp_matches");
  add_row_function(library, "regexp_full_match", "Whether the pattern matches the whole string, as `=~` does.",
                   {{String, String}, {String, String, String}}, Bool, fails,
                   with_regex(2, [](RowCall& row, const Regex& regex) {
                     row.give_bool(regex.matches(row.text(0), RE2::ANCHOR_BOTH));
                   }));
  add_row_function(library, "regexp_replace",
                   R"(Replaces the first match, or with the flag `g` all. In the third argument, `\1` is a group.)",
                   {{String, String, String}, {String, String, String, String}}, String, fails, with_regex(3, replace));
  add_row_function(library, "regexp_extract", "The first match, or its nth group; empty if there is none.",
                   {{String, String}, {String, String, Int64}, {String, String, Int64, String}}, String, fails,
                   with_regex(3, extract));
  add_row_function(library, "regexp_extract_all", "Every match, or the nth group of each.",
                   {{String, String}, {String, String, Int64}, {String, String, Int64, String}}, texts, fails,
                   with_regex(3, extract));
  add_row_function(library, "regexp_split", "The parts between matches.", {{String, String}, {String, String, String}},
                   texts, fails, with_regex(2, split));
  library.add_alias("regexp_split_to_array", "regexp_split");
  library.add_alias("string_split_regex", "regexp_split");
}

}  // namespace sheaf

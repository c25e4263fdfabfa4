#include "server/sql/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>
#include <utility>

#include "sheaf/database.h"

namespace sheaf::server {
namespace {

constexpr std::array<std::string_view, 3> language_names{"auto", "gql", "sparql"};

bool is_of_word(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

std::string_view trimmed(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

bool spells(std::string_view text, std::string_view keyword) {
  const auto upper = [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); };
  return std::ranges::equal(text.substr(0, keyword.size()), keyword, {}, upper) &&
         (text.size() == keyword.size() || !is_of_word(text[keyword.size()]));
}

bool accept(std::string_view& text, std::string_view keyword) {
  if (!spells(text, keyword)) return false;
  text = trimmed(text.substr(keyword.size()));
  return true;
}

}  // namespace

Language parse_language(std::string_view name) {
  const auto* found = std::ranges::find(language_names, name);
  if (found == language_names.end()) throw Error(status::data_exception, "the language must be gql, sparql or auto");
  return static_cast<Language>(found - language_names.begin());
}

std::string_view name_of(Language language) { return language_names[std::to_underlying(language)]; }

Language detect_language(std::string_view text) {
  std::string_view rest = trimmed(text);
  const auto is_next = [&](std::string_view keyword) { return spells(rest, keyword); };
  if (rest.starts_with('#') || std::ranges::any_of(std::array{"PREFIX", "BASE", "ASK", "CONSTRUCT"}, is_next)) {
    return Language::Sparql;
  }
  if (!accept(rest, "SELECT") && !accept(rest, "DESCRIBE")) return Language::Gql;
  if (!accept(rest, "DISTINCT")) accept(rest, "REDUCED");
  if (rest.starts_with('?') || rest.starts_with('<')) return Language::Sparql;
  try {
    sparql_form(text);
    return Language::Sparql;
  } catch (const Error&) {
    return Language::Gql;
  }
}

bool starts_with_keyword(std::string_view text, std::string_view keyword) { return spells(trimmed(text), keyword); }

bool may_have_keyword(std::string_view text, std::string_view keyword) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_part_of_name = at > 0 && (std::isalpha(static_cast<unsigned char>(text[at - 1])) != 0 ||
                                            std::string_view("_:$").contains(text[at - 1]));
    if (!is_part_of_name && spells(text.substr(at), keyword)) return true;
  }
  return false;
}

std::string quote_text(std::string_view text, char quote) {
  std::string result(1, quote);
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < ' ') {
      result += fmt::format("\\u{:04X}", static_cast<int>(letter));
    } else {
      result.append(letter == quote || letter == '\\' ? 2 : 1, letter);
    }
  }
  return result + quote;
}

std::string graph_reference(std::string_view path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  std::string reference;
  std::string name;
  for (std::size_t at = 0; at <= path.size(); ++at) {
    if (at == path.size() || path[at] == '/') {
      reference += '/' + quote_text(std::exchange(name, {}));
    } else {
      name += path[at] == '\\' && at + 1 < path.size() ? path[++at] : path[at];
    }
  }
  return reference;
}

std::string quoted_list(std::string_view names, char separator) {
  std::string list;
  for (const auto name : names | std::views::split(separator)) {
    if (!list.empty()) list += separator;
    list += quote_text(std::string_view(name));
  }
  return list;
}

std::string label_expression(std::string_view table) { return quoted_list(table, '&'); }

bool is_like(std::string_view text, std::string_view pattern) {
  std::size_t at = 0;
  std::size_t next = 0;
  std::optional<std::pair<std::size_t, std::size_t>> retry;  // After the last `%`, in the text and in the pattern.
  const auto after_character = [&](std::size_t position) {
    while (++position < text.size() && (static_cast<unsigned char>(text[position]) & 0xC0U) == 0x80U) {
    }
    return position;
  };
  while (at < text.size()) {
    const bool is_escape = next + 1 < pattern.size() && pattern[next] == '\\';
    if (next < pattern.size() && pattern[next] == '%') {
      retry = {at, ++next};
    } else if (next < pattern.size() && pattern[next] == '_') {
      at = after_character(at);
      ++next;
    } else if (next < pattern.size() && pattern[next + (is_escape ? 1 : 0)] == text[at]) {
      next += is_escape ? 2 : 1;
      ++at;
    } else if (retry) {
      at = retry->first = after_character(retry->first);
      next = retry->second;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%', next) == std::string_view::npos;
}

}  // namespace sheaf::server

#include "shell/sparql_script.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace sheaf::shell {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

std::string_view without_comments(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text;
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

/// Takes the next word, in upper case.
std::string take_word(std::string_view& text) {
  text = without_comments(text);
  std::string word;
  for (; !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0; text.remove_prefix(1)) {
    word += static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  }
  return word;
}

/// The place of the last byte of the string that starts at `start`, or the size of the text.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const std::string triple(3, text[start]);
  const std::string_view quote = text.substr(start, text.substr(start).starts_with(triple) ? 3 : 1);
  for (std::size_t at = start + quote.size(); at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text.substr(at).starts_with(quote)) return at + quote.size() - 1;
  }
  return text.size();
}

/// The place of the semicolon that ends the query.
std::size_t end_of_query(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == ';' && depth <= 0) return at;
    depth += static_cast<int>(c == '{' || c == '(') - static_cast<int>(c == '}' || c == ')');
    if (c == '\\') ++at;
    if (c == '#') at = std::min(text.find('\n', at), text.size());
    if (c == '"' || c == '\'') at = end_of_string(text, at);
    if (c != '<') continue;
    const std::size_t end = text.find_first_of("<>\"{}|^` \t\r\n", at + 1);
    if (end != nowhere && text[end] == '>') at = end;
  }
  return nowhere;
}

}  // namespace

bool is_sparql(std::string_view statement) {
  static constexpr std::string_view starts[] = {"PREFIX",   "BASE", "SELECT", "ASK",   "CONSTRUCT",
                                                "DESCRIBE", "LOAD", "CLEAR",  "DELETE"};
  std::string word = take_word(statement);
  if (word == "EXPLAIN" || word == "PROFILE") word = take_word(statement);
  if (word == "INSERT") return !without_comments(statement).starts_with('(');
  return std::ranges::contains(starts, word);
}

Script split_mixed_statements(std::string_view text) {
  Script script;
  while (!(text = without_comments(text)).empty()) {
    std::size_t end = nowhere;
    if (is_sparql(text)) {
      end = end_of_query(text);
    } else {
      // GQL's splitter must not read on into SPARQL, so it gets one more semicolon at a time.
      for (end = text.find(';'); end != nowhere; end = text.find(';', end + 1)) {
        if (split_statements(text.substr(0, end + 1)).unfinished.empty()) break;
      }
    }
    if (end == nowhere) break;
    if (end != 0) script.statements.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  script.unfinished = text;
  return script;
}

}  // namespace sheaf::shell

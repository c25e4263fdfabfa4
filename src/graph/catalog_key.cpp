#include "graph/catalog_key.h"

namespace sheaf {

std::string catalog_key(std::span<const std::string> names) {
  std::string key;
  for (const std::string& name : names) {
    if (&name != names.data()) key += '/';
    for (const char letter : name) {
      if (letter == '/' || letter == '\\') key += '\\';
      key += letter;
    }
  }
  return key;
}

std::vector<std::string> names_in_key(std::string_view key) {
  std::vector<std::string> names(key.empty() ? 0 : 1);
  for (std::size_t at = 0; at < key.size(); ++at) {
    if (key[at] == '/') {
      names.emplace_back();
      continue;
    }
    if (key[at] == '\\' && at + 1 < key.size()) ++at;
    names.back() += key[at];
  }
  return names;
}

std::string parent_key(std::string_view key) {
  std::vector<std::string> names = names_in_key(key);
  if (!names.empty()) names.pop_back();
  return catalog_key(names);
}

}  // namespace sheaf

#include "oracle/terms.h"

#include <utility>

namespace sheaf::oracle {

Kind copied(Kind kind) {
  if (kind == Kind::NodeGroup) return Kind::NodeList;
  return kind == Kind::EdgeGroup ? Kind::EdgeList : kind;
}

Names names_of(const Scope& scope, Kind kind) {
  Names names;
  for (const Term& variable : scope) {
    if (variable.kind == kind) names.push_back(variable.text);
  }
  return names;
}

std::string concat(std::initializer_list<std::string> parts) { return joined(parts, ""); }

std::string joined(const Names& items, const char* separator) {
  std::string text;
  for (const char* before = ""; const std::string& item : items) text += std::exchange(before, separator) + item;
  return text;
}

}  // namespace sheaf::oracle

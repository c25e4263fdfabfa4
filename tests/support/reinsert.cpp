#include "support/reinsert.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

namespace sheaf::testing {
namespace {

constexpr std::int64_t most_elements = 500;

std::string delimited(std::string_view name) {
  std::string text = "@`";
  for (const char letter : name) text.append(letter == '`' ? 2 : 1, letter);
  return text + '`';
}

std::vector<Element> elements(Connection& connection, const std::string& query) {
  std::vector<Element> found;
  for (const auto& row : connection.execute(query).rows()) found.push_back(row[0].as<Element>());
  std::ranges::sort(found, {}, &Element::id);
  return found;
}

}  // namespace

std::string_view name_of(Storage storage) {
  constexpr std::array names{"in memory", "on disk", "uncommitted", "logged", "checkpointed"};
  return names.at(static_cast<std::size_t>(storage));
}

std::string filler(const Element& element, Parameters& parameters) {
  std::string text;
  for (const std::string& label : element.labels) text += (text.empty() ? ":" : "&") + delimited(label);
  for (const char* separator = " {"; const auto& [name, value] : element.properties) {
    parameters.push_back({fmt::format("v{}", parameters.size()), value});
    text += fmt::format("{}{}: ${}", std::exchange(separator, ", "), delimited(name), parameters.back().name);
  }
  return element.properties.empty() ? text : text + "}";
}

std::string edge_around(const Element& edge, const std::string& filler) {
  return edge.undirected ? "~[" + filler + "]~" : "-[" + filler + "]->";
}

void reinsert_graphs(Connection& connection) {
  for (const auto& graph : connection.execute("SHOW GRAPHS").rows()) {
    const std::int64_t size = graph[2].as<std::int64_t>() + graph[3].as<std::int64_t>();
    if (size == 0 || size > most_elements) continue;
    const std::string use = fmt::format("USE @'{}'", graph[0].as<std::string>());
    std::string insert;
    std::string set;  // Takes away the defaults that an insert gives to null properties.
    Parameters parameters;
    const auto declare = [&](const Element& element) {
      const std::string variable = fmt::format("{}{}", element.is_edge ? 'e' : 'n', element.id);
      parameters.push_back({variable, Value(element.properties)});
      set += fmt::format(", {0} = ${0}", variable);
      return variable + " " + filler(element, parameters);
    };
    for (const Element& node : elements(connection, use + " MATCH (n) RETURN n")) {
      insert += fmt::format(", ({})", declare(node));
    }
    for (const Element& edge : elements(connection, use + " MATCH ()~[e]~>() RETURN DISTINCT e")) {
      insert += fmt::format(", (n{}){}(n{})", edge.source, edge_around(edge, declare(edge)), edge.destination);
    }
    connection.execute(
        fmt::format("{} MATCH (n) DETACH DELETE n NEXT INSERT {} SET {}", use, insert.substr(1), set.substr(1)),
        parameters);
  }
}

}  // namespace sheaf::testing

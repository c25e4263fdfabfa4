#include "queries/query_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "support/workspace.h"

namespace sheaf::testing {
namespace {

struct Syntax {
  std::string_view name;
  Directive directive;
  bool takes_word;
};

constexpr std::array<Syntax, 10> syntaxes{{
    {"reset", Directive::Reset, false},
    {"file", Directive::File, true},
    {"written", Directive::Written, true},
    {"absent", Directive::Absent, true},
    {"param", Directive::Param, true},
    {"run", Directive::Run, false},
    {"query", Directive::Query, false},
    {"ordered", Directive::Ordered, false},
    {"columns", Directive::Columns, false},
    {"error", Directive::Error, true},
}};

std::string take_word(std::string& line) {
  std::string word = line.substr(0, line.find(' '));
  line.erase(0, word.size() + 1);
  return word;
}

Step read_step(std::string line, std::string place) {
  Step step;
  step.place = std::move(place);
  std::string name = take_word(line);
  step.optimized_only = name == "optimized";
  if (step.optimized_only) name = take_word(line);
  const auto* syntax = std::ranges::find(syntaxes, name, &Syntax::name);
  if (syntax == syntaxes.end()) throw std::runtime_error(fmt::format("{}: unknown directive '{}'", step.place, name));
  step.directive = syntax->directive;
  if (syntax->takes_word) step.word = take_word(line);
  step.text = std::move(line);
  return step;
}

}  // namespace

std::vector<Step> read_query_file(const std::filesystem::path& path) {
  std::vector<Step> steps;
  std::istringstream input(read_file(path));
  std::size_t number = 0;
  for (std::string line; std::getline(input, line);) {
    const std::string place = fmt::format("{}:{}", path.string(), ++number);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("graph ") || line.starts_with("include ")) {
      if (take_word(line) == "graph") steps.push_back(read_step("reset", place));
      std::ranges::move(read_query_file(path.parent_path() / "graphs" / (line + ".graph")), std::back_inserter(steps));
    } else if (!line.starts_with('>') && !line.starts_with(' ')) {
      steps.push_back(read_step(line, place));
    } else if (steps.empty()) {
      throw std::runtime_error(place + ": expected a directive");
    } else if (line.starts_with('>')) {
      steps.back().lines.push_back(line.erase(0, 2));
    } else {
      steps.back().text += "\n" + line;
    }
  }
  return steps;
}

std::string file_contents(const Step& step) {
  std::string bytes;
  for (const std::string& line : step.lines) {
    const bool joined = line.ends_with('\\');
    for (std::size_t i = 0; i < line.size() - (joined ? 1 : 0); ++i) {
      if (line.compare(i, 2, "\\x") == 0) {
        bytes += static_cast<char>(std::stoi(line.substr(i + 2, 2), nullptr, 16));
        i += 3;
      } else {
        bytes += line[i];
      }
    }
    if (!joined) bytes += '\n';
  }
  return bytes;
}

}  // namespace sheaf::testing

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace sheaf::testing {

/// README.md, beside this file, says what each one does.
enum class Directive : std::uint8_t { Reset, File, Written, Absent, Param, Run, Query, Ordered, Columns, Error };

struct Step {
  Directive directive = Directive::Reset;
  bool optimized_only = false;
  std::string place;               ///< File and line.
  std::string word;                ///< The path, parameter name or GQLSTATUS, for the directives that take one.
  std::string text;                ///< The statement or expression.
  std::vector<std::string> lines;  ///< What follows `>`.
};

/// The steps of a file, with the graphs that it names spliced in. Throws if it is malformed.
std::vector<Step> read_query_file(const std::filesystem::path& path);

/// The bytes that the lines of a `file` or `written` step stand for.
std::string file_contents(const Step& step);

}  // namespace sheaf::testing

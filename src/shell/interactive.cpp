#include "shell/interactive.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "shell/line_editor.h"
#include "shell/parameter.h"

namespace sheaf::shell {
namespace {

constexpr std::string_view help = R"(A statement ends with a semicolon and may span lines. Ctrl-C cancels it.

.format table|csv|json|jsonl   how results are printed
.param NAME=VALUE              set $NAME for later statements
.read FILE                     run the statements in a file
.rows N                        show at most N rows of a table; 0 shows all
.sparql on|off                 read queries as SPARQL
.timer on|off                  print how long each statement takes
.quit                          leave (also Ctrl-D)
)";

std::string_view trim(std::string_view text, std::string_view unwanted = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

bool parse_count(std::string_view text, std::size_t& count) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end();
}

bool is_quit(std::string_view entry) {
  const std::string_view word = trim(entry, ".; \t");
  return word == "quit" || word == "exit";
}

void run_command(Runner& runner, std::string_view command) {
  const std::string_view name = command.substr(0, command.find_first_of(" \t"));
  const std::string_view argument = trim(command.substr(name.size()));
  Settings& settings = runner.settings();
  if (std::size_t rows = 0; name == ".rows" && parse_count(argument, rows)) {
    settings.terminal_rows = rows;
  } else if (name == ".timer" && (argument == "on" || argument == "off")) {
    settings.timer = argument == "on";
  } else if (name == ".sparql" && (argument == "on" || argument == "off")) {
    settings.sparql = argument == "on";
  } else if (name == ".format") {
    settings.set_format(argument);
  } else if (name == ".param") {
    set_parameter(settings.parameters, argument);
  } else if (name == ".read") {
    runner.run_file(std::string(argument));
  } else if (name == ".help") {
    write_output(help);
  } else {
    throw Error(status::syntax_error, fmt::format("cannot understand '{}'", command), std::nullopt,
                ".help lists the commands");
  }
}

}  // namespace

void run_interactively(Runner& runner) {
  fmt::print("Sheaf {}. End statements with a semicolon; .help lists the commands.\n", version());
  runner.settings().timer = true;
  LineEditor editor;
  std::string pending;
  while (true) {
    const char* const prompt = runner.in_transaction() ? "sheaf* " : "sheaf> ";
    const LineEditor::Event event = editor.read(pending.empty() ? prompt : "  ...> ", pending);
    if (event != LineEditor::Event::Line) {
      write_output("\n");
      if (event == LineEditor::Event::End) return;
      pending.clear();
      continue;
    }
    const std::string entry(trim(pending));
    if (is_quit(entry)) return;
    const bool is_command = entry.starts_with('.');
    if (!is_command && !runner.split(entry).unfinished.empty()) continue;
    pending.clear();
    if (entry.empty()) continue;
    editor.remember(entry);
    try {
      is_command ? run_command(runner, trim(entry, "; ")) : runner.run_script(entry);
    } catch (const Error& error) {
      report(error);
    }
  }
}

}  // namespace sheaf::shell

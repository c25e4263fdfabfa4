#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "sheaf/database.h"
#include "shell/output.h"

namespace sheaf::shell {

struct Settings {
  Format format = Format::Table;
  std::optional<SparqlFormat> document;  ///< Takes the place of `format` for SPARQL queries.
  bool sparql = false;
  bool timer = false;
  std::size_t terminal_rows = 40;  ///< The most rows of a table that a terminal shows; 0 for all.
  Parameters parameters;

  void set_format(std::string_view name);
};

/// Runs scripts and prints their results. A script stops at its first error, which is thrown.
class Runner {
 public:
  Runner(Connection connection, Settings settings);

  Settings& settings() { return settings_; }
  [[nodiscard]] bool in_transaction() const { return connection_.in_transaction(); }

  [[nodiscard]] Script split(std::string_view text) const;

  /// Runs the statements from byte `from` on. The last needs no semicolon.
  void run_script(std::string_view script, std::size_t from = 0);
  /// Runs a file, or standard input for "-". Each statement runs as soon as its semicolon arrives.
  void run_file(const std::string& path);

 private:
  /// `statement` points into `script`, by whose lines an error is placed.
  void run_statement(std::string_view statement, std::string_view script);
  /// Nothing if it has written its answer itself.
  std::optional<Result> execute(std::string_view statement);
  void print(const Result& result) const;

  Connection connection_;
  Settings settings_;
};

/// Writes an error to standard error.
void report(const std::exception& error);

}  // namespace sheaf::shell

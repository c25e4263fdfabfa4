#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lake/header.h"
#include "sheaf/value.h"

namespace sheaf {

enum class InputFormat : std::uint8_t { Csv, Parquet, Stream };

struct NumberMarks {
  char decimal = '.';
  std::string thousands;  ///< Empty if there is none.
};

/// The `WITH {...}` record of a read. What is absent is taken from the input.
struct ReadOptions {
  std::vector<Field> types;
  // The rest is for CSV only.
  std::optional<char> delimiter;
  std::optional<char> quote = '"';
  std::size_t skip = 0;  ///< Lines at the top of each file.
  std::optional<bool> comments;
  std::optional<bool> header;
  std::vector<std::string> columns;  ///< Header cells, in place of the file's.
  std::string null;                  ///< Unquoted text that is null, as an empty field is.
  char list_delimiter = ';';
  NumberMarks number_marks;
  std::vector<std::string> date_formats;  ///< For `strptime`.
  std::string encoding;                   ///< A name that `iconv` takes, or empty for UTF-8.
};

/// Throws `status::semantic_error` for an option that `format` does not take, or a bad value.
ReadOptions parse_read_options(const Record& options, InputFormat format);

/// What the `format` option says, if it is there.
std::optional<InputFormat> format_option(const Record& options);

/// Lets the `types` option override what the header declares. Throws if it names a column that `source`, which is
/// quoted for a message, does not have.
void apply_types_option(const ReadOptions& options, std::span<HeaderCell> columns, std::string_view source);

}  // namespace sheaf

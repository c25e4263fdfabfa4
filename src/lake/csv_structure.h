#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"
#include "base/simd.h"
#include "graph/table_source.h"
#include "vector/selection.h"

// Finds the rows and fields of delimited text, 64 bytes at a time. A quote opens a field only as its first character.

namespace sheaf::csv {

struct Dialect {
  char delimiter = ',';  ///< A space stands for any run of spaces.
  char newline = '\n';   ///< A carriage return before `\n` is part of the line end.
  std::optional<char> quote = '"';
  bool comments = false;          ///< Lines that start with `#` are not rows.
  bool comments_guessed = false;  ///< So one that could be a row is a fault.
  bool skips_empty_rows = false;  ///< `,,,` is no row, since it would make no element.
  bool spaced = false;            ///< A space after a delimiter belongs to it.
  bool blank_rows = false;        ///< An empty line is a row, since there is only one column.
  bool quotes_all = false;        ///< Numbers are quoted too, so quotes say nothing about a value's type.
};

/// Thrown for bad input by code that sees only a piece of text. Whoever knows the file turns it into an Error.
struct Fault {
  std::size_t offset = 0;
  std::string message;
  std::string hint;
};

inline constexpr const char* encoding_hint =
    "name the file's encoding, as in WITH {encoding: 'windows-1252'}, or save it as UTF-8";

/// The start of `text`, quoted, in a form that is safe to print.
std::string excerpt(std::string_view text);

/// Whether `line` is `# text` in a file that is split as edge lists are, where that is a comment whatever its shape.
bool is_remark(std::string_view line, char delimiter, std::size_t columns);
/// For a line that could be a comment or a row.
Fault unclear_comment(std::string_view line, std::size_t offset);

/// Bytes with readable room on both sides, so that they can be loaded in whole registers.
class PaddedText {
 public:
  PaddedText() = default;
  explicit PaddedText(std::size_t capacity) : bytes_(Buffer::of_bytes(Buffer::padding + capacity + 1)) {}

  [[nodiscard]] char* data() const { return bytes_.as<char>() + Buffer::padding; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view view() const { return {data(), size_}; }
  /// Up to the capacity. Overwrites what follows.
  void resize(std::size_t size);
  /// Adds a line end if the last line lacks one. There is always room.
  void end_line(char newline);

 private:
  Buffer bytes_;
  std::size_t size_ = 0;
};

/// The length of the whole rows at the front of `text`, which starts with a row. Usually reads only the end.
std::size_t whole_rows_size(const PaddedText& text, const Dialect& dialect);

/// One column of split text.
struct Cells {
  const char* text;
  const std::int32_t* before;  ///< The position of the separator on each side, for every `stride`th entry.
  const std::int32_t* after;
  std::size_t stride;
  Row rows;
  bool ends_line;
  char quote;  ///< A line end if there is none, since no field starts with that.
  bool quotes_all;
  bool has_doubled_quotes;
  bool ascii;

  /// As written, with its quotes. It may be read 64 bytes past either end.
  SHEAF_INLINE std::string_view operator[](std::size_t row) const {
    const char* first = text + before[row * stride] + 1;
    const char* last = text + after[row * stride];
    if (ends_line && last[-1] == '\r' && last != first) --last;
    return {first, last};
  }
  [[nodiscard]] bool is_quoted(std::string_view cell) const { return !cell.empty() && cell.front() == quote; }
  /// Writers quote text that looks like something else. But `"1,5"` needs its quotes in any case.
  [[nodiscard]] bool is_marked_as_text(std::string_view cell) const {
    return !quotes_all && is_quoted(cell) && !cell.contains(',');
  }
  [[nodiscard]] std::string_view without_quotes(std::string_view cell) const {
    return is_quoted(cell) ? std::string_view(cell.data() + 1, cell.size() - 2) : cell;
  }
  /// Writes the value of a cell, which is no longer than the cell, and gives its size.
  std::size_t unescape(std::string_view cell, char* out) const;
  [[nodiscard]] Cells slice(Row first, Row count) const;
  [[nodiscard]] std::string value(std::size_t row) const;
  [[nodiscard]] std::size_t offset(std::size_t row) const { return static_cast<std::size_t>(before[row * stride]) + 1; }
};

/// The fields of whole rows, without blank lines, empty rows and comments.
class Fields {
 public:
  /// `text` ends with a line end and outlives this. Without `columns` the first row sets the width. Throws a Fault for
  /// bad quoting, and for a row of another width unless it can add that to `bad_rows` and make its fields empty.
  Fields(const PaddedText& text, const Dialect& dialect, std::optional<std::size_t> columns,
         std::vector<BadRow>* bad_rows = nullptr);

  [[nodiscard]] Row rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] Cells column(std::size_t index) const;

 private:
  [[nodiscard]] bool is_regular(std::size_t lines) const;
  [[nodiscard]] bool is_empty_row(std::string_view line) const;
  void keep_rows(std::vector<BadRow>* bad_rows);

  std::string_view text_;
  Dialect dialect_;
  std::size_t columns_;
  Row rows_ = 0;
  bool has_doubled_quotes_ = false;
  bool ascii_ = true;
  Array<std::int32_t> separators_;  // -1, then the end of each field.
  Array<std::int32_t> before_;      // Empty if each field starts where the last one ended.
};

}  // namespace sheaf::csv

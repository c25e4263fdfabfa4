#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lake/csv_structure.h"
#include "lake/options.h"
#include "lake/text_file.h"

namespace sheaf::csv {

/// What the top of a file and the options say about the rest of it.
struct Layout {
  TextPath path;
  TextFile::Version version;
  Dialect dialect;
  std::vector<HeaderCell> columns;  ///< None if the file has neither a header nor a row.
  std::uint64_t rows_start = 0;

  /// `'a.csv' line 12`. Slow: lines are counted only when a message needs one.
  [[nodiscard]] std::string locate(std::uint64_t position) const;
  /// Throws the Error for a fault in the text that starts at `position`.
  [[noreturn]] void fail(const Fault& fault, std::uint64_t position, std::string_view column = {}) const;
};

Layout read_layout(const TextPath& path, const ReadOptions& options);

}  // namespace sheaf::csv

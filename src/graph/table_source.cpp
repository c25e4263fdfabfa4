#include "graph/table_source.h"

#include <fmt/format.h>

namespace sheaf {

std::string RowPlace::to_string() const {
  if (kind == Kind::StreamRow) return fmt::format("{} row {}", input, number);
  return fmt::format("'{}' {} {}", input, kind == Kind::Line ? "line" : "row", number);
}

std::string TableScan::locate(std::size_t part, Row row) const {
  const InputRow only{.part = part, .row = row};
  return places({&only, 1}).front().to_string();
}

}  // namespace sheaf

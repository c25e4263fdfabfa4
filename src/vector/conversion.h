#pragma once

#include <cstdint>
#include <expected>
#include <string_view>

#include "sheaf/value.h"

namespace sheaf {

/// How much a conversion may change a value. All pad short strings.
enum class Conversion : std::uint8_t {
  Cast,    ///< As CAST does.
  Assign,  ///< As a write does: it neither reads nor prints text, and rounds only to a DECIMAL or a narrower float.
  Load,    ///< As reading a file does: it reads and prints text, and loses no digit.
};

struct Misfit {
  std::string_view gqlstatus;
  Value value;  ///< The innermost part that does not fit,
  Type type;    ///< and what it should have become.

  [[nodiscard]] Error error() const;
};

/// `zone_offset` is given to local values that become zoned.
std::expected<Value, Misfit> convert(const Value& value, const Type& type, Conversion how,
                                     std::int32_t zone_offset = 0);

/// Whether it is the member of a union that stands for every record.
bool is_open_record(const Type& type);
/// Whether it has limits, members or labels, at any depth.
bool is_constrained(const Type& type);
/// Whether it is or holds a node, an edge or a path.
bool holds_element(const Value& value);
Map sorted_by_key(Map map);
/// In seconds; 0 unless it is zoned.
std::int32_t zone_offset_of(const Value& value);
std::size_t count_characters(std::string_view text);

}  // namespace sheaf

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sheaf/value.h"

namespace sheaf::testing {

using Lines = std::vector<std::string>;

enum class Detail : std::uint8_t {
  Exact,
  /// Hides what GQL leaves open: a float's last digits, the sign of its zero, and a decimal's trailing zeros.
  Rounded,
  Portable,  ///< Also hides the order in lists, which is open in collected ones.
};

/// Text that tells all types apart: `1`, `1.0`, `'1'`, `[1]`, `{a: 1}`, `(:P {id: 1})`, `[:K {w: 1}]`.
/// A path is its elements in order, between `<` and `>`.
std::string render(const Value& value, Detail detail = Detail::Exact);
/// A line for each row, with ` | ` between its values.
Lines render_rows(const std::vector<std::vector<Value>>& rows, Detail detail = Detail::Exact);

/// The lines of `left` that remain when each line of `right` has cancelled one.
Lines bag_difference(Lines left, Lines right);
/// Empty if they agree.
std::string describe_difference(const Lines& expected, const Lines& actual, bool ordered);

}  // namespace sheaf::testing

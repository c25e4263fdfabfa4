#pragma once

#include <cstdint>
#include <optional>

#include "sheaf/value.h"

namespace sheaf {

// Values against types, one at a time. The labels and properties of references are not looked at: that takes a graph.

/// IS TYPED: whether `value`, unchanged, is one of the values of `type`.
bool conforms(const Value& value, const Type& type);
/// Whether every value of `from` conforms to `to` and has the same layout there.
bool always_conforms(const Type& from, const Type& to);

/// Whether CAST can convert some value of `from`, other than null, to `to`.
bool can_cast(const Type& from, const Type& to);
/// CAST. Throws an Error with ISO's status.
Value cast_value(const Value& value, const Type& type);
/// `value` as a property or variable of `type` holds it. Numbers change family if they can, are rounded to the scale of
/// a DECIMAL or the precision of a float, and short strings are padded. Throws as CAST does for what is out of range
/// or too long. Gives nothing for a value of another kind.
std::optional<Value> assign_value(const Value& value, const Type& type);

struct IntegerRange {
  std::int64_t least;
  std::int64_t most;
};
/// For a type of the Int64 family.
IntegerRange range_of_integers(const Type& type);
/// The nearest float of `bits` bits, where 0 stands for 64; infinite if there is none.
double round_to_float(double value, unsigned bits);

}  // namespace sheaf

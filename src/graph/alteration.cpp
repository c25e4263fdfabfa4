#include "graph/alteration.h"

#include <fmt/format.h>

#include "vector/exact_value.h"

namespace sheaf::alter {

Value fit_default(const Value& value, const std::string& property, const Type& type, Span span) {
  if (std::optional<Value> fitted = convert_value(value, type)) return *std::move(fitted);
  throw Error(
      status::invalid_value_type,
      fmt::format("the default {} does not fit {}, the type of '{}'", show_value(value), type.to_string(), property),
      span);
}

}  // namespace sheaf::alter

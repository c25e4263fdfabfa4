#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "sheaf/value.h"

namespace sheaf::python {

namespace nb = nanobind;

/// Imports what the conversions need. Call once, when the module loads.
void initialize_values();

/// Takes over the new reference that a C API call returned, or throws the exception that it set.
inline nb::object checked(PyObject* object) {
  if (object == nullptr) nb::raise_python_error();
  return nb::steal(object);
}

inline nb::object import_attribute(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

nb::object to_python(std::string_view text);
nb::object to_python(const Value& value);

/// The text of a `str`, valid while that lives.
std::string_view text_of(nb::handle text);

/// Converts the built-in types that docs/types.md lists, Decimal and Duration; gives nothing for other objects.
/// Whatever a container holds is adapted by `sheafdb._adapt.plain_value` first if need be.
std::optional<Value> from_python(nb::handle object, int depth = 0);
/// Adapts and converts any object that is not a table.
Value adapt_from_python(nb::handle object, int depth = 0);

}  // namespace sheaf::python

#include "python/parameters.h"

#include "python/result.h"
#include "python/values.h"

namespace sheaf::python {

ParameterSet::ParameterSet(nb::handle mapping) {
  if (mapping.is_none()) return;
  if (PyDict_Check(mapping.ptr())) {
    parameters_.reserve(PyDict_Size(mapping.ptr()));
    for (const auto [name, object] : nb::borrow<nb::dict>(mapping)) add(nb::borrow(name), nb::borrow(object));
  } else if (nb::hasattr(mapping, "items")) {
    for (const nb::handle item : mapping.attr("items")()) add(item[0], item[1]);
  } else {
    throw Error(status::invalid_value_type, "parameters must be a mapping from names to values", std::nullopt,
                "write $name in the statement and pass {'name': value}");
  }
}

void ParameterSet::add(nb::handle name, nb::handle object) {
  if (!nb::isinstance<nb::str>(name)) throw Error(status::invalid_value_type, "parameter names must be strings");
  Parameter& parameter = parameters_.emplace_back(std::string(text_of(name)));
  if (std::optional<Value> value = from_python(object)) {
    parameter.value = *std::move(value);
    return;
  }
  nb::object capsule = import_attribute("sheafdb._adapt", "table_stream")(object);
  if (capsule.is_none()) {
    parameter.value = adapt_from_python(object);
    return;
  }
  void* stream = PyCapsule_GetPointer(capsule.ptr(), stream_capsule_name);
  if (stream == nullptr) nb::raise_python_error();
  parameter.value = static_cast<ArrowArrayStream*>(stream);
  capsules_.push_back(std::move(capsule));
}

}  // namespace sheaf::python

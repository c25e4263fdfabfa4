#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "sheaf/database.h"

namespace sheaf::python {

/// A statement's parameters, converted from None or a mapping.
class ParameterSet {
 public:
  explicit ParameterSet(nanobind::handle mapping);
  [[nodiscard]] const Parameters& get() const { return parameters_; }

 private:
  void add(nanobind::handle name, nanobind::handle object);

  Parameters parameters_;
  std::vector<nanobind::object> capsules_;  ///< Each owns a stream, and releases it unless the statement took it.
};

}  // namespace sheaf::python

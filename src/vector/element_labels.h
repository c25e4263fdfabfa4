#pragma once

#include <span>

#include "sheaf/type.h"

namespace sheaf {

// Loaded elements have the labels of their tables. Where those of some have been changed, the type ends in one more
// field, without a name, that has the labels of each.

inline Field own_labels_field() { return {.name = {}, .type = Type::list(TypeId::String)}; }

inline bool has_own_labels(const Type& type) {
  return type.is_element() && !type.fields().empty() && type.fields().back().name.empty();
}

/// The fields of a record or a loaded element, less that one.
inline std::span<const Field> visible_fields(const Type& type) {
  return type.fields().first(type.fields().size() - (has_own_labels(type) ? 1 : 0));
}

}  // namespace sheaf

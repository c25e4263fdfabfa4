#pragma once

#include <cstring>
#include <memory>

#include "vector/arrow_import.h"

namespace sheaf {

// What the importers of scalar and nested Arrow types share.

/// Entry `row` of the rows in a buffer of `T`. Arrow does not promise alignment.
template <class T>
T arrow_value(const ArrowRows& rows, int buffer, std::size_t row) {
  T value;
  const auto index = static_cast<std::size_t>(rows.array.offset + rows.begin) + row;
  std::memcpy(&value, static_cast<const char*>(rows.array.buffers[buffer]) + (index * sizeof(T)), sizeof(T));
  return value;
}

/// The value of a key of a field's metadata; empty if it has none.
std::string_view arrow_metadata(const ArrowSchema& schema, std::string_view wanted);

/// The usual spelling of 16 bytes.
std::string uuid_text(std::string_view bytes);

/// The validity bitmap of the rows, moved to bit 0; absent if none is null.
Buffer import_validity(const ArrowRows& rows);
/// A flat vector with the nulls of `rows` and uninitialized values.
MutableVectorPtr start_import(const Type& type, const ArrowRows& rows);

/// Null if the format is not that of a scalar type with a counterpart.
std::unique_ptr<ArrowImporter> make_scalar_importer(const ArrowSchema& schema, bool as_text);

}  // namespace sheaf

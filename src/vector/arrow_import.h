#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sheaf/arrow_abi.h"
#include "vector/vector.h"

namespace sheaf {

/// Thrown for a value that cannot be read unchanged. Whoever knows the file and the column turns it into an Error.
struct BadValue {
  Row row = 0;
  std::string_view gqlstatus;
  std::string problem;  ///< Such as `'abc' is not an INT64`.
  std::string hint;
};

/// Rows of an Arrow array, which `owner` keeps alive. `begin` does not include the array's own offset.
struct ArrowRows {
  const ArrowArray& array;
  std::int64_t begin;
  Row size;
  const std::shared_ptr<const void>& owner;
};

/// Turns the arrays of one Arrow type into vectors, sharing their memory where the layouts agree.
class ArrowImporter {
 public:
  /// With `as_text`, nanosecond timestamps and bytes are read as STRING.
  /// Throws `status::not_supported` for a type that has no counterpart.
  static std::unique_ptr<ArrowImporter> create(const ArrowSchema& schema, bool as_text);
  virtual ~ArrowImporter() = default;

  [[nodiscard]] const Type& type() const { return type_; }
  /// A flat vector, or a dictionary over a recurring base. Threads may call it at once. Throws BadValue.
  [[nodiscard]] virtual VectorPtr read(const ArrowRows& rows) const = 0;

 protected:
  explicit ArrowImporter(Type type) : type_(std::move(type)) {}

 private:
  Type type_;
};

}  // namespace sheaf

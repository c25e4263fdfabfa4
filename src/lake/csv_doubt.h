#pragma once

#include <optional>

#include "lake/csv_spelling.h"
#include "lake/csv_structure.h"

namespace sheaf::csv {

/// What a person would take a cell for, or nothing if it is null.
std::optional<Look> look_at(const Cells& cells, Row row, const ReadOptions& options);

/// Goes through a column that no type but STRING holds, to find whether it is numbers or dates all the same.
class Doubt {
 public:
  /// A key may be spelled in any way.
  Doubt(const ReadOptions& options, bool is_key) : options_(options), is_key_(is_key) {}

  /// Gives the first value of the whole column that is in the way, once. It counts only if `is_founded` at the end.
  std::optional<Fault> read(const Cells& cells);
  [[nodiscard]] bool is_plain_text() const { return type_ == TypeId::String; }
  [[nodiscard]] bool is_founded() const { return found_ && type_ != TypeId::Null && !is_plain_text(); }

 private:
  const ReadOptions& options_;
  bool is_key_;
  bool found_ = false;
  TypeId type_ = TypeId::Null;  // Of the first value.
};

}  // namespace sheaf::csv

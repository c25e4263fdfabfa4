#pragma once

#include <array>
#include <span>
#include <string_view>

#include "sheaf/arrow_abi.h"
#include "sheaf/type.h"
#include "vector/arrow_export.h"

namespace sheaf {

struct UnionMember {
  std::string_view name;
  TypeId type;
};
/// The children of the union that ANY becomes. A value of any other type goes into `json`, as JSON text.
inline constexpr std::array<UnionMember, 12> any_members{{{"null", TypeId::Null},
                                                          {"bool", TypeId::Bool},
                                                          {"int64", TypeId::Int64},
                                                          {"float64", TypeId::Float64},
                                                          {"string", TypeId::String},
                                                          {"bytes", TypeId::Bytes},
                                                          {"date", TypeId::Date},
                                                          {"local_datetime", TypeId::LocalDateTime},
                                                          {"zoned_datetime", TypeId::ZonedDateTime},
                                                          {"local_time", TypeId::LocalTime},
                                                          {"duration", TypeId::Duration},
                                                          {"json", TypeId::String}}};

/// Whether its values become ISO 8601 text, for want of an Arrow type.
inline bool is_exported_as_text(TypeId id, AnyLayout layout) {
  return id == TypeId::ZonedTime || (id == TypeId::MonthDuration && layout == AnyLayout::JsonText);
}

/// Loaded edges then end in one more child, `_undirected`.
bool may_be_undirected(const Type& type);

/// The children that a loaded node or edge has before its fields: `_id` and `_labels`.
inline constexpr std::size_t element_header_children = 2;

/// The schema of a record batch of `fields`.
void export_arrow_schema(std::span<const Field> fields, AnyLayout any_layout, ArrowSchema* out);

}  // namespace sheaf

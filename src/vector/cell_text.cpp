#include "vector/cell_text.h"

#include <cmath>

#include "vector/scalar_text.h"

namespace sheaf {

void append_cell(std::string& out, const Vector& flat, Row row) {
  switch (flat.type.id()) {
    case TypeId::Bool:
      out += flat.data<std::uint8_t>()[row] != 0 ? "true" : "false";
      return;
    case TypeId::Int64:
      return append_text(out, flat.data<std::int64_t>()[row]);
    case TypeId::Float64:
      return append_text(out, flat.data<double>()[row]);
    case TypeId::Date:
      return append_text(out, Date{flat.data<std::int32_t>()[row]});
    case TypeId::LocalDateTime:
      return append_text(out, LocalDateTime{flat.data<std::int64_t>()[row]});
    case TypeId::ZonedDateTime:
      return append_text(out, ZonedDateTime{flat.data<std::int64_t>()[row], flat.zone_offset(row)});
    default:
      out += flat.type.id() < TypeId::List ? value_at(flat, row).to_string() : value_at(flat, row).to_json();
  }
}

void append_json_cell(std::string& out, const Vector& flat, Row row) {
  const TypeId id = flat.type.id();
  if (id == TypeId::Null || flat.is_null(row)) {
    out += "null";
  } else if (id == TypeId::String) {
    append_json_string(out, flat.data<StringView>()[row].view());
  } else if (id == TypeId::Float64 && !std::isfinite(flat.data<double>()[row])) {
    out += value_at(flat, row).to_json();
  } else {
    const bool is_text = flat.type.is_temporal() || id == TypeId::Bytes;
    if (is_text) out += '"';
    append_cell(out, flat, row);
    if (is_text) out += '"';
  }
}

}  // namespace sheaf

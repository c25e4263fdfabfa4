#include "vector/arrow_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <vector>

#include "sheaf/arrow_schema.h"
#include "sheaf/value.h"
#include "vector/arrow_decimal.h"
#include "vector/arrow_owner.h"
#include "vector/element_labels.h"

namespace sheaf {
namespace {

/// A property whose name is taken by the element's own children gets trailing underscores.
std::vector<Field> element_children(const Type& type) {
  std::vector<Field> children{{"_id", TypeId::Int64}, {"_labels", Type::list(TypeId::String)}};
  std::vector<Field> fields(visible_fields(type).begin(), visible_fields(type).end());
  if (may_be_undirected(type)) fields.push_back({"_undirected", TypeId::Bool});
  for (Field field : fields) {
    if (std::ranges::contains(children, field.name, &Field::name)) {
      while (std::ranges::contains(children, field.name, &Field::name) ||
             std::ranges::contains(type.fields(), field.name, &Field::name)) {
        field.name += '_';
      }
    }
    children.push_back(std::move(field));
  }
  return children;
}

std::string number_format(const Type& type) {
  const TypeLimits& limits = type.limits();
  if (type.id() == TypeId::Decimal && limits.bits != 64) {
    return fmt::format("d:{},{}{}", arrow_precision(type), limits.scale, arrow_width(type) == 32 ? ",256" : "");
  }
  const std::string_view by_width = type.id() == TypeId::Float64 ? " efg" : limits.is_unsigned ? "CSIL" : "csil";
  return std::string(by_width.substr(std::countr_zero((limits.bits == 0 ? 64U : limits.bits) / 8), 1));
}

/// A count of pairs, then each key and value after its length.
std::string metadata_of(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs) {
  const auto number = [](std::size_t count) {
    const auto bytes = std::bit_cast<std::array<char, 4>>(static_cast<std::int32_t>(count));
    return std::string(bytes.begin(), bytes.end());
  };
  std::string metadata = number(pairs.size());
  for (const auto& [key, value] : pairs)
    metadata += number(key.size()).append(key).append(number(value.size())).append(value);
  return metadata;
}

/// As JSON, the labels of each table that the elements may come from, and which of `children` are its properties.
std::string tables_of(const Type& type, std::span<const Field> children) {
  List tables;
  for (const ElementKind& kind : type.kinds()) {
    List properties;
    for (const std::uint32_t field : kind.fields) {
      const bool is_end_point = type.id() == TypeId::Edge && field < 2;
      if (is_end_point || field >= visible_fields(type).size()) continue;
      properties.emplace_back(children[element_header_children + field].name);
    }
    if (kind.labels.empty() && properties.empty()) continue;
    tables.emplace_back(
        Record{{"labels", List(kind.labels.begin(), kind.labels.end())}, {"properties", std::move(properties)}});
  }
  return Value(std::move(tables)).to_json();
}

class SchemaWriter {
 public:
  explicit SchemaWriter(AnyLayout any_layout) : any_layout_(any_layout) {}

  void write_struct(ArrowSchema& out, std::string_view name, std::span<const Field> fields) {
    start(out, name, "+s", fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i) write(*out.children[i], fields[i].name, fields[i].type);
  }

 private:
  const char* keep(std::string_view text) {
    char* terminated = arena_->zeroed<char>(text.size() + 1);
    std::ranges::copy(text, terminated);
    return terminated;
  }

  void start(ArrowSchema& out, std::string_view name, const char* format, std::size_t children = 0) {
    out.name = keep(name);
    out.format = format;
    out.flags = ARROW_FLAG_NULLABLE;
    arena_->attach(out, children);
  }

  void write_element(ArrowSchema& out, std::string_view name, const Type& type) {
    const std::vector<Field> children = element_children(type);
    write_struct(out, name, children);
    if (any_layout_ != AnyLayout::Union) return;
    out.metadata = keep(metadata_of(
        {{"sheaf.type", type.id() == TypeId::Node ? "node" : "edge"}, {"sheaf.tables", tables_of(type, children)}}));
  }

  void write(ArrowSchema& out, std::string_view name, const Type& type) {
    switch (type.id()) {
      case TypeId::Null:
        return start(out, name, "n");
      case TypeId::Bool:
        return start(out, name, "b");
      case TypeId::Int64:
      case TypeId::Float64:
      case TypeId::Decimal:
        return start(out, name, keep(number_format(type)));
      case TypeId::String:
      case TypeId::ZonedTime:
        return start(out, name, "u");
      case TypeId::Bytes:
        return start(out, name, "z");
      case TypeId::LocalTime:
        return start(out, name, "ttu");
      case TypeId::Duration:
        return start(out, name, "tDu");
      case TypeId::MonthDuration:
        if (is_exported_as_text(type.id(), any_layout_)) return start(out, name, "u");
        start(out, name, "tin");
        // Nothing else tells a zero of months from a zero of days.
        out.metadata = keep(metadata_of({{"sheaf.interval", "months"}}));
        return;
      case TypeId::Map:
        start(out, name, "+m", 1);
        write(*out.children[0], "entries", type.element());
        out.children[0]->flags = out.children[0]->children[0]->flags = 0;
        return;
      case TypeId::Date:
        return start(out, name, "tdD");
      case TypeId::LocalDateTime:
        return start(out, name, "tsu:");
      case TypeId::ZonedDateTime:
        return start(out, name, "tsu:UTC");
      case TypeId::List:
        start(out, name, "+l", 1);
        return write(*out.children[0], "item", type.element());
      case TypeId::Record:
        return write_struct(out, name, type.fields());
      case TypeId::Path:
        write_struct(out, name, type.fields());
        if (any_layout_ == AnyLayout::Union) out.metadata = keep(metadata_of({{"sheaf.type", "path"}}));
        return;
      case TypeId::Node:
      case TypeId::Edge:
        return type.is_loaded_element() ? write_element(out, name, type) : start(out, name, "l");
      case TypeId::Any:
        if (any_layout_ == AnyLayout::JsonText) return start(out, name, "u");
        start(out, name, "+ud:0,1,2,3,4,5,6,7,8,9,10,11", any_members.size());
        for (std::size_t i = 0; i < any_members.size(); ++i) {
          write(*out.children[i], any_members[i].name, any_members[i].type);
        }
    }
  }

  AnyLayout any_layout_;
  ExportArena::Handle arena_ = ExportArena::create();
};

}  // namespace

bool may_be_undirected(const Type& type) { return std::ranges::any_of(type.kinds(), &ElementKind::undirected); }

void export_arrow_schema(std::span<const Field> fields, AnyLayout any_layout, ArrowSchema* out) {
  Owned<ArrowSchema> schema;
  SchemaWriter(any_layout).write_struct(*schema, "", fields);
  schema->flags = 0;
  schema.move_to(out);
}

void to_arrow_schema(std::span<const Field> columns, ArrowSchema* out) {
  export_arrow_schema(columns, AnyLayout::Union, out);
}

}  // namespace sheaf

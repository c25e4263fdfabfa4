#include "vector/arrow_schema.h"

#include <algorithm>
#include <string>
#include <vector>

#include "vector/arrow_owner.h"
#include "vector/element_labels.h"

namespace sheaf {
namespace {

/// A property whose name is taken by the element's own children gets trailing underscores.
std::vector<Field> element_children(const Type& type) {
  std::vector<Field> children{{"_id", TypeId::Int64}, {"_labels", Type::list(TypeId::String)}};
  for (Field field : visible_fields(type)) {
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

class SchemaWriter {
 public:
  explicit SchemaWriter(AnyLayout any_layout) : any_layout_(any_layout) {}

  void write_struct(ArrowSchema& out, std::string_view name, std::span<const Field> fields) {
    start(out, name, "+s", fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i) write(*out.children[i], fields[i].name, fields[i].type);
  }

 private:
  void start(ArrowSchema& out, std::string_view name, const char* format, std::size_t children = 0) {
    char* terminated = arena_->zeroed<char>(name.size() + 1);
    std::ranges::copy(name, terminated);
    out.name = terminated;
    out.format = format;
    out.flags = ARROW_FLAG_NULLABLE;
    arena_->attach(out, children);
  }

  void write(ArrowSchema& out, std::string_view name, const Type& type) {
    switch (type.id()) {
      case TypeId::Null:
        return start(out, name, "n");
      case TypeId::Bool:
        return start(out, name, "b");
      case TypeId::Int64:
        return start(out, name, "l");
      case TypeId::Float64:
        return start(out, name, "g");
      case TypeId::String:
        return start(out, name, "u");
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
      case TypeId::Node:
      case TypeId::Edge:
        return type.is_loaded_element() ? write_struct(out, name, element_children(type)) : start(out, name, "l");
      case TypeId::Any:
        if (any_layout_ == AnyLayout::JsonText) return start(out, name, "u");
        start(out, name, "+ud:0,1,2,3,4,5,6,7,8", any_members.size());
        for (std::size_t i = 0; i < any_members.size(); ++i) {
          write(*out.children[i], any_members[i].name, any_members[i].type);
        }
    }
  }

  AnyLayout any_layout_;
  ExportArena::Handle arena_ = ExportArena::create();
};

}  // namespace

void export_arrow_schema(std::span<const Field> fields, AnyLayout any_layout, ArrowSchema* out) {
  Owned<ArrowSchema> schema;
  SchemaWriter(any_layout).write_struct(*schema, "", fields);
  schema->flags = 0;
  schema.move_to(out);
}

}  // namespace sheaf

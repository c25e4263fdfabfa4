#include "sheaf/type.h"

#include <array>

namespace sheaf {

struct Type::Detail {
  std::vector<Field> fields;  // A list has one, without a name.
  std::vector<ElementKind> kinds;
  bool operator==(const Detail&) const = default;
};

Type Type::list(Type element) {
  return loaded_element(TypeId::List, {Field{.name = {}, .type = std::move(element)}}, {});
}

Type Type::record(std::vector<Field> fields) { return loaded_element(TypeId::Record, std::move(fields), {}); }

Type Type::loaded_element(TypeId id, std::vector<Field> fields, std::vector<ElementKind> kinds) {
  Type type(id);
  type.detail_ = std::make_shared<const Detail>(std::move(fields), std::move(kinds));
  return type;
}

const Type& Type::element() const {
  static const Type any(TypeId::Any);
  return id_ == TypeId::List && detail_ ? detail_->fields[0].type : any;
}

std::span<const Field> Type::fields() const {
  if (!detail_ || id_ == TypeId::List) return {};
  return detail_->fields;
}

std::span<const ElementKind> Type::kinds() const {
  if (!detail_) return {};
  return detail_->kinds;
}

std::string Type::to_string() const {
  static constexpr std::array names{"NULL",           "BOOL", "INT64",  "FLOAT64", "STRING", "DATE", "LOCAL DATETIME",
                                    "ZONED DATETIME", "LIST", "RECORD", "ANY",     "NODE",   "EDGE"};
  std::string text = names[static_cast<std::size_t>(id_)];
  if (id_ == TypeId::List) return text + "<" + element().to_string() + ">";
  if (id_ != TypeId::Record) return text;
  text += " {";
  for (const char* separator = ""; const Field& field : fields()) {
    text += std::exchange(separator, ", ") + field.name + " " + field.type.to_string();
  }
  return text + "}";
}

bool Type::operator==(const Type& other) const {
  return id_ == other.id_ && (detail_ == other.detail_ || (detail_ && other.detail_ && *detail_ == *other.detail_));
}

}  // namespace sheaf

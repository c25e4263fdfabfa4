#include "sheaf/value.h"

#include "vector/builder.h"
#include "vector/decimal.h"
#include "vector/order.h"

namespace sheaf {

Value::Value(List value) : data_(std::make_shared<const List>(std::move(value))) {}
Value::Value(Record value) : data_(std::make_shared<const Record>(std::move(value))) {}
Value::Value(Decimal value) : data_(std::make_shared<const Decimal>(std::move(value))) {}
Value::Value(Bytes value) : data_(std::make_shared<const Bytes>(std::move(value))) {}
Value::Value(Map value) : data_(std::make_shared<const Map>(std::move(value))) {}
Value::Value(Path value) : data_(std::make_shared<const Path>(std::move(value))) {}
Value::Value(Element value) : data_(std::make_shared<const Element>(std::move(value))) {}

TypeId Value::type_id() const {
  if (data_.index() <= static_cast<std::size_t>(TypeId::Map)) return static_cast<TypeId>(data_.index());
  if (std::holds_alternative<std::shared_ptr<const Path>>(data_)) return TypeId::Path;
  return as<Element>().is_edge ? TypeId::Edge : TypeId::Node;
}

Type Value::type() const {
  const TypeId id = type_id();
  if (id == TypeId::List) {
    Type element;
    for (const Value& item : as<List>()) element = common_type(element, item.type());
    return Type::list(std::move(element));
  }
  if (id == TypeId::Record) {
    std::vector<Field> fields;
    for (const auto& [name, value] : as<Record>()) fields.push_back({.name = name, .type = value.type()});
    return Type::record(std::move(fields));
  }
  if (id == TypeId::Map) {
    Type keys;
    Type values;
    for (const auto& [key, value] : as<Map>()) {
      keys = common_type(keys, key.type());
      values = common_type(values, value.type());
    }
    return Type::map(std::move(keys), std::move(values));
  }
  return id == TypeId::Decimal ? type_of(as<Decimal>()) : id;
}

bool Value::operator==(const Value& other) const { return compare_values(*this, other) == 0; }

void Value::throw_wrong_type() const {
  throw Error(status::invalid_value_type, "a value of type " + type().to_string() + " was read as another type");
}

}  // namespace sheaf

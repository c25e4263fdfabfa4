#include "function/records.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "function/dynamic.h"
#include "function/list_rows.h"
#include "function/moment.h"
#include "function/topics.h"
#include "vector/builder.h"
#include "vector/order.h"

namespace sheaf {
namespace {

VectorPtr read_field(const KernelCall& call, std::size_t field) {
  const Decoded records = decode(call.arguments[0], call.rows);
  VectorPtr values = records.base->children[field];
  if (records.constant) values = make_constant(values, call.size);
  if (records.indices) values = make_dictionary(std::move(values), records.indices, call.size);
  // The fields of a null record have no meaning.
  const Piece piece{.rows = not_null(call.arguments[0], call.rows), .vector = values};
  return piece.rows.size() == call.rows.size() ? values : assemble(values->type, call.size, {&piece, 1});
}

/// The keys (0) or the values (1) of maps, as lists that share their memory.
VectorPtr map_part(const VectorPtr& maps, const Selection& rows, std::size_t part) {
  const VectorPtr flat = flatten(maps, rows);
  const VectorPtr& elements = flat->children[0]->children[part];
  const MutableVectorPtr lists = make_flat(Type::list(elements->type), flat->size, flat->values);
  lists->validity = flat->validity;
  lists->children.push_back(elements);
  return lists;
}

Type map_part_type(const Type& map, std::size_t part) { return Type::list(map.element().fields()[part].type); }

template <std::size_t Part>
BoundFunction bind_map_part(std::span<const Type> types) {
  return {make_kernel({}, [](const KernelCall& call) { return map_part(call.arguments[0], call.rows, Part); }),
          map_part_type(types[0], Part)};
}

BoundFunction bind_map_entries(std::span<const Type> types) {
  const Type type = Type::list(types[0].element());
  const auto retype = [type](const KernelCall& call) -> VectorPtr {
    auto lists = std::make_shared<Vector>(*flatten(call.arguments[0], call.rows));
    lists->type = type;
    return lists;
  };
  return {make_kernel({}, retype), type};
}

BoundFunction bind_lookup(std::span<const Type> types) {
  const BoundFunction find = bind_function("list_position", std::array{map_part_type(types[0], 0), types[1]});
  const BoundFunction take = bind_function("list_extract", std::array{map_part_type(types[0], 1), find.type});
  const auto look_up = [find, take](const KernelCall& call) {
    const std::array search{map_part(call.arguments[0], call.rows, 0), call.arguments[1]};
    const std::array found{map_part(call.arguments[0], call.rows, 1), find.kernel->apply(call.with(search, call.rows))};
    return take.kernel->apply(call.with(found, call.rows));
  };
  return {make_kernel({}, look_up), take.type};
}

BoundFunction bind_map(std::span<const Type> types) {
  const auto pair_up = [](std::span<const Value> lists) {
    const List& keys = lists[0].as<List>();
    const List& values = lists[1].as<List>();
    if (keys.size() != values.size()) {
      throw Error(status::list_element_error,
                  fmt::format("a map cannot have {} keys and {} values", keys.size(), values.size()));
    }
    List sorted = keys;
    std::ranges::sort(sorted, [](const Value& left, const Value& right) { return compare_values(left, right) < 0; });
    if (!sorted.empty() && sorted.back().is_null())
      throw Error(status::null_not_allowed, "the key of a map cannot be null");
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      throw Error(status::list_element_error,
                  fmt::format("a map cannot have the key {:.60} twice", twice->to_string()));
    }
    Map map;
    for (std::size_t i = 0; i < keys.size(); ++i) map.emplace_back(keys[i], values[i]);
    return Value(std::move(map));
  };
  const Type type = Type::map(types[0].element(), types[1].element());
  return {make_value_kernel(type, {.fallible = true}, pair_up), type};
}

/// A function of a record that its type decides, unless the record is null.
BoundFunction bind_from_type(Type type, Value value) {
  const auto apply = [type, value = std::move(value)](const KernelCall& call) {
    const Piece piece{.rows = not_null(call.arguments[0], call.rows), .vector = make_constant(type, value, call.size)};
    return piece.rows.size() == call.rows.size() ? piece.vector : assemble(type, call.size, {&piece, 1});
  };
  return {make_kernel({}, apply), std::move(type)};
}

BoundFunction bind_field_names(std::span<const Type> types) {
  List names;
  for (const Field& field : types[0].fields()) names.emplace_back(field.name);
  return bind_from_type(Type::list(TypeId::String), std::move(names));
}

BoundFunction bind_field_count(std::span<const Type> types) {
  return bind_from_type(TypeId::Int64, std::ssize(types[0].fields()));
}

/// A field whose name is worked out for each row.
BoundFunction bind_named_field(std::span<const Type> types) {
  Type type;
  for (const Field& field : types[0].fields()) type = common_type(type, field.type);
  const auto read = [type](const KernelCall& call) {
    const Selection rows = rows_without_null(call);
    const Decoded names = decode(call.arguments[1], call.rows);
    const auto fields = call.arguments[0]->type.fields();
    std::vector<Piece> pieces;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const StringView name(fields[i].name);
      const Selection named = rows.filter([&](std::size_t row) { return names.at<StringView>(row) == name; });
      if (!named.empty()) pieces.push_back({.rows = named, .vector = read_field(call.with(call.arguments, named), i)});
    }
    return assemble(type, call.size, pieces);
  };
  return {make_kernel({}, read), type};
}

BoundFunction bind_unchanged(std::span<const Type> types) {
  return {make_kernel({}, [](const KernelCall& call) { return call.arguments[0]; }), types[0]};
}

Value merge_records(std::span<const Value> records) {
  Record merged = records[0].as<Record>();
  for (const auto& field : records[1].as<Record>()) {
    std::erase_if(merged, [&](const auto& old) { return old.first == field.first; });
    merged.push_back(field);
  }
  return merged;
}

}  // namespace

KernelPtr bind_record(const Type& type) {
  return make_kernel({.propagates_null = false}, [type](const KernelCall& call) {
    const MutableVectorPtr result = make_flat(type, call.size);
    for (const VectorPtr& field : call.arguments) result->children.push_back(flatten(field, call.rows));
    return result;
  });
}

BoundFunction bind_field(const Type& record, const std::string& name) {
  if (record.id() == TypeId::Any) {
    const auto resolve = [name](std::span<const Type> types) { return bind_field(types[0], name).kernel; };
    return {make_dynamic_kernel(TypeId::Any, {.fallible = true}, resolve), TypeId::Any};
  }
  if (record.is_temporal()) return bind_temporal_field(record.id(), name);
  if (record.id() == TypeId::Map) {
    const BoundFunction lookup = bind_lookup(std::array<Type, 2>{record, TypeId::String});
    const auto read = [kernel = lookup.kernel, name](const KernelCall& call) {
      const std::array arguments{call.arguments[0], make_constant(TypeId::String, name, call.size)};
      return kernel->apply(call.with(arguments, call.rows));
    };
    return {make_kernel({}, read), lookup.type};
  }
  if (record.id() != TypeId::Record && record.id() != TypeId::Null) {
    throw Error(status::invalid_value_type,
                fmt::format("a value of type {} has no field '{}'", record.to_string(), name));
  }
  const auto found = std::ranges::find(record.fields(), name, &Field::name);
  if (found == record.fields().end()) return {make_constant_kernel(TypeId::Null, {}), TypeId::Null};
  return bind_child(record, static_cast<std::size_t>(found - record.fields().begin()));
}

BoundFunction bind_child(const Type& type, std::size_t field) {
  return {make_kernel({}, [field](const KernelCall& call) { return read_field(call, field); }),
          type.fields()[field].type};
}

void add_record_functions(Library& library) {
  constexpr TypeId record = TypeId::Record;
  constexpr TypeId map = TypeId::Map;
  constexpr TypeId any = TypeId::Any;
  const Type any_list = Type::list(any);
  library.add("element", {},
              {{.parameters = {record, TypeId::String}, .result = any, .bind = bind_named_field},
               {.parameters = {map, any}, .result = any, .bind = bind_lookup}});
  library.add("cardinality", {}, {{.parameters = {record}, .result = TypeId::Int64, .bind = bind_field_count}});
  library.add("keys", "The names of the fields, the sorted names of the properties, or the keys of a map.",
              {{.parameters = {record}, .result = Type::list(TypeId::String), .bind = bind_field_names},
               {.parameters = {map}, .result = any_list, .bind = bind_map_part<0>}});
  library.describe("keys", "keys(NODE | EDGE) -> LIST<STRING>", {});
  library.add_alias("map_keys", "keys");
  library.add_alias("property_names", "keys");
  library.add("properties", "The properties of a node or an edge, as a record. Other arguments stay as they are.",
              {{.parameters = {record}, .result = any, .bind = bind_unchanged},
               {.parameters = {map}, .result = any, .bind = bind_unchanged}});
  library.describe("properties", "properties(NODE | EDGE) -> ANY", {});
  library.add("record_merge", "The fields of both records. Those of the second win.",
              {{.parameters = {record, record}, .result = any, .kernel = make_value_kernel(any, {}, merge_records)}});
  library.add("map", "A map from a list of keys and a list of values. Also `MAP {key: value, ...}`.",
              {{.parameters = {TypeId::List, TypeId::List}, .result = Type::map(any, any), .bind = bind_map}});
  library.add("map_values", "The values of a map.",
              {{.parameters = {map}, .result = any_list, .bind = bind_map_part<1>}});
  library.add("map_entries", "A record of `key` and `value` for each entry.",
              {{.parameters = {map}, .result = any_list, .bind = bind_map_entries}});
  library.describe("map_contains", "map_contains(MAP, ANY) -> BOOL", "Whether the map has the key.");
}

}  // namespace sheaf

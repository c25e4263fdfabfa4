#include "function/records.h"

#include <fmt/format.h>

#include <algorithm>

#include "function/dynamic.h"
#include "vector/builder.h"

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
  if (record.id() != TypeId::Record && record.id() != TypeId::Null) {
    throw Error(status::invalid_value_type,
                fmt::format("a value of type {} has no field '{}'", record.to_string(), name));
  }
  const auto found = std::ranges::find(record.fields(), name, &Field::name);
  if (found == record.fields().end()) return {make_constant_kernel(TypeId::Null, {}), TypeId::Null};
  const auto field = static_cast<std::size_t>(found - record.fields().begin());
  return {make_kernel({}, [field](const KernelCall& call) { return read_field(call, field); }), found->type};
}

}  // namespace sheaf

#include "vector/vector.h"

#include <cstring>

#include "vector/builder.h"
#include "vector/decimal.h"
#include "vector/element_labels.h"

namespace sheaf {
namespace {

MutableVectorPtr make_vector(Type type, Encoding encoding, Row size) {
  auto vector = std::allocate_shared<Vector>(BudgetAllocator<Vector>());
  vector->type = std::move(type);
  vector->encoding = encoding;
  vector->size = size;
  return vector;
}

MutableVectorPtr wrap(VectorPtr base, Encoding encoding, Row size) {
  auto vector = make_vector(base->type, encoding, size);
  vector->ascii = base->ascii;
  vector->children.push_back(std::move(base));
  return vector;
}

/// Copies rows of a flat vector. `each(copy)` calls `copy(to, from)` for every row to be filled.
template <class Each>
VectorPtr copy_rows(const Vector& base, Row size, const Each& each) {
  auto result = make_flat(base.type, size);
  result->ascii = base.ascii;
  result->heap = base.heap;
  const auto copy_values = [&]<class T>(T /*tag*/) {
    T* __restrict out = result->data<T>();
    const T* __restrict in = base.data<T>();
    each([out, in](std::size_t to, std::size_t from) { std::memcpy(out + to, in + from, sizeof(T)); });
  };
  switch (value_width(base.type.id())) {
    case 1:
      copy_values(std::uint8_t{});
      break;
    case 4:
      copy_values(std::uint32_t{});
      break;
    case 8:
      copy_values(std::uint64_t{});
      break;
    case sizeof(StringView):
      copy_values(StringView{});
      break;
    default:
      break;
  }
  if (base.validity && base.type.id() != TypeId::Null) {
    std::uint64_t* out = result->mutable_valid_bits();
    each([out, in = base.valid_bits()](std::size_t to, std::size_t from) {
      if (!test_bit(in, from)) clear_bit(out, to);
    });
  }
  const bool child_per_field = !has_list_layout(base.type.id()) && base.type.id() != TypeId::Any;
  for (const VectorPtr& child : base.children) {
    result->children.push_back(child_per_field ? copy_rows(*child, size, each) : child);
  }
  return result;
}

VectorPtr gather_flat(const Vector& base, std::span<const Row> rows) {
  return copy_rows(base, static_cast<Row>(rows.size()), [rows](const auto& copy) {
    for (std::size_t i = 0; i < rows.size(); ++i) copy(i, rows[i]);
  });
}

/// Rows of a flat vector from `offset` on. Only the validity bits are copied.
VectorPtr slice_flat(const Vector& base, Row offset, Row size) {
  auto result = make_flat(base.type, size, base.values.from_byte(offset * value_width(base.type.id())));
  result->ascii = base.ascii;
  result->heap = base.heap;
  if (base.validity) {
    std::uint64_t* bits = result->mutable_valid_bits();
    for (Row row = 0; row < size; ++row) {
      if (base.is_null(offset + row)) clear_bit(bits, row);
    }
  }
  const bool child_per_field = !has_list_layout(base.type.id()) && base.type.id() != TypeId::Any;
  for (const VectorPtr& child : base.children) {
    result->children.push_back(child_per_field ? slice_flat(*child, offset, size) : child);
  }
  return result;
}

/// Follows `indices`, which name rows of `vector` for `rows`, down to a flat base.
Decoded resolve(VectorPtr vector, Buffer indices, Row size, const Selection& rows) {
  const auto remap = [&](auto step) {
    Buffer next = Buffer::of<Row>(size);
    rows.for_each([out = next.as<Row>(), in = indices.as<Row>(), step](std::size_t row) { out[row] = step(in[row]); });
    indices = std::move(next);
  };
  for (;; vector = vector->children[0]) {
    switch (vector->encoding) {
      case Encoding::Flat:
        return {.base = std::move(vector), .indices = std::move(indices)};
      case Encoding::Concat:
        return {.base = flatten(vector), .indices = std::move(indices)};
      case Encoding::Constant:
        return {.base = vector->children[0], .indices = {}, .constant = true};
      case Encoding::Dictionary:
        remap([inner = vector->data<Row>()](Row row) { return inner[row]; });
        break;
      case Encoding::Slice:
        remap([offset = vector->offset](Row row) { return row + offset; });
        break;
    }
  }
}

Value element_at(const Vector& flat, Row row) {
  Element element;
  element.is_edge = flat.type.id() == TypeId::Edge;
  element.id = flat.data<ElementId>()[row];
  if (!flat.type.is_loaded_element()) return element;
  if (element.is_edge) {
    element.source = flat.children[0]->data<ElementId>()[row];
    element.destination = flat.children[1]->data<ElementId>()[row];
  }
  const ElementKind& kind = flat.type.kinds()[table_of(element.id)];
  element.undirected = kind.undirected;
  if (has_own_labels(flat.type)) {
    const Value labels = value_at(*flat.children.back(), row);
    for (const Value& label : labels.as<List>()) element.labels.push_back(label.as<std::string>());
  } else {
    element.labels = kind.labels;
  }
  for (const std::uint32_t field : kind.fields) {
    Value value = value_at(*flat.children[field], row);
    if (!value.is_null()) element.properties.emplace_back(flat.type.fields()[field].name, std::move(value));
  }
  return element;
}

Value flat_value_at(const Vector& flat, Row row) {
  if (flat.is_null(row)) return {};
  switch (flat.type.id()) {
    case TypeId::Null:
      return {};
    case TypeId::Bool:
      return flat.data<std::uint8_t>()[row] != 0;
    case TypeId::Int64:
      return flat.data<std::int64_t>()[row];
    case TypeId::Float64:
      return flat.data<double>()[row];
    case TypeId::String:
      return flat.data<StringView>()[row].view();
    case TypeId::Date:
      return Date{flat.data<std::int32_t>()[row]};
    case TypeId::Decimal:
      return unpack_decimal(flat.data<StringView>()[row].view(), flat.type);
    case TypeId::Bytes:
      return Bytes{std::string(flat.data<StringView>()[row].view())};
    case TypeId::LocalDateTime:
    case TypeId::ZonedDateTime:
    case TypeId::LocalTime:
    case TypeId::ZonedTime:
    case TypeId::Duration:
    case TypeId::MonthDuration:
      return value_of_word(flat.type.id(), flat.data<std::int64_t>()[row], flat.zone_offset(row));
    case TypeId::Map: {
      const ListRef ref = flat.data<ListRef>()[row];
      const std::vector<VectorPtr>& parts = flat.children[0]->children;
      Map map;
      for (Row at = ref.offset; at < ref.offset + ref.size; ++at) {
        map.emplace_back(value_at(*parts[0], at), value_at(*parts[1], at));
      }
      return map;
    }
    case TypeId::Path:
      return Path{.nodes = value_at(*flat.children[0], row).as<List>(),
                  .edges = value_at(*flat.children[1], row).as<List>()};
    case TypeId::List: {
      const ListRef ref = flat.data<ListRef>()[row];
      List list;
      list.reserve(ref.size);
      for (Row i = 0; i < ref.size; ++i) list.push_back(value_at(*flat.children[0], ref.offset + i));
      return list;
    }
    case TypeId::Record: {
      Record record;
      for (const Field& field : flat.type.fields()) {
        record.emplace_back(field.name, value_at(*flat.children[record.size()], row));
      }
      return record;
    }
    case TypeId::Any: {
      const AnyRef ref = flat.data<AnyRef>()[row];
      return value_at(*flat.children[ref.child], ref.row);
    }
    case TypeId::Node:
    case TypeId::Edge:
      return element_at(flat, row);
  }
  fail_internally("unknown type");
}

}  // namespace

std::uint64_t* Vector::mutable_valid_bits() {
  if (!validity) {
    validity = Buffer::of<std::uint64_t>(bitmap_words(size));
    std::memset(validity.as<char>(), 0xFF, bitmap_words(size) * sizeof(std::uint64_t));
  }
  return validity.as<std::uint64_t>();
}

void Vector::add_zone_offsets() {
  children.push_back(make_flat(TypeId::Int64, size, Buffer::of_zeros<std::int64_t>(size)));
}

std::size_t value_width(TypeId id) {
  switch (id) {
    case TypeId::Null:
    case TypeId::Record:
    case TypeId::Path:
      return 0;
    case TypeId::Bool:
      return 1;
    case TypeId::Date:
      return 4;
    case TypeId::Decimal:
    case TypeId::String:
    case TypeId::Bytes:
      return sizeof(StringView);
    default:
      return 8;
  }
}

MutableVectorPtr make_flat(Type type, Row size) {
  const std::size_t width = value_width(type.id());
  return make_flat(std::move(type), size, width == 0 ? Buffer() : Buffer::of_bytes(width * size));
}

MutableVectorPtr make_flat(Type type, Row size, Buffer values) {
  auto vector = make_vector(std::move(type), Encoding::Flat, size);
  vector->values = std::move(values);
  if (vector->type.id() == TypeId::Null) vector->validity = Buffer::of_zeros<std::uint64_t>(bitmap_words(size));
  return vector;
}

VectorPtr make_constant(const Type& type, const Value& value, Row size) {
  VectorBuilder builder(type);
  builder.append(value);
  return wrap(builder.finish(), Encoding::Constant, size);
}

VectorPtr make_constant(const VectorPtr& single, Row size) {
  const Decoded decoded = decode(single, Selection::all(1));
  const Row row = decoded.index(0);
  return wrap(row == 0 ? decoded.base : gather_flat(*decoded.base, {&row, 1}), Encoding::Constant, size);
}

VectorPtr make_dictionary(VectorPtr base, Buffer indices, Row size) {
  auto vector = wrap(std::move(base), Encoding::Dictionary, size);
  vector->values = std::move(indices);
  return vector;
}

VectorPtr make_slice(VectorPtr base, Row offset, Row size) {
  if (offset == 0 && size == base->size) return base;
  auto vector = wrap(std::move(base), Encoding::Slice, size);
  vector->offset = offset;
  return vector;
}

VectorPtr make_concat(Type type, std::vector<VectorPtr> parts) {
  if (parts.size() == 1 && parts[0]->type == type) return parts[0];
  std::uint64_t size = 0;
  for (const VectorPtr& part : parts) size += part->size;
  check(size == static_cast<Row>(size), "too many rows for one vector");
  auto vector = make_vector(std::move(type), Encoding::Concat, static_cast<Row>(size));
  vector->children = std::move(parts);
  return vector;
}

Decoded decode(const VectorPtr& vector, const Selection& rows) {
  switch (vector->encoding) {
    case Encoding::Flat:
      return {.base = vector, .indices = {}};
    case Encoding::Constant:
      return {.base = vector->children[0], .indices = {}, .constant = true};
    case Encoding::Dictionary:
      return resolve(vector->children[0], vector->values, vector->size, rows);
    case Encoding::Slice: {
      const VectorPtr& base = vector->children[0];
      if (base->encoding == Encoding::Flat)
        return {.base = slice_flat(*base, vector->offset, vector->size), .indices = {}};
      return resolve(base, Selection::range(vector->offset, vector->offset + vector->size).to_buffer(), vector->size,
                     rows);
    }
    case Encoding::Concat: {
      VectorBuilder builder(vector->type);
      for (const VectorPtr& part : vector->children) builder.append(part, Selection::all(part->size));
      return {.base = builder.finish(), .indices = {}};
    }
  }
  fail_internally("unknown encoding");
}

VectorPtr flatten(const VectorPtr& vector, const Selection& rows) {
  if (vector->encoding == Encoding::Flat) return vector;
  const Decoded decoded = decode(vector, rows);
  if (decoded.is_flat() || (decoded.constant && vector->size == 1 && decoded.base->size == 1)) return decoded.base;
  if (decoded.constant) {
    return copy_rows(*decoded.base, vector->size,
                     [&](const auto& copy) { rows.for_each([copy](std::size_t row) { copy(row, 0); }); });
  }
  return copy_rows(*decoded.base, vector->size, [&](const auto& copy) {
    rows.for_each([copy, indices = decoded.indices.as<Row>()](std::size_t row) { copy(row, indices[row]); });
  });
}

VectorPtr gather(const VectorPtr& vector, std::span<const Row> rows) {
  if (vector->encoding == Encoding::Flat) return gather_flat(*vector, rows);
  const auto size = static_cast<Row>(rows.size());
  return flatten(make_dictionary(vector, Buffer::borrow(rows.data(), nullptr), size));
}

VectorPtr compact(const VectorPtr& vector, const Selection& rows) {
  const Decoded decoded = decode(vector, rows);
  if (decoded.constant) return wrap(decoded.base, Encoding::Constant, rows.size());
  const bool whole = rows.is_dense() && rows.size() == vector->size;
  if (decoded.is_flat()) {
    return whole ? decoded.base : gather_flat(*decoded.base, {rows.to_buffer().as<Row>(), rows.size()});
  }
  Buffer indices = decoded.indices;
  if (!whole) {
    indices = Buffer::of<Row>(rows.size());
    rows.for_each(
        [out = indices.as<Row>(), in = decoded.indices.as<Row>()](std::size_t row) mutable { *out++ = in[row]; });
  }
  const bool repeats_values = decoded.base->size <= rows.size() && !vector->type.is_nested();
  if (decoded.base->recurring || repeats_values) return make_dictionary(decoded.base, std::move(indices), rows.size());
  return gather_flat(*decoded.base, {indices.as<Row>(), rows.size()});
}

Selection not_null(const VectorPtr& vector, const Selection& rows) {
  const Vector* base = vector.get();
  while (base->encoding != Encoding::Flat && base->encoding != Encoding::Concat) base = base->children[0].get();
  if (base->encoding == Encoding::Flat && !base->validity) return rows;
  const Decoded decoded = decode(vector, rows);
  if (!decoded.may_have_nulls()) return rows;
  if (decoded.constant) return decoded.is_null(0) ? Selection() : rows;
  const std::uint64_t* bits = decoded.base->valid_bits();
  if (decoded.is_flat()) return rows.filter([bits](std::size_t row) { return test_bit(bits, row); });
  return rows.filter(
      [bits, indices = decoded.indices.as<Row>()](std::size_t row) { return test_bit(bits, indices[row]); });
}

std::int64_t word_of(const Value& value) {
  switch (value.type_id()) {
    case TypeId::Bool:
      return value.as<bool>() ? 1 : 0;
    case TypeId::Int64:
      return value.as<std::int64_t>();
    case TypeId::Date:
      return value.as<Date>().days;
    case TypeId::LocalDateTime:
      return value.as<LocalDateTime>().micros;
    case TypeId::ZonedDateTime:
      return value.as<ZonedDateTime>().micros;
    case TypeId::LocalTime:
      return value.as<LocalTime>().micros;
    case TypeId::ZonedTime:
      return value.as<ZonedTime>().micros;
    case TypeId::Duration:
      return value.as<Duration>().micros;
    case TypeId::MonthDuration:
      return value.as<MonthDuration>().months;
    default:
      return static_cast<std::int64_t>(value.as<Element>().id);
  }
}

Value value_of_word(TypeId id, std::int64_t word, std::int32_t zone_offset) {
  switch (id) {
    case TypeId::Bool:
      return word != 0;
    case TypeId::Int64:
      return word;
    case TypeId::Date:
      return Date{static_cast<std::int32_t>(word)};
    case TypeId::LocalDateTime:
      return LocalDateTime{word};
    case TypeId::ZonedDateTime:
      return ZonedDateTime{word, zone_offset};
    case TypeId::LocalTime:
      return LocalTime{word};
    case TypeId::ZonedTime:
      return ZonedTime{word, zone_offset};
    case TypeId::Duration:
      return Duration{word};
    case TypeId::MonthDuration:
      return MonthDuration{word};
    default:
      fail_internally("not a type that is one word");
  }
}

Value value_at(const Vector& vector, Row row) {
  switch (vector.encoding) {
    case Encoding::Flat:
      return flat_value_at(vector, row);
    case Encoding::Constant:
      return value_at(*vector.children[0], 0);
    case Encoding::Dictionary:
      return value_at(*vector.children[0], vector.data<Row>()[row]);
    case Encoding::Slice:
      return value_at(*vector.children[0], vector.offset + row);
    case Encoding::Concat:
      for (const VectorPtr& part : vector.children) {
        if (row < part->size) return value_at(*part, row);
        row -= part->size;
      }
  }
  fail_internally("row outside the vector");
}

}  // namespace sheaf

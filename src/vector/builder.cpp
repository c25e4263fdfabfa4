#include "vector/builder.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "vector/conversion.h"
#include "vector/decimal.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

/// Counts the levels within an ANY while a builder goes through them. The binder bounds the depth of types, so a value
/// can only outgrow it by being put into an ANY, which always copies it here.
class Nesting {
 public:
  explicit Nesting(const Type& type) : before_(levels) {
    if (type.id() == TypeId::Any) {
      levels = std::max(levels, 1U);
    } else if (levels > 0 && (has_list_layout(type.id()) || type.id() == TypeId::Record)) {
      if (levels > most) throw Error(status::limit_exceeded, "a value can have at most 128 levels of nesting");
      ++levels;
    }
  }
  ~Nesting() { levels = before_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  static constexpr unsigned most = 128;
  static inline thread_local unsigned levels = 0;
  unsigned before_;
};

std::optional<std::size_t> find_field(const Type& type, std::string_view name) {
  const auto fields = type.fields();
  const auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) return std::nullopt;
  return found - fields.begin();
}

/// Calls `run(rows, key)` for each run of `rows` in which `key_of` stays the same.
template <class KeyOf, class Run>
void for_each_run(std::span<const Row> rows, KeyOf key_of, Run run) {
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const auto key = key_of(rows[begin]);
    while (end < rows.size() && key_of(rows[end]) == key) ++end;
    run(rows.subspan(begin, end - begin), key);
  }
}

/// For two types of the Decimal family.
Type common_exact_type(const Type& left, const Type& right) {
  if (left.is_integer() != right.is_integer()) return TypeId::Any;
  const TypeLimits& first = left.limits();
  const TypeLimits& second = right.limits();
  if (left.is_integer()) {
    const bool is_unsigned = first.is_unsigned && second.is_unsigned;
    const auto bits = [&](const TypeLimits& own) { return own.bits * (own.is_unsigned && !is_unsigned ? 2U : 1U); };
    const unsigned widest = std::max(bits(first), bits(second));
    return widest <= 256 ? Type::integer(widest, is_unsigned) : TypeId::Any;
  }
  const unsigned scale = std::max(first.scale, second.scale);
  const unsigned digits = std::max(whole_digits(left), whole_digits(right)) + scale;
  return digits <= TypeLimits::most_digits ? Type::decimal(digits, scale) : TypeId::Any;
}

}  // namespace

VectorBuilder::VectorBuilder(Type type) : type_(std::move(type)) {
  const Nesting nesting(type_);
  if (has_list_layout(type_.id())) children_.emplace_back(type_.element());
  for (const Field& field : type_.fields()) children_.emplace_back(field.type);
}

template <class T>
T* VectorBuilder::grow(std::size_t count) {
  const std::size_t size = size_ + count;
  if (size >= std::numeric_limits<Row>::max()) {
    throw Error(status::limit_exceeded, "a column or its lists may hold at most 4,294,967,294 values");
  }
  const std::size_t width = value_width(type_.id());
  const std::size_t words = ((size * width) + Buffer::padding) / sizeof(std::uint64_t) + 1;
  if (words > words_.size()) words_.resize(std::max(words, words_.size() * 2));
  if (!validity_.empty()) validity_.resize(bitmap_words(size), ~std::uint64_t{0});
  return reinterpret_cast<T*>(reinterpret_cast<char*>(words_.data()) + (std::exchange(size_, size) * width));
}

void VectorBuilder::mark_null(Row row) {
  validity_.resize(bitmap_words(size_), ~std::uint64_t{0});
  clear_bit(validity_.data(), row);
}

void VectorBuilder::append_nulls(Row count) {
  std::memset(grow<char>(count), 0, count * value_width(type_.id()));
  for (Row row = size_ - count; row < size_; ++row) mark_null(row);
  for (std::size_t field = 0; field < type_.fields().size(); ++field) children_[field].append_nulls(count);
  if (is_zoned(type_.id()) && !children_.empty()) zone_offsets(size_);
}

/// The offsets, filled up with 0 to `rows`.
VectorBuilder& VectorBuilder::zone_offsets(Row rows) {
  if (children_.empty()) children_.emplace_back(TypeId::Int64);
  const Row missing = rows - children_[0].size();
  std::fill_n(children_[0].grow<std::int64_t>(missing), missing, 0);
  return children_[0];
}

/// For the rows that were appended last.
void VectorBuilder::append_zone_offsets(const Vector& flat, std::span<const Row> rows) {
  if (flat.children.empty() && children_.empty()) return;
  auto* out = zone_offsets(size_ - static_cast<Row>(rows.size())).grow<std::int64_t>(rows.size());
  std::ranges::transform(rows, out, [&](Row row) { return flat.is_null(row) ? 0 : flat.zone_offset(row); });
}

std::uint32_t VectorBuilder::alternative(const Type& type) {
  const auto found = std::ranges::find(children_, type, &VectorBuilder::type_);
  if (found != children_.end()) return static_cast<std::uint32_t>(found - children_.begin());
  children_.emplace_back(type);
  return static_cast<std::uint32_t>(children_.size() - 1);
}

void VectorBuilder::append(const Value& value) {
  if (value.is_null()) return append_nulls(1);
  check(type_.id() == TypeId::Any || (type_.id() == value.type_id() && !type_.is_loaded_element()),
        "a value does not fit its vector");
  const Nesting nesting(type_);
  switch (type_.id()) {
    case TypeId::Null:
      break;
    case TypeId::Bool:
      *grow<std::uint8_t>(1) = value.as<bool>() ? 1 : 0;
      break;
    case TypeId::Int64:
      *grow<std::int64_t>(1) = value.as<std::int64_t>();
      break;
    case TypeId::Float64:
      *grow<double>(1) = value.as<double>();
      break;
    case TypeId::String:
      ascii_ = ascii_ && is_ascii(value.as<std::string>());
      *grow<StringView>(1) = heap_.add(value.as<std::string>());
      break;
    case TypeId::Date:
      *grow<std::int32_t>(1) = value.as<Date>().days;
      break;
    case TypeId::Decimal:
      *grow<StringView>(1) = heap_.add(pack_decimal(value.as<Decimal>()));
      break;
    case TypeId::Bytes:
      *grow<StringView>(1) = heap_.add(value.as<Bytes>().data);
      break;
    case TypeId::LocalDateTime:
    case TypeId::ZonedDateTime:
    case TypeId::LocalTime:
    case TypeId::ZonedTime:
    case TypeId::Duration:
    case TypeId::MonthDuration:
      *grow<std::int64_t>(1) = word_of(value);
      if (const std::int32_t offset = zone_offset_of(value); offset != 0 || !children_.empty()) {
        zone_offsets(size_ - 1).append(offset);
      }
      break;
    case TypeId::Map:
      *grow<ListRef>(1) = {.offset = children_[0].size(), .size = static_cast<Row>(value.as<Map>().size())};
      children_[0].grow<char>(value.as<Map>().size());
      for (const auto& [key, member] : value.as<Map>()) {
        children_[0].children_[0].append(key);
        children_[0].children_[1].append(member);
      }
      break;
    case TypeId::Path:
      grow<char>(1);
      children_[0].append(value.as<Path>().nodes);
      children_[1].append(value.as<Path>().edges);
      break;
    case TypeId::List:
      *grow<ListRef>(1) = {.offset = children_[0].size(), .size = static_cast<Row>(value.as<List>().size())};
      for (const Value& item : value.as<List>()) children_[0].append(item);
      break;
    case TypeId::Record:
      grow<char>(1);
      for (std::size_t field = 0; field < children_.size(); ++field) {
        const auto& record = value.as<Record>();
        const auto found = std::ranges::find(record, type_.fields()[field].name, &Record::value_type::first);
        children_[field].append(found != record.end() ? found->second : Value());
      }
      break;
    case TypeId::Any: {
      const std::uint32_t child = alternative(value.type());
      *grow<AnyRef>(1) = {.child = child, .row = children_[child].size()};
      children_[child].append(value);
      break;
    }
    case TypeId::Node:
    case TypeId::Edge:
      *grow<ElementId>(1) = value.as<Element>().id;
      break;
  }
}

void VectorBuilder::append(const VectorPtr& vector, const Selection& rows) {
  append(vector, {rows.to_buffer().as<Row>(), rows.size()});
}

void VectorBuilder::append(const VectorPtr& vector, std::span<const Row> rows) {
  if (rows.empty()) return;
  if (vector->encoding == Encoding::Flat) return append_flat(vector, rows);
  const auto count = static_cast<Row>(rows.size());
  const Decoded decoded =
      decode(make_dictionary(vector, Buffer::borrow(rows.data(), nullptr), count), Selection::all(count));
  const Buffer indices = decoded.constant ? Buffer::of_zeros<Row>(count) : decoded.indices;
  append_flat(decoded.base, {indices.as<Row>(), count});
}

void VectorBuilder::append_flat(const VectorPtr& flat, std::span<const Row> rows) {
  const TypeId id = flat->type.id();
  check(id == type_.id() || id == TypeId::Null || type_.id() == TypeId::Any, "a vector does not fit its builder");
  const Row first = size_;
  if (id == type_.id() && id != TypeId::Null && !type_.is_nested()) {
    dispatch_primitive(id, [&]<class T>(T /*tag*/) {
      T* out = grow<T>(rows.size());
      const T* in = flat->data<T>();
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if constexpr (std::same_as<T, StringView>) {
          const StringView& text = in[rows[i]];
          out[i] = flat->is_null(rows[i]) ? StringView{} : text.is_inline() ? text : heap_.add(text.view());
        } else {
          out[i] = in[rows[i]];
        }
      }
    });
    ascii_ = ascii_ && flat->ascii;
    if (is_zoned(id)) append_zone_offsets(*flat, rows);
    for (std::size_t i = 0; flat->validity && i < rows.size(); ++i) {
      if (flat->is_null(rows[i])) mark_null(first + static_cast<Row>(i));
    }
    return;
  }

  constexpr std::uint32_t null_run = std::numeric_limits<std::uint32_t>::max();
  const auto child_of = [&](Row row) {
    if (flat->is_null(row)) return null_run;
    return id == TypeId::Any ? flat->data<AnyRef>()[row].child : 0;
  };
  Array<Row> inner;
  for_each_run(rows, child_of, [&](std::span<const Row> run, std::uint32_t from) {
    if (from == null_run) return append_nulls(static_cast<Row>(run.size()));
    if (id == TypeId::Any) {
      inner.resize(run.size());
      std::ranges::transform(run, inner.begin(), [&](Row row) { return flat->data<AnyRef>()[row].row; });
      return append_flat(flat->children[from], inner);
    }
    const Nesting nesting(type_);
    if (type_.id() != TypeId::Any) return has_list_layout(id) ? append_lists(*flat, run) : append_fields(*flat, run);
    const std::uint32_t child = alternative(flat->type);
    auto* out = grow<AnyRef>(run.size());
    for (Row i = 0; i < run.size(); ++i) out[i] = {.child = child, .row = children_[child].size() + i};
    children_[child].append_flat(flat, run);
  });
}

void VectorBuilder::append_lists(const Vector& flat, std::span<const Row> rows) {
  auto* out = grow<ListRef>(rows.size());
  Array<Row> items;
  for (const Row row : rows) {
    const ListRef list = flat.data<ListRef>()[row];
    *out++ = {.offset = static_cast<Row>(children_[0].size() + items.size()), .size = list.size};
    items.resize(items.size() + list.size);
    std::iota(items.end() - list.size, items.end(), list.offset);
  }
  if (!items.empty()) children_[0].append(flat.children[0], items);
}

void VectorBuilder::append_fields(const Vector& flat, std::span<const Row> rows) {
  auto* ids = grow<ElementId>(rows.size());
  if (type_.is_element()) std::ranges::transform(rows, ids, [&](Row row) { return flat.data<ElementId>()[row]; });
  const bool same_fields = flat.type == type_;
  for (std::size_t field = 0; field < children_.size(); ++field) {
    if (const auto from = same_fields ? field : find_field(flat.type, type_.fields()[field].name)) {
      children_[field].append(flat.children[*from], rows);
    } else {
      children_[field].append_nulls(static_cast<Row>(rows.size()));
    }
  }
}

MutableVectorPtr VectorBuilder::describe() const {
  auto vector = make_flat(type_, size_, {});
  vector->ascii = ascii_ && type_.id() == TypeId::String;
  vector->heap = heap_.blocks();
  return vector;
}

VectorPtr VectorBuilder::peek() const {
  auto vector = describe();
  vector->values = Buffer::borrow(words_.data(), nullptr);
  if (!validity_.empty()) vector->validity = Buffer::borrow(validity_.data(), nullptr);
  for (const VectorBuilder& child : children_) vector->children.push_back(child.peek());
  return vector;
}

VectorPtr VectorBuilder::finish() {
  grow<char>(0);
  auto vector = describe();
  vector->values = Buffer::adopt(std::move(words_));
  if (!validity_.empty()) vector->validity = Buffer::adopt(std::move(validity_));
  for (VectorBuilder& child : children_) vector->children.push_back(child.finish());
  words_.clear();
  validity_.clear();
  if (type_.id() == TypeId::Any || is_zoned(type_.id())) children_.clear();
  heap_ = {};
  size_ = 0;
  ascii_ = true;
  return vector;
}

Type common_type(const Type& left, const Type& right) {
  if (left == right) return left;
  if (right.id() == TypeId::Null) return left.with_not_null(false);
  if (left.id() == TypeId::Null) return right.with_not_null(false);
  if (left.id() != right.id()) return TypeId::Any;
  if (left.id() == TypeId::Decimal) return common_exact_type(left, right);
  if (left.id() == TypeId::List) return Type::list(common_type(left.element(), right.element()));
  if (left.id() == TypeId::Map) {
    const Type entry = common_type(left.element(), right.element());
    return Type::map(entry.fields()[0].type, entry.fields()[1].type);
  }
  if (left.id() != TypeId::Record) {
    return left.unconstrained() == right.unconstrained() ? left.unconstrained() : TypeId::Any;
  }
  if (left.fields().size() != right.fields().size()) return TypeId::Any;
  std::vector<Field> fields;
  for (const Field& field : left.fields()) {
    const auto other = find_field(right, field.name);
    if (!other) return TypeId::Any;
    fields.push_back({.name = field.name, .type = common_type(field.type, right.fields()[*other].type)});
  }
  return Type::record(std::move(fields));
}

VectorPtr widen(const VectorPtr& vector, const Selection& rows, const Type& type) {
  if (vector->type == type) return vector;
  if (vector->type.id() == TypeId::Null) return make_constant(type, {}, vector->size);
  if (vector->encoding == Encoding::Constant) {
    return make_constant(widen(vector->children[0], Selection::all(1), type), vector->size);
  }
  if (vector->type.id() == type.id() && !type.is_nested() && !vector->type.is_nested()) {
    auto retyped = std::allocate_shared<Vector>(BudgetAllocator<Vector>(), *flatten(vector, rows));
    retyped->type = type;
    retyped->recurring = false;
    return retyped;
  }
  const Piece piece{.rows = rows, .vector = vector};
  return assemble(type, vector->size, {&piece, 1});
}

VectorPtr assemble(const Type& type, Row size, std::span<const Piece> pieces) {
  std::size_t covered = 0;
  for (const Piece& piece : pieces) covered += piece.rows.size();

  if (type.is_nested() || type.id() == TypeId::Null) {
    VectorBuilder builder(type);
    builder.append_nulls(covered < size ? 1 : 0);
    const Buffer indices = Buffer::of_zeros<Row>(size);
    for (const Piece& piece : pieces) {
      piece.rows.for_each(
          [out = indices.as<Row>(), next = builder.size()](std::size_t row) mutable { out[row] = next++; });
      builder.append(piece.vector, piece.rows);
    }
    return gather(builder.finish(), {indices.as<Row>(), size});
  }

  auto result = make_flat(type, size);
  result->ascii = type.id() == TypeId::String;
  if (covered < size) result->validity = Buffer::of_zeros<std::uint64_t>(bitmap_words(size));
  for (const Piece& piece : pieces) {
    if (piece.rows.empty()) continue;
    const Selection present = not_null(piece.vector, piece.rows);
    if (covered < size) {
      present.for_each([bits = result->mutable_valid_bits()](std::size_t row) { set_bit(bits, row); });
    } else if (present.size() < piece.rows.size()) {
      piece.rows.without(present).for_each([&](std::size_t row) { result->set_null(row); });
    }
    if (present.empty()) continue;
    const Decoded from = decode(piece.vector, present);
    check(from.base->type.id() == type.id(), "a piece does not fit its vector");
    result->ascii = result->ascii && from.base->ascii;
    result->heap.insert(result->heap.end(), from.base->heap.begin(), from.base->heap.end());
    if (is_zoned(type.id()) && !from.base->children.empty()) {
      present.for_each([&](std::size_t row) { result->set_zone_offset(row, from.base->zone_offset(from.index(row))); });
    }
    dispatch_primitive(type.id(), [&]<class T>(T /*tag*/) {
      T* __restrict out = result->data<T>();
      const T* __restrict in = from.base->data<T>();
      if (from.constant) {
        present.for_each([out, value = in[0]](std::size_t row) { out[row] = value; });
      } else if (const Row* indices = from.indices.as<Row>()) {
        present.for_each([=](std::size_t row) { out[row] = in[indices[row]]; });
      } else {
        present.for_each([=](std::size_t row) { out[row] = in[row]; });
      }
    });
  }
  return result;
}

}  // namespace sheaf

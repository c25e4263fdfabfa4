#include "store/cell.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "store/byte_codec.h"
#include "vector/builder.h"
#include "vector/decimal.h"
#include "vector/exact_number.h"
#include "vector/order.h"

namespace sheaf {
namespace {

template <class T>
Cell cell_of(TypeId type, const T& value) {
  if constexpr (std::same_as<T, StringView>) {
    return Cell::of_bytes(type, value.view());
  } else if constexpr (std::same_as<T, double>) {
    return {.type = type, .size = 0, .bits = std::bit_cast<std::uint64_t>(value)};
  } else {
    return {.type = type, .size = 0, .bits = static_cast<std::uint64_t>(std::int64_t{value})};
  }
}

/// Gives a cell of a flat vector's row what its value alone does not say.
void complete(Cell& cell, const Vector& flat, Row row) {
  if (cell.type == TypeId::Decimal)
    cell.scale = flat.type.is_integer() ? Cell::integer_scale : flat.type.limits().scale;
  if (is_zoned(cell.type)) cell.size = static_cast<std::uint32_t>(flat.zone_offset(row));
}

template <class T>
T from_cell(const Cell& cell) {
  if constexpr (std::same_as<T, StringView>) {
    return StringView(cell.bytes());
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<double>(cell.bits);
  } else {
    return static_cast<T>(cell.bits);
  }
}

bool is_scalar(const Type& type) { return type.id() != TypeId::Null && !type.is_nested() && !type.is_element(); }

}  // namespace

Value Cell::value() const {
  switch (type) {
    case TypeId::Null:
      return {};
    case TypeId::Float64:
      return std::bit_cast<double>(bits);
    case TypeId::Decimal:
      return unpack_decimal(
          bytes(), scale == integer_scale ? Type::integer(256) : Type::decimal(TypeLimits::most_digits, scale));
    case TypeId::String:
      return bytes();
    case TypeId::Bytes:
      return Bytes{std::string(bytes())};
    case TypeId::List:
    case TypeId::Record:
    case TypeId::Map:
      return ByteReader(bytes()).members(type);
    default:
      return value_of_word(type, static_cast<std::int64_t>(bits), static_cast<std::int32_t>(size));
  }
}

Cell Cell::canonical() const {
  if (type == TypeId::Decimal) {
    const Value number = value();
    if (const auto integer = exact_integer(number.as<Decimal>())) return cell_of(TypeId::Int64, *integer);
    const double nearest = to_float(number.as<Decimal>());
    return number == Value(nearest) ? cell_of(TypeId::Float64, nearest) : *this;
  }
  if (type != TypeId::Float64) return *this;
  const auto number = std::bit_cast<double>(bits);
  if (std::isnan(number)) return cell_of(type, std::numeric_limits<double>::quiet_NaN());
  const std::optional<std::int64_t> integer = exact_integer(number + 0.0);
  return integer ? cell_of(TypeId::Int64, *integer) : *this;
}

std::uint64_t hash_cells(std::span<const Cell> cells) {
  std::uint64_t hash = 0;
  // A single integer stays as it is, so that rising keys go to the end of an ordered set.
  for (const Cell& cell : cells) {
    const Cell same = cell.canonical();
    hash = (hash == 0 ? 0 : hash_integer(hash)) + (same.has_bytes() ? hash_bytes(same.bytes()) : same.bits);
  }
  return hash;
}

struct CellHeap::Block {
  Block(std::size_t size, std::shared_ptr<Block> older)
      : bytes(Buffer::of_bytes(size)), capacity(size), previous(std::move(older)) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// The outermost destructor frees the chain in a loop, as it may be too long for the stack.
  ~Block() {
    thread_local std::shared_ptr<Block>* next = nullptr;
    if (next != nullptr) {
      *next = std::move(previous);
      return;
    }
    next = &previous;
    while (previous) std::exchange(previous, nullptr).reset();
    next = nullptr;
  }

  char* take(std::size_t size) {
    if (size > capacity) return nullptr;
    const std::size_t start = used.fetch_add(size, std::memory_order_relaxed);
    return start + size <= capacity ? bytes.as<char>() + start : nullptr;
  }

  Buffer bytes;
  std::size_t capacity;
  std::atomic<std::size_t> used{0};
  std::shared_ptr<Block> previous;
};

Cell CellHeap::keep(const Cell& cell) {
  if (!cell.has_bytes()) return cell;
  constexpr std::size_t smallest = 512;
  constexpr std::size_t largest = std::size_t{1} << 16U;
  const bool shares = cell.size <= largest / 8;
  char* place = shares && open_ != nullptr ? open_->take(cell.size) : nullptr;
  if (place == nullptr) {
    const std::size_t usual = open_ != nullptr ? std::min(open_->capacity * 2, largest) : smallest;
    newest_ = std::make_shared<Block>(shares ? std::max<std::size_t>(usual, cell.size) : cell.size, newest_);
    if (shares) open_ = newest_.get();
    place = newest_->take(cell.size);
  }
  std::ranges::copy(cell.bytes(), place);
  Cell kept = cell;
  kept.bits = std::bit_cast<std::uint64_t>(place);
  return kept;
}

Cell CellHeap::keep(const Value& value) {
  std::string bytes;
  ByteWriter(bytes).value(value);
  return keep(ByteReader(bytes).cell());
}

Buffer CellHeap::owner() const { return Buffer::borrow(newest_.get(), newest_); }

Cells::Cells(const VectorPtr& vector, const Selection& rows) : cells_(rows.end_row()) {
  if (rows.empty()) return;
  const Decoded decoded = decode(vector, rows);
  base_ = decoded.base;
  const Vector& base = *base_;
  if (is_scalar(base.type)) {
    dispatch_primitive(base.type.id(), [&]<class T>(T /*tag*/) {
      rows.for_each([&, type = base.type.id()](std::size_t row) {
        cells_[row] = decoded.is_null(row) ? Cell{} : cell_of(type, decoded.at<T>(row));
      });
    });
    if (base.type.id() == TypeId::Decimal || is_zoned(base.type.id())) {
      rows.for_each([&](std::size_t row) { complete(cells_[row], base, decoded.index(row)); });
    }
    return;
  }
  for (Row i = 0; i < rows.size(); ++i) {
    const Row row = rows[i];
    if (decoded.is_null(row)) {
      cells_[row] = {};
    } else if (base.type.id() == TypeId::Any && is_scalar(base.children[decoded.at<AnyRef>(row).child]->type)) {
      const AnyRef ref = decoded.at<AnyRef>(row);
      const Vector& child = *base.children[ref.child];
      dispatch_primitive(child.type.id(),
                         [&]<class T>(T /*tag*/) { cells_[row] = cell_of(child.type.id(), child.data<T>()[ref.row]); });
      complete(cells_[row], child, ref.row);
    } else {
      replace(row, value_at(base, decoded.index(row)));
    }
  }
}

VectorPtr vector_of_cells(const Type& type, std::span<const Cell> cells, Buffer owner) {
  const auto size = static_cast<Row>(cells.size());
  if (is_scalar(type)) {
    const MutableVectorPtr flat = make_flat(type, size);
    dispatch_primitive(type.id(), [&]<class T>(T /*tag*/) {
      for (Row row = 0; row < size; ++row) {
        flat->data<T>()[row] = from_cell<T>(cells[row]);
        if (cells[row].is_null()) flat->set_null(row);
      }
    });
    for (Row row = 0; is_zoned(type.id()) && row < size; ++row) {
      flat->set_zone_offset(row, static_cast<std::int32_t>(cells[row].size));
    }
    if (owner && has_string_layout(type.id())) flat->heap.push_back(std::move(owner));
    return flat;
  }
  VectorBuilder builder(type);
  for (const Cell& cell : cells) builder.append(cell.value());
  return builder.finish();
}

}  // namespace sheaf

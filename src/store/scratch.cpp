#include "store/scratch.h"

#include <cstring>

#include "base/file.h"
#include "base/reclaim.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

bool fits_in_memory(std::size_t bytes) {
  const MemoryBudget* budget = MemoryBudget::current();
  return budget == nullptr || bytes + (budget->limit() / 2) <= obtainable(*budget);
}

}  // namespace

Buffer Scratch::allocate_bytes(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);  // Or two threads could each take the same free half.
  return fits_in_memory(bytes) ? Buffer::of_bytes(bytes) : allocate_in_file(bytes);
}

Buffer Scratch::allocate_in_file(std::size_t bytes) {
  constexpr std::size_t shared_file_size = std::size_t{16} << 20U;
  const auto map_new_file = [&](std::size_t size) { return File::create_temporary(directory_).map_for_writing(size); };
  bytes = (bytes + (2 * Buffer::padding) - 1) / Buffer::padding * Buffer::padding;
  if (bytes > shared_file_size / 4) return map_new_file(bytes);
  if (bytes > free_bytes_) {
    free_ = map_new_file(shared_file_size);
    free_bytes_ = shared_file_size;
  }
  free_bytes_ -= bytes;
  return std::exchange(free_, free_.from_byte(bytes));
}

Buffer Scratch::copy_to_file(const void* data, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  Buffer copy = allocate_in_file(bytes);
  lock.unlock();
  if (data != nullptr) std::memcpy(copy.as<char>(), data, bytes);
  return copy;
}

VectorPtr Scratch::copy_to_file(const Vector& flat) {
  auto copy = make_flat(flat.type, flat.size, copy_to_file(flat.data<char>(), flat.size * value_width(flat.type.id())));
  copy->ascii = flat.ascii;
  if (flat.validity) copy->validity = copy_to_file(flat.valid_bits(), bitmap_words(flat.size) * sizeof(std::uint64_t));
  for (const VectorPtr& child : flat.children) copy->children.push_back(copy_to_file(*child));
  if (!has_string_layout(flat.type.id())) return copy;

  const std::span strings(copy->data<StringView>(), copy->size);
  const auto is_long = [&](Row row) { return !flat.is_null(row) && !strings[row].is_inline(); };
  std::size_t bytes = 0;
  for (Row row = 0; row < flat.size; ++row) bytes += is_long(row) ? strings[row].size() : 0;
  char* next = copy->heap.emplace_back(copy_to_file(nullptr, bytes)).as<char>();
  for (Row row = 0; row < flat.size; ++row) {
    if (!is_long(row)) continue;
    std::memcpy(next, strings[row].data(), strings[row].size());
    strings[row] = StringView({next, strings[row].size()});
    next += strings[row].size();
  }
  return copy;
}

VectorPtr Scratch::keep(VectorPtr vector) {
  if (vector->encoding == Encoding::Constant || fits_in_memory(0)) return vector;
  if (!vector->type.is_nested()) return copy_to_file(*flatten(vector));
  VectorBuilder builder(vector->type);  // Leaves out the rows of children that nothing refers to.
  builder.append(vector, Selection::all(vector->size));
  return copy_to_file(*builder.finish());
}

Selection Scratch::keep(Selection rows) {
  if (rows.is_dense() || fits_in_memory(0)) return rows;
  return Selection::of(copy_to_file(rows.rows(), rows.size() * sizeof(Row)), rows.size());
}

}  // namespace sheaf

#include "collection/spill_codec.h"

#include <cstring>

#include "vector/builder.h"

namespace sheaf {
namespace {

/// Is followed by the validity, the values and the children. Strings are their sizes and then their bytes.
struct Header {
  Row size;
  std::uint32_t children;
  std::uint32_t has_validity;
  std::uint32_t ascii;
};

std::size_t validity_bytes(Row size) { return bitmap_words(size) * sizeof(std::uint64_t); }

char* grow(Array<char>& bytes, std::size_t count) {
  bytes.resize(bytes.size() + count);
  return bytes.data() + bytes.size() - count;
}

void append(Array<char>& bytes, const void* data, std::size_t count) {
  if (count != 0) std::memcpy(grow(bytes, count), data, count);
}

void encode_strings(const Vector& flat, Array<char>& bytes) {
  const auto* strings = flat.data<StringView>();
  char* sizes = grow(bytes, flat.size * sizeof(std::uint32_t));
  std::size_t total = 0;
  for (std::size_t row = 0; row < flat.size; ++row) {
    const std::uint32_t size = flat.is_null(row) ? 0 : strings[row].size();
    std::memcpy(sizes + (row * sizeof size), &size, sizeof size);
    total += size;
  }
  // Short strings take a store of fixed width, which the next one overwrites.
  char* next = grow(bytes, total + StringView::inline_capacity);
  for (std::size_t row = 0; row < flat.size; ++row) {
    if (flat.is_null(row)) continue;
    if (strings[row].is_inline()) {
      std::memcpy(next, strings[row].data(), StringView::inline_capacity);
    } else {
      std::memcpy(next, strings[row].data(), strings[row].size());
    }
    next += strings[row].size();
  }
  bytes.resize(bytes.size() - StringView::inline_capacity);
}

void encode_flat(const Vector& flat, Array<char>& bytes, std::vector<Type>& types) {
  types.push_back(flat.type);
  const Header header{.size = flat.size,
                      .children = static_cast<std::uint32_t>(flat.children.size()),
                      .has_validity = flat.validity ? 1U : 0U,
                      .ascii = flat.ascii ? 1U : 0U};
  append(bytes, &header, sizeof header);
  if (flat.validity) append(bytes, flat.valid_bits(), validity_bytes(flat.size));
  if (has_string_layout(flat.type.id())) {
    encode_strings(flat, bytes);
  } else {
    append(bytes, flat.data<char>(), flat.size * value_width(flat.type.id()));
  }
  for (const VectorPtr& child : flat.children) encode_flat(*child, bytes, types);
}

class Decoder {
 public:
  Decoder(std::string_view bytes, std::span<const Type> types) : next_(bytes.data()), type_(types.data()) {}

  VectorPtr read() {
    Header header{};
    std::memcpy(&header, take(sizeof header), sizeof header);
    MutableVectorPtr flat = make_flat(*type_++, header.size, {});
    flat->ascii = header.ascii != 0;
    if (header.has_validity != 0) flat->validity = copy(validity_bytes(header.size));
    if (has_string_layout(flat->type.id())) {
      read_strings(*flat);
    } else if (const std::size_t width = value_width(flat->type.id()); width != 0) {
      flat->values = copy(header.size * width);
    }
    while (flat->children.size() < header.children) flat->children.push_back(read());
    return flat;
  }

 private:
  const char* take(std::size_t count) { return std::exchange(next_, next_ + count); }

  Buffer copy(std::size_t count) {
    Buffer buffer = Buffer::of_bytes(count);
    std::memcpy(buffer.as<char>(), take(count), count);
    return buffer;
  }

  void read_strings(Vector& flat) {
    const Buffer buffer = copy(flat.size * sizeof(std::uint32_t));
    const std::span sizes(buffer.as<std::uint32_t>(), flat.size);
    std::size_t total = 0;
    std::uint32_t longest = 0;
    for (const std::uint32_t size : sizes) {
      total += size;
      longest = std::max(longest, size);
    }
    const char* text =
        longest <= StringView::inline_capacity ? take(total) : flat.heap.emplace_back(copy(total)).as<char>();
    flat.values = Buffer::of<StringView>(flat.size);
    auto* out = flat.data<StringView>();
    for (const std::uint32_t size : sizes) *out++ = StringView({std::exchange(text, text + size), size});
  }

  const char* next_;
  const Type* type_;
};

}  // namespace

void encode_vector(const VectorPtr& vector, Array<char>& bytes, std::vector<Type>& types) {
  if (!vector->type.is_nested()) return encode_flat(*flatten(vector), bytes, types);
  VectorBuilder builder(vector->type);  // Leaves out the rows of children that nothing refers to.
  builder.append(vector, Selection::all(vector->size));
  encode_flat(*builder.finish(), bytes, types);
}

VectorPtr decode_vector(std::string_view bytes, std::span<const Type> types) { return Decoder(bytes, types).read(); }

}  // namespace sheaf

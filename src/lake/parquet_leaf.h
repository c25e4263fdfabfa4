#pragma once

#include <optional>

#include "lake/page.h"
#include "lake/parquet_encoding.h"
#include "lake/parquet_file.h"

namespace sheaf::lake {

/// Turns the values of a column that is not nested, as one file encodes them, into those of a table's column.
/// Throws Damage, or BadValue for a value that the table's type cannot hold.
class LeafDecoder {
 public:
  /// Nothing if it takes Arrow's reader, or a conversion, to read `field` as `type`.
  static std::optional<LeafDecoder> create(const ParquetLeaf& leaf, const ArrowSchema& field, const Type& type);

  [[nodiscard]] bool is_optional() const { return leaf_.is_optional; }
  [[nodiscard]] bool makes_words() const { return makes_words_; }

  /// `count` values, with room for `room`.
  [[nodiscard]] Words words(std::string_view bytes, PageEncoding encoding, std::size_t count, std::size_t room) const;
  /// A flat vector of `count` values, with room for `room`. It may keep `owner`, which holds `bytes`.
  [[nodiscard]] MutableVectorPtr texts(std::string_view bytes, const Buffer& owner, PageEncoding encoding,
                                       std::size_t count, std::size_t room) const;

  /// Leaves out what cannot be relied on.
  [[nodiscard]] ValueBounds bounds(const EncodedBounds& encoded) const;

 private:
  LeafDecoder(const ParquetLeaf& leaf, Type type);
  bool adopt(std::string_view format, const Type& own);

  /// The values as 64-bit integers, in the file's units. They are in `bytes` or in `scratch`.
  const char* plain_words(std::string_view bytes, PageEncoding encoding, std::size_t count, Buffer& scratch) const;
  [[nodiscard]] Buffer to_microseconds(const char* ticks, std::size_t count) const;
  void pack_decimals(std::string_view bytes, PageEncoding encoding, Vector& out) const;
  [[nodiscard]] Value bound(const std::optional<std::string>& encoded) const;
  [[noreturn]] void fail_out_of_range() const;

  ParquetLeaf leaf_;
  Type type_;
  bool makes_words_;
  bool is_unsigned_ = false;
  char unit_ = 'u';  // Of a temporal type, as Arrow's formats have it.
  WordRange allowed_;
};

}  // namespace sheaf::lake

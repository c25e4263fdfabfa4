#include "lake/parquet_leaf.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "vector/arrow_import.h"
#include "vector/calendar.h"
#include "vector/conform.h"
#include "vector/conversion.h"
#include "vector/decimal.h"
#include "vector/order.h"
#include "vector/packed_number.h"
#include "vector/scalar_text.h"

namespace sheaf::lake {
namespace {

using Physical = ParquetLeaf::Physical;

constexpr std::string_view wrong_encoding = "a page has an encoding that its type cannot have";

bool is_bytes(Physical physical) { return physical == Physical::ByteArray || physical == Physical::FixedLength; }
bool is_integer(Physical physical) { return physical == Physical::Int32 || physical == Physical::Int64; }
bool is_timestamp(TypeId id) { return id == TypeId::LocalDateTime || id == TypeId::ZonedDateTime; }

/// Of a value in the plain encoding; 0 if it varies.
std::size_t plain_width(const ParquetLeaf& leaf) {
  switch (leaf.physical) {
    case Physical::Boolean:
      return 1;
    case Physical::Int32:
    case Physical::Float:
      return 4;
    case Physical::Int64:
    case Physical::Double:
      return 8;
    case Physical::Int96:
      return 12;
    default:
      return leaf.length;
  }
}

/// Two's complement with the high byte first. Nothing if it needs more than 128 bits.
std::optional<Units> big_endian_units(std::string_view bytes) {
  if (bytes.empty()) throw Damage{"a decimal has no bytes"};
  Units units = static_cast<signed char>(bytes[0]);  // NOLINT(bugprone-signed-char-misuse)
  for (const char byte : bytes.substr(1)) {
    if (units >> 119U != units >> 127U) return std::nullopt;
    units = (units << 8U) | static_cast<unsigned char>(byte);
  }
  return units;
}

template <class From, class To>
Buffer widened(const char* __restrict plain, std::size_t count) {
  Buffer words = Buffer::of<To>(count);
  To* __restrict out = words.as<To>();
  for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<To>(load<From>(plain, i));
  return words;
}

Buffer decode_booleans(std::string_view bytes, PageEncoding encoding, std::size_t count) {
  ByteCursor in(bytes);
  if (encoding == PageEncoding::Rle) {
    return widened<std::uint32_t, std::int64_t>(decode_runs(in.take_sized(), 1, count).as<char>(), count);
  }
  if (encoding != PageEncoding::Plain) throw Damage{wrong_encoding};
  const std::string_view bits = in.take((count + 7) / 8);
  Buffer words = Buffer::of<std::int64_t>(count);
  auto* out = words.as<std::int64_t>();
  for (std::size_t i = 0; i < count; ++i) out[i] = (static_cast<unsigned char>(bits[i / 8]) >> (i % 8)) & 1U;
  return words;
}

/// Nanoseconds of the day, then a Julian day.
Buffer decode_int96(const char* plain, std::size_t count) {
  constexpr std::int64_t julian_1970 = 2'440'588;
  Buffer words = Buffer::of<std::int64_t>(count);
  for (std::size_t i = 0; i < count; ++i, plain += 12) {
    const auto nanoseconds = load<std::uint64_t>(plain);
    const Units micros = (Units{load<std::uint32_t>(plain + 8) - julian_1970} * micros_per_day) + (nanoseconds / 1000);
    if (nanoseconds % 1000 != 0 || std::cmp_greater(nanoseconds / 1000, micros_per_day) ||
        micros != static_cast<std::int64_t>(micros)) {
      throw BadValue{0, status::datetime_overflow,
                     "an INT96 timestamp is out of range or has digits past microseconds"};
    }
    words.as<std::int64_t>()[i] = static_cast<std::int64_t>(micros);
  }
  return words;
}

/// Decimals of `width` bytes, up to 8, with the high byte first.
Buffer decode_short_decimals(const char* __restrict plain, std::size_t width, std::size_t count) {
  Buffer words = Buffer::of<std::int64_t>(count);
  auto* __restrict out = words.as<std::int64_t>();
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = std::byteswap(load<std::int64_t>(plain + (i * width))) >> (64 - (8 * width));
  }
  return words;
}

SHEAF_VECTORIZED bool is_all_ascii(std::string_view bytes) {
  unsigned char all = 0;
  for (const char c : bytes) all |= static_cast<unsigned char>(c);
  return all < 0x80;
}

}  // namespace

LeafDecoder::LeafDecoder(const ParquetLeaf& leaf, Type type)
    : leaf_(leaf),
      type_(std::move(type)),
      makes_words_(page_kind(type_) == PageKind::Words),
      allowed_{std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()} {}

std::optional<LeafDecoder> LeafDecoder::create(const ParquetLeaf& leaf, const ArrowSchema& field, const Type& type) {
  const ArrowSchema& values = field.dictionary != nullptr ? *field.dictionary : field;
  LeafDecoder decoder(leaf, type);
  if (decoder.adopt(values.format, ArrowImporter::create(values, /*as_text=*/false)->type())) return decoder;
  return std::nullopt;
}

/// `own` is the type that the file gives the column, and `format` the same in Arrow's terms.
bool LeafDecoder::adopt(std::string_view format, const Type& own) {
  const Physical physical = leaf_.physical;
  if (physical == Physical::FixedLength && leaf_.length == 0) return false;
  if (type_.id() == TypeId::String || type_.id() == TypeId::Bytes) {
    const bool is_uuid = physical == Physical::FixedLength && type_.id() == TypeId::String;
    const bool is_string = own.id() == TypeId::String || own.id() == TypeId::Bytes;
    return is_bytes(physical) && is_string && !is_uuid && !is_constrained(type_);
  }
  if (own.id() != type_.id() && !(is_timestamp(own.id()) && type_.id() == TypeId::ZonedDateTime)) return false;
  switch (own.id()) {
    case TypeId::Bool:
      allowed_ = {0, 1};
      return physical == Physical::Boolean;
    case TypeId::Int64: {
      const IntegerRange range = range_of_integers(type_);
      allowed_ = {range.least, range.most};
      is_unsigned_ = own.limits().is_unsigned;
      return is_integer(physical);
    }
    case TypeId::Float64:
      return (physical == Physical::Float || physical == Physical::Double) && always_conforms(own, type_);
    case TypeId::Decimal: {
      const TypeLimits& limits = type_.limits();
      if (own.is_integer() || limits.precision == 0 || limits.precision > quick_digits) return false;
      if (makes_words_) {
        const auto most = static_cast<std::int64_t>(power_of_ten(limits.precision) - 1);
        allowed_ = {-most, most};
      }
      return own.limits().scale == limits.scale && !format.contains('-') &&
             (is_integer(physical) || is_bytes(physical));
    }
    case TypeId::Date:
      return format == "tdD" && physical == Physical::Int32;
    case TypeId::LocalTime:
      allowed_ = {0, micros_per_day - 1};
      [[fallthrough]];
    case TypeId::LocalDateTime:
    case TypeId::ZonedDateTime:
    case TypeId::Duration:
      if (format.starts_with("ti") || format.find_first_of("+-") != std::string_view::npos) return false;
      if (physical != Physical::Int96) unit_ = format[2];
      return is_integer(physical) || physical == Physical::Int96;
    default:
      return false;
  }
}

void LeafDecoder::fail_out_of_range() const {
  throw BadValue{0, type_.is_temporal() ? status::datetime_overflow : status::numeric_out_of_range,
                 fmt::format("a value is out of range for {}", type_.to_string())};
}

const char* LeafDecoder::plain_words(std::string_view bytes, PageEncoding encoding, std::size_t count,
                                     Buffer& scratch) const {
  const auto keep = [&](Buffer words) { return (scratch = std::move(words)).as<char>(); };
  const Physical physical = leaf_.physical;
  const std::size_t width = plain_width(leaf_);
  if (physical == Physical::Boolean) return keep(decode_booleans(bytes, encoding, count));
  if (is_bytes(physical) && (width == 0 || width > 8 || encoding == PageEncoding::DeltaByteArray)) {
    Array<StringView> views(count);
    const Buffer joined = decode_byte_arrays(bytes, encoding, width, count, views.data());
    Buffer words = Buffer::of<std::int64_t>(count);
    for (std::size_t i = 0; i < count; ++i) {
      const std::optional<Units> units = big_endian_units(views[i].view());
      if (!units || *units != static_cast<std::int64_t>(*units)) fail_out_of_range();
      words.as<std::int64_t>()[i] = static_cast<std::int64_t>(*units);
    }
    return keep(std::move(words));
  }

  ByteCursor in(bytes);
  const char* plain = nullptr;
  if (encoding == PageEncoding::Plain) {
    plain = in.take(count * width).data();
  } else if (encoding == PageEncoding::ByteStreamSplit) {
    plain = keep(join_byte_streams(bytes, width, count));
  } else if (encoding == PageEncoding::DeltaBinaryPacked && is_integer(physical)) {
    plain = keep(decode_deltas(in, count));
    if (physical == Physical::Int32) plain = keep(widened<std::uint64_t, std::uint32_t>(plain, count));
  } else {
    throw Damage{wrong_encoding};
  }
  switch (physical) {
    case Physical::Int32:
      return keep(is_unsigned_ ? widened<std::uint32_t, std::int64_t>(plain, count)
                               : widened<std::int32_t, std::int64_t>(plain, count));
    case Physical::Float:
      return keep(widened<float, double>(plain, count));
    case Physical::Int96:
      return keep(decode_int96(plain, count));
    case Physical::FixedLength:
      return keep(decode_short_decimals(plain, width, count));
    default:
      return plain;
  }
}

Buffer LeafDecoder::to_microseconds(const char* ticks, std::size_t count) const {
  Buffer words = Buffer::of<std::int64_t>(count);
  auto* out = words.as<std::int64_t>();
  const std::int64_t factor = unit_ == 's' ? micros_per_second : 1000;
  for (std::size_t i = 0; i < count; ++i) {
    const auto tick = load<std::int64_t>(ticks, i);
    if (unit_ != 'n') {
      if (__builtin_mul_overflow(tick, factor, &out[i])) fail_out_of_range();
    } else if (tick % 1000 == 0) {
      out[i] = tick / 1000;
    } else {
      throw BadValue{0, status::datetime_overflow, fmt::format("{} ns has digits past microseconds", tick),
                     "round it to microseconds first, or read a timestamp as text with types: {name: 'STRING'}"};
    }
  }
  return words;
}

Words LeafDecoder::words(std::string_view bytes, PageEncoding encoding, std::size_t count, std::size_t room) const {
  if (count == 0) return Words::between(0, 0, 0);
  Buffer scratch;
  const char* plain = plain_words(bytes, encoding, count, scratch);
  if (unit_ != 'u') plain = (scratch = to_microseconds(plain, count)).as<char>();
  const WordRange range = range_of_words(plain, count);
  if (range.least < allowed_.least || range.most > allowed_.most) fail_out_of_range();
  return narrow_words(plain, count, range, room);
}

void LeafDecoder::pack_decimals(std::string_view bytes, PageEncoding encoding, Vector& out) const {
  auto* views = out.data<StringView>();
  Buffer scratch;
  const char* words = nullptr;
  if (is_bytes(leaf_.physical)) {
    scratch = decode_byte_arrays(bytes, encoding, leaf_.length, out.size, views);
  } else {
    words = plain_words(bytes, encoding, out.size, scratch);
  }
  const Units limit = power_of_ten(type_.limits().precision);
  StringHeap heap;
  for (Row i = 0; i < out.size; ++i) {
    const std::optional<Units> units =
        words != nullptr ? std::optional<Units>(load<std::int64_t>(words, i)) : big_endian_units(views[i].view());
    if (!units || *units <= -limit || *units >= limit) fail_out_of_range();
    views[i] = pack_units(*units, type_.limits().scale, heap);
  }
  out.heap = heap.blocks();
}

MutableVectorPtr LeafDecoder::texts(std::string_view bytes, const Buffer& owner, PageEncoding encoding,
                                    std::size_t count, std::size_t room) const {
  MutableVectorPtr out = make_flat(type_, static_cast<Row>(count), Buffer::of<StringView>(room));
  out->ascii = type_.id() == TypeId::String;
  if (count == 0) return out;
  if (type_.id() == TypeId::Decimal) {
    pack_decimals(bytes, encoding, *out);
    return out;
  }
  const std::span views(out->data<StringView>(), count);
  const Buffer joined = decode_byte_arrays(bytes, encoding, leaf_.length, count, views.data());
  if (!std::ranges::all_of(views, &StringView::is_inline)) out->heap.push_back(joined ? joined : owner);
  if (out->ascii && !is_all_ascii(bytes)) {
    for (const StringView& text : views) {
      if (is_ascii(text.view())) continue;
      out->ascii = false;
      if (!is_utf8(text.view())) throw BadValue{0, status::data_exception, "the text is not valid UTF-8"};
    }
  }
  return out;
}

Value LeafDecoder::bound(const std::optional<std::string>& encoded) const {
  const std::size_t width = plain_width(leaf_);
  if (!encoded) return {};
  // A string may have been cut, which leaves a bound, but perhaps not whole characters.
  if (type_.id() == TypeId::String) return is_utf8(*encoded) ? Value(*encoded) : Value();
  if (type_.id() == TypeId::Bytes) return Bytes{*encoded};
  if (encoded->empty() || (width != 0 && encoded->size() != width)) return {};
  const auto decimal = [&](std::optional<Units> units) {
    const auto number = units ? parse_decimal(fmt::format("{}e-{}", *units, type_.limits().scale)) : std::nullopt;
    return number ? Value(*number) : Value();
  };
  if (is_bytes(leaf_.physical)) return decimal(big_endian_units(*encoded));
  Buffer scratch;
  const char* plain = plain_words(*encoded, PageEncoding::Plain, 1, scratch);
  if (type_.id() == TypeId::Float64) return load<double>(plain);
  auto word = load<std::int64_t>(plain);
  if (type_.id() == TypeId::Decimal) return decimal(word);
  if (unit_ == 'n') {
    word /= 1000;  // Values that can be read are whole microseconds, so either way of rounding leaves a bound.
  } else if (unit_ != 'u' && __builtin_mul_overflow(word, unit_ == 's' ? micros_per_second : 1000, &word)) {
    return {};
  }
  return value_of_word(type_.id(), word);
}

ValueBounds LeafDecoder::bounds(const EncodedBounds& encoded) const {
  ValueBounds bounds{.nulls = leaf_.is_optional ? encoded.nulls : 0};
  if (!leaf_.has_ordered_bounds) return bounds;
  Value min = bound(encoded.min);
  Value max = bound(encoded.max);
  // A writer that met NaN may have kept it, or have lost the other values.
  const auto is_nan = [](const Value& value) {
    return value.type_id() == TypeId::Float64 && std::isnan(value.as<double>());
  };
  if (is_nan(min) || is_nan(max) || (!min.is_null() && compare_values(min, max) > 0)) return bounds;
  bounds.min = std::move(min);
  bounds.max = std::move(max);
  return bounds;
}

}  // namespace sheaf::lake

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "vector/arrow_layout.h"
#include "vector/exact_number.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

__extension__ using Int128 = __int128;

constexpr std::string_view read_as_text = "read the column as text with the option types: {name: 'STRING'}";

/// `Fill` is called with the rows and a vector that has their nulls, and gives it values.
template <class Fill>
std::unique_ptr<ArrowImporter> importer(TypeId type, Fill fill) {
  class Importer final : public ArrowImporter {
   public:
    Importer(TypeId type, Fill fill) : ArrowImporter(type), fill_(std::move(fill)) {}
    [[nodiscard]] VectorPtr read(const ArrowRows& rows) const override {
      if (type().id() == TypeId::Null) return make_flat(type(), rows.size);
      MutableVectorPtr out = make_flat(type(), rows.size, {});
      out->validity = import_validity(rows);
      fill_(rows, *out);
      return out;
    }

   private:
    Fill fill_;
  };
  return std::make_unique<Importer>(type, std::move(fill));
}

/// Gives each row that is not null the value `make(row)`.
template <class To, class Make>
void fill_values(Vector& out, Make make) {
  out.values = Buffer::of<To>(out.size);
  To* values = out.data<To>();
  const std::uint64_t* valid = out.valid_bits();
  for (Row row = 0, size = out.size; row < size; ++row) {
    values[row] = valid == nullptr || test_bit(valid, row) ? make(row) : To{};
  }
}

template <class From, class To>
std::unique_ptr<ArrowImporter> numbers(TypeId type) {
  return importer(type, [](const ArrowRows& rows, Vector& out) {
    const void* buffer = rows.array.buffers[1];
    if (std::same_as<From, To> && rows.size != 0 && reinterpret_cast<std::uintptr_t>(buffer) % sizeof(To) == 0) {
      out.values = Buffer::borrow(static_cast<const To*>(buffer) + rows.array.offset + rows.begin, rows.owner);
    } else {
      fill_values<To>(out, [&](Row row) { return static_cast<To>(arrow_value<From>(rows, 1, row)); });
    }
  });
}

/// `convert(value, row)` may throw BadValue.
template <class From, class To, class Convert>
std::unique_ptr<ArrowImporter> converted(TypeId type, Convert convert) {
  return importer(type, [convert](const ArrowRows& rows, Vector& out) {
    fill_values<To>(out, [&](Row row) { return convert(arrow_value<From>(rows, 1, row), row); });
  });
}

/// `make(rows, row)` gives a std::string that is ASCII.
template <class Make>
std::unique_ptr<ArrowImporter> formatted(Make make) {
  return importer(TypeId::String, [make](const ArrowRows& rows, Vector& out) {
    StringHeap heap;
    fill_values<StringView>(out, [&](Row row) { return heap.add(make(rows, row)); });
    out.heap = heap.blocks();
    out.ascii = true;
  });
}

double half_to_double(std::uint16_t bits, Row /*row*/) {
  const auto exponent = static_cast<int>((bits >> 10U) & 31U);
  const auto fraction = static_cast<int>(bits & 1023U);
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) {
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  return (bits >> 15U) != 0 ? -magnitude : magnitude;
}

std::int32_t milliseconds_to_days(std::int64_t milliseconds, Row row) {
  constexpr std::int64_t day = 86'400'000;
  if (milliseconds % day != 0 || !std::in_range<std::int32_t>(milliseconds / day)) {
    throw BadValue{row, status::datetime_overflow, fmt::format("{} ms since 1970 is not a DATE", milliseconds), {}};
  }
  return static_cast<std::int32_t>(milliseconds / day);
}

std::string nanoseconds_text(std::int64_t nanoseconds, TypeId type) {
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t rest = nanoseconds % second;
  std::string text;
  append_text(text, LocalDateTime{((nanoseconds / second) - (rest < 0 ? 1 : 0)) * 1'000'000});
  return fmt::format("{}.{:09}{}", text, rest < 0 ? rest + second : rest, type == TypeId::ZonedDateTime ? "Z" : "");
}

/// `format` is `ts`, a unit, a colon and the time zone if there is one.
std::unique_ptr<ArrowImporter> timestamps(std::string_view format, bool as_text) {
  const TypeId type = format.size() > 4 ? TypeId::ZonedDateTime : TypeId::LocalDateTime;
  if (format[2] == 'u') return numbers<std::int64_t, std::int64_t>(type);
  if (format[2] == 'n' && as_text) {
    return formatted([type](const ArrowRows& rows, Row row) {
      return nanoseconds_text(arrow_value<std::int64_t>(rows, 1, row), type);
    });
  }
  if (format[2] == 'n') {
    return converted<std::int64_t, std::int64_t>(type, [type](std::int64_t nanoseconds, Row row) {
      if (nanoseconds % 1000 == 0) return nanoseconds / 1000;
      throw BadValue{row, status::datetime_overflow,
                     fmt::format("{} has digits past microseconds", nanoseconds_text(nanoseconds, type)),
                     fmt::format("round it to microseconds first, or {}", read_as_text)};
    });
  }
  const std::int64_t factor = format[2] == 's' ? 1'000'000 : 1000;
  return converted<std::int64_t, std::int64_t>(type, [factor](std::int64_t ticks, Row row) {
    std::int64_t micros = 0;
    if (!__builtin_mul_overflow(ticks, factor, &micros)) return micros;
    throw BadValue{row, status::datetime_overflow, fmt::format("the timestamp {} is out of range", ticks), {}};
  });
}

/// Integers of `bits` bits that stand for themselves divided by 10^`scale`.
struct DecimalLayout {
  int scale = 0;
  int bits = 128;
  bool is_signed = true;

  /// `format` is `d:precision,scale` with an optional `,bits`.
  static DecimalLayout parse(std::string_view format) {
    DecimalLayout layout;
    const char* end = format.data() + format.size();
    const char* next = std::from_chars(format.data() + format.find(',') + 1, end, layout.scale).ptr;
    if (next != end) std::from_chars(next + 1, end, layout.bits);
    return layout;
  }

  [[nodiscard]] Int128 digits(const ArrowRows& rows, Row row) const {
    if (!is_signed) return arrow_value<std::uint64_t>(rows, 1, row);
    if (bits == 32) return arrow_value<std::int32_t>(rows, 1, row);
    if (bits == 64) return arrow_value<std::int64_t>(rows, 1, row);
    if (bits == 128) return arrow_value<Int128>(rows, 1, row);
    const auto [low, high] = arrow_value<std::array<Int128, 2>>(rows, 1, row);
    if (high == (low < 0 ? -1 : 0)) return low;
    throw BadValue{row, status::numeric_out_of_range, "a decimal has more than 38 digits", {}};
  }

  [[nodiscard]] std::string text(Int128 digits) const {
    if (scale <= 0) return fmt::format("{}{:0<{}}", digits, "", digits == 0 ? 0 : -scale);
    std::string text = fmt::format("{:0{}}", digits, scale + (digits < 0 ? 2 : 1));
    return text.insert(text.size() - static_cast<std::size_t>(scale), 1, '.');
  }

  [[noreturn]] void fail(Int128 digits, Row row, std::string_view type) const {
    throw BadValue{row, status::numeric_out_of_range, fmt::format("{} does not fit {} unchanged", text(digits), type),
                   std::string(read_as_text)};
  }
};

bool fits_int64(Int128 value) { return static_cast<std::int64_t>(value) == value; }

std::unique_ptr<ArrowImporter> decimals(DecimalLayout layout, bool as_text) {
  if (as_text) {
    return formatted([layout](const ArrowRows& rows, Row row) { return layout.text(layout.digits(rows, row)); });
  }
  if (layout.scale == 0) {
    return importer(TypeId::Int64, [layout](const ArrowRows& rows, Vector& out) {
      fill_values<std::int64_t>(out, [&](Row row) {
        const Int128 digits = layout.digits(rows, row);
        if (!fits_int64(digits)) layout.fail(digits, row, "INT64");
        return static_cast<std::int64_t>(digits);
      });
    });
  }
  return importer(TypeId::Float64, [layout](const ArrowRows& rows, Vector& out) {
    fill_values<double>(out, [&](Row row) {
      const Int128 digits = layout.digits(rows, row);
      std::optional<double> value;
      if (fits_int64(digits)) value = short_decimal(static_cast<std::int64_t>(digits), layout.scale);
      if (!value) value = exact_float(layout.text(digits));
      if (!value) layout.fail(digits, row, "FLOAT64");
      return *value;
    });
  });
}

/// Points `out` at `text_at(row)` for each row. If the text is known to be `ascii` it needs no check.
template <class TextAt>
void fill_strings(const ArrowRows& rows, Vector& out, bool ascii, TextAt text_at) {
  out.ascii = true;
  fill_values<StringView>(out, [&](Row row) {
    const std::string_view text = text_at(row);
    if (text.size() > std::numeric_limits<std::int32_t>::max()) {
      throw BadValue{row, status::limit_exceeded, "a string is 2 GB or longer", {}};
    }
    if (!ascii && !is_ascii(text)) {
      out.ascii = false;
      if (!is_utf8(text)) throw BadValue{row, status::data_exception, "the text is not valid UTF-8", {}};
    }
    return StringView(text);
  });
  out.heap.push_back(Buffer::borrow(&rows.array, rows.owner));
}

template <class Offset>
std::unique_ptr<ArrowImporter> strings() {
  return importer(TypeId::String, [](const ArrowRows& rows, Vector& out) {
    const auto between = [&](Row first, Row last) {
      const auto* bytes = static_cast<const char*>(rows.array.buffers[2]);
      return std::string_view(bytes + arrow_value<Offset>(rows, 1, first), bytes + arrow_value<Offset>(rows, 1, last));
    };
    const bool ascii = rows.size == 0 || is_ascii(between(0, rows.size));
    fill_strings(rows, out, ascii, [&](Row row) { return between(row, row + 1); });
  });
}

void fill_string_views(const ArrowRows& rows, Vector& out) {
  struct View {
    std::uint32_t size, prefix, buffer, offset;
  };
  fill_strings(rows, out, false, [&](Row row) {
    const auto view = arrow_value<View>(rows, 1, row);
    if (view.size > StringView::inline_capacity) {
      return std::string_view(static_cast<const char*>(rows.array.buffers[2 + view.buffer]) + view.offset, view.size);
    }
    const auto index = static_cast<std::size_t>(rows.array.offset + rows.begin) + row;
    const char* bytes = static_cast<const char*>(rows.array.buffers[1]) + (index * sizeof(View));
    return std::string_view(bytes + sizeof view.size, view.size);
  });
}

std::unique_ptr<ArrowImporter> fixed_size_strings(std::int64_t width) {
  return importer(TypeId::String, [width](const ArrowRows& rows, Vector& out) {
    const auto* bytes = static_cast<const char*>(rows.array.buffers[1]);
    fill_strings(rows, out, false, [&](Row row) {
      return std::string_view(bytes + ((rows.array.offset + rows.begin + row) * width),
                              static_cast<std::size_t>(width));
    });
  });
}

std::string uuid_text(const ArrowRows& rows, Row row) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::uint8_t byte : arrow_value<std::array<std::uint8_t, 16>>(rows, 1, row)) {
    if (text.size() == 8 || text.size() == 13 || text.size() == 18 || text.size() == 23) text += '-';
    text += digits[byte >> 4U];
    text += digits[byte & 15U];
  }
  return text;
}

/// Metadata is a count of pairs, then each key and value after its length.
std::string_view extension_name(const ArrowSchema& schema) {
  const char* next = schema.metadata;
  const auto number = [&] {
    std::uint32_t value = 0;
    std::memcpy(&value, std::exchange(next, next + sizeof value), sizeof value);
    return value;
  };
  const auto text = [&] {
    const std::uint32_t size = number();
    return std::string_view(std::exchange(next, next + size), size);
  };
  for (std::uint32_t pairs = next == nullptr ? 0 : number(); pairs != 0; --pairs) {
    const std::string_view key = text();
    const std::string_view value = text();
    if (key == "ARROW:extension:name") return value;
  }
  return {};
}

void fill_bools(const ArrowRows& rows, Vector& out) {
  const auto* bits = static_cast<const std::uint8_t*>(rows.array.buffers[1]);
  const auto first = static_cast<std::size_t>(rows.array.offset + rows.begin);
  fill_values<std::uint8_t>(
      out, [&](Row row) { return static_cast<std::uint8_t>((bits[(first + row) / 8] >> ((first + row) % 8)) & 1U); });
}

}  // namespace

Buffer import_validity(const ArrowRows& rows) {
  const auto* bits = static_cast<const std::uint8_t*>(rows.array.buffers[0]);
  if (rows.array.null_count == 0 || bits == nullptr || rows.size == 0) return {};
  const auto first = static_cast<std::size_t>(rows.array.offset + rows.begin);
  const std::size_t shift = first % 8;
  const std::size_t words = bitmap_words(rows.size);
  Buffer validity = Buffer::of_zeros<std::uint64_t>(words + 1);
  auto* valid = validity.as<std::uint64_t>();
  std::memcpy(valid, bits + (first / 8), (shift + rows.size + 7) / 8);
  for (std::size_t i = 0; shift != 0 && i < words; ++i) valid[i] = (valid[i] >> shift) | (valid[i + 1] << (64 - shift));
  if (rows.size % 64 != 0) valid[words - 1] |= ~std::uint64_t{0} << (rows.size % 64);
  return std::all_of(valid, valid + words, [](std::uint64_t word) { return ~word == 0; }) ? Buffer() : validity;
}

MutableVectorPtr start_import(const Type& type, const ArrowRows& rows) {
  MutableVectorPtr out = make_flat(type, rows.size);
  out->validity = import_validity(rows);
  return out;
}

std::unique_ptr<ArrowImporter> make_scalar_importer(const ArrowSchema& schema, bool as_text) {
  const std::string_view format = schema.format;
  if (format == "n") return importer(TypeId::Null, [](const ArrowRows&, Vector&) {});
  if (format == "b") return importer(TypeId::Bool, fill_bools);
  if (format == "c") return numbers<std::int8_t, std::int64_t>(TypeId::Int64);
  if (format == "C") return numbers<std::uint8_t, std::int64_t>(TypeId::Int64);
  if (format == "s") return numbers<std::int16_t, std::int64_t>(TypeId::Int64);
  if (format == "S") return numbers<std::uint16_t, std::int64_t>(TypeId::Int64);
  if (format == "i") return numbers<std::int32_t, std::int64_t>(TypeId::Int64);
  if (format == "I") return numbers<std::uint32_t, std::int64_t>(TypeId::Int64);
  if (format == "l") return numbers<std::int64_t, std::int64_t>(TypeId::Int64);
  if (format == "L") return decimals({.bits = 64, .is_signed = false}, as_text);
  if (format == "e") return converted<std::uint16_t, double>(TypeId::Float64, half_to_double);
  if (format == "f") return numbers<float, double>(TypeId::Float64);
  if (format == "g") return numbers<double, double>(TypeId::Float64);
  if (format == "u" || (as_text && format == "z")) return strings<std::int32_t>();
  if (format == "U" || (as_text && format == "Z")) return strings<std::int64_t>();
  if (format == "vu" || (as_text && format == "vz")) return importer(TypeId::String, fill_string_views);
  if (format == "w:16" && extension_name(schema) == "arrow.uuid") return formatted(uuid_text);
  if (as_text && format.starts_with("w:")) return fixed_size_strings(parse_integer(format.substr(2)).value_or(0));
  if (format == "tdD") return numbers<std::int32_t, std::int32_t>(TypeId::Date);
  if (format == "tdm") return converted<std::int64_t, std::int32_t>(TypeId::Date, milliseconds_to_days);
  if (format.starts_with("ts") && format.size() >= 4) return timestamps(format, as_text);
  if (format.starts_with("d:")) return decimals(DecimalLayout::parse(format), as_text);
  return nullptr;
}

}  // namespace sheaf

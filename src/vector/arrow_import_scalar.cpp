#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "vector/arrow_decimal.h"
#include "vector/arrow_layout.h"
#include "vector/builder.h"
#include "vector/calendar.h"
#include "vector/decimal.h"
#include "vector/scalar_text.h"
#include "vector/temporal_text.h"

namespace sheaf {
namespace {

constexpr std::string_view read_as_text = "read the column as text with the option types: {name: 'STRING'}";

/// `Fill` is called with the rows and a vector that has their nulls, and gives it values.
template <class Fill>
std::unique_ptr<ArrowImporter> importer(const Type& type, Fill fill) {
  class Importer final : public ArrowImporter {
   public:
    Importer(const Type& type, Fill fill) : ArrowImporter(type), fill_(std::move(fill)) {}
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
std::unique_ptr<ArrowImporter> numbers(const Type& type) {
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
std::unique_ptr<ArrowImporter> converted(const Type& type, Convert convert) {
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

/// `unit` is `s`, `m`, `u` or `n`.
std::int64_t to_microseconds(std::int64_t ticks, char unit, TypeId type, Row row) {
  if (unit == 'n') {
    if (ticks % 1000 == 0) return ticks / 1000;
    const bool is_instant = type == TypeId::LocalDateTime || type == TypeId::ZonedDateTime;
    throw BadValue{
        row, status::datetime_overflow,
        fmt::format("{} has digits past microseconds",
                    is_instant ? nanoseconds_text(ticks, type) : fmt::format("{} ns", ticks)),
        fmt::format("round it to microseconds first{}{}", is_instant ? ", or " : "", is_instant ? read_as_text : "")};
  }
  std::int64_t micros = 0;
  if (!__builtin_mul_overflow(ticks, unit == 's' ? micros_per_second : unit == 'm' ? 1000 : 1, &micros)) return micros;
  throw BadValue{row, status::datetime_overflow, fmt::format("the count {} is out of range", ticks), {}};
}

std::unique_ptr<ArrowImporter> microseconds(TypeId type, char unit) {
  if (unit == 'u') return numbers<std::int64_t, std::int64_t>(type);
  return converted<std::int64_t, std::int64_t>(
      type, [type, unit](std::int64_t ticks, Row row) { return to_microseconds(ticks, unit, type, row); });
}

/// `format` is `ts`, a unit, a colon and the time zone if there is one.
std::unique_ptr<ArrowImporter> timestamps(std::string_view format, bool as_text) {
  const TypeId type = format.size() > 4 ? TypeId::ZonedDateTime : TypeId::LocalDateTime;
  const char unit = format[2];
  if (unit == 'n' && as_text) {
    return formatted([type](const ArrowRows& rows, Row row) {
      return nanoseconds_text(arrow_value<std::int64_t>(rows, 1, row), type);
    });
  }
  const std::int32_t offset = parse_offset(format.substr(4)).value_or(0);
  if (offset == 0) return microseconds(type, unit);
  return importer(type, [=](const ArrowRows& rows, Vector& out) {
    fill_values<std::int64_t>(
        out, [&](Row row) { return to_microseconds(arrow_value<std::int64_t>(rows, 1, row), unit, type, row); });
    std::fill_n(out.mutable_zone_offsets(), out.size, offset);
  });
}

template <class Ticks>
std::unique_ptr<ArrowImporter> times(char unit) {
  return converted<Ticks, std::int64_t>(TypeId::LocalTime, [unit](std::int64_t ticks, Row row) {
    const std::int64_t micros = to_microseconds(ticks, unit, TypeId::LocalTime, row);
    if (micros >= 0 && micros < micros_per_day) return micros;
    throw BadValue{row, status::datetime_overflow, fmt::format("the time {} lies outside the day", ticks), {}};
  });
}

/// `layout` is `D` for days and milliseconds, or `n` for months, days and nanoseconds.
Value interval_at(const ArrowRows& rows, Row row, char layout, bool zero_is_months) {
  struct Interval {
    std::int32_t months, days;
    std::int64_t nanoseconds;
  };
  Interval interval{};
  if (layout == 'n') {
    interval = arrow_value<Interval>(rows, 1, row);
  } else {
    const auto [days, milliseconds] = arrow_value<std::array<std::int32_t, 2>>(rows, 1, row);
    interval = {.months = 0, .days = days, .nanoseconds = std::int64_t{milliseconds} * 1'000'000};
  }
  const Units micros =
      (Units{interval.days} * micros_per_day) + to_microseconds(interval.nanoseconds, 'n', TypeId::Duration, row);
  if (micros != static_cast<std::int64_t>(micros) || (micros != 0 && interval.months != 0)) {
    throw BadValue{row, status::interval_overflow, "an interval is too long, or has both months and days or time",
                   "split it into two columns"};
  }
  const bool is_months = interval.months != 0 || (micros == 0 && zero_is_months);
  return is_months ? Value(MonthDuration{interval.months}) : Duration{static_cast<std::int64_t>(micros)};
}

std::unique_ptr<ArrowImporter> intervals(char layout, bool zero_is_months) {
  if (layout == 'M') return numbers<std::int32_t, std::int64_t>(TypeId::MonthDuration);
  const Type type = layout == 'n' ? Type::any_of({TypeId::Duration, TypeId::MonthDuration}) : TypeId::Duration;
  return importer(type, [layout, zero_is_months](const ArrowRows& rows, Vector& out) {
    VectorBuilder values(out.type);
    for (Row row = 0; row < rows.size; ++row)
      values.append(out.is_null(row) ? Value() : interval_at(rows, row, layout, zero_is_months));
    out = *values.finish();
  });
}

/// `pack(rows, row, heap)` gives a packed number.
template <class Pack>
std::unique_ptr<ArrowImporter> packed(const Type& type, Pack pack) {
  return importer(type, [pack](const ArrowRows& rows, Vector& out) {
    StringHeap heap;
    fill_values<StringView>(out, [&](Row row) { return pack(rows, row, heap); });
    out.heap = heap.blocks();
  });
}

/// Nothing if it takes more than 128 bits.
std::optional<Units> units_at(const ArrowRows& rows, Row row, int bits) {
  if (bits == 32) return arrow_value<std::int32_t>(rows, 1, row);
  if (bits == 64) return arrow_value<std::int64_t>(rows, 1, row);
  if (bits == 128) return arrow_value<Units>(rows, 1, row);
  const auto [low, high] = arrow_value<std::array<Units, 2>>(rows, 1, row);
  return high == (low < 0 ? -1 : 0) ? std::optional(low) : std::nullopt;
}

/// `format` is `d:precision,scale` with an optional `,bits`.
std::unique_ptr<ArrowImporter> decimals(std::string_view format) {
  std::array<int, 3> parts{0, 0, 128};
  const char* next = format.data() + 1;
  for (int& part : parts) {
    if (next != format.data() + format.size())
      next = std::from_chars(next + 1, format.data() + format.size(), part).ptr;
  }
  const auto [precision, scale, bits] = parts;
  constexpr int most = TypeLimits::most_digits;
  if (precision < 1 || precision > most || scale > most || scale < precision - most) return nullptr;
  if (bits != 32 && bits != 64 && bits != 128 && bits != 256) return nullptr;
  const Type type = scale < 0 ? Type::decimal(precision - scale, 0) : Type::decimal(std::max(precision, scale), scale);
  const Units limit = power_of_ten(std::min(precision, 38));
  return packed(type, [=](const ArrowRows& rows, Row row, StringHeap& heap) {
    const std::optional<Units> units = units_at(rows, row, bits);
    if (units && scale >= 0 && *units > -limit && *units < limit) return pack_units(*units, scale, heap);
    const std::string text = units
                                 ? fmt::format("{}e{}", *units, -scale)
                                 : read_arrow_decimal(arrow_value<std::array<unsigned char, 32>>(rows, 1, row), scale);
    std::optional<Decimal> number = parse_decimal(text);
    if (number) number = fit_decimal(*number, type);
    if (number) return heap.add(pack_decimal(*number));
    throw BadValue{
        row, status::numeric_out_of_range, fmt::format("{} is out of range for {}", text, type.to_string()), {}};
  });
}

/// Points `out` at `text_at(row)` for each row. If the text is known to be `ascii` it needs no check.
template <class TextAt>
void fill_strings(const ArrowRows& rows, Vector& out, bool ascii, TextAt text_at) {
  const bool is_text = out.type.id() == TypeId::String;
  out.ascii = is_text;
  fill_values<StringView>(out, [&](Row row) {
    const std::string_view text = text_at(row);
    if (text.size() > std::numeric_limits<std::int32_t>::max()) {
      throw BadValue{row, status::limit_exceeded, "a string is 2 GB or longer", {}};
    }
    if (is_text && !ascii && !is_ascii(text)) {
      out.ascii = false;
      if (!is_utf8(text)) throw BadValue{row, status::data_exception, "the text is not valid UTF-8", {}};
    }
    return StringView(text);
  });
  out.heap.push_back(Buffer::borrow(&rows.array, rows.owner));
}

template <class Offset>
std::unique_ptr<ArrowImporter> strings(TypeId type) {
  return importer(type, [](const ArrowRows& rows, Vector& out) {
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

std::unique_ptr<ArrowImporter> fixed_size_strings(TypeId type, std::int64_t width) {
  return importer(type, [width](const ArrowRows& rows, Vector& out) {
    const auto* bytes = static_cast<const char*>(rows.array.buffers[1]);
    fill_strings(rows, out, false, [&](Row row) {
      return std::string_view(bytes + ((rows.array.offset + rows.begin + row) * width),
                              static_cast<std::size_t>(width));
    });
  });
}

std::string uuid_at(const ArrowRows& rows, Row row) {
  const auto bytes = arrow_value<std::array<char, 16>>(rows, 1, row);
  return uuid_text({bytes.data(), bytes.size()});
}

void fill_bools(const ArrowRows& rows, Vector& out) {
  const auto* bits = static_cast<const std::uint8_t*>(rows.array.buffers[1]);
  const auto first = static_cast<std::size_t>(rows.array.offset + rows.begin);
  fill_values<std::uint8_t>(
      out, [&](Row row) { return static_cast<std::uint8_t>((bits[(first + row) / 8] >> ((first + row) % 8)) & 1U); });
}

}  // namespace

/// Metadata is a count of pairs, then each key and value after its length.
std::string_view arrow_metadata(const ArrowSchema& schema, std::string_view wanted) {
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
    if (key == wanted) return value;
  }
  return {};
}

std::string uuid_text(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (text.size() == 8 || text.size() == 13 || text.size() == 18 || text.size() == 23) text += '-';
    text += digits[byte >> 4U];
    text += digits[byte & 15U];
  }
  return text;
}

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
  if (format == "c") return numbers<std::int8_t, std::int64_t>(Type::integer(8));
  if (format == "C") return numbers<std::uint8_t, std::int64_t>(Type::integer(8, true));
  if (format == "s") return numbers<std::int16_t, std::int64_t>(Type::integer(16));
  if (format == "S") return numbers<std::uint16_t, std::int64_t>(Type::integer(16, true));
  if (format == "i") return numbers<std::int32_t, std::int64_t>(Type::integer(32));
  if (format == "I") return numbers<std::uint32_t, std::int64_t>(Type::integer(32, true));
  if (format == "l") return numbers<std::int64_t, std::int64_t>(TypeId::Int64);
  if (format == "L") {
    return packed(Type::integer(64, true), [](const ArrowRows& rows, Row row, StringHeap& heap) {
      return pack_units(arrow_value<std::uint64_t>(rows, 1, row), 0, heap);
    });
  }
  if (format == "e") return numbers<_Float16, double>(Type::floating(16));
  if (format == "f") return numbers<float, double>(Type::floating(32));
  if (format == "g") return numbers<double, double>(TypeId::Float64);
  const bool is_text = as_text || format.ends_with('u') || format.ends_with('U');
  const TypeId string_type = is_text ? TypeId::String : TypeId::Bytes;
  if (format == "u" || format == "z") return strings<std::int32_t>(string_type);
  if (format == "U" || format == "Z") return strings<std::int64_t>(string_type);
  if (format == "vu" || format == "vz") return importer(string_type, fill_string_views);
  if (format == "w:16" && arrow_metadata(schema, "ARROW:extension:name") == "arrow.uuid") return formatted(uuid_at);
  if (format.starts_with("w:")) return fixed_size_strings(string_type, parse_integer(format.substr(2)).value_or(0));
  if (format == "tdD") return numbers<std::int32_t, std::int32_t>(TypeId::Date);
  if (format == "tdm") return converted<std::int64_t, std::int32_t>(TypeId::Date, milliseconds_to_days);
  if (format.starts_with("ts") && format.size() >= 4) return timestamps(format, as_text);
  if (format.starts_with("d:")) return decimals(format);
  if (format == "tts" || format == "ttm") return times<std::int32_t>(format[2]);
  if (format == "ttu" || format == "ttn") return times<std::int64_t>(format[2]);
  if (format.starts_with("tD") && format.size() == 3) return microseconds(TypeId::Duration, format[2]);
  if (format == "tiM" || format == "tiD") return intervals(format[2], false);
  if (format == "tin") return intervals('n', arrow_metadata(schema, "sheaf.interval") == "months");
  return nullptr;
}

}  // namespace sheaf

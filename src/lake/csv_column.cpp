#include "lake/csv_column.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "lake/convert.h"
#include "lake/csv_doubt.h"
#include "lake/csv_scalar.h"
#include "lake/csv_string.h"
#include "lake/json_value.h"
#include "vector/arrow_import.h"
#include "vector/builder.h"
#include "vector/conversion.h"
#include "vector/exact_value.h"
#include "vector/scalar_text.h"

namespace sheaf::csv {
namespace {

/// In the order of their bits in Candidates.
constexpr auto inferred_types = std::to_array({TypeId::Null, TypeId::Int64, TypeId::Float64, TypeId::Bool, TypeId::Date,
                                               TypeId::LocalDateTime, TypeId::ZonedDateTime, TypeId::String});
constexpr Candidates candidate(TypeId id) {
  return 1U << (std::ranges::find(inferred_types, id) - inferred_types.begin());
}

/// Stays set while every value is in quotes, which is how writers mark text that looks like something else.
constexpr Candidates only_quoted = 1U << inferred_types.size();
/// Stays set until a value is plain text, which the first one in a column of text nearly always is.
constexpr Candidates no_plain_text = only_quoted << 1U;
/// Stays set while every value is a stand-in such as `n/a`.
constexpr Candidates only_stand_ins = only_quoted << 2U;

TypeId narrowest(Candidates candidates) { return inferred_types[std::countr_zero(candidates)]; }

enum class Strictness : std::uint8_t { Inferred, Requested, Declared };

template <class Parsed, class T>
SHEAF_INLINE bool store(const std::optional<Parsed>& parsed, T& value) {
  if (parsed) value = std::bit_cast<T>(*parsed);
  return parsed.has_value();
}

// For each type: `exact` reads the spellings that inference accepts, and `loose` the others that a given type does.

struct Integers {
  using Flat = std::int64_t;
  SHEAF_INLINE static bool exact(std::string_view text, Flat& value) { return read_exact_integer(text, value); }
  static bool loose(std::string_view text, bool declared, Flat& value) {
    const std::size_t point = text.find('.');
    if (point != std::string_view::npos && text.find_first_not_of('0', point + 1) == std::string_view::npos) {
      text = text.substr(0, point);
    }
    return declared ? store(parse_integer(text), value) : exact(text, value);
  }
};

struct Floats {
  using Flat = double;
  static bool exact(std::string_view text, Flat& value) { return read_exact_float(text, value); }
  static bool loose(std::string_view text, bool declared, Flat& value) {
    return declared && store(parse_float(text), value);
  }
};

/// Needs no proof that the digits survive.
struct DeclaredFloats : Floats {
  static bool exact(std::string_view text, Flat& value) { return store(parse_float(text), value); }
};

struct Bools {
  using Flat = std::uint8_t;
  static bool exact(std::string_view text, Flat& value) { return store(parse_bool(text), value); }
  static bool loose(std::string_view text, bool declared, Flat& value) {
    value = text == "1" ? 1 : 0;
    return declared && (text == "1" || text == "0");
  }
};

struct Dates {
  using Flat = std::int32_t;
  static bool exact(std::string_view text, Flat& value) { return store(parse_date(text), value); }
  static bool loose(std::string_view /*text*/, bool /*declared*/, Flat& /*value*/) { return false; }
};

struct LocalDateTimes {
  using Flat = std::int64_t;
  static bool exact(std::string_view text, Flat& value) {
    if (read_usual_datetime(text, value)) return true;
    return text.size() > std::string_view("YYYY-MM-DD").size() && store(parse_local_datetime(text), value);
  }
  static bool loose(std::string_view text, bool /*declared*/, Flat& value) {
    return store(parse_local_datetime(text), value);
  }
};

struct ZonedDateTimes {
  using Flat = std::int64_t;
  static bool exact(std::string_view text, Flat& value) {
    if (text.ends_with('Z') && read_usual_datetime(text.substr(0, text.size() - 1), value)) return true;
    const std::optional<ZonedDateTime> zoned = parse_zoned_datetime(text);
    if (zoned) value = zoned->micros;
    return zoned.has_value();
  }
  static bool loose(std::string_view text, bool declared, Flat& value) {
    return declared && store(parse_local_datetime(text), value);
  }
};

bool is_number_type(TypeId id) { return id == TypeId::Int64 || id == TypeId::Float64; }

/// Whether the options give a spelling that is otherwise taken as it is another meaning, as they can `1.234`.
bool has_own_spelling(TypeId id, const ReadOptions& options) {
  if (is_number_type(id)) return options.number_marks.decimal != '.';
  return is_date(id) && !options.date_formats.empty();
}

/// `text` in the usual spelling of the type, or nothing if it cannot be of that type.
std::optional<std::string> respell(std::string_view text, TypeId id, bool declared, const ReadOptions& options) {
  if (is_number_type(id)) return respell_number(text, options.number_marks, declared);
  return (is_date(id) ? respell_date(text, options.date_formats) : std::nullopt).value_or(std::string(text));
}

/// For the first `rows`, which have been read.
void read_zone_offsets(const Cells& cells, Row rows, const ReadOptions& options, Vector& out) {
  for (Row row = 0; row < rows; ++row) {
    if (out.is_null(row) || cells[row].ends_with('Z') || cells[row].ends_with("+00:00")) continue;
    const std::string_view text = trim(cells.without_quotes(cells[row]));
    std::optional<ZonedDateTime> zoned = parse_zoned_datetime(text);
    if (!zoned) zoned = respell_date(text, options.date_formats).and_then(parse_zoned_datetime);
    out.set_zone_offset(row, zoned.value_or(ZonedDateTime{}).offset);
  }
}

template <class Reader>
[[gnu::noinline]] bool read_respelled(std::string_view text, TypeId id, Strictness strictness,
                                      const ReadOptions& options, typename Reader::Flat& value) {
  const bool declared = strictness == Strictness::Declared;
  const std::optional<std::string> usual = respell(text, id, declared, options);
  constexpr std::size_t margin = 32;  // The readers look past both ends.
  std::array<char, 8 * margin> padded{};
  if (!usual || usual->empty() || usual->size() > padded.size() - (2 * margin)) return false;
  text = {padded.data() + margin, usual->copy(padded.data() + margin, usual->size())};
  return Reader::exact(text, value) || (strictness != Strictness::Inferred && Reader::loose(text, declared, value));
}

/// Fills `out`, and gives the first row that does not convert, or the number of rows.
template <class Reader>
SHEAF_INLINE Row convert(const Cells cells, Strictness strictness, const ReadOptions& options, Vector& out) {
  auto* __restrict values = out.data<typename Reader::Flat>();
  const std::string_view null = options.null;
  const bool usual = !has_own_spelling(out.type.id(), options);
  const bool inferred = strictness == Strictness::Inferred;
  for (Row row = 0; row < cells.rows; ++row) {
    const std::string_view cell = cells[row];
    if (!cell.empty() && cell != null) [[likely]] {
      if (usual && Reader::exact(cell, values[row])) [[likely]]
        continue;
      const std::string_view unquoted = cells.without_quotes(cell);
      const std::string_view text = trim(unquoted);
      if (!text.empty()) {
        if (usual && text.size() != cell.size() && Reader::exact(text, values[row])) continue;
        if (usual && !inferred && Reader::loose(text, strictness == Strictness::Declared, values[row])) continue;
        if (read_respelled<Reader>(text, out.type.id(), strictness, options, values[row])) continue;
      }
      if (inferred ? !unquoted.empty() : !text.empty() && text != null) return row;
    }
    values[row] = {};
    out.set_null(row);
  }
  return cells.rows;
}

Row convert(const Cells& cells, Strictness strictness, const ReadOptions& options, Vector& out) {
  switch (out.type.id()) {
    case TypeId::Int64:
      return convert<Integers>(cells, strictness, options, out);
    case TypeId::Float64:
      return strictness == Strictness::Declared ? convert<DeclaredFloats>(cells, strictness, options, out)
                                                : convert<Floats>(cells, strictness, options, out);
    case TypeId::Bool:
      return convert<Bools>(cells, strictness, options, out);
    case TypeId::Date:
      return convert<Dates>(cells, strictness, options, out);
    case TypeId::LocalDateTime:
      return convert<LocalDateTimes>(cells, strictness, options, out);
    case TypeId::ZonedDateTime: {
      const Row rows = convert<ZonedDateTimes>(cells, strictness, options, out);
      read_zone_offsets(cells, rows, options, out);
      return rows;
    }
    default:
      fail_internally("not a type that is parsed from text");
  }
}

Row first_value(const Cells& cells, std::string_view null) {
  Row row = 0;
  while (row < cells.rows && (cells[row].empty() || cells[row] == null)) ++row;
  return row;
}

/// Passes over `""` too, which is null in any column that is not text.
Row first_filled(const Cells& cells, std::string_view null) {
  Row row = 0;
  while (row < cells.rows && (cells.without_quotes(cells[row]).empty() || cells[row] == null)) ++row;
  return row;
}

bool has_unquoted_value(const Cells& cells, std::string_view null) {
  return std::ranges::any_of(std::views::iota(Row{0}, cells.rows), [&](Row row) {
    return !cells[row].empty() && cells[row] != null && !cells.is_marked_as_text(cells[row]);
  });
}

[[noreturn]] void reject(const Cells& cells, Row row, const Type& type, bool declared, const ReadOptions& options) {
  const std::string name = type.to_string();
  Fault fault{.offset = cells.offset(row),
              .message = fmt::format("{} is not a valid {}", excerpt(cells.value(row)), name)};
  const bool converts_if_declared = type.is_numeric() && !is_constrained(type) &&
                                    (type.id() == TypeId::Int64 ? parse_integer(trim(cells.value(row))).has_value()
                                                                : parse_float(trim(cells.value(row))).has_value());
  const Look look = look_at(cells.value(row), options);
  const bool is_of_kind = look.type == TypeId::Null || (is_date(look.type) ? is_date(type.id()) : type.is_numeric());
  if (!look.cause.empty() && is_of_kind && type.id() != TypeId::List) {
    fault.message += fmt::format(": it {}", look.cause);
    fault.hint = look.hint;
  } else if (converts_if_declared || (!declared && parse_type_name(name) && type.id() == TypeId::List)) {
    fault.message = fmt::format("{} would change if it were read as {}", excerpt(cells.value(row)), name);
    fault.hint = fmt::format("to convert it all the same, give the column the type '{}' in the option 'types'", name);
  } else if (is_date(type.id()) && !is_date(look.type)) {
    fault.hint =
        "give its pattern, as in WITH {date_format: '%d/%m/%Y'}; a spreadsheet's day numbers must be saved as dates";
  } else if (!declared) {
    fault.hint = fmt::format("the graph already holds this column as {}", name);
  }
  throw fault;  // NOLINT(misc-throw-by-value-catch-by-reference)
}

/// The array that `text` spells in JSON, as Sheaf and others write lists.
std::optional<Value> parse_json_list(std::string_view text) {
  return text.starts_with('[') && text.ends_with(']') ? parse_json_value(text) : std::nullopt;
}

void append_cell(Array<char>& out, std::string_view text, bool quoted) {
  if (quoted) out.push_back('"');
  for (const char c : text) {
    if (quoted && c == '"') out.push_back(c);
    out.push_back(c);
  }
  if (quoted) out.push_back('"');
}

/// Writes the elements out as a column of their own, so that they are converted as any other.
VectorPtr read_lists(const Cells& cells, const Type& type, const ReadOptions& options) {
  const VectorPtr strings = read_strings(cells, options.null);
  const std::span values(strings->data<StringView>(), cells.rows);
  const MutableVectorPtr out = make_flat(type, cells.rows);
  out->validity = strings->validity;
  Array<char> written;
  Array<std::int32_t> separators(1, -1);
  Array<Row> owners;
  bool has_json = false;
  for (Row row = 0; row < cells.rows; ++row) {
    const auto first = static_cast<Row>(owners.size());
    const auto add = [&](std::string_view element, bool quoted) {
      append_cell(written, element, quoted);
      separators.push_back(static_cast<std::int32_t>(written.size()));
      written.push_back('\0');
      owners.push_back(row);
    };
    if (const auto list = parse_json_list(values[row].view())) {
      has_json = true;
      for (const Value& element : list->as<List>()) {
        const bool is_text = element.type_id() == TypeId::String;
        add(element.is_null() ? "" : is_text ? element.as<std::string>() : element.to_json(), is_text);
      }
    } else {
      for (const auto element : std::views::split(values[row].view(), options.list_delimiter)) {
        add(std::string_view(element), std::string_view(element).starts_with('"'));
      }
    }
    out->data<ListRef>()[row] = {.offset = first, .size = static_cast<Row>(owners.size()) - first};
  }
  PaddedText text(written.size());
  std::ranges::copy(written, text.data());
  text.resize(written.size());
  const Cells elements{.text = text.data(),
                       .before = separators.data(),
                       .after = separators.data() + 1,
                       .stride = 1,
                       .rows = static_cast<Row>(owners.size()),
                       .ends_line = false,
                       .quote = '"',
                       .quotes_all = false,
                       .has_doubled_quotes = true,
                       .ascii = strings->ascii && !has_json};
  try {
    ReadOptions of_elements = options;
    if (has_json) of_elements.number_marks = {};
    out->children = {read_column(elements, type.element(), true, of_elements)};
  } catch (Fault& fault) {
    const auto element = std::ranges::find(separators, static_cast<std::int32_t>(fault.offset) - 1);
    fault.offset = cells.offset(owners[element - separators.begin()]);
    throw;
  }
  return out;
}

SHEAF_VECTORIZED bool fits_floats(std::span<const std::int64_t> integers) {
  std::uint64_t largest = 0;
  for (const std::int64_t value : integers) {
    largest = std::max(largest, static_cast<std::uint64_t>(value) + largest_float_integer);
  }
  return largest <= 2 * largest_float_integer;
}

/// In a column of mixed types, one word must not turn the numbers beside it into text.
VectorPtr infer_each(const Cells& cells, const ReadOptions& options) {
  VectorBuilder values(TypeId::Any);
  for (Row row = 0; row < cells.rows; ++row) {
    const Cells cell = cells.slice(row, 1);
    Candidates candidates = all_candidates & ~no_plain_text;
    infer_column(cell, candidates, options);
    values.append(read_column(cell, inferred_type(candidates), false, options), Selection::all(1));
  }
  return values.finish();
}

/// For the types that have no loop of their own. Records and maps are JSON.
VectorPtr read_values(const Cells& cells, const Type& type, bool declared, const ReadOptions& options) {
  const VectorPtr strings = read_strings(cells, options.null);
  VectorBuilder values(type);
  for (Row row = 0; row < cells.rows; ++row) {
    const std::string_view text = strings->is_null(row) ? "" : trim(strings->data<StringView>()[row].view());
    std::optional<Value> value = Value(text);
    if (text.empty() && (strings->is_null(row) || type.id() != TypeId::Bytes)) {
      value = Value();
    } else {
      if (text.starts_with('{') || text.starts_with('[')) value = parse_json_value(text);
      if (type.is_numeric()) {
        const std::optional<std::string> number = respell_number(text, options.number_marks, declared);
        value = number ? std::optional(Value(*number)) : std::nullopt;
      }
      if (value) value = convert_value(*value, type);
    }
    if (!value) reject(cells, row, type, declared, options);
    values.append(*value);
  }
  return values.finish();
}

/// Reads the widest type of the family, and then checks the limits.
VectorPtr read_limited(const Cells& cells, const Type& type, bool declared, const ReadOptions& options) {
  try {
    return convert_exactly(read_column(cells, type.unconstrained(), declared, options), type,
                           declared ? Conversion::Assign : Conversion::Load);
  } catch (const BadValue& bad) {
    reject(cells, bad.row, type, declared, options);
  }
}

/// A union of durations alone is not among the types that are inferred.
bool is_spelled_out(const Type& type) {
  if (type.id() == TypeId::Any) return !type.members().empty() && std::ranges::all_of(type.members(), is_spelled_out);
  return type.id() != TypeId::List && !std::ranges::contains(inferred_types, type.id());
}

}  // namespace

VectorPtr read_column(const Cells& cells, const Type& type, bool declared, const ReadOptions& options) {
  if (is_spelled_out(type)) return read_values(cells, type, declared, options);
  if (type != type.unconstrained()) return read_limited(cells, type, declared, options);
  if (type.id() == TypeId::Any) return infer_each(cells, options);
  if (type.id() == TypeId::String) return read_strings(cells, options.null);
  if (type.id() == TypeId::List && declared) return read_lists(cells, type, options);
  if (type.id() == TypeId::Null || type.id() == TypeId::List) {
    const Row row = (type.id() == TypeId::Null ? first_filled : first_value)(cells, options.null);
    if (row < cells.rows) reject(cells, row, type, declared, options);
    return null_column(type, cells.rows);
  }
  const MutableVectorPtr out = make_flat(type, cells.rows);
  const Row row = convert(cells, declared ? Strictness::Declared : Strictness::Requested, options, *out);
  if (row < cells.rows) reject(cells, row, type, declared, options);
  return out;
}

TypeId inferred_type(Candidates candidates) {
  const TypeId id = narrowest(candidates);
  return id != TypeId::Null && (candidates & only_quoted) != 0 ? TypeId::String : id;
}

Candidates key_candidates() { return all_candidates & ~candidate(TypeId::Float64); }

bool is_open(Candidates candidates) {
  return narrowest(candidates) != TypeId::String || (candidates & no_plain_text) != 0;
}

bool is_doubtful(Candidates candidates) {
  return narrowest(candidates) == TypeId::String && (candidates & (no_plain_text | only_stand_ins)) == no_plain_text;
}

VectorPtr infer_column(const Cells& cells, Candidates& candidates, const ReadOptions& options) {
  if (first_value(cells, options.null) == cells.rows) return null_column(TypeId::Null, cells.rows);
  const bool only_empty = first_filled(cells, options.null) == cells.rows;
  if (!only_empty || !cells.quotes_all) candidates &= ~candidate(TypeId::Null);
  if (only_empty) return read_strings(cells, options.null);  // Other rows decide whether it stays text.
  for (TypeId id{}; (id = narrowest(candidates)) != TypeId::String; candidates &= ~candidate(id)) {
    const MutableVectorPtr out = make_flat(id, cells.rows);
    if (convert(cells, Strictness::Inferred, options, *out) < cells.rows) continue;
    // Apart from text, only integers and floats have spellings in common.
    const bool also_floats = id == TypeId::Int64 && fits_floats({out->data<std::int64_t>(), out->size});
    const bool has_format = is_date(id) && !options.date_formats.empty();
    if (has_format || has_unquoted_value(cells, options.null)) candidates &= ~only_quoted;
    candidates &= candidate(id) | candidate(TypeId::String) | only_quoted | no_plain_text |
                  (also_floats ? candidate(TypeId::Float64) : 0);
    return out;
  }
  for (Row row = 0; row < cells.rows && (candidates & no_plain_text) != 0; ++row) {
    const std::optional<Look> look = look_at(cells, row, options);
    if (look && look->type != TypeId::Null) candidates &= ~only_stand_ins;
    if (look && look->type == TypeId::String) candidates &= ~no_plain_text;
  }
  return read_strings(cells, options.null);
}

VectorPtr null_column(const Type& type, Row rows) {
  VectorBuilder builder(type);
  builder.append_nulls(rows);
  return builder.finish();
}

}  // namespace sheaf::csv

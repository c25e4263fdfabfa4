#include "lake/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "graph/column_names.h"

namespace sheaf {
namespace {

/// Each format takes the first few.
constexpr auto option_names =
    std::to_array<std::string_view>({"types", "format", "delimiter", "quote", "skip", "comments", "header", "columns",
                                     "null", "list_delimiter", "decimal", "thousands", "date_format", "encoding"});

void check_name(std::string_view name, InputFormat format) {
  std::span<const std::string_view> known = option_names;
  std::string_view input = "CSV";
  if (format == InputFormat::Parquet) {
    known = known.first(2);
    input = "Parquet";
  } else if (format == InputFormat::Stream) {
    known = known.first(1);
    input = "an Arrow stream";
  }
  if (std::ranges::contains(known, name)) return;
  throw Error(status::semantic_error, fmt::format("there is no option '{}' for reading {}", name, input), std::nullopt,
              fmt::format("the options are: {}{}", fmt::join(known, ", "),
                          format == InputFormat::Stream ? "" : ", hive_partitioning"));
}

[[noreturn]] void reject(std::string_view name, const Value& value, std::string_view wanted) {
  throw Error(status::semantic_error, fmt::format("the option '{}' must be {}, not {}", name, wanted, value.to_json()));
}

template <class T>
const T& expect(std::string_view name, const Value& value, TypeId id, std::string_view wanted) {
  if (value.type_id() != id) reject(name, value, wanted);
  return value.as<T>();
}

char character(std::string_view name, const Value& value) {
  constexpr std::string_view wanted = "one ASCII character other than a line break";
  const auto& text = expect<std::string>(name, value, TypeId::String, wanted);
  if (text.size() != 1) reject(name, value, wanted);
  const auto code = static_cast<unsigned char>(text[0]);
  if (code == 0 || code >= 0x80 || code == '\n' || code == '\r') reject(name, value, wanted);
  return text[0];
}

std::size_t line_count(std::string_view name, const Value& value) {
  constexpr std::string_view wanted = "a number of lines";
  const auto count = expect<std::int64_t>(name, value, TypeId::Int64, wanted);
  if (count < 0) reject(name, value, wanted);
  return static_cast<std::size_t>(count);
}

std::vector<Field> column_types(const Value& value) {
  constexpr std::string_view wanted = "a record of type names, such as {zip: 'STRING'}";
  std::vector<Field> types;
  for (const auto& [column, name] : expect<Record>("types", value, TypeId::Record, wanted)) {
    const std::optional<Type> type = parse_type_name(expect<std::string>("types", name, TypeId::String, wanted));
    if (!type) {
      throw Error(status::semantic_error,
                  fmt::format("the option 'types' gives column '{}' the unknown type '{}'", column, name.to_string()),
                  std::nullopt,
                  "write a GQL type, such as INT64, STRING, DECIMAL(10, 2), ZONED DATETIME or LIST<DATE>");
    }
    types.push_back({.name = column, .type = *type});
  }
  return types;
}

std::vector<std::string> column_names(const Value& value) {
  constexpr std::string_view wanted = "a list of one or more names";
  std::vector<std::string> names;
  for (const Value& name : expect<List>("columns", value, TypeId::List, wanted)) {
    names.push_back(expect<std::string>("columns", name, TypeId::String, wanted));
  }
  if (names.empty()) reject("columns", value, wanted);
  return names;
}

std::string one_of(std::string_view name, const Value& value, std::string_view marks, std::string_view wanted) {
  const auto& text = expect<std::string>(name, value, TypeId::String, wanted);
  if (text.size() != 1 || !marks.contains(text)) reject(name, value, wanted);
  return text;
}

/// Takes only the fields that end up in the value, and so not a time zone.
bool is_date_format(std::string_view format) {
  std::string fields;
  for (std::size_t at = 0; (at = format.find('%', at)) != std::string_view::npos; at += 2) {
    fields += at + 1 < format.size() ? format[at + 1] : '?';
  }
  const auto has = [&](const char* letters) { return fields.find_first_of(letters) != std::string::npos; };
  return fields.find_first_not_of("YymbBdaAHIMSp") == std::string::npos && has("Yy") && has("mbB") && has("d") &&
         has("I") == has("p") && has("HI") >= has("MS") && !format.contains('\0');
}

std::vector<std::string> date_formats(const Value& value) {
  constexpr std::string_view wanted =
      "a pattern such as '%d/%m/%Y', or a list of them, with a day (%d), a month (%m, %b) and a year (%Y, %y), and "
      "otherwise only %a, %H, %I with %p, %M and %S";
  std::vector<std::string> formats;
  for (const Value& format : value.type_id() == TypeId::List ? value.as<List>() : List{value}) {
    formats.push_back(expect<std::string>("date_format", format, TypeId::String, wanted));
    if (!is_date_format(formats.back())) reject("date_format", format, wanted);
  }
  return formats;
}

std::string encoding_name(const Value& value) {
  constexpr std::string_view wanted = "the name of an encoding, such as 'windows-1252' or 'utf-16'";
  const auto& name = expect<std::string>("encoding", value, TypeId::String, wanted);
  // After `//` come requests to drop or replace characters.
  if (name.empty() || name.contains('/') || name.contains('\0')) reject("encoding", value, wanted);
  return are_alike(name, "utf8") ? "" : name;
}

}  // namespace

ReadOptions parse_read_options(const Record& options, InputFormat format) {
  ReadOptions result;
  std::optional<char> decimal;
  for (const auto& [name, value] : options) {
    check_name(name, format);
    if (name == "types") result.types = column_types(value);
    if (name == "delimiter") result.delimiter = character(name, value);
    if (name == "quote") result.quote = value == Value("") ? std::nullopt : std::optional(character(name, value));
    if (name == "skip") result.skip = line_count(name, value);
    if (name == "comments") result.comments = expect<bool>(name, value, TypeId::Bool, "TRUE or FALSE");
    if (name == "header") result.header = expect<bool>(name, value, TypeId::Bool, "TRUE or FALSE");
    if (name == "columns") result.columns = column_names(value);
    if (name == "null") result.null = expect<std::string>(name, value, TypeId::String, "a string");
    if (name == "list_delimiter") result.list_delimiter = character(name, value);
    if (name == "decimal") decimal = one_of(name, value, ".,", "'.' or ','").front();
    if (name == "thousands") result.number_marks.thousands = one_of(name, value, ",. '", "',', '.', ' ' or \"'\"");
    if (name == "date_format") result.date_formats = date_formats(value);
    if (name == "encoding") result.encoding = encoding_name(value);
  }
  result.number_marks.decimal = decimal.value_or(result.number_marks.thousands == "." ? ',' : '.');
  if (result.number_marks.thousands.contains(result.number_marks.decimal)) {
    throw Error(status::semantic_error, "the options 'decimal' and 'thousands' must differ");
  }
  if (result.delimiter && result.delimiter == result.quote) {
    throw Error(status::semantic_error, "the options 'delimiter' and 'quote' must differ");
  }
  return result;
}

std::optional<InputFormat> format_option(const Record& options) {
  const auto found = std::ranges::find(options, "format", &Record::value_type::first);
  if (found == options.end()) return std::nullopt;
  if (found->second == Value("csv")) return InputFormat::Csv;
  if (found->second == Value("parquet")) return InputFormat::Parquet;
  reject("format", found->second, "'csv', 'parquet' or 'iceberg'");
}

void apply_types_option(const ReadOptions& options, std::span<HeaderCell> columns, std::string_view source) {
  std::vector<std::string> names;
  for (const HeaderCell& cell : columns) names.push_back(cell.column.name);
  for (const Field& field : options.types) {
    const std::optional<std::size_t> found = match_column(field.name, names);
    if (!found) {
      throw Error(status::semantic_error,
                  fmt::format("the option 'types' names column '{}', which {} does not have", field.name, source),
                  std::nullopt, fmt::format("its columns are: {}", fmt::join(names, ", ")));
    }
    columns[*found].type = field.type;
  }
}

}  // namespace sheaf

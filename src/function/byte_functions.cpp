#include <fmt/format.h>

#include <algorithm>

#include "function/row_function.h"
#include "function/topics.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

using Text = std::string_view;

std::size_t length_at(const RowCall& row, std::size_t argument) {
  const std::int64_t length = row.integer(argument);
  if (length < 0) throw Error(status::substring_error, fmt::format("the length of a substring cannot be {}", length));
  return std::min(static_cast<std::size_t>(length), row.text(0).size());
}

void concatenate(RowCall& row) {
  const std::size_t size = row.text(0).size() + row.text(1).size();
  char* out = row.reserve_text(size);
  std::ranges::copy(row.text(1), std::ranges::copy(row.text(0), out).out);
  row.give_text({out, size});
}

RowBody trimming(bool leading, bool trailing) {
  return [=](RowCall& row) {
    const Text dropped = row.count() == 2 ? row.text(1) : Text("\0", 1);
    Text bytes = row.text(0);
    if (leading) bytes.remove_prefix(std::min(bytes.find_first_not_of(dropped), bytes.size()));
    if (trailing) bytes = bytes.substr(0, bytes.find_last_not_of(dropped) + 1);
    row.give_text(bytes);
  };
}

}  // namespace

void add_byte_functions(Library& library) {
  using enum Fails;
  constexpr TypeId bytes = TypeId::Bytes;
  constexpr TypeId string = TypeId::String;
  constexpr TypeId integer = TypeId::Int64;
  add_row_function(library, "||", {}, {{bytes, bytes}}, bytes, Never, concatenate);
  add_row_function(library, "octet_length", {}, {{bytes}}, integer, Never,
                   [](RowCall& row) { row.give_integer(std::ssize(row.text(0))); });
  add_row_function(library, "left", {}, {{bytes, integer}}, bytes, Sometimes,
                   [](RowCall& row) { row.give_text(row.text(0).substr(0, length_at(row, 1))); });
  add_row_function(library, "right", {}, {{bytes, integer}}, bytes, Sometimes,
                   [](RowCall& row) { row.give_text(row.text(0).substr(row.text(0).size() - length_at(row, 1))); });
  add_row_function(library, "btrim", {}, {{bytes}, {bytes, bytes}}, bytes, Never, trimming(true, true));
  add_row_function(library, "ltrim", {}, {{bytes}, {bytes, bytes}}, bytes, Never, trimming(true, false));
  add_row_function(library, "rtrim", {}, {{bytes}, {bytes, bytes}}, bytes, Never, trimming(false, true));
  add_row_function(library, "trim_character", {}, {{bytes}}, bytes, Sometimes, [](RowCall& row) {
    if (row.text(0).size() != 1) throw Error(status::trim_error, "TRIM takes exactly one byte");
    row.give_text(row.text(0));
  });
  add_row_function(library, "hex", "Two hexadecimal digits for each byte.", {{bytes}, {string}}, string, Sometimes,
                   [](RowCall& row) {
                     std::string digits;
                     append_hex(digits, row.text(0));
                     row.give_text(digits);
                   });
  library.add_alias("to_hex", "hex");
  add_row_function(library, "unhex", "The bytes that pairs of hexadecimal digits stand for.", {{string}}, bytes,
                   Sometimes, [](RowCall& row) {
                     const auto parsed = parse_hex(row.text(0));
                     if (!parsed) throw Error(status::invalid_cast, "unhex takes pairs of hexadecimal digits");
                     row.give_text(parsed->data);
                   });
  library.add_alias("from_hex", "unhex");
  add_row_function(library, "encode", "The UTF-8 bytes of a string.", {{string}}, bytes, Never,
                   [](RowCall& row) { row.give_text(row.text(0)); });
  add_row_function(library, "decode", "The string that UTF-8 bytes stand for.", {{bytes}}, string, Sometimes,
                   [](RowCall& row) {
                     if (!is_utf8(row.text(0))) throw Error(status::invalid_cast, "these bytes are not valid UTF-8");
                     row.give_text(row.text(0));
                   });
}

}  // namespace sheaf

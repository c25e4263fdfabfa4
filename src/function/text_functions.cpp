#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "function/interruption.h"
#include "function/row_function.h"
#include "function/text.h"
#include "function/topics.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

using Text = std::string_view;

/// Takes the first character off `text`, which is not empty.
Text take_character(Text& text) {
  const Text first = text.substr(0, text::bytes_of_first(text, 1));
  text.remove_prefix(first.size());
  return first;
}

std::int32_t code_point_of(Text text) {
  utf8proc_int32_t code_point = 0;
  utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code_point);
  return code_point;
}

void reverse(RowCall& row) {
  Text text = row.text(0);
  const std::size_t size = text.size();
  char* out = row.reserve_text(size);
  while (!text.empty()) {
    const Text character = take_character(text);
    character.copy(out + text.size(), character.size());
  }
  row.give_text({out, size});
}

/// The size of `count` copies, or one that no string can have.
std::size_t repeated_size(Text text, std::uint64_t count) {
  return text.size() * std::min<std::uint64_t>(count, std::numeric_limits<std::uint32_t>::max());
}

char* write_repeated(char* out, Text text, std::size_t size) {
  for (std::size_t at = 0; at < size;) at += text.copy(out + at, size - at);
  return out + size;
}

void repeat(RowCall& row) {
  const std::size_t size = repeated_size(row.text(0), std::max<std::int64_t>(row.integer(1), 0));
  char* out = row.reserve_text(size);
  write_repeated(out, row.text(0), size);
  row.give_text({out, size});
}

void pad(RowCall& row, bool left) {
  const Text text = row.text(0);
  const Text filler = row.count() == 3 ? row.text(2) : " ";
  const auto length = static_cast<std::uint64_t>(std::max<std::int64_t>(row.integer(1), 0));
  const std::size_t present = text::count_characters(text);
  if (present >= length || filler.empty()) return row.give_text(text.substr(0, text::bytes_of_first(text, length)));
  const std::size_t period = text::count_characters(filler);
  const std::size_t added =
      repeated_size(filler, (length - present) / period) + text::bytes_of_first(filler, (length - present) % period);
  char* out = row.reserve_text(text.size() + added);
  write_repeated(left ? out : out + text.size(), filler, added);
  text.copy(left ? out + added : out, text.size());
  row.give_text({out, text.size() + added});
}

void split(RowCall& row) {
  Text text = row.text(0);
  const Text separator = row.text(1);
  if (separator.empty() && !text.empty()) {
    while (!text.empty()) row.give_text(take_character(text));
    return;
  }
  for (std::size_t end = 0; !text.empty() && (end = text.find(separator)) != Text::npos;) {
    row.give_text(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  row.give_text(text);
}

void position(RowCall& row) {
  const std::size_t at = row.text(0).find(row.text(1));
  row.give_integer(at == Text::npos ? 0
                                    : static_cast<std::int64_t>(text::count_characters(row.text(0).substr(0, at))) + 1);
}

void translate(RowCall& row) {
  const Text from = row.text(1);
  const Text to = row.text(2);
  const auto for_each_piece = [&](const auto& visit) {
    for (Text rest = row.text(0); !rest.empty();) {
      const Text character = take_character(rest);
      const std::size_t at = from.find(character);
      if (at == Text::npos) {
        visit(character);
        continue;
      }
      const Text other = to.substr(text::bytes_of_first(to, text::count_characters(from.substr(0, at))));
      visit(other.substr(0, text::bytes_of_first(other, 1)));
    }
  };
  std::size_t size = 0;
  for_each_piece([&](Text piece) { size += piece.size(); });
  char* const begin = row.reserve_text(size);
  char* out = begin;
  for_each_piece([&](Text piece) { out += piece.copy(out, piece.size()); });
  row.give_text({begin, size});
}

void character_of(RowCall& row) {
  const std::int64_t number = row.integer(0);
  if (!std::in_range<utf8proc_int32_t>(number) || !utf8proc_codepoint_valid(static_cast<utf8proc_int32_t>(number))) {
    throw Error(status::numeric_out_of_range, fmt::format("{} is not the number of a character", number));
  }
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(number), bytes.data());
  row.give_text({reinterpret_cast<const char*>(bytes.data()), static_cast<std::size_t>(size)});
}

class EditDistance {
 public:
  void operator()(RowCall& row) {
    target_.clear();
    for (Text rest = row.text(1); !rest.empty();) target_.push_back(code_point_of(take_character(rest)));
    costs_.resize(target_.size() + 1);
    std::iota(costs_.begin(), costs_.end(), 0U);
    for (Text rest = row.text(0); !rest.empty();) {
      const std::int32_t character = code_point_of(take_character(rest));
      if (target_.size() > 256) Interruption::check();
      std::uint32_t diagonal = costs_[0]++;
      for (std::size_t i = 0; i < target_.size(); ++i) {
        const std::uint32_t replacing = diagonal + static_cast<std::uint32_t>(character != target_[i]);
        diagonal = std::exchange(costs_[i + 1], std::min({replacing, costs_[i] + 1, costs_[i + 1] + 1}));
      }
    }
    row.give_integer(costs_.back());
  }

 private:
  Array<std::int32_t> target_;
  Array<std::uint32_t> costs_;
};

int normal_form(const RowCall& row) {
  const Text form = row.count() == 2 ? row.text(1) : "NFC";
  if (form != "NFC" && form != "NFD" && form != "NFKC" && form != "NFKD") {
    throw Error(status::data_exception, fmt::format("'{}' is not NFC, NFD, NFKC or NFKD", form));
  }
  return (form.ends_with('C') ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) | (form.size() == 4 ? UTF8PROC_COMPAT : 0);
}

/// Passes the first argument, as utf8proc maps it, to `take`.
template <class Take>
void with_mapped(const RowCall& row, int options, Take take) {
  const Text text = row.text(0);
  if (is_ascii(text)) return take(text);
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped,
                                 static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE));
  const std::unique_ptr<void, decltype(&std::free)> owner(mapped, &std::free);
  if (size < 0) throw Error(status::out_of_memory, fmt::format("cannot normalize a string: {}", utf8proc_errmsg(size)));
  take(Text(reinterpret_cast<const char*>(mapped), static_cast<std::size_t>(size)));
}

void give_mapped(RowCall& row, int options) {
  with_mapped(row, options, [&](Text text) { row.give_text(text); });
}

}  // namespace

void add_text_functions(Library& library) {
  using enum TypeId;
  using enum Fails;
  add_row_function(library, "reverse", "The characters or elements in the opposite order.", {{String}}, String, Never,
                   reverse);
  add_row_function(library, "repeat", "The string, n times.", {{String, Int64}}, String, Sometimes, repeat);
  add_row_function(library, "lpad",
                   "Cut to a length, or filled up to it on the left, with spaces or the third argument.",
                   {{String, Int64}, {String, Int64, String}}, String, Sometimes, [](RowCall& row) { pad(row, true); });
  add_row_function(library, "rpad", "Cut to a length, or filled up to it on the right.",
                   {{String, Int64}, {String, Int64, String}}, String, Sometimes,
                   [](RowCall& row) { pad(row, false); });
  add_row_function(library, "split", "The parts between separators; the characters, if the separator is empty.",
                   {{String, String}}, Type::list(String), Never, split);
  library.add_alias("string_split", "split");
  add_row_function(library, "strpos", "Where the second string first occurs in the first, counted from 1; else 0.",
                   {{String, String}}, Int64, Never, position);
  library.add_alias("instr", "strpos");
  add_row_function(library, "translate",
                   "Replaces each character of the second string by the one at its place in the third, or by none.",
                   {{String, String, String}}, String, Sometimes, translate);
  add_row_function(library, "unicode", "The code point of the first character; null if there is none.", {{String}},
                   Int64, Never, [](RowCall& row) {
                     if (row.text(0).empty()) return row.give_null();
                     row.give_integer(code_point_of(row.text(0)));
                   });
  library.add_alias("ascii", "unicode");
  add_row_function(library, "chr", "The character with that code point.", {{Int64}}, String, Sometimes, character_of);
  add_row_function(library, "levenshtein",
                   "The fewest insertions, deletions and replacements from one string to the other.",
                   {{String, String}}, Int64, Never, EditDistance());
  library.add_alias("editdist3", "levenshtein");
  add_row_function(library, "normalize", "In a Unicode normal form: NFC, the default, NFD, NFKC or NFKD.",
                   {{String}, {String, String}}, String, Sometimes,
                   [](RowCall& row) { give_mapped(row, normal_form(row)); });
  library.add_alias("nfc_normalize", "normalize");
  add_row_function(library, "is_normalized", {}, {{String, String}}, Bool, Sometimes, [](RowCall& row) {
    with_mapped(row, normal_form(row), [&](Text text) { row.give_bool(text == row.text(0)); });
  });
  add_row_function(library, "strip_accents", "Without accents and other combining marks.", {{String}}, String, Never,
                   [](RowCall& row) { give_mapped(row, UTF8PROC_COMPOSE | UTF8PROC_STRIPMARK); });
  add_row_function(library, "trim_character", {}, {{String}}, String, Sometimes, [](RowCall& row) {
    if (text::count_characters(row.text(0)) != 1) {
      throw Error(status::trim_error, "TRIM takes exactly one character", std::nullopt,
                  "btrim, ltrim and rtrim take several");
    }
    row.give_text(row.text(0));
  });
  library.describe("concat", "concat(ANY...) -> STRING", "Joins the arguments as text, leaving out nulls.");
  library.describe("concat_ws", "concat_ws(STRING, ANY...) -> STRING",
                   "Like `concat`, with a separator, which comes first.");
}

}  // namespace sheaf

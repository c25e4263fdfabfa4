#include "lake/csv_structure.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace sheaf::csv {
namespace {

/// A bit for each of 64 bytes.
using Mask = std::uint64_t;
constexpr std::size_t word_bytes = 64;

struct Characters {
  Mask delimiters = 0;
  Mask newlines = 0;
  Mask quotes = 0;
  bool ascii = true;
};

SHEAF_INLINE Characters classify(const char* text, char delimiter, char newline, char quote) {
  Characters found;
#ifdef __SSE2__
  __m128i any = _mm_setzero_si128();
  for (std::size_t at = 0; at < word_bytes; at += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text + at));
    const auto equal = [&](char c) {
      return Mask{static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(c))))} << at;
    };
    found.delimiters |= equal(delimiter);
    found.newlines |= equal(newline);
    found.quotes |= equal(quote);
    any = _mm_or_si128(any, bytes);
  }
  found.ascii = _mm_movemask_epi8(any) == 0;
#else
  for (std::size_t at = 0; at < word_bytes; ++at) {
    found.delimiters |= Mask{text[at] == delimiter} << at;
    found.newlines |= Mask{text[at] == newline} << at;
    found.quotes |= Mask{text[at] == quote} << at;
    found.ascii &= static_cast<unsigned char>(text[at]) < 0x80;
  }
#endif
  return found;
}

/// Each bit becomes the parity of the bits up to and including it.
SHEAF_INLINE Mask running_parity(Mask bits) {
  for (unsigned shift = 1; shift < word_bytes; shift *= 2) bits ^= bits << shift;
  return bits;
}

/// Tells separators from quoted text, word by word, starting outside quotes.
class Scanner {
 public:
  struct Word {
    Mask separators = 0;  ///< Delimiters and line ends outside quotes.
    Mask newlines = 0;
    Mask after_quote = 0;  ///< Bytes that follow a closing quote and are neither a separator nor a quote.
  };

  Scanner(const Dialect& dialect, bool at_field_start)
      : delimiter_(dialect.delimiter),
        newline_(dialect.newline),
        quote_(dialect.quote.value_or('"')),
        spaced_(dialect.spaced),
        quoting_(dialect.quote ? ~Mask{0} : 0),
        after_separator_(at_field_start ? 1 : 0) {}

  SHEAF_INLINE Word next(const char* text) {
    const Characters found = classify(text, delimiter_, newline_, quote_);
    ascii_ &= found.ascii;
    const Mask separators = found.delimiters | found.newlines;
    Mask field_starts = (separators << 1U) | std::exchange(after_separator_, separators >> 63U);
    Mask quotes = found.quotes & quoting_;
    if ((quotes | inside_ | after_closing_) == 0) return {.separators = separators, .newlines = found.newlines};

    // A doubled quote closes the field and opens it again. Any other quote that would open it midway is plain text.
    Mask inside = 0;
    Mask after_closing = 0;
    while (true) {
      inside = running_parity(quotes) ^ inside_;
      after_closing = ((quotes & ~inside) << 1U) | after_closing_;
      const Mask stray = quotes & inside & ~(field_starts | after_closing);
      if (stray == 0) break;
      const char* quote = text + std::countr_zero(stray);
      if (spaced_ && quote[-1] == ' ' && quote[-2] == delimiter_) {
        field_starts |= stray & -stray;
      } else {
        quotes ^= stray & -stray;
      }
    }
    inside_ = -(inside >> 63U);
    after_closing_ = (quotes & ~inside) >> 63U;
    doubled_ |= after_closing & quotes;
    return {.separators = separators & ~inside,
            .newlines = found.newlines & ~inside,
            .after_quote = after_closing & ~(separators | quotes)};
  }

  [[nodiscard]] bool is_inside_quotes() const { return inside_ != 0; }
  [[nodiscard]] bool saw_doubled_quotes() const { return doubled_ != 0; }
  [[nodiscard]] bool saw_only_ascii() const { return ascii_; }

 private:
  char delimiter_;
  char newline_;
  char quote_;
  bool spaced_;
  Mask quoting_;
  Mask after_separator_;
  Mask after_closing_ = 0;
  Mask inside_ = 0;  // All bits or none.
  Mask doubled_ = 0;
  bool ascii_ = true;
};

bool is_separator(char c, const Dialect& dialect) { return c == dialect.delimiter || c == dialect.newline; }

/// A position that is certainly outside quotes, close to `limit` if one is easy to find.
std::size_t unquoted_position(std::string_view text, std::size_t limit, const Dialect& dialect) {
  if (!dialect.quote) return limit;
  constexpr int attempts = 64;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const auto* quote = static_cast<const char*>(memrchr(text.data(), *dialect.quote, limit));
    if (quote == nullptr) return limit;
    const auto position = static_cast<std::size_t>(quote - text.data());
    const std::size_t first = text.find_last_not_of(*dialect.quote, position) + 1;
    const std::size_t last = text.find_first_not_of(*dialect.quote, position);
    // An odd run of quotes that does not start a field either closes one or is plain text in an unquoted one.
    if (first > 0 && last != std::string_view::npos && (last - first) % 2 == 1 &&
        !is_separator(text[first - 1], dialect) && text[first - 1] != ' ') {
      return last;
    }
    limit = first;
  }
  return 0;
}

std::size_t last_row_end(std::string_view text, std::size_t from, const Dialect& dialect) {
  Scanner scanner(dialect, from == 0 || is_separator(text[from - 1], dialect));
  std::size_t end = 0;
  for (std::size_t at = from; at < text.size(); at += word_bytes) {
    const Mask newlines = scanner.next(text.data() + at).newlines;
    if (newlines != 0) end = at + static_cast<std::size_t>(std::bit_width(newlines));
  }
  return end;
}

/// Appends the positions of `bits`. Writes several at a time, and so past the end, to spare mispredicted branches.
SHEAF_INLINE std::int32_t* append_positions(Mask bits, std::int32_t base, std::int32_t* out) {
  constexpr int group = 8;
  std::int32_t* const end = out + std::popcount(bits);
  do {
    for (int i = 0; i < group; ++i) {
      out[i] = base + std::countr_zero(bits);
      bits &= bits - 1;
    }
    out += group;
  } while (out < end);
  return end;
}

struct Split {
  std::size_t fields = 0;  ///< Up to the first bad one.
  std::size_t lines = 0;
  bool text_after_quote = false;
  bool unclosed = false;
  bool has_doubled_quotes = false;
  bool ascii = true;
};

SHEAF_VECTORIZED Split find_separators(std::string_view text, const Dialect& dialect, std::int32_t* const ends) {
  Scanner scanner(dialect, true);
  std::int32_t* out = ends;
  std::size_t lines = 0;
  for (std::size_t at = 0; at < text.size(); at += word_bytes) {
    const Scanner::Word word = scanner.next(text.data() + at);
    for (Mask rest = word.after_quote; rest != 0; rest &= rest - 1) {
      const char* next = text.data() + at + std::countr_zero(rest);
      if (next[0] == '\r' && next[1] == '\n') continue;
      out = append_positions(word.separators & ((rest & -rest) - 1), static_cast<std::int32_t>(at), out);
      return {.fields = static_cast<std::size_t>(out - ends), .text_after_quote = true};
    }
    out = append_positions(word.separators, static_cast<std::int32_t>(at), out);
    lines += static_cast<std::size_t>(std::popcount(word.newlines));
  }
  return {.fields = static_cast<std::size_t>(out - ends),
          .lines = lines,
          .unclosed = scanner.is_inside_quotes(),
          .has_doubled_quotes = scanner.saw_doubled_quotes(),
          .ascii = scanner.saw_only_ascii()};
}

bool is_blank(std::string_view line) { return line.find_first_not_of(" \t\r") == std::string_view::npos; }

}  // namespace

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string escaped = fmt::format("{:?}", text.substr(0, longest));
  escaped = escaped.substr(1, escaped.size() - 2);
  for (std::size_t at = 0; (at = escaped.find('\\', at)) != std::string::npos; at += escaped[at] == '"' ? 1 : 2) {
    if (escaped[at + 1] == '"') escaped.erase(at, 1);
  }
  return fmt::format("'{}{}'", escaped, text.size() > longest ? "..." : "");
}

bool is_remark(std::string_view line, char delimiter, std::size_t columns) {
  return (delimiter == ' ' || delimiter == '\t' || columns == 1) && is_blank(line.substr(1, 1));
}

Fault unclear_comment(std::string_view line, std::size_t offset) {
  return {.offset = offset,
          .message = fmt::format("{} could be a comment or a row, so the option 'comments' must say which",
                                 excerpt(line.substr(0, line.find_first_of("\r\n")))),
          .hint = "add WITH {comments: FALSE} to keep lines that start with #, or {comments: TRUE} to pass over them"};
}

void PaddedText::resize(std::size_t size) {
  size_ = size;
  std::memset(data() - Buffer::padding, 0, Buffer::padding);
  std::memset(data() + size, 0, Buffer::padding);
}

void PaddedText::end_line(char newline) {
  if (size_ == 0 || view().back() == newline) return;
  data()[size_] = newline;
  resize(size_ + 1);
}

std::size_t whole_rows_size(const PaddedText& text, const Dialect& dialect) {
  constexpr std::size_t usual_row = 1024;
  const std::size_t from = unquoted_position(text.view(), text.size() - std::min(text.size(), usual_row), dialect);
  const std::size_t end = last_row_end(text.view(), from, dialect);
  return end == 0 && from > 0 ? last_row_end(text.view(), 0, dialect) : end;
}

std::size_t Cells::unescape(std::string_view cell, char* out) const {
  const std::string_view inner = without_quotes(cell);
  const bool quoted = is_quoted(cell);
  std::size_t size = 0;
  for (std::size_t at = 0; at < inner.size(); at += quoted && inner[at] == quote ? 2 : 1) out[size++] = inner[at];
  return size;
}

Cells Cells::slice(Row first, Row count) const {
  Cells part = *this;
  part.before += first * stride;
  part.after += first * stride;
  part.rows = count;
  return part;
}

std::string Cells::value(std::size_t row) const {
  std::string result((*this)[row]);
  result.resize(unescape((*this)[row], result.data()));
  return result;
}

Fields::Fields(const PaddedText& text, const Dialect& dialect, std::optional<std::size_t> columns,
               std::vector<BadRow>* bad_rows)
    : text_(text.view()), dialect_(dialect), columns_(columns.value_or(0)), separators_(text.size() + word_bytes) {
  separators_[0] = -1;
  const Split split = find_separators(text_, dialect, separators_.data() + 1);
  separators_.resize(split.fields + 1);
  if (split.text_after_quote || split.unclosed) {
    const auto start = static_cast<std::size_t>(separators_.back()) + 1;
    throw Fault{.offset = start,
                .message = fmt::format("the quoted field {} {}", excerpt(text_.substr(start)),
                                       split.unclosed ? "is never closed" : "has text after its closing quote"),
                .hint = "double each quote inside a quoted field; if the file does not quote, add WITH {quote: ''}"};
  }
  has_doubled_quotes_ = split.has_doubled_quotes;
  ascii_ = split.ascii;
  if (is_regular(split.lines)) {
    rows_ = static_cast<Row>(split.lines);
  } else {
    keep_rows(bad_rows);
  }
}

bool Fields::is_regular(std::size_t lines) const {
  if (dialect_.delimiter == ' ' || dialect_.spaced || columns_ == 0 || lines * columns_ != separators_.size() - 1)
    return false;
  bool regular = true;
  for (std::size_t field = 0; field + 1 < separators_.size(); field += columns_) {
    regular &= text_[separators_[field + columns_]] == dialect_.newline;
    const char* first = text_.data() + separators_[field] + 1;
    if (*first == dialect_.delimiter || *first == ' ') [[unlikely]] {
      regular &= !is_empty_row({first, text_.data() + separators_[field + columns_]});
    }
  }
  if (!dialect_.comments && (columns_ > 1 || dialect_.blank_rows)) return regular;
  for (std::size_t field = 0; field + 1 < separators_.size(); field += columns_) {
    const char first = text_[separators_[field] + 1];
    regular &= first != '#' && static_cast<unsigned char>(first) > ' ';
  }
  return regular;
}

/// Spreadsheets save an empty row as its delimiters.
bool Fields::is_empty_row(std::string_view line) const {
  if (columns_ < 2 || !dialect_.skips_empty_rows) return false;
  return std::ranges::all_of(line, [&](char c) { return c == dialect_.delimiter || c == ' ' || c == '\r'; });
}

void Fields::keep_rows(std::vector<BadRow>* bad_rows) {
  const Array<std::int32_t> ends = std::exchange(separators_, Array<std::int32_t>(1, -1));
  separators_.reserve(ends.size());
  before_.reserve(ends.size());
  std::size_t row_start = 0;  // In kept fields.
  std::size_t line_start = 0;
  const auto drop_row = [&] {
    before_.resize(row_start);
    separators_.resize(row_start + 1);
  };
  for (std::size_t field = 1; field < ends.size(); ++field) {
    const std::int32_t previous = ends[field - 1];
    const std::int32_t end = ends[field];
    const std::string_view cell = text_.substr(previous + 1, end - previous - 1);
    if (dialect_.delimiter != ' ' || !is_blank(cell)) {
      before_.push_back(previous + (dialect_.spaced && before_.size() > row_start && cell.starts_with(' ') ? 1 : 0));
      separators_.push_back(end);
    }
    if (text_[end] != dialect_.newline) continue;

    const std::string_view line = text_.substr(line_start, end - line_start);
    const std::size_t width = before_.size() - row_start;
    const bool comment = dialect_.comments && line.starts_with('#') && !line.contains(dialect_.newline);
    if (comment && dialect_.comments_guessed && width == columns_ && !is_remark(line, dialect_.delimiter, width)) {
      throw unclear_comment(line, line_start);
    }
    if (comment || is_empty_row(line) || (width <= 1 && is_blank(line) && !dialect_.blank_rows)) {
      drop_row();
    } else {
      if (columns_ == 0) columns_ = width;
      if (width != columns_) {
        Fault fault{
            .offset = line_start,
            .message = fmt::format("expected {} field{} separated by {} but found {} in {}", columns_,
                                   columns_ == 1 ? "" : "s", excerpt({&dialect_.delimiter, 1}), width, excerpt(line)),
            .hint = "quote fields that hold the delimiter, or set the option 'delimiter' or 'skip'"};
        if (bad_rows == nullptr) throw fault;  // NOLINT(misc-throw-by-value-catch-by-reference)
        bad_rows->push_back({.row = rows_, .reason = std::move(fault.message)});
        drop_row();
        before_.resize(row_start + columns_, static_cast<std::int32_t>(line_start) - 1);
        separators_.resize(row_start + columns_ + 1, static_cast<std::int32_t>(line_start));
      }
      ++rows_;
    }
    row_start = before_.size();
    line_start = static_cast<std::size_t>(end) + 1;
  }
}

Cells Fields::column(std::size_t index) const {
  return {.text = text_.data(),
          .before = (before_.empty() ? separators_ : before_).data() + (rows_ == 0 ? 0 : index),
          .after = separators_.data() + 1 + (rows_ == 0 ? 0 : index),
          .stride = columns_,
          .rows = rows_,
          .ends_line = index + 1 == columns_,
          .quote = dialect_.quote.value_or(dialect_.newline),
          .quotes_all = dialect_.quotes_all,
          .has_doubled_quotes = has_doubled_quotes_,
          .ascii = ascii_};
}

}  // namespace sheaf::csv

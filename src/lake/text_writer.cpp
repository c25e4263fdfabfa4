#include <algorithm>
#include <array>
#include <vector>

#include "lake/csv_spelling.h"
#include "lake/writer_format.h"
#include "vector/cell_text.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

/// `Line` has `start_cell(out, column)`, `null(out)`, `value(out, flat, row)` and `end(out)`.
template <class Line>
TableEncoder::Append encode_lines(const Line& line, std::span<const Chunk> block) {
  constexpr std::size_t piece_bytes = std::size_t{128} << 10U;
  std::vector<Array<char>> pieces;
  std::string out;
  const auto move_into_budget = [&] {
    pieces.emplace_back(out.size());
    std::ranges::copy(out, pieces.back().data());
    out.clear();
  };
  std::vector<VectorPtr> columns;
  for (const Chunk& chunk : block) {
    columns.clear();
    for (const VectorPtr& column : chunk.columns) columns.push_back(flatten(column));
    for (Row row = 0; row < chunk.size; ++row) {
      for (std::size_t column = 0; column < columns.size(); ++column) {
        line.start_cell(out, column);
        const Vector& flat = *columns[column];
        if (flat.is_null(row)) {
          line.null(out);
        } else if (flat.type.id() == TypeId::Any) {
          const AnyRef held = flat.data<AnyRef>()[row];
          line.value(out, *flat.children[held.child], held.row);
        } else {
          line.value(out, flat, row);
        }
      }
      line.end(out);
      if (out.size() >= piece_bytes) move_into_budget();
    }
  }
  move_into_budget();
  return [pieces = std::move(pieces)](OutputFile& file) {
    for (const Array<char>& piece : pieces) file.write({piece.data(), piece.size()});
  };
}

constexpr Row text_block_rows = Row{1} << 14U;

class CsvEncoder final : public TableEncoder {
 public:
  CsvEncoder(std::span<const Field> fields, CsvDialect dialect)
      : fields_(fields), dialect_(dialect), delimiter_is_safe_(std::string_view(",;|\t").contains(dialect.delimiter)) {
    for (const char c : {dialect.delimiter, '"', '\r', '\n'}) special_[static_cast<unsigned char>(c)] = true;
  }

  [[nodiscard]] Row block_rows() const override { return text_block_rows; }
  Append encode(std::span<const Chunk> block) override { return encode_lines(*this, block); }

  void start(OutputFile& file) override {
    if (!dialect_.header) return;
    std::string out;
    for (std::size_t column = 0; column < fields_.size(); ++column) {
      start_cell(out, column);
      // Readers guess the delimiter from the header, and drop a byte order mark.
      const std::string& name = fields_[column].name;
      text(out, name, name.find_first_of(",;|\t") != std::string::npos || name.starts_with("\xEF\xBB\xBF"));
    }
    end(out);
    file.write(out);
  }

  void start_cell(std::string& out, std::size_t column) const {
    if (column != 0) out += dialect_.delimiter;
  }
  static void null(std::string& /*out*/) {}
  static void end(std::string& out) { out += '\n'; }

  void value(std::string& out, const Vector& flat, Row row) const {
    if (flat.type.id() == TypeId::String) return text(out, flat.data<StringView>()[row].view(), false);
    const std::size_t begin = out.size();
    append_cell(out, flat, row);
    if (out.size() == begin) return quote(out, {});  // No bytes are not null.
    const bool is_scalar = !flat.type.is_nested() && !flat.type.is_element();
    if ((is_scalar && delimiter_is_safe_) || !has_special(std::string_view(out).substr(begin))) return;
    const std::string raw = out.substr(begin);
    out.resize(begin);
    quote(out, raw);
  }

 private:
  [[nodiscard]] bool has_special(std::string_view text) const {
    bool found = false;
    for (const char c : text) found |= special_[static_cast<unsigned char>(c)];
    return found;
  }

  /// Digits after a leading zero are text to Sheaf even without quotes.
  static bool looks_typed(std::string_view text) {
    if (!std::string_view("0123456789+-.tTfFnNiI").contains(text[0])) return false;
    if (text.size() > 1 && text[0] == '0' && text.find_first_not_of("0123456789") == std::string_view::npos)
      return false;
    if (parse_float(text) || parse_bool(text) || parse_local_datetime(text) || parse_zoned_datetime(text)) return true;
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    const bool may_be_local = is_digit(text[0]) && (is_digit(text.back()) || text.back() == 'M') &&
                              text.substr(0, 5).find_first_of("/.- ") != std::string_view::npos;
    return may_be_local && csv::look_at(text, {}).type != TypeId::String;
  }

  static void quote(std::string& out, std::string_view text) {
    out += '"';
    for (std::size_t end = 0; (end = text.find('"')) != std::string_view::npos; text.remove_prefix(end + 1)) {
      out.append(text.substr(0, end + 1)) += '"';
    }
    out.append(text) += '"';
  }

  /// Quotes whatever a reader could take for null, a comment, padding or another type.
  void text(std::string& out, std::string_view text, bool always_quote) const {
    if (text.empty()) return quote(out, text);
    if (dialect_.escape_formulas && std::string_view("=+-@\t\r").contains(text[0])) {
      return quote(out, '\'' + std::string(text));
    }
    const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
    if (always_quote || text[0] == '#' || is_blank(text.front()) || is_blank(text.back()) || has_special(text) ||
        looks_typed(text)) {
      return quote(out, text);
    }
    out += text;
  }

  std::span<const Field> fields_;
  CsvDialect dialect_;
  bool delimiter_is_safe_;  // No number or date contains it.
  std::array<bool, 256> special_{};
};

class JsonLinesEncoder final : public TableEncoder {
 public:
  explicit JsonLinesEncoder(std::span<const Field> fields) {
    for (const Field& field : fields) {
      std::string key = keys_.empty() ? "{" : ",";
      append_json_string(key, field.name);
      keys_.push_back(key + ':');
    }
  }

  [[nodiscard]] Row block_rows() const override { return text_block_rows; }
  void start(OutputFile& /*file*/) override {}
  Append encode(std::span<const Chunk> block) override { return encode_lines(*this, block); }

  void start_cell(std::string& out, std::size_t column) const { out += keys_[column]; }
  static void null(std::string& out) { out += "null"; }
  void end(std::string& out) const { out += keys_.empty() ? "{}\n" : "}\n"; }

  static void value(std::string& out, const Vector& flat, Row row) { append_json_cell(out, flat, row); }

 private:
  std::vector<std::string> keys_;
};

}  // namespace

std::unique_ptr<TableEncoder> make_csv_encoder(std::span<const Field> fields, CsvDialect dialect) {
  return std::make_unique<CsvEncoder>(fields, dialect);
}

std::unique_ptr<TableEncoder> make_json_lines_encoder(std::span<const Field> fields) {
  return std::make_unique<JsonLinesEncoder>(fields);
}

}  // namespace sheaf

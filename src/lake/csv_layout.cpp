#include "lake/csv_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <span>

#include "lake/csv_scalar.h"
#include "vector/scalar_text.h"

namespace sheaf::csv {
namespace {

using Names = std::vector<std::string>;
constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view usual_delimiters = ",\t|;";

bool is_number(std::string_view text) {
  return !text.empty() && text.back() >= '0' && text.back() <= '9' && parse_float(text).has_value();
}

PaddedText copy_line(std::string_view line, char newline) {
  PaddedText text(line.size());
  std::ranges::copy(line, text.data());
  text.resize(line.size());
  text.end_line(newline);
  return text;
}

Names split_row(std::string_view row, const Dialect& dialect) {
  const PaddedText text = copy_line(row, dialect.newline);
  const Fields fields(text, dialect, std::nullopt);
  Names cells;
  for (std::size_t i = 0; i < fields.columns(); ++i) cells.emplace_back(trim(fields.column(i).value(0)));
  return cells;
}

/// Nothing if the row does not make sense in this dialect.
Names try_split_row(std::string_view row, const Dialect& dialect) {
  try {
    return split_row(row, dialect);
  } catch (const Fault&) {
    return {};
  }
}

bool has_only_quoted_values(std::string_view row, const Dialect& dialect) {
  const PaddedText text = copy_line(row, dialect.newline);
  try {
    const Fields fields(text, dialect, std::nullopt);
    return std::ranges::all_of(std::views::iota(std::size_t{0}, fields.columns()), [&](std::size_t index) {
      const Cells cells = fields.column(index);
      return cells[0].empty() || cells.is_quoted(cells[0]);
    });
  } catch (const Fault&) {
    return false;  // The scan reports it.
  }
}

/// Walks over the lines at the top of a file, reading more of it as needed.
class Top {
 public:
  explicit Top(Layout& layout) : layout_(layout), file_(layout.path) {
    layout.version = file_.version();
    read_more();
    const bool has_mark = text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF");
    if (has_mark || text_.substr(0, 4).contains('\0')) {
      throw Fault{.message = "the file is not UTF-8 text; it may be UTF-16",
                  .hint = fmt::format("add WITH {{encoding: 'utf-16{}'}}, or save it as UTF-8",
                                      has_mark || text_.starts_with('\0') ? "" : "le")};
    }
    if (text_.starts_with("PAR1\x15")) {
      throw Fault{.message = "the file is Parquet, not CSV", .hint = "add WITH {format: 'parquet'}"};
    }
    if (text_.starts_with("\xEF\xBB\xBF")) position_ = 3;
    layout.dialect.newline = find_newline();
  }

  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] bool at_end() { return position_ == text_.size() && !read_more(); }
  void go_back_to(std::size_t position) { position_ = position; }
  void skip(std::string_view text) { position_ += text.size(); }

  [[nodiscard]] std::ptrdiff_t lines_before(std::size_t ahead) const {
    return std::ranges::count(std::string_view(text_).substr(0, position_ + ahead), layout_.dialect.newline);
  }

  /// The line that starts `ahead` bytes on, with its line end.
  std::string line(std::size_t ahead = 0) {
    const std::size_t start = position_ + ahead;
    std::size_t end = npos;
    while ((end = text_.find(layout_.dialect.newline, start)) == npos && read_more()) {
    }
    return text_.substr(start, end == npos ? npos : end + 1 - start);
  }

  /// The same for a row, which goes on for as long as a quote is open.
  std::string row(const Dialect& dialect, std::size_t ahead = 0) {
    constexpr int most_lines = 100;
    std::string text = line(ahead);
    for (int i = 0; i < most_lines && whole_rows_size(copy_line(text, dialect.newline), dialect) == 0; ++i) {
      text += line(ahead + text.size());
    }
    return text;
  }

 private:
  /// The first line break outside quotes decides.
  char find_newline() {
    bool quoted = false;
    for (std::size_t at = 0; at < text_.size(); ++at) {
      if (text_[at] == layout_.dialect.quote) quoted = !quoted;
      if (text_[at] == '\n') break;
      if (text_[at] != '\r' || quoted) continue;
      const std::size_t next = text_.find_first_not_of('\r', at);
      if (next == npos ? text_.size() < first_read : text_[next] != '\n') return '\r';
    }
    return '\n';
  }

  bool read_more() {
    constexpr std::size_t longest = std::size_t{32} << 20U;
    if (text_.size() >= longest) {
      throw Fault{.offset = position_, .message = "the header and first rows take more than 32 MB"};
    }
    const std::size_t size = text_.size();
    text_.resize(std::max(first_read, 2 * size));
    text_.resize(size + file_.read(text_.data() + size, text_.size() - size));
    return text_.size() > size;
  }

  static constexpr std::size_t first_read = std::size_t{16} << 10U;
  Layout& layout_;
  TextFile file_;
  std::string text_;
  std::size_t position_ = 0;
};

/// The delimiter that splits the first row into most fields, preferring one that splits the second row alike.
char find_delimiter(Top& top, Dialect dialect) {
  char best = ',';
  std::pair<bool, std::size_t> best_score{false, 1};
  for (const char candidate : usual_delimiters) {
    dialect.delimiter = candidate;
    const std::string first = top.row(dialect);
    const std::size_t width = try_split_row(first, dialect).size();
    if (width < 2) continue;
    const std::pair score{try_split_row(top.row(dialect, first.size()), dialect).size() == width, width};
    if (score <= best_score) continue;
    best = candidate;
    best_score = score;
  }
  if (best_score.second > 1) return best;
  // Spaces are common inside names and values, so they count only between numbers.
  dialect.delimiter = ' ';
  const std::string first = top.line();
  const Names cells = try_split_row(first, dialect);
  const Names second = try_split_row(top.line(first.size()), dialect);
  const bool numbers = std::ranges::all_of(cells, is_number) ||
                       (second.size() == cells.size() && std::ranges::all_of(second, is_number));
  return cells.size() > 1 && numbers ? ' ' : ',';
}

bool is_empty_line(std::string_view line) { return line.find_first_not_of(" \t\r\n,;|") == npos; }

struct Comment {
  std::size_t position = 0;
  std::string line;
};

/// Moves past blank lines, empty rows and lines that start with `#`, and gives the last kind.
std::vector<Comment> skip_preamble(Top& top, bool comments) {
  std::vector<Comment> found;
  while (!top.at_end()) {
    const std::string line = top.line();
    const bool is_comment = comments && line.starts_with('#');
    if (!is_comment && !is_empty_line(line)) break;
    if (is_comment)
      found.push_back({.position = top.position(), .line = line.substr(0, line.find_last_not_of("\r\n") + 1)});
    top.skip(line);
  }
  return found;
}

bool starts_with_numbers(const Names& row) { return std::ranges::all_of(row | std::views::take(2), is_number); }

/// The names in a comment above numbers, as edge lists and NumPy write them. `# of items,price` is not that.
Names names_in_comment(std::string_view comment, const Names& first_row, Dialect dialect) {
  if (comment.size() < 2 || !starts_with_numbers(first_row)) return {};
  Names names = try_split_row(comment.substr(1), dialect);
  if (names.size() != first_row.size()) {
    dialect.delimiter = dialect.delimiter == ' ' ? '\t' : ' ';
    names = try_split_row(comment.substr(1), dialect);
  }
  if (names.size() != first_row.size() || std::ranges::any_of(names, is_number)) return {};
  return names.front().empty() || names.front().contains(' ') ? Names{} : names;
}

/// Makes sure that no row passes for a comment. Gives true if the last of `comments` is the header, `#` and all.
bool check_comments(std::span<const Comment> comments, const Names& first_row, const Dialect& dialect, bool named,
                    bool may_have_header) {
  for (const Comment& comment : comments) {
    const Names cells = try_split_row(comment.line, dialect);
    if (cells.size() != first_row.size()) continue;
    const bool remark = starts_with_numbers(first_row) && is_remark(comment.line, dialect.delimiter, cells.size());
    if (&comment == &comments.back() && may_have_header && !(remark && dialect.delimiter == ' ')) {
      if (named) return false;
      // A row with a number in it is hardly a header, so the words above it are.
      const bool words = std::ranges::none_of(cells, is_number) && !is_number(cells.front().substr(1));
      if (words && std::ranges::any_of(first_row, is_number)) return true;
    }
    if (!remark) throw unclear_comment(comment.line, comment.position);
  }
  return false;
}

/// With no row to compare them with, only plain prose is surely a comment.
void check_lone_comments(std::span<const Comment> comments) {
  for (const auto& [position, line] : comments) {
    if (!is_remark(line, ' ', 0) || line.find_first_of(",;|") != npos) throw unclear_comment(line, position);
  }
}

/// Whether the line is written as `a, b, c`.
bool is_spaced(std::string_view line, char delimiter) {
  if (delimiter == ' ' || delimiter == '\t' || !line.contains(delimiter)) return false;
  const auto lacks_space = [delimiter](char c, char next) { return c == delimiter && next != ' '; };
  return std::ranges::adjacent_find(line, lacks_space) == line.end();
}

/// A spreadsheet pads a title or a row of group names with empty cells. So it does a header, but over empty columns.
bool is_title(const Names& cells, Top& top, const Dialect& dialect, std::size_t size) {
  const Names below = try_split_row(top.row(dialect, size), dialect);
  std::size_t unnamed = 0;
  for (std::size_t i = 0; i < std::min(cells.size(), below.size()); ++i) {
    unnamed += cells[i].empty() && (!below[i].empty() || below.front().empty()) ? 1 : 0;
  }
  return unnamed > 1;
}

/// Whether the line `ahead` is two or more words, and the next few lines are as wide.
bool starts_table(Top& top, const Dialect& dialect, std::size_t ahead, const Names& above) {
  std::string row = top.row(dialect, ahead);
  Names names = try_split_row(row, dialect);
  const std::size_t width = names.size();
  while (!names.empty() && names.back().empty()) names.pop_back();
  if (names.size() < 2 || std::ranges::any_of(names | std::views::drop(1), &std::string::empty) ||
      std::ranges::any_of(names, is_number)) {
    return false;
  }
  // The line above must leave one of these columns unnamed, and not just the first, as a data frame's index is.
  if (above.size() > 1 &&
      std::ranges::none_of(above | std::views::take(names.size()) | std::views::drop(1), &std::string::empty)) {
    return false;
  }
  int rows = 0;
  for (int line = 0; line < 5; ++line) {
    ahead += row.size();
    row = top.row(dialect, ahead);
    if (is_empty_line(row)) continue;
    if (try_split_row(row, dialect).size() != width) return false;
    ++rows;
  }
  return rows > 0;
}

/// Where the real header starts, if `first`, which takes `size` bytes, is a title above it.
std::optional<std::size_t> find_header_below(const Names& first, std::size_t size, Top& top, Dialect dialect,
                                             const ReadOptions& options) {
  if (first.size() > 1 && std::ranges::none_of(first | std::views::drop(1), &std::string::empty)) return std::nullopt;
  const std::string delimiters =
      first.size() > 1 || options.delimiter ? std::string{dialect.delimiter} : std::string(usual_delimiters);
  constexpr int most_lines = 10;
  std::size_t ahead = size;
  for (int i = 0; i < most_lines; ++i) {
    const std::string line = top.line(ahead);
    for (const char delimiter : delimiters) {
      dialect.delimiter = delimiter;
      if (line.contains(delimiter) && starts_table(top, dialect, ahead, first)) return ahead;
    }
    // Only more lines of title may come between.
    const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
    if (first.size() > 1 && std::ranges::count_if(try_split_row(line, dialect), is_filled) > 1) break;
    ahead += line.size();
  }
  return std::nullopt;
}

void refuse_title(const Names& first, std::string_view row, Top& top, const Dialect& dialect,
                  const ReadOptions& options) {
  const std::optional<std::size_t> header = find_header_below(first, row.size(), top, dialect, options);
  if (!header && !is_title(first, top, dialect, row.size())) return;
  const std::string skip = header ? fmt::format(", as in WITH {{skip: {}}}", top.lines_before(*header)) : "";
  throw Fault{.offset = top.position(),
              .message = fmt::format("{} leaves columns unnamed, so it seems to be a title and not the header",
                                     excerpt(row.substr(0, row.find_last_not_of("\r\n") + 1))),
              .hint = fmt::format("pass over it with the option 'skip'{}, or add WITH {{header: TRUE}}", skip)};
}

/// Leaves `top` at the first row of data.
Names read_names(Top& top, Dialect& dialect, const ReadOptions& options) {
  for (std::size_t i = 0; i < options.skip && !top.at_end(); ++i) top.skip(top.line());
  std::optional<char> delimiter = options.delimiter;
  if (const std::string line = top.line(); line.starts_with("sep=") && line.find_first_of("\r\n") == 5) {
    delimiter = delimiter.value_or(line[4]);  // Excel's way to name it.
    top.skip(line);
  }
  const std::vector<Comment> comments = skip_preamble(top, options.comments.value_or(true));
  if (top.at_end()) {
    if (!options.comments) check_lone_comments(comments);
    return options.columns;
  }
  dialect.delimiter = delimiter ? *delimiter : find_delimiter(top, dialect);
  dialect.spaced = is_spaced(top.line(), dialect.delimiter);

  std::string row = top.row(dialect);
  Names first;
  try {
    first = split_row(row, dialect);
  } catch (Fault& fault) {
    fault.offset += top.position();
    throw;
  }
  const bool may_have_header = options.header != false;
  Names names = may_have_header && !comments.empty() ? names_in_comment(comments.back().line, first, dialect) : Names{};
  if (!options.comments && check_comments(comments, first, dialect, !names.empty(), may_have_header)) {
    top.go_back_to(comments.back().position);
    dialect.spaced = is_spaced(top.line(), dialect.delimiter);
    row = top.line();
    first = split_row(row, dialect);
  }
  const bool all_numbers = std::ranges::all_of(first, is_number) && !(dialect.quote && row.contains(*dialect.quote));
  dialect.comments = options.comments.value_or(all_numbers && !comments.empty());
  dialect.comments_guessed = !options.comments;
  if (!std::ranges::all_of(names, is_utf8)) names.assign(names.size(), "");
  dialect.quotes_all =
      has_only_quoted_values(row, dialect) && has_only_quoted_values(top.row(dialect, row.size()), dialect);
  if (names.empty() && options.header.value_or(!all_numbers)) {
    names = first;
    if (!options.header && options.columns.empty()) refuse_title(first, row, top, dialect, options);
    if (!is_utf8(row)) {
      throw Fault{.offset = top.position(), .message = "the header is not valid UTF-8", .hint = encoding_hint};
    }
    top.skip(row);
  }
  names.resize(first.size());
  return options.columns.empty() ? names : options.columns;
}

std::vector<HeaderCell> describe_columns(const Names& names, const std::string& path) {
  std::vector<HeaderCell> columns;
  for (const std::string& name : names) {
    columns.push_back(parse_header_cell(name.empty() ? fmt::format("column{}", columns.size() + 1) : name));
  }
  const auto name_of = [](const HeaderCell& cell) -> const std::string& { return cell.column.name; };
  std::set<std::string> seen;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    SourceColumn& column = columns[i].column;
    // Columns that are named by their role give way: `~id` beside `id`, or a second `:LABEL`.
    const bool named_by_role = column.role != ColumnRole::Property && (names[i][0] == ':' || names[i][0] == '~');
    if (named_by_role && std::ranges::count(columns, column.name, name_of) > 1) {
      column.name = column.role == ColumnRole::Id ? names[i] : fmt::format("column{}", i + 1);
    }
    if (!seen.insert(column.name).second) {
      throw Error(status::data_exception, fmt::format("'{}' has two columns named '{}'", path, column.name),
                  std::nullopt, "name the columns yourself, as in WITH {columns: ['src', 'dst']}");
    }
  }
  return columns;
}

}  // namespace

std::string Layout::locate(std::uint64_t position) const {
  number_lines(path, {&position, 1}, dialect.newline);
  return RowPlace{.kind = RowPlace::Kind::Line, .input = path.name(), .number = position}.to_string();
}

void Layout::fail(const Fault& fault, std::uint64_t position, std::string_view column) const {
  const std::string in_column = column.empty() ? "" : fmt::format(", column '{}'", column);
  throw Error(status::data_exception,
              fmt::format("{}{}: {}", locate(position + fault.offset), in_column, fault.message), std::nullopt,
              fault.hint);
}

Layout read_layout(const TextPath& path, const ReadOptions& options) {
  Layout layout{.path = path, .dialect = {.quote = options.quote}};
  try {
    Top top(layout);
    layout.columns = describe_columns(read_names(top, layout.dialect, options), path.name());
    layout.dialect.blank_rows =
        layout.columns.size() == 1 && !layout.dialect.comments && layout.dialect.delimiter != ' ';
    layout.rows_start = top.position();
  } catch (const Fault& fault) {
    layout.fail(fault, 0);
  }
  return layout;
}

}  // namespace sheaf::csv

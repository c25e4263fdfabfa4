#include "shell/table.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "shell/output.h"

namespace sheaf::shell {
namespace {

constexpr std::size_t unlimited = std::string::npos;
constexpr std::size_t narrowest_cut_column = 8;

/// Text that is safe to send to a terminal, and the number of cells it takes.
struct Cell {
  std::string text;
  std::size_t width = 0;
};

/// Takes one character off the front of `text`. Control characters and broken UTF-8 become escapes.
Cell take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  const std::string_view bytes = text.substr(0, std::max<utf8proc_ssize_t>(length, 1));
  text.remove_prefix(bytes.size());
  if (length < 0) return {fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0])), 4};
  if (code == '\n') return {"\\n", 2};
  if (code == '\r') return {"\\r", 2};
  if (code == '\t') return {"\\t", 2};
  if (utf8proc_category(code) == UTF8PROC_CATEGORY_CC) return {fmt::format("\\x{:02x}", code), 4};
  return {std::string(bytes), static_cast<std::size_t>(utf8proc_charwidth(code))};
}

Cell make_cell(std::string_view text, std::size_t max_width) {
  Cell cell;
  std::size_t cut_bytes = 0;  // The longest prefix that leaves room for an ellipsis.
  std::size_t cut_width = 0;
  while (!text.empty()) {
    const Cell character = take_character(text);
    cell.text += character.text;
    cell.width += character.width;
    if (cell.width > max_width) return {cell.text.substr(0, cut_bytes) + "…", cut_width + 1};
    if (cell.width < max_width) {
      cut_bytes = cell.text.size();
      cut_width = cell.width;
    }
  }
  return cell;
}

class Table {
 public:
  explicit Table(std::span<const Field> columns) : columns_(columns), widths_(columns.size(), 1) {}

  void measure(std::span<const Value> row) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths_[column] = std::max(widths_[column], make_cell(row[column].to_string(), unlimited).width);
    }
  }

  void shrink_to(std::size_t total_width) {
    const std::size_t borders = 3 * widths_.size() + 1;
    for (std::size_t& width : widths_) width = std::min(width, total_width);
    for (auto total = std::accumulate(widths_.begin(), widths_.end(), borders); total > total_width; --total) {
      std::size_t& widest = *std::ranges::max_element(widths_);
      if (widest <= narrowest_cut_column) return;
      --widest;
    }
  }

  void print_rule(std::string_view left, std::string_view middle, std::string_view right) const {
    std::string line;
    for (const std::size_t width : widths_)
      line += fmt::format("{}{:─<{}}", line.empty() ? left : middle, "", width + 2);
    write_output(fmt::format("{}{}\n", line, right));
  }

  void print_row(std::span<const Value> row) const {
    std::string line = "│";
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell cell = make_cell(row[column].to_string(), widths_[column]);
      const std::size_t padding = widths_[column] - cell.width;
      const std::size_t before = columns_[column].type.is_numeric() ? padding : 0;
      line.append(before + 1, ' ').append(cell.text).append(padding - before + 1, ' ').append("│");
    }
    write_output(line += '\n');
  }

 private:
  std::span<const Field> columns_;
  std::vector<std::size_t> widths_;
};

}  // namespace

void print_table(const Result& result, TableLimits limits) {
  const std::size_t count = result.row_count();
  const std::size_t shown = limits.rows == 0 ? count : std::min(count, limits.rows);
  const std::size_t tail = shown < count ? shown / 2 : 0;
  std::vector<Value> header;
  for (const Field& column : result.columns()) header.emplace_back(column.name);

  const auto for_each_shown_row = [&](const std::function<void(std::span<const Value>)>& visit) {
    for_each_row(result, 0, shown - tail, visit);
    if (shown == count) return;
    visit(std::vector<Value>(header.size(), "⋮"));
    for_each_row(result, count - tail, count, visit);
  };

  Table table(result.columns());
  table.measure(header);
  for_each_shown_row([&](std::span<const Value> row) { table.measure(row); });
  if (limits.width != 0) table.shrink_to(limits.width);

  table.print_rule("┌", "┬", "┐");
  table.print_row(header);
  table.print_rule("├", "┼", "┤");
  for_each_shown_row([&](std::span<const Value> row) { table.print_row(row); });
  table.print_rule("└", "┴", "┘");
  write_output(fmt::format("{} {}", count, count == 1 ? "row" : "rows"));
  write_output(shown < count ? fmt::format(" ({} shown; .rows 0 shows all)\n", shown) : "\n");
}

}  // namespace sheaf::shell

#include "shell/output.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "sheaf/json.h"
#include "shell/interrupt.h"

namespace sheaf::shell {
namespace {

/// An empty string is quoted so that it differs from null.
void append_csv_field(std::string& line, std::string_view text) {
  if (!text.empty() && text.find_first_of(",\"\r\n") == std::string_view::npos) {
    line += text;
    return;
  }
  line += '"';
  for (const char c : text) line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

void for_each_json_object(const Result& result, const std::function<void(std::string_view)>& visit) {
  for_each_json_row(result, JsonRow::Object, [&](std::string_view object) {
    if (InterruptScope::interrupted()) throw Error(status::cancelled, "output was cancelled");
    visit(object);
  });
}

}  // namespace

Format parse_format(std::string_view name) {
  if (name == "table") return Format::Table;
  if (name == "csv") return Format::Csv;
  if (name == "json") return Format::Json;
  if (name == "jsonl") return Format::JsonLines;
  throw Error(status::data_exception, fmt::format("unknown format '{}'", name), std::nullopt,
              "the formats are table, csv, json and jsonl, and for SPARQL sparql-json, sparql-xml, sparql-csv, "
              "sparql-tsv and ntriples");
}

void print_csv(const Result& result) {
  std::string line;
  const auto print_row = [&](std::span<const Value> row) {
    line.clear();
    for (const Value& value : row) {
      if (!value.is_null()) append_csv_field(line, value.to_string());
      line += ',';
    }
    line.back() = '\n';
    write_output(line);
  };
  std::vector<Value> header;
  for (const Field& column : result.columns()) header.emplace_back(column.name);
  print_row(header);
  for_each_row(result, 0, result.row_count(), print_row);
}

void print_json(const Result& result) {
  write_output("[");
  std::string_view separator;
  for_each_json_object(result, [&](std::string_view object) {
    write_output(std::exchange(separator, ",\n "));
    write_output(object);
  });
  write_output("]\n");
}

void print_json_lines(const Result& result) {
  for_each_json_object(result, [](std::string_view object) {
    write_output(object);
    write_output("\n");
  });
}

void for_each_row(const Result& result, std::size_t begin, std::size_t end,
                  const std::function<void(std::span<const Value>)>& visit) {
  std::vector<Value> values(result.columns().size());
  std::size_t first = 0;
  for (std::size_t index = 0; index < result.chunk_count() && first < end; ++index) {
    std::vector<ColumnChunk> columns{result.chunk(index, 0)};
    const std::size_t last = first + columns.front().size();
    for (std::size_t row = std::max(begin, first); row < std::min(end, last); ++row) {
      if (InterruptScope::interrupted()) throw Error(status::cancelled, "output was cancelled");
      while (columns.size() < values.size()) columns.push_back(result.chunk(index, columns.size()));
      for (std::size_t column = 0; column < values.size(); ++column) {
        values[column] = columns[column].value(row - first);
      }
      visit(values);
    }
    first = last;
  }
}

void write_output(std::string_view text) {
  if (!text.empty()) std::fwrite(text.data(), 1, text.size(), stdout);
}

void flush_output() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  std::clearerr(stdout);
  throw Error(status::io_error, fmt::format("cannot write the output: {}", std::strerror(errno)));
}

}  // namespace sheaf::shell

#include <fmt/format.h>

#include <charconv>

#include "server/http/table_answer.h"
#include "sheaf/json.h"

namespace sheaf::server::http {
namespace {

std::string opening_of(const Result& result) {
  List names;
  List types;
  for (const Field& column : result.columns()) {
    names.emplace_back(column.name);
    types.emplace_back(column.type.to_string());
  }
  return fmt::format(R"({{"columns":{},"types":{},"rows":[)", Value(std::move(names)).to_json(),
                     Value(std::move(types)).to_json());
}

}  // namespace

void write_json_table(QueryCall& call, std::optional<std::size_t> max_rows, const Producer& produce) {
  Reply& reply = call.reply();
  reply.start(200, json_type, "Vary: Accept\r\n");
  bool opened = false;
  bool truncated = false;
  std::size_t rows = 0;
  std::optional<std::uint64_t> changes;
  const auto write_row = [&](std::string_view row) {
    truncated = rows == max_rows;
    // A statement that writes hands over no row before it has ended, so this undoes nothing.
    if (truncated) throw Error(status::cancelled, "the client wants no more rows");
    reply.write(rows++ == 0 ? "\n" : ",\n");
    reply.write(row);
  };
  try {
    produce([&](const Result& part) {
      if (!std::exchange(opened, true)) reply.write(opening_of(part));
      changes = part.changes();
      for_each_json_row(part, JsonRow::Array, write_row);
    });
  } catch (const Error&) {
    if (!truncated) throw;
  }
  call.metrics().rows_sent += rows;
  reply.write(fmt::format("],\n\"row_count\":{}{}{}}}\n", rows, truncated ? R"(,"truncated":true)" : "",
                          changes ? fmt::format(R"(,"changes":{})", *changes) : ""));
}

std::optional<std::size_t> parse_max_rows(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  std::size_t rows = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, rows) == std::from_chars_result{.ptr = end, .ec = {}}) return rows;
  throw Error(status::protocol_violation, "max_rows must be a whole number, 0 or more");
}

}  // namespace sheaf::server::http

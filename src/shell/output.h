#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "sheaf/result.h"

namespace sheaf::shell {

enum class Format : std::uint8_t { Table, Csv, Json, JsonLines };

Format parse_format(std::string_view name);

void print_csv(const Result& result);
void print_json(const Result& result);
void print_json_lines(const Result& result);

/// Calls `visit` on rows [begin, end). Ctrl-C ends the walk with an error.
void for_each_row(const Result& result, std::size_t begin, std::size_t end,
                  const std::function<void(std::span<const Value>)>& visit);

/// Buffered standard output. `flush_output` reports any write that failed.
void write_output(std::string_view text);
void flush_output();

}  // namespace sheaf::shell

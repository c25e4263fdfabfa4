#include "sheaf/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace sheaf {
namespace {

bool starts_code_point(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

std::size_t code_points(std::string_view text) { return std::ranges::count_if(text, starts_code_point); }

std::string hint_line(const std::string& hint) { return hint.empty() ? "" : "\nhint: " + hint; }

}  // namespace

Error::Error(std::string_view gqlstatus, std::string message, std::optional<Span> span, std::string hint)
    : gqlstatus_(gqlstatus),
      message_(std::move(message)),
      span_(span),
      hint_(std::move(hint)),
      report_(fmt::format("error[{}]: {}{}", gqlstatus_, message_, hint_line(hint_))) {}

void Error::quote(std::string_view statement) {
  if (!span_ || span_->begin > statement.size()) return;
  constexpr std::size_t context_bytes = 100;
  const std::size_t place = span_->begin;
  const std::string_view before = statement.substr(0, place);
  const std::size_t line_begin = before.rfind('\n') + 1;  // npos wraps to 0
  const std::size_t line_end = std::min(statement.find_first_of("\r\n", place), statement.size());

  std::size_t begin = std::max(line_begin, place - std::min(place, context_bytes));
  std::size_t end = std::min(line_end, place + context_bytes);
  while (begin < place && !starts_code_point(statement[begin])) ++begin;
  while (end < line_end && !starts_code_point(statement[end])) ++end;

  std::string line(statement.substr(begin, end - begin));
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' '; }, ' ');
  const std::size_t marked = code_points(statement.substr(place, std::clamp(span_->end, place, end) - place));
  report_ = fmt::format("error[{}] at line {}, column {}: {}\n  {}\n  {}{}{}", gqlstatus_,
                        std::ranges::count(before, '\n') + 1, code_points(before.substr(line_begin)) + 1, message_,
                        line, std::string(code_points(before.substr(begin)), ' '),
                        std::string(std::max<std::size_t>(marked, 1), '^'), hint_line(hint_));
}

}  // namespace sheaf

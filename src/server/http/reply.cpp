#include "server/http/reply.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "server/http/request.h"

namespace sheaf::server::http {
namespace {

constexpr std::size_t held_bytes = std::size_t{256} << 10U;

int http_status_of(const Error& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->http_status();
  // The first that the GQLSTATUS starts with.
  static constexpr auto statuses = std::to_array<std::pair<std::string_view, int>>({
      {status::unauthenticated, 401},
      {status::access_denied, 403},
      {status::read_only, 403},
      {status::serialization_failure, 409},
      {status::key_violation, 409},
      {status::locked, 409},
      {status::internal_error, 500},
      {"58", 500},
      {status::protocol_violation, 400},
      {status::commit_in_doubt, 500},
      {"08", 503},
      {status::out_of_memory, 503},
      {status::cancelled, 503},
      {status::timed_out, 504},
  });
  const auto found =
      std::ranges::find_if(statuses, [&](const auto& entry) { return error.gqlstatus().starts_with(entry.first); });
  return found == statuses.end() ? 400 : found->second;
}

std::string json_of(const Error& error) {
  Record fields{{"gqlstatus", error.gqlstatus()}, {"message", error.message()}};
  if (const std::optional<Span> span = error.span()) {
    fields.emplace_back("span", Record{{"begin", static_cast<std::int64_t>(span->begin)},
                                       {"end", static_cast<std::int64_t>(span->end)}});
  }
  if (!error.hint().empty()) fields.emplace_back("hint", error.hint());
  return Value(Record{{"error", std::move(fields)}}).to_json() + '\n';
}

}  // namespace

void Reply::start(int status, std::string_view type, std::string_view headers) {
  status_ = status;
  type_ = type;
  headers_ = headers;
  held_.clear();
}

std::string Reply::head(std::string_view framing) const {
  const bool needs_charset = type_.starts_with("text/") && !type_.contains("charset");
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}{}\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
      "{}{}{}\r\n",
      status_, reason_phrase(status_), type_, needs_charset ? "; charset=utf-8" : "",
      keep_alive ? "" : "Connection: close\r\n", headers_, framing);
}

bool Reply::send_chunk(std::string_view data) {
  std::string before = std::exchange(begun_, true) ? "" : head(can_chunk ? "Transfer-Encoding: chunked\r\n" : "");
  if (can_chunk) before += fmt::format("{:x}\r\n", held_.size() + data.size());
  const bool sent =
      socket_.write(before) && socket_.write(held_) && socket_.write(data) && socket_.write(can_chunk ? "\r\n" : "");
  held_.clear();
  return sent;
}

void Reply::write(std::string_view data) {
  if (held_.size() + data.size() <= held_bytes) {
    held_ += data;
  } else if (!send_chunk(data)) {
    throw Error(status::cancelled, "the client stopped reading");
  }
}

void Reply::finish() {
  finished_ = true;
  if (begun_) {
    if (!held_.empty()) send_chunk({});
    socket_.write(can_chunk ? "0\r\n\r\n" : "");
  } else {
    socket_.write(head(fmt::format("Content-Length: {}\r\n", held_.size())).append(has_body ? held_ : ""));
  }
}

void Reply::send(int status, std::string_view type, std::string_view body, std::string_view headers) {
  start(status, type, headers);
  held_ = body;
  finish();
}

void Reply::fail(const Error& error, std::string_view headers) {
  socket_.limit(std::chrono::seconds(5));  // The request's own time may be what ran out.
  if (!begun_) {
    const int status = http_status_of(error);
    const std::string_view more = status == 401   ? "WWW-Authenticate: Bearer realm=\"sheaf\"\r\n"
                                  : status == 503 ? "Retry-After: 1\r\n"
                                                  : "";
    return send(status, json_type, json_of(error), std::string(headers).append(more));
  }
  finished_ = true;
  keep_alive = false;
  // Arrow's readers take a stream that stops between messages as whole, so begin a message that never ends.
  const std::string_view break_off = type_ == arrow_type ? std::string_view("\xFF\xFF\xFF\xFF\0\0\x10\0\n", 9) : "\n";
  send_chunk(std::string(break_off) + json_of(error));
  if (!can_chunk) socket_.reset_on_close();
}

}  // namespace sheaf::server::http

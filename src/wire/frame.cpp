#include "wire/frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/memory.h"

namespace sheaf::wire {
namespace {

static_assert(std::endian::native == std::endian::little);

[[noreturn]] void refuse() { throw Error(status::protocol_violation, "the peer sent a malformed frame"); }

// Items go onto the end of a header, and come off it in the reverse order.

void push_number(std::string& header, std::uint64_t number) {
  header.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void push_text(std::string& header, std::string_view text) { push_number(header += text, text.size()); }

std::uint64_t pop_number(std::string& header) {
  std::uint64_t number = 0;
  if (header.size() < sizeof number) refuse();
  std::memcpy(&number, header.data() + header.size() - sizeof number, sizeof number);
  header.resize(header.size() - sizeof number);
  return number;
}

std::string pop_text(std::string& header) {
  const std::uint64_t size = pop_number(header);
  if (size > header.size()) refuse();
  std::string text = header.substr(header.size() - size);
  header.resize(header.size() - size);
  return text;
}

void align(Buffer& buffer) {
  if (reinterpret_cast<std::uintptr_t>(buffer.data) % buffer_alignment == 0) return;
  const auto copy = sheaf::Buffer::of_bytes(buffer.size);
  std::memcpy(copy.as<std::byte>(), buffer.data, buffer.size);
  buffer = {.data = copy.as<std::byte>(), .size = buffer.size, .owner = copy.owner()};
}

}  // namespace

Message pack(Frame frame) {
  push_number(frame.message.header, frame.id << 8U | static_cast<std::uint8_t>(frame.kind));
  return std::move(frame.message);
}

Frame unpack(Message message) {
  const std::uint64_t word = pop_number(message.header);
  const auto kind = static_cast<Kind>(word & 0xFFU);
  if (kind > Kind::Goodbye || message.buffers.size() > most_buffers) refuse();
  std::ranges::for_each(message.buffers, align);
  return {.kind = kind, .id = word >> 8U, .message = std::move(message)};
}

Message encode_number(std::uint64_t number) {
  Message message;
  push_number(message.header, number);
  return message;
}

std::uint64_t decode_number(Message message) { return pop_number(message.header); }

Message encode_error(const Error& error) {
  Message message;
  for (const std::string* text : {&error.subject(), &error.subject_kind(), &error.hint(), &error.message()}) {
    push_text(message.header, *text);
  }
  push_text(message.header, error.gqlstatus());
  push_number(message.header, error.span().value_or(Span()).end);
  push_number(message.header, error.span().value_or(Span()).begin);
  push_number(message.header, error.span() ? 1 : 0);
  return message;
}

Error decode_error(Message message) {
  std::string& header = message.header;
  const bool has_span = pop_number(header) != 0;
  const Span span{.begin = pop_number(header), .end = pop_number(header)};
  const std::string gqlstatus = pop_text(header);
  std::string text = pop_text(header);
  std::string hint = pop_text(header);
  const std::string subject_kind = pop_text(header);
  const std::string subject = pop_text(header);
  if (gqlstatus.size() != status::internal_error.size() || span.end < span.begin || !header.empty()) refuse();
  return Error(gqlstatus, std::move(text), has_span ? std::optional(span) : std::nullopt, std::move(hint))
      .about(subject_kind, subject);
}

std::size_t transport_size(const Message& message) {
  constexpr std::size_t per_message = 512;
  constexpr std::size_t per_buffer = 48;
  std::size_t size = per_message + message.header.size();
  for (const Buffer& buffer : message.buffers) size += per_buffer + buffer.size;
  return size;
}

void check_size(const Message& message, std::size_t limit) {
  if (const std::size_t size = transport_size(message); size > limit) {
    throw Error(status::limit_exceeded, fmt::format("a message of {} bytes is past the limit of {}", size, limit));
  }
  if (message.buffers.size() > most_buffers) {
    throw Error(status::limit_exceeded, fmt::format("a message can have at most {} buffers", most_buffers));
  }
}

}  // namespace sheaf::wire

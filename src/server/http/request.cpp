#include "server/http/request.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace sheaf::server::http {
namespace {

/// Takes from `text` what comes before the next `separator`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string form_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    if (text[at] == '%' && at + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      at += 2;
    } else {
      decoded += text[at] == '+' ? ' ' : text[at];
    }
  }
  return decoded;
}

/// Of a media type's `;`-separated parameters. Empty if it is not there.
std::string_view parameter_of(std::string_view parameters, std::string_view name) {
  while (!parameters.empty()) {
    std::string_view parameter = take_until(parameters, ';');
    if (trimmed(take_until(parameter, '=')) == name) return trimmed(parameter);
  }
  return {};
}

struct Liking {
  double quality = 0;
  int exactness = 0;
  auto operator<=>(const Liking&) const = default;
};

/// The most exact range that matches decides.
Liking liking_of(std::string_view accept, std::string_view type) {
  Liking liking;
  while (!accept.empty()) {
    std::string_view entry = take_until(accept, ',');
    const std::string_view range = trimmed(take_until(entry, ';'));
    const bool is_family = range.ends_with("/*") && type.starts_with(range.substr(0, range.size() - 1));
    const int exactness = range == type ? 3 : is_family ? 2 : range == "*/*" || range == "*" ? 1 : 0;
    if (exactness <= liking.exactness) continue;
    liking = {.quality = 1, .exactness = exactness};
    const std::string_view quality = parameter_of(entry, "q");
    std::from_chars(quality.data(), quality.data() + quality.size(), liking.quality);
  }
  return liking;
}

}  // namespace

std::vector<std::string> Fields::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : entries) {
    if (key == name) values.push_back(value);
  }
  return values;
}

std::optional<std::string> Fields::one(std::string_view name) const {
  std::vector<std::string> values = all(name);
  if (values.empty()) return std::nullopt;
  if (std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) {
    throw Error(status::protocol_violation, fmt::format("the request gives '{}' more than once", name));
  }
  return std::move(values.front());
}

void Fields::add_form(std::string_view text) {
  constexpr std::size_t most_fields = 1000;
  while (!text.empty()) {
    if (entries.size() >= most_fields) {
      throw Error(status::limit_exceeded, fmt::format("a request can have at most {} fields", most_fields));
    }
    std::string_view field = take_until(text, '&');
    const std::string_view name = take_until(field, '=');
    if (!name.empty()) entries.emplace_back(form_decoded(name), form_decoded(field));
  }
}

std::string Request::body_type() const {
  const std::string content_type = lower_case(header("content-type"));
  std::string_view rest = content_type;
  const std::string_view type = trimmed(take_until(rest, ';'));
  const std::string_view charset = parameter_of(rest, "charset");
  if (!charset.empty() && !charset.contains("utf-8") && !charset.contains("utf8") && !charset.contains("ascii")) {
    throw Refusal(415, status::protocol_violation, "the body must be in UTF-8");
  }
  return std::string(type);
}

std::size_t negotiate(const Request& request, std::string_view format, std::span<const Offer> offers) {
  const auto named = std::ranges::find(offers, lower_case(format), &Offer::name);
  if (named != offers.end()) return static_cast<std::size_t>(named - offers.begin());

  std::string accept;
  for (const std::string& line : request.headers.all("accept")) accept += lower_case(line) + ',';
  if (accept.size() <= 1) return 0;
  const auto liking = [&](const Offer& offer) { return liking_of(accept, offer.type); };
  const auto best = std::ranges::max_element(offers, {}, liking);
  if (liking(*best).quality > 0) return static_cast<std::size_t>(best - offers.begin());

  std::string types;
  for (const Offer& offer : offers) types.append(types.empty() ? "" : ", ").append(offer.type);
  throw Refusal(406, status::protocol_violation, "the answer has none of the types that the request accepts",
                "it can be " + types);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace sheaf::server::http

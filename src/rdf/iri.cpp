#include <algorithm>

#include "rdf/characters.h"
#include "rdf/term.h"

namespace sheaf::rdf {
namespace {

/// RFC 3987's `ucschar`.
bool is_iri_letter(char32_t c) {
  if (c < 0x10000) return (c >= 0xA0 && c <= 0xD7FF) || (c >= 0xF900 && c <= 0xFDCF) || (c >= 0xFDF0 && c <= 0xFFEF);
  return (c & 0xFFFFU) <= 0xFFFD && (c < 0xE0000 || (c >= 0xE1000 && c < 0xF0000));
}

/// Each part has its delimiter, so an empty part is an absent one.
struct Reference {
  std::string_view scheme;
  std::string_view authority;
  std::string_view path;
  std::string_view query;
  std::string_view fragment;

  explicit Reference(std::string_view text) {
    const auto take = [&](std::size_t count) {
      const std::string_view taken = text.substr(0, count);
      text.remove_prefix(taken.size());
      return taken;
    };
    if (has_scheme(text)) scheme = take(text.find(':') + 1);
    if (text.starts_with("//")) authority = take(text.find_first_of("/?#", 2));
    path = take(text.find_first_of("?#"));
    query = take(text.find('#'));
    fragment = text;
  }
};

std::string without_dot_segments(std::string_view path) {
  std::string out;
  while (!path.empty()) {
    const bool rooted = path[0] == '/';
    const std::string_view step = path.substr(0, path.find('/', 1));
    const std::string_view name = step.substr(rooted ? 1 : 0);
    path.remove_prefix(step.size());
    if (name != "." && name != "..") {
      out += step;
    } else if (!rooted) {
      if (!path.empty()) path.remove_prefix(1);
    } else {
      if (name == "..") out.erase(out.contains('/') ? out.rfind('/') : 0);
      if (path.empty()) out += '/';
    }
  }
  return out;
}

}  // namespace

bool has_scheme(std::string_view iri) {
  if (iri.empty() || !is_alpha(iri[0])) return false;
  const auto* end = std::ranges::find_if_not(
      iri, [](char c) { return is_alpha(c) || is_digit(c) || c == '+' || c == '-' || c == '.'; });
  return end != iri.end() && *end == ':';
}

bool has_iri_characters(std::string_view iri) {
  for (std::size_t i = 0; i < iri.size(); ++i) {
    if (is_barred_from_iris(static_cast<unsigned char>(iri[i])) || iri[i] == '\x7F') return false;
    if (iri[i] == '%' && (i + 2 >= iri.size() || !is_hex(iri[i + 1]) || !is_hex(iri[i + 2]))) return false;
  }
  return true;
}

std::string resolve_iri(std::string_view base, std::string_view reference) {
  if (base.empty() || has_scheme(reference)) return std::string(reference);
  const Reference from(base);
  const Reference to(reference);
  std::string out(from.scheme);
  out += to.authority.empty() ? from.authority : to.authority;
  if (!to.authority.empty() || to.path.starts_with('/')) {
    out += without_dot_segments(to.path);
  } else if (to.path.empty()) {
    out += from.path;
    if (to.query.empty()) out += from.query;
  } else {
    std::string merged(from.path.substr(0, from.path.rfind('/') + 1));
    if (!from.authority.empty() && from.path.empty()) merged = "/";
    out += without_dot_segments(merged.append(to.path));
  }
  return out.append(to.query).append(to.fragment);
}

char* write_iri_safe(char* out, std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  for (std::size_t at = 0; at < text.size();) {
    if (is_unreserved(static_cast<unsigned char>(text[at]))) {
      *out++ = text[at++];
      continue;
    }
    const std::string_view letter = text.substr(at, utf8_length(text[at]));
    const bool stays = is_iri_letter(first_code(letter));
    for (const char byte : letter) {
      if (stays) {
        *out++ = byte;
      } else {
        *out++ = '%';
        *out++ = digits[static_cast<unsigned char>(byte) >> 4U];
        *out++ = digits[static_cast<unsigned char>(byte) & 15U];
      }
    }
    at += letter.size();
  }
  return out;
}

void append_iri_safe(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  out.resize(start + (3 * text.size()));
  out.resize(static_cast<std::size_t>(write_iri_safe(out.data() + start, text) - out.data()));
}

}  // namespace sheaf::rdf

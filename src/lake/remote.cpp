#include "lake/remote.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "vector/scalar_text.h"

namespace sheaf::lake {
namespace {

bool is_control(unsigned char c) { return c < ' ' || c == 0x7F; }

}  // namespace

std::string text_option(const Record& options, std::string_view name, std::initializer_list<const char*> variables) {
  const auto checked = [](const Value& value, std::string_view kind, std::string_view source) {
    if (value.type_id() != TypeId::String || std::ranges::any_of(value.as<std::string>(), is_control)) {
      throw Error(status::semantic_error, fmt::format("the {} '{}' must be a string of one line", kind, source));
    }
    return value.as<std::string>();
  };
  const auto found = std::ranges::find(options, name, &Record::value_type::first);
  if (found != options.end()) return checked(found->second, "option", name);
  for (const char* variable : variables) {
    const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
    if (text != nullptr && *text != '\0') return checked(text, "environment variable", variable);
  }
  return {};
}

std::string checked_url(std::string url, std::string_view option) {
  while (url.ends_with('/')) url.pop_back();
  if ((!url.starts_with("http://") && !url.starts_with("https://")) || url.find_first_of("@?# ") != std::string::npos) {
    throw Error(
        status::semantic_error,
        fmt::format("the option '{}' must be an http:// or https:// URL with no user, query or fragment", option));
  }
  return url;
}

std::string safe_to_show(std::string message, std::initializer_list<std::string_view> secrets) {
  constexpr std::size_t longest = 400;
  for (const std::string_view secret : secrets) {
    if (secret.empty()) continue;
    for (std::size_t at = message.find(secret); at < longest; at = message.find(secret, at + 3)) {
      message.replace(at, secret.size(), "***");
    }
  }
  message.resize(std::min(message.size(), longest));
  std::ranges::replace_if(message, is_control, ' ');
  while (!is_utf8(message)) message.pop_back();
  return message;
}

std::string certificate_file() {
  std::string chosen = text_option({}, {}, {"SSL_CERT_FILE"});
  if (!chosen.empty()) return chosen;
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (::access(path, R_OK) == 0) return path;
  }
  return {};
}

}  // namespace sheaf::lake

#include "server/http/guard.h"

#include <arpa/inet.h>
#include <openssl/evp.h>

#include <algorithm>

namespace sheaf::server::http {
namespace {

/// Without port and brackets. Empty if `authority` is malformed.
std::string host_of(std::string_view authority) {
  const std::size_t last = authority.find_last_not_of("0123456789");
  if (last != std::string_view::npos && authority[last] == ':') authority = authority.substr(0, last);
  if (authority.starts_with('[') && authority.ends_with(']')) {
    return std::string(authority.substr(1, authority.size() - 2));
  }
  return authority.contains(':') ? "" : std::string(authority);
}

bool is_address(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 || inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool is_listed(const std::string& host, const Config& config) {
  return !host.empty() && std::ranges::contains(config.http_hosts, host, lower_case);
}

bool is_own_host(const std::string& host, const Config& config, const TlsContext* tls) {
  if (host == "localhost" || host == lower_case(config.host) || is_listed(host, config)) return true;
  if (is_address(host)) return is_loopback(host) || !is_loopback(config.host);
  return tls != nullptr && tls->certifies(host);
}

bool is_own_origin(std::string_view origin, const std::string& authority, const Config& config) {
  if (origin == (config.tls ? "https://" : "http://") + authority) return true;
  // A proxy in front may add TLS, and may rewrite Host.
  const std::size_t scheme_end = origin.find("://");
  if (scheme_end == std::string_view::npos) return false;
  const std::string host = host_of(origin.substr(scheme_end + 3));
  return is_listed(host, config) && (origin == "https://" + authority || origin.substr(scheme_end + 3) == host);
}

}  // namespace

void check_host_and_origin(const Request& request, const Config& config, const TlsContext* tls) {
  const std::string authority = lower_case(request.header("host"));
  if (!is_own_host(host_of(authority), config, tls)) {
    throw Error(status::access_denied, "the Host header does not name this server", std::nullopt,
                "to reach it by another name, start it with --http-host NAME");
  }
  const std::optional<std::string> origin = request.headers.one("origin");
  if (origin && !is_own_origin(lower_case(*origin), authority, config)) {
    throw Error(status::access_denied, "the request comes from a page of another site");
  }
}

std::string authorization_of(const Request& request) {
  constexpr std::string_view basic = "basic ";
  std::string header = request.header("authorization");
  if (!lower_case(header).starts_with(basic)) return header;
  const std::string_view encoded = trimmed(std::string_view(header).substr(basic.size()));
  std::string decoded(encoded.size() + 1, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(decoded.data()),
                      reinterpret_cast<const unsigned char*>(encoded.data()), static_cast<int>(encoded.size())) < 0) {
    return header;
  }
  decoded.resize(decoded.find('\0'));
  return "Bearer " + decoded.substr(decoded.find(':') + 1);
}

}  // namespace sheaf::server::http

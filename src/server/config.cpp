#include "server/config.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>

#include <memory>

namespace sheaf::server {

bool is_loopback(const std::string& host) {
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return false;
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> release(found, ::freeaddrinfo);
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    const bool is_own =
        one->ai_family == AF_INET
            ? ntohl(reinterpret_cast<const sockaddr_in*>(one->ai_addr)->sin_addr.s_addr) >> 24U == IN_LOOPBACKNET
            : IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(one->ai_addr)->sin6_addr);
    if (!is_own) return false;
  }
  return true;
}

std::string url_of(std::string_view scheme, const std::string& host, int port) {
  return fmt::format("{}://{}:{}", scheme, host.contains(':') ? '[' + host + ']' : host, port);
}

}  // namespace sheaf::server

#include "server/sql/socket.h"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <string>

namespace sheaf::server {
namespace {

struct Address {
  std::string host;
  std::string port;
};

/// `get` is getsockname or getpeername. Empty if the descriptor is not an Internet socket.
Address address_of(int descriptor, int (*get)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (get(descriptor, address, &size) != 0 || (storage.ss_family != AF_INET && storage.ss_family != AF_INET6) ||
      ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {};
  }
  constexpr std::string_view mapped = "::ffff:";
  std::string_view name = host.data();
  if (name.starts_with(mapped) && name.contains('.')) name.remove_prefix(mapped.size());
  return {std::string(name.substr(0, name.find('%'))), port.data()};
}

bool is_peer(const Address& address, std::string_view peer) {
  if (address.host.empty() || !peer.ends_with(':' + address.port)) return false;
  // An IPv6 address is in escaped brackets, and may have an escaped scope.
  return peer.starts_with(fmt::format("ipv4:{}:", address.host)) ||
         peer.starts_with(fmt::format("ipv6:%5B{}%", address.host));
}

}  // namespace

std::optional<Socket> Socket::find(std::string_view peer, int own_port) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const std::string name = entry.path().filename();
    int descriptor = -1;
    std::from_chars(name.data(), name.data() + name.size(), descriptor);
    struct stat status{};
    if (::fstat(descriptor, &status) != 0 || !S_ISSOCK(status.st_mode)) continue;
    if (is_peer(address_of(descriptor, ::getpeername), peer) &&
        address_of(descriptor, ::getsockname).port == std::to_string(own_port)) {
      return Socket(descriptor, status.st_ino);
    }
  }
  return std::nullopt;
}

bool Socket::is_open() const {
  struct stat status{};
  return ::fstat(descriptor_, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == inode_;
}

}  // namespace sheaf::server

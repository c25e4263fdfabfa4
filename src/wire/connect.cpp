#include <arpa/inet.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <filesystem>

#include "base/file.h"
#include "wire/frame.h"

namespace sheaf::wire {
namespace {

constexpr std::string_view plain_scheme = "grpc://";
constexpr std::string_view tls_scheme = "grpc+tls://";
constexpr const char* module_name = "libsheaf_flight.so";

/// The URL is left out, since a mistaken one may hold a password.
[[noreturn]] void refuse_url(std::string_view problem) {
  throw Error(status::connection_failure, fmt::format("the server's URL {}", problem), std::nullopt,
              "write grpc://HOST:PORT or grpc+tls://HOST:PORT");
}

void read_host(std::string_view host, Address& address) {
  address.host = host;
  if (host.starts_with('[') && host.ends_with(']')) {
    in6_addr ip{};
    if (inet_pton(AF_INET6, std::string(host.substr(1, host.size() - 2)).c_str(), &ip) != 1)
      refuse_url("has a bad host");
    address.is_loopback = IN6_IS_ADDR_LOOPBACK(&ip);
    return;
  }
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("-._").contains(static_cast<char>(letter));
  };
  if (host.empty() || !std::ranges::all_of(host, is_plain)) refuse_url("has a bad host");
  in_addr ip{};
  if (inet_pton(AF_INET, address.host.c_str(), &ip) == 1) {
    address.is_loopback = ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  } else if (strcasecmp(address.host.c_str(), "localhost") == 0) {
    address.is_loopback = true;
    // No resolver gets a say in where a token goes in the clear.
    if (!address.uses_tls) address.host = "127.0.0.1";
  }
}

Address read_url(std::string_view url) {
  if (!is_url(url)) refuse_url("has no known scheme");
  Address address{.uses_tls = url.starts_with(tls_scheme)};
  url.remove_prefix(address.uses_tls ? tls_scheme.size() : plain_scheme.size());
  if (url.ends_with('/')) url.remove_suffix(1);
  const std::size_t colon = url.rfind(':');
  const std::string_view port = colon == std::string_view::npos ? "" : url.substr(colon + 1);
  const auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
  if (error != std::errc() || end != port.end() || address.port < 1 || address.port > UINT16_MAX) {
    refuse_url("must end in a port from 1 to 65535");
  }
  read_host(url.substr(0, colon), address);
  if (!address.uses_tls && !address.is_loopback) {
    throw Error(status::connection_failure,
                fmt::format("the token would travel to {} without encryption", address.host), std::nullopt,
                "grpc:// is only for loopback; write grpc+tls://");
  }
  return address;
}

std::string token_of(const Peer& peer) {
  const char* variable = std::getenv("SHEAF_TOKEN");
  const std::string token = peer.token.empty() && variable != nullptr ? variable : peer.token;
  if (token.empty()) {
    throw Error(status::unauthenticated, fmt::format("{} needs a token", peer.url), std::nullopt,
                "set SHEAF_TOKEN to the server's");
  }
  if (!std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    throw Error(status::unauthenticated, "a token is printable ASCII without spaces");
  }
  return token;
}

/// Of the program or the shared library that this code is in.
std::filesystem::path own_folder() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(module_name, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  std::error_code ignored;
  const bool is_program = object == nullptr || *object->l_name == '\0';
  return std::filesystem::weakly_canonical(is_program ? "/proc/self/exe" : object->l_name, ignored).parent_path();
}

struct Module {
  Dial* dial;
  pid_t process;
};

Module load_module() {
  void* module = dlopen((own_folder() / module_name).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* dial = module != nullptr ? dlsym(module, dial_symbol) : nullptr;
  if (dial == nullptr) {
    throw Error(status::not_supported, fmt::format("cannot load the client module: {}", dlerror()), std::nullopt,
                fmt::format("{} must lie beside the program", module_name));
  }
  return {.dial = reinterpret_cast<Dial*>(dial), .process = getpid()};
}

}  // namespace

bool is_url(std::string_view location) {
  return location.starts_with(plain_scheme) || location.starts_with(tls_scheme);
}

std::unique_ptr<Channel> connect(const Peer& peer, Service service) {
  Address address = read_url(peer.url);
  address.token = token_of(peer);
  address.service = service;
  if (address.uses_tls && !peer.tls_roots.empty()) {
    const std::optional<File> file = File::open(peer.tls_roots);
    if (!file) throw Error(status::io_error, fmt::format("there is no file '{}'", peer.tls_roots));
    address.tls_roots = file->read_all();
    if (!address.tls_roots.contains("-----BEGIN CERTIFICATE-----")) {
      throw Error(status::io_error, fmt::format("'{}' holds no certificate in PEM form", peer.tls_roots));
    }
  }
  static const Module module = load_module();
  if (module.process != getpid()) {
    throw Error(status::not_supported, "a process that was forked after its parent reached a server cannot connect",
                std::nullopt, "gRPC's threads do not survive a fork; start the process afresh");
  }
  Ending failure;
  std::unique_ptr<Link> link(module.dial(address, failure));
  if (!link) throw Error(failure.gqlstatus, fmt::format("cannot connect to {}: {}", peer.url, failure.reason));
  return open_channel(std::move(link), peer.url);
}

}  // namespace sheaf::wire

#include "server/http/routes.h"

#include <fmt/format.h>

#include <algorithm>

#include "server/console/assets.h"
#include "server/http/guard.h"
#include "server/http/query_routes.h"

namespace sheaf::server::http {
namespace {

/// The page can load and reach nothing but this server, cannot be framed, and cannot turn text into markup.
constexpr std::string_view console_headers =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'\r\n"
    "X-Frame-Options: DENY\r\nReferrer-Policy: no-referrer\r\n"
    "Cross-Origin-Opener-Policy: same-origin\r\nCross-Origin-Resource-Policy: same-origin\r\n";

const console::Asset* find_asset(std::string_view path) {
  constexpr std::string_view folder = "/console/";
  if (!path.empty() && !path.starts_with(folder)) return nullptr;
  const std::span<const console::Asset> assets = console::assets();
  const auto found =
      std::ranges::find(assets, path.empty() ? "index.html" : path.substr(folder.size()), &console::Asset::name);
  return found == assets.end() ? nullptr : &*found;
}

void route(Service& service, const Request& request, Reply& reply) {
  std::string_view path = request.path;
  if (path.ends_with('/')) path.remove_suffix(1);
  const bool is_query = path == "/gql" || path == "/sparql";
  const console::Asset* asset = service.config().role == Role::Storage ? nullptr : find_asset(path);
  if (!is_query && asset == nullptr && path != "/health" && path != "/metrics") {
    throw Refusal(404, status::protocol_violation, "there is nothing at this path",
                  "the routes are /gql, /sparql, /health and /metrics, and the console is at /");
  }
  const std::string_view other_method = is_query ? "POST" : "HEAD";
  if (request.method != "GET" && request.method != other_method) {
    return reply.fail(
        Refusal(405, status::protocol_violation, fmt::format("this route takes GET and {}", other_method)),
        fmt::format("Allow: GET, {}\r\n", other_method));
  }

  if (asset != nullptr) return reply.send(200, asset->type, asset->content, console_headers);
  if (path == "/health") {
    if (service.is_stopping()) throw Error(status::connection_closed, "the server is stopping");
    return reply.send(200, json_type, "{\"status\":\"ok\"}\n");
  }
  const Rights rights = service.authenticate(authorization_of(request));
  if (path == "/metrics") return reply.send(200, "text/plain; version=0.0.4", service.metrics().text());
  // Clients and proxies repeat a GET freely, so it must change nothing.
  QueryCall call(service, request.method == "GET" ? Rights::Read : rights, reply);
  path == "/gql" ? answer_gql(request, call) : answer_sparql(request, call);
}

}  // namespace

void answer(Service& service, const TlsContext* tls, const Request& request, Reply& reply) {
  try {
    check_host_and_origin(request, service.config(), tls);
    route(service, request, reply);
  } catch (const Error& error) {
    reply.fail(error);
  } catch (const std::bad_alloc&) {
    reply.fail(Error(status::out_of_memory, "the server is out of memory"));
  } catch (const std::exception& failure) {
    reply.fail(Error(status::internal_error, failure.what()));
  }
}

}  // namespace sheaf::server::http

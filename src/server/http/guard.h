#pragma once

#include <string>

#include "server/config.h"
#include "server/http/request.h"
#include "server/http/socket.h"

namespace sheaf::server::http {

/// Throws unless the request was meant for this server and comes from no other site's page. A page can make its own
/// name resolve to this machine, which only Host shows. `tls` may be null.
void check_host_and_origin(const Request& request, const Config& config, const TlsContext* tls);

/// The `authorization` header. Basic credentials, which are all that some clients can send, count as their password.
[[nodiscard]] std::string authorization_of(const Request& request);

}  // namespace sheaf::server::http

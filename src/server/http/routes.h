#pragma once

#include "server/http/reply.h"
#include "server/http/request.h"
#include "server/service.h"

namespace sheaf::server::http {

/// Checks a request, and sends its answer or its error. `tls` may be null.
void answer(Service& service, const TlsContext* tls, const Request& request, Reply& reply);

}  // namespace sheaf::server::http

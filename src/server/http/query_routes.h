#pragma once

#include "server/http/query_call.h"
#include "server/http/request.h"

namespace sheaf::server::http {

/// Both take GET and POST.
void answer_gql(const Request& request, QueryCall& call);
/// The query operation of the SPARQL 1.1 Protocol.
void answer_sparql(const Request& request, QueryCall& call);

}  // namespace sheaf::server::http

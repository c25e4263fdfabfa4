#pragma once

#include "session/statement_runner.h"

namespace sheaf {

/// Answers the SPARQL query that is the text of the request.
Result run_sparql(const Request& request);
void write_sparql(const Request& request, SparqlFormat format, const TextSink& write);

}  // namespace sheaf

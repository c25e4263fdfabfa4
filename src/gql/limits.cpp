#include "gql/limits.h"

#include <fmt/format.h>

namespace sheaf::gql {

void Limit::refuse(Span span) const { throw Error(gqlstatus, fmt::format("more than {} {}", most, what), span); }

}  // namespace sheaf::gql

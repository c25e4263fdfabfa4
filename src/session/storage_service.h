#pragma once

#include "session/instance.h"
#include "sheaf/wire.h"

namespace sheaf {

/// The serving end of one stream from a query process.
std::unique_ptr<wire::Handler> serve_storage(std::shared_ptr<Instance> instance, const ConnectionOptions& options);

}  // namespace sheaf

#pragma once

#include <functional>
#include <memory>

#include "session/backend.h"
#include "sheaf/wire.h"

namespace sheaf {

/// Opens a new stream to a server's `wire::Service::Client`.
using Dialer = std::function<std::unique_ptr<wire::Channel>()>;

/// A server's database. It dials once at once, so that a wrong address or token fails here.
std::shared_ptr<DatabaseBackend> open_remote(Dialer dial, const Options& options);

}  // namespace sheaf

#pragma once

#include <cstdint>

#include "sheaf/error.h"

namespace sheaf {

/// What this process has asked of storage services since it began. Heartbeats are left out.
struct StorageTraffic {
  std::uint64_t round_trips = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t suspensions = 0;  ///< How often a pipeline freed its thread to wait for a reply.
};
SHEAF_API StorageTraffic storage_traffic();

}  // namespace sheaf

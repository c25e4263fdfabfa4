#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace sheaf::testing {

inline std::uint64_t from_environment(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets the environment.
  return text == nullptr ? fallback : std::stoull(text);
}

}  // namespace sheaf::testing

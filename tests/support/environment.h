#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace sheaf::testing {

inline std::string text_from_environment(const char* name, const char* fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets the environment.
  return text == nullptr ? fallback : text;
}

inline std::uint64_t from_environment(const char* name, std::uint64_t fallback) {
  return std::stoull(text_from_environment(name, std::to_string(fallback).c_str()));
}

}  // namespace sheaf::testing

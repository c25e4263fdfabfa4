#include <cstddef>
#include <cstdint>

#include "support/parse_and_bind.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sheaf::testing::parse_and_bind({reinterpret_cast<const char*>(data), size});
  return 0;
}

#include "function/time_zone.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <stdexcept>

#include "vector/temporal_text.h"

namespace sheaf {
namespace {

constexpr std::string_view invalid_time_zone = "22009";

[[noreturn]] void refuse_zone(std::string_view zone) {
  throw Error(invalid_time_zone, fmt::format("'{}' is not a time zone", zone), std::nullopt,
              "write an offset of at most 18 hours, such as '+01:00', or a name such as 'Europe/Paris'");
}

/// Nothing if the zone is a name.
std::optional<std::int32_t> fixed_offset(std::string_view zone) {
  if (zone == "UTC") return 0;
  return parse_offset(zone);
}

const std::chrono::time_zone& named_zone(std::string_view zone) {
  try {
    return *std::chrono::locate_zone(zone);
  } catch (const std::runtime_error&) {
    refuse_zone(zone);
  }
}

/// The tz database's rules are for years that std::chrono can name.
std::chrono::seconds whole_seconds(std::int64_t micros) {
  constexpr std::chrono::seconds farthest = std::chrono::years(8000);
  return std::clamp(std::chrono::floor<std::chrono::seconds>(std::chrono::microseconds(micros)), -farthest, farthest);
}

std::int32_t seconds_of(const std::chrono::sys_info& info) { return static_cast<std::int32_t>(info.offset.count()); }

}  // namespace

std::int32_t zone_offset(std::string_view zone, std::int64_t utc_micros) {
  if (const auto offset = fixed_offset(zone)) return *offset;
  return seconds_of(named_zone(zone).get_info(std::chrono::sys_seconds(whole_seconds(utc_micros))));
}

std::int32_t zone_offset_at_local(std::string_view zone, std::int64_t local_micros) {
  if (const auto offset = fixed_offset(zone)) return *offset;
  return seconds_of(named_zone(zone).get_info(std::chrono::local_seconds(whole_seconds(local_micros))).first);
}

}  // namespace sheaf

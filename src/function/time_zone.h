#pragma once

#include <cstdint>
#include <string_view>

// A zone is `Z`, an offset such as `+01:00`, or a name from the tz database. Offsets are in seconds east of UTC.
// Both functions throw for anything else.

namespace sheaf {

/// The offset of a zone at an instant.
std::int32_t zone_offset(std::string_view zone, std::int64_t utc_micros);
/// The offset of a zone when its clocks show a time. Around a change of the clocks, it is the offset before the change.
std::int32_t zone_offset_at_local(std::string_view zone, std::int64_t local_micros);

}  // namespace sheaf

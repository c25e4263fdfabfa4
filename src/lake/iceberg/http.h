#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/memory.h"

namespace sheaf::lake::iceberg {

struct HttpReply {
  long status = 0;  // NOLINT(google-runtime-int)
  Array<char> body;
};

/// A GET, or a POST of `form`. It follows no redirect and uses no proxy, so `token` reaches only the host of `url`.
/// Throws `status::io_error` if no whole reply comes in time.
HttpReply http_request(const std::string& url, const std::string& token,
                       const std::optional<std::string>& form = std::nullopt);

/// With all but letters, digits, `-`, `_`, `~` and the characters of `kept` escaped.
std::string percent_encoded(std::string_view text, std::string_view kept = {});

}  // namespace sheaf::lake::iceberg

#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "sheaf/value.h"

// What the clients of S3 and of catalogs share.

namespace sheaf::lake {

inline constexpr int connect_seconds = 10;
inline constexpr int request_seconds = 60;

/// An option that is a line of text, or else the first of the environment's `variables` that is set, or else empty.
/// An error never shows the value.
std::string text_option(const Record& options, std::string_view name,
                        std::initializer_list<const char*> variables = {});

/// Throws unless `url`, the value of `option`, is HTTP or HTTPS and has no password, query or fragment. Gives it
/// without slashes at the end.
std::string checked_url(std::string url, std::string_view option);

/// The start of a server's message, with each of `secrets` blanked out.
std::string safe_to_show(std::string message, std::initializer_list<std::string_view> secrets);

/// The system's trusted certificates, or empty. The libraries' own default lies in the toolchain, which an installed
/// package does not have.
std::string certificate_file();

}  // namespace sheaf::lake

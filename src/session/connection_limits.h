#pragma once

#include "session/session.h"

// ConnectionOptions, as a session keeps to them.

namespace sheaf {

/// Both at once: the lower of each ceiling, and what `added` sets.
ConnectionOptions combine(ConnectionOptions options, const ConnectionOptions& added);
void apply_options(SessionState& session, const ConnectionOptions& options);

/// Throws `status::read_only` on a connection that only reads.
void require_writable(const SessionState& session, std::optional<Span> span = std::nullopt);
/// As `Settings::set`, within the ceilings.
void set_option(SessionState& session, std::string_view name, const Value& value, Span span);
/// Throws unless the session's parameters have room for `value` under that name.
void require_room(const SessionState& session, std::string_view name, const Value& value, Span span);

}  // namespace sheaf

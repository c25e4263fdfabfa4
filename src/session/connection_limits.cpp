#include "session/connection_limits.h"

#include <fmt/format.h>

#include <algorithm>

namespace sheaf {
namespace {

using std::chrono::milliseconds;

/// Zero stands for no limit.
template <class T>
T lower(T left, T right) {
  return left == T() ? right : right == T() ? left : std::min(left, right);
}

milliseconds in_range(milliseconds time) { return std::clamp(time, milliseconds(0), milliseconds(~0U)); }

}  // namespace

ConnectionOptions combine(ConnectionOptions options, const ConnectionOptions& added) {
  options.read_only |= added.read_only;
  options.max_timeout = lower(options.max_timeout, in_range(added.max_timeout));
  options.max_threads = lower(options.max_threads, added.max_threads);
  options.max_batch_size = lower(options.max_batch_size, added.max_batch_size);
  options.max_session_bytes = lower(options.max_session_bytes, added.max_session_bytes);
  if (added.timeout) options.timeout = in_range(*added.timeout);
  if (added.write_timeout) options.write_timeout = in_range(*added.write_timeout);
  return options;
}

void apply_options(SessionState& session, const ConnectionOptions& options) {
  const ConnectionOptions& limits = session.limits = combine(session.limits, options);
  Settings& settings = session.settings;
  settings.timeout = lower(options.timeout ? in_range(*options.timeout) : settings.timeout, limits.max_timeout);
  settings.write_timeout = in_range(options.write_timeout.value_or(settings.write_timeout));
  settings.threads = lower(settings.threads, limits.max_threads);
  settings.batch_size = std::max<Row>(lower(settings.batch_size, limits.max_batch_size), 2);
  session.plans.clear();
}

void require_writable(const SessionState& session, std::optional<Span> span) {
  if (session.limits.read_only) throw Error(status::read_only, "this connection can only read", span);
}

void set_option(SessionState& session, std::string_view name, const Value& value, Span span) {
  Settings settings = session.settings;
  settings.set(name, value, span);
  const ConnectionOptions& limits = session.limits;
  const auto require_within = [&](auto wanted, auto ceiling) {
    if (lower(wanted, ceiling) == wanted) return;
    throw Error(status::limit_exceeded, fmt::format("this connection's {} has a ceiling of {}", name, ceiling), span);
  };
  require_within(settings.timeout.count(), limits.max_timeout.count());
  require_within(settings.batch_size, std::max<Row>(limits.max_batch_size, limits.max_batch_size != 0 ? 2 : 0));
  // Like the database's own number of threads, this one bounds the option without refusing it.
  settings.threads = lower(settings.threads, limits.max_threads);
  session.settings = settings;
}

void require_room(const SessionState& session, std::string_view name, const Value& value, Span span) {
  const std::size_t limit = session.limits.max_session_bytes;
  if (limit == 0) return;
  std::size_t bytes = sizeof(Parameter) + name.size() + value.to_json().size();
  for (const Parameter& other : session.parameters) {
    if (other.name != name) bytes += sizeof other + other.name.size() + std::get<Value>(other.value).to_json().size();
  }
  if (bytes > limit) {
    throw Error(status::limit_exceeded, fmt::format("this session's parameters can take at most {} bytes", limit), span,
                "free some with SESSION RESET PARAMETERS");
  }
}

}  // namespace sheaf

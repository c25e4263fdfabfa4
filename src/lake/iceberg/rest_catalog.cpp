#include "lake/iceberg/rest_catalog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include "base/access.h"
#include "lake/iceberg/http.h"
#include "lake/iceberg/inflate.h"
#include "lake/remote.h"

namespace sheaf::lake::iceberg {
namespace {

constexpr int ok = 200;
constexpr int unauthorized = 401;
constexpr int forbidden = 403;

struct Settings {
  std::string url;
  std::string warehouse;
  std::string token;
  std::string client_id;
  std::string client_secret;
  std::string oauth_url;
  std::string scope;

  auto operator<=>(const Settings&) const = default;
};

/// What need not be asked for again by each statement.
struct Session {
  std::string token;
  std::string prefix;  ///< Empty, or ends in a slash.
  std::string separator = "%1F";
};

/// On a server, where clients choose the URL, a secret from the environment goes only where the environment says.
std::string secret_for(std::initializer_list<std::string_view> urls, const Record& options, std::string_view name,
                       const char* variable) {
  const auto is_own = [](std::string_view url) {
    const std::string own = text_option({}, {}, {"SHEAF_CATALOG_URL"});
    return std::ranges::any_of(own | std::views::split(' '),
                               [&](auto prefix) { return is_url_within(url, std::string_view(prefix)); });
  };
  return !is_access_restricted() || std::ranges::all_of(urls, is_own) ? text_option(options, name, {variable})
                                                                      : text_option(options, name);
}

Settings settings_of(const Record& options) {
  Settings settings{.url = checked_url(text_option(options, "catalog"), "catalog"),
                    .warehouse = text_option(options, "catalog_warehouse"),
                    .client_id = text_option(options, "catalog_client_id")};
  if (settings.client_id.empty()) {
    if (!text_option(options, "catalog_client_secret").empty()) {
      throw Error(status::semantic_error, "the option 'catalog_client_secret' needs 'catalog_client_id'");
    }
    settings.token = secret_for({settings.url}, options, "catalog_token", "SHEAF_CATALOG_TOKEN");
    return settings;
  }
  const std::string oauth_url = text_option(options, "catalog_oauth_url");
  settings.oauth_url =
      oauth_url.empty() ? settings.url + "/v1/oauth/tokens" : checked_url(oauth_url, "catalog_oauth_url");
  // The token that the secret buys goes to the catalog, so both URLs count.
  settings.client_secret =
      secret_for({settings.url, settings.oauth_url}, options, "catalog_client_secret", "SHEAF_CATALOG_CLIENT_SECRET");
  if (settings.client_secret.empty()) {
    throw Error(status::semantic_error, "the option 'catalog_client_id' needs a secret", std::nullopt,
                "give catalog_client_secret, or set SHEAF_CATALOG_CLIENT_SECRET");
  }
  settings.scope = text_option(options, "catalog_scope");
  if (settings.scope.empty()) settings.scope = "catalog";
  return settings;
}

/// The parts of a dotted name, escaped for a URL. Accent quotes keep dots in a part.
std::vector<std::string> escaped_parts(std::string_view name) {
  std::vector<std::string> parts(1);
  bool is_quoted = false;
  for (const char c : name) {
    if (c == '`') {
      is_quoted = !is_quoted;
    } else if (c == '.' && !is_quoted) {
      parts.emplace_back();
    } else {
      parts.back() += percent_encoded({&c, 1});
    }
  }
  if (is_quoted || parts.size() < 2 || std::ranges::contains(parts, std::string())) {
    throw Error(status::semantic_error, fmt::format("'{}' is not the name of a table in a catalog", name), std::nullopt,
                "write 'namespace.table'");
  }
  return parts;
}

/// The message in the body of a failure, which need not be JSON.
std::string reason_in(const HttpReply& reply) {
  try {
    const Json error = Json::parse(view_of(reply.body))["error"];
    return ": " + (error.is_text() ? error : error["message"]).text();
  } catch (const Malformed&) {
    return {};
  }
}

Json body_of(const HttpReply& reply, const std::string& url, const Settings& settings, const Session& session) {
  if (reply.status == ok) return Json::parse(view_of(reply.body));
  std::string hint;
  if (reply.status / 100 == 3) hint = "redirects are not followed: give the catalog's own URL";
  if (reply.status == unauthorized || reply.status == forbidden) {
    hint = "check catalog_token or SHEAF_CATALOG_TOKEN, or catalog_client_id and its secret";
  }
  const std::string reason =
      safe_to_show(reason_in(reply), {session.token, settings.client_secret, percent_encoded(settings.client_secret)});
  throw Error(status::io_error, fmt::format("'{}' answered with HTTP status {}{}", url, reply.status, reason),
              std::nullopt, hint);
}

std::string request_token(const Settings& settings) {
  const std::string form = fmt::format("grant_type=client_credentials&client_id={}&client_secret={}&scope={}",
                                       percent_encoded(settings.client_id), percent_encoded(settings.client_secret),
                                       percent_encoded(settings.scope));
  const HttpReply reply = http_request(settings.oauth_url, {}, form);
  std::string token = body_of(reply, settings.oauth_url, settings, {})["access_token"].text();
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw Malformed{"the access token that it was given is not valid"};
  }
  return token;
}

Session connect(const Settings& settings) {
  Session session{.token = settings.client_id.empty() ? settings.token : request_token(settings)};
  std::string url = settings.url + "/v1/config";
  if (!settings.warehouse.empty()) url += "?warehouse=" + percent_encoded(settings.warehouse);
  const Json config = body_of(http_request(url, session.token), url, settings, session);
  // These two come escaped already. Any other property, such as another `uri`, is ignored.
  for (const Json& properties : {config["defaults"], config["overrides"]}) {
    if (properties["prefix"]) session.prefix = percent_encoded(properties["prefix"].text(), "%/.:");
    if (const Json separator = properties["namespace-separator"])
      session.separator = percent_encoded(separator.text(), "%.");
  }
  if (!session.prefix.empty() && !session.prefix.ends_with('/')) session.prefix += '/';
  return session;
}

class Sessions {
 public:
  std::optional<Session> find(const Settings& settings) {
    const std::scoped_lock lock(mutex_);
    const auto found = sessions_.find(settings);
    return found == sessions_.end() ? std::nullopt : std::optional(found->second);
  }

  void keep(const Settings& settings, const Session& session) {
    constexpr std::size_t most = 16;
    const std::scoped_lock lock(mutex_);
    if (sessions_.size() == most) sessions_.clear();
    sessions_[settings] = session;
  }

 private:
  std::mutex mutex_;
  std::map<Settings, Session> sessions_;
};

}  // namespace

Json load_table(const std::string& name, const Record& options) {
  static auto& sessions = *new Sessions;  // Never destroyed: a statement may be running while the process exits.
  const Settings settings = settings_of(options);
  const std::vector<std::string> parts = escaped_parts(name);
  const auto url_in = [&](const Session& session) {
    return fmt::format("{}/v1/{}namespaces/{}/tables/{}", settings.url, session.prefix,
                       fmt::join(parts.begin(), parts.end() - 1, session.separator), parts.back());
  };
  // After any failure the session is made anew, since its token or its prefix may be out of date.
  if (const std::optional<Session> known = sessions.find(settings)) {
    const HttpReply reply = http_request(url_in(*known), known->token);
    if (reply.status == ok) return Json::parse(view_of(reply.body))["metadata"];
  }
  const Session session = connect(settings);
  sessions.keep(settings, session);
  return body_of(http_request(url_in(session), session.token), url_in(session), settings, session)["metadata"];
}

}  // namespace sheaf::lake::iceberg

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "session/client_session.h"
#include "sheaf/wire.h"

namespace sheaf {

std::size_t parse_byte_size(std::string_view text) {
  using Unit = std::pair<std::string_view, double>;
  constexpr std::array units{Unit{"", 1},         Unit{"b", 1},       Unit{"kb", 1e3},     Unit{"mb", 1e6},
                             Unit{"gb", 1e9},     Unit{"tb", 1e12},   Unit{"kib", 0x1p10}, Unit{"mib", 0x1p20},
                             Unit{"gib", 0x1p30}, Unit{"tib", 0x1p40}};
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  std::string unit(rest, text.end());
  std::erase(unit, ' ');
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto* found = std::ranges::find(units, unit, &Unit::first);
  const double bytes = error == std::errc() && found != units.end() ? number * found->second : 0;
  if (!(bytes >= 1 && bytes < 0x1p63)) {
    throw Error(status::invalid_cast, fmt::format("'{}' is not a size", text), std::nullopt,
                "write a number and a unit, such as 512MB or 1.5GiB");
  }
  return static_cast<std::size_t>(bytes);
}

std::string_view version() { return SHEAF_VERSION; }

Database::Database(const std::string& path, const Options& options) {
  const auto dial = [peer = wire::Peer{.url = path, .token = options.token, .tls_roots = options.tls_roots}] {
    return wire::connect(peer, wire::Service::Client);
  };
  if (wire::is_url(path) && !options.storage.empty()) {
    throw Error(status::not_supported, "a database is either a server's or a storage service's");
  }
  backend_ = wire::is_url(path) ? open_remote(dial, options) : open_local(path, options);
}

Connection Database::connect(const ConnectionOptions& options) const { return Connection(backend_->connect(options)); }

std::unique_ptr<wire::Handler> Database::serve(wire::Service service, const ConnectionOptions& options) const {
  return service == wire::Service::Client ? serve_client(connect(options)) : backend_->serve(service, options);
}

MemoryUsage Database::memory() const { return backend_->memory(); }
void Database::check(const Monitor& monitor) const { backend_->check(monitor); }
void Database::backup(const std::string& path, const Monitor& monitor) const { backend_->backup(path, monitor); }
void Database::close() { backend_->close(); }

Result Connection::execute(std::string_view text, const Parameters& parameters) {
  return session_->execute(Language::Gql, text, parameters);
}

void Connection::stream(std::string_view text, const Parameters& parameters, const ResultSink& take) {
  session_->stream(Language::Gql, text, parameters, take);
}

Description Connection::describe(std::string_view text, const Parameters& parameters) {
  return session_->describe(text, parameters);
}

Result Connection::sparql(std::string_view query) { return session_->execute(Language::Sparql, query, {}); }

void Connection::stream_sparql(std::string_view query, const ResultSink& take) {
  session_->stream(Language::Sparql, query, {}, take);
}

void Connection::sparql(std::string_view query, SparqlFormat format, const TextSink& write) {
  session_->write_document(query, format, write);
}

void Connection::interrupt() noexcept { session_->interrupt(); }
void Connection::set_monitor(Monitor monitor) { session_->set_monitor(std::move(monitor)); }
void Connection::set_log(Log log) { session_->set_log(std::move(log)); }
void Connection::configure(const ConnectionOptions& options) { session_->configure(options); }
bool Connection::in_transaction() const { return session_->in_transaction(); }
void Connection::close() { session_->close(); }

TransactionScope::TransactionScope(Connection& connection, Mode mode) : session_(connection.session_) {
  connection.execute(mode == Mode::ReadOnly ? "START TRANSACTION READ ONLY" : "START TRANSACTION READ WRITE");
}

TransactionScope::~TransactionScope() {
  try {
    if (session_) session_->roll_back();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // It ended inside a statement of its own connection. The transaction stays open, and uncommitted.
  }
}

void TransactionScope::commit() {
  if (!session_) throw Error(status::no_transaction, "this transaction has ended");
  session_->execute(Language::Gql, "COMMIT", {});
  session_.reset();
}

}  // namespace sheaf

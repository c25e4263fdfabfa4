#include "server/sql/session_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace sheaf::server {
namespace {

constexpr std::string_view cookie_start = "arrow_flight_session_id=";

std::string_view cookie_of(const FlightCall& call) {
  const auto [first, last] = call.context.incoming_headers().equal_range("cookie");
  for (const std::string_view cookies : std::ranges::subrange(first, last) | std::views::values) {
    if (const std::size_t at = cookies.find(cookie_start); at != std::string_view::npos) {
      const std::string_view rest = cookies.substr(at + cookie_start.size());
      return rest.substr(0, rest.find(';'));
    }
  }
  return {};
}

void expire_cookie(const FlightCall& call) {
  call.context.AddHeader("set-cookie", fmt::format("{}; Max-Age=0", cookie_start));
}

[[noreturn]] void throw_ended() {
  throw Error(status::connection_closed, "the session has ended, or belongs to another token", std::nullopt,
              "its settings, transactions and prepared statements are gone; the next statement starts a new one");
}

}  // namespace

Socket SessionTable::socket_of(const FlightCall& call) const {
  if (const std::optional<Socket> socket = Socket::find(call.context.peer(), port_)) return *socket;
  throw Error(status::connection_closed, "the client has disconnected");
}

SessionTable::Entry* SessionTable::find(const FlightCall& call, bool& has_ended) {
  const std::string_view cookie = cookie_of(call);
  std::string_view id = cookie;
  const auto peer = peers_.find({call.context.peer(), call.rights});
  if (cookie.empty()) {
    if (peer == peers_.end() || !peer->second.socket.is_open()) return nullptr;
    id = peer->second.session;
  }
  const auto found = sessions_.find(id);
  if (found == sessions_.end() || found->second.session->rights != call.rights) {
    has_ended = true;
    if (peer != peers_.end() && peer->second.session == id) peers_.erase(peer);
    if (!cookie.empty()) expire_cookie(call);
    return nullptr;
  }
  Entry& entry = found->second;
  if (!cookie.empty()) {
    entry.uses_cookie = true;
    if (!entry.socket.is_open()) entry.socket = socket_of(call);
  }
  return &entry;
}

std::shared_ptr<SqlSession> SessionTable::session_of(const FlightCall& call) {
  const std::scoped_lock lock(mutex_);
  bool has_ended = false;
  if (const Entry* entry = find(call, has_ended)) return entry->session;
  // Going on in a new session would run the statement on another graph, or outside its transaction.
  if (has_ended) throw_ended();
  if (service_.metrics().sessions >= service_.config().limits.sessions) sweep_locked();
  const Socket socket = socket_of(call);
  auto session = std::make_shared<SqlSession>(service_, call.rights);
  sessions_.emplace(session->id, Entry{session, socket});
  peers_.insert_or_assign({call.context.peer(), call.rights}, Peer{session->id, socket});
  call.context.AddHeader("set-cookie", fmt::format("{}{}", cookie_start, session->id));
  return session;
}

std::shared_ptr<SqlSession> SessionTable::find_owner(const FlightCall& call, std::string_view handle) {
  const std::scoped_lock lock(mutex_);
  const auto found = sessions_.find(handle.substr(0, SqlSession::id_size));
  return found != sessions_.end() && found->second.session->rights == call.rights ? found->second.session : nullptr;
}

std::shared_ptr<SqlSession> SessionTable::owner_of(const FlightCall& call, std::string_view handle) {
  if (handle.empty()) return session_of(call);
  if (auto session = find_owner(call, handle)) return session;
  throw_ended();
}

void SessionTable::close_session_of(const FlightCall& call) {
  const std::scoped_lock lock(mutex_);
  bool has_ended = false;
  const Entry* entry = find(call, has_ended);
  if (entry == nullptr) return;
  const std::shared_ptr<SqlSession> session = entry->session;
  if (entry->uses_cookie) expire_cookie(call);
  std::erase_if(peers_, [&](const auto& peer) { return peer.second.session == session->id; });
  sessions_.erase(session->id);
  session->close();
}

void SessionTable::sweep_locked() {
  const Limits& limits = service_.config().limits;
  std::vector<std::pair<ClientSession::Clock::duration, std::shared_ptr<SqlSession>>> detached;
  std::vector<std::shared_ptr<SqlSession>> ended;
  for (const auto& [session, socket, uses_cookie] : sessions_ | std::views::values) {
    session->drop_abandoned_answers();
    const auto idle = session->idle_time();
    if (limits.session_time.count() != 0 && idle > limits.session_time) {
      ++service_.metrics().abandoned;
      ended.push_back(session);
    } else if (!socket.is_open()) {
      uses_cookie ? void(detached.emplace_back(idle, session)) : ended.push_back(session);
    }
  }
  // Clients that may never come back must not crowd out those that are here.
  std::ranges::sort(detached);
  for (const auto& entry : detached | std::views::drop(limits.sessions / 4)) ended.push_back(entry.second);
  for (const auto& session : ended) {
    sessions_.erase(session->id);
    session->close();
  }
  std::erase_if(peers_, [](const auto& peer) { return !peer.second.socket.is_open(); });
}

void SessionTable::sweep() {
  const std::scoped_lock lock(mutex_);
  sweep_locked();
}

void SessionTable::close_all() {
  const std::scoped_lock lock(mutex_);
  for (const Entry& entry : sessions_ | std::views::values) entry.session->close();
  sessions_.clear();
}

}  // namespace sheaf::server

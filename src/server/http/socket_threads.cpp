#include "server/http/socket_threads.h"

#include <utility>

namespace sheaf::server::http {

SocketThreads::~SocketThreads() {
  std::unique_lock lock(mutex_);
  for (const Entry& entry : live_) entry.socket->hang_up();
  emptied_.wait(lock, [&] { return live_.empty(); });
}

bool SocketThreads::add(std::unique_ptr<Socket> socket) {
  const std::scoped_lock lock(mutex_);
  const bool has_room = live_.size() - evicted_ < capacity_;
  if (!has_room && (evicted_ >= capacity_ || !evict())) return false;
  const auto entry = live_.insert(live_.end(), {.socket = std::move(socket)});
  try {
    entry->thread = std::jthread([this, entry] { run(entry); });
  } catch (const std::system_error&) {
    live_.erase(entry);
    return false;
  }
  return has_room;
}

bool SocketThreads::evict() {
  Entry* oldest = nullptr;
  auto earliest = Socket::Clock::time_point::max();
  for (Entry& entry : live_) {
    if (const auto since = entry.socket->unclaimed_since(); !entry.evicted && since < earliest) {
      earliest = since;
      oldest = &entry;
    }
  }
  if (oldest == nullptr) return false;
  oldest->evicted = true;
  ++evicted_;
  oldest->socket->hang_up();
  return true;
}

void SocketThreads::run(std::list<Entry>::iterator entry) {
  try {
    serve_(*entry->socket);
  } catch (const std::exception&) {
    entry->socket->reset_on_close();
  }
  std::jthread previous;
  const std::scoped_lock lock(mutex_);
  previous = std::exchange(last_ended_, std::move(entry->thread));
  evicted_ -= entry->evicted ? 1 : 0;
  live_.erase(entry);
  emptied_.notify_all();
}

}  // namespace sheaf::server::http

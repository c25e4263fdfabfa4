#include "session/backend.h"

namespace sheaf {

SessionBackend::Turn::Turn(SessionBackend& session) : session_(session) {
  if (session.has_turn()) {
    throw Error(status::locked, "this connection is in the middle of a statement", std::nullopt,
                "use another connection from within a monitor, a signal handler or a stream");
  }
  session.mutex_.lock();
  session.holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

SessionBackend::Turn::~Turn() {
  session_.holder_.store({}, std::memory_order_relaxed);
  session_.mutex_.unlock();
}

void SessionBackend::set_monitor(Monitor monitor) {
  const Turn turn(*this);
  monitor_ = std::move(monitor);
}

void SessionBackend::set_log(Log log) {
  const Turn turn(*this);
  log_ = std::move(log);
}

}  // namespace sheaf

#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "server/http/socket.h"

namespace sheaf::server::http {

/// Gives each connection a thread, so that none waits for another. Its end hangs up on all and waits for them.
class SocketThreads {
 public:
  SocketThreads(std::size_t capacity, std::function<void(Socket&)> serve)
      : capacity_(capacity), serve_(std::move(serve)) {}
  ~SocketThreads();
  SocketThreads(const SocketThreads&) = delete;
  SocketThreads& operator=(const SocketThreads&) = delete;

  /// When full, hangs up on the connection that has been unclaimed for longest, and returns false.
  bool add(std::unique_ptr<Socket> socket);

 private:
  struct Entry {
    std::unique_ptr<Socket> socket;
    std::jthread thread;
    bool evicted = false;
  };

  void run(std::list<Entry>::iterator entry);
  bool evict();

  std::size_t capacity_;
  std::function<void(Socket&)> serve_;
  std::mutex mutex_;
  std::condition_variable emptied_;
  std::list<Entry> live_;
  std::size_t evicted_ = 0;  // Of `live_`.
  std::jthread last_ended_;  // Joined by the next thread to end.
};

}  // namespace sheaf::server::http

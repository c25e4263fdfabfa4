#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

namespace sheaf::server {

/// A client's TCP connection. gRPC tells only its address, which a later connection may have too, and never its end.
class Socket {
 public:
  /// `peer` is as gRPC writes it, such as `ipv4:127.0.0.1:50312`. Nothing if it has closed.
  static std::optional<Socket> find(std::string_view peer, int own_port);

  [[nodiscard]] bool is_open() const;

 private:
  Socket(int descriptor, ino_t inode) : descriptor_(descriptor), inode_(inode) {}

  int descriptor_;  // It belongs to gRPC.
  ino_t inode_;
};

}  // namespace sheaf::server

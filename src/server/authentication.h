#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sheaf::server {

/// What a token lets its bearer do. It is also the bearer's identity: sessions belong to one of the two.
enum class Rights : std::uint8_t { Read, Full };

/// 256 random bits in hexadecimal, for tokens and for the names of sessions and handles.
[[nodiscard]] std::string random_secret();

class Authenticator {
 public:
  /// `read_token` may be empty.
  Authenticator(std::string_view token, std::string_view read_token);

  /// Takes the value of an `authorization` header, `Bearer TOKEN`. Its time does not depend on the tokens.
  [[nodiscard]] std::optional<Rights> rights_of(std::string_view authorization) const;

 private:
  using Digest = std::array<unsigned char, 32>;
  static Digest digest(std::string_view token);

  Digest full_;
  std::optional<Digest> read_;
};

}  // namespace sheaf::server

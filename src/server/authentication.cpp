#include "server/authentication.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <strings.h>

#include <algorithm>

#include "sheaf/error.h"

namespace sheaf::server {

std::string random_secret() {
  std::array<unsigned char, 32> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1)
    throw Error(status::internal_error, "there is no source of randomness");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

Authenticator::Authenticator(std::string_view token, std::string_view read_token) : full_(digest(token)) {
  if (!read_token.empty()) read_ = digest(read_token);
}

// Digests have one length, so comparing them hides a token's length too.
Authenticator::Digest Authenticator::digest(std::string_view token) {
  Digest result{};
  if (SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), result.data()) == nullptr) {
    throw Error(status::internal_error, "SHA-256 is not available");
  }
  return result;
}

std::optional<Rights> Authenticator::rights_of(std::string_view authorization) const {
  constexpr std::string_view scheme = "Bearer ";
  if (authorization.size() <= scheme.size() || ::strncasecmp(authorization.data(), scheme.data(), scheme.size()) != 0) {
    return std::nullopt;
  }
  authorization.remove_prefix(std::min(authorization.find_first_not_of(' ', scheme.size()), authorization.size()));
  const Digest given = digest(authorization);
  const auto matches = [&](const Digest& known) {
    return CRYPTO_memcmp(given.data(), known.data(), known.size()) == 0;
  };
  const bool is_full = matches(full_);
  const bool is_read = read_ && matches(*read_);
  if (!is_full && !is_read) return std::nullopt;
  return is_full ? Rights::Full : Rights::Read;
}

}  // namespace sheaf::server

#include "server/http/socket.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace sheaf::server::http {
namespace {

auto open_text(const std::string& text) {
  return std::unique_ptr<BIO, void (*)(BIO*)>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree);
}

bool use_chain(SSL_CTX* context, const std::string& pem) {
  const auto input = open_text(pem);
  bool is_first = true;
  while (X509* read = PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr)) {
    const std::unique_ptr<X509, void (*)(X509*)> certificate(read, X509_free);
    if ((is_first ? SSL_CTX_use_certificate(context, read) : SSL_CTX_add1_chain_cert(context, read)) != 1) return false;
    is_first = false;
  }
  return !is_first;
}

bool use_key(SSL_CTX* context, const std::string& pem) {
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      PEM_read_bio_PrivateKey(open_text(pem).get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  return key && SSL_CTX_use_PrivateKey(context, key.get()) == 1 && SSL_CTX_check_private_key(context) == 1;
}

}  // namespace

TlsContext::TlsContext(const Tls& pem) : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  const bool usable = context_ && use_chain(get(), pem.certificate) && use_key(get(), pem.key);
  ERR_clear_error();
  if (!usable) {
    throw Error(status::io_error, "cannot use the TLS certificate and key for HTTP", std::nullopt,
                "both must be in PEM and belong together, and the key must have no password");
  }
  SSL_CTX_set_min_proto_version(get(), TLS1_2_VERSION);
  SSL_CTX_set_options(get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
}

bool TlsContext::certifies(std::string_view host) const {
  // To OpenSSL, a name that starts with a dot stands for all names below it.
  return !host.empty() && !host.starts_with('.') &&
         X509_check_host(SSL_CTX_get0_certificate(get()), host.data(), host.size(), 0, nullptr) == 1;
}

Socket::Socket(int descriptor, const TlsContext* tls)
    : descriptor_(descriptor), tls_(tls != nullptr ? SSL_new(tls->get()) : nullptr, SSL_free) {
  broken_ = fcntl(descriptor, F_SETFL, O_NONBLOCK) != 0;
  if (tls == nullptr) return;
  broken_ = broken_ || !tls_ || SSL_set_fd(tls_.get(), descriptor) != 1;
  if (!broken_) SSL_set_accept_state(tls_.get());
}

Socket::~Socket() { ::close(descriptor_); }

void Socket::limit(Time total, Time silence) {
  deadline_ = total == Time::zero() ? Clock::time_point::max() : Clock::now() + total;
  silence_ = silence;
}

bool Socket::wait(short event) {
  const auto end = silence_ == Time::zero() ? deadline_ : std::min(deadline_, Clock::now() + silence_);
  for (auto now = Clock::now(); now < end; now = Clock::now()) {
    pollfd watched{.fd = descriptor_, .events = event, .revents = 0};
    const auto left = std::min<Time::rep>(std::chrono::ceil<Time>(end - now).count(), INT_MAX);
    const int ready = poll(&watched, 1, static_cast<int>(left));
    if (ready > 0 || (ready < 0 && errno != EINTR)) return ready > 0;
  }
  timed_out_ = true;
  return false;
}

std::size_t Socket::transfer(short event, void* data, std::size_t size) {
  while (!broken_ && Clock::now() < deadline_) {
    short awaited = event;
    if (tls_) {
      std::size_t moved = 0;
      ERR_clear_error();
      const int done =
          event == POLLIN ? SSL_read_ex(tls_.get(), data, size, &moved) : SSL_write_ex(tls_.get(), data, size, &moved);
      if (done == 1) return moved;
      const int reason = SSL_get_error(tls_.get(), done);
      broken_ = reason != SSL_ERROR_WANT_READ && reason != SSL_ERROR_WANT_WRITE;
      awaited = reason == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else {
      const ssize_t moved =
          event == POLLIN ? recv(descriptor_, data, size, 0) : send(descriptor_, data, size, MSG_NOSIGNAL);
      if (moved >= 0) return static_cast<std::size_t>(moved);
      broken_ = errno != EAGAIN && errno != EINTR;
    }
    if (broken_ || !wait(awaited)) break;
  }
  return 0;
}

bool Socket::fill() {
  if (unread_.empty()) unread_ = {buffer_.data(), transfer(POLLIN, buffer_.data(), buffer_.size())};
  return !unread_.empty();
}

std::size_t Socket::read(char* out, std::size_t size) {
  if (!fill()) return 0;
  const std::size_t copied = unread_.copy(out, size);
  unread_.remove_prefix(copied);
  return copied;
}

bool Socket::write(std::string_view data) {
  while (!data.empty() && !broken_) {
    const std::size_t sent = transfer(POLLOUT, const_cast<char*>(data.data()), data.size());
    if (sent == 0) reset_on_close();
    data.remove_prefix(sent);
  }
  return !broken_;
}

bool Socket::is_peer_gone() const {
  pollfd watched{.fd = descriptor_, .events = POLLRDHUP, .revents = 0};
  return poll(&watched, 1, 0) > 0;
}

void Socket::finish() {
  if (broken_) return;
  if (tls_) SSL_shutdown(tls_.get());
  shutdown(descriptor_, SHUT_WR);
  limit(std::chrono::seconds(2));
  while (wait(POLLIN) && recv(descriptor_, buffer_.data(), buffer_.size(), 0) > 0) {
  }
}

void Socket::reset_on_close() {
  broken_ = true;
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
}

void Socket::hang_up() const { shutdown(descriptor_, SHUT_RDWR); }

}  // namespace sheaf::server::http

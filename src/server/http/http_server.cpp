// cpp-httplib accepts connections and parses requests. Answers do not go through it: it needs the status before the
// body is begun, and a query only knows its status once it has made rows.
#include "server/http/http_server.h"

#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH 65536
#define CPPHTTPLIB_MAX_LINE_LENGTH 131072
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#include <fmt/format.h>
#include <httplib.h>

#include "server/http/routes.h"
#include "server/http/socket_threads.h"

namespace sheaf::server {
namespace {

using http::Refusal;
using http::Socket;

/// Connections beyond one for each session, so that there is always one that can give way.
constexpr std::size_t spare_connections = 64;
constexpr std::size_t largest_head = std::size_t{256} << 10U;
constexpr Socket::Time longest_head = std::chrono::seconds(10);
constexpr Socket::Time longest_idle = std::chrono::minutes(2);

Refusal too_large(const Limits& limits) {
  return {413, status::limit_exceeded, fmt::format("a request can have at most {} bytes", limits.request_bytes)};
}

/// One request and its answer. To the library it is the connection, which ends once the answer is out.
class Transfer final : public httplib::Stream {
 public:
  explicit Transfer(Socket& socket) : socket_(socket), reply_(socket) {}

  /// Takes what the routes need, and leaves the library nothing to act on but the body's framing.
  void take_head(httplib::Request& head) {
    request_.method = head.method;
    request_.path = std::exchange(head.path, "/");
    request_.query.entries.assign(head.params.begin(), head.params.end());
    for (const auto& [name, value] : head.headers) request_.headers.entries.emplace_back(http::lower_case(name), value);
    restore_authorization();
    expects_continue_ = http::lower_case(head.get_header_value("Expect")) == "100-continue";
    for (const char* name : {"Content-Type", "Expect", "Upgrade"}) head.headers.erase(name);
    head.ranges.clear();

    is_chunked_ = head.has_header("Transfer-Encoding");
    length_ = head.get_header_value_u64("Content-Length");
    reply_.has_body = head.method != "HEAD";
    reply_.can_chunk = head.version != "HTTP/1.0";
    wants_more_ = reply_.can_chunk && !http::lower_case(head.get_header_value("Connection")).contains("close");
    reply_.keep_alive = wants_more_ && !is_chunked_ && head.get_header_value("Content-Length", "0") == "0" &&
                        head.get_header_value_count("Content-Length") <= 1;
  }

  /// `reader` is null if the method has no body.
  void answer(Service& service, const http::TlsContext* tls, const httplib::ContentReader* reader) {
    request_.read_body = [&] { return reader != nullptr ? read_body(service, *reader) : ""; };
    http::answer(service, tls, request_, reply_);
  }

  [[nodiscard]] http::Reply& reply() { return reply_; }

  ssize_t read(char* out, std::size_t size) override {
    const bool is_over = reply_.is_finished() || raw_head_.size() > largest_head;
    const std::size_t count = is_over ? 0 : socket_.read(out, size);
    if (request_.method.empty()) raw_head_.append(out, count);
    return count == 0 ? -1 : static_cast<ssize_t>(count);
  }
  ssize_t write(const char* /*data*/, std::size_t size) override { return static_cast<ssize_t>(size); }
  [[nodiscard]] bool is_readable() const override { return false; }
  [[nodiscard]] bool wait_readable() const override { return true; }
  [[nodiscard]] bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] socket_t socket() const override { return socket_.descriptor(); }
  [[nodiscard]] time_t duration() const override { return 0; }

 private:
  /// The library percent-decodes every header, which would change a token that holds `%`.
  void restore_authorization() {
    constexpr std::string_view start = "\r\nauthorization:";
    auto& headers = request_.headers.entries;
    if (std::erase_if(headers, [](const auto& header) { return header.first == "authorization"; }) == 0) return;
    const std::string lower = http::lower_case(raw_head_);
    for (std::size_t at = lower.find(start); at != std::string::npos; at = lower.find(start, at)) {
      at += start.size();
      headers.emplace_back("authorization", http::trimmed(raw_head_.substr(at, lower.find('\r', at) - at)));
    }
  }

  std::string read_body(Service& service, const httplib::ContentReader& reader) {
    const Limits& limits = service.config().limits;
    if (!request_.header("content-encoding").empty()) {
      throw Refusal(415, status::protocol_violation, "a body cannot be compressed");
    }
    if (request_.header("content-length").find_first_not_of("0123456789") != std::string::npos ||
        (is_chunked_ && http::lower_case(request_.header("transfer-encoding")) != "chunked")) {
      throw Error(status::protocol_violation, "a body needs a Content-Length, or must be chunked");
    }
    std::string body;
    if (!is_chunked_ && length_ == 0) return body;
    bool fits = length_ <= limits.request_bytes;
    if (fits && expects_continue_) socket_.write("HTTP/1.1 100 Continue\r\n\r\n");
    const bool is_whole = fits && reader([&](const char* data, std::size_t size) {
                            fits = size <= limits.request_bytes - body.size();
                            if (fits) body.append(data, size);
                            return fits;
                          });
    if (!fits) {
      ++service.metrics().refused;
      throw too_large(limits);
    }
    if (!is_whole) throw Error(status::protocol_violation, "the body is malformed, or did not arrive in time");
    reply_.keep_alive = wants_more_;
    return body;
  }

  Socket& socket_;
  std::string raw_head_;
  http::Request request_;
  http::Reply reply_;
  std::size_t length_ = 0;
  bool is_chunked_ = false;
  bool expects_continue_ = false;
  bool wants_more_ = false;
};

/// The library's handlers belong to the server, and are not told of their connection.
thread_local Transfer* current_transfer = nullptr;

/// Hands each connection over on the thread that accepted it.
class NoQueue final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> hand_over) override {
    hand_over();
    return true;
  }
  void shutdown() override {}
};

}  // namespace

const char* http::reason_phrase(int status) { return httplib::status_message(status); }

class HttpServer::Listener final : private httplib::Server {
 public:
  explicit Listener(Service& service)
      : service_(service),
        tls_(service.config().tls ? std::make_unique<http::TlsContext>(*service.config().tls) : nullptr),
        sockets_(service.config().limits.sessions + spare_connections, [this](Socket& socket) { serve(socket); }) {
    set_handlers();
    new_task_queue = [] { return new NoQueue; };
    set_tcp_nodelay(true);
    set_payload_max_length(std::numeric_limits<std::size_t>::max());
    // The default is SO_REUSEPORT, with which a second process could take a share of the requests.
    set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });

    const Config& config = service.config();
    const int wanted = config.http_port.value_or(0);
    port_ = wanted == 0 ? bind_to_any_port(config.host) : bind_to_port(config.host, wanted) ? wanted : -1;
    if (port_ < 0) {
      throw Error(status::io_error, fmt::format("cannot listen for HTTP on {}, port {}", config.host, wanted),
                  std::nullopt, "another program may have that port; --http-port 0 picks a free one");
    }
    acceptor_ = std::jthread([this] { listen_after_bind(); });
    wait_until_ready();
  }
  ~Listener() override { stop(); }

  [[nodiscard]] int port() const { return port_; }

 private:
  void set_handlers() {
    set_pre_routing_handler([this](const httplib::Request& head, httplib::Response&) {
      if (head.method == "POST") return HandlerResponse::Unhandled;
      current_transfer->answer(service_, tls_.get(), nullptr);
      return HandlerResponse::Handled;
    });
    Post("/", [this](const httplib::Request&, httplib::Response&, const httplib::ContentReader& reader) {
      current_transfer->answer(service_, tls_.get(), &reader);
    });
    set_error_handler([](const httplib::Request&, httplib::Response& response) {
      http::Reply& reply = current_transfer->reply();
      if (reply.is_finished()) return;
      reply.keep_alive = false;
      reply.fail(response.status == 414
                     ? Refusal(414, status::limit_exceeded, "the URL is too long", "send the query by POST")
                     : Refusal(response.status, status::protocol_violation, "the request is malformed or incomplete"));
    });
  }

  bool process_and_close_socket(socket_t descriptor) override {
    if (!sockets_.add(std::make_unique<Socket>(descriptor, tls_.get()))) ++service_.metrics().refused;
    return true;
  }

  void serve(Socket& socket) {
    const Socket::Time patience = service_.config().limits.abandon_time;
    const Socket::Time head_time = patience == Socket::Time::zero() ? longest_head : std::min(patience, longest_head);
    for (socket.limit(head_time); socket.fill(); socket.limit(longest_idle)) {
      socket.limit(head_time);
      Transfer transfer(socket);
      current_transfer = &transfer;
      bool closed = false;
      process_request(transfer, {}, 0, {}, 0, false, closed, [&](httplib::Request& head) { transfer.take_head(head); });
      current_transfer = nullptr;
      if (socket.has_timed_out()) ++service_.metrics().abandoned;
      if (!transfer.reply().is_finished() || !transfer.reply().keep_alive) return socket.finish();
    }
  }

  Service& service_;
  std::unique_ptr<http::TlsContext> tls_;
  int port_ = 0;
  http::SocketThreads sockets_;
  std::jthread acceptor_;  // Ends first, so that `sockets_` gets no more.
};

HttpServer::HttpServer(Service& service) : listener_(std::make_unique<Listener>(service)) {}
HttpServer::~HttpServer() = default;
int HttpServer::port() const { return listener_->port(); }

}  // namespace sheaf::server

#include "server/flight_server.h"

#include <fmt/format.h>

#include "server/exchange.h"
#include "server/flight_call.h"
#include "server/sql/sql_server.h"

namespace sheaf::server {
namespace {

/// Flight SQL's commands are protobuf `Any` messages, which start with a tag, a length and their type's URL.
bool is_sql_command(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == '\n' && bytes.substr(2).starts_with("type.googleapis.com/");
}

std::size_t size_of(const flight::FlightDescriptor& descriptor) {
  std::size_t bytes = descriptor.cmd.size();
  for (const std::string& name : descriptor.path) bytes += name.size();
  return bytes;
}

}  // namespace

class FlightServer::Router final : public flight::FlightServerBase {
 public:
  explicit Router(Service& service) : service_(service), gate_(std::make_shared<FlightGate>(service)), sql_(service) {
    const Config& config = service.config();
    const std::string url = url_of(config.tls ? "grpc+tls" : "grpc", config.host, config.port);
    const arrow::Result<flight::Location> location = flight::Location::Parse(url);
    if (!location.ok()) throw Error(status::semantic_error, fmt::format("'{}' is not an address", config.host));
    flight::FlightServerOptions options(*location);
    if (config.tls) options.tls_certificates.push_back({config.tls->certificate, config.tls->key});
    FlightGate::install(gate_, options);
    if (!Init(options).ok()) {
      throw Error(status::io_error, fmt::format("cannot listen on {}", url), std::nullopt,
                  config.tls ? "check that the port is free, and that the key belongs to the certificate"
                             : "check that the port is free; --port 0 picks one");
    }
    sql_.set_port(port());
    service.on_sweep([this] {
      gate_->end_abandoned_calls();
      sql_.sweep();
    });
  }

  ~Router() override {
    // Long enough for calls that have been cancelled to say so.
    const auto deadline = std::chrono::system_clock::now() + std::chrono::milliseconds(200);
    static_cast<void>(Shutdown(&deadline));
    service_.on_sweep({});
  }

  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;

 private:
  using Context = flight::ServerCallContext;

  arrow::Status check_size(const Context& context, std::size_t bytes) {
    return guarded<arrow::Status>(context, [&](FlightCall& /*call*/) {
      const std::size_t limit = service_.config().limits.request_bytes;
      if (bytes <= limit) return arrow::Status::OK();
      ++service_.metrics().refused;
      throw Error(status::limit_exceeded, fmt::format("a request can have at most {} bytes", limit), std::nullopt,
                  "load large data by bulk ingest, or raise --max-request");
    });
  }

  arrow::Status GetFlightInfo(const Context& context, const flight::FlightDescriptor& request,
                              std::unique_ptr<flight::FlightInfo>* info) override {
    ARROW_RETURN_NOT_OK(check_size(context, size_of(request)));
    if (is_sql_command(request.cmd)) return sql_.GetFlightInfo(context, request, info);
    if (request.type != flight::FlightDescriptor::CMD) return arrow::Status::Invalid("give a statement as the command");
    return sql_.GetFlightInfoStatement(context, {.query = request.cmd}, request).Value(info);
  }

  arrow::Status GetSchema(const Context& context, const flight::FlightDescriptor& request,
                          std::unique_ptr<flight::SchemaResult>* schema) override {
    ARROW_RETURN_NOT_OK(check_size(context, size_of(request)));
    if (is_sql_command(request.cmd)) return sql_.GetSchema(context, request, schema);
    return sql_.GetSchemaStatement(context, {.query = request.cmd}, request).Value(schema);
  }

  arrow::Status DoGet(const Context& context, const flight::Ticket& request,
                      std::unique_ptr<flight::FlightDataStream>* stream) override {
    ARROW_RETURN_NOT_OK(check_size(context, request.ticket.size()));
    if (is_sql_command(request.ticket)) return sql_.DoGet(context, request, stream);
    return sql_.get_plain(context, request.ticket).Value(stream);
  }

  arrow::Status DoPut(const Context& context, std::unique_ptr<flight::FlightMessageReader> reader,
                      std::unique_ptr<flight::FlightMetadataWriter> writer) override {
    FlightCall::of(context).set_waiting_for_client(false);
    ARROW_RETURN_NOT_OK(check_size(context, size_of(reader->descriptor())));
    if (is_sql_command(reader->descriptor().cmd)) return sql_.DoPut(context, std::move(reader), std::move(writer));
    return sql_.put_plain(context, *reader, *writer);
  }

  arrow::Status DoExchange(const Context& context, std::unique_ptr<flight::FlightMessageReader> reader,
                           std::unique_ptr<flight::FlightMessageWriter> writer) override {
    return guarded<arrow::Status>(context, [&](FlightCall& call) {
      call.set_waiting_for_client(false);
      serve_exchange({.service = service_,
                      .rights = call.rights,
                      .caller = call.caller,
                      .context = context,
                      .reader = *reader,
                      .writer = *writer});
      return arrow::Status::OK();
    });
  }

  arrow::Status DoAction(const Context& context, const flight::Action& action,
                         std::unique_ptr<flight::ResultStream>* result) override {
    ARROW_RETURN_NOT_OK(check_size(context, action.type.size() + (action.body ? action.body->size() : 0)));
    return sql_.DoAction(context, action, result);
  }

  arrow::Status ListActions(const Context& context, std::vector<flight::ActionType>* actions) override {
    return sql_.ListActions(context, actions);
  }

  Service& service_;
  std::shared_ptr<FlightGate> gate_;
  SqlServer sql_;
};

FlightServer::FlightServer(Service& service) : router_(std::make_unique<Router>(service)) {}
FlightServer::~FlightServer() = default;
int FlightServer::port() const { return router_->port(); }

}  // namespace sheaf::server

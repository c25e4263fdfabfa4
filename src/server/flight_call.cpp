#include "server/flight_call.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_interceptor.h>

namespace sheaf::server {
namespace {

const std::string middleware_name = "sheaf";

/// Flight hides gRPC's context, which alone can end a call from outside. gRPC makes a call's interceptors on the thread
/// that then serves it.
thread_local grpc::ServerContextBase* starting_call = nullptr;

class CallFinder final : public grpc::experimental::ServerInterceptorFactoryInterface {
  grpc::experimental::Interceptor* CreateServerInterceptor(grpc::experimental::ServerRpcInfo* info) override {
    starting_call = info->server_context();
    return nullptr;
  }
};

void configure(grpc::ServerBuilder& builder, const Limits& limits) {
  constexpr int spare_threads = 256;
  constexpr int most_idle_threads = 16;
  constexpr int ping_ms = 60'000;
  constexpr int most_frequent_ping_ms = 5'000;
  // We check sizes ourselves. gRPC checks a message only once it holds all of it, and until its refusal has spread,
  // that looks like the end of the upload, whose first part could then be committed.
  builder.SetMaxReceiveMessageSize(-1);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(static_cast<int>(2 * limits.sessions) + spare_threads));
  builder.SetSyncServerOption(grpc::ServerBuilder::SyncServerOption::MAX_POLLERS, most_idle_threads);
  // With it, a second process could bind the port and take a share of the clients, and their tokens.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, ping_ms);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, most_frequent_ping_ms);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> finders;
  finders.push_back(std::make_unique<CallFinder>());
  builder.experimental().SetInterceptorCreators(std::move(finders));
}

/// A status travels in trailers, twice and escaped, and clients drop trailers of over 8 KB.
std::string shortened(std::string_view report) {
  std::size_t size = 1200;
  if (report.size() <= size) return std::string(report);
  while ((static_cast<unsigned char>(report[size]) & 0xC0U) == 0x80U) --size;
  return std::string(report.substr(0, size)) + "...";
}

arrow::Status status_of(const Error& error) {
  using Code = flight::FlightStatusCode;
  const std::string& gqlstatus = error.gqlstatus();
  const std::string report = shortened(error.what());
  const auto as = [&](Code code) { return flight::MakeFlightError(code, report); };
  if (gqlstatus == status::unauthenticated) return as(Code::Unauthenticated);
  if (gqlstatus == status::access_denied || gqlstatus == status::read_only) return as(Code::Unauthorized);
  if (gqlstatus == status::cancelled) return as(Code::Cancelled);
  if (gqlstatus == status::timed_out) return as(Code::TimedOut);
  if (gqlstatus == status::connection_failure || gqlstatus == status::locked) return as(Code::Unavailable);
  if (gqlstatus == status::internal_error) return as(Code::Internal);
  if (gqlstatus == status::not_supported) return arrow::Status::NotImplemented(report);
  if (gqlstatus == status::key_violation) return arrow::Status::AlreadyExists(report);
  const bool is_servers = gqlstatus.starts_with('5') || gqlstatus.starts_with("08") || gqlstatus.starts_with("40");
  return is_servers ? as(Code::Failed) : arrow::Status::Invalid(report);
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {status::out_of_memory, "the machine is out of memory"};
  } catch (const std::exception& error) {
    return {status::internal_error, error.what()};
  }
}

std::string_view header_of(const flight::ServerCallContext& context, std::string_view name) {
  const auto found = context.incoming_headers().find(name);
  return found != context.incoming_headers().end() ? found->second : std::string_view();
}

}  // namespace

FlightCall::FlightCall(FlightGate& gate, const flight::ServerCallContext& call_context, Rights bearer,
                       std::function<void()> hang_up)
    : context(call_context),
      rights(bearer),
      caller{.monitor = [this](std::optional<double> /*fraction*/) { return !context.is_cancelled(); },
             .hang_up = std::move(hang_up)},
      gate_(gate) {
  const std::scoped_lock lock(gate_.mutex_);
  gate_.calls_.insert(this);
}

FlightCall::~FlightCall() {
  const std::scoped_lock lock(gate_.mutex_);
  gate_.calls_.erase(this);
}

FlightCall& FlightCall::of(const flight::ServerCallContext& context) {
  return *static_cast<FlightCall*>(context.GetMiddleware(middleware_name));
}

std::string FlightCall::name() const { return middleware_name; }
std::string_view FlightCall::header(std::string_view name) const { return header_of(context, name); }

arrow::Status FlightCall::current_failure(const flight::ServerCallContext& context) {
  const Error error = current_error();
  context.AddTrailer("gqlstatus", error.gqlstatus());
  return status_of(error);
}

void FlightGate::install(const std::shared_ptr<FlightGate>& gate, flight::FlightServerOptions& options) {
  options.middleware.emplace_back(middleware_name, gate);
  // The JDBC driver shakes hands even when it has a token.
  options.auth_handler = std::make_shared<flight::NoOpAuthHandler>();
  options.builder_hook = [limits = gate->service_.config().limits](void* builder) {
    configure(*static_cast<grpc::ServerBuilder*>(builder), limits);
  };
}

arrow::Status FlightGate::StartCall(const flight::CallInfo& info, const flight::ServerCallContext& context,
                                    std::shared_ptr<flight::ServerMiddleware>* middleware) {
  using Method = flight::FlightMethod;
  try {
    const Rights rights = service_.authenticate(header_of(context, "authorization"));
    if (service_.config().role == Role::Storage && info.method != Method::DoExchange) {
      throw Error(status::not_supported, "this is a storage service, which runs no statements", std::nullopt,
                  "connect to a server that was started with --role query");
    }
    auto call = std::make_shared<FlightCall>(*this, context, rights, [own = starting_call] { own->TryCancel(); });
    // Flight reads the first message of these before it calls us.
    call->set_waiting_for_client(info.method == Method::DoPut || info.method == Method::DoExchange);
    *middleware = std::move(call);
    return arrow::Status::OK();
  } catch (...) {
    return FlightCall::current_failure(context);
  }
}

void FlightGate::end_abandoned_calls() {
  const auto limit = service_.config().limits.abandon_time;
  if (limit.count() == 0) return;
  const auto earliest = ClientSession::Clock::now() - limit;
  const std::scoped_lock lock(mutex_);
  for (FlightCall* call : calls_) {
    if (call->waiting_since_.load() >= earliest) continue;
    call->set_waiting_for_client(false);
    call->caller.hang_up();
    ++service_.metrics().abandoned;
  }
}

}  // namespace sheaf::server

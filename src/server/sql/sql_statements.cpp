#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/thread_pool.h>
#include <fmt/format.h>

#include <algorithm>

#include "server/sql/catalog.h"
#include "server/sql/ingest.h"
#include "server/sql/sql_server.h"
#include "server/sql/upload.h"

namespace sheaf::server {
namespace {

Statement statement_of(const FlightCall& call, const SqlSession& session, const std::string& text) {
  const std::string_view header = call.header("sheaf-language");
  const Language chosen = header.empty() ? session.language.load() : parse_language(header);
  return {.text = text, .language = chosen == Language::Detect ? detect_language(text) : chosen};
}

std::int64_t update(const FlightCall& call, const Statement& statement, const Lease& lease) {
  std::int64_t changes = 0;
  lease.run(call.caller, [&](Connection& connection) { changes = statement.run(connection, *lease.lane->client, {}); });
  return changes;
}

void describe(const FlightCall& call, Statement& statement, const Lease& lease) {
  lease.run(call.caller, [&](Connection& connection) { statement.describe(connection); });
}

SqlServer::Schema result_schema(const Statement& statement) {
  if (statement.description->columns) return flight::SchemaResult::Make(*schema_of(*statement.description->columns));
  throw Error(status::not_supported, "the columns of this statement are known only once it runs");
}

/// Drivers that cannot pass options to an ingest can pass headers.
std::function<std::string(const std::string&)> ingest_options(const FlightCall& call,
                                                              std::unordered_map<std::string, std::string> given) {
  return [&call, given = std::move(given)](const std::string& name) {
    if (const auto found = given.find(name); found != given.end()) return found->second;
    std::string header = "sheaf-" + name;
    std::ranges::replace(header, '_', '-');
    return std::string(call.header(header));
  };
}

std::int64_t run_ingest(const FlightCall& call, const Ingest& ingest, const std::shared_ptr<Upload>& rows,
                        const Lease& lease) {
  std::int64_t changes = 0;
  lease.run(call.caller, [&](Connection& connection) { changes = ingest.run(connection, rows); });
  return changes;
}

}  // namespace

/// An answer and its place in its session. Its end drops the answer, unless a ticket for it has been given out.
/// As a stream, it sends the answer.
class SqlServer::Ticketed final : public flight::FlightDataStream {
 public:
  Ticketed(std::shared_ptr<SqlSession> session, std::string name, std::shared_ptr<Answer> own)
      : handle(std::move(name)), answer(std::move(own)), session_(std::move(session)) {}
  ~Ticketed() override {
    if (session_) session_->drop_answer(handle);
  }
  Ticketed(const Ticketed&) = delete;
  Ticketed& operator=(const Ticketed&) = delete;

  void keep_for_ticket() { session_ = nullptr; }

  /// False if another call has it.
  bool send_to(FlightCall& call, Metrics& metrics) {
    if (!answer->claim()) return false;
    call_ = &call;
    metrics_ = &metrics;
    schema_ = answer->await_schema(call.caller.monitor);
    return true;
  }

  const std::string handle;
  const std::shared_ptr<Answer> answer;

 private:
  SchemaPtr schema() override { return schema_; }

  arrow::Result<flight::FlightPayload> GetSchemaPayload() override {
    flight::FlightPayload payload;
    ARROW_RETURN_NOT_OK(arrow::ipc::GetSchemaPayload(*schema_, options_, arrow::ipc::DictionaryFieldMapper(*schema_),
                                                     &payload.ipc_message));
    call_->set_waiting_for_client(true);
    return payload;
  }

  arrow::Result<flight::FlightPayload> Next() override {
    return guarded<arrow::Result<flight::FlightPayload>>(call_->context, [&](FlightCall& call) {
      call.set_waiting_for_client(false);
      flight::FlightPayload payload;
      if (const Batch batch = answer->next(call.caller.monitor)) {
        require(arrow::ipc::GetRecordBatchPayload(*batch, options_, &payload.ipc_message));
        metrics_->rows_sent += static_cast<std::uint64_t>(batch->num_rows());
        call.set_waiting_for_client(true);
      }
      return payload;
    });
  }

  std::shared_ptr<SqlSession> session_;
  FlightCall* call_ = nullptr;
  Metrics* metrics_ = nullptr;
  SchemaPtr schema_;
  arrow::ipc::IpcWriteOptions options_ = arrow::ipc::IpcWriteOptions::Defaults();
};

SqlServer::SqlServer(Service& service)
    : service_(service),
      allowance_(service.database().memory().limit / 4),
      window_bytes_(std::clamp<std::size_t>(service.database().memory().limit / 256, 1, std::size_t{8} << 20U)),
      sessions_(service),
      // Threads are made only as they are needed.
      runners_(value_of(arrow::internal::ThreadPool::Make(static_cast<int>(2 * service.config().limits.sessions)))) {
  register_info();
}

SqlServer::~SqlServer() {
  sessions_.close_all();
  static_cast<void>(runners_->Shutdown());
}

std::shared_ptr<SqlSession> SqlServer::session_for(const FlightCall& call, std::string_view handle) {
  std::shared_ptr<SqlSession> session = sessions_.owner_of(call, handle);
  if (const std::string_view graph = call.header("sheaf-graph"); !graph.empty()) {
    const std::string statement = "SESSION SET GRAPH " + graph_reference(graph);
    if (!session->has_option("graph", statement)) session->set_option("graph", statement, call.caller);
  }
  return session;
}

// Flight asks for batches and the engine hands them over, so the statement needs a thread of its own.
std::unique_ptr<SqlServer::Ticketed> SqlServer::start(const std::shared_ptr<SqlSession>& session, Statement statement,
                                                      Lease lease) {
  const auto answer = std::make_shared<Answer>(window_bytes_, allowance_);
  auto started = std::make_unique<Ticketed>(session, session->add_answer(answer), answer);
  require(runners_->Spawn([answer, statement = std::move(statement), lease = std::move(lease)]() mutable {
    const Caller caller{.monitor = [&](std::optional<double> /*fraction*/) { return !answer->is_cancelled(); },
                        .hang_up = [&] { answer->cancel(); }};
    std::exception_ptr failure;
    std::int64_t changes = 0;
    try {
      const ClientSession& client = *lease.lane->client;
      lease.run(caller, [&](Connection& connection) {
        client.check();
        changes = statement.run(connection, client, [&](arrow::RecordBatchReader& rows) { answer->add(rows, client); });
      });
    } catch (...) {
      failure = std::current_exception();
    }
    lease = {};  // The client's next statement must find the lane free.
    answer->finish(std::move(failure), changes);
  }));
  return started;
}

bool SqlServer::may_write(const Statement& statement) const {
  if (statement.language == Language::Sparql) return false;
  if (statement.description) return statement.description->writes;
  try {
    // The session's own connection is busy with the statement.
    return service_.database().connect(service_.options_for(Rights::Full)).describe(statement.text).writes;
  } catch (const Error&) {
    return true;
  }
}

std::unique_ptr<flight::FlightInfo> SqlServer::announce(const FlightCall& call,
                                                        const std::shared_ptr<SqlSession>& session,
                                                        const Statement& statement, Lease lease,
                                                        const Descriptor& descriptor) {
  const std::unique_ptr<Ticketed> started = start(session, statement, std::move(lease));
  Answer& answer = *started->answer;
  // A write has happened or failed when this returns. A slow read gets its ticket early, to be cancelled by.
  constexpr std::chrono::milliseconds patience{200};
  if (!answer.await(call.caller.monitor, patience) && may_write(statement))
    answer.await(call.caller.monitor, std::nullopt);
  const SchemaPtr schema = answer.schema();
  // Clients need not fetch an answer without columns, so nothing is kept for it.
  const bool has_table = !schema || schema->num_fields() != 0;
  flight::FlightEndpoint endpoint;
  endpoint.ticket.ticket = value_of(sql::CreateStatementQueryTicket(has_table ? started->handle : ""));
  auto info =
      value_of(flight::FlightInfo::Make(schema, descriptor, {endpoint}, answer.total_rows(), -1, /*ordered=*/true));
  if (has_table) started->keep_for_ticket();
  return std::make_unique<flight::FlightInfo>(std::move(info));
}

SqlServer::Info SqlServer::GetFlightInfoStatement(const Context& context, const sql::StatementQuery& command,
                                                  const Descriptor& descriptor) {
  return guarded<Info>(context, [&](FlightCall& call) {
    const auto session = session_for(call, command.transaction_id);
    const Statement statement = statement_of(call, *session, command.query);
    return announce(call, session, statement, session->lease(command.transaction_id, command.query), descriptor);
  });
}

SqlServer::Info SqlServer::GetFlightInfoPreparedStatement(const Context& context,
                                                          const sql::PreparedStatementQuery& command,
                                                          const Descriptor& descriptor) {
  return guarded<Info>(context, [&](FlightCall& call) {
    const auto session = session_for(call, command.prepared_statement_handle);
    auto [statement, lease] = session->use_prepared(command.prepared_statement_handle);
    return announce(call, session, statement, std::move(lease), descriptor);
  });
}

SqlServer::Stream SqlServer::DoGetStatement(const Context& context, const sql::StatementQueryTicket& command) {
  return guarded<Stream>(context, [&](FlightCall& call) -> std::unique_ptr<flight::FlightDataStream> {
    const std::string& handle = command.statement_handle;
    if (handle.empty()) {
      return std::make_unique<flight::RecordBatchStream>(value_of(arrow::RecordBatchReader::Make({}, schema_of({}))));
    }
    const auto session = sessions_.owner_of(call, handle);
    if (auto answer = session->answer(handle)) {
      auto stream = std::make_unique<Ticketed>(session, handle, std::move(answer));
      if (stream->send_to(call, service_.metrics())) return stream;
      stream->keep_for_ticket();
    }
    throw Error(status::invalid_reference, "this ticket has been used or cancelled, or was not used in time",
                std::nullopt, "run the statement again");
  });
}

SqlServer::Stream SqlServer::get_plain(const Context& context, const std::string& text) {
  return guarded<Stream>(context, [&](FlightCall& call) -> std::unique_ptr<flight::FlightDataStream> {
    const auto session = session_for(call, {});
    const Statement statement = statement_of(call, *session, text);
    std::unique_ptr<Ticketed> stream = start(session, statement, session->lease({}, text));
    stream->send_to(call, service_.metrics());
    return stream;
  });
}

arrow::Result<flight::CancelFlightInfoResult> SqlServer::CancelFlightInfo(
    const Context& context, const flight::CancelFlightInfoRequest& request) {
  return guarded<arrow::Result<flight::CancelFlightInfoResult>>(context, [&](FlightCall& call) {
    auto outcome = flight::CancelStatus::kNotCancellable;
    for (const flight::FlightEndpoint& endpoint : request.info->endpoints()) {
      const auto ticket = sql::StatementQueryTicket::Deserialize(endpoint.ticket.ticket);
      const auto session = ticket.ok() ? sessions_.find_owner(call, ticket->statement_handle) : nullptr;
      if (!session || !session->answer(ticket->statement_handle)) continue;
      session->drop_answer(ticket->statement_handle);
      outcome = flight::CancelStatus::kCancelled;
    }
    return flight::CancelFlightInfoResult(outcome);
  });
}

SqlServer::Schema SqlServer::GetSchemaStatement(const Context& context, const sql::StatementQuery& command,
                                                const Descriptor& /*descriptor*/) {
  return guarded<Schema>(context, [&](FlightCall& call) {
    const auto session = session_for(call, command.transaction_id);
    Statement statement = statement_of(call, *session, command.query);
    describe(call, statement, session->lease_current(Lease::Use::Aside, command.transaction_id));
    return result_schema(statement);
  });
}

SqlServer::Schema SqlServer::GetSchemaPreparedStatement(const Context& context,
                                                        const sql::PreparedStatementQuery& command,
                                                        const Descriptor& /*descriptor*/) {
  return guarded<Schema>(context, [&](FlightCall& call) {
    const std::string& handle = command.prepared_statement_handle;
    return result_schema(sessions_.owner_of(call, handle)->prepared(handle));
  });
}

SqlServer::Count SqlServer::DoPutCommandStatementUpdate(const Context& context, const sql::StatementUpdate& command) {
  return guarded<Count>(context, [&](FlightCall& call) {
    const auto session = session_for(call, command.transaction_id);
    return update(call, statement_of(call, *session, command.query),
                  session->lease(command.transaction_id, command.query));
  });
}

arrow::Result<sql::ActionCreatePreparedStatementResult> SqlServer::CreatePreparedStatement(
    const Context& context, const sql::ActionCreatePreparedStatementRequest& request) {
  return guarded<arrow::Result<sql::ActionCreatePreparedStatementResult>>(context, [&](FlightCall& call) {
    const auto session = session_for(call, request.transaction_id);
    Allowance::Hold hold = allowance_.take(request.query.size());
    Statement statement = statement_of(call, *session, request.query);
    describe(call, statement, session->lease_current(Lease::Use::Aside, request.transaction_id));
    // JDBC takes a statement without columns for an update, and would drop its rows.
    const std::vector<Field> unknown{{"unknown", TypeId::Null}};
    return sql::ActionCreatePreparedStatementResult{
        .dataset_schema = schema_of(statement.description->columns.value_or(unknown)),
        .parameter_schema = statement.parameter_schema(),
        .prepared_statement_handle = session->add_prepared(statement, request.transaction_id, std::move(hold))};
  });
}

arrow::Status SqlServer::ClosePreparedStatement(const Context& context,
                                                const sql::ActionClosePreparedStatementRequest& request) {
  return guarded<arrow::Status>(context, [&](FlightCall& call) {
    const std::string& handle = request.prepared_statement_handle;
    if (const auto session = sessions_.find_owner(call, handle)) session->close_prepared(handle);
    return arrow::Status::OK();
  });
}

std::shared_ptr<const Binding> SqlServer::read_binding(FlightCall& call, flight::FlightMessageReader& reader) {
  const std::size_t largest = service_.config().limits.request_bytes;
  Upload upload(call, reader, largest);
  auto binding = std::make_shared<Binding>(upload.schema());
  std::size_t total = 0;
  while (Batch batch = value_of(upload.Next())) {
    constexpr std::size_t column_overhead = 256;
    const std::size_t bytes =
        static_cast<std::size_t>(std::max(arrow::util::TotalBufferSize(*batch), batch->num_rows())) +
        (column_overhead * static_cast<std::size_t>(batch->num_columns() + 1));
    if ((total += bytes) > largest) {
      ++service_.metrics().refused;
      throw Error(status::limit_exceeded, fmt::format("the bound parameters are over {} bytes", largest), std::nullopt,
                  "bind fewer rows at a time, or load them by bulk ingest");
    }
    binding->holds.push_back(allowance_.take(bytes));
    binding->batches.push_back(std::move(batch));
  }
  return binding;
}

arrow::Status SqlServer::DoPutPreparedStatementQuery(const Context& context, const sql::PreparedStatementQuery& command,
                                                     flight::FlightMessageReader* reader,
                                                     flight::FlightMetadataWriter* /*writer*/) {
  return guarded<arrow::Status>(context, [&](FlightCall& call) {
    const std::string& handle = command.prepared_statement_handle;
    const auto session = sessions_.owner_of(call, handle);
    session->bind(handle, nullptr);  // If this fails, the values before it must not run in its place.
    session->bind(handle, read_binding(call, *reader));
    return arrow::Status::OK();
  });
}

SqlServer::Count SqlServer::DoPutPreparedStatementUpdate(const Context& context,
                                                         const sql::PreparedStatementUpdate& command,
                                                         flight::FlightMessageReader* reader) {
  return guarded<Count>(context, [&](FlightCall& call) {
    const auto session = session_for(call, command.prepared_statement_handle);
    std::shared_ptr<const Binding> binding = read_binding(call, *reader);
    auto [statement, lease] = session->use_prepared(command.prepared_statement_handle);
    statement.binding = std::move(binding);
    return update(call, statement, lease);
  });
}

SqlServer::Count SqlServer::DoPutCommandStatementIngest(const Context& context, const sql::StatementIngest& command,
                                                        flight::FlightMessageReader* reader) {
  return guarded<Count>(context, [&](FlightCall& call) {
    using IfExists = sql::TableDefinitionOptionsTableExistsOption;
    if (command.temporary) throw Error(status::not_supported, "there are no temporary tables");
    if (command.catalog && !command.catalog->empty() && *command.catalog != catalog_name) {
      throw Error(status::invalid_reference, fmt::format("the only catalog is '{}'", catalog_name));
    }
    const auto [if_missing, if_exists] = command.table_definition_options;
    const Ingest ingest{.graph = command.schema.value_or(""),
                        .table = command.table,
                        .may_create = if_missing != sql::TableDefinitionOptionsTableNotExistOption::kFail,
                        .if_exists = if_exists == IfExists::kFail      ? Ingest::IfExists::Fail
                                     : if_exists == IfExists::kReplace ? Ingest::IfExists::Replace
                                                                       : Ingest::IfExists::Append,
                        .option = ingest_options(call, command.options)};
    const std::string transaction = command.transaction_id.value_or("");
    const auto session = session_for(call, transaction);
    const auto rows = std::make_shared<Upload>(call, *reader, service_.config().limits.request_bytes);
    // ADBC names no transaction here, though its user expects the ingest to be part of the open one.
    return run_ingest(call, ingest, rows, session->lease_current(Lease::Use::Statement, transaction));
  });
}

arrow::Status SqlServer::put_plain(const Context& context, flight::FlightMessageReader& reader,
                                   flight::FlightMetadataWriter& writer) {
  return guarded<arrow::Status>(context, [&](FlightCall& call) {
    const Descriptor& target = reader.descriptor();
    const auto session = session_for(call, {});
    const auto rows = std::make_shared<Upload>(call, reader, service_.config().limits.request_bytes);
    const Lease lease = session->lease({}, target.cmd);
    std::int64_t changes = 0;
    if (target.type == Descriptor::PATH) {
      if (target.path.size() != 1) throw Error(status::semantic_error, "a path must be one name, the label");
      changes = run_ingest(call, {.table = target.path[0], .option = ingest_options(call, {})}, rows, lease);
    } else {
      lease.run(call.caller, [&](Connection& connection) {
        const std::vector<std::string> names = connection.describe(target.cmd).parameters;
        if (names.size() != 1)
          throw Error(status::semantic_error, "the statement must have one parameter, for the table");
        ExportedStream table(rows);
        const Result result = connection.execute(target.cmd, {{.name = names[0], .value = table.get()}});
        changes = static_cast<std::int64_t>(result.changes().value_or(0));
      });
    }
    return writer.WriteMetadata(arrow::Buffer(std::to_string(changes)));
  });
}

arrow::Result<sql::ActionBeginTransactionResult> SqlServer::BeginTransaction(
    const Context& context, const sql::ActionBeginTransactionRequest& /*request*/) {
  return guarded<arrow::Result<sql::ActionBeginTransactionResult>>(context, [&](FlightCall& call) {
    return sql::ActionBeginTransactionResult{sessions_.session_of(call)->begin_transaction()};
  });
}

arrow::Status SqlServer::EndTransaction(const Context& context, const sql::ActionEndTransactionRequest& request) {
  return guarded<arrow::Status>(context, [&](FlightCall& call) {
    if (request.transaction_id.empty()) throw Error(status::no_transaction, "no transaction is named");
    sessions_.owner_of(call, request.transaction_id)
        ->end_transaction(request.transaction_id, request.action == sql::ActionEndTransactionRequest::kCommit,
                          call.caller);
    return arrow::Status::OK();
  });
}

}  // namespace sheaf::server
